//! The pages of the manual that describe the command and what it accepts.

use std::collections::BTreeSet;

use hlolift::ir::{Op, Target};
use hlolift::{ErrorKind, Program};

use crate::{hlolift, success};

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

fn page(name: &str) -> String {
    std::fs::read_to_string(format!("{ROOT}/docs/{name}")).unwrap()
}

/// The quoted words in the last column of the table under a heading of `ops.md`.
fn listed(heading: &str) -> BTreeSet<String> {
    let page = page("ops.md");
    let section = page.split("\n## ").find(|section| section.starts_with(heading)).unwrap();
    let cells = section.lines().filter_map(|row| row.strip_suffix(" |")?.rsplit('|').next());
    let words: BTreeSet<_> = cells.flat_map(|cell| cell.split('`').skip(1).step_by(2)).map(String::from).collect();
    assert!(!words.is_empty());
    words
}

fn parse(instruction: &str) -> Result<Program, ErrorKind> {
    Program::parse(&format!("main {{ x = f32[] parameter(0)  y = {instruction} }}")).map_err(|error| error.kind())
}

#[test]
fn the_examples_print_what_the_page_shows() {
    let page = page("cli.md");
    let blocks = page.split("```console\n").skip(1).map(|block| block.split("```").next().unwrap());
    let examples: Vec<_> = blocks.flat_map(|block| block.split("$ hlolift ").skip(1)).collect();
    assert!(examples.len() >= 4);
    for (words, shown) in examples.iter().map(|example| example.split_once('\n').unwrap()) {
        let printed = success(hlolift(words).current_dir(ROOT).output().unwrap());
        let rest = shown.split("...").try_fold(&printed[..], |rest, piece| Some(rest.split_once(piece)?.1));
        assert!(rest.is_some() && (shown.contains("...") || printed == shown), "{words}:\n{printed}");
    }
}

#[test]
fn every_flag_is_documented() {
    let page = page("cli.md");
    for command in ["run", "opt", "compile", "bench"] {
        let help = success(hlolift(&format!("{command} --help")).output().unwrap());
        for flag in help.split_whitespace().filter(|word| word.starts_with("--") && *word != "--help") {
            assert!(page.contains(&format!("`{flag}")), "{flag}");
        }
    }
}

#[test]
fn the_lists_of_ops_are_true() {
    assert_eq!(Vec::from_iter(listed("Supported ops")), hlolift_grammar::opcodes());
    for opcode in listed("Unsupported ops") {
        assert_eq!(parse(&format!("f32[] {opcode}(x)")).err(), Some(ErrorKind::Unsupported), "{opcode}");
    }
}

#[test]
fn the_lists_of_types_are_true() {
    let refusal = |name: &str| parse(&format!("{name}[] parameter(1)")).err();
    listed("Supported types").iter().for_each(|name| assert_eq!(refusal(name), None, "{name}"));
    listed("Unsupported types")
        .iter()
        .for_each(|name| assert_eq!(refusal(name), Some(ErrorKind::Unsupported), "{name}"));
}

#[test]
fn the_list_of_custom_calls_is_true() {
    // Any target parses as the host's. So one that refuses a scalar is known.
    for target in listed("Custom calls") {
        let Ok(program) = parse(&format!("f32[] custom-call(x), custom_call_target=\"{target}\"")) else {
            continue;
        };
        let entry = &program.module()[program.module().entry()];
        assert!(!matches!(&entry[entry.root()].op, Op::CustomCall(call) if call.target == Target::Host), "{target}");
    }
}
