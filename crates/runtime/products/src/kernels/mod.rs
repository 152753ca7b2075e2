//! The innermost loops, built for each [`Cpu`] level and gathered in tables.
//!
//! Everything outside this module is generic over the element type alone.
//!
//! Which of two NaNs an instruction keeps depends on the order of its operands, which the Rust compiler picks anew
//! for each kernel. The threads decide which kernel a result falls to, so every kernel writes one and the same NaN.

mod copy;
mod dots;
mod tile;

pub(crate) use copy::Rectangle;
pub(crate) use dots::Dots;
use hlolift_math::Cpu;
use hlolift_math::simd;
pub(crate) use tile::{Ahead, Indexed, Strided, Tiles};

/// A tile kernel, and the number of rows in its tile.
pub(crate) type Tile<T, W> = (usize, unsafe fn(&Tiles<T, W>));

/// For tiles of 1, 2, ... vectors, the kernels from the tallest down to one row.
pub(crate) type Family<T, W> = &'static [&'static [Tile<T, W>]];

/// The kernels of one level for one element type.
pub(crate) struct Kernels<T: 'static> {
    /// The number of lanes in a vector, a power of two.
    pub lanes: usize,
    /// The number of columns in the widest tile, a power of two.
    pub panel: usize,
    pub strided: Family<T, Strided>,
    pub indexed: Family<T, Indexed>,
    /// These read a vector, rather than one number, from the left operand.
    pub lanewise: Family<T, Indexed>,
    pub dots: unsafe fn(&Dots<T>),
    pub copy: unsafe fn(&Rectangle<T>),
}

impl<T> Kernels<T> {
    /// The number of vectors that hold `columns`.
    #[inline]
    pub fn vectors(&self, columns: usize) -> usize {
        (columns + self.lanes - 1) >> self.lanes.trailing_zeros()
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
    ($name:ident, $(#[$features:meta])? $single:ty, $double:ty, $square:ident, $shapes:tt) => {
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

            pub static SINGLE: Kernels<f32> = level!($single, $shapes);
            pub static DOUBLE: Kernels<f64> = level!($double, $shapes);
        }
    };
    ($vector:ty, { $($vectors:literal: $heights:tt),* }) => {
        Kernels {
            lanes: <$vector as simd::Vector>::LANES,
            panel: <$vector as simd::Vector>::LANES * [$($vectors),*].len(),
            strided: family!($vector, false, $($vectors: $heights)*),
            indexed: family!($vector, false, $($vectors: $heights)*),
            lanewise: family!($vector, true, $($vectors: [4 1])*),
            dots: dots::<$vector>,
            copy: copy::<$vector>,
        }
    };
}

// The tallest tiles fill the registers, or stop at eight rows, whose addresses fill the integer registers.
level!(portable, simd::Portable32, simd::Portable64, Plain, { 1: [8 4 2 1], 2: [6 4 2 1] });
#[cfg(target_arch = "x86_64")]
level!(
    avx2,
    #[target_feature(enable = "avx2,fma")]
    simd::F32x8,
    simd::F64x4,
    Avx,
    { 1: [8 6 4 3 2 1], 2: [6 4 2 1] }
);
#[cfg(target_arch = "x86_64")]
level!(
    avx512,
    #[target_feature(enable = "avx2,fma,avx512f,avx512dq,avx512bw,avx512vl")]
    simd::F32x16,
    simd::F64x8,
    Avx,
    { 1: [8 6 4 3 2 1], 2: [8 4 2 1], 3: [8 4 2 1], 4: [6 4 2 1] }
);

macro_rules! select {
    ($name:ident, $type:ty, $table:ident) => {
        /// The kernels for rows of `width` elements. A half-empty vector would only split more cache lines.
        #[inline]
        #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
        pub(crate) fn $name(cpu: Cpu, width: usize) -> &'static Kernels<$type> {
            match cpu {
                #[cfg(target_arch = "x86_64")]
                Cpu::Avx512 if width * size_of::<$type>() > 32 => &avx512::$table,
                #[cfg(target_arch = "x86_64")]
                Cpu::Avx512 | Cpu::Avx2 => &avx2::$table,
                _ => &portable::$table,
            }
        }
    };
}

select!(single, f32, SINGLE);
select!(double, f64, DOUBLE);
