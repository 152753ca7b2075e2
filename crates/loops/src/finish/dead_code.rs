//! Removes whatever no result, check or call of the host depends on.
//!
//! Values, buffers and blocks form one graph of needs, so state that only feeds itself round a loop goes too.

use hlolift_runtime::abi::Routine;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{BlockId, BufferId, FunctionId, Home, Node, Program, Statement, Touch, Value};

pub(super) fn remove(program: &mut Program) {
    let body = program[FunctionId::ENTRY].body;
    let mut graph = Graph { program, needs: FxHashMap::default() };
    graph.add_block(body);
    let needed = graph.mark();
    needed.sweep(program, body);
    needed.sweep_constants(program);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Item {
    /// What the host can observe.
    Outcome,
    Value(Value),
    Buffer(BufferId),
    /// That the block runs when it should.
    Block(BlockId),
}

struct Graph<'a> {
    program: &'a Program,
    /// What each item needs. The operands of values are left out, as their nodes name them.
    needs: FxHashMap<Item, SmallVec<[Item; 4]>>,
}

impl Graph<'_> {
    fn add_block(&mut self, block: BlockId) {
        let program = self.program;
        for statement in &program[block] {
            match statement {
                Statement::Let(_) | Statement::Poll | Statement::Invoke(_) => {}
                Statement::Check { .. }
                | Statement::ResultSize { .. }
                | Statement::Call { routine: Routine::Host | Routine::Mark, .. } => {
                    self.add_statement(Item::Outcome, block, statement)
                }
                Statement::Define { .. }
                | Statement::Store { .. }
                | Statement::Copy { .. }
                | Statement::Call { .. } => {
                    program.touches(statement, |buffer, touch| {
                        if touch != Touch::Read {
                            self.add_statement(Item::Buffer(buffer), block, statement);
                        }
                    });
                }
                Statement::ExitUnless(condition) => self.add(Item::Block(block), block, [*condition]),
                Statement::Loop(looped) => {
                    self.add(Item::Block(looped.body), block, looped.counter.map(|counter| counter.count));
                    for carried in &looped.carried {
                        self.add(Item::Value(carried.result), looped.body, [carried.current]);
                        self.add(Item::Value(carried.current), looped.body, [carried.initial, carried.next]);
                    }
                    // It may never end, and the host can observe that.
                    if looped.counter.is_none() {
                        self.add(Item::Outcome, looped.body, []);
                    }
                }
                Statement::Branch(branch) => {
                    for (arm, yielded) in &branch.arms {
                        self.add(Item::Block(*arm), block, [branch.condition]);
                        for (&result, &value) in branch.results.iter().zip(yielded) {
                            self.add(Item::Value(result), *arm, [value]);
                        }
                    }
                }
                Statement::Parallel(parallel) => {
                    self.add_statement(Item::Block(program[parallel.function].body), block, statement);
                }
            }
            program.children(statement).for_each(|child| self.add_block(child));
        }
    }

    fn add(&mut self, item: Item, block: BlockId, values: impl IntoIterator<Item = Value>) {
        self.needs.entry(item).or_default().extend(values.into_iter().map(Item::Value).chain([Item::Block(block)]));
    }

    fn add_statement(&mut self, item: Item, block: BlockId, statement: &Statement) {
        let needs = self.needs.entry(item).or_default();
        needs.push(Item::Block(block));
        self.program.uses(statement, |value| needs.push(Item::Value(value)));
        self.program.touches(statement, |buffer, _| needs.push(Item::Buffer(buffer)));
    }

    fn mark(self) -> Needed {
        let Self { program, needs } = self;
        let mut needed = Needed {
            values: vec![false; program.values.len()],
            buffers: vec![false; program.buffers.len()],
            blocks: vec![false; program.blocks.len()],
        };
        let results = program.buffers().filter(|&buffer| matches!(program[buffer].home, Home::Result(_)));
        let mut pending: Vec<_> = results.map(Item::Buffer).chain([Item::Outcome]).collect();
        while let Some(item) = pending.pop() {
            if !needed.insert(item) {
                continue;
            }
            match item {
                Item::Value(value) if program[value].node != Node::Bound => {
                    let node = &program[value].node;
                    node.operands(|operand| pending.push(Item::Value(operand)));
                    if let Node::Load { address, .. } | Node::Gather { address, .. } = node {
                        pending.push(Item::Buffer(address.buffer));
                    }
                }
                _ => pending.extend(needs.get(&item).into_iter().flatten()),
            }
        }
        needed
    }
}

struct Needed {
    values: Vec<bool>,
    buffers: Vec<bool>,
    blocks: Vec<bool>,
}

impl Needed {
    /// Marks an item, and says whether that is news.
    fn insert(&mut self, item: Item) -> bool {
        let mark = match item {
            Item::Outcome => return true,
            Item::Value(value) => &mut self.values[value.position()],
            Item::Buffer(buffer) => &mut self.buffers[buffer.position()],
            Item::Block(block) => &mut self.blocks[block.position()],
        };
        !std::mem::replace(mark, true)
    }

    fn sweep(&self, program: &mut Program, block: BlockId) {
        let mut statements = std::mem::take(&mut program[block]);
        statements.retain(|statement| self.keeps(program, statement));
        for statement in &mut statements {
            let is_needed = |value: Value| self.values[value.position()];
            match statement {
                Statement::Loop(looped) => looped.carried.retain(|carried| is_needed(carried.current)),
                Statement::Branch(branch) => {
                    for (_, yielded) in &mut branch.arms {
                        let mut results = branch.results.iter();
                        yielded.retain(|_| results.next().is_some_and(|&result| is_needed(result)));
                    }
                    branch.results.retain(|&result| is_needed(result));
                }
                _ => {}
            }
            program.children(statement).for_each(|child| self.sweep(program, child));
        }
        program[block] = statements;
    }

    fn keeps(&self, program: &Program, statement: &Statement) -> bool {
        match statement {
            Statement::Let(value) => self.values[value.position()],
            Statement::Call { routine: Routine::Host | Routine::Mark, .. } => true,
            Statement::Define { .. } | Statement::Store { .. } | Statement::Copy { .. } | Statement::Call { .. } => {
                let mut is_needed = false;
                program.touches(statement, |buffer, touch| {
                    is_needed |= touch != Touch::Read && self.buffers[buffer.position()];
                });
                is_needed
            }
            Statement::Loop(_) | Statement::Branch(_) | Statement::Parallel(_) => {
                program.children(statement).any(|child| self.blocks[child.position()])
            }
            _ => true,
        }
    }

    /// Drops the literals that nothing reads, as when every element became an immediate.
    fn sweep_constants(&self, program: &mut Program) {
        let all = std::mem::take(&mut program.constants);
        for (buffer, _) in program.buffers.iter_mut().zip(&self.buffers).filter(|(_, is_needed)| **is_needed) {
            if let Home::Constant(position) = &mut buffer.home {
                program.constants.push(all[*position].clone());
                *position = program.constants.len() - 1;
            }
        }
    }
}
