//! `rng-bit-generator`, with XLA's bits.
//!
//! Both generators encrypt a counter with the key in the state's first word (Salmon and others,
//! "Parallel random numbers: as easy as 1, 2, 3"). A type of under 32 bits keeps the low bits of a word.

use std::sync::atomic::{AtomicU64, Ordering};

use hlolift_ir::{ElementType, Result, RngAlgorithm};

use crate::array::Array;
use crate::index::{self, position, replaced};
use crate::meter::Meter;
use crate::scalar::Scalar;

/// `rng-get-and-update-state`. The high word stays 0.
pub fn advance_state(meter: &Meter, delta: u64) -> Result<Array> {
    static COUNTER: AtomicU64 = AtomicU64::new(0);
    let words = [COUNTER.fetch_add(delta, Ordering::Relaxed), 0];
    Array::from_positions(meter, ElementType::U64, &[2], |at| Ok(Scalar::from_bits(ElementType::U64, words[at])))
}

/// Returns the next state and the bits.
pub fn generate(
    meter: &Meter,
    algorithm: RngAlgorithm,
    state: &Array,
    element: ElementType,
    sizes: &[usize],
) -> Result<Vec<Array>> {
    let mut words: Vec<u64> = state.iter().map(|word| word.integer() as u64).collect();
    let bits = match algorithm {
        RngAlgorithm::ThreeFry => three_fry_array(meter, &mut words, element, sizes)?,
        RngAlgorithm::Philox | RngAlgorithm::Default => philox_array(meter, &mut words, element, sizes)?,
    };
    let next = Array::from_positions(meter, state.element, &state.sizes, |at| {
        Ok(Scalar::from_bits(state.element, words[at]))
    })?;
    Ok(vec![next, bits])
}

fn three_fry_array(meter: &Meter, state: &mut [u64], element: ElementType, sizes: &[usize]) -> Result<Array> {
    let (key, counter) = (state[0], state[1]);
    let block = |number: usize| three_fry(key, counter.wrapping_add(number as u64));
    if element.bytes() == 8 || sizes.is_empty() {
        state[1] = counter.wrapping_add(index::count(sizes) as u64);
        return Array::from_positions(meter, element, sizes, |at| Ok(Scalar::from_bits(element, block(at))));
    }
    // A block gives two neighbours along the first even axis, or else along the first longest one.
    let longest = sizes.iter().position(|size| Some(size) == sizes.iter().max());
    let axis = sizes.iter().position(|size| size % 2 == 0).or(longest).unwrap_or(0);
    let blocks = replaced(sizes, axis, sizes[axis].div_ceil(2));
    state[1] = counter.wrapping_add(index::count(&blocks) as u64);
    Array::from_indices(meter, element, sizes, |index| {
        let block = block(position(&blocks, &replaced(index, axis, index[axis] / 2)));
        Ok(Scalar::from_bits(element, block >> (32 * (index[axis] % 2))))
    })
}

fn philox_array(meter: &Meter, state: &mut [u64], element: ElementType, sizes: &[usize]) -> Result<Array> {
    // In a state of two words, the key is also the counter's high word.
    let (key, high) = (state[0], *state.get(2).unwrap_or(&state[0]));
    let counter = u128::from(high) << 64 | u128::from(state[1]);
    let per_block = if element.bytes() == 8 { 2 } else { 4 };
    let next = counter.wrapping_add(index::count(sizes).div_ceil(per_block) as u128);
    state[1..].iter_mut().zip([next as u64, (next >> 64) as u64]).for_each(|(word, next)| *word = next);
    Array::from_positions(meter, element, sizes, |at| {
        let block = philox(key, counter.wrapping_add((at / per_block) as u128));
        Ok(Scalar::from_bits(element, (block >> (128 / per_block * (at % per_block))) as u64))
    })
}

/// Threefry-2x32 with 20 rounds.
fn three_fry(key: u64, counter: u64) -> u64 {
    const ROTATIONS: [[u32; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
    let keys = [key as u32, (key >> 32) as u32, key as u32 ^ (key >> 32) as u32 ^ 0x1BD1_1BDA];
    let (mut x, mut y) = ((counter as u32).wrapping_add(keys[0]), ((counter >> 32) as u32).wrapping_add(keys[1]));
    for group in 1..=5 {
        for rotation in ROTATIONS[(group - 1) % 2] {
            x = x.wrapping_add(y);
            y = y.rotate_left(rotation) ^ x;
        }
        x = x.wrapping_add(keys[group % 3]);
        y = y.wrapping_add(keys[(group + 1) % 3]).wrapping_add(group as u32);
    }
    u64::from(y) << 32 | u64::from(x)
}

/// Philox-4x32 with 10 rounds.
fn philox(key: u64, counter: u128) -> u128 {
    let mut key = [key as u32, (key >> 32) as u32];
    let mut x = [0, 32, 64, 96].map(|shift| (counter >> shift) as u32);
    for _ in 0..10 {
        let (first, second) = (u64::from(x[0]) * 0xD251_1F53, u64::from(x[2]) * 0xCD9E_8D57);
        x = [(second >> 32) as u32 ^ x[1] ^ key[0], second as u32, (first >> 32) as u32 ^ x[3] ^ key[1], first as u32];
        key = [key[0].wrapping_add(0x9E37_79B9), key[1].wrapping_add(0xBB67_AE85)];
    }
    x.iter().rev().fold(0, |block, &word| block << 32 | u128::from(word))
}
