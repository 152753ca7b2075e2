//! Removes a copy by giving its two buffers the same memory.
//!
//! This is Chaitin's rule for registers: two classes of buffers can be one if neither is written while the
//! other is live, except by a copy between the two. Copies in deeper loops get the first chance. So an update
//! of a loop's state happens in place exactly when the old value is not needed afterwards:
//!
//! ```text
//! loop {                         loop {
//!   copy new from state
//!   store new[i], x      ==>       store state[i], x
//!   copy state from new
//! }                              }
//! ```

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::liveness;
use super::timeline::{Event, Span, Time, Timeline};
use crate::{Argument, BlockId, BufferId, FunctionId, Home, Node, Program, Statement, Touch, Value};

pub(super) fn copies(program: &mut Program) {
    let timeline = Timeline::of(program);
    let copies_into = |to| timeline.events(to).iter().filter_map(move |event| Some((event, to, event.source?)));
    let copies = program
        .buffers()
        .flat_map(copies_into)
        .sorted_by_key(|(event, ..)| (Reverse(timeline.region(event.block).loops), event.time));
    let mut classes =
        Classes { program, timeline: &timeline, leaders: program.buffers().collect(), known: FxHashMap::default() };
    for (event, to, from) in copies {
        classes.merge(to, from, event.time);
    }
    if classes.known.is_empty() {
        return;
    }
    let Classes { leaders, known, .. } = classes;
    let mut renaming = Renaming { leaders, is_reserved: FxHashMap::default() };
    for (leader, class) in known {
        program[leader].home = class.home;
        if class.reservations.is_some_and(|reservations| reservations.are_one(&timeline)) {
            renaming.is_reserved.insert(leader, false);
        }
    }
    renaming.apply(program);
}

struct Classes<'a> {
    program: &'a Program,
    timeline: &'a Timeline,
    /// A forest in which the root of each buffer names its class.
    leaders: Vec<BufferId>,
    /// The classes that a copy has been tried on.
    known: FxHashMap<BufferId, Class>,
}

/// Buffers that share their memory.
struct Class {
    home: Home,
    members: usize,
    /// The end of each of the disjoint spans in which a member is live, by its start.
    live: BTreeMap<Time, Time>,
    /// When a member is written, and the source if that is by a copy.
    writes: BTreeMap<Time, Option<BufferId>>,
    /// For a dynamic size.
    reservations: Option<Reservations>,
    /// Whether a copy fills a member in the memory that it had, so that pointers to it outlive its contents.
    is_refilled: bool,
}

/// The statements that find memory for a class. Each may move it.
#[derive(Clone, Copy)]
struct Reservations {
    first: (Time, BlockId),
    last: Time,
    /// Unless they differ in it.
    bytes: Option<Value>,
}

impl Classes<'_> {
    /// Merges the classes of a copy's two buffers, if that is safe.
    fn merge(&mut self, to: BufferId, from: BufferId, copy: Time) {
        if self.program[to].bytes != self.program[from].bytes {
            return;
        }
        let mut pair = [to, from].map(|buffer| leader(&self.leaders, buffer));
        for buffer in pair {
            self.known.entry(buffer).or_insert_with(|| Class::of(self.program, self.timeline, buffer));
        }
        pair.sort_by_key(|buffer| self.known[buffer].members);
        let [small, large] = pair;
        if small != large {
            let Some(home) = self.shared_home(small, large) else { return };
            let absorbed = self.known.remove(&small).expect("it was added above");
            self.known.entry(large).and_modify(|class| class.absorb(absorbed, home));
            self.leaders[small.position()] = large;
        }
        self.known.entry(large).and_modify(|class| _ = class.writes.remove(&copy));
    }

    /// Where two classes would be if they were one, unless they cannot be.
    fn shared_home(&self, small: BufferId, large: BufferId) -> Option<Home> {
        let is_inner =
            |source: &Option<_>| source.is_some_and(|it| [small, large].contains(&leader(&self.leaders, it)));
        let (small, large) = (&self.known[&small], &self.known[&large]);
        let home = match (small.home, large.home) {
            (Home::Scratch, Home::Scratch) => Home::Scratch,
            (Home::Scratch | Home::DynamicScratch, _) | (_, Home::Scratch | Home::DynamicScratch) => return None,
            (Home::Arena | Home::Slot(_), home) | (home, Home::Arena | Home::Slot(_)) => home,
            _ => return None,
        };
        if matches!(home, Home::Argument(_) | Home::Constant(_)) {
            return small.writes.values().chain(large.writes.values()).all(is_inner).then_some(home);
        }
        let may_move =
            Reservations::both(small.reservations, large.reservations).is_some_and(|it| !it.are_one(self.timeline));
        let must_stay = matches!(home, Home::Result(_)) || small.is_refilled || large.is_refilled;
        let is_safe = !(may_move && must_stay)
            && small.writes.iter().all(|(&time, source)| !large.is_live(time) || is_inner(source))
            && small.live.iter().flat_map(|(&start, &end)| large.writes.range(start..=end)).all(|(_, it)| is_inner(it));
        is_safe.then_some(home)
    }
}

