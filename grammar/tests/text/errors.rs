//! What a bad program is told.

use insta::assert_snapshot;
use itertools::Itertools;

use crate::refusal;

/// The refusal of each line, as the last instructions of a program.
fn each_instruction(lines: &str) -> String {
    let sum = "summation { a = f32[] parameter(0)  b = f32[] parameter(1)  r = add(a, b) }";
    let start = "input = f32[2,2] parameter(0)  zero = f32[] constant(0)";
    lines.lines().map(|line| refusal(&format!("{sum} main {{ {start} {line} }}"))).join("\n")
}

#[test]
fn common_slips_get_hints() {
    let numbers = ["2.0", "-1", "1e-3", ".5", "-inf"].map(|number| (format!("y = multiply(input, {number})"), number));
    let commas = [
        ("y = compare(input, input) direction=GT", "direction"),
        ("y = compare(input, input) direction=GT  z = not(y)", "direction"),
        ("y = get-tuple-element(input) index=0", "index"),
        ("y = reduce(input, zero) to_apply=summation, dimensions={0}", "to_apply"),
        ("y = reduce(input, zero), to_apply=summation dimensions = {0}", "dimensions"),
    ];
    for (line, number) in numbers {
        let refusal = each_instruction(&line);
        assert!(refusal.starts_with(&format!("Invalid at {number:?}")) && refusal.contains("constant(1)"), "{refusal}");
    }
    for (line, key) in commas {
        assert!(each_instruction(line).contains(&format!("expected `,` before the attribute `{key}`")), "{line}");
    }
    assert!(!each_instruction("y = negate").contains("attribute"));
}

