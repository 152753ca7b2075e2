//! Numbers the statements in the order of the text, and lists when each buffer is touched.

use smallvec::SmallVec;

use crate::{BlockId, BufferId, FunctionId, Program, Statement, Touch, Value};

/// A place in the text. Each statement has one, and so do the start and the end of each block.
pub(super) type Time = u32;

/// A stretch of the text, both ends included.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    pub start: Time,
    pub end: Time,
}

pub(super) struct Timeline {
    /// For each block; `None` if it is no part of the program.
    regions: Vec<Option<Region>>,
    /// For each buffer, in order.
    events: Vec<Vec<Event>>,
    now: Time,
}

/// Where a block lies.
#[derive(Clone)]
pub(super) struct Region {
    pub span: Span,
    pub control: Control,
    /// The entry block is its own parent.
    pub parent: BlockId,
    pub depth: u32,
    /// How many of the blocks around it, itself included, repeat.
    pub loops: u32,
    pub function: FunctionId,
    /// The times of its [`Statement::ExitUnless`].
    pub exits: SmallVec<[Time; 1]>,
}

/// How a block is run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Control {
    /// It is one of these two arms, or the entry block.
    Once([BlockId; 2]),
    /// Any number of times, and the loop may end at the end of the block.
    Counted,
    /// Until one of its exits is taken.
    Endless,
}

#[derive(Clone, Copy)]
pub(super) struct Event {
    pub time: Time,
    pub block: BlockId,
    pub touch: Touch,
    /// If it is a copy into the buffer, the source.
    pub source: Option<BufferId>,
    /// If it finds memory for a buffer of dynamic size, how much.
    pub reserves: Option<Value>,
}

impl Timeline {
    pub fn of(program: &Program) -> Self {
        let (regions, events) = (vec![None; program.blocks.len()], vec![Vec::new(); program.buffers.len()]);
        let mut timeline = Self { regions, events, now: 0 };
        let body = program[FunctionId::ENTRY].body;
        let region = Region {
            span: Span::default(),
            control: Control::Once([body; 2]),
            parent: body,
            depth: 0,
            loops: 0,
            function: FunctionId::ENTRY,
            exits: SmallVec::new(),
        };
        timeline.add_block(program, body, region);
        timeline
    }

    pub fn region(&self, block: BlockId) -> &Region {
        self.regions[block.position()].as_ref().expect("the block is part of the program")
    }

    pub fn events(&self, buffer: BufferId) -> &[Event] {
        &self.events[buffer.position()]
    }

    /// The function that first touches a buffer, before any is outlined.
    pub fn owner(&self, buffer: BufferId) -> FunctionId {
        self.region(self.events(buffer)[0].block).function
    }

    /// The block directly inside `outer` that holds `inner`, unless the two are the same.
    pub fn child_towards(&self, outer: BlockId, inner: BlockId) -> Option<BlockId> {
        self.outwards(inner).take_while(|&block| block != outer).last()
    }

    /// The statements that hold all of a buffer's events, in the innermost block that does.
    pub fn lifetime(&self, buffer: BufferId) -> Option<Span> {
        let (first, last) = (self.events(buffer).first()?, self.events(buffer).last()?);
        let scope = self.outwards(first.block).find(|&block| last.time <= self.region(block).span.end)?;
        let span = |event: &Event| match self.child_towards(scope, event.block) {
            Some(child) => self.region(child).span,
            None => Span { start: event.time, end: event.time },
        };
        Some(Span { start: span(first).start, end: span(last).end })
    }

    /// A block and those around it.
    fn outwards(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        let depth = self.region(block).depth as usize;
        std::iter::successors(Some(block), |&block| Some(self.region(block).parent)).take(depth + 1)
    }

    fn tick(&mut self) -> Time {
        self.now += 1;
        self.now
    }

    fn add_block(&mut self, program: &Program, block: BlockId, mut region: Region) {
        region.span.start = self.tick();
        self.add_statements(program, block, block, &mut region);
        region.span.end = self.tick();
        self.regions[block.position()] = Some(region);
    }

    /// Adds the statements of `source` as part of `block`.
    fn add_statements(&mut self, program: &Program, source: BlockId, block: BlockId, region: &mut Region) {
        for statement in &program[source] {
            let time = self.tick();
            self.add_events(program, statement, time, block);
            let (control, function) = match statement {
                Statement::Loop(looped) if looped.counter.is_none() => (Control::Endless, region.function),
                Statement::Loop(_) => (Control::Counted, region.function),
                Statement::Parallel(parallel) => (Control::Counted, parallel.function),
                Statement::Branch(branch) => (Control::Once([branch.arms[0].0, branch.arms[1].0]), region.function),
                Statement::ExitUnless(_) => {
                    region.exits.push(time);
                    continue;
                }
                Statement::Invoke(function) => {
                    self.add_statements(program, program[*function].body, block, region);
                    continue;
                }
                _ => continue,
            };
            let (depth, loops) = (region.depth + 1, region.loops + u32::from(!matches!(control, Control::Once(_))));
            let inner = Region { control, parent: block, depth, loops, function, exits: SmallVec::new(), ..*region };
            program.children(statement).for_each(|child| self.add_block(program, child, inner.clone()));
        }
    }

    fn add_events(&mut self, program: &Program, statement: &Statement, time: Time, block: BlockId) {
        program.touches(statement, |buffer, touch| {
            let (source, bytes) = match *statement {
                Statement::Define { bytes, .. } => (None, Some(bytes)),
                Statement::Copy { from, bytes, defines, .. } if touch == Touch::Define => {
                    (Some(from), defines.then_some(bytes))
                }
                _ => (None, None),
            };
            let reserves = bytes.filter(|_| program[buffer].bytes.is_none());
            self.events[buffer.position()].push(Event { time, block, touch, source, reserves });
        });
    }
}
