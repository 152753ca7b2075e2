//! The client, its devices and their memories. They are all the one CPU and its memory, under the names of XLA:CPU.
//!
//! A process makes one client or very few, and buffers refer to it, so it is never freed. The client is its own
//! topology, and a device its own description.

use std::ffi::c_int;
use std::sync::OnceLock;
use std::{array, slice};

use crate::abi::{Given, Handle, Lent, Named, Pair, lend};
use crate::error::{Error, Result};

/// JAX picks its lowering rules by this name, and libraries their code paths.
pub const PLATFORM: &str = "cpu";
pub const VERSION: &str = concat!("hlolift ", env!("CARGO_PKG_VERSION"));
/// The first is the default.
pub const MEMORY_KINDS: [&str; 3] = ["device", "pinned_host", "unpinned_host"];
pub static MEMORY_KIND_IDS: [c_int; 3] = [0, 1, 2];

const MOST_DEVICES: i64 = 1 << 12;

/// `PJRT_Client` and `PJRT_TopologyDescription`.
pub struct Client {
    pub devices: Vec<&'static Device>,
    pub memories: Vec<&'static Memory>,
}

/// `PJRT_Device` and `PJRT_DeviceDescription`.
pub struct Device {
    pub id: c_int,
    pub name: String,
    pub description: String,
    memories: OnceLock<[&'static Memory; MEMORY_KINDS.len()]>,
}

/// `PJRT_Memory`.
#[repr(C)]
pub struct Memory {
    /// Null: there is no table of functions for the caller's own data.
    methods: usize,
    pub device: &'static Device,
    /// Its place in [`MEMORY_KINDS`].
    pub kind: usize,
    pub description: String,
}

#[repr(C)]
pub struct Creation {
    options: Given<Named>,
    /// Two functions of a key-value store and their arguments, which only several processes need.
    store: [usize; 4],
}

impl Client {
    pub fn create(Creation { options, .. }: Creation) -> Result<&'static Self> {
        let count = options.iter().find_map(|option| option.integer("devices")).unwrap_or(1);
        if !(1..=MOST_DEVICES).contains(&count) {
            return Err(Error::invalid(format_args!("there can be 1 to {MOST_DEVICES} devices, but not {count}")));
        }
        let devices: Vec<_> = (0..count as c_int).map(Device::create).collect();
        let memories = devices.iter().flat_map(|device| device.memories()).copied().collect();
        Ok(Box::leak(Box::new(Self { devices, memories })))
    }

    pub fn device(&self, id: i64) -> Result<&'static Device> {
        let device = usize::try_from(id).ok().and_then(|id| self.devices.get(id).copied());
        device.ok_or_else(|| Error::invalid(format_args!("there is no device {id} among {}", self.devices.len())))
    }

    /// What the persistent cache tells topologies apart by.
    pub fn serialize(&self) -> Vec<u8> {
        format!("{VERSION} with {} devices", self.devices.len()).into()
    }
}

/// The client, the counts of replicas and partitions, and room for the device of each.
#[repr(C)]
pub struct Assignment(Handle<Client>, [c_int; 2], Pair<usize, *mut c_int>);

pub fn assign_devices(Assignment(client, _, Pair(count, ids)): Assignment) -> Result {
    for position in 0..count {
        let device = client.device(position as i64)?;
        // SAFETY: the caller has room for that many.
        unsafe { ids.add(position).write(device.id) };
    }
    Ok(())
}

impl Device {
    fn create(id: c_int) -> &'static Self {
        let (name, description) = (format!("cpu:{id}"), format!("CpuDevice(id={id})"));
        let device = &*Box::leak(Box::new(Self { id, name, description, memories: OnceLock::new() }));
        let memory = |kind: usize| {
            let description = format!("CpuMemory(device={id}, kind={})", MEMORY_KINDS[kind]);
            &*Box::leak(Box::new(Memory { methods: 0, device, kind, description }))
        };
        device.memories.get_or_init(|| array::from_fn(memory));
        device
    }

    /// One of each kind.
    pub fn memories(&self) -> &[&'static Memory] {
        self.memories.get().expect("they are made with the device")
    }
}

impl Memory {
    /// The memory that a request names, or else the default one of the device that it names.
    pub fn choose(memory: Option<&'static Self>, device: Option<&Device>) -> Result<&'static Self> {
        let default = || Some(device?.memories()[0]);
        memory.or_else(default).ok_or_else(|| Error::invalid("a buffer needs a device or a memory"))
    }

    pub fn id(&self) -> c_int {
        self.device.id * MEMORY_KINDS.len() as c_int + self.kind as c_int
    }

    pub fn devices(&self) -> Lent<&'static Device> {
        lend(slice::from_ref(&self.device))
    }
}
