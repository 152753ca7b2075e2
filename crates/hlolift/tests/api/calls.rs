//! Arguments and outputs that fit, and ones that do not.

use hlolift::{ElementType, ErrorKind, Mismatch, Options, Output, Result, Tensor, TensorView};

use crate::executables;

const SHIFT: &str = "ENTRY main {
  x = f32[n,2] parameter(0)
  y = f32[n,2] parameter(1)
  flags = pred[<=3] parameter(2)
  sum = add(x, y)
  count = s32[] get-dimension-size(flags), dimensions={0}
  ROOT both = tuple(sum, count)
}";

fn zeros(element: ElementType, sizes: &[usize]) -> Tensor {
    Tensor::zeros(element, sizes).unwrap()
}

fn refusal<T>(outcome: Result<T>) -> String {
    outcome.map_or_else(|error| format!("{:?}: {error}\n", error.kind()), |_| "accepted\n".into())
}

#[test]
fn wrong_arguments_are_typed_errors() {
    let (floats, flags) = (|sizes| zeros(ElementType::F32, sizes), |count| zeros(ElementType::Pred, &[count]));
    let calls = [
        vec![floats(&[1, 2]), floats(&[1, 2]), flags(3)],
        vec![floats(&[1, 2])],
        vec![zeros(ElementType::F64, &[1, 2]), floats(&[1, 2]), flags(3)],
        vec![floats(&[2]), floats(&[1, 2]), flags(3)],
        vec![floats(&[1, 3]), floats(&[1, 2]), flags(3)],
        vec![floats(&[1, 2]), floats(&[1, 2]), flags(4)],
        vec![floats(&[1, 2]), floats(&[5, 2]), flags(3)],
    ];
    let [native, interpreted] = executables(SHIFT, &Options::new()).map(|executable| {
        let call =
            |arguments: &Vec<Tensor>| refusal(executable.run(&Vec::from_iter(arguments.iter().map(Tensor::view))));
        calls.iter().map(call).collect::<String>()
    });
    assert_eq!(native, interpreted);
    insta::assert_snapshot!(native, @"
    accepted
    Argument(Count): the program takes 3 arguments, but the call has 1
    Argument(Element): argument 0 (`x`) must be f32[n,2], but it is f64[1,2]
    Argument(Rank): argument 0 (`x`) must be f32[n,2], but it is f32[2]
    Argument(Size): argument 0 (`x`) must be f32[n,2], but it is f32[1,3]
    Argument(Bound): argument 2 (`flags`) must be pred[<=3], but it is pred[4]
    Argument(Name): the size `n` is 1 in argument 0 (`x`), but 5 in argument 1 (`y`)
    ");
}

#[test]
fn wrong_outputs_are_typed_errors() {
    let x = TensorView::new(&[2, 2], &[1.0_f32; 4]).unwrap();
    let arguments = [x.clone(), x, TensorView::vector(&[true])];
    let [native, interpreted] = executables(SHIFT, &Options::new()).map(|executable| {
        let call = |outputs: &mut [Output]| refusal(executable.run_into(&arguments, outputs));
        [
            call(&mut [Output::slice(&mut [0.0_f32; 9]), Output::scalar(&mut 0)]),
            call(&mut [Output::slice(&mut [0.0_f32; 4])]),
            call(&mut [Output::slice(&mut [0.0_f32; 3]), Output::scalar(&mut 0)]),
            call(&mut [Output::slice(&mut [0.0_f32; 4]), Output::scalar(&mut 0_u32)]),
            call(&mut [Output::slice(&mut [0.0_f32; 4]), Output::slice(&mut [0; 2])]),
            call(&mut [Output::shaped(&[3, 2], &mut [0.0_f32; 6]).unwrap(), Output::scalar(&mut 0)]),
        ]
        .concat()
    });
    assert_eq!(native, interpreted);
    insta::assert_snapshot!(native, @"
    accepted
    Output(Count): the program gives 2 results, but the call has 1
    Output(Length): result 0 is f32[n,2] with 4 elements, but its output is f32[3]
    Output(Element): result 1 is s32[], but its output is u32[1]
    Output(Length): result 1 is s32[], but its output is s32[2]
    Output(Size): result 0 is f32[2,2], but its output is f32[3,2]
    ");
}

#[test]
fn bytes_that_are_not_elements_are_refused() {
    let words = [0_u32; 2];
    let bytes: &[u8] = bytemuck::cast_slice(&words);
    let kind = |view: Result<TensorView>| view.unwrap_err().kind();
    assert_eq!(kind(TensorView::from_bytes(ElementType::F32, &[1], &bytes[1..5])), ErrorKind::Tensor(Mismatch::Layout));
    assert_eq!(kind(TensorView::new(&[1 << 32, 1 << 32], &[0_u8; 0])), ErrorKind::Tensor(Mismatch::Length));
}

#[test]
fn a_tensor_follows_its_result_from_call_to_call() {
    for executable in executables("main { x = s32[?] parameter(0)  y = tile(x), reps={2} }", &Options::new()) {
        let mut result = Tensor::scalar(true);
        for values in [&[1, 2, 3][..], &[], &[4], &[5; 100]] {
            executable.run_into(&[TensorView::vector(values)], &mut [Output::tensor(&mut result)]).unwrap();
            assert_eq!(result, Tensor::new(&[2 * values.len()], &values.repeat(2)).unwrap());
        }
    }
}

#[test]
fn memory_is_capped_and_the_next_call_is_unharmed() {
    let text = "less { a = f32[] parameter(0)  b = f32[] parameter(1)  c = compare(a, b), direction=LT }
                main { x = f32[?] parameter(0)  y = sort(x), dimensions={0}, to_apply=less }";
    for executable in executables(text, &Options::new().memory_limit(1 << 16)) {
        let error = executable.run(&[TensorView::vector(&vec![0.0_f32; 1 << 15])]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::OutOfMemory);
        let results = executable.run(&[TensorView::vector(&[2.0_f32, 1.0])]).unwrap();
        assert_eq!(results[0].values::<f32>().unwrap(), [1.0, 2.0]);
    }
}

#[test]
fn any_byte_but_zero_is_true() {
    let text = "ENTRY main {
      flags = pred[4] parameter(0)
      numbers = s32[4] convert(flags)
      opposite = not(flags)
      ROOT all = tuple(flags, numbers, opposite)
    }";
    let flags = TensorView::from_bytes(ElementType::Pred, &[4], &[0, 1, 2, 255]).unwrap();
    for executable in executables(text, &Options::new()) {
        let results = executable.run(std::slice::from_ref(&flags)).unwrap();
        assert_eq!(results[0].bytes(), [0, 1, 1, 1]);
        assert_eq!(results[1].values::<i32>().unwrap(), [0, 1, 1, 1]);
        assert_eq!(results[2].bytes(), [1, 0, 0, 0]);
    }
    assert_eq!(flags.to_literal().bytes(), [0, 1, 1, 1]);
    assert_eq!(flags.values::<bool>().unwrap_err().kind(), ErrorKind::Tensor(Mismatch::Layout));
}
