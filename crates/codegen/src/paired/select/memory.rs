//! Loads and stores.

use hlolift_loops::{Address, Binary, Kind, Relation, Storage, Value};
use iced_x86::Code::{self, *};

use super::{Selector, Vectors};
use crate::paired::machine::Operand::{Half, Memory, Whole};
use crate::paired::machine::{Input, Place, VECTOR_BYTES, Vector};

impl Selector<'_> {
    /// Gives the place that is some bytes into the lanes at an address.
    fn places(&mut self, address: Address, storage: Storage) -> impl Fn(usize) -> Place + use<> {
        let pointer = self.body.frame.input(Input::Pointer(address));
        move |offset| Place::Array { pointer, lane_bytes: storage.bytes() as u32, offset }
    }

    pub fn load(&mut self, address: Address, storage: Storage) -> Option<Vectors> {
        let code = match storage {
            Storage::Narrow { bytes: 1, signed: true } => VEX_Vpmovsxbd_ymm_xmmm64,
            Storage::Narrow { bytes: 1, .. } | Storage::Plain(Kind::Bool) => VEX_Vpmovzxbd_ymm_xmmm64,
            Storage::Narrow { signed: true, .. } => VEX_Vpmovsxwd_ymm_xmmm128,
            Storage::Narrow { .. } => VEX_Vpmovzxwd_ymm_xmmm128,
            Storage::Plain(_) => VEX_Vmovups_ymm_ymmm256,
        };
        let (place, count) = (self.places(address, storage), self.count(storage.kind().bits())?);
        let step = 2 * usize::from(self.survey.lanes) * storage.bytes() as usize / count;
        let load = |position| {
            let loaded = self.emit(code, &[Memory(place(position * step))]);
            if storage.kind() != Kind::Bool {
                return Some(loaded);
            }
            let zero = self.repeated(32, 0);
            self.relate(Relation::Less, Kind::I32, zero, loaded)
        };
        (0..count).map(load).collect()
    }

    pub fn store(&mut self, address: Address, storage: Storage, value: Value) -> Option<()> {
        let (place, vectors) = (self.places(address, storage), self.vectors_as(value, storage.kind().bits())?);
        for (position, vector) in self.narrow(vectors, storage)?.into_iter().enumerate() {
            let (code, source) = match 2 * i64::from(self.survey.lanes) * storage.bytes() {
                8 => (VEX_Vmovq_xmmm64_xmm, Half(vector)),
                16 => (VEX_Vmovups_xmmm128_xmm, Half(vector)),
                _ => (VEX_Vmovups_ymmm256_ymm, Whole(vector)),
            };
            self.write(code, place(position * VECTOR_BYTES), source);
        }
        Some(())
    }

    /// Lanes as they lie in memory. The instructions saturate, which changes nothing: each lane fits.
    fn narrow(&mut self, vectors: Vectors, storage: Storage) -> Option<Vectors> {
        let (shorts, bytes) = (VEX_Vpackssdw_ymm_ymm_ymmm256, VEX_Vpacksswb_ymm_ymm_ymmm256);
        let steps: &[Code] = match storage {
            Storage::Narrow { bytes: 1, signed: true } | Storage::Plain(Kind::Bool) => &[shorts, bytes],
            Storage::Narrow { bytes: 1, .. } => &[shorts, VEX_Vpackuswb_ymm_ymm_ymmm256],
            Storage::Narrow { signed: true, .. } => &[shorts],
            Storage::Narrow { .. } => &[VEX_Vpackusdw_ymm_ymm_ymmm256],
            Storage::Plain(_) => &[],
        };
        let packed = steps.iter().fold(vectors, |vectors, &code| {
            let pack = |pair: &[Vector]| {
                let packed = self.combine(code, pair[0], pair[pair.len() - 1]);
                self.in_order(packed)
            };
            vectors.chunks(2).map(pack).collect()
        });
        if storage.kind() != Kind::Bool {
            return Some(packed);
        }
        packed.into_iter().map(|mask| self.with_constant(Binary::And, Kind::I32, mask, 0x0101_0101)).collect()
    }
}
