//! Where the arguments and the results of a program live: on which devices, and in whose memory.

use std::sync::Arc;

use itertools::Itertools;

use crate::{ArrayShape, Axes, Error, Module, Result};

/// A result that takes the place of an argument, which the call may then update in place. Both count the flattened
/// arrays of the entry, and have the same static shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Alias {
    /// The argument.
    pub parameter: usize,
    /// The result.
    pub result: usize,
}

/// How a host of several devices holds the entry's arrays. It changes no value: the graph is always that of the whole
/// arrays. A list may be shorter than the entry's, and the rest then have the default.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Placement {
    /// One for each parameter, tokens included.
    pub parameters: Vec<Port>,
    /// One for each element of the root's tuple, or for the root.
    pub results: Vec<Port>,
}

/// The place of one argument or result.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Port {
    /// Without one, each device has all of it.
    pub sharding: Option<Sharding>,
    /// JAX's name for the kind of memory, such as `pinned_host`.
    pub memory_kind: Option<Arc<str>>,
    /// The layout that is asked for, as XLA prints one.
    pub layout: Option<Arc<str>>,
}

/// An array cut into equal tiles, each of which some devices hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sharding {
    counts: Axes,
    devices: Arc<[usize]>,
}

impl Sharding {
    /// `counts` has the number of tiles along each axis. `devices` has the holders of each tile in turn, in row-major
    /// order. It names each of them once, from 0, and equally many for each tile.
    pub fn new(counts: Axes, devices: Arc<[usize]>) -> Result<Self> {
        let tiles = counts.iter().copied().fold(1, usize::saturating_mul);
        let is_even = !devices.is_empty() && devices.len().is_multiple_of(tiles);
        match is_even && devices.iter().copied().sorted().eq(0..devices.len()) {
            true => Ok(Self { counts, devices }),
            false => Err(Error::invalid(format!("the devices {devices:?} cannot hold {counts:?} tiles"))),
        }
    }

    /// Each of at least one device has all of the array.
    pub fn replicated(rank: usize, devices: usize) -> Self {
        Self { counts: Axes::from_elem(1, rank), devices: (0..devices.max(1)).collect() }
    }

    /// The number of tiles along each axis.
    pub fn counts(&self) -> &[usize] {
        &self.counts
    }

    /// The holders of each tile in turn.
    pub fn devices(&self) -> &[usize] {
        &self.devices
    }

    /// How many devices hold each tile.
    pub fn replicas(&self) -> usize {
        self.devices.len() / self.counts.iter().product::<usize>()
    }

    /// The sizes of a tile, if those of the array divide evenly.
    pub fn shard_sizes(&self, sizes: &[usize]) -> Option<Axes> {
        let divide = |(size, &count): (&usize, _)| size.is_multiple_of(count).then(|| size / count);
        (sizes.len() == self.counts.len()).then(|| sizes.iter().zip(&self.counts).map(divide).collect())?
    }

    /// The index at which each tile of these sizes starts, and its holders.
    pub fn tiles(&self, shard_sizes: &[usize]) -> impl Iterator<Item = (Axes, &[usize])> {
        self.devices.chunks(self.replicas()).enumerate().map(move |(mut tile, holders)| {
            let mut origin = Axes::from_slice(shard_sizes);
            for (start, count) in origin.iter_mut().zip(&self.counts).rev() {
                *start *= tile % count;
                tile /= count;
            }
            (origin, holders)
        })
    }
}

impl Module {
    /// Checks that each alias pairs arrays of one static shape, and that no array is in two.
    pub fn check_aliases(&self) -> Result<()> {
        if self.aliases.is_empty() {
            return Ok(());
        }
        let entry = &self[self.entry()];
        let parameters: Vec<&ArrayShape> = entry.parameter_shapes().flat_map(|shape| shape.arrays()).collect();
        let results = entry.result_shape().arrays();
        for &Alias { parameter, result } in &self.aliases {
            let problem = match (parameters.get(parameter), results.get(result)) {
                (None, _) => format!("there are {} arguments", parameters.len()),
                (_, None) => format!("there are {} results", results.len()),
                (Some(a), Some(b)) if a != b || !a.is_static() => format!("{a} and {b} are not one static shape"),
                _ => continue,
            };
            return Err(Error::invalid(format!(
                "argument {parameter} cannot be donated to result {result}: {problem}"
            )));
        }
        let aliases = || self.aliases.iter();
        match aliases().map(|it| it.parameter).all_unique() && aliases().map(|it| it.result).all_unique() {
            true => Ok(()),
            false => Err(Error::invalid("an argument or a result is in two donations")),
        }
    }
}

/// The targets of the custom calls by which a program runs a computation on several devices at once, as `shard_map`
/// does. Every collective is an exchange and plain instructions.
pub mod devices {
    /// The root of a computation that runs once on each device, whenever it is called. Its result stacks each operand
    /// of all the devices along a new first axis. The configuration lists what each device adds to the id of the
    /// caller, which is 0 outside: `"0,2"`.
    pub const SPREAD: &str = "hlolift_spread";
    /// Stacks the operand of some devices along a new first axis. The configuration lists those for each id in turn:
    /// `"0,1;0,1"`. A device whose list is empty gets zeros.
    pub const EXCHANGE: &str = "hlolift_exchange";
    /// The id of the running device, as a `u32[]`.
    pub const ID: &str = "hlolift_device";
}
