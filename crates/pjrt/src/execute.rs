//! Calls. One is over when its function returns, so its error is raised where it was made.

use std::ffi::{c_int, c_void};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use hlolift::{Control, Output, TensorView};
use itertools::Itertools;
use smallvec::SmallVec;

use crate::abi::{Given, Handle, Header, elements};
use crate::binding::Callbacks;
use crate::buffer::{Buffer, Form};
use crate::client::Device;
use crate::compiled::Length;
use crate::error::{Code, Error, Result};
use crate::event::Event;
use crate::executable::{Executable, Loaded};
use crate::port::Port;
use crate::storage::Storage;
use crate::{host, lock};

type List<T> = SmallVec<[T; 8]>;

/// `PJRT_ExecuteContext`. jaxlib makes one for each call, and adds its Python functions.
#[derive(Default)]
pub struct Context(std::sync::Mutex<Callbacks>);

/// jaxlib's `FfiLoadedHostCallbacks`, which is the only data that it ever adds.
#[repr(C)]
struct Functions {
    start: *const *mut c_void,
    count: u32,
}

#[repr(C)]
pub struct UserData {
    context: Handle<Context>,
    type_id: i64,
    functions: Handle<Functions>,
}

pub fn add_user_data(UserData { context, functions, .. }: UserData) {
    // SAFETY: jaxlib keeps the functions alive until the call is over, and they are what the host takes.
    *lock(&context.0) = unsafe { Callbacks::new(elements(functions.start, functions.count as usize).into()) };
}

/// The start of `PJRT_ExecuteOptions`.
#[repr(C)]
struct Options {
    header: Header,
    /// The callbacks of `send` and `recv`, and their counts.
    channels: [usize; 4],
    launch: c_int,
    undonated: Given<usize>,
    context: Option<Handle<Context>>,
}

#[repr(C)]
pub struct Execution {
    loaded: Handle<Loaded>,
    options: Handle<Options>,
    /// A list for each device.
    arguments: *const *const Handle<Buffer>,
    device_count: usize,
    argument_count: usize,
    /// Room for a list for each device.
    results: *const *mut Box<Buffer>,
    /// Null, or room for one for each device.
    events: *mut Box<Event>,
    /// Where a program of one device runs, if not where it was loaded.
    device: Option<&'static Device>,
}

/// An array that a program takes.
enum Argument<'a> {
    Shared(&'a Form, Arc<Storage>),
    /// It is in the memory of the result that takes its place.
    Donated,
}

pub fn execute(execution: Execution) -> Result {
    let Execution { loaded, options, device_count, argument_count, .. } = &execution;
    let executable = &*loaded.executable;
    let devices = execution.device.as_ref().map_or(&loaded.devices[..], std::slice::from_ref);
    let (wanted, given) = ([loaded.devices.len(), executable.parameters.ports.len()], [*device_count, *argument_count]);
    if loaded.is_deleted.load(Relaxed) {
        return Err(Error::invalid("the executable has been deleted"));
    }
    if wanted != given || devices.len() != loaded.devices.len() {
        let [wanted, given] =
            [wanted, given].map(|[devices, arrays]| format!("{arrays} arguments on {devices} devices"));
        return Err(Error::invalid(format_args!("`{}` takes {wanted}, but the call has {given}", executable.name)));
    }
    // SAFETY: the caller passes that many lists of that many buffers.
    let lists = unsafe { elements(execution.arguments, *device_count).iter().map(|&it| elements(it, *argument_count)) };
    let mut arguments = take_arguments(executable, &lists.collect::<List<_>>(), &options.undonated)?;
    let mut wholes = result_memory(executable, &mut arguments)?;
    let callbacks = options.context.as_ref().map(|context| std::mem::take(&mut *lock(&context.0))).unwrap_or_default();
    let outcome = run(executable, &arguments, &mut wholes, &callbacks)?;

    let mut results: SmallVec<[List<Box<Buffer>>; 1]> = devices.iter().map(|_| List::new()).collect();
    for (port, whole) in executable.results.ports.iter().zip(wholes) {
        port.split(whole, |device, storage| {
            let memory = devices[device].memories()[port.memory_kind];
            results[device].push(Buffer::new(port.shard.clone(), memory, outcome.clone().map(|()| storage)));
        })?;
    }
    for (device, results) in results.into_iter().enumerate() {
        // SAFETY: the caller passes room for each result of each device, and for the events if it wants them.
        unsafe {
            results
                .into_iter()
                .enumerate()
                .for_each(|(number, it)| (*execution.results.add(device)).add(number).write(it));
            if !execution.events.is_null() {
                execution.events.add(device).write(Event::ready());
            }
        }
    }
    Ok(())
}

