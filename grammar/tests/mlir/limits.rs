//! Long, deep and much shared programs, on a small stack.

use hlolift_grammar::mlir::{ATTRIBUTE_DEPTH, ATTRIBUTE_PARTS, NAME_BYTES, OPERATION_ATTRIBUTES, REGION_DEPTH, read};
use hlolift_ir::ErrorKind;
use hlolift_ir::limits::RANK;
use itertools::Itertools;

use crate::assembler::{DICTIONARY, IF, MODULE, OPERANDS, REGIONS, RESULTS, around, bytecode, operation};

/// The codes of builtin attributes and types.
const ARRAY: u64 = 0;
const CALL_SITE: u64 = 10;
const UNKNOWN: u64 = 15;
const F32: u64 = 5;
const TUPLE: u64 = 15;

fn on_small_stack(test: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(1 << 20).spawn(test).unwrap().join().unwrap();
}

fn nest(open: &str, inside: &str, close: &str, depth: usize) -> String {
    [&open.repeat(depth), inside, &close.repeat(depth)].concat()
}

fn assert_over(bytes: impl AsRef<[u8]>, limit: usize) {
    let error = read(bytes.as_ref()).unwrap_err();
    assert!(error.kind == ErrorKind::Limit && error.message.contains(&format!("limit of {limit}")), "{error}");
    assert!(error.span.is_some(), "{error}");
}

/// A program of the size of a limit is read, and a larger one is refused by that limit.
fn assert_limited<B: AsRef<[u8]>>(limit: usize, program: impl Fn(usize) -> B) {
    read(program(limit).as_ref()).unwrap();
    assert_over(program(limit + 1), limit);
    assert_over(program(20_000), limit);
}

/// A module with an op that gives a value of the last of some types.
fn giving(types: &[Vec<u64>]) -> Vec<u8> {
    let operations = [around(MODULE, 1), operation(IF, RESULTS, &[1, types.len() as u64 - 1])];
    bytecode(&[vec![UNKNOWN]], types, &operations.concat())
}

#[test]
fn regions_are_limited() {
    on_small_stack(|| {
        assert_limited(REGION_DEPTH, |depth| nest("module {", "", "}", depth));
        assert_limited(REGION_DEPTH, |depth| nest("\"a.b\"() ({", "", "}) : () -> ()", depth - 1));
        assert_limited(REGION_DEPTH, |depth| format!("module {{ {} }}", nest("a.b {", "return", "}", depth - 1)));
        assert_limited(REGION_DEPTH, |depth| {
            let operations = [around(MODULE, 0), around(IF, 0).repeat(depth - 1), operation(IF, 0, &[])];
            bytecode(&[vec![UNKNOWN]], &[], &operations.concat())
        });
    });
}

#[test]
fn attributes_and_types_are_limited() {
    on_small_stack(|| {
        let module = |attributes: String| format!("module attributes {{{attributes}}} {{}}");
        assert_limited(ATTRIBUTE_DEPTH, |depth| module(format!("a = {}", nest("[", "", "]", depth))));
        assert_limited(ATTRIBUTE_DEPTH, |depth| module(format!("a = {}", nest("#mhlo.dot<a = ", "1", ">", depth - 1))));
        assert_limited(ATTRIBUTE_DEPTH, |depth| format!("func.func private @f({})", nest("tuple<", "", ">", depth)));
        assert_limited(ATTRIBUTE_DEPTH, |depth| {
            format!("#a1 = 1 {}", (1..depth).map(|inner| format!("#a{} = [#a{inner}]", inner + 1)).join("\n"))
        });
        assert_limited(ATTRIBUTE_DEPTH, |depth| {
            giving(&Vec::from_iter(
                [vec![F32]].into_iter().chain((1..depth).map(|next| vec![TUPLE, 1, next as u64 - 1])),
            ))
        });
        assert_limited(RANK, |rank| format!("func.func private @f(tensor<{}f32>)", "1x".repeat(rank)));
        assert_limited(OPERATION_ATTRIBUTES, |count| module((0..count).map(|number| format!("a{number}")).join(",")));
        assert_limited(NAME_BYTES, |length| module("a".repeat(length)));
    });
}

