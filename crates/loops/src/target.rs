//! The machine that loops are scheduled for.

use crate::{Kind, Type};

/// What the schedules assume of a machine. A program is right on any machine, whatever it was scheduled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// The bits of a vector register: 128, 256 or 512.
    pub vector_bits: u32,
    /// How many vector registers there are.
    pub registers: u32,
    /// The bytes of a cache line.
    pub line_bytes: usize,
    /// The bytes of the first-level data cache.
    pub cache_bytes: usize,
    /// The most cores that a loop is cut up for. It is not the number that a call has, so that results do not
    /// depend on that.
    pub cores: i64,
}

/// What Cranelift offers on every architecture, with the smallest caches in common use.
impl Default for Target {
    fn default() -> Self {
        Self { vector_bits: 128, registers: 16, line_bytes: 64, cache_bytes: 32 << 10, cores: 64 }
    }
}

impl Target {
    /// The lanes of one register.
    pub fn lanes(&self, kind: Kind) -> u8 {
        (self.vector_bits / kind.bits()) as u8
    }

    /// The number of registers that hold a value.
    pub fn registers_of(&self, ty: Type) -> usize {
        ty.lanes.div_ceil(self.lanes(ty.kind)).into()
    }
}
