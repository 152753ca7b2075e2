//! Computing only the elements that are read, and writing only those that change.
//!
//! The walk goes from the results backwards. A slice or a gather *asks* its operand for a [`Part`]. A value that nothing
//! needs whole is computed once, on one part that covers all that is asked of it, and [asks](parts) its own operands in
//! turn. A value that is needed whole, but [differs](changes) from an earlier one in a few parts, becomes an update of
//! that one, which the back end makes in place.

mod changes;
mod part;
mod parts;
mod worth;

use hlolift_ir::{Axes, Computation, Instruction, Op};
use itertools::{Itertools, izip};
use rustc_hash::{FxHashMap, FxHashSet};

use self::changes::Changes;
use self::part::{Part, Span};
pub(crate) use self::worth::is_large;
use self::worth::{NARROW, are_within, cost};
use crate::query::{other_axes, pick};
use crate::rewriter::{Graph, Run, Size, Value, rebuild_each};
use crate::simplify::Rules;

/// The most parts of a value that are computed side by side.
const MOST_PARTS: usize = 64;

pass! {
    /// Makes the work on a large array follow the part of it that is read, or that changes.
    ///
    /// ```text
    /// sin(x + y)[i]                       =>     sin(x[i] + y[i])
    /// total + zeros.at[i].set(v)          =>     total.at[i].set(total[i] + v)
    /// sum(select(iota == i, x, 0))        =>     x[i]
    /// select(c, b.at[i].set(v), b)        =>     b.at[i].set(select(c[i], v, b[i]))
    /// ```
    pub Narrow, "narrow", "computes only the part of a large array that is read, or that changes",
    |module| rebuild_each(module, Rules { cse: true, ..Rules::NONE }, is_promising, narrow)
}

/// Whether an instruction reads a little of a large value that is computed, or computes on one that may be nearly constant.
fn is_promising(computation: &Computation, Instruction { op, operands, shape, .. }: &Instruction) -> bool {
    let is_read = matches!(op, Op::Slice(_) | Op::RealDynamicSlice | Op::DynamicSlice { .. } | Op::Gather(_));
    let is_few =
        |part: Option<usize>, whole: Option<usize>| part.zip(whole).is_none_or(|(part, whole)| part <= whole / NARROW);
    let count = |it: &Instruction| it.shape.as_array()?.count();
    let mut large = operands.iter().map(|&id| &computation[id]).filter(|it| it.shape.as_array().is_some_and(is_large));
    large.any(|operand| match operand.op {
        Op::Parameter(_) | Op::Constant(_) => false,
        Op::GetTupleElement(_)
            if !matches!(computation[operand.operands[0]].op, Op::Reduce { .. } | Op::Sort { .. }) =>
        {
            false
        }
        _ if is_read => is_few(shape.as_array().and_then(|it| it.count()), count(operand)),
        Op::DynamicUpdateSlice | Op::Scatter { .. } => changes::passes_on(op),
        Op::Pad(_) => changes::passes_on(op) && is_few(count(&computation[operand.operands[0]]), count(operand)),
        Op::Iota { .. } => matches!(op, Op::Compare { .. } | Op::Broadcast { .. }) && shape.as_array().is_some(),
        _ => false,
    })
}

fn narrow<'r>(graph: &'r Graph<'r>, old: &'r Computation) -> Value<'r> {
    let root = graph.splice(old, &[]);
    let values = graph.values_from(0);
    let changes = Changes::of(&values);
    let mut walk = Walk {
        graph,
        requests: FxHashMap::default(),
        whole: [root].into_iter().collect(),
        latest: Vec::new(),
        gathers: Vec::new(),
    };
    for &node in values.iter().rev() {
        graph.on_behalf_of(node.source, || walk.visit(node, &changes));
    }
    root
}

struct Walk<'r> {
    graph: &'r Graph<'r>,
    requests: FxHashMap<Value<'r>, Vec<Request<'r>>>,
    /// The values that something needs all of.
    whole: FxHashSet<Value<'r>>,
    /// For each value, the position of the last one that may be narrowed among those that it is made from.
    latest: Vec<usize>,
    /// The gathers so far, each with the part that it reads.
    gathers: Vec<(Part<'r>, Value<'r>)>,
}

