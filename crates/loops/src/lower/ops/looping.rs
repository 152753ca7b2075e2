//! `while`. Small arrays of its state are carried in registers, and the others in buffers.

use std::iter::repeat_n;

use hlolift_ir::analysis::{Induction, is_invariant};
use hlolift_ir::{Computation, ComputationId, ElementType, InstructionId, Op};

use super::Site;
use crate::build::{Affine, Hoist, Index};
use crate::lower::Lowerer;
use crate::lower::array::{Array, Datum};
use crate::lower::dense::Dense;
use crate::lower::nest::Span;
use crate::lower::scalar::{Element, kind};
use crate::lower::stage::SMALL;
use crate::{Statement, Value};

/// How many trips a loop is taken to make if that is not known.
const TYPICAL_TRIPS: f64 = 100.0;

/// A loop whose body is known to run fewer times than this in all does not look for a cancellation.
const BRIEF: f64 = 4096.0;

/// From this many elements on, it pays not to copy an array after each trip.
const COSTLY_COPY: f64 = 256.0;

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

impl Lowerer {
    pub(super) fn while_loop(&mut self, site: &Site, condition: ComputationId, body: ComputationId) -> Datum {
        let counter =
            Induction::of(&self.module, site.computation, site.id).filter(|_| is_pure(&self.module[condition]));
        let trips = counter.and_then(|counter| i64::try_from(counter.trips?).ok());
        // A counted loop does not run its condition, which may still claim something of the sizes.
        for shape in self.module.shared(condition).parameter_shapes() {
            self.conform(shape, site.operand(0));
        }
        let initial = site.operand(0).arrays();
        let homes = self.homes(site.operand(0), body, counter.filter(|_| trips.is_some()));
        let registers = homes.iter().zip(&initial).flat_map(|(home, array)| match home {
            Home::Registers => self.registers_as(array, &array.extents),
            Home::Halves(..) => vec![self.code.word(0)],
            _ => Vec::new(),
        });
        let registers: Vec<_> = registers.collect();

        let open = self.code.open_loop(trips.map(Affine::from).as_ref(), &registers, Hoist::Arithmetic);
        let next = self.heated(trips.map_or(TYPICAL_TRIPS, |trips| trips as f64), |this| {
            let state = [this.state(site, &homes, &open.iteration, &open.state)];
            if trips.is_none() {
                let goes_on = this.computation(condition, &state);
                let goes_on = this.at(goes_on.array(), &[]).re;
                this.code.push(Statement::ExitUnless(goes_on));
            }
            if trips.is_none() || this.heat > BRIEF {
                this.code.push(Statement::Poll);
            }
            let current = state[0].arrays();
            let destinations = homes.iter().zip(&current).filter_map(|(home, array)| match home {
                Home::Halves(_, next) => Some((*next, this.other_half(array))),
                _ => None,
            });
            let destinations = destinations.collect();
            let next = this.computation_into(body, &state, destinations).arrays();
            this.hand_on(&homes, &current, &next)
        });
        let registers = self.code.close_loop(open, &next);
        self.state(site, &homes, &trips.unwrap_or(0).into(), &registers)
    }

