//! The values and locations of a module that is being read.

use hlolift_ir::{Error, Result, Span};
use smallvec::SmallVec;

use super::{Block, Dictionary, Location, LocationId, Module, Operation, Type, Value, Values};

pub const UNKNOWN: LocationId = LocationId(0);

/// What one `loc` says itself, and the number of the `loc` inside it that may say more.
pub type Link<'t> = (Location<'t>, Option<usize>);

pub struct Definitions<'t> {
    values: Vec<(Type, LocationId)>,
    locations: Vec<Location<'t>>,
    /// Room for [`Definitions::follow`].
    chain: Vec<(usize, Location<'t>)>,
}

impl<'t> Definitions<'t> {
    /// Has room for about that many values and locations.
    pub fn new(values: usize, locations: usize) -> Self {
        let mut locations = Vec::with_capacity(locations + 1);
        locations.push(Location::default());
        Self { values: Vec::with_capacity(values), locations, chain: Vec::new() }
    }

    /// The value that will be defined next. A value takes a byte of the file, so their number fits 32 bits.
    #[inline]
    pub fn next(&self) -> Value {
        Value(self.values.len() as u32)
    }

    #[inline]
    pub fn define(&mut self, of: Type, location: LocationId) {
        self.values.push((of, location));
    }

    /// The values that have been defined since `first` was next.
    #[inline]
    pub fn since(&self, first: Value) -> Values {
        Values(first.0..self.next().0)
    }

    pub fn define_all(&mut self, types: impl IntoIterator<Item = Type>, location: LocationId) -> Values {
        let first = self.next();
        self.values.extend(types.into_iter().map(|of| (of, location)));
        self.since(first)
    }

    #[inline]
    pub fn type_of(&self, value: Value) -> &Type {
        &self.values[value.index()].0
    }

    /// Resolves the location of some number, each only once. A stack of calls may be of any depth, so this is a loop.
    #[inline]
    pub fn follow(
        &mut self,
        resolved: &mut [Option<LocationId>],
        mut number: usize,
        mut link: impl FnMut(usize) -> Result<Link<'t>>,
    ) -> Result<LocationId> {
        let mut location = loop {
            if let Some(location) = resolved[number] {
                break location;
            }
            // A location that holds itself ends here.
            resolved[number] = Some(UNKNOWN);
            let (own, inner) = link(number)?;
            match inner.map_or(Ok(UNKNOWN), |inner| resolved[inner].ok_or(inner)) {
                Ok(inner) => break *resolved[number].insert(self.wrap(own, inner)),
                Err(inner) => self.chain.push((std::mem::replace(&mut number, inner), own)),
            }
        };
        while let Some((number, own)) = self.chain.pop() {
            location = self.wrap(own, location);
            resolved[number] = Some(location);
        }
        Ok(location)
    }

    /// The location that says `own`, and has another inside it.
    #[inline]
    pub fn wrap(&mut self, own: Location<'t>, inner: LocationId) -> LocationId {
        let location = match own {
            Location { file: Some(_), .. } => own,
            Location { name: Some(_), .. } => Location { name: own.name, ..self.locations[inner.0 as usize].clone() },
            _ => return inner,
        };
        self.locations.push(location);
        LocationId(self.locations.len() as u32 - 1)
    }

    /// The module that is the only op of a file, or else a new one around its ops.
    pub fn finish(self, mut operations: Vec<Operation<'t>>) -> Result<Module<'t>> {
        let root = match &operations[..] {
            [only] if &*only.name == "builtin.module" => operations.remove(0),
            _ => Operation {
                name: "builtin.module".into(),
                operands: SmallVec::new(),
                results: Values::default(),
                attributes: Dictionary::default(),
                regions: vec![Block { arguments: Values::default(), operations }],
                location: UNKNOWN,
                span: Span { start: 0, end: 0 },
            },
        };
        if root.regions.len() != 1 {
            return Err(Error::invalid("a module must have one region").at(root.span));
        }
        Ok(Module { root, values: self.values, locations: self.locations })
    }
}

/// Whether the name in a `loc` is the op's own. XLA wraps that in one for the kind of the op, such as `sin:`.
pub fn is_own_name(name: &str) -> bool {
    !name.ends_with(':')
}
