//! Executables: compiling, storing and loading them, and what JAX may ask about one.

use std::ffi::c_int;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use hlolift::{Donation, Program, ir};
use itertools::Itertools;

use crate::abi::{Given, Handle, Header, Lent, Named, Pair, Strings, lend};
use crate::cache;
use crate::client::{Client, Device, MEMORY_KINDS, VERSION};
use crate::compiled::{Compiled, Recipe};
use crate::cost::Cost;
use crate::element::Type;
use crate::error::{Error, Result};
use crate::layout::RowMajor;
use crate::port::Port;
use crate::proto::{Message, Writer};
use crate::settings::Settings;

const MLIR: &str = "mlir";

/// What a `PJRT_Executable` points to, through an `Arc`.
pub struct Executable {
    pub compiled: Arc<Compiled>,
    pub name: Arc<str>,
    pub settings: Settings,
    pub parameters: Ports,
    pub results: Ports,
    /// For each array of the results, the array of the arguments whose place it takes.
    pub aliases: Vec<Option<usize>>,
    pub cost: [Named; 3],
    /// The program as it came.
    source: Vec<u8>,
    fingerprint: OnceLock<String>,
}

/// The arguments or the results, with the lists about them that the executable lends out.
pub struct Ports {
    pub ports: Vec<Port>,
    pub types: Vec<Type>,
    pub ranks: Vec<usize>,
    /// Those of all shards in a row.
    pub sizes: Vec<usize>,
    pub layouts: Vec<RowMajor>,
    pub memory_kinds: Strings,
    shardings: Strings,
}

/// `PJRT_LoadedExecutable`.
pub struct Loaded {
    pub executable: Arc<Executable>,
    pub devices: Vec<&'static Device>,
    /// The replica and the partition of each device.
    pub roles: Vec<[c_int; 2]>,
    pub is_deleted: AtomicBool,
}

/// `PJRT_Program`, as the caller sends one.
#[repr(C)]
pub struct Source {
    header: Header,
    code: Given<u8>,
    format: Given<u8>,
}

/// `PJRT_Program`, as the caller asks for one: first without room, to learn the length.
#[repr(C)]
pub struct Listing {
    header: Header,
    code: *mut u8,
    length: usize,
    format: Lent<u8>,
}

/// A program and its options.
#[repr(C)]
pub struct Compilation(Handle<Source>, Given<u8>);

/// The fields of a serialised executable. It holds the program, which takes less to compile than JAX takes to lower it.
mod stored {
    pub const WRITER: u64 = 1;
    pub const PROGRAM: u64 = 2;
    pub const OPTIONS: u64 = 3;
}

impl Executable {
    pub fn compile(Compilation(source, options): Compilation) -> Result<Arc<Self>> {
        if *source.format != *MLIR.as_bytes() {
            let format = String::from_utf8_lossy(&source.format);
            return Err(Error::unsupported(format_args!("a program in the format `{format}`")));
        }
        Self::new(&source.code, &options)
    }

    fn new(source: &[u8], options: &[u8]) -> Result<Arc<Self>> {
        let (settings, program) = (Settings::read(options)?, Program::from_bytes(source)?);
        let (module, devices) = (program.module(), settings.devices.len());
        let (entry, placement) = (&module[module.entry()], &module.placement);
        let result = entry.result_shape();
        let results = result.as_tuple().unwrap_or(std::slice::from_ref(result));
        let mut parameters = Ports::new(entry.parameter_shapes(), &placement.parameters, devices)?;
        let results = Ports::new(results.iter(), &placement.results, devices)?;
        program.donations().iter().for_each(|donation| parameters.ports[donation.parameter].is_donated = true);
        let aliases = pair_donations(program.donations(), &parameters.ports, &results.ports);
        let alias = |(result, parameter): (_, &Option<_>)| Some(ir::Alias { parameter: (*parameter)?, result });
        let recipe = Recipe {
            aliases: aliases.iter().enumerate().filter_map(alias).collect(),
            flushes_subnormals: settings.flushes_subnormals,
            threads: None,
        };
        Ok(Arc::new(Self {
            compiled: cache::compile(&program, recipe)?,
            parameters,
            results,
            aliases,
            cost: Cost::of(module).properties(),
            name: module.name.clone(),
            settings,
            source: source.into(),
            fingerprint: OnceLock::new(),
        }))
    }

    pub fn serialize(&self) -> Vec<u8> {
        let writer = Writer::default().string(stored::WRITER, VERSION.as_bytes());
        writer.string(stored::PROGRAM, &self.source).string(stored::OPTIONS, &self.settings.serialized).0
    }

