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
mod layout;
mod nest;
mod ops;
mod scalar;
mod sizes;
mod stage;

use std::rc::Rc;

use hlolift_ir::{ComputationId, Formula, InstructionId, Module, Op, SizeName};
use rustc_hash::FxHashMap;
use slotmap::SecondaryMap;

use crate::Program;
use crate::build::{Affine, Builder};
use crate::plan::{Plan, Role, Step};
use array::Datum;
use dense::Dense;
use ops::Site;

struct Lowerer {
    code: Builder,
    module: Module,
    plans: FxHashMap<ComputationId, Rc<Plan>>,
    names: FxHashMap<SizeName, Affine>,
    formulas: FxHashMap<SizeName, Rc<Formula>>,
    /// Sizes that have passed a check, each with the same size in the range that the check gave it.
    checked_sizes: FxHashMap<Affine, Affine>,
    /// The opcode of the instruction that is being lowered, for messages.
    opcode: Option<&'static str>,
    /// About how often the code that is being added runs in one call.
    heat: f64,
    /// The number of instructions in the computation that is being lowered.
    crowd: usize,
    /// The bytes of dynamic scratch memory that the open task has taken.
    dynamic_scratch: Affine,
}

/// What each instruction of a computation has come to.
type Values = SecondaryMap<InstructionId, Datum>;

/// The whole module as one function, with a buffer for each stored array.
pub(crate) fn module(module: &Module) -> Program {
    let mut lowerer = Lowerer {
        code: Builder::new(module.name.clone()),
        module: module.clone(),
        plans: FxHashMap::default(),
        names: FxHashMap::default(),
        formulas: FxHashMap::default(),
        checked_sizes: FxHashMap::default(),
        opcode: None,
        heat: 1.0,
        crowd: 0,
        dynamic_scratch: 0.into(),
    };
    let entry = &module[module.entry()];
    let arguments = lowerer.arguments(entry);
    let result = lowerer.computation(module.entry(), &arguments);
    lowerer.results(entry.result_shape(), &result);
    lowerer.code.program
}

impl Lowerer {
    /// Emits a computation in line. Its arguments and its result are stored.
    fn computation(&mut self, id: ComputationId, arguments: &[Datum]) -> Datum {
        self.computation_into(id, arguments, FxHashMap::default())
    }

    /// Like [`Self::computation`], with memory that some of its instructions should be stored in.
    fn computation_into(
        &mut self,
        id: ComputationId,
        arguments: &[Datum],
        mut destinations: FxHashMap<InstructionId, Dense>,
    ) -> Datum {
        let computation = self.module.shared(id);
        let plan = self.plans.entry(id).or_insert_with(|| Rc::new(Plan::new(&self.module, &computation))).clone();
        let crowd = std::mem::replace(&mut self.crowd, computation.order().len());
        let caller = (self.code.origin.clone(), self.opcode, crowd);
        let mut values = Values::with_capacity(computation.order().len());
        for step in &plan.steps {
            self.code.origin = computation[step.instruction()].origin.clone();
            match *step {
                Step::Define(id, role) => {
                    // A `convert` that only carries a claim is the work of a pass, and no op of the user's.
                    let op = &computation[id].op;
                    self.opcode = (*op != Op::Convert || role != Role::View).then(|| op.opcode());
                    let site = Site::new(&computation, &plan, id, role, &values);
                    let datum = self.define(&site, arguments);
                    if let (Datum::Array(array), 2..) = (&datum, plan.uses[id]) {
                        array.share();
                    }
                    if let Some(dense) = destinations.remove(&id) {
                        datum.array().destination.set(Some(dense));
                    }
                    values.insert(id, datum);
                }
                Step::Store(ref stage) => self.store(&stage::arrays(stage, &values)),
                Step::Tile(ref group) => self.store_by_tiles(&computation, group, &values),
            }
        }
        (self.code.origin, self.opcode, self.crowd) = caller;
        values.remove(computation.root()).expect("the plan defines every instruction")
    }

    /// Adds code that runs `times` as often as the code around it.
    fn heated<T>(&mut self, times: f64, add: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.heat;
        self.heat = (outer * times).min(1e12);
        let added = add(self);
        self.heat = outer;
        added
    }
}
