//! The loops of a nest, as data: their order, vectors, unrolling and tasks.
//!
//! A schedule is chosen from a [`Sketch`] of the nest's body and the cost model. It knows no op, and emits no loop.

mod choose;
mod print;
mod region;
mod share;
mod unroll;

pub(crate) use self::region::{Cut, Span};
pub(crate) use self::share::{BLOCK, tasks};
#[cfg(doc)]
use crate::build::Sketch;
use crate::build::{Affine, Builder, Indices};

/// What a body allows the order of its indices to be. Each mask has a bit for each axis.
#[derive(Clone, Copy)]
pub(crate) struct Walk {
    /// The axes that may not be vectorised.
    pub scalar: u64,
    /// The axes that may not be shared between threads.
    pub ordered: u64,
    /// Whether an index may be visited twice.
    pub is_repeatable: bool,
}

impl Walk {
    pub const FREE: Self = Self { scalar: 0, ordered: 0, is_repeatable: true };
    /// Each index once, in any order.
    pub const ONCE: Self = Self { is_repeatable: false, ..Self::FREE };
    /// Each index once, in row-major order.
    pub const SERIAL: Self = Self { scalar: u64::MAX, ordered: u64::MAX, is_repeatable: false };
}

#[derive(Clone)]
pub(crate) struct Schedule {
    /// The index on the axes that have no level.
    pub origin: Indices,
    /// The loops, outermost first.
    pub levels: Vec<Level>,
    /// Expressions, the same at every index, that the body would like to be at least 0.
    pub preconditions: Vec<Affine>,
    /// The lanes of one register.
    pub register: u8,
    /// Those of the shortest vector.
    pub narrowest: u8,
    /// The time that an index takes, in operations on scalars.
    pub cost: f64,
    /// The operations of the body.
    pub size: f64,
    /// The most registers that it holds at once.
    pub pressure: f64,
    pub has_loop: bool,
    /// Whether its vectors have lanes that are not side by side in memory. Its code then grows with their number.
    pub has_shuffles: bool,
    pub is_fold: bool,
    /// The level along which the body's scattered loads are contiguous.
    pub transposed: Option<usize>,
    /// The level that threads share, and the most tasks that it makes.
    pub shared: Option<(usize, Affine)>,
    /// Where a long sum carries.
    pub blocks: Option<Blocks>,
    pub walk: Walk,
}

#[derive(Clone)]
pub(crate) struct Level {
    pub axis: usize,
    pub span: Span,
    /// About how long the span is.
    pub trips: f64,
    /// How many indices one iteration takes.
    pub lanes: u8,
    pub is_unrolled: bool,
    pub conditions: Vec<Condition>,
}

/// The body would like `coefficient * index + rest` to be at least 0.
#[derive(Clone, PartialEq)]
pub(crate) struct Condition {
    pub coefficient: i64,
    pub rest: Affine,
}

/// The level of a nest whose iterations are taken in blocks.
#[derive(Clone)]
pub(crate) struct Blocks {
    pub depth: usize,
    /// The most iterations in a block.
    pub trips: i64,
    /// The number of indices in the whole nest.
    pub terms: Affine,
}

impl Schedule {
    /// A scalar level for each long axis of a region, unrolled if it is static.
    pub fn plain(code: &Builder, region: &[Span], walk: Walk, is_fold: bool) -> Self {
        let level = |(axis, span): (usize, &Span)| {
            let (trips, is_unrolled) = (code.estimate(&span.extent), span.extent.as_constant().is_some());
            Level { axis, span: span.clone(), trips, lanes: 1, is_unrolled, conditions: Vec::new() }
        };
        Self {
            origin: Span::origin(region),
            levels: region.iter().enumerate().filter(|(_, span)| !span.extent.is(1)).map(level).collect(),
            preconditions: Vec::new(),
            register: 1,
            narrowest: 1,
            cost: 0.0,
            size: 1.0,
            pressure: 1.0,
            has_loop: false,
            has_shuffles: false,
            is_fold,
            transposed: None,
            shared: None,
            blocks: None,
            walk,
        }
    }

    /// About how many indices the nest has.
    pub fn trips(&self) -> f64 {
        self.levels.iter().map(|level| level.trips).product()
    }
}
