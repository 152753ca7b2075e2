use crate::{check, check_close};

const MATRIX: &str = "f32[2,3] {{1, 2, 3}, {4, 5, 6}}";

#[test]
fn movement() {
    check("transpose(a), dimensions={1,0}", &[MATRIX], &["f32[3,2] {{1, 4}, {2, 5}, {3, 6}}"]);
    check("reverse(a), dimensions={1}", &[MATRIX], &["f32[2,3] {{3, 2, 1}, {6, 5, 4}}"]);
    check("slice(a), slice={[1:2], [0:3:2]}", &[MATRIX], &["f32[1,2] {{4, 6}}"]);
    check(
        "concatenate(a, b), dimensions={1}",
        &["s8[2,1] {{1}, {2}}", "s8[2,1] {{3}, {4}}"],
        &["s8[2,2] {{1, 3}, {2, 4}}"],
    );
    check("pad(a, b), padding=-2_1_2", &["f32[3] {1, 2, 3}", "f32[] 9"], &["f32[6] {9, 2, 9, 9, 3, 9}"]);
    check("f32[3,2]{0,1} bitcast(a)", &[MATRIX], &["f32[3,2] {{1, 4}, {2, 5}, {3, 6}}"]);
    check("add(a, b)", &["s8[2,1] {{10}, {20}}", "s8[2] {1, 2}"], &["s8[2,2] {{11, 12}, {21, 22}}"]);
}

#[test]
fn starts_are_clamped() {
    let operands = [MATRIX, "s64[] -5", "s64[] 9223372036854775807"];
    check("dynamic-slice(a, b, c), dynamic_slice_sizes={1,2}", &operands, &["f32[1,2] {{2, 3}}"]);
    let operands = ["s8[3] {1, 2, 3}", "s8[2] {8, 9}", "u8[] 255"];
    check("dynamic-update-slice(a, b, c)  z = tuple(y, a)", &operands, &["s8[3] {1, 8, 9}", operands[0]]);
}

#[test]
fn gather_pairs_batches() {
    let gather = "gather(a, b), offset_dims={}, collapsed_slice_dims={1}, start_index_map={1}, \
        operand_batching_dims={0}, start_indices_batching_dims={1}, index_vector_dim=2, slice_sizes={1,1}";
    check(gather, &[MATRIX, "s32[2,2] {{2, -1}, {1, 7}}"], &["f32[2,2] {{3, 4}, {2, 6}}"]);
}

#[test]
fn scatter_skips_a_window_that_is_partly_outside() {
    let scatter = "scatter(a, b, c), update_window_dims={1}, inserted_window_dims={}, \
        scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=sum";
    let operands = ["f32[3] {0, 0, 0}", "s32[4] {0, 2, 1, -1}", "f32[4,2] {{1, 2}, {4, 8}, {16, 32}, {64, 128}}"];
    check(scatter, &operands, &["f32[3] {1, 18, 32}"]);
}

#[test]
fn an_initial_value_enters_once() {
    check("reduce(a, b), dimensions={0}, to_apply=sum", &[MATRIX, "f32[] 100"], &["f32[3] {105, 107, 109}"]);
    check(
        "reduce-window(a, b), window={size=2 pad=1_1 lhs_dilate=3}, to_apply=sum",
        &["f32[3] {1, 2, 4}", "f32[] 100"],
        &["f32[8] {101, 101, 100, 102, 102, 100, 104, 104}"],
    );
}

#[test]
fn same_padding_puts_the_odd_element_last() {
    let operands = ["f32[4] {1, 2, 4, 8}", "f32[] 0"];
    check("reduce-window(a, b), window={size=3 stride=2 pad=same}, to_apply=sum", &operands, &["f32[2] {7, 12}"]);
}

#[test]
fn padding_is_never_selected() {
    check(
        "select-and-scatter(a, b, c), window={size=2 pad=2_0}, select=keep, scatter=sum",
        &["f32[3] {-1, -1, 5}", "f32[4] {1, 2, 4, 8}", "f32[] 100"],
        &["f32[3] {106, 100, 108}"],
    );
}

#[test]
fn top_k_is_stable_in_the_total_order() {
    let expected = ["f32[5] {nan, 1, 1, 0, -0}", "s32[5] {2, 4, 5, 1, 0}"];
    check("topk(a), k=5, largest=true", &["f32[6] {-0, 0, nan, -nan, 1, 1}"], &expected);
    check("sort(a), dimensions={0}, to_apply=keep", &[MATRIX], &["f32[2,3] {{4, 5, 6}, {1, 2, 3}}"]);
}

#[test]
fn convolution_and_its_gradients() {
    let attributes = "window={size=2 stride=2 pad=1_0}, dim_labels=bf0_oi0->bf0";
    let operands = ["s32[1,1,3] {{{1, 2, 3}}}", "s32[1,1,2] {{{10, 100}}}", "s32[1,1,2] {{{1, 2}}}"];
    check(&format!("convolution(a, b), {attributes}"), &operands, &["s32[1,1,2] {{{100, 320}}}"]);
    check(&format!("convolution-input-grad(a, b, c), {attributes}"), &operands, &["s32[1,1,3] {{{100, 20, 200}}}"]);
    check(&format!("convolution-kernel-grad(a, b, c), {attributes}"), &operands, &["s32[1,1,2] {{{4, 7}}}"]);
}

#[test]
fn tiles_and_grids() {
    check("tile(a), reps={2}", &["s8[2] {1, 2}"], &["s8[4] {1, 2, 1, 2}"]);
    check("tile-grad(a, b), reps={2}", &["s8[4] {1, 2, 4, 8}", "s8[2] {0, 0}"], &["s8[2] {5, 10}"]);
    check("broadcast-grad(a, b)", &[MATRIX, "f32[2,1] {{0}, {0}}"], &["f32[2,1] {{6}, {15}}"]);
    check("meshgrid(a, b), indexing=xy", &["s8[2] {1, 2}", "s8[] 7"], &["s8[1,2] {{1, 2}}", "s8[1,2] {{7, 7}}"]);
    let operands = [MATRIX, MATRIX, "f32[2] {0, 0}", "f32[3] {0, 0, 0}"];
    check("meshgrid-grad(a, b, c, d)", &operands, &["f32[2] {6, 15}", "f32[3] {5, 7, 9}"]);
}

#[test]
fn fourier_transforms() {
    let (signal, spectrum) = ("f64[4] {1, 2, 3, 4}", "c128[3] {(10, 0), (-2, 2), (-2, 0)}");
    check_close("fft(a), fft_type=RFFT, fft_length={4}", &[signal], &[spectrum]);
    check_close("fft(a), fft_type=IRFFT, fft_length={4}", &[spectrum], &[signal]);
    let image = ["f64[2,3] {{1, -2, 3}, {5, 7, 11}}"];
    check_close(
        "fft(a), fft_type=RFFT, fft_length={2,3}  z = fft(y), fft_type=IRFFT, fft_length={2,3}",
        &image,
        &image,
    );
}

#[test]
fn batch_norm() {
    check_close(
        "batch-norm-training(a, b, c), epsilon=0, feature_index=0",
        &["f64[1,2] {{1, 5}}", "f64[1] {3}", "f64[1] {10}"],
        &["f64[1,2] {{7, 13}}", "f64[1] {3}", "f64[1] {4}"],
    );
}
