//! Gathers large stages into groups that run tile by tile.
//!
//! A group stays open while later stages join it, and runs when something needs its results in
//! another order. In a softmax, the maximum, the exponential, the sum and the quotient are aligned on
//! the rows, so each thread takes a few rows through all four while they are in its cache.

use hlolift_ir::{Dim, Op};
use smallvec::SmallVec;

use super::fusion::Graph;
use super::reads::{is_splittable, kept_axes, long_axes, tile_limit};
use super::role::{Role, dims, estimate, first_array};
use super::{Group, Stage, Step};
use crate::Target;
use crate::cost::LARGEST_TILE;

const MOST_OPEN_GROUPS: usize = 8;
const MOST_STAGES: usize = 256;

struct OpenGroup {
    stages: Vec<usize>,
    /// The most axes on which all the stages can be cut.
    limit: usize,
    /// The position of the largest array that a stage walks.
    widest: usize,
}

struct Grouper<'a> {
    graph: Graph<'a>,
    target: Target,
    /// For each stage, the other values that it stores.
    also_stored: Vec<SmallVec<[usize; 2]>>,
    /// For each reader, the stored values that it reads, and on how many axes it is aligned with each.
    inputs: Vec<SmallVec<[(usize, usize); 2]>>,
    open: Vec<OpenGroup>,
    steps: Vec<Step>,
}

pub(super) fn steps(graph: Graph, target: Target) -> Vec<Step> {
    let count = graph.nodes.len();
    let has_large = graph.nodes.iter().any(|node| is_large(target, node.dims()));
    let mut also_stored = vec![SmallVec::new(); count];
    let mut inputs = vec![SmallVec::new(); if has_large { count } else { 0 }];
    for (position, node) in graph.nodes.iter().enumerate() {
        if let Some(host) = node.stage.filter(|&host| host != position) {
            also_stored[host].push(position);
        }
        if has_large {
            node.contexts.iter().for_each(|context| inputs[context.reader].push((position, context.aligned)));
        }
    }
    let mut grouper =
        Grouper { graph, target, also_stored, inputs, open: Vec::new(), steps: Vec::with_capacity(count) };
    for position in 0..count {
        if has_large {
            grouper.visit(position);
        } else {
            grouper.define(position);
            if grouper.graph.nodes[position].stage == Some(position) {
                grouper.steps.push(Step::Store(grouper.stage(position)));
            }
        }
    }
    grouper.close(|_, _| true);
    grouper.steps
}

fn is_large(target: Target, dims: &[Dim]) -> bool {
    estimate(dims) >= target.large_array() || dims.iter().any(|dim| dim.bound().is_none())
}

