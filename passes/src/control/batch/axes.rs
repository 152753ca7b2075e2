//! Finds the axes along which a loop never mixes its elements.
//!
//! Each op *links* the axes of its operands and its result that run together, and *mixes* those along which it moves or
//! combines elements. A class of linked axes of which none is mixed is a batch.

use hlolift_ir::analysis::Induction;
use hlolift_ir::{
    Axes, Computation, ComputationId, Indexing, Instruction, InstructionId, Module, Op, Shape, Target, WindowAxis,
};
use itertools::{Itertools, izip};
use petgraph::unionfind::UnionFind;
use rustc_hash::FxHashMap;

use super::finished::stays_finished;
use crate::query::{is_sized, is_static_array, other_axes};

/// The elements that fill a vector.
const SHORTEST_ROW: f64 = 16.0;

/// What a loop of unknown length is taken to run.
const TYPICAL_TRIPS: f64 = 16.0;

/// A number for each axis of each array of a value.
type Leaves = Vec<Axes>;

pub(super) struct Links {
    classes: UnionFind<usize>,
    sizes: Vec<usize>,
    mixed: Vec<usize>,
    values: FxHashMap<(ComputationId, InstructionId), Leaves>,
    /// The arrays that take time, each with how often it is computed.
    work: Vec<(Axes, f64)>,
    pub state: Leaves,
    pub trips: Option<f64>,
}

/// A class of axes along which the members of a loop are independent.
pub(super) struct Batch {
    class: usize,
    pub members: usize,
    /// The elements that the whole loop computes of arrays with the axis, and of the others.
    pub work: [f64; 2],
    /// The most elements that one member has of such an array.
    pub width: f64,
    /// The part of its work in arrays whose vectors must run across members, since too little follows the axis.
    pub thin_work: f64,
}

impl Links {
    /// Those of a loop whose sizes are static, and which a task can run.
    pub fn of(module: &Module, caller: &Computation, id: InstructionId) -> Option<Self> {
        let (sizes, mixed, values, work, state, trips) = Default::default();
        let mut links = Self { classes: UnionFind::new_empty(), sizes, mixed, values, work, state, trips };
        (links.state, links.trips) = (links.fresh(&caller[id].shape)?, known_trips(module, caller, id));
        links.repeat(module, caller, id, &links.state.clone(), 1.0)?;
        Some(links)
    }

    /// The batch that has the most of the work, and of several such the one that cuts no rows.
    pub fn batch(&self) -> Option<Batch> {
        let class = |&axis: &usize| self.classes.find(axis);
        let twice = self.values.values().flatten().flat_map(|axes| axes.iter().map(class).duplicates());
        let spoilt: Vec<_> = self.mixed.iter().map(class).chain(twice).unique().collect();
        let measure = |class: usize| {
            let mut batch = Batch { class, members: self.sizes[class], work: [0.0; 2], width: 1.0, thin_work: 0.0 };
            for (axes, times) in &self.work {
                let row = self.position(&batch, axes).map(|axis| self.count(&axes[axis + 1..]));
                let is_shared = row.is_none();
                batch.thin_work +=
                    if row.is_some_and(|row| row < SHORTEST_ROW) { self.count(axes) * times } else { 0.0 };
                batch.work[usize::from(is_shared)] += self.count(axes) * times;
                batch.width = batch.width.max(if is_shared { 0.0 } else { self.count(axes) / batch.members as f64 });
            }
            batch
        };
        let classes =
            self.state.iter().flatten().map(class).unique().filter(|it| !spoilt.contains(it) && self.sizes[*it] > 1);
        let merit = |batch: &Batch| (batch.work[0], -batch.thin_work, batch.members);
        classes.map(measure).max_by(|a, b| merit(a).partial_cmp(&merit(b)).expect("work is a number"))
    }

    /// Which of an array's axes is the batch.
    pub fn position(&self, batch: &Batch, axes: &[usize]) -> Option<usize> {
        axes.iter().position(|&axis| self.classes.find(axis) == batch.class)
    }

    pub fn leaves(&self, computation: ComputationId, id: InstructionId) -> &[Axes] {
        &self.values[&(computation, id)]
    }

    pub fn count(&self, axes: &[usize]) -> f64 {
        axes.iter().map(|&axis| self.sizes[axis] as f64).product()
    }

    fn fresh(&mut self, shape: &Shape) -> Option<Leaves> {
        let arrays = shape.as_tuple().unwrap_or(std::slice::from_ref(shape));
        let mut axis = |size| {
            self.sizes.push(size);
            self.classes.new_set()
        };
        arrays.iter().map(|it| it.as_array()?.dims.iter().map(|dim| dim.fixed().map(&mut axis)).collect()).collect()
    }

