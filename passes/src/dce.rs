//! Dead code elimination.

use hlolift_ir::{Module, Result};

use crate::Pass;

/// Drops the instructions that no result or side effect needs, and the computations that nothing calls.
///
/// ```text
/// x = f32[4] parameter(0)
/// unused = exponential(x)     =>     x = f32[4] parameter(0)
/// ROOT y = negate(x)                 ROOT y = negate(x)
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Dce;

impl Pass for Dce {
    fn name(&self) -> &str {
        "dce"
    }

    fn summary(&self) -> &str {
        "drops unused instructions and computations"
    }

    fn run(&self, module: &mut Module) -> Result<bool> {
        let effects = module.side_effects()?;
        let mut changed = false;
        for id in module.callees_first()? {
            changed |= module[id].remove_dead(|instruction| effects.of(instruction));
        }
        Ok(module.remove_unreachable()? | changed)
    }
}
