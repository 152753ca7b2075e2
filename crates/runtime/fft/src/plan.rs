//! A whole transform: its axes in turn, and the memory that they take.

use hlolift_math::Cpu;
use hlolift_math::simd::Float;

use crate::columns::{Columns, Matrices, bands};
use crate::crew::Crew;
use crate::lanes::Lanes;
use crate::last_axis::{Batch, Buffers, LastAxis};
use crate::point::{Ends, Point};
use crate::tables::{Room, Tables};

/// About how many points make a task worth another thread's while.
const TASK_POINTS: usize = 8192;
/// From this length the threads share each row, and one set of buffers.
const SHARED_ROW: usize = 1 << 16;
/// Arrays of several axes are transformed about so many points at a time, which stay in the cache between axes.
const CHUNK_POINTS: usize = 1 << 18;

/// What is transformed. The spectrum of a real array keeps `n / 2 + 1` of the `n` frequencies of its last axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The axes of one array. Those that it lacks come first, and are 1.
    pub lengths: [usize; 3],
    /// Whether the input of a forward transform, and the output of an inverse one, is real.
    pub real: bool,
}

/// A batch of arrays to transform. A complex number is two elements.
#[derive(Clone, Copy, Debug)]
pub struct Job<T> {
    /// It is only read.
    pub input: *const T,
    /// It need not be initialised.
    pub output: *mut T,
    /// The number of arrays, which is not 0.
    pub batch: usize,
    /// An inverse transform divides by the number of points. Like XLA's, a real one inverts the other axes first, and
    /// then ignores the imaginary parts that the spectrum of a real row cannot have.
    pub inverse: bool,
}

/// The memory that a job borrows. None of it shrinks as the batch grows.
#[derive(Clone, Copy, Debug)]
pub struct Need {
    /// The bytes that all threads use.
    pub shared: usize,
    /// The bytes of each thread.
    pub scratch: usize,
    /// The most tasks that the work is worth.
    pub tasks: usize,
}

/// How to transform arrays of one shape, in either direction.
pub struct Plan<T: 'static> {
    pub(crate) cpu: Cpu,
    shape: Shape,
    bytes: usize,
    work_bytes: usize,
    /// The axes before the last that are longer than 1, from the innermost.
    outer: [Option<Columns<T>>; 2],
    last: LastAxis<T>,
}

impl<T: Float> Plan<T> {
    /// The memory of the plan and its tables.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// What a job borrows besides.
    #[inline]
    pub fn need(&self, batch: usize, inverse: bool) -> Need {
        let chunk = self.chunk(batch);
        let (shared, own) = if self.shares_rows() { (self.buffer_bytes(), 0) } else { (0, self.buffer_bytes()) };
        let spectra = if self.keeps_spectra(inverse) { chunk * self.rows() * self.last.parts(true)[0] } else { 0 };
        let tasks = (chunk.saturating_mul(self.points()) / TASK_POINTS).max(1);
        Need { shared: shared + spectra * size_of::<T>(), scratch: self.work_bytes + own, tasks }
    }

    fn rows(&self) -> usize {
        self.shape.lengths[0] * self.shape.lengths[1]
    }

    fn points(&self) -> usize {
        self.rows() * self.shape.lengths[2]
    }

    fn chunk(&self, batch: usize) -> usize {
        if self.rows() == 1 || batch == 1 { batch } else { (CHUNK_POINTS / self.points()).clamp(1, batch) }
    }

    fn shares_rows(&self) -> bool {
        self.shape.lengths[2] >= SHARED_ROW
    }

    /// Whether there is a step whose result fits neither array.
    fn keeps_spectra(&self, inverse: bool) -> bool {
        self.shape.real && inverse && self.rows() > 1
    }

    fn buffer_bytes(&self) -> usize {
        (self.last.buffer_points() * size_of::<Point<T>>()).next_multiple_of(64)
    }

