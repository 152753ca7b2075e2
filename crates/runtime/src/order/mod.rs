//! Stable argsort and top-k of unsigned keys.
//!
//! A key and its position are packed into one word, so that the words are distinct and any sort of them is stable.
//! If the key does not fit, the word has its leading bits, and the few ties are settled afterwards.

mod network;
mod quicksort;
mod register;

use std::mem::{MaybeUninit, offset_of};
use std::{ptr, slice};

use hlolift_math::Cpu;

use crate::abi::{Context, Order, Status, status};
use crate::call::Call;
use crate::demand::{Place, Tally, Words};

/// The bits of a word that hold the key and the position. The next is set, which makes the word a positive normal
/// `f64`: AVX2 and Neon have a minimum and a maximum of those, but not of 64-bit integers.
const WORD_BITS: u32 = 61;
/// Rows up to this long are ranked by comparing every pair.
const SHORT_ROW: usize = 6;
/// About how many keys make a task worth handing to another thread.
const KEYS_PER_TASK: usize = 8192;

trait Key: Copy + Ord + Into<u64> {}
impl Key for u32 {}
impl Key for u64 {}

/// Sorts at least the `keep` least words into the front, with the help of as many spare ones.
type Sort = unsafe fn(words: &mut [u64], spare: &mut [MaybeUninit<u64>], keep: usize);

#[cfg(not(target_arch = "aarch64"))]
fn portable_sort(words: &mut [u64], _: &mut [MaybeUninit<u64>], keep: usize) {
    if keep < words.len() {
        words.select_nth_unstable(keep);
    }
    words[..keep].sort_unstable();
}

#[inline(always)]
fn rank_by_pairs<K: Key>(keys: &[K], positions: &mut [MaybeUninit<i32>]) {
    let mut ranks = [0; SHORT_ROW];
    for later in 1..SHORT_ROW {
        if later < keys.len() {
            for earlier in 0..later {
                let is_inverted = keys[later] < keys[earlier];
                ranks[earlier] += usize::from(is_inverted);
                ranks[later] += usize::from(!is_inverted);
            }
        }
    }
    for (position, rank) in ranks.into_iter().enumerate().take(keys.len()) {
        if let Some(place) = positions.get_mut(rank) {
            place.write(position as i32);
        }
    }
}

/// A bound that at least `keep` keys do not pass, and seldom many more: that many minima of disjoint groups lie at
/// or below it. There is none if the row is too short for this to pay.
#[inline(always)]
fn threshold<K: Key>(keys: &[K], keep: usize, room: &mut [MaybeUninit<u64>]) -> Option<K> {
    let groups = (2 * keep).next_multiple_of(32);
    if keys.len() < 4 * groups {
        return None;
    }
    // SAFETY: a key is no larger and no more aligned than a word, and neither need be initialised.
    let room: &mut [MaybeUninit<K>] = unsafe { slice::from_raw_parts_mut(room.as_mut_ptr().cast(), room.len()) };
    let minima = room[..groups].write_copy_of_slice(&keys[..groups]);
    for (column, minima) in minima.as_chunks_mut::<32>().0.iter_mut().enumerate() {
        let mut least = *minima;
        for keys in keys.as_chunks::<32>().0.iter().skip(column).step_by(groups / 32) {
            for (least, &key) in least.iter_mut().zip(keys) {
                *least = key.min(*least);
            }
        }
        *minima = least;
    }
    Some(*minima.select_nth_unstable(keep - 1).1)
}

/// How the keys of a row become words.
#[derive(Clone, Copy)]
struct Packing {
    least: u64,
    dropped_bits: u32,
    position_bits: u32,
}

