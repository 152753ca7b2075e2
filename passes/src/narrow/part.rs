//! Some elements of an array, and how to read and write them.

use std::sync::Arc;

use hlolift_ir::{ArrayShape, Axes, ComputationId, ElementType, Gather, Indexing, Op, PadAxis, Shape};
use itertools::{Itertools, izip};

use crate::access::Access;
use crate::query::{other_axes, pick};
use crate::rewriter::{Graph, Run, Runs, Size, Sizes, Value, fixed, long_axes};

/// The positions that a window takes along one axis. They are inside the array.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Span<'r> {
    Run(Run<'r>),
    /// This many from a start that is data: an s64 scalar, or a vector with one for each window.
    At(Value<'r>, Size<'r>),
}

/// Some windows of an array, all of the same sizes. Its *value* has an axis over the windows, and then theirs.
#[derive(Clone)]
pub(super) struct Part<'r> {
    pub graph: &'r Graph<'r>,
    pub windows: Size<'r>,
    pub spans: Vec<Span<'r>>,
}

impl<'r> Span<'r> {
    pub fn whole(size: Size<'r>) -> Self {
        Self::Run(Run::contiguous(0, size))
    }

    pub fn size(self) -> Size<'r> {
        let (Self::Run(Run { size, .. }) | Self::At(_, size)) = self;
        size
    }

    pub fn stride(self) -> usize {
        if let Self::Run(run) = self { run.stride } else { 1 }
    }

    /// Whether it differs between windows.
    pub fn varies(self) -> bool {
        matches!(self, Self::At(start, _) if start.rank() > 0)
    }

    pub fn start(self, graph: &'r Graph<'r>) -> Value<'r> {
        match self {
            Self::Run(run) => graph.scalar(run.start),
            Self::At(start, _) => start,
        }
    }

    /// A window at a start that is data, moved to fit an axis.
    pub fn clamped(start: Value<'r>, size: Size<'r>, whole: Size<'r>) -> Self {
        if size == whole { Self::whole(size) } else { Self::At(start.clamped(start.graph.scalar(whole - size)), size) }
    }
}

impl<'r> Part<'r> {
    pub fn new(graph: &'r Graph<'r>, spans: impl IntoIterator<Item = Span<'r>>) -> Self {
        Self { graph, windows: Size::ONE, spans: spans.into_iter().collect() }
    }

    /// What a slice or a gather reads of its operand, or what an update or a scatter may write.
    pub fn touched_by(node: Value<'r>) -> Option<Self> {
        let (op, &[x, ref rest @ ..]) = node.producer()? else { return None };
        let window = |starts: &[Value<'r>], sizes: Sizes<'r>| {
            Self::new(
                node.graph,
                izip!(starts, sizes, x.sizes()).map(|(&start, size, whole)| Span::clamped(start, size, whole)),
            )
        };
        let part = match op {
            Op::Slice(_) | Op::RealDynamicSlice => Self::new(node.graph, node.as_slice()?.1.into_iter().map(Span::Run)),
            Op::DynamicSlice { .. } => window(rest, node.sizes()),
            Op::DynamicUpdateSlice => window(&rest[1..], rest[0].sizes()),
            _ => Self::of_access(&Access::of(node)?),
        };
        (!x.is_empty() && !part.sizes().contains(&Size::ZERO)).then_some(part)
    }

    fn of_access(Access { dimensions, indices, whole, window, .. }: &Access<'r>) -> Self {
        let (graph, vector_axis) = (indices.graph, dimensions.index_vector_dim);
        let batch_axes = other_axes(indices.rank(), &[&[vector_axis]]);
        let batch = pick(&indices.sizes(), &batch_axes);
        let windows = batch.iter().fold(Size::ONE, |count, &size| count * size);
        let mut part = Self { graph, windows, spans: window.iter().map(|&size| Span::whole(size)).collect() };
        for (component, &axis) in dimensions.index_map.iter().enumerate() {
            let mut runs: Runs = indices.sizes().iter().map(|&size| Run::contiguous(0, size)).collect();
            runs.get_mut(vector_axis).into_iter().for_each(|run| *run = Run::contiguous(component, 1));
            part.spans[axis] = Span::clamped(per_window(indices.slice(&runs), windows), window[axis], whole[axis]);
        }
        for (&ours, &theirs) in izip!(&dimensions.operand_batching_dims, &dimensions.indices_batching_dims) {
            let members = graph.iota(ElementType::S64, &batch, batch_axes.partition_point(|&axis| axis < theirs));
            part.spans[ours] = Span::At(per_window(members, windows), Size::ONE);
        }
        part
    }

    /// The same windows with other spans.
    pub fn with(&self, spans: impl IntoIterator<Item = Span<'r>>) -> Self {
        Self { spans: spans.into_iter().collect(), ..*self }
    }

    /// Without the windows that only repeat the first.
    pub fn distinct(&self) -> Self {
        if self.spans.iter().any(|span| span.varies()) {
            self.clone()
        } else {
            Self::new(self.graph, self.spans.clone())
        }
    }

    /// The sizes of its value.
    pub fn sizes(&self) -> Sizes<'r> {
        [self.windows].into_iter().chain(self.spans.iter().map(|span| span.size())).collect()
    }

