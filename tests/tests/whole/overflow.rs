//! Integers that leave their type on the way to a result, in the kinds of program on which XLA differs.

use hlolift::{Backend, Options, Program, TensorView};

#[track_caller]
fn assert_gives(text: &str, argument: &[i32], expected: &[i32]) {
    for backend in [Backend::Jit, Backend::Interpreter] {
        let executable = Program::parse(text).unwrap().compile(&Options::new().backend(backend)).unwrap();
        let results = executable.run(&[TensorView::vector(argument)]).unwrap();
        assert_eq!(results[0].values::<i32>().unwrap(), expected, "on {backend:?}");
    }
}

#[test]
fn a_square_may_be_negative() {
    let text = "main { x = s32[2] parameter(0)  square = s32[2] multiply(x, x)  size = s32[2] abs(square) }";
    assert_gives(text, &[3, 50_000], &[9, 1_794_967_296]);
}

#[test]
fn a_convolution_wraps() {
    let text =
        "main { x = s32[3] parameter(0)  image = s32[1,3,1] reshape(x)  kernel = s32[2,1,1] constant({{{4}}, {{4}}})
                       y = s32[1,2,1] convolution(image, kernel), window={size=2}, dim_labels=b0f_0io->b0f }";
    assert_gives(text, &[i32::MIN, 49, 1], &[196, 200]);
}

#[test]
fn the_last_start_of_a_scatter_need_not_fit_the_type_of_its_indices() {
    let text = "add { a = s32[] parameter(0)  b = s32[] parameter(1)  sum = s32[] add(a, b) }
                ENTRY main { x = s32[130] parameter(0)  start = s8[1,1] constant({{1}})
                    update = s32[1,2] constant({{5, 6}})
                    y = s32[130] scatter(x, start, update), update_window_dims={1}, inserted_window_dims={},
                        scatter_dims_to_operand_dims={0}, index_vector_dim=1, to_apply=add
                    first = s32[4] slice(y), slice={[0:4]} }";
    assert_gives(text, &[1; 130], &[1, 6, 7, 1]);
}