    pub(crate) fn sketch<V: Lanes<Element = T>>(mut shape: Shape, cpu: Cpu) -> Self {
        // An axis of 1 at the end would leave one lane to all the others.
        for _ in 0..2 {
            if !shape.real && shape.lengths[2] == 1 {
                shape.lengths.rotate_right(1);
            }
        }
        Self::new::<V>(shape, cpu, Tables::counting(size_of::<Self>()))
    }

    pub(crate) unsafe fn make<V: Lanes<Element = T>>(&self, memory: *mut u8, shared: *mut u8, scratch: *mut u8) {
        let buffers = if self.shares_rows() { shared } else { scratch.wrapping_add(self.work_bytes) };
        // SAFETY: the sketch has counted these very tables.
        unsafe {
            let tables = Tables::filling(size_of::<Self>(), Room { memory, buffers, work: scratch });
            memory.cast::<Self>().write(Self::new::<V>(self.shape, self.cpu, tables));
        }
    }

    fn new<V: Lanes<Element = T>>(shape: Shape, cpu: Cpu, mut tables: Tables) -> Self {
        let [first, second, length] = shape.lengths;
        let last = LastAxis::new::<V>(length, shape.real, &mut tables);
        let outer = [second, first].map(|length| (length > 1).then(|| Columns::new::<V>(length, &mut tables)));
        let work_points = outer.iter().flatten().map(Columns::work_points).fold(last.work_points(), usize::max);
        let work_bytes = (work_points * size_of::<Point<V>>()).next_multiple_of(64);
        Self { cpu, shape, bytes: tables.bytes(), work_bytes, outer, last }
    }

    pub(crate) unsafe fn run<V: Lanes<Element = T>>(&self, job: Job<T>, shared: *mut u8, crew: Crew) -> Option<()> {
        let (buffers, spectra) = match self.shares_rows() {
            true => (Buffers::Shared(shared), shared.wrapping_add(self.buffer_bytes()).cast()),
            false => (Buffers::InScratch(self.work_bytes), shared.cast()),
        };
        let (inverse, scale) = (job.inverse, if job.inverse { 1.0 / self.points() as f64 } else { 1.0 });
        let ([from_parts, to_parts], chunk, mut done) = (self.last.parts(inverse), self.chunk(job.batch), 0);
        while done < job.batch {
            let (first, rows) = (done * self.rows(), chunk.min(job.batch - done) * self.rows());
            // SAFETY: these rows are part of the arrays, and the shared memory holds the spectra of a chunk.
            unsafe {
                let (from, to) = (job.input.add(first * from_parts).cast_mut(), job.output.add(first * to_parts));
                if self.keeps_spectra(inverse) {
                    self.outer_axes::<V>([from, spectra], rows, inverse, crew)?;
                    self.last.run::<V>(&Batch { from: spectra, to, rows, inverse, scale }, buffers, crew)?;
                } else {
                    self.last.run::<V>(&Batch { from, to, rows, inverse, scale }, buffers, crew)?;
                    self.outer_axes::<V>([to, to], rows, inverse, crew)?;
                }
            }
            done += chunk;
        }
        Some(())
    }

    /// Transforms the axes before the last, of arrays that have so many rows of frequencies in all.
    unsafe fn outer_axes<V: Lanes<Element = T>>(
        &self,
        [mut from, to]: [*mut T; 2],
        rows: usize,
        inverse: bool,
        crew: Crew,
    ) -> Option<()> {
        let (mut width, mut count) = (self.last.parts(true)[0] / 2, rows);
        for columns in self.outer.iter().flatten() {
            let matrices = &Matrices { from: from.cast(), to: to.cast(), width, ends: Ends::new(inverse, 1.0) };
            count /= columns.length();
            // SAFETY: the contract is the caller's, and each task has bands of its own.
            crew.share(count * bands::<V>(width), |range, work| unsafe {
                columns.transform::<V>(matrices, range, work.cast())
            })?;
            (from, width) = (to, width * columns.length());
        }
        Some(())
    }
}
