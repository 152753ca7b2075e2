//! Conversions between types, of values and of bits.

use hlolift_ir::ElementType;

use super::{Element, is_half, kind, width};
use crate::build::Builder;
use crate::{Binary, Cast, Kind, Relation, Unary, Value};

impl Builder {
    /// HLO's `convert`. A float saturates to an integer, and rounds to 16 bits by way of `f32`.
    pub(in crate::lower) fn convert(&mut self, x: Element, to: ElementType) -> Element {
        let from = x.ty;
        let part = |value| Element::real(from.real(), value);
        let sign = |ty: ElementType| if ty.is_unsigned() { Cast::Unsigned } else { Cast::Signed };
        let result = match (from, to) {
            _ if from == to => return x,
            (_, ElementType::C64 | ElementType::C128) => {
                let im = x.im.map_or_else(|| self.zero(to.real()), part);
                return Element {
                    ty: to,
                    re: self.convert(part(x.re), to.real()).re,
                    im: Some(self.convert(im, to.real()).re),
                };
            }
            (ElementType::F16 | ElementType::Bf16, _) => {
                let wide = if from == ElementType::F16 {
                    self.widen_f16(x.re)
                } else {
                    self.with(Binary::ShiftLeft, x.re, 16)
                };
                let wide = self.with_bits(ElementType::F32, wide);
                return self.convert(wide, to);
            }
            (_, ElementType::Pred) => {
                let (zero, no) = (self.constant(kind(from), 0), self.boolean(false));
                x.parts().fold(no, |any, part| {
                    let is_set = self.unequal(part, zero);
                    self.or(any, is_set)
                })
            }
            _ if from.is_complex() => return self.convert(part(x.re), to),
            _ if is_half(to) => {
                let wide = self.convert(x, ElementType::F32).re;
                if to == ElementType::F16 { self.round_to_f16(wide) } else { self.round_to_bf16(wide) }
            }
            (ElementType::Pred, _) => {
                let one = self.constant(Kind::I32, 1);
                let (one, zero) = (self.cast(Cast::Signed, one, kind(to)), self.zero(to).re);
                self.select(x.re, one, zero)
            }
            _ if to.is_float() => self.cast(if width(from) < 32 { Cast::Signed } else { sign(from) }, x.re, kind(to)),
            _ if from.is_float() && width(to) < 32 => {
                let (whole, count) = (self.cast(Cast::Signed, x.re, Kind::I32), 1 << width(to));
                let low = if to.is_signed() { -count / 2 } else { 0 };
                let above = self.with(Binary::Max, whole, low);
                self.with(Binary::Min, above, low + count - 1)
            }
            _ if from.is_float() => self.cast(sign(to), x.re, kind(to)),
            _ => {
                let resized = self.cast(sign(from), x.re, kind(to));
                return self.wrap(to, resized);
            }
        };
        Element::real(to, result)
    }

    /// The bits of the `f32` that equals an `f16`.
    fn widen_f16(&mut self, bits: Value) -> Value {
        let (sign, magnitude) = (self.with(Binary::And, bits, 0x8000), self.with(Binary::And, bits, 0x7fff));
        let (sign, shifted) = (self.with(Binary::ShiftLeft, sign, 16), self.with(Binary::ShiftLeft, magnitude, 13));
        let (normal, special) =
            (self.with(Binary::Add, shifted, (127 - 15) << 23), self.with(Binary::Or, shifted, 0xff << 23));
        let (count, unit) = (self.cast(Cast::Signed, magnitude, Kind::F32), self.float(Kind::F32, 0.5_f64.powi(24)));
        let subnormal = self.multiply(count, unit);
        let subnormal = self.cast(Cast::Bits, subnormal, Kind::I32);
        let widened = self.by_threshold(magnitude, [0x0400, 0x7c00], [subnormal, normal, special]);
        self.or(sign, widened)
    }

    fn round_to_f16(&mut self, x: Value) -> Value {
        let (bits, magnitude) = (self.cast(Cast::Bits, x, Kind::I32), self.unary(Unary::Abs, x));
        // Adding a half leaves a subnormal's digits, rounded, at the end of the mantissa.
        let half = self.float(Kind::F32, 0.5);
        let aligned = self.add(magnitude, half);
        let [magnitude, aligned, half] = [magnitude, aligned, half].map(|it| self.cast(Cast::Bits, it, Kind::I32));
        let subnormal = self.subtract(aligned, half);
        let rebiased = self.with(Binary::Subtract, magnitude, (127 - 15) << 23);
        let biased = self.add_rounding_bias(rebiased, 13);
        let normal = self.with(Binary::ShiftRightUnsigned, biased, 13);
        let (normal, nan) = (self.with(Binary::Min, normal, 0x7c00), self.constant(Kind::I32, 0x7e00));
        let rounded = self.by_threshold(magnitude, [(127 - 14) << 23, (0xff << 23) + 1], [subnormal, normal, nan]);
        let upper = self.with(Binary::ShiftRightUnsigned, bits, 16);
        let sign = self.with(Binary::And, upper, 0x8000);
        self.or(sign, rounded)
    }

