//! Runs Rust closures in the place of generated code.

use std::ptr;
use std::sync::atomic::AtomicBool;

use hlolift_runtime::abi::{Context, Parallel, Routine, Slot, Status};
use hlolift_runtime::{Host, Invocation, Settings, Stop, Workspace};

/// The context of a running call.
#[derive(Clone, Copy)]
pub struct Running(pub *const Context);

type Body<'a> = &'a (dyn Fn(Running, i64, *mut u8) + Sync);

impl Running {
    /// Calls a routine with the struct that it takes.
    pub fn call<A>(self, routine: Routine, arguments: &mut A) -> Status {
        type Code<A> = extern "C" fn(*const Context, *mut A) -> Status;
        // SAFETY: each test passes the struct of its routine.
        (unsafe { std::mem::transmute::<*const u8, Code<A>>(routine.address()) })(self.0, arguments)
    }

    /// Runs `body(running, task, scratch)` as a parallel loop.
    pub fn parallel(self, tasks: i64, scratch_bytes: i64, body: Body) -> Status {
        unsafe extern "C" fn task(context: *const Context, arena: *mut u8, task: i64, scratch: *mut u8) {
            // SAFETY: the body stands in for the arena.
            (unsafe { *arena.cast::<Body>() })(Running(context), task, scratch)
        }
        self.call(Routine::Parallel, &mut Parallel { task, arena: &raw const body as _, tasks, scratch_bytes })
    }
}

pub fn with_threads(threads: usize) -> Workspace {
    Workspace::new(Settings { threads, ..Settings::default() })
}

/// Runs `program(running, arena)`.
pub fn run_with<F: FnMut(Running, *mut u8) -> Status>(
    workspace: &mut Workspace,
    arena_bytes: usize,
    cancelled: Option<&AtomicBool>,
    host: &mut dyn Host,
    mut program: F,
) -> Result<(), Stop> {
    unsafe extern "C" fn entry<F: FnMut(Running, *mut u8) -> Status>(
        context: *const Context,
        arena: *mut u8,
    ) -> Status {
        // SAFETY: the closure is the only argument.
        (unsafe { &mut *(*(*context).arguments).data.cast::<F>() })(Running(context), arena)
    }
    let arguments = &[Slot { data: (&raw mut program).cast(), sizes: ptr::null_mut() }];
    // SAFETY: the entry expects just this argument.
    unsafe {
        workspace.run(Invocation {
            entry: entry::<F>,
            arena_bytes,
            most_threads: usize::MAX,
            arguments,
            results: &[],
            cancelled,
            host,
        })
    }
}

pub fn run(workspace: &mut Workspace, mut program: impl FnMut(Running) -> Status) -> Result<(), Stop> {
    run_with(workspace, 0, None, &mut (), |running, _| program(running))
}
