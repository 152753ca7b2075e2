//! Emits the loops of a schedule.
//!
//! A level is split where the conditions of its body change. In a stencil that leaves an interior in
//! which the ranges of the indices prove every guard, and a thin border that tests them.

use itertools::Itertools;

use super::{Body, sums};
use crate::build::{Affine, Builder, Hoist, Index, Indices, State};
use crate::cost::{HEAVY, LARGEST_SPLIT_NEST, MOST_SPLITS};
use crate::schedule::{BLOCK, Blocks, Condition, Level, Schedule, Span};

struct Nest<'a> {
    schedule: &'a Schedule,
    body: Body<'a>,
    index: Indices,
    splits_borders: bool,
}

/// A part of a level.
struct Segment {
    start: Affine,
    extent: Affine,
    standing: Standing,
    /// Whether the code inside it is at the border of this level or of an outer one.
    is_border: bool,
}

/// How the conditions of a level stand in a segment.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    AllHold,
    /// Each holds everywhere or nowhere.
    Decided,
    Open,
}

pub(super) fn emit(code: &mut Builder, schedule: &Schedule, state: &mut State, body: Body) {
    let split = schedule.levels.iter().filter(|level| !level.conditions.is_empty()).count();
    let splits_borders = schedule.size * 3_f64.powi(split as i32) <= LARGEST_SPLIT_NEST;
    let mut nest = Nest { schedule, body, index: schedule.origin.clone(), splits_borders };
    let all_hold = code.are_non_negative(schedule.preconditions.iter().cloned());
    *state = code.either(all_hold, Hoist::Arithmetic, |code, holds| {
        let mut state = state.clone();
        schedule.preconditions.iter().filter(|_| holds).for_each(|it| code.assume(it.clone()));
        // Sizes that fail a precondition are rare, and get the least code.
        nest.splits_borders &= holds;
        nest.level(code, 0, !holds, &mut state);
        state
    });
}

impl Nest<'_> {
    fn level(&mut self, code: &mut Builder, depth: usize, is_border: bool, state: &mut State) {
        let Some(level) = self.schedule.levels.get(depth) else { return (self.body)(code, &self.index, state) };
        let (start, extent) = (level.span.start.clone(), level.span.extent.clone());
        if level.conditions.is_empty() || is_border && !self.splits_borders {
            let standing = if level.conditions.is_empty() { Standing::AllHold } else { Standing::Open };
            return self.segment(code, depth, &Segment { start, extent, standing, is_border }, state);
        }
        let segments = static_segments(level).unwrap_or_else(|| interior_and_borders(code, level));
        for (start, end, standing) in segments {
            let is_border = is_border || standing != Standing::AllHold;
            self.segment(code, depth, &Segment { extent: end - &start, start, standing, is_border }, state);
        }
    }

    /// Covers a segment with vectors as wide as it has room for, and then with narrower ones.
    fn segment(&mut self, code: &mut Builder, depth: usize, segment: &Segment, state: &mut State) {
        let Schedule { ref levels, register, narrowest, size, has_loop, walk, .. } = *self.schedule;
        let level = &levels[depth];
        let lanes = match segment.standing {
            Standing::Open => 1,
            Standing::Decided if has_loop => 1,
            _ if segment.is_border && !has_loop => level.lanes.min(register),
            _ => level.lanes,
        };
        let room = code.bounds(&segment.extent).high.clamp(1, lanes.into());
        let lanes = if room < narrowest.into() { 1 } else { 1_u8 << room.ilog2() };
        let is_heavy = size > HEAVY || levels[depth + 1..].iter().any(|inner| !inner.is_unrolled);

        if let Some(extent) = segment.extent.as_constant()
            && let left @ 1.. = extent % i64::from(lanes)
            && walk.is_repeatable
            && !level.is_unrolled
        {
            // The last vector ends where the segment does, and so overlaps the one before.
            let width = i64::from(lanes);
            if is_heavy {
                return code.repeat(&(extent / width + 1).into(), Hoist::Everything, state, |code, step, state| {
                    let offset = code.min(&(step * width), &(extent - width).into());
                    self.visit(code, depth, segment, offset, lanes, state);
                });
            }
            self.run(code, depth, segment, 0.into(), lanes, state);
            let last = if left == 1 { 1 } else { (left as u8).next_power_of_two().max(narrowest) };
            return self.visit(code, depth, segment, (extent - i64::from(last)).into(), last, state);
        }
        if lanes == 1 {
            self.run(code, depth, segment, 0.into(), 1, state);
            return;
        }
        // Loads can leave a loop that is known to run.
        let vectors = code.quotient(&segment.extent, &i64::from(lanes).into());
        code.if_positive(&vectors, Hoist::Arithmetic, state, |code, state| {
            self.run(code, depth, segment, 0.into(), lanes, state);
        });
        // What the narrower loops need stays in their branch, so that it takes no registers from the widest.
        let done = vectors * i64::from(lanes);
        code.if_positive(&(&segment.extent - &done), Hoist::Nothing, state, |code, state| {
            if walk.is_repeatable && segment.extent.as_constant().is_none() {
                let narrower = |&width: &u8| (width > narrowest && !is_heavy).then(|| narrowest.max(width / 4));
                let widths = std::iter::successors(Some(register.min(lanes)), narrower).collect_vec();
                return self.overlap(code, depth, segment, &done, &widths, state);
            }
            // Each width is a copy of the body, unless the extent is static and leaves nothing for it.
            let is_free = segment.extent.as_constant().is_some();
            let is_worth =
                |&width: &u8| width == register || width < register && (is_free || width == narrowest && !is_heavy);
            let widths = (narrowest.ilog2()..lanes.ilog2()).rev().map(|power| 1 << power).filter(is_worth).chain([1]);
            widths.fold(done.clone(), |done, lanes| self.run(code, depth, segment, done, lanes, state));
        });
    }

    /// Finishes a segment with vectors, of which the last overlaps the one before. They are of the first of `widths`
    /// that it has room for. One that is too short for all takes scalars.
    fn overlap(
        &mut self,
        code: &mut Builder,
        depth: usize,
        segment: &Segment,
        done: &Affine,
        widths: &[u8],
        state: &mut State,
    ) {
        let Some((&lanes, narrower)) = widths.split_first() else {
            self.run(code, depth, segment, 0.into(), 1, state);
            return;
        };
        let (width, last) = (i64::from(lanes), &segment.extent - i64::from(lanes));
        let has_room = code.is_non_negative(&last);
        *state = code.either(has_room, Hoist::Nothing, |code, has_room| {
            let mut state = state.clone();
            if has_room {
                code.assume(last.clone());
                let count = code.quotient_up(&(&segment.extent - done), &width.into());
                code.repeat(&count, Hoist::Everything, &mut state, |code, step, state| {
                    let offset = code.min(&(step * width + done), &last);
                    let offset = code.index_below(&offset, &(&last + 1));
                    self.visit(code, depth, segment, offset, lanes, state);
                });
            } else {
                self.overlap(code, depth, segment, &0.into(), narrower, &mut state);
            }
            state
        });
    }

    /// Emits as many vectors as fit in a segment after `done` indices, and returns how many are done then.
    fn run(
        &mut self,
        code: &mut Builder,
        depth: usize,
        segment: &Segment,
        done: Affine,
        lanes: u8,
        state: &mut State,
    ) -> Affine {
        let width = i64::from(lanes);
        let count = code.quotient(&(&segment.extent - &done), &width.into());
        let Schedule { levels, blocks, .. } = self.schedule;
        let mut iterate = |code: &mut Builder, steps: Span, state: &mut State| {
            let mut visit = |code: &mut Builder, step: Affine, state: &mut State| {
                self.visit(code, depth, segment, &done + (step + &steps.start) * width, lanes, state);
            };
            match steps.extent.as_constant() {
                Some(count) if levels[depth].is_unrolled => (0..count).for_each(|step| visit(code, step.into(), state)),
                _ => code.repeat(&steps.extent, Hoist::Everything, state, visit),
            }
        };
        match blocks.as_ref().filter(|blocks| blocks.depth == depth) {
            Some(Blocks { trips, terms, .. }) => {
                let is_only_run = depth == 0 && levels[0].conditions.is_empty();
                let excess = if is_only_run { &count - *trips } else { terms - BLOCK };
                let is_long = code.is_non_negative(&(excess - 1));
                sums::in_blocks(code, (&count, *trips), is_long, state, iterate);
            }
            None => iterate(code, Span::new(0.into(), count.clone()), state),
        }
        done + count * width
    }

    fn visit(
        &mut self,
        code: &mut Builder,
        depth: usize,
        segment: &Segment,
        offset: Affine,
        lanes: u8,
        state: &mut State,
    ) {
        let level = &self.schedule.levels[depth];
        let index = Index::ramp(&segment.start + offset, 1, lanes);
        for Condition { coefficient, rest } in level.conditions.iter().filter(|_| segment.standing == Standing::AllHold)
        {
            code.assume(index.lane(if *coefficient > 0 { 0 } else { lanes - 1 }) * *coefficient + rest);
        }
        self.index[level.axis] = index;
        self.level(code, depth + 1, segment.is_border, state);
    }
}

