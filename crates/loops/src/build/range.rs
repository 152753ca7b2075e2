//! The interval that each integer value lies in. It removes clamps, guards and divisions.

use super::Builder;
use crate::{Binary, Cast, Definition, Kind, Node, Statement, Storage, Unary, Value};

/// An inclusive interval of signed values, which covers every lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Range {
    pub low: i64,
    pub high: i64,
}

impl Range {
    pub const fn new(low: i64, high: i64) -> Self {
        Self { low, high }
    }

    /// Every value of a kind.
    pub fn of(kind: Kind) -> Self {
        match kind {
            Kind::Bool => Self::new(0, 1),
            Kind::I32 => Self::new(i32::MIN.into(), i32::MAX.into()),
            _ => Self::new(i64::MIN, i64::MAX),
        }
    }

    /// Every value of an integer of fewer than 64 bits.
    pub fn of_bits(bits: u32, is_signed: bool) -> Self {
        let low = if is_signed { -1 << (bits - 1) } else { 0 };
        Self::new(low, low + ((1 << bits) - 1))
    }

    pub fn contains(self, other: Self) -> bool {
        self.low <= other.low && other.high <= self.high
    }

    fn union(self, other: Self) -> Self {
        Self::new(self.low.min(other.low), self.high.max(other.high))
    }

    /// The least range that holds this one, and all that logic on bits makes of its values.
    fn in_whole_bits(self) -> Self {
        let ones = i64::MAX >> (self.high.max(!self.low).leading_zeros() - 1);
        Self::new(if self.low < 0 { !ones } else { 0 }, ones)
    }

    /// The results of an operation that is monotonic in each operand, unless it can overflow.
    fn corners(self, other: Self, op: impl Fn(i64, i64) -> Option<i64>) -> Option<Self> {
        let ends = [
            op(self.low, other.low)?,
            op(self.low, other.high)?,
            op(self.high, other.low)?,
            op(self.high, other.high)?,
        ];
        ends.into_iter().map(|end| Self::new(end, end)).reduce(Self::union)
    }
}

impl Builder {
    pub fn range(&self, value: Value) -> Range {
        self.knowledge[value.position()].range
    }

    /// The range of each value so far.
    pub fn ranges(&self) -> Vec<Range> {
        self.knowledge.iter().map(|known| known.range).collect()
    }

    /// The same value from here on, with a range that the caller vouches for.
    pub fn refine(&mut self, value: Value, range: Range) -> Value {
        let known = self.range(value);
        if range.contains(known) || known.low == known.high {
            return value;
        }
        let both = Range::new(known.low.max(range.low), known.high.min(range.high));
        let refined = self.bind(Node::Refined(value), self.ty(value), if both.low <= both.high { both } else { range });
        self.push(Statement::Let(refined));
        refined
    }

    pub(super) fn infer_range(&self, &Definition { ref node, ty }: &Definition) -> Range {
        let full = Range::of(ty.kind);
        if ty.kind.is_float() {
            return full;
        }
        let range = match *node {
            Node::Constant(value) => Some(Range::new(value, value)),
            Node::ArgumentSize { .. } => Some(Range::new(0, i32::MAX.into())),
            Node::Splat(value) | Node::Extract(value, _) => Some(self.range(value)),
            Node::Pack(ref lanes) => lanes.iter().map(|&lane| self.range(lane)).reduce(Range::union),
            Node::Select(_, a, b) => Some(self.range(a).union(self.range(b))),
            Node::Binary(op, a, b) if ty.kind != Kind::Bool => self.exact_range(op, a, b),
            Node::Unary(Unary::Abs, x) => {
                let Range { low, high } = self.range(x);
                low.checked_neg().map(|most| Range::new(0, most.max(high)))
            }
            Node::Cast(Cast::Half, _) => Some(Range::new(0, 0xffff)),
            Node::Cast(cast, value) if !self.kind(value).is_float() => match self.range(value) {
                range if range.low < 0 && cast == Cast::Unsigned && ty.kind == Kind::I64 => {
                    Some(Range::new(0, u32::MAX.into()))
                }
                range => Some(range),
            },
            Node::Load { storage: Storage::Narrow { bytes, signed }, .. } => {
                Some(Range::of_bits(8 * u32::from(bytes), signed))
            }
            _ => None,
        };
        range.filter(|&range| full.contains(range)).unwrap_or(full)
    }

    /// The range of an integer operation, if it is known and the operation cannot wrap.
    pub(super) fn exact_range(&self, op: Binary, a: Value, b: Value) -> Option<Range> {
        let kind = self.kind(a);
        let (a, b) = (self.range(a), self.range(b));
        let is_count = b.low >= 0 && b.high < kind.bits().into();
        let range = match op {
            Binary::Add => a.corners(b, i64::checked_add),
            Binary::Subtract => a.corners(b, i64::checked_sub),
            Binary::Multiply => a.corners(b, i64::checked_mul),
            Binary::Min => a.corners(b, |a, b| Some(a.min(b))),
            Binary::Max => a.corners(b, |a, b| Some(a.max(b))),
            Binary::Divide if b.low > 0 => a.corners(b, i64::checked_div),
            Binary::DivideUnsigned if a.low >= 0 && b.low > 0 => a.corners(b, i64::checked_div),
            Binary::ShiftLeft if is_count => a.corners(b, |a, b| a.checked_mul(2_i64.checked_pow(b as u32)?)),
            Binary::ShiftRight if is_count => a.corners(b, |a, b| Some(a >> b)),
            Binary::ShiftRightUnsigned if is_count && a.low >= 0 => a.corners(b, |a, b| Some(a >> b)),
            Binary::ShiftRightUnsigned if is_count && b.low > 0 => {
                Some(Range::new(0, Range::of(kind).high >> (b.low - 1)))
            }
            Binary::And | Binary::MinUnsigned => [a, b]
                .iter()
                .filter(|range| range.low >= 0)
                .map(|range| range.high)
                .min()
                .map(|high| Range::new(0, high))
                .or(Some(a.union(b).in_whole_bits())),
            Binary::Or | Binary::Xor | Binary::MaxUnsigned => Some(a.union(b).in_whole_bits()),
            _ => None,
        };
        range.filter(|&range| Range::of(kind).contains(range))
    }
}