#[test]
fn parts_that_are_shared_count_each_time() {
    let doubling = (0..40).map(|inner| format!("!t{} = tuple<!t{inner}, !t{inner}>", inner + 1)).join("\n");
    assert_over(format!("!t0 = f32 {doubling}"), ATTRIBUTE_PARTS);
    let doubling = (0..40).map(|inner| vec![TUPLE, 2, inner, inner]);
    assert_over(giving(&Vec::from_iter([vec![F32]].into_iter().chain(doubling))), ATTRIBUTE_PARTS);
}

#[test]
fn what_holds_itself_ends() {
    on_small_stack(|| {
        assert_over(giving(&[vec![TUPLE, 1, 0]]), ATTRIBUTE_DEPTH);
        let module = operation(MODULE, DICTIONARY | REGIONS, &[1, 1 << 1, 0]);
        assert_over(bytecode(&[vec![UNKNOWN], vec![ARRAY, 1, 1]], &[], &module), ATTRIBUTE_DEPTH);
        read(&bytecode(&[vec![CALL_SITE, 0, 0]], &[], &operation(MODULE, REGIONS, &[1 << 1, 0]))).unwrap();
        read(b"#a = loc(#b) #b = loc(#a) module {} loc(#a)").unwrap();

        let own_result = [around(MODULE, 1), operation(IF, RESULTS | OPERANDS, &[1, 0, 1, 0])].concat();
        let error = read(&bytecode(&[vec![UNKNOWN]], &[vec![F32]], &own_result)).unwrap_err();
        assert!(error.message.ends_with("a value is used where it is not defined"), "{error}");
    });
}

#[test]
fn no_count_is_believed() {
    let huge = 1 << 60;
    let module =
        |operation: Vec<u8>| bytecode(&[vec![UNKNOWN]], &[vec![F32]], &[around(MODULE, 1), operation].concat());
    let files = [
        giving(&[vec![TUPLE, huge]]),
        module(operation(IF, RESULTS, &[huge])),
        module(operation(IF, OPERANDS, &[huge])),
        module(operation(IF, REGIONS, &[huge << 1])),
        module(operation(IF, REGIONS, &[1 << 1, 1, huge])),
        module(operation(IF, REGIONS, &[1 << 1, 1, 0, huge << 1])),
        module(operation(IF, REGIONS, &[1 << 1, 1, 0, 1, huge])),
        // Each of these fits in what is left, but not all of them.
        module([around(IF, 1000).repeat(100), operation(IF, 0, &[]), vec![0; 1000]].concat()),
    ];
    for bytes in files {
        let error = read(&bytes).unwrap_err();
        assert!(error.kind == ErrorKind::Invalid && error.message.contains("damaged"), "{error}");
    }
}

#[test]
fn a_long_function_and_a_deep_stack_of_calls_are_read() {
    on_small_stack(|| {
        let links = 0..20_000;
        let operations =
            links.clone().map(|at| format!("%{} = stablehlo.abs %{at} : f32 loc(#l{at})", at + 1)).join("\n");
        let locations = links.map(|at| format!("#l{at} = loc(callsite(#l{} at unknown))", at + 1)).join("\n");
        let innermost = nest("callsite(", "\"f.py\":7:1", " at unknown)", 20_000);
        let text = format!("func.func @f(%0: f32) {{ {operations} }} {locations} #l20000 = loc({innermost})");
        let module = read(text.as_bytes()).unwrap().module;
        let operations = &module.operations()[0].regions[0].operations;
        assert_eq!(operations.iter().filter(|operation| module[operation.location].line == 7).count(), 20_000);
    });
}
