// Spends its time in a method that is inlined twice over.
mod shop {
    pub struct Cart(pub u64);

    impl Cart {
        #[inline(always)]
        pub fn total(&self) -> u64 {
            (0..self.0).fold(0, |sum, item| std::hint::black_box(sum ^ item))
        }
    }

    #[inline(always)]
    pub fn pay(items: u64) -> u64 {
        Cart(items).total()
    }

    #[inline(never)]
    pub fn visit(items: u64) -> u64 {
        pay(items)
    }
}

fn main() {
    std::hint::black_box(shop::visit(std::hint::black_box(400_000_000)));
}
