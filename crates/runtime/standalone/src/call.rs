//! Checks a call against the description of its program, and makes it.

use std::borrow::Cow;
use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::atomic::AtomicBool;

use hlolift_runtime::abi::{Entry, Slot};
use hlolift_runtime::demand::threads_within;
use hlolift_runtime::description::{Description, Table, Text, VERSION};
use hlolift_runtime::{Cpu, FloatMode, Host, HostError, Invocation, Settings, Shortage, Stop, Workspace};

use crate::{Output, Status};

type Result<T = ()> = std::result::Result<T, (Status, String)>;

/// Where an empty array is when the host gives a null pointer for it.
const NOWHERE: NonNull<u8> = NonNull::<u128>::dangling().cast();

/// The memory of one call, which is kept for the next.
pub(crate) struct Frame {
    workspace: Workspace,
    /// The arguments, and then the results.
    slots: Vec<Slot>,
    /// The sizes of all the axes of the dynamic arguments.
    axes: Vec<i64>,
}

impl Frame {
    pub fn new(settings: Settings) -> Self {
        Self { workspace: Workspace::new(settings), slots: Vec::new(), axes: Vec::new() }
    }

    pub fn settings(&self) -> Settings {
        self.workspace.settings()
    }

    /// # Safety
    /// `entry` and `block` come from one object, and the three arrays hold what that lists.
    pub unsafe fn call(
        &mut self,
        entry: Entry,
        block: *const Description,
        arguments: *const *const c_void,
        sizes: *const i64,
        results: *const Output,
        cancelled: &AtomicBool,
    ) -> Result {
        // SAFETY: the description of every release starts with its version.
        if unsafe { block.cast::<[u8; 32]>().read() } != VERSION {
            return Err((
                Status::Incompatible,
                "the object is from another release of hlolift than its runtime".into(),
            ));
        }
        // SAFETY: the caller vouches for all of these.
        let (program, arguments, sizes, outputs) = unsafe {
            let (program, Description { arguments: listed, sizes: named, .. }) = (Program(block), *block);
            let (arguments, sizes) =
                (array(arguments, listed.within(block).len()), array(sizes, named.within(block).len()));
            (program, arguments, sizes, array(results, (*block).results))
        };
        program.check(self.workspace.settings().cpu, sizes)?;
        // Lent memory is not taken back, so no block in it may grow.
        if !self.settings().huge_pages && self.slots.is_empty() {
            let Description { arena_bytes, plans, .. } = *program.description();
            let reserved = self.workspace.reserve(arena_bytes, program.table(|it| it.loans), plans);
            reserved.map_err(|shortage| (Status::OutOfMemory, shortage.to_string()))?;
        }
        self.set_arguments(program, arguments, sizes)?;
        let slot = |output: &Output| Slot { data: or_nowhere(output.data).as_ptr(), sizes: output.sizes };
        self.slots.extend(outputs.iter().map(slot));

        let (arguments, results) = self.slots.split_at(arguments.len());
        let (arena_bytes, mut host) = (program.description().arena_bytes, Caller { program, outputs, shortage: None });
        let demand = program.table(|it| it.demand);
        let most_threads = threads_within(demand, self.workspace.settings().memory_limit);
        let invocation = Invocation {
            entry,
            arena_bytes,
            most_threads,
            arguments,
            results,
            cancelled: Some(cancelled),
            host: &mut host,
        };
        // SAFETY: the sizes are checked, and the host vouches for its arrays.
        let run = || unsafe { self.workspace.run(invocation) };
        FloatMode::flushing_if(program.description().flushes_subnormals == 1, run).map_err(|stop| match stop {
            Stop::Cancelled => (Status::Cancelled, stop.to_string()),
            Stop::OutOfMemory(Shortage::Limit { limit, .. }) if program.description().is_planned == 1 => {
                (Status::OutOfMemory, Shortage::Planned { needed: demand[0], limit }.to_string())
            }
            Stop::OutOfMemory(_) => (Status::OutOfMemory, host.shortage.unwrap_or_else(|| stop.to_string())),
            Stop::Host(_) => (Status::Refused, stop.to_string()),
            Stop::Failed { index, values } => {
                let message = program.text(program.table(|it| it.failures)[index]).into_owned();
                (Status::Refused, values.iter().fold(message, |text, value| text.replacen("{}", &value.to_string(), 1)))
            }
        })
    }

