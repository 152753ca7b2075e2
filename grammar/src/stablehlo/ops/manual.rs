//! `sdy.manual_computation` over several devices, which is what `shard_map` and `pmap` make.
//!
//! It becomes a computation that [each device runs](hlolift_ir::devices). That takes the whole operands and slices its
//! own parts out of them, and the stacks of the devices' results are then rearranged into the whole ones. Along an axis
//! of the mesh that is not manual there is nothing to tell devices apart, so only the first of them runs.

use std::sync::Arc;

use hlolift_ir::{
    ArrayShape, Axes, BinaryOp, Builder, CustomCall, ElementType, Error, InstructionId, Op, Operands, Result, Shape,
    SliceAxis, Target, devices,
};
use itertools::Itertools;

use crate::emit::Emit;
use crate::mlir::Attribute;
use crate::stablehlo::mesh::{Mesh, Spec};
use crate::stablehlo::site::Site;

pub fn spread(site: &mut Site) -> Result<Operands> {
    let mut specs = |key| -> Result<Vec<Spec>> {
        let written = site.or_default::<&[Attribute]>(key)?;
        written.iter().map(|it| site.body.importer.spec(it)).collect()
    };
    let (inputs, outputs) = (specs("in_shardings")?, specs("out_shardings")?);
    let names = site.optional::<&Attribute>("manual_axes")?;
    let mesh = inputs.iter().chain(&outputs).map(|spec| &spec.mesh).find(|mesh| !mesh.sizes.is_empty());
    let (Some(mesh), Some(names)) = (mesh, names) else {
        return match names {
            None => super::control::once(site),
            Some(Attribute::Array(names)) if names.is_empty() => super::control::once(site),
            Some(_) => Err(Error::unsupported("it has no operand or result that would tell its mesh")),
        };
    };
    if mesh.ids.is_some() || (inputs.len(), outputs.len()) != (site.operands.len(), site.operation.results.len()) {
        return Err(Error::unsupported("it needs a sharding for each value, on a mesh whose devices are in order"));
    }
    let manual: Axes = mesh.axes(names)?.into_iter().sorted().collect();
    let (grid, [block]) = (Grid { mesh, manual }, site.regions()?);
    let wholes = site.operands.iter().map(|&operand| site.body.builder[operand].shape.clone()).collect_vec();
    let each = site.body.nested("each_device", |body| {
        let mut parts = Operands::new();
        for (number, (whole, spec)) in wholes.into_iter().zip(&inputs).enumerate() {
            let whole = body.builder.emit_shaped(Op::Parameter(number), &[], whole)?;
            parts.push(grid.own_part(&mut body.builder, whole, spec)?);
        }
        let results = body.inline(block, &parts)?;
        let places = mesh.places(&grid.manual);
        let stacks = Shape::tuple(results.iter().map(|&result| stacked(&body.builder[result].shape, places.len())));
        call(&mut body.builder, devices::SPREAD, &places.iter().join(","), &results, stacks)
    })?;
    let operands = site.operands.clone();
    let stacks = site.builder().emit(Op::Call(each), &operands)?;
    let stacks = site.builder().elements(stacks)?;
    stacks.into_iter().zip(&outputs).map(|(stack, spec)| grid.whole(site.builder(), stack, spec)).collect()
}

/// The devices that run a computation.
struct Grid<'a> {
    mesh: &'a Mesh<'a>,
    /// In the mesh's order.
    manual: Axes,
}

