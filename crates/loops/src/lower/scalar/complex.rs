//! Complex numbers. What has branch cuts or special cases is left to the runtime.

use std::cell::RefCell;

use hlolift_ir::{BinaryOp, Direction, ElementType, UnaryOp};
use hlolift_math::functions::{Cos, Exp, Sin};
use hlolift_math::{Kernel, Lanes};
use hlolift_runtime::abi::{ComplexMath, Math, Routine};
use smallvec::SmallVec;

use super::Element;
use super::traced::Traced;
use crate::build::{Builder, Sketch};
use crate::{Argument, Cast, Kind, Storage, Unary, Value, cost};

fn parts(z: Element) -> [Value; 2] {
    [z.re, z.im.expect("the number is complex")]
}

impl Builder {
    pub(super) fn complex_unary(&mut self, op: UnaryOp, z: Element) -> Element {
        let function = match op {
            UnaryOp::Negate => return z.map(|part| self.unary(Unary::Negate, part)),
            UnaryOp::Abs => return Element::real(z.ty.real(), self.modulus(z)),
            UnaryOp::IsFinite => {
                let [re, im] = parts(z).map(|part| self.is_finite(part));
                return Element::real(ElementType::Pred, self.and(re, im));
            }
            UnaryOp::Acos => ComplexMath::Acos,
            UnaryOp::Acosh => ComplexMath::Acosh,
            UnaryOp::Asin => ComplexMath::Asin,
            UnaryOp::Asinh => ComplexMath::Asinh,
            UnaryOp::Atanh => ComplexMath::Atanh,
            UnaryOp::Cbrt => ComplexMath::Cbrt,
            UnaryOp::Cosh => ComplexMath::Cosh,
            UnaryOp::Cosine => ComplexMath::Cos,
            UnaryOp::Exp2 => ComplexMath::Exp2,
            UnaryOp::Exponential => ComplexMath::Exp,
            UnaryOp::ExponentialMinusOne => ComplexMath::Expm1,
            UnaryOp::Log => ComplexMath::Log,
            UnaryOp::Log2 => ComplexMath::Log2,
            UnaryOp::LogPlusOne => ComplexMath::Log1p,
            UnaryOp::Logistic => ComplexMath::Logistic,
            UnaryOp::Rsqrt => ComplexMath::Rsqrt,
            UnaryOp::Sign => ComplexMath::Sign,
            UnaryOp::Sine => ComplexMath::Sin,
            UnaryOp::Sinh => ComplexMath::Sinh,
            UnaryOp::Sqrt => ComplexMath::Sqrt,
            UnaryOp::Tan => ComplexMath::Tan,
            UnaryOp::Tanh => ComplexMath::Tanh,
            _ => unreachable!("the verifier refuses {op:?} of a complex number"),
        };
        self.complex_math(function, &[z])
    }

    pub(super) fn complex_binary(&mut self, op: BinaryOp, z: Element, w: Element) -> Element {
        match op {
            BinaryOp::Add => z.zip(w, |a, b| self.add(a, b)),
            BinaryOp::Subtract => z.zip(w, |a, b| self.subtract(a, b)),
            BinaryOp::Multiply => {
                let ([a, b], [c, d]) = (parts(z), parts(w));
                let [ac, bd, ad, bc] = [(a, c), (b, d), (a, d), (b, c)].map(|(x, y)| self.multiply(x, y));
                Element { ty: z.ty, re: self.subtract(ac, bd), im: Some(self.add(ad, bc)) }
            }
            BinaryOp::Maximum | BinaryOp::Minimum => {
                let direction = if op == BinaryOp::Maximum { Direction::Ge } else { Direction::Le };
                let is_first = self.compare_op(direction, false, z, w);
                self.choose(is_first, z, w)
            }
            BinaryOp::Divide => self.complex_math(ComplexMath::Div, &[z, w]),
            BinaryOp::Power => self.complex_math(ComplexMath::Pow, &[z, w]),
            BinaryOp::Atan2 => self.complex_math(ComplexMath::Atan2, &[z, w]),
            _ => unreachable!("the verifier refuses {op:?} of complex numbers"),
        }
    }

