//! `prune-branches`: a conditional takes only what its branches need, and gives only what depends on the branch.
//!
//! ```text
//! (u, v, w) = if p: f(a, b, 2) = (a, a * 2, b)           v = if p: f(a) = a * 2
//!             else: g(a, b)    = (a, -a, b + b)    =>        else: g(a) = -a
//! ROOT u + v                                             ROOT a + v
//! ```

use hlolift_ir::{Computation, ComputationId, Instruction, InstructionId as Id, Op, Shape};
use itertools::{Itertools, izip};

use super::uses::{Needs, copy_pattern, is_pattern};
use super::{Site, derive, element_shapes, elements, parameter_element, parameter_shape, placeholder, subset};
use crate::query::is_exact_array;
use crate::rewriter::{Rewriter, Value};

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
    let mut needs = Needs::new(branch, site.effects);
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
        value if is_pattern(site, value) => Input::Pattern(value),
        _ => Input::Kept,
    };
    Some((0..given.len()).map(input).collect::<Vec<_>>()).filter(|inputs| inputs.iter().any(|&it| it != Input::Kept))
}

/// The places that hold `keep`.
fn kept<T: PartialEq>(fates: &[T], keep: T) -> Vec<usize> {
    fates.iter().positions(|fate| *fate == keep).collect()
}

impl Plan {
    pub fn apply<'r>(&self, caller: &'r Computation, node: Value<'r>) -> Value<'r> {
        let (graph, kept_results) = (node.graph, self.results.as_deref().map(|results| kept(results, Output::Kept)));
        let (mut branches, mut arguments) = (Vec::new(), vec![node.operands[0]]);
        for (branch, inputs, &argument) in izip!(node.op.computations(), &self.operands, &node.operands[1..]) {
            branches.push(prune(graph.rewriter, caller, branch, inputs.as_deref(), kept_results.as_deref()));
            arguments.push(inputs.as_ref().map_or(argument, |inputs| argument.subset(&kept(inputs, Input::Kept))));
        }
        let op = Op::Conditional(branches.into());
        let (Some(results), Some(kept)) = (&self.results, kept_results) else { return node.with(op, &arguments) };
        let new = graph.add_shaped(op, &arguments, subset(node.shape, &kept));
        let result = |(place, shape): (usize, &Shape)| match results[place] {
            Output::Kept => new.get(kept.partition_point(|&it| it < place)),
            Output::Unused => placeholder(graph, shape),
            Output::Forwarded(index) => node.operands[1].get(index),
        };
        graph.tuple(&element_shapes(node.shape).iter().enumerate().map(result).collect_vec())
    }
}

/// A branch that takes only the kept inputs, and gives only the results in the given places.
fn prune<'r>(
    rewriter: &'r Rewriter<'r>,
    caller: &'r Computation,
    branch: ComputationId,
    inputs: Option<&[Input]>,
    results: Option<&[usize]>,
) -> ComputationId {
    if inputs.is_none() && results.is_none() {
        return branch;
    }
    let smaller = |shape: &Shape| inputs.map_or(shape.clone(), |inputs| subset(shape, &kept(inputs, Input::Kept)));
    derive(rewriter, branch, smaller, |branch, mut argument| {
        let (graph, shape) = (argument.graph, parameter_shape(branch));
        if let Some(inputs) = inputs {
            let mut passed = argument.elements().into_iter();
            let element = |(input, shape): (&Input, &Shape)| match *input {
                Input::Kept => passed.next().expect("each kept input is passed"),
                Input::Unused => placeholder(graph, shape),
                Input::Pattern(pattern) => copy_pattern(graph, caller, pattern),
            };
            let elements =
                izip!(inputs, shape.as_tuple().unwrap_or(std::slice::from_ref(shape))).map(element).collect_vec();
            argument = if shape.as_tuple().is_some() { graph.tuple(&elements) } else { elements[0] };
        }
        let result = graph.splice(branch, &[argument]);
        results.map_or(result, |places| result.subset(places))
    })
}
