//! All the local optimisations at once.

use hlolift_ir::{Module, Result};

use crate::Pass;
use crate::simplifier::Rules;

/// Does the work of `inline`, `simplify-tuples`, `fold-constants`, `algebraic` and `cse` in one walk,
/// in which each sees what the others made.
///
/// ```text
/// scale(x, k) { ROOT y = multiply(x, k) }
///
/// two = f32[] constant(2)
/// one = divide(two, two)                    =>     ROOT x
/// ROOT y = call(x, one), to_apply=scale
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Simplify;

impl Pass for Simplify {
    fn name(&self) -> &str {
        "simplify"
    }

    fn summary(&self) -> &str {
        "inline, simplify-tuples, fold-constants, algebraic and cse in one walk"
    }

    fn run(&self, module: &mut Module) -> Result<bool> {
        Rules::ALL.apply(module)
    }
}
