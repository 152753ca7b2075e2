//! Linear algebra on both backends, each routine compiled once for every size.
//!
//! The runtime's routines meet the families of hard matrices at many more sizes in their own crate.

use std::sync::Arc;

use hlolift::{Backend, Executable, Options, Program, Tensor, TensorView};
use hlolift_ir::ElementType::{self, C64, C128, F32, F64, S32};
use hlolift_ir::lapack::Side;
use hlolift_ir::{ArrayShape, Builder, CustomCall, Dim, Lapack, Module, Op, Target, Transposition, TriangularSolve};
use hlolift_lapack::Scalar;

use crate::Z;
use crate::dense::Dense;
use crate::matrices::{families, not_finite, random};

const BACKENDS: [Backend; 2] = [Backend::Jit, Backend::Interpreter];

/// A routine on a batch, with no size known. It has been printed and read again.
struct Routine {
    routine: Lapack,
    element: ElementType,
    executable: Executable,
}

impl Routine {
    fn new(name: &str, routine: Lapack, element: ElementType, backend: Backend) -> Self {
        Self::with_sides(name, routine, element, backend, Dim::Any)
    }

    fn with_sides(name: &str, routine: Lapack, element: ElementType, backend: Backend, side: Dim) -> Self {
        let letter = ["s", "d", "c", "z"][[F32, F64, C64, C128].iter().position(|&it| it == element).unwrap()];
        let spellings: Vec<_> = name.split('/').collect();
        let name = match routine {
            Lapack::GtsvPerturbed => name.to_owned(),
            _ => format!("lapack_{letter}{}_ffi", spellings[usize::from(element.is_complex()) % spellings.len()]),
        };
        let mut module = Module::new("linear");
        let mut builder = Builder::new(&mut module, "main");
        let members = routine.signature(element).operands.into_iter().enumerate();
        let shape = |element, rank: usize| ArrayShape::new(element, [Dim::Any].into_iter().chain(vec![side; rank]));
        let operands =
            members.map(|(number, it)| builder.parameter(number, shape(it.element, it.sides.len())).unwrap());
        let operands: Vec<_> = operands.collect();
        let call = CustomCall::new(name.into(), Target::Lapack(routine), "".into(), false);
        let root = builder.add(Op::CustomCall(Arc::new(call)), &operands).unwrap();
        let entry = builder.finish(root).unwrap();
        let entry = module.add(entry);
        module.set_entry(entry);
        let options = Options::new().backend(backend).guard_pages(true);
        let executable = Program::parse(&module.to_string()).unwrap().compile(&options).unwrap();
        Self { routine, element, executable }
    }

    /// Runs a batch, and gives the results of each member. A vector is a column.
    fn try_run(&self, batch: &[Vec<Dense>]) -> hlolift::Result<Vec<Vec<Dense>>> {
        let arguments = self.routine.signature(self.element).operands.into_iter().enumerate().map(|(number, it)| {
            let (rows, columns) = batch[0][number].size;
            let entries: Vec<_> = batch.iter().flat_map(|member| member[number].data.clone()).collect();
            tensor(it.element, &[batch.len(), rows, columns][..1 + it.sides.len()], &entries)
        });
        let arguments: Vec<_> = arguments.collect();
        let results = self.executable.run(&arguments.iter().map(Tensor::view).collect::<Vec<_>>())?;
        let member = |index: usize, result: &Tensor| {
            let [rows, columns] = [1, 2].map(|axis| result.sizes().get(axis).copied().unwrap_or(1));
            Dense::of((rows, columns), &entries(result)[index * rows * columns..])
        };
        Ok((0..batch.len()).map(|index| results.iter().map(|result| member(index, result)).collect()).collect())
    }

    fn run(&self, operands: &[&Dense]) -> Vec<Dense> {
        self.try_run(&[operands.iter().copied().cloned().collect()]).unwrap().remove(0)
    }
}

fn tensor(element: ElementType, sizes: &[usize], entries: &[Z]) -> Tensor {
    let all = Dense::of((entries.len(), 1), entries);
    match element {
        F32 => Tensor::new(sizes, &all.to::<f32>()),
        F64 => Tensor::new(sizes, &all.to::<f64>()),
        C64 => Tensor::new(sizes, &all.to::<hlolift::Complex32>()),
        C128 => Tensor::new(sizes, entries),
        _ => Tensor::new(sizes, &entries.iter().map(|entry| entry.re as i32).collect::<Vec<_>>()),
    }
    .unwrap()
}

