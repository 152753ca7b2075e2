//! Collectives among several devices. Each is an [exchange](devices::EXCHANGE), which gives every device the operands
//! of its group as a stack, and then plain instructions on that.

use hlolift_ir::{
    Axes, Builder, ComputationId, ElementType, Error, InstructionId, Literal, Op, Operands, Result, SliceAxis, devices,
};
use itertools::Itertools;

use super::manual::{call, device_id, reshape, stacked, static_sizes};
use super::reduction::promote;
use crate::emit::Emit;
use crate::mlir::Attribute;
use crate::stablehlo::site::Site;

/// Imports an op of the family of collectives, in a module of several partitions.
pub fn import(site: &mut Site) -> Result<Operands> {
    site.skip(&["channel_handle", "use_global_device_ids", "split_count"]);
    match site.operation.name.rsplit('.').next().unwrap_or_default() {
        "partition_id" => Ok([device_id(site.builder())?][..].into()),
        "replica_id" => site.is(Op::Collective(hlolift_ir::Collective::ReplicaId)),
        "all_reduce" => {
            let reducer = reducer(site)?;
            Team::of(site)?.each(site, |_, builder, stack| reduce(builder, stack, reducer))
        }
        "reduce_scatter" => {
            let (dimension, reducer): (usize, _) = (site.required("scatter_dimension")?, reducer(site)?);
            Team::of(site)?.each(site, |team, builder, stack| {
                let shares = team.own_shares(builder, stack, dimension)?;
                reduce(builder, shares, reducer)
            })
        }
        "all_gather" => {
            let dimension = site.required("all_gather_dim")?;
            Team::of(site)?.each(site, |_, builder, stack| concatenate(builder, stack, dimension))
        }
        "all_to_all" => {
            let (split, joined) = (site.required("split_dimension")?, site.required("concat_dimension")?);
            Team::of(site)?.each(site, |team, builder, stack| {
                let shares = team.own_shares(builder, stack, split)?;
                concatenate(builder, shares, joined)
            })
        }
        "collective_permute" => {
            let pairs: Vec<i64> = site.or_default("source_target_pairs")?;
            let pairs = pairs.iter().tuples().map(|(&source, &target)| (target as usize, vec![source as usize]));
            Team::new(site, pairs, 1)?.each(site, |_, builder, stack| layer(builder, stack, 0))
        }
        "collective_broadcast" => {
            let groups = groups(site)?;
            let roots = groups.iter().flat_map(|group| group.iter().map(|&id| (id, vec![group[0]])));
            Team::new(site, roots, 1)?.each(site, |_, builder, stack| layer(builder, stack, 0))
        }
        _ => Err(Error::unsupported("hlolift does not support it on several devices")),
    }
}

/// Whose operands each device gets.
struct Team {
    sources: Vec<Vec<usize>>,
    /// The height of the stack.
    size: usize,
}

impl Team {
    /// Each device gets the operands of its group.
    fn of(site: &mut Site) -> Result<Self> {
        let groups = groups(site)?;
        let size = groups.iter().map(Vec::len).all_equal_value().ok().filter(|&size| size > 0);
        let size = size.ok_or_else(|| Error::unsupported("its groups must be equally large"))?;
        Self::new(site, groups.iter().flat_map(|group| group.iter().map(|&id| (id, group.clone()))), size)
    }

    fn new(site: &Site, lists: impl Iterator<Item = (usize, Vec<usize>)>, size: usize) -> Result<Self> {
        let count = site.body.importer.partitions;
        let mut sources = vec![Vec::new(); count];
        for (id, list) in lists {
            match sources.get_mut(id).filter(|own| own.is_empty() && list.iter().all(|&source| source < count)) {
                Some(own) => *own = list,
                None => {
                    return Err(Error::invalid(format!("it names a device twice, or one that is not below {count}")));
                }
            }
        }
        Ok(Self { sources, size })
    }

