//! Fast paths whose results must have the interpreter's very bits, on the arguments that are hardest for them.

use hlolift::{Backend, Cpu, Options, Program, Tensor, TensorView};

fn assert_exact(text: &str, argument: TensorView) {
    let program = Program::parse(text).unwrap();
    let run = |options| program.clone().compile(&options).unwrap().run(std::slice::from_ref(&argument)).unwrap();
    let expected: Vec<Tensor> = run(Options::new().backend(Backend::Interpreter));
    for cpu in Cpu::available() {
        assert!(run(Options::new().cpu(cpu)) == expected, "on {cpu}:\n{text}");
    }
}

#[test]
fn division_by_one_variable() {
    let text = "main { all = s32[25] parameter(0)  x = slice(all), slice={[0:24]}  last = slice(all), slice={[24:25]}
                       d = s32[] reshape(last)  q = divide(x, d)  r = remainder(x, d)  y = tuple(q, r) }";
    for divisor in [0, 1, -1, 3, -7, 641, 1 << 16, (1 << 30) + 1, i32::MAX, i32::MIN] {
        let multiples = [0, divisor, i32::MAX.checked_div(divisor).unwrap_or(0) * divisor, i32::MAX];
        let near = multiples.iter().flat_map(|&x| [x.wrapping_sub(1), x, x.wrapping_add(1)]);
        let all: Vec<_> = near.flat_map(|x| [x, x.wrapping_neg()]).chain([divisor]).collect();
        assert_exact(text, TensorView::vector(&all));
    }
}

#[test]
fn division_by_a_constant() {
    for divisor in [2, 3, 7, 10, 641, 65_537, (1 << 30) + 1, i32::MAX] {
        let multiples = [0, divisor, i32::MAX / divisor * divisor, i32::MAX];
        let near = multiples.iter().flat_map(|&x| [x - 1, x, x.wrapping_add(1)]);
        let dividends: Vec<_> = near.flat_map(|x| [x, x.wrapping_neg()]).collect();
        for ty in ["s32", "u32"] {
            let text = format!(
                "main {{ bits = s32[24] parameter(0)  x = {ty}[24] bitcast-convert(bits)  d = {ty}[] constant({divisor})
                         q = divide(x, d)  r = remainder(x, d)  y = tuple(q, r) }}"
            );
            assert_exact(&text, TensorView::vector(&dividends));
        }
    }
}

#[test]
fn every_f16_widens() {
    let numbers: Vec<_> = (0..=u16::MAX).map(hlolift::f16::from_bits).filter(|x| !x.is_nan()).collect();
    assert_exact("main { x = f16[?] parameter(0)  y = f32[?] convert(x) }", TensorView::vector(&numbers));
}

#[test]
fn ties_round_to_even_in_16_bits() {
    for (ty, dropped) in [("f16", 13), ("bf16", 16)] {
        let ties = (0..=u32::MAX >> dropped).step_by(37).map(|kept| kept << dropped | 1 << (dropped - 1));
        let near = ties.flat_map(|tie| [tie - 1, tie, tie + 1]).cycle().map(f32::from_bits);
        let numbers: Vec<_> = near.filter(|x| !x.is_nan()).take(43_003).collect();
        let text = format!("main {{ x = f32[43003] parameter(0)  y = {ty}[43003] convert(x) }}");
        assert_exact(&text, TensorView::vector(&numbers));
    }
}

