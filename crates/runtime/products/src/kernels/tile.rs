//! The kernel that sums a tile of the result in registers.

use std::mem::MaybeUninit;

use hlolift_math::simd::{BLOCK, Vector, prefetch};

/// A run of tiles: `out[row, column] = sum of lhs[row, k] * rhs[k, column]`, with contiguous columns.
pub(crate) struct Tiles<T, W> {
    pub lhs: *const T,
    pub rhs: *const T,
    pub out: *mut T,
    pub count: usize,
    pub depth: usize,
    pub columns: usize,
    /// The stride of `k` in `rhs`.
    pub rhs_stride: isize,
    /// Whether the sums are added to `out`.
    pub accumulate: bool,
    pub walk: W,
}

/// The next panel of a right operand, which the first tiles of a run fetch while they multiply.
#[derive(Clone, Copy)]
pub(crate) struct Ahead {
    pub start: *const u8,
    /// The bytes from one term to the next.
    pub stride: isize,
    /// How many cache lines each term has. Each tile fetches one of them.
    pub lines: usize,
}

impl Ahead {
    pub const NOTHING: Self = Self { start: std::ptr::null(), stride: 0, lines: 0 };

    /// What is left after so many tiles.
    #[inline(always)]
    pub fn after(self, tiles: usize) -> Self {
        Self { start: self.start.wrapping_add(64 * tiles), lines: self.lines.saturating_sub(tiles), ..self }
    }
}

/// Where a run of tiles finds its rows and terms.
pub(crate) trait Walk: Copy {
    /// The offsets in `lhs` and `out` of a row of a tile.
    unsafe fn row(self, tile: usize, height: usize, row: usize) -> [isize; 2];
    /// The offset of a term from the start of a row of `lhs`.
    unsafe fn term(self, k: usize) -> isize;
    /// The offset of a tile in `rhs`.
    fn panel(self, tile: usize) -> isize;
    /// What a tile fetches ahead, if anything.
    fn ahead(self, tile: usize) -> Option<Ahead>;
}

/// Offsets from strides. A run may go down the rows, along the columns or through a batch.
#[derive(Clone, Copy)]
pub(crate) struct Strided {
    pub lhs_row: isize,
    pub lhs_term: isize,
    pub out_row: isize,
    /// From one tile to the next, in `lhs`, `rhs` and `out`.
    pub steps: [isize; 3],
    pub ahead: Ahead,
}

impl Walk for Strided {
    #[inline(always)]
    unsafe fn row(self, tile: usize, _: usize, row: usize) -> [isize; 2] {
        let (tile, row) = (tile as isize, row as isize);
        [tile * self.steps[0] + row * self.lhs_row, tile * self.steps[2] + row * self.out_row]
    }

    #[inline(always)]
    unsafe fn term(self, k: usize) -> isize {
        k as isize * self.lhs_term
    }

    #[inline(always)]
    fn panel(self, tile: usize) -> isize {
        tile as isize * self.steps[1]
    }

    #[inline(always)]
    fn ahead(self, tile: usize) -> Option<Ahead> {
        (tile < self.ahead.lines).then(|| self.ahead.after(tile))
    }
}

/// Offsets from tables. A run goes down the rows.
#[derive(Clone, Copy)]
pub(crate) struct Indexed {
    pub rows: *const [isize; 2],
    pub terms: *const isize,
}

impl Walk for Indexed {
    #[inline(always)]
    unsafe fn row(self, tile: usize, height: usize, row: usize) -> [isize; 2] {
        // SAFETY: the table has an entry for each row.
        unsafe { *self.rows.add(tile * height + row) }
    }

    #[inline(always)]
    unsafe fn term(self, k: usize) -> isize {
        // SAFETY: the table has an entry for each term.
        unsafe { *self.terms.add(k) }
    }

    #[inline(always)]
    fn panel(self, _: usize) -> isize {
        0
    }

    #[inline(always)]
    fn ahead(self, _: usize) -> Option<Ahead> {
        None
    }
}

impl<T: Copy + Default, W: Walk> Tiles<T, W> {
    /// With `LANEWISE`, `lhs` has columns too, and each lane is multiplied with its like.
    ///
    /// # Safety
    /// The CPU has the level of `V`, the columns take `VECTORS` vectors, and every element is in bounds.
    #[inline(always)]
    pub unsafe fn run<V, const ROWS: usize, const VECTORS: usize, const LANEWISE: bool>(&self)
    where
        V: Vector<Element = T>,
    {
        let Self { out, count, accumulate, walk, .. } = *self;
        let last = self.columns - (VECTORS - 1) * V::LANES;
        // SAFETY: the contract is the caller's.
        unsafe {
            for tile in 0..count {
                // Masks cost nothing with vectors of 64 bytes, and only large tiles have a load to spare.
                let sums = match walk.ahead(tile) {
                    ahead @ Some(_) if ROWS * VECTORS >= 12 && last == V::LANES => {
                        self.sum::<V, ROWS, VECTORS, LANEWISE>(tile, None, ahead)
                    }
                    _ if size_of::<V>() == 64 || last < V::LANES => {
                        self.sum::<V, ROWS, VECTORS, LANEWISE>(tile, Some(last), None)
                    }
                    _ => self.sum::<V, ROWS, VECTORS, LANEWISE>(tile, None, None),
                };
                macro_rules! write {
                    ($($row:literal)*) => {$(if let Some(&sums) = sums.get($row) {
                        write(out.offset(walk.row(tile, ROWS, $row)[1]), sums, last, accumulate);
                    })*};
                }
                // Left to itself the compiler keeps this a loop, and the sums in memory.
                write!(0 1 2 3 4 5 6 7);
            }
        }
    }

