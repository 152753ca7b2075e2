//! Products of complex numbers and of small integers.

use insta::assert_snapshot;

use crate::harness::{check, keeps};

fn dot(lhs: &str, rhs: &str, result: &str) -> String {
    format!(
        "a = {lhs} parameter(0)  b = {rhs} parameter(1)
         y = {result} dot(a, b), lhs_contracting_dims={{1}}, rhs_contracting_dims={{0}}"
    )
}

#[test]
fn a_complex_product_is_four_real_ones() {
    assert_snapshot!(check("real-products", &dot("c64[16,16]", "c64[16,16]", "c64[16,16]")), @"
    y = f32[16,16] real(a)
    y.1 = f32[16,16] imag(a)
    y.2 = f32[16,16] real(b)
    y.3 = f32[16,16] imag(b)
    y.4 = f32[16,16] dot(y, y.2), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    y.5 = f32[16,16] dot(y.1, y.3), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    y.6 = f32[16,16] subtract(y.4, y.5)
    y.7 = f32[16,16] dot(y, y.3), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    y.8 = f32[16,16] dot(y.1, y.2), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    y.9 = f32[16,16] add(y.7, y.8)
    ROOT y.10 = c64[16,16] complex(y.6, y.9)
    ");
}

#[test]
fn integers_take_the_narrowest_float_that_is_exact() {
    assert_snapshot!(check("real-products", &dot("s8[16,16]", "u8[16,16]", "s8[16,16]")), @"
    y = f32[16,16] convert(a)
    y.1 = f32[16,16] convert(b)
    y.2 = f32[16,16] dot(y, y.1), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    y.3 = s32[16,16] convert(y.2)
    ROOT y.4 = s8[16,16] convert(y.3)
    ");
    assert_snapshot!(check("real-products", &dot("s8[16,?]", "s8[?,16]", "s32[16,16]")), @"
    y = f64[16,?] convert(a)
    y.1 = f64[?,16] convert(b)
    y.2 = f64[16,16] dot(y, y.1), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    y.3 = s64[16,16] convert(y.2)
    ROOT y.4 = s32[16,16] convert(y.3)
    ");
}

#[test]
fn other_products_stay() {
    keeps("real-products", &dot("s8[16,16]", "u8[16,16]", "s32[16,16]"));
    keeps("real-products", &dot("s32[16,16]", "s32[16,16]", "s32[16,16]"));
    keeps("real-products", &dot("s16[16,?]", "s16[?,16]", "s32[16,16]"));
    keeps("real-products", &dot("c64[100,100]", "c64[100]", "c64[100]"));
    keeps("real-products", &dot("f32[16,16]", "f32[16,16]", "f32[16,16]"));
}

#[test]
fn a_vector_times_a_matrix_of_narrow_floats_is_a_sum() {
    let product = |rows: usize| {
        format!(
            "x = bf16[{rows},4] parameter(0)  w = bf16[3,4] parameter(1)  y = dot(x, w), lhs_contracting_dims={{1}}, rhs_contracting_dims={{1}}"
        )
    };
    assert_snapshot!(check("thin-products", &product(1)), @"
    sum {
      y = f32[] parameter(0)
      y.1 = f32[] parameter(1)
      ROOT y.2 = f32[] add(y, y.1)
    }
    ENTRY main {
      x = bf16[1,4] parameter(0)
      w = bf16[3,4] parameter(1)
      y = bf16[4,1] transpose(x), dimensions={1,0}
      y.1 = bf16[4] reshape(y)
      y.2 = f32[3,4] convert(w)
      y.3 = f32[4] convert(y.1)
      y.4 = f32[3,4] broadcast(y.3), dimensions={1}
      y.5 = f32[3,4] multiply(y.2, y.4)
      y.6 = f32[] constant(0)
      y.7 = f32[3] reduce(y.5, y.6), dimensions={1}, to_apply=sum
      y.8 = f32[1,3] reshape(y.7)
      ROOT y.9 = bf16[1,3] convert(y.8)
    }
    ");
    keeps("thin-products", &product(2));
}
