//! Computations that several devices run at once.

use hlolift::{ErrorKind, Options, TensorView};

use crate::executables;

/// Three devices each add their id to `x`, pass it through `check`, and exchange the result as `sources` says.
fn program(sources: &str, exchanges: &str) -> String {
    format!(
        r#"swap {{ x = u32[] parameter(0)  got = u32[1] custom-call(x), custom_call_target="hlolift_exchange",
                    backend_config="{sources}", custom_call_has_side_effect=true }}
        keep {{ x = u32[] parameter(0)  y = u32[1] reshape(x) }}
        each {{
          x = u32[] parameter(0)
          id = u32[] custom-call(), custom_call_target="hlolift_device"
          own = add(x, id)
          checked = u32[] custom-call(own), custom_call_target="check"
          zero = u32[] constant(0)
          exchanges = compare(id, zero), direction={exchanges}
          got = conditional(exchanges, checked, checked), true_computation=swap, false_computation=keep
          all = (u32[3,1]) custom-call(got), custom_call_target="hlolift_spread", backend_config="0,1,2"
        }}
        ENTRY main {{ x = u32[] parameter(0)  all = call(x), to_apply=each }}"#
    )
}

fn options() -> Options {
    Options::new().custom_call("check", |call| {
        let x = call.operand::<u32>(0)?[0];
        call.result(0)?[0] = if x == 13 { return Err("unlucky".into()) } else { x };
        Ok(())
    })
}

#[test]
fn devices_pass_values_around() {
    for (sources, expected) in [("1;2;0", [21, 22, 20]), (";0;0", [0, 20, 20])] {
        for executable in executables(&program(sources, "GE"), &options()) {
            let results = executable.run(&[TensorView::scalar(&20_u32)]).unwrap();
            assert_eq!(results[0].values::<u32>().unwrap(), expected);
        }
    }
}

#[test]
fn the_error_of_one_device_ends_them_all() {
    for executable in executables(&program("1;2;0", "GE"), &options()) {
        for x in 11..=13_u32 {
            let error = executable.run(&[TensorView::scalar(&x)]).unwrap_err();
            assert_eq!((error.kind(), error.message()), (ErrorKind::Host, "the custom call `check` failed: unlucky"));
        }
        assert!(executable.run(&[TensorView::scalar(&14_u32)]).is_ok());
    }
}

#[test]
fn a_collective_that_a_device_skips_is_an_error() {
    for executable in executables(&program("1;2;0", "GT"), &options()) {
        let error = executable.run(&[TensorView::scalar(&0_u32)]).unwrap_err();
        assert_eq!(error.message(), "device 2 is at a collective that device 0 never reached");
    }
}
