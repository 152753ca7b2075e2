//! The machine that loops are scheduled for.

use crate::{Kind, Type};

/// The machine that a program is made for. Only its vectors decide which operations the program may have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target {
    /// The bits of a vector register: 128, 256 or 512.
    pub vector_bits: u32,
    /// How many vector registers there are.
    pub registers: u32,
    /// Whether a multiplication can be fused with an addition.
    pub has_fma: bool,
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
        Self { vector_bits: 128, registers: 16, has_fma: false, line_bytes: 64, cache_bytes: 32 << 10, cores: 64 }
    }
}

impl Target {
    /// Whether its vectors are wider than Cranelift's. Their emitter also shifts each lane by a count of its own,
    /// rotates, and converts `f16`.
    pub fn is_wide(&self) -> bool {
        self.vector_bits > 128
    }

    /// Whether its vectors also have [`Node::Lookup`](crate::Node::Lookup) and [`Binary::Scale`](crate::Binary::Scale).
    pub fn has_avx512(&self) -> bool {
        self.vector_bits == 512
    }

    /// The lanes of one register.
    pub fn lanes(&self, kind: Kind) -> u8 {
        (self.vector_bits / kind.bits()) as u8
    }

    /// The lanes of the shortest vector that is worth having, which is half of a wide register.
    pub(crate) fn fewest_lanes(kind: Kind) -> u8 {
        (128 / kind.bits()) as u8
    }

    /// The number of registers that hold a value.
    pub fn registers_of(&self, ty: Type) -> usize {
        ty.lanes.div_ceil(self.lanes(ty.kind)).into()
    }
}