/// Checks the buffers, gets the whole of each array among them, and then deletes those that are donated.
fn take_arguments<'a>(
    executable: &'a Executable,
    lists: &[&[Handle<Buffer>]],
    undonated: &[usize],
) -> Result<List<Argument<'a>>> {
    let arrays = || executable.parameters.ports.iter().enumerate().filter(|(_, port)| !port.is_token());
    let take = |(number, port): (usize, &'a Port)| {
        let shard = |device: usize| {
            let buffer = &lists[device][number];
            if buffer.form != port.shard {
                let (name, wanted, given) = (&executable.name, &port.shard, &buffer.form);
                return Err(Error::invalid(format_args!(
                    "argument {number} of `{name}` must be {wanted}, but it is {given}"
                )));
            }
            buffer.storage()
        };
        Ok(Argument::Shared(&port.whole, port.join(shard)?))
    };
    let arguments = arrays().map(take).collect::<Result<_>>()?;
    for (number, _) in arrays().filter(|(number, port)| port.is_donated && !undonated.contains(number)) {
        lists.iter().for_each(|list| list[number].donate());
    }
    Ok(arguments)
}

/// Memory for each result. It is that of a donated argument if nothing else refers to that, and otherwise new.
fn result_memory(executable: &Executable, arguments: &mut [Argument]) -> Result<List<Storage>> {
    let mut aliases = executable.aliases.iter();
    let memory = |port: &Port| {
        if let Some(&Some(parameter)) = if port.is_token() { None } else { aliases.next() }
            && let Argument::Shared(form, storage) = std::mem::replace(&mut arguments[parameter], Argument::Donated)
        {
            match Arc::try_unwrap(storage) {
                Ok(storage) if storage.is_owned() => return Ok(storage),
                shared => arguments[parameter] = Argument::Shared(form, shared.map_or_else(|it| it, Arc::new)),
            }
        }
        Storage::new(port.whole.bytes())
    };
    executable.results.ports.iter().map(memory).collect()
}

/// The inner error says that the call was interrupted. The host raises that itself, so only the results carry it.
fn run(
    executable: &Executable,
    arguments: &[Argument],
    wholes: &mut [Storage],
    callbacks: &Callbacks,
) -> Result<Result> {
    let views: List<_> = arguments.iter().map(Argument::view).try_collect()?;
    let arrays = executable.results.ports.iter().zip(wholes).filter_map(|(port, it)| Some((port.whole.element?, it)));
    let mut outputs: List<_> = arrays.map(|(element, it)| Output::from_bytes(element, it.bytes_mut())).try_collect()?;
    let (compiled, control) = (&executable.compiled, Control::new().context(callbacks));
    if compiled.length != Length::Unbounded {
        return Ok(Ok(compiled.executable.run_with(&views, &mut outputs, control)?));
    }
    let mut outcome = Ok(());
    let mut call =
        |flag: &AtomicBool| outcome = compiled.executable.run_with(&views, &mut outputs, control.cancelled(flag));
    match host().supervise(&mut call) {
        Ending::Interrupted => Ok(Err(Error::new(Code::Cancelled, "the call that gave this array was interrupted"))),
        Ending::Finished => Ok(Ok(outcome?)),
    }
}

/// How a supervised call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// It returned by itself.
    Finished,
    /// The host has cancelled it, or never made it, and will tell its user why.
    Interrupted,
}

impl Argument<'_> {
    fn view(&self) -> hlolift::Result<TensorView<'_>> {
        match self {
            Self::Shared(Form { element: Some(element), sizes, .. }, storage) => {
                TensorView::from_bytes(*element, sizes, storage.bytes())
            }
            Self::Shared(..) => unreachable!("tokens are left out"),
            Self::Donated => Ok(TensorView::in_output()),
        }
    }
}
