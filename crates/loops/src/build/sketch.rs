//! Sketches. A *sketch* is a loop's body at a symbolic index, with a list of what it does. Its code is thrown away.
//!
//! A schedule rests on that list, and not on the ops that the body came from.

use rustc_hash::FxHashSet;

use super::{Affine, Builder, Hoist, Index, Widths, kind_for};
use crate::{Kind, Node, Statement, Type, Value, cost};

/// What one iteration of a body does.
#[derive(Default)]
pub(crate) struct Sketch {
    pub accesses: Vec<Access>,
    /// Expressions that the body would like to be at least 0. The sketch takes it that they are.
    pub conditions: Vec<Affine>,
    /// The arithmetic outside any inner loop that can be vectorised.
    pub work: f64,
    /// The arithmetic inside such loops.
    pub inner_work: f64,
    /// The arithmetic that has no vector form.
    pub scalar_work: f64,
    /// Whether it has an inner loop.
    pub has_loop: bool,
    /// Whether it does something that neither lanes nor threads can share.
    pub is_serial: bool,
    /// Whether it relies on each index staying below the size of its axis.
    pub is_warped: bool,
    /// The bytes of the widest lane that it moves.
    pub widest: i64,
    frame: Frame,
    variables: u32,
}

/// The inner loops around the code being sketched.
#[derive(Clone, Copy, Default)]
struct Frame {
    /// How often the code runs in one iteration.
    weight: f64,
    /// The variable along which those loops can be vectorised.
    inner: Option<Value>,
}

/// A load or a store; or, with no weight, an index that is used as data.
pub(crate) struct Access {
    pub place: Affine,
    /// The length of the [group](super::strided) that it shares its vectors with.
    pub group: i64,
    pub is_store: bool,
    pub weight: f64,
    pub inner: Option<Value>,
}

impl Sketch {
    /// The summary of code that neither lanes nor threads can share.
    pub fn add_serial_work(&mut self) {
        self.is_serial = true;
        self.add_work(cost::OPAQUE);
    }

    pub fn add_work(&mut self, operations: f64) {
        let work = if self.frame.inner.is_some() { &mut self.inner_work } else { &mut self.work };
        *work += operations * self.frame.weight;
    }
}

impl Builder {
    pub fn is_sketching(&self) -> bool {
        self.sketch.is_some()
    }

    pub fn open_sketch(&mut self) {
        self.open(Hoist::Arithmetic);
        self.sketch = Some(Sketch { frame: Frame { weight: 1.0, inner: None }, ..Sketch::default() });
    }

    /// Ends a sketch, and lets `study` look at it while its variables are still in scope.
    pub fn close_sketch<T>(&mut self, study: impl FnOnce(&mut Self, Sketch) -> T) -> T {
        let sketch = self.sketch.take().expect("a sketch is open");
        let findings = study(self, sketch);
        self.close();
        findings
    }

    /// A symbolic index in `0..count`.
    pub fn sketch_variable(&mut self, count: &Affine) -> Value {
        let variable = self.variable_below(count);
        let sketch = self.sketch.as_mut().expect("a sketch is open");
        // Variables past the last bit share it, which makes their strides irregular and nothing wrong.
        self.knowledge[variable.position()].varies = 1 << sketch.variables.min(63);
        sketch.variables += 1;
        variable
    }

    /// Counts a body `trips` times, as that of an inner loop that could be vectorised along `variable`.
    pub fn sketch_loop(&mut self, trips: f64, variable: Option<Value>, body: impl FnOnce(&mut Self)) {
        let sketch = self.sketch.as_mut().expect("a sketch is open");
        let outer = sketch.frame;
        sketch.has_loop |= trips > 1.0;
        sketch.frame = Frame { weight: outer.weight * trips, inner: variable.or(outer.inner) };
        body(self);
        self.note(|sketch| sketch.frame = outer);
    }

    /// Adds code that a sketch does not look into. It takes the summary and the stand-in instead.
    pub fn opaque<T>(&mut self, summary: impl FnOnce(&mut Sketch), stand_in: T, add: impl FnOnce(&mut Self) -> T) -> T {
        if self.sketch.as_mut().map(summary).is_some() { stand_in } else { add(self) }
    }

    /// Tells the running sketch something, if there is one.
    pub fn note(&mut self, note: impl FnOnce(&mut Sketch)) {
        self.sketch.as_mut().map(note);
    }

    pub fn note_work(&mut self, operations: f64) {
        self.note(|sketch| sketch.add_work(operations));
    }

