//! Chooses the loops of a nest from what its body does: which axes to merge, vectorise and split.

use super::sums::Blocks;
use super::{Body, Span, State, Walk};
use crate::Value;
use crate::build::{Access, Affine, Builder, Index, Indices, Probe, SIBLINGS};
use crate::lower::Lowerer;

/// A static region of fewer elements is unrolled without a look at the body.
const TINY: f64 = 4.0;

/// The operations for each element that a vector loads or stores one lane at a time.
const BY_LANE: f64 = 2.0;

#[derive(Clone)]
pub(super) struct Schedule {
    /// The index on the axes that have no level.
    pub origin: Indices,
    /// The loops, outermost first.
    pub levels: Vec<Level>,
    /// Expressions, the same at every index, that the body would like to be at least 0.
    pub preconditions: Vec<Affine>,
    /// The lanes of one register.
    pub register: u8,
    /// The operations of the body.
    pub size: f64,
    /// The most registers that it holds at once.
    pub pressure: f64,
    pub has_loop: bool,
    pub is_fold: bool,
    /// The level along which the body's scattered loads are contiguous.
    pub transposed: Option<usize>,
    /// Where a long sum carries.
    pub blocks: Option<Blocks>,
    pub walk: Walk,
}

#[derive(Clone)]
pub(super) struct Level {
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
pub(super) struct Condition {
    pub coefficient: i64,
    pub rest: Affine,
}

/// How a step along one level moves each access of the body; `None` if not always by as much.
type Strides = Vec<Option<Affine>>;

impl Lowerer {
    /// `outer_lanes` is the width of the vectors that the body works on in any case.
    pub(super) fn schedule(
        &mut self,
        region: &[Span],
        walk: Walk,
        outer_lanes: u8,
        state: &State,
        body: Body,
    ) -> Schedule {
        let level = |(axis, span): (usize, &Span)| {
            let (trips, is_unrolled) = (self.estimate(&span.extent), span.extent.as_constant().is_some());
            Level { axis, span: span.clone(), trips, lanes: 1, is_unrolled, conditions: Vec::new() }
        };
        let levels: Vec<_> = region.iter().enumerate().filter(|(_, span)| !span.extent.is(1)).map(level).collect();
        let mut schedule = Schedule {
            origin: Span::origin(region),
            levels,
            preconditions: Vec::new(),
            register: 1,
            size: 1.0,
            pressure: 1.0,
            has_loop: false,
            is_fold: !state.is_empty(),
            transposed: None,
            blocks: None,
            walk,
        };
        let is_static = |level: &Level| level.is_unrolled && level.span.start.as_constant().is_some();
        if schedule.levels.iter().all(is_static) && schedule.trips() < TINY {
            return schedule;
        }

        self.code.open_probe();
        let (index, variables) = self.probe_index(region);
        body(self, &index, &mut state.clone());
        let scalar_work = self.code.close_probe(|code, probe| {
            schedule.study(code, &probe, &variables);
            probe.scalar_work
        });
        schedule.preconditions.retain(|it| self.code.is_available(it));
        // The probe has counted scalar work once for each outer lane, and the rest as if it took one register.
        schedule.size += (schedule.size - scalar_work) * f64::from(outer_lanes.div_ceil(schedule.register) - 1);
        schedule.unroll(self.heat, self.crowd);
        schedule
    }

    /// Stands in for a nest inside a body that is being probed.
    pub(super) fn probe_nest(&mut self, region: &[Span], walk: Walk, state: &mut State, body: Body) {
        let (index, variables) = self.probe_index(region);
        let last = region.iter().rposition(|span| !span.extent.is(1));
        let can_vectorise =
            last.is_some_and(|axis| walk.scalar >> axis & 1 == 0 && self.estimate(&region[axis].extent) >= 4.0);
        let trips = region.iter().map(|span| self.estimate(&span.extent)).product();
        let outer = self.code.enter_probed_loop(trips, variables.last().copied().filter(|_| can_vectorise));
        body(self, &index, state);
        self.code.leave_probed_loop(outer);
    }

    /// A symbolic index in a region, and its variables, one for each axis that is longer than 1.
    fn probe_index(&mut self, region: &[Span]) -> (Indices, Vec<Value>) {
        let mut variables = Vec::new();
        let index = region.iter().map(|span| {
            let variable = (!span.extent.is(1)).then(|| self.code.probe_variable(&span.extent));
            variables.extend(variable);
            Index::from(&span.start + variable.map_or(0.into(), Affine::atom))
        });
        (index.collect(), variables)
    }
}

impl Schedule {
    /// About how many indices the nest has.
    pub fn trips(&self) -> f64 {
        self.levels.iter().map(|level| level.trips).product()
    }

