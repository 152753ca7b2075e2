//! What generated code calls: threads, memory, wide math, products, sorting, LAPACK and FFT.
//!
//! This crate knows nothing of the compiler. [`abi`] is the contract between the two.

pub mod abi;
mod batch;
mod buffer;
mod call;
pub mod description;
mod fft;
mod folds;
mod halves;
#[cfg(feature = "lapack")]
mod lapack;
mod math;
mod memory;
mod order;
mod pool;
mod products;
mod routine;
mod streams;
mod workspace;

pub use buffer::Buffer;
pub use hlolift_math::Cpu;
pub use memory::Block;
pub use pool::{MAX_THREADS, default_threads};
pub use workspace::{Host, HostError, Invocation, Settings, Stop, Workspace};
