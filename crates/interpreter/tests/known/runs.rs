use std::sync::atomic::AtomicBool;

use hlolift_grammar::parse;
use hlolift_interpreter::{Constant, Options, evaluate, run_with};
use hlolift_ir::{ArrayShape, BinaryOp, CustomCall, ErrorKind, Literal, Op};

use crate::{literals, module, run};

/// Writes `i` at each place `i` of 20,000.
const FILL: &str = "
    more { s = (s32[], s32[20000]) parameter(0)  i = get-tuple-element(s), index=0  n = s32[] constant(20000)
           go = compare(i, n), direction=LT }
    step { s = (s32[], s32[20000]) parameter(0)  i = get-tuple-element(s), index=0  x = get-tuple-element(s), index=1
           one = s32[] constant(1)  j = add(i, one)  v = s32[1] reshape(i)  y = dynamic-update-slice(x, v, i)
           next = tuple(j, y) }
    ENTRY main { zero = s32[] constant(0)  x = s32[20000] broadcast(zero), dimensions={}  start = tuple(zero, x)
           end = while(start), condition=more, body=step }";

#[test]
fn a_loop_updates_its_state_in_place() {
    let mut options = Options::default();
    options.budget = Some(20_000 * 20);
    let results = run_with(&parse(FILL).unwrap(), &[], &options).unwrap();
    assert!(results[1].values::<i32>().unwrap().iter().copied().eq(0..20_000));
}

#[test]
fn a_run_can_be_stopped() {
    let (module, flag) = (parse(FILL).unwrap(), AtomicBool::new(true));
    let stop = |set: &dyn Fn(&mut Options)| {
        let mut options = Options::default();
        set(&mut options);
        run_with(&module, &[], &options).unwrap_err().kind
    };
    assert_eq!(stop(&|options| options.budget = Some(50_000)), ErrorKind::Limit);
    assert_eq!(stop(&|options| options.memory_limit = Some(79_999)), ErrorKind::OutOfMemory);
    let mut options = Options::default();
    options.cancelled = Some(&flag);
    assert_eq!(run_with(&module, &[], &options).unwrap_err().kind, ErrorKind::Cancelled);
}

#[test]
fn the_holes_of_a_dilation_spend_the_budget() {
    let text = "plus { a = s32[] parameter(0)  b = s32[] parameter(1)  c = add(a, b) }
        ENTRY main { x = s32[2] constant({1, 2})  zero = s32[] constant(0)
                     y = reduce-window(x, zero), window={size=2000000000 stride=9 lhs_dilate=2000000000}, to_apply=plus }";
    let mut options = Options::default();
    options.budget = Some(1000);
    assert_eq!(run_with(&parse(text).unwrap(), &[], &options).unwrap_err().kind, ErrorKind::Limit);
}

#[test]
fn a_huge_array_is_refused() {
    let text = "ENTRY main { n = s64[2] parameter(0)  y = f32[?,?] dynamic-iota(n), iota_dimension=0 }";
    assert_eq!(run(text, &["s64[2] {2000000000, 2000000000}"]).unwrap_err().kind, ErrorKind::Limit);
    assert_eq!(run(text, &["s64[2] {0, -1}"]).unwrap_err().kind, ErrorKind::Invalid);
}

#[test]
fn sizes_that_do_not_fit_name_the_instruction() {
    let text = "ENTRY main { a = s8[?] parameter(0)  b = s8[?] parameter(1)  total = add(a, b) }";
    let message = run(text, &["s8[2] {1, 2}", "s8[3] {1, 2, 3}"]).unwrap_err().message;
    assert!(["total", "s8[2]", "s8[3]"].iter().all(|word| message.contains(word)), "{message}");
    assert_eq!(run(text, &["s8[2] {1, 2}", "s8[1] {5}"]).unwrap(), literals(&["s8[2] {6, 7}"]));

    let message = run(&text.replace('?', "batch"), &["s8[2] {1, 2}", "s8[1] {5}"]).unwrap_err().message;
    assert!(message.contains("batch is 2"), "{message}");
}

#[test]
fn a_loop_keeps_its_sizes() {
    let text = "always { x = s8[?] parameter(0)  go = pred[] constant(true) }
        grow { x = s8[?] parameter(0)  y = concatenate(x, x), dimensions={0} }
        ENTRY main { x = s8[?] parameter(0)  y = while(x), condition=always, body=grow }";
    assert!(run(text, &["s8[1] {1}"]).unwrap_err().message.contains("[1] and [2]"));
}

#[test]
fn a_python_callback_fails_only_if_it_is_reached() {
    let text = r#"fine { x = s8[] parameter(0) }
        fail { x = s8[] parameter(0)  y = s8[] custom-call(x), custom_call_target="xla_ffi_python_cpu_callback" }
        ENTRY main { i = s32[] parameter(0)  x = s8[] constant(3)  y = conditional(i, x, x), branch_computations={fine, fail} }"#;
    assert_eq!(run(text, &["s32[] 0"]).unwrap(), literals(&["s8[] 3"]));
    assert!(run(text, &["s32[] -1"]).unwrap_err().message.contains("Python callback"));
}

#[test]
fn scan_stacks_its_outputs() {
    let text = "step { x = s8[] parameter(0)  c = s8[] parameter(1)  n = add(x, c)  t = tuple(c, n) }
        ENTRY main { x = s8[3] parameter(0)  c = s8[] constant(0)
            y = scan(x, c), dimensions={0}, num_carries=1, is_reverse=true, to_apply=step }";
    assert_eq!(run(text, &["s8[3] {1, 2, 4}"]).unwrap(), literals(&["s8[3] {6, 4, 0}", "s8[] 7"]));
}

#[test]
fn the_host_runs_its_calls() {
    let arguments = literals(&["s32[] 20"]);
    let module = module(r#"s32[] custom-call(a), custom_call_target="double""#, &arguments);
    let double = |_: &CustomCall, x: &[Literal], _: &[&ArrayShape]| {
        Ok(vec![Literal::scalar(2 * x[0].values::<i32>().unwrap()[0])])
    };
    let mut options = Options::default();
    assert!(run_with(&module, &arguments, &options).unwrap_err().message.contains("double"));
    options.host = Some(&double);
    assert_eq!(run_with(&module, &arguments, &options).unwrap(), literals(&["s32[] 40"]));
}

#[test]
fn folding_spends_its_budget() {
    let [x, square]: [Literal; 2] = literals(&["s32[3] {1, 2, 3}", "s32[3] {1, 4, 9}"]).try_into().unwrap();
    let (module, shape, mut budget) = (parse(FILL).unwrap(), x.shape().into(), 5);
    let operands = [Constant::Array(x.clone()), Constant::Array(x)];
    let mut fold = || evaluate(&module, &Op::Binary(BinaryOp::Multiply), &shape, &operands, &mut budget);
    assert_eq!(fold().unwrap(), Constant::Array(square));
    assert_eq!(fold().unwrap_err().kind, ErrorKind::Limit);
}