    #[inline(always)]
    unsafe fn sum<V, const ROWS: usize, const VECTORS: usize, const LANEWISE: bool>(
        &self,
        tile: usize,
        last: Option<usize>,
        ahead: Option<Ahead>,
    ) -> [[V; VECTORS]; ROWS]
    where
        V: Vector<Element = T>,
    {
        // SAFETY: the contract is that of `run`.
        unsafe {
            let mut rows = [self.lhs; ROWS];
            for (row, start) in rows.iter_mut().enumerate() {
                *start = start.wrapping_offset(self.walk.row(tile, ROWS, row)[0]);
            }
            if ROWS * VECTORS >= 12 && self.depth >= 32 {
                // If it sees how the rows are related, the compiler adds up their addresses anew for each term.
                rows = std::hint::black_box(rows);
                for row in 0..ROWS {
                    let out = self.out.wrapping_offset(self.walk.row(tile, ROWS, row)[1]);
                    (0..VECTORS).for_each(|vector| prefetch(out.wrapping_add((vector + 1) * V::LANES - 1).cast()));
                }
            }
            let mut rhs = self.rhs.wrapping_offset(self.walk.panel(tile));
            // The sums of the blocks so far. The registers are full, so these are kept out of them.
            let mut earlier = MaybeUninit::<[[V; VECTORS]; ROWS]>::uninit();
            let mut first = 0;
            loop {
                let (mut sums, end) = ([[V::splat(T::default()); VECTORS]; ROWS], self.depth.min(first + BLOCK));
                for k in first..end {
                    if let Some(ahead) = ahead {
                        prefetch(ahead.start.wrapping_offset(k as isize * ahead.stride));
                    }
                    let (term, right) = (self.walk.term(k), read::<V, VECTORS>(rhs, last));
                    for row in 0..ROWS {
                        let from = rows[row].wrapping_offset(term);
                        let left = if LANEWISE { read(from, last) } else { [V::splat(*from); VECTORS] };
                        for vector in 0..VECTORS {
                            sums[row][vector] = left[vector].mul_add(right[vector], sums[row][vector]);
                        }
                    }
                    rhs = rhs.wrapping_offset(self.rhs_stride);
                }
                if first > 0 {
                    let earlier = std::hint::black_box(&earlier).assume_init_ref();
                    for row in 0..ROWS {
                        for vector in 0..VECTORS {
                            sums[row][vector] = sums[row][vector] + earlier[row][vector];
                        }
                    }
                }
                if end == self.depth {
                    return sums;
                }
                earlier.write(sums);
                first = end;
            }
        }
    }
}

/// Reads a row of vectors, the last of them in part if `last` is given.
#[inline(always)]
unsafe fn read<V: Vector, const VECTORS: usize>(from: *const V::Element, last: Option<usize>) -> [V; VECTORS] {
    // SAFETY: the caller vouches for the CPU and the row.
    unsafe {
        let end = from.add((VECTORS - 1) * V::LANES);
        let mut row = [if let Some(last) = last { V::load_first(end, last) } else { V::load(end) }; VECTORS];
        for (index, vector) in row[..VECTORS - 1].iter_mut().enumerate() {
            *vector = V::load(from.add(index * V::LANES));
        }
        row
    }
}

/// Writes a row of sums, with the one NaN that [the kernels](super) give for any.
#[inline(always)]
unsafe fn write<V: Vector, const VECTORS: usize>(to: *mut V::Element, row: [V; VECTORS], last: usize, add: bool) {
    // SAFETY: the caller vouches for the row.
    unsafe {
        let mut row = row;
        if add {
            let old = read::<V, VECTORS>(to, Some(last));
            for index in 0..VECTORS {
                row[index] = row[index] + old[index];
            }
        }
        for vector in &mut row {
            *vector = vector.unless_nan(vector.constant(f64::NAN));
        }
        for (index, vector) in row[..VECTORS - 1].iter().enumerate() {
            vector.store(to.add(index * V::LANES));
        }
        let (end, vector) = (to.add((VECTORS - 1) * V::LANES), row[VECTORS - 1]);
        if last == V::LANES { vector.store(end) } else { vector.store_first(end, last) }
    }
}
