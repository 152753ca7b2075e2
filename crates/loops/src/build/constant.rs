//! Constants, and arithmetic on them.

use super::Builder;
use crate::{Binary, Cast, Kind, Node, Relation, Unary, Value};

impl Builder {
    /// A scalar with the given bits. An integer wraps.
    pub fn constant(&mut self, kind: Kind, bits: i64) -> Value {
        let bits = match kind {
            Kind::Bool => bits & 1,
            _ => bits << (64 - kind.bits()) >> (64 - kind.bits()),
        };
        self.make(Node::Constant(bits), kind.into())
    }

    pub fn word(&mut self, value: i64) -> Value {
        self.constant(Kind::I64, value)
    }

    pub fn boolean(&mut self, value: bool) -> Value {
        self.constant(Kind::Bool, value.into())
    }

    pub fn float(&mut self, kind: Kind, value: f64) -> Value {
        self.constant(kind, float_bits(kind, value))
    }

    pub fn bits(&self, value: Value) -> Option<i64> {
        self.program.bits(value)
    }

    /// Like [`Self::bits`], for a float.
    pub fn float_value(&self, value: Value) -> Option<f64> {
        let kind = self.kind(value);
        self.bits(value).filter(|_| kind.is_float()).map(|bits| float(kind, bits))
    }
}

fn float(kind: Kind, bits: i64) -> f64 {
    if kind == Kind::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) }
}

/// An `f64` is wide enough that rounding its sums, products, quotients and roots again is exact `f32` arithmetic.
fn float_bits(kind: Kind, value: f64) -> i64 {
    if kind == Kind::F32 { (value as f32).to_bits().into() } else { value.to_bits() as i64 }
}

fn unsigned(kind: Kind, bits: i64) -> u64 {
    bits as u64 & (u64::MAX >> (64 - kind.bits()))
}

pub(super) fn unary(op: Unary, kind: Kind, x: i64) -> i64 {
    let sign = 1 << (kind.bits() - 1);
    let rounded = |round: fn(f64) -> f64| float_bits(kind, round(float(kind, x)));
    match op {
        Unary::Negate if kind.is_float() => x ^ sign,
        Unary::Abs if kind.is_float() => x & !sign,
        Unary::Negate => x.wrapping_neg(),
        Unary::Abs => x.wrapping_abs(),
        Unary::Not => !x,
        Unary::Sqrt => rounded(f64::sqrt),
        Unary::Floor => rounded(f64::floor),
        Unary::Ceil => rounded(f64::ceil),
        Unary::Trunc => rounded(f64::trunc),
        Unary::Nearest => rounded(f64::round_ties_even),
        Unary::LeadingZeros => (unsigned(kind, x).leading_zeros() + kind.bits() - 64).into(),
        Unary::Popcount => unsigned(kind, x).count_ones().into(),
    }
}

pub(super) fn binary(op: Binary, kind: Kind, a: i64, b: i64) -> Option<i64> {
    if kind.is_float() {
        let (x, y) = (float(kind, a), float(kind, b));
        return Some(match op {
            Binary::Add => float_bits(kind, x + y),
            Binary::Subtract => float_bits(kind, x - y),
            Binary::Multiply => float_bits(kind, x * y),
            Binary::Divide => float_bits(kind, x / y),
            Binary::Min if x < y => a,
            Binary::Max if x > y => a,
            Binary::Min | Binary::Max => b,
            _ => return None,
        });
    }
    let (x, y, count) = (unsigned(kind, a), unsigned(kind, b), b as u32 % kind.bits());
    Some(match op {
        Binary::Add => a.wrapping_add(b),
        Binary::Subtract => a.wrapping_sub(b),
        Binary::Multiply => a.wrapping_mul(b),
        Binary::Divide => a.checked_div(b)?,
        Binary::DivideUnsigned => x.checked_div(y)? as i64,
        Binary::MultiplyHigh => ((u128::from(x) * u128::from(y)) >> kind.bits()) as i64,
        Binary::Min => a.min(b),
        Binary::Max => a.max(b),
        Binary::MinUnsigned => x.min(y) as i64,
        Binary::MaxUnsigned => x.max(y) as i64,
        Binary::And => a & b,
        Binary::Or => a | b,
        Binary::Xor => a ^ b,
        Binary::ShiftLeft => a << count,
        Binary::ShiftRight => a >> count,
        Binary::ShiftRightUnsigned => (x >> count) as i64,
        Binary::Scale => return None,
        Binary::RotateLeft => (x << count | x.unbounded_shr(kind.bits() - count)) as i64,
    })
}

pub(super) fn compare(relation: Relation, kind: Kind, a: i64, b: i64) -> bool {
    let order = match relation {
        _ if kind.is_float() => float(kind, a).partial_cmp(&float(kind, b)),
        Relation::LessUnsigned | Relation::AtMostUnsigned => Some(unsigned(kind, a).cmp(&unsigned(kind, b))),
        _ => Some(a.cmp(&b)),
    };
    order.map_or(relation == Relation::NotEqual, |order| match relation {
        Relation::Equal => order.is_eq(),
        Relation::NotEqual => order.is_ne(),
        Relation::Less | Relation::LessUnsigned => order.is_lt(),
        Relation::AtMost | Relation::AtMostUnsigned => order.is_le(),
    })
}

pub(super) fn cast(cast: Cast, from: Kind, to: Kind, x: i64) -> i64 {
    let integer = if cast == Cast::Signed { i128::from(x) } else { unsigned(from, x).into() };
    match (cast, from.is_float(), to) {
        (Cast::Bits, ..) => x,
        (Cast::Half, ..) => unreachable!("only a vector that is no constant has this cast"),
        (_, true, Kind::F32 | Kind::F64) => float_bits(to, float(from, x)),
        (Cast::Signed, true, Kind::I64) => float(from, x) as i64,
        (Cast::Signed, true, _) => (float(from, x) as i32).into(),
        (Cast::Unsigned, true, Kind::I64) => float(from, x) as u64 as i64,
        (Cast::Unsigned, true, _) => (float(from, x) as u32).into(),
        (_, false, Kind::F32) => (integer as f32).to_bits().into(),
        (_, false, Kind::F64) => (integer as f64).to_bits() as i64,
        (_, false, _) => integer as i64,
    }
}
