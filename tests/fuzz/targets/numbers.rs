//! Mutations of bytecode. A change of length breaks every section after it, so most change a number in place.

use libfuzzer_sys::fuzzer_mutate;

pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    if size == 0 || rng.u8(..4) == 0 {
        return fuzzer_mutate(data, size, max_size);
    }
    let byte = &mut data[rng.usize(..size)];
    // An odd byte is a whole number of seven bits.
    *byte = match rng.u8(..4) {
        0 => byte.wrapping_add(2),
        1 => byte.wrapping_sub(2),
        2 => rng.u8(..24) << 1 | 1,
        _ => rng.u8(..),
    };
    size
}
