//! Loops over a batch.

use insta::assert_snapshot;

use crate::harness::{check, keeps};

/// Forty trips of `step`, which makes `y` of `x`.
fn counted(members: usize, step: &str) -> String {
    let state = format!("state = (s32[], f32[2,{members}]) parameter(0)  i = get-tuple-element(state), index=0");
    format!(
        "more {{ {state}  y = compare(i, s32[] constant(40)), direction=LT }}
        trip {{ {state}  x = get-tuple-element(state), index=1  j = add(i, s32[] constant(1))  {step}  t = tuple(j, y) }}
        ENTRY main {{ x = f32[2,{members}] parameter(0)  start = tuple(s32[] constant(0), x)
            end = while(start), condition=more, body=trip  y = get-tuple-element(end), index=1 }}"
    )
}

const TILE: &str = "tile-batches,simplify,prune-state";

#[test]
fn members_that_never_meet_go_through_their_trips_a_tile_at_a_time() {
    assert_snapshot!(check(TILE, &counted(1024, "r = reverse(x), dimensions={0}  y = maximum(x, r)")), @"");
}

#[test]
fn a_loop_whose_members_meet_or_that_has_little_work_stays() {
    keeps("tile-batches", &counted(1024, "r = reverse(x), dimensions={0,1}  y = maximum(x, r)"));
    keeps("tile-batches", &counted(64, "y = negate(x)"));
    let pairs = "all = dot(x, x), lhs_contracting_dims={0}, rhs_contracting_dims={0}
        y = dot(x, all), lhs_contracting_dims={1}, rhs_contracting_dims={0}";
    keeps("tile-batches", &counted(128, pairs));
}
