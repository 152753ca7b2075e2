//! Lowerings against the interpreter's definitions, and gradients against their forward ops, at random ranks
//! and sizes, 0 and 1 among them, each spelt in any of the four ways.

use hlolift_ir::{ArrayShape, ElementType, Literal};
use hlolift_passes::{FixSizes, Pipeline};
use itertools::{Itertools, izip};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};

use crate::harness::{argument, assert_agree, lowered, parse, transform};

/// How a size is written.
#[derive(Clone, Copy, Debug)]
enum Spelling {
    Fixed,
    Any,
    Bounded,
    Named,
}

/// Spellings, which a program's sizes take in turn.
fn spellings() -> impl Strategy<Value = Vec<Spelling>> {
    use Spelling::*;
    prop_oneof![1 => Just(vec![Fixed]), 2 => vec(select(vec![Fixed, Any, Bounded, Named]), 1..8)]
}

/// The parameters of a program, and an argument for each.
struct Program {
    spellings: std::iter::Cycle<std::vec::IntoIter<Spelling>>,
    parameters: String,
    arguments: Vec<Literal>,
}

impl Program {
    fn new(spellings: Vec<Spelling>) -> Self {
        Self { spellings: spellings.into_iter().cycle(), parameters: String::new(), arguments: Vec::new() }
    }

    fn parameter(&mut self, name: &str, sizes: &[usize]) -> Literal {
        self.parameter_with(name, sizes, |_| true)
    }

    /// A parameter of which only the chosen axes may be dynamic.
    fn parameter_with(&mut self, name: &str, sizes: &[usize], may_vary: impl Fn(usize) -> bool) -> Literal {
        let spell = |(axis, size): (usize, &usize)| match self.spellings.next().filter(|_| may_vary(axis)) {
            Some(Spelling::Any) => "?".to_owned(),
            Some(Spelling::Bounded) => format!("<={}", size + 2),
            Some(Spelling::Named) => format!("n{size}"),
            _ => size.to_string(),
        };
        let (dims, number) = (sizes.iter().enumerate().map(spell).join(","), self.arguments.len());
        self.parameters += &format!("{name} = f32[{dims}] parameter({number})\n");
        self.arguments.push(argument(&ArrayShape::fixed(ElementType::F32, sizes), number as u64));
        self.arguments[number].clone()
    }

    /// The results, which must be the same once the program is lowered, and once its names are fixed after that.
    fn run(&self, instructions: &str) -> Vec<Literal> {
        let module = parse(&format!("{}{instructions}", self.parameters));
        let results = hlolift_interpreter::run(&module, &self.arguments).unwrap_or_else(|it| panic!("{it}\n{module}"));
        let core = lowered(&module);
        assert_agree(&module, &core, &self.arguments);
        let names = core.size_names().into_iter();
        let sizes = names.map(|(name, (array, axis))| (name.as_str(), self.arguments[array].sizes()[axis]));
        let fixing = Pipeline::new().then(FixSizes::new(sizes));
        if let Some(fixed) = transform(&fixing, &core).unwrap_or_else(|error| panic!("{error}\n{core}")) {
            assert_agree(&module, &lowered(&fixed), &self.arguments);
        }
        results
    }

    /// Asserts that lowering keeps a program's answer or its refusal, unless the sizes are refused as written.
    fn may_refuse(&self, instructions: &str) {
        if let Ok(module) = hlolift_grammar::parse(&format!("main {{ {}{instructions} }}", self.parameters)) {
            match transform(&Pipeline::standard(), &module) {
                Ok(core) => assert_agree(&module, core.as_ref().unwrap_or(&module), &self.arguments),
                Err(error) => assert!(hlolift_interpreter::run(&module, &self.arguments).is_err(), "{error}\n{module}"),
            }
        }
    }
}

/// The inner product. It is exact, since all values are small whole numbers.
fn inner(a: &Literal, b: &Literal) -> f64 {
    assert_eq!(a.sizes(), b.sizes());
    (0..a.count()).map(|at| a.float(at).unwrap() * b.float(at).unwrap()).sum()
}

/// One axis of a window, and the size that it slides over.
#[derive(Clone, Copy, Debug)]
struct Slide {
    input: usize,
    size: usize,
    stride: usize,
    dilation: usize,
    edges: [usize; 2],
}

