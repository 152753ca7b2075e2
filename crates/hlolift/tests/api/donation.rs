//! Results that take the place of arguments.

use hlolift::{ErrorKind, Mismatch, Options, Output, Program, Tensor, TensorView};
use itertools::Itertools;

use crate::executables;

/// Ways to make an `s32[N]` of two others, `a` and `b`, which read them in different orders.
const STEPS: [&str; 10] = [
    "copy(a)",
    "copy(b)",
    "add(a, b)",
    "subtract(product, b)",
    "add(a, flipped)",
    "multiply(b, flipped)",
    "reverse(a), dimensions={0}",
    "dynamic-update-slice(a, head, at)",
    "dynamic-update-slice(b, head, at)",
    "while(a), condition=small, body=roll",
];

fn program(count: usize, first: &str, second: &str) -> String {
    format!(
        "small {{ x = s32[{count}] parameter(0)  h = slice(x), slice={{[0:1]}}  s = s32[] reshape(h)
                 end = s32[] constant(2)  go = compare(s, end), direction=LT }}
         roll {{ x = s32[{count}] parameter(0)  h = slice(x), slice={{[0:1]}}  t = slice(x), slice={{[1:{count}]}}
                y = concatenate(t, h), dimensions={{0}} }}
         main {{
           a = s32[{count}] parameter(0)  b = s32[{count}] parameter(1)  at = s32[] parameter(2)
           head = slice(a), slice={{[0:2]}}  product = multiply(a, a)  flipped = reverse(a), dimensions={{0}}
           x = {first}  y = {second}  both = tuple(x, y)
         }}"
    )
}

#[test]
fn donating_changes_no_result() {
    for (count, (first, second)) in [3, 301].into_iter().cartesian_product(STEPS.iter().cartesian_product(STEPS)) {
        let text = program(count, first, second);
        let [a, b] =
            [0, 1000].map(|start| Tensor::new(&[count], &(start..).take(count).collect::<Vec<i32>>()).unwrap());
        let arguments = [a.view(), b.view(), TensorView::scalar(&1)];
        let [donating, reference] = executables(&text, &Options::new().donate(0, 0).donate(1, 1));
        let expected = Program::parse(&text).unwrap().compile(&Options::new().backend(hlolift::Backend::Interpreter));
        let expected = expected.unwrap().run(&arguments).unwrap();
        for executable in [donating, reference] {
            assert_eq!(executable.run(&arguments).unwrap(), expected, "{text}");
            let mut state = [a.clone(), b.clone()];
            let in_place = [TensorView::in_output(), TensorView::in_output(), TensorView::scalar(&1)];
            executable.run_into(&in_place, &mut state.each_mut().map(Output::tensor)).unwrap();
            assert_eq!(state[..], expected, "{text}");
        }
    }
}

#[test]
fn an_update_of_a_part_copies_nothing() {
    let text = "main {
      cache = f32[1000,64] parameter(0)  row = f32[1,64] parameter(1)  at = s32[] parameter(2)
      zero = s32[] constant(0)
      updated = dynamic-update-slice(cache, row, at, zero)
    }";
    let (program, options) = (Program::parse(text).unwrap(), Options::new().donate(0, 0));
    assert!(program.clone().emit(hlolift::Emit::Loops, &Options::new()).unwrap().contains("copy"));
    assert!(!program.clone().emit(hlolift::Emit::Loops, &options).unwrap().contains("copy"));
    assert!(program.compile(&options).unwrap().scratch_bytes() < 1000);
}

#[test]
fn a_step_of_training_writes_over_its_weights_and_moments() {
    let text = "main {
      w = f32[401,333] parameter(0)  m = f32[401,333] parameter(1)  g = f32[401,333] parameter(2)
      moment = add(m, g)  weights = subtract(w, moment)  both = tuple(weights, moment)
    }";
    let options = Options::new().donate(0, 0).donate(1, 1);
    assert!(!Program::parse(text).unwrap().emit(hlolift::Emit::Loops, &options).unwrap().contains("copy"));
    let filled = |number: f32| Tensor::new(&[401, 333], &vec![number; 401 * 333]).unwrap();
    let (mut state, gradient) = ([filled(10.0), filled(2.0)], filled(1.0));
    let [executable, _] = executables(text, &options);
    assert!(executable.scratch_bytes() < 1000);
    let arguments = [TensorView::in_output(), TensorView::in_output(), gradient.view()];
    executable.run_into(&arguments, &mut state.each_mut().map(Output::tensor)).unwrap();
    assert!(state == [filled(7.0), filled(3.0)]);
}

#[test]
fn donations_that_cannot_be_are_refused() {
    let text = "main { x = f32[2] parameter(0)  y = f32[n] parameter(1)  z = f32[2] parameter(2)  all = tuple(x, y) }";
    let compile = |options: Options| Program::parse(text).unwrap().compile(&options);
    let refusals = [(3, 0), (0, 2), (0, 1), (1, 1)].map(|(parameter, result)| Options::new().donate(parameter, result));
    let refusals = refusals.into_iter().chain([Options::new().donate(0, 0).donate(2, 0)]);
    insta::assert_snapshot!(refusals.map(|options| compile(options).unwrap_err()).join("\n"), @r"
    argument 3 cannot be donated to result 0: there are 3 arguments
    argument 0 cannot be donated to result 2: there are 2 results
    argument 0 cannot be donated to result 1: f32[2] and f32[n] are not one static shape
    argument 1 cannot be donated to result 1: f32[n] and f32[n] are not one static shape
    an argument or a result is in two donations
    ");

    let (executable, pair) = (compile(Options::new().donate(0, 0)).unwrap(), TensorView::vector(&[1.0_f32, 2.0]));
    let kind = |arguments: &[TensorView]| executable.run(arguments).unwrap_err().kind();
    assert_eq!(kind(&[pair.clone(), pair.clone(), TensorView::in_output()]), ErrorKind::Argument(Mismatch::Layout));
    assert_eq!(kind(&[TensorView::in_output(), pair.clone(), pair.clone()]), ErrorKind::Argument(Mismatch::Size));
}
