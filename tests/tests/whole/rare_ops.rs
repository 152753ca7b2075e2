//! Ops and spellings that few programs have, against values that are worked out by hand.

use hlolift::{Backend, ErrorKind, Options, Program, Tensor, TensorView};
use itertools::Itertools;

/// Runs a program of one argument on both backends.
fn check(text: &str, argument: &str, expected: &[&str]) {
    let argument = hlolift_grammar::parse_literal(argument).unwrap();
    for backend in [Backend::Interpreter, Backend::Jit] {
        let executable = Program::parse(text).unwrap().compile(&Options::new().backend(backend)).unwrap();
        let results = executable.run(&[(&argument).into()]).unwrap();
        assert_eq!(results.iter().map(|it| it.view().to_literal().to_string()).collect_vec(), expected, "{backend:?}");
    }
}

#[test]
fn a_scaled_dot_multiplies_each_block_by_its_scale() {
    let text =
        "main { wide = f32[2,4] parameter(0)  x = f8e4m3fn[2,4] convert(wide)  y = bf16[4] constant({1, 1, 1, -1})
        scale = f8e8m0fnu[2,2] constant({{1, 2}, {0.5, 1024}})  none = bf16[] constant(1)
        z = f32[2] scaled-dot(x, y, scale, none), lhs_contracting_dims={1}, rhs_contracting_dims={0} }";
    check(text, "f32[2,4] {{1, 2, 7, 4}, {2, 4, 448, 0}}", &["f32[2] {9, 458755}"]);
    let error = Program::parse(&text.replace("(x, y, scale, none)", "(x, y, none, scale)")).unwrap_err();
    assert!(error.to_string().contains("sizes of its scale f8e8m0fnu[2,2] to divide those of bf16[4]"), "{error}");
}

#[test]
fn a_ragged_dot_of_each_kind() {
    let text = "main { sizes = s32[3] parameter(0)  x = f32[4,2] constant({{1, 2}, {3, 4}, {5, 6}, {7, 8}})
        w = f32[3,2,1] constant({{{1}, {0}}, {{inf}, {nan}}, {{0}, {10}}})
        free = ragged-dot(x, w, sizes), lhs_contracting_dims={1}, rhs_contracting_dims={1}, lhs_ragged_dims={0},
            rhs_group_dims={0}
        ones = f32[4] constant({1, 1, 1, 1})
        summed = ragged-dot(x, ones, sizes), lhs_contracting_dims={0}, rhs_contracting_dims={0}, lhs_ragged_dims={0}
        batched = ragged-dot(x, x, sizes), lhs_batch_dims={0}, rhs_batch_dims={0}, lhs_contracting_dims={1},
            rhs_contracting_dims={1}, lhs_ragged_dims={0}
        y = tuple(free, summed, batched) }";
    let batched = "f32[4] {5, 25, 61, 113}";
    check(
        text,
        "s32[3] {1, 0, 2}",
        &["f32[4,1] {{1}, {40}, {60}, {0}}", "f32[3,2] {{1, 2}, {0, 0}, {8, 10}}", batched],
    );
    check(
        text,
        "s32[3] {3, -5, 99}",
        &["f32[4,1] {{1}, {3}, {5}, {80}}", "f32[3,2] {{9, 12}, {0, 0}, {7, 8}}", batched],
    );
}

#[test]
fn a_ragged_dot_in_stablehlo_with_groups_for_each_member_of_a_batch() {
    let text = r#"func.func @main(%sizes: tensor<2x2xi32>) -> tensor<2x3xf32> {
        %x = stablehlo.constant dense<[[[1.], [2.], [3.]], [[4.], [5.], [6.]]]> : tensor<2x3x1xf32>
        %w = stablehlo.constant dense<[[[1.], [-1.]], [[10.], [100.]]]> : tensor<2x2x1xf32>
        %y = "chlo.ragged_dot"(%x, %w, %sizes) {ragged_dot_dimension_numbers = #chlo.ragged_dot<
            lhs_batching_dimensions = [0], rhs_batching_dimensions = [1], lhs_contracting_dimensions = [2],
            rhs_contracting_dimensions = [2], lhs_ragged_dimensions = [1], rhs_group_dimensions = [0]>}
            : (tensor<2x3x1xf32>, tensor<2x2x1xf32>, tensor<2x2xi32>) -> tensor<2x3xf32>
        return %y : tensor<2x3xf32> }"#;
    check(text, "s32[2,2] {{1, 2}, {2, 1}}", &["f32[2,3] {{1, 20, 30}, {-4, -5, 600}}"]);
}