impl Grouper<'_> {
    fn define(&mut self, position: usize) {
        self.steps.push(Step::Define(self.graph.nodes[position].id, self.graph.nodes[position].role));
    }

    fn stage(&self, position: usize) -> Stage {
        [&position].into_iter().chain(&self.also_stored[position]).map(|&it| self.graph.nodes[it].id).collect()
    }

    fn visit(&mut self, position: usize) {
        let node = &self.graph.nodes[position];
        let is_stage = node.stage == Some(position);
        let may_update = matches!(node.instruction.op, Op::DynamicUpdateSlice | Op::Scatter { .. } | Op::While { .. });
        // Scalars and sizes are read as soon as their user is defined.
        self.close(|this, group| {
            may_update || this.alignment(group, position).is_some_and(|axes| axes == 0 || !is_stage)
        });
        self.define(position);
        if is_stage {
            self.place(position);
        }
    }

    /// Puts a stage in a group with what it reads, or with a stage that reads the same, or on its own.
    fn place(&mut self, position: usize) {
        let (widest, limit) = self.space(position);
        let mut joined = OpenGroup { stages: Vec::new(), limit, widest };
        let mut at = 0;
        while let Some(group) = self.open.get(at) {
            let is_input = self.alignment(group, position);
            let shared = is_input.or_else(|| self.shared_input(group, position));
            match shared.and_then(|axes| self.merged(group, &joined, axes)) {
                Some(merged) => {
                    joined = merged;
                    self.open.remove(at);
                }
                None if is_input.is_some() => {
                    let group = self.open.remove(at);
                    self.emit(group);
                }
                None => at += 1,
            }
        }
        let is_alone = joined.stages.is_empty();
        joined.stages.push(position);
        if is_alone && (limit == 0 || !is_large(self.target, self.graph.nodes[widest].dims())) {
            return self.steps.push(Step::Store(self.stage(position)));
        }
        self.open.push(joined);
        if self.open.len() > MOST_OPEN_GROUPS {
            let oldest = self.open.remove(0);
            self.emit(oldest);
        }
    }

    /// The array whose leading axes a stage walks, and on how many of them it can be cut.
    fn space(&self, position: usize) -> (usize, usize) {
        let node = &self.graph.nodes[position];
        if let (Op::Reduce { dimensions, .. }, Role::Written { .. }) = (&node.instruction.op, node.role) {
            let input = self.graph.positions[node.instruction.operands[0]];
            let input_dims = self.graph.nodes[input].dims();
            if is_splittable(self.graph.module, self.graph.computation, node.instruction) {
                return (input, long_axes(input_dims).count());
            } else if let kept @ 1.. = kept_axes(node.dims(), input_dims, dimensions) {
                return (input, kept);
            }
        }
        (position, tile_limit(self.graph.computation, node.instruction, node.role))
    }

    /// On how many axes a stage's result is aligned with what the stage walks.
    fn finished_axes(&self, stage: usize) -> usize {
        match (self.space(stage), &self.graph.nodes[stage].instruction.op) {
            ((input, _), Op::Reduce { dimensions, .. }) if input != stage => {
                kept_axes(self.graph.nodes[stage].dims(), self.graph.nodes[input].dims(), dimensions)
            }
            ((_, limit), _) => limit,
        }
    }

    /// On how many axes a reader is aligned with all that it reads from a group, if it reads anything.
    fn alignment(&self, group: &OpenGroup, reader: usize) -> Option<usize> {
        let alignment = |&(input, aligned): &(usize, usize)| {
            let stage = self.graph.nodes[input].stage.filter(|stage| group.stages.binary_search(stage).is_ok())?;
            Some(aligned.min(self.finished_axes(stage)))
        };
        self.inputs[reader].iter().filter_map(alignment).min()
    }

    /// On how many axes a reader and a stage of a group are both aligned with one large input.
    fn shared_input(&self, group: &OpenGroup, reader: usize) -> Option<usize> {
        let size = |position: usize| estimate(self.graph.nodes[position].dims());
        let large = self.inputs[reader].iter().filter(|&&(input, _)| 2.0 * size(input) >= size(group.widest));
        let theirs = || group.stages.iter().rev().take(16).flat_map(|&stage| &self.inputs[stage]);
        large.flat_map(|&(input, ours)| theirs().filter(move |it| it.0 == input).map(move |it| ours.min(it.1))).max()
    }

    /// Two groups as one, unless that makes the tiles too large or too few.
    fn merged(&self, a: &OpenGroup, b: &OpenGroup, aligned: usize) -> Option<OpenGroup> {
        let size = |position: usize| estimate(self.graph.nodes[position].dims());
        let (limit, widest) =
            (a.limit.min(b.limit).min(aligned), if size(a.widest) >= size(b.widest) { a } else { b }.widest);
        let tiles = self.tiles(widest, limit);
        let is_good = limit > 0 && tiles >= 4.0 && size(widest) / tiles <= LARGEST_TILE;
        (is_good && a.stages.len() + b.stages.len() < MOST_STAGES).then(|| OpenGroup {
            stages: itertools::merge(&a.stages, &b.stages).copied().collect(),
            limit,
            widest,
        })
    }

    /// How many indices the first `depth` axes of an array have.
    fn tiles(&self, position: usize, depth: usize) -> f64 {
        let dims = self.graph.nodes[position].dims();
        estimate(long_axes(dims).take(depth).map(|axis| &dims[axis]))
    }

    fn close(&mut self, must_run: impl Fn(&Self, &OpenGroup) -> bool) {
        while let Some(at) = self.open.iter().position(|group| must_run(self, group)) {
            let group = self.open.remove(at);
            self.emit(group);
        }
    }

    fn emit(&mut self, OpenGroup { stages, limit, widest }: OpenGroup) {
        let nodes = &self.graph.nodes;
        // On its own, a loop nest shares itself between threads, and so does a product.
        if let [only] = stages[..] {
            let instruction = nodes[only].instruction;
            let needs_tiles =
                matches!(instruction.op, Op::SelectAndScatter { .. } | Op::DynamicSelectAndScatter { .. })
                    || is_splittable(self.graph.module, self.graph.computation, instruction);
            if !needs_tiles {
                return self.steps.push(Step::Store(self.stage(only)));
            }
        }
        let is_local = |&position: &usize| {
            let node = &nodes[position];
            let is_inside = |reader| stages.binary_search(reader).is_ok();
            !node.is_needed_whole && !node.contexts.is_empty() && node.contexts.iter().all(|it| is_inside(&it.reader))
        };
        let stored = stages.iter().flat_map(|stage| [stage].into_iter().chain(&self.also_stored[*stage])).copied();
        let local: Vec<_> = stored.filter(is_local).map(|position| nodes[position].id).collect();

        let shape = &nodes[widest].instruction.shape;
        let bytes = first_array(shape).map_or(4, |array| array.element.bytes().max(4));
        let only_reduces = stages.iter().all(|&stage| self.space(stage).0 != stage);
        let mut tile_elements = if only_reduces { 8 } else { 1 } * self.target.tile_bytes() / bytes;
        let transposes = stages.iter().any(|&stage| nodes[stage].transposes);
        if transposes {
            let rows = self.target.line_elements() as usize;
            let row = estimate(dims(shape).last()).min(LARGEST_TILE / rows as f64);
            tile_elements = tile_elements.max(rows * row as usize);
        }
        let size = estimate(dims(shape));
        let depth = (1..limit).find(|&depth| size / self.tiles(widest, depth) <= 2.0 * tile_elements as f64);
        let depth = depth.unwrap_or(limit);
        let is_split = |&&stage: &&usize| self.finished_axes(stage) < depth;
        self.steps.push(Step::Tile(Group {
            stages: stages.iter().map(|&stage| self.stage(stage)).collect(),
            local,
            split: stages.iter().filter(is_split).map(|&stage| nodes[stage].id).collect(),
            depth,
            widest: nodes[widest].id,
            tile_elements: tile_elements as i64,
            transposes,
            work: stages.iter().map(|&stage| nodes[stage].work).sum::<f64>() / size.max(1.0),
        }));
    }
}
