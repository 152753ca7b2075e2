//! Work that depends on a loop's counter alone.

use insta::assert_snapshot;

use crate::harness::{check, keeps};

/// A loop that adds to `s` the `y` that `step` makes of a row `x`, of `s` or of a matrix `w`. Those are `n` long.
fn scan(trips: usize, n: usize, step: &str, others: &str) -> String {
    let (rows, matrix) = (format!("f32[{trips},{n}]"), format!("f32[{n},{n}]"));
    let state =
        format!("state = (s32[], f32[{n}], {rows}, {matrix}) parameter(0)  i = get-tuple-element(state), index=0");
    format!(
        "{others}
        more {{ {state}  y = compare(i, s32[] constant({trips})), direction=LT }}
        trip {{ {state}  s = get-tuple-element(state), index=1  xs = get-tuple-element(state), index=2
            w = get-tuple-element(state), index=3  j = add(i, s32[] constant(1))
            row = dynamic-slice(xs, i, s32[] constant(0)), dynamic_slice_sizes={{1,{n}}}  x = f32[{n}] reshape(row)
            {step}  z = add(s, y)  t = tuple(j, z, xs, w) }}
        ENTRY main {{ s = f32[{n}] parameter(0)  xs = {rows} parameter(1)  w = {matrix} parameter(2)
            start = tuple(s32[] constant(0), s, xs, w)  end = while(start), condition=more, body=trip
            y = get-tuple-element(end), index=1 }}"
    )
}

const PASSES: &str = "batch-trips,prune-state";
const TIMES_W: &str = "dot(x, w), lhs_contracting_dims={0}, rhs_contracting_dims={0}";

#[test]
fn a_function_of_a_row_is_computed_for_all_rows_with_the_trips_last() {
    assert_snapshot!(check(PASSES, &scan(40, 2, "y = sine(x)", "")), @"
    trip {
      end = (f32[2], s64[], f32[40,2]) parameter(0)
      end.1 = f32[2] get-tuple-element(end), index=0
      end.2 = s64[] get-tuple-element(end), index=1
      end.3 = f32[40,2] get-tuple-element(end), index=2
      end.4 = s64[] constant(1)
      y = s64[] constant(0)
      y.1 = f32[1,2] dynamic-slice(end.3, end.2, y), dynamic_slice_sizes={1,2}
      y.2 = f32[2] reshape(y.1)
      z = f32[2] add(end.1, y.2)
      end.5 = s64[] add(end.2, end.4)
      ROOT end.6 = (f32[2], s64[], f32[40,2]) tuple(z, end.5, end.3)
    }
    more {
      end = (f32[2], s64[], f32[40,2]) parameter(0)
      end.1 = s64[] get-tuple-element(end), index=1
      end.2 = s64[] constant(40)
      ROOT end.3 = pred[] compare(end.1, end.2), direction=LT
    }
    ENTRY main {
      s = f32[2] parameter(0)
      xs = f32[40,2] parameter(1)
      w = f32[2,2] parameter(2)
      row = f32[2,40] transpose(xs), dimensions={1,0}
      y = f32[2,40] sine(row)
      end = f32[40,2] transpose(y), dimensions={1,0}
      end.1 = s64[] constant(0)
      end.2 = (f32[2], s64[], f32[40,2]) tuple(s, end.1, end)
      end.3 = (f32[2], s64[], f32[40,2]) while(end.2), condition=more, body=trip
      ROOT end.4 = f32[2] get-tuple-element(end.3), index=0
    }
    ");
}

#[test]
fn products_with_one_matrix_are_one_product() {
    assert!(check(PASSES, &scan(20, 32, &format!("y = {TIMES_W}"), "")).contains("f32[20,32] dot("));
    let small = format!("p = {TIMES_W}  y = sine(p)");
    assert!(check(PASSES, &scan(40, 3, &small, "")).contains("f32[3,3,40] multiply("));
}

#[test]
fn a_long_loop_takes_a_chunk_at_a_time() {
    let step = "b = f32[8,8,4] broadcast(x), dimensions={0}  e = sine(b)
        y = reduce(e, f32[] constant(0)), dimensions={1,2}, to_apply=max";
    let after = check(PASSES, &scan(600, 8, step, ""));
    assert!(after.contains("chunk {") && after.contains("f32[8,200] sine("), "{after}");
}

#[test]
fn inner_loops_that_end_apart_become_one() {
    let state = "state = (f32[], f32[]) parameter(0)  a = get-tuple-element(state), index=0  n = get-tuple-element(state), index=1";
    let halving = format!(
        "large {{ {state}  y = compare(a, f32[] constant(0.01)), direction=GT }}
        halve {{ {state}  b = multiply(a, f32[] constant(0.5))  m = add(n, f32[] constant(1))  y = tuple(b, m) }}"
    );
    let step =
        "a = f32[] reshape(x)  first = tuple(a, f32[] constant(0))  last = while(first), condition=large, body=halve
        n = get-tuple-element(last), index=1  y = f32[1] reshape(n)";
    assert!(check(PASSES, &scan(24, 1, step, &halving)).contains("(f32[24], f32[24]) while("));
}

#[test]
fn what_waits_for_the_state_or_would_gain_nothing_stays() {
    keeps("batch-trips", &scan(40, 2, "p = multiply(x, s)  y = sine(p)", ""));
    keeps("batch-trips", &scan(400, 2, "y = multiply(x, x)", ""));
    keeps("batch-trips", &scan(40, 64, "y = sine(x)", ""));
    keeps("batch-trips", &scan(12, 2, "c = cosine(x)  e = exponential(c)  y = sine(e)", ""));
}
