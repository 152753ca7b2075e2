//! The shapes that PJRT's C functions share, and Rust functions dressed as those.
//!
//! Each C function takes one struct: a header, the inputs, and then the outputs. So most are a Rust function from a
//! `#[repr(C)]` input to a `#[repr(C)]` output. The types here stand for the pointers in those. Only C makes a
//! [`Handle`] or a [`Given`], and the contract of the API is why they are safe to read.

use std::ffi::{c_int, c_void};
use std::marker::PhantomData;
use std::mem::{self, ManuallyDrop, MaybeUninit, offset_of};
use std::ops::Deref;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::{self, NonNull};
use std::slice;

use crate::error::{Error, Result};

/// A slot of a table of functions. Those that return nothing in C ignore the null that this returns.
pub type Function = unsafe extern "C" fn(arguments: *mut c_void) -> Option<Box<Error>>;

/// What every struct starts with.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Header {
    pub bytes: usize,
    /// The address of the first extension, or 0.
    pub extensions: usize,
}

impl Header {
    pub const fn of<T>() -> Self {
        Self { bytes: size_of::<T>(), extensions: 0 }
    }
}

/// Two fields in a row.
#[repr(C)]
pub struct Pair<A, B>(pub A, pub B);

/// An object that the plugin has handed out, and that the caller keeps alive.
#[repr(transparent)]
pub struct Handle<T>(NonNull<T>);

impl<T> Deref for Handle<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the caller passes only objects that it has got from here and has not destroyed.
        unsafe { self.0.as_ref() }
    }
}

/// An array of the caller's, for the length of a call.
#[repr(C)]
pub struct Given<T>(*const T, usize);

impl<T> Deref for Given<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the caller passes that many elements.
        unsafe { elements(self.0, self.1) }
    }
}

/// # Safety
/// `start` leads to `count` elements that outlive `'a`. It may be null if there are none.
pub unsafe fn elements<'a, T>(start: *const T, count: usize) -> &'a [T] {
    // SAFETY: the caller vouches for it.
    if count == 0 { &[] } else { unsafe { slice::from_raw_parts(start, count) } }
}

/// An array that the caller may read for as long as it keeps the object that it asked about.
#[repr(C)]
pub struct Lent<T>(pub *const T, pub usize);

pub fn lend<T>(array: &(impl AsRef<[T]> + ?Sized)) -> Lent<T> {
    Lent(array.as_ref().as_ptr(), array.as_ref().len())
}

/// Like [`lend`], where the count comes first.
pub fn lend_counted<T>(array: &[T]) -> Pair<usize, *const T> {
    Pair(array.len(), array.as_ptr())
}

/// Bytes that the caller frees, with the function that it is given for that.
#[repr(C)]
#[expect(clippy::box_collection, reason = "the caller holds one thin pointer")]
pub struct Serialized(Lent<u8>, Box<Vec<u8>>, extern "C" fn(Box<Vec<u8>>));

impl From<Vec<u8>> for Serialized {
    fn from(bytes: Vec<u8>) -> Self {
        #[expect(clippy::box_collection, reason = "as above")]
        extern "C" fn free(_: Box<Vec<u8>>) {}
        Self(lend(&bytes), Box::new(bytes), free)
    }
}

/// A list of strings, as C wants one: their count, their starts and their lengths.
pub struct Strings {
    starts: Vec<usize>,
    lengths: Vec<usize>,
    _contents: Vec<Vec<u8>>,
}

impl Strings {
    pub fn lend(&self) -> Pair<Pair<usize, *const usize>, *const usize> {
        Pair(lend_counted(&self.starts), self.lengths.as_ptr())
    }
}

impl<S: Into<Vec<u8>>> FromIterator<S> for Strings {
    fn from_iter<I: IntoIterator<Item = S>>(strings: I) -> Self {
        let contents: Vec<Vec<u8>> = strings.into_iter().map(Into::into).collect();
        let (starts, lengths) = contents.iter().map(|it| (it.as_ptr().expose_provenance(), it.len())).unzip();
        Self { starts, lengths, _contents: contents }
    }
}

/// `PJRT_NamedValue`.
#[repr(C)]
pub struct Named {
    header: Header,
    name: Given<u8>,
    kind: c_int,
    value: Value,
    count: usize,
}

