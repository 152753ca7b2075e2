//! What vectors, rows, tiles of a batch and threads make of large arrays, against the interpreter on every CPU level.

use hlolift::{Cpu, Emit, Options, Program};
use hlolift_ir::{ArrayShape, ElementType, Literal};
use hlolift_tests::{Case, Coverage, Verdict, check};
use itertools::iproduct;

const PRELUDE: &str = "
    sum { a = f32[] parameter(0)  b = f32[] parameter(1)  c = add(a, b) }
    count { a = s32[] parameter(0)  b = s32[] parameter(1)  c = add(a, b) }
    second { a = s32[] parameter(0)  b = s32[] parameter(1) }
    any { a = pred[] parameter(0)  b = pred[] parameter(1)  c = or(a, b) }";

/// Floats are small whole numbers. Integers are of any length, so that some are small.
fn argument(shape: &ArrayShape, random: &mut fastrand::Rng) -> Literal {
    let (sizes, element) = (shape.sizes().unwrap(), shape.element);
    let parts = 0..shape.count().unwrap() * (1 + usize::from(element.is_complex()));
    match element.is_integer() {
        _ if element == ElementType::Pred => Literal::from_bits(element, &sizes, parts.map(|_| random.u64(0..2))),
        true => Literal::from_bits(element, &sizes, parts.map(|_| (random.i64(..) >> random.u32(32..64)) as u64)),
        false => Literal::from_floats(element, &sizes, parts.map(|_| random.i8(-4..=4).into())),
    }
    .unwrap()
}

/// Checks a program, and gives its schedules for the widest vectors.
#[track_caller]
pub fn agrees(text: &str) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    agrees_on(text, |shape| argument(shape, &mut random))
}

#[track_caller]
fn agrees_on(text: &str, mut argument: impl FnMut(&ArrayShape) -> Literal) -> String {
    let text = format!("{PRELUDE} {text}");
    let module = hlolift_grammar::parse(&text).unwrap();
    let arguments = module[module.entry()].parameter_shapes().map(|it| argument(it.as_array().unwrap())).collect();
    let verdict = check(&Case::new(module, arguments), Coverage::All);
    assert!(matches!(verdict, Ok(Verdict::Agreed)), "{verdict:?} in {text}");
    let widest = Options::new().target("x86_64-unknown-linux-gnu".parse().unwrap(), Cpu::Avx512);
    Program::parse(&text).unwrap().emit(Emit::Schedules, &widest).unwrap()
}

/// Integers at and beside each power of two, and each tie between two floats, with both signs.
fn edges() -> Vec<u64> {
    let ties = iproduct!(0..64, [1, 24, 53], [1, 3])
        .map(|(power, digits, odd)| (1_u64 << power) + ((1 << power >> digits) * odd) % (1 << power));
    iproduct!(ties, [-1, 0, 1])
        .map(|(x, step)| x.wrapping_add_signed(step))
        .flat_map(|x| [x, x.wrapping_neg()])
        .collect()
}

#[test]
fn long_integers_convert_to_floats_and_back() {
    let count = edges().len();
    for (integer, float) in iproduct!(["s64", "u64"], ["f32", "f64"]) {
        let bits = if float == "f32" { "u32" } else { "u64" };
        let text = format!(
            "main {{ i = {integer}[{count}] parameter(0)  x = {float}[{count}] parameter(1)
                rounded = {float}[{count}] convert(i)  exact = {bits}[{count}] bitcast-convert(rounded)
                whole = {integer}[{count}] convert(x)  both = tuple(exact, whole) }}"
        );
        let odd = [f64::NAN, f64::INFINITY, -f64::INFINITY, -0.0, 0.75, -0.75, 1e30, -1e30];
        let floats =
            edges().into_iter().enumerate().map(|(at, x)| if at % 4 < 2 { x as f64 } else { x as i64 as f64 - 0.5 });
        agrees_on(&text, |shape| match shape.element.is_float() {
            true => Literal::from_floats(shape.element, &[count], odd.into_iter().chain(floats.clone()).take(count))
                .unwrap(),
            false => Literal::from_bits(shape.element, &[count], edges()).unwrap(),
        });
    }
}

