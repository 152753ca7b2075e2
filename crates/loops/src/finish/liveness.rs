//! When the contents of one buffer matter.
//!
//! The analysis goes backwards over that buffer's events alone, and steps over every block that has none of them.

use super::timeline::{Control, Event, Span, Time, Timeline};
use crate::{BlockId, BufferId, FunctionId, Home, Program, Touch};

/// The spans in which nothing else may write to a buffer's memory. They may overlap.
pub(super) fn spans(program: &Program, timeline: &Timeline, buffer: BufferId) -> Vec<Span> {
    let mut liveness = Liveness { timeline, spans: Vec::new(), is_recording: true };
    let is_result = matches!(program[buffer].home, Home::Result(_));
    liveness.block(program[FunctionId::ENTRY].body, timeline.events(buffer), is_result, false);
    liveness.spans
}

struct Liveness<'a> {
    timeline: &'a Timeline,
    spans: Vec<Span>,
    /// A loop's body is first analysed only to learn what its next iteration needs.
    is_recording: bool,
}

/// How far back the analysis of a block has come.
struct Cursor<'a> {
    time: Time,
    is_live: bool,
    /// The exits before `time` that lead to a place where the buffer is live.
    exits: &'a [Time],
}

impl Liveness<'_> {
    /// Whether the buffer is live at the start of a block, given whether it is at the end and after an exit.
    fn block(&mut self, block: BlockId, mut events: &[Event], at_end: bool, at_exit: bool) -> bool {
        let timeline = self.timeline;
        let region = timeline.region(block);
        let mut cursor =
            Cursor { time: region.span.end, is_live: at_end, exits: if at_exit { &region.exits } else { &[] } };
        while let Some((event, earlier)) = events.split_last() {
            let Some(child) = timeline.child_towards(block, event.block) else {
                self.retreat(&mut cursor, event.time);
                cursor.is_live = event.touch != Touch::Define;
                events = earlier;
                continue;
            };
            let control = timeline.region(child).control;
            let [first, last] = if let Control::Once(arms) = control { arms } else { [child; 2] };
            let start = timeline.region(first).span.start;
            let (earlier, inside) = split(events, start);
            self.retreat(&mut cursor, timeline.region(last).span.end);
            let after = cursor.is_live;
            cursor.is_live = if first == last {
                self.repeat(child, inside, after)
            } else {
                let (in_first, in_last) = split(inside, timeline.region(last).span.start);
                self.block(last, in_last, after, false) | self.block(first, in_first, after, false)
            };
            (cursor.time, events) = (start, earlier);
        }
        self.retreat(&mut cursor, region.span.start);
        cursor.is_live
    }

    /// Whether the buffer is live before a loop, given whether it is after.
    fn repeat(&mut self, body: BlockId, events: &[Event], after: bool) -> bool {
        let falls_out = after && self.timeline.region(body).control == Control::Counted;
        let is_recording = std::mem::replace(&mut self.is_recording, false);
        let before = self.block(body, events, falls_out, after) || falls_out;
        self.is_recording = is_recording;
        if is_recording {
            self.block(body, events, before, after);
        }
        before
    }

    /// Moves back to `time`, over statements that do not touch the buffer.
    fn retreat(&mut self, cursor: &mut Cursor, time: Time) {
        let (earlier, passed) = cursor.exits.split_at(cursor.exits.partition_point(|&exit| exit < time));
        let end = if cursor.is_live { Some(cursor.time) } else { passed.last().copied() };
        if let (Some(end), true) = (end, self.is_recording) {
            match self.spans.last_mut() {
                Some(later) if later.start == end => later.start = time,
                _ => self.spans.push(Span { start: time, end }),
            }
        }
        *cursor = Cursor { time, is_live: end.is_some(), exits: earlier };
    }
}

/// The events before a time, and the rest.
fn split(events: &[Event], time: Time) -> (&[Event], &[Event]) {
    events.split_at(events.partition_point(|event| event.time < time))
}
