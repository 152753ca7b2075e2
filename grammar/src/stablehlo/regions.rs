//! A region sees the values around it, and a computation sees only its parameters.

use hlolift_ir::{ComputationId, Instruction, InstructionId, Op, Operands, Result};
use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::body::Body;
use super::walk;
use crate::emit::MOST_SIZES;
use crate::mlir::{Block, Value};

/// The values that some regions take from around them.
pub struct Captures {
    /// Those that the regions must be given, after their own arguments.
    pub passed: Operands,
    values: Vec<(Value, Capture)>,
}

enum Capture {
    /// Its position in [`Captures::passed`].
    Passed(usize),
    /// Instructions that make it again, each from the one before: a constant, and perhaps its broadcast.
    Copied(Vec<Instruction>),
}

impl Captures {
    pub fn of<'f>(body: &Body, regions: impl IntoIterator<Item = &'f Block<'f>>) -> Self {
        // Values are numbered through the whole module, so one that is known out here is not the region's own.
        let mut used = IndexMap::<_, _, FxBuildHasher>::default();
        for region in regions {
            walk(&region.operations, &mut |operation| {
                used.extend(operation.operands.iter().filter_map(|value| Some((*value, *body.values.get(value)?))));
            });
        }
        let mut passed = Operands::new();
        let capture = |(value, id)| {
            let capture = constant(body, id).map(Capture::Copied).unwrap_or_else(|| {
                passed.push(id);
                Capture::Passed(passed.len() - 1)
            });
            (value, capture)
        };
        let values = used.into_iter().map(capture).collect();
        Self { passed, values }
    }

    /// Makes the values known in a computation that has received the [passed](Self::passed) ones.
    pub fn bind(&self, body: &mut Body, received: &[InstructionId]) {
        for (value, capture) in &self.values {
            let id = match capture {
                Capture::Passed(position) => Some(received[*position]),
                Capture::Copied(steps) => {
                    steps.iter().fold(None, |last, step| Some(body.builder.copy(step, last.into_iter().collect())))
                }
            };
            body.values.extend(id.map(|id| (*value, id)));
        }
    }
}

/// The instructions that make a small constant, or a static array of one. It may be a size operand, which the passes
/// need to see; a larger one is data, of which there should be one copy.
fn constant(body: &Body, id: InstructionId) -> Option<Vec<Instruction>> {
    let is_small = |it: &Instruction| matches!(&it.op, Op::Constant(literal) if literal.count() <= MOST_SIZES);
    let last = &body.builder[id];
    match (&last.op, &last.operands[..]) {
        (Op::Broadcast { .. } | Op::Convert, &[operand]) if is_small(&body.builder[operand]) => {
            Some(vec![body.builder[operand].clone(), last.clone()])
        }
        _ => is_small(last).then(|| vec![last.clone()]),
    }
}

impl<'f> Body<'_, 'f> {
    /// Adds a computation for a region of the op that is being imported. `build` gives its root.
    pub fn nested(
        &mut self,
        name: &str,
        build: impl FnOnce(&mut Body<'_, 'f>) -> Result<InstructionId>,
    ) -> Result<ComputationId> {
        let origin = self.builder.origin().clone();
        self.importer.computation(self.builder.module_mut(), name, |body| {
            body.builder.set_origin(origin);
            build(body)
        })
    }

    /// Imports a region that runs exactly once into this computation, and gives what it returns.
    pub fn inline(&mut self, block: &'f Block<'f>, arguments: &[InstructionId]) -> Result<Operands> {
        let origin = self.builder.origin().clone();
        let results = self.block(block, arguments)?;
        self.builder.set_origin(origin);
        Ok(results)
    }
}
