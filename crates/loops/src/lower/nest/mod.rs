//! Loop nests over regions of arrays.
//!
//! A nest is given its body as a function of an index. It sketches the body once, has a [`Schedule`] chosen from
//! that, and then runs the body once for each copy that the schedule's loops need.

mod fold;
mod levels;
mod rows;
pub(super) mod sums;
mod transpose;

pub(super) use self::fold::fold;
pub(super) use self::rows::{Rows, in_rows};
use super::array::Array;
use crate::build::{Affine, Builder, Index, Indices, State};
use crate::schedule::{Cut, Schedule, Span, Walk};
use crate::{Value, cost};

type Body<'a> = &'a mut dyn FnMut(&mut Builder, &[Index], &mut State);

/// Emits `body` for every index of a region.
pub(super) fn each(code: &mut Builder, region: &[Span], walk: Walk, body: &mut dyn FnMut(&mut Builder, &[Index])) {
    let body: Body = &mut |code, index, _| body(code, index);
    if let Some(schedule) = schedule(code, region, walk, 1, &mut State::new(), body) {
        emit(code, schedule, body);
    }
}

fn emit(code: &mut Builder, mut schedule: Schedule, body: Body) {
    match schedule.transposed {
        Some(rows) => transpose::emit(code, schedule, rows, body),
        None => {
            schedule.share(code);
            emit_on_threads(code, schedule, body);
        }
    }
}

/// Emits `body` as a task for each piece of a cut. It gets the number of the task.
pub(super) fn on_threads(code: &mut Builder, cut: &Cut, body: impl FnOnce(&mut Builder, Affine, Span)) {
    code.parallel(&cut.count, |code, task| {
        let piece = cut.piece(code, &task);
        body(code, task, piece);
    });
}

fn emit_on_threads(code: &mut Builder, mut schedule: Schedule, body: Body) {
    schedule.record(code);
    let Some((depth, tasks)) = schedule.shared.take() else {
        return levels::emit(code, &schedule, &mut State::new(), body);
    };
    let cut = Cut::at_most(code, &schedule.levels[depth].span, &tasks, schedule.levels[depth].lanes.into());
    on_threads(code, &cut, |code, _, piece| {
        schedule.levels[depth].span = piece;
        levels::emit(code, &schedule, &mut State::new(), body);
    });
}

/// The loops to emit for a body that works on vectors of `lanes` lanes in any case. There are none if the region is
/// empty, or if the nest is part of an outer one's sketch.
fn schedule(
    code: &mut Builder,
    region: &[Span],
    walk: Walk,
    lanes: u8,
    state: &mut State,
    body: Body,
) -> Option<Schedule> {
    if region.iter().any(|span| span.extent.is(0)) {
        return None;
    }
    if code.is_sketching() {
        // A short nest will be unrolled, and its places are then constants.
        if let Some(rows) = Rows::of(region).filter(|rows| rows.count < cost::SHORT_ROWS.0) {
            rows.indices().for_each(|index| body(code, &index, state));
            return None;
        }
        let (index, variables) = symbolic_index(code, region);
        let last = region.iter().rposition(|span| !span.extent.is(1));
        let has_vectors =
            last.is_some_and(|axis| walk.scalar >> axis & 1 == 0 && code.estimate(&region[axis].extent) >= 4.0);
        let trips = region.iter().map(|span| code.estimate(&span.extent)).product();
        code.sketch_loop(trips, variables.last().copied().filter(|_| has_vectors), |code| body(code, &index, state));
        return None;
    }
    let mut schedule = Schedule::plain(code, region, walk, !state.is_empty());
    if !schedule.is_tiny() {
        code.open_sketch();
        let (index, variables) = symbolic_index(code, region);
        body(code, &index, &mut state.clone());
        code.close_sketch(|code, sketch| schedule.choose(code, &sketch, &variables, lanes));
        schedule.preconditions.retain(|it| code.is_available(it));
    }
    Some(schedule)
}

/// The operations that one element of an array takes, beside its loads. Inside a sketch, that is not looked into.
pub(super) fn work(code: &mut Builder, array: &Array) -> f64 {
    if code.is_sketching() {
        return 0.0;
    }
    code.open_sketch();
    let (index, _) = symbolic_index(code, &Span::whole(&array.extents));
    array.at(code, &index);
    code.close_sketch(|_, sketch| sketch.work + sketch.inner_work + sketch.scalar_work)
}

/// Any index in a region, and its variables, one for each axis that is longer than 1.
fn symbolic_index(code: &mut Builder, region: &[Span]) -> (Indices, Vec<Value>) {
    let mut variables = Vec::new();
    let index = region.iter().map(|span| {
        let variable = (!span.extent.is(1)).then(|| code.sketch_variable(&span.extent));
        variables.extend(variable);
        Index::from(&span.start + variable.map_or(0.into(), Affine::atom))
    });
    (index.collect(), variables)
}
