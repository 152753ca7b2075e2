//! Loops, branches, functions, tasks and calls.

use hlolift_loops::{Address, Argument, Binary, Branch, Home, Kind, Node, Parallel, Relation, Statement, Storage};
use hlolift_loops::{Type, Value};
use hlolift_runtime::Stop;
use hlolift_runtime::abi::{ComplexMath, Routine};
use itertools::{Itertools, iproduct};

use crate::harness::{LANES, WORDS, Writer, decode, encode};
use crate::meaning::Lane;
use crate::operations::{KINDS, Operand::Any, check, compared};

/// A program from one word to some words.
fn on_words(build: impl FnOnce(&mut Writer, Value) -> Vec<Value>) -> Writer {
    let mut code = Writer::new();
    let (input, output) = (code.buffer(Home::Argument(0)), code.buffer(Home::Result(0)));
    let word = code.load(input, WORDS, 1);
    for (result, position) in build(&mut code, word).into_iter().zip(0..) {
        code.store(Address { displacement: 8 * position, ..output }, result);
    }
    code
}

fn run<const N: usize>(code: &mut Writer, word: i64) -> [i64; N] {
    decode(&code.run(&[&word.to_ne_bytes()], 8 * N), WORDS).try_into().unwrap()
}

fn branch(code: &mut Writer, condition: Value, arms: [&dyn Fn(&mut Writer) -> Value; 2]) -> Value {
    let arms = arms.map(|arm| code.nested(|code| vec![arm(code)]));
    let result = code.value(Node::Bound, code.ty(arms[0].1[0]));
    code.push(Statement::Branch(Box::new(Branch { condition, arms, results: vec![result], is_likely: true })));
    result
}

#[test]
fn a_counted_loop_swaps_its_state_and_may_be_empty() {
    let mut code = on_words(|code, count| {
        let initial = [0, 1, 100].map(|word| code.word(word));
        code.repeat(Some(count), &initial, |code, index, state| {
            vec![state[1], code.binary(Binary::Add, state[0], state[1]), code.binary(Binary::Add, state[2], index)]
        })
    });
    assert_eq!(run(&mut code, 10), [55, 89, 145]);
    assert_eq!(run(&mut code, 1), [1, 1, 100]);
    assert_eq!(run(&mut code, 0), [0, 1, 100]);
    assert_eq!(run(&mut code, -3), [0, 1, 100]);
}

#[test]
fn a_loop_exits_with_its_current_state() {
    let mut code = on_words(|code, start| {
        let [zero, one, three] = [0, 1, 3].map(|word| code.word(word));
        code.repeat(None, &[start, zero], |code, _, state| {
            let steps = code.binary(Binary::Add, state[1], one);
            let goes_on = compared(code, Relation::NotEqual, state[0], one);
            code.push(Statement::ExitUnless(goes_on));
            let parity = code.binary(Binary::And, state[0], one);
            let is_even = compared(code, Relation::Equal, parity, zero);
            let halve = |code: &mut Writer| code.binary(Binary::ShiftRight, state[0], one);
            let triple = |code: &mut Writer| {
                let product = code.binary(Binary::Multiply, state[0], three);
                code.binary(Binary::Add, product, one)
            };
            vec![branch(code, is_even, [&halve, &triple]), steps]
        })
    });
    assert_eq!(run(&mut code, 27), [1, 111]);
    assert_eq!(run(&mut code, 1), [1, 0]);
}

/// A `Bool` comes from comparing words, so that its mask has to change its width on the way.
#[test]
fn every_type_crosses_loops_branches_and_functions() {
    for (kind, lanes) in iproduct!(KINDS, LANES) {
        let build = |code: &mut Writer, [a, b]: [Value; 2]| {
            let value = if kind == Kind::Bool { compared(code, Relation::Less, a, b) } else { b };
            code.share(value);
            let (function, result) = code.function(|code| {
                let (zero, twice) = (code.constant(0, Type { kind, lanes }), code.word(2));
                let state = code.repeat(Some(twice), &[zero, zero], |_, _, state| vec![state[1], value]);
                let no = code.constant(0, Kind::Bool.into());
                branch(code, no, [&|_| zero, &|_| state[0]])
            });
            code.share(result);
            code.push(Statement::Invoke(function));
            result
        };
        let operand = Any(if kind == Kind::Bool { Kind::I64 } else { kind });
        check([operand; 2], lanes, build, |[a, b], _| Some(if kind == Kind::Bool { (a < b).into() } else { b }));
    }
}

