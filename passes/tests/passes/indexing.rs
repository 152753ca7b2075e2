//! The rules of `algebraic` for dynamic slices, gathers and scatters.

use insta::assert_snapshot;

use crate::harness::{check, keeps};

#[test]
fn known_starts_are_clamped() {
    assert_snapshot!(check("algebraic", "
        x = f32[8] parameter(0)  far = s32[] constant(7)  y = dynamic-slice(x, far), dynamic_slice_sizes={3}"), @"ROOT y = f32[3] slice(x), slice={[5:8]}");
}

#[test]
fn nested_dynamic_slices_clamp_apart() {
    keeps(
        "algebraic",
        "
        x = f32[8] parameter(0)  i = s32[] parameter(1)  j = s32[] parameter(2)
        outer = dynamic-slice(x, i), dynamic_slice_sizes={4}  y = dynamic-slice(outer, j), dynamic_slice_sizes={2}",
    );
}

#[test]
fn a_read_sees_a_write_of_the_same_window_only() {
    assert_snapshot!(check("algebraic", "
        x = f32[8] parameter(0)  u = f32[2] parameter(1)  i = s32[] parameter(2)
        written = dynamic-update-slice(x, u, i)  read = dynamic-slice(written, i), dynamic_slice_sizes={2}  y = negate(read)"), @"ROOT y = f32[2] negate(u)");
    keeps(
        "algebraic",
        "
        x = f32[8] parameter(0)  u = f32[2] parameter(1)  i = s32[] parameter(2)
        written = dynamic-update-slice(x, u, i)  y = dynamic-slice(written, i), dynamic_slice_sizes={1}",
    );
}

#[test]
fn a_write_into_a_splat_pads() {
    assert_snapshot!(check("algebraic", "
        u = f32[2] parameter(0)  zero = f32[] constant(0)  zeros = f32[8] broadcast(zero), dimensions={}
        at = s32[] constant(5)  y = dynamic-update-slice(zeros, u, at)"), @"
    zero = f32[] constant(0)
    ROOT y = f32[8] pad(u, zero), padding=5_1
    ");
}

#[test]
fn a_gather_of_one_window_is_a_dynamic_slice() {
    assert_snapshot!(check("simplify", "
        x = f32[6,3] parameter(0)  i = s32[1] parameter(1)
        y = gather(x, i), offset_dims={0}, collapsed_slice_dims={0}, start_index_map={0}, index_vector_dim=0,
          slice_sizes={1,3}"), @"
    y = s32[] constant(0)
    y.1 = s32[] reshape(i)
    y.2 = f32[1,3] dynamic-slice(x, y.1, y), dynamic_slice_sizes={1,3}
    ROOT y.3 = f32[3] reshape(y.2)
    ");
}

#[test]
fn a_gather_at_evenly_spaced_indices_is_a_slice() {
    assert_snapshot!(check("simplify", "
        x = f32[6,3] parameter(0)  i = s32[3,1] constant({{5}, {3}, {1}})
        y = gather(x, i), offset_dims={0}, collapsed_slice_dims={0}, start_index_map={0}, index_vector_dim=1,
          slice_sizes={1,3}"), @"
    y = f32[3,3] slice(x), slice={[1:6:2], [0:3]}
    y.1 = f32[3,3] reverse(y), dimensions={0}
    ROOT y.2 = f32[3,3] transpose(y.1), dimensions={1,0}
    ");
    keeps(
        "simplify",
        "
        x = f32[600] parameter(0)  i = s32[700] iota(), iota_dimension=0
        y = gather(x, i), offset_dims={}, collapsed_slice_dims={0}, start_index_map={0}, index_vector_dim=1,
          slice_sizes={1}",
    );
}

#[test]
fn a_scatter_of_one_window_skips_it_if_it_is_out_of_range() {
    assert_snapshot!(check("simplify", "
        x = f32[6] parameter(0)  i = s32[1] parameter(1)  u = f32[2] parameter(2)
        y = scatter(x, i, u), update_window_dims={0}, inserted_window_dims={}, scatter_dims_to_operand_dims={0},
          index_vector_dim=0, to_apply=sum"), @"
    y = s32[] constant(0)
    y.1 = s32[] reshape(i)
    y.2 = pred[] compare(y.1, y), direction=GE
    y.3 = s32[] constant(4)
    y.4 = pred[] compare(y.1, y.3), direction=LE
    y.5 = pred[] and(y.2, y.4)
    y.6 = f32[2] dynamic-slice(x, y.1), dynamic_slice_sizes={2}
    y.7 = f32[2] add(y.6, u)
    y.8 = pred[2] broadcast(y.5), dimensions={}
    y.9 = f32[2] select(y.8, y.7, y.6)
    ROOT y.10 = f32[6] dynamic-update-slice(x, y.9, y.1)
    ");
    assert_snapshot!(check("simplify", "
        x = f32[6] parameter(0)  i = s32[1] constant({5})  u = f32[2] parameter(1)
        y = scatter(x, i, u), update_window_dims={0}, inserted_window_dims={}, scatter_dims_to_operand_dims={0},
          index_vector_dim=0, to_apply=sum"), @"ROOT x = f32[6] parameter(0)");
}

#[test]
fn a_scatter_at_evenly_spaced_indices_pads() {
    assert_snapshot!(check("simplify", "
        x = f32[6] parameter(0)  i = s32[3,1] constant({{1}, {3}, {5}})  u = f32[3] parameter(1)
        y = scatter(x, i, u), update_window_dims={}, inserted_window_dims={0}, scatter_dims_to_operand_dims={0},
          index_vector_dim=1, to_apply=sum"), @"
    y = f32[] constant(-0.0)
    y.1 = f32[6] pad(u, y), padding=1_0_1
    ROOT y.2 = f32[6] add(x, y.1)
    ");
}

#[test]
fn a_scatter_with_repeated_indices_stays() {
    keeps(
        "simplify",
        "
        x = f32[6] parameter(0)  i = s32[3,1] constant({{1}, {1}, {2}})  u = f32[3] parameter(1)
        y = scatter(x, i, u), update_window_dims={}, inserted_window_dims={0}, scatter_dims_to_operand_dims={0},
          index_vector_dim=1, to_apply=sum",
    );
}
