//! What each operation means, in plain Rust. A lane is its bits, with the sign extended.

use hlolift_loops::{Binary, Cast, Kind, Relation, Unary};

/// Evaluates a formula with the named lanes as numbers of a float kind.
macro_rules! floats {
    ($kind:expr, $($lane:ident),+ => $formula:expr) => {
        if $kind == Kind::F32 {
            $(let $lane = f32::from_bits($lane as u32);)+
            Lane::bits($formula)
        } else {
            $(let $lane = f64::from_bits($lane as u64);)+
            Lane::bits($formula)
        }
    };
}

/// Evaluates a formula with the named lanes as integers of the one of four types that has the width of a kind.
macro_rules! integers {
    ($kind:expr, signed, $($rest:tt)+) => { integers!($kind, i8 | i16 | i32 | i64, $($rest)+) };
    ($kind:expr, unsigned, $($rest:tt)+) => { integers!($kind, u8 | u16 | u32 | u64, $($rest)+) };
    ($kind:expr, $byte:ty | $short:ty | $int:ty | $long:ty, $($lane:ident),+ => $formula:expr) => {
        match $kind.bits() {
            8 => { $(let $lane = $lane as $byte;)+ Lane::bits($formula) }
            16 => { $(let $lane = $lane as $short;)+ Lane::bits($formula) }
            32 => { $(let $lane = $lane as $int;)+ Lane::bits($formula) }
            _ => { $(let $lane = $lane as $long;)+ Lane::bits($formula) }
        }
    };
}

pub trait Lane {
    fn bits(self) -> i64;
}

macro_rules! lanes {
    ($($ty:ty: $x:ident => $bits:expr),*) => {
        $(impl Lane for $ty {
            fn bits(self) -> i64 {
                let $x = self;
                i64::from($bits)
            }
        })*
    };
}

lanes! {
    i8: x => x, u8: x => x as i8, i16: x => x, u16: x => x as i16,
    bool: x => x, i32: x => x, u32: x => x as i32, i64: x => x, u64: x => x as i64,
    f32: x => x.to_bits() as i32, f64: x => x.to_bits() as i64
}

/// Lanes at which operations change their behaviour, and some ordinary ones.
pub fn samples(kind: Kind) -> Vec<i64> {
    let integers = [0, 1, 2, 7, 31, 33, 64, 0x1234_5678, 0x7fff_ffff, 0x8000_0000, 0x0123_4567_89ab_cdef, i64::MAX];
    let integers = integers.into_iter().flat_map(|x| [x, !x]);
    let powers = [22, 23, 31, 32, 51, 52, 63, 64].map(|power| 2_f64.powi(power));
    let small = [0.0, 1e-310, 1e-40, 0.3, 0.5, 1.0, 1.5, 2.5, 3.7, powers[0] + 0.5, powers[4] + 0.5];
    let floats =
        small.into_iter().chain(powers).chain([powers[1] + 1.0, powers[5] + 1.0, 1e300, f64::INFINITY, f64::NAN]);
    let floats = floats.flat_map(|x| [x, -x]);
    match kind {
        Kind::Bool => vec![0, 1],
        Kind::I8 => integers.chain([0x7f, 0x80]).map(|x| (x as i8).bits()).collect(),
        Kind::I16 => integers.chain([0xff, 0x100, 0x7fff, 0x8000]).map(|x| (x as i16).bits()).collect(),
        Kind::I32 => integers.map(|x| (x as i32).bits()).collect(),
        Kind::I64 => integers.collect(),
        Kind::F32 => floats.map(|x| (x as f32).bits()).collect(),
        Kind::F64 => floats.map(Lane::bits).collect(),
    }
}

pub fn is_nan(kind: Kind, x: i64) -> bool {
    kind.is_float() && floats!(kind, x => x.is_nan()) == 1
}

/// `None` if the kind has no such operation.
pub fn unary(op: Unary, kind: Kind, x: i64) -> Option<i64> {
    Some(match (op, kind) {
        (Unary::Not, Kind::Bool) => 1 - x,
        (_, Kind::Bool) => return None,
        (_, Kind::F32 | Kind::F64) => floats!(kind, x => match op {
            Unary::Negate => -x,
            Unary::Abs => x.abs(),
            Unary::Sqrt => x.sqrt(),
            Unary::Floor => x.floor(),
            Unary::Ceil => x.ceil(),
            Unary::Trunc => x.trunc(),
            Unary::Nearest => x.round_ties_even(),
            _ => return None,
        }),
        _ => integers!(kind, signed, x => match op {
            Unary::Negate => x.wrapping_neg(),
            Unary::Abs => x.wrapping_abs(),
            Unary::Not => !x,
            Unary::LeadingZeros => x.leading_zeros() as _,
            Unary::Popcount => x.count_ones() as _,
            _ => return None,
        }),
    })
}

