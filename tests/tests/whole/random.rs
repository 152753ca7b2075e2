//! A quick run of the random programs, the faults that longer runs have found, and the tester itself.

use std::collections::BTreeSet;
use std::process::Command;

use hlolift_ir::{Literal, Op};
use hlolift_tests::{Case, Contract, Dialect, Oracle, generate, shrink};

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

#[test]
fn old_faults_stay_fixed() {
    let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/regressions")).unwrap();
    let report = random_programs(files.map(|file| file.unwrap().path().display().to_string()));
    assert!(!report.contains("too much work"), "{report}");
}

#[test]
fn every_op_is_generated() {
    let mut missing = BTreeSet::from_iter(hlolift_grammar::opcodes());
    // The parser reads these as other ops.
    missing.retain(|opcode| !["collective-reduce", "dot-general", "fusion", "rng"].contains(opcode));
    for seed in 0..4000 {
        let Case { module, .. } = generate(seed, Dialect::Extended, None);
        for (_, instruction) in module.iter().flat_map(|(_, computation)| computation.iter()) {
            missing.remove(instruction.op.opcode());
        }
    }
    assert_eq!(missing, BTreeSet::new());
}

#[test]
fn the_oracle_excuses_a_rounding_and_no_more() {
    let accepts = |arguments: &str, result: f32| {
        let case: Case = format!("// argument: f32[2] {arguments}\n{PRODUCT}").parse().unwrap();
        let arguments = case.arguments();
        Oracle::new(&case.module, &arguments, Contract::Own).unwrap().judge(&[Literal::scalar(result)]).is_ok()
    };
    const PRODUCT: &str =
        "main { x = f32[2] parameter(0)  y = dot(x, x), lhs_contracting_dims={0}, rhs_contracting_dims={0} }";
    assert!(accepts("{3, 4}", 25.0) && !accepts("{3, 4}", 25_f32.next_up()));
    assert!(accepts("{0.3, 0.4}", 0.25_f32.next_up()) && !accepts("{0.3, 0.4}", 0.25001));
    assert!(!accepts("{0.3, 0.4}", f32::NAN));
}

#[test]
fn shrinking_keeps_only_what_fails() {
    let count = |case: &Case, counts: fn(&Op) -> bool| {
        case.module.iter().flat_map(|(_, computation)| computation.iter()).filter(|(_, it)| counts(&it.op)).count()
    };
    let has_pad = |case: &Case| count(case, |op| matches!(op, Op::Pad(_))) > 0;
    let cases = (0..).map(|seed| generate(seed, Dialect::Plain, None));
    let large = cases.filter(has_pad).find(|case| count(case, |_| true) > 40).unwrap();
    let small = shrink(large, has_pad);
    assert!(has_pad(&small) && count(&small, |_| true) <= 5, "{small}");
}
