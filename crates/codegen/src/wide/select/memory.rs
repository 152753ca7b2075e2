//! Addresses, loads and stores.

use hlolift_loops::{Address, Binary, Kind, Node, Relation, Storage, Type, Value};
use iced_x86::Code::{self, *};

use super::{Selector, Variables, by_lane};
use crate::compile::Symbol;
use crate::emitter::{Invariant, Places, Values};
use crate::wide::machine::Operand::{self, Anywhere, Held};
use crate::wide::machine::Width::{self, Half, Int, Long, Low, Whole};
use crate::wide::machine::{Memory, Role, Step, Variable};

impl<'a> Places<'a> for Selector<'a> {
    type Place = Memory;

    fn offset(&mut self, pointer: Variable, bytes: i64) -> Memory {
        match is_near(bytes) {
            true => Memory { displacement: bytes as i32, ..Memory::at(pointer, 0) },
            false => Memory { index: Some((self.word(bytes), 1)), ..Memory::at(pointer, 0) },
        }
    }

    /// A pointer that is a sum is left to the instruction, and so is a small shift of one term.
    fn locate(&mut self, &Address { buffer, pointer, displacement }: &Address) -> Memory {
        let displacement = displacement.wrapping_add(self.start(buffer));
        let scaled = |term: Value| match self.local_node(term) {
            Some(&Node::Binary(Binary::ShiftLeft, index, count))
                if let Some(count @ 1..=3) = self.program.bits(count) =>
            {
                (index, 1 << count)
            }
            _ => (term, 1),
        };
        if let Some(&Node::Binary(Binary::Add, a, b)) = self.local_node(pointer)
            && self.program.bits(b).is_none()
            && is_near(displacement)
        {
            let (base, (index, scale)) = if scaled(a).1 > 1 { (b, scaled(a)) } else { (a, scaled(b)) };
            return Memory {
                base: Some(self.scalar(base)),
                index: Some((self.scalar(index), scale)),
                displacement: displacement as i32,
            };
        }
        let pointer = self.scalar(pointer);
        self.offset(pointer, displacement)
    }

    fn pointer(&mut self, place: Memory) -> Variable {
        self.emit(Lea_r64_m, Long, &[Operand::Memory(place)])
    }

    fn address(&mut self, symbol: Symbol) -> Variable {
        self.push(Step::Address(symbol));
        self.emit(Mov_r64_rm64, Long, &[Operand::Fixed(iced_x86::Register::RAX)])
    }

    fn read_word(&mut self, place: Memory) -> Variable {
        self.emit(Mov_r64_rm64, Long, &[Operand::Memory(place)])
    }

    fn write_word(&mut self, place: Memory, word: Variable) {
        self.write_integer(place, 8, word);
    }

    fn store(&mut self, place: Memory, storage: Storage, value: Value) {
        let (ty, variables) = (self.program[value].ty, self.standard(value));
        if ty.lanes == 1 && !ty.kind.is_float() {
            return self.write_integer(place, storage.bytes() as usize, variables[0]);
        }
        let vectors = match self.has_avx512() {
            true => variables.into_iter().map(|vector| self.truncate_lanes(vector, ty.kind, storage)).collect(),
            false => self.narrow(variables, ty, storage),
        };
        let bytes = storage.bytes() as usize * usize::from(ty.lanes) / vectors.len();
        for (position, mut vector) in vectors.into_iter().enumerate() {
            if storage.kind() == Kind::Bool {
                vector = self.emit(VEX_Vpabsb_ymm_ymmm256, Whole, &[Anywhere(vector, Whole)]);
            }
            self.write_low(place.after(position * bytes), bytes, vector);
        }
    }

    fn copy_in_line(&mut self, to: Memory, from: Memory, bytes: usize) {
        let mut done = 0;
        while let Some(size) = (bytes - done).min(self.output.vector_bytes).checked_ilog2().map(|power| 1 << power) {
            let moved = self.read_low(from.after(done), size);
            self.write_low(to.after(done), size, moved);
            done += size;
        }
    }

    fn invariant(&mut self, key: Invariant, load: impl FnOnce(&mut Self) -> Variables) -> Variables {
        if let Some(variables) = self.blocks.iter().rev().find_map(|block| block.invariants.get(&key)) {
            return variables.clone();
        }
        let inner = self.blocks.split_off(self.preheader.map_or(self.blocks.len(), |depth| depth + 1));
        let variables = load(self);
        self.blocks.last_mut().expect("the function's own block stays open").invariants.insert(key, variables.clone());
        self.blocks.extend(inner);
        variables
    }
}