#[test]
fn a_stochastic_convert_compares_its_random_number_with_the_fraction() {
    let text = "main { x = f32[8] parameter(0)
        random = u32[8] constant({1073741823, 1073741824, 1073741823, 1073741824, 0, 0, 0, 0})
        y = s8[8] stochastic-convert(x, random) }";
    check(text, "f32[8] {2.25, 2.25, -2.25, -2.25, 3, 127.5, -inf, nan}", &["s8[8] {3, 2, -3, -2, 3, 127, -128, 0}"]);
}

#[test]
fn the_weak_order_ties_zeros_and_puts_every_nan_last() {
    let text = "main { a = f32[4] parameter(0)  b = f32[4] constant({0, nan, inf, -nan})
        less = compare(a, b), direction=LT, order=WEAK  same = compare(a, b), direction=EQ, order=WEAK
        y = tuple(less, same) }";
    let expected = ["pred[4] {false, false, false, true}", "pred[4] {true, true, false, false}"];
    check(text, "f32[4] {-0.0, -nan, -nan, inf}", &expected);
}

#[test]
fn integers_compare_as_their_own_type_says() {
    let hlo = "main { a = s32[] parameter(0)  b = s32[] constant(1)  y = compare(a, b), direction=LT, type=UNSIGNED }";
    let stablehlo = "func.func @main(%a: tensor<i32>) -> tensor<i1> { %b = stablehlo.constant dense<1> : tensor<i32>
        %y = stablehlo.compare LT, %a, %b, UNSIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
        return %y : tensor<i1> }";
    [hlo, stablehlo].into_iter().for_each(|text| check(text, "s32[] -1", &["pred[] true"]));
}

#[test]
fn an_approximate_top_k_is_exact() {
    let text = |positions: &str| {
        format!(
            "greater {{ a = f32[] parameter(0)  b = f32[] parameter(1)  i = s32[] parameter(2)  j = s32[] parameter(3)
                        c = compare(a, b), direction=GT }}
             main {{ x = f32[4,2] parameter(0)  counts = s32[4,2] iota(), iota_dimension=0  copied = copy(counts)
                     least = f32[] constant(-inf)  none = s32[] constant(-1)
                     y = (f32[2,2], s32[2,2]) custom-call(x, {positions}, least, none), custom_call_target=\"ApproxTopK\",
                         called_computations={{greater}}, backend_config={{aggregate_to_topk = true, top_k = 2 : i64,
                         recall_target = 0.949999988 : f32, reduction_dim = 0 : i64}} }}"
        )
    };
    for positions in ["counts", "copied"] {
        let expected = ["f32[2,2] {{7, 8}, {5, 6}}", "s32[2,2] {{1, 0}, {3, 2}}"];
        check(&text(positions), "f32[4,2] {{1, 8}, {7, 2}, {3, 6}, {5, 4}}", &expected);
    }
}

#[test]
fn computations_in_place_and_the_hints_of_one_device() {
    let text = "main { x = s32[3] parameter(0)  zero = s32[] constant(0)
        hint = () custom-call(x), custom_call_target=\"xla.sdy.ShardingGroup\", custom_call_has_side_effect=true
        all = all-reduce(x), to_apply={ a = s32[] parameter(0)  b = s32[] parameter(1)  ROOT c = add(a, b) },
            replica_groups=[1,1]<=[1,1]T(1,0)
        y = reduce(all, zero), to_apply={
            a = s32[] parameter(0)  b = s32[] parameter(1)
            ROOT c = call(a, b), to_apply={ a = s32[] parameter(0)  b = s32[] parameter(1)  c = maximum(a, b) }
        }, dimensions={0} }";
    check(text, "s32[3] {4, 9, 2}", &["s32[] 9"]);
    let refusal = |text: &str| Program::parse(text).err().map(|error| error.kind());
    assert_eq!(refusal(&text.replace("[1,1]<=[1,1]", "[1,2]<=[2,1]")), Some(ErrorKind::Unsupported));
    assert_eq!(refusal(&format!("main {{ {}", "y = call(), to_apply={ ".repeat(100_000))), Some(ErrorKind::Limit));
}

