//! Which dynamic sizes are provably the same.
//!
//! Each axis is traced forwards from where its size is decided: through `transpose(exponential(x))`
//! it is still a size of `x`. Sizes that one op makes from the same sizes are the same too. Any other
//! is equal only to itself, which is always safe.

use hlolift_ir::{
    Builder, ComputationId, Dim, GridIndexing, Instruction, InstructionId, Op, Operands, Padding, Shape, SizeName,
    WindowAxis,
};
use rustc_hash::FxHashMap;
use slotmap::SecondaryMap;
use smallvec::{SmallVec, smallvec};

use super::size::{Arithmetic, Term, Unknown};
use super::{Emitter, Size, Value};

type Terms = SmallVec<[Term; 2]>;

#[derive(Default)]
pub(super) struct Provenance {
    /// How many instructions have been traced. None is until a dynamic size is asked for.
    traced: usize,
    /// The sizes of each array that has a dynamic one.
    sizes: SecondaryMap<InstructionId, Terms>,
    /// For a tuple, an earlier one whose arrays have the same sizes.
    aliases: SecondaryMap<InstructionId, InstructionId>,
    /// For each name, the first axis that has it.
    bearers: FxHashMap<SizeName, (InstructionId, usize)>,
    made: FxHashMap<Recipe, Term>,
}

/// All that decides a size.
#[derive(PartialEq, Eq, Hash)]
enum Recipe {
    /// An op's attributes, an axis, the operands that act as attributes, and the sizes that go in.
    Op(Op, usize, Operands, Terms),
    /// An entry of a vector of sizes.
    Entry(InstructionId, usize),
}

enum Source {
    Same(Term),
    Made(Recipe),
}

impl<'e> Emitter<'e> {
    pub(super) fn size_of_axis(&'e self, array: Value<'e>, axis: usize) -> Size<'e> {
        if let Some(size) = dims(&self.builder()[array.id].shape)[axis].fixed() {
            return self.size(size);
        }
        self.trace();
        Size { emitter: self, term: self.provenance.borrow().sizes[array.id][axis] }
    }

    /// Records sizes that the lowering knows an array to have.
    pub(super) fn assume_sizes(&self, array: Value<'e>, sizes: &[Size<'e>]) {
        if !array.array().is_static() {
            self.trace();
            self.provenance.borrow_mut().sizes.insert(array.id, sizes.iter().map(|size| size.term).collect());
        }
    }

    /// An axis that has the named size.
    pub(super) fn bearer_of(&'e self, name: SizeName) -> Option<(Value<'e>, usize)> {
        self.trace();
        self.provenance.borrow().bearers.get(&name).map(|&(id, axis)| (self.value(id), axis))
    }

    fn trace(&self) {
        let (builder, mut provenance) = (self.builder(), self.provenance.borrow_mut());
        for &id in &builder.order()[provenance.traced..] {
            provenance.trace(&builder, &mut self.arithmetic.borrow_mut(), id);
        }
        provenance.traced = builder.order().len();
    }
}

impl Provenance {
    fn trace(&mut self, builder: &Builder<'_>, arithmetic: &mut Arithmetic, id: InstructionId) {
        let instruction = &builder[id];
        let alias = match instruction.op {
            // The state of a loop keeps its sizes.
            Op::While { .. } => Some(instruction.operands[0]),
            Op::GetTupleElement(index) => {
                let tuple = &builder[self.unaliased(instruction.operands[0])];
                (tuple.op == Op::Tuple).then(|| tuple.operands[index])
            }
            _ => None,
        };
        let Shape::Array(shape) = &instruction.shape else {
            if let Some(alias) = alias {
                self.aliases.insert(id, self.unaliased(alias));
            }
            return;
        };
        if shape.is_static() {
            return;
        }
        let mut sizes = Terms::new();
        for (axis, &dim) in shape.dims.iter().enumerate() {
            let mut own = || arithmetic.axis(Unknown::Extent(id, axis));
            sizes.push(match (dim, alias) {
                (Dim::Fixed(size), _) => Term::constant(size as i128),
                _ if dim.bound() == Some(0) => Term::constant(0),
                (Dim::Named(name), _) => {
                    self.bearers.entry(name).or_insert((id, axis));
                    arithmetic.axis(Unknown::Named(name))
                }
                (_, Some(alias)) => self.size(builder, alias, axis),
                _ => match self.source(builder, instruction, 0, axis) {
                    Some(Source::Same(term)) => term,
                    Some(Source::Made(recipe)) => *self.made.entry(recipe).or_insert_with(own),
                    None => own(),
                },
            });
        }
        self.sizes.insert(id, sizes);
    }

