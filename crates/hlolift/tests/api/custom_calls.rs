//! Functions of the host.

use std::error::Error as _;
use std::num::ParseIntError;
use std::sync::{Arc, Mutex};

use hlolift::{ErrorKind, Options, Program, Tensor, TensorView};

use crate::executables;

const ONCE: &str = r#"main { x = s32[] parameter(0)  y = s32[] custom-call(x), custom_call_target="f" }"#;

#[test]
fn a_function_gets_its_operands_and_its_configuration() {
    let text = r#"main {
      x = s32[2,2] parameter(0)
      flipped = transpose(x), dimensions={1,0}
      ten = s32[] constant(10)
      y = (s32[4], pred[]) custom-call(flipped, ten), custom_call_target="scale", backend_config="fast"
    }"#;
    let options = Options::new().custom_call("scale", |call| {
        let (values, factor) = (call.operand::<i32>(0)?, call.operand::<i32>(1)?[0]);
        call.result::<i32>(0)?.iter_mut().zip(values).for_each(|(result, value)| *result += value * factor);
        call.result(1)?[0] = call.config() == "\"fast\"" && call.operands()[0].sizes() == [2, 2];
        Ok(())
    });
    for executable in executables(text, &options) {
        for _ in 0..2 {
            let results = executable.run(&[TensorView::new(&[2, 2], &[1, 2, 3, 4]).unwrap()]).unwrap();
            assert_eq!(results, [Tensor::new(&[4], &[10, 30, 20, 40]).unwrap(), Tensor::scalar(true)]);
        }
    }
}

#[test]
fn a_side_effect_happens_in_every_iteration() {
    let text = r#"
      unfinished { n = s32[] parameter(0)  end = s32[] constant(3)  go = compare(n, end), direction=LT }
      step {
        n = s32[] parameter(0)
        logged = () custom-call(n), custom_call_target="log", custom_call_has_side_effect=true
        one = s32[] constant(1)
        next = add(n, one)
      }
      main { n = s32[] parameter(0)  last = while(n), condition=unfinished, body=step }"#;
    let log = Arc::new(Mutex::new(Vec::new()));
    let writer = log.clone();
    let options = Options::new().custom_call("log", move |call| {
        writer.lock().unwrap().push(call.operand::<i32>(0)?[0]);
        Ok(())
    });
    for executable in executables(text, &options) {
        executable.run(&[TensorView::scalar(&-1)]).unwrap();
        assert_eq!(std::mem::take(&mut *log.lock().unwrap()), [-1, 0, 1, 2]);
    }
}

#[test]
fn an_error_or_a_panic_ends_only_that_call() {
    let options = Options::new().custom_call("f", |call| match call.operand::<i32>(0)?[0] {
        0 => Ok(()),
        1 => Err("one".parse::<i32>().unwrap_err().into()),
        _ => panic!("too many"),
    });
    for executable in executables(ONCE, &options) {
        let call = |x: i32| executable.run(&[TensorView::scalar(&x)]);
        let [failure, panic] = [1, 2].map(|x| call(x).unwrap_err());
        assert_eq!([failure.kind(), panic.kind()], [ErrorKind::Host; 2]);
        assert!(failure.source().unwrap().is::<ParseIntError>());
        assert_eq!(panic.message(), "the custom call `f` failed: it panicked: too many");
        assert_eq!(call(0).unwrap(), [Tensor::scalar(0)]);
    }
}

#[test]
fn a_function_may_call_another_executable() {
    let inner = hlolift::compile("main { x = s32[] parameter(0)  y = multiply(x, x) }").unwrap();
    let options = Options::new().custom_call("f", move |call| {
        let arguments = call.operands().to_vec();
        Ok(inner.run_into(&arguments, call.results())?)
    });
    for executable in executables(ONCE, &options) {
        assert_eq!(executable.run(&[TensorView::scalar(&7)]).unwrap(), [Tensor::scalar(49)]);
    }
}

#[test]
fn a_function_cannot_leave_a_result_of_another_shape() {
    let options = Options::new().custom_call("f", |call| {
        call.results()[0] = hlolift::Output::slice(Vec::leak(vec![1_u8; 100]));
        Ok(())
    });
    for executable in executables(ONCE, &options) {
        assert_eq!(executable.run(&[TensorView::scalar(&7)]).unwrap(), [Tensor::scalar(0)]);
    }
}

#[test]
fn unknown_targets_are_refused_together() {
    let text = r#"main {
      x = s32[] custom-call(), custom_call_target="first"
      y = s32[] custom-call(x), custom_call_target="second"
    }"#;
    let error = Program::parse(text).unwrap().compile(&Options::new()).unwrap_err();
    assert_eq!(
        (error.kind(), error.message()),
        (ErrorKind::Unsupported, "unknown custom-call targets `first`, `second`")
    );
}

#[test]
fn a_python_callback_is_an_error_only_if_it_is_reached() {
    let text = r#"
      complain { x = s32[] parameter(0)  y = s32[] custom-call(x), custom_call_target="xla_ffi_python_cpu_callback" }
      pass { x = s32[] parameter(0) }
      main {
        bad = pred[] parameter(0)
        x = s32[] constant(5)
        y = conditional(bad, x, x), true_computation=complain, false_computation=pass
      }"#;
    for executable in executables(text, &Options::new()) {
        assert_eq!(executable.warnings().len(), 1);
        assert_eq!(executable.run(&[TensorView::scalar(&false)]).unwrap(), [Tensor::scalar(5)]);
        let error = executable.run(&[TensorView::scalar(&true)]).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Unsupported);
        assert!(error.message().contains("reached a Python callback"), "{error}");
    }
}