impl Selector<'_> {
    /// A value that another function has bound.
    pub fn import(&mut self, value: Value) -> Variables {
        let (cell, ty) = (self.program.cells[&value], self.program[value].ty);
        let load = |this: &mut Self| {
            let place = this.in_arena(cell);
            this.load(place, cell_storage(ty), ty, false)
        };
        // A function that a cold one invokes may bind the value anew.
        if self.function.is_hot { self.invariant(Invariant::Import(value), load) } else { load(self) }
    }

    pub fn export(&mut self, value: Value, cell: usize) {
        let place = self.in_arena(cell);
        self.store(place, cell_storage(self.program[value].ty), value);
    }

    fn write(&mut self, code: Code, place: Memory, variable: Variable, width: Width) {
        self.perform(Role::Effect, code, &[Operand::Memory(place), Held(variable, width)]);
        self.fresh.clear();
    }

    fn write_integer(&mut self, place: Memory, bytes: usize, integer: Variable) {
        let forms =
            [(Mov_rm8_r8, Width::Byte), (Mov_rm16_r16, Width::Short), (Mov_rm32_r32, Int), (Mov_rm64_r64, Long)];
        let (code, width) = by_lane(8 * bytes as u32, forms);
        self.write(code, place, integer, width);
    }

    pub fn load(&mut self, place: Memory, storage: Storage, ty: Type, has_one_user: bool) -> Variables {
        let count = self.count(ty.lanes, ty.kind.bits());
        let step = storage.bytes() as usize * usize::from(ty.lanes) / count;
        let load = |position: usize| {
            let place = place.after(position * step);
            let loaded = match storage {
                Storage::Narrow { .. } | Storage::Plain(Kind::Bool) if 8 * storage.bytes() < ty.kind.bits().into() => {
                    let numbers = self.extend(place, storage, ty);
                    return self.as_loaded(numbers, storage, ty);
                }
                _ if ty.lanes > 1 || ty.kind.is_float() => self.read_low(place, step),
                _ if step == 4 => self.emit(Mov_r32_rm32, Int, &[Operand::Memory(place)]),
                _ => self.read_word(place),
            };
            self.fresh.insert(loaded, (place, step, has_one_user));
            self.as_loaded(loaded, storage, ty)
        };
        (0..count).map(load).collect()
    }

    /// Loads one register from lanes that are narrower than its own.
    fn extend(&mut self, place: Memory, storage: Storage, Type { kind, lanes }: Type) -> Variable {
        let (codes, width) = match (storage.bytes(), kind) {
            (1, _) if lanes == 1 => ([Movzx_r32_rm8, Movsx_r32_rm8], Int),
            (_, _) if lanes == 1 => ([Movzx_r32_rm16, Movsx_r32_rm16], Int),
            (_, Kind::I16) => ([VEX_Vpmovzxbw_ymm_xmmm128, VEX_Vpmovsxbw_ymm_xmmm128], Half),
            (1, _) => ([VEX_Vpmovzxbd_ymm_xmmm64, VEX_Vpmovsxbd_ymm_xmmm64], Low),
            _ => ([VEX_Vpmovzxwd_ymm_xmmm128, VEX_Vpmovsxwd_ymm_xmmm128], Half),
        };
        let source = match usize::from(lanes) {
            lanes @ 2.. if lanes < self.lanes(kind.bits()) => {
                Anywhere(self.read_low(place, lanes * storage.bytes() as usize), width)
            }
            _ => Operand::Memory(place),
        };
        let code = codes[usize::from(matches!(storage, Storage::Narrow { signed: true, .. }))];
        self.emit(code, if lanes == 1 { Int } else { Whole }, &[source])
    }

    /// Makes a mask of a vector that was stored as truth values.
    fn as_loaded(&mut self, numbers: Variable, storage: Storage, ty: Type) -> Variable {
        if storage.kind() != Kind::Bool || ty.lanes == 1 {
            return numbers;
        }
        let zero = self.constant(32, &[0]);
        self.relate(Relation::Less, ty.kind.integer(), zero, numbers)
    }

    /// Loads a power of two of bytes into the start of a vector, and clears the rest.
    pub fn read_low(&mut self, place: Memory, bytes: usize) -> Variable {
        let memory = Operand::Memory(place);
        match bytes {
            1 | 2 => {
                let short = self.emit([Movzx_r32_rm8, Movzx_r32_rm16][bytes - 1], Int, &[memory]);
                self.emit(VEX_Vmovd_xmm_rm32, Low, &[Held(short, Int)])
            }
            4 => self.emit(VEX_Vmovss_xmm_m32, Low, &[memory]),
            8 => self.emit(VEX_Vmovsd_xmm_m64, Low, &[memory]),
            16 => self.emit(VEX_Vmovups_xmm_xmmm128, Low, &[memory]),
            32 if self.has_avx512() => self.emit(EVEX_Vmovups_ymm_k1z_ymmm256, Half, &[memory]),
            _ => self.emit(VEX_Vmovups_ymm_ymmm256, Whole, &[memory]),
        }
    }

    fn write_low(&mut self, place: Memory, bytes: usize, vector: Variable) {
        match bytes {
            1 | 2 => {
                let short = self.emit(VEX_Vmovd_rm32_xmm, Int, &[Held(vector, Low)]);
                self.write_integer(place, bytes, short);
            }
            4 => self.write(VEX_Vmovss_m32_xmm, place, vector, Low),
            8 => self.write(VEX_Vmovsd_m64_xmm, place, vector, Low),
            16 => self.write(VEX_Vmovups_xmmm128_xmm, place, vector, Low),
            32 if self.has_avx512() => self.write(EVEX_Vmovups_ymmm256_k1z_ymm, place, vector, Half),
            _ => self.write(VEX_Vmovups_ymmm256_ymm, place, vector, Whole),
        }
    }

    /// With AVX-512, lanes cut to their size in memory.
    pub fn truncate_lanes(&mut self, vector: Variable, kind: Kind, storage: Storage) -> Variable {
        let (code, width) = match (kind.bits(), storage.bytes()) {
            (32, 1) => (EVEX_Vpmovdb_xmmm128_k1z_zmm, Low),
            (32, 2) => (EVEX_Vpmovdw_ymmm256_k1z_zmm, Half),
            (16, 1) => (EVEX_Vpmovwb_ymmm256_k1z_zmm, Half),
            _ => return vector,
        };
        self.emit(code, width, &[Held(vector, Whole)])
    }

    /// The same with AVX2. The instructions saturate, which changes nothing: each lane fits.
    pub fn narrow(&mut self, mut vectors: Variables, ty: Type, storage: Storage) -> Variables {
        let (shorts, bytes) = (VEX_Vpackssdw_ymm_ymm_ymmm256, VEX_Vpacksswb_ymm_ymm_ymmm256);
        let steps: &[Code] = match storage {
            Storage::Narrow { bytes: 1, signed: true } | Storage::Plain(Kind::Bool) => &[shorts, bytes],
            Storage::Narrow { bytes: 1, .. } => &[shorts, VEX_Vpackuswb_ymm_ymm_ymmm256],
            Storage::Narrow { signed: true, .. } => &[shorts],
            Storage::Narrow { .. } => &[VEX_Vpackusdw_ymm_ymm_ymmm256],
            Storage::Plain(_) => &[],
        };
        for (done, &code) in steps.iter().enumerate().filter(|&(done, _)| 32 >> done <= ty.kind.bits()) {
            let pack = |pair: &[Variable]| {
                let packed = self.combine(code, pair[0], pair[pair.len() - 1]);
                if ty.lanes >> done > 4 { self.in_order(packed) } else { packed }
            };
            vectors = vectors.chunks(2).map(pack).collect();
        }
        vectors
    }
}

/// Whether an instruction can name a displacement, and those of the registers after it.
fn is_near(displacement: i64) -> bool {
    displacement.unsigned_abs() < 1 << 30
}

fn cell_storage(ty: Type) -> Storage {
    Storage::Plain(if ty.kind == Kind::Bool && ty.lanes > 1 { Kind::I32 } else { ty.kind })
}
