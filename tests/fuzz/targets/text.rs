//! Any text is refused with an error of its own making, or it compiles and runs within its buffers.
#![no_main]

use std::sync::LazyLock;

use hlolift::{Dim, ErrorKind, Options, Parameter, Program, Tensor};
use itertools::Itertools;
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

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

// Few changes of bytes get past the parser, so most mutations swap a word for another of its kind.
fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    let text = str::from_utf8(&data[..size]).ok().filter(|_| rng.u8(..4) > 0);
    match text.and_then(|text| swap_word(text, &mut rng)).filter(|text| text.len() <= max_size) {
        Some(text) => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => fuzzer_mutate(data, size, max_size),
    }
});

fn swap_word(text: &str, rng: &mut fastrand::Rng) -> Option<String> {
    let is_letter = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
    let pieces = text.as_bytes().chunk_by(|&a, &b| is_letter(a.into()) == is_letter(b.into()));
    let mut pieces: Vec<&str> = pieces.map(str::from_utf8).try_collect().ok()?;
    let words = pieces.iter().positions(|piece| piece.starts_with(is_letter)).collect_vec();
    let &chosen = rng.choice(&words)?;
    let old = pieces[chosen];
    let kind = KINDS.iter().find(|kind| kind.contains(&old)).or(old.parse::<f64>().is_ok().then(|| &KINDS[0]));
    let new = match kind {
        Some(kind) => *rng.choice(kind)?,
        None => pieces[*rng.choice(&words)?],
    };
    // A size or a type often has to change everywhere for the shapes to fit.
    match rng.bool() {
        true => pieces.iter_mut().filter(|piece| **piece == old).for_each(|piece| *piece = new),
        false => pieces[chosen] = new,
    }
    Some(pieces.concat())
}
