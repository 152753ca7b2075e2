//! The loops that small examples of each strategy lower to.

use hlolift::{Emit, Options, Program};
use insta::assert_snapshot;

fn loops(text: &str) -> String {
    let sum = "sum { a = f32[] parameter(0)  b = f32[] parameter(1)  c = add(a, b) }";
    Program::parse(&format!("{sum} {text}")).unwrap().emit(Emit::Loops, &Options::new()).unwrap()
}

#[test]
fn a_grid_is_never_stored() {
    assert_snapshot!(loops("main {
        x = f32[64,1] parameter(0)  y = f32[64] parameter(1)  zero = f32[] constant(0)
        grid = multiply(x, y)  z = reduce(grid, zero), dimensions={0}, to_apply=sum }"), @"
    arena 0 bytes, 0 slots

    hot f0 module() {
      store out0[0], <0.0; 4>
      store out0[16], <0.0; 4>
      store out0[32], <0.0; 4>
      store out0[48], <0.0; 4>
      store out0[64], <0.0; 4>
      store out0[80], <0.0; 4>
      store out0[96], <0.0; 4>
      store out0[112], <0.0; 4>
      store out0[128], <0.0; 4>
      store out0[144], <0.0; 4>
      store out0[160], <0.0; 4>
      store out0[176], <0.0; 4>
      store out0[192], <0.0; 4>
      store out0[208], <0.0; 4>
      store out0[224], <0.0; 4>
      store out0[240], <0.0; 4>
      for v30 in 8 {
        v33: i64 = shift_left v30, 5
        v34: i64 = add &b0, v33
        for v45 in 4 {
          v53: i64 = shift_left v45, 6
          v54: i64 = add &b1, v53
          v63: f32x16 = load arg1[v54]
          for v58 in 8, v59 = <0.0; 16> {
            v60: i64 = shift_left v58, 2
            v61: i64 = add v34, v60
            v62: f32 = load arg0[v61]
            v64: f32x16 = <v62; 16>
            v66: f32x16 = multiply_add v64, v63, v59
          } v67 = v66
          v68: i64 = add &b2, v53
          v69: f32x16 = load out0[v68]
          v70: f32x16 = add v67, v69
          store out0[v68], v70
        }
      }
    }
    ");
}

#[test]
fn small_state_stays_in_registers() {
    assert_snapshot!(loops("
        more { x = f32[4] parameter(0)  first = slice(x), slice={[0:1]}  s = f32[] reshape(first)  go = is-finite(s) }
        step { x = f32[4] parameter(0)  y = multiply(x, x) }
        main { x = f32[4] parameter(0)  y = while(x), condition=more, body=step }"), @"
    arena 0 bytes, 0 slots

    hot f0 module() {
      v1: f32x4 = load arg0[0]
      loop, v2 = v1 {
        v6: f32 = v2.0
        v7: f32 = abs v6
        v9: bool = less v7, inf
        exit unless v9
        poll
        v19: f32x4 = multiply v2, v2
      } v21 = v19
      store out0[0], v21
    }
    ");
}

#[test]
fn only_the_first_update_copies() {
    assert_snapshot!(loops("main {
        x = f32[1000] parameter(0)  u = f32[1] parameter(1)  i = s32[] parameter(2)  j = s32[] parameter(3)
        y = dynamic-update-slice(x, u, i)  z = dynamic-update-slice(y, u, j) }"), @"
    arena 0 bytes, 0 slots

    cold f0 module() {
      v3: i32 = load arg2[0]
      v5: i32 = load arg3[0]
      v10: i32 = max v3, 0
      v11: i32 = min v10, 999
      v12: i64 = cast.signed v11
      copy out0 from arg0, 4000
      v16: f32 = load arg1[0]
      v19: i64 = shift_left v12, 2
      v20: i64 = add &b4, v19
      store out0[v20], v16
      v21: i32 = max v5, 0
      v22: i32 = min v21, 999
      v23: i64 = cast.signed v22
      v25: i64 = shift_left v23, 2
      v26: i64 = add &b4, v25
      store out0[v26], v16
    }
    ");
}

#[test]
fn a_pad_has_an_unchecked_interior() {
    assert_snapshot!(loops("main {
        x = f32[512] parameter(0)  zero = f32[] constant(0)  p = pad(x, zero), padding=1_1  y = negate(p) }"), @"
    arena 0 bytes, 0 slots

    hot f0 module() {
      store out0[0], -0.0
      for v16 in 32 {
        v19: i64 = shift_left v16, 6
        v20: i64 = add &b0, v19
        v21: f32x16 = load arg0[v20]
        v22: f32x16 = negate v21
        v23: i64 = add &b1, v19
        store out0[v23+4], v22
      }
      store out0[2052], -0.0
    }
    ");
}
