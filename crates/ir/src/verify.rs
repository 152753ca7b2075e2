//! The verifier.

use crate::{Module, Result};

/// Checks the invariants of a module.
pub fn verify(module: &Module) -> Result<()> {
    module.callees_first().map(drop)
}
