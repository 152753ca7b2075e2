//! The innermost loops, built for each [`Cpu`] level and gathered in tables.
//!
//! Everything outside this module is generic over the element type alone.
//!
//! Which of two NaNs an instruction keeps depends on the order of its operands, which the Rust compiler picks anew
//! for each kernel. The threads decide which kernel a result falls to, so every kernel writes one and the same NaN.

mod copy;
mod dots;
mod tile;

use std::ops::Deref;

pub(crate) use copy::Rectangle;
pub(crate) use dots::Dots;
use hlolift_math::{Cpu, InstructionSet, simd};
pub(crate) use tile::{Ahead, Indexed, Strided, Tiles};

/// A tile kernel, and the number of rows in its tile.
pub(crate) type Tile<T, W> = (usize, unsafe fn(&Tiles<T, W>));

/// For tiles of 1, 2, ... vectors, the kernels from the tallest down to one row.
pub(crate) type Family<T, W> = &'static [&'static [Tile<T, W>]];

/// The shape of some kernels. It decides what a product borrows, so it is known for any instruction set on any machine.
#[derive(Clone, Copy)]
pub(crate) struct Geometry {
    /// The number of lanes in a vector, a power of two.
    pub lanes: usize,
    /// The number of columns in the widest tile, a power of two.
    pub panel: usize,
}

impl Geometry {
    /// The shape for rows of `width` elements.
    pub fn for_rows<T>(set: InstructionSet, width: usize) -> Self {
        Self::of::<T>(fitting::<T>(set, width))
    }

    const fn of<T>(set: InstructionSet) -> Self {
        let (bytes, vectors) = match set {
            InstructionSet::Sse2 => (16, 2),
            InstructionSet::Neon => (16, 4),
            InstructionSet::Avx2 => (32, 2),
            InstructionSet::Avx512 => (64, 4),
        };
        Self { lanes: bytes / size_of::<T>(), panel: bytes / size_of::<T>() * vectors }
    }

    /// The number of vectors that hold `columns`.
    #[inline]
    pub fn vectors(&self, columns: usize) -> usize {
        (columns + self.lanes - 1) >> self.lanes.trailing_zeros()
    }
}

/// A half-empty vector would only split more cache lines.
#[inline]
fn fitting<T>(set: InstructionSet, width: usize) -> InstructionSet {
    if set == InstructionSet::Avx512 && width * size_of::<T>() <= 32 { InstructionSet::Avx2 } else { set }
}

/// The kernels of one level for one element type.
pub(crate) struct Kernels<T: 'static> {
    geometry: Geometry,
    pub strided: Family<T, Strided>,
    pub indexed: Family<T, Indexed>,
    /// These read a vector, rather than one number, from the left operand.
    pub lanewise: Family<T, Indexed>,
    pub dots: unsafe fn(&Dots<T>),
    pub copy: unsafe fn(&Rectangle<T>),
}

impl<T> Deref for Kernels<T> {
    type Target = Geometry;

    #[inline]
    fn deref(&self) -> &Geometry {
        &self.geometry
    }
}

/// Covers `rows` with tiles: calls `run(tile, first row, count)` for the tallest that fit.
#[inline(always)]
pub(crate) fn cover<T, W>(tiles: &[Tile<T, W>], rows: usize, mut run: impl FnMut(Tile<T, W>, usize, usize)) {
    let mut first = 0;
    for &tile @ (height, _) in tiles {
        let rest = rows - first;
        if rest >= height {
            let mut count = if rest < 2 * height { 1 } else { rest / height };
            // A tile of one or two rows waits on its own sums, so two of middle height are faster.
            if height == 6 && rest - count * height == 2 {
                count -= 1;
            }
            if count > 0 {
                run(tile, first, count);
            }
            first += count * height;
            if first == rows {
                return;
            }
        }
    }
}

macro_rules! family {
    ($vector:ty, $lanewise:literal, $($vectors:literal: [$($rows:literal)*])*) => {
        &[$(&[$(($rows, tile::<$vector, _, $rows, $vectors, $lanewise>)),*]),*]
    };
}

