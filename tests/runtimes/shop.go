// Spends its time in main, checkout and total, with tax inlined into total.
package main

var sum int

func tax(count int) (result int) {
	for price := 0; price < count; price++ {
		result += price % 7
	}
	return result
}

//go:noinline
func total(count int) int {
	return tax(count) + 1
}

//go:noinline
func checkout() int {
	return total(1000000) + 1
}

func main() {
	for i := 0; i < 1500; i++ {
		sum += checkout()
	}
}
