//! Looks inside a run: for the values of chosen instructions, and for the one that makes a result no number.
//!
//! Whether a NaN reaches a result is found by trying. A run *heals* each one that is made after the first so many, by
//! putting a number in its place. The fewest with which a result still has one end with the NaN that is sought.

use std::cell::{Cell, RefCell};

use hlolift_ir::{ComputationId, Instruction, Literal, Module, Op, Origin, Result};

use crate::array::Array;
use crate::machine::Machine;
use crate::sizes::Names;
use crate::{Options, run_on};

/// The body of each loop that is running, from the outermost, and the number of its trip.
pub(crate) type Trips = RefCell<Vec<(ComputationId, u64)>>;

/// One run of one instruction.
#[derive(Clone, Debug)]
pub struct Sighting {
    /// The instruction.
    pub instruction: Instruction,
    /// Each loop around it, from the outermost, with the number of its trip.
    pub trips: Vec<(Origin, u64)>,
    /// Its flattened operands.
    pub operands: Vec<Literal>,
    /// Its flattened results.
    pub results: Vec<Literal>,
}

/// Gets an instruction with its operands, and may change its results.
type Observer<'a> = &'a dyn Fn(&Instruction, &[Literal], &mut [Literal], &Trips) -> Result<()>;

/// Each run of the instructions that `wanted` chooses, in order. Parameters and tuples do not run.
pub fn watch(
    module: &Module,
    arguments: &[Literal],
    options: &Options,
    wanted: &dyn Fn(&Instruction) -> bool,
) -> Result<Vec<Sighting>> {
    let seen = RefCell::new(Vec::new());
    observe(module, arguments, options, &|instruction, operands, results, trips| {
        seen.borrow_mut()
            .extend(wanted(instruction).then(|| Sighting::new(module, instruction, operands, results, trips)));
        Ok(())
    })?;
    Ok(seen.take())
}

/// The first instruction to make a NaN or an infinity that reaches a result, with which of its results and which element
/// that is. There is none if the results are finite, or only hand on what an argument or a constant holds.
pub fn first_fault(
    module: &Module,
    arguments: &[Literal],
    options: &Options,
) -> Result<Option<(Sighting, usize, usize)>> {
    // Something is made from finite numbers alone; or else a NaN from infinities, such as those of a mask.
    let kinds: [fn(f64) -> bool; 2] = [|x| !x.is_finite(), f64::is_nan];
    let mut options = *options;
    for (number, is_bad) in kinds.into_iter().enumerate() {
        let (made, last) = (Cell::new(0), RefCell::new(None));
        let attempt = |options: &Options, kept: usize| {
            made.set(0);
            let (results, work) = observe(module, arguments, options, &|instruction, operands, results, trips| {
                for (result, place) in faults(instruction, operands, results, is_bad) {
                    made.update(|made| made + 1);
                    if made.get() == kept {
                        last.replace(Some((
                            Sighting::new(module, instruction, operands, results, trips),
                            result,
                            place,
                        )));
                    }
                }
                heal(instruction, operands, results, is_bad, made.get().saturating_sub(kept))
            })?;
            Ok((
                results.iter().any(|result| (0..result.count()).any(|place| holds(result, place, kinds[number]))),
                work,
            ))
        };
        let (is_spoilt, work): (bool, u64) = attempt(&options, usize::MAX)?;
        // With other numbers a loop may not end, and an assertion may fail.
        options.budget = Some(work.saturating_mul(8));
        let (all, spoils) = (made.get(), |kept| attempt(&options, kept).is_ok_and(|it| it.0));
        if !is_spoilt {
            return Ok(None);
        } else if all > 0 && !spoils(0) {
            let (mut fine, mut enough) = (0, if spoils(1) { 1 } else { all });
            while fine + 1 < enough {
                let middle = fine.midpoint(enough);
                if spoils(middle) { enough = middle } else { fine = middle }
            }
            spoils(enough);
            return Ok(last.take());
        }
    }
    Ok(None)
}

