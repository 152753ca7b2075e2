//! Reductions across stacked arrays.

use insta::assert_snapshot;

use crate::harness::{check, keeps};

const STACK: &str = "
    a = f32[1,8] parameter(0)  b = f32[1,8] parameter(1)  zero = f32[] constant(0)
    stack = concatenate(a, b), dimensions={0}";

#[test]
fn a_sum_of_two_layers_is_two_additions() {
    let fixture = format!("{STACK}  y = reduce(stack, zero), dimensions={{0}}, to_apply=sum");
    assert_snapshot!(check("unstack-reductions,simplify", &fixture), @"
    zero = f32[] constant(0)
    y = f32[8] broadcast(zero), dimensions={}
    y.1 = f32[8] reshape(a)
    c = f32[8] add(y.1, y)
    y.2 = f32[8] reshape(b)
    ROOT c.1 = f32[8] add(c, y.2)
    ");
}

#[test]
fn an_argmax_of_layers_of_any_length_is_a_chain_of_choices() {
    assert_snapshot!(check("unstack-reductions,simplify", "
        best {
          x = f32[] parameter(0)  i = s32[] parameter(1)  y = f32[] parameter(2)  j = s32[] parameter(3)
          keeps = compare(x, y), direction=GE  value = select(keeps, x, y)  place = select(keeps, i, j)
          both = tuple(value, place)
        }
        ENTRY main {
          a = f32[n,1] parameter(0)  b = f32[n,1] parameter(1)  least = f32[] constant(-inf)  first = s32[] constant(0)
          stack = concatenate(a, b), dimensions={1}  places = s32[n,2] iota(), iota_dimension=1
          r = reduce(stack, places, least, first), dimensions={1}, to_apply=best
          y = get-tuple-element(r), index=1
        }"), @"
    least = f32[] constant(-inf)
    first = s32[] constant(0)
    r = f32[n] broadcast(least), dimensions={}
    r.1 = s32[n] broadcast(first), dimensions={}
    r.2 = f32[n] reshape(a)
    keeps = pred[n] compare(r, r.2), direction=GE
    value = f32[n] select(keeps, r, r.2)
    r.3 = f32[n] reshape(b)
    r.4 = s32[] constant(1)
    r.5 = s32[n] broadcast(r.4), dimensions={}
    keeps.1 = pred[n] compare(value, r.3), direction=GE
    ROOT place = s32[n] select(keeps.1, r.1, r.5)
    ");
}

#[test]
fn a_stack_that_is_needed_anyway_is_reduced() {
    let reduce = "y = reduce(stack, zero), dimensions={0}, to_apply=sum";
    keeps("unstack-reductions", &format!("{STACK}  {reduce}  both = tuple(y, stack)"));
}

#[test]
fn a_reduction_along_the_layers_stays() {
    for axes in ["1", "0,1"] {
        keeps("unstack-reductions", &format!("{STACK}  y = reduce(stack, zero), dimensions={{{axes}}}, to_apply=sum"));
    }
}

#[test]
fn a_sum_of_narrow_floats_is_still_rounded_once() {
    keeps(
        "unstack-reductions",
        "add { a = bf16[] parameter(0)  b = bf16[] parameter(1)  c = add(a, b) }
         ENTRY main {
           a = bf16[1,8] parameter(0)  zero = bf16[] constant(0)  stack = concatenate(a, a, a), dimensions={0}
           y = reduce(stack, zero), dimensions={0}, to_apply=add
         }",
    );
}
