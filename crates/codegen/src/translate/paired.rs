//! The code around a [paired](crate::paired) loop, which fills its frame and calls it.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{ExtFuncData, ExternalName, InstBuilder, Signature, UserExternalName};
use cranelift_codegen::isa::CallConv;
use hlolift_loops::{Counter, Loop, Node, Statement};
use smallvec::smallvec;

use super::{PAIRED_NAMESPACE, Register, Registers, Translator, WORD, signature};
use crate::paired::{Frame, Input, Paired, VECTOR_BYTES};

impl Translator<'_> {
    /// Runs as many iterations as it can in pairs, and the rest one by one.
    pub fn repeat_in_pairs(&mut self, looped: &Loop, paired: Paired) {
        let counter = looped.counter.expect("a paired loop counts");
        let most = paired.most.unwrap_or(i64::MAX);
        if let Some(count) = self.program.bits(counter.count) {
            let even = count.min(most) & !1;
            let done = self.word(even);
            self.call_paired(looped, counter, paired, done);
            if even < count {
                self.repeat_from(looped, Some(done), false);
            }
            return;
        }
        let (count, most, zero) = (self.scalar(counter.count), self.word(most), self.word(0));
        let steady = if paired.most.is_some() { self.code.ins().smin(count, most) } else { count };
        let (call, rest) = (self.new_block(), self.new_block());
        let pays = self.code.ins().icmp_imm_s(IntCC::SignedGreaterThanOrEqual, steady, paired.least);
        self.code.ins().brif(pays, call, &[], rest, &[zero.into()]);
        self.enter(call);
        let even = self.code.ins().band_imm_s(steady, !1);
        self.call_paired(looped, counter, paired, even);
        self.code.ins().jump(rest, &[even.into()]);
        self.forget_invariants();
        self.enter(rest);
        let done = self.code.func.dfg.append_block_param(rest, WORD);
        self.repeat_from(looped, Some(done), true);
    }

    fn call_paired(&mut self, looped: &Loop, counter: Counter, paired: Paired, iterations: Register) {
        let (program, zero) = (self.program, self.word(0));
        self.bind(counter.variable, smallvec![zero]);
        for statement in &program[looped.body] {
            if let Statement::Let(value) = *statement
                && (program[value].ty.lanes == 1 || matches!(program[value].node, Node::Splat(_) | Node::Pack(_)))
            {
                self.statement(statement, None);
            }
        }
        let frame = self.fill(&paired.frame);
        let lanes = self.code.ins().imul_imm_s(iterations, i64::from(paired.lanes));

        let signature =
            Signature { call_conv: CallConv::SystemV, ..signature(&**self.isa.cranelift(), &[WORD; 3], None) };
        let name = UserExternalName::new(PAIRED_NAMESPACE, self.references.paired.len() as u32);
        self.references.paired.push(paired.function);
        let name = ExternalName::User(self.code.func.declare_imported_user_function(name));
        let signature = self.code.func.import_signature(signature);
        let callee = self.code.func.import_function(ExtFuncData { name, signature, colocated: true, patchable: false });
        self.code.ins().call(callee, &[frame, lanes, zero]);
        self.shuffles.clear();
    }

    /// Puts the inputs on the stack, and returns the start of the frame.
    fn fill(&mut self, frame: &Frame) -> Register {
        // Cranelift does not align the stack this far.
        let slot = self.argument_slot(frame.bytes + VECTOR_BYTES);
        let within = self.code.ins().stack_addr(WORD, slot, VECTOR_BYTES as i32 - 1);
        let start = self.code.ins().band_imm_s(within, -(VECTOR_BYTES as i64));
        for (&input, &offset) in &frame.inputs {
            let registers: Registers = match input {
                Input::Pointer(address) => {
                    let place = self.locate(&address);
                    smallvec![self.pointer(place)]
                }
                Input::Vector(value, count) => self.standard(value).iter().copied().cycle().take(2 * count).collect(),
            };
            self.write(self.place(start, offset), &registers);
        }
        start
    }
}
