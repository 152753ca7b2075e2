//! Batches of matrix products: the choice of a method, the split into tasks, and the loops around the kernels.

use hlolift_math::simd::{BLOCK, Float, carry};

use crate::kernels::{Ahead, Dots, Geometry, Kernels, Rectangle, Strided, Tiles, cover};
use crate::machine::{self, ACCUMULATIONS, Machine, Need, Outcome, PARALLEL_WORK, PARTIAL_RESULTS, even_block};
use crate::space::{self, Span};

/// A batch of strided matrices. Strides count elements, and may be 0 or negative in an operand.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Matrix<T> {
    pub data: *mut T,
    pub batch_stride: isize,
    pub row_stride: isize,
    pub column_stride: isize,
}

/// `out[b] = lhs[b] * rhs[b]`, of `[rows, depth]` and `[depth, columns]`. The column stride of `out` is 1.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
#[expect(missing_docs, reason = "the fields are named after the mathematics")]
pub struct Product<T, Factor = T> {
    pub batch: usize,
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    pub out: Matrix<T>,
    pub lhs: Matrix<Factor>,
    pub rhs: Matrix<Factor>,
}

// SAFETY: this only describes memory; whoever runs a part of it vouches for that part.
unsafe impl<T, Factor> Sync for Product<T, Factor> {}

#[derive(Clone, Copy, PartialEq)]
enum Method {
    /// A few rows or columns, from operands that are contiguous along the sum.
    Dots,
    /// The right operand is read where it is.
    InPlace,
    /// A few rows times a large right operand, which is read once, in the order of its addresses.
    Streamed,
    /// Each band of the right operand is first copied to scratch, panel by panel.
    Packed,
}

/// A right operand of this size stays in the first-level cache.
const CACHED_BYTES: usize = 32 << 10;
/// The most terms that a tile sums at once. A band then fits the second-level cache several times.
const DEPTH_BLOCK: usize = 512;
/// The width of the right operand that is packed at once: one panel of the widest vectors, or several of narrower ones.
const BAND_BYTES: usize = 256;
/// The most rows of the right operand that are streamed side by side.
const STREAMS: usize = 16;
/// So many rows stay in the first-level cache together, whatever their stride.
const WAYS: usize = 8;
/// The most rows for which streaming beats packing.
const STREAMED_ROWS: usize = 12;
/// The most rows in a task, so that their part of the left operand stays in the cache between panels.
const ROW_BLOCK: usize = 528;
/// The results of a long sum whose latest terms are summed apart at once. It holds a band of any block of rows.
const CARRIED_BYTES: usize = (ROW_BLOCK + ROW_UNIT) * BAND_BYTES;
/// Every tile's height divides this.
const ROW_UNIT: usize = 24;

impl Method {
    /// The most terms that are summed before they are carried.
    fn longest_run(self) -> usize {
        match self {
            Self::Dots => usize::MAX,
            Self::Streamed => BLOCK * WAYS,
            Self::InPlace | Self::Packed => ACCUMULATIONS * DEPTH_BLOCK,
        }
    }

    /// The scratch memory of a task: for a packed band, and then for the latest terms of a long sum.
    fn scratch_bytes(self, depth: usize) -> [usize; 2] {
        let band = if self == Self::Packed { DEPTH_BLOCK * BAND_BYTES } else { 0 };
        [band, if depth > self.longest_run() { CARRIED_BYTES } else { 0 }]
    }
}

impl<T> Matrix<T> {
    pub(crate) fn at(self, batch: usize, row: usize, column: usize) -> Self {
        let offset =
            batch as isize * self.batch_stride + row as isize * self.row_stride + column as isize * self.column_stride;
        Self { data: self.data.wrapping_offset(offset), ..self }
    }

    fn transposed(self) -> Self {
        Self { row_stride: self.column_stride, column_stride: self.row_stride, ..self }
    }
}

impl<T: Float> Product<T> {
    /// The longest axis that vectors may lie along.
    #[inline]
    pub(crate) fn width(&self) -> usize {
        match self.columns {
            1 if self.lhs.row_stride == 1 => self.rows.max(self.depth / 4),
            columns if self.rhs.row_stride == 1 => columns.max(self.depth / 4),
            columns => columns,
        }
    }

