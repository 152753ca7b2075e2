//! The memory that a program runs in, and the way into it.

use std::cell::{Cell, RefCell};
use std::error::Error;
use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;

use hlolift_math::Cpu;

use crate::abi::{Context, Entry, FAILURE_VALUES, Slot, Status, status};
use crate::call::{Call, Exclusive};
use crate::memory::Block;
use crate::pool::{MAX_THREADS, default_threads};

/// An error from a function of the host.
pub type HostError = Box<dyn Error + Send + Sync>;

/// How a [`Workspace`] runs programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The highest level that routines use. It is capped to the machine's.
    pub cpu: Cpu,
    /// How many threads share a large kernel, the calling one included. With 0 or 1 no thread is started.
    pub threads: usize,
    /// The most bytes that the arena, the slots, the tasks' scratch and growable results may hold together.
    pub memory_limit: usize,
    /// For tests: makes the arena, the slots and the scratch [`Block::guarded`], anew in each call.
    pub guard_pages: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { cpu: Cpu::detect(), threads: default_threads(), memory_limit: usize::MAX, guard_pages: false }
    }
}

/// What a running program asks of its caller. Both methods run on the calling thread, and may panic.
pub trait Host {
    /// Finds room for `bytes` of the dynamic result `index`, aligned for its elements and valid until the program
    /// returns. A fixed buffer gives `None` if it is too short, and a growable one if the results together would
    /// be over `allowance`, which is what the memory limit leaves for them.
    fn reserve_result(&mut self, index: usize, bytes: usize, allowance: usize) -> Option<NonNull<u8>>;

    /// Runs entry `index` of the program's table of host calls.
    ///
    /// # Safety
    /// `arrays` points to the data pointer of each flattened operand and then of each result, with the entry's shapes.
    unsafe fn call(&mut self, index: usize, arrays: *const *mut u8) -> Result<(), HostError>;
}

/// The host of a program that has static results and no host calls.
impl Host for () {
    fn reserve_result(&mut self, _: usize, _: usize, _: usize) -> Option<NonNull<u8>> {
        None
    }

    unsafe fn call(&mut self, index: usize, _: *const *mut u8) -> Result<(), HostError> {
        Err(format!("the host has no function for call {index}").into())
    }
}

/// One call of a compiled program.
pub struct Invocation<'a> {
    /// The program.
    pub entry: Entry,
    /// The length of the arena that it asks for.
    pub arena_bytes: usize,
    /// The flattened arguments.
    pub arguments: &'a [Slot],
    /// The flattened results.
    pub results: &'a [Slot],
    /// A flag that another thread may set to stop the program.
    pub cancelled: Option<&'a AtomicBool>,
    /// The owner of dynamic results and host functions.
    pub host: &'a mut dyn Host,
}

/// Why a program did not finish.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    /// The cancel flag was set.
    #[error("the call was cancelled")]
    Cancelled,
    /// The system, the memory limit or the host's buffer refused memory.
    #[error("out of memory{}", .bytes.map(|bytes| format!(": no room for {bytes} bytes")).unwrap_or_default())]
    OutOfMemory {
        /// The refused request, unless a routine made it for its own use.
        bytes: Option<usize>,
    },
    /// A function of the host returned an error or panicked.
    #[error(transparent)]
    Host(HostError),
    /// A check in the program failed.
    #[error("check {index} of the program failed")]
    Failed {
        /// The entry of the program's table of failures.
        index: usize,
        /// The numbers for its message.
        values: Box<[i64; FAILURE_VALUES]>,
    },
}

/// The memory of one call at a time, of any program. It only grows, so a repeated call allocates nothing.
#[derive(Debug)]
pub struct Workspace {
    pub(crate) settings: Settings,
    pub(crate) budget: Budget,
    arena: Block,
    pub(crate) slots: Vec<Block>,
    /// One for each thread.
    pub(crate) scratch: Vec<Block>,
    /// What a routine has to say beyond its status.
    pub(crate) stop: Option<Stop>,
}

