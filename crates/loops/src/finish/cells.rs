//! Finds the values that one function binds and another uses, and gives each a cell in the arena.

use crate::{BlockId, FunctionId, Kind, Program, Statement, Type, Value};

pub(super) fn assign(program: &mut Program) {
    // For each value, the last function that was found to bind or import it.
    let mut holders = vec![None; program.values.len()];
    for function in program.functions() {
        let mut search = Search { program, function, holders: &mut holders, imports: Vec::new() };
        program[function].task.into_iter().for_each(|task| _ = search.hold(task));
        search.block(program[function].body);
        let imports = search.imports;
        for &value in &imports {
            if !program.cells.contains_key(&value) {
                let cell = program.grow_arena(bytes(program[value].ty));
                program.cells.insert(value, cell);
            }
        }
        program[function].imports = imports;
    }
}

/// The room that a value takes in the registers of any machine. A mask may have wide lanes.
fn bytes(ty: Type) -> usize {
    match ty {
        Type { lanes: 1, .. } => 8,
        Type { kind: Kind::Bool, lanes } => 8 * usize::from(lanes),
        Type { kind, lanes } => (usize::from(lanes) * kind.bits() as usize / 8).max(16),
    }
}

struct Search<'a> {
    program: &'a Program,
    function: FunctionId,
    holders: &'a mut [Option<FunctionId>],
    imports: Vec<Value>,
}

impl Search<'_> {
    fn block(&mut self, block: BlockId) {
        let program = self.program;
        for statement in &program[block] {
            program.bindings(statement, |value| _ = self.hold(value));
            if matches!(statement, Statement::Loop(_) | Statement::Branch(_)) {
                program.children(statement).for_each(|child| self.block(child));
            }
            program.uses(statement, |value| {
                if self.hold(value) && !program.is_immediate(value) {
                    self.imports.push(value);
                }
            });
        }
    }

    /// Notes that the function has a value, and says whether that is news.
    fn hold(&mut self, value: Value) -> bool {
        self.holders[value.position()].replace(self.function) != Some(self.function)
    }
}