    /// # Safety
    /// As for [`crate::Element::multiply`], here and in every method below.
    #[inline]
    pub(crate) unsafe fn run(&self, kernels: &Kernels<T>, machine: &dyn Machine) -> Outcome {
        if self.batch == 0 || self.rows == 0 || self.columns == 0 {
            return Ok(());
        }
        if self.is_one_panel(kernels) {
            // SAFETY: the contract is the caller's.
            unsafe { self.down_rows(kernels, false, Ahead::NOTHING) };
            return Ok(());
        }
        // SAFETY: the contract is the caller's.
        unsafe { self.choose(kernels, machine) }
    }

    #[inline]
    fn is_one_panel(&self, geometry: &Geometry) -> bool {
        let small = self.rows <= 64 && self.depth <= 64 && self.columns <= geometry.panel;
        small && self.batch == 1 && self.columns > 1 && self.rhs.column_stride == 1
    }

    #[inline(never)]
    unsafe fn choose(&self, kernels: &Kernels<T>, machine: &dyn Machine) -> Outcome {
        let product = self.normalised();
        let method = product.method(kernels);
        // SAFETY: both describe the same elements.
        unsafe {
            if method.scratch_bytes(product.depth) == [0, 0] && product.work(method, kernels) < PARALLEL_WORK {
                product.compute(method, kernels, std::ptr::null_mut());
                return Ok(());
            }
            product.slice(method, kernels, machine)
        }
    }

    /// The same product, with longer or contiguous axes where the strides allow.
    #[inline]
    fn normalised(mut self) -> Self {
        let Self { batch, rows, out, lhs, rhs, .. } = self;
        let continues = |matrix: Matrix<T>| matrix.batch_stride == rows as isize * matrix.row_stride;
        if batch > 1 && rhs.batch_stride == 0 && continues(lhs) && continues(out) {
            (self.batch, self.rows) = (1, batch * rows);
        }
        if self.columns == 1 {
            self.rhs.column_stride = 1;
            if self.rows > 1 && lhs.row_stride == 1 && out.row_stride == 1 {
                (self.rows, self.columns) = (1, self.rows);
                (self.lhs, self.rhs, self.out) = (rhs.transposed(), lhs.transposed(), out.transposed());
            }
        }
        self
    }

    #[inline]
    fn method(&self, geometry: &Geometry) -> Method {
        let Self { rows, columns, depth, lhs, rhs, .. } = *self;
        let thin = columns == 1 || columns * 4 <= geometry.lanes || rows <= 3;
        if lhs.column_stride == 1 && rhs.row_stride == 1 && thin && depth >= 8 * rows.min(columns) {
            Method::Dots
        } else if depth == 0 {
            Method::InPlace
        } else if rhs.column_stride != 1 {
            Method::Packed
        } else if depth * columns * size_of::<T>() <= CACHED_BYTES || rhs.row_stride.unsigned_abs() <= geometry.panel {
            Method::InPlace
        } else if rows <= STREAMED_ROWS {
            Method::Streamed
        } else {
            Method::Packed
        }
    }

    /// The cost in vector multiply-adds. An operand that is used once or twice costs more to read than to use.
    #[inline]
    fn work(&self, method: Method, geometry: &Geometry) -> usize {
        let Self { batch, rows, columns, depth, .. } = *self;
        let each = match method {
            Method::Dots => (rows.max(columns) * (rows.min(columns) + 3)).saturating_mul(geometry.vectors(depth) + 4),
            _ => ((rows + 4) * geometry.vectors(columns)).saturating_mul(depth + 4),
        };
        each.saturating_mul(batch)
    }

    /// What [`Product::run`] borrows.
    pub(crate) fn need(&self, geometry: &Geometry) -> Need {
        if self.batch == 0 || self.rows == 0 || self.columns == 0 || self.is_one_panel(geometry) {
            return Need::default();
        }
        let product = self.normalised();
        let method = product.method(geometry);
        let slices = product.slices(method, geometry);
        let scratch = method.scratch_bytes(product.depth.div_ceil(slices)).iter().sum();
        Need::new(product.work(method, geometry), slices, product.rows * product.columns * size_of::<T>(), scratch)
    }

    /// What any product borrows at most whose rows, columns and depth are no more than these.
    pub(crate) fn need_within([rows, columns, depth]: [usize; 3]) -> Need {
        let slices = (depth / (4 * STREAMS)).min(16);
        let results = rows.saturating_mul(columns).saturating_mul(slices).min(PARTIAL_RESULTS);
        let scratch = [Method::Packed, Method::Streamed].map(|method| method.scratch_bytes(depth).iter().sum());
        let partials = if slices > 1 { results * size_of::<T>() } else { 0 };
        Need { partials, scratch: usize::max(scratch[0], scratch[1]), tasks: usize::MAX }
    }

