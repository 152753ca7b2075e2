//! `--check`: whether native code and the interpreter agree.

use anyhow::{Result, ensure};
use hlolift::ir::Literal;
use hlolift::{ElementType, Tensor};
use itertools::Itertools;

/// How many runs with other roundings show how much of each result is rounding.
pub const ROUNDINGS: usize = 6;

/// How many times further than any of those runs native code may be. They move each term of a sum once, where
/// native code also rounds each running total.
const MARGIN: f64 = 16.0;

/// Refuses results that differ by more than rounding explains. It gives a remark on each result that is not close, but
/// only because the program makes much of its roundings.
///
/// `other_roundings` gives the results of the interpreter's other runs, if it comes to that.
pub fn compare(
    native: &[Tensor],
    reference: &[Tensor],
    other_roundings: impl FnOnce() -> Result<Vec<Vec<Tensor>>>,
) -> Result<Vec<String>> {
    let pairs = || native.iter().zip(reference);
    let apart: Vec<_> = pairs().map(|(got, want)| (got.shape() == want.shape()).then(|| apart(got, want))).collect();
    if apart.iter().all(|positions| positions.as_ref().is_some_and(Vec::is_empty)) {
        return Ok(Vec::new());
    }
    let (runs, mut remarks, mut faults) = (other_roundings()?, Vec::new(), Vec::new());
    for (number, ((got, want), apart)) in pairs().zip(apart).enumerate() {
        let (shape, others) = (want.shape(), runs.iter().map(|results| &results[number]));
        let Some(apart) = apart else {
            match others.clone().any(|other| other.shape() != shape) {
                true => remarks.push(format!("rounding decides the sizes of out{number}")),
                false => faults.push(format!("out{number} is {}, but {shape} in the interpreter", got.shape())),
            }
            continue;
        };
        if apart.is_empty() {
            continue;
        }
        let leeway = leeway(want, &others.filter(|other| other.shape() == shape).collect_vec());
        let wrong = apart.iter().copied().filter(|&at| distance(got, want, at) > leeway[at]).collect_vec();
        let Some(&first) = wrong.first() else {
            remarks.push(format!("rounding decides {} of the elements of out{number}, a {shape}", apart.len()));
            continue;
        };
        let (got, want, count) = (element(got, first)?, element(want, first)?, wrong.len());
        faults.push(format!(
            "element {first} of out{number} is {got}, but {want} in the interpreter ({count} of {shape} differ)"
        ));
    }
    ensure!(faults.is_empty(), "native code fails the check:\n{}", faults.join("\n"));
    Ok(remarks)
}

/// The row-major positions at which two arrays of one shape are not close.
fn apart(got: &Tensor, want: &Tensor) -> Vec<usize> {
    let tolerance = match want.element().real() {
        ElementType::Bf16 => 4e-2,
        ElementType::F16 => 1e-2,
        ElementType::F32 => 1e-4,
        ElementType::F64 => 1e-9,
        // A minifloat may be one number off.
        other => other.format().map_or(0.0, |format| 0.5_f64.powi(format.mantissa_bits as i32)),
    };
    let magnitude =
        |at| parts(want, at).filter(|part| part.is_finite()).fold(0.0, |largest, part| part.abs().max(largest));
    // Cancellation leaves a small element with the error of its larger neighbours.
    let typical = median(positions(want).map(magnitude).filter(|&it| it != 0.0).collect()).unwrap_or(1.0);
    positions(want).filter(|&at| distance(got, want, at) > tolerance * (magnitude(at) + typical)).collect()
}

/// How far each element may be from the interpreter's, by how far other roundings move it.
fn leeway(want: &Tensor, others: &[&Tensor]) -> Vec<f64> {
    let moved = |at| others.iter().map(|other| distance(other, want, at)).fold(0.0, f64::max);
    let moves = positions(want).map(moved).collect_vec();
    // Among many elements, some stay in place by chance.
    let typical = median(moves.clone()).filter(|it| it.is_finite()).unwrap_or(0.0);
    moves.into_iter().map(|moved| MARGIN * moved.max(typical)).collect()
}

