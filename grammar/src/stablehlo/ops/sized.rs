//! Ops that read sizes, or take them as operands.

use hlolift_ir::{Op, Operands, Result};

use super::Table;
use crate::emit::Emit;
use crate::stablehlo::site::Site;

pub const OPS: Table = &[
    ("get_dimension_size", |site| {
        site.required("dimension").and_then(|dimension| site.is(Op::GetDimensionSize { dimension }))
    }),
    ("set_dimension_size", |site| {
        site.required("dimension").and_then(|dimension| sized(site, 1, Op::SetDimensionSize { dimension }))
    }),
    ("dynamic_broadcast_in_dim", |site| {
        site.skip(&["known_expanding_dimensions", "known_nonexpanding_dimensions"]);
        site.or_default("broadcast_dimensions")
            .and_then(|dimensions| sized(site, 1, Op::DynamicBroadcast { dimensions }))
    }),
    ("dynamic_iota", |site| {
        site.required("iota_dimension").and_then(|dimension| sized(site, 0, Op::DynamicIota { dimension }))
    }),
    ("real_dynamic_slice", |site| sized(site, 1, Op::RealDynamicSlice)),
    ("dynamic_pad", |site| sized(site, 2, Op::DynamicPad)),
    ("dynamic_reshape", |site| {
        let [operand, sizes] = site.exactly()?;
        let sizes = site.builder().entries(sizes)?;
        site.gives(Op::DynamicReshape, &[&[operand], &sizes[..]].concat())
    }),
];

/// An op whose operands from `first` on hold sizes.
fn sized(site: &mut Site, first: usize, op: Op) -> Result<Operands> {
    for sizes in site.operands.iter_mut().skip(first) {
        *sizes = site.body.builder.size_operand(*sizes)?;
    }
    site.is(op)
}
