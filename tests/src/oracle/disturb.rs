//! Moving the results of an op at random, within their leeway.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use fastrand::Rng;
use hlolift::Complex64;
use hlolift_ir::{ElementType, Literal, Module, Op, Result};
use itertools::Itertools;

use super::Contract;
use super::leeway::{Evaluation, Leeway};
use crate::numbers::{Format, floats, integers, numbers};

/// The dice of one disturbed run.
pub struct Disturber<'a> {
    module: &'a Module,
    contract: Contract,
    rng: RefCell<Rng>,
    aim: Aim,
    /// Whether what is open may be replaced by anything, and whether it has been.
    may_open: bool,
    has_opened: Cell<bool>,
    /// The share of open signs, of NaNs and zeros, that are negative. A routine tends to give them all one sign.
    negative_share: f64,
    /// Whether NaNs get payloads. Without them, those of one sign tie in the total order.
    has_payloads: bool,
    /// The leeway of each rounded array of 16-bit floats. A `convert` to a wider type may see it before the rounding.
    unrounded: RefCell<HashMap<Literal, Vec<f64>>>,
}

/// Where in its leeway a result is moved to.
#[derive(Clone, Copy)]
enum Aim {
    Ends,
    /// Where ties are.
    Middle,
    /// Where exact arithmetic would have put it, if the leeway holds a whole number. What is open is finite.
    Whole,
    /// To the same end for all the elements of an array, as equal terms are rounded alike.
    Together,
    /// Like `Ends`, but all that is open in an array gets one number, as after an overflow.
    Alike,
}

impl<'a> Disturber<'a> {
    pub fn new(module: &'a Module, contract: Contract, trial: u64) -> Self {
        use Aim::*;
        let mut rng = Rng::with_seed(trial);
        let aim = [Ends, Middle, Ends, Middle, Whole, Together, Alike][trial as usize % 7];
        let negative_share = [0.5, 0.0, 1.0, rng.f64(), rng.f64()][trial as usize % 5];
        Self {
            module,
            contract,
            rng: RefCell::new(rng),
            aim,
            may_open: trial % 2 == 1,
            has_opened: Cell::new(false),
            negative_share,
            has_payloads: !trial.is_multiple_of(3),
            unrounded: RefCell::default(),
        }
    }

    pub fn has_opened(&self) -> bool {
        self.has_opened.get()
    }

    /// Whether this run replaces something that is open.
    fn opens(&self) -> bool {
        self.has_opened.set(self.may_open);
        self.may_open
    }

    pub fn disturb(&self, op: &Op, operands: &[Literal], results: &mut [Literal]) -> Result<()> {
        let original = results.to_vec();
        let evaluation = Evaluation { module: self.module, contract: self.contract, op, operands, results: &original };
        for (number, result) in results.iter_mut().enumerate() {
            let inherited = (*op == Op::Convert).then(|| self.unrounded.borrow().get(&operands[0]).cloned()).flatten();
            let leeway = inherited.map_or_else(|| evaluation.leeway(number), |radii| Ok(Leeway::Within(radii)))?;
            let moved = match &leeway {
                Leeway::None => result.clone(),
                Leeway::Order(axis) if self.opens() => self.shuffled(result, *axis)?,
                Leeway::Open if !result.element().real().is_float() && self.opens() => self.any_integers(result),
                _ if !result.element().real().is_float() => result.clone(),
                Leeway::NanBits | Leeway::Order(_) => self.map_parts(result, |_, x, rng| self.any_nan(x, rng)),
                Leeway::Rounded(radii) => self.moved(result, |at| Some(radii[at]).filter(|&radius| radius != 0.0)),
                Leeway::Within(radii) => self.moved(result, |at| Some(radii[at])),
                Leeway::WithinOrNan(radii) => self.with_nans(&self.moved(result, |at| Some(radii[at]))),
                Leeway::Open => self.moved(result, |_| Some(f64::INFINITY)),
            };
            *result = self.flushed(&moved);
            if let (Leeway::Rounded(radii) | Leeway::Within(radii), ElementType::F16 | ElementType::Bf16) =
                (leeway, result.element())
            {
                self.unrounded.borrow_mut().insert(result.clone(), radii);
            }
        }
        Ok(())
    }

    /// Under XLA's contract, turns some subnormal numbers into zeros.
    pub fn flushed(&self, array: &Literal) -> Literal {
        if self.contract == Contract::Own || !array.element().real().is_float() {
            return array.clone();
        }
        let least = Format::of(array.element()).least_normal.min(f32::MIN_POSITIVE.into());
        self.map_parts(array, |_, x, rng| if x.abs() < least && rng.bool() { 0_f64.copysign(x) } else { x })
    }

