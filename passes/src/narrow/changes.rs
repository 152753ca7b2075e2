//! Where a value can differ from an earlier one, or from one number.

use hlolift_ir::{BinaryOp, Direction, ElementType, Op, UnaryOp};
use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use super::part::{Part, Span, per_window};
use super::worth::{NARROW, are_within, is_large};
use crate::query::{integer_range, pick};
use crate::rewriter::{Run, Size, Value, volume};
use crate::simplify::{Combiner, is_neutral, on_scalars};

/// The most parts in which a value is known to differ, and the most earlier values that it is compared with.
const MOST: usize = 16;

#[derive(Default)]
pub(super) struct Changes<'r> {
    sparse: FxHashMap<Value<'r>, Sparse<'r>>,
    /// For each value, the earlier ones that it has the elements of, nearest first, with the parts where it may not.
    origins: FxHashMap<Value<'r>, Vec<(Value<'r>, Vec<Part<'r>>)>>,
    /// The elementwise ops that are best made as updates, each with the parts to compute.
    pub updates: FxHashMap<Value<'r>, (Base<'r>, Vec<Part<'r>>)>,
}

/// An array that has one scalar everywhere but in some parts.
#[derive(Clone)]
struct Sparse<'r> {
    fill: Value<'r>,
    /// Whether the scalar is zero, or a multiple of zero that may yet be a NaN.
    vanishes: bool,
    parts: Vec<Part<'r>>,
    /// Whether no two windows of one part have an element in common.
    is_disjoint: bool,
}

/// What a value is outside the parts that change.
pub(super) struct Base<'r> {
    pub array: Value<'r>,
    /// A scalar that the value's op takes with each element of the array. It is nearly always zero.
    term: Option<Value<'r>>,
}

/// Whether few changes in an operand can be few in the result.
pub(super) fn passes_on(op: &Op) -> bool {
    use Op::*;
    op.is_elementwise()
        || matches!(op, Reshape | Transpose { .. } | Reverse { .. } | Broadcast { .. } | Pad(_) | Concatenate { .. })
}

impl<'r> Changes<'r> {
    pub fn of(values: &[Value<'r>]) -> Self {
        let mut changes = Self::default();
        for &node in
            values.iter().filter(|node| node.fits() && node.rank() < hlolift_ir::limits::RANK / 2 && !node.is_empty())
        {
            let is_few = |parts: &[Part<'r>]| parts.len() <= MOST && are_within(parts, &node.sizes(), NARROW);
            node.graph.on_behalf_of(node.source, || {
                let sparse = changes.find_sparse(node).filter(|it| it.parts.is_empty() || is_few(&it.parts));
                let origins = changes.find_origins(node).into_iter().filter(|(_, parts)| is_few(parts)).take(MOST);
                changes.sparse.extend(sparse.map(|sparse| (node, sparse)));
                changes.origins.insert(node, origins.collect());
                changes.updates.extend(changes.as_update(node).map(|update| (node, update)));
            });
        }
        changes
    }

    fn as_update(&self, node: Value<'r>) -> Option<(Base<'r>, Vec<Part<'r>>)> {
        if !node.op.is_elementwise() || !node.fits() || !is_large(node.array()) {
            return None;
        }
        let (base, parts) = match self.origins.get(&node)?.first() {
            Some((array, parts)) => (Base { array: *array, term: None }, parts),
            None => self
                .sum(node)
                .filter(|(_, term)| term.vanishes)
                .map(|(array, it)| (Base { array, term: Some(it.fill) }, &it.parts))?,
        };
        // A pad or a mask fuses for nothing with a formula that would not be stored.
        let is_stored = |x: Value<'r>| {
            !passes_on(x.op) && !matches!(x.op, Op::Slice(_) | Op::Iota { .. }) || self.updates.contains_key(&x)
        };
        let is_update = |x: &Value| matches!(x.op, Op::DynamicUpdateSlice | Op::Scatter { .. });
        let is_worth =
            is_stored(base.array.operand_of(&Op::Reshape).unwrap_or(base.array)) || node.operands.iter().any(is_update);
        is_worth.then(|| (base, parts.clone()))
    }

    /// The other operand of a binary op, and one that is sparse.
    fn term(&self, node: Value<'r>) -> Option<(BinaryOp, Value<'r>, &Sparse<'r>)> {
        let (&Op::Binary(op), &[a, b]) = (node.op, node.operands) else { return None };
        let commutes = matches!(
            op,
            BinaryOp::Add | BinaryOp::Multiply | BinaryOp::Maximum | BinaryOp::Minimum | BinaryOp::And | BinaryOp::Or
        );
        let with = |x: Value<'r>, term| {
            Some((op, x, self.sparse.get(term).filter(|it| !it.parts.is_empty() && x.shape == node.shape)?))
        };
        with(a, &b).or_else(|| with(b, &a).filter(|_| commutes))
    }

