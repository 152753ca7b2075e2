//! Which instructions of a loop are computed across its trips, and for how many at once.

use hlolift_ir::analysis::{Induction, is_invariant};
use hlolift_ir::{Computation, ElementType, Instruction, InstructionId as Id, Module, Op, Shape};
use slotmap::SecondaryMap;

use super::across::Across;
use crate::control::hoist::is_costly;
use crate::control::{Site, parameter_element};

/// The trips of a chunk that fill a vector.
const FEWEST_TRIPS: usize = 16;
/// The elements of a chunk's largest array. A few such arrays fit the second cache.
const CHUNK_ELEMENTS: usize = 1 << 16;
/// An array is *thin*, and leaves vectors mostly empty, if it has no longer rows and no more elements than these.
const THIN: (usize, usize) = (15, 256);
/// The most multiplications of a product of thin arrays.
const THIN_PRODUCT: usize = 1024;
/// How many times as large as the other factor a matrix must be, for many products with it to be one.
const REUSE: usize = 4;
/// The operations of a math function, and those that repay storing a value and loading it again. Fewer mostly run in the
/// shadow of what the state waits for.
const COSTLY: usize = 32;
/// The operations of all the trips that repay the longer compilation.
const LEAST_WORK: usize = 1000;

pub(super) struct Plan {
    pub counter: Induction,
    pub chunks: usize,
    pub across: Across,
    /// The instructions that are computed before a chunk, in order.
    pub moved: Vec<Id>,
    /// Those of them that its trips look up.
    pub passed: Vec<Id>,
}

/// A value that depends on no state but the counter and what never changes.
#[derive(Clone, Copy, Default)]
struct Early {
    /// Whether it depends on the counter.
    varies: bool,
    /// The operations that a trip spends on it, with what is shared counted each time.
    work: usize,
}

impl Plan {
    pub fn of(site: &Site) -> Option<Self> {
        let Op::While { condition, body: body_id } = site.caller[site.id].op else { return None };
        let (body, counter) = (site.as_loop()?.body, Induction::of(site.module, site.caller, site.id)?);
        let trips = usize::try_from(counter.trips?).ok().filter(|&trips| trips >= FEWEST_TRIPS)?;
        (site.keeps_its_shape() && !site.effects.within(condition) && !site.effects.within(body_id)).then_some(())?;
        let early = early_values(site.module, body, counter.index);

        let (mut inside, mut outside) = (SecondaryMap::from_iter([(body.root(), ())]), SecondaryMap::new());
        let (mut moved, mut passed, mut work) = (Vec::new(), Vec::new(), 0_usize);
        for (id, instruction) in body.iter().rev().filter(|&(id, _)| id != body.parameters()[0]) {
            let operands = instruction.operands.iter().map(|&operand| (operand, ()));
            let repays = early.get(id).filter(|it| it.varies && it.work >= COSTLY && is_stored(instruction));
            match repays.filter(|_| inside.contains_key(id)) {
                Some(value) => {
                    work = work.saturating_add(value.work);
                    passed.push(id);
                }
                None if inside.contains_key(id) => inside.extend(operands.clone()),
                None => {}
            }
            if passed.last() == Some(&id) || outside.contains_key(id) {
                moved.push(id);
                outside.extend(operands);
            }
        }
        moved.reverse();
        (work.saturating_mul(trips) >= LEAST_WORK).then_some(())?;

        let varying = || moved.iter().filter(|&&id| early[id].varies).map(|&id| &body[id].shape);
        let arrays = || varying().filter_map(Shape::as_array).filter_map(|it| it.count());
        let tables: usize = passed.iter().filter_map(|&id| body[id].shape.as_array()?.count()).sum();
        let most = CHUNK_ELEMENTS / arrays().fold(tables / 4, usize::max).max(1);
        let chunk = (FEWEST_TRIPS..=most.min(trips)).rev().find(|&chunk| trips.is_multiple_of(chunk))?;
        let is_last = varying().all(|shape| shape.as_array().is_none() || is_thin(shape));
        Some(Self { counter, chunks: trips / chunk, across: Across { trips: chunk, is_last }, moved, passed })
    }
}

fn early_values(module: &Module, body: &Computation, counter: usize) -> SecondaryMap<Id, Early> {
    let mut early = SecondaryMap::<Id, Early>::new();
    for (id, instruction) in body.iter().filter(|&(id, _)| id != body.parameters()[0] && id != body.root()) {
        let value = match parameter_element(body, id) {
            Some(place) if place == counter => Some(Early { varies: true, work: 0 }),
            Some(place) => (is_invariant(body, place) && is_static(&instruction.shape)).then(Early::default),
            None => instruction
                .operands
                .iter()
                .map(|&operand| early.get(operand).copied())
                .collect::<Option<Vec<_>>>()
                .and_then(|operands| {
                    let (varies, own) =
                        (operands.iter().any(|it| it.varies), own_work(module, body, instruction, &operands)?);
                    let work = operands.iter().fold(own, |work, it| work.saturating_add(it.work));
                    Some(Early { varies, work: if varies { work } else { 0 } })
                }),
        };
        early.extend(value.map(|value| (id, value)));
    }
    early
}