    fn study(&mut self, code: &mut Builder, probe: &Probe, variables: &[Value]) {
        let moves: f64 = probe.accesses.iter().map(|access| access.weight).sum();
        self.size = (probe.work + probe.inner_work + probe.scalar_work + moves).max(1.0);
        self.register = if probe.widest == 8 && !code.is_mostly_narrow() { 2 } else { 4 };
        self.pressure = code.pressure(self.register).max(1) as f64;
        self.has_loop = probe.has_loop;
        if probe.is_serial {
            self.walk = Walk::SERIAL;
        }
        probe.conditions.iter().for_each(|condition| self.add_condition(code, condition, variables));
        let along = |&variable| probe.accesses.iter().map(|access| code.stride(&access.place, variable)).collect();
        let mut strides: Vec<Strides> = variables.iter().map(along).collect();
        if !probe.is_warped {
            self.merge_levels(code, &mut strides);
        }
        self.choose_vector_level(code, probe, &strides);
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
                if code.is_varying(&rest) || !code.outlives_probe(&rest) {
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

    /// Vectorises the level along which an element costs least, unless scalars or an inner loop do better.
    fn choose_vector_level(&mut self, code: &mut Builder, probe: &Probe, strides: &[Strides]) {
        let lanes = f64::from(self.register);
        let cost_of = |stride: Option<&Affine>, is_store: bool| match (stride.and_then(Affine::as_constant), is_store) {
            (Some(0), false) => 0.5 / lanes,
            (Some(1), _) => 1.0 / lanes,
            (Some(-1), false) => 2.0 / lanes,
            (Some(2), false) => 3.0 / lanes,
            _ => BY_LANE,
        };
        let scalar_moves = probe.accesses.iter().map(|access| {
            let stride = access.inner.and_then(|variable| code.stride(&access.place, variable));
            access.weight * cost_of(stride.as_ref(), access.is_store).min(1.0)
        });
        let gathering = if probe.inner_work > 0.0 { 6.0 } else { 0.0 };
        let scalar = probe.work + probe.inner_work / lanes + probe.scalar_work + gathering + scalar_moves.sum::<f64>();
        // The lanes of a fold are combined at its end.
        let combining = if self.is_fold { 2.0 * (lanes - 1.0) / self.trips() } else { 0.0 };

        let mut best = (scalar, None);
        for (at, level) in self.levels.iter().enumerate().rev().filter(|(_, it)| self.walk.scalar >> it.axis & 1 == 0) {
            let moves = |rows: Option<usize>| -> f64 {
                let cost = |(number, access): (usize, &Access)| {
                    let is_crossed = rows.is_some_and(|rows| strides[rows][number] == Some(1.into()));
                    match cost_of(strides[at][number].as_ref(), access.is_store) {
                        BY_LANE if is_crossed && !access.is_store => access.weight * 3.0 / lanes,
                        cost => access.weight * cost,
                    }
                };
                probe.accesses.iter().enumerate().map(cost).sum()
            };
            let crossing = (0..at).filter(|&rows| self.can_transpose(probe, rows, &strides[rows])).map(Some);
            let rows = [None].into_iter().chain(crossing).min_by(|&a, &b| moves(a).total_cmp(&moves(b))).flatten();
            let vector = (probe.work + probe.inner_work) / lanes + 2.0 * probe.scalar_work + moves(rows);
            let in_vectors = (level.trips / lanes).floor() * lanes / level.trips.max(1.0);
            let cost = vector * in_vectors + scalar * (1.0 - in_vectors) + combining;
            if cost < 0.95 * best.0 {
                best = (cost, Some((at, rows)));
            }
        }
        if let Some((at, rows)) = best.1 {
            (self.levels[at].lanes, self.transposed) = (self.register, rows);
        }
    }

    /// Whether neighbours along a level may share their loads, and are worth the copies of the body.
    fn can_transpose(&self, probe: &Probe, rows: usize, strides: &Strides) -> bool {
        let is_plain = !probe.is_warped && !probe.has_loop && strides.iter().all(Option::is_some);
        let is_worth = self.levels[rows].trips >= SIBLINGS as f64 && self.trips() >= 1024.0 && self.size <= 64.0;
        self.walk.is_repeatable && is_plain && is_worth
    }
}