fn entries(tensor: &Tensor) -> Vec<Z> {
    fn widen<T: Scalar + hlolift::Element>(tensor: &Tensor) -> Vec<Z> {
        tensor.values::<T>().unwrap().iter().map(|entry| entry.widen()).collect()
    }
    match tensor.element() {
        F32 => widen::<f32>(tensor),
        F64 => widen::<f64>(tensor),
        C64 => widen::<hlolift::Complex32>(tensor),
        C128 => widen::<Z>(tensor),
        _ => tensor.values::<i32>().unwrap().iter().map(|&entry| f64::from(entry).into()).collect(),
    }
}

/// The routines that leave no choice in their results.
fn direct_routines() -> Vec<(&'static str, Lapack)> {
    let solve =
        TriangularSolve { left_side: false, lower: true, unit_diagonal: false, transpose_a: Transposition::Adjoint };
    vec![
        ("getrf", Lapack::Getrf),
        ("potrf", Lapack::Potrf { lower: false }),
        ("trsm", Lapack::Trsm(solve)),
        ("gtsv", Lapack::Gtsv),
        ("tridiagonal_solve_perturbed_ffi", Lapack::GtsvPerturbed),
        ("geqrf", Lapack::Geqrf),
        ("geqp3", Lapack::Geqp3),
        ("orgqr/ungqr", Lapack::Orgqr),
        ("ormqr/unmqr", Lapack::Ormqr { left: true, transpose: true }),
        ("gehrd", Lapack::Gehrd),
        ("sytrd/hetrd", Lapack::Sytrd { lower: true }),
        ("sytrd/hetrd", Lapack::Sytrd { lower: false }),
        ("gesvd", Lapack::Gesdd { vectors: false, full: true }),
    ]
}

/// Well-conditioned operands, for the sizes of the rows, columns, reflectors and vectors.
fn operands(routine: &Routine, sides: [usize; 4], seed: u64) -> Vec<Dense> {
    let members = routine.routine.signature(routine.element).operands.into_iter().zip(4 * seed..);
    let operands = members.map(|(member, seed)| {
        let [rows, columns] = [0, 1].map(|axis| member.sides.get(axis).map_or(1, |&side: &Side| sides[side as usize]));
        let entries = random::<Z>((rows, columns), seed);
        match member.element {
            S32 => Dense::new((rows, columns), |i, _| f64::from(i == 2)),
            _ => entries.map(|i, j, x| x + f64::from(member.sides.len() == 2 && i == j) * 8.0),
        }
    });
    operands.collect()
}

#[test]
fn the_backends_agree_at_every_size() {
    for (element, (name, routine)) in
        [F64, C128].into_iter().flat_map(|it| direct_routines().into_iter().map(move |each| (it, each)))
    {
        let [jit, interpreter] = BACKENDS.map(|backend| Routine::new(name, routine, element, backend));
        let wide = (routine != Lapack::Orgqr).then_some([3, 5, 2, 1]);
        for sides in [[0, 0, 0, 2], [2, 0, 0, 0], [1, 1, 1, 1], [6, 4, 3, 2]].into_iter().chain(wide) {
            let batch: Vec<_> = (0..3).map(|seed| operands(&jit, sides, seed)).collect();
            let [found, expected] = [&jit, &interpreter].map(|it| it.try_run(&batch).unwrap().concat());
            for (found, expected) in found.iter().zip(&expected) {
                found.assert_within::<f64>(expected, 100.0 * expected.norm(), &format!("{name} {element} {sides:?}"));
            }
        }
    }
}

#[test]
fn sizes_that_do_not_fit_are_refused() {
    for (backend, (name, routine)) in
        BACKENDS.into_iter().flat_map(|it| direct_routines().into_iter().map(move |each| (it, each)))
    {
        let routine = Routine::new(name, routine, F32, backend);
        let mut operands = operands(&routine, [5, 4, 4, 5], 0);
        let is_free = operands.len() == 1 && operands[0].size == (5, 4);
        let last = operands.last_mut().unwrap();
        *last = Dense::identity((last.size.0 + 1, if last.size.1 == 1 { 1 } else { 7 }));
        match routine.try_run(&[operands]) {
            Ok(_) => assert!(is_free, "{name}"),
            Err(error) => assert!(error.to_string().contains(" must "), "{name}: {error}"),
        }
    }
}