    fn repeat(
        &mut self,
        module: &Module,
        caller: &Computation,
        id: InstructionId,
        state: &[Axes],
        times: f64,
    ) -> Option<()> {
        let (Op::While { condition, body }, Some(_)) = (&caller[id].op, caller[id].shape.as_tuple()) else {
            return None;
        };
        let times = times * known_trips(module, caller, id).unwrap_or(TYPICAL_TRIPS);
        self.computation(module, *body, state, times, None)?;
        let next = self.leaves(*body, module[*body].root()).to_vec();
        izip!(state.iter().flatten(), next.iter().flatten()).for_each(|(&a, &b)| _ = self.classes.union(a, b));
        let any = stays_finished(module, &module[*condition], &module[*body]).then(|| module[*condition].root());
        self.computation(module, *condition, state, times, any)
    }

    /// `any` is a reduction that does not count as mixing.
    fn computation(
        &mut self,
        module: &Module,
        own: ComputationId,
        state: &[Axes],
        times: f64,
        any: Option<InstructionId>,
    ) -> Option<()> {
        for (id, instruction) in module[own].iter() {
            let operands: Leaves = instruction.operands.iter().flat_map(|&it| self.leaves(own, it)).cloned().collect();
            let leaves = match instruction.op {
                Op::Parameter(_) => state.to_vec(),
                Op::Tuple if instruction.operands.iter().all(|&it| is_static_array(&module[own][it].shape)) => operands,
                Op::GetTupleElement(index) => vec![operands[index].clone()],
                Op::While { .. } => self.repeat(module, &module[own], id, &operands, times).map(|()| operands)?,
                _ => {
                    let results = self.fresh(&instruction.shape).filter(|_| runs_in_task(module, instruction))?;
                    if any != Some(id) {
                        self.link(&instruction.op, &operands, &results);
                    }
                    self.work.extend(effort(&instruction.op, &operands, &results).map(|axes| (axes.clone(), times)));
                    results
                }
            };
            // A computation that two loops share would need two answers.
            self.values.insert((own, id), leaves).is_none().then_some(())?;
        }
        Some(())
    }

    /// Links the axes that run together, and mixes the rest.
    fn link(&mut self, op: &Op, operands: &[Axes], results: &[Axes]) {
        let mut runs = runs(op, operands, results, &self.sizes);
        runs.retain(|run| run.iter().map(|&axis| self.sizes[axis]).all_equal());
        runs.iter().flat_map(|run| run.iter().tuple_windows()).for_each(|(&a, &b)| _ = self.classes.union(a, b));
        // One array may be two operands, and run along an axis as only one of them.
        let mut unlinked: Vec<_> = operands.iter().chain(results).flatten().copied().collect();
        for axis in runs.iter().flatten() {
            unlinked.iter().position(|it| it == axis).into_iter().for_each(|at| _ = unlinked.swap_remove(at));
        }
        self.mixed.extend(unlinked);
    }
}

fn known_trips(module: &Module, caller: &Computation, id: InstructionId) -> Option<f64> {
    Induction::of(module, caller, id)?.trips.map(|trips| trips as f64)
}

/// Whether an instruction needs no memory of a dynamic size, no plan and nothing of the host.
fn runs_in_task(module: &Module, instruction: &Instruction) -> bool {
    let is_allowed = match &instruction.op {
        Op::CustomCall(call) => matches!(call.target, Target::Lapack(_) | Target::Scratch),
        Op::Fft { .. }
        | Op::Scan { .. }
        | Op::RngGetAndUpdateState { .. }
        | Op::AfterAll
        | Op::SetDimensionSize { .. } => false,
        op => !is_sized(op),
    };
    let is_plain = |id: ComputationId| module[id].iter().all(|(_, it)| runs_in_task(module, it));
    is_allowed
        && instruction.shape.arrays().iter().all(|it| it.is_static())
        && instruction.op.computations().into_iter().all(is_plain)
}

/// The arrays whose elements an op takes time for.
fn effort<'a>(op: &Op, operands: &'a [Axes], results: &'a [Axes]) -> impl Iterator<Item = &'a Axes> {
    let [read, written] = match op {
        Op::Constant(_) | Op::Iota { .. } | Op::Broadcast { .. } | Op::Reshape => [&[][..]; 2],
        Op::CustomCall(call) if call.target == Target::Scratch => [&[][..]; 2],
        Op::DynamicUpdateSlice => [&operands[1..2], &[]],
        Op::Scatter { .. } => [&operands[operands.len() - 1..], &[]],
        Op::Dot(_) | Op::Convolution(_) | Op::Reduce { .. } => [operands, results],
        _ => [&[], results],
    };
    read.iter().chain(written)
}

