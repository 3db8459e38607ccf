// Spends its time in a method that is inlined twice over.

// std::hint::black_box is newer than the compiler in Debian 12.
#[inline(always)]
fn opaque(value: u64) -> u64 {
    unsafe { std::ptr::read_volatile(&value) }
}

mod shop {
    pub struct Cart(pub u64);

    impl Cart {
        #[inline(always)]
        pub fn total(&self) -> u64 {
            (0..self.0).fold(0, |sum, item| super::opaque(sum ^ item))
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
    opaque(shop::visit(opaque(400_000_000)));
}
