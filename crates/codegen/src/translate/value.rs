//! Finding the registers of a value: those that it was bound to, its cell, or a constant made on the spot.

use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self, InstBuilder, types};
use hlolift_loops::{Kind, Node, Program, Type, Value};
use smallvec::{SmallVec, smallvec};

use super::{Register, Registers, Translator};
use crate::emitter::{Invariant, Parameter, Places, Values, repeated_bytes};

pub(super) fn scalar_type(kind: Kind) -> ir::Type {
    match kind {
        Kind::Bool | Kind::I8 => types::I8,
        Kind::I16 => types::I16,
        Kind::I32 => types::I32,
        Kind::I64 => types::I64,
        Kind::F32 => types::F32,
        Kind::F64 => types::F64,
    }
}

/// The type of a value's registers. A mask has it wherever it crosses a block or a function, and when
/// no comparison has chosen another.
pub(super) fn register_type(ty: Type) -> ir::Type {
    match (ty.kind, ty.lanes) {
        (kind, 1) => scalar_type(kind),
        (Kind::Bool, 2) | (Kind::I64, _) => types::I64X2,
        (Kind::Bool | Kind::I32, _) => types::I32X4,
        (Kind::F32, _) => types::F32X4,
        (Kind::F64, _) => types::F64X2,
        (Kind::I8 | Kind::I16, _) => unreachable!("only the wide emitter's targets have it"),
    }
}

/// How many registers of a type hold some lanes.
pub(super) fn register_count(register: ir::Type, lanes: u8) -> usize {
    usize::from(lanes).div_ceil(register.lane_count() as usize)
}

impl<'a> Values<'a> for Translator<'a> {
    type Register = Register;

    fn program(&self) -> &'a Program {
        self.program
    }

    fn parameter(&self, parameter: Parameter) -> Register {
        self.parameters[parameter as usize]
    }

    fn scalar(&mut self, value: Value) -> Register {
        self.registers(value)[0]
    }

    fn word(&mut self, word: i64) -> Register {
        self.literal(Kind::I64, word)
    }

    fn evaluate(&mut self, value: Value) {
        let registers = self.compute(value);
        self.bind(value, registers);
    }
}

impl<'a> Translator<'a> {
    pub fn bind(&mut self, value: Value, registers: Registers) {
        self.bound.insert(value, registers);
        if let Some(&cell) = self.program.cells.get(&value) {
            let (registers, place) = (self.standard(value), self.in_arena(cell));
            self.write(place, &registers);
        }
    }

    pub fn registers(&mut self, value: Value) -> Registers {
        if let Some(registers) = self.bound.get(&value) {
            return registers.clone();
        }
        let ty = self.program[value].ty;
        match self.program[value].node {
            Node::Constant(bits) => smallvec![self.constant(ty.kind, bits)],
            Node::Base(buffer) if self.program.is_immediate(value) => smallvec![self.base(buffer)],
            _ if self.program.is_immediate(value) => self.constant_vector(value, register_type(ty)),
            // A function that this one invokes may bind the value anew.
            _ if !self.function.is_hot && self.function.task.is_none() => self.import(value),
            _ => self.invariant(Invariant::Import(value), |this| this.import(value)),
        }
    }

    /// The registers of an operand that x86 can take from memory, where Cranelift puts a float constant.
    pub fn last_operand(&mut self, value: Value) -> Registers {
        match (&self.program[value].node, self.program[value].ty.kind) {
            (&Node::Constant(bits), kind) => smallvec![self.literal(kind, bits)],
            _ => self.registers(value),
        }
    }

    /// The registers of a value, of its [`register_type`].
    pub fn standard(&mut self, value: Value) -> Registers {
        self.registers_as(value, register_type(self.program[value].ty))
    }

    /// The registers of a value, which have the given type unless it is a mask; that is converted.
    pub fn registers_as(&mut self, value: Value, ty: ir::Type) -> Registers {
        if ty.is_vector() && self.program.is_immediate(value) {
            return self.constant_vector(value, ty);
        }
        let registers = self.registers(value);
        match self.type_of(registers[0]) {
            found if found == ty => registers,
            types::I64X2 => self.low_halves(&registers),
            _ => self.doubled(&registers, self.program[value].ty.lanes),
        }
    }

    /// How a value is computed, if its operands are at hand to compute something else from.
    pub fn local_node(&self, value: Value) -> Option<&'a Node> {
        let (node, mut is_local) = (&self.program[value].node, true);
        node.operands(|operand| is_local &= self.bound.contains_key(&operand) || self.program.is_immediate(operand));
        is_local.then_some(node)
    }

    /// Marks the end of code that may have been skipped, or after which invariants are better loaded again.
    pub fn forget_invariants(&mut self) {
        if self.preheader.is_none() {
            self.invariants.clear();
        }
    }

    fn import(&mut self, value: Value) -> Registers {
        let Some(&cell) = self.program.cells.get(&value) else {
            panic!("`{}` uses {value}, which it has not bound and which has no cell", self.function.name);
        };
        let (ty, place) = (self.program[value].ty, self.in_arena(cell));
        self.read(place, register_type(ty), register_count(register_type(ty), ty.lanes))
    }

    /// A scalar constant in a register. On x86 a float is one load as a vector's lane, and two moves as itself.
    pub fn constant(&mut self, kind: Kind, bits: i64) -> Register {
        if kind.is_float() && bits != 0 && self.isa.is_x86() {
            let vector = self.repeated(register_type(Type { kind, lanes: 4 }), bits);
            self.code.ins().extractlane(vector, 0)
        } else {
            self.literal(kind, bits)
        }
    }

    fn literal(&mut self, kind: Kind, bits: i64) -> Register {
        match kind {
            Kind::F32 => self.code.ins().f32const(Ieee32::with_bits(bits as u32)),
            Kind::F64 => self.code.ins().f64const(Ieee64::with_bits(bits as u64)),
            Kind::I32 => self.code.ins().iconst(types::I32, i64::from(bits as u32)),
            _ => self.code.ins().iconst(scalar_type(kind), bits),
        }
    }

    fn constant_vector(&mut self, value: Value, register: ir::Type) -> Registers {
        let program = self.program;
        let Type { kind, lanes } = program[value].ty;
        let bits = |lane| {
            let bits = program.bits(lane).expect("the lanes of an immediate are constants");
            if kind == Kind::Bool { -bits } else { bits }
        };
        let Node::Pack(scalars) = &program[value].node else {
            return smallvec![self.repeated(register, bits(value)); register_count(register, lanes)];
        };
        let all: SmallVec<[i64; 16]> = scalars.iter().map(|&lane| bits(lane)).collect();
        all.chunks(register.lane_count() as usize).map(|lanes| self.vector(register, lanes)).collect()
    }

    /// A register with the same bits in each lane.
    pub fn repeated(&mut self, ty: ir::Type, bits: i64) -> Register {
        self.vector(ty, &[bits])
    }

    /// A register with the given lanes, over and over.
    pub fn vector(&mut self, ty: ir::Type, lanes: &[i64]) -> Register {
        let bytes: [u8; 16] = repeated_bytes(ty.lane_bits(), lanes);
        let constant = self.code.func.dfg.constants.insert(bytes[..].into());
        self.code.ins().vconst(ty, constant)
    }
}
