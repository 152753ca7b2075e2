//! Arrays of known values.

use std::rc::Rc;

use hlolift_ir::limits::ARRAY_BYTES;
use hlolift_ir::{Error, Result};

use super::{Bytes, Scalar, Tensor, Type};

/// The most elements that [`Dense::integers`] makes of a splat.
const LONGEST_SPLAT_LIST: usize = 1 << 16;

/// A constant array. Its sizes are fixed, and keep to `limits::ARRAY_BYTES`.
#[derive(Clone, Debug)]
pub struct Dense<'t> {
    tensor: Rc<Tensor>,
    bytes: Bytes<'t>,
}

impl<'t> Dense<'t> {
    /// An array of the bytes of every element, or of one that stands for all.
    pub(super) fn new(tensor: Rc<Tensor>, bytes: Bytes<'t>) -> Result<Self> {
        let (count, width) = (element_count(&tensor)?, tensor.element.bytes());
        match bytes.len() {
            length if length == count * width => Ok(Self { tensor, bytes }),
            length if length == width && count == 0 => Ok(Self { tensor, bytes: Bytes::Borrowed(&[]) }),
            length if length == width => Ok(Self { tensor, bytes }),
            length => Err(Error::invalid(format!("{length} bytes do not make a {tensor}"))),
        }
    }

    /// An array as MLIR saves it, which may have eight booleans to a byte.
    pub(super) fn unpack(tensor: Rc<Tensor>, bytes: Bytes<'t>) -> Result<Self> {
        let count = element_count(&tensor)?;
        let bytes = match &*bytes {
            _ if tensor.element != Scalar::BOOLEAN => bytes,
            [0xff] => Bytes::Borrowed(&[1]),
            [0] => bytes,
            bits if bits.len() == count.div_ceil(8) && bits.len() != count => {
                Vec::from_iter((0..count).map(|position| bits[position / 8] >> (position % 8) & 1)).into()
            }
            _ => bytes,
        };
        Self::new(tensor, bytes)
    }

    /// An array of integers or booleans.
    pub(super) fn of_integers(element: Scalar, sizes: &[usize], values: &[i64]) -> Result<Self> {
        let bytes = values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(element.bytes()));
        Self::new(Tensor::fixed(element, sizes), Vec::from_iter(bytes).into())
    }

    pub(super) fn to_type(&self) -> Type {
        Type::Tensor(self.tensor.clone())
    }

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
        if let Scalar::Float(_) | Scalar::Complex(_) = element {
            return None;
        }
        let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        let values = self.bytes.chunks_exact(element.bytes()).map(|bytes| element.integer(word(bytes)));
        (!self.is_splat() || self.count() <= LONGEST_SPLAT_LIST).then(|| values.cycle().take(self.count()).collect())
    }
}

/// The number of elements of a constant of this type.
pub(super) fn element_count(tensor: &Tensor) -> Result<usize> {
    if tensor.sizes.contains(&None) {
        return Err(Error::invalid(format!("a constant must have fixed sizes, but this is a {tensor}")));
    }
    let sizes = tensor.sizes.iter().flatten();
    match sizes.clone().fold(tensor.element.bytes(), |bytes, &size| bytes.saturating_mul(size.max(1))) {
        ..=ARRAY_BYTES => Ok(sizes.product()),
        _ => Err(Error::limit(format!("{tensor} is over the limit of {ARRAY_BYTES} bytes"))),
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

/// The error for a `dense_resource` whose values the file lacks.
pub(super) fn missing_resource(name: &str) -> Error {
    Error::invalid(format!("the values of the constant `{}` are not in the file", crate::suggest::excerpt(name)))
        .with_help("save the program again without eliding large constants")
}
