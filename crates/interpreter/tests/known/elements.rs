use crate::{check, check_close};

#[test]
fn integer_division_never_traps() {
    let operands = ["s8[4] {7, -7, -128, 5}", "s8[4] {-2, 2, -1, 0}"];
    check("divide(a, b)", &operands, &["s8[4] {-3, -3, -128, -1}"]);
    check("remainder(a, b)", &operands, &["s8[4] {1, -1, 0, 5}"]);
    check("divide(a, b)", &["u64[] 5", "u64[] 0"], &["u64[] 18446744073709551615"]);
}

#[test]
fn wide_shifts_shift_everything_out() {
    let operands = ["s8[4] {-2, -2, -2, 3}", "s8[4] {1, 8, -1, 7}"];
    check("shift-left(a, b)", &operands, &["s8[4] {-4, 0, 0, -128}"]);
    check("shift-right-logical(a, b)", &operands, &["s8[4] {127, 0, 0, 0}"]);
    check("shift-right-arithmetic(a, b)", &operands, &["s8[4] {-1, -1, -1, 0}"]);
    check("shift-right-arithmetic(a, b)", &["u8[] 128", "u8[] 1"], &["u8[] 192"]);
}

#[test]
fn integer_functions() {
    let operands = ["s32[6] {0, 1, -1, -1, 2, 3}", "s32[6] {-1, -3, -3, -2, -1, 21}"];
    check("power(a, b)", &operands, &["s32[6] {0, 1, -1, 1, 0, 1870418611}"]);
    check("count-leading-zeros(a)", &["s16[3] {0, 1, -1}"], &["s16[3] {16, 15, 0}"]);
    check("popcnt(a)", &["s16[2] {5, -1}"], &["s16[2] {2, 16}"]);
    check("add(a, a)", &["pred[2] {true, false}"], &["pred[2] {true, false}"]);
}

#[test]
fn conversions_saturate_and_round_once() {
    check("s8[5] convert(a)", &["f32[5] {-1.9, 300, -inf, nan, 127.5}"], &["s8[5] {-1, 127, -128, 0, 127}"]);
    check("u64[2] convert(a)", &["f64[2] {-1, 1e30}"], &["u64[2] {0, 18446744073709551615}"]);
    check("pred[3] convert(a)", &["f32[3] {-0, nan, 0.5}"], &["pred[3] {false, true, true}"]);
    // By way of f64 this would be a tie, and round down to 2^60.
    check("f32[] convert(a)", &["s64[] 1152921573326323713"], &["f32[] 1152921642045800448"]);
}

#[test]
fn maximum_propagates_nan_and_orders_zeros() {
    let operands = ["f32[3] {nan, 1, -0}", "f32[3] {1, nan, 0}"];
    check("maximum(a, b)", &operands, &["f32[3] {nan, nan, 0}"]);
    check("minimum(a, b)", &operands, &["f32[3] {nan, nan, -0}"]);
    check("clamp(a, b, c)", &["f32[] 5", "f32[2] {3, nan}", "f32[] 1"], &["f32[2] {1, nan}"]);
}

#[test]
fn total_order_tells_zeros_and_nans_apart() {
    let operands = ["f16[4] {-0, -nan, inf, -2}", "f16[4] {0, -inf, nan, -1}"];
    check("compare(a, b), direction=LT, type=TOTALORDER", &operands, &["pred[4] {true, true, true, true}"]);
    check("compare(a, b), direction=LT", &operands, &["pred[4] {false, false, false, true}"]);
    check("compare(a, b), direction=NE", &operands, &["pred[4] {false, true, true, true}"]);
}

#[test]
fn narrow_floats_round_after_each_op() {
    check("add(a, b)  z = add(y, b)", &["bf16[] 256", "bf16[] 1"], &["bf16[] 256"]);
    let dot = "dot(a, b), lhs_contracting_dims={0}, rhs_contracting_dims={0}";
    check(dot, &["bf16[3] {256, 1, 1}", "bf16[3] {1, 1, 1}"], &["bf16[] 258"]);
    let reduce = "reduce-precision(a), exponent_bits=5, mantissa_bits=0";
    check(reduce, &["f32[5] {nan, 1.5, 3, 1e-5, -1e9}"], &["f32[5] {nan, 2, 2, 0, -inf}"]);
}

#[test]
fn bitcasts_split_and_join() {
    check("u16[2] bitcast-convert(a)", &["f32[] 1"], &["u16[2] {0, 16256}"]);
    check("f32[] bitcast-convert(a)", &["u16[2] {0, 16256}"], &["f32[] 1"]);
}

#[test]
fn complex_division_recovers_infinities() {
    let operands = ["c64[3] {(1, 1), (inf, inf), (1, 0)}", "c64[3] {(0, 0), (1, 0), (inf, inf)}"];
    check("divide(a, b)", &operands, &["c64[3] {(inf, inf), (inf, inf), (0, -0)}"]);
    check("sqrt(a)", &["c64[3] {(-4, 0), (-4, -0), (3, 4)}"], &["c64[3] {(0, 2), (0, -2), (2, 1)}"]);
}

#[test]
fn complex_functions_invert_each_other() {
    let z = ["c128[3] {(0.3, -0.2), (1.1, 0.9), (0.01, 1.2)}"];
    let pairs = [("sine", "asin"), ("cosine", "acos"), ("sinh", "asinh"), ("cosh", "acosh"), ("tanh", "atanh")];
    for (forward, inverse) in
        pairs.into_iter().chain([("exponential", "log"), ("exponential-minus-one", "log-plus-one")])
    {
        check_close(&format!("{forward}(a)  z = {inverse}(y)"), &z, &z);
    }
    check_close("power(a, a)", &["c128[] (0, 1)"], &["c128[] (0.20787957635076193, 0)"]);
}

#[test]
fn random_bits_are_those_of_xla() {
    let cases = [
        ("three_fry", "u64[2] {1, 1}", "u8[3] {152, 118, 250}"),
        ("three_fry", "u64[2] {1, 0}", "u32[] 277883032"),
        (
            "three_fry",
            "u64[2] {1, 2}",
            "u32[3,2] {{277883032, 1381858422}, {3023415290, 2531993477}, {247883890, 763684785}}",
        ),
        ("three_fry", "u64[2] {1, 2}", "u64[3] {5935036730470049944, 10874829180423743482, 3280001176275675250}"),
        ("philox", "u64[2] {1, 0}", "u8[3] {177, 42, 217}"),
        ("default", "u64[2] {1, 1}", "u64[3] {2799744913794548913, 15652314161293592793, 10154990248698053839}"),
        (
            "philox",
            "u64[3] {1, 1, 4}",
            "u32[3,2] {{3023135040, 2618764561}, {763147620, 1543521082}, {3140572256, 1890473413}}",
        ),
    ];
    for (algorithm, next, bits) in cases {
        let [state_shape, bits_shape] = [next, bits].map(|text| text.split(' ').next().unwrap());
        let state =
            format!("{state_shape} {{1, 18446744073709551615{}}}", if state_shape == "u64[3]" { ", 3" } else { "" });
        let body = format!("({state_shape}, {bits_shape}) rng-bit-generator(a), algorithm=rng_{algorithm}");
        check(&body, &[&state], &[next, bits]);
    }
}
