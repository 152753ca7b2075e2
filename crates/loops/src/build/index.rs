//! An index along one axis, for every lane of a vector at once.
//!
//! A loop is vectorised by asking for the element at a ramp, so no op has a vector lowering of its own.

use std::rc::Rc;

use smallvec::SmallVec;

use super::{Affine, Builder};
use crate::{Binary, Cast, Kind, Value};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Index {
    /// The same in every lane.
    Uniform(Affine),
    /// `start + step * lane`.
    Ramp {
        start: Affine,
        step: i64,
        lanes: u8,
    },
    Scattered(Rc<[Affine]>),
}

/// An index for each axis of an array.
pub(crate) type Indices = SmallVec<[Index; 3]>;

/// The number of lanes of the element at an index.
pub(crate) fn lanes_of(index: &[Index]) -> u8 {
    index.iter().map(Index::lanes).max().unwrap_or(1)
}

impl<T: Into<Affine>> From<T> for Index {
    fn from(index: T) -> Self {
        Self::Uniform(index.into())
    }
}

impl Index {
    pub fn ramp(start: Affine, step: i64, lanes: u8) -> Self {
        if step == 0 || lanes == 1 { Self::Uniform(start) } else { Self::Ramp { start, step, lanes } }
    }

    pub fn lanes(&self) -> u8 {
        match self {
            Self::Uniform(_) => 1,
            Self::Ramp { lanes, .. } => *lanes,
            Self::Scattered(lanes) => lanes.len() as u8,
        }
    }

    pub fn lane(&self, lane: u8) -> Affine {
        match self {
            Self::Uniform(index) => index.clone(),
            Self::Ramp { start, step, .. } => start + step.wrapping_mul(lane.into()),
            Self::Scattered(lanes) => lanes[usize::from(lane)].clone(),
        }
    }

    /// The index with the given lanes, in its simplest form.
    pub fn from_lanes(lanes: u8, mut lane: impl FnMut(u8) -> Affine) -> Self {
        if lanes == 1 {
            return Self::Uniform(lane(0));
        }
        let all: Rc<[Affine]> = (0..lanes).map(lane).collect();
        match (&all[1] - &all[0]).as_constant() {
            Some(step) if all.windows(2).all(|pair| (&pair[1] - &pair[0]).is(step)) => {
                Self::ramp(all[0].clone(), step, lanes)
            }
            _ => Self::Scattered(all),
        }
    }

    pub fn map(&self, mut function: impl FnMut(&Affine) -> Affine) -> Self {
        Self::from_lanes(self.lanes(), |lane| function(&self.lane(lane)))
    }

    fn as_ramp(&self) -> Option<(&Affine, i64)> {
        match self {
            Self::Uniform(start) => Some((start, 0)),
            Self::Ramp { start, step, .. } => Some((start, *step)),
            Self::Scattered(_) => None,
        }
    }

    pub fn plus(&self, other: impl Into<Self>) -> Self {
        let other = other.into();
        let lanes = self.lanes().max(other.lanes());
        match (self.as_ramp(), other.as_ramp()) {
            (Some((a, m)), Some((b, n))) => Self::ramp(a + b, m.wrapping_add(n), lanes),
            _ => Self::from_lanes(lanes, |lane| self.lane(lane) + other.lane(lane)),
        }
    }

    pub fn times(&self, factor: i64) -> Self {
        match self.as_ramp() {
            Some((start, step)) => Self::ramp(start * factor, step.wrapping_mul(factor), self.lanes()),
            None => self.map(|lane| lane * factor),
        }
    }
}

impl Builder {
    pub fn scale(&mut self, index: &Index, factor: &Affine) -> Index {
        match factor.as_constant() {
            Some(factor) => index.times(factor),
            None => index.map(|lane| self.product(lane, factor)),
        }
    }

    /// The row-major position of an index.
    pub fn flatten(&mut self, index: &[Index], extents: &[Affine]) -> Index {
        index
            .iter()
            .zip(extents)
            .fold(0.into(), |position, (index, extent)| self.scale(&position, extent).plus(index.clone()))
    }

