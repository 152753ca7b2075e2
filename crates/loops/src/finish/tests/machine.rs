//! Runs the programs of these tests. Reading what was never written, or through a stale pointer, panics.

use rustc_hash::FxHashMap;

use crate::{Address, Binary, BlockId, Buffer, BufferId, FunctionId, Home, Loop, Node, Program, Statement, Value};

/// Addresses are the number of an area times this, plus an offset.
const AREA: i64 = 1 << 32;
const ARGUMENT: i64 = AREA;
const ARENA: i64 = 2 * AREA;

/// The words of the results. Unless the program is placed, each buffer has memory of its own.
pub fn run(program: &Program, is_placed: bool) -> Vec<i64> {
    let memory = [(ARGUMENT, 3), (ARGUMENT + 8, 5)].into_iter().collect();
    let mut machine = Machine { program, is_placed, memory, values: FxHashMap::default(), areas: Vec::new() };
    machine.block(program[FunctionId::ENTRY].body);
    let results = (0..2).filter(|&result| program.buffers.iter().any(|buffer| buffer.home == Home::Result(result)));
    let starts: Vec<_> = results.map(|result| machine.area(Owner::Home(Home::Result(result)))).collect();
    starts.iter().flat_map(|start| [*start, start + 8]).map(|address| machine.memory[&address]).collect()
}

#[derive(Clone, Copy, PartialEq)]
enum Owner {
    Home(Home),
    Buffer(BufferId),
}

struct Machine<'a> {
    program: &'a Program,
    is_placed: bool,
    memory: FxHashMap<i64, i64>,
    /// Those that the running function has bound.
    values: FxHashMap<Value, i64>,
    /// Each reservation has a new area, and the slot's older ones are lost.
    areas: Vec<Option<Owner>>,
}

impl Machine<'_> {
    /// Runs a block, and says whether it reached its end.
    fn block(&mut self, block: BlockId) -> bool {
        let program = self.program;
        for statement in &program[block] {
            match *statement {
                Statement::Let(value) => {
                    let number = self.compute(value);
                    self.bind(value, number);
                }
                Statement::Define { buffer, .. } => self.define(buffer),
                Statement::Store { address, value, .. } => {
                    let (address, number) = (self.locate(address), self.value(value));
                    self.memory.insert(address, number);
                }
                Statement::Copy { to, from, defines, .. } => {
                    if defines {
                        self.define(to);
                    }
                    let [to, from] = [to, from].map(|buffer| self.base(buffer) + self.offset(buffer));
                    assert_ne!(to, from);
                    self.memory.extend([0, 8].map(|word| (to + word, self.memory[&(from + word)])));
                }
                Statement::Loop(ref looped) => self.repeat(looped),
                Statement::ExitUnless(condition) if self.value(condition) == 0 => return false,
                Statement::ExitUnless(_) => {}
                Statement::Branch(ref branch) => {
                    let arm = branch.arms[usize::from(self.value(branch.condition) == 0)].0;
                    assert!(self.block(arm));
                }
                Statement::Invoke(function) => {
                    let outer = std::mem::take(&mut self.values);
                    assert!(self.block(program[function].body));
                    self.values = outer;
                }
                _ => unreachable!("the tests do not write {statement:?}"),
            }
        }
        true
    }

    fn repeat(&mut self, looped: &Loop) {
        let mut state: Vec<_> = looped.carried.iter().map(|carried| self.value(carried.initial)).collect();
        for _ in 0..looped.counter.map_or(i64::MAX, |counter| self.value(counter.count)) {
            looped.carried.iter().zip(&state).for_each(|(carried, &number)| self.bind(carried.current, number));
            if !self.block(looped.body) {
                break;
            }
            state = looped.carried.iter().map(|carried| self.value(carried.next)).collect();
        }
    }

    fn compute(&mut self, value: Value) -> i64 {
        match self.program[value].node {
            Node::Constant(number) => number,
            Node::Base(buffer) => self.base(buffer),
            Node::Load { address, .. } => {
                let address = self.locate(address);
                self.memory[&address]
            }
            Node::Binary(Binary::Add, a, b) => self.value(a).wrapping_add(self.value(b)),
            Node::Binary(Binary::Multiply, a, b) => self.value(a).wrapping_mul(self.value(b)),
            Node::Compare(_, a, b) => (self.value(a) < self.value(b)).into(),
            ref node => unreachable!("the tests do not write {node:?}"),
        }
    }

    fn bind(&mut self, value: Value, number: i64) {
        self.values.insert(value, number);
        self.memory.extend(self.program.cells.get(&value).map(|&cell| (ARENA + cell as i64, number)));
    }

    fn value(&mut self, value: Value) -> i64 {
        match self.values.get(&value) {
            Some(&number) => number,
            None if self.program.is_immediate(value) => self.compute(value),
            None => self.memory[&(ARENA + self.program.cells[&value] as i64)],
        }
    }

    fn owner(&self, buffer: BufferId) -> Owner {
        match self.program[buffer].home {
            Home::Arena | Home::Slot(_) if !self.is_placed => Owner::Buffer(buffer),
            home => Owner::Home(home),
        }
    }

    fn area(&mut self, owner: Owner) -> i64 {
        let position = self.areas.iter().rposition(|&it| it == Some(owner)).unwrap_or_else(|| {
            self.areas.push(Some(owner));
            self.areas.len() - 1
        });
        ARENA + AREA * (1 + position as i64)
    }

    fn define(&mut self, buffer: BufferId) {
        let (Buffer { bytes: None, home, offset, .. }, owner) = (&self.program[buffer], self.owner(buffer)) else {
            return;
        };
        if let Some(lost) = self.areas.iter_mut().rfind(|it| **it == Some(owner)) {
            assert!(!matches!(home, Home::Result(_)), "a result is reserved twice");
            *lost = None;
        }
        let start = self.area(owner);
        self.memory.insert(ARENA + *offset as i64, start);
    }

    fn base(&mut self, buffer: BufferId) -> i64 {
        match (&self.program[buffer], self.owner(buffer)) {
            (Buffer { bytes: None, offset, .. }, _) if self.is_placed => self.memory[&(ARENA + *offset as i64)],
            (_, Owner::Home(Home::Arena)) => ARENA,
            (_, Owner::Home(Home::Argument(_))) => ARGUMENT,
            (_, owner) => self.area(owner),
        }
    }

    fn offset(&self, buffer: BufferId) -> i64 {
        self.program[buffer].bytes.map_or(0, |_| self.program[buffer].offset as i64)
    }

    fn locate(&mut self, address: Address) -> i64 {
        let pointer = self.value(address.pointer);
        assert!(pointer <= ARENA || self.areas[(pointer / AREA - 3) as usize].is_some(), "a pointer is stale");
        pointer + address.displacement + self.offset(address.buffer)
    }
}
