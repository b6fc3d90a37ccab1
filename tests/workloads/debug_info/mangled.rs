// Spins in mangled::shop::weigh, which is inlined into mangled::shop::total.
mod shop {
    #[inline(always)]
    fn weigh() {
        unsafe { std::arch::asm!("2: dec {0}", "jnz 2b", inout(reg) 200_000_000u64 => _) }
    }

    #[inline(never)]
    pub fn total() {
        weigh()
    }
}

fn main() {
    shop::total()
}
