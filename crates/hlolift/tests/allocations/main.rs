//! Every byte of a call is counted, can be refused, and goes with the executable.
//!
//! The allocator sees all threads, so this is one test, with the process to itself.

mod counter;
mod programs;

use hlolift::ir::Lapack;
use hlolift::{Backend, ElementType, ErrorKind, Executable, Options, Output, Program, Result, Tensor, TensorView};

use crate::counter::{Use, live, watch};

#[test]
fn memory_is_counted_refusable_and_owned() {
    let mut programs: Vec<_> = programs::texts().into_iter().map(|text| (programs::parse(&text), text)).collect();
    programs.push((programs::parse("a = f32[100,100] parameter(0)  y = cholesky(a), lower=true"), "cholesky".into()));
    for routine in programs::lapack_routines() {
        // A batch for several threads, and one matrix that is large enough for products.
        let order =
            if matches!(routine, Lapack::Geev { .. } | Lapack::Gees { .. } | Lapack::Gesdd { .. }) { 36 } else { 100 };
        for (element, batch, order) in [(ElementType::C64, 80, 6), (ElementType::F64, 1, order)] {
            programs.push((programs::lapack(routine, element, batch, order), format!("{routine:?} of {element}")));
        }
    }
    for (program, name) in &programs {
        let arguments = arguments(program, 0);
        keeps_to_its_figure(program, &arguments, name);
        each_allocation_can_fail(program, &arguments, name);
    }
    dynamic_sizes_keep_to_the_limit();
    the_interpreter_keeps_to_the_limit();
}

/// Numbers below 1 but for a heavy diagonal, so that any matrix is well conditioned. Dynamic sizes are `size`.
fn arguments(program: &Program, size: usize) -> Vec<Tensor> {
    let argument = |parameter: &hlolift::Parameter| {
        let (element, sizes) =
            (parameter.shape.element, parameter.shape.dims.iter().map(|dim| dim.fixed().unwrap_or(size)));
        let (sizes, real): (Vec<_>, _) = (sizes.collect(), element.real());
        let (parts, width) = (element.bytes() / real.bytes(), sizes[sizes.len() - 1]);
        let value = |at: usize| {
            if at / parts % width == at / parts / width % width { 200.0 } else { (at * at % 101) as f64 / 101.0 }
        };
        let bits =
            (0..parts * sizes.iter().product::<usize>()).map(|at| real.format().map_or(0, |it| it.encode(value(at))));
        let bytes: Vec<_> = bits.flat_map(|bits| bits.to_le_bytes().into_iter().take(real.bytes())).collect();
        Tensor::from_bytes(element, &sizes, &bytes).unwrap()
    };
    program.signature().parameters().iter().map(argument).collect()
}

fn compile(program: &Program, options: Options) -> Executable {
    program.clone().compile(&options).unwrap()
}

fn no_results(executable: &Executable) -> Vec<Tensor> {
    vec![Tensor::default(); executable.signature().results().len()]
}

/// A call, of which the allocation of the number `refused` fails.
fn call(
    executable: &Executable,
    arguments: &[Tensor],
    results: &mut [Tensor],
    refused: Option<usize>,
) -> (Result<()>, Use) {
    let arguments: Vec<TensorView> = arguments.iter().map(Tensor::view).collect();
    let mut outputs: Vec<_> = results.iter_mut().map(Output::tensor).collect();
    watch(refused, || executable.run_into(&arguments, &mut outputs))
}

fn keeps_to_its_figure(program: &Program, arguments: &[Tensor], name: &str) {
    let executable = compile(program, Options::new().threads(3));
    let figure = executable.memory_bytes().unwrap_or_else(|| panic!("no figure for {name}"));
    let mut results = no_results(&executable);
    let (outcome, first) = call(&executable, arguments, &mut results, None);
    outcome.unwrap();
    assert!(first.peak <= figure, "{name} took {} bytes, not {figure}", first.peak);
    let again = || call(&executable, arguments, &mut results, None);
    let (outcome, again) = std::thread::scope(|scope| scope.spawn(again).join().unwrap());
    assert!(outcome.is_ok() && again.requests == 0, "a repeated call of {name}, on a new thread: {again:?}");

    // Compiling has filled the process's tables of names by now.
    let before = live();
    {
        // The figure of one thread is enough for any number.
        let least = compile(program, Options::new().threads(1)).memory_bytes().unwrap();
        let (limited, mut others) =
            (compile(program, Options::new().threads(3).memory_limit(least)), no_results(&executable));
        let (outcome, used) = call(&limited, arguments, &mut others, None);
        assert!(outcome.is_ok() && used.peak <= least, "{name} under {least}: {outcome:?}, {used:?}");
        assert!(others.iter().map(Tensor::bytes).eq(results.iter().map(Tensor::bytes)), "{name}");
    }
    assert_eq!(live(), before, "{name} left memory behind");
}

fn each_allocation_can_fail(program: &Program, arguments: &[Tensor], name: &str) {
    let executable = compile(program, Options::new().threads(1));
    for refused in 0.. {
        // A call that is refused memory gives back all that it has, so each of these starts from nothing.
        match call(&executable, arguments, &mut no_results(&executable), Some(refused)) {
            (Err(error), _) => assert_eq!(error.kind(), ErrorKind::OutOfMemory, "{name}: {error}"),
            (Ok(()), used) => return assert!(refused > 0 && used.requests <= refused, "{name} ignored a refusal"),
        }
    }
}

fn dynamic_sizes_keep_to_the_limit() {
    let program = programs::parse(
        "x = f32[n,n] parameter(0)  e = exponential(x)  s = sort(e), dimensions={1}, to_apply=less
         p = dot(s, x), lhs_contracting_dims={1}, rhs_contracting_dims={1}  y = tuple(p, s)",
    );
    assert_eq!(compile(&program, Options::new()).memory_bytes(), None);
    each_allocation_can_fail(&program, &arguments(&program, 40), "dynamic sizes");
    let (limit, mut outcomes) = (300_000, Vec::new());
    let executable = compile(&program, Options::new().threads(3).memory_limit(limit));
    for size in [10, 300, 60, 150, 20] {
        let (outcome, used) = call(&executable, &arguments(&program, size), &mut no_results(&executable), None);
        assert!(used.peak <= limit + 1000, "{size}: {used:?}");
        outcomes.push(outcome.is_ok());
    }
    assert_eq!(outcomes, [true, false, true, false, true]);
}

fn the_interpreter_keeps_to_the_limit() {
    // Each array is small beside the limits, but many are alive at once.
    let copies: String = (0..12).map(|at| format!("v{at} = add(x, x)  ")).collect();
    let sums: String = (1..12).map(|at| format!("s{at} = add(s{}, v{at})  ", at - 1)).collect();
    let program = programs::parse(&format!("x = f32[4096] parameter(0)  {copies}  s0 = negate(v0)  {sums}"));
    for (limit, fits) in [(100_000, false), (300_000, true)] {
        let executable = compile(&program, Options::new().backend(Backend::Interpreter).memory_limit(limit));
        let (outcome, used) = call(&executable, &arguments(&program, 0), &mut no_results(&executable), None);
        assert!(outcome.is_ok() == fits && used.peak <= limit + 16_000, "{outcome:?}, {used:?}");
    }
}
