//! Conversions between types, of values and of bits.

use hlolift_ir::ElementType;

use super::{Element, is_narrow_float, kind, width};
use crate::build::Builder;
use crate::{Binary, Cast, Kind, Relation, Value};

impl Builder {
    /// HLO's `convert`. A float saturates to an integer, and as in XLA rounds to 16 bits by way of `f32`.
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
            _ if is_narrow_float(from) => {
                let wide = self.widen(x);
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
            (ElementType::F64, _) if to.is_minifloat() => {
                let zero = self.float(Kind::F64, 0.0);
                let odd = self.round_to_odd(x.re, zero);
                self.narrow(odd.re, to)
            }
            _ if is_narrow_float(to) => {
                let wide = self.convert(x, ElementType::F32).re;
                self.narrow(wide, to)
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
        let words = self.as_longs(pieces);
        self.take_bits(to, words)
    }

    /// One piece of type `to` of a wider element. `number` is an `I64`.
    pub(in crate::lower) fn piece(&mut self, x: Element, to: ElementType, number: Value) -> Element {
        let ([low, high], start) = (self.as_longs(&[x]), self.with(Binary::Multiply, number, width(to)));
        let is_low = self.compare_with(Relation::Less, start, 64);
        let word = self.select(is_low, low, high);
        let word = self.binary(Binary::ShiftRightUnsigned, word, start);
        self.take_bits(to, [word, word])
    }

    /// Up to 128 bits of elements, as two `I64`.
    fn as_longs(&mut self, pieces: &[Element]) -> [Value; 2] {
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
