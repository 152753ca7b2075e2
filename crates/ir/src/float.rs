//! The encodings of floating-point numbers, as data, so that one rule serves every width.

/// How the bits of a real float stand for a number: from the top, a sign, an exponent and a mantissa.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FloatFormat {
    /// Without a sign, a negative number becomes NaN.
    pub has_sign: bool,
    /// The width of the exponent.
    pub exponent_bits: u32,
    /// The stored bits of the significand. With none there is no subnormal number, and so no zero either.
    pub mantissa_bits: u32,
    /// The exponent of 1.
    pub bias: i32,
    /// What is no finite number.
    pub specials: Specials,
}

/// Which encodings of a format are no finite number. What overflows becomes the first of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Specials {
    /// The greatest exponent holds the infinities and the NaNs.
    Ieee,
    /// The greatest magnitude is NaN.
    NanAtTop,
    /// What would be -0 is the only NaN.
    NanAtMinusZero,
    /// None. An overflow gives the largest number, and a NaN gives -0.
    Absent,
}

impl FloatFormat {
    /// The bit above the magnitude.
    pub const fn sign_bit(self) -> u64 {
        1 << (self.exponent_bits + self.mantissa_bits)
    }

    /// The encoding of the largest finite number.
    pub const fn largest(self) -> u64 {
        match self.specials {
            Specials::Ieee => self.sign_bit() - (1 << self.mantissa_bits) - 1,
            Specials::NanAtTop => self.sign_bit() - 2,
            Specials::NanAtMinusZero | Specials::Absent => self.sign_bit() - 1,
        }
    }

    /// The encoding that a positive number past the largest gets.
    pub const fn overflow(self) -> u64 {
        self.largest() + !matches!(self.specials, Specials::Absent) as u64
    }

    /// The encoding that a positive NaN gets.
    pub const fn nan(self) -> u64 {
        match self.specials {
            Specials::Ieee => self.overflow() | 1 << (self.mantissa_bits - 1),
            Specials::NanAtTop => self.overflow(),
            Specials::NanAtMinusZero | Specials::Absent => self.sign_bit(),
        }
    }

    /// The exponent of the least normal number.
    pub const fn least_exponent(self) -> i32 {
        (self.mantissa_bits > 0) as i32 - self.bias
    }

    /// The number that the low bits stand for. A NaN keeps its sign and its payload, and so its place in the total order.
    pub fn decode(self, bits: u64) -> f64 {
        let (magnitude, is_negative) = (bits & (self.sign_bit() - 1), self.has_sign && bits & self.sign_bit() != 0);
        let (unit, exponent) = (1 << self.mantissa_bits, (magnitude >> self.mantissa_bits) as i32 - self.bias);
        let fraction = (magnitude % unit) << (52 - self.mantissa_bits);
        let value = match self.specials {
            Specials::Ieee if magnitude > self.largest() => f64::from_bits(f64::INFINITY.to_bits() | fraction),
            Specials::NanAtTop if magnitude > self.largest() => f64::NAN,
            Specials::NanAtMinusZero if magnitude == 0 && is_negative => f64::NAN,
            _ if exponent < self.least_exponent() => magnitude as f64 / unit as f64 * power(self.least_exponent()),
            _ => f64::from_bits(power(exponent).to_bits() | fraction),
        };
        value.copysign(if is_negative { -1.0 } else { 1.0 })
    }

    /// The encoding of the nearest number, or of the one with an even significand at a tie.
    pub fn encode(self, value: f64) -> u64 {
        if value.is_nan() || !self.has_sign && value < 0.0 || self.mantissa_bits == 0 && value == 0.0 {
            return self.nan() | self.sign_of(value);
        }
        let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).clamp(self.least_exponent(), 1023);
        let unit = 1_u64 << self.mantissa_bits;
        // The significand holds the leading one, and may carry into the exponent.
        let significand = (value.abs() / power(exponent) * unit as f64).round_ties_even() as u64;
        let start = ((exponent + self.bias) as u64) << self.mantissa_bits;
        match start.saturating_add(significand).saturating_sub(unit).min(self.overflow()) {
            0 if self.specials == Specials::NanAtMinusZero => 0,
            magnitude => magnitude | self.sign_of(value),
        }
    }

    fn sign_of(self, value: f64) -> u64 {
        if self.has_sign && value.is_sign_negative() { self.sign_bit() } else { 0 }
    }
}

/// A normal power of two.
fn power(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

#[cfg(test)]
mod tests {
    use strum::VariantArray;

    use crate::ElementType::{self, *};

    #[test]
    fn the_ranges_are_those_of_ml_dtypes() {
        let ranges = [
            (F4e2m1fn, 0.5, 6.0),
            (F6e2m3fn, 0.125, 7.5),
            (F6e3m2fn, 0.0625, 28.0),
            (F8e3m4, 0.015625, 15.5),
            (F8e4m3, 2_f64.powi(-9), 240.0),
            (F8e4m3b11fnuz, 2_f64.powi(-13), 30.0),
            (F8e4m3fn, 2_f64.powi(-9), 448.0),
            (F8e4m3fnuz, 2_f64.powi(-10), 240.0),
            (F8e5m2, 2_f64.powi(-16), 57344.0),
            (F8e5m2fnuz, 2_f64.powi(-17), 57344.0),
            (F8e5m3fnu, 2_f64.powi(-17), 114688.0),
            (F8e8m0fnu, 2_f64.powi(-126), 2_f64.powi(127)),
            (F64, 5e-324, f64::MAX),
        ];
        for (element, second, largest) in ranges {
            let format = element.format().unwrap();
            assert_eq!([1, format.largest()].map(|bits| format.decode(bits)), [second, largest], "{element}");
        }
    }

    #[test]
    fn what_is_out_of_range_is_encoded_as_in_ml_dtypes() {
        let values = [f64::NAN, f64::INFINITY, -1e300, 0.0, -0.0, -1.0, 1e-300, -1e-300];
        let codes = [
            (F4e2m1fn, [0x08, 0x07, 0x0f, 0x00, 0x08, 0x0a, 0x00, 0x08]),
            (F8e4m3fn, [0x7f, 0x7f, 0xff, 0x00, 0x80, 0xb8, 0x00, 0x80]),
            (F8e4m3fnuz, [0x80, 0x80, 0x80, 0x00, 0x00, 0xc0, 0x00, 0x00]),
            (F8e5m2, [0x7e, 0x7c, 0xfc, 0x00, 0x80, 0xbc, 0x00, 0x80]),
            (F8e5m3fnu, [0xff, 0xff, 0xff, 0x00, 0x00, 0xff, 0x00, 0xff]),
            (F8e8m0fnu, [0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0x00, 0xff]),
        ];
        for (element, codes) in codes {
            assert_eq!(values.map(|value| element.format().unwrap().encode(value)), codes, "{element}");
        }
    }

    #[test]
    fn a_number_takes_the_nearest_encoding_and_a_tie_the_even_one() {
        for format in ElementType::VARIANTS.iter().filter(|it| it.bits() <= 16).filter_map(|it| it.format()) {
            for bits in 0..format.largest() {
                let (low, high) = (format.decode(bits), format.decode(bits + 1));
                let (tie, even) = (low.midpoint(high), if format.mantissa_bits == 0 { 1 } else { bits % 2 });
                let encoded = [low, tie.next_down(), tie, tie.next_up()].map(|value| format.encode(value));
                assert_eq!(encoded, [bits, bits, bits + even, bits + 1], "{format:?}");
            }
        }
    }
}