    /// Any `options` replace the stored ones.
    pub fn deserialize(bytes: &[u8], options: &[u8]) -> Result<Arc<Self>> {
        let message = Message::read(bytes).ok().filter(|it| it.string(stored::WRITER).starts_with(b"hlolift "));
        let message = message.ok_or_else(|| Error::invalid("the executable was serialised by another backend"))?;
        let options = if options.is_empty() { message.string(stored::OPTIONS) } else { options };
        Self::new(message.string(stored::PROGRAM), options)
    }

    pub fn load(self: Arc<Self>, client: &Client) -> Result<Box<Loaded>> {
        let devices: Vec<_> = self.settings.devices.iter().map(|&id| client.device(id as i64)).try_collect()?;
        let roles = (0..devices.len() as c_int).map(|partition| [0, partition]).collect();
        Ok(Box::new(Loaded { executable: self, devices, roles, is_deleted: false.into() }))
    }

    pub fn fingerprint(&self) -> Lent<u8> {
        lend(self.fingerprint.get_or_init(|| format!("{:016x}", cache::fingerprint(&self.source))))
    }

    /// jaxlib takes no HLO text, so it gets the program as it came, and prints that as HLO.
    pub fn list(&self, listing: &mut Listing) -> Result {
        if !listing.code.is_null() {
            if listing.length < self.source.len() {
                return Err(Error::invalid(format_args!("{} bytes are too few for the program", listing.length)));
            }
            // SAFETY: the caller passes that much room.
            unsafe { listing.code.copy_from_nonoverlapping(self.source.as_ptr(), self.source.len()) };
        }
        (listing.length, listing.format) = (self.source.len(), lend(MLIR));
        Ok(())
    }

    /// The shardings of the arguments or the results. With one device there are none, and an empty list is none too.
    pub fn shardings(&self, ports: &Ports) -> Pair<Pair<usize, *const usize>, *const usize> {
        let none = Pair(Pair(0, std::ptr::null()), std::ptr::null());
        if self.settings.devices.len() == 1 || ports.ports.is_empty() { none } else { ports.shardings.lend() }
    }

    /// The numbers of `PJRT_Executable_GetCompiledMemoryStats_Args`, for one device.
    pub fn memory(&self) -> [usize; 15] {
        let bytes = |ports: &Ports| ports.ports.iter().map(|port| port.shard.bytes()).sum::<usize>();
        let (arguments, results) = (bytes(&self.parameters), bytes(&self.results));
        let arrays = self.results.ports.iter().filter(|port| !port.is_token()).zip(&self.aliases);
        let aliased: usize = arrays.filter(|(_, alias)| alias.is_some()).map(|(port, _)| port.shard.bytes()).sum();
        let scratch = self.compiled.executable.scratch_bytes();
        let peak = arguments + results - aliased + scratch;
        // The code is not counted, and the second five are for a host beside the device.
        [0, arguments, results, aliased, scratch, 0, 0, 0, 0, 0, peak, peak, peak, peak - scratch, scratch]
    }
}

impl Ports {
    fn new<'a>(shapes: impl Iterator<Item = &'a ir::Shape>, placements: &[ir::Port], devices: usize) -> Result<Self> {
        let ports = shapes.enumerate().map(|(number, shape)| Port::new(shape, placements.get(number), devices));
        let ports: Vec<_> = ports.try_collect()?;
        let shards = || ports.iter().map(|port| &port.shard);
        let shardings = ports.iter().map(Port::serialized_sharding);
        Ok(Self {
            types: shards().map(|form| form.ty).collect(),
            ranks: shards().map(|form| form.sizes.len()).collect(),
            sizes: shards().flat_map(|form| &form.sizes).copied().collect(),
            layouts: shards().map(|form| RowMajor::of(&form.sizes)).collect(),
            memory_kinds: ports.iter().map(|port| MEMORY_KINDS[port.memory_kind]).collect(),
            shardings: shardings.collect(),
            ports,
        })
    }
}

/// For each array of the results, the array of the arguments whose place it takes. With several devices JAX names no
/// result, and then the first that fits is taken.
fn pair_donations(donations: &[Donation], parameters: &[Port], results: &[Port]) -> Vec<Option<usize>> {
    let mut heirs = vec![None; results.len()];
    let arrays: Vec<_> = parameters.iter().positions(|port| !port.is_token()).collect();
    for &Donation { parameter, result, .. } in donations.iter().sorted_by_key(|donation| donation.result.is_none()) {
        let is_free = |&result: &usize| heirs[result].is_none() && results[result].whole == parameters[parameter].whole;
        let mut candidates =
            result.map_or(0..results.len(), |result| result..results.len().min(result.saturating_add(1)));
        if let Some(result) = candidates.find(is_free) {
            heirs[result] = arrays.binary_search(&parameter).ok();
        }
    }
    results.iter().zip(heirs).filter(|(port, _)| !port.is_token()).map(|(_, heir)| heir).collect()
}
