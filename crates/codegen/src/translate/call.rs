//! Calls of the runtime's routines, and of the program's other functions.

use std::mem::offset_of;

use cranelift_codegen::ir::{
    self, ExtFuncData, ExternalName, FuncRef, InstBuilder, Signature, StackSlot, StackSlotData, StackSlotKind,
    UserExternalName,
};
use hlolift_loops::{Argument, BufferId, FunctionId, Parallel, Value};
use hlolift_runtime::abi::{Math, Reserve, Routine};
use hlolift_runtime::signature::Type;
use itertools::izip;
use smallvec::SmallVec;

use super::value::scalar_type;
use super::{Register, Registers, STATUS, Translator, WORD, function_signature, signature};
use crate::compile::Symbol;
use crate::routines::{self, Passing};

impl Translator<'_> {
    pub fn call_routine(&mut self, routine: Routine, arguments: &[Argument]) {
        let word = |this: &mut Self, position: usize| match &arguments[position] {
            Argument::Word(value) => this.scalar(*value),
            Argument::Input(address) | Argument::Output(address) => {
                let place = this.locate(address);
                this.pointer(place)
            }
        };
        match routines::passing(routine, arguments) {
            Passing::Struct => self.call_with_struct(routine, arguments.len(), word),
            Passing::Registers => {
                let words: Registers = (0..arguments.len()).map(|position| word(self, position)).collect();
                self.call(Symbol::Routine(routine), &words, None);
            }
        }
    }

    pub fn math(&mut self, function: Math, x: Value, y: Option<Value>) -> Register {
        let kind = self.program[x].ty.kind;
        let routine = Routine::Scalar { function, number: routines::number(kind), fma: !self.isa.is_sse2() };
        let operands: Registers = [x].into_iter().chain(y).map(|operand| self.scalar(operand)).collect();
        self.call(Symbol::Routine(routine), &operands, Some(scalar_type(kind))).expect("it has a result")
    }

    /// A fused multiply-add where the instruction may be missing, by a call for each lane.
    pub fn fuse_by_calls(&mut self, operands: [Value; 3]) -> Registers {
        let kind = self.program[operands[0]].ty.kind;
        let symbol = Symbol::Routine(Routine::Fma(routines::number(kind)));
        let fuse = |this: &mut Self, lanes: [Register; 3]| {
            this.call(symbol, &lanes, Some(scalar_type(kind))).expect("it has a result")
        };
        let [a, b, c] = operands.map(|operand| self.registers(operand));
        let register = |(a, b, c)| match self.type_of(a).lane_count() as u8 {
            1 => fuse(self, [a, b, c]),
            lanes => (0..lanes).fold(a, |result, lane| {
                let scalars = [a, b, c].map(|vector| self.code.ins().extractlane(vector, lane));
                let fused = fuse(self, scalars);
                self.code.ins().insertlane(result, fused, lane)
            }),
        };
        izip!(a, b, c).map(register).collect()
    }

    /// Finds memory for a buffer of dynamic size, and keeps the pointer in the arena.
    pub fn define(&mut self, buffer: BufferId, bytes: Value) {
        let Some((routine, slot)) = routines::reservation(&self.program[buffer]) else { return };
        let words = [self.word(slot as i64), self.scalar(bytes), self.word(0)];
        self.call_with_struct(routine, words.len(), |_, position| words[position]);
        let arguments = self.arguments.expect("the call has made it");
        let data = self.code.ins().stack_load(WORD, WORD, arguments, offset_of!(Reserve, data) as i32);
        self.write(self.place(self.arena, self.program[buffer].offset), &[data]);
    }

    pub fn parallel(&mut self, parallel: &Parallel) {
        let function = &self.program[parallel.function];
        let task = self
            .callee(Symbol::Function(parallel.function), |this| function_signature(&**this.isa.cranelift(), function));
        let dynamic_scratch = self.scalar(parallel.dynamic_scratch);
        let words = [
            self.code.ins().func_addr(WORD, task),
            self.arena,
            self.scalar(parallel.tasks),
            self.code.ins().iadd_imm_s(dynamic_scratch, function.scratch_bytes as i64),
        ];
        self.call_with_struct(Routine::Parallel, words.len(), |_, position| words[position]);
    }

    pub fn invoke(&mut self, function: FunctionId) {
        let status = self.call(Symbol::Function(function), &[self.context, self.arena], Some(STATUS));
        self.propagate(status.expect("it has a result"));
    }

    /// Calls a routine that takes the context and a struct of `words` words, each of which `word` makes.
    fn call_with_struct(&mut self, routine: Routine, words: usize, word: impl Fn(&mut Self, usize) -> Register) {
        let slot = self.argument_slot(routines::struct_bytes(routine, words));
        for position in 0..words {
            let word = word(self, position);
            self.code.ins().stack_store(WORD, word, slot, 8 * position as i32);
        }
        let arguments = self.code.ins().stack_addr(WORD, slot, 0);
        let status = self.call(Symbol::Routine(routine), &[self.context, arguments], Some(STATUS));
        self.propagate(status.expect("it has a result"));
    }

    /// The memory on the stack for what any call is passed, grown to at least so many bytes.
    fn argument_slot(&mut self, bytes: usize) -> StackSlot {
        let empty = StackSlotData::new(StackSlotKind::ExplicitSlot, 0, 3);
        let slot = *self.arguments.get_or_insert_with(|| self.code.func.create_sized_stack_slot(empty));
        let size = &mut self.code.func.sized_stack_slots[slot].size;
        *size = (bytes as u32).max(*size);
        slot
    }

    pub fn call(&mut self, symbol: Symbol, arguments: &[Register], result: Option<ir::Type>) -> Option<Register> {
        let parameters: SmallVec<[_; 8]> = arguments.iter().map(|&argument| self.type_of(argument)).collect();
        if let Symbol::Routine(routine) = symbol {
            let declared = routines::signature(routine);
            let agrees = declared.parameters.iter().map(register_type).eq(parameters.iter().copied())
                && declared.result.as_ref().map(register_type) == result;
            assert!(agrees, "{routine:?} is {declared:?}, but is called with {parameters:?} for {result:?}");
        }
        let callee = self.callee(symbol, |this| signature(&**this.isa.cranelift(), &parameters, result));
        let call = self.code.ins().call(callee, arguments);
        // No vector register outlives a call, and making a shuffle again is cheaper than a spill.
        self.shuffles.clear();
        self.code.func.dfg.inst_results(call).first().copied()
    }

    fn callee(&mut self, symbol: Symbol, signature: impl FnOnce(&Self) -> Signature) -> FuncRef {
        if let Some(&callee) = self.callees.get(&symbol) {
            return callee;
        }
        let (signature, name) = (signature(self), self.external_name(symbol));
        let signature = self.code.func.import_signature(signature);
        let colocated = matches!(symbol, Symbol::Function(_));
        let callee = self.code.func.import_function(ExtFuncData { name, signature, colocated, patchable: false });
        self.callees.insert(symbol, callee);
        callee
    }

    pub fn external_name(&mut self, symbol: Symbol) -> ExternalName {
        let name = UserExternalName::new(0, self.symbols.len() as u32);
        self.symbols.push(symbol);
        ExternalName::User(self.code.func.declare_imported_user_function(name))
    }
}

fn register_type(ty: &Type) -> ir::Type {
    match ty {
        Type::F32 => ir::types::F32,
        Type::F64 => ir::types::F64,
        Type::Status => STATUS,
        Type::Context | Type::Word | Type::Input | Type::Output | Type::Struct { .. } => WORD,
    }
}
