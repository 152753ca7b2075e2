//! What a refusal says, and where it points.

use hlolift_grammar::mlir::read;
use hlolift_ir::Error;
use insta::assert_snapshot;
use itertools::Itertools;

use crate::file;

fn describe(error: &Error) -> String {
    let help = error.help.as_ref().map(|help| format!(" [{help}]")).unwrap_or_default();
    format!("{:?}: {}{help}", error.kind, error.message)
}

/// For each op, in a function of its own: the text that the error points at, and the error.
fn refusals(operations: &[&str]) -> String {
    let refusal = |operation| {
        let text = format!("func.func @f(%x: tensor<2xf32>) {{\n  {operation}\n  return\n}}");
        let error = read(text.as_bytes()).expect_err(&text);
        let span = error.span.expect(&text);
        format!("{} | {}", &text[span.start as usize..span.end as usize], describe(&error))
    };
    operations.iter().map(refusal).join("\n")
}

#[test]
fn syntax() {
    assert_snapshot!(refusals(&[
        "%y = stablehlo.abs %x : tensor<2xf32",
        "%y = stablehlo.abs %x ; tensor<2xf32>",
        "%y = stablehlo.abs %x : ",
        "%y = abs %x : tensor<2xf32>",
        "%y = \"stablehlo.abs\"(%x) : tensor<2xf32>",
        "%y = stablehlo.abs %x, 3 : tensor<2xf32>",
        "%y = stablehlo.transpose %x, dims = [0, a] : tensor<2xf32>",
        "%y = stablehlo.reduce_precision %x, format = half : tensor<2xf32>",
        "%y = stablehlo.convolution(%x, %x) dim_numbers = [b, 0, f]x[1, i, o]->[b, 0, f] : tensor<2xf32>",
        "scf.for %i to %x : index",
        "return ^next: return",
    ]), @r"
    < | Invalid: this `<` is not closed
    ; | Invalid: unexpected character ';'
    return | Invalid: expected a type or `(`, found `return`
    abs | Invalid: expected an op, found `abs`
    tensor<2xf32> | Invalid: expected `(`, found `tensor<2xf32>`
    3 | Invalid: this is not how `stablehlo.abs` is written
    a | Invalid: expected an integer, found `a`
    half | Invalid: expected a format such as `e5m10`, found `half`
    [ | Invalid: these dimensions lack `0`
    to | Unsupported: `scf.for` is not supported in this form
    ^next | Unsupported: a region of several blocks is not supported
    ");
}

#[test]
fn values_and_types() {
    assert_snapshot!(refusals(&[
        "%y = stablehlo.abs %z : tensor<2xf32>",
        "%y = stablehlo.abs %y : tensor<2xf32>",
        "%y = stablehlo.abs %x#1 : tensor<2xf32>",
        "%x = stablehlo.abs %x : tensor<2xf32>",
        "%y:2 = stablehlo.abs %x : tensor<2xf32>",
        "%y = stablehlo.abs %x : tensor<3xf32>",
        "%y = stablehlo.add %x, %x : (tensor<2xf32>) -> tensor<2xf32>",
        "\"a.b\"() ({ %y = stablehlo.abs %x : tensor<2xf32> }) : () -> () return %y : tensor<2xf32>",
        "func.func @g() { return %x : tensor<2xf32> }",
        "%y = a.b : tensor<2xfloat>",
        "%y = a.b : tensor<*xf32>",
        "%y = a.b : tensor<2x!quant.uniform<i8:f32, 0.5:1>>",
        "%y = a.b : tensor<2xi128>",
        "%y = a.b : tensor<?xf32, #stablehlo.bounds<1, 2>>",
        "%y = a.b : !missing",
    ]), @r"
    %z | Invalid: `%z` is not defined here
    %y | Invalid: `%y` is not defined here
    %x#1 | Invalid: `%x#1` is not defined here
    %x | Invalid: `%x` is defined twice
    %y:2 = | Invalid: 2 results are named, but the op has 1
    tensor<3xf32> | Invalid: `%x` is a tensor<2xf32>, not a tensor<3xf32>
    stablehlo.add | Invalid: the number of operands is 2, and that of their types is 1
    %y | Invalid: `%y` is not defined here
    %x | Invalid: `%x` is not defined here
    float | Invalid: expected a type, found `float`
    tensor | Unsupported: unranked tensors (`tensor<*x...>`) are not supported
    !quant.uniform | Unsupported: quantised types (`!quant.uniform`) are not supported [lower them to integers first, with `stablehlo-opt --stablehlo-legalize-quant-to-math`]
    i128 | Unsupported: the type `i128` is not supported
    tensor | Invalid: a tensor of rank 1 needs that many bounds
    !missing | Invalid: the alias `!missing` is not defined
    ");
}

#[test]
fn attributes() {
    assert_snapshot!(refusals(&[
        "%y = stablehlo.constant dense<[1, 2, 3]> : tensor<2xi32>",
        "%y = stablehlo.constant dense<[1, 256]> : tensor<2xi8>",
        "%y = stablehlo.constant dense<0x10000> : tensor<f16>",
        "%y = stablehlo.constant dense<\"0x010203\"> : tensor<2xi16>",
        "%y = stablehlo.constant dense<1> : tensor<?xi32>",
        "%y = stablehlo.constant dense<1> : tensor<4294967296x4294967296xi32>",
        "%y = stablehlo.constant dense_resource<__elided__> : tensor<2xf32>",
        "%y = stablehlo.iota dim = 0 {iota_dimension = 0} : tensor<2xf32>",
        "a.b {text = \"\\q\"}",
        "a.b {key = #missing}",
        "a.b loc(#missing)",
    ]), @r"
    [ | Invalid: expected 2 items, found 3
    256 | Invalid: expected a number of type `i8`, found `256`
    0x10000 | Invalid: expected a number of type `f16`, found `0x10000`
    dense | Invalid: 3 bytes do not make a tensor<2xi16>
    dense | Invalid: a constant must have fixed sizes, but this is a tensor<?xi32>
    dense | Limit: tensor<4294967296x4294967296xi32> is over the limit of 70368744177664 bytes
    __elided__ | Invalid: the values of the constant `__elided__` are not in the file [save the program again without eliding large constants]
    stablehlo.iota | Invalid: the attribute `iota_dimension` is given twice
    \ | Invalid: MLIR has no such escape
    #missing | Invalid: the alias `#missing` is not defined
    #missing | Invalid: the location `#missing` is not defined
    ");
}

#[test]
fn bytecode_of_a_later_release() {
    let changed = |changes: &[(&[u8], &[u8])]| {
        let mut bytes = file("saved/oldest-1.27.4.mlirbc");
        for (old, new) in changes {
            let start = bytes.windows(old.len()).position(|window| window == *old).unwrap();
            bytes[start..start + old.len()].copy_from_slice(new);
        }
        describe(&read(&bytes).unwrap_err())
    };
    let refusals =
        [changed(&[(b"\xefR\x0d", b"\xefR\x0f")]), changed(&[(b"v1.27.4", b"v1.99.0"), (b"sine_v2", b"sine_v3")])];
    assert_snapshot!(refusals.join("\n"), @r"
    Unsupported: this is version 7 of MLIR bytecode; up to 6 is supported
    Unsupported: the op `vhlo.sine_v3` is not supported [a later StableHLO wrote this; serialise for 1.27.4]
    ");
}

#[test]
fn a_configuration_that_hlo_text_could_not_spell() {
    let text = "func.func @main() -> tensor<f32> {
        %y = stablehlo.custom_call @f() {backend_config = dense<1> : tensor<i8>} : () -> tensor<f32>
        return %y : tensor<f32>
    }";
    let error = hlolift_grammar::read(text.as_bytes()).unwrap_err();
    assert!(error.message.contains("`backend_config` must be a string or a dictionary"), "{error}");
}
