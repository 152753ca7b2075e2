//! Instructions on many trips at once.
//!
//! A value that differs between the trips has one more axis than its instruction had, and any other keeps its shape.

use std::sync::Arc;

use hlolift_ir::ElementType::Pred;
use hlolift_ir::analysis::is_invariant;
use hlolift_ir::{
    ArrayShape, Axes, BinaryOp, Computation, ComputationId, DotDimensions, Gather, Indexing, Instruction,
    InstructionId as Id, Op, PadAxis, Shape, SliceAxis,
};
use itertools::{Itertools, chain, izip};
use slotmap::SecondaryMap;

use crate::control::{element_shapes, parameter_element};
use crate::query::other_axes;
use crate::rewriter::{Size, Value};

/// The new axis.
pub(super) struct Across {
    pub trips: usize,
    /// Whether it comes last, so that vectors lie along it, or else first.
    pub is_last: bool,
}

impl Across {
    /// Whether there is a rule for an instruction that is neither a product nor part of a loop's state.
    pub fn takes(computation: &Computation, Instruction { op, operands, shape, .. }: &Instruction) -> bool {
        let are_constant =
            |first: usize| operands[first..].iter().all(|&id| matches!(computation[id].op, Op::Constant(_)));
        let rank = |shape: &Shape| shape.as_array().map(ArrayShape::rank);
        match op {
            Op::Broadcast { .. } | Op::Reshape | Op::Transpose { .. } | Op::Reverse { .. } => true,
            Op::Slice(_) | Op::DynamicSlice { .. } | Op::Concatenate { .. } => true,
            Op::Pad(_) => are_constant(1),
            Op::DynamicUpdateSlice => are_constant(2),
            Op::Reduce { .. } => are_constant(operands.len() / 2),
            Op::BitcastConvert => rank(shape) == rank(&computation[operands[0]].shape),
            _ => op.is_elementwise(),
        }
    }

    /// The values of some instructions of a computation, given its parameter.
    pub fn splice<'r>(&self, old: &'r Computation, ids: &[Id], parameter: Value<'r>) -> SecondaryMap<Id, Value<'r>> {
        let (graph, mut values) = (parameter.graph, SecondaryMap::from_iter([(old.parameters()[0], parameter)]));
        for &id in ids.iter().filter(|&&id| id != old.parameters()[0]) {
            let operands =
                old[id].operands.iter().map(|&it| (values[it], *values[it].shape != old[it].shape)).collect_vec();
            let value = match operands.iter().any(|operand| operand.1) {
                true => graph.on_behalf_of(&old[id], || self.instruction(&old[id], &operands)),
                false => graph.copy(&old[id], &operands.iter().map(|operand| operand.0).collect_vec()),
            };
            values.insert(id, value);
        }
        values
    }

