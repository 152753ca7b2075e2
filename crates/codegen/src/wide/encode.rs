//! The bytes of a function of the System V convention: its frame, its usual code, its rare code, and its constants.

use std::fmt;

use cranelift_codegen::binemit::Reloc;
use iced_x86::Register::{EAX, RAX, RIP, RSP};
use iced_x86::{Code, ConditionCode, Encoder, Formatter, GasFormatter, Instruction, MemoryOperand, OpKind, Register};

use super::machine::Constants;
use crate::compile::{Relocation, Symbol};
use crate::isa::Destination;

/// The stack grows by no more than this before it is touched.
const PAGE_BYTES: usize = 4096;

/// The processor fetches instructions in pieces of this size.
const LOOP_ALIGNMENT: usize = 32;

/// The registers that a function must give back, by their numbers.
const SAVED: [u32; 6] = [3, 5, 12, 13, 14, 15];

/// A no-op of each length, from Intel's manual.
const NO_OPS: [&[u8]; 8] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

#[derive(Default)]
pub(crate) struct Listing {
    /// Each with whether it is rare code.
    pub(super) items: Vec<(Item, bool)>,
    pub(super) is_rare: bool,
    pub(super) labels: usize,
    /// A bit for each register that has been written.
    pub(super) used: u64,
    pub(super) vector_bytes: usize,
    pub(super) frame_bytes: usize,
    pub(super) constants: Constants,
}

/// The way out of the function is number 0.
#[derive(Clone, Copy)]
pub(super) struct Label(usize);

#[derive(Clone, Copy)]
pub(super) enum Item {
    Nothing,
    Instruction(Instruction),
    /// With whether it starts an innermost loop, and so is aligned.
    Label(Label, bool),
    Jump(Option<ConditionCode>, Label),
    Leave(ConditionCode),
    Address(Symbol),
    Call(Symbol),
}

#[derive(Clone, Copy)]
pub(super) enum Argument {
    Register(Register),
    Memory(MemoryOperand),
    Masked,
    Byte(u8),
    /// With whether it is extended to 64 bits.
    Number(i32, bool),
    Word(i64),
}

pub(super) fn instruction(code: Code, arguments: &[Argument]) -> Instruction {
    let mut instruction = Instruction::new();
    instruction.set_code(code);
    for (position, &argument) in (0..).zip(arguments) {
        let (kind, immediate) = match argument {
            Argument::Register(register) => {
                instruction.set_op_register(position, register);
                continue;
            }
            Argument::Memory(memory) => {
                instruction.set_op_kind(position, OpKind::Memory);
                instruction.set_memory_base(memory.base);
                instruction.set_memory_index(memory.index);
                instruction.set_memory_index_scale(memory.scale);
                instruction.set_memory_displ_size(memory.displ_size);
                instruction.set_memory_displacement64(memory.displacement as u64);
                continue;
            }
            Argument::Masked => {
                instruction.set_op_mask(Register::K1);
                continue;
            }
            Argument::Byte(byte) => (OpKind::Immediate8, byte.into()),
            Argument::Number(number, false) => (OpKind::Immediate32, number.into()),
            Argument::Number(number, true) => (OpKind::Immediate32to64, number.into()),
            Argument::Word(word) => (OpKind::Immediate64, word),
        };
        instruction.set_op_kind(position, kind);
        instruction.set_immediate_i64(position, immediate);
    }
    instruction
}

impl Listing {
    pub(super) fn push(&mut self, item: Item) {
        self.items.push((item, self.is_rare));
    }

    pub(super) fn label(&mut self) -> Label {
        self.labels += 1;
        Label(self.labels)
    }

    /// All its items, in their places. The frame is aligned for vectors, and ends with the caller's stack pointer.
    fn in_order(&self) -> impl Iterator<Item = Item> {
        use Argument::{Memory, Number, Register as R};
        let op = |code, arguments: &[Argument]| Item::Instruction(instruction(code, arguments));
        let saved = SAVED.into_iter().filter(|number| self.used >> number & 1 == 1).map(|number| R(RAX + number));
        let (old, bytes) = (
            Memory(MemoryOperand::with_base_displ(RSP, self.frame_bytes as i64)),
            self.frame_bytes + self.vector_bytes,
        );
        let mut start: Vec<_> = saved.clone().map(|register| op(Code::Push_r64, &[register])).collect();
        start.extend([
            op(Code::Mov_r64_rm64, &[R(RAX), R(RSP)]),
            op(Code::And_rm64_imm32, &[R(RSP), Number(-(self.vector_bytes as i32), true)]),
        ]);
        for done in (0..bytes).step_by(PAGE_BYTES) {
            start.push(op(Code::Sub_rm64_imm32, &[R(RSP), Number((bytes - done).min(PAGE_BYTES) as i32, true)]));
            start.extend(
                (bytes > PAGE_BYTES).then(|| op(Code::Mov_rm64_r64, &[Memory(MemoryOperand::with_base(RSP)), R(RAX)])),
            );
        }
        start.push(op(Code::Mov_rm64_r64, &[old, R(RAX)]));
        let mut end = vec![
            op(Code::Xor_r32_rm32, &[R(EAX), R(EAX)]),
            Item::Label(Label(0), false),
            op(Code::Mov_r64_rm64, &[R(RSP), old]),
        ];
        end.extend(
            saved
                .rev()
                .map(|register| op(Code::Pop_r64, &[register]))
                .chain([op(Code::VEX_Vzeroupper, &[]), op(Code::Retnq, &[])]),
        );
        let part = |is_rare| self.items.iter().filter(move |item| item.1 == is_rare).map(|item| item.0);
        start.into_iter().chain(part(false)).chain(end).chain(part(true))
    }
}