#[test]
fn division_by_constants_and_by_vectors_at_the_edges() {
    let count = edges().len();
    for (ty, most) in [
        ("u16", 65535),
        ("s16", 32767),
        ("s32", i32::MAX.into()),
        ("u32", u32::MAX.into()),
        ("s64", i64::MAX),
        ("u64", i64::MAX),
    ] {
        for divisor in [3, 7, 10, 255, 641, 1000, most / 2 + 2, most] {
            let text = format!(
                "main {{ x = {ty}[{count}] parameter(0)  d = {ty}[] constant({divisor})  all = {ty}[{count}] broadcast(d)
                    q = divide(x, all)  r = remainder(x, all)  flipped = reverse(x), dimensions={{0}}  s = divide(x, flipped)
                    ones = popcnt(x)  results = tuple(q, r, s, ones) }}"
            );
            agrees_on(&text, |shape| Literal::from_bits(shape.element, &[count], edges()).unwrap());
        }
    }
}

#[test]
fn the_first_extreme_of_a_long_row_is_found_by_vectors() {
    let least = f64::NEG_INFINITY;
    for (ty, index, (order, start), axis) in
        iproduct!(["f32", "f16"], ["s32", "s64"], [("GT", "-inf"), ("LT", "inf"), ("GT", "1")], [0, 1])
    {
        let text = format!(
            "first {{ a = {ty}[] parameter(0)  i = {index}[] parameter(1)  b = {ty}[] parameter(2)  j = {index}[] parameter(3)
                beyond = compare(a, b), direction={order}  odd = compare(a, a), direction=NE  wins = or(beyond, odd)
                tied = compare(a, b), direction=EQ  earlier = compare(i, j), direction=LT  breaks = and(tied, earlier)
                stays = or(wins, breaks)  value = select(wins, a, b)  place = select(stays, i, j)  both = tuple(value, place) }}
            main {{ x = {ty}[6,100] parameter(0)  places = {index}[6,100] iota(), iota_dimension={axis}
                start = {ty}[] constant({start})  zero = {index}[] constant(0)
                found = reduce(x, places, start, zero), dimensions={{1}}, to_apply=first }}"
        );
        let entry = |(row, column): (usize, usize)| match row {
            0 => (column % 37) as f64 - 9.0,
            1 if column % 30 == 29 => f64::NAN,
            2 => least,
            3 => -least,
            4 => {
                if column % 2 == 0 {
                    -0.0
                } else {
                    0.0
                }
            }
            _ => (column / 99) as f64,
        };
        let data = |shape: &ArrayShape| {
            Literal::from_floats(shape.element, &[6, 100], iproduct!(0..6, 0..100).map(entry)).unwrap()
        };
        agrees_on(&text, data);
        let lowered = Program::parse(&text).unwrap().emit(Emit::Hlo, &Options::new()).unwrap();
        assert_eq!(lowered.contains("minimum") && !lowered.contains("to_apply=first"), axis == 1, "{lowered}");
    }
}

#[test]
fn integer_operations_that_machines_have_only_for_scalars() {
    for ty in ["s32", "u32", "u8", "s64"] {
        let schedules = agrees(&format!(
            "main {{ a = {ty}[333] parameter(0)  b = {ty}[333] parameter(1)
                q = divide(a, b)  r = remainder(b, a)  ones = popcnt(a)  zeros = count-leading-zeros(b)  s = shift-left(a, b)
                single = f32[333] convert(a)  double = f64[333] convert(b)  x = multiply(double, double)  y = add(single, single)
                from_single = u32[333] convert(y)  from_double = u32[333] convert(x)
                all = tuple(q, r, ones, zeros, s, single, double, from_single, from_double) }}"
        ));
        assert!(schedules.contains("lanes"), "{schedules}");
    }
}

