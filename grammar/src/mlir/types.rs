//! Types. The readers refuse by name any that is not here: quantised, unranked, sparse, `memref` and so on.

use std::fmt;
use std::rc::Rc;

use hlolift_ir::limits::RANK;
use hlolift_ir::{Error, Result};
use itertools::Itertools;

/// The type of a value. Clones share the data, and it prints as in MLIR text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// `f32`, on its own.
    Scalar(Scalar),
    /// `tensor<?x3xf32>`.
    Tensor(Rc<Tensor>),
    /// `tuple<...>`.
    Tuple(Rc<[Type]>),
    /// `!stablehlo.token` or `!mhlo.token`.
    Token,
    /// `(...) -> (...)`.
    Function(Rc<FunctionType>),
}

/// The type of an array.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tensor {
    /// The type of the elements.
    pub element: Scalar,
    /// The size of each axis; `None` is `?`. There are at most `limits::RANK`, and each fits an `i64`.
    pub sizes: Vec<Option<usize>>,
    /// From `#stablehlo.bounds<4, ?>`: one for each axis, or none at all if no axis has a bound.
    pub bounds: Vec<Option<usize>>,
}

/// What a function takes and gives.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FunctionType {
    /// The types of the arguments.
    pub inputs: Vec<Type>,
    /// The types of the results.
    pub results: Vec<Type>,
}

/// The type of one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    /// From 1 to 64 bits. A signless integer of one bit is a boolean, and a wider one is signed.
    Integer(Signedness, u8),
    /// `index`, stored in 64 bits.
    Index,
    /// A real floating-point number.
    Float(Float),
    /// `complex<f32>`.
    Complex(Float),
}

/// How the name of an integer type begins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display)]
pub enum Signedness {
    /// `i32`.
    #[strum(serialize = "i")]
    Signless,
    /// `si32`.
    #[strum(serialize = "si")]
    Signed,
    /// `ui32`.
    #[strum(serialize = "ui")]
    Unsigned,
}

/// A floating-point format. It prints and parses as in MLIR text, and in lower case that is HLO's name for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[expect(missing_docs, reason = "the variants are MLIR's own names")]
pub enum Float {
    #[strum(serialize = "f4E2M1FN")]
    F4E2M1Fn,
    #[strum(serialize = "f6E2M3FN")]
    F6E2M3Fn,
    #[strum(serialize = "f6E3M2FN")]
    F6E3M2Fn,
    #[strum(serialize = "f8E3M4")]
    F8E3M4,
    #[strum(serialize = "f8E4M3")]
    F8E4M3,
    #[strum(serialize = "f8E4M3FN")]
    F8E4M3Fn,
    #[strum(serialize = "f8E4M3FNUZ")]
    F8E4M3Fnuz,
    #[strum(serialize = "f8E4M3B11FNUZ")]
    F8E4M3B11Fnuz,
    #[strum(serialize = "f8E5M2")]
    F8E5M2,
    #[strum(serialize = "f8E5M2FNUZ")]
    F8E5M2Fnuz,
    #[strum(serialize = "f8E8M0FNU")]
    F8E8M0Fnu,
    #[strum(serialize = "bf16")]
    Bf16,
    #[strum(serialize = "f16")]
    F16,
    /// Only in the algorithm of a product.
    #[strum(serialize = "tf32")]
    Tf32,
    #[strum(serialize = "f32")]
    F32,
    #[strum(serialize = "f64")]
    F64,
}

impl Type {
    /// A tensor type, which has either no bounds or one for each axis.
    pub(super) fn tensor(element: &Self, sizes: Vec<Option<usize>>, mut bounds: Vec<Option<usize>>) -> Result<Self> {
        let &Self::Scalar(element) = element else {
            return Err(Error::invalid("the elements of a tensor must be numbers"));
        };
        if sizes.len() > RANK {
            return Err(Error::limit(format!("a tensor of {} axes is over the limit of {RANK}", sizes.len())));
        }
        if !bounds.is_empty() && bounds.len() != sizes.len() {
            return Err(Error::invalid(format!("a tensor of rank {} needs that many bounds", sizes.len())));
        }
        if bounds.iter().all(Option::is_none) {
            bounds.clear();
        }
        Ok(Self::Tensor(Rc::new(Tensor { element, sizes, bounds })))
    }

