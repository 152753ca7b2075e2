//! Any text is refused with an error of its own making, or it compiles and runs within its buffers.
#![no_main]

mod words;

use std::sync::LazyLock;

use hlolift::{Dim, ErrorKind, Options, Parameter, Program, Tensor};
use itertools::Itertools;
use libfuzzer_sys::{fuzz_mutator, fuzz_target};

fuzz_target!(|text: &str| {
    if let Err(error) = compile_and_run(text) {
        assert_ne!(error.kind(), ErrorKind::Internal, "{error}");
    }
});

fn compile_and_run(text: &str) -> hlolift::Result<()> {
    let program = Program::parse(text)?;
    let printed = program.to_string();
    Program::parse(&printed).unwrap_or_else(|error| panic!("{error} in the printed form:\n{printed}"));
    let options = Options::new().threads(1).verify_passes(true).guard_pages(true).memory_limit(1 << 24);
    let executable = program.clone().compile(&options)?;

    // A program that the interpreter soon finishes or refuses is one that ends.
    let arguments: Option<Vec<Tensor>> = program.signature().parameters().iter().map(small_argument).collect();
    let Some(arguments) = arguments else { return Ok(()) };
    let mut brief = hlolift_interpreter::Options::default();
    (brief.budget, brief.memory_limit) = (Some(200_000), Some(1 << 24));
    let literals = arguments.iter().map(|argument| argument.view().to_literal()).collect_vec();
    if hlolift_interpreter::run_with(program.module(), &literals, &brief).is_ok() {
        executable.run(&arguments.iter().map(Tensor::view).collect_vec())?;
    }
    Ok(())
}

fn small_argument(Parameter { shape, .. }: &Parameter) -> Option<Tensor> {
    let size = |dim: &Dim| dim.fixed().unwrap_or(dim.bound().unwrap_or(3).min(3));
    let sizes = shape.dims.iter().map(size).collect_vec();
    let count = sizes.iter().fold(1_usize, |count, &size| count.saturating_mul(size));
    (count <= 100_000).then(|| Tensor::zeros(shape.element, &sizes).ok())?
}

/// Words that can stand for each other.
static KINDS: LazyLock<[Vec<&str>; 3]> = LazyLock::new(|| {
    let numbers = "0 0 1 1 2 3 4 5 17 -1 -2 65 1025 65536 2147483647 2147483648 -2147483648 35184372088832 \
                   9223372036854775807 -9223372036854775808 18446744073709551615 ? <=4 n";
    let types = "pred s8 s16 s32 s64 u8 u16 u32 u64 f16 bf16 f32 f64 c64 c128 token";
    [numbers.split(' ').collect(), types.split(' ').collect(), hlolift_grammar::opcodes()]
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    words::mutate(data, size, max_size, seed, &*KINDS)
});