#[test]
fn a_quotient_and_a_remainder_that_avoids_zero_share_one_division() {
    for ty in ["s32", "u32", "s16"] {
        let text = format!(
            "main {{ a = {ty}[333] parameter(0)  any = {ty}[333] parameter(1)  b = shift-right-arithmetic(any, any)
                zero = {ty}[] constant(0)  one = {ty}[] constant(1)  zeros = {ty}[333] broadcast(zero)  ones = {ty}[333] broadcast(one)
                is_zero = compare(b, zeros), direction=EQ  safe = select(is_zero, ones, b)
                q = divide(a, b)  r = remainder(a, safe)  z = subtract(q, r) }}"
        );
        agrees(&text);
        let single = Program::parse(&text.replace("333", "1")).unwrap().emit(Emit::Loops, &Options::new()).unwrap();
        assert_eq!(single.matches("= divide").count(), 1, "{single}");
    }
}

#[test]
fn short_rows_are_split_and_joined() {
    for (ty, width) in iproduct!(["f32", "f64", "u8", "c64"], [2, 3, 4, 5, 8, 9, 16]) {
        let schedules = agrees(&format!(
            "main {{ x = {ty}[83,{width}] parameter(0)  scale = {ty}[83] parameter(1)
                first = slice(x), slice={{[0:83], [0:1]}}  rest = slice(x), slice={{[0:83], [1:{width}]}}
                spread = {ty}[83,{}] broadcast(scale), dimensions={{0}}  scaled = multiply(rest, spread)
                joined = concatenate(scaled, first), dimensions={{1}}  flat = {ty}[{}] reshape(x)
                apart = slice(flat), slice={{[1:{}:3]}}  both = tuple(joined, apart) }}",
            width - 1,
            83 * width,
            83 * width
        ));
        assert!(schedules.contains("lanes"), "{schedules}");
    }
}

#[test]
fn gathers_of_one_index_and_of_two() {
    for ty in ["f32", "f64", "s16"] {
        agrees(&format!(
            "main {{ table = {ty}[37,21] parameter(0)  i = s32[99,1] parameter(1)  j = s32[99,1] parameter(2)
                both = concatenate(i, j), dimensions={{1}}
                one = gather(table, both), offset_dims={{}}, collapsed_slice_dims={{0,1}}, start_index_map={{0,1}}, index_vector_dim=1, slice_sizes={{1,1}}
                rows = gather(table, i), offset_dims={{1}}, collapsed_slice_dims={{0}}, start_index_map={{0}}, index_vector_dim=1, slice_sizes={{1,3}}
                all = tuple(one, rows) }}"
        ));
    }
}

#[test]
fn threads_share_a_scatter_in_each_way() {
    let single =
        "update_window_dims={}, inserted_window_dims={0}, scatter_dims_to_operand_dims={0}, index_vector_dim=1";
    let batched =
        "update_window_dims={}, inserted_window_dims={1}, scatter_dims_to_operand_dims={1}, input_batching_dims={0},
        scatter_indices_batching_dims={0}, index_vector_dim=2";
    let columns =
        "update_window_dims={0}, inserted_window_dims={1}, scatter_dims_to_operand_dims={1}, index_vector_dim=1";
    for (operand, indices, updates, dimensions, combine, has_tasks) in [
        ("f32[500]", "60001,1", "f32[60001]", single, "sum", true),
        ("s32[500]", "60001,1", "s32[60001]", single, "second", false),
        ("s32[7,500]", "7,9000,1", "s32[7,9000]", batched, "second", true),
        ("s32[9,500]", "7000,1", "s32[9,7000]", columns, "count", true),
    ] {
        let text = format!(
            "main {{ x = {operand} parameter(0)  i = s32[{indices}] parameter(1)  u = {updates} parameter(2)
                y = scatter(x, i, u), {dimensions}, to_apply={combine} }}"
        );
        agrees(&text);
        let loops = Program::parse(&format!("{PRELUDE} {text}")).unwrap().emit(Emit::Loops, &Options::new()).unwrap();
        assert_eq!(loops.contains("parallel"), has_tasks, "{loops}");
    }
}

