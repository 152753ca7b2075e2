//! Ops that move elements without looking at them.

use hlolift_ir::{ArrayShape, Axes, Dim, ElementType, Error, PadAxis, Result, SliceAxis};

use crate::array::Array;
use crate::index::{self, each_index, origin, pick, place, replaced};
use crate::machine::Machine;
use crate::meter::Meter;
use crate::scalar::Scalar;
use crate::sizes::{Names, agree, at_least, extent, undecided};

/// The array of `sizes` that reads `x` at `source(axis, index)` along each of its axes.
pub fn select(meter: &Meter, x: &Array, sizes: &[usize], source: impl Fn(usize, &[usize]) -> usize) -> Result<Array> {
    let mut from = origin(x.rank());
    let from = from.as_mut_slice();
    Array::from_indices(meter, x.element, sizes, |index| {
        from.iter_mut().enumerate().for_each(|(axis, at)| *at = source(axis, index));
        Ok(x.at(from))
    })
}

pub fn iota(meter: &Meter, element: ElementType, sizes: &[usize], axis: usize) -> Result<Array> {
    Array::from_indices(meter, element, sizes, |index| Ok(Scalar::from_integer(element, index[axis] as i128)))
}

pub fn broadcast(machine: &Machine, x: &Array, dimensions: &[usize], shape: &ArrayShape) -> Result<Array> {
    let size = |(axis, &dim): (usize, &Dim)| {
        let inherited = dimensions.iter().position(|&to| to == axis).map(|from| x.sizes[from]);
        machine.names.resolve(dim)?.or(inherited).ok_or_else(|| undecided(shape))
    };
    repeat(&machine.meter, x, dimensions, &shape.dims.iter().enumerate().map(size).collect::<Result<Axes>>()?)
}

/// Axis `i` of `x` becomes axis `dimensions[i]`, and is repeated if its size is 1.
pub fn repeat(meter: &Meter, x: &Array, dimensions: &[usize], sizes: &[usize]) -> Result<Array> {
    if x.sizes.iter().zip(dimensions).any(|(&size, &to)| size != 1 && size != sizes[to]) {
        return Err(Error::invalid(format!("{} does not broadcast to the sizes {sizes:?}", x.shape())));
    }
    select(meter, x, sizes, |axis, index| if x.sizes[axis] == 1 { 0 } else { index[dimensions[axis]] })
}

/// One open size takes what remains.
pub fn reshape(names: &Names, x: &Array, shape: &ArrayShape) -> Result<Array> {
    let (mut sizes, mut open) = (Axes::new(), None);
    for (axis, &dim) in shape.dims.iter().enumerate() {
        let size = names.resolve(dim)?;
        if size.is_none() && open.replace(axis).is_some() {
            return Err(undecided(shape));
        }
        sizes.push(size.unwrap_or(1));
    }
    if let Some(axis) = open {
        let known = index::count(&sizes);
        if known == 0 || !x.count().is_multiple_of(known) {
            let from = x.shape();
            return Err(Error::invalid(format!("{from} cannot become {shape}, whose other sizes make {known}")));
        }
        sizes[axis] = x.count() / known;
    }
    x.reinterpret(x.element, &sizes)
}

pub fn transpose(meter: &Meter, x: &Array, permutation: &[usize]) -> Result<Array> {
    let inverse = inverse(permutation);
    select(meter, x, &pick(&x.sizes, permutation), |axis, index| index[inverse[axis]])
}

fn inverse(permutation: &[usize]) -> Axes {
    let mut inverse = origin(permutation.len());
    place(&mut inverse, permutation, &(0..permutation.len()).collect::<Axes>());
    inverse
}

pub fn reverse(meter: &Meter, x: &Array, dimensions: &[usize]) -> Result<Array> {
    select(
        meter,
        x,
        &x.sizes,
        |axis, index| {
            if dimensions.contains(&axis) { x.sizes[axis] - 1 - index[axis] } else { index[axis] }
        },
    )
}

/// Lays `x` out in memory, and reads that memory back under another layout.
pub fn bitcast(
    meter: &Meter,
    x: &Array,
    operand_layout: &[usize],
    element: ElementType,
    sizes: &[usize],
    result_layout: &[usize],
) -> Result<Array> {
    let major_to_minor = |layout: &[usize]| layout.iter().rev().copied().collect::<Axes>();
    let (from, to) = (major_to_minor(operand_layout), major_to_minor(result_layout));
    let memory = transpose(meter, x, &from)?.reinterpret(element, &pick(sizes, &to))?;
    transpose(meter, &memory, &inverse(&to))
}

pub fn slice(meter: &Meter, x: &Array, axes: &[SliceAxis]) -> Result<Array> {
    let size = |(&SliceAxis { start, limit, stride }, &size): (&SliceAxis, &usize)| {
        if start > limit || limit > size {
            return Err(Error::invalid(format!("the slice [{start}:{limit}] does not fit an axis of size {size}")));
        }
        Ok((limit - start).div_ceil(stride))
    };
    let sizes = axes.iter().zip(&x.sizes).map(size).collect::<Result<Axes>>()?;
    select(meter, x, &sizes, |axis, index| axes[axis].start + index[axis] * axes[axis].stride)
}

