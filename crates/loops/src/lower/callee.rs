//! Computations in line: on arrays by their plan, or on scalars in every lane of a vector.

use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use hlolift_ir::analysis::is_lanewise;
use hlolift_ir::{Computation, ComputationId, InstructionId, Op};
use rustc_hash::FxHashMap;
use slotmap::SecondaryMap;
use smallvec::SmallVec;

use super::array::Datum;
use super::dense::Dense;
use super::ops::Site;
use super::scalar::{Element, Elements, kind};
use super::{Context, Values, kernel, stage, tiles};
use crate::build::{Builder, Sketch};
use crate::cost;
use crate::plan::{Plan, Role, Step, first_array};

#[derive(Clone)]
pub(super) struct Callee {
    pub context: Rc<Context>,
    id: ComputationId,
    computation: Arc<Computation>,
}

impl Deref for Callee {
    type Target = Computation;

    fn deref(&self) -> &Computation {
        &self.computation
    }
}

impl Callee {
    pub fn new(context: &Rc<Context>, id: ComputationId) -> Self {
        Self { context: context.clone(), id, computation: context.module.shared(id) }
    }

    /// Its arguments and its result are stored.
    pub fn call(&self, code: &mut Builder, arguments: &[Datum]) -> Datum {
        self.call_into(code, arguments, FxHashMap::default())
    }

    /// Like [`Self::call`], with memory that some of its instructions should be stored in.
    pub fn call_into(
        &self,
        code: &mut Builder,
        arguments: &[Datum],
        mut destinations: FxHashMap<InstructionId, Dense>,
    ) -> Datum {
        let new = || Rc::new(Plan::new(&self.context.module, self, code.target()));
        let plan = self.context.plans.borrow_mut().entry(self.id).or_insert_with(new).clone();
        let caller = code.subject.clone();
        code.subject.neighbours = self.order().len();
        let mut values = Values::with_capacity(self.order().len());
        for step in &plan.steps {
            code.subject.origin = self[step.instruction()].origin.clone();
            match *step {
                Step::Define(id, role) => {
                    // A `convert` that only carries a claim is the work of a pass, and no op of the user's.
                    let op = &self[id].op;
                    code.subject.opcode = (*op != Op::Convert || role != Role::View).then(|| op.opcode());
                    let define = |code: &mut Builder| Site::new(self, &plan, id, role, &values).define(code, arguments);
                    let datum = if role == Role::Eager {
                        kernel::around(code, self, id, &values, define)
                    } else {
                        define(code)
                    };
                    if let (Datum::Array(array), 2..) = (&datum, plan.uses[id]) {
                        array.share();
                    }
                    if let Some(dense) = destinations.remove(&id) {
                        datum.array().destination.set(Some(dense));
                    }
                    values.insert(id, datum);
                }
                Step::Store(ref stage) => kernel::around(code, self, stage[0], &values, |code| {
                    let old = |&id: &InstructionId| plan.overwritten.get(id).map(|&old| values[old].array());
                    match stage.iter().map(old).collect::<SmallVec<[_; 2]>>() {
                        old if old.iter().any(Option::is_some) => {
                            stage::store_over(code, &stage::arrays(stage, &values), &old)
                        }
                        _ => stage::store(code, &stage::arrays(stage, &values)),
                    }
                }),
                Step::Tile(ref group) => tiles::store(code, self, group, &values),
            }
        }
        code.subject = caller;
        values.remove(self.root()).expect("the plan defines every instruction")
    }

    /// The results of a computation on scalars, such as a reducer or a comparator.
    pub fn apply(&self, code: &mut Builder, arguments: &[Element]) -> Elements {
        if is_lanewise(self) {
            let (values, root) = (self.evaluate(code, arguments), self.root());
            let results = if self[root].op == Op::Tuple { &self[root].operands[..] } else { &[root] };
            return results.iter().map(|&id| values[id]).collect();
        }
        let types = self.result_shape().arrays().into_iter().map(|shape| shape.element);
        let unknown = types.map(|ty| Element::from_parts(ty, || code.unknown(kind(ty).into()))).collect();
        let lanes = arguments.iter().flat_map(|it| it.parts()).map(|part| code.ty(part).lanes).max();
        code.opaque(Sketch::add_serial_work, unknown, |code| {
            by_lane(code, lanes.unwrap_or(1), |code, lane| {
                let scalar = |it: &Element| Datum::Array(it.map(|part| code.extract(part, lane)).into());
                let arguments: Vec<_> = arguments.iter().map(scalar).collect();
                self.call(code, &arguments).arrays().iter().map(|result| result.at(code, &[])).collect()
            })
        })
    }

    /// The value of each instruction of a lanewise computation, but for a tuple at its root.
    pub fn evaluate(&self, code: &mut Builder, arguments: &[Element]) -> SecondaryMap<InstructionId, Element> {
        let mut values = SecondaryMap::<_, Element>::with_capacity(self.order().len());
        for (id, instruction) in self.iter() {
            let value = match &instruction.op {
                Op::Tuple => continue,
                &Op::Parameter(number) => arguments[number],
                Op::Constant(literal) => code.scalar_literal(literal),
                op => {
                    let operands: Elements = instruction.operands.iter().map(|&operand| values[operand]).collect();
                    let ty = first_array(&instruction.shape).expect("an elementwise op gives an array").element;
                    code.note_work(cost::operation(op, operands[0].ty));
                    code.elementwise(op, ty, &operands)
                }
            };
            values.insert(id, value);
        }
        values
    }
}

/// Puts together elements that are computed one lane at a time.
pub(super) fn by_lane(
    code: &mut Builder,
    lanes: u8,
    mut compute: impl FnMut(&mut Builder, u8) -> Elements,
) -> Elements {
    let all: Vec<_> = (0..lanes).map(|lane| compute(code, lane)).collect();
    let pack = |(number, first): (usize, &Element)| {
        let re: SmallVec<[_; 16]> = all.iter().map(|lane| lane[number].re).collect();
        let im: Option<SmallVec<[_; 16]>> = all.iter().map(|lane| lane[number].im).collect();
        Element { ty: first.ty, re: code.pack(&re), im: im.map(|im| code.pack(&im)) }
    };
    all[0].iter().enumerate().map(pack).collect()
}
