//! A trial run of a loop body at a symbolic index, which shows what the body would do.
//!
//! The choice of vector axis, unrolling and splitting rests on what a probe finds, and not on the ops
//! that the body came from. Its code is thrown away.

use super::{Affine, Builder, Hoist, Index};
use crate::{Storage, Value};

/// What one iteration of a body does.
#[derive(Default)]
pub(crate) struct Probe {
    pub accesses: Vec<Access>,
    /// Expressions whose sign the body tests.
    pub conditions: Vec<Affine>,
    /// The arithmetic outside any inner loop that can be vectorised.
    pub work: f64,
    /// The arithmetic inside such loops.
    pub inner_work: f64,
    /// Whether it does something that has no vector form, or that threads cannot share.
    pub is_serial: bool,
    /// The bytes of the widest lane that it moves.
    pub widest: i64,
    /// How often the code being probed runs in one iteration.
    weight: f64,
    /// The variable of the inner loop that can be vectorised, if the code being probed is in one.
    inner: Option<Value>,
    variables: u32,
}

/// A load or a store.
pub(crate) struct Access {
    place: Affine,
    pub is_store: bool,
    pub weight: f64,
    pub inner: Option<Value>,
}

/// How an access moves when a variable grows by 1.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Stride {
    Constant(i64),
    Irregular,
}

impl Probe {
    /// The operations of one iteration.
    pub fn cost(&self) -> f64 {
        self.work + self.inner_work + self.accesses.iter().map(|access| access.weight).sum::<f64>()
    }
}

impl Builder {
    pub fn is_probing(&self) -> bool {
        self.probe.is_some()
    }

    pub fn open_probe(&mut self) {
        self.open(Hoist::Nothing);
        self.probe = Some(Probe { weight: 1.0, ..Probe::default() });
    }

    pub fn close_probe(&mut self) -> Probe {
        self.close();
        self.probe.take().expect("a probe is open")
    }

    /// A symbolic index in `0..count`.
    pub fn probe_variable(&mut self, count: &Affine) -> Value {
        let variable = self.variable_below(count);
        let probe = self.probe.as_mut().expect("a probe is open");
        // Variables past the last bit share it, which makes their strides irregular and nothing wrong.
        self.knowledge[variable.position()].varies = 1 << probe.variables.min(63);
        probe.variables += 1;
        variable
    }

    /// Counts what follows `trips` times, as the body of an inner loop that could be vectorised along
    /// `variable`. Returns what [`Self::leave_probed_loop`] needs.
    pub fn enter_probed_loop(&mut self, trips: f64, variable: Option<Value>) -> (f64, Option<Value>) {
        let probe = self.probe.as_mut().expect("a probe is open");
        let outer = (probe.weight, probe.inner);
        (probe.weight, probe.inner) = (outer.0 * trips, variable.or(outer.1));
        outer
    }

    pub fn leave_probed_loop(&mut self, outer: (f64, Option<Value>)) {
        let probe = self.probe.as_mut().expect("a probe is open");
        (probe.weight, probe.inner) = outer;
    }

    pub fn note_work(&mut self, operations: f64) {
        if let Some(probe) = &mut self.probe {
            *(if probe.inner.is_some() { &mut probe.inner_work } else { &mut probe.work }) += operations * probe.weight;
        }
    }

    pub fn note_serial(&mut self) {
        if let Some(probe) = &mut self.probe {
            probe.is_serial = true;
        }
    }

    pub(super) fn note_access(&mut self, place: &Index, storage: Storage, is_store: bool) {
        if let Some(probe) = &mut self.probe {
            probe.widest = probe.widest.max(storage.bytes());
            probe.accesses.push(Access { place: place.lane(0), is_store, weight: probe.weight, inner: probe.inner });
        }
    }

    pub(super) fn note_condition(&mut self, index: &Index) {
        if let Some(probe) = &mut self.probe {
            probe.conditions.push(index.lane(0));
        }
    }

    pub fn stride(&self, access: &Access, variable: Value) -> Stride {
        let bit = self.knowledge[variable.position()].varies;
        let depends = |&(atom, _): &(Value, i64)| atom != variable && self.knowledge[atom.position()].varies & bit != 0;
        if access.place.terms.iter().any(depends) { Stride::Irregular } else { Stride::Constant(access.place.coefficient(variable)) }
    }

    /// Whether an expression that a probe found, with its variables replaced, can be computed here.
    pub fn is_available(&self, affine: &Affine) -> bool {
        affine.terms.iter().all(|&(atom, _)| self.is_in_scope(atom))
    }
}
