//! The bound on long sums, on positive terms, whose errors do not cancel as those of random signs do.

use hlolift::{Backend, Cpu, Options, Program, Tensor, TensorView};

/// 1e-5, in roundings of `f32`.
const ROUNDINGS: f64 = 167.0;

/// The terms of a sum are the first of a family once, and then its others in turn. They are whole numbers of `digits`
/// bits, so that the exact sum is known: a constant, terms that are each just too small to move the first, and a mix.
fn families(digits: u32) -> [Vec<u128>; 3] {
    let one = 1_u128 << (digits + 8);
    let tenth = (one / 10) >> 5 << 5;
    [vec![tenth, tenth], vec![one, 255], vec![one, tenth, 3 * ((one / 7) >> 8 << 8), (one / 3) >> 7 << 7]]
}

/// Runs a program on `x`, which holds `count` terms, and checks every element of its result against `copies` times the sum
/// of all of them.
fn assert_bounded(text: &str, count: usize, copies: u128, options: &[Options]) {
    let reducers = "add { a = T[] parameter(0)  b = T[] parameter(1)  c = add(a, b) }
        both { a = T[] parameter(0)  b = T[] parameter(1)  c = T[] parameter(2)  d = T[] parameter(3)
               t = tuple(add(a, c), maximum(b, d)) }";
    let text = format!("{reducers}\nENTRY main {{ {text} }}");
    for (ty, digits) in [("f32", f32::MANTISSA_DIGITS), ("f64", f64::MANTISSA_DIGITS)] {
        let program = Program::parse(&text.replace("T[", &format!("{ty}["))).unwrap();
        for (options, executable) in options.iter().map(|it| (it, program.clone().compile(it).unwrap())) {
            for family in families(digits) {
                let terms = || family[..1].iter().chain(family[1..].iter().cycle()).take(count);
                let (singles, doubles): (Vec<_>, Vec<_>) = terms().map(|&term| (term as f32, term as f64)).unzip();
                let argument = if ty == "f32" { TensorView::vector(&singles) } else { TensorView::vector(&doubles) };
                let exact = copies * terms().sum::<u128>();
                for sum in numbers(&executable.run(&[argument]).unwrap()[0]) {
                    let roundings = (sum as u128).abs_diff(exact) as f64 / exact as f64 * 2_f64.powi(digits as i32);
                    assert!(
                        roundings < ROUNDINGS,
                        "{roundings:.0} roundings of {ty} on {family:?}, {options:?}:\n{text}"
                    );
                }
            }
        }
    }
}

fn numbers(tensor: &Tensor) -> Vec<f64> {
    let singles = || tensor.values::<f32>().unwrap().iter().map(|&x| x.into()).collect();
    tensor.values::<f64>().map_or_else(|_| singles(), <[f64]>::to_vec)
}

fn native() -> Vec<Options> {
    Cpu::available().map(|cpu| Options::new().cpu(cpu)).collect()
}

fn both_backends() -> Vec<Options> {
    vec![Options::new(), Options::new().backend(Backend::Interpreter)]
}

#[test]
fn a_row() {
    for size in ["100003", "n"] {
        for terms in ["x", "abs(x)", "multiply(x, divide(x, x))"] {
            let text = format!(
                "x = T[{size}] parameter(0)  y = reduce({terms}, T[] constant(0)), dimensions={{0}}, to_apply=add"
            );
            assert_bounded(&text, 100_003, 1, &native());
        }
    }
}

#[test]
fn a_hundred_million_terms() {
    let text = "x = T[10000] parameter(0)  all = T[10000,10000] broadcast(x), dimensions={1}
                y = reduce(abs(all), T[] constant(0)), dimensions={0,1}, to_apply=add";
    assert_bounded(text, 10_000, 10_000, &[Options::new()]);
    let text = "x = T[n] parameter(0)  all = tile(x), reps={10000}
                y = reduce(all, T[] constant(0)), dimensions={0}, to_apply=add";
    assert_bounded(text, 10_000, 10_000, &[Options::new()]);
}

#[test]
fn any_axes_of_fixed_and_dynamic_sizes() {
    // The sizes around the axis of the terms, and the axes that are reduced.
    let cases: [(&[usize], &[usize], &[usize]); 9] = [
        (&[], &[2], &[0]),
        (&[], &[19], &[0]),
        (&[], &[70], &[0]),
        (&[3], &[], &[1]),
        (&[2], &[65], &[1]),
        (&[], &[3], &[0, 1]),
        (&[], &[5, 3], &[0, 2]),
        (&[], &[2, 70], &[0, 2]),
        (&[3], &[70], &[0, 1]),
    ];
    for (before, after, reduced) in cases {
        let (count, axis) = (60_001, before.len());
        let sizes = [before, &[count], after].concat();
        let copies = reduced.iter().filter(|&&it| it != axis).map(|&it| sizes[it] as u128).product();
        let list = |numbers: &[usize]| numbers.iter().map(usize::to_string).collect::<Vec<_>>().join(",");
        let sum = format!("y = reduce(all, T[] constant(0)), dimensions={{{}}}, to_apply=add", list(reduced));
        let fixed =
            format!("x = T[{count}] parameter(0)  all = T[{}] broadcast(x), dimensions={{{axis}}}", list(&sizes));
        // Sizes that only the call knows, since they depend on the length of `x`.
        let dynamic = format!(
            "x = T[n] parameter(0)  n = s32[] get-dimension-size(x), dimensions={{0}}
             sizes = minimum(s32[{rank}] constant({{{}}}), n)
             all = T[{}] dynamic-broadcast(x, sizes), dimensions={{{axis}}}",
            list(&sizes),
            vec!["?"; sizes.len()].join(","),
            rank = sizes.len(),
        );
        for terms in [fixed, dynamic] {
            assert_bounded(&format!("{terms}  {sum}"), count, copies, &[Options::new()]);
        }
    }
}

