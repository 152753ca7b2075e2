//! Compiling for given values of named sizes.

use hlolift_ir::{Error, Module, Result, SizeName};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::fold_sizes::fold_sizes;
use crate::Pass;

/// Gives named sizes a value everywhere in the module, and folds what then becomes static.
///
/// ```text
/// x = f32[batch,8] parameter(0)                 batch=32     x = f32[32,8] parameter(0)
/// n = get-dimension-size(x), dimensions={0}        =>        n = s32[] constant(32)
/// ```
///
/// It is best run before [`Pipeline::standard`](crate::Pipeline::standard), which then lowers
/// straight to static ops, but it takes a lowered module too.
#[derive(Clone, Debug, Default)]
pub struct FixSizes {
    sizes: Vec<(String, usize)>,
}

impl FixSizes {
    /// The pass for the given names and their values.
    pub fn new(sizes: impl IntoIterator<Item = (impl Into<String>, usize)>) -> Self {
        Self { sizes: sizes.into_iter().map(|(name, size)| (name.into(), size)).collect() }
    }
}

impl Pass for FixSizes {
    fn name(&self) -> &str {
        "fix-sizes"
    }

    fn summary(&self) -> &str {
        "gives named sizes the values that were asked for"
    }

    fn run(&self, module: &mut Module) -> Result<bool> {
        if self.sizes.is_empty() {
            return Ok(false);
        }
        let bound = module.size_names().into_keys().collect_vec();
        let mut values = FxHashMap::default();
        for (name, size) in &self.sizes {
            let name = *bound.iter().find(|known| known.as_str() == name).ok_or_else(|| unknown(name, &bound))?;
            if let Some(other) = values.insert(name, *size).filter(|other| other != size) {
                return Err(Error::invalid(format!("the size `{name}` cannot be both {other} and {size}")));
            }
        }
        fold_sizes(module, &values)
    }
}

fn unknown(name: &str, bound: &[SizeName]) -> Error {
    let help = match bound.iter().map(|known| (strsim::damerau_levenshtein(known, name), known)).min() {
        Some((distance, known)) if distance <= known.len().div_ceil(3) => format!("did you mean `{known}`?"),
        Some(_) => format!("the named sizes are {}", bound.iter().format(", ")),
        None => "name a size in a parameter of the entry computation, as in `f32[batch,8]`".to_owned(),
    };
    Error::invalid(format!("the program has no size named `{name}`")).with_help(help)
}
