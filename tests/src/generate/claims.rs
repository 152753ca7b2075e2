//! False claims about sizes, which every way to run a program must refuse.

use hlolift_ir::{ArrayShape, Dim, ElementType, Instruction, InstructionId as Id, Op, Origin, Shape};
use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::plan::Plan;
use super::scope::Scope;
use crate::Case;
use crate::case::Argument;
use crate::data::Flavor;

/// The same case, but that one instruction of the entry, which becomes a result too, declares a size that it does
/// not have. Each of the `chosen` opcodes is as likely as any other.
pub fn falsify(plan: &Plan, case: &Case, chosen: &dyn Fn(&str) -> bool) -> Option<Case> {
    let old = case.module.shared(case.module.entry());
    if case.module.size_names().contains_key(&hlolift_ir::SizeName::from(WRONG)) {
        return None;
    }
    let opcode = plan.any(old.iter().map(|(_, it)| it.op.opcode()).filter(|it| chosen(it)).unique())?;
    let (liar, _) = plan.any(old.iter().filter(|(_, it)| it.op.opcode() == opcode))?;
    let real = real_sizes(case, liar)?;

    let Case { mut module, mut arguments } = case.clone();
    let mut scope = Scope::new(plan, &mut module, &old.name);
    let (mut values, mut wrong) = (FxHashMap::default(), None);
    for (id, instruction) in old.iter() {
        let operands: Vec<Id> = instruction.operands.iter().map(|operand| values[operand]).collect();
        let value = if id == liar {
            let (array, axis) = plan.any(claimed_axes(instruction, &real))?;
            let size = real[array][axis];
            let other = plan.pick(&[0, 1, size / 2, size.saturating_sub(1), size + 1, 4 * size + 100]);
            let dim = match plan.within(0..=3) {
                _ if other == size => return None,
                0 => Dim::Fixed(other),
                1 if other < size => Dim::Bounded(other),
                _ => Dim::Named(WRONG.into()),
            };
            wrong = Some(other);
            let shape = with_dim(&instruction.shape, &mut 0, (array, axis), dim);
            scope.builder.set_origin(Origin { name: "liar".into(), ..instruction.origin.clone() });
            scope.builder.add_shaped(instruction.op.clone(), &operands, shape).ok()?
        } else {
            scope.builder.copy(instruction, operands.into())
        };
        values.insert(id, value);
    }
    scope.builder.set_origin(old[old.root()].origin.clone());
    let bearer = ArrayShape::new(ElementType::Pred, [Dim::Named(WRONG.into())]);
    scope.builder.parameter(old.parameters().len(), bearer).ok()?;
    arguments.push(Argument::Random {
        element: ElementType::Pred,
        sizes: [wrong?][..].into(),
        flavor: Flavor::Whole,
        seed: 0,
    });
    let root = scope.add(Op::Tuple, &[values[&old.root()], values[&liar]])?;
    let entry = scope.finish(root);
    module.replace(module.entry(), entry);
    // Inferring its users anew, as the parser does, may already refute the claim.
    (hlolift_ir::verify(&module).is_ok() && hlolift_grammar::parse(&module.to_string()).is_ok())
        .then_some(Case { module, arguments })
}

/// The name of the size that the false claim gives, which an argument of its own binds.
const WRONG: &str = "wrong";

/// The sizes of the arrays that an instruction of the entry gives.
fn real_sizes(case: &Case, id: Id) -> Option<Vec<Vec<usize>>> {
    let (mut module, old) = (case.module.clone(), &case.module[case.module.entry()]);
    let mut builder = hlolift_ir::Builder::new(&mut module, old.name.clone());
    let mut values = FxHashMap::default();
    for (id, instruction) in old.iter() {
        values.insert(id, builder.copy(instruction, instruction.operands.iter().map(|it| values[it]).collect()));
    }
    let mut entry = builder.finish(values[&id]).ok()?;
    entry.remove_dead(|_| false);
    module.replace(module.entry(), entry);
    let results = crate::oracle::interpret(&module, &case.arguments()).ok()?;
    Some(results.iter().map(|array| array.sizes().to_vec()).collect())
}

/// Each array and axis whose declared size is a claim. Elsewhere the shape is what decides the size.
fn claimed_axes(instruction: &Instruction, real: &[Vec<usize>]) -> Vec<(usize, usize)> {
    let is_claim = |&(array, axis): &(usize, usize)| match &instruction.op {
        Op::Iota { .. } | Op::Reshape | Op::Bitcast { .. } | Op::Constant(_) | Op::Parameter(_) => false,
        Op::Broadcast { dimensions } => dimensions.contains(&axis) && real[array][axis] != 1,
        Op::RngBitGenerator(_) => array == 0,
        _ => true,
    };
    let axes = real.iter().enumerate().flat_map(|(array, sizes)| (0..sizes.len()).map(move |axis| (array, axis)));
    axes.filter(is_claim).collect()
}

/// A shape with another size on one axis of one of its arrays. `passed` counts the arrays so far.
fn with_dim(shape: &Shape, passed: &mut usize, (array, axis): (usize, usize), dim: Dim) -> Shape {
    match shape {
        Shape::Array(own) => {
            let mut own = own.clone();
            if *passed == array {
                own.dims[axis] = dim;
            }
            *passed += 1;
            own.into()
        }
        Shape::Tuple(elements) => Shape::tuple(elements.iter().map(|it| with_dim(it, passed, (array, axis), dim))),
        Shape::Token => Shape::Token,
    }
}
