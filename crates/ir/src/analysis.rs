//! What can be read off the computations that an op calls: a loop's counter, the parts of its state that never
//! change, and a reducer's operation; and the kind of a product.

use std::ops::RangeInclusive;

use crate::{BinaryOp, Computation, Direction, ElementType, Instruction, InstructionId, Module, Op};

/// The counter of a `while` loop: an integer scalar in its state, to which each trip adds a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Induction {
    /// Its place in the state tuple.
    pub index: usize,
    /// Its first value, if that is a constant.
    pub start: Option<i64>,
    /// What each trip adds. It is not 0. The sum may wrap around unless `limit` is known.
    pub step: i64,
    /// The value that it stops short of: the body runs exactly while the counter is below this, or
    /// above it if the step is negative. It is known only if the counter never wraps around.
    pub limit: Option<i64>,
    /// How many times the body runs. It is known if `start` and `limit` are.
    pub trips: Option<u64>,
}

impl Induction {
    /// The counter of the loop `id` in `computation`: the one that its condition tests, or else the first.
    pub fn of(module: &Module, computation: &Computation, id: InstructionId) -> Option<Self> {
        let Op::While { condition, body } = computation[id].op else { return None };
        let state = computation[id].operands[0];
        let the_loop = Loop { caller: computation, state, condition: &module[condition], body: &module[body] };
        the_loop
            .tested_counter()
            .or_else(|| (0..computation[id].shape.as_tuple()?.len()).find_map(|index| the_loop.counter(index)))
    }

    /// Adds the limit and the trips, given that the loop goes on while `counter direction bound` holds.
    fn bounded(self, direction: Direction, bound: i128, range: RangeInclusive<i128>) -> Option<Self> {
        let (start, step) = (self.start.map(i128::from), i128::from(self.step));
        let sign = step.signum();
        let limit = match (direction, sign) {
            (Direction::Lt, 1) | (Direction::Gt, -1) => bound,
            (Direction::Le, 1) | (Direction::Ge, -1) => bound + sign,
            (Direction::Ne, _) if (bound - start?) % step == 0 && (bound - start?) / step >= 0 => bound,
            _ => return None,
        };
        let trips = start.map(|start| ((limit - start) * sign + step.abs() - 1).max(0) / step.abs());
        let last = start.zip(trips).map_or(limit - sign + step, |(start, trips)| start + trips * step);
        let trips = trips.and_then(|trips| trips.try_into().ok());
        range.contains(&last).then_some(Self { limit: Some(limit.try_into().ok()?), trips, ..self })
    }
}

/// Whether a loop's body hands on the element `index` of its state tuple unchanged.
pub fn is_invariant(body: &Computation, index: usize) -> bool {
    matches!(body[body.root()].op, Op::Parameter(_))
        || tuple_element(body, body.root(), index).and_then(|next| state_index(body, next)) == Some(index)
}

/// The operation of a reducer that is nothing but an associative, commutative operation with an identity.
pub fn monoid(reducer: &Computation) -> Option<BinaryOp> {
    use BinaryOp::*;
    let (root, &[a, b]) = (&reducer[reducer.root()], reducer.parameters()) else { return None };
    let is_complex = root.shape.as_array()?.element.is_complex();
    let is_monoid = |op| op == Add || !is_complex && matches!(op, Multiply | Maximum | Minimum | And | Or | Xor);
    match root.op {
        Op::Binary(op) if is_monoid(op) && (root.operands[..] == [a, b] || root.operands[..] == [b, a]) => Some(op),
        _ => None,
    }
}

/// The op for each of several results, if each combines its own accumulator and term and nothing else is computed.
pub fn separate_ops(reducer: &Computation) -> Option<Vec<BinaryOp>> {
    use BinaryOp::*;
    let (root, parameters) = (&reducer[reducer.root()], reducer.parameters());
    let count = root.operands.len();
    if root.op != Op::Tuple || count < 2 || parameters.len() != 2 * count || reducer.order().len() != 3 * count + 1 {
        return None;
    }
    let op = |(result, &total, &term): (&_, _, _)| match (&reducer[*result].op, &reducer[*result].operands[..]) {
        (&Op::Binary(op @ (Add | Multiply | Maximum | Minimum | And | Or | Xor)), operands) => {
            (operands == [total, term] || operands == [term, total]).then_some(op)
        }
        _ => None,
    };
    itertools::izip!(&root.operands, parameters, &parameters[count..]).map(op).collect()
}