/// The numbers that two calls give, on each backend.
fn draws(text: &str) -> impl Iterator<Item = [Vec<f64>; 2]> {
    [Backend::Interpreter, Backend::Jit].into_iter().map(move |backend| {
        let executable = Program::parse(text).unwrap().compile(&Options::new().backend(backend)).unwrap();
        let call = |_| -> Tensor { executable.run(&[] as &[TensorView]).unwrap().remove(0) };
        [0, 1].map(call).map(|drawn| drawn.values().unwrap().to_vec())
    })
}

#[test]
fn rng_follows_its_distribution() {
    const COUNT: f64 = 2000.0;
    let cases = [
        ("f32", "uniform", [2, 5], 3.5, 0.75),
        ("f64", "uniform", [-1, 1], 0.0, 1.0 / 3.0),
        ("bf16", "uniform", [0, 1], 0.5, 1.0 / 12.0),
        ("s8", "uniform", [-100, 100], -0.5, 39_999.0 / 12.0),
        ("pred", "uniform", [0, 1], 0.5, 0.25),
        ("f32", "normal", [3, 2], 3.0, 4.0),
    ];
    for (ty, distribution, [a, b], mean, variance) in cases {
        let text = format!(
            "main {{ a = {ty}[] constant({a})  b = {ty}[] constant({b})
                     x = {ty}[{COUNT}] rng(a, b), distribution=rng_{distribution}  y = f64[{COUNT}] convert(x) }}"
        );
        for [first, second] in draws(&text) {
            assert_ne!(first, second, "{text}");
            let is_inside = |x: &f64| (a.into()..b.into()).contains(x);
            assert!(distribution == "normal" || ty == "pred" || first.iter().all(is_inside), "{text}");
            // Six standard errors.
            let moment = |power| first.iter().map(|x| (x - mean).powi(power)).sum::<f64>() / COUNT;
            assert!(moment(1).abs() < 6.0 * (variance / COUNT).sqrt(), "{text}");
            assert!((moment(2) / variance - 1.0).abs() < 6.0 * (2.0 / COUNT).sqrt(), "{text}");
        }
    }
}

#[test]
fn rng_draws_anew_each_time_that_it_is_reached() {
    let hlo = "main { zero = f64[] constant(0)  one = f64[] constant(1)  blank = f64[20] broadcast(zero), dimensions={}
        a = f64[1] rng(zero, one), distribution=rng_uniform  b = f64[1] rng(zero, one), distribution=rng_uniform
        many = map(blank), to_apply={
            low = f64[] parameter(0)  zero = f64[] constant(0)  one = f64[] constant(1)
            x = f64[] rng(zero, one), distribution=rng_uniform }
        y = concatenate(a, b, many), dimensions={0} }";
    let stablehlo = "func.func @main() -> tensor<?xf64> {
        %a = stablehlo.constant dense<0.0> : tensor<f64>  %b = stablehlo.constant dense<1.0> : tensor<f64>
        %half = stablehlo.constant dense<11> : tensor<1xi64>  %sizes = stablehlo.add %half, %half : tensor<1xi64>
        %y = stablehlo.rng %a, %b, %sizes, distribution = NORMAL : (tensor<f64>, tensor<f64>, tensor<1xi64>) -> tensor<?xf64>
        return %y : tensor<?xf64> }";
    for calls in [hlo, stablehlo].into_iter().flat_map(draws) {
        assert_eq!(calls.concat().into_iter().map(f64::to_bits).unique().count(), 44);
    }
}