    fn unaliased(&self, tuple: InstructionId) -> InstructionId {
        self.aliases.get(tuple).copied().unwrap_or(tuple)
    }

    fn size(&self, builder: &Builder<'_>, array: InstructionId, axis: usize) -> Term {
        match dims(&builder[array].shape)[axis] {
            Dim::Fixed(size) => Term::constant(size as i128),
            _ => self.sizes[array][axis],
        }
    }

    /// Where the size of an axis comes from. If the instruction has several results, it is of the one at `index`.
    fn source(&self, builder: &Builder<'_>, instruction: &Instruction, index: usize, axis: usize) -> Option<Source> {
        let Instruction { op, operands, shape, .. } = instruction;
        let rank = |operand: usize| dims(&builder[operands[operand]].shape).len();
        let size = |operand: usize, axis| self.size(builder, operands[operand], axis);
        let same = |operand, axis| (axis < rank(operand)).then(|| Source::Same(size(operand, axis)));
        let made = |controls: &[InstructionId], inputs| {
            let mut op = op.clone();
            op.remap_computations(|_| ComputationId::default());
            Some(Source::Made(Recipe::Op(op, axis, controls.into(), inputs)))
        };
        let slid = |window: &WindowAxis, padding, input| match keeps_size(window, padding) {
            true => same(0, input),
            false => made(&[], smallvec![size(0, input)]),
        };
        match op {
            _ if op.is_elementwise() => {
                // Operands of other sizes still have to broadcast.
                let mut sizes = (0..operands.len())
                    .filter(|&operand| rank(operand) > 0)
                    .map(|operand| (rank(operand) == dims(shape).len()).then(|| size(operand, axis)));
                let first = sizes.next()??;
                sizes.all(|size| size == Some(first)).then_some(Source::Same(first))
            }
            Op::GetTupleElement(index) => {
                let tuple = self.unaliased(operands[0]);
                let is_nested = matches!(builder[tuple].op, Op::GetTupleElement(_));
                let source = if is_nested { None } else { self.source(builder, &builder[tuple], *index, axis) };
                source.or_else(|| made(&[tuple], Terms::new()))
            }

            Op::Map { .. }
            | Op::BitcastConvert
            | Op::Reverse { .. }
            | Op::DynamicUpdateSlice
            | Op::Scatter { .. }
            | Op::SelectAndScatter { .. }
            | Op::DynamicSelectAndScatter { .. }
            | Op::Sort { .. }
            | Op::Cholesky { .. }
            | Op::ConvolutionInputGrad(_) => same(0, axis),
            Op::TriangularSolve(_) | Op::TileGrad { .. } | Op::BroadcastGrad | Op::ConvolutionKernelGrad(_) => {
                same(1, axis)
            }
            Op::BatchNorm { feature_index, .. } => same(0, if index == 0 { axis } else { *feature_index }),
            Op::TopK { .. } if axis + 1 < rank(0) => same(0, axis),
            Op::Fft { length, .. } if axis + length.len() < rank(0) => same(0, axis),
            Op::Broadcast { dimensions } => same(0, dimensions.iter().position(|&to| to == axis)?),
            Op::Transpose { permutation } => same(0, permutation[axis]),
            Op::Reduce { dimensions, .. } => same(0, (0..rank(0)).filter(|it| !dimensions.contains(it)).nth(axis)?),
            Op::Meshgrid(indexing) => same(grid_axis(*indexing, operands.len(), axis), 0),
            Op::MeshgridGrad(_) => same(operands.len() / 2 + index, 0),
            Op::Dot(dot) => {
                let left = (0..rank(0)).filter(|it| !dot.lhs_batch.contains(it) && !dot.lhs_contracting.contains(it));
                let right = (0..rank(1)).filter(|it| !dot.rhs_batch.contains(it) && !dot.rhs_contracting.contains(it));
                let left = dot.lhs_batch.iter().copied().chain(left).map(|axis| (0, axis));
                let (operand, axis) = left.chain(right.map(|axis| (1, axis))).nth(axis)?;
                same(operand, axis)
            }
            Op::Gather(gather) if !gather.dimensions.window_dims.contains(&axis) => {
                let place = axis - gather.dimensions.window_dims.iter().filter(|&&it| it < axis).count();
                same(1, place + usize::from(place >= gather.dimensions.index_vector_dim))
            }

            Op::Concatenate { dimension } if *dimension != axis => same(0, axis),
            Op::Concatenate { .. } => made(&[], (0..operands.len()).map(|operand| size(operand, axis)).collect()),
            Op::Pad(axes) if axes[axis].low + axes[axis].high == 0 && axes[axis].interior == 0 => same(0, axis),
            Op::Tile { reps } if reps[axis] == 1 => same(0, axis),
            Op::Pad(_) | Op::Tile { .. } => made(&[], smallvec![size(0, axis)]),
            Op::ReduceWindow { window, .. } => slid(&window.axes[axis], window.padding, axis),
            Op::Convolution(convolution) => match convolution.output.spatial.iter().position(|&it| it == axis) {
                Some(at) => {
                    slid(&convolution.window.axes[at], convolution.window.padding, convolution.input.spatial[at])
                }
                None if axis == convolution.output.feature => same(1, convolution.kernel.output_feature),
                None if convolution.batch_group_count == 1 => same(0, convolution.input.batch),
                None => None,
            },
            Op::Reshape => {
                let (from, to) = (dims(&builder[operands[0]].shape), dims(shape));
                let (only, others) = sole_dynamic_axis(to)?;
                match sole_dynamic_axis(from) {
                    Some((axis, count)) if count == others && count > 0 => same(0, axis),
                    _ => {
                        let inputs = (0..from.len()).map(|axis| size(0, axis));
                        made(&[], inputs.chain([Term::constant(others as i128)]).collect()).filter(|_| only == axis)
                    }
                }
            }

            Op::DynamicBroadcast { .. } => Some(self.entry(builder, operands[1], axis)),
            Op::DynamicIota { .. } => Some(self.entry(builder, operands[0], axis)),
            Op::DynamicReshape => Some(self.scalar(builder, operands[1 + axis])),
            Op::SetDimensionSize { dimension } if *dimension == axis => Some(self.scalar(builder, operands[1])),
            Op::SetDimensionSize { .. } => same(0, axis),
            Op::RealDynamicSlice => made(&operands[1..], Terms::new()),
            Op::DynamicPad => made(&operands[2..], smallvec![size(0, axis)]),
            Op::DynamicReduceWindow { .. } => made(&operands[operands.len() - 3..], smallvec![size(0, axis)]),
            _ => None,
        }
    }