fn check_factors<T: Scalar>(case: &str, [left, middle, right]: [&Dense; 3], expected: &Dense) {
    [left, right].iter().for_each(|basis| basis.assert_orthonormal::<T>(case));
    (left * &(middle * &right.adjoint())).assert_near::<T>(expected, case);
}

/// Checks every decomposition of some matrices by its residual.
fn check_decompositions<T: Scalar>(
    element: ElementType,
    backend: Backend,
    cases: impl Iterator<Item = (String, Dense)>,
) {
    let [qr, pivoted, form, hermitian, singular, schur, general] = [
        ("geqrf", Lapack::Geqrf),
        ("geqp3", Lapack::Geqp3),
        ("orgqr/ungqr", Lapack::Orgqr),
        ("syevd/heevd", Lapack::Syevd { lower: false, vectors: true }),
        ("gesdd", Lapack::Gesdd { vectors: true, full: false }),
        ("gees", Lapack::Gees { vectors: true }),
        ("geev", Lapack::Geev { left: true, right: true }),
    ]
    .map(|(name, routine)| Routine::new(name, routine, element, backend));
    for (case, a) in cases {
        let (size @ (n, _), case) = (a.size, format!("{case} on {backend:?}"));
        let check = |name: &str, left: &Dense, middle: &Dense, right: &Dense, expected: &Dense| {
            check_factors::<T>(&format!("{name} of {case}"), [left, middle, right], expected);
        };
        let (identity, diagonal) = (Dense::identity(size), |values: &Dense| Dense::diagonal(size, &values.data));
        let upper = |packed: &Dense| packed.masked(size, |i, j| i <= j);

        let it = qr.run(&[&a]);
        check("QR", &form.run(&[&it[0], &it[1]])[0], &upper(&it[0]), &identity, &a);
        let it = pivoted.run(&[&a, &Dense::new((n, 1), |_, _| 0.0)]);
        let order = Dense::new(size, |i, j| f64::from(it[1].data[j].re == i as f64 + 1.0));
        check("pivoted QR", &form.run(&[&it[0], &it[2]])[0], &upper(&it[0]), &order, &a);
        let it = hermitian.run(&[&a]);
        check("eigh", &it[0], &diagonal(&it[1]), &it[0], &a.hermitian());
        let it = singular.run(&[&a]);
        check("SVD", &it[2], &diagonal(&it[1]), &it[3].adjoint(), &a);

        let values =
            |parts: &[Dense]| parts[0].map(|i, _, x| if T::COMPLEX { x } else { x + Z::I * parts[1].at(i, 0) });
        let it = schur.run(&[&a]);
        let starts_pair = |j: usize| !T::COMPLEX && it[3].data[j].re > 0.0;
        check("Schur", &it[1], &it[0].masked(size, |i, j| i <= j || i == j + 1 && starts_pair(j)), &it[1], &a);
        assert!((0..n).all(|j| it[0].at(j, j) == it[2].data[j]), "{case}");
        let it = general.run(&[&a]);
        let ([.., left, right, _], values) = (&it[..], diagonal(&values(&it))) else { unreachable!() };
        for (vectors, a, values) in [(left, a.adjoint(), values.adjoint()), (right, a.clone(), values)] {
            (&a * vectors).assert_within::<T>(
                &(vectors * &values),
                a.norm() * vectors.norm(),
                &format!("eig of {case}"),
            );
            assert!(vectors.norm() > 0.99, "{case}");
        }
    }
    for (n, a) in not_finite::<T>().filter(|&(n, _)| n < 10) {
        for routine in [&hermitian, &singular, &schur, &general] {
            let results = routine.run(&[&Dense::of((n, n), &a)]);
            assert!(results[1].norm().is_nan() && results[results.len() - 1].norm() > 0.0);
        }
    }
}

fn small_families<T: Scalar>() -> impl Iterator<Item = (String, Dense)> {
    [2, 3, 8].into_iter().flat_map(|n| families::<T>((n, n)))
}

#[test]
fn real_families() {
    BACKENDS.into_iter().for_each(|backend| check_decompositions::<f64>(F64, backend, small_families::<f64>()));
}

#[test]
fn complex_families() {
    BACKENDS.into_iter().for_each(|backend| check_decompositions::<Z>(C128, backend, small_families::<Z>()));
}

