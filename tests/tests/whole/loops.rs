//! The loops that small examples of each strategy lower to.

use hlolift::{Cpu, Emit, Options, Program};
use insta::assert_snapshot;

fn loops(text: &str) -> String {
    let sum = "sum { a = f32[] parameter(0)  b = f32[] parameter(1)  c = add(a, b) }";
    Program::parse(&format!("{sum} {text}")).unwrap().emit(Emit::Loops, &Options::new().cpu(Cpu::Portable)).unwrap()
}

#[test]
fn a_grid_is_never_stored() {
    assert_snapshot!(loops("main {
        x = f32[64,1] parameter(0)  y = f32[64] parameter(1)  zero = f32[] constant(0)
        grid = multiply(x, y)  z = reduce(grid, zero), dimensions={0}, to_apply=sum }"), @r#"
    arena 0 slots 0 vectors 128
    buffer out0: 256
    buffer arg0: 256
    buffer arg1: 256

    hot f0 "module" {
      store.f32 out0[0], <0.0_f32; 4>
      store.f32 out0[16], <0.0_f32; 4>
      store.f32 out0[32], <0.0_f32; 4>
      store.f32 out0[48], <0.0_f32; 4>
      store.f32 out0[64], <0.0_f32; 4>
      store.f32 out0[80], <0.0_f32; 4>
      store.f32 out0[96], <0.0_f32; 4>
      store.f32 out0[112], <0.0_f32; 4>
      store.f32 out0[128], <0.0_f32; 4>
      store.f32 out0[144], <0.0_f32; 4>
      store.f32 out0[160], <0.0_f32; 4>
      store.f32 out0[176], <0.0_f32; 4>
      store.f32 out0[192], <0.0_f32; 4>
      store.f32 out0[208], <0.0_f32; 4>
      store.f32 out0[224], <0.0_f32; 4>
      store.f32 out0[240], <0.0_f32; 4>
      for v0 in 8 {
        v1: i64 = shift_left v0, 5
        v2: i64 = add &arg0, v1
        v3: f32 = load.f32 arg0[v2]
        v4: f32x8 = <v3; 8>
        v5: f32 = load.f32 arg0[v2 + 4]
        v6: f32x8 = <v5; 8>
        v7: f32 = load.f32 arg0[v2 + 8]
        v8: f32x8 = <v7; 8>
        v9: f32 = load.f32 arg0[v2 + 12]
        v10: f32x8 = <v9; 8>
        v11: f32 = load.f32 arg0[v2 + 16]
        v12: f32x8 = <v11; 8>
        v13: f32 = load.f32 arg0[v2 + 20]
        v14: f32x8 = <v13; 8>
        v15: f32 = load.f32 arg0[v2 + 24]
        v16: f32x8 = <v15; 8>
        v17: f32 = load.f32 arg0[v2 + 28]
        v18: f32x8 = <v17; 8>
        for v19 in 8 {
          v20: i64 = shift_left v19, 5
          v21: i64 = add &arg1, v20
          v22: f32x8 = load.f32 arg1[v21]
          v23: f32x8 = multiply v4, v22
          v24: f32x8 = multiply_add v22, v6, v23
          v25: f32x8 = multiply_add v22, v8, v24
          v26: f32x8 = multiply_add v22, v10, v25
          v27: f32x8 = multiply_add v22, v12, v26
          v28: f32x8 = multiply_add v22, v14, v27
          v29: f32x8 = multiply_add v22, v16, v28
          v30: f32x8 = multiply_add v22, v18, v29
          v31: i64 = add &out0, v20
          v32: f32x8 = load.f32 out0[v31]
          v33: f32x8 = add v30, v32
          store.f32 out0[v31], v33
        }
      }
    }
    "#);
}

#[test]
fn small_state_stays_in_registers() {
    assert_snapshot!(loops("
        more { x = f32[4] parameter(0)  first = slice(x), slice={[0:1]}  s = f32[] reshape(first)  go = is-finite(s) }
        step { x = f32[4] parameter(0)  y = multiply(x, x) }
        main { x = f32[4] parameter(0)  y = while(x), condition=more, body=step }"), @r#"
    arena 0 slots 0 vectors 128
    buffer arg0: 16
    buffer out0: 16

    hot f0 "module" {
      v0: f32x4 = load.f32 arg0[0]
      loop, v1: f32x4 = v0 {
        v2: f32 = extract.0 v1
        v3: f32 = abs v2
        v4: bool = less v3, 0x7f800000_f32
        exit_unless v4
        poll
        v5: f32x4 = multiply v1, v1
        yield v5
      } -> v6: f32x4
      store.f32 out0[0], v6
    }
    "#);
}

#[test]
fn only_the_first_update_copies() {
    assert_snapshot!(loops("main {
        x = f32[1000] parameter(0)  u = f32[1] parameter(1)  i = s32[] parameter(2)  j = s32[] parameter(3)
        y = dynamic-update-slice(x, u, i)  z = dynamic-update-slice(y, u, j) }"), @r#"
    arena 0 slots 0 vectors 128
    buffer arg2: 4
    buffer arg3: 4
    buffer out0: 4000
    buffer arg0: 4000
    buffer arg1: 4

    cold f0 "module" {
      v0: i32 = load.i32 arg2[0]
      v1: i32 = load.i32 arg3[0]
      v2: i64 = cast.signed v0
      v3: i64 = max v2, 0
      v4: i64 = min v3, 999
      copy out0, arg0, 4000
      v5: f32 = load.f32 arg1[0]
      v6: i64 = shift_left v4, 2
      v7: i64 = add &out0, v6
      store.f32 out0[v7], v5
      v8: i64 = cast.signed v1
      v9: i64 = max v8, 0
      v10: i64 = min v9, 999
      v11: i64 = shift_left v10, 2
      v12: i64 = add &out0, v11
      store.f32 out0[v12], v5
    }
    "#);
}

#[test]
fn a_pad_has_an_unchecked_interior() {
    assert_snapshot!(loops("main {
        x = f32[512] parameter(0)  zero = f32[] constant(0)  p = pad(x, zero), padding=1_1  y = negate(p) }"), @r#"
    arena 0 slots 0 vectors 128
    buffer out0: 2056
    buffer arg0: 2048

    hot f0 "module" {
      store.f32 out0[0], -0.0_f32
      for v0 in 32 {
        v1: i64 = shift_left v0, 6
        v2: i64 = add &arg0, v1
        v3: f32x16 = load.f32 arg0[v2]
        v4: f32x16 = negate v3
        v5: i64 = add &out0, v1
        store.f32 out0[v5 + 4], v4
      }
      store.f32 out0[2052], -0.0_f32
    }
    "#);
}

#[test]
fn a_schedule_follows_the_target() {
    let module = hlolift_grammar::parse("main {
        x = f32[1024,1024] parameter(0)  zero = f32[] constant(0)
        p = pad(x, zero), padding=0_0x1_-1  y = add(x, p)  turned = transpose(x), dimensions={1,0}  r = tuple(y, turned) }").unwrap();
    let wide = hlolift_loops::Target { vector_bits: 512, registers: 32, cores: 16, ..Default::default() };
    let texts = [Default::default(), wide].map(|target| {
        hlolift_loops::schedules(&module, hlolift_loops::Options { target, verify: true, ..Default::default() })
    });
    assert_snapshot!(texts.join("\n"), @r#"
    "y": nest of 4 operations
      axis 0 of 1024, 104 tasks
      axis 1 of 1024, split at its borders, 16 lanes
    "turned": nest of 32 operations
      axis 0 of 64, 48 tasks, blocks of rows that share loads
      axis 1 of 1024, 16 lanes

    "y": nest of 4 operations
      axis 0 of 1024, 64 tasks
      axis 1 of 1024, split at its borders, 64 lanes
    "turned": nest of 32 operations
      axis 0 of 64, 48 tasks, blocks of rows that share loads
      axis 1 of 1024, 16 lanes
    "#);
}

#[test]
fn the_text_of_random_programs_parses_and_verifies() {
    let mut checked = 0;
    for seed in 0..300 {
        let mut module = hlolift_tests::generate(seed, hlolift_tests::Dialect::Extended, None).module;
        let target = hlolift_loops::Target { vector_bits: 128 << (seed % 3), ..Default::default() };
        if hlolift_passes::Pipeline::standard().run(&mut module).is_ok() {
            let text =
                hlolift_loops::lower(&module, hlolift_loops::Options { target, verify: true, ..Default::default() })
                    .unwrap()
                    .to_string();
            let again: hlolift_loops::Program = text.parse().unwrap_or_else(|error| panic!("{error}\n{text}"));
            again.verify(true).unwrap_or_else(|error| panic!("{error}\n{text}"));
            assert_eq!(again.to_string(), text);
            checked += 1;
        }
    }
    assert!(checked > 280);
}

#[test]
fn a_running_reducer_gets_its_terms_in_order() {
    for (padding, wanted) in [("4_0", [9, 1, 1, 2, 2]), ("0_4", [2, 2, 2, 2, 9])] {
        let text = format!("latest {{ a = s32[] parameter(0)  b = s32[] parameter(1)  zero = s32[] constant(0)
                is_missing = compare(b, zero), direction=EQ  r = select(is_missing, a, b) }}
            main {{ x = s32[5] parameter(0)  nine = s32[] constant(9)  r = reduce-window(x, nine), window={{size=5 pad={padding}}}, to_apply=latest }}");
        let x = hlolift::Tensor::new(&[5], &[0, 1, 0, 2, 0]).unwrap();
        assert_eq!(hlolift::compile(&text).unwrap().run(&[x.view()]).unwrap()[0].values::<i32>().unwrap(), wanted);
    }
}
