//! The rules of `algebraic` for data movement, reductions and products, and `fold-transposes`.

use insta::assert_snapshot;

use crate::harness::{check, keeps};

#[test]
fn chains_of_one_op_merge() {
    assert_snapshot!(check("algebraic", "
        x = f32[2,3,4] parameter(0)
        a = transpose(x), dimensions={1,2,0}  b = transpose(a), dimensions={1,2,0}
        c = f32[6,4] reshape(x)  d = f32[24] reshape(c)
        e = reverse(x), dimensions={0,1}  f = reverse(e), dimensions={1,2}
        g = slice(d), slice={[1:24:2]}  h = slice(g), slice={[2:11:3]}
        y = tuple(b, f, h)"), @"
    b = f32[4,2,3] transpose(x), dimensions={2,0,1}
    d = f32[24] reshape(x)
    f = f32[2,3,4] reverse(x), dimensions={0,2}
    h = f32[3] slice(d), slice={[5:18:6]}
    ROOT y = (f32[4,2,3], f32[2,3,4], f32[3]) tuple(b, f, h)
    ");
}

#[test]
fn work_goes_before_a_broadcast() {
    assert_snapshot!(check("algebraic", "
        x = f32[8] parameter(0)  column = f32[8,1] reshape(x)
        wide = f32[8,1,4] broadcast(column), dimensions={0,1}  root = sqrt(wide)  y = f32[8,4] reshape(root)"), @"
    root = f32[8] sqrt(x)
    ROOT y = f32[8,4] broadcast(root), dimensions={0}
    ");
    keeps(
        "algebraic",
        "
        a = f32[8] parameter(0)  b = f32[4] parameter(1)
        rows = f32[8,4] broadcast(a), dimensions={0}  columns = f32[8,4] broadcast(b), dimensions={1}
        y = add(rows, columns)",
    );
}

#[test]
fn a_reshape_that_mixes_repeated_axes_with_others_stays() {
    keeps(
        "algebraic",
        "
        x = f32[3] parameter(0)  copies = f32[5,3] broadcast(x), dimensions={1}  y = f32[15] reshape(copies)",
    );
}

#[test]
fn a_slice_reads_one_piece_of_a_concatenation() {
    assert_snapshot!(check("algebraic", "
        a = f32[3] parameter(0)  b = f32[4] parameter(1)
        both = concatenate(a, b), dimensions={0}  y = slice(both), slice={[4:6]}"), @"ROOT y = f32[2] slice(b), slice={[1:3]}");
    keeps(
        "algebraic",
        "
        a = f32[3] parameter(0)  b = f32[4] parameter(1)
        both = concatenate(a, b), dimensions={0}  y = slice(both), slice={[2:6]}",
    );
}

#[test]
fn only_neighbouring_slices_join() {
    assert_snapshot!(check("algebraic", "
        x = f32[8] parameter(0)  a = slice(x), slice={[1:3]}  b = slice(x), slice={[3:6]}
        y = concatenate(a, b), dimensions={0}"), @"ROOT y = f32[5] slice(x), slice={[1:6]}");
    keeps(
        "algebraic",
        "
        x = f32[8] parameter(0)  a = slice(x), slice={[1:3]}  b = slice(x), slice={[3:6]}
        y = concatenate(b, a), dimensions={0}",
    );
}

#[test]
fn a_slice_sees_through_padding() {
    assert_snapshot!(check("algebraic", "
        x = f32[4] parameter(0)  value = f32[] parameter(1)  padded = pad(x, value), padding=2_2_1
        inside = slice(padded), slice={[4:9:2]}  edge = slice(padded), slice={[0:2]}  y = tuple(inside, edge)"), @"
    inside = f32[3] slice(x), slice={[1:4]}
    edge = f32[2] broadcast(value), dimensions={}
    ROOT y = (f32[3], f32[2]) tuple(inside, edge)
    ");
    keeps(
        "algebraic",
        "
        x = f32[4] parameter(0)  value = f32[] parameter(1)  padded = pad(x, value), padding=2_2_1
        y = slice(padded), slice={[2:5]}",
    );
}

#[test]
fn pads_merge_unless_the_first_crops() {
    assert_snapshot!(check("algebraic", "
        x = f32[4] parameter(0)  value = f32[] parameter(1)  a = pad(x, value), padding=1_0_1  y = pad(a, value), padding=2_3"), @"
    ROOT y = f32[13] pad(x, value), padding=3_3_1
    ");
    keeps("algebraic", "
        x = f32[4] parameter(0)  value = f32[] parameter(1)  a = pad(x, value), padding=-1_1  y = pad(a, value), padding=1_0");
}

#[test]
fn an_empty_array_depends_on_nothing() {
    assert_snapshot!(check("algebraic", "
        x = f32[0,4] parameter(0)  start = f32[] parameter(1)
        e = exponential(x)  total = reduce(e, start), dimensions={0}, to_apply=sum  y = tuple(e, total)"), @"
    e = f32[] constant(0)
    e.1 = f32[0,4] broadcast(e), dimensions={}
    total = f32[4] broadcast(start), dimensions={}
    ROOT y = (f32[0,4], f32[4]) tuple(e.1, total)
    ");
}

#[test]
fn reducing_one_element_keeps_the_initial_value() {
    assert_snapshot!(check("algebraic", "
        x = f32[3,1] parameter(0)  start = f32[] parameter(1)  y = reduce(x, start), dimensions={1}, to_apply=sum"), @"
    y = f32[3] broadcast(start), dimensions={}
    y.1 = f32[3] reshape(x)
    ROOT y.2 = f32[3] add(y, y.1)
    ");
}

#[test]
fn a_dot_without_a_sum_multiplies() {
    assert_snapshot!(check("algebraic", "
        a = f32[2,1] parameter(0)  b = f32[1,3] parameter(1)
        y = dot(a, b), lhs_contracting_dims={1}, rhs_contracting_dims={0}"), @"
    y = f32[2] reshape(a)
    y.1 = f32[2,3] broadcast(y), dimensions={0}
    y.2 = f32[3] reshape(b)
    y.3 = f32[2,3] broadcast(y.2), dimensions={1}
    ROOT y.4 = f32[2,3] multiply(y.1, y.3)
    ");
}

#[test]
fn products_read_through_transposes() {
    assert_snapshot!(check("algebraic", "
        a = f32[4,2] parameter(0)  b = f32[4,3] parameter(1)  t = transpose(a), dimensions={1,0}
        y = dot(t, b), lhs_contracting_dims={1}, rhs_contracting_dims={0}"), @"
    ROOT y = f32[2,3] dot(a, b), lhs_contracting_dims={0}, rhs_contracting_dims={0}
    ");
    assert_snapshot!(check("algebraic", "
        x = f32[2,3,6] parameter(0)  k = f32[2,3,4] parameter(1)  t = transpose(x), dimensions={0,2,1}
        y = convolution(t, k), window={size=2}, dim_labels=b0f_0io->b0f"), @"
    ROOT y = f32[2,5,4] convolution(x, k), window={size=2}, dim_labels=bf0_0io->b0f
    ");
}

#[test]
fn a_product_writes_through_its_only_transpose() {
    assert_snapshot!(check("fold-transposes", "
        a = f32[2,4] parameter(0)  b = f32[4,3] parameter(1)
        p = dot(a, b), lhs_contracting_dims={1}, rhs_contracting_dims={0}  y = transpose(p), dimensions={1,0}"), @"
    ROOT y = f32[3,2] dot(b, a), lhs_contracting_dims={0}, rhs_contracting_dims={1}
    ");
    keeps(
        "fold-transposes",
        "
        a = f32[2,4] parameter(0)  b = f32[4,3] parameter(1)
        p = dot(a, b), lhs_contracting_dims={1}, rhs_contracting_dims={0}  t = transpose(p), dimensions={1,0}
        y = tuple(p, t)",
    );
}

#[test]
fn a_concatenation_writes_in_the_order_of_its_transpose() {
    assert_snapshot!(check("fold-transposes,dce", "
        a = f32[1,4] parameter(0)  b = f32[2,4] parameter(1)
        c = concatenate(a, b), dimensions={0}  y = transpose(c), dimensions={1,0}"), @"
    y = f32[4,1] transpose(a), dimensions={1,0}
    y.1 = f32[4,2] transpose(b), dimensions={1,0}
    ROOT y.2 = f32[4,3] concatenate(y, y.1), dimensions={1}
    ");
}

#[test]
fn two_pads_that_take_turns_are_a_stack() {
    assert_snapshot!(check("algebraic", "a = f32[3] parameter(0)  b = f32[2] parameter(1)  zero = f32[] constant(0)
        even = pad(a, zero), padding=0_0_1  odd = pad(b, zero), padding=1_1_1  y = add(even, odd)"), @"
    zero = f32[] constant(0)
    y = f32[2] slice(a), slice={[0:2]}
    y.1 = f32[2,1] reshape(y)
    y.2 = f32[2,1] reshape(b)
    y.3 = f32[2,2] concatenate(y.1, y.2), dimensions={1}
    y.4 = f32[4] reshape(y.3)
    y.5 = f32[4] broadcast(zero), dimensions={}
    y.6 = f32[4] add(y.4, y.5)
    y.7 = f32[1] slice(a), slice={[2:3]}
    y.8 = f32[] reshape(y.7)
    y.9 = f32[] add(y.8, zero)
    y.10 = f32[1] reshape(y.9)
    ROOT y.11 = f32[5] concatenate(y.6, y.10), dimensions={0}
    ");
}
