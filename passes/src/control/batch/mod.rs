//! Loops over a batch of independent members, as `vmap` makes them.

mod axes;
mod finished;
mod tile;

use std::cmp::Reverse;

use hlolift_ir::ElementType::S64;
use hlolift_ir::analysis::is_invariant;
use hlolift_ir::{ArrayShape, Axes, Computation, InstructionId, Module, Op, Result, Shape};
use itertools::{Itertools, izip};
use rustc_hash::{FxHashMap, FxHashSet};

use self::axes::{Batch, Links};
use self::tile::Tile;
use crate::rewriter::{Size, Value, rewrite_module};
use crate::simplify::Rules;

pass! {
    /// Takes a tile of a loop's batch through all its trips before the next, so that its state stays in the cache.
    ///
    /// ```text
    /// while(state)  =>  scan(start -> while(state[start..start + tile]))
    /// ```
    ///
    /// The `scan` hands nothing from one tile to the next, so threads share it. A tile ends when its own members have.
    pub TileBatches, "tile-batches", "runs a loop over a batch one tile at a time", run
}

/// The elements of a tile's widest array. A few such arrays fit the first cache.
const TILE_ELEMENTS: f64 = 1024.0;
/// The members of a tile that fill the vectors, unless each is so wide that it does that alone.
const FEWEST_MEMBERS: usize = 32;
/// The most members that wait for the slowest among them.
const MOST_WAITING: usize = 128;
/// The tiles that keep a few threads equally busy.
const FEWEST_TILES: usize = 8;
/// The elements that a loop must compute to repay a change.
const LEAST_WORK: f64 = 100_000.0;
/// The most instructions of a loop that becomes one function.
const LARGEST_BODY: usize = 2000;

fn run(module: &mut Module) -> Result<bool> {
    if !crate::query::instructions(module).any(|(_, it)| matches!(it.op, Op::While { .. })) {
        return Ok(false);
    }
    rewrite_module(module, Rules::NONE, |rewriter| {
        let mut tiled = FxHashSet::default();
        Ok(rewriter.callers_first(|id| {
            let (module, caller) = (rewriter.module(), rewriter.computation(id));
            let is_inside = tiled.contains(&id);
            let loops = caller.iter().filter(|(_, it)| !is_inside && matches!(it.op, Op::While { .. }));
            let plans: FxHashMap<_, _> =
                loops.filter_map(|(id, _)| Some((id, Plan::of(&module, caller, id)?))).collect();
            drop(module);
            let has_changed = !plans.is_empty()
                && rewriter.rebuild(id, |graph, old| {
                    graph.splice_with(old, &[], |id, node| Some(plans.get(&id)?.apply(node)))
                });
            // The loops inside a tile are left as they are.
            let within =
                rewriter.computation(id).iter().filter(|(_, it)| is_inside || matches!(it.op, Op::Scan { .. }));
            tiled.extend(within.flat_map(|(_, it)| it.op.computations()));
            has_changed
        }))
    })
}

struct Plan {
    links: Links,
    batch: Batch,
    /// The members of a tile.
    members: usize,
}