    /// Like [`Self::term`], for a sum or a difference of real or complex floats.
    fn sum(&self, node: Value<'r>) -> Option<(Value<'r>, &Sparse<'r>)> {
        let is_inexact = node.element().real().is_float() && !node.element().is_minifloat();
        self.term(node)
            .filter(|it| is_inexact && matches!(it.0, BinaryOp::Add | BinaryOp::Subtract))
            .map(|it| (it.1, it.2))
    }

    fn find_origins(&self, node: Value<'r>) -> Vec<(Value<'r>, Vec<Part<'r>>)> {
        let since = |x: Value<'r>, more: &[Part<'r>]| {
            let earlier =
                self.origins.get(&x).into_iter().flatten().map(|(origin, parts)| (*origin, union(parts, more)));
            [(x, more.to_vec())].into_iter().chain(earlier).collect_vec()
        };
        let origins = match (node.op, node.operands) {
            _ if !is_large(node.array()) => None,
            (Op::DynamicUpdateSlice | Op::Scatter { .. }, &[x, ..]) => {
                Part::touched_by(node).map(|it| since(x, &[it.distinct()]))
            }
            (Op::Reshape, &[x]) => {
                Some(since(x, &[]).into_iter().map(|(origin, parts)| (origin, moved(node, &parts))).collect())
            }
            (Op::Select, &[condition, a, b]) if a.shape == b.shape && a.shape == node.shape => {
                let mask = self.sparse.get(&condition).filter(|it| !it.parts.is_empty());
                let usual =
                    mask.and_then(|mask| Some(since(if mask.fill.as_integer()? != 0 { a } else { b }, &mask.parts)));
                usual.or_else(|| {
                    let theirs = since(b, &[]);
                    let common = |(origin, ours): (_, Vec<_>)| {
                        Some((origin, union(&ours, &theirs.iter().find(|it| it.0 == origin)?.1)))
                    };
                    Some(since(a, &[]).into_iter().filter_map(common).collect())
                })
            }
            _ => {
                let neutral = self
                    .term(node)
                    .filter(|&(op, _, term)| !node.element().is_minifloat() && is_neutral(op, term.fill));
                let term =
                    neutral.map(|it| (it.1, it.2)).or_else(|| self.sum(node).filter(|(_, term)| term.fill.is_zero()));
                term.map(|(x, term)| since(x, &term.parts)).or_else(|| {
                    // The gradient of a conditional update is the sum of two halves, each perhaps changed.
                    let (a, b) = node.as_binary(BinaryOp::Add).filter(|_| !node.element().is_minifloat())?;
                    let mut pairs = since(a, &[]).into_iter().cartesian_product(since(b, &[]));
                    pairs.find_map(|((a, ours), (b, theirs))| Some(since(rejoined(a, b)?, &union(&ours, &theirs))))
                })
            }
        };
        origins.unwrap_or_default()
    }

    /// A choice that nearly always takes one scalar.
    fn masked(&self, node: Value<'r>) -> Option<Sparse<'r>> {
        let (Op::Select, &[condition, a, b]) = (node.op, node.operands) else { return None };
        let mask = self.sparse.get(&condition).filter(|mask| !mask.parts.is_empty())?;
        let fill = if mask.fill.as_integer()? != 0 { a } else { b }.as_fill()?;
        Some(Sparse { fill, vanishes: fill.is_zero(), ..mask.clone() })
    }

    /// The one part of its operand that a reduction needs, if the other elements do not change its result.
    pub fn terms(&self, node: Value<'r>) -> Option<&Part<'r>> {
        let (&Op::Reduce { to_apply, .. }, &[x, initial]) = (node.op, node.operands) else { return None };
        let Sparse { fill, parts, is_disjoint, .. } =
            self.sparse.get(&x).filter(|_| node.fits() && is_large(x.array()))?;
        let Combiner::Binary(op, [0, 1] | [1, 0]) = Combiner::of(to_apply, [initial, x])? else { return None };
        let is_exact = x.element().bits() >= 32 || !x.element().is_float();
        let is_idle = op == BinaryOp::Add && fill.is_zero()
            || matches!(op, BinaryOp::Maximum | BinaryOp::Minimum) && is_neutral(op, *fill);
        parts.iter().exactly_one().ok().filter(|_| *is_disjoint && is_idle && is_exact && *fill == initial)
    }

    fn find_sparse(&self, node: Value<'r>) -> Option<Sparse<'r>> {
        let uniform = |fill: Value<'r>| Sparse { fill, vanishes: fill.is_zero(), parts: Vec::new(), is_disjoint: true };
        let of = |x: &Value<'r>| if x.rank() == 0 { Some(uniform(*x)) } else { self.sparse.get(x).cloned() };
        let x = *node.operands.first().filter(|_| node.rank() > 0)?;
        match node.op {
            Op::DynamicUpdateSlice | Op::Scatter { .. } => {
                let (old, part) = (of(&x)?, Part::touched_by(node)?.distinct());
                Some(Sparse {
                    is_disjoint: old.is_disjoint && part.windows.is(1),
                    parts: union(&old.parts, &[part]),
                    ..old
                })
            }
            Op::Pad(padding)
                if !x.is_empty() && padding.iter().all(|it| it.interior == 0 && it.low >= 0 && it.high >= 0) =>
            {
                let (outside, starts) =
                    (uniform(node.operands[1]), padding.iter().map(|it| it.low.into()).collect_vec());
                Some(Sparse { parts: placed(x, of(&x), &outside, &starts), is_disjoint: false, ..outside })
            }
            &Op::Concatenate { dimension } => {
                let (mut all, mut starts) = (
                    Sparse { parts: Vec::new(), is_disjoint: false, ..node.operands.iter().find_map(of)? },
                    vec![Size::ZERO; x.rank()],
                );
                for &piece in node.operands.iter().filter(|piece| !piece.is_empty()) {
                    all.parts.extend(placed(piece, of(&piece), &all, &starts));
                    starts[dimension] = starts[dimension] + piece.size(dimension);
                }
                Some(all)
            }
            Op::Broadcast { .. } if node.as_broadcast().is_none() => None,
            Op::Reshape | Op::Transpose { .. } | Op::Reverse { .. } | Op::Broadcast { .. } => {
                of(&x).map(|it| Sparse { parts: moved(node, &it.parts), ..it })
            }
            op if op.is_elementwise() => one_hot(node).or_else(|| self.masked(node)).or_else(|| {
                let operands: Vec<_> = node.operands.iter().map(of).collect::<Option<_>>()?;
                let fills = operands.iter().map(|it| it.fill).collect_vec();
                let is_exact_product = *op == Op::Binary(BinaryOp::Multiply) && node.element().is_integer();
                let known =
                    on_scalars(node, &fills).or(fills.iter().copied().find(|it| is_exact_product && it.is_zero()));
                let fill = known.unwrap_or_else(|| node.graph.elementwise(op.clone(), &fills, node.element()));
                let vanishes = match op {
                    Op::Binary(BinaryOp::Multiply) => operands.iter().any(|it| it.vanishes),
                    Op::Binary(BinaryOp::Divide) | Op::Unary(UnaryOp::Negate) | Op::Convert => operands[0].vanishes,
                    Op::Binary(BinaryOp::Add | BinaryOp::Subtract) => operands.iter().all(|it| it.vanishes),
                    Op::Select => operands[1..].iter().all(|it| it.vanishes),
                    _ => false,
                };
                let parts = operands.iter().fold(Vec::new(), |parts, it| union(&parts, &it.parts));
                Some(Sparse {
                    fill,
                    vanishes: vanishes || fill.is_zero(),
                    parts,
                    is_disjoint: operands.iter().all(|it| it.is_disjoint),
                })
            }),
            _ => None,
        }
    }
}

impl<'r> Base<'r> {
    /// All of it, for `node`. A term is added only if it turns out not to be zero.
    pub fn build(&self, node: Value<'r>) -> Value<'r> {
        let (graph, array) = (node.graph, self.array.reshape(&node.sizes()));
        let Some(term) = self.term else { return array };
        let both = graph.tuple(&[array, term]);
        let add = graph.computation("add_to_all", std::slice::from_ref(both.shape), |graph, both| {
            graph.elementwise(node.op.clone(), &both[0].elements(), node.element())
        });
        let keep = graph.computation("keep", std::slice::from_ref(array.shape), |_, array| array[0]);
        node.with(Op::Conditional([add, keep].into()), &[term.compare(Direction::Ne, 0), both, array])
    }
}

/// `iota == i` holds once at most for each `i`, and `iota != i` everywhere else.
fn one_hot<'r>(node: Value<'r>) -> Option<Sparse<'r>> {
    let (&Op::Compare { direction: direction @ (Direction::Eq | Direction::Ne), .. }, &[a, b]) =
        (node.op, node.operands)
    else {
        return None;
    };
    let (graph, sizes) = (node.graph, node.sizes());
    [(a, b), (b, a)].into_iter().find_map(|(counter, index)| {
        let (vector, axis) =
            counter.as_broadcast().map_or((counter, Some(0)), |(source, axes)| (source, axes.first().copied()));
        let (axis, element) =
            (axis.filter(|_| vector.rank() == 1 && matches!(vector.op, Op::Iota { .. }))?, counter.element());
        let never_wraps = element.is_integer() && integer_range(element).contains(&(sizes[axis].range().1 - 1));
        let (index, batch) =
            index.as_broadcast().filter(|it| never_wraps && sizes[axis].at_least(1) && !it.1.contains(&axis))?;
        let mut part =
            Part { windows: volume(&index.sizes())?, ..Part::new(graph, sizes.iter().copied().map(Span::whole)) };
        for (own, &axis) in batch.iter().enumerate() {
            part.spans[axis] =
                Span::At(per_window(graph.iota(ElementType::S64, &index.sizes(), own), part.windows), Size::ONE);
        }
        part.spans[axis] = Span::clamped(per_window(index, part.windows), Size::ONE, sizes[axis]);
        let fill = graph.splat(node.element(), (direction == Direction::Ne).into(), &[]);
        Some(Sparse { fill, vanishes: fill.is_zero(), parts: vec![part], is_disjoint: true })
    })
}

/// `x`, if one array is `select(c, x, 0)` and the other `select(c, 0, x)`.
fn rejoined<'r>(a: Value<'r>, b: Value<'r>) -> Option<Value<'r>> {
    let ((Op::Select, ours), (Op::Select, theirs)) = (a.producer()?, b.producer()?) else { return None };
    let whole = |(kept, other): (usize, usize)| {
        let is_split =
            ours[0] == theirs[0] && ours[kept] == theirs[other] && ours[other].is_zero() && theirs[kept].is_zero();
        (is_split && ours[kept].shape == a.shape).then_some(ours[kept])
    };
    whole((1, 2)).or_else(|| whole((2, 1)))
}

fn union<'r>(a: &[Part<'r>], b: &[Part<'r>]) -> Vec<Part<'r>> {
    a.iter().chain(b.iter().filter(|new| a.iter().all(|old| old.spans != new.spans))).cloned().collect()
}

/// Where some parts of the operand of a view are in the view.
fn moved<'r>(view: Value<'r>, parts: &[Part<'r>]) -> Vec<Part<'r>> {
    let moved = |part: &Part<'r>| match view.op {
        Op::Transpose { permutation } => part.with(pick(&part.spans, permutation)),
        Op::Reverse { dimensions } => part.mirrored(dimensions, &view.sizes()),
        Op::Broadcast { dimensions } => {
            let mut spans = view.sizes().into_iter().map(Span::whole).collect_vec();
            izip!(dimensions, &part.spans).for_each(|(&axis, &span)| spans[axis] = span);
            part.with(spans)
        }
        _ => part.reshaped(&view.operands[0].sizes(), &view.sizes()).0.distinct(),
    };
    parts.iter().map(moved).collect()
}

/// Where a piece that starts at `starts` in a larger array differs from the scalar of that array.
fn placed<'r>(piece: Value<'r>, own: Option<Sparse<'r>>, around: &Sparse<'r>, starts: &[Size<'r>]) -> Vec<Part<'r>> {
    let all = || vec![Part::new(piece.graph, piece.sizes().into_iter().map(Span::whole))];
    let shifted = |(&span, &start): (&Span<'r>, &Size<'r>)| match span {
        Span::Run(run) => Span::Run(Run { start: run.start + start, ..run }),
        Span::At(place, size) => Span::At(if start.is(0) { place } else { place + start }, size),
    };
    let parts = own.filter(|own| own.fill == around.fill).map_or_else(all, |own| own.parts);
    parts.iter().map(|part| part.with(izip!(&part.spans, starts).map(shifted))).collect()
}
