//! The stated limits. A program over one is refused with [`crate::ErrorKind::Limit`].

/// The most axes that an array may have.
pub const RANK: usize = 64;

/// The largest size that a dynamic axis may have.
pub const DYNAMIC_SIZE: usize = i32::MAX as usize;

/// The most bytes that one array may take. Empty axes count as 1, so no product of sizes overflows.
pub const ARRAY_BYTES: usize = 1 << if usize::BITS < 64 { 30 } else { 46 };

/// Whether an array keeps to [`ARRAY_BYTES`].
///
/// ```
/// use hlolift_ir::{ElementType, limits};
///
/// assert!(limits::array_fits(ElementType::F32, [1000, 1000]));
/// assert!(!limits::array_fits(ElementType::F32, [0, usize::MAX]));
/// ```
pub fn array_fits(element: crate::ElementType, sizes: impl IntoIterator<Item = usize>) -> bool {
    sizes.into_iter().fold(element.bytes(), |bytes, size| bytes.saturating_mul(size.max(1))) <= ARRAY_BYTES
}

/// The largest magnitude of a padding, stride, dilation or window size. Sums of a few of these and
/// of an array's sizes fit an `i64`.
pub const EXTENT: usize = ARRAY_BYTES;

/// How deeply tuples may nest.
pub const TUPLE_DEPTH: usize = 64;

/// The most arrays, tokens and inner tuples that one tuple may hold, once flattened.
pub const TUPLE_LEAVES: usize = 1 << 18;

/// The longest chain of computations that call one another, by any op. Whatever walks a module
/// may recurse once for each link, and still fits a stack of 1 MB.
pub const CALL_DEPTH: usize = 128;

/// The most instructions that a module may have once every call is inlined.
pub const INLINED_INSTRUCTIONS: usize = 1 << 22;

/// The most bytes of text that a module may have. Spans are 32-bit offsets.
pub const FILE_BYTES: usize = 1 << 31;
