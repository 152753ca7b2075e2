//! Each invariant, broken once.

use crate::Program;

#[track_caller]
fn refused(fault: &str, is_placed: bool, text: &str) {
    let buffers = "buffer arg0: 64 buffer out0: 64 buffer b0: 64 in arena at 0 buffer b1: 64 in arena at 32 buffer b2: 8 in scratch at 0";
    let program: Program =
        format!(r#"arena 128 slots 0 vectors 128 {buffers} cold f0 "main" {{ {text} }}"#).parse().unwrap();
    let error = program.verify(is_placed).unwrap_err().to_string();
    assert!(error.contains(fault), "{error}");
}

#[test]
fn dominance() {
    refused("outside its scope", false, "for v0 in 4 { v1: i64 = add v0, 1 } store.i64 out0[0], v1");
    refused("outside its scope", false, "v0: i64 = add v1, 1  v1: i64 = argument_size 0, 0");
    refused("bound twice", false, "for v0 in 4 { poll } for v0 in 4 { poll }");
    refused("from two places", false, r#"invoke f1 invoke f1 } cold f1 "f" { poll"#);
    refused("an exit", false, "loop { if true { exit_unless false } else { } }");
}

#[test]
fn types() {
    refused("i32 stands where i64 is needed", false, "v0: i64 = add 1, 1_i32");
    refused("f32x4 stands where f32x2 is needed", false, "v0: f32x2 = negate <1.0_f32; 4>");
    refused("does not give i32x4", false, "v0: i32x4 = divide <4_i32; 4>, <2_i32; 4>");
    refused("does not give i32x3", false, "v0: i32x3 = load.i32 arg0[0]");
    refused("f64 stands where i64 is needed", false, "if true { yield 1 } else { yield 1.0_f64 } -> v0: i64");
}

#[test]
fn buffers() {
    refused("before it is defined", false, "store.i64 b0[0], 1");
    refused("an input is written", false, "store.i64 arg0[0], 1");
    refused("outside a task", false, "define b2, 8");
    refused("overlaps one that is live", true, "copy b0, arg0, 64  copy b1, b0, 64");
}

#[test]
fn tasks() {
    let task = |body: &str| format!(r#"parallel f1, 8, 0 }} hot f1 "f" task v0 scratch 0 {{ {body}"#);
    refused(
        "all tasks write one place",
        false,
        &task("for v1 in 8 { v2: i64 = add &out0, v1  store.u8 out0[v2], 0_i32 }"),
    );
    refused("a task may fail", false, &task(r#"check "no" false"#));
    refused("memory that is shared", false, &task("define b0, 64"));
}

#[test]
fn a_syntax_error_has_a_line() {
    let error =
        "arena 0 slots 0 vectors 128\ncold f0 \"main\" {\n  v0: i33 = add 1, 2\n}".parse::<Program>().unwrap_err();
    assert_eq!(error.to_string(), "unexpected `i33` in line 3 of the loops");
}
