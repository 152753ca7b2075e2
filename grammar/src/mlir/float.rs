//! The bits of numbers in each floating-point format.

use super::Float;

/// What a format does with its largest exponent, and so with a number that is too large.
#[derive(Clone, Copy, PartialEq)]
enum Specials {
    /// Infinities and NaNs, as in IEEE 754.
    Ieee,
    /// No infinity; all ones is NaN.
    NanOfOnes,
    /// No infinity; what would be -0 is NaN.
    NanOfSign,
    /// Every pattern is a number.
    Finite,
}

/// The bits of the exponent and of the fraction, the exponent's bias, and the special values.
struct Format(u32, u32, i32, Specials);

impl Float {
    fn format(self) -> Format {
        match self {
            Self::F4E2M1Fn => Format(2, 1, 1, Specials::Finite),
            Self::F6E2M3Fn => Format(2, 3, 1, Specials::Finite),
            Self::F6E3M2Fn => Format(3, 2, 3, Specials::Finite),
            Self::F8E3M4 => Format(3, 4, 3, Specials::Ieee),
            Self::F8E4M3 => Format(4, 3, 7, Specials::Ieee),
            Self::F8E4M3Fn => Format(4, 3, 7, Specials::NanOfOnes),
            Self::F8E4M3Fnuz => Format(4, 3, 8, Specials::NanOfSign),
            Self::F8E4M3B11Fnuz => Format(4, 3, 11, Specials::NanOfSign),
            Self::F8E5M2 => Format(5, 2, 15, Specials::Ieee),
            Self::F8E5M2Fnuz => Format(5, 2, 16, Specials::NanOfSign),
            Self::F8E8M0Fnu => Format(8, 0, 127, Specials::NanOfOnes),
            Self::Bf16 => Format(8, 7, 127, Specials::Ieee),
            Self::F16 => Format(5, 10, 15, Specials::Ieee),
            Self::Tf32 => Format(8, 10, 127, Specials::Ieee),
            Self::F32 => Format(8, 23, 127, Specials::Ieee),
            Self::F64 => Format(11, 52, 1023, Specials::Ieee),
        }
    }

    pub(super) fn bits(self) -> u32 {
        let Format(exponent, fraction, ..) = self.format();
        u32::from(self != Self::F8E8M0Fnu) + exponent + fraction
    }

    pub(super) fn bytes(self) -> usize {
        self.bits().div_ceil(8).next_power_of_two() as usize
    }

    /// The number that some bits stand for.
    pub(super) fn decode(self, bits: u64) -> f64 {
        let Format(exponent_bits, fraction_bits, bias, specials) = self.format();
        let sign = 1 << (exponent_bits + fraction_bits);
        let (exponent, fraction) = ((bits % sign) >> fraction_bits, bits % (1 << fraction_bits));
        let magnitude = match specials {
            _ if self == Self::F64 => return f64::from_bits(bits),
            Specials::Ieee if exponent + 1 == 1 << exponent_bits && fraction == 0 => f64::INFINITY,
            Specials::Ieee if exponent + 1 == 1 << exponent_bits => f64::NAN,
            Specials::NanOfOnes if bits % sign == sign - 1 => f64::NAN,
            Specials::NanOfSign if bits == sign => f64::NAN,
            _ if exponent == 0 && self != Self::F8E8M0Fnu => fraction as f64 * power(1 - bias - fraction_bits as i32),
            _ => (fraction | 1 << fraction_bits) as f64 * power(exponent as i32 - bias - fraction_bits as i32),
        };
        if bits & sign == 0 { magnitude } else { -magnitude }
    }

    /// The bits of the number nearest to one that is not NaN, with ties to even.
    pub(super) fn encode(self, number: f64) -> u64 {
        let Format(exponent_bits, fraction_bits, bias, specials) = self.format();
        let sign = 1 << (exponent_bits + fraction_bits);
        // Without a fraction there are no subnormals, and the lowest exponent is one like the others.
        let lowest = i32::from(fraction_bits > 0) - bias;
        let exponent = ((number.abs().to_bits() >> 52) as i32 - 1023).clamp(lowest, 1 << (exponent_bits - 1));
        let magnitude = match self {
            Self::F64 => return number.to_bits(),
            Self::F8E8M0Fnu if number < 0.0 => return sign - 1,
            // The leading one of the significand adds 1 to the exponent, and a carry out of it adds another.
            _ => {
                let significand = (number.abs() * power(fraction_bits as i32 - exponent)).round_ties_even() as u64;
                let magnitude = significand.saturating_add(((exponent - lowest) as u64) << fraction_bits);
                magnitude.saturating_sub(u64::from(fraction_bits == 0))
            }
        };
        let magnitude = match specials {
            Specials::Ieee => magnitude.min(sign - (1 << fraction_bits)),
            Specials::NanOfOnes | Specials::Finite => magnitude.min(sign - 1),
            Specials::NanOfSign if magnitude == 0 || magnitude >= sign => return magnitude.min(sign),
            Specials::NanOfSign => magnitude,
        };
        if number.is_sign_negative() && self != Self::F8E8M0Fnu { sign | magnitude } else { magnitude }
    }
}

/// An exact power of two, in the normal range.
fn power(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

#[cfg(test)]
mod tests {
    use super::Float::*;

    #[test]
    fn every_number_keeps_its_bits_and_ties_go_to_even() {
        let small = [F4E2M1Fn, F6E2M3Fn, F6E3M2Fn, F8E3M4, F8E4M3, F8E4M3Fn, F8E4M3Fnuz, F8E4M3B11Fnuz, F8E5M2];
        for float in small.into_iter().chain([F8E5M2Fnuz, F8E8M0Fnu, Bf16, F16]) {
            for bits in (0..1 << float.bits()).filter(|&bits| !float.decode(bits).is_nan()) {
                let (number, next) = (float.decode(bits), float.decode(bits + 1));
                assert_eq!(float.encode(number), bits, "{number} as {float}");
                if number < next && next.is_finite() && number >= 0.0 && float != F8E8M0Fnu {
                    let tie = number.midpoint(next);
                    let around = [tie.next_down(), tie, tie.next_up()].map(|number| float.encode(number));
                    assert_eq!(around, [bits, bits + bits % 2, bits + 1], "{tie} as {float}");
                }
            }
        }
    }

    #[test]
    fn formats_have_their_published_ranges() {
        let largest = [
            (F4E2M1Fn, 0x7, 6.0),
            (F6E2M3Fn, 0x1f, 7.5),
            (F6E3M2Fn, 0x1f, 28.0),
            (F8E3M4, 0x6f, 15.5),
            (F8E4M3, 0x77, 240.0),
            (F8E4M3Fn, 0x7e, 448.0),
            (F8E4M3Fnuz, 0x7f, 240.0),
            (F8E4M3B11Fnuz, 0x7f, 30.0),
            (F8E5M2, 0x7b, 57344.0),
            (F8E5M2Fnuz, 0x7f, 57344.0),
            (F8E8M0Fnu, 0xfe, 2_f64.powi(127)),
            (F16, 0x7bff, 65504.0),
        ];
        for (float, bits, number) in largest {
            assert_eq!(float.decode(bits), number, "{float}");
            let saturates = float.bits() < 8;
            assert_eq!(float.encode(1e300), bits + u64::from(!saturates), "{float}");
        }
        for number in [0.1, -1e-45, 3.5e38, f64::INFINITY, 1e-320] {
            assert_eq!(F32.encode(number), u64::from((number as f32).to_bits()));
        }
    }
}
