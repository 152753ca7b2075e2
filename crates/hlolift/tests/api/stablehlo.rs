//! The values of the StableHLO ops that the importer writes as several instructions.

use hlolift::{Backend, ErrorKind, Mismatch, Options, Program, Result, Tensor, TensorView};

/// The results on each backend. The interpreter runs the program as it prints.
fn on_both(text: &str, arguments: &[TensorView]) -> [Result<Vec<Tensor>>; 2] {
    let program = Program::parse(text).unwrap_or_else(|error| panic!("{error}"));
    let printed = Program::parse(&program.to_string()).unwrap();
    [(program, Backend::Jit), (printed, Backend::Interpreter)]
        .map(|(program, backend)| program.compile(&Options::new().backend(backend)).unwrap().run(arguments))
}

fn assert_gives(text: &str, arguments: &[TensorView], sizes: &[usize], values: &[i32]) {
    for results in on_both(text, arguments) {
        let results = results.unwrap();
        assert_eq!((results[0].sizes(), results[0].values::<i32>().unwrap()), (sizes, values), "{text}");
    }
}

const MATRIX: [i32; 12] = [0, 1, 2, 3, 10, 11, 12, 13, 20, 21, 22, 23];

#[test]
fn a_dynamic_gather_moves_whole_slices_into_range() {
    let gather = |numbers: &str, result: &str| {
        format!(
            r#"func.func @main(%x: tensor<?x?xi32>, %at: tensor<2x1xi8>, %sizes: tensor<2xi64>) -> {result} {{
              %y = "stablehlo.dynamic_gather"(%x, %at, %sizes) {{
                dimension_numbers = #stablehlo.gather<{numbers}, index_vector_dim = 1>
              }} : (tensor<?x?xi32>, tensor<2x1xi8>, tensor<2xi64>) -> {result}
              return %y : {result}
            }}"#
        )
    };
    let arguments = |sizes| {
        [
            TensorView::new(&[3, 4], &MATRIX).unwrap(),
            TensorView::new(&[2, 1], &[9_i8, -1]).unwrap(),
            TensorView::vector(sizes),
        ]
    };
    let rows = gather("offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0]", "tensor<2x?xi32>");
    assert_gives(&rows, &arguments(&[1_i64, 3]), &[2, 3], &[20, 21, 22, 0, 1, 2]);
    let blocks = gather("offset_dims = [0, 2], start_index_map = [1]", "tensor<?x2x?xi32>");
    assert_gives(&blocks, &arguments(&[2, 2]), &[2, 2, 2], &[2, 3, 0, 1, 12, 13, 10, 11]);
    assert_gives(&blocks, &arguments(&[2, 0]), &[2, 2, 0], &[]);
    for sizes in [&[4, 2], &[2, 5]] {
        assert!(on_both(&blocks, &arguments(sizes)).iter().all(Result::is_err), "{sizes:?}");
    }
}

#[test]
fn a_dynamic_gather_of_one_slice_is_moved_into_range_too() {
    let text = r#"func.func @main(%x: tensor<?x?xi32>, %at: tensor<2xi8>, %sizes: tensor<2xi64>) -> tensor<?xi32> {
      %y = "stablehlo.dynamic_gather"(%x, %at, %sizes) {
        dimension_numbers = #stablehlo.gather<offset_dims = [0], collapsed_slice_dims = [0], start_index_map = [1, 0]>
      } : (tensor<?x?xi32>, tensor<2xi8>, tensor<2xi64>) -> tensor<?xi32>
      return %y : tensor<?xi32>
    }"#;
    let arguments =
        |sizes| [TensorView::new(&[3, 4], &MATRIX).unwrap(), TensorView::vector(&[9_i8, 1]), TensorView::vector(sizes)];
    assert_gives(text, &arguments(&[1_i64, 3]), &[3], &[11, 12, 13]);
    assert!(on_both(text, &arguments(&[1, 5])).iter().all(Result::is_err));
}