    fn modulus(&mut self, z: Element) -> Value {
        let [re, im] = parts(z);
        if z.ty == ElementType::C128 {
            return self.math(Math::Hypot, re, Some(im));
        }
        // The squares of `f32` neither overflow nor underflow an `f64`. An infinity wins over a NaN.
        let infinity = self.float(Kind::F32, f64::INFINITY);
        let [(re, re_is_infinite), (im, im_is_infinite)] = [re, im].map(|part| {
            let (wide, magnitude) = (self.cast(Cast::Signed, part, Kind::F64), self.unary(Unary::Abs, part));
            (self.multiply(wide, wide), self.equal(magnitude, infinity))
        });
        let (square, is_infinite) = (self.fused_add(re, im), self.or(re_is_infinite, im_is_infinite));
        let root = self.unary(Unary::Sqrt, square);
        let root = self.cast(Cast::Signed, root, Kind::F32);
        self.select(is_infinite, infinity, root)
    }

    /// Works on `f64` parts. The runtime takes a lane at a time, of those that no formula here covers.
    fn complex_math(&mut self, function: ComplexMath, operands: &[Element]) -> Element {
        let inputs: SmallVec<[Value; 4]> =
            operands.iter().flat_map(|&z| parts(self.convert(z, ElementType::C128))).collect();
        let has_formula = self.expands_math && matches!(function, ComplexMath::Div | ComplexMath::Exp);
        let summary = |sketch: &mut Sketch| match has_formula {
            true => sketch.add_work(cost::COMPLEX_FORMULA),
            false => sketch.scalar_work += cost::COMPLEX_CALL,
        };
        let call = |code: &mut Self, lane: &[Value]| code.call_complex(function, lane);
        self.opaque(summary, operands[0], |code| {
            let formula = has_formula.then(|| match inputs[..] {
                [a, b, c, d] => code.complex_quotient([a, b], [c, d]),
                _ => code.complex_exponential([inputs[0], inputs[1]]),
            });
            let wide = match formula {
                Some((covers, quick)) => code.where_covered(covers, &quick, &inputs, call),
                None => code.loop_over_lanes(&inputs, call),
            };
            code.convert(Element { ty: ElementType::C128, re: wide[0], im: Some(wide[1]) }, operands[0].ty)
        })
    }

    /// Smith's method, and the lanes in which it meets nothing that is not finite.
    fn complex_quotient(&mut self, z: [Value; 2], w: [Value; 2]) -> (Value, [Value; 2]) {
        let code = RefCell::new(self);
        let [[a, b], [c, d]] = [z, w].map(|parts| parts.map(|part| Traced::<f64>::new(&code, part)));
        // Multiplying both by `-i` makes the real part of the divisor the longer one.
        let is_steep = c.abs().less(d.abs());
        let [long, short, p, q] =
            [(d, c), (-c, d), (b, a), (-a, b)].map(|(steep, flat)| Traced::select(is_steep, steep, flat));
        let ratio = short / long;
        let norm = long + short * ratio;
        let quotient = [(p + q * ratio) / norm, (q - p * ratio) / norm];
        let covers = (a.abs() + b.abs() + c.abs() + d.abs()).below(f64::INFINITY) & ratio.equal(ratio);
        (covers.0.value, quotient.map(|part| part.value))
    }

    /// The exponential, and the lanes in which its modulus is finite and its angle not huge.
    fn complex_exponential(&mut self, z: [Value; 2]) -> (Value, [Value; 2]) {
        let code = RefCell::new(self);
        let [re, im] = z.map(|part| Traced::<f64>::new(&code, part));
        let covers = re.abs().below(700.0) & Sin::covers(im, im).expect("not every angle can be reduced");
        let modulus = Exp::lanes(re, re);
        (covers.0.value, [Cos::lanes(im, im), Sin::lanes(im, im)].map(|factor| (modulus * factor).value))
    }

    fn call_complex(&mut self, function: ComplexMath, parts: &[Value]) -> Vec<Value> {
        let (storage, memory) = (Storage::Plain(Kind::F64), self.allocate(&32.into()));
        (0..).zip(parts).for_each(|(place, &part)| self.store(memory, storage, &place.into(), part));
        let address = self.address(memory, &0.into());
        self.call(Routine::Complex(function), vec![Argument::Output(address)]);
        (0..2).map(|place| self.load(memory, storage, &place.into())).collect()
    }
}
