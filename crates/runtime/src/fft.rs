//! The routines for Fourier transforms.

use hlolift_fft::Transform;

use crate::abi::{Context, Fft, Number, Status};
use crate::batch::{members, members_mut, share};
use crate::call::Call;
use crate::signature::{Code, code};

struct Request<'a>(&'a Fft);

// SAFETY: each task reads and writes its own members of the batch.
unsafe impl Sync for Request<'_> {}

unsafe fn transform<T: Transform>(context: *const Context, arguments: *const Fft) -> Status {
    // SAFETY: generated code passes its context and a filled struct.
    let (call, request) = unsafe { (Call::of(context), &Request(&*arguments)) };
    let (rank, inverse, real) = (request.0.rank as usize, request.0.inverse != 0, request.0.real != 0);
    let all = request.0.lengths.map(|length| length as usize);
    let (lengths, last) = (&all[..rank], all[rank - 1]);
    let rows: usize = lengths[..rank - 1].iter().product();
    let (points, half) = (rows * last, if last == 0 { 0 } else { rows * (last / 2 + 1) });
    share(call, request.0.batch as usize, points * (points | 1).ilog2() as usize, 0, move |_, range, _| {
        let Request(&Fft { input, output, .. }) = *request;
        let again = range.clone();
        // SAFETY: the arrays hold the whole batch, with these sizes.
        unsafe {
            match (real, inverse) {
                (false, _) => {
                    T::complex(lengths, inverse, members(input, points, range), members_mut(output, points, again))
                }
                (true, false) => T::real(lengths, members(input, points, range), members_mut(output, half, again)),
                (true, true) => {
                    T::inverse_real(lengths, members(input, half, range), members_mut(output, points, again))
                }
            }
        }
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hlolift_fft_c64(context: *const Context, arguments: *const Fft) -> Status {
    // SAFETY: the contract is the caller's.
    unsafe { transform::<f32>(context, arguments) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hlolift_fft_c128(context: *const Context, arguments: *const Fft) -> Status {
    // SAFETY: the contract is the caller's.
    unsafe { transform::<f64>(context, arguments) }
}

pub(crate) fn code(number: Number) -> Option<Code> {
    match number {
        Number::C64 => code!(hlolift_fft_c64, _, _),
        Number::C128 => code!(hlolift_fft_c128, _, _),
        Number::F32 | Number::F64 => None,
    }
}