/// Whether a computation on scalars is straight-line arithmetic, and so means the same on vectors and on arrays.
pub fn is_lanewise(computation: &Computation) -> bool {
    computation.iter().all(|(id, it)| match it.op {
        Op::Tuple => id == computation.root() && it.shape.arrays().len() == it.operands.len(),
        Op::Parameter(_) | Op::Constant(_) | Op::BitcastConvert => it.shape.as_array().is_some_and(|it| it.rank() == 0),
        ref op => op.is_elementwise(),
    })
}

/// Whether an instruction is a `dot` of 8-bit integers whose `s32` result cannot wrap. The back end has code of its own for those.
pub fn is_byte_product(computation: &Computation, instruction: &Instruction) -> bool {
    let (Op::Dot(dot), &[lhs, rhs]) = (&instruction.op, &instruction.operands[..]) else { return false };
    let [Some(lhs), Some(rhs), Some(result)] =
        [&computation[lhs], &computation[rhs], instruction].map(|it| it.shape.as_array())
    else {
        return false;
    };
    let terms = dot.lhs_contracting.iter().try_fold(1_usize, |terms, &axis| terms.checked_mul(lhs.dims[axis].bound()?));
    [lhs, rhs].iter().all(|it| matches!(it.element, ElementType::S8 | ElementType::U8))
        && result.element == ElementType::S32
        && terms.is_some_and(|terms| terms <= i32::MAX as usize / (255 * 255))
}

struct Loop<'a> {
    caller: &'a Computation,
    /// The initial state, in the caller.
    state: InstructionId,
    condition: &'a Computation,
    body: &'a Computation,
}

impl Loop<'_> {
    fn tested_counter(&self) -> Option<Induction> {
        let test = &self.condition[self.condition.root()];
        let (&Op::Compare { direction, .. }, &[lhs, rhs]) = (&test.op, &test.operands[..]) else { return None };
        [(lhs, direction, rhs), (rhs, direction.swapped(), lhs)].into_iter().find_map(|(tested, direction, bound)| {
            let counter = self.counter(state_index(self.condition, tested)?)?;
            let range = integer_range(self.condition[tested].shape.as_array()?.element);
            let bound = self.value(self.condition, bound);
            Some(bound.and_then(|bound| counter.bounded(direction, bound, range)).unwrap_or(counter))
        })
    }

    fn counter(&self, index: usize) -> Option<Induction> {
        let next = &self.body[tuple_element(self.body, self.body.root(), index)?];
        next.shape.as_array().filter(|array| array.rank() == 0 && array.element.is_integer())?;
        let is_current = |id| state_index(self.body, id) == Some(index);
        let step = match (&next.op, &next.operands[..]) {
            (Op::Binary(BinaryOp::Add), &[current, step]) if is_current(current) => self.value(self.body, step)?,
            (Op::Binary(BinaryOp::Add), &[step, current]) if is_current(current) => self.value(self.body, step)?,
            (Op::Binary(BinaryOp::Subtract), &[current, step]) if is_current(current) => {
                -self.value(self.body, step)?
            }
            _ => return None,
        };
        let step = i64::try_from(step).ok().filter(|&step| step != 0)?;
        let start = self.initial(index).and_then(|start| start.try_into().ok());
        Some(Induction { index, start, step, limit: None, trips: None })
    }

    /// The value of a scalar of the condition or the body, if it is the same constant on every trip.
    fn value(&self, computation: &Computation, id: InstructionId) -> Option<i128> {
        match state_index(computation, id) {
            Some(index) if is_invariant(self.body, index) => self.initial(index),
            _ => constant(computation, id),
        }
    }

    fn initial(&self, index: usize) -> Option<i128> {
        constant(self.caller, tuple_element(self.caller, self.state, index)?)
    }
}

fn constant(computation: &Computation, id: InstructionId) -> Option<i128> {
    if let Op::Constant(literal) = &computation[id].op { literal.integer(0) } else { None }
}

/// The instruction that a `tuple` instruction takes an element from.
fn tuple_element(computation: &Computation, tuple: InstructionId, index: usize) -> Option<InstructionId> {
    let tuple = &computation[tuple];
    tuple.operands.get(index).copied().filter(|_| matches!(tuple.op, Op::Tuple))
}

/// The element of the state that an instruction of a condition or a body reads.
fn state_index(computation: &Computation, id: InstructionId) -> Option<usize> {
    let Op::GetTupleElement(index) = computation[id].op else { return None };
    matches!(computation[computation[id].operands[0]].op, Op::Parameter(_)).then_some(index)
}

/// The values of an integer type that an `i64` holds too.
fn integer_range(element: ElementType) -> RangeInclusive<i128> {
    let bits = element.bits();
    if element.is_signed() { -1 << (bits - 1)..=(1 << (bits - 1)) - 1 } else { 0..=(1 << bits.min(63)) - 1 }
}
