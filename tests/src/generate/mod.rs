//! Random valid programs.
//!
//! A program grows by steps, each of which applies one op to earlier values. Its sizes are static until the
//! end, when `dynamic` may hide some of them from the compiler.

mod batch;
mod claims;
mod control;
mod dynamic;
mod elementwise;
mod indexing;
mod library;
mod movement;
mod plan;
mod products;
mod reduction;
mod scope;
mod sparse;
mod spectra;

use hlolift_ir::{InstructionId as Id, Module, Op};
use itertools::Itertools;

use self::plan::Plan;
pub use self::plan::{Dialect, Scale};
use self::scope::Scope;
use crate::Case;

/// Adds an instruction, with whatever operands it needs.
type Step = fn(&mut Scope) -> Option<Id>;

/// Each step, with its weight.
const STEPS: &[(usize, Step)] = &[
    (24, elementwise::arithmetic),
    (6, elementwise::any_binary),
    (12, elementwise::unary),
    (3, elementwise::fma),
    (4, elementwise::compare),
    (7, elementwise::select),
    (2, elementwise::clamp),
    (6, elementwise::convert),
    (1, elementwise::stochastic_convert),
    (2, elementwise::bits),
    (1, elementwise::map),
    (2, movement::iota),
    (6, movement::broadcast),
    (7, movement::reshape),
    (6, movement::transpose),
    (3, movement::reverse),
    (6, movement::slice),
    (5, movement::pad),
    (5, movement::concatenate),
    (2, movement::roll),
    (1, movement::interleave),
    (1, movement::bitcast),
    (3, movement::repeat),
    (4, indexing::dynamic_slice),
    (5, indexing::update),
    (4, indexing::gather),
    (4, indexing::scatter),
    (5, sparse::read),
    (4, sparse::write),
    (1, sparse::copies),
    (1, sparse::stack),
    (9, reduction::reduce),
    (1, reduction::reduce_stack),
    (5, reduction::reduce_window),
    (3, reduction::select_and_scatter),
    (3, reduction::sort),
    (1, reduction::top_k),
    (2, reduction::gradient),
    (6, products::dot),
    (1, products::ragged_dot),
    (1, products::scaled_dot),
    (4, products::convolution),
    (1, library::fft),
    (2, library::linear_algebra),
    (1, spectra::decomposition),
    (1, library::batch_norm),
    (1, library::random_bits),
    (1, library::identity),
    (6, control::repeat),
    (2, control::over_rows),
    (1, batch::repeat),
    (3, control::branch),
    (1, control::call),
    (1, control::scan),
];

/// The case that a seed stands for. Without a scale, most cases are small.
pub fn generate(seed: u64, dialect: Dialect, scale: Option<Scale>) -> Case {
    let plan = Plan::new(seed, dialect, scale);
    let mut module = Module::new(format!("seed_{seed}"));
    let mut scope = Scope { arguments: Some(Vec::new()), ..Scope::new(&plan, &mut module, "main") };
    let first = scope.parameter(plan.element(), &plan.primary, plan.flavor());
    scope.pool.extend(first);
    scope.grow(plan.within(1..=if plan.scale == Scale::Large { 7 } else { 12 }));

    let mut results = scope.unused();
    results.extend((0..plan.pick(&[0, 0, 0, 1, 2])).filter_map(|_| plan.any(scope.pool.iter().copied())));
    results.append(&mut scope.residuals);
    let root = match results[..] {
        [only] => only,
        _ => scope.add(Op::Tuple, &results).expect("any values make a tuple"),
    };
    let arguments = scope.arguments.take().expect("this is the entry");
    let entry = scope.finish(root);
    let entry = module.add(entry);
    module.set_entry(entry);
    module.remove_unreachable().expect("no computation calls itself");

    let case = Case { module, arguments };
    let loosened = (plan.is_extended() && plan.chance(30)).then(|| dynamic::loosen(&plan, &case));
    let case = loosened.flatten().unwrap_or(case);
    let falsified = (plan.is_extended() && plan.chance(6)).then(|| claims::falsify(&plan, &case, &|_| true));
    falsified.flatten().unwrap_or(case)
}

/// The case of a seed with a false claim about a size, if it has an op of a `chosen` opcode to make one on.
pub fn generate_false(seed: u64, chosen: &dyn Fn(&str) -> bool) -> Option<Case> {
    let case = generate(seed, Dialect::Extended, Some(Scale::Tiny));
    claims::falsify(&Plan::new(!seed, Dialect::Extended, None), &case, chosen)
}

impl Scope<'_> {
    /// Takes some steps. A few kinds of step are favoured, so that they meet each other.
    fn grow(&mut self, steps: usize) {
        let plan = self.plan;
        let favourites: Vec<Step> = (0..plan.within(1..=4)).map(|_| plan.weighted(STEPS)).collect();
        let attempt = |_| {
            let step = if plan.chance(40) { plan.pick(&favourites) } else { plan.weighted(STEPS) };
            let value = step(self)?;
            let arrays = self.unpack(value);
            let fits = arrays.iter().all(|&x| self.count(x) <= 2 * plan.capacity && self.sizes(x).len() <= 6);
            fits.then(|| self.pool.extend(arrays))
        };
        (0..4 * steps).filter_map(attempt).take(steps).for_each(drop);
    }

    /// The values of the pool that no later one depends on.
    fn unused(&self) -> Vec<Id> {
        let mut used = Vec::new();
        for &id in self.builder.order().iter().rev() {
            if used.contains(&id) || self.pool.contains(&id) {
                used.extend(&self.builder[id].operands);
            }
        }
        self.pool.iter().copied().filter(|x| !used.contains(x)).unique().collect()
    }
}