    fn set_arguments(&mut self, program: Program, data: &[*const c_void], sizes: &[i64]) -> Result {
        let arguments = program.table(|it| it.arguments);
        self.slots.clear();
        self.axes.clear();
        // The slots point into the axes, so those must not move.
        reserve(&mut self.axes, arguments.iter().map(|argument| program.table(|_| argument.axes).len()).sum())?;
        reserve(&mut self.slots, arguments.len() + program.description().results)?;
        for (number, (argument, &data)) in arguments.iter().zip(data).enumerate() {
            let (start, axes) = (self.axes.len(), program.table(|_| argument.axes));
            self.axes.extend(axes.iter().map(|&axis| if axis < 0 { sizes[!axis as usize] } else { axis }));
            let axes = &self.axes[start..];
            let bytes =
                axes.iter().fold(argument.element_bytes, |bytes, &size| bytes.saturating_mul(size.max(1) as usize));
            if bytes > program.description().most_bytes {
                return Err((Status::Refused, format!("argument {number} has the sizes {axes:?}, which is too large")));
            }
            let sizes = self.axes.as_mut_ptr().wrapping_add(start);
            self.slots.push(Slot { data: or_nowhere(data.cast_mut().cast()).as_ptr(), sizes });
        }
        Ok(())
    }
}

/// A description that this release wrote.
#[derive(Clone, Copy)]
struct Program(*const Description);

impl Program {
    fn description(self) -> &'static Description {
        // SAFETY: it is constant data of the host's executable.
        unsafe { &*self.0 }
    }

    fn table<T>(self, table: impl FnOnce(&Description) -> Table<T>) -> &'static [T] {
        // SAFETY: a call sees the tables of no other description.
        unsafe { table(self.description()).within(self.0) }
    }

    fn text(self, text: Text) -> Cow<'static, str> {
        String::from_utf8_lossy(self.table(|_| text))
    }

    fn check(self, cpu: Cpu, sizes: &[i64]) -> Result {
        if self.description().cpu > cpu as usize {
            let message = format!("the object is for a newer processor; compile it with `--cpu {cpu}` for this one");
            return Err((Status::Incompatible, message));
        }
        match self.table(|it| it.sizes).iter().zip(sizes).find(|(size, given)| !(0..=size.bound).contains(*given)) {
            None => Ok(()),
            Some((size, given)) => Err((
                Status::Refused,
                format!("{} must be from 0 to {}, but it is {given}", self.text(size.name), size.bound),
            )),
        }
    }
}

/// What a running program sees of its caller.
struct Caller<'a> {
    program: Program,
    outputs: &'a [Output],
    /// Why a result got no memory.
    shortage: Option<String>,
}

impl Host for Caller<'_> {
    fn reserve_result(&mut self, index: usize, bytes: usize, _: usize) -> Option<NonNull<u8>> {
        let Output { data, capacity_bytes, .. } = self.outputs[index];
        if bytes > capacity_bytes {
            self.shortage = Some(format!("result {index} takes {bytes} bytes, but its output has {capacity_bytes}"));
            return None;
        }
        Some(or_nowhere(data))
    }

    unsafe fn call(&mut self, index: usize, _: *const *mut u8) -> std::result::Result<(), HostError> {
        Err(self.program.text(self.program.table(|it| it.host_calls)[index]).into())
    }
}

fn reserve<T>(table: &mut Vec<T>, length: usize) -> Result {
    let shortage = Shortage::System { bytes: length * size_of::<T>() };
    table.try_reserve(length).map_err(|_| (Status::OutOfMemory, shortage.to_string()))
}

fn or_nowhere(data: *mut u8) -> NonNull<u8> {
    NonNull::new(data).unwrap_or(NOWHERE)
}

/// # Safety
/// There are `count` items at `start`, which may be null if there are none.
unsafe fn array<'a, T>(start: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller vouches for them.
    if count == 0 { &[] } else { unsafe { &*ptr::slice_from_raw_parts(start, count) } }
}
