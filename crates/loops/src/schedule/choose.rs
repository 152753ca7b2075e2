//! Chooses the loops of a nest from what its body does: which axes to merge, vectorise and split.

use super::{Condition, Level, Schedule, Span, Walk};
use crate::build::{Access, Affine, Builder, SIBLINGS, Sketch};
use crate::{Kind, Target, Value, cost};

/// How a step along one level moves each access of the body; `None` if not always by as much.
type Strides = Vec<Option<Affine>>;

impl Schedule {
    /// Whether the nest is so small that it stays as it is, whatever its body.
    pub fn is_tiny(&self) -> bool {
        let is_static = |level: &Level| level.is_unrolled && level.span.start.as_constant().is_some();
        self.levels.iter().all(is_static) && self.trips() < cost::TINY
    }

    /// The sketch has a variable for each level. `outer_lanes` is the width of the body's vectors in any case.
    pub fn choose(&mut self, code: &mut Builder, sketch: &Sketch, variables: &[Value], outer_lanes: u8) {
        let moves: f64 = sketch.accesses.iter().map(|access| access.weight).sum();
        self.size = (sketch.work + sketch.inner_work + sketch.scalar_work + moves).max(1.0);
        let kind = if sketch.widest == 8 && !code.is_mostly_narrow() { Kind::F64 } else { Kind::F32 };
        (self.register, self.narrowest) = (code.target().lanes(kind), Target::fewest_lanes(kind));
        self.pressure = code.pressure(self.register).max(1) as f64;
        self.has_loop = sketch.has_loop;
        if sketch.is_serial {
            self.walk = Walk::SERIAL;
        }
        sketch.conditions.iter().for_each(|condition| self.add_condition(code, condition, variables));
        let along = |&variable| sketch.accesses.iter().map(|access| code.stride(&access.place, variable)).collect();
        let mut strides: Vec<Strides> = variables.iter().map(along).collect();
        if !sketch.is_warped {
            self.merge_levels(code, &mut strides);
        }
        let fullest = code.target().lanes(code.small_kind(sketch).unwrap_or(kind));
        self.choose_vector_level(code, sketch, &strides, fullest);
        // The sketch has counted scalar work once for each outer lane, and the rest as if it took one register.
        self.size += (self.size - sketch.scalar_work) * f64::from(outer_lanes.div_ceil(fullest) - 1);
        self.unroll(code);
    }

    /// Gives a condition to the one level that it depends on. If that cannot be done, the body must test it
    /// at each index, which vectors would do lane by lane.
    fn add_condition(&mut self, code: &mut Builder, condition: &Affine, variables: &[Value]) {
        let mut moving = (0..variables.len()).filter(|&at| code.depends_on(condition, variables[at]));
        match (moving.next(), moving.next()) {
            (None, _) if self.preconditions.contains(condition) => {}
            (None, _) => self.preconditions.push(condition.clone()),
            (Some(at), second) => {
                let (level, coefficient) = (&mut self.levels[at], condition.coefficient(variables[at]));
                let rest = condition.substitute(variables[at], &-&level.span.start);
                if code.is_varying(&rest) || !code.outlives_sketch(&rest) {
                    let moving = [at].into_iter().chain(second).chain(moving);
                    moving.for_each(|at| self.walk.scalar |= 1 << self.levels[at].axis);
                } else if !level.conditions.contains(&Condition { coefficient, rest: rest.clone() }) {
                    level.conditions.push(Condition { coefficient, rest });
                }
            }
        }
    }

    /// Makes one level of two, where running past the end of the inner one is a step along the outer one.
    fn merge_levels(&mut self, code: &mut Builder, strides: &mut Vec<Strides>) {
        for inner in (1..self.levels.len()).rev() {
            let ([outer, level], walk) = ([&self.levels[inner - 1], &self.levels[inner]], self.walk);
            let rules = |level: &Level| [walk.scalar, walk.ordered].map(|mask| mask >> level.axis & 1);
            let is_nested = |strides: (&Option<Affine>, &Option<Affine>)| match strides {
                (Some(long), Some(short)) => *long == code.product(short, &level.span.extent),
                _ => false,
            };
            if rules(outer) == rules(level) && strides[inner - 1].iter().zip(&strides[inner]).all(is_nested) {
                let (outer, _) = (self.levels.remove(inner - 1), strides.remove(inner - 1));
                let level = &mut self.levels[inner - 1];
                level.span = Span::new(level.span.start.clone(), code.product(&outer.span.extent, &level.span.extent));
                level.trips *= outer.trips;
                level.is_unrolled &= outer.is_unrolled;
            }
        }
    }

