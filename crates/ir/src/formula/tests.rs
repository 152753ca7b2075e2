//! Formulas against the integer arithmetic that they stand for.

use super::{Factor, Facts, Formula};

/// A formula, and its value at each pair of sizes.
type Sample = (Formula, Vec<i128>);

const SIZES: [i128; 7] = [0, 1, 2, 3, 5, 8, 13];

fn points() -> impl Iterator<Item = (i128, i128)> {
    itertools::iproduct!(SIZES, SIZES)
}

/// A random expression. `code` is the state of a linear congruential generator.
fn expression(code: &mut u64, depth: usize) -> Sample {
    *code = code.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
    let (kind, number) = ((*code >> 33) % if depth == 0 { 3 } else { 9 }, i128::from(*code >> 50) % 5);
    let name = |name: &str| Formula::from(Factor::Name(name.into()));
    let mut binary = |formula: fn(Formula, Formula) -> Formula, value: fn(i128, i128) -> i128| {
        let ((a, xs), (b, ys)) = (expression(code, depth - 1), expression(code, depth - 1));
        (formula(a, b), xs.into_iter().zip(ys).map(|(x, y)| value(x, y)).collect())
    };
    match kind {
        0 => ((number - 1).into(), points().map(|_| number - 1).collect()),
        1 => (name("m"), points().map(|(m, _)| m).collect()),
        2 => (name("n"), points().map(|(_, n)| n).collect()),
        3 => binary(|a, b| a + b, |x, y| x + y),
        4 => binary(|a, b| a - b, |x, y| x - y),
        5 => binary(|a, b| a * b, |x, y| x * y),
        6 => binary(Formula::greater, i128::max),
        7 => binary(Formula::lesser, i128::min),
        _ => {
            let (a, xs) = expression(code, depth - 1);
            (a / (number + 2), xs.into_iter().map(|x| x.div_euclid(number + 2)).collect())
        }
    }
}

fn at(formula: &Formula, (m, n): (i128, i128)) -> i128 {
    formula.substitute(&|name| Some(if name == "m" { m } else { n }.into())).unwrap().constant().unwrap()
}

#[test]
fn a_formula_has_its_value_its_text_and_its_range() {
    let mut facts = Facts::default();
    for slack in ["m/2 - 1", "n - m"] {
        facts.assume(slack.parse().unwrap());
    }
    for (formula, values) in (0..400).map(|mut code| expression(&mut code, 3)).filter(|it| it.0.is_tractable()) {
        assert_eq!(formula.to_string().parse::<Formula>().unwrap(), formula);
        let (always, given, simpler) =
            (Facts::default().range(&formula), facts.range(&formula), facts.simplify(&formula));
        for ((m, n), value) in points().zip(values) {
            assert_eq!(at(&formula, (m, n)), value, "{formula} at {m}, {n}");
            assert!((always.0..=always.1).contains(&value), "{formula} at {m}, {n}");
            if m >= 2 && n >= m {
                assert!((given.0..=given.1).contains(&value) && at(&simpler, (m, n)) == value, "{formula} at {m}, {n}");
            }
        }
    }
}

#[test]
fn equal_sizes_have_one_form() {
    let mut facts = Facts::default();
    facts.assume("n - 1".parse().unwrap());
    for (text, canonical) in [
        ("(n + 1) * (n - 1) + 1", "n*n"),
        ("(4*n + 2) / 8", "n/2"),
        ("(n - 3) / 2 + 2", "(n+1)/2"),
        ("min(m, n) + max(n, m)", "m+n"),
        ("max(2 * ((n + 1) / 2) - n + 1, 0)", "2*((n+1)/2)-n+1"),
        ("max(n - 1, 0)", "n-1"),
    ] {
        assert_eq!(facts.simplify(&text.parse().unwrap()).to_string(), canonical);
    }
}

#[test]
fn text_that_is_no_size_is_refused() {
    let (deep, wide) = (format!("{}n", "(".repeat(100_000)), "(a+b+c+d)*".repeat(50) + "n");
    for text in ["", "n +", "n m", "n / m", "n / 0", "max(n)", "2n", "n * 99999999999999999999", &deep, &wide] {
        assert!(text.parse::<Formula>().is_err(), "{text}");
    }
}