impl Default for Workspace {
    fn default() -> Self {
        Self::new(Settings::default())
    }
}

impl Workspace {
    /// Makes a workspace that holds no memory yet.
    pub fn new(settings: Settings) -> Self {
        Self {
            settings: Settings {
                cpu: settings.cpu.capped(),
                threads: settings.threads.clamp(1, MAX_THREADS),
                ..settings
            },
            budget: Budget { left: settings.memory_limit, guard_pages: settings.guard_pages },
            arena: Block::default(),
            slots: Vec::new(),
            scratch: Vec::new(),
            stop: None,
        }
    }

    /// The settings in force.
    pub fn settings(&self) -> Settings {
        self.settings
    }

    /// How many bytes it holds.
    pub fn bytes(&self) -> usize {
        self.settings.memory_limit - self.budget.left
    }

    /// Runs a program.
    ///
    /// # Safety
    /// The entry keeps the contract of [`abi`](crate::abi), and the rest of the invocation is what it was compiled for.
    #[inline]
    pub unsafe fn run(&mut self, invocation: Invocation) -> Result<(), Stop> {
        static NEVER: AtomicBool = AtomicBool::new(false);
        let Invocation { entry, arena_bytes, arguments, results, cancelled, host } = invocation;
        if self.settings.guard_pages {
            self.clear();
        }
        let arena = self.budget.fit(&mut self.arena, arena_bytes)?;
        let mut failure = [0; FAILURE_VALUES];
        let call = Call {
            context: Context {
                arguments: arguments.as_ptr(),
                results: results.as_ptr(),
                cancelled: cancelled.unwrap_or(&NEVER),
                failure: failure.as_mut_ptr(),
            },
            cpu: self.settings.cpu,
            threads: self.settings.threads,
            in_task: Cell::new(false),
            starved: AtomicBool::new(false),
            exclusive: RefCell::new(Exclusive { workspace: self, host }),
        };
        // SAFETY: the caller vouches for the entry, and a `Call` starts with its context.
        match unsafe { entry((&raw const call).cast(), arena) } {
            status::OK => Ok(()),
            status => Err(self.explain(status, &failure)),
        }
    }

    #[cold]
    fn clear(&mut self) {
        *self = Self::new(self.settings);
    }

    #[cold]
    fn explain(&mut self, status: Status, values: &[i64; FAILURE_VALUES]) -> Stop {
        self.stop.take().unwrap_or_else(|| match status {
            status::CANCELLED => Stop::Cancelled,
            status::OUT_OF_MEMORY => Stop::OutOfMemory { bytes: None },
            status::HOST_ERROR => Stop::Host("a function of the host failed".into()),
            _ => Stop::Failed { index: (status - status::FAILED) as usize, values: Box::new(*values) },
        })
    }
}

/// Allocates within the memory limit.
#[derive(Debug)]
pub(crate) struct Budget {
    pub left: usize,
    guard_pages: bool,
}

impl Budget {
    /// Makes `block` at least `bytes` long. If it is not already, it moves and its contents are lost.
    #[inline]
    pub fn fit(&mut self, block: &mut Block, bytes: usize) -> Result<*mut u8, Stop> {
        if bytes > block.bytes() {
            self.replace(block, bytes)?;
        }
        Ok(block.data())
    }

    #[cold]
    fn replace(&mut self, block: &mut Block, bytes: usize) -> Result<(), Stop> {
        self.left += std::mem::take(block).bytes();
        let allocate = || if self.guard_pages { Block::guarded(bytes, 64) } else { Block::new(bytes) };
        *block = (bytes <= self.left).then(allocate).flatten().ok_or(Stop::OutOfMemory { bytes: Some(bytes) })?;
        self.left -= bytes;
        Ok(())
    }
}
