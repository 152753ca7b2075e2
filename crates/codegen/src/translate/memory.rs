//! Addresses, loads and stores.

use cranelift_codegen::cursor::{Cursor, CursorPosition};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{self, InstBuilder, MemFlagsData, types};
use hlolift_loops::{Address, Kind, Storage, Type, Value};
use smallvec::smallvec;

use super::value::{register_count, register_type};
use super::{Register, Registers, Translator, WORD};
use crate::compile::Symbol;
use crate::emitter::{Invariant, Places, Values};

/// Every access is within a buffer, and none is known to be aligned.
pub(super) const ACCESS: MemFlagsData = MemFlagsData::new().with_notrap();

/// A pointer and a number of bytes after it.
#[derive(Clone, Copy)]
pub(super) struct Place(Register, i64);

impl Place {
    fn after(self, bytes: usize) -> Self {
        Self(self.0, self.1.wrapping_add(bytes as i64))
    }
}

/// The type of vector whose lanes have 2, 4 or 8 bytes, and move straight to and from memory.
fn part_type(bytes: i64) -> ir::Type {
    match bytes {
        2 => types::I16X8,
        4 => types::F32X4,
        _ => types::F64X2,
    }
}

impl<'a> Places<'a> for Translator<'a> {
    type Place = Place;

    fn offset(&mut self, pointer: Register, bytes: i64) -> Place {
        Place(pointer, bytes)
    }

    fn locate(&mut self, address: &Address) -> Place {
        Place(self.scalar(address.pointer), address.displacement.wrapping_add(self.start(address.buffer)))
    }

    fn pointer(&mut self, Place(pointer, offset): Place) -> Register {
        if offset == 0 { pointer } else { self.code.ins().iadd_imm_s(pointer, offset) }
    }

    fn address(&mut self, symbol: Symbol) -> Register {
        self.address_of(symbol)
    }

    fn read_word(&mut self, place: Place) -> Register {
        self.read(place, WORD, 1)[0]
    }

    fn write_word(&mut self, place: Place, word: Register) {
        self.write(place, &[word]);
    }

    fn store(&mut self, place: Place, storage: Storage, value: Value) {
        let lanes = self.program[value].ty.lanes;
        let registers = match storage {
            Storage::Plain(kind) if lanes == 1 || kind != Kind::Bool => self.registers(value),
            _ if lanes == 1 => {
                let (scalar, narrow) = (self.scalar(value), if storage.bytes() == 1 { types::I8 } else { types::I16 });
                smallvec![self.code.ins().ireduce(narrow, scalar)]
            }
            _ => self.narrow(value, storage),
        };
        match storage.bytes() * i64::from(lanes) {
            bytes @ ..16 if lanes > 1 => {
                let vector = self.reinterpret(registers[0], part_type(bytes));
                let part = self.code.ins().extractlane(vector, 0);
                self.write(place, &[part]);
            }
            _ => self.write(place, &registers),
        }
    }

    fn copy_in_line(&mut self, to: Place, from: Place, bytes: usize) {
        let mut done = 0;
        for ty in [types::I8X16, types::I64, types::I32, types::I16, types::I8] {
            while done + ty.bytes() as usize <= bytes {
                let moved = self.read(from.after(done), ty, 1);
                self.write(to.after(done), &moved);
                done += ty.bytes() as usize;
            }
        }
    }

    fn invariant(&mut self, key: Invariant, load: impl FnOnce(&mut Self) -> Registers) -> Registers {
        if let Some(registers) = self.invariants.get(&key) {
            return registers.clone();
        }
        let here = self.code.position();
        self.code.set_position(self.preheader.map_or(here, CursorPosition::At));
        let registers = load(self);
        self.code.set_position(here);
        self.invariants.insert(key, registers.clone());
        registers
    }
}