/// Defines a module with the tables `SINGLE` and `DOUBLE`.
macro_rules! level {
    ($name:ident, $set:ident, $(#[$features:meta])? $single:ty, $double:ty, $square:ident, $shapes:tt) => {
        mod $name {
            use super::*;

            $(#[$features])?
            unsafe fn tile<V: simd::Vector, W: tile::Walk, const ROWS: usize, const VECTORS: usize, const LANEWISE: bool>(
                tiles: &Tiles<V::Element, W>,
            ) {
                // SAFETY: the contract is the caller's.
                unsafe { tiles.run::<V, ROWS, VECTORS, LANEWISE>() }
            }

            $(#[$features])?
            unsafe fn dots<V: simd::Vector>(dots: &Dots<V::Element>) {
                // SAFETY: the contract is the caller's.
                unsafe { dots.run::<V>() }
            }

            $(#[$features])?
            unsafe fn copy<V: simd::Vector>(rectangle: &Rectangle<V::Element>)
            where
                copy::$square: copy::Square<V::Element>,
            {
                // SAFETY: the contract is the caller's.
                unsafe { rectangle.run::<V, copy::$square>() }
            }

            pub static SINGLE: Kernels<f32> = level!($set, f32, $single, $shapes);
            pub static DOUBLE: Kernels<f64> = level!($set, f64, $double, $shapes);
        }
    };
    ($set:ident, $type:ty, $vector:ty, { $($vectors:literal: $heights:tt),* }) => {{
        let (geometry, lanes) = (Geometry::of::<$type>(InstructionSet::$set), <$vector as simd::Vector>::LANES);
        assert!(geometry.lanes == lanes && geometry.panel == lanes * [$($vectors),*].len());
        Kernels {
            geometry,
            strided: family!($vector, false, $($vectors: $heights)*),
            indexed: family!($vector, false, $($vectors: $heights)*),
            lanewise: family!($vector, true, $($vectors: [4 1])*),
            dots: dots::<$vector>,
            copy: copy::<$vector>,
        }
    }};
}

// The tallest tiles fill the registers, or stop at eight rows, whose addresses fill the integer registers.
#[cfg(not(target_arch = "x86_64"))]
level!(portable, Neon, simd::F32x4, simd::F64x2, Plain, { 1: [8 6 4 3 2 1], 2: [8 4 2 1], 3: [8 4 2 1], 4: [6 4 2 1] });
#[cfg(target_arch = "x86_64")]
level!(portable, Sse2, simd::F32x4, simd::F64x2, Plain, { 1: [8 4 2 1], 2: [6 4 2 1] });
#[cfg(target_arch = "x86_64")]
level!(
    avx2,
    Avx2,
    #[target_feature(enable = "avx2,fma")]
    simd::F32x8,
    simd::F64x4,
    Avx,
    { 1: [8 6 4 3 2 1], 2: [6 4 2 1] }
);
#[cfg(target_arch = "x86_64")]
level!(
    avx512,
    Avx512,
    #[target_feature(enable = "avx2,fma,avx512f,avx512dq,avx512bw,avx512vl")]
    simd::F32x16,
    simd::F64x8,
    Avx,
    { 1: [8 6 4 3 2 1], 2: [8 4 2 1], 3: [8 4 2 1], 4: [6 4 2 1] }
);

macro_rules! select {
    ($name:ident, $type:ty, $table:ident) => {
        /// The kernels for rows of `width` elements.
        #[inline]
        pub(crate) fn $name(cpu: Cpu, width: usize) -> &'static Kernels<$type> {
            match fitting::<$type>(InstructionSet::native(cpu), width) {
                #[cfg(target_arch = "x86_64")]
                InstructionSet::Avx512 => &avx512::$table,
                #[cfg(target_arch = "x86_64")]
                InstructionSet::Avx2 => &avx2::$table,
                _ => &portable::$table,
            }
        }
    };
}

select!(single, f32, SINGLE);
select!(double, f64, DOUBLE);