/// `None` if the kind has no such operation, or these operands are not allowed.
pub fn binary(op: Binary, kind: Kind, a: i64, b: i64) -> Option<i64> {
    use Binary::*;
    let count = b as u32;
    Some(match (op, kind) {
        (_, Kind::F32 | Kind::F64) => floats!(kind, a, b => match op {
            Add => a + b,
            Subtract => a - b,
            Multiply => a * b,
            Divide => a / b,
            Min if a < b => a,
            Max if a > b => a,
            Min | Max => b,
            _ => return None,
        }),
        (And, _) => a & b,
        (Or, _) => a | b,
        (Xor, _) => a ^ b,
        (Min, _) => a.min(b),
        (Max, _) => a.max(b),
        (MinUnsigned, _) => integers!(kind, unsigned, a, b => a.min(b)),
        (MaxUnsigned, _) => integers!(kind, unsigned, a, b => a.max(b)),
        (_, Kind::Bool) => return None,
        (Add, _) => integers!(kind, signed, a, b => a.wrapping_add(b)),
        (Subtract, _) => integers!(kind, signed, a, b => a.wrapping_sub(b)),
        (Multiply, _) => integers!(kind, signed, a, b => a.wrapping_mul(b)),
        (Divide, _) => integers!(kind, signed, a, b => a.checked_div(b)?),
        (DivideUnsigned, _) => integers!(kind, unsigned, a, b => a.checked_div(b)?),
        (MultiplyHigh, _) => integers!(kind, unsigned, a, b => a.carrying_mul(b, 0).1),
        (ShiftLeft, _) => integers!(kind, signed, a => a.wrapping_shl(count)),
        (ShiftRight, _) => integers!(kind, signed, a => a.wrapping_shr(count)),
        (ShiftRightUnsigned, _) => integers!(kind, unsigned, a => a.wrapping_shr(count)),
        (Scale, _) => return None,
        (RotateLeft, _) => integers!(kind, unsigned, a => a.rotate_left(count)),
    })
}

pub fn compare(relation: Relation, kind: Kind, a: i64, b: i64) -> i64 {
    fn holds<T: PartialOrd>(relation: Relation, a: T, b: T) -> bool {
        match relation {
            Relation::Equal => a == b,
            Relation::NotEqual => a != b,
            Relation::Less | Relation::LessUnsigned => a < b,
            Relation::AtMost | Relation::AtMostUnsigned => a <= b,
        }
    }
    match relation {
        _ if kind.is_float() => floats!(kind, a, b => holds(relation, a, b)),
        Relation::LessUnsigned | Relation::AtMostUnsigned => integers!(kind, unsigned, a, b => holds(relation, a, b)),
        _ => holds(relation, a, b).bits(),
    }
}

pub fn multiply_add(kind: Kind, is_fused: bool, a: i64, b: i64, c: i64) -> i64 {
    floats!(kind, a, b, c => if is_fused { a.mul_add(b, c) } else { a * b + c })
}

pub fn cast(cast: Cast, from: Kind, to: Kind, x: i64) -> i64 {
    macro_rules! convert {
        ($x:ident) => {
            match (to, cast) {
                (Kind::F32, _) => ($x as f32).bits(),
                (Kind::F64, _) => ($x as f64).bits(),
                (Kind::I32, Cast::Signed) => ($x as i32).bits(),
                (Kind::I32, _) => ($x as u32).bits(),
                (_, Cast::Signed) => ($x as i64).bits(),
                _ => ($x as u64).bits(),
            }
        };
    }
    match cast {
        Cast::Bits => x,
        Cast::Half => unreachable!("the tests of the wide emitter have their own"),
        _ if from.is_float() => floats!(from, x => convert!(x)),
        Cast::Signed => integers!(from, signed, x => convert!(x)),
        Cast::Unsigned => integers!(from, unsigned, x => convert!(x)),
    }
}
