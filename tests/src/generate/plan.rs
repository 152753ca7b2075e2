//! The choices that hold for a whole program, and the dice for the rest.

use std::cell::RefCell;
use std::ops::RangeInclusive;

use fastrand::Rng;
use hlolift_ir::Axes;
use hlolift_ir::ElementType::{self, *};
use strum::VariantArray;

use crate::data::Flavor;

/// How large the arrays of a program are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Scale {
    /// Up to 30 elements, which live in registers.
    Tiny,
    /// Up to 400 elements, around the limits of unrolling.
    Small,
    /// Up to 3,000 elements, in vector loops and blocks.
    Medium,
    /// Up to 70,000 elements, in tiles and on threads.
    Large,
}

/// What a program may use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// The whole language.
    Extended,
    /// What XLA runs, and gives one meaning to.
    Plain,
}

/// Sizes at and around the widths of vectors, unrolled loops and blocks.
const EDGES: [usize; 30] = [
    1, 2, 2, 3, 3, 4, 5, 6, 7, 8, 9, 12, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 127, 129, 255, 257, 513, 1024,
    1025,
];

/// A program draws on few sizes and types, so that its values fit each other and meet often.
pub struct Plan {
    rng: RefCell<Rng>,
    pub dialect: Dialect,
    pub scale: Scale,
    /// The sizes of the first argument.
    pub primary: Axes,
    /// The most elements that an array may have.
    pub capacity: usize,
    elements: Vec<ElementType>,
    flavor: Flavor,
}

impl Plan {
    pub fn new(seed: u64, dialect: Dialect, scale: Option<Scale>) -> Self {
        let rng = RefCell::new(Rng::with_seed(seed));
        let (primary, elements) = (Axes::new(), Vec::new());
        let mut plan = Self { rng, dialect, scale: Scale::Tiny, primary, capacity: 0, elements, flavor: Flavor::Whole };
        let usual = plan.weighted(&[(52, Scale::Tiny), (37, Scale::Small), (10, Scale::Medium), (1, Scale::Large)]);
        plan.scale = scale.unwrap_or(usual);
        let count = match plan.scale {
            Scale::Tiny => plan.within(1..=30),
            Scale::Small => plan.within(16..=100) * plan.within(1..=4),
            Scale::Medium => plan.within(300..=1500) * plan.within(1..=2),
            Scale::Large => plan.within(8_000..=17_500) * plan.pick(&[1, 1, 2, 4]),
        };
        plan.primary = plan.factors(count);
        plan.capacity = 2 * count + 32;
        let element = |_| plan.weighted(&[(7, F32), (2, F64), (3, S32), (8, plan.any_element())]);
        plan.elements = (0..plan.within(1..=3)).map(element).collect();
        plan.flavor = plan.weighted(&[
            (7, Flavor::Whole),
            (3, Flavor::Full),
            (5, Flavor::Wild),
            (2, Flavor::Counts),
            (1, Flavor::Constant),
            (1, Flavor::Repeated),
            (1, Flavor::LowRank),
        ]);
        plan
    }

    /// Sizes whose product is about `count`.
    pub fn factors(&self, count: usize) -> Axes {
        let (mut sizes, mut left) = (Axes::new(), count);
        for _ in 1..self.weighted(&[(3, 1), (5, 2), (3, 3), (2, 4)]) {
            sizes.push(self.pick(&EDGES[..EDGES.partition_point(|&size| size <= left)]));
            left /= sizes[sizes.len() - 1];
        }
        sizes.push(if self.chance(2) { 0 } else { left });
        self.shuffled(sizes)
    }

    pub fn is_extended(&self) -> bool {
        self.dialect == Dialect::Extended
    }

    pub fn within(&self, range: RangeInclusive<usize>) -> usize {
        self.rng.borrow_mut().usize(range)
    }

    pub fn signed(&self, range: RangeInclusive<i64>) -> i64 {
        self.rng.borrow_mut().i64(range)
    }

    pub fn chance(&self, percent: usize) -> bool {
        self.within(1..=100) <= percent
    }

    pub fn seed(&self) -> u64 {
        self.rng.borrow_mut().u64(..1_000_000)
    }

    pub fn pick<T: Copy>(&self, choices: &[T]) -> T {
        choices[self.within(0..=choices.len() - 1)]
    }

    /// One of the choices, if there are any.
    pub fn any<T>(&self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        let choices: Vec<T> = choices.into_iter().collect();
        self.rng.borrow_mut().choice(choices)
    }

    pub fn weighted<T: Copy>(&self, choices: &[(usize, T)]) -> T {
        let mut left = self.within(1..=choices.iter().map(|(weight, _)| weight).sum());
        let reaches = |&&(weight, _): &&(usize, T)| {
            left = left.saturating_sub(weight);
            left == 0
        };
        choices.iter().find(reaches).expect("the weights add up").1
    }

    pub fn shuffled(&self, items: impl IntoIterator<Item = usize>) -> Axes {
        let mut items: Axes = items.into_iter().collect();
        self.rng.borrow_mut().shuffle(&mut items);
        items
    }

    /// Some of the axes below `rank`, in order.
    pub fn subset(&self, rank: usize, percent: usize) -> Axes {
        (0..rank).filter(|_| self.chance(percent)).collect()
    }

    pub fn element(&self) -> ElementType {
        if self.chance(90) { self.pick(&self.elements) } else { self.any_element() }
    }

    /// Half of all types are minifloats and integers of less than a byte, which are drawn less often than that.
    pub fn any_element(&self) -> ElementType {
        let wants_small = self.is_extended() && self.chance(15);
        let is_wanted = |element: &ElementType| (element.is_minifloat() || element.bits() < 8) == wants_small;
        self.any(ElementType::VARIANTS.iter().copied().filter(is_wanted)).expect("there are types of both kinds")
    }

    pub fn flavor(&self) -> Flavor {
        if self.chance(80) { self.flavor } else { Flavor::Whole }
    }

    /// A size by which an array of `count` elements can grow.
    pub fn size_beside(&self, count: usize) -> usize {
        let room = (self.capacity / count.max(1)).max(1);
        let size = match self.within(0..=39) {
            0 => 0,
            1..=22 => self.pick(&self.primary),
            23..=30 => self.within(1..=4),
            _ => self.pick(&EDGES),
        };
        if size <= room { size } else { self.within(1..=room) }
    }

    /// Sizes by which an array of `count` elements can grow.
    pub fn sizes_beside(&self, mut count: usize, rank: usize) -> Axes {
        let size = |_| {
            let size = self.size_beside(count);
            count *= size.max(1);
            size
        };
        (0..rank).map(size).collect()
    }

    /// A number up to `size`, often at an end.
    pub fn part_of(&self, size: usize) -> usize {
        self.weighted(&[
            (8, size),
            (4, size.saturating_sub(1)),
            (4, size.min(1)),
            (10, self.within(size.min(1)..=size)),
            (1, 0),
        ])
    }
}
