//! Identities of floating-point arithmetic that people rely on, and that no freedom of the contract may break.

use hlolift::{Backend, Cpu, Options, Program, TensorView};

/// Checks a program of the rows `x` and `y` against a function of their elements, bit for bit.
fn assert_gives(body: &str, [x, y]: [&[f32]; 2], expected: impl Fn(f32, f32) -> f32) {
    let levels = Cpu::available().map(|cpu| Options::new().cpu(cpu));
    for options in levels.chain([Options::new().backend(Backend::Interpreter)]) {
        for size in [x.len().to_string(), "n".into()] {
            let text = format!(
                "add {{ a = f32[] parameter(0)  b = f32[] parameter(1)  c = add(a, b) }}
                 ENTRY main {{ x = f32[{size}] parameter(0)  y = f32[{size}] parameter(1)  {body} }}"
            );
            let executable = Program::parse(&text).unwrap().compile(&options).unwrap();
            let results = executable.run(&[x, y].map(TensorView::vector)).unwrap();
            for (result, (&x, &y)) in results[0].values::<f32>().unwrap().iter().zip(x.iter().zip(y)) {
                let expected = expected(x, y);
                assert!(
                    result.to_bits() == expected.to_bits(),
                    "{x}, {y} give {result}, not {expected}, {options:?}:\n{text}"
                );
            }
        }
    }
}

fn whole_numbers() -> Vec<f32> {
    (1..=2000).map(|k| k as f32).collect()
}

fn fractions() -> Vec<f32> {
    whole_numbers().iter().map(|k| k / 7.3).collect()
}

#[test]
fn a_quotient_is_rounded_correctly() {
    let k = whole_numbers();
    for divisor in [255.0, 41.0, 0.1, 0.25, 3e38, 2_f32.powi(127)] {
        assert_gives(&format!("z = divide(x, f32[] constant({divisor}))"), [&k, &k], |x, _| x / divisor);
        let by_row = "first = slice(y), slice={[0:1]}  z = divide(x, f32[] reshape(first))";
        assert_gives(by_row, [&k, &vec![divisor; k.len()]], |x, y| x / y);
    }
}

#[test]
fn nothing_fuses_across_a_barrier() {
    let x = fractions();
    let squares: Vec<_> = x.iter().map(|x| x * x).collect();
    assert_gives("z = subtract(opt-barrier(multiply(x, x)), y)", [&x, &squares], |_, _| 0.0);
    let of_tuple = "held = opt-barrier(tuple(multiply(x, x), y))  a = get-tuple-element(held), index=0
                    b = get-tuple-element(held), index=1  z = subtract(a, b)";
    assert_gives(of_tuple, [&x, &squares], |_, _| 0.0);
    for at in 0..20 {
        let in_sum = "start = negate(f32[] reshape(y))  sum = reduce(opt-barrier(multiply(x, x)), start), dimensions={0}, to_apply=add
                      z = f32[1] reshape(sum)";
        assert_gives(in_sum, [&x[at..=at], &squares[at..=at]], |_, _| 0.0);
    }
}

#[test]
fn a_barrier_rounds_to_16_bits() {
    let body =
        "narrow = bf16[2000] convert(x)  square = opt-barrier(multiply(narrow, narrow))  z = f32[2000] convert(square)";
    let rounded = |x: f32| hlolift::bf16::from_f32(x).to_f32();
    assert_gives(body, [&fractions(), &fractions()], |x, _| rounded(rounded(x) * rounded(x)));
}

#[test]
fn equal_products_cancel() {
    let x = fractions();
    assert_gives("z = subtract(multiply(x, x), multiply(y, y))", [&x, &x], |_, _| 0.0);
    assert_gives("z = add(multiply(x, x), multiply(negate(y), y))", [&x, &x], |_, _| 0.0);
}

#[test]
fn adding_zero_clears_the_sign_of_a_zero() {
    let x = [-0.0, 0.0, -1.0].repeat(9);
    assert_gives("z = add(x, f32[] constant(0))", [&x, &x], |x, _| x + 0.0);
    assert_gives("z = add(multiply(x, abs(y)), f32[] constant(0))", [&x, &x], |x, y| x * y.abs() + 0.0);
    assert_gives("z = subtract(x, f32[] constant(-0))", [&x, &x], |x, _| x + 0.0);
    assert_gives("z = subtract(x, f32[] constant(0))", [&x, &x], |x, _| x);
}

#[test]
fn a_power_that_is_a_float_is_exact() {
    let pairs = (2..=40_u32)
        .flat_map(|base| (0..=(1_u32 << 24).ilog(base)).map(move |exponent| (base as f32, exponent as f32)));
    let (bases, exponents): (Vec<_>, Vec<_>) = pairs.chain((-120..120).map(|exponent| (2.0, exponent as f32))).unzip();
    assert_gives("z = power(x, y)", [&bases, &exponents], |x, y| f64::from(x).powi(y as i32) as f32);
}
