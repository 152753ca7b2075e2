//! Putting vectors together and taking them apart.

use smallvec::SmallVec;

use super::{Builder, Hoist, Index, State};
use crate::{Kind, Node, Storage, Type, Value};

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

    /// Whether a mask holds in every lane.
    pub fn all(&mut self, mask: Value) -> Value {
        match self.uniform(mask) {
            mask if self.ty(mask).lanes == 1 => mask,
            mask => self.make(Node::All(mask), Kind::Bool.into()),
        }
    }

    /// Applies scalar code to floats of one kind, in a loop that takes their lanes through memory. That is the least code.
    /// There are no more results than operands.
    pub fn loop_over_lanes(&mut self, operands: &[Value], body: impl FnOnce(&mut Self, &[Value]) -> State) -> State {
        let (lanes, storage) = (self.most_lanes(operands), Storage::Plain(self.kind(operands[0])));
        if lanes == 1 {
            return body(self, operands);
        }
        let start = |number: usize| number as i64 * i64::from(lanes);
        let (memory, whole) = (self.allocate(&(start(operands.len()) * storage.bytes()).into()), |number| {
            Index::ramp(start(number).into(), 1, lanes)
        });
        operands.iter().enumerate().for_each(|(number, &operand)| self.store(memory, storage, &whole(number), operand));
        let open = self.open_loop(Some(&i64::from(lanes).into()), &[], Hoist::Nothing);
        let place = |number| Index::from(&open.iteration + start(number));
        let scalars: State = (0..operands.len()).map(|number| self.reload(memory, storage, &place(number))).collect();
        let results = body(self, &scalars);
        results.iter().enumerate().for_each(|(number, &result)| self.store(memory, storage, &place(number), result));
        self.close_loop(open, &[]);
        (0..results.len()).map(|number| self.reload(memory, storage, &whole(number))).collect()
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

    pub fn most_lanes(&self, values: &[Value]) -> u8 {
        values.iter().map(|&value| self.ty(value).lanes).max().unwrap_or(1)
    }
}