#[test]
fn long_rows_of_every_length_reduce() {
    let reducer = |name: &str| format!("{name} {{ a = T[] parameter(0)  b = T[] parameter(1)  c = {name}(a, b) }}\n");
    let text = ["add", "maximum", "minimum"].map(reducer).concat()
        + "ENTRY main {
             x = T[3,n] parameter(0)  start = T[] constant(2)  squares = multiply(x, x)
             sums = reduce(x, start), dimensions={1}, to_apply=add
             norms = reduce(squares, start), dimensions={1}, to_apply=add
             most = reduce(x, start), dimensions={1}, to_apply=maximum
             least = reduce(x, start), dimensions={1}, to_apply=minimum
             y = tuple(sums, norms, most, least) }";
    let halves = reducer("add").replace('T', "f32")
        + "ENTRY main { x = bf16[3,n] parameter(0)  wide = f32[3,n] convert(x)  start = f32[] constant(2)
                        y = reduce(wide, start), dimensions={1}, to_apply=add }";
    for length in [255, 256, 257, 271, 319, 9001] {
        // The extremes of a row are in its tail.
        let number = |at: usize| match (at + 1) % length {
            0 => 9.0 - 9.0 * (at / length) as f32,
            place => (place % 7) as f32 - 3.0,
        };
        let (sizes, x): (_, Vec<_>) = ([3, length], (0..3 * length).map(number).collect());
        let (doubles, narrow): (Vec<_>, Vec<_>) = x.iter().map(|&x| (f64::from(x), hlolift::bf16::from_f32(x))).unzip();
        assert_exact(&text.replace("T[", "f32["), TensorView::new(&sizes, &x).unwrap());
        assert_exact(&text.replace("T[", "f64["), TensorView::new(&sizes, &doubles).unwrap());
        assert_exact(&halves, TensorView::new(&sizes, &narrow).unwrap());
    }
}

#[test]
fn a_nan_anywhere_in_a_long_row_is_its_extreme() {
    let x: Vec<_> = (0..300 * 299).map(|at| if at % 299 == at / 299 { f32::NAN } else { at as f32 }).collect();
    for op in ["maximum", "minimum"] {
        let text = format!(
            "pick {{ a = f32[] parameter(0)  b = f32[] parameter(1)  c = {op}(a, b) }}
             ENTRY main {{ x = f32[300,299] parameter(0)  start = f32[] constant(0)
                           m = reduce(x, start), dimensions={{1}}, to_apply=pick  y = compare(m, m), direction=EQ }}"
        );
        assert_exact(&text, TensorView::new(&[300, 299], &x).unwrap());
    }
}

#[test]
fn a_product_of_bytes_at_the_end_of_what_f32_holds() {
    for depth in [1024, 1100] {
        let bytes: Vec<i8> = (0..9 * depth).map(|at| if at % depth == at / depth { 127 } else { -128 }).collect();
        let text = format!(
            "main {{ x = s8[9,{depth}] parameter(0)
                     y = s32[9,9] dot(x, x), lhs_contracting_dims={{1}}, rhs_contracting_dims={{1}} }}"
        );
        assert_exact(&text, TensorView::new(&[9, depth], &bytes).unwrap());
    }
}

/// The results of a program on every backend and level, which must have the same bits.
pub fn results(text: &str, argument: TensorView) -> Vec<Tensor> {
    assert_exact(text, argument.clone());
    Program::parse(text).unwrap().compile(&Options::new()).unwrap().run(&[argument]).unwrap()
}

#[test]
fn fma_rounds_once() {
    // The product lies halfway between two numbers of the type, so the tiny addend decides which it rounds to.
    for (ty, digits, tiny) in [("f16", 11, -24), ("bf16", 8, -120), ("f32", 24, -120), ("f64", 53, -900)] {
        let (unit, tiny) = (0.5_f64.powi(digits - 1), 2_f64.powi(tiny));
        for count in [1, 5, 1003] {
            let addends: Vec<_> = (0..count).map(|at| [-tiny, tiny, 0.0][at % 3]).collect();
            let text = format!(
                "main {{ wide = f64[{count}] parameter(0)  c = {ty}[{count}] convert(wide)
                         a = {ty}[] constant({})  b = {ty}[] constant(1.5)  sum = fma(a, b, c)
                         y = f64[{count}] convert(sum) }}",
                1.0 + unit
            );
            let expected: Vec<_> = (0..count).map(|at| 1.5 + [1.0, 2.0, 2.0][at % 3] * unit).collect();
            assert!(results(&text, TensorView::vector(&addends))[0] == TensorView::vector(&expected).into(), "{text}");
        }
    }
}

