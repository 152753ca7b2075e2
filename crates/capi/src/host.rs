//! Functions of the host that a program calls.

use std::ffi::{CStr, c_char, c_void};

use hlolift::HostError;
use smallvec::SmallVec;

use crate::error::{boundary, required, string};
use crate::options::change;
use crate::types::code_of;
use crate::{Argument, Error, Options, Output};

/// What a function of the host gets. Tuples are flattened, and tokens are left out.
#[repr(C)]
pub struct Call {
    /// The number that JAX gave a callback, or 0 for a custom call.
    pub index: usize,
    /// The instruction's `backend_config` as written. It does not end in a zero byte.
    pub config: *const c_char,
    /// Its length.
    pub config_length: usize,
    /// The operands.
    pub operands: *const Argument,
    /// Their number.
    pub operand_count: usize,
    /// The memory to fill, which starts as zeros. The sizes are set, and are only to be read.
    pub results: *const Output,
    /// Their number.
    pub result_count: usize,
}

/// A function of the host. It returns NULL, or a message that ends the call; that is copied, and not freed.
/// It runs on each thread that calls the executable, and inside a `shard_map` on that of each device.
pub type Function = Option<unsafe extern "C" fn(data: *mut c_void, call: *const Call) -> *const c_char>;

/// Registers a function as a `custom_call_target`. It gets `data`, which must outlive the executables.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hlolift_options_custom_call(
    options: Option<&mut Options>,
    target: *const c_char,
    function: Function,
    data: *mut c_void,
) -> Option<Box<Error>> {
    boundary(|| {
        // SAFETY: the host passes a C string.
        let target = unsafe { string(target, "the target") }?;
        let closure = Closure { function: required(function, "the function")?, data };
        change(options, |options| options.custom_call(target, move |call| closure.call(0, call)))
    })
}

/// Registers the function that stands in for JAX's Python callbacks. It gets `data`, which must outlive the executables.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hlolift_options_callback(
    options: Option<&mut Options>,
    function: Function,
    data: *mut c_void,
) -> Option<Box<Error>> {
    boundary(|| {
        let closure = Closure { function: required(function, "the function")?, data };
        change(options, |options| options.callback(move |index, call| closure.call(index, call)))
    })
}

struct Closure {
    function: unsafe extern "C" fn(*mut c_void, *const Call) -> *const c_char,
    data: *mut c_void,
}

// SAFETY: the header tells the host which threads run its function.
unsafe impl Send for Closure {}
// SAFETY: as above.
unsafe impl Sync for Closure {}

impl Closure {
    fn call(&self, index: usize, call: &mut hlolift::Call) -> Result<(), HostError> {
        let describe = |it: &hlolift::TensorView| Argument {
            element: code_of(it.element()),
            data: it.bytes().as_ptr().cast(),
            rank: it.sizes().len(),
            sizes: it.sizes().as_ptr(),
        };
        let config = call.config();
        call.with_bytes(|operands, results| {
            let operands: SmallVec<[_; 8]> = operands.iter().map(describe).collect();
            let describe = |it: &mut hlolift::RawResult| Output {
                element: code_of(it.element),
                data: it.bytes.as_mut_ptr().cast(),
                capacity: it.sizes.iter().product(),
                sizes: it.sizes.as_ptr().cast_mut(),
            };
            let results: SmallVec<[_; 8]> = results.iter_mut().map(describe).collect();
            let call = Call {
                index,
                config: config.as_ptr().cast(),
                config_length: config.len(),
                operands: operands.as_ptr(),
                operand_count: operands.len(),
                results: results.as_ptr(),
                result_count: results.len(),
            };
            // SAFETY: the host vouches for its function, which returns null or a C string.
            match unsafe { (self.function)(self.data, &call).as_ref().map(|message| CStr::from_ptr(message)) } {
                Some(message) => Err(message.to_string_lossy().into()),
                None => Ok(()),
            }
        })
    }
}
