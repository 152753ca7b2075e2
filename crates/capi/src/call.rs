//! Calling an executable on the host's memory.

use std::ffi::c_void;
use std::fmt::Display;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use hlolift::{ArrayShape, ElementType, Signature, TensorView};
use smallvec::SmallVec;

use crate::error::{Result, boundary, extent, required};
use crate::types::element_of;
use crate::{Code, Error, Executable, Type};

/// A call of up to this many arguments, and as many results, allocates nothing.
type List<T> = SmallVec<[T; 16]>;

/// A row-major array, aligned for its elements, that a call reads.
#[repr(C)]
pub struct Argument {
    /// The type of the elements.
    pub element: Type,
    /// The elements.
    pub data: *const c_void,
    /// The number of axes.
    pub rank: usize,
    /// The size of each axis. A scalar needs none.
    pub sizes: *const usize,
}

/// Memory, aligned for its elements, that a call writes a row-major result to.
#[repr(C)]
pub struct Output {
    /// The type of the elements.
    pub element: Type,
    /// The memory. It overlaps no argument and no other output, but may be that of an argument that is donated to it.
    pub data: *mut c_void,
    /// How many elements it has room for.
    pub capacity: usize,
    /// Unless NULL, this gets the size of each axis of the result.
    pub sizes: *mut usize,
}

/// Something that any thread, or a signal handler, can set to stop calls.
pub struct Flag(AtomicBool);

/// Makes a flag that is not set.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_flag_new() -> Box<Flag> {
    Box::new(Flag(AtomicBool::new(false)))
}

/// Sets or clears a flag, unless it is NULL.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_flag_set(flag: Option<&Flag>, value: bool) {
    if let Some(Flag(flag)) = flag {
        flag.store(value, Relaxed);
    }
}

/// Frees a flag, unless it is NULL.
#[unsafe(no_mangle)]
pub extern "C" fn hlolift_flag_free(flag: Option<Box<Flag>>) {
    drop(flag);
}

/// Calls a program. If `cancelled` is not NULL, a `while` loop stops once it is set.
/// After a failure, the outputs hold nothing of use.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn hlolift_run(
    executable: Option<&Executable>,
    arguments: *const Argument,
    argument_count: usize,
    outputs: *const Output,
    output_count: usize,
    cancelled: Option<&Flag>,
) -> Option<Box<Error>> {
    boundary(|| {
        let executable = &required(executable, "the executable")?.compiled;
        let arguments = extent(arguments, argument_count, "the list of arguments")?;
        let outputs = extent(outputs, output_count, "the list of outputs")?;
        // SAFETY: the host passes that many of each, and vouches for the memory that they describe.
        unsafe { run(executable, &*arguments, &*outputs, cancelled) }
    })
}

/// # Safety
/// The pointers in the arguments and the outputs are null, or lead to what their fields say.
unsafe fn run(
    executable: &hlolift::Executable,
    arguments: &[Argument],
    outputs: &[Output],
    cancelled: Option<&Flag>,
) -> Result {
    let (mut views, mut targets) = (List::new(), List::new());
    let mut in_use = SmallVec::<[*mut [u8]; 32]>::new();
    for (number, argument) in arguments.iter().enumerate() {
        let name = format_args!("argument {number}");
        let sizes = extent(argument.sizes, argument.rank, format_args!("the list of sizes of {name}"))?;
        // SAFETY: the caller vouches for the sizes.
        let sizes = unsafe { &*sizes };
        let count = sizes.iter().copied().fold(1, usize::saturating_mul);
        let (element, bytes) = memory(argument.element, argument.data, count, Code::Argument, name)?;
        if is_in_output(executable.signature(), number, (element, sizes), argument.data, outputs) {
            views.push(TensorView::in_output());
            continue;
        }
        in_use.push(bytes);
        // SAFETY: the caller vouches for the elements, and no output is made that overlaps them.
        let view = TensorView::from_bytes(element, sizes, unsafe { &*bytes });
        views.push(view.map_err(|error| Error::new(Code::Argument, format_args!("{name}: {error}")))?);
    }
    for (number, output) in outputs.iter().enumerate() {
        let name = format_args!("output {number}");
        let needed = executable.signature().results().get(number).and_then(|result| result.count());
        let count = output.capacity.min(needed.unwrap_or(usize::MAX));
        let (element, bytes) = memory(output.element, output.data, count, Code::Output, name)?;
        if in_use.iter().any(|&other| overlap(bytes, other)) {
            return Err(Error::new(Code::Output, format_args!("{name} overlaps an argument or another output")));
        }
        in_use.push(bytes);
        // SAFETY: the caller vouches for the memory, and nothing else in the call refers to it.
        let target = hlolift::Output::from_bytes(element, unsafe { &mut *bytes });
        targets.push(target.map_err(|error| Error::new(Code::Output, format_args!("{name}: {error}")))?);
    }

    match cancelled {
        Some(Flag(flag)) => executable.run_cancellable(&views, &mut targets, flag),
        None => executable.run_into(&views, &mut targets),
    }?;
    drop(views);
    for (output, target) in outputs.iter().zip(&targets).filter(|(output, _)| !output.sizes.is_null()) {
        // SAFETY: the caller vouches that there is room for the result's rank.
        unsafe { output.sizes.copy_from(target.sizes().as_ptr(), target.sizes().len()) };
    }
    Ok(())
}

/// Whether an argument has its parameter's shape, and the memory of the result that it is donated to.
fn is_in_output(
    signature: &Signature,
    number: usize,
    (element, sizes): (ElementType, &[usize]),
    data: *const c_void,
    outputs: &[Output],
) -> bool {
    signature.aliases().iter().filter(|alias| alias.parameter == number).any(|alias| {
        outputs.get(alias.result).is_some_and(|output| output.data.cast_const() == data)
            && signature.results()[alias.result] == ArrayShape::fixed(element, sizes)
    })
}

fn memory(
    element: Type,
    data: *const c_void,
    count: usize,
    code: Code,
    name: impl Display,
) -> Result<(ElementType, *mut [u8])> {
    let unknown = || Error::new(code, format_args!("{name} has the unknown type {element}"));
    let element = element_of(element).ok_or_else(unknown)?;
    Ok((element, extent(data.cast(), count.saturating_mul(element.bytes()), format_args!("the data of {name}"))?))
}

fn overlap(a: *mut [u8], b: *mut [u8]) -> bool {
    a.addr().max(b.addr()) < (a.addr().saturating_add(a.len())).min(b.addr().saturating_add(b.len()))
}
