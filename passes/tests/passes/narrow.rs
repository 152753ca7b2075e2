//! The rules that change an order of growth.

use insta::assert_snapshot;

use crate::harness::{check, keeps};

/// A large vector `x`, an index `i`, and `zeros` like `x` with a `term` that is zeros but for one element.
const START: &str = "
    x = f32[512] parameter(0)  i = s32[] parameter(1)  u = f32[1] parameter(2)  zero = f32[] constant(0)
    zeros = f32[512] broadcast(zero), dimensions={}  term = dynamic-update-slice(zeros, u, i)";

fn narrowed(fixture: &str) -> String {
    check("narrow,simplify,dce", &format!("{START} {fixture}"))
}

#[test]
fn an_element_of_a_formula() {
    assert_snapshot!(narrowed("y = sine(x)  z = add(y, x)  r = dynamic-slice(z, i), dynamic_slice_sizes={1}"), @"
    term = s64[] constant(511)
    term.1 = s64[] constant(0)
    term.2 = s64[] convert(i)
    term.3 = s64[] clamp(term.1, term.2, term)
    z = f32[1] dynamic-slice(x, term.3), dynamic_slice_sizes={1}
    z.1 = f32[1,1] reshape(z)
    y = f32[1,1] sine(z.1)
    z.2 = f32[1,1] add(y, z.1)
    ROOT z.3 = f32[1] reshape(z.2)
    ");
}

#[test]
fn a_gather_keeps_its_indices() {
    assert_snapshot!(narrowed("
        picks = s32[3,1] parameter(3)  y = negate(x)
        r = gather(y, picks), offset_dims={}, collapsed_slice_dims={0}, start_index_map={0}, index_vector_dim=1, slice_sizes={1}"), @"
    y = f32[3] gather(x, picks), offset_dims={}, collapsed_slice_dims={0}, start_index_map={0}, index_vector_dim=1, slice_sizes={1}
    ROOT y.1 = f32[3] negate(y)
    ");
}

#[test]
fn an_element_of_a_concatenation() {
    assert_snapshot!(narrowed("y = concatenate(x, u), dimensions={0}  r = dynamic-slice(y, i), dynamic_slice_sizes={1}"), @"
    term = s64[] constant(511)
    term.1 = s64[] constant(0)
    term.2 = s64[] convert(i)
    r = s64[] constant(512)
    r.1 = s64[] clamp(term.1, term.2, r)
    y = s64[] clamp(term.1, r.1, term)
    y.1 = f32[1] dynamic-slice(x, y), dynamic_slice_sizes={1}
    y.2 = s64[] subtract(r.1, r)
    y.3 = s64[] clamp(term.1, y.2, term.1)
    y.4 = pred[] compare(y.3, y.2), direction=EQ
    y.5 = f32[] reshape(u)
    y.6 = f32[] reshape(y.1)
    y.7 = f32[] select(y.4, y.5, y.6)
    ROOT y.8 = f32[1] reshape(y.7)
    ");
}

#[test]
fn an_element_of_a_pad() {
    assert_snapshot!(narrowed("y = pad(x, zero), padding=2_3  r = dynamic-slice(y, i), dynamic_slice_sizes={1}"), @"
    zero = f32[] constant(0)
    term = s64[] constant(511)
    term.1 = s64[] constant(0)
    term.2 = s64[] convert(i)
    r = s64[] constant(516)
    r.1 = s64[] clamp(term.1, term.2, r)
    y = s64[] constant(2)
    y.1 = s64[] subtract(r.1, y)
    y.2 = s64[] clamp(term.1, y.1, term)
    y.3 = pred[] compare(y.2, y.1), direction=EQ
    y.4 = f32[1] dynamic-slice(x, y.2), dynamic_slice_sizes={1}
    y.5 = f32[] reshape(y.4)
    y.6 = f32[] select(y.3, y.5, zero)
    ROOT y.7 = f32[1] reshape(y.6)
    ");
}

#[test]
fn a_row_of_a_product() {
    assert_snapshot!(check("narrow,simplify", "
        a = f32[64,4] parameter(0)  b = f32[4,8] parameter(1)
        c = dot(a, b), lhs_contracting_dims={1}, rhs_contracting_dims={0}  r = slice(c), slice={[5:6], [0:8]}"), @"
    c = f32[1,4] slice(a), slice={[5:6], [0:4]}
    c.1 = f32[1,1,4] reshape(c)
    c.2 = f32[1,4,8] reshape(b)
    c.3 = f32[1,1,8] dot(c.1, c.2), lhs_batch_dims={0}, lhs_contracting_dims={2}, rhs_batch_dims={0}, rhs_contracting_dims={1}
    ROOT c.4 = f32[1,8] reshape(c.3)
    ");
}

#[test]
fn what_is_needed_whole_is_computed_once() {
    keeps("narrow", "x = f32[512] parameter(0)  y = sine(x)  r = slice(y), slice={[3:4]}  both = tuple(y, r)");
    keeps("narrow", "x = f32[512] parameter(0)  y = sine(x)  r = slice(y), slice={[0:256]}");
    keeps("narrow", "x = f32[32] parameter(0)  y = sine(x)  r = slice(y), slice={[3:4]}");
}

#[test]
fn a_sum_with_zeros_is_an_update() {
    assert_snapshot!(narrowed("r = add(x, term)"), @"
    term = s64[] constant(511)
    term.1 = s64[] constant(0)
    term.2 = s64[] convert(i)
    term.3 = s64[] clamp(term.1, term.2, term)
    r = f32[1] dynamic-slice(x, term.3), dynamic_slice_sizes={1}
    r.1 = f32[1,1] reshape(r)
    term.4 = f32[1,1] reshape(u)
    r.2 = f32[1,1] add(r.1, term.4)
    r.3 = f32[1] reshape(r.2)
    ROOT r.4 = f32[512] dynamic-update-slice(x, r.3, term.3)
    ");
}

#[test]
fn a_few_scattered_terms_need_no_scratch() {
    let text = narrowed(
        "indices = s32[4] parameter(3)  updates = f32[4] parameter(4)
        terms = scatter(zeros, indices, updates), update_window_dims={}, inserted_window_dims={0},
            scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=sum
        r = add(x, terms)",
    );
    assert!(text.contains("pred[4,4] compare") && !text.contains("hlolift.scratch"), "{text}");
}

#[test]
fn a_scale_that_is_not_finite_still_reaches_every_element() {
    assert_snapshot!(narrowed("
        s = f32[] parameter(3)  scale = f32[512] broadcast(s), dimensions={}  scaled = multiply(term, scale)  r = subtract(x, scaled)"), @"
    keep {
      ROOT r = f32[512] parameter(0)
    }
    add_to_all {
      r = (f32[512], f32[]) parameter(0)
      r.1 = f32[512] get-tuple-element(r), index=0
      r.2 = f32[] get-tuple-element(r), index=1
      r.3 = f32[512] broadcast(r.2), dimensions={}
      ROOT r.4 = f32[512] subtract(r.1, r.3)
    }
    ENTRY main {
      x = f32[512] parameter(0)
      i = s32[] parameter(1)
      u = f32[1] parameter(2)
      zero = f32[] constant(0)
      s = f32[] parameter(3)
      term = s64[] constant(511)
      term.1 = s64[] constant(0)
      term.2 = s64[] convert(i)
      term.3 = s64[] clamp(term.1, term.2, term)
      scaled = f32[] multiply(s, zero)
      r = f32[1] dynamic-slice(x, term.3), dynamic_slice_sizes={1}
      scaled.1 = f32[] reshape(u)
      scaled.2 = f32[] multiply(scaled.1, s)
      r.1 = f32[] reshape(r)
      r.2 = f32[] subtract(r.1, scaled.2)
      r.3 = (f32[512], f32[]) tuple(x, scaled)
      r.4 = pred[] compare(scaled, zero), direction=NE
      r.5 = f32[512] conditional(r.4, r.3, x), true_computation=add_to_all, false_computation=keep
      r.6 = f32[1] reshape(r.2)
      ROOT r.7 = f32[512] dynamic-update-slice(r.5, r.6, term.3)
    }
    ");
}

#[test]
fn a_product_with_zeros_is_no_update() {
    assert!(narrowed("r = multiply(x, term)").ends_with("ROOT r = f32[512] multiply(x, term)"));
}

#[test]
fn a_conditional_update_selects_the_part() {
    assert_snapshot!(narrowed("
        p = pred[] parameter(3)  c = pred[512] broadcast(p), dimensions={}  y = dynamic-update-slice(x, u, i)  r = select(c, y, x)"), @"
    term = s64[] constant(511)
    term.1 = s64[] constant(0)
    term.2 = s64[] convert(i)
    term.3 = s64[] clamp(term.1, term.2, term)
    r = f32[1] dynamic-slice(x, term.3), dynamic_slice_sizes={1}
    r.1 = f32[] reshape(u)
    r.2 = f32[] reshape(r)
    r.3 = f32[] select(p, r.1, r.2)
    r.4 = f32[1] reshape(r.3)
    ROOT r.5 = f32[512] dynamic-update-slice(x, r.4, term.3)
    ");
}

#[test]
fn the_halves_of_a_gradient_rejoin() {
    assert_snapshot!(narrowed("
        p = pred[] parameter(3)  c = pred[512] broadcast(p), dimensions={}  yes = select(c, x, zeros)  no = select(c, zeros, x)
        changed = dynamic-update-slice(yes, u, i)  r = add(no, changed)"), @"
    zero = f32[] constant(0)
    term = s64[] constant(511)
    term.1 = s64[] constant(0)
    term.2 = s64[] convert(i)
    term.3 = s64[] clamp(term.1, term.2, term)
    no = f32[1] dynamic-slice(x, term.3), dynamic_slice_sizes={1}
    no.1 = f32[] reshape(no)
    no.2 = f32[] select(p, zero, no.1)
    r = f32[] reshape(u)
    r.1 = f32[] add(no.2, r)
    r.2 = f32[1] reshape(r.1)
    ROOT r.3 = f32[512] dynamic-update-slice(x, r.2, term.3)
    ");
}

#[test]
fn a_masked_sum_is_one_term() {
    assert_snapshot!(narrowed("
        counter = s32[512] iota(), iota_dimension=0  index = s32[512] broadcast(i), dimensions={}
        mask = compare(counter, index), direction=EQ  masked = select(mask, x, zeros)  r = reduce(masked, zero), dimensions={0}, to_apply=sum"), @"
    zero = f32[] constant(0)
    counter = s32[512] iota(), iota_dimension=0
    term = s64[] constant(511)
    term.1 = s64[] constant(0)
    term.2 = s64[] convert(i)
    term.3 = s64[] clamp(term.1, term.2, term)
    masked = f32[1] dynamic-slice(x, term.3), dynamic_slice_sizes={1}
    mask = s32[1] dynamic-slice(counter, term.3), dynamic_slice_sizes={1}
    mask.1 = s32[] reshape(mask)
    mask.2 = pred[] compare(mask.1, i), direction=EQ
    masked.1 = f32[] reshape(masked)
    ROOT masked.2 = f32[] select(mask.2, masked.1, zero)
    ");
}

#[test]
fn a_sum_of_copies_is_a_product() {
    assert_snapshot!(check("algebraic", "
        x = f32[8] parameter(0)  zero = f32[] constant(0)  copies = f32[100,8] broadcast(x), dimensions={1}
        r = reduce(copies, zero), dimensions={0}, to_apply=sum"), @"
    r = f32[] constant(100)
    r.1 = f32[8] broadcast(r), dimensions={}
    ROOT r.2 = f32[8] multiply(x, r.1)
    ");
}

#[test]
fn equal_rows_are_reduced_once() {
    assert_snapshot!(check("algebraic", "
        x = f32[8] parameter(0)  zero = f32[] constant(0)  copies = f32[100,8] broadcast(x), dimensions={1}
        r = reduce(copies, zero), dimensions={1}, to_apply=max"), @"
    zero = f32[] constant(0)
    r = f32[] reduce(x, zero), dimensions={0}, to_apply=max
    ROOT r.1 = f32[100] broadcast(r), dimensions={}
    ");
}

#[test]
fn equal_rows_are_multiplied_once() {
    assert_snapshot!(check("algebraic", "
        x = f32[8] parameter(0)  w = f32[8,3] parameter(1)  copies = f32[100,8] broadcast(x), dimensions={1}
        r = dot(copies, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}"), @"
    r = f32[3] dot(x, w), lhs_contracting_dims={0}, rhs_contracting_dims={0}
    ROOT r.1 = f32[100,3] broadcast(r), dimensions={1}
    ");
}

#[test]
fn a_sum_moves_into_the_branches() {
    assert_snapshot!(check("absorb-sums,simplify,prune-branches", "
        some { i = s32[] parameter(0)  zero = f32[] constant(0)  zeros = f32[512] broadcast(zero), dimensions={}
               u = f32[1] constant({2})  term = dynamic-update-slice(zeros, u, i)  r = tuple(term) }
        none { i = s32[] parameter(0)  zero = f32[] constant(0)  zeros = f32[512] broadcast(zero), dimensions={}  r = tuple(zeros) }
        ENTRY main { x = f32[512] parameter(0)  i = s32[] parameter(1)  p = pred[] parameter(2)
               c = conditional(p, i, i), true_computation=some, false_computation=none
               term = get-tuple-element(c), index=0  r = add(x, term) }"), @"
    none {
      i = (f32[512]) parameter(0)
      i.1 = f32[512] get-tuple-element(i), index=0
      ROOT i.2 = (f32[512]) tuple(i.1)
    }
    some {
      i = (s32[], f32[512]) parameter(0)
      i.1 = s32[] get-tuple-element(i), index=0
      zero = f32[] constant(0)
      zeros = f32[512] broadcast(zero), dimensions={}
      u = f32[1] constant({2})
      term = f32[512] dynamic-update-slice(zeros, u, i.1)
      i.2 = f32[512] get-tuple-element(i), index=1
      i.3 = f32[512] add(i.2, term)
      ROOT i.4 = (f32[512]) tuple(i.3)
    }
    ENTRY main {
      x = f32[512] parameter(0)
      i = s32[] parameter(1)
      p = pred[] parameter(2)
      r = (s32[], f32[512]) tuple(i, x)
      r.1 = (f32[512]) tuple(x)
      r.2 = (f32[512]) conditional(p, r, r.1), true_computation=some, false_computation=none
      ROOT r.3 = f32[512] get-tuple-element(r.2), index=0
    }
    ");
}

#[test]
fn a_stack_keeps_the_row_that_is_read() {
    assert_snapshot!(check("narrow-stacks,simplify", "
        more { s = (s32[], f32[8]) parameter(0)  i = get-tuple-element(s), index=0  n = s32[] constant(8)  c = compare(i, n), direction=LT }
        step { s = (s32[], f32[8]) parameter(0)  i = get-tuple-element(s), index=0  ys = get-tuple-element(s), index=1  one = s32[] constant(1)
               y = f32[] convert(i)  row = f32[1] reshape(y)  next = add(i, one)  written = dynamic-update-slice(ys, row, i)  r = tuple(next, written) }
        ENTRY main { ys = f32[8] parameter(0)  zero = s32[] constant(0)  s = tuple(zero, ys)  w = while(s), condition=more, body=step
               all = get-tuple-element(w), index=1  r = slice(all), slice={[7:8]} }"), @"
    step {
      s = (s32[], f32[1]) parameter(0)
      s.1 = s32[] get-tuple-element(s), index=0
      s.2 = f32[1] get-tuple-element(s), index=1
      one = s32[] constant(1)
      y = f32[] convert(s.1)
      next = s32[] add(s.1, one)
      written = s64[] constant(7)
      written.1 = s64[] constant(0)
      written.2 = s64[] convert(s.1)
      written.3 = s64[] clamp(written.1, written.2, written)
      written.4 = s64[] subtract(written.3, written)
      written.5 = s64[] clamp(written.1, written.4, written.1)
      written.6 = pred[] compare(written.5, written.4), direction=EQ
      written.7 = f32[] reshape(s.2)
      written.8 = f32[] select(written.6, y, written.7)
      written.9 = f32[1] reshape(written.8)
      ROOT s.3 = (s32[], f32[1]) tuple(next, written.9)
    }
    more {
      s = (s32[], f32[1]) parameter(0)
      s.1 = s32[] get-tuple-element(s), index=0
      n = s32[] constant(8)
      ROOT c = pred[] compare(s.1, n), direction=LT
    }
    ENTRY main {
      ys = f32[8] parameter(0)
      zero = s32[] constant(0)
      w = f32[1] slice(ys), slice={[7:8]}
      w.1 = (s32[], f32[1]) tuple(zero, w)
      w.2 = (s32[], f32[1]) while(w.1), condition=more, body=step
      ROOT w.3 = f32[1] get-tuple-element(w.2), index=1
    }
    ");
}
