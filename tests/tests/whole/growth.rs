//! Work follows what a program needs: ten times the size takes at most twelve times the operations, counted in its loops.

use hlolift_loops::{BlockId, FunctionId, Program, Statement, Value};
use hlolift_passes::Pipeline;

/// The lanes that a block computes, loads, stores and copies, by the longer arm of each branch.
fn work(program: &Program, block: BlockId) -> f64 {
    let number = |value: Value| program.bits(value).expect("the sizes are static") as f64;
    let statement = |statement: &Statement| match statement {
        Statement::Let(value) | Statement::Store { value, .. } => program[*value].ty.lanes.into(),
        Statement::Copy { bytes, .. } => number(*bytes) / 4.0,
        Statement::Loop(looped) => {
            number(looped.counter.expect("the loop is counted").count) * work(program, looped.body)
        }
        Statement::Branch(branch) => branch.arms.iter().map(|(arm, _)| work(program, *arm)).fold(0.0, f64::max),
        Statement::Parallel(parallel) => number(parallel.tasks) * work(program, program[parallel.function].body),
        Statement::Invoke(function) => work(program, program[*function].body),
        Statement::Call { routine, .. } => panic!("the work of {routine:?} is not known"),
        _ => 1.0,
    };
    program[block].iter().map(statement).sum()
}

/// `N` stands for the size.
#[track_caller]
fn is_linear(text: &str) {
    let [small, large] = [1024, 10240].map(|size| {
        let text = format!("sum {{ a = f32[] parameter(0)  b = f32[] parameter(1)  c = add(a, b) }} {text}");
        let mut module =
            hlolift_grammar::parse(&text.replace("N-1", &(size - 1).to_string()).replace('N', &size.to_string()))
                .unwrap();
        Pipeline::standard().run(&mut module).unwrap();
        let target = hlolift_loops::Target { cores: 1, ..Default::default() };
        let program =
            hlolift_loops::lower(&module, hlolift_loops::Options { target, verify: true, ..Default::default() })
                .unwrap();
        work(&program, program[FunctionId::ENTRY].body)
    });
    assert!(small >= 1024.0 && large <= 12.0 * small, "{small} operations become {large}");
}

/// A loop of `N` trips, whose body makes `next` from the counter `i`, the state `b`, an input `x` like it, and `zeros`.
#[track_caller]
fn loop_is_linear(body: &str) {
    is_linear(&format!(
        "more {{ s = (s32[], f32[N,8], f32[N,8]) parameter(0)  i = get-tuple-element(s), index=0  n = s32[] constant(N)  c = compare(n, i), direction=GT }}
        step {{ s = (s32[], f32[N,8], f32[N,8]) parameter(0)  i = get-tuple-element(s), index=0  b = get-tuple-element(s), index=1
            x = get-tuple-element(s), index=2  first = s32[] constant(0)  one = s32[] constant(1)  zero = f32[] constant(0)
            zeros = f32[N,8] broadcast(zero), dimensions={{}}  row = dynamic-slice(x, i, first), dynamic_slice_sizes={{1,8}}
            corner = dynamic-slice(b, i, first), dynamic_slice_sizes={{1,1}}  scalar = f32[] reshape(corner)
            {body}  j = add(i, one)  r = tuple(j, next, x) }}
        main {{ b = f32[N,8] parameter(0)  x = f32[N,8] parameter(1)  first = s32[] constant(0)  s = tuple(first, b, x)
            w = while(s), condition=more, body=step  r = get-tuple-element(w), index=1 }}"
    ));
}

#[test]
fn the_gradient_of_indexing() {
    loop_is_linear("term = dynamic-update-slice(zeros, row, i, first)  next = add(b, term)");
    loop_is_linear(
        "flat = f32[8,N] reshape(zeros)  column = f32[8,1] reshape(row)  once = dynamic-update-slice(flat, column, first, i)
        turned = transpose(once), dimensions={1,0}  other = dynamic-update-slice(zeros, row, one, first)
        term = subtract(turned, other)  next = add(term, b)",
    );
}

#[test]
fn the_gradient_of_lookups() {
    loop_is_linear(
        "flat = f32[8] reshape(row)  rows = f32[8,8] broadcast(flat), dimensions={1}  picks = s32[8] convert(flat)
        term = scatter(zeros, picks, rows), update_window_dims={1}, inserted_window_dims={0}, scatter_dims_to_operand_dims={0},
            index_vector_dim=1, to_apply=sum  next = add(b, term)",
    );
}

#[test]
fn a_conditional_update() {
    loop_is_linear(
        "p = compare(scalar, zero), direction=GT  c = pred[N,8] broadcast(p), dimensions={}
        new = dynamic-update-slice(b, row, i, first)  next = select(c, new, b)",
    );
}

#[test]
fn a_few_elements_of_a_large_value() {
    let read = "part = dynamic-slice(large, i, first), dynamic_slice_sizes={1,8}  next = dynamic-update-slice(b, part, i, first)";
    loop_is_linear(&format!("large = multiply(x, b)  {read}"));
    loop_is_linear(&format!("large = concatenate(b, x), dimensions={{0}}  {read}"));
    loop_is_linear(&format!("large = pad(b, scalar), padding=3_3x0_0  {read}"));
    loop_is_linear(&format!(
        "w = slice(b), slice={{[0:8], [0:8]}}  large = dot(x, w), lhs_contracting_dims={{1}}, rhs_contracting_dims={{0}}  {read}"
    ));
}

#[test]
fn a_diagonal() {
    is_linear(
        "main { x = f32[N] parameter(0)  rows = f32[N,N] broadcast(x), dimensions={0}  columns = f32[N,N] broadcast(x), dimensions={1}
        all = multiply(rows, columns)  places = s32[N,2] iota(), iota_dimension=0
        r = gather(all, places), offset_dims={}, collapsed_slice_dims={0,1}, start_index_map={0,1}, index_vector_dim=1, slice_sizes={1,1} }",
    );
}

#[test]
fn a_running_reduction() {
    for padding in ["N-1_0", "0_N-1"] {
        is_linear(&format!(
            "both {{ a = f32[] parameter(0)  b = f32[] parameter(1)  c = f32[] parameter(2)  d = f32[] parameter(3)
                scale = multiply(a, c)  moved = multiply(b, c)  shift = add(moved, d)  r = tuple(scale, shift) }}
            main {{ x = f32[N] parameter(0)  y = f32[N] parameter(1)  one = f32[] constant(1)  zero = f32[] constant(0)
                r = reduce-window(x, y, one, zero), window={{size=N pad={padding}}}, to_apply=both }}"
        ));
    }
}

#[test]
fn a_sum_of_copies() {
    is_linear(
        "main { x = f32[N] parameter(0)  zero = f32[] constant(0)  all = f32[N,N] broadcast(x), dimensions={1}
        r = reduce(all, zero), dimensions={0}, to_apply=sum }",
    );
}