    /// Vectorises the level along which an element costs least, unless scalars or an inner loop do better. A register
    /// holds `fullest` lanes if none of them moves on its own.
    fn choose_vector_level(&mut self, code: &mut Builder, sketch: &Sketch, strides: &[Strides], fullest: u8) {
        let lanes = f64::from(self.register);
        let cost_of = |access: &Access, stride: Option<&Affine>, lanes: f64| {
            cost::access(stride.and_then(Affine::as_constant), access.group, access.is_store, lanes)
        };
        let scalar_moves = sketch.accesses.iter().map(|access| {
            let stride = access.inner.and_then(|variable| code.stride(&access.place, variable));
            access.weight * cost_of(access, stride.as_ref(), lanes).min(1.0)
        });
        let gathering = if sketch.inner_work > 0.0 { cost::GATHERING } else { 0.0 };
        let scalar =
            sketch.work + sketch.inner_work / lanes + sketch.scalar_work + gathering + scalar_moves.sum::<f64>();
        // The lanes of a fold are combined at its end.
        let combining = if self.is_fold { 2.0 * f64::from(self.narrowest - 1) / self.trips() } else { 0.0 };

        let mut best = (scalar, None);
        for (at, level) in self.levels.iter().enumerate().rev().filter(|(_, it)| self.walk.scalar >> it.axis & 1 == 0) {
            let lanes = f64::from(self.width(level));
            let moves = |rows: Option<usize>| -> f64 {
                let cost = |(number, access): (usize, &Access)| {
                    let is_crossed =
                        rows.is_some_and(|rows| strides[rows][number].as_ref().is_some_and(|it| it.is(1) || it.is(-1)));
                    match cost_of(access, strides[at][number].as_ref(), lanes) {
                        cost::BY_LANE if is_crossed && !access.is_store => access.weight * 3.0 / lanes,
                        cost => access.weight * cost,
                    }
                };
                sketch.accesses.iter().enumerate().map(cost).sum()
            };
            let crossing = (0..at).filter(|&rows| self.can_transpose(sketch, rows, &strides[rows])).map(Some);
            let rows = [None].into_iter().chain(crossing).min_by(|&a, &b| moves(a).total_cmp(&moves(b))).flatten();
            let vector = (sketch.work + sketch.inner_work) / lanes + 2.0 * sketch.scalar_work + moves(rows);
            let in_vectors = 1.0 - level.trips % f64::from(self.narrowest) / level.trips.max(1.0);
            let cost = vector * in_vectors + scalar * (1.0 - in_vectors) + combining;
            if cost < cost::MARGIN * best.0 {
                best = (cost, Some((at, rows)));
            }
        }
        self.cost = best.0;
        if let Some((at, rows)) = best.1 {
            let moves_whole = |(access, stride): (_, &Option<Affine>)| {
                let is_short = stride.as_ref().and_then(Affine::as_constant) <= Some(cost::SMALL_STRIDE);
                is_short && cost_of(access, stride.as_ref(), lanes) < cost::BY_LANE
            };
            if sketch.accesses.iter().zip(&strides[at]).all(moves_whole) {
                self.register = fullest;
            }
            (self.levels[at].lanes, self.transposed) = (self.width(&self.levels[at]), rows);
            let is_apart = |stride: &Option<Affine>| !stride.as_ref().is_some_and(|it| it.is(0) || it.is(1));
            let apart: f64 =
                sketch.accesses.iter().zip(&strides[at]).filter(|it| is_apart(it.1)).map(|it| it.0.weight).sum();
            self.has_shuffles = apart > 0.0 && rows.is_none();
            self.size += if self.has_shuffles { cost::SHUFFLE * apart } else { 0.0 };
        }
    }

    /// The lanes of the widest vector, up to a register, that a level has room for.
    fn width(&self, level: &Level) -> u8 {
        1 << (level.trips as u8).clamp(self.narrowest, self.register).ilog2()
    }

    /// Whether neighbours along a level may share their loads, and are worth the copies of the body.
    fn can_transpose(&self, sketch: &Sketch, rows: usize, strides: &Strides) -> bool {
        let is_plain = !sketch.is_warped && !sketch.has_loop && strides.iter().all(Option::is_some);
        let (indices, size) = cost::TRANSPOSING;
        let is_worth = self.levels[rows].trips >= SIBLINGS as f64 && self.trips() >= indices && self.size <= size;
        self.walk.is_repeatable && is_plain && is_worth
    }
}
