//! XLA's bounded sizes and TensorFlow's windows over them, against the same ops on arrays of the real sizes.

use hlolift::{Backend, Options, Program, Tensor, TensorView};

const PRELUDE: &str = "
    sum { a = f32[] parameter(0)  b = f32[] parameter(1)  c = add(a, b) }
    max { a = f32[] parameter(0)  b = f32[] parameter(1)  c = maximum(a, b) }
    keep { a = f32[] parameter(0)  b = f32[] parameter(1)  c = compare(a, b), direction=GE }
    less { a = f32[] parameter(0)  b = f32[] parameter(1)  c = f32[] parameter(2)  d = f32[] parameter(3)
           e = compare(a, b), direction=LT }";

/// Runs instructions that may use `n`, an `s32[]`, and a zero. Both backends must agree.
#[track_caller]
fn run(body: &str, n: i32) -> Vec<Tensor> {
    let text = format!("{PRELUDE}\nENTRY main {{ n = s32[] parameter(0)  zero = f32[] constant(0)\n{body} }}");
    let program = Program::parse(&text).unwrap_or_else(|error| panic!("{error}"));
    let [native, interpreted] = [Backend::Jit, Backend::Interpreter].map(|backend| {
        let executable = program.clone().compile(&Options::new().backend(backend).guard_pages(true)).unwrap();
        executable.run(&[TensorView::new(&[], &[n]).unwrap()]).unwrap_or_else(|error| panic!("{error}"))
    });
    assert!(native == interpreted, "{text}");
    native
}

/// `x` is the first three of `full`, which is 1, 2, 3, 4.
#[track_caller]
fn assert_gives(body: &str, expected: &str) {
    let arrays = "full = f32[4] constant({1, 2, 3, 4})  x = f32[<=4] set-dimension-size(full, n), dimensions={0}";
    let results = run(&format!("{arrays}\n{body}"), 3);
    let results: Vec<_> = results.iter().map(|result| result.view().to_literal().to_string()).collect();
    assert_eq!(results.join(", "), expected);
}

#[test]
fn a_fixed_operand_takes_the_size_of_a_bounded_one() {
    assert_gives("y = f32[<=4] multiply(full, x)", "f32[3] {1, 4, 9}");
    assert_gives("y = f32[4] add(full, x)  z = f32[4] negate(y)", "f32[3] {-2, -4, -6}");
    assert_gives("p = compare(full, full), direction=EQ  y = select(p, x, full)", "f32[3] {1, 2, 3}");
    assert_gives("y = dot(full, x), lhs_contracting_dims={0}, rhs_contracting_dims={0}", "f32[] 14");
    assert_gives(
        "m = negate(full)  y = sort(m, x), dimensions={0}, to_apply=less",
        "f32[3] {-3, -2, -1}, f32[3] {3, 2, 1}",
    );
    assert_gives(
        "a = f32[1,4] reshape(full)  b = f32[1,4] broadcast(x), dimensions={1}  y = concatenate(a, b), dimensions={0}",
        "f32[2,3] {{1, 2, 3}, {1, 2, 3}}",
    );
    assert_gives("m = negate(full)  i = s32[] constant(0)  y = dynamic-update-slice(x, m, i)", "f32[3] {-1, -2, -3}");
    let written = |shape| format!("m = negate(x)  i = s32[] constant(0)  y = {shape} dynamic-update-slice(full, m, i)");
    assert_gives(&written("f32[4]"), "f32[4] {-1, -2, -3, 4}");
    assert_gives(&written("f32[<=4]"), "f32[3] {-1, -2, -3}");
    assert_gives(
        "i = s32[4,1] constant({{0}, {1}, {0}, {1}})  start = f32[2] constant({0, 0})
         y = scatter(start, i, x), update_window_dims={}, inserted_window_dims={0}, scatter_dims_to_operand_dims={0},
             index_vector_dim=1, to_apply=sum",
        "f32[2] {4, 2}",
    );
    assert_gives(
        "dy = f32[3] constant({10, 20, 30})  y = select-and-scatter(x, dy, zero), window={size=2}, select=keep, scatter=sum",
        "f32[3] {0, 10, 20}",
    );
}

#[test]
fn a_transform_takes_an_axis_that_fills_its_bound() {
    let rows = "rows = f32[<=4,2] broadcast(x), dimensions={0}  two = s32[] constant(2)
        y = f32[<=4,<=2] set-dimension-size(rows, two), dimensions={1}
        z = c64[<=4,2] fft(y), fft_type=RFFT, fft_length={2}  w = real(z)";
    assert_gives(rows, "f32[3,2] {{2, 0}, {4, 0}, {6, 0}}");
}

#[test]
fn a_bounded_size_of_one_does_not_stretch_to_its_bound() {
    let body =
        "full = f32[4] constant({1, 2, 3, 4})  x = set-dimension-size(full, n), dimensions={0}  y = add(x, full)";
    assert_eq!(run(body, 1)[0].values::<f32>().unwrap(), [2.0]);
}

#[test]
fn a_slice_to_the_bound_keeps_the_size() {
    assert_gives("y = f32[4] slice(x), slice={[0:4]}", "f32[3] {1, 2, 3}");
    assert_gives("y = f32[<=3] slice(x), slice={[1:4]}", "f32[2] {2, 3}");
    assert_gives("y = f32[<=2] slice(x), slice={[1:4:2]}", "f32[1] {2}");
    assert_gives("y = f32[<=2] slice(x), slice={[0:2]}", "f32[2] {1, 2}");
    assert_gives("y = f32[<=4] dynamic-slice(x, n), dynamic_slice_sizes={4}", "f32[3] {1, 2, 3}");
    assert_gives(
        "rows = f32[2,<=4] broadcast(x), dimensions={1}  i = s32[1] constant({1})
         y = gather(rows, i), offset_dims={1}, collapsed_slice_dims={0}, start_index_map={0}, index_vector_dim=1,
             slice_sizes={1,4}",
        "f32[1,3] {{1, 2, 3}}",
    );
}