/// The operations of an instruction on early operands, if it can be early too.
fn own_work(module: &Module, body: &Computation, instruction: &Instruction, operands: &[Early]) -> Option<usize> {
    let shapes = || instruction.operands.iter().map(|&operand| &body[operand].shape);
    let count = |shape: &Shape| shape.as_array().and_then(|it| it.count()).unwrap_or(0);
    let are_thin = shapes().zip(operands).all(|(shape, it)| !it.varies || is_thin(shape));
    match &instruction.op {
        _ if !is_static(&instruction.shape) => None,
        Op::Constant(_) | Op::Iota { .. } | Op::GetTupleElement(_) => Some(0),
        Op::Tuple => (are_thin && shapes().all(|shape| shape.as_array().is_some())).then_some(0),
        &Op::While { condition, body: inner } => {
            let (is_flat, [condition, inner]) =
                (body[instruction.operands[0]].op == Op::Tuple, [condition, inner].map(|it| &module[it]));
            let is_kept = |(place, shape): (usize, &Shape)| is_thin(shape) || is_invariant(inner, place);
            let is_plain = is_flat
                && inner[inner.root()].op == Op::Tuple
                && instruction.shape.as_tuple()?.iter().enumerate().all(is_kept);
            (is_plain && [condition, inner].into_iter().all(is_straight_and_thin)).then_some(4 * COSTLY)
        }
        Op::Dot(_) if is_thin_op(body, instruction) => Some(COSTLY / 2),
        Op::Dot(_) => {
            let [shared, own] = [false, true].map(|varies| shapes().zip(operands).find(|it| it.1.varies == varies));
            (count(shared?.0) >= REUSE * count(own?.0)).then_some(4 * COSTLY)
        }
        // Rows of any length are found and handed to a product.
        Op::DynamicSlice { .. } | Op::Reshape | Op::Slice(_) | Op::Transpose { .. } => Some(0),
        _ if !Across::takes(body, instruction) => None,
        _ if !operands.iter().any(|it| it.varies) => Some(0),
        op => (are_thin && is_thin(&instruction.shape)).then_some(match op {
            _ if !op.is_elementwise() => 0,
            _ if is_costly(op) => COSTLY,
            _ => 1,
        }),
    }
}

/// Whether all that a condition or a body computes from its state is thin.
fn is_straight_and_thin(computation: &Computation) -> bool {
    computation.iter().all(|(id, it)| match it.op {
        Op::Parameter(_) | Op::Constant(_) | Op::Iota { .. } | Op::GetTupleElement(_) => is_static(&it.shape),
        Op::Tuple => id == computation.root(),
        _ => is_thin_op(computation, it),
    })
}

fn is_thin_op(computation: &Computation, instruction: &Instruction) -> bool {
    let shapes = || instruction.operands.iter().map(|&operand| &computation[operand].shape).chain([&instruction.shape]);
    let is_small_product = |summed: &[usize]| {
        let [lhs, .., result] = shapes().filter_map(Shape::as_array).collect::<Vec<_>>()[..] else { return false };
        let terms: usize = summed.iter().filter_map(|&axis| lhs.dims[axis].fixed()).product();
        let is_exact = matches!(result.element, ElementType::F32 | ElementType::F64 | ElementType::S32);
        is_exact
            && shapes().all(|shape| is_thin(shape) && shape.as_array().is_some_and(|it| it.element == result.element))
            && result.count().is_some_and(|count| count * terms <= THIN_PRODUCT)
    };
    match &instruction.op {
        Op::Dot(dot) => is_small_product(&dot.lhs_contracting),
        _ => is_thin(&instruction.shape) && Across::takes(computation, instruction),
    }
}

/// Whether an instruction makes an array of its own, where others only move one.
fn is_stored(Instruction { op, shape, .. }: &Instruction) -> bool {
    let is_view = matches!(op, Op::Broadcast { .. } | Op::Reshape | Op::Slice(_) | Op::Transpose { .. });
    shape.as_array().is_some() && (matches!(op, Op::Dot(_)) || is_thin(shape) && !is_view)
}

fn is_static(shape: &Shape) -> bool {
    match shape {
        Shape::Tuple(elements) => elements.iter().all(|it| it.as_array().is_some() && is_static(it)),
        _ => shape.as_array().is_some_and(|array| array.count().is_some_and(|count| count > 0)),
    }
}

fn is_thin(shape: &Shape) -> bool {
    let is_thin = |array: &&hlolift_ir::ArrayShape| {
        let row = array.dims.iter().filter_map(|dim| dim.fixed()).rfind(|&size| size > 1).unwrap_or(1);
        row <= THIN.0 && array.count().is_some_and(|count| count <= THIN.1)
    };
    is_static(shape) && shape.arrays().iter().all(is_thin)
}
