//! When each variable is written and read. Time counts the steps in the order of the text.
//!
//! A loop takes one tick at its start and one at its end, and a branch one at its start and one at the end of each arm.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use crate::wide::machine::{Branch, Class, Function, Step, Variable};

pub(super) type Time = u32;

pub(super) struct Lives {
    /// A constant is there from the start. What control flow gives is born where that starts.
    pub births: Vec<Time>,
    /// In order. What a loop reads from outside is also read at the loop's end, for the next iteration.
    reads: Vec<SmallVec<[Time; 4]>>,
    /// In the order of their starts.
    pub loops: Vec<Region>,
    calls: Vec<Time>,
    /// The loops that are open.
    open: Vec<usize>,
    /// For each variable, the last loop that it was listed as an invariant of.
    listed: Vec<usize>,
    /// Whether this is in a rare arm, whose calls and loops do not count.
    is_rare: bool,
    now: Time,
}

#[derive(Default)]
pub(super) struct Region {
    start: Time,
    pub end: Time,
    pub invariants: Vec<Variable>,
    /// Its state and all that its body writes, unless it has an inner loop.
    pub locals: Option<Vec<Variable>>,
}

impl Lives {
    pub fn of(function: &Function) -> Self {
        let count = function.variables.len();
        let (loops, calls, open, is_rare, now) = Default::default();
        let (births, reads, listed) = (vec![0; count], vec![SmallVec::new(); count], vec![usize::MAX; count]);
        let mut lives = Self { births, reads, loops, calls, open, listed, is_rare, now };
        lives.block(&function.steps, &[]);
        lives
    }

    /// The first read after a time.
    pub fn next_read(&self, variable: Variable, now: Time) -> Option<Time> {
        let reads = &self.reads[variable.position()];
        reads.get(reads.partition_point(|&time| time <= now)).copied()
    }

    pub fn death(&self, variable: Variable) -> Time {
        self.reads[variable.position()].last().copied().unwrap_or(0)
    }

    /// How often a variable is read in a stretch of time.
    pub fn reads_between(&self, variable: Variable, start: Time, end: Time) -> usize {
        let reads = &self.reads[variable.position()];
        reads.partition_point(|&time| time < end) - reads.partition_point(|&time| time <= start)
    }

    /// Whether a call comes between a time and the last read of a variable.
    pub fn outlives_call(&self, variable: Variable, now: Time) -> bool {
        self.calls.get(self.calls.partition_point(|&time| time <= now)).is_some_and(|&call| call < self.death(variable))
    }

    /// The most of some variables, in the order of their births, that live at once.
    pub fn pressure(&self, function: &Function, variables: &[Variable], class: Class) -> usize {
        let (mut deaths, mut most) = (BinaryHeap::new(), 0);
        for &variable in variables.iter().filter(|it| function.variables[it.position()].class() == class) {
            while deaths.peek().is_some_and(|&Reverse(death)| death <= self.births[variable.position()]) {
                deaths.pop();
            }
            deaths.push(Reverse(self.death(variable)));
            most = most.max(deaths.len());
        }
        most
    }

    fn block(&mut self, steps: &[Step], state: &[Variable]) {
        for step in steps {
            self.now += 1;
            step.reads(|variable| self.read(variable));
            step.result().into_iter().for_each(|result| self.write(result));
            match step {
                Step::Call { .. } if !self.is_rare => self.calls.push(self.now),
                Step::Exit(_) => state.iter().for_each(|&current| self.read(current)),
                Step::Loop(looped) => {
                    looped.state.iter().for_each(|it| self.read(it.initial));
                    self.open.iter().filter(|_| !self.is_rare).for_each(|&outer| self.loops[outer].locals = None);
                    looped.state.iter().for_each(|it| self.write(it.result));
                    self.open.push(self.loops.len());
                    self.loops.push(Region { start: self.now, locals: Some(Vec::new()), ..Region::default() });
                    let state: Vec<_> = looped.state.iter().map(|it| it.current).collect();
                    state.iter().for_each(|&current| self.write(current));
                    self.block(&looped.body, &state);
                    self.now += 1;
                    looped.state.iter().for_each(|it| self.read(it.next));
                    let own = self.open.pop().expect("it was opened above");
                    self.loops[own].end = self.now;
                    self.loops[own].invariants.clone().into_iter().for_each(|invariant| self.read(invariant));
                }
                Step::Branch(branch) => {
                    branch.results.iter().for_each(|&result| self.write(result));
                    for (number, (arm, yielded)) in branch.arms.iter().enumerate() {
                        let was_rare = self.is_rare;
                        self.is_rare |= number == 1 && branch.is_likely;
                        self.block(arm, &[]);
                        self.is_rare = was_rare;
                        self.now += 1;
                        yielded.iter().for_each(|&value| self.read(value));
                    }
                }
                _ => {}
            }
        }
    }

    fn write(&mut self, variable: Variable) {
        self.births[variable.position()] = self.now;
        if let Some(locals) = self.open.last().and_then(|&own| self.loops[own].locals.as_mut()) {
            locals.push(variable);
        }
    }

    fn read(&mut self, variable: Variable) {
        self.reads[variable.position()].push(self.now);
        if let Some(&own) = self.open.last()
            && self.births[variable.position()] < self.loops[own].start
            && std::mem::replace(&mut self.listed[variable.position()], own) != own
        {
            self.loops[own].invariants.push(variable);
        }
    }
}

/// The time that a branch takes.
pub(super) fn ticks(branch: &Branch) -> Time {
    fn block(steps: &[Step]) -> Time {
        let step = |step: &Step| match step {
            Step::Loop(looped) => 2 + block(&looped.body),
            Step::Branch(branch) => ticks(branch),
            _ => 1,
        };
        steps.iter().map(step).sum()
    }
    3 + block(&branch.arms[0].0) + block(&branch.arms[1].0)
}
