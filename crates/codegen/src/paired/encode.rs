//! The machine code of a paired loop: its constants, and after them a function of the System V convention.

use std::fmt;

use iced_x86::{Code, Encoder, Formatter, GasFormatter, Instruction, MemoryOperand, OpKind, Register};

use super::machine::VECTOR_BYTES;

/// The function's three parameters.
pub(super) const FRAME: Register = Register::RDI;
const END: Register = Register::RSI;
pub(super) const LANE: Register = Register::RDX;

/// The start of the array that was last read or written.
pub(super) const POINTER: Register = Register::RAX;

#[derive(Clone, Copy)]
pub(super) enum Argument {
    Register(Register),
    Memory(MemoryOperand),
    Byte(u8),
}

pub(super) fn instruction(code: Code, arguments: &[Argument]) -> Instruction {
    let mut instruction = Instruction::new();
    instruction.set_code(code);
    for (position, &argument) in (0..).zip(arguments) {
        match argument {
            Argument::Register(register) => instruction.set_op_register(position, register),
            Argument::Byte(byte) => {
                instruction.set_op_kind(position, OpKind::Immediate8);
                instruction.set_immediate8(byte);
            }
            Argument::Memory(memory) => {
                instruction.set_op_kind(position, OpKind::Memory);
                instruction.set_memory_base(memory.base);
                instruction.set_memory_index(memory.index);
                instruction.set_memory_index_scale(memory.scale);
                instruction.set_memory_displ_size(memory.displ_size);
                instruction.set_memory_displacement64(memory.displacement as u64);
            }
        }
    }
    instruction
}

/// Code that works wherever it is put.
pub(crate) struct Function {
    pub bytes: Vec<u8>,
    /// The offset of the first instruction.
    pub entry: usize,
    instructions: Vec<Instruction>,
}

impl Function {
    /// Repeats a body, which does `lanes` lanes and names its constants by their offsets.
    pub(super) fn new<'a>(
        constants: impl IntoIterator<Item = &'a [u8; VECTOR_BYTES]>,
        mut instructions: Vec<Instruction>,
        lanes: u8,
    ) -> Self {
        let mut encoder = Encoder::new(64);
        let constants: Vec<u8> = constants.into_iter().flatten().copied().collect();
        let entry = constants.len();
        let closing = [
            Instruction::with2(Code::Add_rm64_imm8, LANE, i32::from(lanes)),
            Instruction::with2(Code::Cmp_r64_rm64, LANE, END),
            Instruction::with_branch(Code::Jb_rel32_64, entry as u64),
            Ok(Instruction::with(Code::VEX_Vzeroupper)),
            Ok(Instruction::with(Code::Retnq)),
        ];
        instructions.extend(closing.map(|instruction| instruction.expect("the operands fit")));
        encoder.set_buffer(constants);
        instructions.iter().fold(entry, |offset, instruction| {
            offset + encoder.encode(instruction, offset as u64).expect("each instruction has the operands of its code")
        });
        Self { bytes: encoder.take_buffer(), entry, instructions }
    }
}

/// A constant shows as its offset among the constants, with `%rip`.
impl fmt::Display for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut formatter = GasFormatter::new();
        formatter.options_mut().set_rip_relative_addresses(true);
        self.instructions.iter().try_for_each(|instruction| {
            let mut line = String::new();
            formatter.format(instruction, &mut line);
            writeln!(f, "  {line}")
        })
    }
}
