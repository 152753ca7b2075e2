//! Broadcasting as in NumPy: align at the right, fill with 1s, and each pair of sizes is equal or one is 1.

use std::iter::repeat_n;

use smallvec::SmallVec;

use crate::{Axes, Dim, Dims};

/// One number for each axis, or `None` where it depends on a dynamic size.
pub type PerAxis = SmallVec<[Option<usize>; 4]>;

/// How two shapes broadcast.
///
/// ```
/// use hlolift_ir::{Broadcast, Dim::Fixed};
///
/// let broadcast = Broadcast::of(&[Fixed(2), Fixed(1)], &[Fixed(3)]).unwrap();
/// assert_eq!(broadcast.dims[..], [Fixed(2), Fixed(3)]);
/// let [column, row] = &broadcast.operands;
/// assert_eq!(column.strides[..], [Some(1), Some(0)]);
/// assert_eq!(row.repeats[..], [Some(2), Some(1)]);
/// assert_eq!(row.summed_axes[..], [0]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Broadcast {
    /// The sizes of the result.
    pub dims: Dims,
    /// How each operand gets those sizes.
    pub operands: [Stretch; 2],
}

/// How one operand of a [`Broadcast`] gets the result's sizes. Axes are numbered as in the result.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stretch {
    /// Its sizes, with 1s in front to make up the result's rank.
    pub padded: Dims,
    /// How many times it is repeated along each axis.
    pub repeats: PerAxis,
    /// The axes that its gradient sums over: those where it has size 1 and the result may not.
    pub summed_axes: Axes,
    /// The axes where its size is dynamic, and is repeated and summed over if it turns out to be 1.
    pub undecided_axes: Axes,
    /// The step through its row-major elements for a step along each axis; 0 where it is repeated.
    pub strides: PerAxis,
}

impl Broadcast {
    /// Analyses two shapes, or gives `None` if they cannot broadcast whatever their dynamic sizes are.
    pub fn of(lhs: &[Dim], rhs: &[Dim]) -> Option<Self> {
        let dims = Self::dims(lhs, rhs)?;
        let operands = [Stretch::of(lhs, rhs, &dims), Stretch::of(rhs, lhs, &dims)];
        Some(Self { dims, operands })
    }

    /// The sizes of the result alone.
    pub fn dims(lhs: &[Dim], rhs: &[Dim]) -> Option<Dims> {
        let rank = lhs.len().max(rhs.len());
        let pairs = padded(lhs, rank).zip(padded(rhs, rank));
        pairs
            .map(|pair| match pair {
                (Dim::Fixed(1), dim) | (dim, Dim::Fixed(1)) => Some(dim),
                (Dim::Fixed(a), Dim::Fixed(b)) => (a == b).then_some(Dim::Fixed(a)),
                (Dim::Fixed(size), dim) | (dim, Dim::Fixed(size)) => stretches(dim, size).then_some(Dim::Fixed(size)),
                (a, b) => Some(a.either(b)),
            })
            .collect()
    }
}

impl Stretch {
    fn of(own: &[Dim], other: &[Dim], result: &[Dim]) -> Self {
        let mut stretch = Self { padded: padded(own, result.len()).collect(), ..Self::default() };
        for (axis, other) in padded(other, result.len()).enumerate() {
            let own = stretch.padded[axis];
            let inner = || stretch.padded[axis + 1..].iter().try_fold(1, |n: usize, dim| n.checked_mul(dim.fixed()?));
            let (repeats, stride) = if own == Dim::Fixed(1) && other != own {
                stretch.summed_axes.push(axis);
                (result[axis].fixed(), Some(0))
            } else if own.fixed().is_some() || own.is_same(other) || other == Dim::Fixed(1) {
                (Some(1), inner())
            } else {
                stretch.undecided_axes.push(axis);
                (None, None)
            };
            stretch.repeats.push(repeats);
            stretch.strides.push(stride);
        }
        stretch
    }
}

/// Whether an axis could be, or be repeated to, the given size.
fn stretches(dim: Dim, size: usize) -> bool {
    dim.admits(size) || dim.admits(1)
}

fn padded(dims: &[Dim], rank: usize) -> impl Iterator<Item = Dim> {
    repeat_n(Dim::Fixed(1), rank - dims.len()).chain(dims.iter().copied())
}