    fn slices(&self, method: Method, geometry: &Geometry) -> usize {
        let (Self { batch, rows, columns, depth, .. }, work) = (*self, self.work(method, geometry));
        let blocks = match method {
            _ if batch > 1 || work < PARALLEL_WORK => 1,
            Method::Streamed => depth / (4 * STREAMS),
            Method::Dots if rows.max(columns) >= 64 => 1,
            _ => depth / DEPTH_BLOCK,
        };
        if blocks > 1 { machine::slices(work, rows * columns, blocks) } else { 1 }
    }

    /// Cuts a long sum with few results into slices, which become a batch of products that are added up.
    #[inline(never)]
    unsafe fn slice(&self, method: Method, kernels: &Kernels<T>, machine: &dyn Machine) -> Outcome {
        let Self { rows, columns, out, .. } = *self;
        let (slices, results) = (self.slices(method, kernels), rows * columns);
        // SAFETY: the slices divide the depth, and each writes its own part of the loan.
        unsafe {
            if slices == 1 {
                return self.split(1, method, kernels, machine);
            }
            machine.lend(slices * results * size_of::<T>(), &mut |partials| {
                let (data, row_stride) = (partials.cast(), columns as isize);
                let partial = Matrix { data, batch_stride: results as isize, row_stride, column_stride: 1 };
                Self { out: partial, ..*self }.split(slices, method, kernels, machine)?;
                machine::add_slices(data, slices, results);
                let rows = Span { size: rows, from: row_stride, to: out.row_stride };
                space::copy(kernels, &mut [rows, Span { size: columns, from: 1, to: 1 }], data, out.data);
                Ok(())
            })
        }
    }

    /// Runs blocks of the result as tasks. Each slice of the depth writes its own matrix of `out`.
    unsafe fn split(&self, slices: usize, method: Method, kernels: &Kernels<T>, machine: &dyn Machine) -> Outcome {
        let Self { batch, rows, columns, depth, out, lhs, rhs } = *self;
        let work = self.work(method, kernels);
        let scratch_bytes = method.scratch_bytes(depth.div_ceil(slices)).iter().sum();
        if work < PARALLEL_WORK {
            return machine.lend(scratch_bytes, &mut |scratch| {
                // SAFETY: the scratch holds a band.
                unsafe { self.compute(method, kernels, scratch.cast()) };
                Ok(())
            });
        }
        // The batch divides for free, columns nearly so, and rows at the price of packing again.
        let threads = machine.threads();
        let wanted = if threads == 1 { 1 } else { (8 * threads).min(work / (PARALLEL_WORK / 4)) };
        let batch_block = (batch / wanted.max(work >> 24)).max(1);
        let outer = slices * batch.div_ceil(batch_block);
        let line = BAND_BYTES / size_of::<T>();
        let is_symmetric = method == Method::Packed && slices == 1 && self.is_symmetric();
        let column_block = match method {
            _ if is_symmetric => line,
            Method::Packed if outer < wanted || work / outer > 1 << 20 => line,
            Method::Streamed => columns.div_ceil(threads.div_ceil(outer)).min(8192 / rows).next_multiple_of(line),
            _ => columns.div_ceil(wanted.div_ceil(outer)).next_multiple_of(line),
        };
        let column_blocks = columns.div_ceil(column_block);
        let wanted = if method == Method::Packed { wanted.min(2 * threads) } else { wanted };
        let row_block = even_block(rows.div_ceil(wanted.div_ceil(outer * column_blocks)), ROW_BLOCK);
        let row_block = row_block.next_multiple_of(if rows >= 8 * ROW_UNIT { ROW_UNIT } else { 8 });
        let row_block = if method == Method::Streamed { rows } else { row_block };
        let row_blocks = rows.div_ceil(row_block);
        let whole = &Self { batch, rows, columns, depth, out, lhs, rhs };
        machine.parallel(outer * row_blocks * column_blocks, scratch_bytes, &|task, scratch| {
            let (rest, column) = (task / column_blocks, task % column_blocks * column_block);
            let (rest, row) = (rest / row_blocks, rest % row_blocks * row_block);
            let (first, slice) = (rest / slices * batch_block, rest % slices);
            let terms = depth * slice / slices..depth * (slice + 1) / slices;
            // A symmetric result is computed down to the diagonal, and what lies above that is mirrored.
            let end = if is_symmetric { rows.min(column + column_block) } else { rows };
            if row >= end {
                return;
            }
            let block = Self {
                batch: batch_block.min(batch - first),
                rows: row_block.min(end - row),
                columns: column_block.min(columns - column),
                depth: terms.len(),
                out: whole.out.at(first + slice, row, column),
                lhs: whole.lhs.at(first, row, terms.start),
                rhs: whole.rhs.at(first, terms.start, column),
            };
            // SAFETY: the blocks are parts of the product that do not overlap, and the scratch holds a band.
            unsafe {
                block.compute(method, kernels, scratch.cast());
                if is_symmetric && row < column {
                    let rows = Span { size: block.rows.min(column - row), from: block.out.row_stride, to: 1 };
                    let columns = Span { size: block.columns, from: 1, to: block.out.row_stride };
                    space::copy(kernels, &mut [rows, columns], block.out.data, whole.out.at(0, column, row).data);
                }
            }
        })
    }

