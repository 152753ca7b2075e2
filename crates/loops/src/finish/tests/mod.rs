//! Programs are written by hand as the lowering would write them, and run before and after they are finished.

mod machine;
mod random;
mod steps;
mod writer;

use itertools::Itertools;

use self::writer::{Array, Writer};
use super::heap::{Request, pack};
use super::timeline::Span;
use crate::{FunctionId, Program, Statement};

/// Finishes a program, and checks that its results stay the same.
fn finished(mut program: Program) -> Program {
    let (expected, before) = (machine::run(&program, false), program.clone());
    super::run(&mut program, &[], true).unwrap();
    assert_eq!(machine::run(&program, true), expected, "before:\n{before}\nafter:\n{program}");
    program
}

/// Checks how many copies are left of a function of one array, whether sizes are static or dynamic.
#[track_caller]
fn check_copies(expected: usize, function: impl Fn(&mut Writer, Array) -> Vec<Array>) {
    for is_dynamic in [false, true] {
        let mut writer = Writer::new(is_dynamic);
        let start = writer.input();
        let results = function(&mut writer, start);
        let program = finished(writer.finish(&results));
        assert_eq!(
            ["copy", "refill"].iter().map(|it| program.to_string().matches(it).count()).sum::<usize>(),
            expected,
            "{program}"
        );
    }
}

#[test]
fn loop_state_is_updated_in_place_in_the_result() {
    check_copies(0, |w, x| w.repeat(3, true, &[x], |w, state| vec![w.update(state[0], state[0])]));
    check_copies(0, |w, x| w.repeat(3, false, &[x], |w, state| vec![w.update(state[0], state[0])]));
}

#[test]
fn an_update_in_one_arm_is_in_place() {
    check_copies(0, |w, x| {
        w.repeat(3, false, &[x], |w, state| {
            let x = state[0];
            vec![w.branch(x, |w, is_first| if is_first { w.update(x, x) } else { x })]
        })
    });
}

#[test]
fn an_old_value_that_is_needed_keeps_its_copy() {
    check_copies(1, |w, x| vec![w.update(x, x), x]);
    check_copies(1, |w, x| w.repeat(3, false, &[x], |w, state| vec![w.mix(state[0], state[0])]));
}

#[test]
fn results_do_not_share_memory() {
    check_copies(1, |_, x| vec![x, x]);
}

#[test]
fn state_that_only_feeds_itself_goes() {
    let mut writer = Writer::new(false);
    let x = writer.input();
    writer.repeat(3, true, &[x], |w, state| vec![w.mix(state[0], state[0])]);
    let program = finished(writer.finish(&[x]));
    assert!(!program.to_string().contains("for"), "{program}");
    assert_eq!(program.arena_bytes, 0);
}

#[test]
fn a_long_chain_takes_two_buffers_and_short_functions() {
    for is_dynamic in [false, true] {
        let mut writer = Writer::new(is_dynamic);
        let start = writer.input();
        let end = (0..2000).fold(start, |x, _| {
            let mixed = writer.mix(x, x);
            writer.update(mixed, mixed)
        });
        let program = finished(writer.finish(&[end]));
        assert_eq!(if is_dynamic { program.slots } else { program.arena_bytes / 64 }, 2);
        assert!(program[program[FunctionId::ENTRY].body].iter().all(|it| matches!(it, Statement::Invoke(_))));
        assert!(program.functions().all(|function| program[function].size < 2100));
    }
}

#[test]
fn random_programs_keep_their_results() {
    (0..3000).for_each(|seed| _ = finished(random::program(seed)));
}

#[test]
fn requests_that_meet_in_time_are_apart_in_memory() {
    let mut random = random::Random(1);
    let mut request = || {
        let start = random.below(300) as u32;
        Request { lifetime: Span { start, end: start + random.below(30) as u32 }, size: 1 + random.below(9) }
    };
    let requests = (0..400).map(|_| request()).collect_vec();
    let (offsets, size) = pack(&requests).unwrap();
    for ((a, &at), (b, &bt)) in requests.iter().zip(&offsets).tuple_combinations() {
        let meet = a.lifetime.start <= b.lifetime.end && b.lifetime.start <= a.lifetime.end;
        assert!(!meet || at + a.size <= bt || bt + b.size <= at);
        assert!(at + a.size <= size);
    }
    assert!(pack(&[Request { lifetime: Span::default(), size: usize::MAX }; 2]).is_none());
}
