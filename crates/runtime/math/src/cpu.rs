//! The instruction sets that routines are built for.

/// A level of vector instructions. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Cpu {
    /// Whatever the compilation target guarantees: SSE2 on x86-64, Neon on AArch64.
    Portable,
    /// AVX2, FMA, F16C, BMI1, BMI2 and LZCNT.
    Avx2,
    /// AVX-512 F, DQ, BW and VL.
    Avx512,
}

impl Cpu {
    /// The highest level that this machine has.
    #[inline]
    pub fn detect() -> Self {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::is_x86_feature_detected as has;
            let has_bit_counts = has!("popcnt") && has!("bmi1") && has!("bmi2") && has!("lzcnt");
            if has!("avx2") && has!("fma") && has!("f16c") && has_bit_counts {
                let wide = has!("avx512f") && has!("avx512dq") && has!("avx512bw") && has!("avx512vl");
                return if wide { Self::Avx512 } else { Self::Avx2 };
            }
        }
        Self::Portable
    }

    /// This level, or the machine's if that is lower.
    #[inline]
    pub fn capped(self) -> Self {
        self.min(Self::detect())
    }

    /// Every level that this machine has, from the lowest.
    pub fn available() -> impl Iterator<Item = Self> {
        [Self::Portable, Self::Avx2, Self::Avx512].into_iter().filter(|level| *level <= Self::detect())
    }
}

impl Default for Cpu {
    fn default() -> Self {
        Self::detect()
    }
}

/// A level on some architecture, which need not be this machine's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InstructionSet {
    /// Any x86-64.
    Sse2,
    /// x86-64 at [`Cpu::Avx2`].
    Avx2,
    /// x86-64 at [`Cpu::Avx512`].
    Avx512,
    /// Any AArch64.
    Neon,
}

impl InstructionSet {
    /// A level of x86-64.
    #[inline]
    pub fn x86(level: Cpu) -> Self {
        match level {
            Cpu::Portable => Self::Sse2,
            Cpu::Avx2 => Self::Avx2,
            Cpu::Avx512 => Self::Avx512,
        }
    }

    /// A level of this machine's architecture.
    #[inline]
    pub fn native(level: Cpu) -> Self {
        if cfg!(target_arch = "x86_64") { Self::x86(level) } else { Self::Neon }
    }

    /// Its level on its own architecture.
    pub fn level(self) -> Cpu {
        match self {
            Self::Sse2 | Self::Neon => Cpu::Portable,
            Self::Avx2 => Cpu::Avx2,
            Self::Avx512 => Cpu::Avx512,
        }
    }

    /// The best sets of all the processors that have this one.
    pub fn and_later(self) -> &'static [Self] {
        match self {
            Self::Neon => &[Self::Neon],
            _ => &[Self::Sse2, Self::Avx2, Self::Avx512][self.level() as usize..],
        }
    }
}