    /// Whether it is a matrix times its own transpose, with sums long enough to repay a copy.
    fn is_symmetric(&self) -> bool {
        let (lhs, rhs) = (self.lhs, self.rhs.transposed());
        let is_same = (lhs.data, lhs.row_stride, lhs.column_stride) == (rhs.data, rhs.row_stride, rhs.column_stride);
        is_same && self.batch == 1 && self.rows == self.columns && self.depth >= 32
    }

    /// Computes the product on this thread.
    #[inline]
    unsafe fn compute(&self, method: Method, kernels: &Kernels<T>, scratch: *mut T) {
        // SAFETY: the contract is the caller's.
        unsafe {
            match method {
                Method::Dots => self.dots(kernels),
                _ if self.depth > method.longest_run() => self.in_runs(method, kernels, scratch),
                Method::Streamed => self.stream(kernels, false),
                _ if self.batch > 1 && self.rows <= 16 && self.columns <= kernels.panel && self.depth <= 32 => {
                    self.through_batch(method, kernels, scratch);
                }
                _ => self.by_panels(method, kernels, scratch, false),
            }
        }
    }

    /// Sums each run of a long sum in the scratch, and carries it into the result.
    #[inline(never)]
    unsafe fn in_runs(&self, method: Method, kernels: &Kernels<T>, scratch: *mut T) {
        let (room, line) = (CARRIED_BYTES / size_of::<T>(), BAND_BYTES / size_of::<T>());
        let (height, run) = (self.rows.min(room / line), method.longest_run());
        let width = (room / height / line * line).min(self.columns.next_multiple_of(kernels.lanes));
        let data = scratch.wrapping_byte_add(method.scratch_bytes(self.depth)[0]);
        let latest = Matrix { data, batch_stride: 0, row_stride: width as isize, column_stride: 1 };
        for index in 0..self.batch {
            for (row, column) in
                starts(self.rows, height).flat_map(|row| starts(self.columns, width).map(move |it| (row, it)))
            {
                for term in starts(self.depth, run) {
                    let mut part = self.part(index, (term, run), (column, width));
                    let out = part.out.at(0, row, 0);
                    (part.rows, part.lhs) = (height.min(self.rows - row), part.lhs.at(0, row, 0));
                    part.out = if term == 0 { out } else { latest };
                    // SAFETY: the part is one of the product, and its results fit the scratch after a band.
                    unsafe {
                        match method {
                            Method::Streamed => part.stream(kernels, term > run),
                            _ => part.by_panels(method, kernels, scratch, term > run),
                        }
                        for row in (0..part.rows).filter(|_| term > 0) {
                            let [totals, block] = [out, latest]
                                .map(|matrix| std::slice::from_raw_parts_mut(matrix.at(0, row, 0).data, part.columns));
                            carry(totals, block);
                        }
                    }
                }
            }
        }
    }

    unsafe fn dots(&self, kernels: &Kernels<T>) {
        for index in 0..self.batch {
            let [out, lhs, rhs] = [self.out, self.lhs, self.rhs].map(|matrix| matrix.at(index, 0, 0));
            let left = (lhs.data, Span { size: self.rows, from: lhs.row_stride, to: out.row_stride });
            let right = (rhs.data, Span { size: self.columns, from: rhs.column_stride, to: 1 });
            let ((matrix, many), (vectors, few)) =
                if self.rows >= self.columns { (left, right) } else { (right, left) };
            // SAFETY: these are the product's own elements.
            unsafe { (kernels.dots)(&Dots { matrix, vectors, out: out.data, depth: self.depth, many, few }) }
        }
    }

