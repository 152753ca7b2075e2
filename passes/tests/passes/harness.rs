//! The one way that a test runs a pass.

use hlolift_ir::{ArrayShape, ElementType, Literal, Module, Op, Result, verify};
use hlolift_passes::Pipeline;
use itertools::Itertools;

/// The computations that any fixture may call.
const PRELUDE: &str = "
    sum { a = f32[] parameter(0)  b = f32[] parameter(1)  c = add(a, b) }
    max { a = f32[] parameter(0)  b = f32[] parameter(1)  c = maximum(a, b) }
    second { a = f32[] parameter(0)  b = f32[] parameter(1) }
    at_least { a = f32[] parameter(0)  b = f32[] parameter(1)  c = compare(a, b), direction=GE }";

/// Reads a fixture: a module with an `ENTRY`, or just the instructions of one.
pub fn parse(fixture: &str) -> Module {
    let text = match fixture.contains("ENTRY") {
        true => format!("{PRELUDE}\n{fixture}"),
        false => format!("{PRELUDE}\nmain {{\n{fixture}\n}}"),
    };
    let mut module = hlolift_grammar::parse(&text).unwrap_or_else(|error| panic!("{error}\n{fixture}"));
    module.remove_unreachable().unwrap();
    module
}

/// Runs the comma-separated passes, or `standard`, and gives what changed, for an inline snapshot.
///
/// The module must verify after each pass, print as text that parses, and give the same results as before.
pub fn check(passes: &str, fixture: &str) -> String {
    match passes {
        "standard" => check_pipeline(&Pipeline::standard(), fixture),
        names => check_pipeline(&Pipeline::from_names(names.split(',')).unwrap(), fixture),
    }
}

/// Asserts that the passes leave a fixture alone.
#[track_caller]
pub fn keeps(passes: &str, fixture: &str) {
    assert_eq!(check(passes, fixture), "unchanged");
}

/// Like [`check`], for passes that take arguments.
pub fn check_pipeline(pipeline: &Pipeline, fixture: &str) -> String {
    let before = parse(fixture);
    let after = match transform(pipeline, &before) {
        Ok(Some(after)) => after,
        Ok(None) => return "unchanged".to_owned(),
        Err(error) => return format!("error: {error}"),
    };
    for seed in 0..4 {
        let shapes = after[after.entry()].parameter_shapes().flat_map(|shape| shape.arrays());
        let arguments = shapes.zip(seed * 100..).map(|(shape, seed)| argument(shape, seed)).collect_vec();
        assert_agree(&before, &after, &arguments);
    }
    changes(&before.to_string(), &after.to_string())
}

/// The module as it is printed after the passes, if they change it.
pub fn transform(pipeline: &Pipeline, module: &Module) -> Result<Option<Module>> {
    let mut module = module.clone();
    let changed = pipeline.run_observed(&mut module, |pass, module, _| {
        verify(module).unwrap_or_else(|error| panic!("after {}: {error}\n{module}", pass.name()));
        Ok(())
    })?;
    let text = module.to_string();
    Ok(changed.then(|| hlolift_grammar::parse(&text).unwrap_or_else(|error| panic!("{error}\n{text}"))))
}

/// The module after the standard pipeline, which must be all that the back end is promised.
pub fn lowered(module: &Module) -> Module {
    let module = transform(&Pipeline::standard(), module).unwrap().unwrap_or_else(|| module.clone());
    for (_, computation) in module.iter() {
        for (_, instruction) in computation.iter() {
            assert!(instruction.op.is_core(), "{} is left in\n{module}", instruction.op.opcode());
            let Some(result) = instruction.shape.as_array().filter(|_| instruction.op.is_elementwise()) else {
                continue;
            };
            for operand in instruction.operands.iter().filter_map(|&id| computation[id].shape.as_array()) {
                let fits = operand.rank() == result.rank()
                    && operand.dims.iter().zip(&result.dims).all(|(a, &b)| a.unify(b).is_some());
                assert!(fits || operand.rank() == 0, "`{}` broadcasts in\n{module}", instruction.origin.name);
            }
        }
    }
    module
}

/// Asserts that both modules refuse the arguments, or that both give the same results but for rounding.
pub fn assert_agree(before: &Module, after: &Module, arguments: &[Literal]) {
    match (hlolift_interpreter::run(before, arguments), hlolift_interpreter::run(after, arguments)) {
        (Ok(wanted), Ok(got)) if wanted.len() == got.len() && wanted.iter().zip(&got).all(is_close) => {}
        (Err(_), Err(_)) => {}
        (wanted, got) => {
            let show = |results: Result<Vec<Literal>>| results.map(|results| results.iter().join(", "));
            let (wanted, got, arguments) = (show(wanted), show(got), arguments.iter().join(", "));
            panic!("on {arguments}\n{before}gives {wanted:?}, but\n{after}gives {got:?}");
        }
    }
}

fn is_close((wanted, got): (&Literal, &Literal)) -> bool {
    let is_close = |at| match (wanted.float(at), got.float(at)) {
        (Some(a), Some(b)) => a == b || a.is_nan() && b.is_nan() || (a - b).abs() <= 1e-6 * a.abs().clamp(1.0, 1e30),
        _ => false,
    };
    wanted == got || wanted.shape() == got.shape() && (0..wanted.count()).all(is_close)
}

/// Small whole numbers of either sign, on which sums are exact and indices fall both in and out of range.
/// A dynamic size is 5.
pub fn argument(shape: &ArrayShape, seed: u64) -> Literal {
    let sizes = shape.dims.iter().map(|dim| dim.fixed().unwrap_or(5)).collect_vec();
    let number = |at: u64| (((seed << 32 | at) + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 40) as i32 % 13 - 4;
    let numbers = (0..sizes.iter().product::<usize>() as u64).map(number).collect_vec();
    if shape.element == ElementType::Pred {
        return Literal::new(&sizes, &numbers.iter().map(|number| number % 2 == 0).collect_vec()).unwrap();
    }
    let numbers = hlolift_interpreter::Constant::Array(Literal::new(&sizes, &numbers).unwrap());
    let (shape, mut budget) = (ArrayShape::fixed(shape.element, &sizes).into(), u64::MAX);
    match hlolift_interpreter::evaluate(&Module::new("none"), &Op::Convert, &shape, &[numbers], &mut budget) {
        Ok(hlolift_interpreter::Constant::Array(literal)) => literal,
        other => panic!("{other:?}"),
    }
}

/// The computations that are new or changed. If that is the entry alone, its lines but for unchanged parameters.
fn changes(before: &str, after: &str) -> String {
    let computations = after.split("\n\n").skip(1).map(str::trim_end);
    match computations.filter(|text| text.starts_with("ENTRY") || !before.contains(text)).collect_vec()[..] {
        [entry] => {
            let lines = entry.lines().filter_map(|line| line.strip_prefix("  "));
            lines.filter(|line| !(line.contains(" parameter(") && before.contains(line))).join("\n")
        }
        ref several => several.join("\n"),
    }
}
