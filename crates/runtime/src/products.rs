//! The routines for matrix products and convolutions.

use std::mem::offset_of;
use std::num::NonZeroU32;

use hlolift_products::{ByteProduct, Convolution, Element, InstructionSet, Machine, Need, Outcome, Product};

use crate::abi::{self, Context, Number, Status, status};
use crate::call::Call;
use crate::demand::{Place, Tally, Words};
use crate::signature::{Code, code};

pub(crate) fn outcome(status: Status) -> Outcome {
    NonZeroU32::new(status).map_or(Ok(()), Err)
}

impl Machine for Call<'_> {
    fn threads(&self) -> usize {
        Call::threads(self)
    }

    fn parallel(&self, tasks: usize, scratch_bytes: usize, body: &(dyn Fn(usize, *mut u8) + Sync)) -> Outcome {
        outcome(Call::parallel(self, tasks, scratch_bytes, &|_, task, scratch| body(task, scratch)))
    }

    fn lend(&self, bytes: usize, borrower: &mut dyn FnMut(*mut u8) -> Outcome) -> Outcome {
        Call::lend(self, bytes, borrower).unwrap_or(outcome(status::OUT_OF_MEMORY))
    }
}

impl Tally {
    fn product(&mut self, place: Place, need: Need) {
        let inside = self.lend(place, need.partials);
        self.share(inside, need.tasks, need.scratch);
    }

    /// Counts products of any strides, whose rows, columns and depth are at most these.
    pub(crate) fn products_within<T: Element>(&mut self, place: Place, sizes: [usize; 3]) {
        let need = T::need_within(sizes);
        self.product(place, need);
        self.product(place, Need { partials: 0, ..need });
    }
}

pub(crate) fn tally_product<T: Element>(
    tally: &mut Tally,
    place: Place,
    words: Words,
    set: InstructionSet,
) -> Option<()> {
    let sizes = [offset_of!(abi::Product, rows), offset_of!(abi::Product, columns), offset_of!(abi::Product, depth)];
    // SAFETY: the struct is made of sizes, strides and raw pointers.
    match unsafe { words.all() } {
        Some(product) => tally.product(place, T::product_need(&product, set)),
        None => tally.products_within::<T>(place, sizes.map(|offset| words.size(offset).unwrap_or(usize::MAX))),
    }
    Some(())
}

pub(crate) fn tally_byte_product(tally: &mut Tally, place: Place) -> Option<()> {
    tally.product(place, ByteProduct::NEED);
    Some(())
}

pub(crate) fn tally_convolution<T: Element>(
    tally: &mut Tally,
    place: Place,
    words: Words,
    set: InstructionSet,
) -> Option<()> {
    // SAFETY: the struct is made of sizes, strides and raw pointers.
    T::convolution_needs(&unsafe { words.all() }?, set, &mut |need| tally.product(place, need));
    Some(())
}

/// Exports a routine, and gives its address. The products crate declares the struct again, with typed
/// pointers and sizes but the same words, so nothing is copied.
macro_rules! export {
    ($symbol:literal, $arguments:ident, $typed:ty, $method:expr) => {{
        #[unsafe(export_name = $symbol)]
        unsafe extern "C" fn routine(context: *const Context, arguments: *const abi::$arguments) -> Status {
            const { assert!(size_of::<abi::$arguments>() == size_of::<$typed>()) };
            // SAFETY: generated code passes its context and a filled struct that describes its own buffers.
            let outcome = unsafe {
                let call = Call::of(context);
                $method(&*arguments.cast::<$typed>(), call.cpu, call)
            };
            outcome.map_or_else(NonZeroU32::get, |()| status::OK)
        }
        code!(routine, _, _)
    }};
}

pub(crate) fn product(number: Number) -> Option<Code> {
    match number {
        Number::F32 => export!("hlolift_product_f32", Product, Product<f32>, f32::multiply),
        Number::F64 => export!("hlolift_product_f64", Product, Product<f64>, f64::multiply),
        Number::C64 | Number::C128 => None,
    }
}

pub(crate) fn byte_product(are_signed: [bool; 2]) -> Option<Code> {
    match are_signed {
        [false, false] => export!("hlolift_product_u8_u8", Product, ByteProduct, ByteProduct::run::<false, false>),
        [false, true] => export!("hlolift_product_u8_s8", Product, ByteProduct, ByteProduct::run::<false, true>),
        [true, false] => export!("hlolift_product_s8_u8", Product, ByteProduct, ByteProduct::run::<true, false>),
        [true, true] => export!("hlolift_product_s8_s8", Product, ByteProduct, ByteProduct::run::<true, true>),
    }
}

pub(crate) fn convolution(number: Number) -> Option<Code> {
    match number {
        Number::F32 => export!("hlolift_convolution_f32", Convolution, Convolution<f32>, f32::convolve),
        Number::F64 => export!("hlolift_convolution_f64", Convolution, Convolution<f64>, f64::convolve),
        Number::C64 | Number::C128 => None,
    }
}