/// The parts of a static level in each of which no condition changes, if they are few.
fn static_segments(level: &Level) -> Option<Vec<(Affine, Affine, Standing)>> {
    let start = level.span.start.as_constant()?;
    let end = start + level.span.extent.as_constant()?;
    let constant = |it: &Condition| Some((it.coefficient, it.rest.as_constant()?));
    let conditions = level.conditions.iter().map(constant).collect::<Option<Vec<_>>>()?;
    let change = |&(coefficient, rest): &(i64, i64)| {
        if coefficient > 0 { -rest.div_euclid(coefficient) } else { rest.div_euclid(-coefficient) + 1 }
            .clamp(start, end)
    };
    let edges = conditions.iter().map(change).chain([start, end]).sorted().dedup().collect_vec();
    let segment = |(start, end): (i64, i64)| {
        let all_hold = conditions.iter().all(|(coefficient, rest)| coefficient * start + rest >= 0);
        (start.into(), end.into(), if all_hold { Standing::AllHold } else { Standing::Decided })
    };
    (edges.len() <= MOST_SPLITS + 2).then(|| edges.into_iter().tuple_windows().map(segment).collect())
}

/// The part of a level in which every condition holds, and the parts before and after it.
fn interior_and_borders(code: &mut Builder, level: &Level) -> Vec<(Affine, Affine, Standing)> {
    let (start, end) = (level.span.start.clone(), &level.span.start + &level.span.extent);
    let (mut low, mut high) = (start.clone(), end.clone());
    for &Condition { coefficient, ref rest } in &level.conditions {
        let reach = if coefficient > 0 { -rest + (coefficient - 1) } else { rest - coefficient };
        let reach = if coefficient.abs() == 1 { reach } else { code.max(&reach, &0.into()) };
        let change = code.quotient(&reach, &coefficient.abs().into());
        if coefficient > 0 {
            low = code.max(&low, &change);
        } else {
            high = code.min(&high, &change);
        }
    }
    let low = if low == start { low } else { code.min(&low, &end) };
    let high = if high == end { high } else { code.max(&high, &low) };
    vec![(start, low.clone(), Standing::Open), (low, high.clone(), Standing::AllHold), (high, end, Standing::Open)]
}