/// How far apart two arrays are at a position. Only finite floats can be near without being the same.
fn distance(a: &Tensor, b: &Tensor, position: usize) -> f64 {
    if a.element().real().format().is_none() {
        return if bytes(a, position) == bytes(b, position) { 0.0 } else { f64::INFINITY };
    }
    let between = |(a, b): (f64, f64)| match a == b || a.is_nan() && b.is_nan() {
        true => 0.0,
        false if (a - b).is_nan() => f64::INFINITY,
        false => (a - b).abs(),
    };
    parts(a, position).zip(parts(b, position)).map(between).fold(0.0, f64::max)
}

fn positions(array: &Tensor) -> std::ops::Range<usize> {
    0..array.bytes().len() / array.element().bytes()
}

fn bytes(array: &Tensor, position: usize) -> &[u8] {
    let width = array.element().bytes();
    &array.bytes()[position * width..][..width]
}

/// The floats of an element: one, two if it is complex, or none.
fn parts(array: &Tensor, position: usize) -> impl Iterator<Item = f64> {
    let real = array.element().real();
    let bits = |part: &[u8]| part.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    bytes(array, position).chunks(real.bytes()).filter_map(move |part| Some(real.format()?.decode(bits(part))))
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    let middle = values.len().checked_sub(1)?.div_ceil(2);
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}

fn element(array: &Tensor, position: usize) -> Result<Literal> {
    Ok(Literal::from_bytes(array.element(), &[], bytes(array, position))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each text holds results, between semicolons.
    fn verdict(got: &str, want: &str, others: &[&str]) -> String {
        let tensor = |text: &str| hlolift::TensorView::from(&hlolift_grammar::parse_literal(text).unwrap()).into();
        let results = |text: &str| -> Vec<Tensor> { text.split(';').map(tensor).collect() };
        match compare(&results(got), &results(want), || Ok(others.iter().map(|it| results(it)).collect())) {
            Ok(remarks) => format!("agree {remarks:?}"),
            Err(error) => error.to_string().replace("native code fails the check:\n", ""),
        }
    }

    #[test]
    fn only_rounding_is_forgiven() {
        let verdicts = [
            verdict("f32[4] {1.00001, 1e-6, nan, -inf}", "f32[4] {1, 0, -nan, -inf}", &[]),
            verdict("c64[] (1000, 0.01)", "c64[] (1000, 0)", &[]),
            verdict("f32[4] {1, 1.01, 1e38, nan}", "f32[4] {1, 1, inf, 1}", &["f32[4] {1, 1.0000001, inf, 1}"]),
            verdict("f64[] 1.00001", "f64[] 1", &[]),
            verdict("s32[2] {1, 1000001};s32[] 1;s32[1] {1}", "s32[2] {1, 1000000};s32[] 1;s32[] 1", &[]),
            verdict("f32[] 3e-10", "f32[] -1e-10", &["f32[] 1e-10"]),
            verdict("f32[] 3e-7", "f32[] -1e-10", &["f32[] 1e-10"]),
            verdict("s32[3] {5, 5, 1}", "s32[3] {1, 1, 1}", &["s32[3] {2, 1, 1}"]),
        ];
        insta::assert_snapshot!(verdicts.join("\n"), @r#"
        agree []
        agree []
        element 1 of out0 is f32[] 1.01, but f32[] 1 in the interpreter (3 of f32[4] differ)
        element 0 of out0 is f64[] 1.00001, but f64[] 1 in the interpreter (1 of f64[] differ)
        element 1 of out0 is s32[] 1000001, but s32[] 1000000 in the interpreter (1 of s32[2] differ)
        out2 is s32[1], but s32[] in the interpreter
        agree ["rounding decides 1 of the elements of out0, a f32[]"]
        element 0 of out0 is f32[] 3e-7, but f32[] -1e-10 in the interpreter (1 of f32[] differ)
        element 1 of out0 is s32[] 5, but s32[] 1 in the interpreter (1 of s32[3] differ)
        "#);
    }
}
