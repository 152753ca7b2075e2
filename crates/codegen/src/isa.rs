//! The instruction set that code is generated for.

use cranelift_codegen::isa::{self, OwnedTargetIsa, TargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use hlolift_ir::Result;
use hlolift_loops::{Function, FunctionId, Program};
use hlolift_runtime::{Cpu, InstructionSet};

use crate::{Options, internal};

/// Where code will be run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Destination {
    /// In this process.
    Memory,
    /// In a program that a linker makes, perhaps on another machine.
    Object,
}

/// An instruction set, set up once for each register allocator.
pub(crate) struct Isa {
    hot: OwnedTargetIsa,
    cold: OwnedTargetIsa,
    pub set: InstructionSet,
    has_wide_emitter: bool,
    pub destination: Destination,
}

/// Cranelift's settings for what each level adds on x86-64.
const X86_FEATURES: [(Cpu, &[&str]); 3] = [
    (Cpu::Avx2, &["has_sse3", "has_ssse3", "has_sse41", "has_sse42", "has_popcnt"]),
    (Cpu::Avx2, &["has_avx", "has_avx2", "has_fma", "has_bmi1", "has_bmi2", "has_lzcnt"]),
    (Cpu::Avx512, &["has_avx512f", "has_avx512dq", "has_avx512vl"]),
];

impl Isa {
    pub fn new(options: &Options, destination: Destination) -> Result<Self> {
        let (mut isa, set) = (isa::lookup(options.platform.0.clone()).map_err(internal)?, options.instruction_set());
        for (_, features) in X86_FEATURES.iter().filter(|(level, _)| *level <= set.level()) {
            features.iter().try_for_each(|feature| isa.enable(feature)).map_err(internal)?;
        }
        Ok(Self {
            hot: finish(&isa, "backtracking", options, destination)?,
            cold: finish(&isa, "single_pass", options, destination)?,
            set,
            has_wide_emitter: options.target().is_wide(),
            destination,
        })
    }

    /// Whether the wide emitter compiles a function, and not Cranelift.
    pub fn is_wide(&self, program: &Program, id: FunctionId) -> bool {
        self.has_wide_emitter && crate::wide::is_wanted(program, id)
    }

    pub fn is_x86(&self) -> bool {
        self.set != InstructionSet::Neon
    }

    /// Whether it is any x86-64, which cannot round, blend, or fuse a multiplication with an addition.
    pub fn is_sse2(&self) -> bool {
        self.set == InstructionSet::Sse2
    }

    pub fn cranelift(&self) -> &OwnedTargetIsa {
        &self.hot
    }

    /// The allocator for cold code is several times faster, and its code is half as fast.
    pub fn cranelift_for(&self, function: &Function) -> &dyn TargetIsa {
        if function.is_hot { &*self.hot } else { &*self.cold }
    }
}

fn finish(isa: &isa::Builder, allocator: &str, options: &Options, destination: Destination) -> Result<OwnedTargetIsa> {
    let switch = |is_on| if is_on { "true" } else { "false" };
    let mut flags = settings::builder();
    for (name, value) in [
        ("opt_level", "none"),
        ("regalloc_algorithm", allocator),
        ("enable_verifier", switch(options.verify)),
        ("is_pic", switch(destination == Destination::Object)),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("unwind_info", "false"),
    ] {
        flags.set(name, value).map_err(internal)?;
    }
    isa.finish(settings::Flags::new(flags)).map_err(internal)
}