struct Request<'r> {
    part: Part<'r>,
    /// The value that reads the part from the whole. It is replaced if the whole is not computed.
    read: Value<'r>,
    /// Which result is meant, of an op that has several.
    result: Option<usize>,
}

impl<'r> Walk<'r> {
    fn visit(&mut self, node: Value<'r>, changes: &Changes<'r>) {
        let requests = self.requests.remove(&node).unwrap_or_default();
        if !self.whole.contains(&node) && !self.graph.rewriter.effects().of_op(node.op) {
            if let &Op::GetTupleElement(index) = node.op {
                let passed = requests.into_iter().map(|request| Request { result: Some(index), ..request });
                return self.requests.entry(node.operands[0]).or_default().extend(passed);
            }
            if requests.is_empty() || self.serve(node, &requests).is_some() {
                return;
            }
        }
        if let Some((base, parts)) = changes.updates.get(&node) {
            let values = parts.iter().map(|part| self.elementwise(node, part)).collect_vec();
            self.whole.insert(base.array);
            return node
                .replace_by(izip!(parts, values).fold(base.build(node), |x, (part, value)| part.write(x, value)));
        }
        if let Some(total) = changes.terms(node).and_then(|part| self.reduce_part(node, part)) {
            return node.replace_by(total);
        }
        let is_read = matches!(node.op, Op::Slice(_) | Op::RealDynamicSlice | Op::DynamicSlice { .. } | Op::Gather(_));
        let part = (is_read && parts::may_narrow(node.operands[0])).then(|| Part::touched_by(node)).flatten();
        self.whole.extend(&node.operands[usize::from(part.is_some())..]);
        if let Some(part) = part {
            self.gathers.extend(matches!(node.op, Op::Gather(_)).then(|| (part.clone(), node)));
            self.requests.entry(node.operands[0]).or_default().push(Request { part, read: node, result: None });
        }
    }

    /// The value of a part of an array.
    fn ask(&mut self, x: Value<'r>, part: &Part<'r>) -> Value<'r> {
        let spans = izip!(&part.spans, x.sizes())
            .map(|(&span, size)| if span.size() == size { Span::whole(size) } else { span });
        let wanted = part.with(spans).distinct();
        let read = self.gather_again(x, &wanted).unwrap_or_else(|| wanted.read(x));
        if wanted.sizes()[1..] == x.sizes()[..] {
            self.whole.insert(x);
        } else {
            self.requests.entry(x).or_default().push(Request { part: wanted, read, result: None });
        }
        part.repeated(read)
    }

    /// The value of a part that a gather has read of a like array, by that gather's own indices.
    fn gather_again(&self, x: Value<'r>, part: &Part<'r>) -> Option<Value<'r>> {
        let is_same = |(own, gather): &&(Part<'r>, Value<'r>)| {
            own.windows == part.windows && own.spans == part.spans && gather.operands[0].sizes() == x.sizes()
        };
        let (_, gather) = self.gathers.iter().rev().take(MOST_PARTS).find(is_same)?;
        let read = self.graph.add(gather.op.clone(), &[x, gather.operands[1]]);
        Some(read.transpose(windows_first(*gather)).reshape(&part.sizes()))
    }

    /// Computes a value on one part that covers what is asked of it, if that is much less than the whole. So each element
    /// is computed in one way, and stays equal to itself.
    fn serve(&mut self, node: Value<'r>, requests: &[Request<'r>]) -> Option<()> {
        let (whole, tied) = parts::tied_axes(node)?;
        let widened = |part: &Part<'r>, axes: &[usize]| {
            let span =
                |(axis, &span): (usize, &Span<'r>)| if axes.contains(&axis) { Span::whole(whole[axis]) } else { span };
            part.with(part.spans.iter().enumerate().map(span)).distinct()
        };
        let parts = requests.iter().map(|request| widened(&request.part, &tied)).collect_vec();
        let differing: Axes =
            (0..whole.len()).filter(|&axis| !parts.iter().map(|it| it.spans[axis]).all_equal()).collect();
        let hull = [widened(&parts[0], &differing)];

        // Where the parts differ, either the whole axis is taken, or each place that one of them has.
        let may_join =
            !differing.is_empty() && parts.len() <= MOST_PARTS && parts.iter().all(|it| self.precedes(it, node));
        let spread = may_join.then(|| parts.iter().map(|part| part.spread(&differing)).collect_vec());
        let spread = spread.filter(|spread| 2.0 * cost(spread) < cost(&hull));
        let pieces = spread.as_deref().unwrap_or(&hull);
        let value = are_within(pieces, &whole, NARROW).then(|| self.compute(node, &joined(pieces)))??;

        let mut done = Size::ZERO;
        for (number, Request { part, read, result }) in requests.iter().enumerate() {
            let (mut value, mut outer) = (result.map_or(value, |index| value.get(index)), &hull[0]);
            if let Some(piece) = spread.as_ref().map(|spread| &spread[number]) {
                let mut runs = value.sizes().iter().map(|&size| Run::contiguous(0, size)).collect_vec();
                runs[0] = Run::contiguous(done, piece.windows);
                (done, outer) = (done + piece.windows, &parts[number]);
                value = outer.unspread(&differing, value.slice(&runs));
            }
            read.replace_by(arranged(within(part, outer, value), *read));
        }
        Some(())
    }

    /// Whether the starts of a part are known to be computed without a value.
    fn precedes(&mut self, part: &Part<'r>, node: Value<'r>) -> bool {
        for value in self.graph.values_from(self.latest.len()) {
            let inherited = value.operands.iter().map(|operand| self.latest[operand.position()]).max().unwrap_or(0);
            self.latest.push(if parts::may_narrow(value) { value.position() + 1 } else { inherited });
        }
        part.spans
            .iter()
            .all(|span| !matches!(span, Span::At(start, _) if self.latest[start.position()] > node.position()))
    }
}