/// These go in line, with a member of the batch in each lane.
fn check_across_lanes<T: Scalar>(element: ElementType, n: usize) {
    let [qr, form, hermitian, singular] = [
        ("geqrf", Lapack::Geqrf),
        ("orgqr", Lapack::Orgqr),
        ("syevd", Lapack::Syevd { lower: n == 3, vectors: true }),
        ("gesdd", Lapack::Gesdd { vectors: true, full: false }),
    ]
    .map(|(name, routine)| Routine::with_sides(name, routine, element, Backend::Jit, Dim::Fixed(n)));
    let (size, mut bad) = ((n, n), Dense::identity((n, n)));
    bad.data[n + 1] = f64::INFINITY.into();
    let cases: Vec<_> = families::<T>(size).collect();
    let run = |routine: &Routine, each: &dyn Fn(&Dense) -> Dense| {
        routine
            .try_run(
                &[&bad].into_iter().chain(cases.iter().map(|case| &case.1)).map(|a| vec![each(a)]).collect::<Vec<_>>(),
            )
            .unwrap()
    };
    let (factors, spectra, svds) =
        (run(&qr, &Dense::clone), run(&hermitian, &Dense::hermitian), run(&singular, &Dense::clone));
    for (results, info) in [(&spectra[0], 1.0), (&svds[0], -4.0)] {
        assert!(results[1].data.iter().all(|value| value.is_nan()) && results[results.len() - 1].data == [info.into()]);
    }
    let results = itertools::izip!(&factors, form.try_run(&factors).unwrap(), spectra, svds).skip(1);
    for ((case, a), (factors, q, eigen, svd)) in cases.iter().zip(results) {
        let (identity, diagonal) = (Dense::identity(size), |values: &Dense| Dense::diagonal(size, &values.data));
        check_factors::<T>(&format!("QR of {case}"), [&q[0], &factors[0].masked(size, |i, j| i <= j), &identity], a);
        check_factors::<T>(&format!("eigh of {case}"), [&eigen[0], &diagonal(&eigen[1]), &eigen[0]], &a.hermitian());
        check_factors::<T>(&format!("SVD of {case}"), [&svd[2], &diagonal(&svd[1]), &svd[3].adjoint()], a);
        assert!(eigen[1].data.is_sorted_by_key(|it| it.re) && svd[1].data.is_sorted_by_key(|it| -it.re), "{case}");
        assert!(svd[1].data[n - 1].re >= 0.0 && eigen[2].norm() + svd[4].norm() == 0.0, "{case}");
    }
}

#[test]
fn families_across_lanes() {
    for n in 2..=5 {
        check_across_lanes::<f32>(F32, n);
        check_across_lanes::<f64>(F64, n);
    }
}

/// What is left of these shrinks at each step, until it underflows.
#[test]
fn reflectors_survive_underflow() {
    let cases = || families::<f32>((24, 24)).filter(|(case, _)| case.starts_with('c') && !case.starts_with("cl"));
    BACKENDS.into_iter().for_each(|backend| check_decompositions::<f32>(F32, backend, cases()));
}

#[test]
fn an_infinite_pivot_is_positive() {
    for (element, backend) in [F32, C128].into_iter().flat_map(|element| BACKENDS.map(|backend| (element, backend))) {
        let potrf = Routine::new("potrf", Lapack::Potrf { lower: true }, element, backend);
        let with = |pivot: f64| potrf.run(&[&Dense::of((2, 2), &[pivot, 0.0, 3.0, 4.0])]);
        assert_eq!(
            with(f64::INFINITY),
            [Dense::of((2, 2), &[f64::INFINITY, 0.0, 0.0, 2.0]), Dense::of((1, 1), &[0.0])]
        );
        assert_eq!([f64::NAN, f64::NEG_INFINITY].map(|pivot| with(pivot)[1].at(0, 0).re), [1.0; 2]);
    }
}

#[test]
fn a_singular_tridiagonal_system_is_perturbed() {
    for backend in BACKENDS {
        let solve = Routine::new("tridiagonal_solve_perturbed_ffi", Lapack::GtsvPerturbed, F32, backend);
        let [ones, b] = [[1.0, 1.0], [0.0, 1.0]].map(|entries| Dense::of((2, 1), &entries));
        assert_eq!(solve.run(&[&ones, &ones, &ones, &b])[0].to::<f32>(), [-1.0 / f32::EPSILON, 1.0 / f32::EPSILON]);
    }
}