    /// Exchanges each operand, and makes a result of its stack.
    fn each(
        &self,
        site: &mut Site,
        finish: impl Fn(&Self, &mut Builder, InstructionId) -> Result<InstructionId>,
    ) -> Result<Operands> {
        let config = self.sources.iter().map(|list| list.iter().format(",")).join(";");
        let operands = site.operands.clone();
        let exchange = |operand: InstructionId| {
            let builder = site.builder();
            let shape = stacked(&builder.array(operand)?.clone().into(), self.size);
            let stack = call(builder, devices::EXCHANGE, &config, &[operand], shape)?;
            finish(self, builder, stack)
        };
        operands.into_iter().map(exchange).collect()
    }

    /// Of each array in a stack, the part along a dimension that goes with this device's place in its group.
    fn own_shares(&self, builder: &mut Builder, stack: InstructionId, dimension: usize) -> Result<InstructionId> {
        let mut sizes = sizes_with(builder, stack, dimension)?;
        sizes[dimension + 1] /= self.size;
        let rank = |(id, group): (usize, &Vec<usize>)| group.iter().position(|&member| member == id).unwrap_or(0);
        let starts = self.sources.iter().enumerate().map(|it| (rank(it) * sizes[dimension + 1]) as i64).collect_vec();
        let (starts, id) = (builder.constant(Literal::new(&[starts.len()], &starts)?), device_id(builder)?);
        let start = builder.emit(Op::DynamicSlice { sizes: [1][..].into() }, &[starts, id])?;
        let mut operands = vec![builder.integer(ElementType::S64, 0)?; 1 + sizes.len()];
        (operands[0], operands[dimension + 2]) = (stack, reshape(builder, start, &[])?);
        builder.emit(Op::DynamicSlice { sizes }, &operands)
    }
}

fn groups(site: &mut Site) -> Result<Vec<Vec<usize>>> {
    let written = site.optional::<&Attribute>("replica_groups")?;
    let groups = written.map(|groups| site.body.importer.groups(groups)).transpose()?.filter(|it| !it.is_empty());
    Ok(groups.unwrap_or_else(|| vec![(0..site.body.importer.partitions).collect()]))
}

fn reducer(site: &mut Site) -> Result<ComputationId> {
    let [block] = site.regions()?;
    let reducer = site.applied(block, "reducer")?;
    (0..site.operands.len()).try_for_each(|position| promote(site, reducer, position..position + 1))?;
    Ok(reducer)
}

/// Every device folds the layers in one order, so all get the same bits.
fn reduce(builder: &mut Builder, stack: InstructionId, to_apply: ComputationId) -> Result<InstructionId> {
    let count = sizes(builder, stack)?[0];
    (1..count).try_fold(layer(builder, stack, 0)?, |total, number| {
        let next = layer(builder, stack, number)?;
        builder.emit(Op::Map { to_apply }, &[total, next])
    })
}

fn layer(builder: &mut Builder, stack: InstructionId, number: usize) -> Result<InstructionId> {
    let sizes = sizes(builder, stack)?;
    let ranges = std::iter::once(number..number + 1).chain(sizes[1..].iter().map(|&size| 0..size));
    let slice = Op::Slice(ranges.map(|it| SliceAxis { start: it.start, limit: it.end, stride: 1 }).collect());
    let layer = builder.emit(slice, &[stack])?;
    reshape(builder, layer, &sizes[1..])
}

fn concatenate(builder: &mut Builder, stack: InstructionId, dimension: usize) -> Result<InstructionId> {
    let mut sizes = sizes_with(builder, stack, dimension)?;
    let permutation = (1..=dimension).chain([0]).chain(dimension + 1..sizes.len()).collect();
    let ordered = builder.emit(Op::Transpose { permutation }, &[stack])?;
    sizes[dimension + 1] *= sizes[0];
    reshape(builder, ordered, &sizes[1..])
}

fn sizes(builder: &Builder, stack: InstructionId) -> Result<Axes> {
    Ok(static_sizes(&builder[stack].shape)?.expect("a stack is an array"))
}

/// The sizes of a stack whose arrays must have a dimension.
fn sizes_with(builder: &Builder, stack: InstructionId, dimension: usize) -> Result<Axes> {
    let sizes = Some(sizes(builder, stack)?).filter(|sizes| dimension < sizes.len() - 1);
    sizes.ok_or_else(|| Error::invalid(format!("its operand has no dimension {dimension}")))
}
