//! Flushing subnormal numbers.

use std::hint::black_box;

use hlolift::{Options, Program, TensorView};

use crate::executables;

/// Its square is subnormal.
const SMALL: f32 = 1e-20;
const SUBNORMAL: f32 = 1e-40;

fn this_thread_flushes() -> bool {
    (black_box(SMALL) * black_box(SMALL)).to_bits() == 0
}

#[test]
fn every_thread_of_a_call_flushes_only_if_asked() {
    let x = vec![SMALL; 1 << 19];
    let program = Program::parse("main { x = f32[n] parameter(0)  y = multiply(x, x) }").unwrap();
    for (flush, expected) in [(true, 0.0), (false, SMALL * SMALL)] {
        let square = program.clone().compile(&Options::new().threads(4).flush_subnormals(flush)).unwrap();
        let results = square.run(&[TensorView::vector(&x)]).unwrap();
        assert!(!this_thread_flushes());
        assert!(results[0].values::<f32>().unwrap().iter().all(|&y| y == expected));
    }
}

#[test]
fn constants_fold_as_arguments_compute() {
    let body = "big = f32[] constant(1e30)
                zero = f32[] constant(0)
                square = multiply(small, small)
                scaled = multiply(tiny, big)
                is_zero = compare(tiny, zero), direction=EQ
                wide = f64[] convert(tiny)
                moved = f32[2] broadcast(tiny), dimensions={}
                all = tuple(square, scaled, is_zero, wide, moved)";
    let given = format!("main {{ small = f32[] parameter(0)  tiny = f32[] parameter(1)  {body} }}");
    let known = format!("main {{ small = f32[] constant({SMALL:e})  tiny = f32[] constant({SUBNORMAL:e})  {body} }}");
    for flush in [false, true] {
        let options = Options::new().flush_subnormals(flush);
        for (given, known) in executables(&given, &options).into_iter().zip(executables(&known, &options)) {
            let results = given.run(&[TensorView::scalar(&SMALL), TensorView::scalar(&SUBNORMAL)]).unwrap();
            assert_eq!(known.run(&[]).unwrap(), results);
            let zeros = [0, 1, 3].map(|number| results[number].bytes().iter().all(|&byte| byte == 0));
            assert_eq!((zeros, results[2].values::<bool>().unwrap()[0]), ([flush; 3], flush));
            assert_eq!(results[4].values::<f32>().unwrap(), [SUBNORMAL; 2]);
        }
    }
}

#[test]
fn the_host_has_its_own_mode_in_its_functions_and_after_an_error() {
    let options = Options::new().flush_subnormals(true).custom_call("look", |call| {
        call.result(0)?[0] = this_thread_flushes();
        if call.operand::<f32>(0)?[0] == 0.0 { Ok(()) } else { Err("it is not zero".into()) }
    });
    let text = r#"main {
      x = f32[] parameter(0)
      y = multiply(x, x)
      flushes = pred[] custom-call(y), custom_call_target="look"
    }"#;
    for executable in executables(text, &options) {
        assert_eq!(executable.run(&[TensorView::scalar(&SMALL)]).unwrap()[0].values::<bool>().unwrap(), [false]);
        assert!(executable.run(&[TensorView::scalar(&1.0_f32)]).is_err());
        assert!(!this_thread_flushes());
    }
}

#[test]
fn a_call_is_known_to_meet_them_though_no_result_shows_it() {
    let text = "main { x = f32[n] parameter(0)  y = multiply(x, x)  z = add(x, y)  w = divide(y, z) }";
    for (last, expected) in [(SMALL, true), (0.1, false)] {
        let x = [&[0.5; 1 << 18][..], &[last]].concat();
        let has_met = Program::parse(text).unwrap().meets_subnormals(&Options::new(), &[TensorView::vector(&x)]);
        assert_eq!(has_met.unwrap(), expected);
    }
}