impl Packing {
    #[inline(always)]
    fn of<K: Key>(keys: &[K]) -> Self {
        let position_bits = usize::BITS - (keys.len() - 1).leading_zeros();
        let room = WORD_BITS - position_bits;
        if 8 * size_of::<K>() as u32 <= room {
            return Self { least: 0, dropped_bits: 0, position_bits };
        }
        let (least, greatest) = keys.iter().fold((keys[0], keys[0]), |(low, high), &key| (low.min(key), high.max(key)));
        let needed = u64::BITS - (greatest.into() - least.into()).leading_zeros();
        Self { least: least.into(), dropped_bits: needed.saturating_sub(room), position_bits }
    }

    #[inline(always)]
    fn word(self, key: impl Key, position: usize) -> u64 {
        1 << WORD_BITS
            | key.into().wrapping_sub(self.least) >> self.dropped_bits << self.position_bits
            | position as u64
    }

    #[inline(always)]
    fn position(self, word: u64) -> usize {
        (word & ((1 << self.position_bits) - 1)) as usize
    }

    #[inline(always)]
    fn is_tie(self, first: u64, second: u64) -> bool {
        (first ^ second) >> self.position_bits == 0
    }

    /// Packs the keys that do not pass the bound.
    #[inline(always)]
    fn pack<'a, K: Key>(self, keys: &[K], bound: Option<K>, words: &'a mut [MaybeUninit<u64>]) -> &'a mut [u64] {
        let mut count = 0;
        if let Some(bound) = bound {
            let (chunks, _) = keys.as_chunks::<32>();
            for (index, chunk) in chunks.iter().enumerate() {
                let mut hits = (0..32).fold(0, |hits, lane| hits | u32::from(chunk[lane] <= bound) << lane);
                while hits != 0 {
                    let position = 32 * index + hits.trailing_zeros() as usize;
                    words[count].write(self.word(keys[position], position));
                    (count, hits) = (count + 1, hits & (hits - 1));
                }
            }
            for (position, &key) in keys.iter().enumerate().skip(32 * chunks.len()) {
                words[count].write(self.word(key, position));
                count += usize::from(key <= bound);
            }
        } else {
            for (position, (word, &key)) in words.iter_mut().zip(keys).enumerate() {
                word.write(self.word(key, position));
            }
            count = keys.len();
        }
        // SAFETY: that many have been written.
        unsafe { words[..count].assume_init_mut() }
    }

    /// Orders by their whole keys the words that agree in their leading bits, as far as the first `keep` need it.
    #[inline(always)]
    fn settle_ties<K: Key>(self, keys: &[K], words: &mut [u64], keep: usize) {
        let mut end = keep;
        for index in keep..words.len() {
            if self.is_tie(words[index], words[keep - 1]) {
                words.swap(index, end);
                end += 1;
            }
        }
        let words = &mut words[..end];
        if words.iter().zip(&words[1..]).fold(false, |any, (&first, &second)| any | self.is_tie(first, second)) {
            for tied in words.chunk_by_mut(|&first, &second| self.is_tie(first, second)) {
                tied.sort_unstable_by_key(|&word| (keys[self.position(word)], word));
            }
        }
    }
}

/// Some rows, with two words of scratch for each key of one.
struct Rows<'a, K> {
    count: usize,
    keep: usize,
    keys: &'a [K],
    positions: &'a mut [MaybeUninit<i32>],
    scratch: &'a mut [MaybeUninit<u64>],
}