/// The figure is enough on any number of threads, which change no result.
#[test]
fn the_reported_memory_is_enough() {
    for (batch, n) in [(500, 3), (3, 40), (1, 210)] {
        let (matrix, layout) = (format!("f64[{batch},{n},{n}]"), "{1,2,0}");
        let call = |name: &str, results: &str, config: &str| {
            format!(
                "{name} = ({matrix}{layout}, {results}) custom-call(a), custom_call_target=\"lapack_d{name}_ffi\",
                 operand_layout_constraints={{{matrix}{layout}}}, backend_config={{{config}}}"
            )
        };
        let (vector, info) = (format!("f64[{batch},{n}]"), format!("s32[{batch}]"));
        let calls = [
            ("getrf", format!("s32[{batch},{n}], {info}"), ""),
            ("syevd", format!("{vector}, {info}"), "mode = 86 : ui8, uplo = 76 : ui8"),
        ];
        let a = random::<f64>((batch * n, n), 0).to::<f64>();
        for (name, results, config) in &calls[..if n < 100 { 2 } else { 1 }] {
            let program =
                Program::parse(&format!("main {{ a = {matrix} parameter(0) {} }}", call(name, results, config)))
                    .unwrap();
            let [alone, shared] = [1, 4].map(|threads| {
                let compile = |options: Options| program.clone().compile(&options.threads(threads)).unwrap();
                let enough = compile(Options::new()).memory_bytes().unwrap();
                assert!(enough < 8 * a.len() * 8 + threads * (1 << 20), "{name}: {enough}");
                let run =
                    |limit| compile(Options::new().memory_limit(limit)).run(&[TensorView::new(&[batch, n, n], &a)?]);
                assert_eq!(run(a.len() * 8 + 100).unwrap_err().kind(), hlolift::ErrorKind::OutOfMemory);
                entries(&run(enough).unwrap()[0])
            });
            assert_eq!(alone, shared, "{name}");
        }
    }
}

/// JAX declares a square U even for singular values alone, which would be 12 GB here.
#[test]
fn vectors_that_are_not_computed_take_no_memory() {
    let text = "main { a = f64[40000,2] parameter(0)
        y = (f64[40000,2]{0,1}, f64[2], f64[40000,40000]{0,1}, f64[2,2]{0,1}, s32[]) custom-call(a),
          custom_call_target=\"lapack_dgesdd_ffi\", operand_layout_constraints={f64[40000,2]{0,1}},
          backend_config={mode = 78 : ui8}
        s = get-tuple-element(y), index=1 }";
    let program = Program::parse(text).unwrap().compile(&Options::new().memory_limit(4 * 640_000)).unwrap();
    let results = program.run(&[TensorView::new(&[40_000, 2], &[3.0, 4.0].repeat(40_000)).unwrap()]).unwrap();
    Dense::of((2, 1), &entries(&results[0])).assert_within::<f64>(&Dense::of((2, 1), &[1000.0, 0.0]), 1e5, "tall");
}

#[test]
fn a_sparse_product_takes_empty_rows_and_padding() {
    let (values, starts, columns) = ([1, 2, 3, 9], [0_i64, 0, 2, 2, 3], [0_i64, 2, 1, 3]);
    for (stored, rows, width, backend) in [("4", "5", ",2"), ("4", "5", ""), ("s", "r", ",k"), ("s", "r", "")]
        .into_iter()
        .flat_map(|(stored, rows, width)| BACKENDS.map(|backend| (stored, rows, width, backend)))
    {
        let text = format!(
            "main {{ v = s32[{stored}] parameter(0)  s = s64[{rows}] parameter(1)  c = s64[{stored}] parameter(2)
                     x = s32[3{width}] parameter(3)
                     y = custom-call(v, s, c, x), custom_call_target=\"cpu_csr_sparse_dense_ffi\" }}"
        );
        let program =
            Program::parse(&text).unwrap().compile(&Options::new().backend(backend).guard_pages(true)).unwrap();
        let (dense, expected): (_, &[i32]) = match width {
            "" => (TensorView::vector(&[1, 10, 100]), &[0, 201, 0, 30]),
            _ => (TensorView::new(&[3, 2], &[1, 2, 10, 20, 100, 200]).unwrap(), &[0, 0, 201, 402, 0, 0, 30, 60]),
        };
        let sparse = [TensorView::vector(&values), TensorView::vector(&starts), TensorView::vector(&columns)];
        assert_eq!(program.run(&[&sparse[..], &[dense]].concat()).unwrap()[0].values::<i32>().unwrap(), expected);
    }
}
