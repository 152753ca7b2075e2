//! One element of any type, and the elementwise ops.

mod complex;
mod gamma;
mod integer;
mod number;
mod real;

use std::cmp::Ordering;

use half::{bf16, f16};
use hlolift_ir::{BinaryOp, Direction, ElementType, Error, Op, Result, UnaryOp};
use num_complex::Complex64;

pub use self::number::{Field, Number, Total};

/// An element as it is stored, so that moving it changes no bit, not even of a NaN.
#[derive(Clone, Copy, Debug)]
pub struct Scalar {
    pub element: ElementType,
    /// Zero above the type's width.
    bits: u64,
    /// The bits of the imaginary part, if there is one.
    imaginary: u64,
}

impl Scalar {
    pub fn zero(element: ElementType) -> Self {
        Self::from_bits(element, 0)
    }

    /// The low bits, as many as the type has.
    #[inline]
    pub fn from_bits(element: ElementType, bits: u64) -> Self {
        Self { element, bits: bits & (u64::MAX >> (64 - width(element.real()))), imaginary: 0 }
    }

    #[inline]
    pub fn from_bool(value: bool) -> Self {
        Self::from_bits(ElementType::Pred, value.into())
    }

    /// An integer wraps around; a float is the nearest one.
    #[inline]
    pub fn from_integer(element: ElementType, value: i128) -> Self {
        match element.real() {
            ElementType::Pred => Self::from_bool(value != 0),
            ElementType::F64 => Self::from_float(element, value as f64),
            real if real.is_float() => Self::from_float(element, (value as f32).into()),
            _ => Self::from_bits(element, value as u64),
        }
    }

    /// An integer truncates and saturates, and NaN gives 0. As in XLA, 16-bit floats round by way of `f32`.
    #[inline]
    pub fn from_float(element: ElementType, value: f64) -> Self {
        let bits = match element.real() {
            ElementType::F16 => f16::from_f32(value as f32).to_bits().into(),
            ElementType::Bf16 => bf16::from_f32(value as f32).to_bits().into(),
            ElementType::F32 => (value as f32).to_bits().into(),
            ElementType::F64 => value.to_bits(),
            ElementType::Pred => (value != 0.0).into(),
            _ if let Some(format) = element.format() => format.encode(value),
            _ => {
                let end = 1_i128 << (width(element) - u32::from(element.is_signed()));
                (value as i128).clamp(if element.is_signed() { -end } else { 0 }, end - 1) as u64
            }
        };
        Self::from_bits(element, bits)
    }

    /// A real type takes the real part.
    #[inline]
    pub fn from_complex(element: ElementType, value: Complex64) -> Self {
        let imaginary = if element.is_complex() { Self::from_float(element, value.im).bits } else { 0 };
        Self { imaginary, ..Self::from_float(element, value.re) }
    }

    /// The element at the start of `bytes`.
    #[inline]
    pub fn read(element: ElementType, bytes: &[u8]) -> Self {
        let part = |bytes: &[u8]| match element.real().bytes() {
            1 => bytes[0].into(),
            2 => u16::from_ne_bytes(leading(bytes)).into(),
            4 => u32::from_ne_bytes(leading(bytes)).into(),
            _ => u64::from_ne_bytes(leading(bytes)),
        };
        let imaginary = if element.is_complex() { part(&bytes[element.real().bytes()..]) } else { 0 };
        Self { imaginary, ..Self::from_bits(element, part(bytes)) }
    }

    /// Writes the element at the start of `bytes`.
    #[inline]
    pub fn write(self, bytes: &mut [u8]) {
        let part = |bits: u64, bytes: &mut [u8]| match self.element.real().bytes() {
            1 => bytes[0] = bits as u8,
            2 => bytes[..2].copy_from_slice(&(bits as u16).to_ne_bytes()),
            4 => bytes[..4].copy_from_slice(&(bits as u32).to_ne_bytes()),
            _ => bytes[..8].copy_from_slice(&bits.to_ne_bytes()),
        };
        part(self.bits, bytes);
        if self.element.is_complex() {
            part(self.imaginary, &mut bytes[self.element.real().bytes()..]);
        }
    }

    /// The encoding of a real number.
    pub fn bits(self) -> u64 {
        self.bits
    }

    #[inline]
    pub fn is_true(self) -> bool {
        self.bits != 0
    }

    /// The value of an integer or a `pred`.
    #[inline]
    pub fn integer(self) -> i128 {
        if self.element.is_signed() { self.signed().into() } else { self.bits.into() }
    }

