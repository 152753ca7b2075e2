//! Arrays of known values.

use std::rc::Rc;

use super::{Bytes, Scalar, Signedness, Tensor};

/// The most elements that [`Dense::integers`] makes of a splat.
const LONGEST_SPLAT_LIST: usize = 1 << 16;

/// A constant array. Its sizes are fixed, and keep to `limits::ARRAY_BYTES`.
#[derive(Clone, Debug)]
pub struct Dense<'t> {
    tensor: Rc<Tensor>,
    bytes: Bytes<'t>,
}

impl Dense<'_> {
    /// Its type.
    pub fn tensor(&self) -> &Tensor {
        &self.tensor
    }

    /// The number of elements.
    pub fn count(&self) -> usize {
        self.tensor.sizes.iter().flatten().product()
    }

    /// Whether [`bytes`](Self::bytes) has one element, which stands for two or more.
    pub fn is_splat(&self) -> bool {
        self.count() > 1 && self.bytes.len() == self.tensor.element.bytes()
    }

    /// Every element in row-major order, or the one of a splat. Each takes [`Scalar::bytes`], little-endian and not
    /// aligned. A boolean is a byte, false if 0. Any other type of under 8 bits is the low bits of its byte, and the
    /// high bits may be anything.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(super) fn integers(&self) -> Option<Vec<i64>> {
        let element = self.tensor.element;
        let (signedness, bits) = match element {
            Scalar::Integer(signedness, bits) => (signedness, bits),
            Scalar::Index => (Signedness::Signed, 64),
            Scalar::Float(_) | Scalar::Complex(_) => return None,
        };
        let values = self.bytes.chunks_exact(element.bytes()).map(|bytes| {
            let word = bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
            match signedness {
                _ if element == Scalar::BOOLEAN => i64::from(word != 0),
                Signedness::Unsigned => (word << (64 - bits) >> (64 - bits)) as i64,
                _ => (word as i64) << (64 - bits) >> (64 - bits),
            }
        });
        (!self.is_splat() || self.count() <= LONGEST_SPLAT_LIST).then(|| values.cycle().take(self.count()).collect())
    }
}

/// A splat equals the same values written out.
impl PartialEq for Dense<'_> {
    fn eq(&self, other: &Self) -> bool {
        let length = self.bytes.len().max(other.bytes.len());
        self.tensor == other.tensor
            && self.bytes.iter().cycle().take(length).eq(other.bytes.iter().cycle().take(length))
    }
}
