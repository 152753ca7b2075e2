//! hlolift as a [PJRT](https://openxla.org/xla/pjrt) plugin, which makes it a backend of JAX.
//!
//! The crate knows nothing of Python. The Python package links it, is its [`Host`], and hands jaxlib the table of
//! functions that [`api`] gives. `table.rs` lists those, and is the place to start reading.

mod abi;
mod binding;
mod buffer;
mod cache;
mod client;
mod compiled;
mod cost;
mod element;
mod error;
mod event;
mod executable;
mod execute;
mod ffi;
mod layout;
mod port;
mod proto;
mod settings;
mod storage;
mod strided;
mod table;
mod transfer;

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

pub use binding::{Callbacks, Tokens};
pub use cache::{cache_size, clear_cache, compile, compile_file, start_profile, stop_profile};
pub use compiled::{CompileError, Compiled, Length, Recipe};
pub use execute::Ending;
pub use ffi::Handler;
use hlolift::{Call, HostError};

// Sizes cross the boundary as 64-bit words, where they lie.
const _: () = assert!(size_of::<usize>() == size_of::<i64>());

/// The version of StableHLO that JAX is asked to send, unless its own is older.
pub const STABLEHLO_VERSION: [i64; 3] = [1, 27, 4];

/// What the plugin needs of the language that JAX runs in.
pub trait Host: Sync {
    /// Makes a call that may never end, at most once and on any thread, and sets its flag if the user interrupts it.
    fn supervise(&self, call: &mut (dyn FnMut(&AtomicBool) + Send)) -> Ending;

    /// The handler that `jax.ffi` has for a target on the CPU, if any. The error says why it cannot be called.
    fn handler(&self, target: &str) -> Result<Option<Handler>, String>;

    /// Runs a callback.
    ///
    /// # Safety
    /// `function` is one of the running call's [`Callbacks`].
    unsafe fn callback(&self, function: *mut c_void, tokens: &Tokens, call: &mut Call) -> Result<(), HostError>;
}

static HOST: OnceLock<&dyn Host> = OnceLock::new();

/// The plugin's `PJRT_Api`. A process has one host, which is the first that this is given.
pub fn api(host: &'static dyn Host) -> NonNull<c_void> {
    static API: OnceLock<table::Api> = OnceLock::new();
    HOST.get_or_init(|| host);
    NonNull::from(API.get_or_init(table::Api::new)).cast()
}

fn host() -> &'static dyn Host {
    *HOST.get().expect("the host has asked for the table")
}

/// No lock here guards a state that a panic could leave half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