    /// The index at a row-major position.
    pub fn unflatten(&mut self, position: &Index, extents: &[Affine]) -> Indices {
        let mut index: Indices = smallvec::smallvec![0.into(); extents.len()];
        let Some(outermost) = extents.iter().position(|extent| !extent.is(1)) else { return index };
        let mut rest = position.clone();
        for axis in (outermost + 1..extents.len()).rev() {
            let quotient = rest.map(|lane| self.quotient(lane, &extents[axis]));
            index[axis] = rest.plus(self.scale(&quotient, &extents[axis]).times(-1));
            rest = quotient;
        }
        index[outermost] = rest;
        index
    }

    /// The index with the same row-major position in an array of other sizes. Wherever the sizes so far have
    /// the same product, the two fall into parts that need no division between them.
    pub fn reshape(&mut self, index: &[Index], from: &[Affine], to: &[Affine]) -> Indices {
        let mut products = |extents: &[Affine]| -> Vec<_> {
            (1..=extents.len()).map(|end| self.product_of(&extents[..end])).collect()
        };
        let (ours, theirs) = (products(from), products(to));
        let (mut reshaped, mut done) = (Indices::new(), 0);
        for end in 1..=from.len() {
            let common =
                theirs.iter().rposition(|product| *product == ours[end - 1]).filter(|&last| last >= reshaped.len());
            if let Some(last) = common.filter(|&last| end < from.len() && last + 1 < to.len()) {
                let position = self.flatten(&index[done..end], &from[done..end]);
                reshaped.extend(self.unflatten(&position, &to[reshaped.len()..=last]));
                done = end;
            }
        }
        let position = self.flatten(&index[done..], &from[done..]);
        reshaped.extend(self.unflatten(&position, &to[reshaped.len()..]));
        reshaped
    }

    /// The element at or before a place in a row whose elements lie `step` apart, and whether it is at it.
    pub fn undilate(&mut self, place: &Index, step: &Affine) -> (Index, Value) {
        if step.is(1) {
            return (place.clone(), self.boolean(true));
        }
        let element = place.map(|lane| self.quotient(lane, step));
        let is_exact = |lane| {
            let exact = self.product(&element.lane(lane), step);
            self.are_equal(&exact, &place.lane(lane))
        };
        let lanes: SmallVec<[Value; 16]> = (0..place.lanes()).map(is_exact).collect();
        (element, self.pack(&lanes))
    }

    /// The `Bool` that says, for each lane, whether an index is at least 0.
    pub fn guard(&mut self, index: &Index) -> Value {
        if self.holds(index) {
            return self.boolean(true);
        }
        let lanes: SmallVec<[Value; 16]> =
            (0..index.lanes()).map(|lane| self.is_non_negative(&index.lane(lane))).collect();
        self.pack(&lanes)
    }

    /// Whether every lane of an index is certainly at least 0. A sketch notes an open question and
    /// answers yes, so that the loop can be split where the answer changes.
    pub fn holds(&mut self, index: &Index) -> bool {
        let first = index.lane(0);
        let holds = match index {
            Index::Uniform(_) => self.proves(&first),
            Index::Ramp { lanes, .. } => self.proves(&first) && self.proves(&index.lane(lanes - 1)),
            Index::Scattered(lanes) => lanes.iter().all(|lane| self.proves(lane)),
        };
        let is_open = !holds && self.is_sketching() && !self.proves(&(-&first - 1));
        self.note(|sketch| {
            sketch.is_warped = true;
            sketch.conditions.extend(is_open.then_some(first));
        });
        holds || is_open
    }

    /// An index as data: integers of the given kind.
    pub fn index_value(&mut self, index: &Index, kind: Kind) -> Value {
        self.note_access(index, 0, 1, false);
        let scalar = |code: &mut Self, lane: &Affine| {
            let value = code.value(lane);
            code.cast(Cast::Signed, value, kind)
        };
        let (shared, rest) = match index {
            Index::Ramp { start, .. } => (start.clone(), index.plus(-start)),
            _ => (0.into(), index.clone()),
        };
        let lanes: SmallVec<[Value; 16]> = (0..rest.lanes()).map(|lane| scalar(self, &rest.lane(lane))).collect();
        let (shared, rest) = (scalar(self, &shared), self.pack(&lanes));
        self.binary(Binary::Add, shared, rest)
    }

    /// Signed integers as an index.
    pub fn index(&mut self, value: Value) -> Index {
        let value = self.uniform(value);
        Index::from_lanes(self.ty(value).lanes, |lane| {
            let scalar = self.extract(value, lane);
            self.affine(scalar)
        })
    }
}