#[test]
fn the_high_half_of_a_product() {
    let edges = [0, 1, -1, 3, 127, -128, 255, 32_767, -32_768, 65_535, 0x1234_5678_9abc_def1, i64::MAX, i64::MIN];
    let factors = [&edges[..], &[i32::MAX.into(), i32::MIN.into(), u32::MAX.into()]].concat();
    for ty in ["s8", "u8", "s16", "u16", "s32", "u32", "s64", "u64"] {
        let text = format!(
            "main {{ wide = s64[16] parameter(0)  x = {ty}[16] convert(wide)  column = {ty}[16,1] reshape(x)
                     high = mulhi(column, x)  y = s64[16,16] convert(high) }}"
        );
        let bits: u32 = ty[1..].parse().unwrap();
        let own = |x: i64| match ty.starts_with('s') {
            true => i128::from(x) << (128 - bits) >> (128 - bits),
            false => i128::from(x) & ((1 << bits) - 1),
        };
        let high = |a: i64, b: i64| own((own(a).wrapping_mul(own(b)) >> bits) as i64) as i64;
        let expected: Vec<_> = factors.iter().flat_map(|&a| factors.iter().map(move |&b| high(a, b))).collect();
        let expected = TensorView::new(&[16, 16], &expected).unwrap();
        assert!(results(&text, TensorView::vector(&factors))[0] == expected.into(), "{text}");
    }
}

#[test]
fn products_of_bytes() {
    let bytes: Vec<u8> =
        (0..20 * 1100_u32).map(|at| if at < 2200 { 128 + at / 1100 * 127 } else { at * at / 7 } as u8).collect();
    for [left, right] in [["s8", "s8"], ["u8", "s8"], ["s8", "u8"], ["u8", "u8"]] {
        let text = format!(
            "main {{ x = u8[22000] parameter(0)  m = u8[20,1100] reshape(x)
                     a = {left}[20,1100] bitcast-convert(m)  b = {right}[20,1100] bitcast-convert(m)
                     y = s32[20,20] dot(a, b), lhs_contracting_dims={{1}}, rhs_contracting_dims={{1}} }}"
        );
        assert_exact(&text, TensorView::vector(&bytes));
    }
}

#[test]
fn a_matrix_times_its_own_transpose() {
    let numbers: Vec<f32> = (0..150 * 70).map(|at| (at * at % 17 - 8) as f32).collect();
    for (sizes, axis) in [("150,70", 1), ("70,150", 0)] {
        let text = format!(
            "main {{ x = f32[10500] parameter(0)  a = f32[{sizes}] reshape(x)
                     y = dot(a, a), lhs_contracting_dims={{{axis}}}, rhs_contracting_dims={{{axis}}} }}"
        );
        assert_exact(&text, TensorView::vector(&numbers));
    }
}

#[test]
fn a_long_scatter_takes_its_indices_and_updates_in_blocks() {
    let numbers: Vec<i32> = (0..60_001_i32).map(|at| at.wrapping_mul(at) >> 3).collect();
    for count in [2500, 60_001] {
        let text = format!(
            "sum {{ a = s32[] parameter(0)  b = s32[] parameter(1)  c = add(a, b) }}
            ENTRY main {{ x = s32[{count}] parameter(0)  i = remainder(x, s32[] constant(103))  u = divide(x, s32[] constant(7))
                z = s32[100] iota(), iota_dimension=0
                y = scatter(z, i, u), update_window_dims={{}}, inserted_window_dims={{0}}, scatter_dims_to_operand_dims={{0}},
                    index_vector_dim=1, to_apply=sum }}"
        );
        assert_exact(&text, TensorView::vector(&numbers[..count]));
    }
}

#[test]
fn a_few_terms_with_repeated_and_stray_indices() {
    let text = "sum { a = f32[] parameter(0)  b = f32[] parameter(1)  c = add(a, b) }
        ENTRY main { i = s32[8] parameter(0)  u = f32[8] convert(i)  zero = f32[] constant(0)
            zeros = f32[9000] broadcast(zero), dimensions={}  x = f32[9000] iota(), iota_dimension=0
            terms = scatter(zeros, i, u), update_window_dims={}, inserted_window_dims={0}, scatter_dims_to_operand_dims={0},
                index_vector_dim=1, to_apply=sum
            y = add(x, terms) }";
    assert_exact(text, TensorView::vector(&[5, -1, 8999, 5, 9000, 0, 5, i32::MIN]));
}