#[test]
fn a_reshape_follows_the_bounds() {
    let square = "wide = f32[<=4,2,4] broadcast(x), dimensions={0}  two = s32[] constant(2)
                  square = f32[<=4,2,<=4] set-dimension-size(wide, two), dimensions={2}";
    assert_gives(
        &format!("{square}  y = f32[<=4,<=8] reshape(square)"),
        "f32[3,4] {{1, 1, 1, 1}, {2, 2, 2, 2}, {3, 3, 3, 3}}",
    );
    assert_gives(
        &format!("{square}  y = f32[<=8,1,<=4] reshape(square)  z = reduce(y, zero), dimensions={{1,2}}, to_apply=sum"),
        "f32[6] {2, 2, 4, 4, 6, 6}",
    );
}

#[test]
fn an_array_is_padded_to_its_bounds_and_cut_again() {
    let pad = r#"padded = (f32[4], s32[]) custom-call(x), custom_call_target="PadToStatic""#;
    assert_gives(pad, "f32[4] {1, 2, 3, 0}, s32[] 3");
    assert_gives(r#"y = f32[<=4] custom-call(full, n), custom_call_target="SliceToDynamic""#, "f32[3] {1, 2, 3}");
}

/// An `f32[2,SIZE,4]` and a kernel of three taps from two groups of two features to six, all whole numbers.
const IMAGE: &str = "
    count = f32[88] iota(), iota_dimension=0  seven = f32[] constant(7)  mixed = multiply(count, count)
    small = remainder(mixed, seven)  full = f32[2,11,4] reshape(small)
    some = f32[36] slice(small), slice={[5:41]}  kernel = f32[3,2,6] reshape(some)";

#[test]
fn tensorflows_convolutions_are_those_of_the_real_size() {
    for (padding, outputs, n) in [("SAME", 6, 11), ("SAME", 6, 8), ("SAME", 6, 1), ("VALID", 5, 8), ("VALID", 5, 3)] {
        let target = |name| format!(r#"padding_type=PADDING_{padding}, custom_call_target="DynamicConvolution{name}""#);
        let (forward, input_grad, kernel_grad) = (target("Forward"), target("InputGrad"), target("KernelGrad"));
        let bounded = format!(
            "{IMAGE}  x = f32[2,<=11,4] set-dimension-size(full, n), dimensions={{1}}
             y = f32[2,<={outputs},6] custom-call(x, kernel), window={{size=3 stride=2 pad=1_1}}, dim_labels=b0f_0io->b0f,
                 feature_group_count=2, {forward}
             two = s32[1] constant({{2}})  four = s32[1] constant({{4}})  length = s32[1] reshape(n)
             sizes = concatenate(two, length, four), dimensions={{0}}
             groups = f32[3,2,2,3] reshape(kernel)  moved = transpose(groups), dimensions={{0,2,1,3}}
             joined = f32[3,4,3] reshape(moved)  back = reverse(joined), dimensions={{0}}
             dx = f32[2,<=11,4] custom-call(sizes, y, back), window={{size=3 pad=1_1 lhs_dilate=2}},
                 dim_labels=b0f_0oi->b0f, feature_group_count=2, {input_grad}
             dk = f32[3,2,6] custom-call(x, y), window={{size={outputs} pad=1_1 rhs_dilate=2}}, dim_labels=f0b_i0o->0bf,
                 batch_group_count=2, {kernel_grad}
             out = tuple(y, dx, dk)"
        );
        let window = format!(
            "window={{size=3 stride=2 pad={}}}, dim_labels=b0f_0io->b0f, feature_group_count=2",
            padding.to_lowercase()
        );
        let plain = format!(
            "{IMAGE}  x = slice(full), slice={{[0:2], [0:{n}], [0:4]}}  y = convolution(x, kernel), {window}
             dx = convolution-input-grad(x, kernel, y), {window}  dk = convolution-kernel-grad(x, kernel, y), {window}
             out = tuple(y, dx, dk)"
        );
        assert!(run(&bounded, n) == run(&plain, n), "{padding} at {n}");
    }
}

#[test]
fn tensorflows_pooling_is_that_of_the_real_size() {
    let bounded = format!(
        r#"{IMAGE}  x = f32[2,<=11,4] set-dimension-size(full, n), dimensions={{1}}
           y = f32[2,<=4,4] custom-call(x, zero), window={{size=1x3x1 stride=1x3x1 pad=0_0x0_1x0_0}},
               custom_call_target="DynamicReduceWindowSamePadding", called_computations={{max}}
           dx = f32[2,<=11,4] custom-call(x, y, zero), window={{size=1x3x1 stride=1x3x1 pad=0_0x0_1x0_0}},
               custom_call_target="DynamicSelectAndScatterSamePadding", called_computations={{keep, sum}}
           out = tuple(y, dx)"#
    );
    for n in [11, 7, 6, 1] {
        let window = "window={size=1x3x1 stride=1x3x1 pad=same}";
        let plain = format!(
            "{IMAGE}  x = slice(full), slice={{[0:2], [0:{n}], [0:4]}}  y = reduce-window(x, zero), {window}, to_apply=max
             dx = select-and-scatter(x, y, zero), {window}, select=keep, scatter=sum  out = tuple(y, dx)"
        );
        assert!(run(&bounded, n) == run(&plain, n), "at {n}");
    }
}