pub fn slice_axes(starts: &Array, limits: &Array, strides: &Array) -> Result<Vec<SliceAxis>> {
    let axis = |axis| {
        Ok(SliceAxis {
            start: at_least("the start of the slice", starts.get(axis).integer(), 0)?,
            limit: at_least("the limit of the slice", limits.get(axis).integer(), 0)?,
            stride: at_least("the stride of the slice", strides.get(axis).integer(), 1)?,
        })
    };
    (0..starts.count()).map(axis).collect()
}

/// `set-dimension-size`. An axis may grow up to its bound; XLA leaves the new elements open, and here they are zeros.
pub fn resize(meter: &Meter, x: &Array, axis: usize, size: usize, dim: Dim) -> Result<Array> {
    let most = if let Dim::Bounded(bound) = dim { bound } else { x.sizes[axis] };
    if size > most {
        return Err(Error::invalid(format!("the size {size} is more than the {most} that the axis can hold")));
    }
    Array::from_indices(meter, x.element, &replaced(&x.sizes, axis, size), |index| {
        Ok(if index[axis] < x.sizes[axis] { x.at(index) } else { Scalar::zero(x.element) })
    })
}

pub fn pad(meter: &Meter, x: &Array, value: Scalar, axes: &[PadAxis]) -> Result<Array> {
    let size = |(pad, &size): (&PadAxis, &usize)| {
        let spread = size as i128 + size.saturating_sub(1) as i128 * pad.interior as i128;
        at_least("the padded size", i128::from(pad.low) + spread + i128::from(pad.high), 0)
    };
    let sizes = axes.iter().zip(&x.sizes).map(size).collect::<Result<Axes>>()?;
    let (mut result, mut to) = (Array::filled(meter, &sizes, value)?, origin(x.rank()));
    meter.spend(x.count())?;
    each_index(&x.sizes, |index| {
        for (axis, pad) in axes.iter().enumerate() {
            match usize::try_from(i128::from(pad.low) + index[axis] as i128 * (pad.interior as i128 + 1)) {
                Ok(at) if at < sizes[axis] => to[axis] = at,
                _ => return Ok(()),
            }
        }
        result.set_at(&to, x.at(index));
        Ok(())
    })?;
    Ok(result)
}

pub fn pad_axes(lows: &Array, highs: &Array, interiors: &Array) -> Result<Vec<PadAxis>> {
    let axis = |axis| {
        Ok(PadAxis {
            low: extent("the padding", lows.get(axis).integer())?,
            high: extent("the padding", highs.get(axis).integer())?,
            interior: at_least("the interior padding", interiors.get(axis).integer(), 0)?,
        })
    };
    (0..lows.count()).map(axis).collect()
}

pub fn concatenate(meter: &Meter, parts: &[&Array], axis: usize) -> Result<Array> {
    let total = parts.iter().fold(0_usize, |total, part| total.saturating_add(part.sizes[axis]));
    for part in parts {
        if replaced(&part.sizes, axis, 0) != replaced(&parts[0].sizes, axis, 0) {
            agree("off the joined axis, the operands' sizes", &parts[0].sizes, &part.sizes)?;
        }
    }
    let mut result = Array::zeros(meter, parts[0].element, &replaced(&parts[0].sizes, axis, total))?;
    let mut start = origin(result.rank());
    for part in parts {
        paste(&mut result, part, &start)?;
        start[axis] += part.sizes[axis];
    }
    Ok(result)
}

pub fn dynamic_slice(meter: &Meter, x: &Array, starts: &[&Array], sizes: &[usize]) -> Result<Array> {
    let start = clamped_start(x, starts, sizes)?;
    select(meter, x, sizes, |axis, index| start[axis] + index[axis])
}

pub fn dynamic_update_slice(meter: &Meter, mut x: Array, update: &Array, starts: &[&Array]) -> Result<Array> {
    let start = clamped_start(&x, starts, &update.sizes)?;
    meter.spend(update.count())?;
    x.own(meter)?;
    paste(&mut x, update, &start)?;
    Ok(x)
}

/// The nearest start at which a block of `sizes` lies inside `x`.
fn clamped_start(x: &Array, starts: &[&Array], sizes: &[usize]) -> Result<Axes> {
    check_fit(x, sizes)?;
    let starts = starts.iter().flat_map(|start| start.iter()).enumerate();
    Ok(starts.map(|(axis, start)| start.integer().clamp(0, (x.sizes[axis] - sizes[axis]) as i128) as usize).collect())
}

pub fn check_fit(x: &Array, sizes: &[usize]) -> Result<()> {
    if sizes.iter().zip(&x.sizes).any(|(part, whole)| part > whole) {
        return Err(Error::invalid(format!("a slice of sizes {sizes:?} does not fit {}", x.shape())));
    }
    Ok(())
}

fn paste(target: &mut Array, block: &Array, start: &[usize]) -> Result<()> {
    let mut to = origin(target.rank());
    each_index(&block.sizes, |index| {
        to.iter_mut().enumerate().for_each(|(axis, at)| *at = start[axis] + index[axis]);
        target.set_at(&to, block.at(index));
        Ok(())
    })
}
