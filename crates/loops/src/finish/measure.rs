//! Estimates, in machine instructions, of how long code is and how long it runs.

use crate::cost::{CALL, TYPICAL_ITERATIONS};
use crate::{BlockId, Loop, Node, Program, Statement, Value};

#[derive(Clone, Copy, Default)]
pub(super) struct Cost {
    /// How many instructions there are.
    pub size: usize,
    /// How many are executed.
    pub work: f64,
}

/// The cost of one run of each block, with the blocks inside it. Tasks are left out, as they are compiled apart.
pub(super) struct Costs(Vec<Cost>);

impl Costs {
    pub fn new(program: &Program) -> Self {
        Self(vec![Cost::default(); program.blocks.len()])
    }

    /// Finds the cost of a block, and of each block inside it.
    pub fn measure(&mut self, program: &Program, block: BlockId) -> Cost {
        let mut total = Cost::default();
        for statement in &program[block] {
            program.children(statement).for_each(|child| _ = self.measure(program, child));
            let cost = self.of(program, statement);
            total = Cost { size: total.size + cost.size, work: total.work + cost.work };
        }
        self.0[block.position()] = total;
        total
    }

    pub fn block(&mut self, block: BlockId) -> &mut Cost {
        &mut self.0[block.position()]
    }

    /// The cost of a statement whose blocks have been measured.
    pub fn of(&self, program: &Program, statement: &Statement) -> Cost {
        let registers = |value: Value| program.target.registers_of(program[value].ty);
        let size = match statement {
            Statement::Let(value) => match &program[*value].node {
                Node::Refined(_) => 0,
                Node::Pack(lanes) => lanes.len(),
                Node::Gather { .. } => 2 * usize::from(program[*value].ty.lanes),
                Node::Math(..) => CALL,
                &Node::Compare(_, operand, _) => registers(operand),
                _ => registers(*value),
            },
            Statement::Store { value, .. } => registers(*value),
            Statement::Call { arguments, .. } => CALL + 2 * arguments.len(),
            Statement::Loop(looped) => {
                let body = self.0[looped.body.position()];
                let own = 4 + looped.carried.iter().map(|carried| registers(carried.current)).sum::<usize>();
                return Cost { size: own + body.size, work: (own as f64 + body.work) * iterations(program, looped) };
            }
            Statement::Branch(branch) => {
                let [yes, no] = branch.arms.each_ref().map(|(arm, _)| self.0[arm.position()]);
                let own = 3 + 2 * branch.results.iter().copied().map(registers).sum::<usize>();
                return Cost {
                    size: own + yes.size + no.size,
                    work: own as f64 + if branch.is_likely { yes.work } else { yes.work.max(no.work) },
                };
            }
            Statement::ExitUnless(_) => 1,
            Statement::Poll | Statement::ResultSize { .. } | Statement::Invoke(_) => CALL,
            Statement::Define { .. } | Statement::Copy { .. } | Statement::Check { .. } | Statement::Parallel(_) => {
                2 * CALL
            }
        };
        Cost { size, work: size as f64 }
    }
}

fn iterations(program: &Program, looped: &Loop) -> f64 {
    match looped.counter.map(|counter| &program[counter.count].node) {
        Some(&Node::Constant(count)) => count.max(0) as f64,
        _ => TYPICAL_ITERATIONS,
    }
}
