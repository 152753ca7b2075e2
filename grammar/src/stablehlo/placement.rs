//! Where the arguments and the results of `main` live.
//!
//! A result without a sharding may have any. The user expects that of the arrays that it is made from, so a sharding is
//! handed on from operands to results with the same sizes.

use hlolift_ir::{Placement, Port, Result};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::Importer;
use super::mesh::list;
use crate::mlir::{Attribute, Block, Operation, Type, Value};

/// The sharding of each value of a function that has one.
type Known<'f> = FxHashMap<Value, &'f Attribute<'f>>;

/// How many ops are looked at for shardings to hand on. A function is gone through once for each call.
const MOST_STEPS: usize = 1 << 18;

impl<'f> Importer<'f> {
    /// The placement of a `main` that has been imported.
    pub fn placement(&self, main: &'f Operation<'f>) -> Result<Placement> {
        let block = &main.regions[0];
        let attribute = |key, position: usize, name| match list(&main.attributes, key).get(position)? {
            Attribute::Dictionary(attributes) => attributes.get(name),
            _ => None,
        };
        let port = |key, position, handed_on: Option<&'f Attribute<'f>>, value: Value| -> Result<Port> {
            let text = |name| attribute(key, position, name).and_then(Attribute::string).map(Into::into);
            let mut port = Port::default();
            (port.memory_kind, port.layout) = (text("mhlo.memory_kind"), text("mhlo.layout_mode"));
            let written = attribute(key, position, "sdy.sharding").filter(|it| matches!(it, Attribute::Record(..)));
            if let (2.., Some(sizes)) = (self.partitions, self.sizes(value)) {
                let sharding = |attribute| self.spec(attribute)?.sharding();
                let fits = |it: &hlolift_ir::Sharding| {
                    it.devices().len() == self.partitions && it.shard_sizes(&sizes).is_some()
                };
                port.sharding = match written {
                    Some(written) => sharding(written)?,
                    None => handed_on.and_then(|it| sharding(it).ok()?).filter(fits),
                };
            }
            Ok(port)
        };
        let given =
            (0..block.arguments.len()).map(|position| attribute("arg_attrs", position, "sdy.sharding")).collect_vec();
        let mut steps = if self.partitions > 1 { MOST_STEPS } else { 0 };
        let handed_on = self.hand_on(block, &given, &mut Known::default(), &mut steps);
        let results = block.operations.last().into_iter().flat_map(|terminator| &terminator.operands).zip(handed_on);
        let mut placement = Placement::default();
        placement.parameters =
            block.arguments.iter().enumerate().map(|(number, it)| port("arg_attrs", number, None, it)).try_collect()?;
        placement.results =
            results.enumerate().map(|(number, (&it, known))| port("res_attrs", number, known, it)).try_collect()?;
        Ok(placement)
    }

    /// The shardings of what a block returns, given those of its arguments.
    fn hand_on(
        &self,
        block: &'f Block<'f>,
        arguments: &[Option<&'f Attribute<'f>>],
        known: &mut Known<'f>,
        steps: &mut usize,
    ) -> Vec<Option<&'f Attribute<'f>>> {
        let Some((terminator, operations)) = block.operations.split_last() else { return Vec::new() };
        known.extend(block.arguments.iter().zip(arguments).filter_map(|(value, it)| Some((value, (*it)?))));
        for operation in operations {
            let Some(left) = steps.checked_sub(1) else { break };
            *steps = left;
            let operands = operation.operands.iter().map(|value| known.get(value).copied()).collect_vec();
            let written =
                ["out_shardings", "sdy.sharding"].map(|key| list(&operation.attributes, key)).into_iter().flatten();
            let written = operation.attributes.get("sharding").into_iter().chain(written).map(Some).collect_vec();
            // Only a function that has been imported is known not to call itself.
            let callee = operation.attributes.get("callee").and_then(Attribute::string);
            let callee = callee
                .filter(|&name| self.imported.contains_key(&(name, false)))
                .and_then(|name| self.definition(name).ok());
            let results = match (callee, &*operation.name) {
                _ if !written.is_empty() => written,
                (Some((_, body)), _) => self.hand_on(body, &operands, &mut Known::default(), steps),
                (_, "stablehlo.while" | "stablehlo.optimization_barrier") => operands,
                _ => {
                    let pairs =
                        || operation.operands.iter().zip(&operands).filter_map(|(value, it)| Some((*value, (*it)?)));
                    let alike = |result| pairs().find(|&(operand, _)| self.sizes(operand) == self.sizes(result));
                    let of_rank = |result| pairs().find(|&(operand, _)| self.rank(operand) == self.rank(result));
                    operation.results.iter().map(|result| Some(alike(result).or_else(|| of_rank(result))?.1)).collect()
                }
            };
            known.extend(operation.results.iter().zip(results).filter_map(|(value, it)| Some((value, it?))));
        }
        terminator.operands.iter().map(|value| known.get(value).copied()).collect()
    }

    fn sizes(&self, value: Value) -> Option<Vec<usize>> {
        if let Type::Tensor(tensor) = &self.source[value] { tensor.sizes.iter().copied().collect() } else { None }
    }

    fn rank(&self, value: Value) -> Option<usize> {
        self.sizes(value).map(|sizes| sizes.len())
    }
}