/// The smaller tree always goes under the larger, so the way to a root is short.
fn leader(leaders: &[BufferId], mut buffer: BufferId) -> BufferId {
    while leaders[buffer.position()] != buffer {
        buffer = leaders[buffer.position()];
    }
    buffer
}

impl Class {
    fn of(program: &Program, timeline: &Timeline, buffer: BufferId) -> Self {
        let events = timeline.events(buffer);
        let is_write =
            |event: &&Event| event.touch == Touch::Write || event.source.is_some() || event.reserves.is_some();
        let mut class = Self {
            home: program[buffer].home,
            members: 1,
            live: BTreeMap::new(),
            writes: events.iter().filter(is_write).map(|event| (event.time, event.source)).collect(),
            reservations: events.iter().map(Reservations::of).fold(None, Reservations::both),
            is_refilled: events.iter().any(|event| event.source.is_some() && event.reserves.is_none()),
        };
        liveness::spans(program, timeline, buffer).into_iter().for_each(|span| class.add_live(span));
        class
    }

    fn absorb(&mut self, other: Self, home: Home) {
        self.home = home;
        self.members += other.members;
        other.live.into_iter().for_each(|(start, end)| self.add_live(Span { start, end }));
        self.writes.extend(other.writes);
        self.reservations = Reservations::both(self.reservations, other.reservations);
        self.is_refilled |= other.is_refilled;
    }

    fn is_live(&self, time: Time) -> bool {
        self.live.range(..=time).next_back().is_some_and(|(_, &end)| time <= end)
    }

    fn add_live(&mut self, mut span: Span) {
        while let Some((&start, &end)) = self.live.range(..=span.end).next_back()
            && span.start <= end
        {
            self.live.remove(&start);
            span = Span { start: start.min(span.start), end: end.max(span.end) };
        }
        self.live.insert(span.start, span.end);
    }
}

impl Reservations {
    fn of(event: &Event) -> Option<Self> {
        Some(Self { first: (event.time, event.block), last: event.time, bytes: Some(event.reserves?) })
    }

    fn both(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        a.into_iter().chain(b).reduce(|a, b| Self {
            first: a.first.min(b.first),
            last: a.last.max(b.last),
            bytes: a.bytes.filter(|_| a.bytes == b.bytes),
        })
    }

    /// Whether the first can stand for all: it always runs before the others, and asks for as much.
    fn are_one(self, timeline: &Timeline) -> bool {
        self.bytes.is_some() && self.last <= timeline.region(self.first.1).span.end
    }
}

/// Replaces each buffer by the leader of its class.
struct Renaming {
    leaders: Vec<BufferId>,
    /// For each class that needs only its first reservation, whether that has been passed.
    is_reserved: FxHashMap<BufferId, bool>,
}

impl Renaming {
    fn apply(mut self, program: &mut Program) {
        for definition in &mut program.values {
            match &mut definition.node {
                Node::Base(buffer) => self.rename(buffer),
                Node::Load { address, .. } | Node::Gather { address, .. } => self.rename(&mut address.buffer),
                _ => {}
            }
        }
        self.block(program, program[FunctionId::ENTRY].body);
    }

    fn rename(&self, buffer: &mut BufferId) {
        *buffer = leader(&self.leaders, *buffer);
    }

    fn block(&mut self, program: &mut Program, block: BlockId) {
        let mut statements = std::mem::take(&mut program[block]);
        statements.retain_mut(|statement| {
            program.children(statement).for_each(|child| self.block(program, child));
            self.statement(statement)
        });
        program[block] = statements;
    }

    /// Renames the buffers of a statement, and says whether it still does anything.
    fn statement(&mut self, statement: &mut Statement) -> bool {
        match statement {
            Statement::Define { buffer, .. } => {
                self.rename(buffer);
                return self.must_reserve(*buffer);
            }
            Statement::Copy { to, from, defines, .. } => {
                self.rename(to);
                self.rename(from);
                *defines = *defines && self.must_reserve(*to);
                return to != from;
            }
            Statement::Store { address, .. } => self.rename(&mut address.buffer),
            Statement::Call { arguments, .. } => arguments.iter_mut().for_each(|argument| match argument {
                Argument::Word(_) => {}
                Argument::Input(address) | Argument::Output(address) => self.rename(&mut address.buffer),
            }),
            _ => {}
        }
        true
    }

    fn must_reserve(&mut self, buffer: BufferId) -> bool {
        self.is_reserved.get_mut(&buffer).is_none_or(|is_reserved| !std::mem::replace(is_reserved, true))
    }
}
