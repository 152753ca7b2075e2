//! One function of the loop IR to Cranelift's IR.
//!
//! The loop IR is in SSA form already, so each value maps to a few of Cranelift's, which this module
//! calls registers:
//!
//! - A scalar is one register. A `Bool` is an `i8` of 0 or 1.
//! - A vector is a list of 128-bit registers. Two lanes of 32 bits are the low half of one.
//! - A vector of `Bool` is a mask, with lanes of 32 or 64 bits: those of the comparison that made it.

mod arithmetic;
mod call;
mod cast;
mod control;
mod memory;
mod round;
mod select;
mod shuffle;
mod value;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::{self, AbiParam, Block, Inst, InstBuilder, Signature, StackSlot, UserFuncName, types};
use cranelift_codegen::isa::TargetIsa;
use hlolift_loops::{Function, FunctionId, Node, Program, Value};
use hlolift_runtime::abi::status;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use crate::compile::Symbol;
use crate::emitter::{self, Control, Invariant, Parameter, Places, Values};
use crate::isa::Isa;

type Register = ir::Value;
type Registers = emitter::Registers<Register>;

/// The type of a pointer, and of the words that routines take.
const WORD: ir::Type = types::I64;
const STATUS: ir::Type = types::I32;

struct Translator<'a> {
    program: &'a Program,
    function: &'a Function,
    isa: &'a Isa,
    code: FuncCursor<'a>,
    parameters: Registers,
    /// The values that this function has bound.
    bound: FxHashMap<Value, Registers>,
    /// The invariants whose registers are valid here.
    invariants: FxHashMap<Invariant, Registers>,
    /// The shuffles of the current block.
    shuffles: FxHashMap<shuffle::Shuffle, Register>,
    /// The jump into the outermost open loop, before which invariants are loaded.
    preheader: Option<Inst>,
    /// The way out of each open loop.
    exits: Vec<control::Exit>,
    /// The block that returns the status that it is given.
    failure: Option<Block>,
    /// Where the arguments of routines are put.
    arguments: Option<StackSlot>,
    callees: FxHashMap<Symbol, ir::FuncRef>,
    /// What the indices of its external names stand for.
    symbols: Vec<Symbol>,
}

/// Fills an empty function, and gives the symbols that its external names stand for.
pub(crate) fn translate(program: &Program, id: FunctionId, isa: &Isa, clif: &mut ir::Function) -> Vec<Symbol> {
    let function = &program[id];
    clif.name = UserFuncName::user(1, id.position() as u32);
    clif.signature = function_signature(&**isa.cranelift(), function);
    let entry = clif.dfg.make_block();
    let parameters: Registers =
        (0..clif.signature.params.len()).map(|_| clif.dfg.append_block_param(entry, WORD)).collect();
    let mut translator = Translator {
        program,
        function,
        isa,
        code: FuncCursor::new(clif),
        parameters,
        bound: FxHashMap::with_capacity_and_hasher(program[function.body].len(), Default::default()),
        invariants: FxHashMap::default(),
        shuffles: FxHashMap::default(),
        preheader: None,
        exits: Vec::new(),
        failure: None,
        arguments: None,
        callees: FxHashMap::default(),
        symbols: Vec::new(),
    };
    translator.enter(entry);
    if let Some(task) = function.task {
        translator.bind(task, smallvec![translator.parameter(Parameter::Task)]);
    }
    translator.statements(function.body);
    translator.finish()
}

/// The signature of [`abi::Entry`](hlolift_runtime::abi::Entry), and of every function but a task.
pub(crate) fn entry_signature(isa: &dyn TargetIsa) -> Signature {
    signature(isa, &[WORD; 2], Some(STATUS))
}

/// The runtime ignores a task's status: it knows of a cancellation and of a failed routine already.
fn function_signature(isa: &dyn TargetIsa, function: &Function) -> Signature {
    if function.task.is_some() { signature(isa, &[WORD; 4], Some(STATUS)) } else { entry_signature(isa) }
}

fn signature(isa: &dyn TargetIsa, parameters: &[ir::Type], result: Option<ir::Type>) -> Signature {
    Signature {
        params: parameters.iter().copied().map(AbiParam::new).collect(),
        returns: result.into_iter().map(AbiParam::new).collect(),
        call_conv: isa.default_call_conv(),
    }
}

impl Translator<'_> {
    fn compute(&mut self, value: Value) -> Registers {
        let program = self.program;
        let ty = program[value].ty;
        match program[value].node {
            Node::Constant(_) | Node::Bound => self.registers(value),
            Node::Refined(operand) => self.registers(operand),
            Node::Base(buffer) => smallvec![self.base(buffer)],
            Node::ArgumentSize { argument, axis } => smallvec![self.argument_size(argument, axis)],
            Node::Load { ref address, storage, .. } => self.load(address, storage, ty),
            Node::Unary(op, x) => self.unary(op, x),
            Node::Binary(op, a, b) => self.binary(op, a, b),
            Node::Compare(relation, a, b) => self.compare(relation, a, b),
            Node::Select(condition, a, b) => self.select(condition, a, b),
            Node::FusedMultiplyAdd(a, b, c) if self.isa.is_sse2() => self.fuse_by_calls([a, b, c]),
            Node::MultiplyAdd(a, b, c) | Node::FusedMultiplyAdd(a, b, c) => self.multiply_add(a, b, c),
            Node::Cast(cast, x) => self.cast(cast, x, ty),
            Node::Math(function, x, y) => smallvec![self.math(function, x, y)],
            Node::All(mask) => smallvec![self.all(mask)],
            Node::Lookup(..) | Node::Gather { .. } => unreachable!("only the wide emitter's targets have it"),
            Node::Splat(scalar) => self.splat(scalar, ty),
            Node::Pack(ref lanes) => self.pack(lanes, ty),
            Node::Extract(vector, lane) => smallvec![self.extract(vector, lane)],
        }
    }

    fn finish(mut self) -> Vec<Symbol> {
        self.leave(status::OK);
        if let Some(block) = self.failure {
            self.enter_cold(block);
            let status = self.code.func.dfg.append_block_param(block, STATUS);
            self.code.ins().return_(&[status]);
        }
        self.symbols
    }

    /// Goes on in a new block.
    fn enter(&mut self, block: Block) {
        self.code.func.layout.append_block(block);
        self.code.goto_bottom(block);
        self.shuffles.clear();
    }

    fn enter_cold(&mut self, block: Block) {
        self.enter(block);
        self.code.func.layout.set_cold(block);
    }

    fn type_of(&self, register: Register) -> ir::Type {
        self.code.func.dfg.value_type(register)
    }

    /// The instruction that makes a register, unless it is a parameter.
    fn maker(&self, register: Register) -> Option<ir::InstructionData> {
        let graph = &self.code.func.dfg;
        graph.value_def(register).inst().map(|instruction| graph.insts[instruction])
    }
}