/// All the windows of some parts whose sizes are the same.
fn joined<'r>(parts: &[Part<'r>]) -> Part<'r> {
    let (first, graph) = (&parts[0], parts[0].graph);
    let span = |(axis, &span): (usize, &Span<'r>)| {
        let starts = parts.iter().map(|part| part.spans[axis].start(graph)).zip(parts);
        let starts = starts.map(|(start, part)| start.broadcast(&[part.windows], &[0][..start.rank()]));
        let is_common = parts.len() == 1 || !span.varies() && parts.iter().all(|part| part.spans[axis] == span);
        if is_common { span } else { Span::At(graph.concatenate(&starts.collect_vec(), 0), span.size()) }
    };
    let windows = parts.iter().fold(Size::ZERO, |count, part| count + part.windows);
    Part { windows, ..first.with(first.spans.iter().enumerate().map(span)) }
}

/// The value of a part, from that of one that has on each axis the same span or all of it.
fn within<'r>(part: &Part<'r>, outer: &Part<'r>, value: Value<'r>) -> Value<'r> {
    let spans = izip!(&part.spans, &outer.spans)
        .map(|(&span, &outer)| if span == outer { Span::whole(span.size()) } else { span });
    let inner = part.with(spans);
    if outer.windows.is(1) {
        return inner.read(value.reshape(&outer.sizes()[1..]));
    }
    let own = match inner.spans.iter().any(|span| span.varies()) {
        true => Span::At(part.graph.iota(hlolift_ir::ElementType::S64, &[part.windows], 0), Size::ONE),
        false => Span::whole(part.windows),
    };
    inner.with([own].into_iter().chain(inner.spans.clone())).distinct().read(value).reshape(&part.sizes())
}

/// The value of a part, with its axes as a read of it has them.
fn arranged<'r>(value: Value<'r>, read: Value<'r>) -> Value<'r> {
    let order = windows_first(read);
    value.reshape(&pick(&read.sizes(), &order)).place_axes(&order)
}

/// The axes of a read, in the order of those of its part's value.
fn windows_first(read: Value) -> Vec<usize> {
    let window = if let Op::Gather(gather) = read.op { &gather.dimensions.window_dims[..] } else { &[] };
    [&other_axes(read.rank(), &[window])[..], window].concat()
}
