//! What a pretty form leaves unsaid: most of its types, and the region of a simple `reduce`.

use hlolift_ir::{Error, Result, Span};

use super::operations::{Builder, Parts};
use super::pretty::Reading;
use super::syntax::Signature;
use crate::mlir::limits::regions_too_deep;
use crate::mlir::{
    Attribute, Block, Dense, Dictionary, LocationId, Operation, REGION_DEPTH, Scalar, Tensor, Type, Values,
};

impl<'t> Builder<'t> {
    /// Finds the operands and the types of the results. Without an arrow, what the types stand for depends on the op.
    pub fn signature(&mut self, reading: &mut Reading<'_, 't>, signature: Option<&Signature<'t>>) -> Result<()> {
        let Reading { op, operands, parts, parameters, .. } = reading;
        let types = signature.map_or(&[][..], |signature| &signature.inputs);
        let (inputs, results): (&[&str], &[&str]) = match (*op, types) {
            _ if let Some(Signature { results: Some(results), .. }) = signature => (types, results),
            ("return" | "sharding_group", _) => (types, &[]),
            ("while" | "optimization_barrier", _) | (_, []) => (types, types),
            ("select", &[predicate, result]) => (&[predicate, result, result], &types[1..]),
            // The types of these operands are not written.
            ("complex" | "tuple", [_]) => {
                parts.operands = operands.drain(..).map(|name| self.operand(name)).collect::<Result<_>>()?;
                (&[], types)
            }
            (_, &[only]) => (&vec![only; operands.len()], types),
            _ => return Err(Error::invalid("expected one type, or `(types) -> types`").at(self.source.span(types[1]))),
        };
        parts.operands.extend(self.operands(operands, inputs)?);
        parts.results = self.types(results)?;
        if *op == "while" {
            if parameters.len() != types.len() {
                return Err(Error::invalid("each operand of `while` must be written `%argument = %operand`"));
            }
            parameters.iter_mut().zip(types).for_each(|(parameter, of)| parameter.of = of);
        }
        if let Some(inputs) = reading.inputs {
            let Parts { operands, results, attributes, .. } = parts;
            let carried = operands.len().saturating_sub(inputs);
            for (name, count) in [("operandSegmentSizes", operands.len()), ("resultSegmentSizes", results.len())] {
                let sizes = [count as i64 - carried as i64, carried as i64];
                attributes.push((name.into(), Attribute::Dense(Dense::of_integers(Scalar::I32, &[2], &sizes)?)));
            }
        }
        // The alias of a constant has its type in it.
        if let ("constant", None, [.., (_, Attribute::Dense(value))]) = (*op, signature, &parts.attributes[..]) {
            parts.results.push(value.to_type());
        }
        Ok(())
    }

    /// The region that `applies stablehlo.add` stands for.
    pub fn reducer(
        &mut self,
        reading: &Reading<'_, 't>,
        name: &'t str,
        location: LocationId,
        span: Span,
    ) -> Result<Block<'t>> {
        let Some(Type::Tensor(input)) = reading.parts.operands.first().map(|&input| self.definitions.type_of(input))
        else {
            return Err(Error::invalid("`applies` needs a tensor to reduce"));
        };
        if self.depth == REGION_DEPTH {
            return Err(regions_too_deep());
        }
        let scalar = Type::Tensor(Tensor::fixed(input.element, &[]));
        let arguments = self.definitions.define_all([scalar.clone(), scalar.clone()], location);
        let result = self.definitions.define_all([scalar], location);
        let operation = |name: &'t str, operands: &Values, results| Operation {
            name: name.into(),
            operands: operands.iter().collect(),
            results,
            attributes: Dictionary::default(),
            regions: Vec::new(),
            location,
            span,
        };
        let terminator = if reading.dialect == "mhlo" { "mhlo.return" } else { "stablehlo.return" };
        let operations =
            vec![operation(name, &arguments, result.clone()), operation(terminator, &result, Values::default())];
        Ok(Block { arguments, operations })
    }
}
