//! `XLA_FFI_Api`: what a handler may ask of its caller. Versions 0.3 to 0.6 of `c_api.h` agree on these.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::{Arc, Condvar, LazyLock, Mutex, PoisonError};

use crate::abi::{Function, Handle, Header, Pair, destructor, fallible, query, total};
use crate::error::{Code, Error};
use crate::lock;

const MINOR_VERSION: c_int = 6;

#[repr(C)]
pub struct Api {
    header: Header,
    version: Pair<Header, [c_int; 2]>,
    /// Null: it is for handlers that are linked into XLA.
    internal: usize,
    functions: [Function; 21],
}

/// `XLA_FFI_Future`: how a handler that goes on in the background says that it has ended.
#[derive(Default)]
pub struct Future {
    outcome: Mutex<Option<Result<(), Box<Error>>>>,
    ended: Condvar,
}

impl Future {
    pub fn wait(&self) -> Result<(), Box<Error>> {
        let outcome = self.ended.wait_while(lock(&self.outcome), |outcome| outcome.is_none());
        outcome.unwrap_or_else(PoisonError::into_inner).take().expect("it has ended")
    }

    fn end(&self, outcome: Result<(), Box<Error>>) {
        *lock(&self.outcome) = Some(outcome);
        self.ended.notify_one();
    }
}

/// An `XLA_FFI_Error` is one of the plugin's own.
pub static API: LazyLock<Api> = LazyLock::new(|| {
    unsafe extern "C" fn create_error(arguments: *mut c_void) -> Option<Box<Error>> {
        // SAFETY: the struct starts with a header and a C string.
        let message = unsafe { CStr::from_ptr((*arguments.cast::<Pair<Header, *const c_char>>()).1) };
        Some(Error::verbatim(Code::Internal, message.to_string_lossy()).into())
    }
    // Its declared size leaves the output out, so `total` would not write that.
    unsafe extern "C" fn create_future(arguments: *mut c_void) -> Option<Box<Error>> {
        // SAFETY: the struct is a header and room for the future.
        unsafe { (&raw mut (*arguments.cast::<Pair<Header, Box<Arc<Future>>>>()).1).write(Box::default()) };
        None
    }
    type Task = Pair<unsafe extern "C" fn(*mut c_void), *mut c_void>;
    // SAFETY: the handler passes a function and its argument.
    let run_at_once = |Pair(_, Pair(task, data)): Pair<usize, Task>| unsafe { task(data) };
    // SAFETY: the handler passes room for the number.
    let count_threads = |Pair(_, count): Pair<usize, *mut i64>| unsafe { count.write(1) };
    // The waiting thread frees a future, perhaps before the one that ends it has returned.
    let end = |future: Handle<Arc<Future>>, outcome| Arc::clone(&future).end(outcome);

    let mut functions = [fallible(|()| Err::<(), _>(Error::unsupported("this function of XLA's FFI"))); 21];
    let entries = [
        (0, "Error_Create", create_error as Function),
        (1, "Error_GetDetails", query(|error: &Error| Pair(error.text().as_ptr(), error.code()))),
        (2, "Error_Destroy", destructor::<Error>()),
        (11, "ThreadPool_Schedule", total(run_at_once)),
        (12, "ThreadPool_NumThreads", total(count_threads)),
        (13, "Future_Create", create_future),
        (14, "Future_SetAvailable", total(move |future| end(future, Ok(())))),
        (15, "Future_SetError", total(move |Pair(future, error)| end(future, Err(error)))),
    ];
    entries.into_iter().for_each(|(position, _, function)| functions[position] = function);
    let version = Pair(Header::of::<Pair<Header, [c_int; 2]>>(), [0, MINOR_VERSION]);
    Api { header: Header::of::<Api>(), version, internal: 0, functions }
});
