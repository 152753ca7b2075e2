//! What matters here of XLA's `CompileOptionsProto`.

use crate::error::{Error, Result};
use crate::proto::{Message, Writer};

/// The numbers of fields, by message.
mod field {
    pub const TUPLED_ARGUMENTS: u64 = 2;
    pub const BUILD_OPTIONS: u64 = 3;

    pub const DEBUG_OPTIONS: u64 = 3;
    pub const REPLICAS: u64 = 4;
    pub const PARTITIONS: u64 = 5;
    pub const ASSIGNMENT: u64 = 9;
    pub const USES_SHARDY: u64 = 19;

    pub const CPU_FLUSHES_TO_ZERO: u64 = 493;

    pub const REPLICA_COUNT: u64 = 1;
    pub const PARTITION_COUNT: u64 = 2;
    pub const PARTITION_DEVICES: u64 = 3;

    pub const REPLICA_DEVICES: u64 = 1;
}

pub struct Settings {
    /// The id of the device of each partition.
    pub devices: Vec<usize>,
    pub flushes_subnormals: bool,
    /// The whole message.
    pub serialized: Vec<u8>,
}

impl Settings {
    pub fn read(serialized: &[u8]) -> Result<Self> {
        let options = Message::read(serialized)?;
        let build = options.message(field::BUILD_OPTIONS)?;
        if options.number(field::TUPLED_ARGUMENTS).is_some_and(|is_tupled| is_tupled != 0) {
            return Err(Error::unsupported("passing the arguments as one tuple"));
        }
        if build.number(field::REPLICAS) > Some(1) {
            return Err(Error::unsupported("a program of several replicas"));
        }
        let mut devices = Vec::new();
        for partition in build.message(field::ASSIGNMENT)?.strings(field::PARTITION_DEVICES) {
            devices.extend(Message::read(partition)?.numbers(field::REPLICA_DEVICES)?.iter().map(|&id| id as usize));
        }
        if devices.is_empty() {
            devices.extend(0..build.number(field::PARTITIONS).unwrap_or(1).clamp(1, u16::MAX.into()) as usize);
        }
        if devices.len() > 1 && build.number(field::USES_SHARDY).unwrap_or(0) == 0 {
            return Err(Error::unsupported("a program of several devices without `jax_use_shardy_partitioner`"));
        }
        let flushes_subnormals = build.message(field::DEBUG_OPTIONS)?.number(field::CPU_FLUSHES_TO_ZERO) != Some(0);
        Ok(Self { devices, flushes_subnormals, serialized: serialized.into() })
    }

    /// The devices, as a `DeviceAssignmentProto`.
    pub fn assignment(&self) -> Vec<u8> {
        let counts =
            Writer::default().number(field::REPLICA_COUNT, 1).number(field::PARTITION_COUNT, self.devices.len());
        let partitions = self.devices.iter().map(|&id| Writer::default().number(field::REPLICA_DEVICES, id));
        partitions.fold(counts, |all, partition| all.string(field::PARTITION_DEVICES, &partition.0)).0
    }
}
