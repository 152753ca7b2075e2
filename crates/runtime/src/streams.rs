//! Fetching ahead, for the routines that take a tile of an array at a time.

use hlolift_math::simd::prefetch;

/// How many bytes ahead a routine asks for memory. That is about the next tile, which then arrives while the other
/// stages of this one run. The processor would not fetch it, since it sees the stream stop.
const AHEAD: usize = 8192;

const CACHE_LINE: usize = 64;

/// Asks for the memory that lies [`AHEAD`] of a piece of an array, whether or not the array reaches so far.
#[inline(always)]
pub(crate) fn fetch_ahead<T>(piece: &[T]) {
    for line in 0..size_of_val(piece).div_ceil(CACHE_LINE) {
        prefetch(piece.as_ptr().cast::<u8>().wrapping_add(AHEAD + line * CACHE_LINE));
    }
}