/// The groups of axes that run together if their sizes are equal. An axis is in at most one for each time that it occurs.
fn runs(op: &Op, operands: &[Axes], results: &[Axes], sizes: &[usize]) -> Vec<Axes> {
    let result = &results[0];
    // The same axis of all the arrays that have it, for each that passes a test.
    let alike = |passes: &dyn Fn(usize) -> bool| {
        let run = |axis: usize| operands.iter().chain(results).filter_map(|axes| axes.get(axis).copied()).collect();
        (0..result.len()).filter(|&axis| passes(axis)).map(run).collect()
    };
    match op {
        op if op.is_elementwise() => alike(&|_| true),
        Op::Constant(_) | Op::Iota { .. } | Op::DynamicSlice { .. } | Op::DynamicUpdateSlice | Op::Slice(_) => {
            alike(&|_| true)
        }
        Op::BitcastConvert => alike(&|axis| axis < operands[0].len()),
        Op::Reverse { dimensions } => alike(&|axis| !dimensions.contains(&axis)),
        Op::Pad(axes) => alike(&|axis| (axes[axis].low, axes[axis].high, axes[axis].interior) == (0, 0, 0)),
        &Op::Concatenate { dimension } | &Op::Sort { dimension, .. } => alike(&|axis| axis != dimension),
        Op::ReduceWindow { window, .. } => alike(&|axis| window.axes[axis] == WindowAxis::of_size(1)),
        Op::CustomCall(call) if call.target == Target::Scratch => alike(&|_| true),
        Op::Cholesky { .. } | Op::TriangularSolve(_) | Op::CustomCall(_) => alike(&|axis| axis + 2 < operands[0].len()),
        Op::Transpose { permutation } => {
            izip!(result, permutation).map(|(&to, &from)| [to, operands[0][from]][..].into()).collect()
        }
        Op::Broadcast { dimensions } => {
            let from = |axis| dimensions.iter().position(|&it| it == axis).map(|from| operands[0][from]);
            (0..result.len()).map(|axis| [result[axis]].into_iter().chain(from(axis)).collect()).collect()
        }
        Op::Reshape => {
            let before = |axes: &[usize], at: usize| axes[..at].iter().map(|&axis| sizes[axis]).product::<usize>();
            let is_same = |&(to, from): &(usize, usize)| {
                before(result, to) == before(&operands[0], from) && sizes[result[to]] > 1
            };
            let pairs = (0..result.len()).cartesian_product(0..operands[0].len()).filter(is_same);
            pairs.map(|(to, from)| [result[to], operands[0][from]][..].into()).collect()
        }
        Op::Reduce { dimensions, .. } => {
            let run = |(to, from): (usize, usize)| {
                results.iter().map(|it| it[to]).chain(operands[..results.len()].iter().map(|it| it[from])).collect()
            };
            other_axes(operands[0].len(), &[dimensions]).into_iter().enumerate().map(run).collect()
        }
        Op::Dot(dot) => {
            let (lhs, rhs) = (&operands[0], &operands[1]);
            let free = |axes: &Axes, batch, summed| {
                other_axes(axes.len(), &[batch, summed]).into_iter().map(|it| vec![axes[it]]).collect_vec()
            };
            let batch = izip!(&dot.lhs_batch, &dot.rhs_batch).map(|(&a, &b)| vec![lhs[a], rhs[b]]);
            let sources = batch.chain(free(lhs, &dot.lhs_batch, &dot.lhs_contracting)).chain(free(
                rhs,
                &dot.rhs_batch,
                &dot.rhs_contracting,
            ));
            izip!(result, sources).map(|(&to, from)| from.into_iter().chain([to]).collect()).collect()
        }
        Op::Gather(gather) => indexed(&gather.dimensions, &[&operands[0]], &operands[1], result, true),
        Op::Scatter { dimensions, .. } if results.len() == 1 => {
            indexed(dimensions, &[&operands[0], result], &operands[1], &operands[2], false)
        }
        _ => Vec::new(),
    }
}

/// The runs of a gather or a scatter. `outer` is the result or the updates, and `inner` the arrays that are indexed.
fn indexed(dimensions: &Indexing, inner: &[&Axes], indices: &Axes, outer: &Axes, is_gather: bool) -> Vec<Axes> {
    let Indexing {
        window_dims,
        collapsed_dims,
        operand_batching_dims,
        indices_batching_dims,
        index_map,
        index_vector_dim,
    } = dimensions;
    let along = |axis: usize| inner.iter().map(move |axes| axes[axis]);
    let batch = izip!(other_axes(outer.len(), &[window_dims]), other_axes(indices.len(), &[&[*index_vector_dim]]));
    let batch = batch.filter_map(|(to, from)| {
        let paired = indices_batching_dims.iter().position(|&it| it == from).map(|at| operand_batching_dims[at]);
        (is_gather || paired.is_some())
            .then(|| [outer[to], indices[from]].into_iter().chain(paired.into_iter().flat_map(along)).collect())
    });
    let windows = izip!(window_dims, other_axes(inner[0].len(), &[collapsed_dims, operand_batching_dims]));
    let whole = windows
        .filter(|(_, axis)| !index_map.contains(axis))
        .map(|(&to, axis)| along(axis).chain([outer[to]]).collect());
    batch.chain(whole).collect()
}
