//! Each step alone, from text to text.

use insta::assert_snapshot;

use crate::Program;
use crate::finish::{coalesce, dead_code, outline, place};

fn after(step: fn(&mut Program), text: &str) -> String {
    let mut program: Program =
        format!("arena 0 slots 0 vectors 128 buffer arg0: 64 buffer out0: 64 {text}").parse().unwrap();
    program.verify(false).unwrap();
    step(&mut program);
    program.to_string()
}

#[test]
fn state_and_memory_that_nothing_reads_go() {
    assert_snapshot!(after(dead_code::remove, r#"buffer b0: 64 in arena at 0 cold f0 "main" {
        define b0, 64
        for v0 in 4, v1: i64 = 0, v2: i64 = 1 { v3: i64 = add v1, v0  v4: i64 = add v2, v2  store.i64 b0[0], v4  yield v3, v4 } -> v5: i64, v6: i64
        store.i64 out0[0], v5 }"#), @r#"
    arena 0 slots 0 vectors 128
    buffer out0: 64

    cold f0 "main" {
      for v0 in 4, v1: i64 = 0 {
        v2: i64 = add v1, v0
        yield v2
      } -> v3: i64
      store.i64 out0[0], v3
    }
    "#);
}

#[test]
fn an_update_of_a_dead_array_is_in_place() {
    assert_snapshot!(after(coalesce::copies, r#"buffer b0: 64 in arena at 0 buffer b1: 64 in arena at 0 cold f0 "main" {
        copy b0, arg0, 64  store.i64 b0[0], 1  copy b1, b0, 64  store.i64 b1[8], 2  copy out0, b1, 64 }"#), @r#"
    arena 0 slots 0 vectors 128
    buffer out0: 64
    buffer arg0: 64

    cold f0 "main" {
      copy out0, arg0, 64
      store.i64 out0[0], 1
      store.i64 out0[8], 2
    }
    "#);
}

#[test]
fn a_copy_stays_while_its_source_is_read() {
    assert_snapshot!(after(coalesce::copies, r#"buffer b0: 64 in arena at 0 cold f0 "main" {
        copy b0, arg0, 64  store.i64 b0[0], 1  copy out0, b0, 64  store.i64 out0[8], 2  v0: i64 = load.i64 b0[8]  store.i64 out0[16], v0 }"#), @r#"
    arena 0 slots 0 vectors 128
    buffer b0: 64 in arena at 0
    buffer arg0: 64
    buffer out0: 64

    cold f0 "main" {
      copy b0, arg0, 64
      store.i64 b0[0], 1
      copy out0, b0, 64
      store.i64 out0[8], 2
      v0: i64 = load.i64 b0[8]
      store.i64 out0[16], v0
    }
    "#);
}

#[test]
fn buffers_take_turns() {
    assert_snapshot!(after(|program| place::buffers(program).unwrap(), r#"
        buffer b0: 64 in arena at 0 buffer b1: 64 in arena at 0 buffer b2: 64 in arena at 0 cold f0 "main" {
        copy b0, arg0, 64  copy b1, b0, 64  copy b2, b1, 64  copy out0, b2, 64 }"#), @r#"
    arena 128 slots 0 vectors 128
    buffer b0: 64 in arena at 0
    buffer arg0: 64
    buffer b2: 64 in arena at 64
    buffer b3: 64 in arena at 0
    buffer out0: 64

    cold f0 "main" {
      copy b0, arg0, 64
      copy b2, b0, 64
      copy b3, b2, 64
      copy out0, b3, 64
    }
    "#);
}

#[test]
fn a_loop_that_repays_it_is_a_function() {
    let cold = r#"check "a" true "#.repeat(30);
    let text = format!(r#"cold f0 "main" {{ {cold} for v0 in 1000 {{ store.i64 out0[0], v0 }} }}"#);
    assert_snapshot!(after(outline::functions, &text).replace("  check \"a\" true\n", ""), @r#"
    arena 0 slots 0 vectors 128
    buffer out0: 64

    cold f0 "main" {
      invoke f1
    }

    hot f1 "loop" {
      for v0 in 1000 {
        store.i64 out0[0], v0
      }
    }
    "#);
}
