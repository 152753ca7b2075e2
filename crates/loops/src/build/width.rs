//! Which operations on `I32` can be done in lanes of 8 or 16 bits.
//!
//! Such a lane holds the low bits of its value. Those of a sum, a product or a choice follow from the low bits of the
//! operands. A comparison or a right shift needs its operands whole, so their ranges must fit the lane.

use itertools::Itertools;

use super::Range;
use crate::{Binary, Kind, Node, Program, Relation, Unary, Value, cost};

pub(crate) struct Widths<'a> {
    pub program: &'a Program,
    pub range: &'a dyn Fn(Value) -> Range,
}

/// How a value is computed in small lanes.
pub(crate) enum Form {
    Node(Node),
    /// By shifts of another, left and then right, each by fewer bits than a lane has.
    Shifts {
        x: Value,
        left: i64,
        right: (Binary, i64),
    },
}

impl Widths<'_> {
    /// The narrowest kind in which a value can be computed.
    pub fn least(&self, value: Value) -> Kind {
        narrowest(|kind| self.form(value, kind).is_some())
    }

    /// The narrowest kind that holds all of a value.
    pub fn holding(&self, value: Value) -> Kind {
        narrowest(|kind| self.are_signed(&[value], kind).is_some())
    }

    /// Whether lanes of a kind hold some values whole as signed numbers, or else as unsigned ones.
    pub fn are_signed(&self, values: &[Value], kind: Kind) -> Option<bool> {
        [true, false].into_iter().find(|&is_signed| self.fit(values, kind, is_signed))
    }

    pub fn fit(&self, values: &[Value], kind: Kind, is_signed: bool) -> bool {
        values.iter().all(|&value| Range::of_bits(kind.bits(), is_signed).contains((self.range)(value)))
    }

    pub fn form(&self, value: Value, kind: Kind) -> Option<Form> {
        matches!(self.program[value].ty.kind, Kind::I32 | Kind::Bool).then_some(())?;
        let node = &self.program[value].node;
        let is_kept = match *node {
            Node::Binary(op, x, count) if op.is_shift() => {
                return self.shift(op, x, self.program.bits(count)? & 31, kind);
            }
            Node::Binary(op, a, b) => return self.binary(op, a, b, kind).map(Form::Node),
            Node::Compare(relation, a, b) => {
                let relation = match (relation, self.are_signed(&[a, b], kind)?) {
                    (Relation::Less, false) => Relation::LessUnsigned,
                    (Relation::AtMost, false) => Relation::AtMostUnsigned,
                    _ => relation,
                };
                return Some(Form::Node(Node::Compare(relation, a, b)));
            }
            Node::Bound | Node::Refined(_) | Node::Splat(_) | Node::Extract(..) | Node::Select(..) => true,
            Node::Unary(Unary::Not | Unary::Negate, _) => true,
            Node::Unary(Unary::Abs, x) => self.fit(&[x], kind, true),
            Node::Load { storage, .. } => 8 * storage.bytes() <= kind.bits().into(),
            // A shuffle of small lanes takes instructions for each of its sources.
            Node::Pack(ref lanes) => {
                let source =
                    |&lane: &Value| if let Node::Extract(it, _) = self.program[lane].node { Some(it) } else { None };
                lanes.iter().filter_map(source).unique().count() <= cost::SMALL_STRIDE as usize
            }
            _ => false,
        };
        is_kept.then(|| Form::Node(node.clone()))
    }

    fn binary(&self, op: Binary, a: Value, b: Value, kind: Kind) -> Option<Node> {
        use Binary::*;
        let op = match op {
            And if self.program.bits(b).is_some_and(|mask| mask.trailing_ones() >= kind.bits()) => {
                return Some(Node::Refined(a));
            }
            Add | Subtract | And | Or | Xor => op,
            Multiply if kind == Kind::I16 => op,
            Min | Max | MinUnsigned | MaxUnsigned => match (op, self.are_signed(&[a, b], kind)?) {
                (Min, false) => MinUnsigned,
                (Max, false) => MaxUnsigned,
                _ => op,
            },
            _ => return None,
        };
        Some(Node::Binary(op, a, b))
    }

    fn shift(&self, op: Binary, x: Value, count: i64, kind: Kind) -> Option<Form> {
        use Binary::*;
        let (bits, zero) = (i64::from(kind.bits()), Form::Node(Node::Binary(Xor, x, x)));
        let (x, left, right) = match (op, &self.program[x].node) {
            (RotateLeft, _) => return None,
            (ShiftLeft, _) => (x, count, (ShiftRightUnsigned, 0)),
            _ if self.fit(&[x], kind, false) => (x, 0, (ShiftRightUnsigned, count)),
            (ShiftRight, _) if self.fit(&[x], kind, true) => (x, 0, (op, count.min(bits - 1))),
            // This is how a narrow integer gets its sign.
            (ShiftRight, &Node::Binary(ShiftLeft, x, up)) if let Some(up) = self.program.bits(up).map(|up| up & 31) => {
                let [up, down] = [up, count].map(|count| count - (32 - bits));
                (up >= 0 && down >= 0).then_some((x, up, (op, down)))?
            }
            (ShiftRightUnsigned, &Node::Binary(Multiply, a, b)) if count == 16 && bits == 16 => {
                return self.fit(&[a, b], kind, false).then_some(Form::Node(Node::Binary(MultiplyHigh, a, b)));
            }
            _ => return None,
        };
        match right {
            (_, count) if count.max(left) >= bits => Some(zero),
            (ShiftRight, 1..) if kind == Kind::I8 => None,
            _ => Some(Form::Shifts { x, left, right }),
        }
    }
}

fn narrowest(suits: impl Fn(Kind) -> bool) -> Kind {
    [Kind::I8, Kind::I16].into_iter().find(|&kind| suits(kind)).unwrap_or(Kind::I32)
}

/// The narrowest kind for lanes that are stored in so many bytes.
pub(crate) fn kind_for(bytes: i64) -> Kind {
    narrowest(|kind| 8 * bytes <= kind.bits().into())
}
