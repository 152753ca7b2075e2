//! Which instructions no call can refuse. A rule may replace those, or look through them, without losing a check.

use hlolift_ir::{ArrayShape, Computation, Dim, Facts, Formula, Indexing, Instruction, Module, Op, Shape};
use itertools::izip;
use smallvec::SmallVec;

use super::Value;
use crate::query::{is_exact, is_exact_array, map_dims, other_axes, pick};

impl Value<'_> {
    /// Whether it is an array made from arrays, and their shapes show all that its op needs of their sizes. One that
    /// broadcasts implicitly does not.
    pub fn fits(self) -> bool {
        if self.is_static && self.operands.iter().all(|operand| operand.is_static) {
            let is_in_step = |x: &Value| x.rank() == 0 || x.array().dims == self.array().dims;
            return !self.op.is_elementwise() || self.operands.iter().all(is_in_step);
        }
        *self.fits.get_or_init(|| {
            let rewriter = self.graph.rewriter;
            let shapes: SmallVec<[&Shape; 4]> = self.operands.iter().map(|operand| operand.shape).collect();
            match self.op {
                _ if !shapes.iter().chain([&self.shape]).all(|shape| is_exact_array(shape)) || self.is_empty() => false,
                Op::RealDynamicSlice => self.runs().is_some(),
                op => fits(&rewriter.module(), &rewriter.facts(), op, &shapes, self.array()),
            }
        })
    }
}

/// Whether no call finds fault with the sizes of an instruction, so that it may run where it would not have.
pub(crate) fn always_runs(module: &Module, computation: &Computation, instruction: &Instruction) -> bool {
    let operands: SmallVec<[&Shape; 4]> = instruction.operands.iter().map(|&id| &computation[id].shape).collect();
    let all = || operands.iter().copied().chain([&instruction.shape]);
    if all().flat_map(Shape::arrays).all(ArrayShape::is_static) {
        return true;
    }
    // A formula that no operand has may be negative.
    let is_given = |dim: &Dim| operands.iter().flat_map(|shape| shape.arrays()).any(|array| array.dims.contains(dim));
    let exists = |dim: &Dim| dim.fixed().is_some() || dim.plain_name().is_some() || is_given(dim);
    all().all(is_exact_array)
        && instruction.shape.as_array().is_some_and(|result| {
            result.dims.iter().all(exists) && fits(module, &Facts::default(), &instruction.op, &operands, result)
        })
}

/// The operands and the result are arrays of exact sizes.
fn fits(module: &Module, facts: &Facts, op: &Op, shapes: &[&Shape], result: &ArrayShape) -> bool {
    let operands: SmallVec<[&[Dim]; 4]> =
        shapes.iter().flat_map(|shape| shape.as_array()).map(|it| &it.dims[..]).collect();
    let holds = |whole: Dim, part: Dim| {
        whole == part || whole.formula().zip(part.formula()).is_some_and(|(a, b)| facts.range(&(a - b)).0 >= 0)
    };
    let all_hold = |whole: &[Dim], parts: &[Dim]| izip!(whole, parts).all(|(&whole, &part)| holds(whole, part));
    let fixed = |sizes: &[usize]| sizes.iter().map(|&size| Dim::Fixed(size)).collect::<Vec<_>>();
    let windows_fit = |indexing: &Indexing, window: &[Dim]| {
        let Indexing { operand_batching_dims: ours, indices_batching_dims: theirs, .. } = indexing;
        pick(operands[0], ours) == pick(operands[1], theirs)
            && other_axes(window.len(), &[ours]).iter().all(|&axis| holds(operands[0][axis], window[axis]))
    };
    let operands_agree = match op {
        Op::Iota { .. } => return true,
        Op::Broadcast { dimensions } => return *operands[0] == *pick(&result.dims, dimensions),
        Op::Reshape => return count(operands[0]).is_some_and(|ours| count(&result.dims) == Some(ours)),
        _ if op.is_elementwise() => return operands.iter().all(|dims| dims.is_empty() || **dims == *result.dims),
        Op::Transpose { .. } | Op::Reverse { .. } | Op::Reduce { .. } | Op::ReduceWindow { .. } => true,
        Op::Pad(axes) => axes.iter().all(|axis| axis.low >= 0 && axis.high >= 0),
        Op::Slice(axes) => izip!(operands[0], axes.iter()).all(|(&whole, axis)| holds(whole, Dim::Fixed(axis.limit))),
        Op::DynamicSlice { sizes } => all_hold(operands[0], &fixed(sizes)),
        Op::DynamicUpdateSlice => all_hold(operands[0], operands[1]),
        Op::Concatenate { dimension } => {
            let others = other_axes(result.rank(), &[&[*dimension]]);
            operands.iter().all(|dims| pick(dims, &others) == pick(operands[0], &others))
        }
        Op::Dot(dot) => {
            pick(operands[0], &dot.lhs_batch) == pick(operands[1], &dot.rhs_batch)
                && pick(operands[0], &dot.lhs_contracting) == pick(operands[1], &dot.rhs_contracting)
        }
        Op::Gather(gather) => windows_fit(&gather.dimensions, &fixed(&gather.slice_sizes)),
        Op::Scatter { dimensions, .. } => {
            let (mut window, updates) = (vec![Dim::Fixed(1); result.rank()], operands[2]);
            let axes = other_axes(result.rank(), &[&dimensions.collapsed_dims, &dimensions.operand_batching_dims]);
            izip!(axes, &dimensions.window_dims).for_each(|(axis, &from)| window[axis] = updates[from]);
            let batch = pick(operands[1], &other_axes(operands[1].len(), &[&[dimensions.index_vector_dim]]));
            windows_fit(dimensions, &window)
                && batch == pick(updates, &other_axes(updates.len(), &[&dimensions.window_dims]))
        }
        _ => false,
    };
    // The declared shape must claim no more than is inferred.
    let open = map_dims(&result.clone().into(), &mut |_| Dim::Any);
    let is_declared = |inferred: Shape| {
        let dims = &inferred.as_array().expect("the op gives an array").dims;
        is_exact(&inferred) && all_hold(dims, &result.dims) && all_hold(&result.dims, dims)
    };
    operands_agree && hlolift_ir::infer(module, op, shapes, Some(&open)).is_ok_and(is_declared)
}

fn count(dims: &[Dim]) -> Option<Formula> {
    Formula::product(dims.iter().map(|dim| dim.formula()).collect::<Option<Vec<_>>>()?)
}
