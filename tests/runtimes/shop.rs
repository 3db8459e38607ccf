//! Spends its time in main, checkout and total.

#[inline(never)]
fn total(count: u64) -> u64 {
    let mut result = 0;
    for price in 0..count {
        // A volatile read keeps the loop from being folded away.
        result += unsafe { std::ptr::read_volatile(&price) } % 7;
    }
    result
}

#[inline(never)]
fn checkout(count: u64) -> u64 {
    total(count) + 1
}

fn main() {
    let sum: u64 = checkout(500_000_000 + std::env::args().count() as u64);
    println!("{}", sum);
}