fn slide() -> impl Strategy<Value = Slide> {
    (0..8_usize, 1..4_usize, 1..4_usize, 1..3_usize, [0..3_usize, 0..3_usize])
        .prop_map(|(input, size, stride, dilation, edges)| Slide { input, size, stride, dilation, edges })
}

/// `same`, `valid`, or the axes' own edges.
fn padding() -> impl Strategy<Value = Option<&'static str>> {
    select(vec![Some("same"), Some("valid"), None])
}

fn window(slides: &[Slide], padding: Option<&str>, is_dilated: bool) -> String {
    let each = |field: fn(&Slide) -> usize| slides.iter().map(field).join("x");
    let padding = padding.map_or_else(|| slides.iter().map(|it| it.edges.iter().join("_")).join("x"), str::to_owned);
    let dilation = if is_dilated { format!(" rhs_dilate={}", each(|it| it.dilation)) } else { String::new() };
    format!("window={{size={} stride={} pad={padding}{dilation}}}", each(|it| it.size), each(|it| it.stride))
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn tile(axes in vec((0..4_usize, 0..4_usize), 0..4), spellings in spellings()) {
        let (sizes, reps): (Vec<_>, Vec<_>) = axes.into_iter().unzip();
        let (mut program, reps) = (Program::new(spellings), format!("reps={{{}}}", reps.iter().join(",")));
        let x = program.parameter("x", &sizes);
        let y = program.run(&format!("y = tile(x), {reps}")).remove(0);
        let dy = program.parameter("dy", y.sizes());
        let dx = program.run(&format!("dx = tile-grad(dy, x), {reps}")).remove(0);
        prop_assert_eq!(inner(&dy, &y), inner(&dx, &x));
    }

    #[test]
    fn meshgrid(
        inputs in vec(vec(0..4_usize, 0..2), 1..5),
        indexing in select(vec!["ij", "xy"]),
        spellings in spellings(),
    ) {
        let mut program = Program::new(spellings);
        let names = |stem: &str| (0..inputs.len()).map(|number| format!("{stem}{number}")).collect_vec();
        let (x, dy) = (names("x").join(", "), names("dy").join(", "));
        let xs = izip!(names("x"), &inputs).map(|(name, sizes)| program.parameter(&name, sizes)).collect_vec();
        let ys = program.run(&format!("y = meshgrid({x}), indexing={indexing}"));
        let dys = izip!(names("dy"), &ys).map(|(name, y)| program.parameter(&name, y.sizes())).collect_vec();
        let dxs = program.run(&format!("dx = meshgrid-grad({dy}, {x}), indexing={indexing}"));
        for (x, y, dx, dy) in izip!(&xs, &ys, &dxs, &dys) {
            prop_assert_eq!(inner(dy, y), inner(dx, x));
        }
    }

    #[test]
    fn broadcast(
        axes in vec((0..4_usize, any::<[bool; 3]>()), 0..4),
        dropped in [0..3_usize, 0..3_usize, 0..3_usize],
        spellings in spellings(),
    ) {
        let mut program = Program::new(spellings);
        let [x, ..] = [0, 1, 2].map(|operand| {
            let sizes = axes.iter().skip(dropped[operand]).map(|&(size, is_one)| if is_one[operand] { 1 } else { size });
            program.parameter(["x", "a", "b"][operand], &sizes.collect_vec())
        });
        program.run("p = compare(a, b), direction=LT  s = select(p, x, a)  y = clamp(b, s, x)");
        let y = program.run("nothing = subtract(a, a)  y = add(x, nothing)").remove(0);
        let dy = program.parameter("dy", y.sizes());
        let dx = program.run("dx = broadcast-grad(dy, x)").remove(0);
        prop_assert_eq!(inner(&dy, &y), inner(&dx, &x));
    }

    #[test]
    fn pooling(slides in vec(slide(), 1..4), padding in padding(), spellings in spellings()) {
        let (mut program, plain) = (Program::new(spellings), window(&slides, padding, false));
        let x = program.parameter("x", &slides.iter().map(|it| it.input).collect_vec());
        let dilated = window(&slides, padding, true);
        program.run(&format!("one = f32[] constant(1)  y = reduce-window(x, one), {dilated}, to_apply=sum"));
        let y = program.run(&format!("low = f32[] constant(-99)  y = reduce-window(x, low), {plain}, to_apply=max"));
        let dy = program.parameter("dy", y[0].sizes());
        let dx = program.run(&format!(
            "zero = f32[] constant(0)  dx = select-and-scatter(x, dy, zero), {plain}, select=at_least, scatter=sum"
        ));
        // A window that holds only padding has the initial value, and scatters nothing.
        let seen = y[0].values::<f32>().unwrap().iter().map(|&y| if y == -99.0 { 0.0 } else { y }).collect_vec();
        prop_assert_eq!(inner(&dy, &Literal::new(dy.sizes(), &seen).unwrap()), inner(&dx[0], &x));
    }

    #[test]
    fn convolution(
        slides in vec(slide(), 1..3),
        padding in padding(),
        (batch, groups, inputs, outputs) in (0..3_usize, 1..3_usize, 1..3_usize, 1..3_usize),
        spellings in spellings(),
    ) {
        let (mut program, rank) = (Program::new(spellings), slides.len() + 2);
        let (window, spatial) = (window(&slides, padding, true), &"01"[..slides.len()]);
        let attributes = format!("{window}, dim_labels=b{spatial}f_oi{spatial}->bf{spatial}, feature_group_count={groups}");
        let sizes = [batch].into_iter().chain(slides.iter().map(|it| it.input)).chain([groups * inputs]);
        let x = program.parameter_with("x", &sizes.collect_vec(), |axis| axis != rank - 1);
        let sizes = [groups * outputs, inputs].into_iter().chain(slides.iter().map(|it| it.size));
        let k = program.parameter_with("k", &sizes.collect_vec(), |_| false);
        let y = program.run(&format!("y = convolution(x, k), {attributes}")).remove(0);
        let dy = program.parameter_with("dy", y.sizes(), |axis| axis != 1);
        let dx = program.run(&format!("dx = convolution-input-grad(x, k, dy), {attributes}")).remove(0);
        let dk = program.run(&format!("dk = convolution-kernel-grad(x, k, dy), {attributes}")).remove(0);
        prop_assert_eq!([inner(&dx, &x), inner(&dk, &k)], [inner(&dy, &y); 2]);
    }

    #[test]
    fn sizes_that_do_not_fit_are_still_refused(
        sizes in vec([0..5_usize, 0..5_usize], 1..3),
        instruction in select(vec![
            "y = add(a, b)",
            "y = broadcast-grad(a, b)",
            "t = tile(b), reps=REPS  y = add(a, t)",
            "y = tile-grad(a, b), reps=REPS",
            "y = meshgrid-grad(a, b)",
        ]),
        spellings in spellings(),
    ) {
        let mut program = Program::new(spellings);
        program.parameter("a", &sizes.iter().map(|sizes| sizes[0]).collect_vec());
        program.parameter("b", &sizes.iter().map(|sizes| sizes[1]).collect_vec());
        program.may_refuse(&instruction.replace("REPS", ["{2}", "{1,2}"][sizes.len() - 1]));
    }

    #[test]
    fn constant_indices(
        (first, step, count) in (-2..9_i32, -3..4_i32, 1..5_usize),
        (sizes, axis) in ([1..9_usize, 1..9_usize], 0..2_usize),
        window_axis in 0..2_usize,
        combiner in select(vec!["sum", "max", "second"]),
    ) {
        let mut program = Program::new(vec![Spelling::Fixed]);
        program.parameter("x", &sizes);
        let indices = (0..count as i32).map(|at| first + at * step).join(",");
        let (indices, mut slice) = (format!("i = s32[{count}] constant({{{indices}}})"), sizes);
        slice[axis] = 1;
        let gathered = program.run(&format!(
            "{indices}  y = gather(x, i), offset_dims={{{window_axis}}}, collapsed_slice_dims={{{axis}}},
             start_index_map={{{axis}}}, index_vector_dim=1, slice_sizes={{{},{}}}",
            slice[0], slice[1]
        ));
        program.parameter("u", gathered[0].sizes());
        program.run(&format!(
            "{indices}  y = scatter(x, i, u), update_window_dims={{{window_axis}}}, inserted_window_dims={{{axis}}},
             scatter_dims_to_operand_dims={{{axis}}}, index_vector_dim=1, to_apply={combiner}"
        ));
    }
}
