use num_complex::Complex64;

use crate::{assert_close, check, check_close, evaluate, literals, numbers};

const GENERAL: &str = "c128[3,3] {{(1, 2), (0, -1), (3, 0)}, {(2, 0), (-1, 1), (0, 4)}, {(-2, 1), (5, 0), (1, 1)}}";

/// `layouts` are the shapes of the operands. Each matrix is column-major, as LAPACK wants it.
fn call(shape: &str, routine: &str, operands: &str, layouts: &str, config: &str) -> String {
    let by_columns = |text: &str| {
        let layouts = [("[2,2]", "{0,1}"), ("[3,3]", "{0,1}"), ("[2,2,2]", "{1,2,0}")];
        layouts.iter().fold(text.to_owned(), |text, (sizes, layout)| text.replace(sizes, &format!("{sizes}{layout}")))
    };
    let (shape, layouts) = (by_columns(shape), by_columns(layouts));
    format!(
        "{shape} custom-call({operands}), custom_call_target=\"lapack_{routine}_ffi\",
         operand_layout_constraints={{{layouts}}}, backend_config={{{config}}}"
    )
}

/// `a diag(scales) b`, where `b` may be read as its adjoint. All are square.
fn product(a: &[Complex64], scales: &[Complex64], b: &[Complex64], adjoint: bool) -> Vec<Complex64> {
    let n = scales.len();
    let b = |row: usize, column: usize| if adjoint { b[column * n + row].conj() } else { b[row * n + column] };
    (0..n * n).map(|at| (0..n).map(|k| a[at / n * n + k] * scales[k] * b(k, at % n)).sum()).collect()
}

fn results(body: &str, argument: &str) -> (Vec<Complex64>, Vec<Vec<Complex64>>) {
    let arguments = literals(&[argument]);
    (numbers(&arguments[0]), evaluate(body, &arguments).iter().map(numbers).collect())
}

#[test]
fn cholesky_gives_nan_without_a_factor() {
    let batch = ["f32[2,2,2] {{{4, 9}, {2, 5}}, {{1, 9}, {2, 1}}}"];
    check("cholesky(a), lower=true", &batch, &["f32[2,2,2] {{{2, 0}, {1, 2}}, {{nan, nan}, {nan, nan}}}"]);
    let potrf = call("(f32[2,2,2], s32[2])", "spotrf", "a", "f32[2,2,2]", "uplo = 76 : ui8");
    check(&potrf, &batch, &["f32[2,2,2] {{{2, 9}, {1, 2}}, {{1, 9}, {2, -3}}}", "s32[2] {0, 2}"]);
}

#[test]
fn triangular_solve_reads_one_triangle() {
    let solve = "triangular-solve(a, b), left_side=false, lower=true, transpose_a=TRANSPOSE";
    check(solve, &["f32[2,2] {{2, nan}, {1, 4}}", "f32[1,2] {{2, 9}}"], &["f32[1,2] {{1, 2}}"]);
}

#[test]
fn lu_counts_pivots_from_one() {
    let getrf = call("(f64[2,2], s32[2], s32[])", "dgetrf", "a", "f64[2,2]", "");
    check(&getrf, &["f64[2,2] {{1, 2}, {2, 4}}"], &["f64[2,2] {{2, 4}, {0.5, 0}}", "s32[2] {2, 2}", "s32[] 2"]);
}

#[test]
fn tridiagonal_solve_pivots() {
    let gtsv = call(
        "(f64[3], f64[3], f64[3], f64[3,1], s32[])",
        "dgtsv",
        "a, b, c, d",
        "f64[3], f64[3], f64[3], f64[3,1]",
        "",
    );
    let operands = ["f64[3] {0, 2, 1}", "f64[3] {0, 1, 3}", "f64[3] {1, 1, 0}", "f64[3,1] {{2}, {7}, {11}}"];
    check_close(&format!("{gtsv}  z = get-tuple-element(y), index=3"), &operands, &["f64[3,1] {{1}, {2}, {3}}"]);
}

#[test]
fn qr_has_the_signs_of_lapack() {
    let geqrf = call("(f64[2,1], f64[1])", "dgeqrf", "a", "f64[2,1]", "");
    check_close(&geqrf, &["f64[2,1] {{3}, {4}}"], &["f64[2,1] {{-5}, {0.5}}", "f64[1] {1.6}"]);

    let body = format!(
        "{}  r = get-tuple-element(y), index=0  tau = get-tuple-element(y), index=1  q = {}  z = tuple(q, r)",
        call("(c128[3,3], c128[3])", "zgeqrf", "a", "c128[3,3]", ""),
        call("c128[3,3]", "zungqr", "r, tau", "c128[3,3], c128[3]", "")
    );
    let (a, mut factors) = results(&body, GENERAL);
    [3, 6, 7].into_iter().for_each(|below| factors[1][below] = Complex64::ZERO);
    assert_close(&product(&factors[0], &[Complex64::ONE; 3], &factors[1], false), &a);
}

#[test]
fn hermitian_eigenvalues_ascend() {
    let heevd = call("(c128[3,3], f64[3], s32[])", "zheevd", "a", "c128[3,3]", "mode = 86 : ui8, uplo = 76 : ui8");
    let hermitian = "c128[3,3] {{(2, 0), (0, -1), (3, 1)}, {(0, 1), (-1, 0), (0, 4)}, {(3, -1), (0, -4), (1, 0)}}";
    let (a, eigen) = results(&heevd, hermitian);
    assert!(eigen[1].is_sorted_by_key(|value| value.re));
    assert_close(&product(&eigen[0], &eigen[1], &eigen[0], true), &a);
}

#[test]
fn singular_values_descend() {
    let gesdd = call("(c128[3,3], f64[3], c128[3,3], c128[3,3], s32[])", "zgesdd", "a", "c128[3,3]", "mode = 65 : ui8");
    let (a, svd) = results(&gesdd, GENERAL);
    assert!(svd[1].is_sorted_by_key(|value| -value.re));
    assert_close(&product(&svd[2], &svd[1], &svd[3], false), &a);
}

#[test]
fn eigenvalues_of_a_real_matrix_come_in_conjugate_pairs() {
    let shape = "(f64[3], f64[3], c128[3,3], c128[3,3], s32[])";
    let geev = call(shape, "dgeev", "a", "f64[3,3]", "compute_left = 86 : ui8, compute_right = 86 : ui8");
    let (a, eigen) = results(&geev, "f64[3,3] {{0, 0, 8}, {1, 0, 0}, {0, 1, 0}}");
    let values: Vec<_> = eigen[0].iter().zip(&eigen[1]).map(|(re, im)| Complex64::new(re.re, im.re)).collect();
    assert_close(&values.iter().map(|value| value.powi(3)).collect::<Vec<_>>(), &[8.0.into(); 3]);
    let upper = values.iter().position(|value| value.im > 0.0).unwrap();
    assert_eq!(values[upper + 1], values[upper].conj());

    let ones = [Complex64::ONE; 3];
    let identity: Vec<_> = (0..9).map(|at| f64::from(at % 4 == 0).into()).collect();
    assert_close(&product(&a, &ones, &eigen[3], false), &product(&eigen[3], &values, &identity, false));
    let left = product(&identity, &ones, &eigen[2], true);
    assert_close(&product(&left, &ones, &a, false), &product(&identity, &values, &left, false));
}
