//! What is refused, where, and in what words.

use hlolift_ir::{ErrorKind, limits};
use insta::assert_snapshot;

use crate::refusal;

/// The refusal of each op, in a function with a few arguments. `T` stands for `tensor<2xf32>`.
fn each_op(ops: &[&str]) -> String {
    let function = |op: &&str| {
        let text = format!(
            "func.func @main(%x: T, %one: tensor<1xf32>, %s: tensor<f32>) -> T {{ %y = {op}\n return %x : T }}"
        );
        refusal(&text.replace(" T", " tensor<2xf32>").replace("(T", "(tensor<2xf32>"))
    };
    ops.iter().map(function).collect::<Vec<_>>().join("\n")
}

#[test]
fn ops_and_attributes() {
    assert_snapshot!(each_op(&[
        r#""stablehlo.add"(%x, %one) : (T, tensor<1xf32>) -> T"#,
        r#""stablehlo.negate"(%x) : (T) -> tensor<3xf32> loc("f"("model.py":12:3))"#,
        r#""stablehlo.negate"(%x) {strides = 2} : (T) -> T"#,
        r#""stablehlo.reverse"(%x) {dimension = array<i64: 0>} : (T) -> T"#,
        r#""stablehlo.concatenate"(%x) : (T) -> T"#,
        r#""stablehlo.transpose"(%x) {permutation = array<i64: -1>} : (T) -> T"#,
        r#""stablehlo.dot_general"(%x, %x) {dot_dimension_numbers = {lhs_contracting = [0]}} : (T, T) -> T"#,
        r#""stablehlo.sort"(%x) : (T) -> T"#,
        r#""stablehlo.multipli"(%x, %x) : (T, T) -> T"#,
        r#""stablehlo.infeed"() : () -> T  %z = "tosa.add"(%x, %x) : (T, T) -> T"#,
        r#""stablehlo.convert"(%x) : (T) -> tensor<2xi24>"#,
        r#""stablehlo.uniform_quantize"(%x) : (T) -> tensor<2x!quant.uniform<i8:f32, 0.5:1>>"#,
        r#""stablehlo.all_gather"(%x) {all_gather_dim = 0, replica_groups = dense<[[0, 1]]> : tensor<1x2xi64>} : (T) -> T"#,
        r#"stablehlo.custom_call @lapack_spotrf_ffi(%x) {mhlo.backend_config = {uplo = 77 : ui8}} : (T) -> T"#,
        r#""stablehlo.map"(%x) ({ ^bb0(%e: tensor<f32>): stablehlo.return %s : tensor<f32> }) : (T) -> T"#,
        r#"call @mian(%x) : (T) -> T"#,
        r#"call @main(%x, %one, %s) : (T, tensor<1xf32>, tensor<f32>) -> T"#,
    ]), @r#"
    Invalid at "\"stablehlo.add\"": in `stablehlo.add`: it gives f32[2], so it cannot take f32[1]
    Invalid at "\"stablehlo.negate\"": in `stablehlo.negate`: negate gives f32[2], but the declared shape is f32[3] (from model.py:12)
    Invalid at "\"stablehlo.negate\"": in `stablehlo.negate`: there is no attribute `strides`
    Invalid at "\"stablehlo.reverse\"": in `stablehlo.reverse`: there is no attribute `dimension` [did you mean `dimensions`?]
    Invalid at "\"stablehlo.concatenate\"": in `stablehlo.concatenate`: the attribute `dimension` is missing
    Invalid at "\"stablehlo.transpose\"": in `stablehlo.transpose`: `permutation` must be a list of integers of 0 or more
    Invalid at "\"stablehlo.dot_general\"": in `stablehlo.dot_general`: bad `dot_dimension_numbers`: there is no attribute `lhs_contracting`
    Invalid at "\"stablehlo.sort\"": in `stablehlo.sort`: the number of its regions must be 1, not 0
    Invalid at "\"stablehlo.multipli\"": hlolift does not support the op `stablehlo.multipli` [did you mean `stablehlo.multiply`?]
    Unsupported at "\"stablehlo.infeed\"": hlolift does not support the ops `stablehlo.infeed`, `tosa.add`
    Unsupported at "\"stablehlo.convert\"": in `stablehlo.convert`: hlolift does not support the type `i24`
    Unsupported at "!quant.uniform": quantised types (`!quant.uniform`) are not supported [lower them to integers first, with `stablehlo-opt --stablehlo-legalize-quant-to-math`]
    Unsupported at "\"stablehlo.all_gather\"": in `stablehlo.all_gather`: it needs more than one device, and the module has one
    Invalid at "stablehlo.custom_call": in `stablehlo.custom_call`: bad `uplo`: expected 76 (L) or 85 (U), found `77`
    Unsupported at "\"stablehlo.map\"": in `stablehlo.map`: its region uses a value from outside that is not a constant
    Invalid at "call": in `func.call`: the function `mian` is not defined [did you mean `main`?]
    Invalid at "call": in `func.call`: `main` calls itself, directly or not [recursion is not allowed, but `stablehlo.while` is]
    "#);
}

#[test]
fn modules() {
    let texts = [
        "module { func.func private @f() { return } }",
        "module { func.func @main() { return } func.func @main() { return } }",
        "module attributes {mhlo.num_replicas = 2 : i32} { func.func @main() { return } }",
        "func.func @main(%x: tensor<f32>) -> tensor<i32> { return %x : tensor<f32> }",
        "func.func @main(%x: tensor<f32>) { %y = stablehlo.negate %x : tensor<f32> }",
        "func.func @main(%x: f32) { return }",
        "func.func private @main()",
    ];
    assert_snapshot!(texts.map(refusal).join("\n"), @r#"
    Invalid at "module": the module has no function `main`
    Invalid at "func.func": the function `main` is defined twice
    Unsupported at "module": the module has 2 replicas, and hlolift runs on one device
    Invalid at "return": the results are (f32[]), but are written as (s32[])
    Invalid at "func.func": a block must end with a `return`
    Unsupported at "func.func": a value is a tensor, a tuple or a token, not `f32`
    Invalid at "func.func": the function `main` has no body
    "#);
}

#[test]
fn the_longest_chain_of_calls_fits_a_small_stack() {
    let chain = |length: usize| {
        let link =
            |number| format!("func.func private @f{number}() {{ call @f{}() : () -> ()  return }}\n", number + 1);
        let links: String = (1..length).map(link).collect();
        format!(
            "func.func @main() {{ call @f1() : () -> ()  return }}\n{links}func.func private @f{length}() {{ return }}"
        )
    };
    let outcomes = move || {
        let kind = |length| hlolift_grammar::read(chain(length).as_bytes()).err().map(|error| error.kind);
        [limits::CALL_DEPTH, limits::CALL_DEPTH + 1, 2000].map(kind)
    };
    let outcomes = std::thread::Builder::new().stack_size(1 << 20).spawn(outcomes).unwrap().join().unwrap();
    assert_eq!(outcomes, [None, Some(ErrorKind::Limit), Some(ErrorKind::Limit)]);
}
