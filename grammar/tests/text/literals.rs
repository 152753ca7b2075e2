//! Reading and printing arrays of values.

use half::{bf16, f16};
use hlolift_grammar::parse_literal;
use hlolift_ir::{ElementType, Literal};
use insta::assert_snapshot;
use itertools::Itertools;
use strum::VariantArray;

fn each_line(texts: &str) -> String {
    let read = |text: &str| parse_literal(text).map_or_else(|error| error.message, |literal| literal.to_string());
    texts.lines().map(read).join("\n")
}

#[test]
fn forms() {
    assert_snapshot!(each_line(
        "pred[4] {true, false, 1, 0}
         s8[2]{0} {-128, 127}
         u64[1]{18446744073709551615}
         f32[2,2]{0,1} { /*i0=0*/ { 1., .5 }, { -1e+3, 1E-7 } }
         f32[7] {-0, inf, -inf, nan, -nan, nan(0x1), 3.40282347e+38}
         c128[2] {(1, -2), (nan(0x5), -0)}
         c64[] (0.1, -3.4028235e38)
         f32[2,0,3] { {}, {} }
         f32[1000000000,0] {}"
    ), @r"
    pred[4] {true, false, true, false}
    s8[2] {-128, 127}
    u64[1] {18446744073709551615}
    f32[2,2] {{1, 0.5}, {-1000, 1e-7}}
    f32[7] {-0.0, inf, -inf, nan, -nan, nan(0x1), 3.4028235e38}
    c128[2] {(1, -2), (nan(0x5), -0.0)}
    c64[] (0.1, -3.4028234663852886e38)
    f32[2,0,3] {{}, {}}
    f32[1000000000,0] {}
    ");
}

#[test]
fn refusals() {
    assert_snapshot!(each_line(
        "{1, 2}
         s1[] 1
         u8[] 256
         u32[] -1
         s32[] 1.5
         f16[] 65520
         f32[] 1e39
         f32[] NaN
         f16[] nan(0x400)
         c64[] 1
         f32[3] {1, 2}
         f32[1000000000000] {1}
         f32[2,1] {1, 2}
         f32[1] {1
         f32[] 1 2
         f32[0,4294967296,4294967296] {}
         f32[?] {1}"
    ), @r"
    expected a shape and values, as in `f32[2] {1, 2}`, found `{`
    the type `s1` is not supported
    expected an integer in the range of u8, found `256`
    expected an integer in the range of u32, found `-1`
    expected an integer in the range of s32, found `1.5`
    expected a number in the range of f16, found `65520`
    expected a number in the range of f32, found `1e39`
    expected a number in the range of f32, found `NaN`
    expected a non-zero hexadecimal payload of 10 bits, found `0x400`
    expected `(`, found `1`
    axis 0 of f32[3] has size 3, but 2 values are written
    axis 0 of f32[1000000000000] has size 1000000000000, but 1 values are written
    expected `{`, found `1`
    expected a number in the range of f32
    expected nothing more, found `2`
    f32[0,4294967296,4294967296] is over the limit of 70368744177664 bytes
    a constant needs static sizes, not f32[?]
    ");
}

#[test]
fn sixteen_bit_floats_round_once() {
    // Each is just above a tie, onto which the nearest f32 falls.
    assert_eq!(parse_literal("f16[] 1.00048828125001").unwrap(), Literal::scalar(f16::from_bits(0x3c01)));
    assert_eq!(parse_literal("bf16[] 1.00390625000001").unwrap(), Literal::scalar(bf16::from_bits(0x3f81)));
    assert_eq!(parse_literal("f16[] 1.00048828125").unwrap(), Literal::scalar(f16::ONE));
    assert_eq!(parse_literal("bf16[] -1e-60").unwrap(), Literal::scalar(bf16::NEG_ZERO));
}

#[test]
fn any_bits_print_and_read_back() {
    let every_half: Vec<u16> = (0..=u16::MAX).collect();
    for &element in ElementType::VARIANTS {
        let bytes: &[u8] = bytemuck::cast_slice(&every_half);
        let literal = Literal::from_bytes(element, &[2, bytes.len() / element.bytes() / 2], bytes).unwrap();
        assert!(parse_literal(&literal.to_string()).unwrap() == literal, "{element}");
    }
}

#[test]
fn long_literals_shorten() {
    let counting = |sizes: &[usize]| Literal::new(sizes, &(0..sizes.iter().product::<usize>() as i32).collect_vec());
    let shortened = |sizes: &[usize]| counting(sizes).unwrap().shortened().to_string();
    assert_snapshot!([&[8][..], &[1000], &[200, 2], &[100, 2, 2]].map(shortened).join("\n"), @r"
    s32[8] {0, 1, 2, 3, 4, 5, 6, 7}
    s32[1000] {0, 1, 2, ..., 997, 998, 999}
    s32[200,2] {{0, 1}, {2, 3}, {4, 5}, ..., {394, 395}, {396, 397}, {398, 399}}
    s32[100,2,2] {{{0, 1}, {2, 3}}, ..., {{396, 397}, {398, 399}}}
    ");
}
