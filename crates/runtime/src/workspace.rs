//! The memory that a program runs in, and the way into it.

use std::error::Error;
use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use hlolift_math::Cpu;

use crate::abi::{Context, Entry, FAILURE_VALUES, Slot, Status, status};
use crate::budget::{Budget, Shortage, make_room};
use crate::call::{Call, Lead};
use crate::loans::Loans;
use crate::memory::Block;
use crate::pool::{MAX_THREADS, default_threads};
use crate::store::Store;

/// An error from a function of the host.
pub type HostError = Box<dyn Error + Send + Sync>;

/// How a [`Workspace`] runs programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The highest level that routines use. It is capped to the machine's.
    pub cpu: Cpu,
    /// How many threads share a large kernel, the calling one included. With 0 or 1 no thread is started.
    pub threads: usize,
    /// The most bytes that the workspace and the results that the host allocates may hold together.
    pub memory_limit: usize,
    /// For tests: makes each block of the workspace [`Block::guarded`], anew in each call.
    pub guard_pages: bool,
    /// Whether a large block is aligned for huge pages, and the system is asked for those.
    pub huge_pages: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            cpu: Cpu::detect(),
            threads: default_threads(),
            memory_limit: usize::MAX,
            guard_pages: false,
            huge_pages: true,
        }
    }
}

/// What a running program asks of its caller. The methods run on the calling thread, and may panic.
pub trait Host {
    /// Finds room for `bytes` of the dynamic result `index`, aligned for its elements and valid until the program
    /// returns. A fixed buffer gives `None` if it is too short, and a growable one if `bytes` is over `allowance`,
    /// which is what the memory limit leaves. After `None` the runtime may ask again with more.
    fn reserve_result(&mut self, index: usize, bytes: usize, allowance: usize) -> Option<NonNull<u8>>;

    /// The bytes of the growable results of this call so far, which count towards the memory limit.
    fn result_bytes(&self) -> usize {
        0
    }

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
    /// A cap on the threads of the settings, as from [`threads_within`](crate::demand::threads_within).
    pub most_threads: usize,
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
    #[error(transparent)]
    OutOfMemory(#[from] Shortage),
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

/// All the memory of one call at a time, of any program. It is kept for the next, so a repeated call allocates nothing.
#[derive(Debug)]
pub struct Workspace {
    settings: Settings,
    budget: Budget,
    arena: Block,
    store: Store,
    /// The scratch memory of the calling thread, and then of each worker.
    loans: Vec<Loans>,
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
            budget: Budget::new(settings),
            arena: Block::default(),
            store: Store::default(),
            loans: Vec::new(),
        }
    }

    /// Makes the tables that list its blocks, with room for so many plans. Otherwise the first call does.
    #[cold]
    pub fn prepare(&mut self, plans: usize) -> Result<(), Shortage> {
        make_room(&mut self.loans, self.settings.threads)?;
        self.loans.resize_with(self.settings.threads, Loans::default);
        self.store.prepare(plans)
    }

    /// Takes the arena and the calling thread's loans at their full lengths, so that no block grows in a call.
    #[cold]
    pub fn reserve(&mut self, arena_bytes: usize, loans: &[usize], plans: usize) -> Result<(), Shortage> {
        self.prepare(plans)?;
        self.budget.fit(&mut self.arena, arena_bytes)?;
        self.loans[0].idle().zip(loans).try_for_each(|(mut block, &bytes)| self.budget.fit(&mut block, bytes))
    }

    /// The settings in force.
    pub fn settings(&self) -> Settings {
        self.settings
    }

    /// How many bytes it holds.
    pub fn bytes(&self) -> usize {
        self.budget.blocks()
    }

    /// Runs a program.
    ///
    /// # Safety
    /// The entry keeps the contract of [`abi`](crate::abi), and the rest of the invocation is what it was compiled for.
    #[inline]
    pub unsafe fn run(&mut self, invocation: Invocation) -> Result<(), Stop> {
        static NEVER: AtomicBool = AtomicBool::new(false);
        let Invocation { entry, arena_bytes, most_threads, arguments, results, cancelled, host } = invocation;
        if self.loans.is_empty() {
            self.prepare(0)?;
        }
        self.store.start_call();
        self.budget.set_results(host.result_bytes());
        if self.settings.guard_pages || self.budget.left().is_none() || arena_bytes > self.arena.bytes() {
            self.start_afresh(arena_bytes)?;
        }
        let mut values = [0; FAILURE_VALUES];
        let context = Context {
            arguments: arguments.as_ptr(),
            results: results.as_ptr(),
            cancelled: cancelled.unwrap_or(&NEVER),
            failure: values.as_mut_ptr(),
        };
        let workers = &self.loans[1..most_threads.clamp(1, self.loans.len())];
        let (shortage, lead) = (OnceLock::new(), Lead::new(workers, &mut self.store, host));
        let call = Call::leading(context, self.settings.cpu, &self.budget, &shortage, &self.loans[0], &lead);
        // SAFETY: the caller vouches for the entry, and a `Call` starts with its context.
        match unsafe { entry((&raw const call).cast(), self.arena.data()) } {
            status::OK => Ok(()),
            status => {
                let stop = explain(status, shortage.get(), lead.host_error.take(), &values);
                if status == status::OUT_OF_MEMORY {
                    // What it holds may be what keeps a smaller call from fitting.
                    self.release();
                }
                Err(stop)
            }
        }
    }

    #[cold]
    fn start_afresh(&mut self, arena_bytes: usize) -> Result<(), Shortage> {
        self.release();
        self.budget.fit(&mut self.arena, arena_bytes)?;
        self.budget.left().map(drop).ok_or_else(|| self.budget.shortage(0))
    }

    #[cold]
    fn release(&mut self) {
        self.budget.release(&mut self.arena);
        self.store.start_call();
        self.store.release_idle(&self.budget);
        self.loans.iter().for_each(|loans| loans.release_idle(&self.budget));
    }
}

#[cold]
fn explain(
    status: Status,
    shortage: Option<&Shortage>,
    host: Option<HostError>,
    values: &[i64; FAILURE_VALUES],
) -> Stop {
    match (status, shortage, host) {
        (_, _, Some(error)) => Stop::Host(error),
        (status::CANCELLED, ..) => Stop::Cancelled,
        (status::OUT_OF_MEMORY, shortage, _) => (*shortage.expect("a routine says why it got no memory")).into(),
        (status::HOST_ERROR, ..) => Stop::Host("a function of the host failed".into()),
        _ => Stop::Failed { index: (status - status::FAILED) as usize, values: Box::new(*values) },
    }
}
