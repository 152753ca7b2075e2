//! Whether some results are right.
//!
//! No fixed tolerance suits a random program, in which one rounding can decide a branch, and so be all that the
//! result depends on. The program is asked instead. When results differ from the interpreter's, the interpreter
//! runs again and again, each time with every op moved at random within the leeway that the floating-point
//! contract gives it. An element may be off by a few times the most that it moved. One that never moves, as in all
//! arithmetic on small whole numbers, has to be exact.
//!
//! Some runs also replace what the contract leaves open by anything. A result that only those excuse does not agree,
//! but is *open*.

mod disturb;
mod leeway;

use std::cell::Cell;

use hlolift::Complex64;
use hlolift_interpreter::{Options, run_with};
use hlolift_ir::{Instruction, Literal, Module, Result, Span};

use self::disturb::Disturber;
use crate::Verdict;
use crate::numbers::numbers;

/// The most work of one run, in the interpreter's units.
const BUDGET: u64 = 40_000_000;

/// The most disturbed runs that may go into excusing the results of one case.
const TRIALS: u64 = 1000;

/// How many runs must fail to excuse an element within bounds before it counts as open.
const TRIALS_BEFORE_OPEN: u64 = 60;

/// How much further than in any disturbed run an element may be off.
const MARGIN: f64 = 4.0;

/// Whose freedoms the results may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contract {
    /// Those of `docs/limits.md`.
    Own,
    /// XLA's: it also flushes subnormal numbers, and its functions are less exact.
    Xla,
}

/// The right results of one call.
pub struct Oracle<'a> {
    module: &'a Module,
    arguments: &'a [Literal],
    contract: Contract,
    expected: Vec<Literal>,
    /// How far each element of each result has moved so far.
    spreads: Vec<Vec<Spread>>,
    trials: u64,
    has_open_result: bool,
}

/// How far an element has moved in the disturbed runs.
#[derive(Clone, Copy, Default)]
struct Spread {
    /// The most in any run. Integers that differ at all may do so by anything.
    open: f64,
    /// The most that is finite, in the runs that left what is open as it was.
    bounded: f64,
    /// The [`Difference::special`] values that it had in those runs.
    specials: u16,
}

/// An element that is not the expected one.
struct Difference {
    at: usize,
    distance: f64,
    /// If its parts are what is expected, or else NaN or infinite, a bit that says which.
    special: u16,
}

impl Spread {
    fn bounds(self, difference: &Difference) -> bool {
        difference.distance <= MARGIN * self.bounded || difference.special & self.specials != 0
    }
}

impl<'a> Oracle<'a> {
    /// Interprets the call.
    pub fn new(module: &'a Module, arguments: &'a [Literal], contract: Contract) -> Result<Self> {
        let expected = interpret(module, arguments)?;
        let spreads = expected.iter().map(|result| vec![Spread::default(); result.count()]).collect();
        Ok(Self { module, arguments, contract, expected, spreads, trials: 0, has_open_result: false })
    }

    /// The interpreter's results.
    pub fn expected(&self) -> &[Literal] {
        &self.expected
    }

    /// What the results that have passed [`Self::judge`] come to.
    pub fn verdict(&self) -> Verdict {
        if self.has_open_result { Verdict::Open } else { Verdict::Agreed }
    }

    /// Whether the call computes the instruction that stands at a place in the text.
    pub fn reaches(&self, place: Option<Span>) -> bool {
        let (is_reached, mut options) = (Cell::new(false), options());
        let watch = |instruction: &Instruction, _: &[Literal], _: &mut [Literal]| {
            is_reached.set(is_reached.get() || instruction.origin.span == place);
            Ok(())
        };
        options.disturbance = Some(&watch);
        run_with(self.module, self.arguments, &options).is_ok() && is_reached.get()
    }

    /// Describes the first element that no freedom of the contract excuses.
    pub fn judge(&mut self, results: &[Literal]) -> Result<(), String> {
        if results.len() != self.expected.len() {
            return Err(format!("there are {} results, not {}", results.len(), self.expected.len()));
        }
        results.iter().enumerate().try_for_each(|(number, result)| self.judge_one(number, result))
    }

