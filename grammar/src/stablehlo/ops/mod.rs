//! Ops to instructions. Each family has a table with a line or two for each op.

mod collective;
mod control;
mod custom_call;
mod dynamic_gather;
mod einsum;
mod elementwise;
mod exchange;
mod foreign;
mod indexing;
mod linear;
mod manual;
mod movement;
mod reduction;
mod sharding;
mod sized;
mod special;

use std::sync::LazyLock;

use hlolift_ir::{BinaryOp, Error, Op, Operands, Result, UnaryOp};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;
use strum::VariantArray;

use super::site::Site;
use super::walk;
use crate::mlir::{Module, Operation};
use crate::suggest::{closest, excerpt};

/// Adds the instructions for an op, and gives one for each of its results.
type Import = fn(&mut Site) -> Result<Operands>;

/// An op of `stablehlo`, `chlo` or `mhlo` is listed without its dialect: where they share a name, it is the same op.
type Table = &'static [(&'static str, Import)];

/// How an op becomes instructions.
#[derive(Clone, Copy)]
pub enum Meaning {
    Unary(UnaryOp),
    Binary(BinaryOp),
    /// With its meaning on one device.
    Collective(Import),
    Other(Import),
}

impl Meaning {
    pub fn import(self, site: &mut Site) -> Result<Operands> {
        match self {
            Self::Unary(op) => site.is(Op::Unary(op)),
            Self::Binary(op) => elementwise::unbroadcast(site, Op::Binary(op), &[]),
            Self::Collective(_) if site.body.importer.partitions > 1 => exchange::import(site),
            Self::Collective(import) | Self::Other(import) => import(site),
        }
    }
}

static MEANINGS: LazyLock<FxHashMap<String, Meaning>> = LazyLock::new(|| {
    let families = [
        control::OPS,
        custom_call::OPS,
        elementwise::OPS,
        indexing::OPS,
        linear::OPS,
        movement::OPS,
        reduction::OPS,
        sharding::OPS,
        sized::OPS,
        special::OPS,
    ];
    let spelt = |opcode: &str| opcode.replace('-', "_");
    let unary = UnaryOp::VARIANTS.iter().map(|&op| (spelt(op.into()), Meaning::Unary(op)));
    let binary = BinaryOp::VARIANTS.iter().map(|&op| (spelt(op.into()), Meaning::Binary(op)));
    let others = families.into_iter().flatten().map(|&(name, import)| (name.to_owned(), Meaning::Other(import)));
    let collectives = collective::OPS.iter().map(|&(name, alone)| (name.to_owned(), Meaning::Collective(alone)));
    let mut meanings: FxHashMap<_, _> = unary.chain(binary).chain(others).chain(collectives).collect();
    let broadcasting = elementwise::BROADCASTING.split(' ').map(|name| format!("broadcast_{name}"));
    meanings.extend(broadcasting.map(|name| (name, Meaning::Other(elementwise::broadcasting))));
    meanings
});

/// The meaning of an op, if hlolift has it.
pub fn meaning(name: &str) -> Option<Meaning> {
    match name.split_once('.')? {
        ("stablehlo" | "chlo" | "mhlo", short) if !short.contains('.') => MEANINGS.get(short),
        _ => MEANINGS.get(name),
    }
    .copied()
}

/// One error for an op that hlolift lacks, and for every other such op of the module.
#[cold]
pub fn refuse<'f>(module: &'f Module<'f>, first: &'f Operation<'f>) -> Error {
    let mut names = IndexSet::from([&*first.name]);
    for region in module.operations().iter().flat_map(|function| &function.regions) {
        walk(&region.operations, &mut |operation| {
            if meaning(&operation.name).is_none() && !operation.name.ends_with(".return") {
                names.insert(&operation.name);
            }
        });
    }
    let quoted = names.iter().format_with(", ", |name, f| f(&format_args!("`{}`", excerpt(name))));
    let message = format!("hlolift does not support the op{} {quoted}", if names.len() == 1 { "" } else { "s" });
    let (dialect, short) = first.name.split_once('.').unwrap_or_default();
    let is_known = ["async_", "infeed", "outfeed", "recv", "send", "uniform_"].iter().any(|it| short.starts_with(it));
    match closest(short, MEANINGS.keys().map(String::as_str)).filter(|_| dialect == "stablehlo" && !is_known) {
        Some(meant) => Error::invalid(message).with_help(format!("did you mean `stablehlo.{meant}`?")),
        None => Error::unsupported(message),
    }
    .at(first.span)
}
