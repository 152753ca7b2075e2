//! What a failure looks like.

use insta::assert_snapshot;

use crate::{Folder, SCALE};

#[test]
fn a_bad_program_is_shown_before_its_arguments_are_read() {
    let folder = Folder::new().with("typo.hlo", SCALE.replace("multiply", "multiplu"));
    assert_snapshot!(folder.failure(1, "run typo.hlo --inputs missing.npz"), @"
    error: hlolift does not support the op `multiplu`
     --> typo.hlo:4:7
      |
    4 |   y = multiplu(x, factor)
      |       ^^^^^^^^
      |
      = help: did you mean `multiply` for `multiplu`?
    ");
}

#[test]
fn a_huge_line_is_cut_around_the_fault() {
    let values = "1, ".repeat(50_000);
    let folder =
        Folder::new().with("long.hlo", format!("main {{\n c = f32[100001] constant({{{values}oops, {values}}})\n}}"));
    let message = folder.failure(1, "run long.hlo");
    let [.., line, caret] = message.lines().collect::<Vec<_>>()[..] else { panic!("{message}") };
    assert!(message.contains("long.hlo:2:150028") && message.len() < 600, "{message}");
    assert_eq!(line.find("oops"), caret.find("^^^^"));
}

#[test]
fn a_fault_at_the_end_of_the_text_has_a_place() {
    let folder = Folder::new().with("cut.hlo", "// größe\r\nmain {\r\n\tx = f32[] parameter(0)");
    assert_snapshot!(folder.failure(1, "opt cut.hlo"), @"
    error: expected `ROOT`, a name, `,` or `}`, but the text ends
     --> cut.hlo:3:24
      |
    3 |     x = f32[] parameter(0)
      |                           ^
    ");
}

#[test]
fn bad_arguments_are_named() {
    let folder = Folder::new();
    let flags =
        ["", "--arg 'f32[1,2] {{1, x}}' --arg 1", "--arg 'f64[1,2] {{1, 2}}' --arg 1", "--random 0 --size row=1"];
    assert_snapshot!(flags.map(|flags| folder.failure(1, &format!("run scale.hlo {flags}"))).concat(), @"
    error: the program is (x: f32[rows,2], factor: f32[]) -> (f32[rows,2], pred[rows,2]), so it needs 2 of `--arg`, not 0; or else `--inputs` or `--random`
    error: argument 0 (`x`): expected a number in the range of f32, found `x`
    error: argument 0 (`x`) must be f32[rows,2], but it is f64[1,2]
    error: the program has no size named `row`
           help: did you mean `rows`?
    ");
}

#[test]
fn a_call_over_the_memory_limit_names_its_need_and_the_limit() {
    let text =
        "main { x = c64[300] parameter(0)  y = fft(x), fft_type=FFT, fft_length={300}  z = slice(y), slice={[0:1]} }";
    let folder = Folder::new().with("f.hlo", text);
    let report = folder.output("compile f.hlo");
    let need: usize = report.split_once("memory: ").unwrap().1.split(' ').next().unwrap().parse().unwrap();
    for limit in [1, 1000, need - 1] {
        let refusal = folder.failure(1, &format!("run f.hlo --random 0 --memory-limit {limit}"));
        assert_eq!(refusal, format!("error: out of memory: the call needs {need} bytes, but the limit is {limit}\n"));
    }
    folder.output(&format!("run f.hlo --random 0 --memory-limit {need}"));
    let refusal = folder.failure(1, "run scale.hlo --random 0 --memory-limit 100");
    assert!(refusal.contains("needs at least") && refusal.contains("the limit is 100"), "{refusal}");
}

#[test]
fn the_check_passes_what_is_zero_but_for_rounding() {
    // The first moment and the step of Adam, for a bias that the centring after it cancels.
    let text = "sum { a = f32[] parameter(0)  b = f32[] parameter(1)  c = add(a, b) }
        main {
          x = f32[50,200] parameter(0)
          zero = f32[] constant(0)
          y = tanh(x)
          totals = reduce(y, zero), dimensions={0}, to_apply=sum
          centred = subtract(y, divide(totals, f32[] constant(50)))
          gradient = reduce(centred, zero), dimensions={0}, to_apply=sum
          squared = multiply(gradient, gradient)
          step = divide(gradient, add(sqrt(squared), f32[] constant(1e-8)))
          ROOT all = tuple(totals, gradient, squared, step)
        }";
    let output = Folder::new().with("f.hlo", text).command("run f.hlo --random 0 --check").output().unwrap();
    let notes = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success() && notes.contains("of out1") && !notes.contains("of out0"), "{notes}");
}

#[test]
fn bad_usage_has_its_own_status() {
    let folder = Folder::new();
    for words in ["", "opt", "run scale.hlo --random 0 --arg 1", "run scale.hlo --cpu avx", "run scale.hlo --size 3"] {
        folder.failure(2, words);
    }
    assert!(folder.failure(2, "compile scale.hlo --emit obj").contains("--output"));
    assert!(folder.failure(1, "run missing.hlo").starts_with("error: cannot read missing.hlo: "));
}

#[test]
fn an_endless_loop_times_out() {
    let text = "finite { x = f32[] parameter(0)  go = is-finite(x) }
                step { x = f32[] parameter(0)  y = sine(x) }
                main { x = f32[] parameter(0)  y = while(x), condition=finite, body=step }";
    let folder = Folder::new().with("endless.hlo", text);
    assert_snapshot!(folder.failure(1, "run endless.hlo --arg 1 --timeout 0.05"), @"error: the program is still running at the timeout of 50ms");
}

#[test]
fn a_python_callback_is_a_warning() {
    let text = "main {\n  y = f32[] custom-call(), custom_call_target=\"xla_ffi_python_cpu_callback\"\n}";
    let output = Folder::new().with("calls.hlo", text).command("compile calls.hlo --emit hlo").output().unwrap();
    assert!(output.status.success());
    assert_snapshot!(String::from_utf8(output.stderr).unwrap(), @r#"
    warning: `xla_ffi_python_cpu_callback` is a Python callback, which is an error if the program reaches it
     --> calls.hlo:2:3
      |
    2 |   y = f32[] custom-call(), custom_call_target="xla_ffi_python_cpu_callback"
      |   ^^^^^^^^^^^^^^^^^^^^^
    "#);
}