    unsafe fn by_panels(&self, method: Method, kernels: &Kernels<T>, scratch: *mut T, accumulate: bool) {
        let depth_block = even_block(self.depth, DEPTH_BLOCK).max(1);
        let width = if method == Method::Packed { BAND_BYTES / size_of::<T>() } else { kernels.panel };
        for index in 0..self.batch {
            for term in starts(self.depth.max(1), depth_block) {
                for column in starts(self.columns, width) {
                    let (band, accumulate) =
                        (self.part(index, (term, depth_block), (column, width)), accumulate || term > 0);
                    // SAFETY: the band is part of the product, and fits the scratch.
                    unsafe {
                        if method == Method::Packed {
                            band.packed(kernels, scratch, accumulate, self.ahead(index, term, depth_block, column));
                        } else {
                            band.down_rows(kernels, accumulate, Ahead::NOTHING);
                        }
                    }
                }
            }
        }
    }

    /// Computes a product that is at most a band wide. A few rows go through all its panels while they are cached.
    unsafe fn packed(&self, kernels: &Kernels<T>, scratch: *mut T, accumulate: bool, mut ahead: Ahead) {
        // SAFETY: the scratch holds a band.
        unsafe { self.pack_band(kernels, scratch) };
        let height = if self.columns <= kernels.panel { self.rows } else { 2 * ROW_UNIT };
        for row in starts(self.rows, height) {
            for column in starts(self.columns, kernels.panel) {
                let mut panel = self.part(0, (0, self.depth), (column, kernels.panel));
                (panel.lhs, panel.out) = (panel.lhs.at(0, row, 0), panel.out.at(0, row, 0));
                panel.rows = height.min(self.rows - row);
                // SAFETY: that is where the panel has been put.
                unsafe {
                    panel.rhs = panel.packed_at(kernels, scratch.add(column * self.depth));
                    ahead = panel.down_rows(kernels, accumulate, ahead);
                }
            }
        }
    }

    /// Gives each panel its own part of the scratch. Panels that share cache lines are moved a few terms at a time.
    unsafe fn pack_band(&self, kernels: &Kernels<T>, scratch: *mut T) {
        let terms = if self.rhs.column_stride == 1 && self.columns > kernels.panel { WAYS } else { self.depth };
        for term in starts(self.depth, terms) {
            for column in starts(self.columns, kernels.panel) {
                let mut piece = self.part(0, (term, terms), (column, kernels.panel));
                let place = piece.packed_at(kernels, scratch.wrapping_add(column * self.depth)).at(0, term, 0);
                // SAFETY: the piece is part of the band, and its place part of its panel's.
                unsafe { piece.pack(kernels, place.data) };
            }
        }
    }

    /// The band after the given one. After the last comes the first of the task that usually follows.
    fn ahead(&self, index: usize, term: usize, depth: usize, column: usize) -> Ahead {
        if self.rhs.column_stride != 1 {
            return Ahead::NOTHING;
        }
        let (term, column) = match (term + depth, column + BAND_BYTES / size_of::<T>()) {
            (_, next) if next < self.columns => (term, next),
            (next, _) if next < self.depth => (next, 0),
            _ => (0, self.columns),
        };
        let start = self.rhs.at(index, term, column).data.cast_const().cast::<u8>();
        let lines = (start.addr() % 64 + BAND_BYTES).div_ceil(64);
        Ahead { start, stride: self.rhs.row_stride * size_of::<T>() as isize, lines }
    }

    unsafe fn stream(&self, kernels: &Kernels<T>, accumulate: bool) {
        let whole = self.columns / kernels.panel;
        // More streams read the sums back less often, which pays only where there are many.
        let streams = if self.rows <= 2 { WAYS } else { STREAMS };
        for index in 0..self.batch {
            for term in starts(self.depth, streams) {
                let (panel, step) = (self.part(index, (term, streams), (0, kernels.panel)), kernels.panel as isize);
                // SAFETY: the whole panels and the rest make up these rows of the right operand.
                unsafe {
                    panel.repeat(kernels, whole, [0, step, step], accumulate || term > 0);
                    if whole * kernels.panel < self.columns {
                        let rest = self.part(index, (term, streams), (whole * kernels.panel, kernels.panel));
                        rest.down_rows(kernels, accumulate || term > 0, Ahead::NOTHING);
                    }
                }
            }
        }
    }

