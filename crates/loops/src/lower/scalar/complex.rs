//! Complex numbers. What has branch cuts or special cases is left to the runtime.

use hlolift_ir::{BinaryOp, Direction, ElementType, UnaryOp};
use hlolift_runtime::abi::{ComplexMath, Math, Routine};
use smallvec::SmallVec;

use super::Element;
use crate::build::Builder;
use crate::{Argument, Cast, Kind, Storage, Unary, Value};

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

    /// Calls the runtime for each lane, on `f64` parts.
    fn complex_math(&mut self, function: ComplexMath, operands: &[Element]) -> Element {
        let ty = operands[0].ty;
        let inputs: SmallVec<[Value; 4]> =
            operands.iter().flat_map(|&z| parts(self.convert(z, ElementType::C128))).collect();
        self.opaque(
            |sketch| sketch.scalar_work += crate::cost::COMPLEX_CALL,
            operands[0],
            |code| {
                let wide = code.call_by_lane(function, &inputs);
                code.convert(wide, ty)
            },
        )
    }

    fn call_by_lane(&mut self, function: ComplexMath, inputs: &[Value]) -> Element {
        let storage = Storage::Plain(Kind::F64);
        let lanes = inputs.iter().map(|&input| self.ty(input).lanes).max().unwrap_or(1);
        let (re, im): (Vec<_>, Vec<_>) = (0..lanes)
            .map(|lane| {
                let memory = self.allocate(&32.into());
                for (place, &input) in (0..).zip(inputs) {
                    let part = self.extract(input, lane);
                    self.store(memory, storage, &place.into(), part);
                }
                let address = self.address(memory, &0.into());
                self.call(Routine::Complex(function), vec![Argument::Output(address)]);
                (self.load(memory, storage, &0.into()), self.load(memory, storage, &1.into()))
            })
            .unzip();
        Element { ty: ElementType::C128, re: self.pack(&re), im: Some(self.pack(&im)) }
    }
}
