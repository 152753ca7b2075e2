//! Stacked outputs of which only a few rows are read.

use std::ops::Range;

use hlolift_ir::{Computation, Dim, InstructionId as Id, Op, Shape};
use itertools::Itertools;

use super::uses::Needs;
use super::{Loop, Site, element_shapes, parameter_element, rewrite_loops, with_state};
use crate::query::{is_static_array, use_counts};
use crate::rewriter::{Run, Runs, Value};

/// A stack is narrowed if at most one row in this many is read.
const NARROW: usize = 4;

pass! {
    /// Has a loop that writes a row of an array on each trip, and never reads it, keep only the rows that its caller reads.
    ///
    /// ```text
    /// while i < 1000:                  while i < 1000:
    ///   ys[i] = f(x)            =>       y = i == 999 ? f(x) : y
    /// ROOT ys[999]                     ROOT y
    /// ```
    pub NarrowStacks, "narrow-stacks", "keeps only the rows of a loop's stacked output that are read",
    |module| rewrite_loops(module, plan, |stacks, node| narrow(stacks, node))
}

struct Stack {
    place: usize,
    /// The instruction of the body that writes a row.
    write: Id,
    /// The rows that are kept.
    rows: Range<usize>,
}

fn plan(site: &Site) -> Option<Vec<Stack>> {
    let (Loop { condition, body, next, .. }, rows) = (site.as_loop()?, sliced_rows(site)?);
    let (uses, mut tested) = (use_counts(body), Needs::new(condition, site.effects));
    let readers = body.iter().filter_map(|(id, _)| parameter_element(body, id)).counts();
    tested.require(condition.root());
    let tested = tested.elements();
    let stack = |(place, rows): (usize, Range<usize>)| {
        let write = &body[next[place]];
        let (Op::DynamicUpdateSlice, &[target, row, _, ..]) = (&write.op, &write.operands[..]) else { return None };
        let is_only_written = parameter_element(body, target) == Some(place)
            && [readers[&place], uses[target], uses[next[place]]] == [1; 3]
            && !tested.contains(&place);
        let shapes = [&write.shape, &body[target].shape, &site.caller[site.as_loop()?.initial[place]].shape];
        let is_row = is_static_array(&body[row].shape) && body[row].shape.as_array()?.dims[0] == Dim::Fixed(1);
        let is_plain =
            is_row && shapes.iter().all(|&shape| is_static_array(shape) && shape == site.result_shape(place));
        let is_narrow = is_plain && (1..=write.shape.as_array()?.dims[0].fixed()? / NARROW).contains(&rows.len());
        (is_only_written && is_narrow).then_some(Stack { place, write: next[place], rows })
    };
    let is_taken_apart = uses[body.parameters()[0]] == readers.values().sum();
    Some(rows.into_iter().filter_map(stack).collect_vec()).filter(|stacks| is_taken_apart && !stacks.is_empty())
}

/// The elements of the result that the caller only takes slices of, with the rows that those span, if there are any.
fn sliced_rows(&Site { caller, id: site, .. }: &Site) -> Option<Vec<(usize, Range<usize>)>> {
    let place = |x: Id| match caller[x].op {
        Op::GetTupleElement(place) if caller[x].operands[0] == site => Some(place),
        _ => None,
    };
    let mut spans = vec![(usize::MAX, 0); element_shapes(&caller[site].shape).len()];
    let uses = caller.iter().flat_map(|(_, user)| user.operands.iter().map(move |&operand| (&user.op, operand)));
    for (op, operand) in uses.chain([(&Op::Tuple, caller.root())]) {
        match (op, place(operand)) {
            (Op::Slice(axes), Some(place)) if !axes.is_empty() => {
                spans[place] = (spans[place].0.min(axes[0].start), spans[place].1.max(axes[0].limit));
            }
            (_, Some(place)) => spans[place] = (0, usize::MAX),
            (Op::GetTupleElement(_), _) => {}
            _ if operand == site => return None,
            _ => {}
        }
    }
    let rows = spans.into_iter().map(|(start, limit)| start..limit).enumerate();
    Some(rows.filter(|(_, rows)| !rows.is_empty() && rows.end != usize::MAX).collect_vec())
        .filter(|rows| !rows.is_empty())
}

fn narrow<'r>(stacks: &[Stack], node: Value<'r>) -> Value<'r> {
    let each = |state: Value<'r>, change: &dyn Fn(&Stack, Value<'r>) -> Value<'r>| {
        let mut elements = state.elements();
        stacks.iter().for_each(|stack| elements[stack.place] = change(stack, elements[stack.place]));
        state.graph.tuple(&elements)
    };
    let pack = |state| each(state, &|stack, whole| whole.slice(&stack.runs(whole)));
    let unpack = |state, _: &Shape| each(state, &|stack, kept| stack.padded(kept, node.operands[0].get(stack.place)));
    let initial = pack(node.operands[0]);
    let reshape = |shape: &Shape| {
        let mut shapes = element_shapes(shape).to_vec();
        stacks.iter().for_each(|stack| shapes[stack.place] = initial.get(stack.place).shape.clone());
        Shape::tuple(shapes)
    };
    with_state(node, initial, reshape, unpack, |body: &'r Computation, old, state| {
        pack(old.graph.splice_with(body, &[old], |id, write| {
            let stack = stacks.iter().find(|stack| stack.write == id)?;
            Some(stack.padded(stack.written(state.get(stack.place), write), write))
        }))
    })
}

impl Stack {
    /// Where the kept rows are in the whole.
    fn runs<'r>(&self, whole: Value<'r>) -> Runs<'r> {
        let mut runs: Runs = whole.sizes().iter().map(|&size| Run::contiguous(0, size)).collect();
        runs[0] = Run::contiguous(self.rows.start, self.rows.len());
        runs
    }

    /// The kept rows among zeros. Each slice of that finds them again.
    fn padded<'r>(&self, kept: Value<'r>, whole: Value<'r>) -> Value<'r> {
        kept.embed(&self.runs(whole), &whole.sizes(), kept.graph.splat(kept.element(), 0, &[]))
            .expect("the sizes are static")
    }

    /// The kept rows after a write to the whole.
    fn written<'r>(&self, kept: Value<'r>, write: Value<'r>) -> Value<'r> {
        let (graph, row) = (kept.graph, write.operands[1]);
        let start = |(axis, start): (usize, &Value<'r>)| start.clamped(graph.scalar(write.size(axis) - row.size(axis)));
        let mut starts = write.operands[2..].iter().enumerate().map(start).collect_vec();
        let wanted = starts[0] - self.rows.start as i64;
        starts[0] = wanted.clamped(graph.scalar(self.rows.len() - 1));
        kept.dynamic_update_slice(
            starts[0].equals(wanted).select(row, kept.dynamic_slice(&starts, &row.sizes())),
            &starts,
        )
    }
}
