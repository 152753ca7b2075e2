//! Literals as text: `f32[2,2] {{1, 2}, {3, 4}}`.

use std::fmt::{self, Display, Formatter, LowerExp};

use half::{bf16, f16};

use crate::{ElementType, Literal, Specials};

/// The most elements that a shortened literal shows in full.
const SHORT: usize = 256;

/// How many entries a shortened axis shows at each end.
const EDGE: usize = 3;

impl Display for Literal {
    /// Prints the shape and every value. Floats read back to the same bits.
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.shape(), Values::all(self))
    }
}

impl Literal {
    /// Prints like the literal itself, except that a long one shows only the ends of each axis.
    pub fn shortened(&self) -> impl Display {
        let values = Values { literal: self, is_shortened: entries(self.sizes()) > SHORT };
        fmt::from_fn(move |f| write!(f, "{} {values}", self.shape()))
    }
}

/// The innermost entries that printing visits: the elements, or the empty braces of an empty array.
fn entries(sizes: &[usize]) -> usize {
    sizes.iter().take_while(|&&size| size > 0).fold(1, |count, &size| count.saturating_mul(size))
}

/// The values of a literal, without its shape.
pub struct Values<'a> {
    literal: &'a Literal,
    is_shortened: bool,
}

impl<'a> Values<'a> {
    pub fn all(literal: &'a Literal) -> Self {
        Self { literal, is_shortened: false }
    }

    /// Prints the sub-array with the given sizes that is number `index` of its kind.
    fn array(&self, f: &mut Formatter<'_>, sizes: &[usize], index: usize) -> fmt::Result {
        let Some((&size, inner)) = sizes.split_first() else { return self.element(f, index) };
        // Outer axes show one entry at each end, or a shortened array of high rank would still be long.
        let edge = if inner.len() < 2 { EDGE } else { 1 };
        let hidden = if self.is_shortened && size > 2 * edge { edge..size - edge } else { size..size };
        f.write_str("{")?;
        for position in (0..hidden.start).chain(hidden.end..size) {
            match position {
                0 => {}
                _ if position == hidden.end => f.write_str(", ..., ")?,
                _ => f.write_str(", ")?,
            }
            self.array(f, inner, index * size + position)?;
        }
        f.write_str("}")
    }

    fn element(&self, f: &mut Formatter<'_>, index: usize) -> fmt::Result {
        let element = self.literal.element();
        let bytes = &self.literal.bytes()[index * element.bytes()..][..element.bytes()];
        if element.is_complex() {
            let (real, imaginary) = bytes.split_at(bytes.len() / 2);
            return write!(f, "({}, {})", part(element.real(), real), part(element.real(), imaginary));
        }
        match self.literal.integer(index) {
            Some(value) if element == ElementType::Pred => (value != 0).fmt(f),
            Some(value) => Display::fmt(&value, f),
            None => Float(element, bytes).fmt(f),
        }
    }
}

impl Display for Values<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // XLA wants the braces of an empty array written out, but `f32[1000000000,0]` has too many.
        if self.literal.count() == 0 && entries(self.literal.sizes()) > 1 << 16 {
            return f.write_str("{}");
        }
        self.array(f, self.literal.sizes(), 0)
    }
}

/// A part of a complex number. XLA checks its range before rounding it, and the shortest digits of the greatest `f32`
/// lie above that number.
fn part(element: ElementType, bytes: &[u8]) -> impl Display {
    fmt::from_fn(move |f| match bytes.try_into().map(f32::from_ne_bytes) {
        Ok(value) if value.abs() == f32::MAX => write!(f, "{:e}", f64::from(value)),
        _ => Float(element, bytes).fmt(f),
    })
}

/// The bytes of one real number.
struct Float<'a>(ElementType, &'a [u8]);

impl Display for Float<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        use bytemuck::pod_read_unaligned as read;
        let Self(element, bytes) = *self;
        let half = || u64::from(read::<u16>(bytes));
        match element {
            _ if let Some(format) = element.format().filter(|_| element.is_minifloat()) => {
                match format.decode(bytes[0].into()) {
                    // Only IEEE's formats have more than one NaN of a sign.
                    value if format.specials == Specials::Ieee => {
                        float(f, value as f32, bytes[0].into(), format.mantissa_bits + 1)
                    }
                    value => float(f, value as f32, (value as f32).to_bits().into(), f32::MANTISSA_DIGITS),
                }
            }
            ElementType::F16 => float(f, read::<f16>(bytes).to_f32(), half(), f16::MANTISSA_DIGITS),
            ElementType::Bf16 => float(f, read::<bf16>(bytes).to_f32(), half(), bf16::MANTISSA_DIGITS),
            ElementType::F32 => float(f, read::<f32>(bytes), read::<u32>(bytes).into(), f32::MANTISSA_DIGITS),
            _ => float(f, read::<f64>(bytes), read(bytes), f64::MANTISSA_DIGITS),
        }
    }
}

/// Prints the shortest digits that give `value` back, or for a NaN the payload in `bits`.
fn float<T: Copy + Display + LowerExp + Into<f64>>(
    f: &mut Formatter<'_>,
    value: T,
    bits: u64,
    digits: u32,
) -> fmt::Result {
    let wide: f64 = value.into();
    let sign = if wide.is_sign_negative() { "-" } else { "" };
    let quiet = 1 << (digits - 2);
    match bits & (2 * quiet - 1) {
        payload if wide.is_nan() && payload == quiet => write!(f, "{sign}nan"),
        payload if wide.is_nan() => write!(f, "{sign}nan({payload:#x})"),
        // XLA reads `-0` as an integer, which has no sign.
        _ if wide == 0.0 => f.write_str(if sign.is_empty() { "0" } else { "-0.0" }),
        _ if (1e-5..1e16).contains(&wide.abs()) => write!(f, "{value}"),
        _ => write!(f, "{value:e}"),
    }
}
