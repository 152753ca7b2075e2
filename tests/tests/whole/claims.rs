//! Declared sizes that are false.

use std::collections::BTreeMap;

use hlolift::{Backend, Complex32, Options, Program, TensorView};
use hlolift_tests::{Coverage, Verdict, check, generate_false};

/// The ops that give no array with an axis, whose shape is what decides their sizes, or that are read as another.
const WITHOUT_CLAIMS: [&str; 14] = [
    "after-all",
    "bitcast",
    "collective-reduce",
    "constant",
    "dot-general",
    "fusion",
    "get-dimension-size",
    "iota",
    "parameter",
    "partition-id",
    "replica-id",
    "reshape",
    "rng",
    "rng-get-and-update-state",
];

#[test]
fn a_false_size_is_refused_on_every_op() {
    const EACH: usize = 2;
    let opcodes = hlolift_grammar::opcodes().into_iter().filter(|opcode| !WITHOUT_CLAIMS.contains(opcode));
    let mut owed: BTreeMap<_, _> = opcodes.map(|opcode| (opcode, EACH)).collect();
    for seed in 0..20_000 {
        let Some(case) = generate_false(seed, &|opcode| owed.contains_key(opcode)) else { continue };
        let entry = &case.module[case.module.entry()];
        let opcode = entry[entry[entry.root()].operands[1]].op.opcode();
        assert_eq!(check(&case, Coverage::Turn(0)), Ok(Verdict::Refused), "seed {seed}:\n{case}");
        owed.entry(opcode).and_modify(|count| *count -= 1);
        owed.retain(|_, count| *count > 0);
        if owed.is_empty() {
            return;
        }
    }
    panic!("too few false claims on {owed:?}");
}

#[test]
fn a_name_on_a_transform_is_checked_and_sizes_nothing() {
    let text = "main { p = f32[n] parameter(0)  x = c64[4096] parameter(1)
                       y = c64[n] fft(x), fft_type=FFT, fft_length={4096} }";
    let x = vec![Complex32::ONE; 4096];
    for backend in [Backend::Jit, Backend::Interpreter] {
        let program =
            Program::parse(text).unwrap().compile(&Options::new().backend(backend).guard_pages(true)).unwrap();
        let run = |n| program.run(&[TensorView::vector(&vec![0_f32; n]), TensorView::vector(&x)]);
        assert!(run(1).unwrap_err().to_string().contains("4096"));
        assert_eq!(run(4096).unwrap()[0].sizes(), [4096]);
    }
}

#[test]
fn a_bound_on_a_named_size_is_checked() {
    let program = Program::parse("main { x = f32[n] parameter(0)  y = f32[<=2] negate(x) }").unwrap();
    for backend in [Backend::Jit, Backend::Interpreter] {
        let program = program.clone().compile(&Options::new().backend(backend)).unwrap();
        let run = |n| program.run(&[TensorView::vector(&vec![0_f32; n])]);
        assert!(run(2).is_ok() && run(3).is_err());
    }
}