    pub(super) fn complex(part: &Self) -> Result<Self> {
        match *part {
            Self::Scalar(Scalar::Float(part)) => Ok(Self::Scalar(Scalar::Complex(part))),
            _ => Err(Error::unsupported("complex numbers are supported only with floating-point parts")),
        }
    }

    pub(super) fn integer(signedness: Signedness, bits: u64) -> Result<Self> {
        match bits {
            1..=64 => Ok(Self::Scalar(Scalar::Integer(signedness, bits as u8))),
            _ => Err(unsupported_type(&format!("{signedness}{bits}"))),
        }
    }

    pub(super) fn function(inputs: Vec<Self>, results: Vec<Self>) -> Self {
        Self::Function(Rc::new(FunctionType { inputs, results }))
    }

    /// The type of a constant.
    pub(super) fn into_tensor(self) -> Result<Rc<Tensor>> {
        match self {
            Self::Tensor(tensor) => Ok(tensor),
            _ => Err(Error::invalid("the type of a constant must be a tensor")),
        }
    }
}

/// The refusal of a type, by its name in MLIR text.
pub(super) fn unsupported_type(name: &str) -> Error {
    match name {
        _ if name.starts_with("!quant.") => Error::unsupported(format!("quantised types (`{name}`) are not supported"))
            .with_help("lower them to integers first, with `stablehlo-opt --stablehlo-legalize-quant-to-math`"),
        "tensor<*>" => Error::unsupported("unranked tensors (`tensor<*x...>`) are not supported"),
        _ => Error::unsupported(format!("the type `{name}` is not supported")),
    }
}

impl Tensor {
    pub(super) fn fixed(element: Scalar, sizes: &[usize]) -> Rc<Self> {
        Rc::new(Self { element, sizes: sizes.iter().copied().map(Some).collect(), bounds: Vec::new() })
    }
}

impl Scalar {
    /// `i1`.
    pub const BOOLEAN: Self = Self::Integer(Signedness::Signless, 1);
    /// `i32`.
    pub const I32: Self = Self::Integer(Signedness::Signless, 32);
    /// `i64`.
    pub const I64: Self = Self::Integer(Signedness::Signless, 64);

    /// The bytes that one element of a [`Dense`](super::Dense) takes.
    pub fn bytes(self) -> usize {
        match self {
            Self::Integer(_, bits) => usize::from(bits.div_ceil(8)),
            Self::Index => 8,
            Self::Float(float) => float.bytes(),
            Self::Complex(part) => 2 * part.bytes(),
        }
    }

    /// The integer of this type that the low bits of a word hold.
    pub(super) fn integer(self, word: u64) -> i64 {
        match self {
            Self::BOOLEAN => i64::from(word != 0),
            Self::Integer(Signedness::Unsigned, bits) => (word << (64 - bits) >> (64 - bits)) as i64,
            Self::Integer(_, bits) => (word as i64) << (64 - bits) >> (64 - bits),
            _ => word as i64,
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => scalar.fmt(f),
            Self::Tensor(tensor) => tensor.fmt(f),
            Self::Tuple(elements) => write!(f, "tuple<{}>", elements.iter().format(", ")),
            Self::Token => f.write_str("!stablehlo.token"),
            Self::Function(function) => {
                write!(f, "({}) -> ({})", function.inputs.iter().format(", "), function.results.iter().format(", "))
            }
        }
    }
}

impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let size = |size: &Option<usize>| size.map_or("?".to_owned(), |size| size.to_string());
        write!(f, "tensor<{}{}", self.sizes.iter().map(|axis| size(axis) + "x").format(""), self.element)?;
        if !self.bounds.is_empty() {
            write!(f, ", #stablehlo.bounds<{}>", self.bounds.iter().map(size).format(", "))?;
        }
        f.write_str(">")
    }
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(signedness, bits) => write!(f, "{signedness}{bits}"),
            Self::Index => f.write_str("index"),
            Self::Float(float) => float.fmt(f),
            Self::Complex(part) => write!(f, "complex<{part}>"),
        }
    }
}
