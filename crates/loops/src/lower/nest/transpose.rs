//! Nests that read an array across its rows.
//!
//! Four neighbouring rows of the result are computed together. Between them they need four lanes of each of four
//! rows of the operand, which are four loads and eight shuffles where single elements would be sixteen loads.

use super::{Body, emit_on_threads, levels};
use crate::build::{Builder, Hoist, Index, Indices, SIBLINGS, State};
use crate::schedule::{Schedule, Span};

/// Emits a nest in blocks of the level at position `rows`, and then the rows that are left.
pub(super) fn emit(code: &mut Builder, mut schedule: Schedule, rows: usize, body: Body) {
    let (axis, span) = (schedule.levels[rows].axis, schedule.levels[rows].span.clone());
    let groups = code.bounds(&span.extent).high.min(code.target().line_elements()) / SIBLINGS;
    let height = groups * SIBLINGS;
    let blocks = code.quotient(&span.extent, &height.into());

    let mut blocked = schedule.clone();
    blocked.size *= height as f64;
    let level = &mut blocked.levels[rows];
    (level.span, level.trips) = (Span::new(0.into(), blocks.clone()), level.trips / height as f64);
    blocked.levels[..=rows].iter_mut().for_each(|level| level.is_unrolled = false);
    blocked.share(code);
    let width = schedule.register.max(SIBLINGS as u8);
    emit_on_threads(code, blocked, &mut |code, index, state| {
        code.repeat(&groups.into(), Hoist::Everything, state, |code, group, state| {
            let first = &span.start + index[axis].lane(0) * height + group * SIBLINGS;
            for mut piece in pieces(index, width) {
                for number in 0..SIBLINGS {
                    piece[axis] = (code.enter_sibling(number) + &first).into();
                    body(code, &piece, state);
                }
            }
            code.leave_siblings();
        });
    });

    let done = blocks * height;
    schedule.levels[rows].span = Span::new(&span.start + &done, span.extent - done);
    if !schedule.levels[rows].span.extent.is(0) {
        levels::emit(code, &schedule, &mut State::new(), body);
    }
}

/// An index in pieces of `width` lanes, so that the loads which siblings share fit in registers.
fn pieces(index: &[Index], width: u8) -> impl Iterator<Item = Indices> {
    let lanes = crate::build::lanes_of(index);
    let piece = move |first: u8| {
        let part = |it: &Index| Index::from_lanes(lanes.min(width), |lane| it.lane(first + lane));
        index.iter().map(part).collect()
    };
    (0..lanes).step_by(width.into()).map(piece)
}
