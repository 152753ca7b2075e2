//! The verifier. The back end trusts a verified module for memory safety.
//!
//! In the entry and each computation that it reaches:
//!
//! 1. The order lists each instruction once, and operands come before their users.
//! 2. The root is an instruction, and the parameters are numbered from 0 without gaps or repeats.
//! 3. Each instruction's operands, attributes and called computations suit its op, and its shape agrees
//!    with the inferred one and is within the [`limits`]. [`infer`] says what that leaves to be checked
//!    at the call, where sizes are dynamic.
//!
//! In the module:
//!
//! 4. There is an entry, every called computation exists, and none calls itself, directly or not.
//! 5. Calls nest at most [`limits::CALL_DEPTH`] deep, and inlining all of them would give at most
//!    [`limits::INLINED_INSTRUCTIONS`].
//! 6. Every named size is bound by a parameter of the entry.
//! 7. Each alias pairs an argument and a result of one static shape, and none is in two.

use indexmap::IndexMap;
use itertools::Itertools;
use slotmap::SecondaryMap;
use smallvec::SmallVec;

use crate::{Computation, ComputationId, Dim, Error, Instruction, Module, Result, Shape, SizeName, infer, limits};

/// Checks every invariant of a module.
pub fn verify(module: &Module) -> Result<()> {
    let order = module.callees_first()?;
    order.iter().try_for_each(|&id| verify_computation(module, &module[id]))?;
    verify_whole(module, &order)
}

/// Checks the invariants that a [`crate::Builder`] cannot see. For a module made with its checked
/// methods alone this is as good as [`verify`], and infers no shape again.
pub fn verify_built(module: &Module) -> Result<()> {
    verify_whole(module, &module.callees_first()?)
}

/// Invariants 1 to 3. [`crate::Builder::finish`] is the only source of computations, and sees to
/// all of the first two but for the operands.
fn verify_computation(module: &Module, computation: &Computation) -> Result<()> {
    let mut earlier: SecondaryMap<_, &Shape> = SecondaryMap::with_capacity(computation.order().len());
    for (id, instruction) in computation.iter() {
        let operands = instruction.operands.iter().map(|&operand| earlier.get(operand).copied());
        operands
            .collect::<Option<SmallVec<[_; 4]>>>()
            .ok_or_else(|| {
                Error::invalid(format!("an operand is not an earlier instruction of `{}`", computation.name))
            })
            .and_then(|operands| infer(module, &instruction.op, &operands, Some(&instruction.shape)))
            .map_err(|error| instruction.origin.blame(error))?;
        earlier.insert(id, &instruction.shape);
    }
    Ok(())
}

/// What running a computation involves, its callees included.
#[derive(Clone, Copy, Default)]
struct Reach {
    depth: usize,
    instructions: usize,
}

/// Invariants 5 and 6.
fn verify_whole(module: &Module, callees_first: &[ComputationId]) -> Result<()> {
    module.check_aliases()?;
    let names = module.size_names();
    let mut reaches: SecondaryMap<ComputationId, Reach> = SecondaryMap::new();
    for &id in callees_first {
        let mut reach = Reach::default();
        for (_, instruction) in module[id].iter() {
            reach.instructions += 1;
            for callee in instruction.op.computations() {
                reach.depth = reach.depth.max(reaches[callee].depth + 1);
                reach.instructions += reaches[callee].instructions;
            }
            let checked = reach.check().and_then(|()| names_are_bound(instruction, &names));
            checked.map_err(|error| instruction.origin.blame(error))?;
        }
        reaches.insert(id, reach);
    }
    Ok(())
}

impl Reach {
    fn check(self) -> Result<()> {
        if self.depth > limits::CALL_DEPTH {
            return Err(Error::limit(format!("calls nest too deeply: the limit is {}", limits::CALL_DEPTH)));
        }
        if self.instructions > limits::INLINED_INSTRUCTIONS {
            let limit = limits::INLINED_INSTRUCTIONS;
            return Err(Error::limit(format!(
                "the program is too large once inlined: the limit is {limit} instructions"
            )));
        }
        Ok(())
    }
}

fn names_are_bound(instruction: &Instruction, names: &IndexMap<SizeName, (usize, usize)>) -> Result<()> {
    fn unbound(shape: &Shape, names: &IndexMap<SizeName, (usize, usize)>) -> Option<SizeName> {
        let unbound_name = |&dim: &Dim| match (dim, dim.plain_name()) {
            (Dim::Named(_), None) if let Some(formula) = dim.formula() => {
                formula.names().into_iter().find(|name| !names.contains_key(name))
            }
            (Dim::Named(name), _) => (!names.contains_key(&name)).then_some(name),
            _ => None,
        };
        match shape {
            Shape::Array(array) => array.dims.iter().find_map(unbound_name),
            Shape::Tuple(elements) => elements.iter().find_map(|element| unbound(element, names)),
            Shape::Token => None,
        }
    }
    let Some(name) = unbound(&instruction.shape, names) else { return Ok(()) };
    let error = Error::invalid(format!("the size `{name}` is not bound by a parameter of the entry computation"));
    Err(if names.is_empty() {
        error
    } else {
        error.with_help(format!("the bound sizes are {}", names.keys().format(", ")))
    })
}
