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
    assert_snapshot!(check(TILE, &counted(1024, "r = reverse(x), dimensions={0}  y = maximum(x, r)")), @"
    trip {
      end = (s32[], f32[2,128]) parameter(0)
      end.1 = s32[] get-tuple-element(end), index=0
      end.2 = f32[2,128] get-tuple-element(end), index=1
      j = s32[] constant(1)
      j.1 = s32[] add(end.1, j)
      r = f32[2,128] reverse(end.2), dimensions={0}
      y = f32[2,128] maximum(end.2, r)
      ROOT end.3 = (s32[], f32[2,128]) tuple(j.1, y)
    }
    more {
      end = (s32[], f32[2,128]) parameter(0)
      end.1 = s32[] get-tuple-element(end), index=0
      y = s32[] constant(40)
      ROOT y.1 = pred[] compare(end.1, y), direction=LT
    }
    tile {
      end = s64[] parameter(0)
      end.1 = s32[] parameter(1)
      end.2 = f32[2,1024] parameter(2)
      end.3 = s64[] constant(0)
      end.4 = f32[2,128] dynamic-slice(end.2, end.3, end), dynamic_slice_sizes={2,128}
      end.5 = (s32[], f32[2,128]) tuple(end.1, end.4)
      end.6 = (s32[], f32[2,128]) while(end.5), condition=more, body=trip
      end.7 = s32[] get-tuple-element(end.6), index=0
      end.8 = f32[2,128] get-tuple-element(end.6), index=1
      ROOT end.9 = (s32[], f32[2,128], s32[], f32[2,1024]) tuple(end.7, end.8, end.1, end.2)
    }
    ENTRY main {
      x = f32[2,1024] parameter(0)
      start = s32[] constant(0)
      end = s64[8] constant({0, 128, 256, 384, 512, 640, 768, 896})
      end.1 = (s32[8], f32[8,2,128], s32[], f32[2,1024]) scan(end, start, x), dimensions={0}, num_carries=2, to_apply=tile
      end.2 = f32[8,2,128] get-tuple-element(end.1), index=1
      end.3 = f32[2,8,128] transpose(end.2), dimensions={1,0,2}
      ROOT end.4 = f32[2,1024] reshape(end.3)
    }
    ");
}

#[test]
fn a_batch_along_the_rows_keeps_whole_vectors() {
    let tall = counted(64, "r = reverse(x), dimensions={0}  y = maximum(x, r)").replace("f32[2,", "f32[100,");
    assert!(check(TILE, &tall).contains("f32[100,32] maximum("));
}

#[test]
fn a_loop_whose_members_meet_or_that_has_little_work_stays() {
    keeps("tile-batches", &counted(1024, "r = reverse(x), dimensions={0,1}  y = maximum(x, r)"));
    keeps("tile-batches", &counted(64, "y = negate(x)"));
    let pairs = "all = dot(x, x), lhs_contracting_dims={0}, rhs_contracting_dims={0}
        y = dot(x, all), lhs_contracting_dims={1}, rhs_contracting_dims={0}";
    keeps("tile-batches", &counted(128, pairs));
}
