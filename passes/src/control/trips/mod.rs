//! Work in a counted loop that does not wait for the trip before.

mod across;
mod plan;

use hlolift_ir::ElementType::S64;
use hlolift_ir::{ArrayShape, Direction, Op, Shape};
use itertools::{Itertools, izip};
use slotmap::SecondaryMap;

use self::plan::Plan;
use super::{parts, rewrite_loops};
use crate::rewriter::Value;

pass! {
    /// Computes what depends on the counter alone for many trips at once, as `vmap` would, so that it has vectors and threads.
    ///
    /// ```text
    /// while i < 1000:                      t = sin(x[iota(1000)])
    ///   s = s / 2 + sin(x[i])      =>      while i < 1000:
    ///                                        s = s / 2 + t[i]
    /// ```
    ///
    /// That is all of a `lax.map`, the random numbers of a sampler, and the product of an RNN's inputs and weights. A long
    /// loop does it for one chunk of its trips at a time.
    pub BatchTrips, "batch-trips", "computes what depends on a loop's counter alone for many trips at once",
    |module| rewrite_loops(module, Plan::of, Plan::apply)
}

impl Plan {
    fn apply<'r>(&self, node: Value<'r>) -> Value<'r> {
        let (graph, initial) = (node.graph, node.operands[0]);
        if self.chunks == 1 {
            return self.chunk(node, initial);
        }
        let body = graph.computation("chunk", std::slice::from_ref(node.shape), |_, state| self.chunk(node, state[0]));
        node.with(Op::While { condition: parts(node)[0], body }, &[initial])
    }

    /// The state of a loop after the next chunk of its trips.
    fn chunk<'r>(&self, node: Value<'r>, state: Value<'r>) -> Value<'r> {
        let (graph, body) = (state.graph, node.graph.rewriter.computation(parts(node)[1]));
        let (own, tables) = (state.elements(), self.tables(body, state));
        let initial = graph.tuple(&[&own[..], &[graph.splat(S64, 0, &[])], &tables].concat());
        let condition = graph.computation("more", std::slice::from_ref(initial.shape), |graph, state| {
            let operands = [state[0].get(own.len()), graph.splat(S64, self.across.trips as i128, &[])];
            let less = Op::Compare { direction: Direction::Lt, total_order: false };
            graph.add_shaped(less, &operands, Shape::from(ArrayShape::scalar(hlolift_ir::ElementType::Pred)))
        });
        // Inside, the counter's place keeps its value at the start of the chunk.
        let trip = graph.computation(&body.name, std::slice::from_ref(initial.shape), |graph, state| {
            let mut old = state[0].elements();
            let (tables, number, first) =
                (old.split_off(own.len() + 1), old.remove(own.len()), old[self.counter.index]);
            old[self.counter.index] = self.counter_after(first, number);
            let passed: SecondaryMap<_, _> = izip!(self.passed.iter().copied(), tables.iter().copied()).collect();
            let row = |id, value: Value<'r>| {
                let table = *passed.get(id)?;
                let mut starts = vec![graph.splat(S64, 0, &[]); table.rank()];
                starts[0] = number;
                Some(table.dynamic_slice(&starts, &[&[1.into()], &value.sizes()[..]].concat()).reshape(&value.sizes()))
            };
            let mut next = graph.splice_with(body, &[graph.tuple(&old)], row).elements();
            next[self.counter.index] = first;
            graph.tuple(&[&next[..], &[number + 1], &tables].concat())
        });
        let mut last = initial.with(Op::While { condition, body: trip }, &[initial]).elements();
        last[self.counter.index] =
            self.counter_after(own[self.counter.index], graph.splat(S64, self.across.trips as i128, &[]));
        graph.tuple(&last[..own.len()])
    }

    /// Each value that is passed in, with a row for each trip of the chunk.
    fn tables<'r>(&self, body: &'r hlolift_ir::Computation, state: Value<'r>) -> Vec<Value<'r>> {
        let (graph, mut elements, trips) = (state.graph, state.elements(), [self.across.trips.into()]);
        elements[self.counter.index] =
            self.counter_after(elements[self.counter.index].fill(&trips), graph.iota(S64, &trips, 0));
        let values = self.across.splice(body, &self.moved, graph.tuple(&elements));
        self.passed.iter().map(|&id| self.across.by_rows(values[id])).collect_vec()
    }

    fn counter_after<'r>(&self, first: Value<'r>, trips: Value<'r>) -> Value<'r> {
        first + (trips * self.counter.step).convert(first.element())
    }
}
