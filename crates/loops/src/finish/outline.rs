//! Cuts the program into functions.
//!
//! A good register allocator costs several times a quick one, and more than that on long functions. So each loop
//! that repays it becomes a hot function, and what is left is cut into cold ones of bounded size. That keeps
//! compile time linear, and lets the functions compile side by side.

use std::mem::take;
use std::sync::Arc;

use super::measure::{Cost, Costs};
use crate::cost::{HOT_REPEATS, HOT_SIZE, LEAST_PIECE_SIZE, PIECE_SIZE, WHOLE_SIZE};
use crate::{BlockId, Function, FunctionId, Program, Statement};

pub(super) fn functions(program: &mut Program) {
    let Function { body, name, .. } = program[FunctionId::ENTRY].clone();
    let mut costs = Costs::new(program);
    let cost = costs.measure(program, body);
    // Tasks are added back as they are met, which leaves out the dead ones.
    let tasks = program.functions.split_off(1);
    let mut outliner = Outliner { program, costs, tasks };
    let is_hot = is_hot(cost) && cost.size <= WHOLE_SIZE;
    let size = if is_hot { outliner.keep(body) } else { outliner.cut(body, &name) };
    program[FunctionId::ENTRY] = Function { is_hot, size, ..Function::new(name, body) };
}

fn is_hot(cost: Cost) -> bool {
    (1..=HOT_SIZE).contains(&cost.size) && cost.work >= HOT_REPEATS * cost.size as f64
}

struct Outliner<'a> {
    program: &'a mut Program,
    costs: Costs,
    /// The functions that the lowering made, but for the entry.
    tasks: Vec<Function>,
}

impl Outliner<'_> {
    /// Leaves a block whole, and returns its size.
    fn keep(&mut self, block: BlockId) -> usize {
        let mut statements = take(&mut self.program[block]);
        statements.iter_mut().for_each(|statement| self.keep_statement(statement));
        self.program[block] = statements;
        self.costs.block(block).size
    }

    fn keep_statement(&mut self, statement: &mut Statement) {
        if let Statement::Parallel(parallel) = statement {
            let task = self.tasks[parallel.function.position() - 1].clone();
            let size = self.costs.block(task.body).size;
            parallel.function = self.add(Function { is_hot: true, size, ..task });
        } else {
            self.program.children(statement).for_each(|child| _ = self.keep(child));
        }
    }

    /// Moves the hot loops out of a block, cuts it up if it is still long, and returns the size that is left.
    fn cut(&mut self, block: BlockId, name: &Arc<str>) -> usize {
        let mut statements = take(&mut self.program[block]);
        statements.iter_mut().for_each(|statement| self.cut_statement(statement, name));
        if self.size(&statements) > PIECE_SIZE {
            statements = self.cut_into_pieces(statements, name);
        }
        let size = self.size(&statements);
        self.costs.block(block).size = size;
        self.program[block] = statements;
        size
    }

    fn cut_statement(&mut self, statement: &mut Statement, name: &Arc<str>) {
        let cost = self.costs.of(self.program, statement);
        match statement {
            Statement::Loop(looped) if is_hot(cost) => {
                let name = looped.name.clone();
                self.keep_statement(statement);
                *statement = self.outline(vec![statement.clone()], &name, cost.size, true);
            }
            Statement::Loop(looped) => _ = self.cut(looped.body, &looped.name),
            Statement::Branch(branch) => branch.arms.iter().for_each(|(arm, _)| _ = self.cut(*arm, name)),
            Statement::Parallel(_) => self.keep_statement(statement),
            _ => {}
        }
    }

    fn cut_into_pieces(&mut self, statements: Vec<Statement>, name: &Arc<str>) -> Vec<Statement> {
        let total = self.size(&statements);
        let even_size = total.div_ceil(total.div_ceil(PIECE_SIZE));
        let (mut rest, mut piece, mut size) = (Vec::new(), Vec::new(), 0);
        let mut statements = statements.into_iter().peekable();
        let is_exit = |statement: &Statement| matches!(statement, Statement::ExitUnless(_));
        while let Some(statement) = statements.next() {
            if is_exit(&statement) {
                rest.push(statement);
                continue;
            }
            size += self.costs.of(self.program, &statement).size;
            piece.push(statement);
            if size >= even_size || statements.peek().is_none_or(is_exit) {
                match take(&mut size) {
                    ..LEAST_PIECE_SIZE => rest.append(&mut piece),
                    size => rest.push(self.outline(take(&mut piece), name, size, false)),
                }
            }
        }
        rest
    }

    fn size(&self, statements: &[Statement]) -> usize {
        statements.iter().map(|statement| self.costs.of(self.program, statement).size).sum()
    }

    /// Makes a function of some statements, and returns the call of it.
    fn outline(&mut self, statements: Vec<Statement>, name: &Arc<str>, size: usize, is_hot: bool) -> Statement {
        let body = self.program.add_block();
        self.program[body] = statements;
        Statement::Invoke(self.add(Function { is_hot, size, ..Function::new(name.clone(), body) }))
    }

    fn add(&mut self, function: Function) -> FunctionId {
        self.program.functions.push(function);
        FunctionId::new(self.program.functions.len() - 1)
    }
}
