//! Operations, the blocks that they hold, and the values between them.

use std::ops::{Index, Range};

use hlolift_ir::Span;
use smallvec::SmallVec;

use super::{Dictionary, Text, Type};

/// A whole program. Index it by a [`Value`] for its type, or by a [`LocationId`] for that location.
#[derive(Debug)]
pub struct Module<'t> {
    /// A `builtin.module` with one region. Text that has only functions gets one around them.
    pub root: Operation<'t>,
    pub(super) values: Vec<(Type, LocationId)>,
    pub(super) locations: Vec<Location<'t>>,
}

/// One op.
#[derive(Debug)]
pub struct Operation<'t> {
    /// With its dialect: `stablehlo.add`.
    pub name: Text<'t>,
    /// What it reads.
    pub operands: SmallVec<[Value; 4]>,
    /// What it defines.
    pub results: Values,
    /// Its properties and its other attributes.
    pub attributes: Dictionary<'t>,
    /// The block of each region. StableHLO has no branches, so the readers refuse a region of several.
    pub regions: Vec<Block<'t>>,
    /// Where it came from, before it was StableHLO.
    pub location: LocationId,
    /// Where it is in the file: in text, its name.
    pub span: Span,
}

/// The body of a region. That of a function that is only declared has no arguments and no operations.
#[derive(Debug, Default)]
pub struct Block<'t> {
    /// What it is given.
    pub arguments: Values,
    /// In order, with the terminator.
    pub operations: Vec<Operation<'t>>,
}

/// A result of an op or an argument of a block. Values are numbered through the whole module, in no set order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub(super) u32);

/// The results of one op, or the arguments of one block.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Values(pub(super) Range<u32>);

/// One of a module's locations.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LocationId(pub(super) u32);

/// What a `loc(...)` says to a user. Of a stack of calls, that is the innermost frame.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Location<'t> {
    /// The outermost name: `jit(f)/while/body/sin` for an op, `x` or `args[0]` for an argument.
    pub name: Option<Text<'t>>,
    /// The source file.
    pub file: Option<Text<'t>>,
    /// The line in that file, from 1; or 0.
    pub line: u32,
    /// The column in that line, as the program's writer counts.
    pub column: u32,
}

impl<'t> Module<'t> {
    /// The functions, and whatever else the module holds.
    pub fn operations(&self) -> &[Operation<'t>] {
        &self.root.regions[0].operations
    }

    /// Every [`Value::index`] is below this.
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// The location of an argument, or of the op that defines a result.
    pub fn location_of(&self, value: Value) -> &Location<'t> {
        &self[self.values[value.index()].1]
    }
}

impl Index<Value> for Module<'_> {
    type Output = Type;

    fn index(&self, value: Value) -> &Type {
        &self.values[value.index()].0
    }
}

impl<'t> Index<LocationId> for Module<'t> {
    type Output = Location<'t>;

    fn index(&self, location: LocationId) -> &Location<'t> {
        &self.locations[location.0 as usize]
    }
}

impl Value {
    /// Its place in a table of [`Module::value_count`] entries.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Values {
    /// How many there are.
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The one at a position.
    pub fn get(&self, position: usize) -> Option<Value> {
        self.0.clone().nth(position).map(Value)
    }

    /// Each, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Value> + DoubleEndedIterator + Clone + use<> {
        self.0.clone().map(Value)
    }
}
