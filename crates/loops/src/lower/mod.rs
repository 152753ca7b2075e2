//! Gives each instruction its meaning in the loop IR.
//!
//! An [`array::Array`] is a rule for its element at an index. An op makes a new rule from those of its operands,
//! and emits nothing but checks of sizes. Code appears where the plan stores an array: [`nest`] walks its
//! indices, and asks for the element at each. A static size is a dynamic one that happens to be a
//! constant, and a scalar a vector of one lane, so there is one lowering for all of them.

mod array;
mod boundary;
mod callee;
mod declared;
mod dense;
mod kernel;
mod layout;
mod nest;
mod ops;
mod scalar;
mod stage;
mod tiles;

use std::cell::RefCell;
use std::rc::Rc;

use hlolift_ir::{ComputationId, InstructionId, Module};
use rustc_hash::FxHashMap;
use slotmap::SecondaryMap;

use self::array::Datum;
use self::callee::Callee;
use self::declared::Declared;
use crate::build::Builder;
use crate::plan::Plan;

/// What the computations of a module share.
struct Context {
    module: Module,
    plans: RefCell<FxHashMap<ComputationId, Rc<Plan>>>,
    declared: Declared,
}

/// What each instruction of a computation has come to.
type Values = SecondaryMap<InstructionId, Datum>;

/// Emits the whole module as one function, with a buffer for each stored array.
pub(crate) fn entry(code: &mut Builder, module: &Module) {
    let context = Rc::new(Context { module: module.clone(), plans: RefCell::default(), declared: Declared::default() });
    let entry = Callee::new(&context, module.entry());
    let arguments = boundary::arguments(code, &context, &entry);
    let result = entry.call(code, &arguments);
    boundary::results(code, entry.result_shape(), &result);
}
