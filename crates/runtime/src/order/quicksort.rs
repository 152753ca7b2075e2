//! A vectorised quicksort of distinct words, which partitions back and forth between two buffers.

use std::mem::MaybeUninit;
use std::slice;

use super::register::Register;

/// Sorts at least the `keep` least words into the front, and leaves the others behind them.
///
/// # Safety
/// The CPU has the register.
pub unsafe fn sort<R: Register>(words: &mut [u64], spare: &mut [MaybeUninit<u64>], keep: usize) {
    let (count, home) = (words.len(), words.as_mut_ptr());
    let range = Range { data: home, spare: spare[..count].as_mut_ptr().cast(), home, count };
    // SAFETY: both buffers hold `count` words.
    unsafe { range.sort::<R>(keep, 2 * count.max(1).ilog2()) }
}

/// Words that lie at `data` and belong at `home`, which is either that or `spare`.
#[derive(Clone, Copy)]
struct Range {
    data: *mut u64,
    spare: *mut u64,
    home: *mut u64,
    count: usize,
}

impl Range {
    /// After `depth` more partitions the pivots have been too unlucky, and the library's sort takes over.
    unsafe fn sort<R: Register>(self, keep: usize, depth: u32) {
        let Self { data, spare, home, count } = self;
        // SAFETY: the three pointers are valid for `count` words, and the two parts divide those.
        unsafe {
            if keep == 0 || depth == 0 {
                if data != home {
                    home.copy_from_nonoverlapping(data, count);
                }
                if keep > 0 {
                    slice::from_raw_parts_mut(home, count).sort_unstable();
                }
            } else if count <= R::SMALL {
                R::sort_small(data, home, count);
            } else {
                let low = R::partition(data, spare, count, pivot(slice::from_raw_parts(data, count)));
                Self { data: spare, spare: data, home, count: low }.sort::<R>(keep, depth - 1);
                let high = Self { data: spare.add(low), spare: data.add(low), home: home.add(low), count: count - low };
                high.sort::<R>(keep.saturating_sub(low), depth - 1);
            }
        }
    }
}

/// The median of three medians of three.
fn pivot(words: &[u64]) -> u64 {
    let median = |[a, b, c]: [u64; 3]| a.min(b).max(a.max(b).min(c));
    let step = words.len() / 9;
    median([0, 1, 2].map(|group| median([0, 3, 6].map(|sample| words[(group + sample) * step + step / 2]))))
}

/// Copies the words that are less than the pivot to the front, and the others to the back, and counts the former.
///
/// Each register is stored whole at both ends of the gap. What lands inside the gap is overwritten later.
///
/// # Safety
/// The CPU has the register. The ranges are valid, disjoint, and at least three registers long.
#[inline(always)]
pub unsafe fn partition<R: Register>(from: *const u64, to: *mut u64, count: usize, pivot: u64) -> usize {
    let whole = count - count % R::LANES;
    // SAFETY: the gap is at least two registers long, or exactly one, whenever something is stored in it.
    unsafe {
        // The odd words go first, as the upper lanes of the last register.
        let last = R::load(from.add(count - R::LANES));
        let mut low = distribute(last, last.less(pivot) & usize::MAX << (R::LANES - count % R::LANES), to, count);
        for done in (0..whole).step_by(R::LANES) {
            let words = R::load(from.add(done));
            low += distribute(words, words.less(pivot), to.add(low), whole - done);
        }
        low
    }
}

/// Stores the chosen lanes at the front of a gap and the others at its back, and counts the chosen.
#[inline(always)]
unsafe fn distribute<R: Register>(words: R, chosen: usize, gap: *mut u64, length: usize) -> usize {
    let words = words.bring_forward(chosen);
    // SAFETY: the caller vouches for a gap of at least one register.
    unsafe {
        words.store(gap);
        words.store(gap.add(length - R::LANES));
    }
    chosen.count_ones() as usize
}
