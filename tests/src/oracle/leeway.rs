//! The floating-point contract, op by op: how far a result may be from the interpreter's on the same operands.

use hlolift::Complex64;
use hlolift_interpreter::{Constant, evaluate};
use hlolift_ir::BinaryOp::{self, *};
use hlolift_ir::{Computation, ComputationId, CustomCall, Lapack, Literal, Module, Op, Result, Shape, Target, UnaryOp};

use super::Contract;
use crate::numbers::{Format, floats, numbers};

/// What is open about one result.
pub enum Leeway {
    None,
    /// The sign and the payload of a NaN.
    NanBits,
    /// That, the sign of a zero, and this much of each element. An infinite radius leaves the element open.
    Within(Vec<f64>),
    /// The order of the elements along an axis.
    Order(usize),
    /// Everything.
    Open,
}

/// One op, as the interpreter ran it.
pub struct Evaluation<'a> {
    pub module: &'a Module,
    pub contract: Contract,
    pub op: &'a Op,
    pub operands: &'a [Literal],
    pub results: &'a [Literal],
}

impl Evaluation<'_> {
    pub fn leeway(&self, number: usize) -> Result<Leeway> {
        let result = &self.results[number];
        Ok(match self.op {
            &Op::Sort { dimension, to_apply, .. } if !self.is_order(to_apply) => Leeway::Order(dimension),
            Op::Sort { .. } => zero_signs(result),
            Op::CustomCall(call) => self.library_call(call, number),
            &Op::Reduce { to_apply, .. }
            | &Op::ReduceWindow { to_apply, .. }
            | &Op::DynamicReduceWindow { to_apply, .. }
            | &Op::Scatter { to_apply, .. }
            | &Op::SelectAndScatter { scatter: to_apply, .. }
            | &Op::DynamicSelectAndScatter { scatter: to_apply, .. } => {
                match combiner(&self.module[to_apply], number) {
                    Op::Binary(Add) if is_float(result) => self.sum(number)?,
                    Op::Binary(Multiply) if is_float(result) => self.product(number)?,
                    _ if self.is_order(to_apply) => zero_signs(result),
                    _ => Leeway::Open,
                }
            }
            // XLA reads six bits of an integer exponent, since more would overflow.
            Op::Binary(Power) if self.contract == Contract::Xla && !is_float(result) => {
                if numbers(&self.operands[1]).iter().any(|z| z.re >= 64.0) { Leeway::Open } else { Leeway::None }
            }
            _ if !is_float(result) => Leeway::None,
            Op::Dot(_) | Op::RaggedDot(_) | Op::TileGrad { .. } | Op::BroadcastGrad | Op::MeshgridGrad(_) => {
                self.sum(number)?
            }
            // Padding may be left out of the sum, or enter it as zeros, which differs against an infinity.
            Op::Convolution(_)
            | Op::DynamicConvolution(_)
            | Op::ConvolutionInputGrad(_)
            | Op::ConvolutionKernelGrad(_) => {
                if self.all_operands(|z| z.is_finite()) {
                    self.sum(number)?
                } else {
                    Leeway::Open
                }
            }
            Op::Fft { .. } | Op::Cholesky { .. } | Op::TriangularSolve(_) => self.normwise(result, 1.0),
            Op::BatchNorm { .. } => {
                let scale = self.operands.iter().map(|operand| largest(operand).max(1.0)).product::<f64>();
                self.normwise(result, scale * largest(&self.operands[0]).max(1.0) / largest(result).max(1.0))
            }
            &Op::Unary(op) => self.unary(op, result),
            &Op::Binary(op) => self.binary(op, result),
            Op::Clamp => zero_signs(result),
            Op::Convert | Op::Fma | Op::ReducePrecision { .. } => Leeway::NanBits,
            // On its way into XLA, a complex constant with one NaN part gets two.
            Op::Constant(_) if self.contract == Contract::Xla => open_where(numbers(result).iter().map(|z| z.is_nan())),
            _ => Leeway::None,
        })
    }

    fn unary(&self, op: UnaryOp, result: &Literal) -> Leeway {
        use UnaryOp::*;
        match op {
            Real | Imag | Negate | Ceil | Floor | RoundNearestAfz | RoundNearestEven => Leeway::NanBits,
            _ if self.operands[0].element().is_complex() => self.complex_function(result),
            Abs | Sign => Leeway::NanBits,
            Lgamma | Digamma => self.gamma(op, result),
            Sqrt => self.rounded(result, 1.0, false),
            _ => self.rounded(result, self.function_ulps(), false),
        }
    }

    fn binary(&self, op: BinaryOp, result: &Literal) -> Leeway {
        match op {
            Complex => Leeway::NanBits,
            // XLA orders complex numbers by their real parts alone, where StableHLO goes on to the imaginary ones.
            Maximum | Minimum if self.contract == Contract::Xla && result.element().is_complex() => {
                let pairs = numbers(&self.operands[0]).into_iter().zip(numbers(&self.operands[1]));
                open_where(pairs.map(|(z, w)| z.re == w.re || z.is_nan() || w.is_nan()))
            }
            Maximum | Minimum | Remainder => zero_signs(result),
            Add | Subtract => self.rounded(result, 1.0, true),
            Multiply if result.element().is_complex() && !self.all_operands(|z| z.is_finite()) => Leeway::Open,
            Multiply => self.rounded(result, 1.0, true),
            _ if result.element().is_complex() => self.complex_function(result),
            Divide => self.rounded(result, 1.0, false),
            _ => self.rounded(result, self.function_ulps(), false),
        }
    }

    /// The interpreter errs here as much as the runtime does. Below zero both subtract two terms, the first of which
    /// is the function at `1 - x`.
    fn gamma(&self, op: UnaryOp, result: &Literal) -> Leeway {
        let format = Format::of(result.element());
        let term = |x: f64| (2.0 - x).ln() * if op == UnaryOp::Lgamma { 2.0 - x } else { 1.0 } + 1.0;
        let radius = |(x, z): (Complex64, Complex64)| {
            2.0 * self.function_ulps()
                * format.ulp(magnitude(z) + if x.re < 0.0 && z.is_finite() { term(x.re) } else { 0.0 })
        };
        Leeway::Within(numbers(&self.operands[0]).into_iter().zip(numbers(result)).map(radius).collect())
    }

    fn function_ulps(&self) -> f64 {
        if self.contract == Contract::Own { 4.0 } else { 32.0 }
    }

    /// The operands' elements for each element of an elementwise result; of a broadcast operand, all of them.
    fn sources(&self, result: &Literal, holds: impl Fn(Complex64) -> bool) -> Vec<bool> {
        let mut all = vec![true; result.count()];
        for operand in self.operands {
            let each: Vec<bool> = numbers(operand).into_iter().map(&holds).collect();
            match each.len() == all.len() {
                true => all.iter_mut().zip(each).for_each(|(all, holds)| *all &= holds),
                false if each.contains(&false) => all.fill(false),
                false => {}
            }
        }
        all
    }

    /// A result that is rounded, unless it is a small whole number made of whole numbers. Whether it overflows
    /// is open, since it may stay in a wider type.
    fn rounded(&self, result: &Literal, ulps: f64, keeps_whole: bool) -> Leeway {
        let format = Format::of(result.element());
        let whole = self.sources(result, is_whole);
        let ordinary = self.sources(result, |z| z.is_finite() && z != Complex64::ZERO);
        let radius = |(at, z): (usize, Complex64)| match magnitude(z) {
            _ if !z.is_finite() && ordinary[at] && (z.is_infinite() || result.element().is_complex()) => f64::INFINITY,
            size if keeps_whole && whole[at] && size * format.epsilon < 0.5 => 0.0,
            size => ulps * format.ulp(size),
        };
        Leeway::Within(numbers(result).into_iter().enumerate().map(radius).collect())
    }

    /// A complex function is accurate relative to its modulus, and only for arguments of ordinary size.
    fn complex_function(&self, result: &Literal) -> Leeway {
        let format = Format::of(result.element());
        let ordinary = self.sources(result, |z| z.is_finite() && (1e-9..60.0).contains(&z.norm()));
        let sensitivity = self.operands.iter().map(|operand| largest(operand).clamp(1.0, 60.0)).product::<f64>();
        let radius = |(z, is_ordinary): (Complex64, bool)| match is_ordinary && z.is_finite() {
            true => self.function_ulps() * sensitivity * format.ulp(magnitude(z).max(1.0)),
            false => f64::INFINITY,
        };
        Leeway::Within(numbers(result).into_iter().zip(ordinary).map(radius).collect())
    }

    /// A sum in any order. Its error is bounded by the sum of the terms' magnitudes.
    fn sum(&self, number: usize) -> Result<Leeway> {
        let (result, format) = (&self.results[number], Format::of(self.results[number].element()));
        if result.element().is_complex() && !self.all_operands(|z| z.is_finite()) {
            return Ok(Leeway::Open);
        }
        let is_whole = self.all_operands(is_whole);
        let radius = |total: f64| match total {
            _ if total.is_nan() || total > format.largest / 4.0 => f64::INFINITY,
            _ if is_whole && total * format.epsilon < 1.0 => 0.0,
            _ => self.roundings() * format.ulp(total),
        };
        Ok(Leeway::Within(self.again(number, magnitude)?.into_iter().map(radius).collect()))
    }

    /// A product in any order. It is open if some of its factors would leave the range of the type.
    fn product(&self, number: usize) -> Result<Leeway> {
        let (result, format) = (&self.results[number], Format::of(self.results[number].element()));
        let most = self.again(number, |z| magnitude(z).max(1.0))?;
        let least = self.again(number, |z| if magnitude(z) == 0.0 { 1.0 } else { magnitude(z).min(1.0) })?;
        let is_whole = self.all_operands(is_whole);
        let radius = |(at, z): (usize, Complex64)| match most[at] {
            most if most > format.largest / 4.0 || least[at] < format.least_normal * 4.0 => f64::INFINITY,
            most if is_whole && most * format.epsilon < 1.0 => 0.0,
            _ => self.roundings() * format.ulp(magnitude(z)),
        };
        Ok(Leeway::Within(numbers(result).into_iter().enumerate().map(radius).collect()))
    }

    /// How many roundings of a reduction may add up. It grows with the operands, which bound its length.
    fn roundings(&self) -> f64 {
        let longest = self.operands.iter().map(Literal::count).max().unwrap_or(0) as f64;
        2.0 + longest.sqrt() / 2.0 + longest / 64.0
    }

    /// The same op on a measure of each float operand that enters the arithmetic.
    fn again(&self, number: usize, measure: impl Fn(Complex64) -> f64) -> Result<Vec<f64>> {
        let is_selecting = matches!(self.op, Op::SelectAndScatter { .. } | Op::DynamicSelectAndScatter { .. });
        let operand = |(position, x): (usize, &Literal)| match is_float(x) && !(is_selecting && position == 0) {
            true => floats(x.element(), x.sizes(), numbers(x).into_iter().map(|z| measure(z).into())),
            false => x.clone(),
        };
        let operands: Vec<Constant> = self.operands.iter().enumerate().map(operand).map(Constant::Array).collect();
        let shape = match self.results {
            [only] => only.shape().into(),
            several => Shape::tuple(several.iter().map(|result| result.shape().into())),
        };
        let measured = match evaluate(self.module, self.op, &shape, &operands, &mut { u64::MAX })? {
            Constant::Tuple(mut results) => results.swap_remove(number),
            only => only,
        };
        let Constant::Array(measured) = measured else { unreachable!("the shape holds only arrays") };
        Ok(numbers(&measured).into_iter().map(|z| z.re).collect())
    }

    /// Whether the comparisons in a computation order the operands. Only the total order of floats places a NaN.
    fn is_order(&self, computation: ComputationId) -> bool {
        let computation = &self.module[computation];
        let is_partial = computation.iter().any(|(_, instruction)| {
            let compares_floats = || computation[instruction.operands[0]].shape.arrays()[0].element.is_float();
            matches!(instruction.op, Op::Compare { total_order: false, .. }) && compares_floats()
        });
        !is_partial || self.all_operands(|z| !z.is_nan())
    }

    fn library_call(&self, call: &CustomCall, number: usize) -> Leeway {
        let Target::Lapack(routine) = call.target else { return Leeway::None };
        let is_info = number + 1 == self.results.len();
        // Vectors have any phase, general eigenvalues any order, and some operands come back as scratch.
        match (routine, number) {
            (Lapack::Syevd { .. }, 0) | (Lapack::Gesdd { .. }, 0 | 2 | 3) | (Lapack::Gtsv, 0..=2) => Leeway::Open,
            (Lapack::Geev { .. }, _) if !is_info => Leeway::Open,
            // A factorisation that fails leaves its matrix part-way done.
            (Lapack::Potrf { .. }, 0) if numbers(&self.results[1]).iter().any(|info| info.re != 0.0) => Leeway::Open,
            _ => self.normwise(&self.results[number], 1.0),
        }
    }

    /// A whole algorithm, which is accurate relative to its largest result if its operands are of ordinary size.
    fn normwise(&self, result: &Literal, sensitivity: f64) -> Leeway {
        if !self.all_operands(|z| z.is_finite() && (z == Complex64::ZERO || (1e-9..1e9).contains(&z.norm()))) {
            return Leeway::Open;
        }
        let radius = 4.0 * self.roundings() * sensitivity * Format::of(result.element()).ulp(largest(result).max(1.0));
        Leeway::Within(vec![radius; result.count()])
    }

    fn all_operands(&self, holds: impl Fn(Complex64) -> bool) -> bool {
        self.operands.iter().filter(|operand| is_float(operand)).flat_map(numbers).all(holds)
    }
}

/// The op that gives one result of a reducer.
fn combiner(reducer: &Computation, number: usize) -> &Op {
    let root = &reducer[reducer.root()];
    if root.op == Op::Tuple { &reducer[root.operands[number]].op } else { &root.op }
}

fn zero_signs(result: &Literal) -> Leeway {
    Leeway::Within(vec![0.0; result.count()])
}

fn open_where(is_open: impl Iterator<Item = bool>) -> Leeway {
    Leeway::Within(is_open.map(|is_open| if is_open { f64::INFINITY } else { 0.0 }).collect())
}

fn is_float(array: &Literal) -> bool {
    array.element().real().is_float()
}

/// What is not finite counts as whole, since arithmetic on it is exact.
fn is_whole(z: Complex64) -> bool {
    [z.re, z.im].iter().all(|part| !part.is_finite() || part.fract() == 0.0)
}

/// The size of the finite parts of a number.
fn magnitude(z: Complex64) -> f64 {
    [z.re, z.im].iter().filter(|part| part.is_finite()).map(|part| part.abs()).sum()
}

fn largest(array: &Literal) -> f64 {
    numbers(array).into_iter().map(magnitude).fold(0.0, f64::max)
}
