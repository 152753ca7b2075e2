//! The floating-point contract, op by op: how far a result may be from the interpreter's on the same operands.

use hlolift::Complex64;
use hlolift_interpreter::{Constant, evaluate};
use hlolift_ir::BinaryOp::{self, *};
use hlolift_ir::{
    Computation, ComputationId, CustomCall, ElementType, Lapack, Literal, Module, Op, Result, Shape, Target, UnaryOp,
};

use super::Contract;
use crate::numbers::{Format, floats, numbers};

/// What is open about one result.
pub enum Leeway {
    None,
    /// The sign and the payload of a NaN.
    NanBits,
    /// Those, and this much of each element. An infinite radius leaves the element open.
    Rounded(Vec<f64>),
    /// That, and the sign of a zero.
    Within(Vec<f64>),
    /// That, or a NaN for any element.
    WithinOrNan(Vec<f64>),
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
                    Op::Binary(Add) if is_float(result) => Leeway::Within(self.sum(number)?),
                    Op::Binary(Multiply) if is_float(result) => self.product(number)?,
                    // Both of our backends keep the terms of any other reducer in row-major order.
                    _ if self.contract == Contract::Own || self.is_order(to_apply) => zero_signs(result),
                    _ => Leeway::Open,
                }
            }
            // XLA reads six bits of an integer exponent, since more would overflow.
            Op::Binary(Power) if self.contract == Contract::Xla && !is_float(result) => {
                if numbers(&self.operands[1]).iter().any(|z| z.re >= 64.0) { Leeway::Open } else { Leeway::None }
            }
            _ if !is_float(result) => Leeway::None,
            Op::Dot(_)
            | Op::RaggedDot(_)
            | Op::ScaledDot(_)
            | Op::TileGrad { .. }
            | Op::BroadcastGrad
            | Op::MeshgridGrad(_) => Leeway::Within(self.sum(number)?),
            // Padding may be left out of the sum, or enter it as zeros, which differs against an infinity.
            Op::Convolution(_) | Op::DynamicConvolution(_)
                if numbers(&self.operands[1]).iter().all(|z| z.is_finite()) =>
            {
                Leeway::Within(self.sum(number)?)
            }
            Op::Convolution(_)
            | Op::DynamicConvolution(_)
            | Op::ConvolutionInputGrad(_)
            | Op::ConvolutionKernelGrad(_) => {
                (if self.all_operands(|z| z.is_finite()) { Leeway::Within } else { Leeway::WithinOrNan })(
                    self.sum(number)?,
                )
            }
            Op::Fft { length, .. } => {
                self.normwise(result, 2.0 + (length.iter().product::<usize>().max(1) as f64).log2())
            }
            Op::Cholesky { .. } | Op::TriangularSolve(_) => self.normwise(result, self.matrix_roundings()),
            Op::BatchNorm { .. } => {
                let scale = self.operands.iter().map(|operand| largest(operand).max(1.0)).product::<f64>();
                // Terms may cancel, but a sum that does not is still rounded.
                let sensitivity = (scale * largest(&self.operands[0]).max(1.0) / largest(result).max(1.0)).max(1.0);
                let features = self.operands[1].count().max(1);
                self.normwise(result, sensitivity * (8.0 + roundings((self.operands[0].count() / features) as f64)))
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
            Sqrt if self.is_as_written(result) => Leeway::NanBits,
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
            Maximum | Minimum => zero_signs(result),
            Remainder => Leeway::NanBits,
            Add | Subtract if self.operands.iter().any(is_mostly_zero) => Leeway::Within(self.radii(result, 1.0, true)),
            Add | Subtract => self.rounded(result, 1.0, true),
            Multiply if self.has_xla_complex_specials(result) => Leeway::Open,
            Multiply => self.rounded(result, 1.0, true),
            _ if result.element().is_complex() => self.complex_function(result),
            // A division by a power of two may be a product, and so fuse. That shows only at the ends of the range.
            Divide if self.is_as_written(result) => {
                let least = Format::of(result.element()).least_normal;
                let (radii, quotients) = (self.radii(result, 1.0, false).into_iter(), numbers(result));
                Leeway::Rounded(
                    radii
                        .zip(quotients)
                        .map(|(radius, z)| if z.is_finite() && z.norm() > least { 0.0 } else { radius })
                        .collect(),
                )
            }
            Divide => self.rounded(result, 1.0, false),
            _ => self.rounded(result, self.function_ulps(), false),
        }
    }

    /// The interpreter errs here as much as the runtime does. Below zero both subtract two terms, the first of which
    /// is the function at `1 - x`. A wider type may not overflow.
    fn gamma(&self, op: UnaryOp, result: &Literal) -> Leeway {
        let format = Format::of(result.element());
        let term = |x: f64| (2.0 - x).ln() * if op == UnaryOp::Lgamma { 2.0 - x } else { 1.0 } + 1.0;
        let radius = |(x, z): (Complex64, Complex64)| {
            if z.is_infinite() && x.is_finite() && x != Complex64::ZERO && !self.is_as_written(result) {
                return f64::INFINITY;
            }
            2.0 * self.function_ulps()
                * format.ulp(magnitude(z) + if x.re < 0.0 && z.is_finite() { term(x.re) } else { 0.0 })
        };
        Leeway::Within(numbers(&self.operands[0]).into_iter().zip(numbers(result)).map(radius).collect())
    }

    /// Whether an op is computed in the type of its result, and as it stands.
    fn is_as_written(&self, result: &Literal) -> bool {
        self.contract == Contract::Own && matches!(result.element(), ElementType::F32 | ElementType::F64)
    }

    /// XLA has several formulas for a complex product, which differ at infinities.
    fn has_xla_complex_specials(&self, result: &Literal) -> bool {
        self.contract == Contract::Xla && result.element().is_complex() && !self.all_operands(|z| z.is_finite())
    }

    fn function_ulps(&self) -> f64 {
        if self.contract == Contract::Own { 4.0 } else { 32.0 }
    }

    /// For each element of an elementwise result, whether something holds of all the elements that it is made from.
    fn sources(&self, result: &Literal, holds: impl Fn(Complex64) -> bool) -> Vec<bool> {
        let mut all = vec![true; result.count()];
        for operand in self.operands {
            let each = numbers(operand);
            let axes = || operand.sizes().iter().rev().zip(result.sizes().iter().rev());
            for (at, all) in all.iter_mut().enumerate() {
                let step = |(rest, source, stride), (&own, &size)| {
                    (rest / size, source + rest % size % own * stride, stride * own)
                };
                let (_, source, _): (usize, usize, usize) = axes().fold((at, 0, 1), step);
                *all &= holds(each[source]);
            }
        }
        all
    }

    fn rounded(&self, result: &Literal, ulps: f64, keeps_whole: bool) -> Leeway {
        let radii = self.radii(result, ulps, keeps_whole);
        if self.contract == Contract::Own { Leeway::Rounded(radii) } else { Leeway::Within(radii) }
    }

    /// A result is rounded, unless it is a small whole number made of whole numbers. Whether it overflows is open
    /// if it may stay in a wider type, or fuse.
    fn radii(&self, result: &Literal, ulps: f64, keeps_whole: bool) -> Vec<f64> {
        let may_be_wider = !self.is_as_written(result) || matches!(self.op, Op::Binary(Multiply | Divide | Power));
        let format = Format::of(result.element());
        let whole = self.sources(result, is_whole);
        let ordinary = self.sources(result, |z| z.is_finite() && z != Complex64::ZERO);
        let radius = |(at, z): (usize, Complex64)| match magnitude(z) {
            _ if may_be_wider
                && !z.is_finite()
                && ordinary[at]
                && (z.is_infinite() || result.element().is_complex()) =>
            {
                f64::INFINITY
            }
            size if keeps_whole && whole[at] && size * format.epsilon < 0.5 => 0.0,
            size => ulps * format.ulp(size),
        };
        numbers(result).into_iter().enumerate().map(radius).collect()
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

    /// The radii of a sum in any order. Its error is bounded by the sum of the terms' magnitudes.
    fn sum(&self, number: usize) -> Result<Vec<f64>> {
        let (result, format) = (&self.results[number], Format::of(self.results[number].element()));
        if self.has_xla_complex_specials(result) {
            return Ok(vec![f64::INFINITY; result.count()]);
        }
        let (is_whole, steps) = (self.all_operands(is_whole), self.steps(number));
        let radius = |(total, terms, z): (f64, f64, Complex64)| match total {
            _ if total.is_nan() || total > format.largest / 4.0 => f64::INFINITY,
            _ if is_whole && total * format.epsilon < 1.0 => 0.0,
            // A total of so few digits stalls, in one order and not in another.
            _ if terms * steps.epsilon >= 0.5 => f64::INFINITY,
            _ => roundings(terms) * steps.ulp(total) + format.ulp(magnitude(z)),
        };
        let totals = self.again(number, magnitude)?;
        Ok(itertools::izip!(totals, self.again(number, |_| 1.0)?, numbers(result)).map(radius).collect())
    }

    /// What each step of a sum is rounded to. A plain sum of narrow floats is one in `f32`.
    fn steps(&self, number: usize) -> Format {
        let is_plain = self.contract == Contract::Own
            && self.results.len() == 1
            && !matches!(
                self.op,
                Op::TileGrad { .. }
                    | Op::Scatter { .. }
                    | Op::SelectAndScatter { .. }
                    | Op::DynamicSelectAndScatter { .. }
            );
        let element = self.results[number].element();
        Format::of(if is_plain && element.bytes() < 4 { ElementType::F32 } else { element })
    }

    /// A product in any order. It is open if some of its factors would leave the range of the type.
    fn product(&self, number: usize) -> Result<Leeway> {
        let (result, format) = (&self.results[number], Format::of(self.results[number].element()));
        let most = self.again(number, |z| magnitude(z).max(1.0))?;
        let least = self.again(number, |z| if magnitude(z) == 0.0 { 1.0 } else { magnitude(z).min(1.0) })?;
        let is_whole = self.all_operands(is_whole);
        let factors = self.operands.iter().map(Literal::count).max().unwrap_or(0) as f64;
        let radius = |(at, z): (usize, Complex64)| match most[at] {
            most if most.is_nan() || most > format.largest / 4.0 || least[at] < format.least_normal * 4.0 => {
                f64::INFINITY
            }
            most if is_whole && most * format.epsilon < 1.0 => 0.0,
            _ => (1.0 + factors / 8.0) * format.ulp(magnitude(z)),
        };
        Ok(Leeway::Within(numbers(result).into_iter().enumerate().map(radius).collect()))
    }

    /// How many roundings a routine on matrices may make, which grows with their order.
    fn matrix_roundings(&self) -> f64 {
        let sizes = self.operands.iter().flat_map(|operand| operand.sizes().iter().rev().take(2));
        8.0 + sizes.max().map_or(0.0, |&order| order as f64)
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
        // No program shows the phase of a vector, or the order of general eigenvalues.
        match (routine, number) {
            // A factorisation that fails leaves its matrix part-way done.
            (Lapack::Potrf { .. }, 0) if numbers(&self.results[1]).iter().any(|info| info.re != 0.0) => Leeway::Open,
            _ => self.normwise(&self.results[number], self.matrix_roundings()),
        }
    }

    /// A whole algorithm, which is accurate relative to its largest result. A huge operand may leave it ill-conditioned.
    fn normwise(&self, result: &Literal, roundings: f64) -> Leeway {
        if !self.all_operands(|z| z.is_finite() && z.norm() < 1e9) {
            return Leeway::Open;
        }
        let radius = roundings * Format::of(result.element()).ulp(largest(result).max(1.0));
        Leeway::Within(vec![radius; result.count()])
    }

    fn all_operands(&self, holds: impl Fn(Complex64) -> bool) -> bool {
        self.operands.iter().filter(|operand| is_float(operand)).flat_map(numbers).all(holds)
    }
}

/// The radius, in ULP, of a sum of so many terms. With the oracle's margin that is one rounding for each, up to the
/// bound on long sums.
fn roundings(terms: f64) -> f64 {
    1.0 + terms.min(167.0) / 8.0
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

fn is_mostly_zero(array: &Literal) -> bool {
    let zeros = numbers(array).into_iter().filter(|&z| z == Complex64::ZERO).count();
    array.count() > 1 && 2 * zeros >= array.count()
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
