//! Each op, with its attributes.

use hlolift_grammar::{opcodes, parse};
use hlolift_ir::{BinaryOp, Lapack, Op, Target, UnaryOp};
use itertools::Itertools;

use crate::printed;

const EVERY_OP: &str = include_str!("every_op.hlo");

fn root_op(body: &str) -> Op {
    let module = parse(&format!("f {{ a = f32[] parameter(0) }} main {{ {body} }}")).unwrap();
    let entry = &module[module.entry()];
    entry[entry.root()].op.clone()
}

#[test]
fn every_op_prints_as_it_is_written() {
    // The order of the computations is the printer's to choose.
    let computations = |text: &str| text.trim().split("\n\n").sorted().join("\n");
    itertools::assert_equal(computations(&printed(EVERY_OP)).lines(), computations(EVERY_OP).lines());
}

#[test]
fn the_sample_has_every_opcode() {
    let is_plain = |opcode: &str| opcode.parse::<UnaryOp>().is_ok() || opcode.parse::<BinaryOp>().is_ok();
    let is_missing = |opcode: &&str| !is_plain(opcode) && !EVERY_OP.contains(&format!(" {opcode}("));
    // These print as the ops that they stand for.
    assert_eq!(
        opcodes().into_iter().filter(is_missing).collect_vec(),
        ["collective-reduce", "dot-general", "fusion", "rng"]
    );
    assert!(matches!(root_op("x = f32[] parameter(0)  y = fusion(x), kind=kLoop, calls=f"), Op::Call(_)));
}

#[test]
fn a_comparison_names_its_order_in_either_spelling() {
    let is_total = |ty: &str, attribute: &str| {
        let op = root_op(&format!("x = {ty}[] parameter(0)  y = compare(x, x), direction=LT, {attribute}"));
        matches!(op, Op::Compare { total_order: true, .. })
    };
    assert!(is_total("f32", "order=TOTAL") && is_total("f32", "type=TOTALORDER"));
    assert!(!is_total("f32", "order=PARTIAL") && !is_total("f32", "type=FLOAT"));
    assert!(!is_total("s32", "order=TOTAL") && !is_total("s32", "type=UNSIGNED"));
}

#[test]
fn a_bitcast_takes_the_layouts_of_its_operand_and_result() {
    let op = root_op("x = f32[2,3]{0,1} parameter(0)  y = f32[3,1,2] bitcast(f32[2,3] x)");
    assert_eq!(op, Op::Bitcast { operand_layout: [0, 1].into(), result_layout: [2, 1, 0].into() });
}

#[test]
fn a_custom_call_target_is_recognised() {
    let target = |text: &str| match root_op(&format!("x = c64[4,2,2] parameter(0)  y = {text}")) {
        Op::CustomCall(call) => call.target,
        other => panic!("{other:?}"),
    };
    let plain = |name: &str| target(&format!("c64[4,2,2] custom-call(x), custom_call_target=\"{name}\""));
    assert_eq!(plain("Sharding"), Target::Identity);
    assert_eq!(plain("xla_ffi_python_cpu_callback"), Target::PythonCallback);
    assert_eq!(plain("lapack_csyevd_ffi"), Target::Host);
    let eigh = r#"(c64[4,2,2]{1,2,0}, f32[4,2], s32[4]) custom-call(x), custom_call_target="lapack_cheevd_ffi",
        operand_layout_constraints={c64[4,2,2]{1,2,0}}, backend_config="{mode = 86 : ui8, uplo = 85 : ui8}""#;
    assert_eq!(target(eigh), Target::Lapack(Lapack::Syevd { lower: false, vectors: true }));
}