/// The matrices are of small whole numbers, so many are singular or have no Cholesky factor. Halves on the diagonal
/// keep rounding from deciding the latter.
#[test]
fn small_matrices_are_factored_in_line() {
    for (ty, letter, n) in [("f32", 's', 1), ("f64", 'd', 2), ("f32", 's', 2)] {
        let (square, ffi) = (format!("{ty}[70,{n},{n}]"), "api_version=API_VERSION_TYPED_FFI");
        let text = format!(
            r#"main {{ a = {square} parameter(0)
                lu = ({square}{{1,2,0}}, s32[70,{n}]{{1,0}}, s32[70]{{0}}) custom-call(a), custom_call_target="lapack_{letter}getrf_ffi", {ffi},
                    operand_layout_constraints={{{square}{{1,2,0}}}}
                i = {square} iota(), iota_dimension=1  j = {square} iota(), iota_dimension=2  is_diagonal = compare(i, j), direction=EQ
                more = add(a, {ty}[] constant(0.5))  b = select(is_diagonal, more, a)
                lower = cholesky(b), lower=true  upper = cholesky(b), lower=false  all = tuple(lu, lower, upper) }}"#
        );
        let loops = Program::parse(&text).unwrap().emit(Emit::Loops, &Options::new()).unwrap();
        assert!(!loops.contains("call"), "{loops}");
        let (module, mut random) = (hlolift_grammar::parse(&text).unwrap(), fastrand::Rng::with_seed(2));
        let arguments =
            vec![argument(module[module.entry()].parameter_shapes().next().unwrap().as_array().unwrap(), &mut random)];
        check(&Case::new(module, arguments), Coverage::All).unwrap();
    }
}

#[test]
fn small_triangles_are_solved_in_line() {
    for (left, lower, how) in iproduct!([true, false], [true, false], ["NO_TRANSPOSE", "TRANSPOSE"]) {
        agrees(&format!(
            "main {{ x = f32[70,3,3] parameter(0)  b = f32[70,{}] parameter(1)  size = abs(x)  a = add(size, f32[] constant(9))
                y = triangular-solve(a, b), left_side={left}, lower={lower}, unit_diagonal={}, transpose_a={how} }}",
            if left { "3,2" } else { "2,3" },
            left == lower
        ));
    }
}

/// Each member halves its number until that is below its limit.
fn halving(members: usize, guard: &str) -> String {
    let state = format!("state = (s32[{members}], s32[{members}], s32[{members}]) parameter(0)
        x = get-tuple-element(state), index=0  steps = get-tuple-element(state), index=1  limit = get-tuple-element(state), index=2
        more = compare(x, limit), direction=GT");
    format!(
        "goes_on {{ {state}  y = reduce(more, pred[] constant(false)), dimensions={{0}}, to_apply=any }}
        trip {{ {state}  half = divide(x, s32[] constant(2))  which = s32[{members}] iota(), iota_dimension=0  next = add(steps, which)
            y = select(more, half, x)  z = {guard}  t = tuple(y, z, limit) }}
        main {{ x = s32[{members}] parameter(0)  zeros = s32[{members}] broadcast(s32[] constant(0)), dimensions={{}}
            start = tuple(x, zeros, zeros)  end = while(start), condition=goes_on, body=trip }}"
    )
}

#[test]
fn a_tile_of_a_batch_stops_early_only_if_that_changes_nothing() {
    for (members, guard, is_tiled) in [
        (4096, "select(more, next, steps)", true),
        (4099, "select(more, next, steps)", true),
        (4096, "negate(next)", false),
    ] {
        let text = halving(members, guard);
        agrees(&text);
        let graph = Program::parse(&format!("{PRELUDE} {text}")).unwrap().emit(Emit::Hlo, &Options::new()).unwrap();
        assert_eq!(graph.contains(" scan("), is_tiled, "{graph}");
    }
}
