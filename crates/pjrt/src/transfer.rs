//! Making buffers of the caller's memory, and the other way round.

use std::ffi::{c_int, c_void};
use std::ptr::NonNull;

use hlolift::ElementType;

use crate::abi::{Given, Handle, Pair};
use crate::buffer::{Buffer, Form};
use crate::client::{Client, Device, Memory};
use crate::element::Type;
use crate::error::{Error, Result};
use crate::event::Event;
use crate::layout::Layout;
use crate::storage::{ALIGNMENT, Storage};
use crate::strided::{self, Strides};

/// The value of `PJRT_HostBufferSemantics` by which the caller offers its memory for the buffer's whole life.
const IMMUTABLE_ZERO_COPY: c_int = 2;

#[repr(C)]
pub struct Upload {
    client: Handle<Client>,
    data: *mut u8,
    ty: Type,
    sizes: Given<usize>,
    strides: Given<isize>,
    semantics: c_int,
    device: Option<&'static Device>,
    memory: Option<&'static Memory>,
    layout: Option<Handle<Layout>>,
}

/// The event says when the caller may have its memory back.
pub fn upload(request: Upload) -> Result<Pair<Box<Event>, Box<Buffer>>> {
    let (form, memory) = (Form::new(request.ty, &request.sizes)?, Memory::choose(request.memory, request.device)?);
    Layout::require_row_major(request.layout.as_deref(), &form)?;
    let strides = match request.strides.len() {
        0 => Layout::strides(None, &form)?,
        count if count == form.sizes.len() => Strides::from_slice(&request.strides),
        _ => return Err(Error::invalid("an array needs a stride for each axis")),
    };
    // Programs may write to a NumPy array that they have passed, so no more is shared than XLA:CPU shares.
    let shared =
        shareable(request.data, &strides, &form, ALIGNMENT).filter(|_| request.semantics == IMMUTABLE_ZERO_COPY);
    // SAFETY: the caller passes an array of that form and those strides, and keeps it until the event ends.
    let (event, storage) = unsafe {
        match shared {
            Some(data) => {
                let (event, trigger) = Event::pending();
                (event, Storage::borrowed(data, form.bytes(), trigger))
            }
            None => (Event::ready(), gather(request.data, &strides, &form)?),
        }
    };
    Ok(Pair(event, Buffer::new(form, memory, Ok(storage.into()))))
}

/// A request for a buffer that shows the memory of a DLPack tensor. Its result is not its last field.
#[repr(C)]
pub struct View {
    client: Handle<Client>,
    data: *mut u8,
    sizes: Given<usize>,
    ty: Type,
    layout: Option<Handle<Layout>>,
    device: Option<&'static Device>,
    release: Option<unsafe extern "C" fn(*mut u8, *mut c_void)>,
    release_argument: *mut c_void,
    stream: isize,
}

/// Gives the memory of a [`View`] back when it is dropped.
struct Loan(View);

// SAFETY: the API lets any thread release the memory, and nothing else of the request is used again.
unsafe impl Send for Loan {}
// SAFETY: as above.
unsafe impl Sync for Loan {}

impl Drop for Loan {
    fn drop(&mut self) {
        if let Some(release) = self.0.release {
            // SAFETY: it is called once, with the arguments that came with it.
            unsafe { release(self.0.data, self.0.release_argument) }
        }
    }
}

/// What cannot be shown is copied, since jaxlib's own way to fall back on a copy is closed to plugins.
pub fn view(request: View, memory: Option<&'static Memory>) -> Result<Box<Buffer>> {
    let (form, memory) = (Form::new(request.ty, &request.sizes)?, Memory::choose(memory, request.device)?);
    let strides = Layout::strides(request.layout.as_deref(), &form)?;
    // SAFETY: the caller passes an array of that form and layout, and keeps it until it is released.
    let storage = unsafe {
        match shareable(request.data, &strides, &form, form.element_bytes()) {
            Some(data) => Storage::borrowed(data, form.bytes(), Loan(request)),
            None => gather(request.data, &strides, &form).inspect(|_| drop(Loan(request)))?,
        }
    };
    Ok(Buffer::new(form, memory, Ok(storage.into())))
}

