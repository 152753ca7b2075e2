//! Whether some results are right.
//!
//! No fixed tolerance suits a random program, in which one rounding can decide a branch, and so be all that the
//! result depends on. The program is asked instead. When results differ from the interpreter's, the interpreter
//! runs again and again, each time with every op moved at random within the leeway that the floating-point
//! contract gives it. An element may be off by a few times the most that it moved. One that never moves, as in all
//! arithmetic on small whole numbers, has to be exact.

mod disturb;
mod leeway;

use std::cell::Cell;

use hlolift_interpreter::{Options, run_with};
use hlolift_ir::{Instruction, Literal, Module, Result, Span};

use self::disturb::Disturber;
use crate::numbers::numbers;

/// The most work of one run, in the interpreter's units.
const BUDGET: u64 = 40_000_000;

/// The most disturbed runs that may go into excusing the results of one case.
const TRIALS: u64 = 1000;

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
    spreads: Vec<Vec<f64>>,
    trials: u64,
}

impl<'a> Oracle<'a> {
    /// Interprets the call.
    pub fn new(module: &'a Module, arguments: &'a [Literal], contract: Contract) -> Result<Self> {
        let expected = interpret(module, arguments)?;
        let spreads = expected.iter().map(|result| vec![0.0; result.count()]).collect();
        Ok(Self { module, arguments, contract, expected, spreads, trials: 0 })
    }

    /// The interpreter's results.
    pub fn expected(&self) -> &[Literal] {
        &self.expected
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
            wrong.retain(|&(at, distance)| distance > MARGIN * self.spreads[number][at]);
            let Some(&(at, _)) = wrong.first() else { return Ok(()) };
            if self.trials == TRIALS {
                let (got, wanted, spread) = (element(result, at), element(&expected, at), self.spreads[number][at]);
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
        for ((result, expected), spread) in results.iter().zip(&self.expected).zip(&mut self.spreads) {
            if result.sizes() == expected.sizes() {
                differences(result, expected)
                    .into_iter()
                    .for_each(|(at, distance)| spread[at] = spread[at].max(distance));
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

/// The positions at which two arrays differ, and by how much. All NaNs are alike, the two zeros are barely
/// apart, and integers that differ at all are infinitely so.
fn differences(a: &Literal, b: &Literal) -> Vec<(usize, f64)> {
    if a == b {
        return Vec::new();
    }
    if !a.element().real().is_float() {
        return (0..a.count()).filter(|&at| a.integer(at) != b.integer(at)).map(|at| (at, f64::INFINITY)).collect();
    }
    let distance = |x: f64, y: f64| match (x - y).abs() {
        _ if x.to_bits() == y.to_bits() || (x.is_nan() && y.is_nan()) => 0.0,
        gap if gap.is_nan() => f64::INFINITY,
        gap => gap.max(0_f64.next_up()),
    };
    let distances = numbers(a).into_iter().zip(numbers(b)).map(|(z, w)| distance(z.re, w.re).max(distance(z.im, w.im)));
    distances.enumerate().filter(|&(_, distance)| distance > 0.0).collect()
}

fn element(array: &Literal, at: usize) -> Literal {
    let width = array.element().bytes();
    Literal::from_bytes(array.element(), &[], &array.bytes()[at * width..][..width]).expect("these are one element")
}
