//! One program, as different tools and people write it.

use hlolift_ir::{ArrayShape, Builder, ElementType, Module, Origin, UnaryOp};
use insta::assert_snapshot;

use crate::printed;

const PLAIN: &str = "HloModule scale

sum {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT r = f32[] add(a, b)
}

ENTRY main {
  x = f32[2,3] parameter(0)
  zero = f32[] constant(0)
  ROOT y = f32[2] reduce(x, zero), dimensions={1}, to_apply=sum
}
";

#[test]
fn all_spellings_give_one_module() {
    let tables = "scale, is_scheduled=true, entry_computation_layout={(f32[2,3]{1,0})->f32[2]{0}}\n\
        FileNames\n1 \"a \\\"b\\\".py\"\nStackFrames\n1 {file_location_id=1 parent_frame_id=1}\n";
    let annotations = r#"=sum, metadata={op_name="a \"}\" é"}, sharding={devices=[1,1]<=[1]},
        backend_config={"n":["1"]}, control-predecessors={%x}"#;
    let changes = [
        ("", ""),
        ("HloModule", "\u{feff}// größe\n/* two\nlines */HloModule"),
        ("scale", "scale:"),
        ("scale\n", tables),
        ("\n", "\r\n"),
        ("\n", " "),
        ("\n", " // a comment }\n"),
        (" = ", "="),
        (", ", ","),
        (", ", " , /*index=5*/"),
        ("ROOT ", ""),
        ("ENTRY ", ""),
        ("f32[2] reduce", "reduce"),
        ("f32[2,3]", "f32 [2, 3] {0,1:T(8,128)S(1)}"),
        ("constant(0)", "constant (f32[] 0.0)"),
        ("main {", "%main (x: f32[2,3]) -> f32[2] {"),
        ("main {", "main (x: f32[2,3]{1,0}) -> f32[2]{0} {"),
        ("(x, zero)", "(f32[2,3]{1,0} %x, f32[] %zero)"),
        ("={1}", " = { 1 }"),
        ("=sum", "=%sum"),
        ("=sum", annotations),
        ("b)\n}", "b)\n}, execution_thread=\"main\""),
    ];
    for (from, to) in changes {
        assert_eq!(printed(&PLAIN.replace(from, to)), PLAIN, "with {to:?}");
    }
}

#[test]
fn root_entry_and_parameters_stand_anywhere() {
    assert_snapshot!(printed(
        "ENTRY first { b = s32[] parameter(1)  ROOT c = negate(b)  a = (pred[], (), token[]) parameter(0) }
         unused { z = s32[] constant(0) }"
    ), @r"
    HloModule module

    ENTRY first {
      b = s32[] parameter(1)
      ROOT c = s32[] negate(b)
      a = (pred[], (), token[]) parameter(0)
    }
    ");
}

#[test]
fn opcodes_and_keywords_are_names_too() {
    assert_snapshot!(printed(
        "constant (x: f32[]) -> f32[] { constant = f32[] parameter(0)  %ROOT = negate(constant) }
         add { inf = f32[] constant(inf)  s1 = call(inf), to_apply=constant  scatter-add.11 = add(s1, s1) }"
    ), @r"
    HloModule module

    constant {
      constant = f32[] parameter(0)
      ROOT ROOT_ = f32[] negate(constant)
    }

    ENTRY add {
      inf_ = f32[] constant(inf)
      s1_ = f32[] call(inf_), to_apply=constant
      ROOT scatter-add.11 = f32[] add(s1_, s1_)
    }
    ");
}

#[test]
fn nested_instructions_and_tuple_constants_are_spread_out() {
    assert_snapshot!(printed(
        "main {
           t = (f32[2], (s32[], c64[])) constant(({1, 2}, (3, (4, 5))))
           y = add(negate(f32[2] parameter(0)), f32[] constant(1))
         }"
    ), @r"
    HloModule module

    ENTRY main {
      t = f32[2] constant({1, 2})
      t.1 = s32[] constant(3)
      t.2 = c64[] constant((4, 5))
      t.3 = (s32[], c64[]) tuple(t.1, t.2)
      t.4 = (f32[2], (s32[], c64[])) tuple(t, t.3)
      y = f32[2] parameter(0)
      y.1 = f32[2] negate(y)
      y.2 = f32[] constant(1)
      ROOT y.3 = f32[2] add(y.1, y.2)
    }
    ");
}

#[test]
fn names_from_a_builder_become_valid_and_unique() {
    let mut module = Module::new("a b");
    let mut builder = Builder::new(&mut module, "");
    let mut last = builder.parameter(0, ArrayShape::scalar(ElementType::F32)).unwrap();
    for name in ["x", "x", "x.1", "x", "1 é\"", "nan", "nan"] {
        builder.set_origin(Origin { name: name.into(), span: None });
        last = builder.unary(UnaryOp::Abs, last).unwrap();
    }
    let main = builder.finish(last).unwrap();
    let main = module.add(main);
    module.set_entry(main);
    assert_snapshot!(printed(&module.to_string()), @r"
    HloModule a_b

    ENTRY a {
      a = f32[] parameter(0)
      x = f32[] abs(a)
      x.2 = f32[] abs(x)
      x.1 = f32[] abs(x.2)
      x.3 = f32[] abs(x.1)
      a1___ = f32[] abs(x.3)
      nan_ = f32[] abs(a1___)
      ROOT nan_.1 = f32[] abs(nan_)
    }
    ");
}
