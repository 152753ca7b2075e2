//! Calls of the runtime's routines, and of the program's other functions.

use hlolift_loops::Value;
use hlolift_runtime::abi::{Math, Routine};
use iced_x86::{Code, ConditionCode, Register};

use super::Selector;
use crate::compile::Symbol;
use crate::emitter::{self, Calls, Values};
use crate::wide::machine::{Class, Memory, Operand, Role, Step, Variable};

impl<'a> Calls<'a> for Selector<'a> {
    fn call_plainly(&mut self, callee: Symbol, arguments: &[Variable]) {
        self.call(callee, arguments, None);
    }

    fn call_or_leave(&mut self, callee: Symbol, arguments: &[Variable]) {
        self.call(callee, arguments, None);
        self.perform(Role::Test, Code::Test_rm32_r32, &[Operand::Fixed(Register::EAX); 2]);
        self.push(Step::Leave(ConditionCode::ne));
    }

    fn in_frame(&mut self, offset: usize, bytes: usize) -> Memory {
        self.output.argument_bytes = self.output.argument_bytes.max(offset + bytes);
        Memory::frame(offset)
    }
}

impl Selector<'_> {
    pub fn math(&mut self, function: Math, x: Value, y: Option<Value>) -> Variable {
        let routine = Routine::Scalar { function, number: emitter::number(self.kind(x)), fma: true };
        let (operands, result) =
            (Vec::from_iter([x].into_iter().chain(y).map(|it| self.scalar(it))), self.variable(Class::Vector));
        self.call(Symbol::Routine(routine), &operands, Some(result));
        result
    }

    fn call(&mut self, callee: Symbol, arguments: &[Variable], result: Option<Variable>) {
        self.push(Step::Call { callee, arguments: arguments.into(), result });
        self.forget();
    }
}