    /// The value, or its real part.
    #[inline]
    pub fn float(self) -> f64 {
        match self.element.real() {
            ElementType::F16 => f16::from_bits(self.bits as u16).to_f64(),
            ElementType::Bf16 => bf16::from_bits(self.bits as u16).to_f64(),
            ElementType::F32 => f32::from_bits(self.bits as u32).into(),
            ElementType::F64 => f64::from_bits(self.bits),
            element if let Some(format) = element.format() => format.decode(self.bits),
            _ => self.integer() as f64,
        }
    }

    #[inline]
    pub fn complex(self) -> Complex64 {
        // A minifloat whose bits are all 0 need not be zero.
        let imaginary = self.element.is_complex().then(|| Self::from_bits(self.element.real(), self.imaginary).float());
        Complex64::new(self.float(), imaginary.unwrap_or(0.0))
    }

    /// HLO's `convert`.
    pub fn convert(self, element: ElementType) -> Self {
        match self.element {
            same if same == element => self,
            from if from.is_complex() && element == ElementType::Pred => {
                Self::from_bool(self.complex() != Complex64::ZERO)
            }
            from if from.real().is_float() => Self::from_complex(element, self.complex()),
            _ => Self::from_integer(element, self.integer()),
        }
    }

    /// The order of real elements in which floats run from -NaN through -0 and +0 to +NaN.
    pub fn total_order(self, other: Self) -> Ordering {
        if self.element.is_minifloat() {
            return self.float().total_cmp(&other.float());
        }
        let key = |x: Self| match x.signed() {
            _ if !x.element.is_float() => x.integer(),
            negative @ ..0 => -1 - i128::from(negative as u64 & (x.sign_bit() - 1)),
            positive => positive.into(),
        };
        key(self).cmp(&key(other))
    }

    /// The bits as a two's complement number.
    #[inline]
    fn signed(self) -> i64 {
        let unused = 64 - width(self.element.real());
        (self.bits << unused) as i64 >> unused
    }

    fn sign_bit(self) -> u64 {
        1 << (width(self.element.real()) - 1)
    }
}

#[inline]
fn width(element: ElementType) -> u32 {
    element.bits()
}

#[inline]
fn leading<const N: usize>(bytes: &[u8]) -> [u8; N] {
    *bytes.first_chunk().expect("a position is inside its array")
}

/// One element of an elementwise op, whose result has type `element`.
#[inline]
pub fn apply(op: &Op, element: ElementType, operand: impl Fn(usize) -> Scalar) -> Result<Scalar> {
    let x = operand(0);
    let result = match *op {
        Op::Unary(op) => unary(op, x),
        Op::Binary(op) => binary(op, x, operand(1)),
        Op::Compare { direction, total_order } => {
            Some(Scalar::from_bool(compare(direction, total_order, x, operand(1))))
        }
        Op::Select => Some(operand(if x.is_true() { 1 } else { 2 })),
        Op::Clamp => binary(BinaryOp::Maximum, x, operand(1)).and_then(|x| binary(BinaryOp::Minimum, x, operand(2))),
        Op::Fma => Some(real::fma(x, operand(1), operand(2))),
        Op::StochasticConvert => Some(real::stochastic_convert(x, operand(1), element)),
        Op::Convert => Some(x.convert(element)),
        Op::ReducePrecision { exponent_bits, mantissa_bits } => real::reduce_precision(x, exponent_bits, mantissa_bits),
        _ => None,
    };
    result.ok_or_else(|| Error::unsupported(format!("{} has no meaning for {}", op.opcode(), x.element)))
}

fn unary(op: UnaryOp, x: Scalar) -> Option<Scalar> {
    match x.element {
        element if element.is_float() => real::unary(op, x),
        element if element.is_complex() => complex::unary(op, x),
        _ => integer::unary(op, x),
    }
}

fn binary(op: BinaryOp, x: Scalar, y: Scalar) -> Option<Scalar> {
    match x.element {
        element if element.is_float() => real::binary(op, x, y),
        element if element.is_complex() => complex::binary(op, x, y),
        _ => integer::binary(op, x, y),
    }
}

fn compare(direction: Direction, total_order: bool, x: Scalar, y: Scalar) -> bool {
    let order = if x.element.is_complex() {
        let (x, y) = (x.complex(), y.complex());
        (x.re, x.im).partial_cmp(&(y.re, y.im))
    } else if x.element.is_float() && !total_order {
        x.float().partial_cmp(&y.float())
    } else {
        Some(x.total_order(y))
    };
    order.map_or(direction == Direction::Ne, |order| match direction {
        Direction::Eq => order.is_eq(),
        Direction::Ne => order.is_ne(),
        Direction::Lt => order.is_lt(),
        Direction::Le => order.is_le(),
        Direction::Gt => order.is_gt(),
        Direction::Ge => order.is_ge(),
    })
}