pub(super) fn bytes(listing: &Listing, destination: Destination) -> (Vec<u8>, Vec<Relocation>) {
    let mut output = Output { encoder: Encoder::new(64), length: 0, relocations: Vec::new(), destination };
    // For each distance: where it is, where its instruction ends, and the label or the offset that it leads to.
    let (mut labels, mut jumps, mut constants) = (vec![0; listing.labels + 1], Vec::new(), Vec::new());
    for item in listing.in_order() {
        match item {
            Item::Nothing => {}
            Item::Instruction(instruction) => {
                let start = output.push(&instruction);
                if instruction.memory_base() == RIP {
                    let place = start + output.encoder.get_constant_offsets().displacement_offset();
                    constants.push((place, output.length, instruction.memory_displacement64() as usize));
                }
            }
            Item::Label(Label(label), is_aligned) => {
                output.align(if is_aligned { LOOP_ALIGNMENT } else { 1 });
                labels[label] = output.length;
            }
            Item::Jump(..) | Item::Leave(_) => {
                let (jump, Label(label)) = jump(item);
                output.push(&jump);
                jumps.push((output.length - 4, output.length, label));
            }
            Item::Address(symbol) => output.address(symbol),
            Item::Call(symbol) => {
                output.address(symbol);
                output.push(&Instruction::with(Code::VEX_Vzeroupper));
                output.push(&instruction(Code::Call_rm64, &[Argument::Register(RAX)]));
            }
        }
    }
    output.align(listing.vector_bytes);
    let mut bytes = output.encoder.take_buffer();
    let jumps = jumps.into_iter().map(|(place, end, label)| (place, end, labels[label]));
    for (place, end, target) in
        jumps.chain(constants.into_iter().map(|(place, end, offset)| (place, end, output.length + offset)))
    {
        bytes[place..][..4].copy_from_slice(&(target.wrapping_sub(end) as i32).to_le_bytes());
    }
    bytes.extend(listing.constants.iter().flat_map(|constant| &constant[..listing.vector_bytes]));
    (bytes, output.relocations)
}

struct Output {
    encoder: Encoder,
    length: usize,
    relocations: Vec<Relocation>,
    destination: Destination,
}

impl Output {
    /// Adds an instruction, and gives its offset.
    fn push(&mut self, instruction: &Instruction) -> usize {
        let length = self.encoder.encode(instruction, 0).expect("each instruction has the operands of its code");
        self.length += length;
        self.length - length
    }

    fn align(&mut self, bytes: usize) {
        while let missing @ 1.. = self.length.next_multiple_of(bytes) - self.length {
            let no_op = NO_OPS[missing.min(NO_OPS.len()) - 1];
            no_op.iter().for_each(|&byte| self.encoder.write_u8(byte));
            self.length += no_op.len();
        }
    }

    /// Loads an address as Cranelift's code does: a near one by its distance, and any other whole or from a table.
    fn address(&mut self, symbol: Symbol) {
        let near = Argument::Memory(MemoryOperand::with_base_displ(RIP, 0));
        let (code, source, kind, size, addend) = match (symbol, self.destination) {
            (Symbol::Function(_), _) => (Code::Lea_r64_m, near, Reloc::X86CallPCRel4, 4, -4),
            (_, Destination::Object) => (Code::Mov_r64_rm64, near, Reloc::X86GOTPCRel4, 4, -4),
            (_, Destination::Memory) => (Code::Mov_r64_imm64, Argument::Word(0), Reloc::Abs8, 8, 0),
        };
        self.push(&instruction(code, &[Argument::Register(RAX), source]));
        self.relocations.push(Relocation { offset: (self.length - size) as u32, kind, symbol, addend });
    }
}

fn jump(item: Item) -> (Instruction, Label) {
    use ConditionCode::*;
    let (condition, label) = match item {
        Item::Jump(condition, label) => (condition.unwrap_or(None), label),
        Item::Leave(condition) => (condition, Label(0)),
        _ => unreachable!("the item is no jump"),
    };
    let code = match condition {
        None => Code::Jmp_rel32_64,
        e => Code::Je_rel32_64,
        ne => Code::Jne_rel32_64,
        l => Code::Jl_rel32_64,
        ge => Code::Jge_rel32_64,
        le => Code::Jle_rel32_64,
        g => Code::Jg_rel32_64,
        b => Code::Jb_rel32_64,
        ae => Code::Jae_rel32_64,
        be => Code::Jbe_rel32_64,
        a => Code::Ja_rel32_64,
        _ => unreachable!("the selection jumps on no other condition"),
    };
    (Instruction::with_branch(code, 0).expect("the code is that of a jump"), label)
}

/// A constant shows as its offset among the constants, with `%rip`.
impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut formatter = GasFormatter::new();
        formatter.options_mut().set_rip_relative_addresses(true);
        self.in_order().try_for_each(|item| {
            let mut text = String::new();
            match item {
                Item::Nothing => Ok(()),
                Item::Instruction(instruction) => {
                    formatter.format(&instruction, &mut text);
                    writeln!(f, "  {text}")
                }
                Item::Label(Label(label), _) => writeln!(f, "label{label}:"),
                Item::Jump(..) | Item::Leave(_) => {
                    let (jump, Label(label)) = jump(item);
                    formatter.format_mnemonic(&jump, &mut text);
                    writeln!(f, "  {text} label{label}")
                }
                Item::Address(symbol) => writeln!(f, "  mov ${symbol},%rax"),
                Item::Call(symbol) => writeln!(f, "  call {symbol}"),
            }
        })
    }
}
