//! The section of ops: regions, blocks and the numbering of values.

use std::rc::Rc;

use hlolift_ir::{Error, Result, Span};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::properties::{Kind, Role};
use super::stream::Stream;
use super::{Decoder, since};
use crate::mlir::definitions::UNKNOWN;
use crate::mlir::limits::regions_too_deep;
use crate::mlir::{Block, Dictionary, Module, Operation, REGION_DEPTH, Value, Values};

/// The bits of the byte that says which parts an op has.
mod has {
    pub const DICTIONARY: u8 = 0x01;
    pub const RESULTS: u8 = 0x02;
    pub const OPERANDS: u8 = 0x04;
    pub const SUCCESSORS: u8 = 0x08;
    pub const REGIONS: u8 = 0x10;
    pub const USE_ORDERS: u8 = 0x20;
    pub const PROPERTIES: u8 = 0x40;
}

/// An op takes at least its name, the byte above and its location.
const LEAST_OPERATION_BYTES: u64 = 3;

struct Reader<'f, 't> {
    decoder: Decoder<'f, 't>,
    /// By the number of the name.
    kinds: Vec<Option<Rc<Kind<'t>>>>,
    /// By the numbers of the name, the dictionary and the properties. Most ops repeat those of an earlier one.
    attributes: FxHashMap<(usize, Option<usize>, Option<usize>), Dictionary<'t>>,
    /// Each open region has a run of slots for all its values, which fill as they are defined.
    slots: Vec<Option<Value>>,
    /// The bytes of the section that no region has yet claimed for its ops and values. Regions nest, so if each were
    /// held only to what is left, the same bytes could justify the room of many.
    unclaimed: u64,
}

/// The region that is being read.
#[derive(Clone, Copy, Default)]
struct Scope {
    /// The slot that an operand of number 0 means.
    origin: usize,
    /// The first slot of the function.
    visible: usize,
    /// The slot of the next value.
    next: usize,
    depth: usize,
    is_function: bool,
}

pub fn read<'t>(decoder: Decoder<'_, 't>) -> Result<Module<'t>> {
    let mut section = decoder.tables.operations;
    let mut reader = Reader {
        kinds: vec![None; decoder.tables.operation_names.len()],
        decoder,
        attributes: FxHashMap::default(),
        slots: Vec::new(),
        unclaimed: section.rest().len() as u64,
    };
    let block = reader.block(&mut section, &mut Scope::default())?;
    section.expect_end("the section of ops")?;
    match &block.operations[..] {
        [only] if &*only.name == "builtin.module" => reader.decoder.definitions.finish(block.operations),
        _ => Err(Error::invalid("this MLIR bytecode does not hold a module")),
    }
}