/// The results, and the work that they took.
fn observe(
    module: &Module,
    arguments: &[Literal],
    options: &Options,
    observer: Observer,
) -> Result<(Vec<Literal>, u64)> {
    let trips = Trips::default();
    let disturbance = |instruction: &Instruction, operands: &[Literal], results: &mut [Literal]| {
        observer(instruction, operands, results, &trips)
    };
    let options = Options { disturbance: Some(&disturbance), ..*options };
    let mut machine = Machine::new(module, Names::bind(module, arguments)?, &options);
    machine.trips = Some(&trips);
    let budget = machine.meter.left();
    Ok((run_on(&machine, arguments, &options)?, budget - machine.meter.left()))
}

fn holds(array: &Literal, place: usize, is_bad: fn(f64) -> bool) -> bool {
    let element = array.element();
    (element.is_float() || element.is_complex()) && {
        let number = Array::from(array).get(place).complex();
        is_bad(number.re) || is_bad(number.im)
    }
}

/// The elements of each result that are bad, though none that they may be computed from is.
fn faults(
    instruction: &Instruction,
    operands: &[Literal],
    results: &[Literal],
    is_bad: fn(f64) -> bool,
) -> Vec<(usize, usize)> {
    if matches!(instruction.op, Op::Constant(_) | Op::While { .. } | Op::Conditional(_) | Op::Call(_) | Op::Scan { .. })
    {
        return Vec::new();
    }
    let places = results.iter().enumerate().flat_map(|(result, it)| (0..it.count()).map(move |place| (result, place)));
    let mut bad: Vec<_> = places.filter(|&(result, place)| holds(&results[result], place, is_bad)).collect();
    // The initial value of a maximum is an infinity that it does not hand on.
    let inputs = if matches!(instruction.op, Op::Reduce { .. } | Op::ReduceWindow { .. }) {
        &operands[..results.len()]
    } else {
        operands
    };
    if instruction.op.is_elementwise() && inputs.iter().all(|it| it.count() == 1 || it.sizes() == results[0].sizes()) {
        bad.retain(|&(_, place)| !inputs.iter().any(|it| holds(it, place % it.count(), is_bad)));
    } else if !bad.is_empty() && inputs.iter().any(|it| (0..it.count()).any(|place| holds(it, place, is_bad))) {
        bad.clear();
    }
    bad
}

/// Puts 1 in the place of the last `count` faults.
fn heal(
    instruction: &Instruction,
    operands: &[Literal],
    results: &mut [Literal],
    is_bad: fn(f64) -> bool,
    count: usize,
) -> Result<()> {
    if count == 0 {
        return Ok(());
    }
    let healed: Vec<_> = faults(instruction, operands, results, is_bad).into_iter().rev().take(count).collect();
    for (number, result) in results.iter_mut().enumerate().filter(|(number, _)| healed.iter().any(|it| it.0 == *number))
    {
        let (element, mut bytes) = (result.element(), result.bytes().to_vec());
        let one =
            Literal::from_floats(element, &[], [1.0, 0.0].into_iter().take(1 + usize::from(element.is_complex())))?;
        for &(_, place) in healed.iter().filter(|it| it.0 == number) {
            bytes[place * element.bytes()..][..element.bytes()].copy_from_slice(one.bytes());
        }
        *result = Literal::from_bytes(element, result.sizes(), &bytes)?;
    }
    Ok(())
}

impl Sighting {
    fn new(
        module: &Module,
        instruction: &Instruction,
        operands: &[Literal],
        results: &[Literal],
        trips: &Trips,
    ) -> Self {
        let loops = || module.iter().flat_map(|(_, computation)| computation.iter());
        let origin = |own| {
            loops()
                .find(|(_, it)| matches!(it.op, Op::While { body, .. } if body == own))
                .map(|(_, it)| it.origin.clone())
        };
        let trips = trips.borrow().iter().filter_map(|&(body, trip)| Some((origin(body)?, trip))).collect();
        Self { instruction: instruction.clone(), trips, operands: operands.to_vec(), results: results.to_vec() }
    }
}
