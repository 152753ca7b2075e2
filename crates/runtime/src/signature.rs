//! The signatures of routines as data, which is read from their Rust types. The code generator checks each call by it.

use crate::abi::{Context, Convolution, Fft, HostCall, Matrices, Order, Parallel, Product, Reserve, Status};

/// The type of a parameter or of a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the rest are named after their Rust types")]
pub enum Type {
    Context,
    Status,
    F32,
    F64,
    /// An `i64`.
    Word,
    /// A pointer to elements that the routine reads.
    Input,
    /// A pointer to elements that it writes.
    Output,
    /// A pointer to a struct of `bytes`, and how many words the caller fills.
    Struct {
        bytes: usize,
        fewest_words: usize,
        most_words: usize,
    },
}

/// What a routine takes and gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Signature {
    pub parameters: &'static [Type],
    pub result: Option<Type>,
}

impl Signature {
    pub(crate) fn of<F: Function>() -> Self {
        F::SIGNATURE
    }
}

/// A routine's function. Only [`code!`] makes one, so the signature is the function's own.
pub(crate) struct Code {
    pub address: *const u8,
    pub signature: Signature,
}

/// The [`Code`] of a function, given one token for each of its parameters.
macro_rules! code {
    ($function:path $(, $parameter:tt)*) => {
        Some($crate::signature::Function::code($function as unsafe extern "C" fn($(code!(@any $parameter)),*) -> _))
    };
    (@any $parameter:tt) => { _ };
}

pub(crate) use code;

pub(crate) trait Function {
    const SIGNATURE: Signature;

    fn code(self) -> Code;
}

macro_rules! functions {
    ($(($($parameter:ident),*)),*) => {$(
        impl<R: Returned, $($parameter: Passed),*> Function for unsafe extern "C" fn($($parameter),*) -> R {
            const SIGNATURE: Signature = Signature { parameters: &[$($parameter::TYPE),*], result: R::RESULT };

            fn code(self) -> Code {
                Code { address: self as _, signature: Self::SIGNATURE }
            }
        }
    )*};
}

functions!((A), (A, B), (A, B, C));

pub(crate) trait Passed {
    const TYPE: Type;
}

pub(crate) trait Returned {
    const RESULT: Option<Type>;
}

impl Returned for () {
    const RESULT: Option<Type> = None;
}

impl<T: Passed> Returned for T {
    const RESULT: Option<Type> = Some(T::TYPE);
}

macro_rules! passed {
    ($($($rust:ty),* => $type:expr;)*) => {
        $($(impl Passed for $rust {
            const TYPE: Type = $type;
        })*)*
    };
}

const fn whole<T>() -> Type {
    Type::Struct { bytes: size_of::<T>(), fewest_words: size_of::<T>() / 8, most_words: size_of::<T>() / 8 }
}

passed! {
    *const Context => Type::Context;
    Status => Type::Status;
    f32 => Type::F32;
    f64 => Type::F64;
    i64 => Type::Word;
    *const u8 => Type::Input;
    *mut u8, *mut hlolift_math::Complex64 => Type::Output;
    *const Parallel => whole::<Parallel>();
    *mut Reserve => whole::<Reserve>();
    *const Product => whole::<Product>();
    *const Convolution => whole::<Convolution>();
    *const Order => whole::<Order>();
    *const Fft => whole::<Fft>();
    // The batch and the flags, and at least an operand and a result.
    *const Matrices => Type::Struct { bytes: size_of::<Matrices>(), fewest_words: 8, most_words: size_of::<Matrices>() / 8 };
    *const HostCall => Type::Struct { bytes: size_of::<HostCall>(), fewest_words: 1, most_words: usize::MAX };
}