    /// A value with the new axis first.
    pub fn by_rows<'r>(&self, x: Value<'r>) -> Value<'r> {
        if self.is_last { x.transpose(chain([x.rank() - 1], 0..x.rank() - 1)) } else { x }
    }

    /// The new axis, beside so many old ones.
    fn own(&self, rank: usize) -> usize {
        if self.is_last { rank } else { 0 }
    }

    /// Where old axes now are.
    fn shifted<'a>(&self, axes: impl IntoIterator<Item = &'a usize>) -> Axes {
        axes.into_iter().map(|axis| axis + usize::from(!self.is_last)).collect()
    }

    /// A list with an entry for each old axis, and one for the new.
    fn with<T: Clone, List: FromIterator<T>>(&self, list: &[T], entry: T) -> List {
        let (before, after) = list.split_at(self.own(list.len()));
        chain!(before, [&entry], after).cloned().collect()
    }

    /// An operand spread over old sizes and all the trips. Its old axes go to `places`, in any order.
    fn spread<'r>(&self, (x, varies): Operand<'r>, sizes: &[Size<'r>], places: &[usize]) -> Value<'r> {
        let places = self.shifted(places);
        let places: Axes = if varies { self.with(&places, self.own(sizes.len())) } else { places };
        let (order, places): (Axes, Axes) = places.into_iter().enumerate().sorted_by_key(|it| it.1).unzip();
        x.transpose(order).broadcast(&self.with::<_, Vec<_>>(sizes, self.trips.into()), &places)
    }

    /// An operand with the new axis, whether it had that or not.
    fn varying<'r>(&self, (x, varies): Operand<'r>) -> Value<'r> {
        if varies { x } else { self.spread((x, false), &x.sizes(), &(0..x.rank()).collect_vec()) }
    }

    fn instruction<'r>(&self, Instruction { op, shape, .. }: &Instruction, operands: &[Operand<'r>]) -> Value<'r> {
        let (first @ (x, _), graph) = (operands[0], operands[0].0.graph);
        let plain = |from: usize| operands[from..].iter().map(|operand| operand.0);
        let varying = |end: usize| operands[..end].iter().map(|&operand| self.varying(operand));
        let sizes = || shape.as_array().and_then(ArrayShape::sizes).into_iter().flatten().map(Size::from).collect_vec();
        match op {
            Op::Tuple => graph.tuple(&plain(0).collect_vec()),
            &Op::GetTupleElement(place) => x.get(place),
            &Op::While { condition, body } => self.repeat([condition, body], x),
            Op::Broadcast { dimensions } => self.spread(first, &sizes(), dimensions),
            Op::Reshape => x.reshape(&self.with::<_, Vec<_>>(&sizes(), self.trips.into())),
            Op::Transpose { permutation } => {
                x.transpose(self.with::<_, Axes>(&self.shifted(permutation), self.own(permutation.len())))
            }
            Op::Reverse { dimensions } => x.reverse(self.shifted(dimensions)),
            Op::Slice(axes) => {
                graph.add(Op::Slice(self.with(axes, SliceAxis { start: 0, limit: self.trips, stride: 1 })), &[x])
            }
            Op::Pad(axes) => {
                graph.add(Op::Pad(self.with(axes, PadAxis { low: 0, high: 0, interior: 0 })), &plain(0).collect_vec())
            }
            Op::Concatenate { dimension } => {
                graph.concatenate(&varying(operands.len()).collect_vec(), self.shifted([dimension])[0])
            }
            Op::DynamicSlice { sizes } => self.dynamic_slice(first, &operands[1..], sizes),
            Op::DynamicUpdateSlice => {
                let (starts, [whole, part]) =
                    (plain(2).collect_vec(), [0, 1].map(|number| self.varying(operands[number])));
                let Some(start) = starts.first() else { return part };
                whole.dynamic_update_slice(part, &self.with::<_, Vec<_>>(&starts, start.filled_with(0)))
            }
            &Op::Reduce { ref dimensions, to_apply } => {
                let operands = varying(operands.len() / 2).chain(plain(operands.len() / 2)).collect_vec();
                graph.add(Op::Reduce { dimensions: self.shifted(dimensions), to_apply }, &operands)
            }
            Op::Dot(dot) if self.is_last => self.sum_of_products(dot, [first, operands[1]], &sizes()),
            Op::Dot(dot) => self.product(dot, [first, operands[1]], shape),
            _ => {
                let sizes = sizes();
                let whole = |&(x, varies): &Operand<'r>| {
                    self.spread((x, varies), &sizes, &(0..x.rank() - usize::from(varies)).collect_vec())
                };
                graph.elementwise(op.clone(), &operands.iter().map(whole).collect_vec(), shape.arrays()[0].element)
            }
        }
    }

    /// A gather, which moves its starts to fit as the slice does.
    fn dynamic_slice<'r>(&self, (x, varies): Operand<'r>, starts: &[Operand<'r>], sizes: &[usize]) -> Value<'r> {
        let old: Axes = (0..sizes.len()).collect();
        let (axes, own) = (if varies { self.shifted(&old) } else { old.clone() }, self.own(sizes.len()));
        let (index_map, columns): (Axes, Vec<_>) = izip!(axes, starts, sizes)
            .filter(|&(axis, _, &size)| !x.size(axis).is(size as i64))
            .map(|(axis, &start, _)| (axis, self.varying(start).reshape(&[self.trips.into(), 1.into()])))
            .unzip();
        if columns.is_empty() {
            return self.varying((x, varies));
        }
        let dimensions = Indexing {
            window_dims: self.shifted(&old),
            collapsed_dims: Axes::new(),
            index_map,
            operand_batching_dims: varies.then_some(own).into_iter().collect(),
            indices_batching_dims: varies.then_some(0).into_iter().collect(),
            index_vector_dim: 1,
        };
        let gather = Gather { dimensions, slice_sizes: if varies { self.with(sizes, 1) } else { sizes.into() } };
        x.graph.add(Op::Gather(Arc::new(gather)), &[x, x.graph.concatenate(&columns, 1)])
    }

    /// A small product, whose terms come before the new axis.
    fn sum_of_products<'r>(&self, dot: &DotDimensions, factors: [Operand<'r>; 2], sizes: &[Size<'r>]) -> Value<'r> {
        let terms = sizes.len()..sizes.len() + dot.lhs_contracting.len();
        let whole =
            sizes.iter().copied().chain(dot.lhs_contracting.iter().map(|&axis| factors[0].0.size(axis))).collect_vec();
        let mut next = dot.lhs_batch.len()..;
        let mut factor = |(x, varies): Operand<'r>, batch: &Axes, summed: &Axes| {
            let position = |axes: &Axes, axis| axes.iter().position(|&it| it == axis);
            let place = |axis| {
                position(batch, axis).or(position(summed, axis).map(|at| terms.start + at)).or_else(|| next.next())
            };
            self.spread((x, varies), &whole, &(0..x.rank() - usize::from(varies)).flat_map(place).collect_vec())
        };
        let lhs = factor(factors[0], &dot.lhs_batch, &dot.lhs_contracting);
        (lhs * factor(factors[1], &dot.rhs_batch, &dot.rhs_contracting)).sum(terms)
    }

    /// A product in which the new axis is the first of a factor's own, or of the batch if both have it.
    fn product<'r>(
        &self,
        dot: &DotDimensions,
        [(lhs, left), (rhs, right)]: [Operand<'r>; 2],
        shape: &Shape,
    ) -> Value<'r> {
        let moved = |axes: &Axes, varies: bool| if varies { self.shifted(axes) } else { axes.clone() };
        let batch = |axes: &Axes, varies| (left && right).then_some(0).into_iter().chain(moved(axes, varies)).collect();
        let new = DotDimensions {
            lhs_batch: batch(&dot.lhs_batch, left),
            lhs_contracting: moved(&dot.lhs_contracting, left),
            rhs_batch: batch(&dot.rhs_batch, right),
            rhs_contracting: moved(&dot.rhs_contracting, right),
        };
        let own = match (left, right) {
            (true, true) => 0,
            (true, false) => new.lhs_batch.len(),
            _ => lhs.rank() - new.lhs_contracting.len(),
        };
        let mut result = shape.arrays()[0].clone();
        result.dims.insert(own, hlolift_ir::Dim::Fixed(self.trips));
        let rank = result.rank();
        lhs.graph
            .add_shaped(Op::Dot(Arc::new(new)), &[lhs, rhs], result)
            .transpose(chain([own], other_axes(rank, &[&[own]])))
    }

    /// A loop for each trip. If those end at different times, it goes on while any does, and the others keep their state.
    fn repeat<'r>(&self, parts: [ComputationId; 2], initial: Value<'r>) -> Value<'r> {
        let (graph, [condition, body]) = (initial.graph, parts.map(|id| initial.graph.rewriter.computation(id)));
        let shapes = element_shapes(body.result_shape());
        let operands =
            |state: Value<'r>| izip!(state.elements(), shapes).map(|(x, old)| (x, x.shape != old)).collect_vec();
        let (varies, may_part) = varying_state(condition, body, operands(initial).iter().map(|it| it.1).collect());
        let widened = |state: Value<'r>| {
            let element = |(operand, &varies): (Operand<'r>, _)| if varies { self.varying(operand) } else { operand.0 };
            izip!(operands(state), &varies).map(element).collect_vec()
        };
        let result = |old: &'r Computation, state| self.splice(old, old.order(), state)[old.root()];
        let initial = graph.tuple(&widened(initial));
        let any = graph.computation(&condition.name, std::slice::from_ref(initial.shape), |graph, state| {
            let goes_on = result(condition, state[0]);
            if may_part { goes_on.reduce(BinaryOp::Or, graph.splat(Pred, 0, &[]), [0]) } else { goes_on }
        });
        let step = graph.computation(&body.name, std::slice::from_ref(initial.shape), |graph, state| {
            let mut next = widened(result(body, state[0]));
            let goes_on = may_part.then(|| result(condition, state[0]));
            for (place, next) in next.iter_mut().enumerate().filter(|&(place, _)| !is_invariant(body, place)) {
                let mask = goes_on.map(|mask| mask.broadcast(&next.sizes(), &[self.own(next.rank() - 1)]));
                *next = mask.map_or(*next, |mask| mask.select(*next, state[0].get(place)));
            }
            graph.tuple(&next)
        });
        initial.with(Op::While { condition: any, body: step }, &[initial])
    }
}

/// A value, and whether it has the new axis.
type Operand<'r> = (Value<'r>, bool);

/// Which elements of a loop's state come to differ between the trips, given those that do at first; and whether its condition does.
fn varying_state(condition: &Computation, body: &Computation, mut varies: Vec<bool>) -> (Vec<bool>, bool) {
    let reached = |computation: &Computation, varies: &[bool]| {
        let mut reached = SecondaryMap::new();
        for (id, instruction) in computation.iter() {
            let inherited = || instruction.operands.iter().any(|&operand| reached[operand]);
            reached.insert(id, parameter_element(computation, id).map_or_else(inherited, |place| varies[place]));
        }
        reached
    };
    loop {
        let (may_part, in_body) = (reached(condition, &varies)[condition.root()], reached(body, &varies));
        let next = |(place, &id): (usize, &Id)| varies[place] || in_body[id] || may_part && !is_invariant(body, place);
        let wider = body[body.root()].operands.iter().enumerate().map(next).collect_vec();
        if wider == varies {
            return (varies, may_part);
        }
        varies = wider;
    }
}
