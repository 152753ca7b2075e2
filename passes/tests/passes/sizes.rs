//! `fold-sizes` and `fix-sizes`.

use hlolift_passes::{FixSizes, Pipeline};
use insta::assert_snapshot;

use crate::harness::{check, check_pipeline, keeps, lowered, parse};

#[test]
fn constant_sizes_give_static_ops() {
    assert_snapshot!(check("fold-sizes,dce", "
        sizes = s32[1] constant({3})  i = f32[?] dynamic-iota(sizes), iota_dimension=0  zero = f32[] constant(0)
        padded = f32[?] dynamic-pad(i, zero, sizes, sizes, sizes)  y = negate(padded)"), @"
    i = f32[3] iota(), iota_dimension=0
    zero = f32[] constant(0)
    padded = f32[15] pad(i, zero), padding=3_3_3
    ROOT y = f32[15] negate(padded)
    ");
    assert_snapshot!(check("fold-sizes,dce", "
        x = f32[8] parameter(0)  zero = f32[] constant(0)  two = s32[1] constant({2})  edges = s32[1,2] constant({{1, 0}})
        y = dynamic-reduce-window(x, zero, two, two, edges), to_apply=sum"), @"
    zero = f32[] constant(0)
    ROOT y = f32[4] reduce-window(x, zero), window={size=2 stride=2 pad=1_0}, to_apply=sum
    ");
}

#[test]
fn a_size_that_the_call_gives_stays() {
    keeps(
        "fold-sizes",
        "
        x = f32[8] parameter(0)  n = s32[1] parameter(1)  one = s32[1] constant({1})
        y = f32[?] real-dynamic-slice(x, one, n, one)",
    );
}

#[test]
fn a_slice_out_of_range_is_still_refused_at_the_call() {
    keeps(
        "fold-sizes",
        "
        x = f32[8] parameter(0)  n = s32[1] constant({9})  one = s32[1] constant({1})
        y = f32[?] real-dynamic-slice(x, one, n, one)",
    );
}

const POOL: &str = "
    x = f32[batch,n] parameter(0)  zero = f32[] constant(0)
    y = reduce-window(x, zero), window={size=1x3 stride=1x2 pad=same}, to_apply=sum";

fn fixing(sizes: &[(&str, usize)]) -> Pipeline {
    Pipeline::new().then(FixSizes::new(sizes.iter().copied()))
}

#[test]
fn size_arithmetic_folds_away_before_lowering_or_after_it() {
    let before = check_pipeline(&fixing(&[("n", 8)]).chain(Pipeline::standard()), POOL);
    assert_snapshot!(before, @"
    x = f32[batch,8] parameter(0)
    zero = f32[] constant(0)
    ROOT y = f32[batch,4] reduce-window(x, zero), window={size=1x3 stride=1x2 pad=0_0x0_1}, to_apply=sum
    ");
    let after = Pipeline::standard().chain(fixing(&[("n", 8)])).chain(Pipeline::standard());
    assert_eq!(check_pipeline(&after, POOL), before);
}

#[test]
fn a_fixed_size_reaches_into_loops() {
    assert_snapshot!(check_pipeline(&fixing(&[("n", 3)]), "
        never { s = f32[?] parameter(0)  no = pred[] constant(false) }
        step { s = f32[?] parameter(0)  t = negate(s) }
        ENTRY main { x = f32[n] parameter(0)  y = while(x), condition=never, body=step }"), @"
    step {
      s = f32[3] parameter(0)
      ROOT t = f32[3] negate(s)
    }
    never {
      s = f32[3] parameter(0)
      ROOT no = pred[] constant(false)
    }
    ENTRY main {
      x = f32[3] parameter(0)
      ROOT y = f32[3] while(x), condition=never, body=step
    }
    ");
}

#[test]
fn sizes_that_cannot_be_are_refused() {
    assert_snapshot!(check_pipeline(&fixing(&[("bacth", 8)]), POOL), @"
    error: the program has no size named `bacth`
    ");
    assert_snapshot!(check_pipeline(&fixing(&[("n", 8), ("n", 9)]), POOL), @"
    error: the size `n` cannot be both 8 and 9
    ");
    assert_snapshot!(check_pipeline(&fixing(&[("n", usize::MAX)]), POOL), @"
    error: in `x`: parameter gives f32[batch,18446744073709551615], which is too large: the limit is 70368744177664 bytes
    ");
    assert_snapshot!(check_pipeline(&fixing(&[("n", 3)]), "
        x = f32[n] parameter(0)  y = f32[4] parameter(1)  z = add(x, y)"), @"
    error: in `z`: add cannot broadcast f32[3] with f32[4]
    ");
}

#[test]
fn a_division_that_rounds_up_becomes_a_formula() {
    let folded = check_pipeline(
        &Pipeline::standard(),
        "x = f32[n] parameter(0)  n = s64[] get-dimension-size(x), dimensions={0}
         zero = s64[] constant(0)  one = s64[] constant(1)  two = s64[] constant(2)
         a = negate(n)  q = divide(a, two)  r = remainder(a, two)  inexact = compare(r, zero), direction=NE
         less = subtract(q, one)  down = select(inexact, less, q)  up = negate(down)  sizes = s64[1] reshape(up)
         y = f32[?] dynamic-iota(sizes), iota_dimension=0",
    );
    assert!(folded.contains("f32[n-n/2] iota()"), "{folded}");
}

/// A loop of `trips` trips that multiplies `x` by `exp(w)`, where `w` has the named size.
fn scaling(trips: usize, size: &str) -> String {
    let state = format!("s = (s32[], f32[n], f32[{size}]) parameter(0)  i = get-tuple-element(s), index=0");
    let text = format!(
        "more {{ {state}  end = s32[] constant({trips})  go = compare(i, end), direction=LT }}
         step {{ {state}  x = get-tuple-element(s), index=1  w = get-tuple-element(s), index=2  one = s32[] constant(1)
                 j = add(i, one)  e = f32[n] exponential(w)  y = multiply(x, e)  t = tuple(j, y, w) }}
         ENTRY main {{ x = f32[n] parameter(0)  w = f32[{size}] parameter(1)  zero = s32[] constant(0)
                       s = tuple(zero, x, w)  t = while(s), condition=more, body=step  y = get-tuple-element(t), index=1 }}"
    );
    check_pipeline(&Pipeline::standard(), &text);
    lowered(&parse(&text)).to_string()
}

#[test]
fn a_loop_over_named_sizes_is_unrolled_or_lightened() {
    assert!(!scaling(3, "n").contains("while("));
    let is_hoisted = |text: String| text.find("exponential(") > text.find("ENTRY");
    assert!(is_hoisted(scaling(30, "n")));
    assert!(!is_hoisted(scaling(30, "m")), "what a call may refuse stays where it is");
}
