//! A bitonic sorting network over up to 16 registers.
//!
//! Ranks run down the registers first and across the lanes second, so that most comparisons are between whole
//! registers and need no shuffle. One transposition at the end restores the order of memory.

use super::register::Register;

/// Sorts `count` words, at most [`Register::SMALL`].
///
/// # Safety
/// The CPU has the register, and both ranges are valid. They may be the same.
#[inline(always)]
pub unsafe fn sort_small<R: Register>(from: *const u64, to: *mut u64, count: usize) {
    // SAFETY: the conditions are the same, and the registers hold `count` words.
    unsafe {
        match count.div_ceil(R::LANES) {
            ..=1 => sort::<R, 1>(from, to, count),
            2 => sort::<R, 2>(from, to, count),
            3..=4 => sort::<R, 4>(from, to, count),
            5..=8 => sort::<R, 8>(from, to, count),
            _ => sort::<R, 16>(from, to, count),
        }
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
unsafe fn sort<R: Register, const N: usize>(from: *const u64, to: *mut u64, count: usize) {
    // SAFETY: the caller vouches for the CPU and for `count` words, which fill the first half of the registers.
    let mut rows = unsafe {
        let mut rows = [R::load_first(from, count); N];
        for (index, row) in rows.iter_mut().enumerate() {
            let (from, left) = (from.wrapping_add(index * R::LANES), count.saturating_sub(index * R::LANES));
            *row = if index < N / 2 { R::load(from) } else { R::load_first(from, left) };
        }
        rows
    };
    merge_rows::<R, N, 2>(&mut rows);
    merge_rows::<R, N, 4>(&mut rows);
    merge_rows::<R, N, 8>(&mut rows);
    merge_rows::<R, N, 16>(&mut rows);
    merge_lanes::<R, N, 2>(&mut rows);
    merge_lanes::<R, N, 4>(&mut rows);
    merge_lanes::<R, N, 8>(&mut rows);
    for _ in 0..N.ilog2() {
        let before = rows;
        for index in 0..N / 2 {
            [rows[2 * index], rows[2 * index + 1]] = before[index].interleave(before[index + N / 2]);
        }
    }
    for (index, row) in rows.iter().enumerate() {
        let (to, left) = (to.wrapping_add(index * R::LANES), count.saturating_sub(index * R::LANES));
        // SAFETY: as for the loads.
        unsafe { if index < N / 2 { row.store(to) } else { row.store_first(to, left) } }
    }
}

/// Orders each register against the one whose number differs by `bits`, if there is one.
#[cfg_attr(not(debug_assertions), inline(always))]
fn compare_rows<R: Register, const N: usize>(rows: &mut [R; N], bits: usize) {
    for low in 0..N {
        let high = low ^ bits;
        if low < high && high < N {
            (rows[low], rows[high]) = (rows[low].min(rows[high]), rows[low].max(rows[high]));
        }
    }
}

/// Sorts bitonic runs of `size` registers.
#[cfg_attr(not(debug_assertions), inline(always))]
fn clean_rows<R: Register, const N: usize>(rows: &mut [R; N], size: usize) {
    compare_rows(rows, size / 2);
    compare_rows(rows, size / 4);
    compare_rows(rows, size / 8);
    compare_rows(rows, size / 16);
}

/// Merges pairs of sorted runs into runs of `SIZE` registers, in each lane.
#[cfg_attr(not(debug_assertions), inline(always))]
fn merge_rows<R: Register, const N: usize, const SIZE: usize>(rows: &mut [R; N]) {
    if SIZE <= N {
        compare_rows(rows, SIZE - 1);
        clean_rows(rows, SIZE / 2);
    }
}

/// Orders each lane against the one whose number differs by `bit`, if that is not 0.
#[cfg_attr(not(debug_assertions), inline(always))]
fn compare_lanes<R: Register, const N: usize>(rows: &mut [R; N], bit: usize) {
    if bit > 0 {
        for row in rows {
            let other = row.exchange(bit);
            *row = row.min(other).blend(row.max(other), bit);
        }
    }
}

/// Merges pairs of sorted runs into runs of `SIZE` whole lanes.
#[cfg_attr(not(debug_assertions), inline(always))]
fn merge_lanes<R: Register, const N: usize, const SIZE: usize>(rows: &mut [R; N]) {
    if SIZE > R::LANES {
        return;
    }
    for index in 0..N.div_ceil(2) {
        let (row, mirror) = (rows[index], rows[N - 1 - index].exchange(SIZE - 1));
        let (low, high) = (row.min(mirror), row.max(mirror));
        rows[N - 1 - index] = high.blend(low, SIZE / 2).exchange(SIZE - 1);
        rows[index] = low.blend(high, SIZE / 2);
    }
    compare_lanes(rows, SIZE / 4);
    compare_lanes(rows, SIZE / 8);
    clean_rows(rows, N);
}