impl<K: Key> Rows<'_, K> {
    /// # Safety
    /// The CPU can run `sort`.
    #[inline(always)]
    unsafe fn order_with(self, sort: Sort) {
        let (words, spare) = self.scratch.split_at_mut(self.count);
        for (keys, positions) in self.keys.chunks_exact(self.count).zip(self.positions.chunks_exact_mut(self.keep)) {
            if self.count <= SHORT_ROW {
                rank_by_pairs(keys, positions);
                continue;
            }
            let packing = Packing::of(keys);
            let words = packing.pack(keys, threshold(keys, self.keep, spare), words);
            // SAFETY: the caller vouches for the CPU.
            unsafe { sort(words, spare, self.keep) };
            if packing.dropped_bits > 0 {
                packing.settle_ties(keys, words, self.keep);
            }
            for (position, &word) in positions.iter_mut().zip(&*words) {
                position.write(packing.position(word) as i32);
            }
        }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2,popcnt")]
    fn order_avx2(self) {
        // SAFETY: this function has the same level.
        unsafe { self.order_with(quicksort::sort::<register::x86::Avx2>) }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512f,avx512dq,avx512bw,avx512vl,popcnt")]
    fn order_avx512(self) {
        // SAFETY: this function has the same level.
        unsafe { self.order_with(quicksort::sort::<register::x86::Avx512>) }
    }

    /// # Safety
    /// The machine has the level.
    unsafe fn order(self, cpu: Cpu) {
        // SAFETY: the caller vouches for the level.
        unsafe {
            match cpu {
                #[cfg(target_arch = "x86_64")]
                Cpu::Avx512 => self.order_avx512(),
                #[cfg(target_arch = "x86_64")]
                Cpu::Avx2 => self.order_avx2(),
                #[cfg(target_arch = "aarch64")]
                _ => self.order_with(quicksort::sort::<register::neon::Neon>),
                #[cfg(not(target_arch = "aarch64"))]
                _ => self.order_with(portable_sort),
            }
        }
    }
}

fn scratch_bytes(count: usize) -> usize {
    2 * count * size_of::<u64>()
}

pub(crate) fn tally(tally: &mut Tally, place: Place, words: Words) -> Option<()> {
    let (rows, count) = (words.size(offset_of!(Order, rows)), words.size(offset_of!(Order, count))?);
    let tasks = rows.unwrap_or(usize::MAX).div_ceil(KEYS_PER_TASK.div_ceil(count.max(1)));
    tally.parallel(place, tasks, scratch_bytes(count));
    Some(())
}

/// # Safety
/// The arguments are as [`Order`] describes them.
unsafe fn order<K: Key>(call: &Call, arguments: &Order) -> Status {
    let [rows, count, keep] = [arguments.rows, arguments.count, arguments.keep].map(|size| size.max(0) as usize);
    assert!(keep <= count, "a row has fewer keys than are to be kept");
    if rows == 0 || keep == 0 {
        return status::OK;
    }
    let (keys, positions) = (arguments.keys.expose_provenance(), arguments.positions.expose_provenance());
    let rows_per_task = if call.threads() == 1 { rows } else { KEYS_PER_TASK.div_ceil(count) };
    let status = call.parallel(rows.div_ceil(rows_per_task), scratch_bytes(count), &|call, task, scratch| {
        let first = task * rows_per_task;
        let rows = rows_per_task.min(rows - first);
        // SAFETY: each task has rows of its own, the scratch is that long, and a call's level is the machine's.
        unsafe {
            let keys = ptr::with_exposed_provenance::<K>(keys).add(first * count);
            let positions = ptr::with_exposed_provenance_mut::<MaybeUninit<i32>>(positions).add(first * keep);
            let keys = slice::from_raw_parts(keys, rows * count);
            let positions = slice::from_raw_parts_mut(positions, rows * keep);
            let scratch = slice::from_raw_parts_mut(scratch.cast(), 2 * count);
            Rows { count, keep, keys, positions, scratch }.order(call.cpu);
        }
    });
    if status != status::OK {
        // SAFETY: the array is that long. A task cannot stop early, and goes on to index with the positions.
        unsafe { arguments.positions.write_bytes(0, rows * keep) };
    }
    status
}

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn hlolift_order32(context: *const Context, arguments: *const Order) -> Status {
    // SAFETY: generated code passes its context and a filled struct.
    unsafe { order::<u32>(Call::of(context), &*arguments) }
}

#[unsafe(no_mangle)]
pub(crate) unsafe extern "C" fn hlolift_order64(context: *const Context, arguments: *const Order) -> Status {
    // SAFETY: generated code passes its context and a filled struct.
    unsafe { order::<u64>(Call::of(context), &*arguments) }
}
