//! The lowerings of XLA's own ops that the back end does not take.

use insta::assert_snapshot;

use crate::harness::{check, keeps};

#[test]
fn bitcast_follows_layouts() {
    assert_snapshot!(check("expand-bitcast", "
        x = f32[2,3]{0,1} parameter(0)  y = f32[6]{0} bitcast(x)"), @"
    x = f32[2,3] parameter(0)
    y = f32[3,2] transpose(x), dimensions={1,0}
    ROOT y.1 = f32[6] reshape(y)
    ");
    assert_snapshot!(check("expand-bitcast", "
        x = f32[2,3]{1,0} parameter(0)  y = s32[3,2]{0,1} bitcast(x)"), @"
    x = f32[2,3] parameter(0)
    y = s32[2,3] bitcast-convert(x)
    ROOT y.1 = s32[3,2] transpose(y), dimensions={1,0}
    ");
}

#[test]
fn identities_go() {
    assert_snapshot!(check("remove-identities", "
        x = f32[4] parameter(0)  c = copy(x)  held = opt-barrier(c)
        total = all-reduce(held), replica_groups={}, to_apply=sum  id = u32[] replica-id()  y = tuple(total, id)"), @"
    held = f32[4] reduce-precision(x), exponent_bits=8, mantissa_bits=23
    id = u32[] constant(0)
    ROOT y = (f32[4], u32[]) tuple(held, id)
    ");
    keeps(
        "remove-identities",
        "
        x = f32[4] parameter(0)  y = f32[4] custom-call(x), custom_call_target=\"host\"",
    );
}

#[test]
fn map_applies_to_whole_arrays() {
    assert_snapshot!(check("expand-map", "
        f { a = f32[] parameter(0)  two = f32[] constant(2)  b = atan2(a, two) }
        ENTRY main { x = f32[4] parameter(0)  y = map(x), dimensions={0}, to_apply=f }"), @"
    two = f32[] constant(2)
    b = f32[4] broadcast(two), dimensions={}
    ROOT b.1 = f32[4] atan2(x, b)
    ");
}

#[test]
fn a_map_that_holds_arrays_is_a_loop() {
    assert_snapshot!(check("expand-map,simplify", "
        f { a = f32[] parameter(0)  i = f32[3] iota(), iota_dimension=0  b = reduce(i, a), dimensions={0}, to_apply=max }
        ENTRY main { x = f32[4] parameter(0)  y = map(x), dimensions={0}, to_apply=f }"), @"
    step {
      y = (s64[], f32[4], f32[4]) parameter(0)
      y.1 = s64[] get-tuple-element(y), index=0
      y.2 = f32[4] get-tuple-element(y), index=1
      y.3 = f32[4] get-tuple-element(y), index=2
      y.4 = f32[1] dynamic-slice(y.3, y.1), dynamic_slice_sizes={1}
      y.5 = f32[] reshape(y.4)
      i = f32[3] iota(), iota_dimension=0
      b = f32[] reduce(i, y.5), dimensions={0}, to_apply=max
      y.6 = f32[1] reshape(b)
      y.7 = f32[4] dynamic-update-slice(y.2, y.6, y.1)
      y.8 = s64[] constant(1)
      y.9 = s64[] add(y.1, y.8)
      ROOT y.10 = (s64[], f32[4], f32[4]) tuple(y.9, y.7, y.3)
    }
    more {
      y = (s64[], f32[4], f32[4]) parameter(0)
      y.1 = s64[] get-tuple-element(y), index=0
      y.2 = s64[] constant(4)
      ROOT y.3 = pred[] compare(y.1, y.2), direction=LT
    }
    ENTRY main {
      x = f32[4] parameter(0)
      y = f32[] constant(0)
      y.1 = f32[4] broadcast(y), dimensions={}
      y.2 = s64[] constant(0)
      y.3 = (s64[], f32[4], f32[4]) tuple(y.2, y.1, x)
      y.4 = (s64[], f32[4], f32[4]) while(y.3), condition=more, body=step
      ROOT y.5 = f32[4] get-tuple-element(y.4), index=1
    }
    ");
}

#[test]
fn scan_is_a_loop() {
    assert_snapshot!(check("expand-scan,simplify", "
        f { a = f32[] parameter(0)  carry = f32[] parameter(1)  b = add(a, carry)  r = tuple(b, b) }
        ENTRY main { x = f32[4] parameter(0)  zero = f32[] constant(0)
          y = (f32[4], f32[]) scan(x, zero), dimensions={0}, num_carries=1, is_reverse=true, to_apply=f }"), @"
    step {
      y = (s64[], f32[4], f32[4], f32[]) parameter(0)
      y.1 = s64[] get-tuple-element(y), index=0
      y.2 = f32[4] get-tuple-element(y), index=1
      y.3 = f32[4] get-tuple-element(y), index=2
      y.4 = f32[] get-tuple-element(y), index=3
      y.5 = s64[] constant(3)
      y.6 = s64[] subtract(y.5, y.1)
      y.7 = f32[1] dynamic-slice(y.2, y.6), dynamic_slice_sizes={1}
      y.8 = f32[] reshape(y.7)
      b = f32[] add(y.8, y.4)
      y.9 = f32[1] reshape(b)
      y.10 = f32[4] dynamic-update-slice(y.3, y.9, y.6)
      y.11 = s64[] constant(1)
      y.12 = s64[] add(y.1, y.11)
      ROOT y.13 = (s64[], f32[4], f32[4], f32[]) tuple(y.12, y.2, y.10, b)
    }
    more {
      y = (s64[], f32[4], f32[4], f32[]) parameter(0)
      y.1 = s64[] get-tuple-element(y), index=0
      y.2 = s64[] constant(4)
      ROOT y.3 = pred[] compare(y.1, y.2), direction=LT
    }
    ENTRY main {
      x = f32[4] parameter(0)
      zero = f32[] constant(0)
      y = f32[4] broadcast(zero), dimensions={}
      y.1 = s64[] constant(0)
      y.2 = (s64[], f32[4], f32[4], f32[]) tuple(y.1, x, y, zero)
      y.3 = (s64[], f32[4], f32[4], f32[]) while(y.2), condition=more, body=step
      y.4 = f32[4] get-tuple-element(y.3), index=2
      y.5 = f32[] get-tuple-element(y.3), index=3
      ROOT y.6 = (f32[4], f32[]) tuple(y.4, y.5)
    }
    ");
}

#[test]
fn batch_norm_is_sums_and_elementwise_ops() {
    assert_snapshot!(check("expand-batch-norm,simplify", "
        x = f32[4,2] parameter(0)  scale = f32[2] parameter(1)  offset = f32[2] parameter(2)
        y = batch-norm-training(x, scale, offset), epsilon=0.5, feature_index=1"), @"
    sum {
      y = f32[] parameter(0)
      y.1 = f32[] parameter(1)
      ROOT y.2 = f32[] add(y, y.1)
    }
    ENTRY main {
      x = f32[4,2] parameter(0)
      scale = f32[2] parameter(1)
      offset = f32[2] parameter(2)
      y = f32[] constant(0.5)
      y.1 = f32[] constant(0)
      y.2 = f32[2] reduce(x, y.1), dimensions={0}, to_apply=sum
      y.3 = f32[] constant(0.25)
      y.4 = f32[2] broadcast(y.3), dimensions={}
      y.5 = f32[2] multiply(y.2, y.4)
      y.6 = f32[4,2] broadcast(y.5), dimensions={1}
      y.7 = f32[4,2] subtract(x, y.6)
      y.8 = f32[4,2] multiply(y.7, y.7)
      y.9 = f32[2] reduce(y.8, y.1), dimensions={0}, to_apply=sum
      y.10 = f32[2] multiply(y.9, y.4)
      y.11 = f32[2] broadcast(y), dimensions={}
      y.12 = f32[2] add(y.10, y.11)
      y.13 = f32[2] rsqrt(y.12)
      y.14 = f32[2] multiply(scale, y.13)
      y.15 = f32[4,2] broadcast(y.14), dimensions={1}
      y.16 = f32[4,2] multiply(y.7, y.15)
      y.17 = f32[4,2] broadcast(offset), dimensions={1}
      y.18 = f32[4,2] add(y.16, y.17)
      ROOT y.19 = (f32[4,2], f32[2], f32[2]) tuple(y.18, y.5, y.10)
    }
    ");
}

#[test]
fn random_bits_fold_for_a_constant_state() {
    assert_snapshot!(check("standard", "
        state = u64[2] constant({1, 2})
        a = (u64[2], u32[3]) rng-bit-generator(state), algorithm=rng_three_fry
        b = (u64[2], u8[5]) rng-bit-generator(state), algorithm=rng_philox
        y = tuple(a, b)"), @"
    a = u32[3] constant({43444564, 2150618427, 3979645651})
    a.1 = u64[2] constant({1, 4})
    a.2 = (u64[2], u32[3]) tuple(a.1, a)
    b = u8[5] constant({73, 232, 215, 217, 254})
    b.1 = (u64[2], u8[5]) tuple(a.1, b)
    ROOT y = ((u64[2], u32[3]), (u64[2], u8[5])) tuple(a.2, b.1)
    ");
}

#[test]
fn independent_reductions_part() {
    let program = |second: &str| {
        format!(
            "both {{ a = f32[] parameter(0)  b = f32[] parameter(1)  c = f32[] parameter(2)  d = f32[] parameter(3)
                     t = tuple(add(a, c), {second}) }}
             ENTRY main {{ x = f32[9] parameter(0)  zero = f32[] constant(0)
                           y = reduce(x, x, zero, zero), dimensions={{0}}, to_apply=both }}"
        )
    };
    assert_eq!(check("split-reductions", &program("maximum(d, b)")).matches("f32[] reduce(x, zero)").count(), 2);
    keeps("split-reductions", &program("maximum(b, c)"));
}
