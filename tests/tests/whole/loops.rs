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
      for v29 in 8 {
        v32: i64 = shift_left v29, 5
        v33: i64 = add &b0, v32
        for v44 in 4 {
          v52: i64 = shift_left v44, 6
          v53: i64 = add &b1, v52
          v62: f32x16 = load arg1[v53]
          for v57 in 8, v58 = <0.0; 16> {
            v59: i64 = shift_left v57, 2
            v60: i64 = add v33, v59
            v61: f32 = load arg0[v60]
            v63: f32x16 = <v61; 16>
            v65: f32x16 = multiply_add v63, v62, v58
          } v66 = v65
          v67: i64 = add &b2, v52
          v68: f32x16 = load out0[v67]
          v69: f32x16 = add v66, v68
          store out0[v67], v69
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
      } v20 = v19
      store out0[0], v20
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
