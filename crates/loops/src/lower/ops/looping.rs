//! `while`. Small arrays of its state are carried in registers, and the others in buffers.

use std::iter::repeat_n;

use hlolift_ir::analysis::{Induction, is_invariant};
use hlolift_ir::{Computation, ElementType, InstructionId, Op};

use super::Site;
use crate::build::{Affine, Builder, Hoist, Index};
use crate::cost::{BRIEF, COSTLY_COPY, SMALL, TYPICAL_TRIPS};
use crate::lower::array::{Array, Datum};
use crate::lower::callee::Callee;
use crate::lower::dense::Dense;
use crate::lower::scalar::{Element, kind};
use crate::schedule::Span;
use crate::{Statement, Target, Value};

/// Where one array of the state is kept.
enum Home {
    /// The body does not change it.
    Outside,
    /// It follows from the number of the trip.
    Counter {
        start: i64,
        step: i64,
    },
    Registers,
    Buffer(Dense),
    /// The body computes all of it anew, by the given instruction. So it reads one half of a buffer and writes the
    /// other, and a register holds the offset of the half to read.
    Halves(Dense, InstructionId),
}

pub(super) fn while_loop(code: &mut Builder, site: &Site, condition: &Callee, body: &Callee) -> Datum {
    let counter = Induction::of(&body.context.module, site.computation, site.id).filter(|_| is_pure(condition));
    let trips = counter.and_then(|counter| i64::try_from(counter.trips?).ok());
    // A counted loop does not run its condition, which may still claim something of the sizes.
    for shape in condition.parameter_shapes() {
        site.declared().conform(code, shape, site.operand(0));
    }
    let initial = site.operand(0).arrays();
    let homes = homes(code, site.operand(0), body, counter.filter(|_| trips.is_some()));
    let registers = homes.iter().zip(&initial).flat_map(|(home, array)| match home {
        Home::Registers => registers_as(code, array, &array.extents),
        Home::Halves(..) => vec![code.word(0)],
        _ => Vec::new(),
    });
    let registers: Vec<_> = registers.collect();

    let open = code.open_loop(trips.map(Affine::from).as_ref(), &registers, Hoist::Arithmetic);
    let next = code.repeatedly(trips.map_or(TYPICAL_TRIPS, |trips| trips as f64), |code| {
        let state = [state(code, site, &homes, &open.iteration, &open.state)];
        if trips.is_none() {
            let goes_on = condition.call(code, &state);
            let goes_on = goes_on.array().at(code, &[]).re;
            code.push(Statement::ExitUnless(goes_on));
        }
        if trips.is_none() || code.frequency > BRIEF {
            code.push(Statement::Poll);
        }
        let current = state[0].arrays();
        let destinations = homes.iter().zip(&current).filter_map(|(home, array)| match home {
            Home::Halves(_, next) => Some((*next, other_half(code, array))),
            _ => None,
        });
        let destinations = destinations.collect();
        let next = body.call_into(code, &state, destinations).arrays();
        hand_on(code, &homes, &current, &next)
    });
    let registers = code.close_loop(open, &next);
    state(code, site, &homes, &trips.unwrap_or(0).into(), &registers)
}

fn homes(code: &mut Builder, state: &Datum, body: &Computation, counter: Option<Induction>) -> Vec<Home> {
    let places: Vec<Option<usize>> = match state {
        Datum::Tuple(elements) => {
            elements.iter().enumerate().flat_map(|(at, it)| repeat_n(Some(at), it.arrays().len())).collect()
        }
        _ => vec![None],
    };
    let home = |(array, place): (&Array, Option<usize>)| match counter {
        Some(Induction { index, start: Some(start), step, .. }) if place == Some(index) => {
            Home::Counter { start, step }
        }
        _ if place.is_some_and(|place| is_invariant(body, place)) => Home::Outside,
        _ if fits_registers(array) => Home::Registers,
        _ if let Some(next) = place.and_then(|place| rewriter(body, place))
            && array.extents.iter().map(|extent| code.estimate(extent)).product::<f64>() >= COSTLY_COPY =>
        {
            let both = code.product_of(&array.extents) * 2;
            let first = Dense::allocate(code, array.ty, &[both]).reshaped(&array.extents);
            array.transfer(code, &Span::whole(&array.extents), &first);
            Home::Halves(first, next)
        }
        _ => {
            let dense = array.dense_alone(code);
            let dense = dense.duplicate(code);
            code.forget(dense.pointer.buffer);
            Home::Buffer(dense)
        }
    };
    state.arrays().iter().zip(places).map(home).collect()
}

/// The state after `trip` trips.
fn state(code: &mut Builder, site: &Site, homes: &[Home], trip: &Affine, registers: &[Value]) -> Datum {
    let mut registers = registers.iter().copied();
    let arrays = homes.iter().zip(site.operand(0).arrays()).map(|(home, initial)| match home {
        Home::Outside => initial,
        &Home::Counter { start, step } => {
            let value = Element::real(ElementType::S64, code.value(&(trip * step + start)));
            code.convert(value, initial.ty).into()
        }
        Home::Registers => array_of_registers(code, initial.ty, &initial.extents, &mut registers),
        Home::Buffer(dense) => Dense { pointer: code.pointer(dense.pointer.buffer), ..dense.clone() }.array(code),
        Home::Halves(first, _) => {
            let offset = Affine::atom(registers.next().expect("there is a register for the offset"));
            Dense { offset, ..first.clone() }.array(code)
        }
    });
    site.assemble(arrays)
}

