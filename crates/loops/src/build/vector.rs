//! Putting vectors together and taking them apart.

use smallvec::SmallVec;

use super::Builder;
use crate::{Node, Type, Value};

impl Builder {
    /// A value of `lanes` lanes, from one that has them already or from a scalar.
    pub fn splat(&mut self, value: Value, lanes: u8) -> Value {
        match self.ty(value) {
            ty if ty.lanes == lanes => value,
            ty => {
                debug_assert_eq!(ty.lanes, 1, "only a scalar is repeated");
                self.make(Node::Splat(value), Type { lanes, ..ty })
            }
        }
    }

    /// A vector of the given scalars; or one scalar, if they are all the same.
    pub fn pack(&mut self, lanes: &[Value]) -> Value {
        if lanes.iter().all(|&lane| lane == lanes[0]) {
            return lanes[0];
        }
        let ty = Type { kind: self.kind(lanes[0]), lanes: lanes.len() as u8 };
        if let Node::Extract(whole, 0) = *self.node(lanes[0])
            && self.ty(whole) == ty
            && lanes.iter().zip(0..).all(|(&lane, place)| *self.node(lane) == Node::Extract(whole, place))
        {
            return whole;
        }
        self.make(Node::Pack(lanes.into()), ty)
    }

    /// One lane of a vector. A scalar is in every lane.
    pub fn extract(&mut self, value: Value, lane: u8) -> Value {
        match self.node(value) {
            _ if self.ty(value).lanes == 1 => value,
            &Node::Splat(scalar) => scalar,
            Node::Pack(lanes) => lanes[usize::from(lane)],
            _ => self.make(Node::Extract(value, lane), self.kind(value).into()),
        }
    }

    /// The lanes of a vector at the given places.
    pub fn shuffle(&mut self, value: Value, places: impl Iterator<Item = u8>) -> Value {
        let lanes: SmallVec<[Value; 16]> = places.map(|place| self.extract(value, place)).collect();
        self.pack(&lanes)
    }

    /// The scalar that is in every lane of a value, or else the value.
    pub(super) fn uniform(&self, value: Value) -> Value {
        if let Node::Splat(scalar) = *self.node(value) { scalar } else { value }
    }

    /// The operands, with scalars repeated to the width of the vectors among them.
    pub(super) fn widened<const N: usize>(&mut self, operands: [Value; N]) -> [Value; N] {
        let lanes = self.most_lanes(&operands);
        operands.map(|operand| self.splat(operand, lanes))
    }

    /// Whether an operation on vectors is best done on scalars: the machine has no vector form, or
    /// the scalars fold, or they are the same in every lane.
    pub(super) fn goes_by_lane<const N: usize>(&self, operands: [Value; N], is_scalar_only: bool) -> bool {
        self.most_lanes(&operands) > 1
            && (is_scalar_only
                || operands.iter().all(|&operand| self.program.is_immediate(operand))
                || operands.iter().all(|&operand| self.ty(self.uniform(operand)).lanes == 1))
    }

    pub(super) fn by_lane<const N: usize>(
        &mut self,
        operands: [Value; N],
        mut operation: impl FnMut(&mut Self, [Value; N]) -> Value,
    ) -> Value {
        let operands = operands.map(|operand| self.uniform(operand));
        let lanes: SmallVec<[Value; 16]> = (0..self.most_lanes(&operands))
            .map(|lane| {
                let scalars = operands.map(|operand| self.extract(operand, lane));
                operation(self, scalars)
            })
            .collect();
        self.pack(&lanes)
    }

    fn most_lanes(&self, values: &[Value]) -> u8 {
        values.iter().map(|&value| self.ty(value).lanes).max().unwrap_or(1)
    }
}