#[test]
fn a_failed_check_leaves_every_function_with_its_values() {
    let mut code = on_words(|code, word| {
        code.share(word);
        let (function, ()) = code.function(|code| {
            let limit = code.word(5);
            let condition = compared(code, Relation::Less, word, limit);
            code.push(Statement::Check { condition, failure: 2, values: vec![word, limit] });
        });
        code.push(Statement::Invoke(function));
        vec![word]
    });
    assert_eq!(run(&mut code, 4), [4]);
    for (_, outcome) in code.outcomes(&[&9_i64.to_ne_bytes()], 8, false) {
        assert!(matches!(&outcome, Err(Stop::Failed { index: 2, values }) if values[..2] == [9, 5]), "{outcome:?}");
    }
}

#[test]
fn an_endless_loop_is_cancelled() {
    let mut code = Writer::new();
    code.repeat(None, &[], |code, _, _| {
        code.push(Statement::Poll);
        Vec::new()
    });
    assert!(code.outcomes(&[], 0, true).iter().all(|(_, outcome)| matches!(outcome, Err(Stop::Cancelled))));
}

#[test]
fn tasks_have_their_number_their_imports_and_their_scratch() {
    let mut code = on_words(|code, factor| {
        code.share(factor);
        let task = code.value(Node::Bound, Kind::I64);
        let (function, ()) = code.function(|code| {
            let [fixed, dynamic, output] =
                [Home::Scratch, Home::DynamicScratch, Home::Result(0)].map(|it| code.buffer(it));
            code.program[dynamic.buffer].offset = 64;
            code.store(fixed, task);
            code.store(dynamic, factor);
            let [a, b] = [fixed, dynamic].map(|address| code.load(address, WORDS, 1));
            let (product, address) = (code.binary(Binary::Multiply, a, b), code.offset(output, task, 8));
            code.store(address, product);
        });
        (code.program[function].task, code.program[function].scratch_bytes) = (Some(task), 64);
        let (tasks, dynamic_scratch) = (code.word(5), code.word(8));
        code.push(Statement::Parallel(Box::new(Parallel { function, tasks, dynamic_scratch })));
        Vec::new()
    });
    assert_eq!(run(&mut code, 7), [0, 7, 14, 21, 28]);
}

#[test]
fn large_functions_are_compiled_side_by_side() {
    let mut code = on_words(|code, mut word| {
        code.share(word);
        for step in 1..=20 {
            let step = code.word(step);
            let (function, sum) = code.function(|code| code.binary(Binary::Add, word, step));
            code.program[function].size = 10_000;
            code.share(sum);
            code.push(Statement::Invoke(function));
            word = sum;
        }
        vec![word]
    });
    assert_eq!(run(&mut code, 1000), [1210]);
}

/// Calls a routine on a copy of some numbers, and returns what they become.
fn call(routine: Routine, numbers: &[i64], arguments: impl Fn(&mut Writer, Address) -> Vec<Argument>) -> Vec<i64> {
    let mut code = Writer::new();
    let (from, start) = (code.buffer(Home::Argument(0)).buffer, code.buffer(Home::Result(0)));
    let bytes = code.word(8 * numbers.len() as i64);
    code.push(Statement::Copy { to: start.buffer, from, bytes, defines: false });
    let arguments = arguments(&mut code, start);
    code.push(Statement::Call { routine, arguments });
    decode(&code.run(&[&encode(numbers, WORDS)], 8 * numbers.len()), Storage::Plain(Kind::F64))
}

#[test]
fn routines_of_each_convention() {
    let at = |start, position: i64| Argument::Output(Address { displacement: 8 * position, ..start });
    let floats = |numbers: [f64; 4]| numbers.map(Lane::bits);

    let found = call(Routine::Complex(ComplexMath::Div), &floats([2.0, 4.0, 0.0, 2.0]), |_, it| vec![at(it, 0)]);
    assert_eq!(found, floats([2.0, -1.0, 0.0, 2.0]));

    let copy = |code: &mut Writer, it| vec![at(it, 0), at(it, 2), Argument::Word(code.word(8))];
    assert_eq!(call(Routine::Copy, &[1, 2, 3], copy), [3, 2, 3]);

    let host = |code: &mut Writer, it| {
        [Argument::Word(code.word(0))].into_iter().chain((0..3).map(|n| at(it, n))).collect_vec()
    };
    assert_eq!(call(Routine::Host, &[20, 22, 0], host), [20, 22, 42]);
}

#[test]
fn a_failed_routine_stops_the_program() {
    let mut code = Writer::new();
    let arguments = vec![Argument::Word(code.word(1))];
    code.push(Statement::Call { routine: Routine::Host, arguments });
    assert!(code.outcomes(&[], 0, false).iter().all(|(_, outcome)| matches!(outcome, Err(Stop::Host(_)))));
}
