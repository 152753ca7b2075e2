//! The architectures and systems that code is generated for.

use std::fmt;
use std::str::FromStr;

use hlolift_ir::Error;
use hlolift_loops::Target;
use hlolift_runtime::InstructionSet;
use target_lexicon::{Architecture, CallingConvention, Endianness, OperatingSystem, PointerWidth, Triple};

/// An architecture and a system. It prints and parses as a target triple, such as `aarch64-unknown-linux-gnu`.
///
/// The default is this machine's. Another is x86-64 or AArch64, under Linux or macOS.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Platform(pub(crate) Triple);

impl Default for Platform {
    fn default() -> Self {
        Self(Triple::host())
    }
}

impl FromStr for Platform {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let is_supported = |triple: &Triple| {
            use OperatingSystem::{Darwin, Linux, MacOSX};
            matches!(triple.architecture, Architecture::X86_64 | Architecture::Aarch64(_))
                && matches!(triple.operating_system, Linux | Darwin(_) | MacOSX(_))
                && (triple.endianness(), triple.pointer_width()) == (Ok(Endianness::Little), Ok(PointerWidth::U64))
        };
        let refusal = || {
            let examples = "as in aarch64-unknown-linux-gnu or x86_64-apple-darwin";
            Error::unsupported(format!("a target is x86_64 or aarch64 under Linux or macOS, {examples}, not {name:?}"))
        };
        name.parse().ok().filter(is_supported).map(Self).ok_or_else(refusal)
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl crate::Options {
    /// The instructions that the code may use.
    pub fn instruction_set(&self) -> InstructionSet {
        if self.platform.0.architecture == Architecture::X86_64 {
            InstructionSet::x86(self.cpu)
        } else {
            InstructionSet::Neon
        }
    }

    /// What to schedule a program for.
    pub fn target(&self) -> Target {
        // The wide emitter knows only one convention.
        let has_wide_emitter = self.platform.0.default_calling_convention() == Ok(CallingConvention::SystemV);
        let (vector_bits, registers) = match self.instruction_set() {
            InstructionSet::Avx512 if has_wide_emitter => (512, 32),
            InstructionSet::Avx2 if has_wide_emitter => (256, 16),
            InstructionSet::Neon => (128, 32),
            _ => (128, 16),
        };
        Target { vector_bits, registers, has_fma: self.instruction_set() != InstructionSet::Sse2, ..Target::default() }
    }
}
