//! The examples of `docs/language.md`. Each is a whole program that ends with `// gives` and its results.

use hlolift_ir::Literal;
use itertools::Itertools;

use crate::harness::lowered;

const MANUAL: &str = include_str!("../../../docs/language.md");

fn examples() -> impl Iterator<Item = &'static str> {
    MANUAL.split("```hlo").skip(1).map(|rest| rest.split("```").next().unwrap())
}

/// The literals on the example's lines that start with the prefix.
fn literals(example: &str, prefix: &str) -> Vec<Literal> {
    let lines = example.lines().filter_map(|line| line.strip_prefix(prefix));
    lines.map(|text| hlolift_grammar::parse_literal(text).unwrap_or_else(|error| panic!("{error}: {text}"))).collect()
}

#[test]
fn each_example_gives_what_it_says() {
    for example in examples() {
        let module = hlolift_grammar::parse(example).unwrap_or_else(|error| panic!("{error}\n{example}"));
        let (arguments, wanted) = (literals(example, "// takes "), literals(example, "// gives "));
        for module in [lowered(&module), module] {
            let got =
                hlolift_interpreter::run(&module, &arguments).unwrap_or_else(|error| panic!("{error}\n{example}"));
            assert_eq!(got.iter().join("\n"), wanted.iter().join("\n"), "{example}");
        }
    }
}

#[test]
fn each_op_that_xla_lacks_has_an_example() {
    let opcodes = "tile tile-grad meshgrid meshgrid-grad broadcast-grad convolution-input-grad convolution-kernel-grad \
        dynamic-broadcast dynamic-iota real-dynamic-slice dynamic-pad dynamic-convolution dynamic-reduce-window \
        dynamic-select-and-scatter";
    for opcode in opcodes.split(' ') {
        assert!(examples().any(|example| example.contains(&format!(" {opcode}("))), "{opcode}");
    }
}