    /// Tiny matrices, for which a call of the kernel for each would cost as much as its work.
    unsafe fn through_batch(&self, method: Method, kernels: &Kernels<T>, scratch: *mut T) {
        const GROUP: usize = DEPTH_BLOCK / 32;
        for first in starts(self.batch, GROUP) {
            let mut group = self.part(first, (0, self.depth), (0, self.columns));
            group.batch = GROUP.min(self.batch - first);
            // SAFETY: the group is part of the product, and its right operands fit the scratch.
            unsafe {
                if method == Method::Packed {
                    group.pack(kernels, scratch);
                }
                let steps = [group.lhs, group.rhs, group.out].map(|matrix| matrix.batch_stride);
                group.repeat(kernels, group.batch, steps, false);
            }
        }
    }

    /// One matrix of the batch, with at most so many terms and columns from the given first ones.
    #[inline]
    fn part(&self, index: usize, (term, depth): (usize, usize), (column, columns): (usize, usize)) -> Self {
        Self {
            batch: 1,
            rows: self.rows,
            columns: columns.min(self.columns - column),
            depth: depth.min(self.depth - term),
            out: self.out.at(index, 0, column),
            lhs: self.lhs.at(index, 0, term),
            rhs: self.rhs.at(index, term, column),
        }
    }

    /// The right operand, which is at most a panel wide, as aligned rows of the scratch.
    #[inline]
    fn packed_at(&self, kernels: &Kernels<T>, scratch: *mut T) -> Matrix<T> {
        let row_stride = (kernels.vectors(self.columns) * kernels.lanes) as isize;
        Matrix { data: scratch, batch_stride: self.depth as isize * row_stride, row_stride, column_stride: 1 }
    }

    /// Moves the right operand to the scratch.
    #[inline]
    unsafe fn pack(&mut self, kernels: &Kernels<T>, scratch: *mut T) {
        let packed = self.packed_at(kernels, scratch);
        let rows = Span { size: self.depth, from: self.rhs.row_stride, to: packed.row_stride };
        let columns = Span { size: self.columns, from: self.rhs.column_stride, to: 1 };
        for index in 0..self.batch {
            let (from, to) = (self.rhs.at(index, 0, 0).data, packed.at(index, 0, 0).data);
            // SAFETY: the caller vouches for the size of the scratch.
            unsafe { (kernels.copy)(&Rectangle { from, to, rows, columns }) }
        }
        self.rhs = packed;
    }

    /// Computes a product that is at most a panel wide, and gives what is left to fetch.
    #[inline]
    unsafe fn down_rows(&self, kernels: &Kernels<T>, accumulate: bool, mut ahead: Ahead) -> Ahead {
        cover(kernels.strided[kernels.vectors(self.columns) - 1], self.rows, |(height, kernel), first, count| {
            let steps = [self.lhs.row_stride, 0, self.out.row_stride].map(|stride| stride * height as isize);
            // SAFETY: the tiles cover the rows exactly.
            unsafe { kernel(&self.tiles(first, count, steps, accumulate, ahead)) };
            ahead = ahead.after(count);
        });
        ahead
    }

    /// Computes `count` products like this one, which is at most a panel wide, `steps` apart.
    #[inline]
    unsafe fn repeat(&self, kernels: &Kernels<T>, count: usize, steps: [isize; 3], accumulate: bool) {
        cover(kernels.strided[kernels.vectors(self.columns) - 1], self.rows, |(height, kernel), first, tiles| {
            for row in (0..tiles).map(|tile| first + tile * height) {
                // SAFETY: the tiles cover the rows exactly, and the caller vouches for the steps.
                unsafe { kernel(&self.tiles(row, count, steps, accumulate, Ahead::NOTHING)) }
            }
        });
    }

    #[inline]
    fn tiles(&self, row: usize, count: usize, steps: [isize; 3], accumulate: bool, ahead: Ahead) -> Tiles<T, Strided> {
        let Self { columns, depth, out, lhs, rhs, .. } = *self;
        let walk =
            Strided { lhs_row: lhs.row_stride, lhs_term: lhs.column_stride, out_row: out.row_stride, steps, ahead };
        let (lhs, out) = (lhs.at(0, row, 0).data, out.at(0, row, 0).data);
        Tiles { lhs, rhs: rhs.data, out, count, depth, columns, rhs_stride: rhs.row_stride, accumulate, walk }
    }
}

/// The multiples of `step` below `end`. Unlike `step_by` it does not divide, which small products would feel.
#[inline]
fn starts(end: usize, step: usize) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(0), move |start| Some(start + step)).take_while(move |&start| start < end)
}