impl Translator<'_> {
    /// A place as an instruction can name it.
    fn operand(&mut self, place: Place) -> (Register, i32) {
        i32::try_from(place.1).map_or_else(|_| (self.pointer(place), 0), |offset| (place.0, offset))
    }

    /// Loads consecutive registers.
    pub fn read(&mut self, place: Place, ty: ir::Type, count: usize) -> Registers {
        let load = |position| {
            let (pointer, offset) = self.operand(place.after(position * ty.bytes() as usize));
            self.code.ins().load(ty, ACCESS, pointer, offset)
        };
        (0..count).map(load).collect()
    }

    /// Loads 2, 4 or 8 bytes into the start of a vector.
    fn read_part(&mut self, place: Place, bytes: u8, ty: ir::Type) -> Register {
        let part = part_type(bytes.into());
        let scalar = self.read(place, part.lane_type(), 1)[0];
        let vector = self.code.ins().scalar_to_vector(part, scalar);
        self.reinterpret(vector, ty)
    }

    /// Stores registers one after another.
    pub fn write(&mut self, mut place: Place, registers: &[Register]) {
        for &register in registers {
            let (pointer, offset) = self.operand(place);
            self.code.ins().store(ACCESS, register, pointer, offset);
            place = place.after(self.type_of(register).bytes() as usize);
        }
    }

    pub fn load(&mut self, address: &Address, storage: Storage, ty: Type) -> Registers {
        let place = self.locate(address);
        match storage {
            Storage::Plain(Kind::Bool) if ty.lanes > 1 => {
                let (numbers, zero) = (self.load_narrow(place, 1, false, ty.lanes), self.repeated(types::I32X4, 0));
                numbers.iter().map(|&number| self.code.ins().icmp(IntCC::SignedGreaterThan, number, zero)).collect()
            }
            Storage::Plain(Kind::I32 | Kind::F32) if ty.lanes == 2 => {
                smallvec![self.read_part(place, 8, register_type(ty))]
            }
            Storage::Plain(_) => self.read(place, register_type(ty), register_count(register_type(ty), ty.lanes)),
            Storage::Narrow { bytes, signed } => self.load_narrow(place, bytes, signed, ty.lanes),
        }
    }

    /// Loads lanes of one or two bytes into lanes of 32 bits.
    fn load_narrow(&mut self, place: Place, bytes: u8, is_signed: bool, lanes: u8) -> Registers {
        if lanes > 1 && bytes * lanes < 8 {
            let part = self.read_part(place, bytes * lanes, if bytes == 1 { types::I8X16 } else { types::I16X8 });
            let shorts = if bytes == 1 { self.widen(part, false, types::I16X8, is_signed) } else { part };
            return smallvec![self.widen(shorts, false, types::I32X4, is_signed)];
        }
        let mut registers = Registers::new();
        for start in (0..usize::from(bytes * lanes)).step_by(8) {
            let (pointer, offset) = self.operand(place.after(start));
            let code = self.code.ins();
            let loaded = match (lanes, bytes, is_signed) {
                (1, 1, true) => code.sload8(types::I32, ACCESS, pointer, offset),
                (1, 1, false) => code.uload8(types::I32, ACCESS, pointer, offset),
                (1, _, true) => code.sload16(types::I32, ACCESS, pointer, offset),
                (1, _, false) => code.uload16(types::I32, ACCESS, pointer, offset),
                (_, 1, true) => code.sload8x8(ACCESS, pointer, offset),
                (_, 1, false) => code.uload8x8(ACCESS, pointer, offset),
                (_, _, true) => code.sload16x4(ACCESS, pointer, offset),
                (_, _, false) => code.uload16x4(ACCESS, pointer, offset),
            };
            if self.type_of(loaded) == types::I16X8 {
                registers.extend([false, true].map(|is_high| self.widen(loaded, is_high, types::I32X4, is_signed)));
            } else {
                registers.push(loaded);
            }
        }
        registers
    }

    /// The lanes of a vector as they lie in memory.
    fn narrow(&mut self, value: Value, storage: Storage) -> Registers {
        let (bytes, mut registers) = (storage.bytes(), self.registers_as(value, types::I32X4));
        // The instructions saturate, which changes nothing: each lane fits, and that of a mask is 0 or -1.
        while let width = i64::from(self.type_of(registers[0]).lane_type().bytes())
            && width > bytes
        {
            let is_unsigned = width == 2 * bytes && matches!(storage, Storage::Narrow { signed: false, .. });
            let pack = |pair: &[Register]| match is_unsigned {
                true => self.code.ins().unarrow(pair[0], pair[pair.len() - 1]),
                false => self.code.ins().snarrow(pair[0], pair[pair.len() - 1]),
            };
            registers = registers.chunks(2).map(pack).collect();
        }
        if storage.kind() == Kind::Bool {
            let one = self.repeated(types::I8X16, 1);
            registers.iter_mut().for_each(|register| *register = self.code.ins().band(*register, one));
        }
        registers
    }
}
