//! The symbol, the signature and the address of each routine.
//!
//! An ahead-of-time object names only the symbols that it calls, so the linker drops the other routines.

use strum::VariantArray;

use crate::abi::{ComplexMath, Context, Lapack, Math, Matrices, Number, Routine, Status};
use crate::signature::{Code, Signature, code};
use crate::{math, order, random, services};

impl Routine {
    /// Every routine that has a [signature](Self::signature).
    pub fn all() -> impl Iterator<Item = Self> {
        use Routine::*;
        let mut all = vec![Parallel, Reserve, ReserveResult, Copy, RandomState, Mark, Order32, Order64, Host];
        all.extend(
            [[false, false], [false, true], [true, false], [true, true]].map(|are_signed| ByteProduct { are_signed }),
        );
        all.extend(ComplexMath::VARIANTS.iter().copied().map(Complex));
        for &number in Number::VARIANTS {
            all.extend([Fma, Product, Convolution, Fft].map(|routine| routine(number)));
            all.extend(self::Lapack::VARIANTS.iter().map(|&routine| Self::Lapack(routine, number)));
            for &function in Math::VARIANTS {
                all.extend([false, true].map(|fma| Scalar { function, number, fma }));
            }
        }
        all.into_iter().filter(|routine| routine.signature().is_some())
    }

    /// The unmangled name under which this crate exports the routine.
    pub fn symbol(self) -> String {
        match self {
            Self::Scalar { function, number, fma: false } => format!("hlolift_{function}_{number}"),
            Self::Scalar { function, number, fma: true } => format!("hlolift_{function}_{number}_fma"),
            Self::Fma(number) => format!("hlolift_fma_{number}"),
            Self::Complex(function) => format!("hlolift_{function}_complex"),
            Self::Parallel => "hlolift_parallel".into(),
            Self::Reserve => "hlolift_reserve".into(),
            Self::ReserveResult => "hlolift_reserve_result".into(),
            Self::RandomState => "hlolift_random_state".into(),
            Self::Mark => "hlolift_mark".into(),
            Self::Copy => "hlolift_copy".into(),
            Self::Product(number) => format!("hlolift_product_{number}"),
            Self::ByteProduct { are_signed } => {
                let [lhs, rhs] = are_signed.map(|is_signed| if is_signed { "s8" } else { "u8" });
                format!("hlolift_product_{lhs}_{rhs}")
            }
            Self::Convolution(number) => format!("hlolift_convolution_{number}"),
            Self::Order32 => "hlolift_order32".into(),
            Self::Order64 => "hlolift_order64".into(),
            Self::Fft(number) => format!("hlolift_fft_{number}"),
            Self::Lapack(routine, number) => format!("hlolift_{routine}_{number}"),
            Self::Host => "hlolift_host".into(),
        }
    }

    /// The routine's code. It is null if the routine does not take that number type, or if it is part of LAPACK and
    /// the `lapack` feature is off.
    pub fn address(self) -> *const u8 {
        self.code().map_or(std::ptr::null(), |code| code.address)
    }

    /// The parameters and the result of the function that [`Routine::address`] gives.
    pub fn signature(self) -> Option<Signature> {
        match self {
            // An object may call these whether or not its compiler has them.
            Self::Lapack(..) => {
                Some(Signature::of::<unsafe extern "C" fn(*const Context, *const Matrices) -> Status>())
            }
            _ => self.code().map(|code| code.signature),
        }
    }

    fn code(self) -> Option<Code> {
        match self {
            Self::Parallel => code!(services::hlolift_parallel, _, _),
            Self::Reserve => code!(services::hlolift_reserve, _, _),
            Self::ReserveResult => code!(services::hlolift_reserve_result, _, _),
            Self::RandomState => code!(random::hlolift_random_state, _, _),
            Self::Mark => code!(crate::record::hlolift_mark, _, _),
            Self::Copy => code!(services::hlolift_copy, _, _, _),
            Self::Host => code!(services::hlolift_host, _, _),
            Self::Scalar { function, number, fma } => math::real(function, number, fma),
            Self::Fma(number) => math::fma(number),
            Self::Complex(function) => math::complex(function),
            Self::Order32 => code!(order::hlolift_order32, _, _),
            Self::Order64 => code!(order::hlolift_order64, _, _),
            Self::Product(number) => crate::products::product(number),
            Self::ByteProduct { are_signed } => crate::products::byte_product(are_signed),
            Self::Convolution(number) => crate::products::convolution(number),
            Self::Fft(number) => crate::fft::code(number),
            #[cfg(feature = "lapack")]
            Self::Lapack(routine, number) => crate::lapack::code(routine, number),
            #[cfg(not(feature = "lapack"))]
            Self::Lapack(..) => None,
        }
    }
}
