//! The tables of functions that jaxlib calls, as `pjrt_c_api.h` of version 0.114 and its extensions lay them out.
//!
//! Each entry has its position, and the name that it has there without `PJRT_`.

use std::ffi::c_int;
use std::mem::MaybeUninit;
use std::ptr;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use crate::abi::*;
use crate::buffer::Buffer;
use crate::client::{self, Client, Device, MEMORY_KIND_IDS, MEMORY_KINDS, Memory, PLATFORM, VERSION};
use crate::element::Type;
use crate::error::Error;
use crate::event::{self, Event};
use crate::executable::{Compilation, Executable, Listing, Loaded};
use crate::execute::{self, Context};
use crate::layout::RowMajor;
use crate::{cache, transfer};

const MINOR_VERSION: c_int = 114;
const FUNCTIONS: usize = 138;
/// Later versions only add functions. If a newer jaxlib calls one without asking for the version, it gets an error.
const SLOTS: usize = 256;

static ATTRIBUTES: [Named; 1] = [Named::integers("stablehlo_current_version", &crate::STABLEHLO_VERSION)];
static NO_ATTRIBUTES: [Named; 0] = [];

/// `PJRT_Api`.
#[repr(C)]
pub struct Api {
    header: Header,
    version: Pair<Header, [c_int; 2]>,
    functions: [Function; SLOTS],
}

/// An extension's `PJRT_Extension_Base`, and its functions.
#[repr(C)]
struct Extension<const N: usize> {
    bytes: usize,
    kind: c_int,
    next: usize,
    functions: [Function; N],
}

