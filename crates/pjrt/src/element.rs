//! `PJRT_Buffer_Type`.

use std::ffi::c_int;
use std::sync::LazyLock;

use hlolift::ElementType;

use crate::error::{Error, Result};

/// HLO's name for each value.
#[rustfmt::skip]
const NAMES: [&str; 34] = [
    "invalid", "pred", "s8", "s16", "s32", "s64", "u8", "u16", "u32", "u64", "f16", "f32", "f64", "bf16", "c64", "c128",
    "f8e5m2", "f8e4m3fn", "f8e4m3b11fnuz", "f8e5m2fnuz", "f8e4m3fnuz", "s4", "u4", "token", "s2", "u2", "f8e4m3",
    "f8e3m4", "f8e8m0fnu", "f4e2m1fn", "s1", "u1", "f6e2m3fn", "f6e3m2fn",
];

static ELEMENTS: LazyLock<[Option<ElementType>; NAMES.len()]> = LazyLock::new(|| NAMES.map(|name| name.parse().ok()));

/// The type of a buffer.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Type(c_int);

impl Type {
    pub const TOKEN: Self = Self(23);

    pub fn of(element: ElementType) -> Result<Self> {
        let code = ELEMENTS.iter().position(|&known| known == Some(element));
        code.map(|code| Self(code as c_int)).ok_or_else(|| Error::unsupported(format_args!("a buffer of {element}")))
    }

    /// The type of the elements. A token has none.
    pub fn element(self) -> Result<Option<ElementType>> {
        match ELEMENTS.get(self.0 as usize) {
            _ if self == Self::TOKEN => Ok(None),
            Some(&Some(element)) => Ok(Some(element)),
            Some(None) => Err(Error::unsupported(format_args!("the type {}", NAMES[self.0 as usize]))),
            None => Err(Error::unsupported(format_args!("PJRT's type {}", self.0))),
        }
    }
}