    /// Notes an operation on `operand` that vectors do one lane at a time.
    pub fn note_scalar_work(&mut self, operand: Value) {
        if self.varies(operand) {
            self.note(|sketch| sketch.scalar_work += sketch.frame.weight);
        }
    }

    /// Notes an access to lanes of `bytes` bytes; 0 bytes for an index that is used as data.
    pub(super) fn note_access(&mut self, place: &Index, bytes: i64, group: i64, is_store: bool) {
        self.note(|sketch| {
            let Frame { weight, inner } = sketch.frame;
            sketch.widest = sketch.widest.max(bytes);
            sketch.accesses.push(Access {
                place: place.lane(0),
                group,
                is_store,
                weight: weight * bytes.min(1) as f64,
                inner,
            });
        });
    }

    /// Whether a value depends on a variable of a sketch.
    pub fn varies(&self, value: Value) -> bool {
        self.knowledge[value.position()].varies != 0
    }

    pub fn is_varying(&self, affine: &Affine) -> bool {
        affine.terms.iter().any(|term| self.varies(term.0))
    }

    pub fn depends_on(&self, affine: &Affine, variable: Value) -> bool {
        let bit = self.knowledge[variable.position()].varies;
        affine.terms.iter().any(|term| self.knowledge[term.0.position()].varies & bit != 0)
    }

    /// While a sketch is being studied, the values that would be vectors, in order. Addresses are left out.
    fn sketched_values(&self) -> impl DoubleEndedIterator<Item = Value> {
        self.program[self.block()].iter().filter_map(|statement| match *statement {
            Statement::Let(value) if self.varies(value) && self.kind(value) != Kind::I64 => Some(value),
            _ => None,
        })
    }

    /// Whether most of the sketched arithmetic has lanes of 32 bits.
    pub fn is_mostly_narrow(&self) -> bool {
        let vote = |value| match self.kind(value) {
            Kind::F64 => -2,
            kind => i64::from(kind != Kind::Bool),
        };
        self.sketched_values().map(vote).sum::<i64>() > 8
    }

    /// The small kind that all the sketched work could be done in, if the target has those.
    pub fn small_kind(&self, sketch: &Sketch) -> Option<Kind> {
        (self.target().is_wide() && matches!(sketch.widest, 1 | 2)).then_some(())?;
        let widths = Widths { program: &self.program, range: &|value| self.range(value) };
        let kinds = self.sketched_values().map(|value| widths.least(value)).chain([kind_for(sketch.widest)]);
        kinds.max_by_key(|kind| kind.bits()).filter(|kind| kind.is_small())
    }

    /// The most registers that the sketched values would take at once, as vectors of `lanes` lanes.
    pub fn pressure(&self, lanes: u8) -> usize {
        let registers = |value| self.target().registers_of(Type { lanes, ..self.ty(value) });
        let (mut live, mut held, mut most) = (FxHashSet::default(), 0, 0);
        for value in self.sketched_values().rev() {
            held -= if live.remove(&value) { registers(value) } else { 0 };
            self.node(value).operands(|operand| {
                if self.varies(operand) && self.kind(operand) != Kind::I64 && live.insert(operand) {
                    held += registers(operand);
                }
            });
            // A function stands in for its kernel.
            let temporaries =
                if let Node::Math(..) = self.node(value) { cost::MATH_REGISTERS * registers(value) } else { 0 };
            most = most.max(held + temporaries);
        }
        most
    }

    /// While a sketch is being studied, whether an expression can still be computed afterwards.
    pub fn outlives_sketch(&self, affine: &Affine) -> bool {
        self.is_available(affine)
            && affine.terms.iter().all(|term| self.knowledge[term.0.position()].block != self.block())
    }

    /// How much an expression grows with a sketch's variable, if that is the same everywhere.
    pub fn stride(&mut self, place: &Affine, variable: Value) -> Option<Affine> {
        let bit = self.knowledge[variable.position()].varies;
        place.terms.iter().try_fold(Affine::default(), |stride, &(atom, coefficient)| {
            if atom == variable {
                return Some(stride + coefficient);
            }
            if self.knowledge[atom.position()].varies & bit == 0 {
                return Some(stride);
            }
            let cofactor =
                self.cofactor(atom, variable).filter(|it| it.terms.iter().all(|term| !self.varies(term.0)))?;
            Some(stride + cofactor * coefficient)
        })
    }

    /// Whether an expression that a sketch found can be computed here.
    pub fn is_available(&self, affine: &Affine) -> bool {
        affine.terms.iter().all(|&(atom, _)| self.is_in_scope(atom))
    }
}