/// The address of an array that a program can read where it is.
fn shareable(data: *mut u8, strides: &[isize], form: &Form, alignment: usize) -> Option<NonNull<u8>> {
    // Generated code may index by a `pred`, so it gets none that could change after their check.
    let is_safe = form.element.is_some_and(|element| element != ElementType::Pred);
    let is_dense = strided::agree(&form.sizes, strides, &strided::row_major(form.element_bytes(), &form.sizes));
    NonNull::new(data).filter(|_| is_safe && is_dense && data.addr().is_multiple_of(alignment))
}

/// # Safety
/// `data` leads to an array of that form and those strides.
unsafe fn gather(data: *const u8, strides: &[isize], form: &Form) -> Result<Storage> {
    let mut storage = Storage::new(form.bytes())?;
    let (to, dense) = (storage.bytes_mut(), strided::row_major(form.element_bytes(), &form.sizes));
    if !to.is_empty() {
        // SAFETY: the storage is new, and as large as the array.
        unsafe { strided::copy(form.element_bytes(), &form.sizes, (to.as_mut_ptr(), &dense), (data, strides)) };
    }
    form.element.inspect(|element| element.normalize(to));
    Ok(storage)
}

#[repr(C)]
pub struct Allocation {
    client: Handle<Client>,
    sizes: Given<usize>,
    ty: Type,
    layout: Option<Handle<Layout>>,
    device: Option<&'static Device>,
    memory: Option<&'static Memory>,
}

/// A buffer whose contents the caller does not care about. They are zeros.
pub fn allocate(request: Allocation) -> Result<Box<Buffer>> {
    let (form, memory) = (Form::new(request.ty, &request.sizes)?, Memory::choose(request.memory, request.device)?);
    Layout::require_row_major(request.layout.as_deref(), &form)?;
    let mut storage = Storage::new(form.bytes())?;
    storage.bytes_mut().fill(0);
    Ok(Buffer::new(form, memory, Ok(storage.into())))
}

#[repr(C)]
pub struct Download {
    buffer: Handle<Buffer>,
    layout: Option<Handle<Layout>>,
    /// Null asks only how much room is needed.
    destination: *mut u8,
}

/// Gives the room that the array takes, and an event unless only that was asked for.
pub fn download(request: Download, room: usize) -> Result<Pair<usize, Option<Box<Event>>>> {
    let Download { buffer, layout, destination } = request;
    let (form, needed) = (&buffer.form, buffer.form.bytes());
    if destination.is_null() {
        return Ok(Pair(needed, None));
    }
    let (storage, to, from) =
        (buffer.storage()?, Layout::strides(layout.as_deref(), form)?, Layout::strides(None, form)?);
    let last =
        form.sizes.iter().zip(&to).map(|(&size, &stride)| size.saturating_sub(1).saturating_mul(stride as usize));
    if needed > 0 {
        if last.fold(form.element_bytes(), usize::saturating_add) > room {
            return Err(Error::invalid(format_args!("{room} bytes are too few for a buffer of {needed}")));
        }
        // SAFETY: the caller passes that much room, and the last element is inside it.
        unsafe {
            strided::copy(form.element_bytes(), &form.sizes, (destination, &to), (storage.bytes().as_ptr(), &from))
        };
    }
    Ok(Pair(room, Some(Event::ready())))
}

#[repr(C)]
pub struct RawDownload {
    buffer: Handle<Buffer>,
    destination: *mut u8,
    offset: usize,
    length: usize,
}

pub fn download_raw(RawDownload { buffer, destination, offset, length }: RawDownload) -> Result<Box<Event>> {
    let storage = buffer.storage()?;
    let bytes = storage.bytes().get(offset..).and_then(|rest| rest.get(..length));
    let bytes = bytes.ok_or_else(|| Error::invalid(format_args!("the buffer has no {length} bytes at {offset}")))?;
    // SAFETY: the caller passes room for that many.
    unsafe { destination.copy_from_nonoverlapping(bytes.as_ptr(), length) };
    Ok(Event::ready())
}
