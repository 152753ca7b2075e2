//! The types of array elements.

use half::{bf16, f16};
use num_complex::{Complex32, Complex64};

use crate::{FloatFormat, Specials};

/// The type of an array's elements. It prints and parses as in HLO text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
#[non_exhaustive]
#[expect(missing_docs, reason = "the variants are HLO's own names")]
pub enum ElementType {
    Pred,
    S8,
    S16,
    S32,
    S64,
    U8,
    U16,
    U32,
    U64,
    F16,
    Bf16,
    F32,
    F64,
    C64,
    C128,
    S2,
    S4,
    U2,
    U4,
    F4e2m1fn,
    F6e2m3fn,
    F6e3m2fn,
    F8e3m4,
    F8e4m3,
    F8e4m3b11fnuz,
    F8e4m3fn,
    F8e4m3fnuz,
    F8e5m2,
    F8e5m2fnuz,
    F8e5m3fnu,
    F8e8m0fnu,
}

impl ElementType {
    /// The bits that an element's value has. A `pred` counts as a byte.
    pub const fn bits(self) -> u32 {
        match self {
            Self::S2 | Self::U2 => 2,
            Self::S4 | Self::U4 | Self::F4e2m1fn => 4,
            Self::F6e2m3fn | Self::F6e3m2fn => 6,
            Self::S16 | Self::U16 | Self::F16 | Self::Bf16 => 16,
            Self::S32 | Self::U32 | Self::F32 => 32,
            Self::S64 | Self::U64 | Self::F64 | Self::C64 => 64,
            Self::C128 => 128,
            _ => 8,
        }
    }

    /// The bytes that one element takes. A `pred` is one byte, 0 or 1. A type of fewer than 8 bits has the low bits of
    /// a byte to itself, as in NumPy's `ml_dtypes`: the others are ignored when it is read.
    pub const fn bytes(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    /// Gives each value in an array's memory its one encoding: a `pred` is 1 unless it is 0, and unused bits are zero.
    pub fn normalize(self, bytes: &mut [u8]) {
        match self.bits() {
            _ if self == Self::Pred => bytes.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0)),
            bits @ ..8 => bytes.iter_mut().for_each(|byte| *byte &= (1 << bits) - 1),
            _ => {}
        }
    }

    /// Whether this is a signed integer type.
    pub const fn is_signed(self) -> bool {
        matches!(self, Self::S2 | Self::S4 | Self::S8 | Self::S16 | Self::S32 | Self::S64)
    }

    /// Whether this is an unsigned integer type; `pred` is not one.
    pub const fn is_unsigned(self) -> bool {
        matches!(self, Self::U2 | Self::U4 | Self::U8 | Self::U16 | Self::U32 | Self::U64)
    }

    /// Whether this is a signed or unsigned integer type.
    pub const fn is_integer(self) -> bool {
        self.is_signed() || self.is_unsigned()
    }

    /// Whether this is a real floating-point type.
    pub const fn is_float(self) -> bool {
        self.format().is_some()
    }

    /// Whether this is a floating-point type of 8 bits or fewer. Rust has no type for its elements.
    pub const fn is_minifloat(self) -> bool {
        self.is_float() && self.bits() <= 8
    }

    /// The type in which `scaled-dot` multiplies floats of this type by a scale.
    pub fn scaled_by(self, scale: Self) -> Self {
        match std::cmp::max_by_key(self, scale, |it| it.bits()) {
            wider if wider.bits() < 16 => Self::Bf16,
            _ if self != scale && self.bits() == scale.bits() => Self::F32,
            wider => wider,
        }
    }

    /// How a real floating-point type encodes its numbers.
    pub const fn format(self) -> Option<FloatFormat> {
        use Specials::*;
        let (exponent_bits, mantissa_bits, bias, specials) = match self {
            Self::F4e2m1fn => (2, 1, 1, Absent),
            Self::F6e2m3fn => (2, 3, 1, Absent),
            Self::F6e3m2fn => (3, 2, 3, Absent),
            Self::F8e3m4 => (3, 4, 3, Ieee),
            Self::F8e4m3 => (4, 3, 7, Ieee),
            Self::F8e4m3b11fnuz => (4, 3, 11, NanAtMinusZero),
            Self::F8e4m3fn => (4, 3, 7, NanAtTop),
            Self::F8e4m3fnuz => (4, 3, 8, NanAtMinusZero),
            Self::F8e5m2 => (5, 2, 15, Ieee),
            Self::F8e5m2fnuz => (5, 2, 16, NanAtMinusZero),
            Self::F8e5m3fnu => (5, 3, 15, NanAtTop),
            Self::F8e8m0fnu => (8, 0, 127, NanAtTop),
            Self::F16 => (5, 10, 15, Ieee),
            Self::Bf16 => (8, 7, 127, Ieee),
            Self::F32 => (8, 23, 127, Ieee),
            Self::F64 => (11, 52, 1023, Ieee),
            _ => return None,
        };
        let has_sign = self.bits() > exponent_bits + mantissa_bits;
        Some(FloatFormat { has_sign, exponent_bits, mantissa_bits, bias, specials })
    }

    /// Whether this is a complex type.
    pub const fn is_complex(self) -> bool {
        matches!(self, Self::C64 | Self::C128)
    }

    /// The type of each part of a complex number; any other type is its own real type.
    pub const fn real(self) -> Self {
        match self {
            Self::C64 => Self::F32,
            Self::C128 => Self::F64,
            other => other,
        }
    }
}

/// A Rust type that holds one element of an array.
pub trait Element: bytemuck::NoUninit + bytemuck::CheckedBitPattern + Send + Sync + sealed::Sealed {
    /// The HLO type that this Rust type stands for.
    const TYPE: ElementType;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! elements {
    ($($rust:ty => $hlo:ident),*) => {$(
        impl sealed::Sealed for $rust {}
        impl Element for $rust {
            const TYPE: ElementType = ElementType::$hlo;
        }
    )*};
}

elements!(
    bool => Pred, i8 => S8, i16 => S16, i32 => S32, i64 => S64, u8 => U8, u16 => U16, u32 => U32, u64 => U64,
    f16 => F16, bf16 => Bf16, f32 => F32, f64 => F64, Complex32 => C64, Complex64 => C128
);