    fn judge_one(&mut self, number: usize, result: &Literal) -> Result<(), String> {
        let expected = self.expected[number].clone();
        if result.shape() != expected.shape() {
            return Err(format!("out{number} is {}, not {}", result.shape(), expected.shape()));
        }
        let mut wrong = differences(result, &expected);
        loop {
            let spreads = &self.spreads[number];
            wrong.retain(|it| !spreads[it.at].bounds(it));
            let Some(&Difference { at, .. }) = wrong.iter().find(|it| it.distance > MARGIN * spreads[it.at].open)
            else {
                if wrong.is_empty() || self.trials >= TRIALS_BEFORE_OPEN {
                    self.has_open_result |= !wrong.is_empty();
                    return Ok(());
                }
                self.widen();
                continue;
            };
            if self.trials == TRIALS {
                let (got, wanted, spread) = (element(result, at), element(&expected, at), spreads[at].open);
                let (count, shape) = (wrong.len(), expected.shape());
                return Err(format!(
                    "out{number}[{at}] is {got}, not {wanted} ± {spread:.1e}; {count} of {shape} differ"
                ));
            }
            self.widen();
        }
    }

    /// Makes one more disturbed run.
    fn widen(&mut self) {
        let disturber = Disturber::new(self.module, self.contract, self.trials);
        let disturbance = |instruction: &Instruction, operands: &[Literal], results: &mut [Literal]| {
            disturber.disturb(&instruction.op, operands, results)
        };
        let mut options = options();
        options.disturbance = Some(&disturbance);
        self.trials += 1;
        let arguments: Vec<Literal> = self.arguments.iter().map(|argument| disturber.flushed(argument)).collect();
        // A run that takes another path may also run out of its budget, and then excuses nothing.
        let results = run_with(self.module, &arguments, &options).unwrap_or_default();
        for ((result, expected), spreads) in results.iter().zip(&self.expected).zip(&mut self.spreads) {
            if result.sizes() != expected.sizes() {
                continue;
            }
            for Difference { at, distance, special } in differences(result, expected) {
                let spread = &mut spreads[at];
                spread.open =
                    spread.open.max(if result.element().real().is_float() { distance } else { f64::INFINITY });
                if !disturber.has_opened() {
                    spread.bounded = spread.bounded.max(if distance.is_finite() { distance } else { 0.0 });
                    spread.specials |= special;
                }
            }
        }
    }
}

fn options<'a>() -> Options<'a> {
    let mut options = Options::default();
    options.budget = Some(BUDGET);
    options
}

/// Runs a module within the budget.
pub fn interpret(module: &Module, arguments: &[Literal]) -> Result<Vec<Literal>> {
    run_with(module, arguments, &options())
}

/// Where an array differs from the expected one. All NaNs are alike, and the two zeros are barely apart.
fn differences(array: &Literal, expected: &Literal) -> Vec<Difference> {
    if array == expected {
        return Vec::new();
    }
    let distance = |x: f64, y: f64| match (x - y).abs() {
        _ if x.to_bits() == y.to_bits() || (x.is_nan() && y.is_nan()) => 0.0,
        gap if gap.is_nan() => f64::INFINITY,
        gap => gap.max(0_f64.next_up()),
    };
    let class = |x: f64, y: f64| match x {
        _ if distance(x, y) == 0.0 => Some(0),
        f64::INFINITY => Some(1),
        f64::NEG_INFINITY => Some(2),
        _ => x.is_nan().then_some(3),
    };
    let difference = |(at, (z, w)): (usize, (Complex64, Complex64))| match array.integer(at).zip(expected.integer(at)) {
        Some((x, y)) => Difference { at, distance: x.abs_diff(y) as f64, special: 0 },
        None => Difference {
            at,
            distance: distance(z.re, w.re).max(distance(z.im, w.im)),
            special: class(z.re, w.re).zip(class(z.im, w.im)).map_or(0, |(re, im)| 1 << (4 * re + im)),
        },
    };
    let pairs = numbers(array).into_iter().zip(numbers(expected));
    pairs.enumerate().map(difference).filter(|it| it.distance > 0.0).collect()
}

fn element(array: &Literal, at: usize) -> Literal {
    let width = array.element().bytes();
    Literal::from_bytes(array.element(), &[], &array.bytes()[at * width..][..width]).expect("these are one element")
}