    fn round_to_bf16(&mut self, x: Value) -> Value {
        let (bits, is_nan) = (self.cast(Cast::Bits, x, Kind::I32), self.unequal(x, x));
        let (nan, biased) = (self.constant(Kind::I32, f32::NAN.to_bits().into()), self.add_rounding_bias(bits, 16));
        let rounded = self.select(is_nan, nan, biased);
        self.with(Binary::ShiftRightUnsigned, rounded, 16)
    }

    /// The `f32` that equals the sum of two `f64`, or else the odd one beside it. That rounds on to a narrower type as
    /// the sum itself would. `tail` is less than a unit in the last place of `head`.
    pub(super) fn round_to_odd(&mut self, head: Value, tail: Value) -> Element {
        let near = self.cast(Cast::Signed, head, Kind::F32);
        let (back, zero) = (self.cast(Cast::Signed, near, Kind::F64), self.float(Kind::F64, 0.0));
        let rest = self.subtract(head, back);
        let rest = self.add(rest, tail);
        let (distance, trend) = (self.unary(Unary::Abs, rest), self.multiply(rest, back));
        let (is_inexact, is_beyond) = (self.less(zero, distance), self.less(trend, zero));
        let bits = self.cast(Cast::Bits, near, Kind::I32);
        let lower = self.with(Binary::Subtract, bits, 1);
        let truncated = self.select(is_beyond, lower, bits);
        let odd = self.with(Binary::Or, truncated, 1);
        let bits = self.select(is_inexact, odd, bits);
        self.with_bits(ElementType::F32, bits)
    }

    /// The first choice below the first threshold, the second below the second, or else the third.
    fn by_threshold(&mut self, x: Value, thresholds: [i64; 2], [low, middle, high]: [Value; 3]) -> Value {
        let [is_low, is_middle] = thresholds.map(|threshold| self.compare_with(Relation::Less, x, threshold));
        let rest = self.select(is_middle, middle, high);
        self.select(is_low, low, rest)
    }

    /// The bits of a real number, with zeros above them.
    pub(super) fn bits_of(&mut self, x: Element) -> Value {
        match x.ty {
            ElementType::Pred => self.convert(x, ElementType::U8).re,
            ty if ty.is_signed() => self.zero_extend(x.re, width(ty)),
            ty => self.cast(Cast::Bits, x.re, kind(ty).integer()),
        }
    }

    /// The real number whose bits are the low ones of an integer.
    pub(super) fn with_bits(&mut self, ty: ElementType, bits: Value) -> Element {
        let bits = self.cast(Cast::Signed, bits, kind(ty).integer());
        match ty {
            ElementType::Pred => {
                let byte = self.wrap(ElementType::U8, bits);
                self.convert(byte, ty)
            }
            ElementType::F32 | ElementType::F64 => Element::real(ty, self.cast(Cast::Bits, bits, kind(ty))),
            _ => self.wrap(ty, bits),
        }
    }

    /// The same bits as another type of the same width.
    pub(super) fn reinterpret(&mut self, x: Element, to: ElementType) -> Element {
        if x.ty.is_complex() || to.is_complex() {
            return self.join(&[x], to);
        }
        let bits = self.bits_of(x);
        self.with_bits(to, bits)
    }

    /// The element whose bytes are those of the pieces, one after another.
    pub(in crate::lower) fn join(&mut self, pieces: &[Element], to: ElementType) -> Element {
        let words = self.words(pieces);
        self.take_bits(to, words)
    }

    /// One piece of type `to` of a wider element. `number` is an `I64`.
    pub(in crate::lower) fn piece(&mut self, x: Element, to: ElementType, number: Value) -> Element {
        let ([low, high], start) = (self.words(&[x]), self.with(Binary::Multiply, number, width(to)));
        let is_low = self.compare_with(Relation::Less, start, 64);
        let word = self.select(is_low, low, high);
        let word = self.binary(Binary::ShiftRightUnsigned, word, start);
        self.take_bits(to, [word, word])
    }

    /// Up to 128 bits of elements, as two `I64`.
    fn words(&mut self, pieces: &[Element]) -> [Value; 2] {
        let (ty, mut words) = (pieces[0].ty.real(), [self.word(0); 2]);
        for (number, part) in (0..).zip(pieces.iter().flat_map(|piece| piece.parts())) {
            let (start, bits) = (number * width(ty), self.bits_of(Element::real(ty, part)));
            let bits = self.cast(Cast::Unsigned, bits, Kind::I64);
            let (placed, word) = (self.with(Binary::ShiftLeft, bits, start % 64), &mut words[start as usize / 64]);
            *word = self.or(*word, placed);
        }
        words
    }

    fn take_bits(&mut self, ty: ElementType, [low, high]: [Value; 2]) -> Element {
        let second = if ty == ElementType::C64 { self.with(Binary::ShiftRightUnsigned, low, 32) } else { high };
        let re = self.with_bits(ty.real(), low).re;
        Element { ty, re, im: ty.is_complex().then(|| self.with_bits(ty.real(), second).re) }
    }
}
