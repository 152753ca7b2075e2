//! Element types. They are plain integers, since C may pass any value.

use hlolift::ElementType;

/// The type of an array's elements: one of `HLOLIFT_PRED` to `HLOLIFT_F8E8M0FNU`.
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
/// `int2` of ml_dtypes, in the low bits of a byte
pub const HLOLIFT_S2: Type = 16;
/// `int4` of ml_dtypes, in the low bits of a byte
pub const HLOLIFT_S4: Type = 17;
/// `uint2` of ml_dtypes, in the low bits of a byte
pub const HLOLIFT_U2: Type = 18;
/// `uint4` of ml_dtypes, in the low bits of a byte
pub const HLOLIFT_U4: Type = 19;
/// `float4_e2m1fn` of ml_dtypes, in the low bits of a byte
pub const HLOLIFT_F4E2M1FN: Type = 20;
/// `float6_e2m3fn` of ml_dtypes, in the low bits of a byte
pub const HLOLIFT_F6E2M3FN: Type = 21;
/// `float6_e3m2fn` of ml_dtypes, in the low bits of a byte
pub const HLOLIFT_F6E3M2FN: Type = 22;
/// `float8_e3m4` of ml_dtypes, in a byte
pub const HLOLIFT_F8E3M4: Type = 23;
/// `float8_e4m3` of ml_dtypes, in a byte
pub const HLOLIFT_F8E4M3: Type = 24;
/// `float8_e4m3b11fnuz` of ml_dtypes, in a byte
pub const HLOLIFT_F8E4M3B11FNUZ: Type = 25;
/// `float8_e4m3fn` of ml_dtypes, in a byte
pub const HLOLIFT_F8E4M3FN: Type = 26;
/// `float8_e4m3fnuz` of ml_dtypes, in a byte
pub const HLOLIFT_F8E4M3FNUZ: Type = 27;
/// `float8_e5m2` of ml_dtypes, in a byte
pub const HLOLIFT_F8E5M2: Type = 28;
/// `float8_e5m2fnuz` of ml_dtypes, in a byte
pub const HLOLIFT_F8E5M2FNUZ: Type = 29;
/// `float8_e5m3fnu` of ml_dtypes, in a byte
pub const HLOLIFT_F8E5M3FNU: Type = 30;
/// `float8_e8m0fnu` of ml_dtypes, in a byte
pub const HLOLIFT_F8E8M0FNU: Type = 31;

const TYPES: [(Type, ElementType); 31] = [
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
    (HLOLIFT_S2, ElementType::S2),
    (HLOLIFT_S4, ElementType::S4),
    (HLOLIFT_U2, ElementType::U2),
    (HLOLIFT_U4, ElementType::U4),
    (HLOLIFT_F4E2M1FN, ElementType::F4e2m1fn),
    (HLOLIFT_F6E2M3FN, ElementType::F6e2m3fn),
    (HLOLIFT_F6E3M2FN, ElementType::F6e3m2fn),
    (HLOLIFT_F8E3M4, ElementType::F8e3m4),
    (HLOLIFT_F8E4M3, ElementType::F8e4m3),
    (HLOLIFT_F8E4M3B11FNUZ, ElementType::F8e4m3b11fnuz),
    (HLOLIFT_F8E4M3FN, ElementType::F8e4m3fn),
    (HLOLIFT_F8E4M3FNUZ, ElementType::F8e4m3fnuz),
    (HLOLIFT_F8E5M2, ElementType::F8e5m2),
    (HLOLIFT_F8E5M2FNUZ, ElementType::F8e5m2fnuz),
    (HLOLIFT_F8E5M3FNU, ElementType::F8e5m3fnu),
    (HLOLIFT_F8E8M0FNU, ElementType::F8e8m0fnu),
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
