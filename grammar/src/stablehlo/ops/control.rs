//! Calls, control flow, tuples and tokens.

use hlolift_ir::{ComputationId, Error, InstructionId, Op, Operands, Result, Shape};

use super::{Table, meaning};
use crate::emit::Emit;
use crate::mlir::Block;
use crate::stablehlo::body::Body;
use crate::stablehlo::fields::Fields;
use crate::stablehlo::regions::Captures;
use crate::stablehlo::site::Site;

pub const OPS: Table = &[
    ("func.call", |site| {
        site.skip(&["arg_attrs", "res_attrs", "no_inline", "execution_thread"]);
        call(site, "callee")
    }),
    ("composite", composite),
    ("fusion", |site| {
        site.skip(&["fusion_kind", "output_operand_aliases"]);
        once(site)
    }),
    ("while", while_loop),
    ("if", |site| {
        let [on_true, on_false] = site.regions()?;
        conditional(site, &[on_true, on_false], |condition| usize::from(condition == 0))
    }),
    ("case", |site| {
        let branches = Vec::from_iter(&site.operation.regions);
        let last = branches.len().checked_sub(1).ok_or_else(|| Error::invalid("it needs a branch"))?;
        conditional(site, &branches, |index| usize::try_from(index).map_or(last, |index| index.min(last)))
    }),
    ("tuple", |site| site.is(Op::Tuple)),
    ("get_tuple_element", |site| site.required("index").and_then(|index| site.is(Op::GetTupleElement(index)))),
    ("optimization_barrier", |site| {
        let operands = site.operands.clone();
        let held = site.builder().one_or_tuple(&operands)?;
        site.gives(Op::OptBarrier, &[held])
    }),
    ("create_token", |site| site.is(Op::AfterAll)),
    ("after_all", |site| site.is(Op::AfterAll)),
    ("add_dependency", |site| site.is(Op::AddDependency)),
    // Between VHLO's types and the builtin ones of `sdy`, which the generic form does not tell apart.
    ("builtin.unrealized_conversion_cast", |site| Ok(site.operands.clone())),
];

/// The composites that are ops of the graph, which are faster and more accurate than their decompositions.
const NATIVE: &str = "acos acosh asin asinh atanh cosh sinh tan erf lgamma digamma mulhi top_k";

fn call(site: &mut Site, key: &'static str) -> Result<Operands> {
    let callee = site.required(key).and_then(|name| site.callee(name))?;
    site.is(Op::Call(callee))
}

fn composite(site: &mut Site) -> Result<Operands> {
    let name: &str = site.required("name")?;
    let (version, own): (i64, Fields) = (site.or_default("version")?, site.or_default("composite_attributes")?);
    let is_native = |op: &str| version <= 1 && NATIVE.split(' ').any(|native| native == op);
    match name.strip_prefix("chlo.").filter(|op| is_native(op)).and(meaning(name)) {
        Some(meaning) => {
            site.attributes = own;
            meaning.import(site)
        }
        None => call(site, "decomposition"),
    }
}

/// An op that runs its region once, on its operands.
pub fn once(site: &mut Site) -> Result<Operands> {
    let [block] = site.regions()?;
    site.body.inline(block, &site.operands)
}

/// The state is a tuple of the operands, and then of what the regions take from around them.
fn while_loop(site: &mut Site) -> Result<Operands> {
    let [condition, body] = site.regions()?;
    let captures = Captures::of(site.body, [condition, body]);
    let (carried, state) = (site.operands.len(), [&site.operands[..], &captures.passed].concat());
    let state = site.builder().emit(Op::Tuple, &state)?;
    let shape = site.builder()[state].shape.clone();

    let enter = |inner: &mut Body| -> Result<Operands> {
        let state = unpack_parameter(inner, shape.clone())?;
        captures.bind(inner, &state[carried..]);
        Ok(state)
    };
    let condition = site.body.nested("condition", |inner| {
        let state = enter(inner)?;
        let results = inner.block(condition, &state[..carried])?;
        inner.builder.one_or_tuple(&results)
    })?;
    let body = site.body.nested("body", |inner| {
        let state = enter(inner)?;
        let results = inner.block(body, &state[..carried])?;
        inner.builder.emit(Op::Tuple, &[&results, &state[carried..]].concat())
    })?;
    let state = site.builder().emit(Op::While { condition, body }, &[state])?;
    (0..carried).map(|index| site.builder().emit(Op::GetTupleElement(index), &[state])).collect()
}

/// `choose` gives the branch for a selector that is known. The others may then be for another platform.
fn conditional<'f>(
    site: &mut Site<'_, '_, 'f>,
    branches: &[&'f Block<'f>],
    choose: impl Fn(i64) -> usize,
) -> Result<Operands> {
    let [selector] = site.exactly()?;
    if let Some(known) = site.builder().known_scalar(selector) {
        return site.body.inline(branches[choose(known)], &[]);
    }
    let (mut operands, mut computations) = (vec![selector], Vec::new());
    for block in branches {
        let (operand, computation) = branch(site.body, block)?;
        operands.push(operand);
        computations.push(computation);
    }
    site.gives(Op::Conditional(computations.into()), &operands)
}

/// The tuple of what a branch takes from around it, and its computation.
fn branch<'f>(body: &mut Body<'_, 'f>, block: &'f Block<'f>) -> Result<(InstructionId, ComputationId)> {
    let captures = Captures::of(body, [block]);
    let operand = body.builder.emit(Op::Tuple, &captures.passed)?;
    let shape = body.builder[operand].shape.clone();
    let computation = body.nested("branch", |inner| {
        let received = unpack_parameter(inner, shape)?;
        captures.bind(inner, &received);
        let results = inner.block(block, &[])?;
        inner.builder.one_or_tuple(&results)
    })?;
    Ok((operand, computation))
}

fn unpack_parameter(body: &mut Body, tuple: Shape) -> Result<Operands> {
    let parameter = body.builder.emit_shaped(Op::Parameter(0), &[], tuple)?;
    body.builder.elements(parameter)
}
