//! `--check`: whether native code and the interpreter agree.

use anyhow::{Result, bail, ensure};
use hlolift::ir::Literal;
use hlolift::{ElementType, Tensor};

/// Refuses results that differ by more than fused and reordered arithmetic explains.
pub fn compare(native: &[Tensor], reference: &[Tensor]) -> Result<()> {
    for (number, (got, want)) in native.iter().zip(reference).enumerate() {
        let shape = want.shape();
        ensure!(got.shape() == shape, "out{number} is {}, but {shape} in the interpreter", got.shape());
        let wrong = disagreements(got, want)?;
        if let Some(&first) = wrong.first() {
            let (got, want, count) = (element(got, first)?, element(want, first)?, wrong.len());
            bail!("element {first} of out{number} is {got}, but {want} in the interpreter ({count} of {shape} differ)");
        }
    }
    Ok(())
}

/// The row-major positions at which two arrays of one shape differ.
fn disagreements(got: &Tensor, want: &Tensor) -> Result<Vec<usize>> {
    let element = want.element();
    let tolerance = match element.real() {
        ElementType::Bf16 => 4e-2,
        ElementType::F16 => 1e-2,
        ElementType::F32 => 1e-4,
        ElementType::F64 => 1e-9,
        // A minifloat may be one number off.
        _ if let Some(format) = element.format() => 0.5_f64.powi(format.mantissa_bits as i32),
        _ => {
            let pairs = got.bytes().chunks(element.bytes()).zip(want.bytes().chunks(element.bytes()));
            return Ok(pairs.enumerate().filter(|(_, (got, want))| got != want).map(|(at, _)| at).collect());
        }
    };
    let (got, want) = (real_parts(got)?, real_parts(want)?);
    // Cancellation leaves a small element with the error of its larger neighbours.
    let typical = median_magnitude(&want);
    let agree = |got: &[f64], want: &[f64]| {
        let magnitude = want.iter().filter(|part| part.is_finite()).fold(0.0, |largest, part| part.abs().max(largest));
        got.iter().zip(want).all(|(got, want)| {
            got == want || got.is_nan() && want.is_nan() || (got - want).abs() <= tolerance * (magnitude + typical)
        })
    };
    let parts = if element.is_complex() { 2 } else { 1 };
    let pairs = got.chunks(parts).zip(want.chunks(parts));
    Ok(pairs.enumerate().filter(|(_, (got, want))| !agree(got, want)).map(|(at, _)| at).collect())
}

/// Every float in the array, two for each complex element.
fn real_parts(array: &Tensor) -> Result<Vec<f64>> {
    let real = array.element().real();
    let parts = Literal::from_bytes(real, &[array.bytes().len() / real.bytes()], array.bytes())?;
    Ok((0..).map_while(|position| parts.float(position)).collect())
}

fn median_magnitude(values: &[f64]) -> f64 {
    let mut sizes: Vec<f64> = values.iter().map(|value| value.abs()).filter(|&x| x.is_finite() && x != 0.0).collect();
    match sizes.len() {
        0 => 1.0,
        count => *sizes.select_nth_unstable_by(count / 2, f64::total_cmp).1,
    }
}

fn element(array: &Tensor, position: usize) -> Result<Literal> {
    let width = array.element().bytes();
    Ok(Literal::from_bytes(array.element(), &[], &array.bytes()[position * width..][..width])?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(got: &str, want: &str) -> String {
        let tensor = |text| [hlolift::TensorView::from(&hlolift_grammar::parse_literal(text).unwrap()).into()];
        compare(&tensor(got), &tensor(want)).map_or_else(|error| error.to_string(), |()| "agree".into())
    }

    #[test]
    fn only_rounding_is_forgiven() {
        let verdicts = [
            verdict("f32[4] {1.00001, 1e-6, nan, -inf}", "f32[4] {1, 0, -nan, -inf}"),
            verdict("c64[] (1000, 0.01)", "c64[] (1000, 0)"),
            verdict("f32[4] {1, 1.01, 1e38, nan}", "f32[4] {1, 1, inf, 1}"),
            verdict("f64[] 1.00001", "f64[] 1"),
            verdict("s32[2] {1, 1000001}", "s32[2] {1, 1000000}"),
            verdict("s32[1] {1}", "s32[] 1"),
        ];
        insta::assert_snapshot!(verdicts.join("\n"), @"
        agree
        agree
        element 1 of out0 is f32[] 1.01, but f32[] 1 in the interpreter (3 of f32[4] differ)
        element 0 of out0 is f64[] 1.00001, but f64[] 1 in the interpreter (1 of f64[] differ)
        element 1 of out0 is s32[] 1000001, but s32[] 1000000 in the interpreter (1 of s32[2] differ)
        out0 is s32[1], but s32[] in the interpreter
        ");
    }
}
