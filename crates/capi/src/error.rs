//! Errors, and the checks that every function makes at the boundary.

use std::ffi::{CStr, CString, c_char};
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use hlolift::ErrorKind;

/// Why a function failed.
pub struct Error {
    code: Code,
    message: CString,
}

/// What went wrong. Later releases may add codes.
#[derive(Clone, Copy)]
#[repr(C)]
pub enum Code {
    /// There is no error.
    Ok,
    /// The program is wrong, or its instructions refuse the sizes that they got.
    Invalid,
    /// The program is valid HLO that hlolift does not run.
    Unsupported,
    /// The program or an array is over a limit.
    Limit,
    /// The arguments do not fit the signature.
    Argument,
    /// The outputs do not fit the results.
    Output,
    /// The system, or the memory limit, refused memory.
    OutOfMemory,
    /// The cancel flag was set.
    Cancelled,
    /// A pointer is null, an index is out of range, or text is not UTF-8.
    Usage,
    /// hlolift has a bug.
    Internal,
    /// A function of the host failed.
    Host,
}

pub(crate) type Result<T = ()> = std::result::Result<T, Error>;

impl Error {
    pub(crate) fn new(code: Code, message: impl Display) -> Self {
        Self { code, message: c_string(message) }
    }
}

impl From<hlolift::Error> for Error {
    fn from(error: hlolift::Error) -> Self {
        let code = match error.kind() {
            ErrorKind::Invalid => Code::Invalid,
            ErrorKind::Unsupported => Code::Unsupported,
            ErrorKind::Limit => Code::Limit,
            ErrorKind::Argument(_) => Code::Argument,
            ErrorKind::Output(_) => Code::Output,
            ErrorKind::OutOfMemory => Code::OutOfMemory,
            ErrorKind::Cancelled => Code::Cancelled,
            ErrorKind::Host => Code::Host,
            _ => Code::Internal,
        };
        Self::new(code, error)
    }
}

/// The code of an error, which is `HLOLIFT_CODE_OK` for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_error_code(error: Option<&Error>) -> Code {
    error.map_or(Code::Ok, |error| error.code)
}

/// The message of an error, in UTF-8. It lives as long as the error, and is empty for NULL.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_error_message(error: Option<&Error>) -> *const c_char {
    error.map_or(c"", |error| &error.message).as_ptr()
}

/// Frees an error, unless it is NULL.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_error_free(error: Option<Box<Error>>) {
    drop(error);
}

/// Runs the body of a function that can fail. A panic in it becomes an error.
pub(crate) fn boundary(body: impl FnOnce() -> Result) -> Option<Box<Error>> {
    let outcome = catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(Error::new(Code::Internal, format_args!("hlolift panicked: {}", text.unwrap_or("no message"))))
    });
    outcome.err().map(Box::new)
}

pub(crate) fn c_string(text: impl Display) -> CString {
    CString::new(text.to_string().replace('\0', "\\0")).unwrap_or_default()
}

pub(crate) fn required<T>(pointer: Option<T>, name: impl Display) -> Result<T> {
    pointer.ok_or_else(|| Error::new(Code::Usage, format_args!("{name} is NULL")))
}

/// The extent of a C array, which may be null if it is empty.
pub(crate) fn extent<T>(start: *const T, count: usize, name: impl Display) -> Result<*mut [T]> {
    let start = if count == 0 { std::ptr::dangling() } else { required((!start.is_null()).then_some(start), &name)? };
    if std::alloc::Layout::array::<T>(count).is_err() {
        return Err(Error::new(Code::Limit, format_args!("{name} is larger than any memory")));
    }
    Ok(std::ptr::slice_from_raw_parts_mut(start.cast_mut(), count))
}

pub(crate) fn utf8<'a>(bytes: &'a [u8], name: &str) -> Result<&'a str> {
    str::from_utf8(bytes).map_err(|error| Error::new(Code::Usage, format_args!("{name} is not UTF-8: {error}")))
}

/// # Safety
/// `text` is null, or ends in a zero byte.
pub(crate) unsafe fn string<'a>(text: *const c_char, name: &str) -> Result<&'a str> {
    required((!text.is_null()).then_some(()), name)?;
    // SAFETY: the caller vouches for it.
    utf8(unsafe { CStr::from_ptr(text) }.to_bytes(), name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_does_not_cross_the_boundary() {
        let error = boundary(|| panic!("a\0b")).unwrap();
        assert!(matches!(error.code, Code::Internal));
        assert_eq!(&*error.message, c"hlolift panicked: a\\0b");
    }
}
