//! Complex functions at zeros, infinities, NaNs and overflows, where the random tests let any result pass.

use hlolift::{Backend, Complex64, Options, Program, TensorView};
use itertools::{Itertools, iproduct, izip};

const UNARY: &str = "sign sqrt rsqrt cbrt exponential exponential-minus-one log log-plus-one logistic
                     sine cosine tan sinh cosh tanh asin acos asinh acosh atanh";

fn special_values() -> Vec<Complex64> {
    let parts = [0.0, 1e-20, 1.0, 2.5, 800.0, f64::INFINITY].into_iter().flat_map(|x| [x, -x]).chain([f64::NAN]);
    iproduct!(parts.clone(), parts).map(|(re, im)| Complex64::new(re, im)).collect()
}

/// Parts that are not finite must be the same, and the others near, relative to the larger of them.
fn are_alike(z: Complex64, w: Complex64) -> bool {
    let scale = [z.re, z.im].into_iter().filter(|x| x.is_finite()).fold(1e-10, |most, x| x.abs().max(most));
    [(z.re, w.re), (z.im, w.im)]
        .iter()
        .all(|&(x, y)| x == y || x.is_nan() && y.is_nan() || (x - y).abs() < 1e-6 * scale)
}

/// The arguments on which native code and the interpreter differ, with both results.
fn differences(call: &str, x: &[Complex64], y: &[Complex64]) -> Vec<String> {
    let on_type = |ty: &str| {
        let text = format!(
            "main {{ a = c128[n] parameter(0)  b = c128[n] parameter(1)
                     x = {ty}[n] convert(a)  y = {ty}[n] convert(b)  z = {call}  wide = c128[n] convert(z) }}"
        );
        let [native, expected] = [Backend::Jit, Backend::Interpreter].map(|backend| {
            let executable = Program::parse(&text).unwrap().compile(&Options::new().backend(backend)).unwrap();
            let results = executable.run(&[x, y].map(TensorView::vector)).unwrap();
            results[0].values::<Complex64>().unwrap().to_vec()
        });
        let wrong = izip!(x, y, native, expected).filter(|&(_, _, native, expected)| !are_alike(native, expected));
        wrong.map(|(x, y, z, w)| format!("{ty} {call} at {x}, {y} is {z}, not {w}")).take(8).collect_vec()
    };
    ["c64", "c128"].into_iter().flat_map(on_type).collect()
}

#[test]
fn functions_of_one_argument_agree() {
    let x = special_values();
    let wrong = UNARY.split_whitespace().flat_map(|op| differences(&format!("{op}(x)"), &x, &x)).join("\n");
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn functions_of_two_arguments_agree() {
    let (x, y): (Vec<_>, Vec<_>) = iproduct!(special_values(), special_values()).unzip();
    let wrong =
        ["divide", "power", "atan2"].iter().flat_map(|op| differences(&format!("{op}(x, y)"), &x, &y)).join("\n");
    assert!(wrong.is_empty(), "{wrong}");
}
