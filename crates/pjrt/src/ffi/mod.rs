//! Calls of the handlers that `jax.ffi` registers for the CPU, as XLA's `xla/ffi/api/c_api.h` defines them.

mod api;
mod attributes;

use std::ffi::{c_int, c_void};
use std::ptr;
use std::sync::Arc;

use hlolift::{Call, ElementType, HostError};
use itertools::Itertools;

use self::api::{API, Api, Future};
use self::attributes::{Attribute, Entries, Structs, Table};
use crate::abi::Header;
use crate::binding::Tokens;
use crate::error::Error;

/// The entry of a configuration that pairs each result that is an operand in place with that operand.
const ALIASES: &[u8] = b"hlolift.aliases";
const EXECUTE: c_int = 3;
const BUFFER: c_int = 1;
const TOKEN: c_int = 17;

/// HLO's name for each `XLA_FFI_DataType`.
#[rustfmt::skip]
const TYPES: [&str; 38] = [
    "", "pred", "s8", "s16", "s32", "s64", "u8", "u16", "u32", "u64", "f16", "f32", "f64", "", "", "c64", "bf16", "", "c128",
    "f8e5m2", "f8e4m3fn", "", "", "f8e4m3b11fnuz", "f8e5m2fnuz", "f8e4m3fnuz", "", "", "f8e4m3", "f8e3m4", "", "", "",
    "f8e8m0fnu", "", "", "", "f8e5m3fnu",
];

/// The code of a type. Those of less than a byte, which XLA packs, have the invalid one.
fn data_type(element: ElementType) -> c_int {
    static CODES: std::sync::LazyLock<[Option<ElementType>; TYPES.len()]> =
        std::sync::LazyLock::new(|| TYPES.map(|name| name.parse().ok()));
    CODES.iter().position(|&known| known == Some(element)).unwrap_or(0) as c_int
}

/// The function that runs a custom call.
#[derive(Clone, Copy, Debug)]
pub struct Handler(unsafe extern "C" fn(*mut Frame) -> Option<Box<Error>>);

/// `XLA_FFI_CallFrame`.
#[repr(C)]
struct Frame {
    header: Header,
    api: &'static Api,
    context: usize,
    stage: c_int,
    operands: Buffers,
    results: Buffers,
    attributes: Table,
    #[expect(clippy::redundant_allocation, reason = "the handler holds a pointer to the `Arc`, which it clones")]
    future: Option<Box<Arc<Future>>>,
}

/// `XLA_FFI_Args` and `XLA_FFI_Rets`.
#[repr(C)]
struct Buffers {
    header: Header,
    count: usize,
    kinds: *const c_int,
    buffers: *const *const Buffer,
}

/// `XLA_FFI_Buffer`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Buffer {
    header: Header,
    data_type: c_int,
    data: *mut u8,
    rank: usize,
    sizes: *const usize,
}

/// What the calls with one configuration share.
pub(crate) struct Site {
    attributes: Entries,
    /// Results and their operands, tokens included.
    aliases: Vec<(usize, usize)>,
}

impl Site {
    pub fn new(config: &str) -> Result<Self, String> {
        let mut attributes = attributes::read(config)?;
        let aliases = match attributes.extract_if(.., |(name, _)| name == ALIASES).next() {
            Some((_, Attribute::String(list))) => {
                String::from_utf8_lossy(&list).split(',').filter_map(|it| it.parse().ok()).tuples().collect()
            }
            _ => Vec::new(),
        };
        Ok(Self { attributes, aliases })
    }
}

impl Handler {
    /// # Safety
    /// `function` is an `XLA_FFI_Handler` that is never unloaded.
    pub unsafe fn new(function: ptr::NonNull<c_void>) -> Self {
        // SAFETY: the caller vouches for it.
        Self(unsafe { std::mem::transmute::<ptr::NonNull<c_void>, unsafe extern "C" fn(_) -> _>(function) })
    }

    pub(crate) fn run(self, site: &Site, tokens: &Tokens, call: &mut Call) -> Result<(), HostError> {
        call.with_bytes(|operands, results| {
            let arrays =
                operands.iter().map(|it| Buffer::new(it.element(), it.sizes(), it.bytes().as_ptr().cast_mut()));
            let mut inputs = with_tokens(arrays, &tokens.operands)?;
            let arrays = results.iter_mut().map(|it| Buffer::new(it.element, &it.sizes, it.bytes.as_mut_ptr()));
            let outputs = with_tokens(arrays, &tokens.results)?;
            for &(result, operand) in &site.aliases {
                let pair = outputs.get(result).zip(inputs.get_mut(operand)).filter(|(to, from)| to.1 == from.1);
                let ((to, bytes), (from, _)) = pair.ok_or("a result is aliased to an operand of another size")?;
                // SAFETY: both have that many bytes, and a result overlaps nothing.
                unsafe { to.data.copy_from_nonoverlapping(from.data, *bytes) };
                from.data = to.data;
            }
            self.call(site, &inputs, &outputs).map_err(|error| error.text().into())
        })
    }

    fn call(self, site: &Site, operands: &[(Buffer, usize)], results: &[(Buffer, usize)]) -> Result<(), Box<Error>> {
        let (kinds, mut structs) = (vec![BUFFER; operands.len().max(results.len())], Structs::default());
        let [operands, results] =
            [operands, results].map(|all| all.iter().map(|(it, _)| ptr::from_ref(it)).collect_vec());
        let list = |all: &[_]| Buffers {
            header: Header::of::<Buffers>(),
            count: all.len(),
            kinds: kinds.as_ptr(),
            buffers: all.as_ptr(),
        };
        let mut frame = Frame {
            // The declared size of the struct ends before the future.
            header: Header { bytes: std::mem::offset_of!(Frame, future), extensions: 0 },
            api: &API,
            context: 0,
            stage: EXECUTE,
            operands: list(&operands),
            results: list(&results),
            attributes: structs.table(&site.attributes),
            future: None,
        };
        // SAFETY: all that the frame leads to outlives the call and its future.
        match (unsafe { self.0(&mut frame) }, frame.future) {
            (Some(error), _) => Err(error),
            (None, future) => future.map_or(Ok(()), |future| future.wait()),
        }
    }
}

impl Buffer {
    /// With its length in bytes.
    fn new(element: ElementType, sizes: &[usize], data: *mut u8) -> Result<(Self, usize), HostError> {
        let data_type = Some(data_type(element)).filter(|&code| code != 0);
        let data_type = data_type.ok_or_else(|| format!("hlolift passes no array of {element} to a handler"))?;
        let buffer = Self { header: Header::of::<Self>(), data_type, data, rank: sizes.len(), sizes: sizes.as_ptr() };
        Ok((buffer, sizes.iter().product::<usize>() * element.bytes()))
    }
}

fn with_tokens(
    mut arrays: impl Iterator<Item = Result<(Buffer, usize), HostError>>,
    tokens: &[bool],
) -> Result<Vec<(Buffer, usize)>, HostError> {
    let token = Buffer {
        header: Header::of::<Buffer>(),
        data_type: TOKEN,
        data: ptr::dangling_mut(),
        rank: 0,
        sizes: ptr::dangling(),
    };
    tokens.iter().filter_map(|&is_token| if is_token { Some(Ok((token, 0))) } else { arrays.next() }).collect()
}