impl<'t> Reader<'_, 't> {
    fn region(&mut self, stream: &mut Stream<'t>, mut scope: Scope) -> Result<Block<'t>> {
        match stream.number()? {
            0 => return Ok(Block::default()),
            1 => {}
            _ => return Err(Error::unsupported("a region of several blocks is not supported")),
        }
        let (first, values) = (self.slots.len(), stream.number()?);
        self.claim(stream, values)?;
        self.slots.resize(first + values as usize, None);
        scope.next = first;
        let block = self.block(stream, &mut scope)?;
        self.slots.truncate(first);
        Ok(block)
    }

    fn block(&mut self, stream: &mut Stream<'t>, scope: &mut Scope) -> Result<Block<'t>> {
        let (count, has_arguments) = stream.flagged()?;
        self.claim(stream, count.saturating_mul(LEAST_OPERATION_BYTES))?;
        let arguments = if has_arguments { self.arguments(stream)? } else { Values::default() };
        self.bind(stream, scope, arguments.iter())?;
        let mut operations = Vec::with_capacity(count as usize);
        for _ in 0..count {
            let start = stream.offset();
            let span = Span { start, end: start + 1 };
            self.operation(stream, scope, span, &mut operations).map_err(|error| error.at(span))?;
        }
        Ok(Block { arguments, operations })
    }

    fn arguments(&mut self, stream: &mut Stream<'t>) -> Result<Values> {
        let (decoder, count) = (&mut self.decoder, stream.count()?);
        let (version, first) = (decoder.tables.version, decoder.definitions.next());
        for _ in 0..count {
            let (index, has_location) = stream.flagged_if(version >= since::OPTIONAL_LOCATIONS, true)?;
            let index = stream.within(index, decoder.types.len(), "type")?;
            let location = if has_location { decoder.next_location(stream)? } else { UNKNOWN };
            decoder.define(index, location)?;
        }
        if version >= since::USE_ORDERS && stream.byte()? != 0 {
            skip_use_orders(stream, count)?;
        }
        Ok(decoder.definitions.since(first))
    }

    fn operation(
        &mut self,
        stream: &mut Stream<'t>,
        scope: &mut Scope,
        span: Span,
        operations: &mut Vec<Operation<'t>>,
    ) -> Result<()> {
        let (role, has_regions) = self.head(stream, scope, span, operations)?;
        let operation = operations.last_mut().expect("the op has just been added");
        if has_regions {
            operation.regions = self.regions(stream, *scope, role)?;
        }
        let type_of = |value| self.decoder.definitions.type_of(value);
        let Operation { operands, results, .. } = operation;
        if role == Role::Cast && operands.iter().copied().map(type_of).eq(results.iter().map(type_of)) {
            return self.bind(stream, scope, operands.iter().copied()).map(|()| drop(operations.pop()));
        }
        self.bind(stream, scope, results.iter())
    }

    /// Adds an op without its regions, and says whether it has any. Those recurse, and this takes much of the stack.
    #[inline]
    fn head(
        &mut self,
        stream: &mut Stream<'t>,
        scope: &Scope,
        span: Span,
        operations: &mut Vec<Operation<'t>>,
    ) -> Result<(Role, bool)> {
        let number = stream.index(self.kinds.len(), "op name")?;
        let kind = match &mut self.kinds[number] {
            Some(kind) => kind.clone(),
            empty => empty.insert(Rc::new(Kind::new(self.decoder.tables.operation_names[number])?)).clone(),
        };
        let parts = stream.byte()?;
        let location = self.decoder.next_location(stream)?;
        let attributes = self.attributes(stream, parts, number, &kind)?;

        let first = self.decoder.definitions.next();
        for _ in 0..if parts & has::RESULTS != 0 { stream.count()? } else { 0 } {
            let index = stream.index(self.decoder.types.len(), "type")?;
            self.decoder.define(index, location)?;
        }
        let results = self.decoder.definitions.since(first);
        let mut operands = SmallVec::new();
        for _ in 0..if parts & has::OPERANDS != 0 { stream.count()? } else { 0 } {
            operands.push(self.operand(stream, scope)?);
        }
        if parts & has::SUCCESSORS != 0 {
            return Err(Error::unsupported(format!("`{}` branches to a block, which is not supported", kind.name)));
        }
        if parts & has::USE_ORDERS != 0 {
            skip_use_orders(stream, results.len())?;
        }
        let name =
            if kind.role == Role::Return && scope.is_function { "func.return".into() } else { kind.name.clone() };
        operations.push(Operation { name, operands, results, attributes, regions: Vec::new(), location, span });
        Ok((kind.role, parts & has::REGIONS != 0))
    }

    #[inline]
    fn attributes(&mut self, stream: &mut Stream, parts: u8, name: usize, kind: &Kind<'t>) -> Result<Dictionary<'t>> {
        let tables = self.decoder.tables;
        if parts & (has::DICTIONARY | has::PROPERTIES) == 0 {
            return Ok(Dictionary::default());
        }
        let mut index = |part, length, what| (parts & part != 0).then(|| stream.index(length, what)).transpose();
        let dictionary = index(has::DICTIONARY, tables.attributes.len(), "attribute")?;
        let properties = index(has::PROPERTIES, tables.properties.len(), "list of properties")?;
        if let Some(attributes) = self.attributes.get(&(name, dictionary, properties)) {
            return Ok(attributes.clone());
        }
        let attributes = self.decoder.operation_attributes(kind, dictionary, properties)?;
        self.attributes.insert((name, dictionary, properties), attributes.clone());
        Ok(attributes)
    }

    fn regions(&mut self, stream: &mut Stream<'t>, mut scope: Scope, role: Role) -> Result<Vec<Block<'t>>> {
        let (count, is_isolated) = stream.flagged()?;
        let count = stream.fitting(count)?;
        scope.depth += 1;
        if scope.depth > REGION_DEPTH {
            return Err(regions_too_deep());
        }
        scope.is_function = role == Role::Function;
        if scope.is_function {
            scope.visible = self.slots.len();
        }
        if is_isolated {
            scope.origin = self.slots.len();
        }
        let mut section = match is_isolated && self.decoder.tables.version >= since::REGION_SECTIONS {
            true => Some(stream.section()?.1),
            false => None,
        };
        let mut regions = Vec::with_capacity(count.min(2));
        for _ in 0..count {
            regions.push(self.region(section.as_mut().unwrap_or(stream), scope)?);
        }
        section.map_or(Ok(()), |section| section.expect_end("a region")).map(|()| regions)
    }

    #[inline]
    fn operand(&self, stream: &mut Stream, scope: &Scope) -> Result<Value> {
        let slot = scope.origin + stream.index(self.slots.len() - scope.origin, "value")?;
        let value = self.slots[slot].filter(|_| slot >= scope.visible);
        value.ok_or_else(|| stream.damaged("a value is used where it is not defined"))
    }

    /// Puts values in the next slots of a region.
    #[inline]
    fn bind(&mut self, stream: &Stream, scope: &mut Scope, values: impl Iterator<Item = Value>) -> Result<()> {
        for value in values {
            let slot = self.slots.get_mut(scope.next);
            *slot.ok_or_else(|| stream.damaged("a region has more values than it declares"))? = Some(value);
            scope.next += 1;
        }
        Ok(())
    }

    fn claim(&mut self, stream: &Stream, bytes: u64) -> Result<()> {
        let left = self.unclaimed.checked_sub(bytes);
        self.unclaimed = left.ok_or_else(|| stream.damaged("a region declares more than the file can hold"))?;
        Ok(())
    }
}

/// Passes over the order in which MLIR's memory had the uses of some values.
fn skip_use_orders(stream: &mut Stream, values: usize) -> Result<()> {
    for _ in 0..if values > 1 { stream.count()? } else { 1 } {
        if values > 1 {
            stream.index(values, "value")?;
        }
        let (uses, _is_in_pairs) = stream.flagged()?;
        for _ in 0..uses {
            stream.number()?;
        }
    }
    Ok(())
}
