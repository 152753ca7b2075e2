//! A quick run of the random programs, the faults that longer runs have found, and the tester itself.

use std::collections::BTreeSet;
use std::process::Command;

use hlolift_ir::{Literal, Op};
use hlolift_tests::{Case, Contract, Dialect, Oracle, Verdict, generate, shrink};

/// What `random-programs` prints, if no case fails.
fn random_programs(arguments: impl IntoIterator<Item = String>) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_random-programs"));
    let output = command.args(["--failures", env!("CARGO_TARGET_TMPDIR")]).args(arguments).output().unwrap();
    let [report, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(output.status.success(), "{report}{errors}");
    report
}

fn most_agree(scale: &str, count: usize) {
    let report = random_programs([format!("--scale={scale}"), format!("--count={count}")]);
    let agreeing: usize = report.split_once(" agree").unwrap().0.parse().unwrap();
    assert!(agreeing >= count * 3 / 4, "{report}");
}

#[test]
fn tiny_programs_agree() {
    most_agree("tiny", 400);
}

#[test]
fn small_programs_agree() {
    most_agree("small", 200);
}

#[test]
fn medium_programs_agree() {
    most_agree("medium", 50);
}

#[test]
fn large_programs_agree() {
    most_agree("large", 6);
}

/// Each file agrees, unless a comment in it gives another verdict.
#[test]
fn old_faults_stay_fixed() {
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/regressions")).unwrap() {
        let path = file.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        let verdict = text.lines().find_map(|line| line.strip_prefix("// verdict: ")).unwrap_or("agree");
        assert_eq!(random_programs([path.display().to_string()]), format!("1 {verdict}, 0 fail\n"), "{path:?}");
    }
}

#[test]
fn every_op_is_generated() {
    let mut missing = BTreeSet::from_iter(hlolift_grammar::opcodes());
    // The parser reads these as other ops.
    missing.retain(|opcode| !["collective-reduce", "dot-general", "fusion", "rng"].contains(opcode));
    // No two runs of this agree.
    missing.remove("rng-get-and-update-state");
    for seed in 0..4000 {
        let Case { module, .. } = generate(seed, Dialect::Extended, None);
        for (_, instruction) in module.iter().flat_map(|(_, computation)| computation.iter()) {
            missing.remove(instruction.op.opcode());
        }
    }
    assert_eq!(missing, BTreeSet::new());
}

/// What the oracle makes of a result of the program `body` on the argument `x`.
fn judged(body: &str, x: &str, result: Literal) -> Option<Verdict> {
    let shape = x.split_once(' ').unwrap().0;
    let case: Case =
        format!("// argument: {x}\n{ADD} ENTRY main {{ x = {shape} parameter(0)  {body} }}").parse().unwrap();
    const ADD: &str = "add { a = bf16[] parameter(0)  b = bf16[] parameter(1)  c = add(a, b) }";
    let arguments = case.arguments();
    let mut oracle = Oracle::new(&case.module, &arguments, Contract::Own).unwrap();
    oracle.judge(&[result]).ok().map(|()| oracle.verdict())
}

#[test]
fn the_oracle_excuses_a_rounding_and_no_more() {
    let dot = "y = dot(x, x), lhs_contracting_dims={0}, rhs_contracting_dims={0}";
    let accepts = |x: &str, result: f32| judged(dot, &format!("f32[2] {x}"), Literal::scalar(result)).is_some();
    assert!(accepts("{3, 4}", 25.0) && !accepts("{3, 4}", 25_f32.next_up()));
    assert!(accepts("{0.3, 0.4}", 0.25_f32.next_up()) && !accepts("{0.3, 0.4}", 0.25001));
    assert!(!accepts("{0.3, 0.4}", f32::NAN));
}

#[test]
fn the_oracle_excuses_nothing_in_a_quotient_or_the_sign_of_a_sum() {
    assert_eq!(judged("y = divide(x, x)", "f32[] 41", Literal::scalar(1_f32.next_down())), None);
    assert_eq!(judged("y = add(x, f32[] constant(0))", "f32[] -0", Literal::scalar(-0_f32)), None);
}

#[test]
fn the_oracle_holds_a_long_sum_of_narrow_floats_to_its_last_rounding() {
    let sum = "all = bf16[500] broadcast(x), dimensions={}  y = reduce(all, bf16[] constant(0)), dimensions={0}, to_apply=add";
    let verdict = |result: f32| judged(sum, "bf16[] 1.5", Literal::scalar(hlolift::bf16::from_f32(result)));
    assert_eq!([verdict(748.0), verdict(800.0)], [Some(Verdict::Agreed), None]);
}

#[test]
fn an_open_result_does_not_count_as_agreeing() {
    let verdict = |result: f32| judged("y = multiply(x, x)", "f32[] 3e38", Literal::scalar(result));
    assert_eq!([verdict(f32::INFINITY), verdict(7.0)], [Some(Verdict::Agreed), Some(Verdict::Open)]);
}

#[test]
fn shrinking_keeps_only_what_fails() {
    let count = |case: &Case| case.module.iter().map(|(_, computation)| computation.order().len()).sum::<usize>();
    let has_pad = |case: &Case| case.module[case.module.entry()].iter().any(|(_, it)| matches!(it.op, Op::Pad(_)));
    let cases = (0..).map(|seed| generate(seed, Dialect::Plain, None));
    let large = cases.filter(has_pad).find(|case| count(case) > 40).unwrap();
    let small = shrink(large, has_pad);
    assert!(has_pad(&small) && count(&small) <= 5, "{small}");
}
