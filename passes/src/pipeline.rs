//! Passes, and the order that they run in.

use std::fmt;

use hlolift_ir::{Error, Module, Result};
use itertools::Itertools;

use crate::{
    Algebraic, Cse, Dce, FlattenState, FoldConstants, FoldTransposes, HoistInvariants, Inline, Simplify,
    SimplifyControl, SimplifyTuples,
};

/// A step from a verified module to a verified module with the same results.
pub trait Pass: Send + Sync {
    /// The name that `hlolift opt --passes` knows it by.
    fn name(&self) -> &str;

    /// What it does, in one line.
    fn summary(&self) -> &str {
        ""
    }

    /// Rewrites the module, and says whether anything changed.
    fn run(&self, module: &mut Module) -> Result<bool>;
}

/// A list of passes to run in order.
#[derive(Default)]
pub struct Pipeline {
    steps: Vec<Step>,
}

struct Step {
    pass: Box<dyn Pass>,
    /// Whether it is skipped unless the step before it changed the module.
    only_after_change: bool,
}

impl Pipeline {
    /// A pipeline without passes.
    pub fn new() -> Self {
        Self::default()
    }

    /// The passes that every compilation runs. They leave only core ops, and no calls.
    pub fn standard() -> Self {
        crate::lower::lowerings().then(Simplify).chain(Self::after_lowering())
    }

    /// What follows the last `simplify`.
    fn after_lowering() -> Self {
        Self::new()
            .then(FlattenState)
            .then(crate::AbsorbSums)
            .then_if_changed(Simplify)
            .then(HoistInvariants)
            .then(SimplifyControl::All)
            // Unrolling an inner loop shows what in it does not depend on the outer one.
            .then_if_changed(HoistInvariants)
            .then_if_changed(SimplifyControl::All)
            // By now, more size operands may be constants.
            .then(crate::FoldSizes)
            .then_if_changed(Simplify)
            .then(crate::NarrowStacks)
            .then(crate::Narrow)
            .then_if_changed(Simplify)
            .then(crate::BatchTrips)
            .then_if_changed(SimplifyControl::State)
            .then(crate::TileBatches)
            .then_if_changed(Simplify)
            .then_if_changed(SimplifyControl::State)
            .then(crate::UnstackReductions)
            .then_if_changed(Simplify)
            .then(FoldTransposes)
            .then(crate::ThinProducts)
            .then(crate::RealProducts)
            .then(crate::WidenFloats)
            .then(Dce)
    }

    /// Every built-in pass, once.
    pub fn available() -> Vec<Box<dyn Pass>> {
        let parts = Self::new().then(Inline).then(SimplifyTuples).then(FoldConstants).then(Algebraic).then(Cse);
        let parts = parts.then(SimplifyControl::Unroll).then(SimplifyControl::State).then(SimplifyControl::Branches);
        let parts = parts.then(crate::FixSizes::default());
        let passes = Self::standard().steps.into_iter().chain(parts.steps).map(|step| step.pass);
        passes.unique_by(|pass| pass.name().to_owned()).collect()
    }

    /// The built-in passes of the given names, in that order.
    pub fn from_names(names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let step = |name: &str| Ok(Step { pass: find(name)?, only_after_change: false });
        Ok(Self { steps: names.into_iter().map(|name| step(name.as_ref())).collect::<Result<_>>()? })
    }

    /// Appends a pass.
    #[must_use]
    pub fn then(mut self, pass: impl Pass + 'static) -> Self {
        self.steps.push(Step { pass: Box::new(pass), only_after_change: false });
        self
    }

    /// Appends a pass that runs only if the one before it ran and changed the module.
    #[must_use]
    pub fn then_if_changed(mut self, pass: impl Pass + 'static) -> Self {
        self.steps.push(Step { pass: Box::new(pass), only_after_change: true });
        self
    }

    /// Appends all the passes of another pipeline.
    #[must_use]
    pub fn chain(mut self, other: Self) -> Self {
        self.steps.extend(other.steps);
        self
    }

    /// The passes, in order.
    pub fn passes(&self) -> impl Iterator<Item = &dyn Pass> {
        self.steps.iter().map(|step| &*step.pass)
    }

    /// Runs the passes on a verified module, and says whether any changed it.
    pub fn run(&self, module: &mut Module) -> Result<bool> {
        self.run_observed(module, |_, _, _| Ok(()))
    }

    /// Like [`Pipeline::run`]. After each pass, `observe` gets the pass, the module and whether it changed.
    pub fn run_observed(
        &self,
        module: &mut Module,
        mut observe: impl FnMut(&dyn Pass, &Module, bool) -> Result<()>,
    ) -> Result<bool> {
        let (mut changed, mut any_changed) = (false, false);
        for step in &self.steps {
            if changed || !step.only_after_change {
                changed = step.pass.run(module)?;
                any_changed |= changed;
                observe(&*step.pass, module, changed)?;
            }
        }
        Ok(any_changed)
    }
}

impl fmt::Debug for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.passes().map(Pass::name)).finish()
    }
}

fn find(name: &str) -> Result<Box<dyn Pass>> {
    let mut passes = Pipeline::available();
    if let Some(position) = passes.iter().position(|pass| pass.name() == name) {
        return Ok(passes.swap_remove(position));
    }
    let names = || passes.iter().map(|pass| pass.name());
    let nearest = names().map(|known| (strsim::damerau_levenshtein(known, name), known)).min();
    let help = match nearest {
        Some((distance, known)) if distance <= known.len().div_ceil(3) => format!("did you mean `{known}`?"),
        _ => format!("the passes are {}", names().format(", ")),
    };
    Err(Error::invalid(format!("there is no pass named `{name}`")).with_help(help))
}
