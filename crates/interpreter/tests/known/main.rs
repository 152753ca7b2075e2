//! Each family of ops on values whose results are known from the definitions or from XLA.

mod arrays;
mod elements;
mod linear;
mod runs;

use hlolift_grammar::{parse, parse_literal};
use hlolift_ir::{Literal, Module, Result};
use num_complex::{Complex32, Complex64};

/// The computations that any test may call.
const HELPERS: &str = "
    sum { a = f32[] parameter(0)  b = f32[] parameter(1)  r = add(a, b) }
    keep { a = f32[] parameter(0)  b = f32[] parameter(1)  r = compare(a, b), direction=GE }
";

fn literals(texts: &[&str]) -> Vec<Literal> {
    texts.iter().map(|text| parse_literal(text).unwrap()).collect()
}

/// A module whose entry names its parameters `a`, `b` and so on, and ends with `y = BODY`.
fn module(body: &str, arguments: &[Literal]) -> Module {
    let parameter =
        |(number, (name, x)): (usize, (char, &Literal))| format!("{name} = {} parameter({number})\n", x.shape());
    let parameters: String = ('a'..).zip(arguments).enumerate().map(parameter).collect();
    parse(&format!("{HELPERS} ENTRY main {{ {parameters} y = {body} }}")).unwrap()
}

fn evaluate(body: &str, arguments: &[Literal]) -> Vec<Literal> {
    hlolift_interpreter::run(&module(body, arguments), arguments).unwrap()
}

fn run(text: &str, arguments: &[&str]) -> Result<Vec<Literal>> {
    hlolift_interpreter::run(&parse(&format!("{HELPERS} {text}")).unwrap(), &literals(arguments))
}

/// The results are exactly the expected ones, but for the sign of a NaN.
#[track_caller]
fn check(body: &str, arguments: &[&str], expected: &[&str]) {
    let print = |arrays: Vec<Literal>| arrays.iter().map(|x| x.to_string().replace("-nan", "nan")).collect::<Vec<_>>();
    assert_eq!(print(evaluate(body, &literals(arguments))), print(literals(expected)), "{body}");
}

fn numbers(x: &Literal) -> Vec<Complex64> {
    let number = |at: usize| match (x.values::<Complex32>(), x.values::<Complex64>()) {
        (Some(values), _) => Complex64::new(f64::from(values[at].re), values[at].im.into()),
        (_, Some(values)) => values[at],
        _ => x.float(at).or(x.integer(at).map(|integer| integer as f64)).unwrap().into(),
    };
    (0..x.count()).map(number).collect()
}

#[track_caller]
fn assert_close(got: &[Complex64], expected: &[Complex64]) {
    let is_close = got.len() == expected.len() && got.iter().zip(expected).all(|(a, b)| (a - b).norm() < 1e-12);
    assert!(is_close, "got {got:?}, expected {expected:?}");
}

#[track_caller]
fn check_close(body: &str, arguments: &[&str], expected: &[&str]) {
    let flat = |arrays: Vec<Literal>| arrays.iter().flat_map(numbers).collect::<Vec<_>>();
    assert_close(&flat(evaluate(body, &literals(arguments))), &flat(literals(expected)));
}