    fn homes(&mut self, state: &Datum, body: ComputationId, counter: Option<Induction>) -> Vec<Home> {
        let body = self.module.shared(body);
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
            _ if place.is_some_and(|place| is_invariant(&body, place)) => Home::Outside,
            _ if fits_registers(array) => Home::Registers,
            _ if let Some(next) = place.and_then(|place| rewriter(&body, place))
                && array.extents.iter().map(|extent| self.estimate(extent)).product::<f64>() >= COSTLY_COPY =>
            {
                let both = self.code.product_of(&array.extents) * 2;
                let first = self.allocate(array.ty, &[both]).reshaped(&array.extents);
                self.transfer(array, &Span::whole(&array.extents), &first);
                Home::Halves(first, next)
            }
            _ => {
                let dense = self.dense_alone(array);
                let dense = self.duplicate(&dense);
                self.code.forget(dense.pointer.buffer);
                Home::Buffer(dense)
            }
        };
        state.arrays().iter().zip(places).map(home).collect()
    }

    /// The state after `trip` trips.
    fn state(&mut self, site: &Site, homes: &[Home], trip: &Affine, registers: &[Value]) -> Datum {
        let mut registers = registers.iter().copied();
        let arrays = homes.iter().zip(site.operand(0).arrays()).map(|(home, initial)| match home {
            Home::Outside => initial,
            &Home::Counter { start, step } => {
                let value = Element::real(ElementType::S64, self.code.value(&(trip * step + start)));
                self.code.convert(value, initial.ty).into()
            }
            Home::Registers => self.array_of_registers(initial.ty, &initial.extents, &mut registers),
            Home::Buffer(dense) => {
                Dense { pointer: self.code.pointer(dense.pointer.buffer), ..dense.clone() }.array(&mut self.code)
            }
            Home::Halves(first, _) => {
                let offset = Affine::atom(registers.next().expect("there is a register for the offset"));
                Dense { offset, ..first.clone() }.array(&mut self.code)
            }
        });
        site.assemble(arrays)
    }

    /// The half of a buffer that does not hold the array.
    fn other_half(&mut self, array: &Array) -> Dense {
        let half = self.dense(array);
        Dense { offset: self.code.product_of(&array.extents) - &half.offset, ..half }
    }

    /// Puts the next state in its homes, and returns the part that is in registers.
    fn hand_on(&mut self, homes: &[Home], current: &[Array], next: &[Array]) -> Vec<Value> {
        let is_state = |from: &Dense| {
            homes.iter().any(|it| matches!(it, Home::Buffer(it) if it.pointer.buffer == from.pointer.buffer))
        };
        let (mut registers, mut copies) = (Vec::new(), Vec::new());
        for (home, current, next) in itertools::izip!(homes, current, next) {
            for (before, after) in current.extents.iter().zip(&next.extents) {
                self.agree("the sizes of the state before and after the loop's body", before, after);
            }
            match home {
                Home::Registers => registers.extend(self.registers_as(next, &current.extents)),
                Home::Halves(..) => {
                    let to = self.other_half(current);
                    // An op that changes nothing gives the half that it read.
                    let is_there = |from: Dense| from.pointer.buffer == to.pointer.buffer && from.offset == to.offset;
                    if !next.as_dense().is_some_and(is_there) {
                        self.transfer(next, &Span::whole(&current.extents), &to);
                    }
                    registers.push(self.code.value(&to.offset));
                }
                Home::Buffer(to) => match self.dense_alone(next) {
                    from if from.pointer.buffer == to.pointer.buffer => {}
                    // Another part of the state is set aside, since it may be overwritten first.
                    from if is_state(&from) => copies.push((to, self.duplicate(&from))),
                    from => copies.push((to, from)),
                },
                _ => {}
            }
        }
        for (to, from) in copies {
            let bytes = to.bytes(&mut self.code);
            self.code.copy(to.pointer.buffer, from.pointer.buffer, &bytes, false);
        }
        registers
    }

    /// The elements of a small stored array, whose sizes are the static `extents`.
    pub(super) fn registers_as(&mut self, array: &Array, extents: &[Affine]) -> Vec<Value> {
        if extents.is_empty() {
            return self.at(array, &[]).parts().collect();
        }
        let flat = self.dense(array).reshaped(&[self.code.product_of(extents)]);
        let mut registers = Vec::new();
        for place in chunks(&flat) {
            let element = flat.load(&mut self.code, std::slice::from_ref(&place));
            registers.extend(element.parts().map(|part| self.code.splat(part, place.lanes())));
        }
        registers
    }

    /// The inverse of [`Self::registers_as`]. Its memory goes away unless something indexes it by data.
    pub(super) fn array_of_registers(
        &mut self,
        ty: ElementType,
        extents: &[Affine],
        registers: &mut impl Iterator<Item = Value>,
    ) -> Array {
        let mut element = || Element::from_parts(ty, || registers.next().expect("there is a register for each part"));
        if extents.is_empty() {
            return element().into();
        }
        let dense = self.allocate(ty, extents);
        let flat = dense.reshaped(&[self.code.product_of(extents)]);
        chunks(&flat).for_each(|place| flat.store_at(&mut self.code, &place, element()));
        dense.array(&mut self.code)
    }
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
fn chunks(flat: &Dense) -> impl Iterator<Item = Index> + use<> {
    let (count, lanes) = (flat.extents[0].as_constant().unwrap_or(0), 128 / i64::from(kind(flat.ty).bits()));
    let is_vector = count >= 4 && count % lanes == 0 && !flat.ty.is_complex() && flat.ty != ElementType::Pred;
    let lanes = if is_vector { lanes } else { 1 };
    (0..count / lanes).map(move |chunk| Index::ramp((chunk * lanes).into(), 1, lanes as u8))
}

/// Whether a condition does nothing but give its answer, so that a counted loop need not run it.
fn is_pure(condition: &Computation) -> bool {
    condition.iter().all(|(_, it)| {
        it.op.is_elementwise() || matches!(it.op, Op::Parameter(_) | Op::GetTupleElement(_) | Op::Constant(_))
    })
}
