//! `prune-state`: a loop carries only what changes or is needed, and only once.
//!
//! ```text
//! (i, j, x, k, n) = (0, 0, a, 2, 0)                    (i, x) = (0, a)
//! while i < 100:                                 =>    while i < 100:
//!   (i + 1, j + 1, f(x, j) * k, k, n + x)                (i + 1, f(x, i) * 2)
//! ROOT x                                               ROOT x
//! ```

use hlolift_ir::{BinaryOp, Computation, InstructionId as Id, Op, Shape};
use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use super::uses::{Needs, copy_pattern, is_pattern};
use super::{Loop, Site, element_shapes, parameter_element, parameter_shape, placeholder, subset, with_state};
use crate::query::is_exact_array;
use crate::rewriter::Value;

pub(super) struct Plan {
    slots: Vec<Slot>,
    /// The places of the old state that make up the new one.
    kept: Vec<usize>,
}

/// One element of the old state.
#[derive(Clone, Copy)]
struct Slot {
    source: Source,
    /// Whether it ends as it began.
    is_invariant: bool,
}

/// Where the body finds an element.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Source {
    /// In this place of the old state: its own, or an earlier one that is always equal to it.
    Place(usize),
    /// It is always this constant of the caller.
    Pattern(Id),
}

/// How an element changes. Two that start equal and change alike stay equal.
#[derive(PartialEq, Eq, Hash)]
enum Update {
    Stays,
    Adds(Id),
    Becomes(Id),
}

pub(super) fn plan(site: &Site<'_>, is_read: &[bool]) -> Option<Plan> {
    let the_loop @ Loop { condition, body, initial, next } = site.as_loop()?;
    // Any other element has its sizes checked on every trip.
    let is_settled = |place: usize| {
        let seen = [condition, body].map(|it| &element_shapes(parameter_shape(it))[place]);
        let values = [&site.caller[initial[place]].shape, &body[next[place]].shape, site.result_shape(place)];
        values.into_iter().chain(seen).all(|shape| is_exact_array(shape) && shape == values[0])
    };
    let mut firsts = FxHashMap::default();
    let slot = |place: usize| {
        if !is_settled(place) {
            return Slot { source: Source::Place(place), is_invariant: false };
        }
        let update = update(site, &the_loop, place);
        let is_invariant = update == Update::Stays;
        let source = match is_invariant && is_pattern(site, initial[place]) {
            true => Source::Pattern(initial[place]),
            false => Source::Place(*firsts.entry((initial[place], update)).or_insert(place)),
        };
        Slot { source, is_invariant }
    };
    let slots: Vec<Slot> = (0..initial.len()).map(slot).collect();

    // An element is live if the caller, the condition or a side effect needs it, or a live element's update does.
    let [mut tested, mut needs] = [condition, body].map(|it| Needs::new(it, site.effects));
    tested.require(condition.root());
    let is_result = |&place: &usize| is_read[place] && !slots[place].is_invariant || !is_settled(place);
    let mut pending: Vec<usize> =
        (0..slots.len()).filter(is_result).chain(tested.elements()).chain(needs.elements()).collect();
    let mut is_live = vec![false; slots.len()];
    while let Some(place) = pending.pop() {
        if let Source::Place(place) = slots[place].source
            && !std::mem::replace(&mut is_live[place], true)
        {
            needs.require(next[place]);
            pending.extend(needs.elements());
        }
    }
    let kept: Vec<usize> = (0..slots.len()).filter(|&place| is_live[place]).collect();
    let reads_an_invariant = slots.iter().zip(is_read).any(|(slot, &is_read)| is_read && slot.is_invariant);
    (kept.len() < slots.len() || reads_an_invariant).then_some(Plan { slots, kept })
}

fn update(site: &Site<'_>, &Loop { body, initial, next, .. }: &Loop<'_>, place: usize) -> Update {
    let is_current = |x: Id| parameter_element(body, x) == Some(place);
    match (&body[next[place]].op, &body[next[place]].operands[..]) {
        _ if is_current(next[place]) => Update::Stays,
        (constant @ Op::Constant(_), _) if *constant == site.caller[initial[place]].op => Update::Stays,
        (Op::Binary(BinaryOp::Add), &[current, step]) if is_current(current) => Update::Adds(step),
        _ => Update::Becomes(next[place]),
    }
}

impl Plan {
    pub fn apply<'r>(&self, caller: &'r Computation, node: Value<'r>) -> Value<'r> {
        let (initial, kept) = (node.operands[0], &self.kept);
        let unpack = |state: Value<'r>, shape: &Shape| {
            let element = |(slot, shape): (&Slot, _)| match slot.source {
                Source::Pattern(pattern) => copy_pattern(state.graph, caller, pattern),
                Source::Place(place) => {
                    kept.binary_search(&place).map_or_else(|_| placeholder(state.graph, shape), |it| state.get(it))
                }
            };
            state.graph.tuple(&izip!(&self.slots, element_shapes(shape)).map(element).collect_vec())
        };
        let step = |body, old: Value<'r>, _| old.graph.splice(body, &[old]).subset(kept);
        let last = with_state(node, initial.subset(kept), |shape| subset(shape, kept), unpack, step);
        let results = self
            .slots
            .iter()
            .enumerate()
            .map(|(place, slot)| if slot.is_invariant { initial } else { last }.get(place));
        node.graph.tuple(&results.collect_vec())
    }
}
