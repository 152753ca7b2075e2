//! Copies between arrays of any strides.

use smallvec::SmallVec;

/// How many bytes apart the elements are along each axis.
pub type Strides = SmallVec<[isize; 6]>;

/// The strides of a dense array whose axes are in that order, from the fastest.
pub fn dense(element_bytes: usize, sizes: &[usize], minor_to_major: impl Iterator<Item = usize>) -> Strides {
    let mut strides = Strides::from_elem(0, sizes.len());
    let mut stride = element_bytes as isize;
    for axis in minor_to_major {
        strides[axis] = stride;
        stride = stride.wrapping_mul(sizes[axis] as isize);
    }
    strides
}

pub fn row_major(element_bytes: usize, sizes: &[usize]) -> Strides {
    dense(element_bytes, sizes, (0..sizes.len()).rev())
}

/// Whether two arrays of these sizes have each element in the same place.
pub fn agree(sizes: &[usize], a: &[isize], b: &[isize]) -> bool {
    sizes.contains(&0) || (0..sizes.len()).all(|axis| sizes[axis] == 1 || a[axis] == b[axis])
}

/// # Safety
/// Both arrays have these sizes and a stride for each, and they do not overlap.
pub unsafe fn copy(element_bytes: usize, sizes: &[usize], to: (*mut u8, &[isize]), from: (*const u8, &[isize])) {
    if sizes.contains(&0) {
        return;
    }
    let axes = (0..sizes.len()).filter(|&axis| sizes[axis] > 1);
    let mut axes: SmallVec<[Axis; 6]> =
        axes.map(|it| Axis { size: sizes[it], to: to.1[it], from: from.1[it] }).collect();
    let mut run = element_bytes;
    while let Some(axis) = axes.last().filter(|axis| [axis.to, axis.from] == [run as isize; 2]) {
        run *= axis.size;
        axes.pop();
    }
    // SAFETY: the caller vouches for the arrays.
    unsafe {
        match run {
            1 => copy_runs::<1>(&axes, 1, to.0, from.0),
            2 => copy_runs::<2>(&axes, 1, to.0, from.0),
            4 => copy_runs::<4>(&axes, 1, to.0, from.0),
            8 => copy_runs::<8>(&axes, 1, to.0, from.0),
            _ => copy_runs::<0>(&axes, run, to.0, from.0),
        }
    }
}

struct Axis {
    size: usize,
    to: isize,
    from: isize,
}

/// A run has `BYTES` bytes, which makes its copy one move, or `bytes` if that is 0.
unsafe fn copy_runs<const BYTES: usize>(axes: &[Axis], bytes: usize, to: *mut u8, from: *const u8) {
    let bytes = if BYTES == 0 { bytes } else { BYTES };
    // SAFETY: every offset is that of an element.
    unsafe {
        let places = |axis: &Axis| {
            let (forward, backward) = (axis.to, axis.from);
            (0..axis.size as isize).map(move |index| (to.offset(index * forward), from.offset(index * backward)))
        };
        match axes {
            [] => to.copy_from_nonoverlapping(from, bytes),
            [axis] => places(axis).for_each(|(to, from)| to.copy_from_nonoverlapping(from, bytes)),
            [axis, inner @ ..] => places(axis).for_each(|(to, from)| copy_runs::<BYTES>(inner, bytes, to, from)),
        }
    }
}
