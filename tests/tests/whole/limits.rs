//! Programs that are long, deep or large but within the limits, from text to results on a stack of 1 MB.

use hlolift::ir::limits;
use hlolift::{Backend, Options, Program, Tensor, TensorView};

/// Asserts that both backends take 1 to the given number.
fn gives(text: String, expected: i32) {
    let test = move || {
        let program = Program::parse(&text).unwrap();
        for backend in [Backend::Interpreter, Backend::Jit] {
            let executable = program.clone().compile(&Options::new().backend(backend).threads(1)).unwrap();
            assert_eq!(executable.run(&[TensorView::scalar(&1_i32)]).unwrap(), [Tensor::scalar(expected)]);
        }
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(test).unwrap().join().unwrap();
}

/// A chain of links, each of which adds the argument to every element of the last.
fn chain(sizes: &str, links: usize) -> String {
    let link = |at: usize| format!("n{at} = not(v{at})  v{} = subtract(b, n{at})\n", at + 1);
    let chain: String = (0..links).map(link).collect();
    format!(
        "most {{ a = s32[] parameter(0)  b = s32[] parameter(1)  c = maximum(a, b) }}
         main {{ x = s32[] parameter(0)  b = s32[{sizes}] broadcast(x), dimensions={{}}
                 v0 = s32[{sizes}] iota(), iota_dimension=0
                 {chain} y = reduce(v{links}, x), dimensions={{0}}, to_apply=most }}"
    )
}

#[test]
fn a_long_chain_of_small_values() {
    gives(chain("1", 10_000), 20_000);
}

#[test]
fn a_long_chain_of_arrays() {
    gives(chain("100", 5_000), 10_099);
}

#[test]
fn a_large_constant() {
    let values: String = (1..200_000).map(|value| format!(", {value}")).collect();
    let slice = "y = dynamic-slice(c, x), dynamic_slice_sizes={1}  z = s32[] reshape(y)";
    gives(format!("main {{ x = s32[] parameter(0)  c = s32[200000] constant({{0{values}}})  {slice} }}"), 1);
}

/// As many computations as may nest, of which each adds 1 to what `call` gets from the last.
fn nested(call: impl Fn(usize) -> String) -> String {
    let level = |at: usize| {
        format!("f{} {{ x = s32[] parameter(0)  {}  ROOT z = add(y, s32[] constant(1)) }}\n", at + 1, call(at))
    };
    let levels: String = (0..limits::CALL_DEPTH - 1).map(level).collect();
    format!(
        "same {{ x = s32[] parameter(0) }}
         is_one {{ x = s32[] parameter(0)  y = compare(x, s32[] constant(1)), direction=EQ }}
         f0 {{ x = s32[] parameter(0)  y = add(x, x) }}
         {levels}"
    )
}

#[test]
fn the_deepest_reducers() {
    let applications = [
        "y = reduce(v, a), dimensions={0}, to_apply=F",
        "w = reduce-window(v, a), window={size=1}, to_apply=F  y = s32[] reshape(w)",
        "w = select-and-scatter(v, v, a), window={size=1}, select=first, scatter=F  y = s32[] reshape(w)",
        "u = s32[1] reshape(a)  w = scatter(u, s32[1] constant({0}), b), update_window_dims={}, inserted_window_dims={0},
           scatter_dims_to_operand_dims={0}, index_vector_dim=0, to_apply=F  y = s32[] reshape(w)",
        "y = map(a, b), dimensions={}, to_apply=F",
    ];
    let (pair, last) = ("a = s32[] parameter(0)  b = s32[] parameter(1)", limits::CALL_DEPTH - 2);
    for application in applications {
        let level = |at: usize| {
            let application = application.replace("=F", &format!("=f{at}"));
            format!("f{} {{ {pair}  v = s32[1] reshape(b)  {application}  z = add(y, b) }}\n", at + 1)
        };
        let levels: String = (0..last).map(level).collect();
        let text = format!(
            "first {{ {pair}  y = compare(a, b), direction=GE }}  f0 {{ {pair}  y = add(a, b) }}
             {levels}  main {{ x = s32[] parameter(0)  y = call(x, x), to_apply=f{last} }}"
        );
        gives(text, limits::CALL_DEPTH as i32);
    }
}

#[test]
fn the_deepest_calls_branches_and_loops() {
    let expected = limits::CALL_DEPTH as i32 + 1;
    gives(nested(|at| format!("y = call(x), to_apply=f{at}")), expected);
    gives(nested(|at| format!("y = conditional(x, x, x), branch_computations={{same, f{at}}}")), expected);
    gives(nested(|at| format!("y = while(x), condition=is_one, body=f{at}")), expected);
}