#[test]
fn columns_too_many_for_partial_results() {
    let text = "x = T[1500] parameter(0)  all = T[1500,70000] broadcast(x), dimensions={0}
                sums = reduce(all, T[] constant(0)), dimensions={0}, to_apply=add  y = reverse(sums), dimensions={0}";
    assert_bounded(text, 1500, 1, &[Options::new()]);
}

#[test]
fn running_totals() {
    for (columns, pad, last) in [(1, "99999_0", "99999:100000"), (21, "99999_0", "99999:100000"), (2, "0_99999", "0:1")]
    {
        let text = format!(
            "x = T[100000] parameter(0)  all = T[100000,{columns}] broadcast(x), dimensions={{0}}
             totals = reduce-window(all, T[] constant(0)), window={{size=100000x1 pad={pad}x0_0}}, to_apply=add
             y = slice(totals), slice={{[{last}], [0:{columns}]}}"
        );
        assert_bounded(&text, 100_000, 1, &[Options::new()]);
    }
}

#[test]
fn a_running_total_of_terms_that_are_not_negative_never_falls() {
    let text = "add { a = f32[] parameter(0)  b = f32[] parameter(1)  c = add(a, b) }
        ENTRY main { x = f32[50000] parameter(0)
                     y = reduce-window(x, f32[] constant(0)), window={size=50000 pad=49999_0}, to_apply=add }";
    let mut rng = fastrand::Rng::with_seed(1);
    let term = |at| if rng.bool() { 0.0 } else { (at as f32 / 2000.0 - 30.0 * rng.f32()).exp() };
    let x: Vec<f32> = (0..50_000).map(term).collect();
    let executable = Program::parse(text).unwrap().compile(&Options::new()).unwrap();
    let totals = numbers(&executable.run(&[TensorView::vector(&x)]).unwrap()[0]);
    assert!(totals.windows(2).zip(&x[1..]).all(|(pair, &x)| if x == 0.0 {
        pair[0] == pair[1]
    } else {
        pair[0] <= pair[1]
    }));
}

#[test]
fn a_sum_beside_another_reduction() {
    let text = "x = T[100000] parameter(0)  zero = T[] constant(0)
                results = reduce(x, x, zero, zero), dimensions={0}, to_apply=both  y = get-tuple-element(results), index=0";
    assert_bounded(text, 100_000, 1, &both_backends());
}

#[test]
fn windows() {
    for columns in [1, 9] {
        let text = format!(
            "x = T[90000] parameter(0)  all = T[300,300,{columns}] broadcast(T[300,300] reshape(x)), dimensions={{0,1}}
             y = reduce-window(all, T[] constant(0)), window={{size=300x300x1}}, to_apply=add"
        );
        assert_bounded(&text, 90_000, 1, &[Options::new()]);
    }
}

#[test]
fn products() {
    // Each of the runtime's methods, by the sizes of the result and the axes that are summed.
    for (rows, columns, lhs_axis, rhs_axis) in [(1, 1, 1, 1), (5, 1, 1, 1), (2, 40, 1, 0), (4, 4, 0, 0), (13, 5, 1, 1)]
    {
        let count = if rows * columns < 10 { 300_000 } else { 25_000 };
        let shape = |size: usize, axis| if axis == 0 { format!("{count},{size}") } else { format!("{size},{count}") };
        let (lhs, rhs) = (shape(rows, lhs_axis), shape(columns, rhs_axis));
        // A batch keeps the sum from being shared between threads, which would shorten it.
        let text = format!(
            "x = T[{count}] parameter(0)  ones = divide(x, x)
             a = T[2,{lhs}] broadcast(x), dimensions={{{}}}  b = T[2,{rhs}] broadcast(ones), dimensions={{{}}}
             lhs = abs(a)  rhs = abs(b)
             y = dot(lhs, rhs), lhs_batch_dims={{0}}, rhs_batch_dims={{0}}, lhs_contracting_dims={{{0}}}, rhs_contracting_dims={{{1}}}",
            lhs_axis + 1,
            rhs_axis + 1,
        );
        assert_bounded(&text, count, 1, &[Options::new()]);
    }
}

#[test]
fn convolutions() {
    for (features, count) in [(1, 800_000), (3, 30_000)] {
        let text = format!(
            "x = T[{count}] parameter(0)  image = T[1,{count},1] reshape(x)
             kernel = T[{count},1,{features}] broadcast(divide(x, x)), dimensions={{0}}
             y = convolution(image, kernel), window={{size={count}}}, dim_labels=b0f_0io->b0f"
        );
        assert_bounded(&text, count, 1, &[Options::new()]);
    }
}

#[test]
fn the_interpreter_too() {
    for sum in [
        "reduce(x, T[] constant(0)), dimensions={0}, to_apply=add",
        "dot(x, divide(x, x)), lhs_contracting_dims={0}, rhs_contracting_dims={0}",
        "broadcast-grad(x, T[] constant(0))",
    ] {
        assert_bounded(&format!("x = T[5000] parameter(0)  y = {sum}"), 5000, 1, &both_backends());
    }
}
