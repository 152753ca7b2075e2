//! Inlining, tuples, folding, CSE and DCE.

use insta::assert_snapshot;

use crate::harness::{check, keeps};

#[test]
fn inline_copies_nested_calls() {
    assert_snapshot!(check("inline", "
        square { x = f32[4] parameter(0)  y = multiply(x, x) }
        fourth { x = f32[4] parameter(0)  s = call(x), to_apply=square  f = fusion(s), kind=kLoop, calls=square }
        ENTRY main { a = f32[4] parameter(0)  b = call(a), to_apply=fourth }"), @"
    y = f32[4] multiply(a, a)
    ROOT y.1 = f32[4] multiply(y, y)
    ");
}

#[test]
fn inline_keeps_what_a_callee_claims_about_a_size() {
    assert_snapshot!(check("inline", "
        four { x = f32[4] parameter(0)  y = negate(x) }
        ENTRY main { a = f32[?] parameter(0)  b = call(a), to_apply=four }"), @"
    b = f32[4] convert(a)
    ROOT y = f32[4] negate(b)
    ");
}

#[test]
fn inline_leaves_reducers() {
    keeps(
        "inline",
        "
        x = f32[4] parameter(0)  zero = f32[] constant(0)  y = reduce(x, zero), dimensions={0}, to_apply=sum",
    );
}

#[test]
fn tuples_cancel() {
    assert_snapshot!(check("simplify-tuples", "
        a = f32[4] parameter(0)  b = s32[] parameter(1)
        t = tuple(a, b)  x = get-tuple-element(t), index=1  y = negate(x)"), @"ROOT y = s32[] negate(b)");
    assert_snapshot!(check("simplify-tuples", "
        t = (f32[], s32[]) parameter(0)
        a = get-tuple-element(t), index=0  b = get-tuple-element(t), index=1  u = tuple(a, b)"), @"ROOT t = (f32[], s32[]) parameter(0)");
}

#[test]
fn a_reordered_tuple_stays() {
    keeps(
        "simplify-tuples",
        "
        t = (f32[], f32[]) parameter(0)
        a = get-tuple-element(t), index=0  b = get-tuple-element(t), index=1  u = tuple(b, a)",
    );
}

#[test]
fn constants_fold() {
    assert_snapshot!(check("fold-constants", "
        a = s32[3] constant({1, 2, 3})  b = multiply(a, a)  y = slice(b), slice={[1:3]}"), @"ROOT y = s32[2] constant({4, 9})");
    assert_snapshot!(check("fold-constants", "
        i = s32[4] iota(), iota_dimension=0  y = multiply(i, i)"), @"ROOT y = s32[4] constant({0, 1, 4, 9})");
}

#[test]
fn a_large_splat_folds_as_a_scalar() {
    assert_snapshot!(check("fold-constants", "
        two = f32[] constant(2)  twos = f32[100,100] broadcast(two), dimensions={}  y = multiply(twos, twos)"), @"
    y = f32[] constant(4)
    ROOT y.1 = f32[100,100] broadcast(y), dimensions={}
    ");
    assert_snapshot!(check("fold-constants", "
        y = f32[2,2] constant({{7, 7}, {7, 7}})"), @"
    y = f32[] constant(7)
    ROOT y.1 = f32[2,2] broadcast(y), dimensions={}
    ");
}

#[test]
fn folding_writes_out_no_large_array() {
    keeps(
        "fold-constants",
        "
        i = s32[1000] iota(), iota_dimension=0  y = multiply(i, i)",
    );
    keeps(
        "fold-constants",
        "
        a = f32[2] constant({1, 2})  zero = f32[] constant(0)  y = pad(a, zero), padding=0_100000",
    );
    keeps(
        "fold-constants",
        "
        a = f32[2] constant({1, 2})  y = f32[2,100000] broadcast(a), dimensions={0}",
    );
}

#[test]
fn folding_runs_no_loop() {
    keeps(
        "fold-constants",
        "
        always { s = s32[] parameter(0)  yes = pred[] constant(true) }
        step { s = s32[] parameter(0) }
        ENTRY main { zero = s32[] constant(0)  y = while(zero), condition=always, body=step }",
    );
}

#[test]
fn cse_merges_swapped_operands() {
    assert_snapshot!(check("cse", "
        a = f32[4] parameter(0)  b = f32[4] parameter(1)
        p = multiply(a, b)  q = multiply(b, a)  y = subtract(p, q)"), @"
    p = f32[4] multiply(a, b)
    ROOT y = f32[4] subtract(p, p)
    ");
}

#[test]
fn cse_merges_computations_that_differ_in_names() {
    assert_snapshot!(check("cse", "
        plus { p = f32[] parameter(0)  q = f32[] parameter(1)  r = add(p, q) }
        ENTRY main {
          x = f32[4] parameter(0)  zero = f32[] constant(0)
          a = reduce(x, zero), dimensions={0}, to_apply=sum
          b = reduce(x, zero), dimensions={0}, to_apply=plus
          y = multiply(a, b)
        }"), @"
    zero = f32[] constant(0)
    a = f32[] reduce(x, zero), dimensions={0}, to_apply=plus
    ROOT y = f32[] multiply(a, a)
    ");
}

#[test]
fn cse_tells_near_misses_apart() {
    keeps(
        "cse",
        "
        a = f32[4] parameter(0)  b = f32[4] parameter(1)  p = subtract(a, b)  q = subtract(b, a)  y = tuple(p, q)",
    );
    keeps(
        "cse",
        "
        a = f32[] constant(0)  b = f32[] constant(-0)  c = s32[] constant(0)  y = tuple(a, b, c)",
    );
    keeps(
        "cse",
        "
        x = f32[6] parameter(0)  p = f32[2,3] reshape(x)  q = f32[3,2] reshape(x)  y = tuple(p, q)",
    );
}

#[test]
fn side_effects_are_neither_merged_nor_dropped() {
    keeps(
        "cse,dce,simplify",
        "
        x = f32[] parameter(0)
        a = f32[] custom-call(x), custom_call_target=\"log\", custom_call_has_side_effect=true
        b = f32[] custom-call(x), custom_call_target=\"log\", custom_call_has_side_effect=true
        y = negate(x)",
    );
}

#[test]
fn dce_drops_unused_instructions_but_no_parameter() {
    assert_snapshot!(check("dce", "
        x = f32[4] parameter(0)  unused = exponential(x)  y = negate(x)"), @"ROOT y = f32[4] negate(x)");
    keeps(
        "dce",
        "
        x = f32[4] parameter(0)  unused = f32[] parameter(1)  y = negate(x)",
    );
}

#[test]
fn simplify_lets_each_rule_see_what_the_others_made() {
    assert_snapshot!(check("simplify", "
        scale { x = f32[] parameter(0)  k = f32[] parameter(1)  y = multiply(x, k)  t = tuple(y, k) }
        ENTRY main {
          x = f32[] parameter(0)  two = f32[] constant(2)  one = divide(two, two)
          t = call(x, one), to_apply=scale  y = get-tuple-element(t), index=0
        }"), @"ROOT x = f32[] parameter(0)");
}