/// A `PJRT_Executable`.
type Shared = Arc<Executable>;
type Entry = (usize, &'static str, Function);

impl Api {
    pub fn new() -> Self {
        let mut functions = [missing(); SLOTS];
        for (position, _, function) in [errors_and_events(), clients(), devices(), buffers(), executables()].concat() {
            functions[position] = function;
        }
        let bytes = size_of::<Self>() - (SLOTS - FUNCTIONS) * size_of::<Function>();
        let version = Pair(Header::of::<Pair<Header, [c_int; 2]>>(), [0, MINOR_VERSION]);
        Self { header: Header { bytes, extensions: extensions() }, version, functions }
    }
}

fn missing() -> Function {
    fallible(|()| Err::<(), _>(Error::unsupported("this function of PJRT")))
}

/// For a function that has nothing to do, whatever its inputs.
fn nothing() -> Function {
    total(|()| ())
}

#[rustfmt::skip]
fn errors_and_events() -> Vec<Entry> {
    vec![
        (0, "Error_Destroy", destructor::<Error>()),
        (1, "Error_Message", query(|error: &Error| lend(error.text()))),
        (2, "Error_GetCode", query(|error: &Error| error.code())),
        (132, "Error_ForEachPayload", nothing()),
        (5, "Event_Destroy", destructor::<Event>()),
        (6, "Event_IsReady", query(Event::is_ready)),
        (7, "Event_Error", try_query(Event::wait)),
        (8, "Event_Await", try_query(Event::wait)),
        (9, "Event_OnReady", total(event::subscribe)),
    ]
}

#[rustfmt::skip]
fn clients() -> Vec<Entry> {
    let lookup = overlaid(|client: Handle<Client>, id: c_int| Ok(Pair(id, client.device(id.into())?)));
    let (name, version) = (query(|_: &Client| lend(PLATFORM)), query(|_: &Client| lend(VERSION)));
    let devices = query(|client: &Client| lend(&client.devices));
    vec![
        (3, "Plugin_Initialize", nothing()),
        (4, "Plugin_Attributes", total(|()| lend(&ATTRIBUTES))),
        (10, "Client_Create", fallible(Client::create)),
        (11, "Client_Destroy", nothing()),
        (12, "Client_PlatformName", name),
        (13, "Client_ProcessIndex", query(|_: &Client| 0 as c_int)),
        (14, "Client_PlatformVersion", version),
        (15, "Client_Devices", devices),
        (16, "Client_AddressableDevices", devices),
        (17, "Client_LookupDevice", lookup),
        (18, "Client_LookupAddressableDevice", lookup),
        (19, "Client_AddressableMemories", query(|client: &Client| lend(&client.memories))),
        (21, "Client_DefaultDeviceAssignment", fallible(client::assign_devices)),
        (95, "Client_TopologyDescription", query(|client: &Client| ptr::from_ref(client))),
        (113, "Client_UpdateGlobalProcessInfo", nothing()),
        (83, "TopologyDescription_Destroy", nothing()),
        (84, "TopologyDescription_PlatformName", name),
        (85, "TopologyDescription_PlatformVersion", version),
        (86, "TopologyDescription_GetDeviceDescriptions", devices),
        (87, "TopologyDescription_Serialize", query(|client: &Client| Serialized::from(client.serialize()))),
        (88, "TopologyDescription_Attributes", query(|_: &Client| lend(&NO_ATTRIBUTES))),
        (133, "TopologyDescription_Fingerprint", query(|client: &Client| cache::fingerprint(&client.serialize()))),
        (137, "TopologyDescription_GetMemorySpaceKindIds", query(|_: &Client| lend(&MEMORY_KIND_IDS))),
    ]
}

#[rustfmt::skip]
fn devices() -> Vec<Entry> {
    extern "C" fn free_no_attributes(_: usize) {}
    let no_attributes = query(|_: &Device| Pair(lend(&NO_ATTRIBUTES), Pair(0_usize, free_no_attributes as extern "C" fn(_))));
    let (id, description) = (query(|device: &Device| device.id), query(|memory: &Memory| lend(&memory.description)));
    vec![
        (23, "DeviceDescription_Id", id),
        (24, "DeviceDescription_ProcessIndex", query(|_: &Device| 0 as c_int)),
        (25, "DeviceDescription_Attributes", query(|_: &Device| lend_counted(&NO_ATTRIBUTES))),
        (26, "DeviceDescription_Kind", query(|_: &Device| lend(PLATFORM))),
        (27, "DeviceDescription_DebugString", query(|device: &Device| lend(&device.name))),
        (28, "DeviceDescription_ToString", query(|device: &Device| lend(&device.description))),
        (29, "Device_GetDescription", query(|device: &Device| ptr::from_ref(device))),
        (30, "Device_IsAddressable", query(|_: &Device| true)),
        (31, "Device_LocalHardwareId", id),
        (32, "Device_AddressableMemories", query(|device: &Device| lend(device.memories()))),
        (33, "Device_DefaultMemory", query(|device: &Device| device.memories()[0])),
        (122, "Device_CreateAsyncTrackingEvent", total(|_: Pair<Handle<Device>, Given<u8>>| 0_usize)),
        (128, "Device_GetAttributes", no_attributes),
        (35, "Memory_Id", query(Memory::id)),
        (36, "Memory_Kind", query(|memory: &Memory| lend(MEMORY_KINDS[memory.kind]))),
        (37, "Memory_DebugString", description),
        (38, "Memory_ToString", description),
        (39, "Memory_AddressableByDevices", query(Memory::devices)),
        (97, "Memory_Kind_Id", query(|memory: &Memory| MEMORY_KIND_IDS[memory.kind])),
    ]
}

#[rustfmt::skip]
fn buffers() -> Vec<Entry> {
    let (sizes, address) = (query(|buffer: &Buffer| lend(&buffer.form.sizes)), try_query(Buffer::address));
    let to_device = |Pair(buffer, device): Pair<Handle<Buffer>, &Device>| buffer.copy_to(device.memories()[0]);
    let view = |request, Pair(_, memory): Pair<MaybeUninit<usize>, _>| transfer::view(request, memory);
    vec![
        (22, "Client_BufferFromHostBuffer", fallible(transfer::upload)),
        (93, "Client_CreateViewOfDeviceBuffer", overlaid(view)),
        (112, "Client_CreateUninitializedBuffer", fallible(transfer::allocate)),
        (58, "Buffer_Destroy", destructor::<Buffer>()),
        (59, "Buffer_ElementType", query(|buffer: &Buffer| buffer.form.ty)),
        (60, "Buffer_Dimensions", sizes),
        (61, "Buffer_UnpaddedDimensions", sizes),
        (62, "Buffer_DynamicDimensionIndices", query(|_: &Buffer| lend::<usize>(&[]))),
        (64, "Buffer_OnDeviceSizeInBytes", query(|buffer: &Buffer| buffer.form.bytes())),
        (65, "Buffer_Device", query(|buffer: &Buffer| buffer.memory.device)),
        (66, "Buffer_Memory", query(|buffer: &Buffer| buffer.memory)),
        (67, "Buffer_Delete", query(Buffer::delete)),
        (68, "Buffer_IsDeleted", query(Buffer::is_deleted)),
        (69, "Buffer_CopyToDevice", fallible(to_device)),
        (70, "Buffer_ToHostBuffer", overlaid(transfer::download)),
        (71, "Buffer_IsOnCpu", query(|_: &Buffer| true)),
        (72, "Buffer_ReadyEvent", query(Buffer::ready_event)),
        (73, "Buffer_UnsafePointer", address),
        (74, "Buffer_IncreaseExternalReferenceCount", try_query(Buffer::start_loan)),
        (75, "Buffer_DecreaseExternalReferenceCount", try_query(Buffer::end_loan)),
        (76, "Buffer_OpaqueDeviceMemoryDataPointer", address),
        (92, "Buffer_CopyToMemory", fallible(|Pair(buffer, memory): Pair<Handle<Buffer>, _>| buffer.copy_to(memory))),
        (100, "Buffer_CopyRawToHost", fallible(transfer::download_raw)),
    ]
}

#[rustfmt::skip]
fn executables() -> Vec<Entry> {
    type Stored = Pair<Handle<Client>, Given<u8>>;
    let compile_and_load = |Pair(client, it): Pair<Handle<Client>, Compilation>| Executable::compile(it)?.load(&client);
    // The topology comes before the program, and a client after it.
    let compile = |Pair(_, Pair(it, _)): Pair<usize, Pair<Compilation, usize>>| Executable::compile(it).map(Box::new);
    let load = |Pair(Pair(client, it), _): Pair<Pair<Handle<Client>, Handle<Shared>>, Given<u8>>| it.clone().load(&client);
    let deserialize = |Pair(client, bytes): Stored, Pair(_, options): Pair<MaybeUninit<usize>, Given<u8>>| {
        Executable::deserialize(&bytes, &options)?.load(&client)
    };
    let sizes = |it: &Shared| Pair(lend_counted(&it.results.ranks).0, Pair(it.results.sizes.as_ptr(), it.results.ranks.as_ptr()));
    let list = |Pair(it, listing): Pair<Handle<Shared>, &mut Listing>| it.list(listing);
    let assignment = |loaded: &Loaded| Serialized::from(loaded.executable.settings.assignment());
    vec![
        (20, "Client_Compile", fallible(compile_and_load)),
        (89, "Compile", fallible(compile)),
        (129, "Client_Load", fallible(load)),
        (56, "Executable_DeserializeAndLoad", overlaid(deserialize)),
        (40, "Executable_Destroy", destructor::<Shared>()),
        (41, "Executable_Name", query(|it: &Shared| lend(it.name.as_bytes()))),
        (42, "Executable_NumReplicas", query(|_: &Shared| 1_usize)),
        (43, "Executable_NumPartitions", query(|it: &Shared| it.settings.devices.len())),
        (44, "Executable_NumOutputs", query(|it: &Shared| it.results.ports.len())),
        (45, "Executable_SizeOfGeneratedCodeInBytes", query(|_: &Shared| 0_usize)),
        (46, "Executable_GetCostAnalysis", query(|it: &Shared| lend_counted(&it.cost))),
        (47, "Executable_OutputMemoryKinds", query(|it: &Shared| it.results.memory_kinds.lend())),
        (48, "Executable_OptimizedProgram", fallible(list)),
        (49, "Executable_Serialize", query(|it: &Shared| Serialized::from(it.serialize()))),
        (90, "Executable_OutputElementTypes", query(|it: &Shared| lend(&it.results.types))),
        (91, "Executable_OutputDimensions", query(sizes)),
        (94, "Executable_Fingerprint", query(|it: &Shared| it.fingerprint())),
        (96, "Executable_GetCompiledMemoryStats", query(|it: &Shared| it.memory())),
        (124, "Executable_GetCompileOptions", query(|it: &Shared| Serialized::from(it.settings.serialized.clone()))),
        (134, "Executable_ParameterMemoryKinds", query(|it: &Shared| it.parameters.memory_kinds.lend())),
        (50, "LoadedExecutable_Destroy", destructor::<Loaded>()),
        (51, "LoadedExecutable_GetExecutable", query(|loaded: &Loaded| Box::new(loaded.executable.clone()))),
        (52, "LoadedExecutable_AddressableDevices", query(|loaded: &Loaded| lend(&loaded.devices))),
        (53, "LoadedExecutable_Delete", query(|loaded: &Loaded| loaded.is_deleted.store(true, Relaxed))),
        (54, "LoadedExecutable_IsDeleted", query(|loaded: &Loaded| loaded.is_deleted.load(Relaxed))),
        (55, "LoadedExecutable_Execute", fallible(execute::execute)),
        (57, "LoadedExecutable_Fingerprint", query(|loaded: &Loaded| loaded.executable.fingerprint())),
        (117, "LoadedExecutable_GetDeviceAssignment", query(assignment)),
        (130, "LoadedExecutable_AddressableDeviceLogicalIds", query(|loaded: &Loaded| lend(&loaded.roles))),
        (98, "ExecuteContext_Create", total(|()| Box::<Context>::default())),
        (99, "ExecuteContext_Destroy", destructor::<Context>()),
    ]
}

/// Makes the chain of extensions, and gives its address.
fn extensions() -> usize {
    const LAYOUTS: c_int = 4;
    const FFI: c_int = 5;
    const SHARDINGS: c_int = 19;
    fn chain<const N: usize>(next: usize, kind: c_int, functions: [Function; N]) -> usize {
        let extension = Extension { bytes: size_of::<Extension<N>>(), kind, next, functions };
        Box::into_raw(Box::new(extension)).expose_provenance()
    }
    let default_layout = total(|Pair(_, sizes): Pair<Pair<usize, Type>, Given<usize>>| RowMajor::of(&sizes));
    let layouts = [
        nothing(),
        total(RowMajor::serialize),
        default_layout,
        query(|buffer: &Buffer| RowMajor::of(&buffer.form.sizes)),
        default_layout,
        query(|it: &Shared| lend_counted(&it.results.layouts)),
        query(|it: &Shared| lend_counted(&it.parameters.layouts)),
    ];
    let shardings = [query(|it: &Shared| it.shardings(&it.parameters)), query(|it: &Shared| it.shardings(&it.results))];
    let ffi = [missing(), total(execute::add_user_data), missing()];
    chain(chain(chain(0, SHARDINGS, shardings), FFI, ffi), LAYOUTS, layouts)
}
