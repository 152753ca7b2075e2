//! `einsum` and `unary_einsum`: `ab,bc->ca` is a `dot` and a `transpose`.

use std::sync::Arc;

use hlolift_ir::{Axes, Builder, DotDimensions, Error, InstructionId, Op, Operands, Result};
use itertools::Itertools;

use crate::emit::Emit;
use crate::stablehlo::site::Site;
use crate::suggest::excerpt;

/// An array, with a letter for each axis.
type Labelled = (InstructionId, Vec<u8>);

pub fn einsum(site: &mut Site) -> Result<Operands> {
    let (equation, element): (&str, _) = (site.required("einsum_config")?, site.result_array()?.element);
    let refuse = || Error::unsupported(format!("`{}` does not give each axis a letter of its own", excerpt(equation)));
    let (inputs, output) = equation.split_once("->").ok_or_else(refuse)?;
    let (inputs, output) = (inputs.split(',').map(str::trim).collect_vec(), output.trim().as_bytes());
    if inputs.len() != site.operands.len() || inputs.len() > 2 {
        return Err(refuse());
    }
    let mut factors = Vec::new();
    for (position, letters) in inputs.into_iter().map(str::as_bytes).enumerate() {
        let are_distinct = letters.iter().all(u8::is_ascii_alphabetic) && letters.iter().all_unique();
        if !are_distinct || letters.len() != site.operand(position)?.rank() {
            return Err(refuse());
        }
        let operand = site.operands[position];
        factors.push((site.builder().convert(operand, element)?, letters.to_vec()));
    }
    let builder = site.builder();
    let mut product = factors.remove(0);
    if let Some(other) = factors.pop() {
        product = contract(builder, product, other, output)?;
    }
    // A letter that only one operand has is summed by a product with ones.
    let summed = product.1.iter().copied().filter(|letter| !output.contains(letter)).collect_vec();
    if !summed.is_empty() {
        let sizes: Vec<_> =
            axes(&summed, &product.1).iter().map(|&axis| builder.size(product.0, axis)).try_collect()?;
        let one = builder.integer(element, 1)?;
        let ones = builder.broadcast(one, &sizes, Axes::new())?;
        product = contract(builder, product, (ones, summed), output)?;
    }
    site.gives(Op::Transpose { permutation: axes(output, &product.1) }, &[product.0])
}

/// Multiplies two arrays, and sums over the letters that they share and that are not `kept`.
fn contract(builder: &mut Builder, (lhs, left): Labelled, (rhs, right): Labelled, kept: &[u8]) -> Result<Labelled> {
    let shared = left.iter().filter(|letter| right.contains(letter));
    let (batch, contracting): (Vec<u8>, Vec<u8>) = shared.partition(|letter| kept.contains(letter));
    let dimensions = DotDimensions {
        lhs_batch: axes(&batch, &left),
        lhs_contracting: axes(&contracting, &left),
        rhs_batch: axes(&batch, &right),
        rhs_contracting: axes(&contracting, &right),
    };
    let free = left.iter().chain(&right).filter(|letter| !batch.contains(letter) && !contracting.contains(letter));
    Ok((builder.emit(Op::Dot(Arc::new(dimensions)), &[lhs, rhs])?, batch.iter().chain(free).copied().collect()))
}

fn axes(letters: &[u8], within: &[u8]) -> Axes {
    letters.iter().filter_map(|letter| within.iter().position(|other| letter == other)).collect()
}