#[test]
fn files() {
    let texts = [
        "",
        "HloModule m",
        "main { }",
        "main { x = f32[] parameter(0)",
        "/* main",
        "{ lambda ; a:f32[]. let b:f32[] = neg a in (b,) }",
        "\n\u{5}jit_f\u{12}\0",
        "HloModule m, replica_count=2  main { x = f32[] parameter(0) }",
        "HloModule m, is_schedule=true  main { x = f32[] parameter(0) }",
        "f { x = f32[] parameter(0) }  f { x = f32[] parameter(0) }",
        "ENTRY f { x = f32[] parameter(0) }  ENTRY g { x = f32[] parameter(0) }",
        "f (x: f32[]) -> f32[2] { x = f32[] parameter(0) }",
        "f () -> f32[] { x = f32[] parameter(0) }",
    ];
    assert_snapshot!(texts.map(refusal).join("\n"), @r#"
    Invalid at "nowhere": the text holds no computation
    Invalid at "": expected `ENTRY`, a name, `,` or `:`, but the text ends
    Invalid at "}": expected `ROOT` or a name, found `}`
    Invalid at "": expected `ROOT`, a name, `,` or `}`, but the text ends
    Invalid at "/*": this comment is not closed
    Invalid at "{": this is a jaxpr, not HLO or StableHLO [in JAX, save `jax.export.export(jax.jit(f))(*args).serialize()` or `jax.jit(f, keep_unused=True).lower(*args).as_text()`]
    Invalid at "\u{5}": this is binary data, not HLO or StableHLO [in JAX, save `jax.export.export(jax.jit(f))(*args).serialize()` or `jax.jit(f, keep_unused=True).lower(*args).as_text()`]
    Unsupported at "2": the module has `replica_count=2`, and hlolift runs on one device
    Invalid at "is_schedule": `HloModule` has no attribute `is_schedule` [did you mean `is_scheduled`?]
    Invalid at "f": the computation `f` is defined twice
    Invalid at "g": the module has a second `ENTRY`
    Invalid at "f": the signature of `f` has f32[2] where its body has f32[]
    Invalid at "f": the signature of `f` has 0 parameters, but its body has 1
    "#);
}

#[test]
fn syntax() {
    assert_snapshot!(each_instruction(
        r#"y = add(input input)
           y = add(input, 1)
           y = “abs”(input)
           y = abs(input), metadata={op_name="x}
           y = abs(input) dimensions={1}
           y = f32[2,-2] abs(input)
           y = f32[2,2]{0,0} abs(input)
           y = f32[99999999999999999999] abs(input)
           y = f32[] parameter(one)
           y = constant(1)
           y = f32[9] constant({...})
           y = f32[0,4294967296,4294967296] constant({})"#
    ), @r#"
    Invalid at "input": expected `,`, `(` or `)`, found `input`
    Invalid at "1": expected the name of an operand, found `1` [a number is an instruction of its own: `one = f32[] constant(1)`]
    Invalid at "“": unexpected character '“'
    Invalid at "=": a bracket or string in this value is not closed
    Invalid at "dimensions": expected `,` before the attribute `dimensions` [each attribute follows a comma: `, dimensions=...`]
    Invalid at "-2": expected a size, found `-2`
    Invalid at "{0,0}": a layout of rank 2 must list each axis once
    Limit at "99999999999999999999": this size is too large
    Invalid at "y = f32[] parameter": in `y`: `parameter` takes its number, as in `parameter(0)`
    Invalid at "y = constant": in `y`: a constant needs an array shape, as in `f32[2] constant({1, 2})`
    Invalid at "...": in `y`: the values of this constant were elided when the program was printed [save the program with `jax.jit(f).lower(*args).as_text("hlo")`, which prints constants in full; `as_hlo_text()` and `compiled.as_text()` do not]
    Limit at "y = f32[0,4294967296,4294967296] constant": in `y`: constant gives f32[0,4294967296,4294967296], which is too large: the limit is 70368744177664 bytes
    "#);
}

#[test]
fn names() {
    assert_snapshot!(each_instruction(
        "y = abs(inptu)
         y = abs(later)  later = abs(input)
         zero = abs(input)
         ROOT y = abs(input)  ROOT z = abs(y)
         y = abs(s32[2,2] input)
         y = call(zero, zero), to_apply=sumation
         y = call(input), to_apply=main"
    ), @r#"
    Invalid at "inptu": `inptu` is not defined [did you mean `input`?]
    Invalid at "later": `later` is used before it is defined
    Invalid at "zero": `zero` is defined twice
    Invalid at "z": `main` has a second `ROOT`
    Invalid at "input": the operand `input` is written as s32[2,2], but is f32[2,2]
    Invalid at "sumation": in `y`: bad `to_apply`: the computation `sumation` is not defined [did you mean `summation`?]
    Invalid at "main": in `y`: bad `to_apply`: the computation `main` is used before its definition ends [a computation comes before its callers; recursion is not allowed, but `while` is]
    "#);
}

#[test]
fn all_that_is_unsupported_comes_in_one_message() {
    assert_snapshot!(each_instruction(
        r#"y = multiplu(input, input)  z = exp(y)
           y = abs(nothing)  a = u1[] outfeed()  b = s1[] infeed(a)  c = f32[] custom-call(), custom_call_target="mine"
           y = f33[2,2] convert(input)"#
    ), @r#"
    Invalid at "multiplu": hlolift does not support the ops `multiplu`, `exp` [did you mean `multiply` for `multiplu`, `exponential` for `exp`?]
    Unsupported at "u1": hlolift does not support the ops `outfeed`, `infeed`; nor the types `u1`, `s1`; nor the custom-call target `mine`
    Invalid at "f33": hlolift does not support the type `f33` [did you mean `f32` for `f33`?]
    "#);
}

#[test]
fn attributes() {
    assert_snapshot!(each_instruction(
        "y = negate(input), strides={2}
         y = f32[] custom-call(input), custom_call_target=\"TopK\", called_computations={summation}
         y = transpose(input), dimension={1,0}
         y = dot(input, input), lhs_contracting_dim={1}
         y = reverse(input), dimensions={0}, dimensions={1}
         y = reverse(input), dimensions={-1}
         y = concatenate(input), dimensions={0,1}
         y = compare(input, input), direction=LESS
         y = compare(input, input), direction=LT, type=UNSIGNED
         y = pad(input, zero), padding=1x1
         y = slice(input), slice={[0,1]}
         y = reduce-window(input, zero), window={size=1x1 strides=1x1}, to_apply=summation
         y = reduce-window(input, zero), window={size=1x1 stride=1}, to_apply=summation
         y = convolution(input, input), dim_labels=bb_io->bf
         y = all-reduce(input), replica_groups={{0,1}}, to_apply=summation
         y = all-gather(input), replica_groups=[1,2]<=[2], dimensions={0}
         y = collective-permute(input), source_target_pairs={{0,1}}
         y = f32[4]{0:T(128)} bitcast(input)"
    ), @r#"
    Invalid at "strides": in `y`: `negate` has no attribute `strides`
    Unsupported at "y = f32[] custom-call": in `y`: the target `TopK`, which calls a computation, is not supported
    Invalid at "dimension": in `y`: `transpose` needs the attribute `dimensions` [did you mean `dimensions` for `dimension`?]
    Invalid at "lhs_contracting_dim": in `y`: `dot` has no attribute `lhs_contracting_dim` [did you mean `lhs_contracting_dims`?]
    Invalid at "dimensions": in `y`: the attribute `dimensions` is written twice
    Invalid at "-1": in `y`: bad `dimensions`: expected a whole number of 0 or more, found `-1`
    Invalid at "{0,1}": in `y`: bad `dimensions`: expected exactly one axis
    Invalid at "LESS": in `y`: bad `direction`: expected one of EQ, NE, LT, LE, GT, GE, found `LESS`
    Invalid at "UNSIGNED": in `y`: bad `type`: expected `FLOAT` or `TOTALORDER` for these operands, found `UNSIGNED`
    Invalid at "1x1": in `y`: bad `padding`: expected `low_high` or `low_high_interior` for each axis, joined by `x`, found `1x1`
    Invalid at ",": in `y`: bad `slice`: expected `:`, found `,`
    Invalid at "strides": in `y`: bad `window`: expected a field of a window, found `strides` [did you mean `stride`?]
    Invalid at "1": in `y`: bad `window`: `stride` has rank 1, but the window has rank 2
    Invalid at "bb_io->bf": in `y`: bad `dim_labels`: expected labels that name each axis once, like `b01f_01io->b01f`, found `bb_io->bf`
    Unsupported at "{{0,1}}": in `y`: bad `replica_groups`: it names more than one replica, and hlolift runs only replica 0
    Unsupported at "[1,2]<=[2]": in `y`: bad `replica_groups`: it names more than one replica, and hlolift runs only replica 0
    Unsupported at "{{0,1}}": in `y`: bad `source_target_pairs`: it names more than one replica, and hlolift runs only replica 0
    Unsupported at "y = f32[4]{0:T(128)} bitcast": in `y`: a `bitcast` of tiled layouts is not supported
    "#);
}

#[test]
fn lapack_calls_are_checked() {
    let call = "y = (f32[2,2]{0,1}, s32[]) custom-call(input), custom_call_target=\"lapack_spotrf_ffi\", \
        operand_layout_constraints={f32[2,2]{0,1}}, backend_config={uplo = 76 : ui8}";
    let changes = [
        ("spotrf", "dpotrf"),
        ("{0,1},", "{1,0},"),
        ("{0,1}}", "}"),
        ("operand_layout_constraints={f32[2,2]{0,1}},", ""),
        ("76", "77"),
        ("ui8", "ui8, pivot = true"),
    ];
    assert_snapshot!(each_instruction(&changes.map(|(from, to)| call.replace(from, to)).join("\n")), @r#"
    Invalid at "y = (f32[2,2]{0,1}, s32[]) custom-call": in `y`: `lapack_dpotrf_ffi` takes f64, not f32[2,2]
    Unsupported at "y = (f32[2,2]{1,0}, s32[]) custom-call": in `y`: result 0 of `lapack_spotrf_ffi` needs the layout {0,1}
    Unsupported at "y = (f32[2,2]{0,1}, s32[]) custom-call": in `y`: operand 0 of `lapack_spotrf_ffi` needs the layout {0,1}
    Invalid at "y = (f32[2,2]{0,1}, s32[]) custom-call": in `y`: `lapack_spotrf_ffi` needs `operand_layout_constraints` with a shape for each operand [LAPACK's matrices are column-major, as in `operand_layout_constraints={f32[3,3]{0,1}}`]
    Invalid at "77": in `y`: bad `uplo`: expected 76 (L) or 85 (U), found `77`
    Invalid at "pivot": in `y`: `lapack_spotrf_ffi` has no attribute `pivot`
    "#);
}

#[test]
fn no_cut_or_gap_in_a_program_panics() {
    let text = include_str!("every_op.hlo");
    let (head, body) = text.split_at(text.find("  e1 = ").unwrap());
    for line in body.lines().filter(|line| line.contains("), ")).step_by(3) {
        for at in 0..line.len() {
            let (before, after) = (&line[..at], &line[at + 1..]);
            for text in [format!("{head}{before}"), format!("{head}{before}é{after}}}")] {
                let span = hlolift_grammar::parse(&text).err().and_then(|error| error.span);
                assert!(span.is_none_or(|span| text.get(span.start as usize..span.end as usize).is_some()), "{text}");
            }
        }
    }
}
