//! Errors, which JAX raises as exceptions.

use std::any::Any;
use std::ffi::c_void;
use std::fmt::Display;

use hlolift::ErrorKind;

pub type Result<T = ()> = std::result::Result<T, Error>;

/// The values of `PJRT_Error_Code` that occur.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum Code {
    Cancelled = 1,
    InvalidArgument = 3,
    ResourceExhausted = 8,
    Unimplemented = 12,
    Internal = 13,
}

/// `PJRT_Error`.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct Error {
    methods: &'static Methods,
    code: Code,
    /// It ends in a zero byte, which the FFI needs.
    message: String,
}

/// `PJRT_Error_FunctionTable`.
#[derive(Debug)]
#[repr(C)]
struct Methods {
    bytes: usize,
    instance_bytes: usize,
    extensions: usize,
    destroy: extern "C" fn(Option<Box<Error>>),
    message: unsafe extern "C" fn(&Error, *mut *const u8, *mut usize),
    code: extern "C" fn(&Error) -> Code,
    for_each_payload: extern "C" fn(&Error, *const c_void, *mut c_void),
}

impl Error {
    pub fn new(code: Code, message: impl Display) -> Self {
        Self::verbatim(code, format_args!("hlolift: {message}"))
    }

    pub fn verbatim(code: Code, message: impl Display) -> Self {
        extern "C" fn destroy(_: Option<Box<Error>>) {}
        extern "C" fn for_each_payload(_: &Error, _: *const c_void, _: *mut c_void) {}
        unsafe extern "C" fn read_message(error: &Error, start: *mut *const u8, length: *mut usize) {
            // SAFETY: the caller passes room for both.
            unsafe { (*start, *length) = (error.text().as_ptr(), error.text().len()) };
        }
        static METHODS: Methods = Methods {
            bytes: size_of::<Methods>(),
            instance_bytes: size_of::<&Methods>(),
            extensions: 0,
            destroy,
            message: read_message,
            code: Error::code,
            for_each_payload,
        };
        Self { methods: &METHODS, code, message: format!("{message}\0") }
    }

    pub fn invalid(message: impl Display) -> Self {
        Self::new(Code::InvalidArgument, message)
    }

    pub fn unsupported(what: impl Display) -> Self {
        Self::new(Code::Unimplemented, format_args!("{what} is not supported"))
    }

    pub fn panicked(panic: &(dyn Any + Send)) -> Self {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Self::new(Code::Internal, format_args!("a bug made it panic: {}", text.unwrap_or("no message")))
    }

    pub extern "C" fn code(&self) -> Code {
        self.code
    }

    pub fn text(&self) -> &str {
        &self.message[..self.message.len() - 1]
    }
}

impl From<hlolift::Error> for Error {
    fn from(error: hlolift::Error) -> Self {
        let code = match error.kind() {
            ErrorKind::Unsupported => Code::Unimplemented,
            ErrorKind::OutOfMemory | ErrorKind::Limit => Code::ResourceExhausted,
            ErrorKind::Cancelled => Code::Cancelled,
            ErrorKind::Host | ErrorKind::Internal => Code::Internal,
            _ => Code::InvalidArgument,
        };
        Self::new(code, error)
    }
}

impl From<crate::CompileError> for Error {
    fn from(error: crate::CompileError) -> Self {
        match error {
            crate::CompileError::Program(error) => error.into(),
            crate::CompileError::CustomCall(message) => Self::new(Code::Unimplemented, message),
        }
    }
}
