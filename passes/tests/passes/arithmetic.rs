//! The rules of `algebraic` for arithmetic, comparisons and conversions.

use insta::assert_snapshot;

use crate::harness::{check, keeps};

#[test]
fn neutral_operands_go() {
    assert_snapshot!(check("simplify", "
        x = f32[] parameter(0)  zero = f32[] constant(-0)  one = f32[] constant(1)  lowest = f32[] constant(-inf)
        a = add(zero, x)  b = multiply(a, one)  c = divide(b, one)  d = maximum(lowest, c)  y = sine(d)"), @"ROOT y = f32[] sine(x)");
    keeps("algebraic", "x = f32[] parameter(0)  zero = f32[] constant(0)  y = add(x, zero)");
    keeps(
        "algebraic",
        "
        x = f32[] parameter(0)  zero = f32[] constant(0)  y = subtract(zero, x)",
    );
}

#[test]
fn only_integers_absorb_and_cancel() {
    assert_snapshot!(check("simplify", "
        x = s32[] parameter(0)  zero = s32[] constant(0)  a = multiply(x, zero)  b = subtract(x, x)  y = tuple(a, b)"), @"
    zero = s32[] constant(0)
    ROOT y = (s32[], s32[]) tuple(zero, zero)
    ");
    keeps(
        "algebraic",
        "
        x = f32[] parameter(0)  zero = f32[] constant(0)  a = multiply(x, zero)  b = subtract(x, x)  y = tuple(a, b)",
    );
}

#[test]
fn negations_cancel() {
    assert_snapshot!(check("algebraic", "
        x = f32[] parameter(0)  w = f32[] parameter(1)  n = negate(x)  m = negate(w)
        a = negate(n)  b = add(w, n)  c = multiply(n, m)  d = abs(n)  y = tuple(a, b, c, d)"), @"
    b = f32[] subtract(w, x)
    c = f32[] multiply(x, w)
    d = f32[] abs(x)
    ROOT y = (f32[], f32[], f32[], f32[]) tuple(x, b, c, d)
    ");
}

#[test]
fn only_integer_constants_gather() {
    assert_snapshot!(check("algebraic", "
        x = s8[] parameter(0)  big = s8[] constant(100)  a = add(x, big)  y = add(a, big)"), @"
    y = s8[] constant(-56)
    ROOT y.1 = s8[] add(x, y)
    ");
    keeps(
        "algebraic",
        "
        x = f32[] parameter(0)  big = f32[] constant(1e30)  a = add(x, big)  y = add(a, big)",
    );
}

#[test]
fn division_by_a_power_of_two_multiplies() {
    assert_snapshot!(check("algebraic", "
        x = f32[] parameter(0)  four = f32[] constant(4)  y = divide(x, four)"), @"
    y = f32[] constant(0.25)
    ROOT y.1 = f32[] multiply(x, y)
    ");
    keeps(
        "algebraic",
        "
        x = f32[] parameter(0)  huge = f32[] constant(3e38)  y = divide(x, huge)",
    );
    keeps(
        "algebraic",
        "
        x = f32[] parameter(0)  three = f32[] constant(3)  y = divide(x, three)",
    );
    keeps(
        "algebraic",
        "
        x = s32[] parameter(0)  four = s32[] constant(4)  y = divide(x, four)",
    );
}

#[test]
fn small_powers_multiply() {
    assert_snapshot!(check("algebraic", "
        x = f32[] parameter(0)  three = f32[] constant(3)  y = power(x, three)"), @"
    y = f32[] multiply(x, x)
    ROOT y.1 = f32[] multiply(y, x)
    ");
    assert_snapshot!(check("algebraic", "
        x = f32[] parameter(0)  half = f32[] constant(0.5)  y = power(x, half)"), @"
    y = f32[] constant(-inf)
    y.1 = pred[] compare(x, y), direction=EQ
    y.2 = f32[] sqrt(x)
    y.3 = f32[] select(y.1, x, y.2)
    ROOT y.4 = f32[] abs(y.3)
    ");
    keeps(
        "algebraic",
        "
        x = f32[] parameter(0)  other = f32[] constant(2.5)  y = power(x, other)",
    );
}

#[test]
fn only_a_lossless_conversion_is_skipped() {
    assert_snapshot!(check("algebraic", "
        x = bf16[4] parameter(0)  wide = f32[4] convert(x)  y = f64[4] convert(wide)"), @"ROOT y = f64[4] convert(x)");
    keeps(
        "algebraic",
        "
        x = f32[4] parameter(0)  narrow = bf16[4] convert(x)  y = f32[4] convert(narrow)",
    );
    keeps(
        "algebraic",
        "
        x = s16[4] parameter(0)  wide = f32[4] convert(x)  y = u8[4] convert(wide)",
    );
}

#[test]
fn parts_of_a_complex_number() {
    assert_snapshot!(check("algebraic", "
        a = f32[] parameter(0)  b = f32[] parameter(1)  z = complex(a, b)  re = real(z)  im = imag(z)  y = tuple(im, re)"), @"ROOT y = (f32[], f32[]) tuple(b, a)");
}

#[test]
fn comparisons_that_a_nan_would_change_stay() {
    assert_snapshot!(check("algebraic", "
        a = s32[] parameter(0)  b = s32[] parameter(1)
        less = compare(a, b), direction=LT  p = not(less)  q = compare(a, a), direction=EQ  y = tuple(p, q)"), @"
    p = pred[] compare(a, b), direction=GE
    q = pred[] constant(true)
    ROOT y = (pred[], pred[]) tuple(p, q)
    ");
    keeps(
        "algebraic",
        "
        a = f32[] parameter(0)  b = f32[] parameter(1)
        less = compare(a, b), direction=LT  p = not(less)  q = compare(a, a), direction=EQ  y = tuple(p, q)",
    );
}

#[test]
fn an_index_that_is_never_negative_does_not_wrap_around() {
    assert_snapshot!(check("simplify", "
        i = s32[100] iota(), iota_dimension=0
        zero = s32[] constant(0)  zeros = s32[100] broadcast(zero), dimensions={}
        size = s32[] constant(100)  sizes = s32[100] broadcast(size), dimensions={}
        is_negative = compare(i, zeros), direction=LT  wrapped = add(i, sizes)  y = select(is_negative, wrapped, i)"), @"
    ROOT i = s32[100] iota(), iota_dimension=0
    ");
}

#[test]
fn an_iota_that_overflows_its_type_may_be_negative() {
    keeps(
        "algebraic",
        "
        i = s8[200] iota(), iota_dimension=0
        zero = s8[] constant(0)  zeros = s8[200] broadcast(zero), dimensions={}  y = compare(i, zeros), direction=LT",
    );
}

#[test]
fn selections_shorten() {
    assert_snapshot!(check("algebraic", "
        p = pred[4] parameter(0)  a = f32[4] parameter(1)  b = f32[4] parameter(2)  c = f32[4] parameter(3)
        inner = select(p, a, b)  q = not(p)  y = select(q, c, inner)"), @"ROOT y = f32[4] select(p, a, c)");
    keeps(
        "algebraic",
        "
        p = pred[4] parameter(0)  q = pred[4] parameter(1)  a = f32[4] parameter(2)  b = f32[4] parameter(3)
        inner = select(p, a, b)  y = select(q, inner, b)",
    );
}

#[test]
fn a_predicate_is_not_compared_as_an_integer() {
    assert_snapshot!(check("algebraic", "
        p = pred[] parameter(0)  i = s32[] convert(p)  zero = s32[] constant(0)  y = compare(i, zero), direction=NE"), @"ROOT p = pred[] parameter(0)");
}

#[test]
fn what_is_less_is_unequal() {
    let both = |other: &str| {
        format!(
            "a = s32[4] parameter(0)  b = s32[4] parameter(1)  c = s32[4] parameter(2)
            less = compare(a, b), direction=LT  unequal = compare(a, {other}), direction=NE  y = and(less, unequal)"
        )
    };
    assert_snapshot!(check("algebraic", &both("b")), @"ROOT less = pred[4] compare(a, b), direction=LT");
    keeps("algebraic", &both("c"));
}

#[test]
fn a_step_of_argmax_on_integers_is_a_maximum_and_one_comparison() {
    assert_snapshot!(check("algebraic", "
        a = s32[8] parameter(0)  b = s32[8] parameter(1)
        above = compare(a, b), direction=GT  same = compare(a, b), direction=EQ
        best = select(above, a, b)  keeps = or(above, same)  both = tuple(best, keeps)"), @"
    best = s32[8] maximum(a, b)
    keeps = pred[8] compare(a, b), direction=GE
    ROOT both = (s32[8], pred[8]) tuple(best, keeps)
    ");
}

#[test]
fn a_choice_between_floats_by_their_order_is_no_maximum() {
    keeps(
        "algebraic",
        "a = f32[8] parameter(0)  b = f32[8] parameter(1)  above = compare(a, b), direction=GT  y = select(above, a, b)",
    );
}

#[test]
fn a_choice_between_constants_has_their_bounds() {
    let below = |limit: i32| {
        format!(
            "p = pred[] parameter(0)  q = pred[] parameter(1)
             one = s32[] constant(1)  four = s32[] constant(4)  two = s32[] constant(2)  limit = s32[] constant({limit})
             first = select(p, one, four)  chosen = select(q, first, two)  y = compare(chosen, limit), direction=LT"
        )
    };
    assert_snapshot!(check("algebraic", &below(5)), @"ROOT y = pred[] constant(true)");
    keeps("algebraic", &below(4));
}
