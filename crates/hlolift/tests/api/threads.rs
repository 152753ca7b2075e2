//! One executable, and many threads.

use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use hlolift::{Error, ErrorKind, Executable, Options, Output, Program, Tensor, TensorView};

use crate::executables;

const _: () = {
    const fn is_shareable<T: Send + Sync>() {}
    is_shareable::<(Executable, Program, Options, Tensor, Error)>();
};

#[test]
fn eight_threads_get_their_own_results() {
    // The sum makes a call use scratch memory, and the larger sizes make the calls compete for the pool.
    let text = "sum { a = s32[] parameter(0)  b = s32[] parameter(1)  c = add(a, b) }
                main {
                  x = s32[n] parameter(0)
                  zero = s32[] constant(0)
                  total = reduce(x, zero), dimensions={0}, to_apply=sum
                  y = subtract(total, x)
                }";
    let executable = Program::parse(text).unwrap().compile(&Options::new().threads(3)).unwrap();
    let start = Barrier::new(8);
    thread::scope(|scope| {
        for thread in 0..8 {
            let (executable, start) = (&executable, &start);
            scope.spawn(move || {
                start.wait();
                for round in 0..200 {
                    let length = if round % 50 == 0 { 400_000 + thread } else { round + thread };
                    let x: Vec<i32> = (0..length).map(|i| (i + thread) % 17).collect();
                    let total: i32 = x.iter().sum();
                    let results = executable.run(&[TensorView::vector(&x)]).unwrap();
                    assert!(results[0].values::<i32>().unwrap().iter().copied().eq(x.iter().map(|x| total - x)));
                }
            });
        }
    });
}

#[test]
fn a_running_loop_is_cancelled_and_the_executable_lives_on() {
    let text = r#"
      finite { x = f32[] parameter(0)  go = is-finite(x) }
      step { x = f32[] parameter(0)  y = sine(x) }
      main {
        x = f32[] parameter(0)
        started = f32[] custom-call(x), custom_call_target="started"
        y = while(started), condition=finite, body=step
      }"#;
    static STARTED: Barrier = Barrier::new(2);
    let options = Options::new().custom_call("started", |call| {
        let x = call.operand::<f32>(0)?[0];
        if x.is_finite() {
            STARTED.wait();
        }
        call.result(0)?[0] = x;
        Ok(())
    });
    for executable in executables(text, &options) {
        let (cancelled, mut y) = (AtomicBool::new(false), 0.0_f32);
        let outcome = thread::scope(|scope| {
            scope.spawn(|| {
                STARTED.wait();
                cancelled.store(true, Ordering::Relaxed);
            });
            executable.run_cancellable(&[TensorView::scalar(&1.0_f32)], &mut [Output::scalar(&mut y)], &cancelled)
        });
        assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled);
        assert_eq!(executable.run(&[TensorView::scalar(&f32::INFINITY)]).unwrap(), [Tensor::scalar(f32::INFINITY)]);
    }
}