impl Plan {
    fn of(module: &Module, caller: &Computation, id: InstructionId) -> Option<Self> {
        let Op::While { body, .. } = caller[id].op else { return None };
        let has_members = caller[id].shape.arrays().iter().any(|it| it.count() >= Some(2 * FEWEST_MEMBERS));
        let links =
            (has_members && module[body].order().len() <= LARGEST_BODY).then(|| Links::of(module, caller, id))??;
        let batch = links.batch().filter(|batch| batch.work[0] >= LEAST_WORK)?;
        let is_wide = batch.width >= 2.0 * FEWEST_MEMBERS as f64 && 2.0 * batch.thin_work < batch.work[0];
        let fewest = if is_wide && batch.members < FEWEST_TILES * FEWEST_MEMBERS { 1 } else { FEWEST_MEMBERS };
        let most = if links.trips.is_some() { usize::MAX } else { MOST_WAITING };
        let wanted = ((TILE_ELEMENTS / batch.width) as usize).min(batch.members / FEWEST_TILES).min(most).max(fewest);
        // Equal tiles need only one copy of the loop, and whole vectors no tail.
        let granule = |members: usize| members.trailing_zeros().min(fewest.ilog2().min(4));
        let even = (wanted.div_ceil(2).max(fewest)..=2 * wanted)
            .filter(|members| batch.members % members == 0 && granule(*members) + 1 >= granule(0));
        let members =
            even.max_by_key(|&it| (granule(it), Reverse(it.abs_diff(wanted)))).unwrap_or(wanted / fewest * fewest);

        // Each tile computes again what has no batch, and the state is copied in and out.
        let (tiles, [own, shared]) = (batch.members / members, batch.work);
        let copied = |axes: &Axes| links.count(axes) * if links.position(&batch, axes).is_some() { 1.0 } else { 0.0 };
        let overhead = shared * tiles as f64 + links.state.iter().map(copied).sum::<f64>();
        (tiles >= if fewest == 1 { FEWEST_TILES } else { 2 } && 4.0 * overhead <= own).then_some(Self {
            links,
            batch,
            members,
        })
    }

    fn apply<'r>(&self, node: Value<'r>) -> Value<'r> {
        let (graph, initial) = (node.graph, node.operands[0].elements());
        let Op::While { body, .. } = *node.op else { unreachable!("only a loop has a plan") };
        let (tiles, rest) = (self.batch.members / self.members, self.batch.members % self.members);
        let is_changed = |&place: &usize| !is_invariant(graph.rewriter.computation(body), place);
        let changed = (0..initial.len()).filter(is_changed).collect_vec();
        // An array that is filled with one number is made anew by each tile.
        let sources = initial.iter().map(|it| it.as_fill().unwrap_or(*it)).collect_vec();
        let run = |members: usize, start: Value<'r>, sources: &[Value<'r>]| {
            let tile = Tile { links: &self.links, batch: &self.batch, members };
            let state = izip!(sources, &initial, &self.links.state)
                .map(|(&source, whole, axes)| tile.cut(source, whole, axes, start));
            let state = tile.repeat(node.op, &state.collect_vec(), start);
            changed.iter().map(|&place| state[place]).collect_vec()
        };

        let starts = graph.iota(S64, &[tiles.into()], 0) * self.members as i64;
        let parameters =
            [Shape::from(ArrayShape::scalar(S64))].into_iter().chain(sources.iter().map(|it| it.shape.clone()));
        let to_apply = graph.computation("tile", &parameters.collect_vec(), |graph, parameters| {
            graph.tuple(&[&run(self.members, parameters[0], &parameters[1..]), &parameters[1..]].concat())
        });
        let scan = Op::Scan { dimension: 0, num_carries: sources.len(), is_reverse: false, to_apply };
        let stacks = graph.add(scan, &[&[starts], &sources[..]].concat());
        let last = (rest > 0).then(|| run(rest, graph.splat(S64, (tiles * self.members) as i128, &[]), &sources));

        let mut results = initial.clone();
        for (number, &place) in changed.iter().enumerate() {
            let (stack, mut sizes) = (stacks.get(number), initial[place].sizes());
            results[place] = match self.links.position(&self.batch, &self.links.state[place]) {
                None => {
                    stack.block(&vec![0.into(); stack.rank()], &[&[Size::from(1)], &sizes[..]].concat()).reshape(&sizes)
                }
                Some(axis) => {
                    sizes[axis] = (tiles * self.members).into();
                    let joined = stack.transpose((1..=axis).chain([0]).chain(axis + 1..stack.rank())).reshape(&sizes);
                    last.as_ref().map_or(joined, |last| graph.concatenate(&[joined, last[number]], axis))
                }
            };
        }
        graph.tuple(&results)
    }
}
