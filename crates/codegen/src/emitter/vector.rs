//! Facts about x86's vectors that hold at any width.

/// How many levels of `and` and `or` above comparisons of scalars are done again on masks.
pub(crate) const MASK_DEPTH: usize = 2;

/// The shuffle of one instruction that takes word `i` of one register and word `j` of another, and their places after it.
pub(crate) fn pairing(i: u8, j: u8) -> ([u8; 4], [u8; 2]) {
    match (i / 2, j / 2) {
        (0, 0) => ([0, 4, 1, 5], [2 * i, 2 * j + 1]),
        (1, 1) => ([2, 6, 3, 7], [2 * i - 4, 2 * j - 3]),
        _ => ([i, i, 4 + j, 4 + j], [0, 2]),
    }
}

/// The bytes of a register with the given lanes, over and over.
pub(crate) fn repeated_bytes<const N: usize>(lane_bits: u32, lanes: &[i64]) -> [u8; N] {
    let width = lane_bits as usize / 8;
    std::array::from_fn(|byte| lanes[byte / width % lanes.len()].to_le_bytes()[byte % width])
}
