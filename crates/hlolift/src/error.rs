//! Why a program or a call was refused.

use std::fmt;

use hlolift_runtime::{HostError, Shortage};

use crate::{Location, ir};

/// The result of anything in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a program or a call was refused. It prints as `file:line:column: message`.
///
/// ```
/// use hlolift::{ErrorKind, Program};
///
/// let text = "ENTRY main {\n  x = f32[4] parameter(0)\n  y = f32[5] negate(x)\n}";
/// let error = Program::parse_named("flip.hlo", text).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Invalid);
/// assert!(error.to_string().starts_with("flip.hlo:3:"));
/// assert!(error.message().ends_with("negate gives f32[4], but the declared shape is f32[5]"));
/// ```
#[derive(Debug)]
pub struct Error(Box<Details>);

#[derive(Debug)]
struct Details {
    kind: ErrorKind,
    message: String,
    help: Option<String>,
    location: Option<Location>,
    cause: Option<HostError>,
}

/// What went wrong, for a host that reacts to it.
///
/// ```
/// let error = hlolift::compile("ENTRY main { x = opaque[] parameter(0) }").unwrap_err();
/// assert_eq!(error.kind(), hlolift::ErrorKind::Unsupported);
/// # Ok::<(), hlolift::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The program is wrong, or its instructions refuse the sizes that they got at the call.
    Invalid,
    /// The program is valid HLO that hlolift does not run.
    Unsupported,
    /// The program or an array is over one of the stated [limits](ir::limits).
    Limit,
    /// The arguments do not fit the signature.
    Argument(Mismatch),
    /// The outputs do not fit the signature.
    Output(Mismatch),
    /// Data does not fit the tensor that it is to become, or a tensor the type that it is read as.
    Tensor(Mismatch),
    /// The system, or [`Options::memory_limit`](crate::Options::memory_limit), refused memory.
    OutOfMemory,
    /// The host set the cancel flag.
    Cancelled,
    /// A custom call failed or panicked. Its error is this one's [`source`](std::error::Error::source).
    Host,
    /// hlolift has a bug.
    Internal,
}

/// How some arrays differ from what is expected of them.
///
/// ```
/// use hlolift::{ErrorKind, Mismatch, TensorView};
///
/// let executable = hlolift::compile("ENTRY main { x = f32[] parameter(0) }")?;
/// let error = executable.run(&[TensorView::scalar(&1.0_f64)]).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Argument(Mismatch::Element));
/// # Ok::<(), hlolift::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mismatch {
    /// There are too many arrays, or too few.
    Count,
    /// The element type differs.
    Element,
    /// The number of axes differs.
    Rank,
    /// A static size differs.
    Size,
    /// A dynamic size is over its bound.
    Bound,
    /// Two sizes of one name differ.
    Name,
    /// The memory holds the wrong number of elements.
    Length,
    /// The memory is not aligned, is not contiguous and row-major, or is read as `bool` and holds a byte above 1.
    Layout,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self(Box::new(Details { kind, message: message.to_string(), help: None, location: None, cause: None }))
    }

    pub(crate) fn out_of_memory(bytes: usize) -> Self {
        Self::new(ErrorKind::OutOfMemory, Shortage::System { bytes })
    }

    pub(crate) fn host(target: &str, cause: HostError) -> Self {
        let mut error = Self::new(ErrorKind::Host, format_args!("the custom call `{target}` failed: {cause}"));
        error.0.cause = Some(cause);
        error
    }

    pub(crate) fn at(mut self, location: Option<Location>) -> Self {
        self.0.location = location;
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause, without its place.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// What to try instead.
    ///
    /// ```
    /// let error = hlolift::compile("ENTRY main { x = f32[] parameter(0)  y = negat(x) }").unwrap_err();
    /// assert!(error.help().unwrap().contains("`negate`"));
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// The text at fault, if the program came from text.
    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = self.location() {
            write!(f, "{location}: ")?;
        }
        f.write_str(self.message())?;
        self.help().map_or(Ok(()), |help| write!(f, "\nhelp: {help}"))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.cause.as_deref()?)
    }
}

impl From<ir::Error> for Error {
    fn from(ir::Error { kind, message, help, .. }: ir::Error) -> Self {
        let kind = match kind {
            ir::ErrorKind::Invalid => ErrorKind::Invalid,
            ir::ErrorKind::Unsupported => ErrorKind::Unsupported,
            ir::ErrorKind::Limit => ErrorKind::Limit,
            ir::ErrorKind::OutOfMemory => ErrorKind::OutOfMemory,
            ir::ErrorKind::Cancelled => ErrorKind::Cancelled,
            _ => ErrorKind::Internal,
        };
        Self(Box::new(Details { kind, message, help, location: None, cause: None }))
    }
}
