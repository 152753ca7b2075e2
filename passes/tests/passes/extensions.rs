//! The lowerings of tiles, grids, implicit broadcasts and windows.

use insta::assert_snapshot;

use crate::harness::{check, keeps};

#[test]
fn tile_broadcasts_and_reshapes() {
    assert_snapshot!(check("lower-tile", "
        x = f32[2,3] parameter(0)  y = tile(x), reps={1,5}"), @"
    y = f32[2,5,3] broadcast(x), dimensions={0,2}
    ROOT y.1 = f32[2,15] reshape(y)
    ");
    assert_snapshot!(check("lower-tile", "
        x = f32[?] parameter(0)  y = tile(x), reps={2}"), @"
    y = f32[2,?] broadcast(x), dimensions={1}
    y.1 = s64[] get-dimension-size(x), dimensions={0}
    y.2 = s64[] constant(2)
    y.3 = s64[] multiply(y.1, y.2)
    ROOT y.4 = f32[?] dynamic-reshape(y, y.3)
    ");
    assert_snapshot!(check("lower-tile", "
        x = f32[] parameter(0)  t = tile(x), reps={}  y = negate(t)"), @"ROOT y = f32[] negate(x)");
}

#[test]
fn a_few_tiles_are_summed_as_slices() {
    assert_snapshot!(check("lower-tile", "
        dy = f32[4,6] parameter(0)  x = f32[2,3] parameter(1)  dx = tile-grad(dy, x), reps={2,2}"), @"
    dx = f32[2,3] slice(dy), slice={[0:2], [0:3]}
    dx.1 = f32[2,3] slice(dy), slice={[0:2], [3:6]}
    dx.2 = f32[2,3] add(dx, dx.1)
    dx.3 = f32[2,3] slice(dy), slice={[2:4], [0:3]}
    dx.4 = f32[2,3] add(dx.2, dx.3)
    dx.5 = f32[2,3] slice(dy), slice={[2:4], [3:6]}
    ROOT dx.6 = f32[2,3] add(dx.4, dx.5)
    ");
}

#[test]
fn many_tiles_are_summed_by_one_reduce() {
    assert_snapshot!(check("lower-tile", "
        dy = f32[2,3000] parameter(0)  x = f32[2,3] parameter(1)  dx = tile-grad(dy, x), reps={1,1000}"), @"
    sum {
      dx = f32[] parameter(0)
      dx.1 = f32[] parameter(1)
      ROOT dx.2 = f32[] add(dx, dx.1)
    }
    ENTRY main {
      dy = f32[2,3000] parameter(0)
      x = f32[2,3] parameter(1)
      dx = f32[2,1000,3] reshape(dy)
      dx.1 = f32[] constant(0)
      ROOT dx.2 = f32[2,3] reduce(dx, dx.1), dimensions={1}, to_apply=sum
    }
    ");
}

#[test]
fn no_tiles_sum_to_zero() {
    assert_snapshot!(check("standard", "
        dy = f32[0] parameter(0)  x = f32[3] parameter(1)  dx = tile-grad(dy, x), reps={0}"), @"
    dx = f32[] constant(0)
    ROOT dx.1 = f32[3] broadcast(dx), dimensions={}
    ");
}

#[test]
fn meshgrid_broadcasts() {
    assert_snapshot!(check("lower-meshgrid", "
        x = f32[2] parameter(0)  y = f32[3] parameter(1)  z = f32[] parameter(2)  grids = meshgrid(x, y, z), indexing=xy"), @"
    grids = f32[3,2,1] broadcast(x), dimensions={1}
    grids.1 = f32[3,2,1] broadcast(y), dimensions={0}
    grids.2 = f32[3,2,1] broadcast(z), dimensions={}
    ROOT grids.3 = (f32[3,2,1], f32[3,2,1], f32[3,2,1]) tuple(grids, grids.1, grids.2)
    ");
    assert_snapshot!(check("lower-meshgrid", "
        x = f32[n] parameter(0)  y = f32[?] parameter(1)  grids = meshgrid(x, y)"), @"
    grids = s64[] get-dimension-size(x), dimensions={0}
    grids.1 = s64[1] reshape(grids)
    grids.2 = s64[] get-dimension-size(y), dimensions={0}
    grids.3 = s64[1] reshape(grids.2)
    grids.4 = s64[2] concatenate(grids.1, grids.3), dimensions={0}
    grids.5 = f32[n,?] dynamic-broadcast(x, grids.4), dimensions={0}
    grids.6 = f32[n,?] broadcast(y), dimensions={1}
    ROOT grids.7 = (f32[n,?], f32[n,?]) tuple(grids.5, grids.6)
    ");
}

#[test]
fn meshgrid_grad_reduces() {
    assert_snapshot!(check("lower-meshgrid", "
        dx = f32[2,1] parameter(0)  dy = f32[2,1] parameter(1)  x = f32[2] parameter(2)  y = f32[] parameter(3)
        sums = meshgrid-grad(dx, dy, x, y)"), @"
    sum {
      sums = f32[] parameter(0)
      sums.1 = f32[] parameter(1)
      ROOT sums.2 = f32[] add(sums, sums.1)
    }
    sum.1 {
      sums = f32[] parameter(0)
      sums.1 = f32[] parameter(1)
      ROOT sums.2 = f32[] add(sums, sums.1)
    }
    ENTRY main {
      dx = f32[2,1] parameter(0)
      dy = f32[2,1] parameter(1)
      x = f32[2] parameter(2)
      y = f32[] parameter(3)
      sums = f32[] constant(0)
      sums.1 = f32[2] reduce(dx, sums), dimensions={1}, to_apply=sum.1
      sums.2 = f32[] constant(0)
      sums.3 = f32[] reduce(dy, sums.2), dimensions={0,1}, to_apply=sum
      ROOT sums.4 = (f32[2], f32[]) tuple(sums.1, sums.3)
    }
    ");
}

#[test]
fn broadcasts_become_explicit() {
    assert_snapshot!(check("infer-broadcast", "
        x = f32[2,1] parameter(0)  y = f32[3] parameter(1)  z = add(x, y)"), @"
    z = f32[2] reshape(x)
    z.1 = f32[2,3] broadcast(z), dimensions={0}
    z.2 = f32[2,3] broadcast(y), dimensions={1}
    ROOT z.3 = f32[2,3] add(z.1, z.2)
    ");
    assert_snapshot!(check("infer-broadcast", "
        p = pred[0] parameter(0)  x = f32[1] parameter(1)  y = f32[] parameter(2)  z = select(p, x, y)"), @"
    z = f32[] reshape(x)
    z.1 = f32[0] broadcast(z), dimensions={}
    z.2 = f32[0] broadcast(y), dimensions={}
    ROOT z.3 = f32[0] select(p, z.1, z.2)
    ");
}

#[test]
fn a_dynamic_size_may_turn_out_to_be_one() {
    assert_snapshot!(check("infer-broadcast", "
        x = f32[?] parameter(0)  y = f32[?] parameter(1)  z = add(x, y)"), @r#"
    z = s64[] get-dimension-size(x), dimensions={0}
    z.1 = s64[] constant(1)
    z.2 = pred[] compare(z, z.1), direction=EQ
    z.3 = s64[] get-dimension-size(y), dimensions={0}
    z.4 = s64[] select(z.2, z.3, z)
    z.5 = pred[] compare(z, z.1), direction=EQ
    z.6 = s64[] select(z.5, z.4, z)
    z.7 = pred[] compare(z.3, z.1), direction=EQ
    z.8 = s64[] select(z.7, z.4, z.3)
    z.9 = pred[] compare(z.6, z.4), direction=EQ
    z.10 = pred[] compare(z.8, z.4), direction=EQ
    z.11 = pred[] and(z.9, z.10)
    z.12 = () custom-call(z.11, z, z.3), custom_call_target="shape_assertion", custom_call_has_side_effect=true, backend_config="add cannot broadcast f32[{0}] with f32[{1}]"
    z.13 = s64[1] reshape(z.4)
    z.14 = f32[?] dynamic-broadcast(x, z.13), dimensions={0}
    z.15 = s64[1] reshape(z.4)
    z.16 = f32[?] dynamic-broadcast(y, z.15), dimensions={0}
    ROOT z.17 = f32[?] add(z.14, z.16)
    "#);
}

#[test]
fn sizes_that_are_provably_equal_need_no_broadcast() {
    keeps(
        "infer-broadcast",
        "
        x = f32[2,3] parameter(0)  y = add(x, x)",
    );
    keeps(
        "infer-broadcast",
        "
        x = f32[n] parameter(0)  y = f32[n] parameter(1)  a = add(x, y)  z = multiply(a, x)",
    );
    keeps("infer-broadcast", "
        x = f32[?,?] parameter(0)  t = transpose(x), dimensions={1,0}  u = transpose(t), dimensions={1,0}  y = add(x, u)");
}

#[test]
fn broadcast_grad_sums_back() {
    assert_snapshot!(check("infer-broadcast", "
        dy = f32[4,2,3] parameter(0)  x = f32[2,1] parameter(1)  dx = broadcast-grad(dy, x)"), @"
    sum {
      dx = f32[] parameter(0)
      dx.1 = f32[] parameter(1)
      ROOT dx.2 = f32[] add(dx, dx.1)
    }
    ENTRY main {
      dy = f32[4,2,3] parameter(0)
      x = f32[2,1] parameter(1)
      dx = f32[] constant(0)
      dx.1 = f32[2] reduce(dy, dx), dimensions={0,2}, to_apply=sum
      ROOT dx.2 = f32[2,1] reshape(dx.1)
    }
    ");
    assert_snapshot!(check("infer-broadcast", "
        dy = f32[n] parameter(0)  x = f32[m] parameter(1)  dx = broadcast-grad(dy, x)"), @r#"
    sum {
      dx = f32[] parameter(0)
      dx.1 = f32[] parameter(1)
      ROOT dx.2 = f32[] add(dx, dx.1)
    }
    ENTRY main {
      dy = f32[n] parameter(0)
      x = f32[m] parameter(1)
      dx = s64[] get-dimension-size(x), dimensions={0}
      dx.1 = s64[] constant(1)
      dx.2 = pred[] compare(dx, dx.1), direction=EQ
      dx.3 = s64[] get-dimension-size(dy), dimensions={0}
      dx.4 = s64[] select(dx.2, dx.3, dx)
      dx.5 = pred[] compare(dx, dx.1), direction=EQ
      dx.6 = s64[] select(dx.5, dx.3, dx.1)
      dx.7 = pred[] compare(dx.4, dx.3), direction=EQ
      dx.8 = () custom-call(dx.7, dx.3, dx), custom_call_target="shape_assertion", custom_call_has_side_effect=true, backend_config="broadcast-grad cannot sum f32[{0}] back to f32[{1}], which does not broadcast to it"
      dx.9 = f32[?,m] dynamic-reshape(dy, dx.6, dx)
      dx.10 = f32[] constant(0)
      ROOT dx.11 = f32[m] reduce(dx.9, dx.10), dimensions={0}, to_apply=sum
    }
    "#);
}

#[test]
fn static_padding_is_written_out() {
    assert_snapshot!(check("dynamic-windows", "
        x = f32[8] parameter(0)  dy = f32[4] parameter(1)  zero = f32[] constant(0)
        dx = select-and-scatter(x, dy, zero), window={size=3 stride=2 pad=same}, select=at_least, scatter=sum"), @"
    zero = f32[] constant(0)
    ROOT dx = f32[8] select-and-scatter(x, dy, zero), window={size=3 stride=2 pad=0_1}, select=at_least, scatter=sum
    ");
    keeps(
        "dynamic-windows",
        "
        x = f32[?] parameter(0)  zero = f32[] constant(0)
        y = reduce-window(x, zero), window={size=3 stride=2 pad=1_1}, to_apply=sum",
    );
}

#[test]
fn dynamic_padding_is_scalar_arithmetic() {
    assert_snapshot!(check("dynamic-windows", "
        x = f32[n] parameter(0)  zero = f32[] constant(0)
        y = reduce-window(x, zero), window={size=3 stride=2 pad=same}, to_apply=sum"), @"
    zero = f32[] constant(0)
    y = s64[1] constant({3})
    y.1 = s64[1] constant({2})
    y.2 = s64[] get-dimension-size(x), dimensions={0}
    y.3 = s64[] constant(1)
    y.4 = s64[] add(y.2, y.3)
    y.5 = s64[] constant(2)
    y.6 = s64[] divide(y.4, y.5)
    y.7 = s64[] multiply(y.6, y.5)
    y.8 = s64[] subtract(y.7, y.2)
    y.9 = s64[1] reshape(y.8)
    y.10 = s64[1] constant({1})
    y.11 = s64[2] concatenate(y.9, y.10), dimensions={0}
    y.12 = s64[1,2] reshape(y.11)
    ROOT y.13 = f32[(n+1)/2] dynamic-reduce-window(x, zero, y, y.1, y.12), to_apply=sum
    ");
}

#[test]
fn padding_for_a_stride_of_one_is_the_same_at_any_size() {
    assert_snapshot!(check("dynamic-windows", "
        x = f32[1,n,2] parameter(0)  k = f32[3,2,4] parameter(1)
        y = convolution(x, k), window={size=3 pad=same}, dim_labels=b0f_0io->b0f"), @"
    ROOT y = f32[1,n,4] convolution(x, k), window={size=3 pad=1_1}, dim_labels=b0f_0io->b0f
    ");
}

#[test]
fn convolution_gradients_are_convolutions() {
    assert_snapshot!(check("dynamic-windows", "
        x = f32[1,8,2] parameter(0)  k = f32[3,2,4] parameter(1)  dy = f32[1,4,4] parameter(2)
        dx = convolution-input-grad(x, k, dy), window={size=3 stride=2 pad=same}, dim_labels=b0f_0io->b0f
        dk = convolution-kernel-grad(x, k, dy), window={size=3 stride=2 pad=same}, dim_labels=b0f_0io->b0f
        y = tuple(dx, dk)"), @"
    dx = f32[3,2,4] reverse(k), dimensions={0}
    dx.1 = f32[1,8,2] convolution(dy, dx), window={size=3 pad=2_1 lhs_dilate=2}, dim_labels=b0f_0oi->b0f
    dk = f32[3,2,4] convolution(x, dy), window={size=4 pad=0_1 rhs_dilate=2}, dim_labels=f0b_i0o->0bf
    ROOT y = (f32[1,8,2], f32[3,2,4]) tuple(dx.1, dk)
    ");
}