impl Grid<'_> {
    /// For each dimension of an array, the manual axes that it is cut along.
    fn cuts(&self, spec: &Spec, rank: usize) -> Result<Vec<Axes>> {
        if spec.dimensions.len() != rank || !spec.mesh.sizes.is_empty() && spec.mesh.sizes != self.mesh.sizes {
            return Err(Error::invalid("a sharding does not suit its array, or has another mesh than the rest"));
        }
        Ok(spec
            .dimensions
            .iter()
            .map(|axes| axes.iter().copied().filter(|it| self.manual.contains(it)).collect())
            .collect())
    }

    fn own_part(&self, builder: &mut Builder, whole: InstructionId, spec: &Spec) -> Result<InstructionId> {
        let Some(mut sizes) = static_sizes(&builder[whole].shape)? else { return Ok(whole) };
        let (cuts, id) = (self.cuts(spec, sizes.len())?, device_id(builder)?);
        let id = builder.convert(id, ElementType::S64)?;
        let mut operands = vec![whole];
        for (size, axes) in sizes.iter_mut().zip(&cuts) {
            let mut start = builder.integer(ElementType::S64, 0)?;
            for &axis in axes {
                let (stride, count) = (self.mesh.stride(axis), self.mesh.sizes[axis]);
                *size /= count;
                let steps = [(BinaryOp::Divide, stride), (BinaryOp::Remainder, count), (BinaryOp::Multiply, *size)];
                let offset = steps.into_iter().try_fold(id, |value, (op, by)| {
                    let by = builder.integer(ElementType::S64, by as i64)?;
                    builder.emit(Op::Binary(op), &[value, by])
                })?;
                start = builder.emit(Op::Binary(BinaryOp::Add), &[start, offset])?;
            }
            operands.push(start);
        }
        if cuts.iter().all(Axes::is_empty) { Ok(whole) } else { builder.emit(Op::DynamicSlice { sizes }, &operands) }
    }

    /// Along an axis that does not cut the array, the first device speaks for all.
    fn whole(&self, builder: &mut Builder, stack: InstructionId, spec: &Spec) -> Result<InstructionId> {
        let Some(sizes) = static_sizes(&builder[stack].shape)? else { return Ok(stack) };
        let (part, cuts) = (&sizes[1..], self.cuts(spec, sizes.len() - 1)?);
        let is_cut = |axis: &usize| cuts.iter().flatten().contains(axis);
        let counts = self.manual.iter().map(|&axis| self.mesh.sizes[axis]);
        let grid = reshape(builder, stack, &counts.chain(part.iter().copied()).collect_vec())?;
        let kept = self.manual.iter().map(|axis| if is_cut(axis) { self.mesh.sizes[*axis] } else { 1 });
        let kept = kept.chain(part.iter().copied()).map(|limit| SliceAxis { start: 0, limit, stride: 1 });
        let grid = builder.emit(Op::Slice(kept.collect()), &[grid])?;

        let position = |axis: &usize| self.manual.partition_point(|other| other < axis);
        let mut permutation: Axes = self.manual.iter().positions(|axis| !is_cut(axis)).collect();
        for (dimension, axes) in cuts.iter().enumerate() {
            permutation.extend(axes.iter().map(position).chain([self.manual.len() + dimension]));
        }
        let ordered = builder.emit(Op::Transpose { permutation }, &[grid])?;
        reshape(
            builder,
            ordered,
            &part.iter().zip(&cuts).map(|(size, axes)| size * self.mesh.count(axes)).collect_vec(),
        )
    }
}

pub fn device_id(builder: &mut Builder) -> Result<InstructionId> {
    call(builder, devices::ID, "", &[], ArrayShape::scalar(ElementType::U32).into())
}

/// Calls one of the [`devices`]' targets. All devices must reach those that are not [`devices::ID`] in one order.
pub fn call(
    builder: &mut Builder,
    target: &str,
    config: &str,
    operands: &[InstructionId],
    shape: Shape,
) -> Result<InstructionId> {
    let call = CustomCall::new(target.into(), Target::Host, format!("\"{config}\"").into(), target != devices::ID);
    builder.emit_shaped(Op::CustomCall(Arc::new(call)), operands, shape)
}

/// The shape of so many arrays along a new first axis. Tokens make one token.
pub fn stacked(shape: &Shape, count: usize) -> Shape {
    let stack = |array: &ArrayShape| {
        ArrayShape::new(array.element, [hlolift_ir::Dim::Fixed(count)].into_iter().chain(array.dims.iter().cloned()))
    };
    shape.as_array().map_or_else(|| shape.clone(), |array| stack(array).into())
}

/// The sizes of an array, or `None` for a token.
pub fn static_sizes(shape: &Shape) -> Result<Option<Axes>> {
    match (shape, shape.as_array().and_then(ArrayShape::sizes)) {
        (Shape::Token, _) => Ok(None),
        (_, None) => Err(Error::unsupported(format!("devices can share arrays of static sizes, but not {shape}"))),
        (_, sizes) => Ok(sizes),
    }
}

pub fn reshape(builder: &mut Builder, array: InstructionId, sizes: &[usize]) -> Result<InstructionId> {
    let shape = ArrayShape::fixed(builder.array(array)?.element, sizes);
    builder.emit_shaped(Op::Reshape, &[array], shape)
}