    /// An element without a radius keeps even the sign of a zero.
    fn moved(&self, array: &Literal, radius: impl Fn(usize) -> Option<f64>) -> Literal {
        // The largest number stands for one that has not overflowed, since it was kept in a wider type.
        let commons = [f64::INFINITY, f64::NEG_INFINITY, f64::NAN, 0.0, Format::of(array.element()).largest];
        let common = commons[self.rng.borrow_mut().usize(..commons.len())];
        let outwards = if self.rng.borrow_mut().bool() { 1.0 } else { -1.0 };
        self.map_parts(array, |at, x, rng| {
            let Some(radius) = radius(at).filter(|radius| radius.is_finite() || self.opens()) else {
                return self.any_nan(x, rng);
            };
            let sign = if rng.bool() { 1.0 } else { -1.0 };
            if !radius.is_finite() {
                let choices =
                    [f64::NAN, f64::INFINITY, x, 0.0, 1.0, rng.u8(2..16).into(), rng.f64(), 100.0 * rng.f64()];
                let choices = match self.aim {
                    Aim::Alike => return self.any_nan(common, rng),
                    Aim::Whole => &choices[3..],
                    Aim::Ends | Aim::Middle | Aim::Together => &choices,
                };
                return self.any_nan(sign * choices[rng.usize(..choices.len())], rng);
            }
            let reach = match self.aim {
                Aim::Together if x != 0.0 => return self.any_nan(x + outwards * radius.copysign(x), rng),
                Aim::Ends | Aim::Alike => radius,
                Aim::Whole if x.round() == 0.0 && x.abs() <= radius => return self.any_sign(0.0, rng),
                Aim::Whole if (x.round() - x).abs() <= radius => return x.round(),
                _ => radius * rng.f64().powi(4),
            };
            if x == 0.0 { self.any_sign(reach, rng) } else { self.any_nan(x + sign * reach, rng) }
        })
    }

    /// Turns none, some or all of the numbers into NaNs.
    fn with_nans(&self, array: &Literal) -> Literal {
        let share = [0.0, 0.5, 1.0][self.rng.borrow_mut().usize(..3)];
        self.map_parts(array, |_, x, rng| if rng.f64() < share { self.any_nan(f64::NAN, rng) } else { x })
    }

    fn shuffled(&self, array: &Literal, axis: usize) -> Result<Literal> {
        let (length, stride) = (array.sizes()[axis], array.sizes()[axis + 1..].iter().product::<usize>());
        let (mut elements, rng) =
            (array.bytes().chunks(array.element().bytes()).collect_vec(), &mut *self.rng.borrow_mut());
        let (original, values) = (elements.clone(), numbers(array));
        for first in (0..elements.len()).filter(|at| at / stride % length == 0) {
            let line = (0..length).map(|position| first + position * stride).collect_vec();
            let mut sources = line.clone();
            rng.shuffle(&mut sources);
            // Any place may get a NaN, or none. Shuffles alone seldom show that of a long line, or of sorts in a row.
            let first_of = |is_nan: bool| sources.iter().copied().find(|&at| values[at].is_nan() == is_nan);
            if let Some(source) = match self.aim {
                Aim::Alike => first_of(true),
                Aim::Whole => first_of(false),
                _ => None,
            } {
                sources.fill(source);
            }
            line.into_iter().zip(sources).for_each(|(to, from)| elements[to] = original[from]);
        }
        Literal::from_bytes(array.element(), array.sizes(), &elements.concat())
    }

    fn any_integers(&self, array: &Literal) -> Literal {
        let (mut rng, count) = (self.rng.borrow_mut(), array.count());
        let any = |_| if rng.bool() { rng.i64(-4..=4) } else { rng.i64(0..=count as i64) };
        integers(array.element(), array.sizes(), (0..count).map(any))
    }

    fn map_parts(&self, array: &Literal, change: impl Fn(usize, f64, &mut Rng) -> f64) -> Literal {
        let (rng, is_complex) = (&mut *self.rng.borrow_mut(), array.element().is_complex());
        let changed = numbers(array)
            .into_iter()
            .enumerate()
            .map(|(at, z)| Complex64::new(change(at, z.re, rng), if is_complex { change(at, z.im, rng) } else { 0.0 }));
        floats(array.element(), array.sizes(), changed)
    }

    /// A NaN gets any sign, and at times any payload.
    fn any_nan(&self, x: f64, rng: &mut Rng) -> f64 {
        if !x.is_nan() {
            return x;
        }
        let payload = if self.has_payloads && rng.bool() { rng.u64(..) } else { 0 };
        self.any_sign(f64::from_bits(f64::NAN.to_bits() | payload), rng)
    }

    fn any_sign(&self, x: f64, rng: &mut Rng) -> f64 {
        x.copysign(rng.f64() - self.negative_share)
    }
}
