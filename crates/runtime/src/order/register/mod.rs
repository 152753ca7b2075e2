//! Registers of words, with what a sort needs of them.

#[cfg(target_arch = "aarch64")]
pub mod neon;
#[cfg(target_arch = "x86_64")]
pub mod x86;

/// Greater than any word, and finite as an `f64`.
const PADDING: i64 = 1 << 62;

/// A register of words. Holding one proves that the CPU has its instructions.
pub trait Register: Copy {
    const LANES: usize;
    /// The most words that [`Register::sort_small`] takes.
    const SMALL: usize = 16 * Self::LANES;

    /// # Safety
    /// The CPU has the instructions, and `LANES` words are readable.
    unsafe fn load(from: *const u64) -> Self;
    /// Reads at most `count` words, and pads them with a greater value.
    ///
    /// # Safety
    /// The CPU has the instructions, and those words are readable.
    unsafe fn load_first(from: *const u64, count: usize) -> Self;
    /// # Safety
    /// `LANES` words are writable.
    unsafe fn store(self, to: *mut u64);
    /// Writes at most `count` words.
    ///
    /// # Safety
    /// Those words are writable.
    unsafe fn store_first(self, to: *mut u64, count: usize);

    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    /// Moves lane `i` to lane `i ^ bits`.
    fn exchange(self, bits: usize) -> Self;
    /// Takes from `other` the lanes whose number has `bit` set.
    fn blend(self, other: Self, bit: usize) -> Self;
    /// Alternates the lanes of both.
    fn interleave(self, other: Self) -> [Self; 2];
    /// A bit for each lane that is less than `pivot`.
    fn less(self, pivot: u64) -> usize;
    /// Moves the chosen lanes before the others, which keep their order.
    fn bring_forward(self, chosen: usize) -> Self;

    /// [`sort_small`](super::network::sort_small), compiled for these instructions.
    ///
    /// # Safety
    /// As there.
    unsafe fn sort_small(from: *const u64, to: *mut u64, count: usize);
    /// [`partition`](super::quicksort::partition), compiled for these instructions.
    ///
    /// # Safety
    /// As there.
    unsafe fn partition(from: *const u64, to: *mut u64, count: usize, pivot: u64) -> usize;
}

macro_rules! register {
    (
        $register:ident, $lanes:literal, $features:literal,
        memory { $(fn $access:ident $access_parameters:tt $(-> $loaded:ty)? $access_body:block)* }
        $(fn $name:ident $parameters:tt -> $result:ty $body:block)*
    ) => {
        impl Register for $register {
            const LANES: usize = $lanes;

            $(#[inline(always)]
            unsafe fn $access $access_parameters $(-> $loaded)? {
                // SAFETY: the caller vouches for the CPU and the memory.
                unsafe { $access_body }
            })*
            $(#[inline(always)]
            fn $name $parameters -> $result {
                // SAFETY: `self` exists, so the CPU has its instructions.
                unsafe { $body }
            })*

            #[target_feature(enable = $features)]
            unsafe fn sort_small(from: *const u64, to: *mut u64, count: usize) {
                // SAFETY: the conditions are the same.
                unsafe { crate::order::network::sort_small::<Self>(from, to, count) }
            }
            #[target_feature(enable = $features)]
            unsafe fn partition(from: *const u64, to: *mut u64, count: usize, pivot: u64) -> usize {
                // SAFETY: the conditions are the same.
                unsafe { crate::order::quicksort::partition::<Self>(from, to, count, pivot) }
            }
        }
    };
}

use register;
