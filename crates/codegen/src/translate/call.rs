//! Calls of the runtime's routines, and of the program's other functions.

use cranelift_codegen::ir::{
    self, ExtFuncData, ExternalName, FuncRef, GlobalValueData, InstBuilder, Signature, StackSlotData, StackSlotKind,
    UserExternalName,
};
use hlolift_loops::Value;
use hlolift_runtime::abi::{Math, Routine};
use hlolift_runtime::signature::Type;
use itertools::izip;
use smallvec::SmallVec;

use super::memory::Place;
use super::value::scalar_type;
use super::{Register, Registers, STATUS, Translator, WORD, function_signature, signature};
use crate::compile::Symbol;
use crate::emitter::{self, Calls, Places, Values};

impl<'a> Calls<'a> for Translator<'a> {
    fn call_plainly(&mut self, callee: Symbol, arguments: &[Register]) {
        self.call(callee, arguments, None);
    }

    fn call_or_leave(&mut self, callee: Symbol, arguments: &[Register]) {
        let status = self.call(callee, arguments, Some(STATUS)).expect("it has a result");
        let failure = *self.failure.get_or_insert_with(|| self.code.func.dfg.make_block());
        let rest = self.new_block();
        self.code.ins().brif(status, failure, &[status.into()], rest, &[]);
        self.enter(rest);
    }

    fn in_frame(&mut self, offset: usize, bytes: usize) -> Place {
        let empty = StackSlotData::new(StackSlotKind::ExplicitSlot, 0, 3);
        let slot = *self.arguments.get_or_insert_with(|| self.code.func.create_sized_stack_slot(empty));
        let size = &mut self.code.func.sized_stack_slots[slot].size;
        *size = ((offset + bytes) as u32).max(*size);
        let pointer = self.code.ins().stack_addr(WORD, slot, offset as i32);
        self.offset(pointer, 0)
    }
}

impl Translator<'_> {
    pub fn math(&mut self, function: Math, x: Value, y: Option<Value>) -> Register {
        let kind = self.program[x].ty.kind;
        let routine = Routine::Scalar { function, number: emitter::number(kind), fma: !self.isa.is_sse2() };
        let operands: Registers = [x].into_iter().chain(y).map(|operand| self.scalar(operand)).collect();
        self.call(Symbol::Routine(routine), &operands, Some(scalar_type(kind))).expect("it has a result")
    }

    /// A fused multiply-add where the instruction may be missing, by a call for each lane.
    pub fn fuse_by_calls(&mut self, operands: [Value; 3]) -> Registers {
        let kind = self.program[operands[0]].ty.kind;
        let symbol = Symbol::Routine(Routine::Fma(emitter::number(kind)));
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

    fn call(&mut self, symbol: Symbol, arguments: &[Register], result: Option<ir::Type>) -> Option<Register> {
        let parameters: SmallVec<[_; 8]> = arguments.iter().map(|&argument| self.type_of(argument)).collect();
        if let Symbol::Routine(routine) = symbol {
            let declared = emitter::signature(routine);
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

    pub fn address_of(&mut self, symbol: Symbol) -> Register {
        if let Symbol::Function(id) = symbol {
            let callee = self.callee(symbol, |this| function_signature(&**this.isa.cranelift(), &this.program[id]));
            return self.code.ins().func_addr(WORD, callee);
        }
        let name = self.external_name(symbol);
        let symbol = GlobalValueData::Symbol { name, offset: 0.into(), colocated: false, tls: false };
        let symbol = self.code.func.create_global_value(symbol);
        self.code.ins().symbol_value(WORD, symbol)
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

    fn external_name(&mut self, symbol: Symbol) -> ExternalName {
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
