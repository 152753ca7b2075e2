//! `prune-branches`: a conditional takes only what its branches need, and gives only what depends on the branch.
//!
//! ```text
//! (u, v, w) = if p: f(a, b, 2) = (a, a * 2, b)           v = if p: f(a) = a * 2
//!             else: g(a, b)    = (a, -a, b + b)    =>        else: g(a) = -a
//! ROOT u + v                                             ROOT a + v
//! ```

use hlolift_ir::{Computation, ComputationId, Instruction, InstructionId as Id, Op, Result, Shape};
use itertools::Itertools;

use super::uses::{Needs, copy_pattern, is_pattern};
use super::{Site, element_shapes, elements, parameter_element, parameter_shape, placeholder, subset};
use crate::simplifier::{Simplifier, is_exact_array};

pub(super) struct Plan {
    /// What becomes of each result, unless the results stay as they are.
    results: Option<Vec<Output>>,
    /// For each branch, what becomes of each element of its operand, unless the operand stays as it is.
    operands: Vec<Option<Vec<Input>>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Output {
    Kept,
    Unused,
    /// Every branch returns the value that the first gets in this place of its operand.
    Forwarded(usize),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Input {
    Kept,
    Unused,
    /// It is this constant of the caller.
    Pattern(Id),
}

pub(super) fn plan(site: &Site<'_>, is_read: &[bool]) -> Option<Plan> {
    let Instruction { op: Op::Conditional(ids), operands, .. } = &site.caller[site.id] else { return None };
    let branches: Vec<(&Computation, Id)> =
        ids.iter().map(|&id| &site.module[id]).zip(operands[1..].iter().copied()).collect();
    let results = outputs(site, &branches, is_read).filter(|outputs| outputs.iter().any(|&it| it != Output::Kept));
    let operands: Vec<_> =
        branches.iter().map(|&(branch, operand)| inputs(site, branch, operand, results.as_deref())).collect();
    (results.is_some() || operands.iter().any(Option::is_some)).then_some(Plan { results, operands })
}

fn outputs(site: &Site<'_>, branches: &[(&Computation, Id)], is_read: &[bool]) -> Option<Vec<Output>> {
    let roots: Vec<&[Id]> =
        branches.iter().map(|(branch, _)| elements(branch, branch.root())).collect::<Option<_>>()?;
    let output = |place: usize| {
        let returned = branches.iter().zip(&roots).map(|(&(branch, operand), root)| (branch, operand, root[place]));
        let mut shapes = returned.clone().map(|(branch, _, value)| &branch[value].shape);
        if !shapes.all(|shape| is_exact_array(shape) && shape == site.result_shape(place)) {
            return Output::Kept;
        }
        let mut sources = returned.map(|(branch, operand, value)| {
            Some(elements(site.caller, operand)?[parameter_element(branch, value)?])
                .filter(|&source| site.caller[source].shape == branch[value].shape)
        });
        match (sources.all_equal_value(), parameter_element(branches[0].0, roots[0][place])) {
            _ if !is_read[place] => Output::Unused,
            (Ok(Some(_)), Some(index)) => Output::Forwarded(index),
            _ => Output::Kept,
        }
    };
    Some((0..is_read.len()).map(output).collect())
}

fn inputs(site: &Site<'_>, branch: &Computation, operand: Id, results: Option<&[Output]>) -> Option<Vec<Input>> {
    let mut needs = Needs::new(branch, &site.context.effects);
    match results {
        Some(results) => {
            kept(results, Output::Kept).into_iter().for_each(|at| needs.require(branch[branch.root()].operands[at]))
        }
        None => needs.require(branch.root()),
    }
    let (given, shapes) = match parameter_shape(branch) {
        Shape::Tuple(shapes) => (elements(site.caller, operand)?, &shapes[..]),
        shape => (std::slice::from_ref(&operand), std::slice::from_ref(shape)),
    };
    let mut is_needed = vec![false; given.len()];
    needs.elements().into_iter().for_each(|place| is_needed[place] = true);
    let input = |place: usize| match given[place] {
        value if !is_exact_array(&shapes[place]) || site.caller[value].shape != shapes[place] => Input::Kept,
        _ if !is_needed[place] => Input::Unused,
        value if is_pattern(site.caller, value) => Input::Pattern(value),
        _ => Input::Kept,
    };
    Some((0..given.len()).map(input).collect::<Vec<_>>()).filter(|inputs| inputs.iter().any(|&it| it != Input::Kept))
}

/// The places that hold `keep`.
fn kept<T: PartialEq>(fates: &[T], keep: T) -> Vec<usize> {
    fates.iter().positions(|fate| *fate == keep).collect()
}

impl Plan {
    pub fn apply(
        &self,
        s: &mut Simplifier<'_>,
        caller: &Computation,
        old: &Instruction,
        operands: &[Id],
    ) -> Result<Id> {
        let kept_results = self.results.as_deref().map(|results| kept(results, Output::Kept));
        let (mut branches, mut arguments) = (Vec::new(), operands.to_vec());
        for ((branch, inputs), argument) in
            old.op.computations().into_iter().zip(&self.operands).zip(&mut arguments[1..])
        {
            branches.push(prune(s, caller, branch, inputs.as_deref(), kept_results.as_deref())?);
            if let Some(inputs) = inputs {
                *argument = s.sub_tuple(*argument, &kept(inputs, Input::Kept));
            }
        }
        let op = Op::Conditional(branches.into());
        let (Some(results), Some(kept)) = (&self.results, kept_results) else {
            return s.add(&op, &arguments, &old.shape);
        };
        let new = s.add(&op, &arguments, &subset(&old.shape, &kept))?;
        let result = |(place, shape): (usize, &Shape)| match results[place] {
            Output::Kept => s.tuple_element(new, kept.partition_point(|&it| it < place)),
            Output::Unused => placeholder(s, shape),
            Output::Forwarded(index) => s.tuple_element(operands[1], index),
        };
        let results: Vec<Id> = element_shapes(&old.shape).iter().enumerate().map(result).collect();
        Ok(s.tuple(&results))
    }
}

/// A branch that takes only the kept inputs, and gives only the results in the given places.
fn prune(
    s: &mut Simplifier<'_>,
    caller: &Computation,
    branch: ComputationId,
    inputs: Option<&[Input]>,
    results: Option<&[usize]>,
) -> Result<ComputationId> {
    if inputs.is_none() && results.is_none() {
        return Ok(branch);
    }
    let old_shape = parameter_shape(&s.module()[branch]).clone();
    let shape = inputs.map_or(old_shape.clone(), |inputs| subset(&old_shape, &kept(inputs, Input::Kept)));
    s.derive(branch, &shape, |s, branch, mut argument| {
        if let Some(inputs) = inputs {
            let mut passed = s.tuple_elements(argument).into_iter();
            let shapes = old_shape.as_tuple().unwrap_or(std::slice::from_ref(&old_shape));
            let element = |(input, shape): (&Input, &Shape)| match *input {
                Input::Kept => passed.next().expect("each kept input is passed"),
                Input::Unused => placeholder(s, shape),
                Input::Pattern(pattern) => copy_pattern(s, caller, pattern),
            };
            let elements: Vec<Id> = inputs.iter().zip(shapes).map(element).collect();
            argument = if old_shape.as_tuple().is_some() { s.tuple(&elements) } else { elements[0] };
        }
        let result = s.splice(branch, &[argument])?;
        Ok(results.map_or(result, |places| s.sub_tuple(result, places)))
    })
}
