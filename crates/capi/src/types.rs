//! Element types. They are plain integers, since C may pass any value.

use hlolift::ElementType;

/// The type of an array's elements: one of `HLOLIFT_PRED` to `HLOLIFT_C128`.
pub type Type = u32;

/// `bool`
pub const HLOLIFT_PRED: Type = 1;
/// `int8_t`
pub const HLOLIFT_S8: Type = 2;
/// `int16_t`
pub const HLOLIFT_S16: Type = 3;
/// `int32_t`
pub const HLOLIFT_S32: Type = 4;
/// `int64_t`
pub const HLOLIFT_S64: Type = 5;
/// `uint8_t`
pub const HLOLIFT_U8: Type = 6;
/// `uint16_t`
pub const HLOLIFT_U16: Type = 7;
/// `uint32_t`
pub const HLOLIFT_U32: Type = 8;
/// `uint64_t`
pub const HLOLIFT_U64: Type = 9;
/// IEEE half precision, in 16 bits
pub const HLOLIFT_F16: Type = 10;
/// The upper 16 bits of a `float`
pub const HLOLIFT_BF16: Type = 11;
/// `float`
pub const HLOLIFT_F32: Type = 12;
/// `double`
pub const HLOLIFT_F64: Type = 13;
/// Two of `float`
pub const HLOLIFT_C64: Type = 14;
/// Two of `double`
pub const HLOLIFT_C128: Type = 15;

const TYPES: [(Type, ElementType); 15] = [
    (HLOLIFT_PRED, ElementType::Pred),
    (HLOLIFT_S8, ElementType::S8),
    (HLOLIFT_S16, ElementType::S16),
    (HLOLIFT_S32, ElementType::S32),
    (HLOLIFT_S64, ElementType::S64),
    (HLOLIFT_U8, ElementType::U8),
    (HLOLIFT_U16, ElementType::U16),
    (HLOLIFT_U32, ElementType::U32),
    (HLOLIFT_U64, ElementType::U64),
    (HLOLIFT_F16, ElementType::F16),
    (HLOLIFT_BF16, ElementType::Bf16),
    (HLOLIFT_F32, ElementType::F32),
    (HLOLIFT_F64, ElementType::F64),
    (HLOLIFT_C64, ElementType::C64),
    (HLOLIFT_C128, ElementType::C128),
];

pub(crate) fn element_of(code: Type) -> Option<ElementType> {
    TYPES.iter().find(|(known, _)| *known == code).map(|&(_, element)| element)
}

pub(crate) fn code_of(element: ElementType) -> Type {
    TYPES.iter().find(|(_, known)| *known == element).expect("every type has a code").0
}

/// The bytes that one element takes, or 0 if there is no such type.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_type_bytes(element: Type) -> usize {
    element_of(element).map_or(0, ElementType::bytes)
}