    /// Its value, from that of its [distinct](Self::distinct) windows.
    pub fn repeated(&self, value: Value<'r>) -> Value<'r> {
        value.broadcast(&self.sizes(), &(0..value.rank()).collect_vec())
    }

    /// The same elements, with a window for each place along some axes.
    pub fn spread(&self, axes: &[usize]) -> Self {
        let grid: Sizes = [self.windows].into_iter().chain(axes.iter().map(|&axis| self.spans[axis].size())).collect();
        let windows = grid.iter().fold(Size::ONE, |count, &size| count * size);
        let each = |start: Value<'r>| start.broadcast(&grid, &[0][..start.rank()]);
        let span = |(axis, &span): (usize, &Span<'r>)| match axes.iter().position(|&it| it == axis) {
            Some(along) if !span.size().is(1) => {
                let steps = self.graph.iota(ElementType::S64, &grid, 1 + along) * span.stride() as i64;
                Span::At(per_window(each(span.start(self.graph)) + steps, windows), Size::ONE)
            }
            _ if span.varies() => Span::At(per_window(each(span.start(self.graph)), windows), span.size()),
            _ => span,
        };
        Self { graph: self.graph, windows, spans: self.spans.iter().enumerate().map(span).collect() }
    }

    /// Its value, from that of the part that is [spread](Self::spread) along some axes.
    pub fn unspread(&self, axes: &[usize], value: Value<'r>) -> Value<'r> {
        let rest = other_axes(self.spans.len(), &[axes]);
        let order: Axes = [0].into_iter().chain(axes.iter().chain(&rest).map(|axis| axis + 1)).collect();
        value.reshape(&pick(&self.sizes(), &order)).place_axes(&order)
    }

    /// The same elements, in the opposite order, once an array of the given sizes is reversed along some axes.
    pub fn mirrored(&self, axes: &[usize], sizes: &[Size<'r>]) -> Self {
        self.with(izip!(0.., &self.spans, sizes).map(|(axis, &span, &whole)| match span {
            _ if !axes.contains(&axis) => span,
            Span::Run(run) => Span::Run(Run { start: whole - run.end(), ..run }),
            Span::At(start, size) => Span::At(self.graph.scalar(whole - size) - start, size),
        }))
    }

    /// The same elements of an array of other sizes. They come in the order of those of the part that is spread along
    /// the axes that this gives too.
    pub fn reshaped(&self, from: &[Size<'r>], to: &[Size<'r>]) -> (Self, Axes) {
        let groups = groups(from, to);
        let is_whole = |axis: &usize| self.spans[*axis] == Span::whole(from[*axis]);
        let is_cut =
            |(ours, theirs): &&(Axes, Axes)| (ours.len(), theirs.len()) != (1, 1) && !ours.iter().all(is_whole);
        // Whole rows stay one run where the other array has them on one axis.
        let is_rows = |(ours, theirs): &&(Axes, Axes)| {
            theirs.len() == 1 && self.spans[ours[0]].stride() == 1 && ours[1..].iter().all(is_whole)
        };
        let axes: Axes = groups.iter().filter(is_cut).filter(|it| !is_rows(it)).flat_map(|it| it.0.clone()).collect();
        let source = self.spread(&axes);
        let mut spans = to.iter().map(|&size| Span::whole(size)).collect_vec();
        for group @ (ours, theirs) in &groups {
            let start = |axis: usize| source.spans[axis].start(self.graph);
            if !is_cut(&group) {
                theirs
                    .iter()
                    .exactly_one()
                    .into_iter()
                    .filter(|_| ours.len() == 1)
                    .for_each(|&axis| spans[axis] = source.spans[ours[0]]);
            } else if is_rows(&group) {
                let row = ours[1..].iter().fold(Size::ONE, |row, &axis| row * from[axis]);
                spans[theirs[0]] = Span::At(start(ours[0]) * row, source.spans[ours[0]].size() * row);
            } else {
                let mut place = ours[1..].iter().fold(start(ours[0]), |place, &axis| place * from[axis] + start(axis));
                for &axis in theirs[1..].iter().rev() {
                    spans[axis] = Span::At(place % to[axis], Size::ONE);
                    place = place / to[axis];
                }
                spans[theirs[0]] = Span::At(place, Size::ONE);
            }
        }
        (source.with(spans), axes)
    }

    /// Its value in an array.
    pub fn read(&self, x: Value<'r>) -> Value<'r> {
        let (sizes, varies) = (self.sizes(), self.spans.iter().any(|span| span.varies()));
        let runs = self.spans.iter().map(|span| if let &Span::Run(run) = span { Some(run) } else { None });
        if let Some(runs) = runs.collect::<Option<Runs>>() {
            return self.repeated(x.slice(&runs).reshape(&self.distinct().sizes()));
        }
        // The windows of a gather have static sizes.
        let is_odd = |span: &Span| span.stride() > 1 || varies && span.size().constant().is_none();
        let odd: Axes = self.spans.iter().positions(is_odd).collect();
        if !odd.is_empty() {
            return self.unspread(&odd, self.spread(&odd).read(x));
        }
        match fixed(&sizes[1..]).filter(|_| varies) {
            Some(slice_sizes) => {
                let (dimensions, indices) = self.indexing();
                self.graph.add(Op::Gather(Arc::new(Gather { dimensions, slice_sizes })), &[self.with_room(x), indices])
            }
            None => self.repeated(x.dynamic_slice(&self.starts(), &sizes[1..]).reshape(&self.distinct().sizes())),
        }
    }

    /// A gather needs room for a window even if it takes none, so an axis that may then be empty gets an element more.
    fn with_room(&self, x: Value<'r>) -> Value<'r> {
        let lacks = |(span, size): (&Span, Size)| !self.windows.at_least(1) && span.size().is(1) && !size.at_least(1);
        let highs = izip!(&self.spans, x.sizes()).map(|axis| i64::from(lacks(axis))).collect_vec();
        if !highs.contains(&1) {
            return x;
        }
        let sizes: Sizes = izip!(x.sizes(), &highs).map(|(size, &high)| size + high).collect();
        let padding = highs.iter().map(|&high| PadAxis { low: 0, high, interior: 0 }).collect();
        self.graph.add_sized(Op::Pad(padding), &[x, self.graph.splat(x.element(), 0, &[])], x.element(), &sizes)
    }

    /// An array with another value for it. Its spans have no strides, and its windows are [distinct](Self::distinct).
    pub fn write(&self, x: Value<'r>, value: Value<'r>) -> Value<'r> {
        if !self.spans.iter().any(|span| span.varies()) {
            return x.dynamic_update_slice(value.reshape(&self.sizes()[1..]), &self.starts());
        }
        let scalar = Shape::from(ArrayShape::scalar(x.element()));
        self.scatter(x, value, self.graph.computation("second", &[scalar.clone(), scalar], |_, operands| operands[1]))
    }

    /// An array in which a computation has combined it with a value. Some span varies, and none has a stride.
    pub fn scatter(&self, x: Value<'r>, value: Value<'r>, to_apply: ComputationId) -> Value<'r> {
        let (dimensions, indices) = self.indexing();
        x.with(Op::Scatter { dimensions: Arc::new(dimensions), to_apply }, &[x, indices, value])
    }

    fn starts(&self) -> Vec<Value<'r>> {
        self.spans.iter().map(|span| span.start(self.graph)).collect()
    }

    fn indexing(&self) -> (Indexing, Value<'r>) {
        let index_map: Axes = self.spans.iter().positions(|&span| span != Span::whole(span.size())).collect();
        let column = |start: Value<'r>| start.broadcast(&[self.windows, Size::ONE], &[0][..start.rank()]);
        let indices =
            self.graph.concatenate(&pick(&self.starts(), &index_map).into_iter().map(column).collect_vec(), 1);
        let (collapsed_dims, operand_batching_dims, indices_batching_dims) = Default::default();
        let (window_dims, index_vector_dim) = ((1..=self.spans.len()).collect(), 1);
        (
            Indexing {
                window_dims,
                collapsed_dims,
                index_map,
                operand_batching_dims,
                indices_batching_dims,
                index_vector_dim,
            },
            indices,
        )
    }
}

/// An array with an element for each window as a vector, or as a scalar if there is one window.
pub(super) fn per_window<'r>(array: Value<'r>, windows: Size<'r>) -> Value<'r> {
    array.reshape(&[windows][..usize::from(!windows.is(1))])
}

/// The long axes of two arrays with as many elements, in the smallest groups that have as many.
fn groups<'r>(from: &[Size<'r>], to: &[Size<'r>]) -> Vec<(Axes, Axes)> {
    let products = |sizes: &[Size<'r>], axes: &[usize]| -> Sizes<'r> {
        axes.iter()
            .scan(Size::ONE, |product, &axis| Some(*product * sizes[axis]).inspect(|&next| *product = next))
            .collect()
    };
    let (ours, theirs) = (long_axes(from), long_axes(to));
    let (own, other) = (products(from, &ours), products(to, &theirs));
    let ends =
        own.iter().enumerate().filter_map(|(at, size)| Some((at + 1, other.iter().position(|it| it == size)? + 1)));
    [(0, 0)]
        .into_iter()
        .chain(ends)
        .tuple_windows()
        .map(|((a, b), (c, d))| (ours[a..c].into(), theirs[b..d].into()))
        .collect()
}
