//! What generated code calls: threads, memory, math, products, sorting, LAPACK and FFT.
//!
//! This crate knows nothing of the compiler. [`abi`] is the contract between the two.
//!
//! No routine allocates. It borrows scratch with `Call::lend`, `Call::parallel` or `batch::share`, and has tables kept
//! with `Call::make_plan`. All of that belongs to the [`Workspace`], counts towards its limit, and may be refused.
//! What it will take, it also tells a [`demand::Tally`].

pub mod abi;
mod batch;
mod budget;
mod buffer;
mod call;
pub mod demand;
pub mod description;
mod fft;
mod float_mode;
#[cfg(feature = "lapack")]
mod lapack;
mod loans;
mod math;
mod memory;
mod order;
mod pool;
mod products;
mod random;
mod record;
mod routine;
mod services;
pub mod signature;
mod store;
mod workspace;

pub use budget::Shortage;
pub use buffer::Buffer;
pub use float_mode::{FloatMode, watch_subnormals};
pub use hlolift_math::{Cpu, InstructionSet};
pub use memory::Block;
pub use pool::{MAX_THREADS, default_threads};
pub use record::Record;
pub use workspace::{Host, HostError, Invocation, Settings, Stop, Workspace};
