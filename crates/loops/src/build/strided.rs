//! Loads and stores of lanes that are not side by side in memory. Whole vectors move, and shuffles sort them out.
//!
//! A place may be in a *group*: one of the equal runs that fill its buffer, such as a pixel or a row of a table. All of a
//! group can be read, and the loads of its other places are then the same ones.

use smallvec::SmallVec;

use super::division::gcd;
use super::memory::{Pointer, Reading, SIBLINGS};
use super::{Affine, Builder, Index, Range};
use crate::{Binary, Cast, Kind, Node, Storage, Value, cost};

type Lanes = SmallVec<[Value; 16]>;

impl Builder {
    /// The length of the groups in which an index has the same place in every lane and every iteration.
    pub(super) fn group(&self, pointer: Pointer, storage: Storage, place: &Index) -> i64 {
        let first = place.lane(0).constant;
        let whole = (self.contents[pointer.buffer.position()].granule / storage.bytes()).max(1);
        let lanes = if let Index::Ramp { .. } = place { 2 } else { place.lanes() };
        (0..lanes).fold(whole, |group, lane| gcd(group, (place.lane(lane) - first).content()))
    }

    pub(super) fn load_apart(&mut self, reading: Reading, place: &Index) -> Value {
        let (lanes, bytes) = (place.lanes(), reading.storage.bytes());
        let group = if reading.is_settled { self.group(reading.pointer, reading.storage, place) } else { 1 };
        let (column, piece) = (place.lane(0).constant.rem_euclid(group), 16 / bytes);
        let longest = if bytes < 4 && self.target().is_wide() { cost::SMALL_STRIDE } else { cost::SHORT_STRIDE };
        let loaded: Lanes = match *place {
            Index::Ramp { step: -1, .. } => {
                let ascending = self.read(reading, &Index::ramp(place.lane(lanes - 1), 1, lanes));
                return self.shuffle(ascending, (0..lanes).rev());
            }
            Index::Ramp { ref start, step, .. } if (2..=longest).contains(&step) && (lanes >= 4 || group == step) => {
                let (lanes, before) = (i64::from(lanes), if group == step { column } else { 0 });
                // The last vector ends at the last group, or else at the last lane.
                let last = if group == step { lanes * (step - 1) } else { (lanes - 1) * (step - 1) };
                let skips = (0..step).map(|vector| (vector * lanes).min(last));
                let vectors: SmallVec<[_; 4]> = skips
                    .map(|skip| (self.read(reading, &Index::ramp(start - before + skip, 1, lanes as u8)), skip))
                    .collect();
                let lane = |position: i64| {
                    let (vector, skip) = vectors[(position / lanes) as usize];
                    self.extract(vector, (position - skip) as u8)
                };
                (0..lanes).map(|lane| before + lane * step).map(lane).collect()
            }
            _ if bytes >= 4 && group >= piece => {
                let within = column - (column / piece * piece).min(group - piece);
                let load = |lane| {
                    let vector = self.read(reading, &Index::ramp(place.lane(lane) - within, 1, piece as u8));
                    self.extract(vector, within as u8)
                };
                (0..lanes).map(load).collect()
            }
            Index::Scattered(ref places) if let Some(gathered) = self.gather(reading, places) => return gathered,
            _ => (0..lanes).map(|lane| self.load_lane(reading, place.lane(lane))).collect(),
        };
        self.pack(&loaded)
    }

    /// One gather, if the places differ by constants and by multiples of the lanes of vectors of `I32`.
    fn gather(&mut self, reading: Reading, places: &[Affine]) -> Option<Value> {
        (self.target().is_wide() && reading.storage.bytes() >= 4).then_some(())?;
        let lanes = places.len() as u8;
        let (mut shared, mut vectors) = (places[0].clone(), SmallVec::<[(Value, i64); 2]>::new());
        for &(atom, factor) in &places[0].terms {
            if let Some((vector, 0)) = self.lane_of(atom).filter(|it| self.ty(it.0).lanes == lanes) {
                shared = shared - Affine::atom(atom) * factor;
                vectors.push((vector, factor));
            }
        }
        let steps = (0..).zip(places).map(|(lane, place)| {
            let rest = place - &shared;
            let own = rest
                .terms
                .iter()
                .map(|&(atom, factor)| Some((self.lane_of(atom).filter(|it| it.1 == lane)?.0, factor)));
            let is_alike = own.len() == vectors.len()
                && own.into_iter().all(|term| term.is_some_and(|term| vectors.contains(&term)));
            (is_alike && Range::of(Kind::I32).contains(self.bounds(&rest))).then_some(rest.constant)
        });
        let steps: SmallVec<[i64; 16]> = steps.collect::<Option<_>>().filter(|_| !vectors.is_empty())?;
        let steps: Lanes = steps.into_iter().map(|step| self.constant(Kind::I32, step)).collect();
        let offsets = vectors.into_iter().fold(self.pack(&steps), |sum, (vector, factor)| {
            let multiple = self.with(Binary::Multiply, vector, factor);
            self.add(sum, multiple)
        });
        let node = |address, version| Node::Gather { address, offsets, version };
        (self.ty(offsets).lanes == lanes).then(|| self.read_at(reading, &shared, lanes, node))
    }

    /// The vector of `I32` and the lane of it that an atom is.
    fn lane_of(&self, atom: Value) -> Option<(Value, u8)> {
        let &Node::Cast(Cast::Signed, scalar) = self.node(atom) else { return None };
        let &Node::Extract(vector, lane) = self.node(scalar) else { return None };
        (self.kind(vector) == Kind::I32).then_some((vector, lane))
    }

    fn load_lane(&mut self, reading: Reading, place: Affine) -> Value {
        match self.sibling {
            // The siblings want the places beside this one, so one load serves them all.
            Some((atom, number)) if let step @ (1 | -1) = place.coefficient(atom) => {
                let first = place - Affine::atom(atom) * step;
                let shared = self.read(reading, &Index::ramp(first, step, SIBLINGS as u8));
                self.extract(shared, number as u8)
            }
            _ => self.read(reading, &place.into()),
        }
    }

    /// Stores each value at the place after that of the one before.
    pub fn store_row(&mut self, pointer: Pointer, storage: Storage, first: &Index, columns: &[Value]) {
        let width = columns.len();
        match *first {
            _ if self.is_sketching() => {
                (0..width).for_each(|_| self.note_access(first, storage.bytes(), width as i64, true));
            }
            Index::Ramp { ref start, step, lanes } if step == width as i64 => {
                for skip in (0..width).map(|vector| vector * usize::from(lanes)) {
                    let lane = |position: usize| self.extract(columns[position % width], (position / width) as u8);
                    let interleaved: Lanes = (skip..skip + usize::from(lanes)).map(lane).collect();
                    let vector = self.pack(&interleaved);
                    self.store(pointer, storage, &Index::ramp(start + skip as i64, 1, lanes), vector);
                }
            }
            _ => {
                (0..).zip(columns).for_each(|(column, &value)| self.store(pointer, storage, &first.plus(column), value))
            }
        }
    }
}