/// The half of a buffer that does not hold the array.
fn other_half(code: &mut Builder, array: &Array) -> Dense {
    let half = array.dense(code);
    Dense { offset: code.product_of(&array.extents) - &half.offset, ..half }
}

/// Puts the next state in its homes, and returns the part that is in registers.
fn hand_on(code: &mut Builder, homes: &[Home], current: &[Array], next: &[Array]) -> Vec<Value> {
    let is_state = |from: &Dense| {
        homes.iter().any(|it| matches!(it, Home::Buffer(it) if it.pointer.buffer == from.pointer.buffer))
    };
    let (mut registers, mut copies) = (Vec::new(), Vec::new());
    for (home, current, next) in itertools::izip!(homes, current, next) {
        for (before, after) in current.extents.iter().zip(&next.extents) {
            code.agree("the sizes of the state before and after the loop's body", before, after);
        }
        match home {
            Home::Registers => registers.extend(registers_as(code, next, &current.extents)),
            Home::Halves(..) => {
                let to = other_half(code, current);
                // An op that changes nothing gives the half that it read.
                let is_there = |from: Dense| from.pointer.buffer == to.pointer.buffer && from.offset == to.offset;
                if !next.as_dense().is_some_and(is_there) {
                    next.transfer(code, &Span::whole(&current.extents), &to);
                }
                registers.push(code.value(&to.offset));
            }
            Home::Buffer(to) => match next.dense_alone(code) {
                from if from.pointer.buffer == to.pointer.buffer => {}
                // Another part of the state is set aside, since it may be overwritten first.
                from if is_state(&from) => copies.push((to, from.duplicate(code))),
                from => copies.push((to, from)),
            },
            _ => {}
        }
    }
    for (to, from) in copies {
        let bytes = to.bytes(code);
        code.copy(to.pointer.buffer, from.pointer.buffer, &bytes, false);
    }
    registers
}

/// The elements of a small stored array, whose sizes are the static `extents`.
pub(super) fn registers_as(code: &mut Builder, array: &Array, extents: &[Affine]) -> Vec<Value> {
    if extents.is_empty() {
        return array.at(code, &[]).parts().collect();
    }
    let flat = array.dense(code).reshaped(&[code.product_of(extents)]);
    let mut registers = Vec::new();
    for place in chunks(code.target(), &flat) {
        let element = flat.load(code, std::slice::from_ref(&place));
        registers.extend(element.parts().map(|part| code.splat(part, place.lanes())));
    }
    registers
}

/// The inverse of [`registers_as`]. Its memory goes away unless something indexes it by data.
pub(super) fn array_of_registers(
    code: &mut Builder,
    ty: ElementType,
    extents: &[Affine],
    registers: &mut impl Iterator<Item = Value>,
) -> Array {
    let mut element = || Element::from_parts(ty, || registers.next().expect("there is a register for each part"));
    if extents.is_empty() {
        return element().into();
    }
    let dense = Dense::allocate(code, ty, extents);
    let flat = dense.reshaped(&[code.product_of(extents)]);
    chunks(code.target(), &flat).for_each(|place| flat.store_at(code, &place, element()));
    dense.array(code)
}

/// The instruction that gives a part of the next state, if it writes the whole of new memory.
fn rewriter(body: &Computation, place: usize) -> Option<InstructionId> {
    let root = &body[body.root()];
    let next = *root.operands.get(place).filter(|_| root.op == Op::Tuple)?;
    let op = &body[next].op;
    (op.is_elementwise() || matches!(op, Op::Pad(_) | Op::Concatenate { .. } | Op::Dot(_))).then_some(next)
}

fn fits_registers(array: &Array) -> bool {
    array.count().is_some_and(|count| count <= SMALL)
}

/// The places of the registers that hold a small array: vectors if it fills them, as its nests will use.
fn chunks(target: Target, flat: &Dense) -> impl Iterator<Item = Index> + use<> {
    let (count, fewest) = (flat.extents[0].as_constant().unwrap_or(0), Target::fewest_lanes(kind(flat.ty)));
    let is_vector =
        count >= 4 && count % i64::from(fewest) == 0 && !flat.ty.is_complex() && flat.ty != ElementType::Pred;
    let most = if is_vector { target.lanes(kind(flat.ty)).into() } else { 1 };
    let width = move |start: i64| 1_i64 << (count - start).clamp(1, most).ilog2();
    let starts = std::iter::successors(Some(0), move |start| Some(start + width(*start)));
    starts.take_while(move |&start| start < count).map(move |start| Index::ramp(start.into(), 1, width(start) as u8))
}

/// Whether a condition does nothing but give its answer, so that a counted loop need not run it.
fn is_pure(condition: &Computation) -> bool {
    condition.iter().all(|(_, it)| {
        it.op.is_elementwise() || matches!(it.op, Op::Parameter(_) | Op::GetTupleElement(_) | Op::Constant(_))
    })
}
