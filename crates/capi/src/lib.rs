//! hlolift as a C library. `include/hlolift.h` declares it, and cbindgen writes that from these sources.
#![expect(clippy::missing_safety_doc, reason = "the header states the contract")]

mod call;
mod error;
mod executable;
mod host;
mod options;
mod types;

pub use call::*;
pub use error::*;
pub use executable::*;
pub use host::*;
pub use options::*;
pub use types::*;