#[repr(C)]
union Value {
    integer: i64,
    integers: *const i64,
    float: f32,
}

// SAFETY: those that are kept point only to statics.
unsafe impl Send for Named {}
// SAFETY: as above.
unsafe impl Sync for Named {}

impl Named {
    const INTEGER: c_int = 1;
    const INTEGERS: c_int = 2;
    const FLOAT: c_int = 3;

    pub const fn integers(name: &'static str, values: &'static [i64]) -> Self {
        Self::new(name, Self::INTEGERS, Value { integers: values.as_ptr() }, values.len())
    }

    pub const fn float(name: &'static str, float: f32) -> Self {
        Self::new(name, Self::FLOAT, Value { float }, 1)
    }

    const fn new(name: &'static str, kind: c_int, value: Value, count: usize) -> Self {
        Self { header: Header::of::<Self>(), name: Given(name.as_ptr(), name.len()), kind, value, count }
    }

    /// Its value, if it is an integer of that name.
    pub fn integer(&self, name: &str) -> Option<i64> {
        if *self.name != *name.as_bytes() || self.kind != Self::INTEGER {
            return None;
        }
        // SAFETY: the kind says which field is set.
        Some(unsafe { self.value.integer })
    }
}

#[repr(C)]
struct Arguments<I, O> {
    header: Header,
    input: ManuallyDrop<I>,
    output: MaybeUninit<O>,
}

/// The C function whose struct is a [`Header`], an `I` and an `O`. If `I` owns something, the function takes it over.
///
/// The struct of an older caller may lack the end of `O`, which is then left out.
pub fn fallible<I, O>(function: impl Fn(I) -> Result<O> + Copy) -> Function {
    dress(function, PhantomData::<I>)
}

/// The function reads an `R` after the header, and writes its output after the `I` that this starts with.
fn dress<I, R, O, F: Fn(R) -> Result<O> + Copy>(_: F, _: PhantomData<I>) -> Function {
    unsafe extern "C" fn call<I, R, O, F: Fn(R) -> Result<O> + Copy>(arguments: *mut c_void) -> Option<Box<Error>> {
        const { assert!(size_of::<F>() == 0, "the function captures nothing") };
        let arguments = arguments.cast::<Arguments<I, O>>();
        // SAFETY: `F` has no bytes, and this is a copy of the value that `dress` got. The caller passes this struct.
        let (function, input) = unsafe { (mem::zeroed::<F>(), (&raw const (*arguments).input).cast::<R>().read()) };
        let outcome = catch_unwind(AssertUnwindSafe(|| function(input)));
        let output = match outcome.unwrap_or_else(|panic| Err(Error::panicked(&*panic))) {
            Ok(output) => ManuallyDrop::new(output),
            Err(error) => return Some(error.into()),
        };
        // SAFETY: no more is written than the header says that there is.
        unsafe {
            let room = (*arguments).header.bytes.saturating_sub(offset_of!(Arguments<I, O>, output));
            let place = (&raw mut (*arguments).output).cast::<u8>();
            place.copy_from_nonoverlapping(ptr::from_ref(&output).cast(), room.min(size_of::<O>()));
        }
        None
    }
    call::<I, R, O, F>
}

/// Like [`fallible`], where the caller has put a `J` in the place of the output: an input and an output that are not
/// in that order, or a field that is both.
pub fn overlaid<I, J, O>(function: impl Fn(I, J) -> Result<O> + Copy) -> Function {
    dress(move |Pair(input, overlay): Pair<I, J>| function(input, overlay), PhantomData::<I>)
}

/// Like [`fallible`], for a function that cannot fail.
pub fn total<I, O>(function: impl Fn(I) -> O + Copy) -> Function {
    fallible(move |input| Ok(function(input)))
}

/// The C function that asks one object about itself.
pub fn query<T, O>(function: impl Fn(&T) -> O + Copy) -> Function {
    total(move |subject: Handle<T>| function(&subject))
}

/// Like [`query`], for one that may have no answer.
pub fn try_query<T, O>(function: impl Fn(&T) -> Result<O> + Copy) -> Function {
    fallible(move |subject: Handle<T>| function(&subject))
}

/// The C function that frees a `T`, which may be null.
pub fn destructor<T>() -> Function {
    total(drop::<Option<Box<T>>>)
}