    /// The size that an entry of a vector gives.
    fn entry(&self, builder: &Builder<'_>, mut vector: InstructionId, mut position: usize) -> Source {
        if matches!(builder[vector].op, Op::Concatenate { .. }) {
            let mut rest = position;
            for &part in &builder[vector].operands {
                let Some(length) = dims(&builder[part].shape)[0].fixed() else { break };
                if rest < length {
                    (vector, position) = (part, rest);
                    break;
                }
                rest -= length;
            }
        }
        match &builder[vector] {
            Instruction { op: Op::Reshape, operands, .. } if dims(&builder[operands[0]].shape).is_empty() => {
                self.scalar(builder, operands[0])
            }
            _ => Source::Made(Recipe::Entry(vector, position)),
        }
    }

    /// The size that a scalar gives.
    fn scalar(&self, builder: &Builder<'_>, scalar: InstructionId) -> Source {
        match builder[scalar].op {
            Op::GetDimensionSize { dimension } => {
                Source::Same(self.size(builder, builder[scalar].operands[0], dimension))
            }
            _ => Source::Made(Recipe::Entry(scalar, 0)),
        }
    }
}

/// The axis of the grids that an input of a `meshgrid` runs along, and the other way round.
pub(in crate::lower) fn grid_axis(indexing: GridIndexing, inputs: usize, input: usize) -> usize {
    if indexing == GridIndexing::Xy && inputs >= 2 && input < 2 { 1 - input } else { input }
}

/// Whether a window has one position for each element, whatever their number.
fn keeps_size(window: &WindowAxis, padding: Padding) -> bool {
    let overhang = (window.size as i128 - 1) * window.window_dilation as i128;
    let is_padded_enough = padding == Padding::Same || i128::from(window.low + window.high) == overhang;
    window.stride == 1 && window.base_dilation == 1 && is_padded_enough
}

/// The dynamic axis, if there is just one, and the product of the other sizes.
fn sole_dynamic_axis(dims: &[Dim]) -> Option<(usize, usize)> {
    let axis = dims.iter().position(|dim| dim.fixed().is_none())?;
    let mut others = dims[..axis].iter().chain(&dims[axis + 1..]);
    Some((axis, others.try_fold(1_usize, |count, dim| count.checked_mul(dim.fixed()?))?))
}

fn dims(shape: &Shape) -> &[Dim] {
    shape.as_array().map_or(&[], |array| &array.dims)
}
