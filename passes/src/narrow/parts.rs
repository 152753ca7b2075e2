//! For each op, a part of its result from parts of its operands.

use std::sync::Arc;

use hlolift_ir::{Axes, CustomCall, ElementType, Op, PadAxis, Target, Window, WindowAxis};
use itertools::{Itertools, izip};

use super::Walk;
use super::part::{Part, Span};
use super::worth::{are_within, is_large};
use crate::factor::Factor;
use crate::query::{is_static_array, other_axes, pick};
use crate::rewriter::{Run, Size, Sizes, Value, volume};
use crate::simplify::Combiner;

/// The most pieces of a concatenation that an element is chosen from.
const MOST_PIECES: usize = 16;
/// The most elements, and the most terms of a scatter, of which every pair is compared.
const MOST_COMPARED: i64 = 16;

/// Whether a part of a value may be computed without the rest.
pub(super) fn may_narrow(x: Value) -> bool {
    tied_axes(if let Op::GetTupleElement(_) = x.op { x.operands[0] } else { x }).is_some()
}

/// If an op can give a part of its large results alone: their sizes, and the axes that it needs whole.
pub(super) fn tied_axes(node: Value) -> Option<(Sizes, Axes)> {
    let has_several = matches!(node.op, Op::Reduce { .. } | Op::Sort { .. }) && node.shape.as_tuple().is_some();
    let first = if has_several { node.shape.as_tuple()?.first()? } else { node.shape };
    let is_plain = if has_several {
        is_static_array(first) && node.operands.iter().all(|x| x.count().is_some())
    } else {
        node.fits()
    };
    let array = first.as_array().filter(|array| is_plain && is_large(array))?;
    let axes = || 0..array.rank();
    let tied = match node.op {
        op if op.is_elementwise() => Axes::new(),
        Op::BitcastConvert if node.operands[0].rank() == array.rank() => Axes::new(),
        Op::Broadcast { .. } if node.as_broadcast().is_some() => Axes::new(),
        Op::Reshape | Op::Transpose { .. } | Op::Reverse { .. } | Op::Reduce { .. } | Op::Dot(_) => Axes::new(),
        Op::Slice(_) | Op::RealDynamicSlice | Op::DynamicSlice { .. } | Op::DynamicUpdateSlice => Axes::new(),
        &Op::Concatenate { dimension } => {
            let is_simple =
                node.operands.len() <= MOST_PIECES && node.operands.iter().all(|x| x.size(dimension).at_least(1));
            Axes::from_iter((!is_simple).then_some(dimension))
        }
        Op::Pad(padding) if !node.operands[0].is_empty() => {
            axes().filter(|&axis| padding[axis].interior > 0 || !node.operands[0].size(axis).at_least(1)).collect()
        }
        &Op::Scatter { to_apply, .. } => {
            Combiner::of(to_apply, [node.operands[0], node.operands[2]]).map(|_| Axes::new())?
        }
        Op::ReduceWindow { window, .. } => axes().filter(|&axis| window.axes[axis] != WindowAxis::of_size(1)).collect(),
        &Op::Sort { dimension, .. } => Axes::from_slice(&[dimension]),
        _ => return None,
    };
    // A part has an axis more, and the reshapes of one may have twice as many.
    let ranks = node.operands.iter().map(|x| x.rank()).chain([array.rank()]);
    let sizes = array.dims.iter().map(|&dim| node.graph.rewriter.size_of(dim)).collect::<Option<_>>()?;
    (ranks.max() < Some(hlolift_ir::limits::RANK / 2)).then_some((sizes, tied))
}

