//! The symbol and the address of each routine.
//!
//! An ahead-of-time object names only the symbols that it calls, so the linker drops the other routines.

use crate::abi::Routine;
use crate::math::{self, Form};
use crate::{call, order};

impl Routine {
    /// The unmangled name under which this crate exports the routine.
    pub fn symbol(self) -> String {
        match self {
            Self::Scalar { function, number, fma: false } => format!("hlolift_{function}_{number}"),
            Self::Scalar { function, number, fma: true } => format!("hlolift_{function}_{number}_fma"),
            Self::Wide(function, number) => format!("hlolift_{function}_{number}_wide"),
            Self::Convert(conversion) => format!("hlolift_{conversion}"),
            Self::Fold(fold, number) => format!("hlolift_{fold}_{number}"),
            Self::Complex(function) => format!("hlolift_{function}_complex"),
            Self::Parallel => "hlolift_parallel".into(),
            Self::Reserve => "hlolift_reserve".into(),
            Self::ReserveResult => "hlolift_reserve_result".into(),
            Self::Copy => "hlolift_copy".into(),
            Self::Product(number) => format!("hlolift_product_{number}"),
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
        match self {
            Self::Parallel => call::hlolift_parallel as _,
            Self::Reserve => call::hlolift_reserve as _,
            Self::ReserveResult => call::hlolift_reserve_result as _,
            Self::Copy => call::hlolift_copy as _,
            Self::Host => call::hlolift_host as _,
            Self::Scalar { function, number, fma } => math::real_address(function, number, Form::Scalar { fma }),
            Self::Wide(function, number) => math::real_address(function, number, Form::Wide),
            Self::Convert(conversion) => crate::halves::address(conversion),
            Self::Fold(fold, number) => crate::folds::address(fold, number),
            Self::Complex(function) => math::complex_address(function),
            Self::Order32 => order::hlolift_order32 as _,
            Self::Order64 => order::hlolift_order64 as _,
            Self::Product(number) => crate::products::product(number),
            Self::Convolution(number) => crate::products::convolution(number),
            Self::Fft(number) => crate::fft::address(number),
            #[cfg(feature = "lapack")]
            Self::Lapack(routine, number) => crate::lapack::address(routine, number),
            #[cfg(not(feature = "lapack"))]
            Self::Lapack(..) => std::ptr::null(),
        }
    }
}
