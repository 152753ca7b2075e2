//! Arithmetic on 16-bit floats.

use insta::assert_snapshot;

use crate::harness::{check, keeps};

#[test]
fn a_chain_rounds_once() {
    assert_snapshot!(check("widen-floats,dce", "x = bf16[8] parameter(0)  s = multiply(x, x)  y = add(s, x)"), @"
    s = f32[8] convert(x)
    s.1 = f32[8] multiply(s, s)
    y = f32[8] add(s.1, s)
    ROOT y.1 = bf16[8] convert(y)
    ");
}

#[test]
fn a_comparison_gets_rounded_operands() {
    assert_snapshot!(check("widen-floats,dce", "
        x = f16[8] parameter(0)  s = multiply(x, x)  y = compare(s, x), direction=LT"), @"
    s = f32[8] convert(x)
    s.1 = f32[8] multiply(s, s)
    s.2 = f16[8] convert(s.1)
    ROOT y = pred[8] compare(s.2, x), direction=LT
    ");
}

#[test]
fn what_one_use_rounds_is_rounded_for_all() {
    assert_snapshot!(check("widen-floats,dce", "
        x = f16[8] parameter(0)  s = multiply(x, x)  n = negate(s)  r = reverse(n), dimensions={0}  y = add(s, r)"), @"
    s = f32[8] convert(x)
    s.1 = f32[8] multiply(s, s)
    s.2 = f16[8] convert(s.1)
    n = f16[8] negate(s.2)
    r = f16[8] reverse(n), dimensions={0}
    y = f32[8] convert(s.2)
    y.1 = f32[8] convert(r)
    y.2 = f32[8] add(y, y.1)
    ROOT y.3 = f16[8] convert(y.2)
    ");
}

#[test]
fn a_sum_takes_wide_terms() {
    assert_snapshot!(check("widen-floats,dce", "
        plus { a = f16[] parameter(0)  b = f16[] parameter(1)  c = add(a, b) }
        ENTRY main {
          x = f16[8] parameter(0)  s = multiply(x, x)  zero = f16[] constant(0)
          y = reduce(s, zero), dimensions={0}, to_apply=plus
        }"), @"
    plus {
      y = f32[] parameter(0)
      y.1 = f32[] parameter(1)
      ROOT y.2 = f32[] add(y, y.1)
    }
    ENTRY main {
      x = f16[8] parameter(0)
      s = f32[8] convert(x)
      s.1 = f32[8] multiply(s, s)
      zero = f16[] constant(0)
      y = f32[] convert(zero)
      y.1 = f32[] reduce(s.1, y), dimensions={0}, to_apply=plus
      ROOT y.2 = f16[] convert(y.1)
    }
    ");
}

#[test]
fn what_does_not_round_is_left_alone() {
    keeps("widen-floats", "x = bf16[8] parameter(0)  n = negate(x)  y = maximum(n, x)");
    keeps("widen-floats", "x = f32[8] parameter(0)  narrow = bf16[8] convert(x)  y = f32[8] convert(narrow)");
    keeps("widen-floats", "x = bf16[] parameter(0)  y = add(x, x)");
    keeps("widen-floats", "x = f32[8] parameter(0)  y = add(x, x)");
}