#[test]
fn the_older_ops() {
    let check = |op: &str, result: &str, sizes: &[usize], values: &[i32]| {
        let text = format!(
            "func.func @main(%x: tensor<3x4xi32>, %v: tensor<3xi32>) -> tensor<{result}> {{
              %y = {op} -> tensor<{result}>  return %y : tensor<{result}> }}"
        );
        let text = text.replace('X', "tensor<3x4xi32>").replace('V', "tensor<3xi32>");
        assert_gives(
            &text,
            &[TensorView::new(&[3, 4], &MATRIX).unwrap(), TensorView::vector(&[2, 0, 1])],
            sizes,
            values,
        );
    };
    let einsum = |equation| format!(r#""stablehlo.einsum"(%x, %v) {{einsum_config = "{equation}"}} : (X, V)"#);
    check(&einsum("ab,a->b"), "4xi32", &[4], &[20, 23, 26, 29]);
    check(&einsum("ab,a->a"), "3xi32", &[3], &[12, 0, 86]);
    check(r#""stablehlo.unary_einsum"(%x) {einsum_config = "ab->b"} : (X)"#, "4xi32", &[4], &[30, 33, 36, 39]);
    check(r#""stablehlo.dot"(%v, %x) : (V, X)"#, "4xi32", &[4], &[20, 23, 26, 29]);
    check(
        r#""stablehlo.broadcast"(%v) {broadcast_sizes = array<i64: 2>} : (V)"#,
        "2x3xi32",
        &[2, 3],
        &[2, 0, 1, 2, 0, 1],
    );
    let select =
        |batch| format!(r#""stablehlo.torch_index_select"(%x, %v) {{dim = 1, batch_dims = {batch}}} : (X, V)"#);
    check(&select(0), "3x3xi32", &[3, 3], &[2, 0, 1, 12, 10, 11, 22, 20, 21]);
    check(&select(1), "3xi32", &[3], &[2, 10, 21]);
    let add = r#""chlo.broadcast_add"(%x, %v) {broadcast_dimensions = array<i64: 0>} : (X, V)"#;
    check(add, "3x4xi32", &[3, 4], &[2, 3, 4, 5, 10, 11, 12, 13, 21, 22, 23, 24]);
}

#[test]
fn an_assertion_refuses_a_call_in_its_own_words() {
    let text = r#"func.func public @main(%x: tensor<?xi32>, %y: tensor<?xi32>) -> tensor<?xi32> {
          %b = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xi32>) -> tensor<i32>
          %c = stablehlo.get_dimension_size %y, dim = 0 : (tensor<?xi32>) -> tensor<i32>
          %two = stablehlo.constant dense<2> : tensor<i32>
          %long = stablehlo.compare GE, %b, %two : (tensor<i32>, tensor<i32>) -> tensor<i1>
          stablehlo.custom_call @shape_assertion(%long, %b, %two) {error_message = "\22b\22 is {0}: {0} < {1} {2}"}
            : (tensor<i1>, tensor<i32>, tensor<i32>) -> () loc("model.py":7:1)
          %same = stablehlo.compare EQ, %c, %b : (tensor<i32>, tensor<i32>) -> tensor<i1>
          stablehlo.custom_call @shape_assertion(%same, %c, %b) {error_message = "{1} is not {0}"}
            : (tensor<i1>, tensor<i32>, tensor<i32>) -> ()
          %z = call @wrapped(%b, %x, %y) : (tensor<i32>, tensor<?xi32>, tensor<?xi32>) -> tensor<?xi32>
          return %z : tensor<?xi32>
        }
        func.func private @wrapped(%b: tensor<i32> {jax.global_constant = "b"}, %x: tensor<?xi32>, %y: tensor<?xi32>)
            -> tensor<?xi32> {
          %second = stablehlo.slice %x [1:2] : (tensor<?xi32>) -> tensor<1xi32>
          %z = stablehlo.concatenate %second, %y, dim = 0 : (tensor<1xi32>, tensor<?xi32>) -> tensor<?xi32>
          return %z : tensor<?xi32>
        }"#;
    let arguments = |x: usize, y: usize| [TensorView::vector(&MATRIX[..x]), TensorView::vector(&MATRIX[..y])];
    assert_gives(text, &arguments(2, 2), &[3], &[1, 0, 1]);

    let [native, interpreted] = on_both(text, &arguments(1, 1)).map(Result::unwrap_err);
    for error in [&native, &interpreted] {
        assert!(error.message().ends_with(r#""b" is 1: 1 < 2 {2} (from model.py:7)"#), "{error}");
    }
    assert_eq!(native.location().map(|location| location.line), Some(6));

    for error in on_both(text, &arguments(2, 3)).map(Result::unwrap_err) {
        assert_eq!(error.kind(), ErrorKind::Argument(Mismatch::Name));
        assert!(error.message().ends_with("2 is not 3"), "{error}");
    }
}

#[test]
fn random_bits_at_dynamic_sizes_are_those_at_static_ones() {
    for (algorithm, element) in [("THREE_FRY", "ui32"), ("THREE_FRY", "ui64"), ("PHILOX", "ui8")] {
        let program = |call: &str, sizes: &str, operands: &str| {
            let results = format!("(tensor<2xui64>, tensor<{sizes}x{element}>)");
            let text = format!(
                r#"func.func @main(%state: tensor<2xui64>, %sizes: tensor<3xi32>) -> {results} {{
                  %r:2 = {call} rng_algorithm = #stablehlo<rng_algorithm {algorithm}>}} : (tensor<2xui64>{operands}) -> {results}
                  "func.return"(%r#0, %r#1) : {results} -> ()
                }}"#
            );
            Program::parse(&text).unwrap()
        };
        let dynamic = program(
            "stablehlo.custom_call @stablehlo.dynamic_rng_bit_generator(%state, %sizes) {",
            "?x?x?",
            ", tensor<3xi32>",
        );
        let dynamic = [Backend::Jit, Backend::Interpreter]
            .map(|backend| dynamic.clone().compile(&Options::new().backend(backend)).unwrap());
        for sizes in [[2, 3, 4], [3, 4, 2], [3, 5, 5], [1, 1, 1], [5, 3, 1], [3, 0, 2]] {
            let fixed = program(
                r#""stablehlo.rng_bit_generator"(%state) {"#,
                &sizes.map(|size| size.to_string()).join("x"),
                "",
            );
            let arguments = [TensorView::vector(&[7, u64::MAX - 2]), TensorView::vector(&sizes)];
            let expected =
                fixed.compile(&Options::new().backend(Backend::Interpreter)).unwrap().run(&arguments).unwrap();
            for executable in &dynamic {
                assert_eq!(executable.run(&arguments).unwrap(), expected, "{algorithm} {element} {sizes:?}");
            }
        }
    }
}

/// The expected values are SciPy's.
#[test]
fn special_functions() {
    let check = |op: &str, operands: &[&[f64]], expected: &[f64]| {
        for (element, tolerance) in [("f64", 1e-13), ("f32", 4e-6)] {
            let (count, all) = (expected.len(), |each: &dyn Fn(usize) -> String, with| {
                Vec::from_iter((0..operands.len()).map(each)).join(with)
            });
            let (wide, narrow) = (format!("tensor<{count}xf64>"), format!("tensor<{count}x{element}>"));
            let text = format!(
                r#"func.func @main({}) -> {wide} {{ {}
                  %y = "chlo.{op}"({}) : ({}) -> {narrow}
                  %z = stablehlo.convert %y : ({narrow}) -> {wide}  return %z : {wide} }}"#,
                all(&|at| format!("%a{at}: {wide}"), ", "),
                all(&|at| format!("%b{at} = stablehlo.convert %a{at} : ({wide}) -> {narrow}"), "\n"),
                all(&|at| format!("%b{at}"), ", "),
                all(&|_| narrow.clone(), ", "),
            );
            for results in on_both(&text, &Vec::from_iter(operands.iter().map(|values| TensorView::vector(values)))) {
                for (&got, &wanted) in results.unwrap()[0].values::<f64>().unwrap().iter().zip(expected) {
                    let agrees =
                        got == wanted || (got / wanted - 1.0).abs() < tolerance || got.is_nan() && wanted.is_nan();
                    assert!(agrees, "{op} in {element} gives {got}, not {wanted}");
                }
            }
        }
    };
    const INFINITY: f64 = f64::INFINITY;
    check(
        "erfc",
        &[&[-3.0, 0.25, 0.5, 1.5, 4.5, 7.0, INFINITY]],
        &[
            1.9999779095030015,
            0.7236736098317631,
            0.4795001221869535,
            0.03389485352468927,
            1.9661604415428878e-10,
            4.183825607779414e-23,
            0.0,
        ],
    );
    check(
        "erf_inv",
        &[&[0.0, 9.5367431640625e-07, -0.375, 0.875, 0.9990234375, -1.0, 2.0]],
        &[0.0, 8.451718573121729e-07, -0.3456171147832066, 1.084787040069283, 2.3314677736219473, -INFINITY, f64::NAN],
    );
    check(
        "bessel_i1e",
        &[&[0.0, 0.125, -3.0, 20.0, 20.5, 1000.0]],
        &[
            0.0,
            0.05526385324160325,
            -0.19682671329730084,
            0.08750622218328867,
            0.08647411349408725,
            0.01261093025692863,
        ],
    );
    check(
        "zeta",
        &[&[2.5, 3.0, 20.0, 1.0, 0.5, 2.0], &[1.0, 0.25, 7.0, 1.0, 1.0, -2.5]],
        &[1.3414872572509176, 64.66386996876844, 1.3493973313343203e-17, INFINITY, f64::NAN, 9.539246644989124],
    );
    check(
        "polygamma",
        &[&[0.0, 1.0, 2.0, 5.0], &[3.5, 0.5, 2.0, 11.0]],
        &[1.103156640645243, 4.93480220054468, -0.4041138063191886, 0.0001859451621172682],
    );
}

#[test]
fn next_after_steps_through_zero() {
    let text = "func.func @main(%x: tensor<7xf32>, %y: tensor<7xf32>) -> tensor<7xi32> {
          %z = \"chlo.next_after\"(%x, %y) : (tensor<7xf32>, tensor<7xf32>) -> tensor<7xf32>
          %bits = stablehlo.bitcast_convert %z : (tensor<7xf32>) -> tensor<7xi32>
          return %bits : tensor<7xi32>
        }";
    let from = [1.0, 1.0, -1.0, 0.0, 0.0, 0.0_f32.next_up(), f32::INFINITY];
    let to = [2.0, -2.0, -2.0, -1.0, -0.0, -1.0, 0.0_f32];
    let next = [1_f32.next_up(), 1_f32.next_down(), (-1_f32).next_down(), 0_f32.next_down(), -0.0, 0.0, f32::MAX];
    assert_gives(
        text,
        &[TensorView::vector(&from), TensorView::vector(&to)],
        &[7],
        &next.map(|it| it.to_bits() as i32),
    );
}