impl<'r> Walk<'r> {
    /// The value of a part of an op that [`tied_axes`] takes, unless it would cost more than the whole.
    pub(super) fn compute(&mut self, node: Value<'r>, part: &Part<'r>) -> Option<Value<'r>> {
        let (x, spans, sizes) = (node.operands[0], &part.spans, part.sizes());
        let shifted = |axes: &[usize]| axes.iter().map(|axis| axis + 1).collect::<Axes>();
        Some(match node.op {
            Op::Broadcast { dimensions } => self
                .ask(x, &part.with(pick(spans, dimensions)))
                .broadcast(&sizes, &[&[0], &shifted(dimensions)[..]].concat()),
            Op::Transpose { permutation } => {
                let inner = (0..spans.len()).sorted_by_key(|&axis| permutation[axis]).map(|axis| spans[axis]);
                self.ask(x, &part.with(inner)).transpose([0].into_iter().chain(shifted(permutation)))
            }
            Op::Reverse { dimensions } => {
                self.ask(x, &part.mirrored(dimensions, &x.sizes())).reverse(shifted(dimensions))
            }
            Op::Reshape => {
                let (inner, axes) = part.reshaped(&node.sizes(), &x.sizes());
                part.unspread(&axes, self.ask(x, &inner))
            }
            Op::Slice(_) | Op::RealDynamicSlice | Op::DynamicSlice { .. } => self.of_slice(node, part)?,
            Op::Concatenate { .. } | Op::Pad(_) | Op::DynamicUpdateSlice => self.of_pieces(node, part)?,
            Op::Scatter { .. } => self.of_few_terms(node, part).unwrap_or_else(|| self.of_scatter(node, part)),
            Op::Dot(_) => self.of_dot(node, part)?,
            &Op::Reduce { ref dimensions, to_apply } => {
                let mut inner = spans.clone();
                dimensions.iter().sorted().for_each(|&axis| inner.insert(axis, Span::whole(x.size(axis))));
                self.again(node, Op::Reduce { dimensions: shifted(dimensions), to_apply }, &part.with(inner))
            }
            &Op::ReduceWindow { ref window, to_apply } => {
                let is_single = |axis: usize| window.axes[axis] == WindowAxis::of_size(1);
                let inner =
                    (0..spans.len()).map(|axis| if is_single(axis) { spans[axis] } else { Span::whole(x.size(axis)) });
                let axes = [WindowAxis::of_size(1)].iter().chain(window.axes.iter()).copied().collect();
                self.again(node, Op::ReduceWindow { window: Window { axes, ..*window }, to_apply }, &part.with(inner))
            }
            &Op::Sort { dimension, is_stable, to_apply } => {
                self.again(node, Op::Sort { dimension: dimension + 1, is_stable, to_apply }, part)
            }
            _ => self.elementwise(node, part),
        })
    }

    pub(super) fn elementwise(&mut self, node: Value<'r>, part: &Part<'r>) -> Value<'r> {
        let operands = self.ask_each(node, part);
        self.graph.elementwise(node.op.clone(), &operands, node.element())
    }

    /// A reduction of one part of its operand, whose other elements are the initial value.
    pub(super) fn reduce_part(&mut self, node: Value<'r>, part: &Part<'r>) -> Option<Value<'r>> {
        let (&Op::Reduce { ref dimensions, to_apply }, &[x, initial]) = (node.op, node.operands) else { return None };
        let place = part.with(pick(&part.spans, &other_axes(x.rank(), &[dimensions]))).distinct();
        let is_gathered = place.windows != part.windows;
        // A scatter rounds after each term, so it may not take a long sum.
        let is_short = volume(&node.sizes())?.at_least(volume(&place.sizes())?);
        (is_short && place.spans.iter().all(|span| span.stride() == 1)).then_some(())?;
        let dimensions = is_gathered.then_some(0).into_iter().chain(dimensions.iter().map(|axis| axis + 1)).collect();
        let totals = self.graph.add(Op::Reduce { dimensions, to_apply }, &[self.ask(x, part), initial]);
        let (rest, varies) = (initial.fill(&node.sizes()), place.spans.iter().any(|span| span.varies()));
        self.whole.insert(initial);
        Some(if varies { place.scatter(rest, totals, to_apply) } else { place.write(rest, totals) })
    }

    /// An op like that of `node`, with an axis more, on one part of each operand.
    fn again(&mut self, node: Value<'r>, op: Op, part: &Part<'r>) -> Value<'r> {
        let operands = self.ask_each(node, part);
        self.graph.add(op, &operands)
    }

    fn ask_each(&mut self, node: Value<'r>, part: &Part<'r>) -> Vec<Value<'r>> {
        self.whole.extend(node.operands.iter().filter(|x| x.rank() == 0));
        node.operands.iter().map(|&x| if x.rank() == 0 { x } else { self.ask(x, part) }).collect()
    }

    fn of_slice(&mut self, node: Value<'r>, part: &Part<'r>) -> Option<Value<'r>> {
        let own = Part::touched_by(node)?;
        let has_gaps = |(outer, inner): (&Span, &Span)| {
            !matches!((outer, inner), (Span::Run(_), Span::Run(_))) && outer.stride().max(inner.stride()) > 1
        };
        let axes: Axes = izip!(&own.spans, &part.spans).positions(has_gaps).collect();
        let spread = part.spread(&axes);
        let spans = izip!(own.spans, &spread.spans).map(|spans| match spans {
            (Span::Run(outer), &Span::Run(inner)) => Span::Run(outer.part(inner)),
            (outer, &inner) if outer == Span::whole(outer.size()) => inner,
            (outer, inner) => {
                Span::At(inner.start(self.graph) * outer.stride() as i64 + outer.start(self.graph), inner.size())
            }
        });
        let inner = spread.with(spans);
        self.whole.extend(&node.operands[1..]);
        Some(part.unspread(&axes, self.ask(node.operands[0], &inner)))
    }

    /// Each element is taken from every piece that it could be in, and then one is chosen.
    fn of_pieces(&mut self, node: Value<'r>, part: &Part<'r>) -> Option<Value<'r>> {
        let (x, sizes) = (node.operands[0], node.sizes());
        let whole = sizes.iter().map(|&size| Span::whole(size)).collect_vec();
        let placed = |piece: Value<'r>, start: &dyn Fn(usize) -> Size<'r>| {
            (
                piece,
                (0..sizes.len()).map(|axis| Span::Run(Run::contiguous(start(axis), piece.size(axis)))).collect_vec(),
            )
        };
        let pieces = match node.op {
            &Op::Concatenate { dimension } if part.spans[dimension] == whole[dimension] => {
                let own = |piece: Value<'r>| {
                    part.with((0..sizes.len()).map(move |axis| {
                        if axis == dimension { Span::whole(piece.size(axis)) } else { part.spans[axis] }
                    }))
                };
                let pieces = node.operands.iter().map(|&piece| self.ask(piece, &own(piece))).collect_vec();
                return Some(self.graph.concatenate(&pieces, dimension + 1));
            }
            &Op::Concatenate { dimension } => {
                let starts = node
                    .operands
                    .iter()
                    .scan(Size::ZERO, |end, it| Some(std::mem::replace(end, *end + it.size(dimension))));
                izip!(node.operands, starts)
                    .map(|(&it, start)| placed(it, &|axis| if axis == dimension { start } else { Size::ZERO }))
                    .collect()
            }
            Op::Pad(padding) => return Some(self.of_pad(node, padding, part)),
            _ => {
                let written = Part::touched_by(node).filter(|it| it.sizes().iter().all(|size| size.at_least(1)))?.spans;
                self.whole.extend(&node.operands[2..]);
                if written == part.spans {
                    return Some(
                        self.ask(node.operands[1], &part.with(written.iter().map(|span| Span::whole(span.size())))),
                    );
                }
                vec![(x, whole.clone()), (node.operands[1], written)]
            }
        };
        let axes: Axes =
            (0..sizes.len()).filter(|&axis| pieces.iter().any(|(_, spans)| spans[axis] != whole[axis])).collect();
        let spread = part.spread(&axes);
        let chosen = pieces.iter().fold(None, |under, (piece, spans)| {
            let (inner, is_inside) = nearest(&spread, &axes, spans);
            let value = self.ask(*piece, &inner);
            Some(under.map_or(value, |under| is_inside.select(value, under)))
        });
        Some(part.unspread(&axes, chosen?))
    }

    /// The axes that are taken whole are padded as before.
    fn of_pad(&mut self, node: Value<'r>, padding: &[PadAxis], part: &Part<'r>) -> Value<'r> {
        const NONE: PadAxis = PadAxis { low: 0, high: 0, interior: 0 };
        let (x, value, every) = (node.operands[0], node.operands[1], 0..padding.len());
        let is_whole = |axis: usize| part.spans[axis] == Span::whole(node.size(axis));
        let cut: Axes = every.clone().filter(|&axis| padding[axis] != NONE && !is_whole(axis)).collect();
        let placed =
            izip!(padding, x.sizes()).map(|(pad, size)| Span::Run(Run::contiguous(pad.low, size))).collect_vec();
        let spread = part.spread(&cut);
        let (mut inner, is_inside) = nearest(&spread, &cut, &placed);
        every.clone().filter(|&axis| is_whole(axis)).for_each(|axis| inner.spans[axis] = Span::whole(x.size(axis)));
        let kept = [NONE].into_iter().chain(every.map(|axis| if is_whole(axis) { padding[axis] } else { NONE }));
        let padded =
            self.graph.add_sized(Op::Pad(kept.collect()), &[self.ask(x, &inner), value], x.element(), &spread.sizes());
        self.whole.insert(value);
        part.unspread(&cut, is_inside.select(padded, value))
    }

    /// A few elements of a vector that a scatter adds a few terms to. Each takes the terms that have its index.
    fn of_few_terms(&mut self, node: Value<'r>, part: &Part<'r>) -> Option<Value<'r>> {
        let (&Op::Scatter { ref dimensions, to_apply }, &[x, indices, terms], &[span]) =
            (node.op, node.operands, &part.spans[..])
        else {
            return None;
        };
        let combiner = Combiner::of(to_apply, [x, terms]).filter(|it| it.is_sum())?;
        let grid = [volume(&terms.sizes())?, part.windows];
        let are_single = span.size().is(1) && dimensions.index_map.len() == 1 && volume(&indices.sizes())? == grid[0];
        (are_single && grid.iter().all(|&size| Size::from(MOST_COMPARED).at_least(size))).then_some(())?;
        self.whole.extend([indices, terms]);
        let (start, down) = (span.start(self.graph), |it: Value<'r>| it.reshape(&grid[..1]).broadcast(&grid, &[0]));
        let is_own = down(indices.convert(ElementType::S64)).equals(start.broadcast(&grid, &[1][..start.rank()]));
        let totals = is_own.select(down(terms), down(terms).filled_with(0)).sum([0]);
        Some(combiner.apply(self.ask(x, part), totals.reshape(&part.sizes())))
    }

    /// The scatter is made in memory that holds the operand only where the part is.
    fn of_scatter(&mut self, node: Value<'r>, part: &Part<'r>) -> Value<'r> {
        let strided: Axes = part.spans.iter().positions(|span| span.stride() > 1).collect();
        let spread = part.spread(&strided);
        let call =
            Op::CustomCall(Arc::new(CustomCall::new("hlolift.scratch".into(), Target::Scratch, "".into(), false)));
        let blank = node.with(call, &[node.filled_with(0)]);
        let start = spread.write(blank, self.ask(node.operands[0], &spread));
        self.whole.extend(&node.operands[1..]);
        part.read(node.with(node.op.clone(), &[start, node.operands[1], node.operands[2]]))
    }

    fn of_dot(&mut self, node: Value<'r>, part: &Part<'r>) -> Option<Value<'r>> {
        let factors = Factor::both(node)?;
        let places = Factor::places(&factors);
        let [lhs, rhs] = [0, 1].map(|side| {
            let span = |(place, size): (&Option<usize>, _)| place.map_or(Span::whole(size), |place| part.spans[place]);
            part.with(izip!(&places[side], factors[side].array.sizes()).map(span)).distinct()
        });
        // Many windows may take the same rows, but no copy of those may be much larger than their array.
        let is_modest = |part: &Part<'r>, x: Value<'r>| {
            are_within(std::slice::from_ref(part), &[&x.sizes()[..], &[2.into()]].concat(), 1)
        };
        if !is_modest(&lhs, factors[0].array) || !is_modest(&rhs, factors[1].array) {
            return None;
        }
        // The windows are a batch if both factors have them, and else the first free axis of the one that does.
        let (is_batch, batch, rows) = (lhs.windows == rhs.windows, factors[0].batch.len(), factors[0].free().len());
        let from = if is_batch {
            0
        } else if rhs.windows.is(1) {
            batch
        } else {
            batch + rows
        };
        let factors = [(&factors[0], lhs), (&factors[1], rhs)].map(|(factor, own)| {
            let value = self.ask(factor.array, &own);
            if !is_batch && own.windows.is(1) {
                return factor.moved(value.reshape(&own.sizes()[1..]), |axis| axis);
            }
            let mut factor = factor.moved(value, |axis| axis + 1);
            factor.batch.insert_many(0, is_batch.then_some(0));
            factor
        });
        let product = Factor::dot(factors, node.element());
        Some(product.transpose([from].into_iter().chain(other_axes(product.rank(), &[&[from]]))))
    }
}

/// For a part that is spread along some axes: the nearest elements of a piece that lies at the given spans, and
/// whether each window is inside the piece, as an array like the part's value.
fn nearest<'r>(part: &Part<'r>, axes: &[usize], piece: &[Span<'r>]) -> (Part<'r>, Value<'r>) {
    let (graph, mut inner) = (part.graph, part.clone());
    let mut is_inside = graph.splat(ElementType::Pred, 1, &[]);
    for &axis in axes {
        let place = part.spans[axis].start(graph) - piece[axis].start(graph);
        let nearest = place.clamped(graph.scalar(piece[axis].size() - 1));
        (inner.spans[axis], is_inside) = (Span::At(nearest, Size::ONE), is_inside & nearest.equals(place));
    }
    (inner, is_inside.broadcast(&part.sizes(), &[0][..is_inside.rank()]))
}
