//! The header of a file, and the tables in its sections.

use hlolift_ir::{Error, Result};

use super::stream::Stream;
use super::{MAGIC, since};
use crate::mlir::NAME_BYTES;

/// The sections, in the order of their numbers.
const SECTIONS: [&str; 9] = [
    "strings",
    "dialects",
    "attributes and types",
    "sizes of attributes and types",
    "ops",
    "resources",
    "sizes of resources",
    "versions of dialects",
    "properties",
];

/// All that ops refer to by number, not yet decoded.
pub struct Tables<'t> {
    pub version: u64,
    pub producer: &'t [u8],
    /// Each as text, or as bytes if it is not UTF-8.
    pub strings: Vec<Result<&'t str, &'t [u8]>>,
    dialects: Vec<&'t str>,
    pub operation_names: Vec<OperationName<'t>>,
    pub attributes: Vec<Entry<'t>>,
    pub types: Vec<Entry<'t>>,
    pub properties: Vec<Stream<'t>>,
    /// The name of each blob of a dialect, and its contents unless they were left out.
    pub resources: Vec<(&'t str, Option<&'t [u8]>)>,
    pub operations: Stream<'t>,
}

#[derive(Clone, Copy)]
pub struct OperationName<'t> {
    pub dialect: &'t str,
    pub name: &'t str,
    /// Whether the writer knew the op. If not, its properties are a dictionary.
    pub is_registered: bool,
}

/// An attribute or a type.
#[derive(Clone, Copy)]
pub struct Entry<'t> {
    pub dialect: &'t str,
    /// Whether it is in the dialect's own encoding. If not, it is MLIR text that ends in a zero.
    pub is_encoded: bool,
    pub stream: Stream<'t>,
}

impl<'t> Tables<'t> {
    pub fn read(mut file: Stream<'t>) -> Result<Self> {
        if file.take(MAGIC.len() as u64)?.rest() != MAGIC {
            return Err(file.damaged("it does not begin with MLIR's signature"));
        }
        let version = file.number()?;
        if version > since::NEWEST {
            let message = format!("this is version {version} of MLIR bytecode; up to {} is supported", since::NEWEST);
            return Err(Error::unsupported(message));
        }
        let producer = file.take(file.rest().iter().take_while(|&&byte| byte != 0).count() as u64)?.rest();
        file.byte()?;

        let mut sections = [None; SECTIONS.len()];
        while !file.is_empty() {
            let (id, section) = file.section()?;
            let id = section.within(id.into(), SECTIONS.len(), "section")?;
            if sections[id].replace(section).is_some() {
                return Err(section.damaged(format_args!("there are two sections of {}", SECTIONS[id])));
            }
        }
        let required = |id: usize| {
            let message =
                || format!("this MLIR bytecode is damaged or cut short: it has no section of {}", SECTIONS[id]);
            sections[id].ok_or_else(|| Error::invalid(message()).at(file.span()))
        };
        let mut tables = Self {
            version,
            producer,
            strings: strings(required(0)?)?,
            dialects: Vec::new(),
            operation_names: Vec::new(),
            attributes: Vec::new(),
            types: Vec::new(),
            properties: if version >= since::PROPERTIES { required(8)?.list(Stream::blob)? } else { Vec::new() },
            resources: Vec::new(),
            operations: required(4)?,
        };
        tables.read_dialects(required(1)?)?;
        tables.read_entries(required(3)?, required(2)?)?;
        if let Some(sizes) = sections[6] {
            tables.read_resources(sizes, required(5)?)?;
        }
        Ok(tables)
    }

    /// The string of that number, which names something.
    pub fn name(&self, stream: &Stream, index: u64) -> Result<&'t str> {
        match self.strings[stream.within(index, self.strings.len(), "string")?] {
            Ok(name) if name.len() <= NAME_BYTES => Ok(name),
            Ok(_) => Err(Error::limit(format!("a name is over the limit of {NAME_BYTES} bytes")).at(stream.span())),
            Err(_) => Err(stream.damaged("a name is not UTF-8")),
        }
    }

    fn read_dialects(&mut self, mut section: Stream<'t>) -> Result<()> {
        self.dialects = section.list(|section| {
            let (name, has_version) = section.flagged_if(self.version >= since::DIALECT_VERSIONS, false)?;
            if has_version {
                section.section()?;
            }
            self.name(section, name)
        })?;
        if self.version >= since::OPTIONAL_LOCATIONS {
            self.operation_names.reserve(section.count()?);
        }
        while !section.is_empty() {
            let dialect = section.pick(&self.dialects, "dialect")?;
            for _ in 0..section.count()? {
                let (name, is_registered) = section.flagged_if(self.version >= since::PROPERTIES, true)?;
                self.operation_names.push(OperationName { dialect, name: self.name(&section, name)?, is_registered });
            }
        }
        Ok(())
    }

    fn read_entries(&mut self, mut sizes: Stream<'t>, mut contents: Stream<'t>) -> Result<()> {
        let (attributes, types) = (sizes.count()?, sizes.count()?);
        self.attributes.reserve(attributes + types);
        while !sizes.is_empty() {
            let dialect = sizes.pick(&self.dialects, "dialect")?;
            for _ in 0..sizes.count()? {
                let (size, is_encoded) = sizes.flagged()?;
                self.attributes.push(Entry { dialect, is_encoded, stream: contents.take(size)? });
            }
        }
        if self.attributes.len() != attributes + types {
            return Err(sizes.damaged("the number of attributes and types is not as declared"));
        }
        self.types = self.attributes.split_off(attributes);
        Ok(())
    }

    fn read_resources(&mut self, mut sizes: Stream<'t>, mut contents: Stream<'t>) -> Result<()> {
        const BLOB: u8 = 0;
        // The groups of tools come first. Only those of dialects, which follow, are numbered.
        let mut external_groups = sizes.count()?;
        while !sizes.is_empty() {
            let _owner = sizes.number()?;
            for _ in 0..sizes.count()? {
                let (key, size, kind) = (sizes.number()?, sizes.number()?, sizes.byte()?);
                let mut resource = contents.take(size)?;
                if external_groups > 0 {
                    continue;
                }
                let mut blob = None;
                if kind == BLOB && size > 0 {
                    let (alignment, length) = (resource.number()?, resource.number()?);
                    resource.align(alignment)?;
                    blob = Some(resource.take(length)?.rest());
                }
                self.resources.push((self.name(&sizes, key)?, blob));
            }
            external_groups = external_groups.saturating_sub(1);
        }
        Ok(())
    }
}

impl<'t> Entry<'t> {
    /// The text of an entry that is not encoded.
    pub fn text(&self) -> Result<&'t str> {
        let text = self.stream.rest().strip_suffix(&[0]).and_then(|text| str::from_utf8(text).ok());
        text.ok_or_else(|| self.stream.damaged("an attribute or type is neither encoded nor text"))
    }

    /// The refusal of an entry that begins with this code.
    #[cold]
    pub fn unknown(&self, what: &str, code: u64) -> Error {
        Error::unsupported(format!("{what} number {code} of the `{}` dialect is not supported", self.dialect))
    }
}

/// The lengths come last first, and each string ends in a zero.
fn strings(mut section: Stream<'_>) -> Result<Vec<Result<&str, &[u8]>>> {
    let lengths = section.list(Stream::number)?;
    let strings = lengths.into_iter().rev().map(|length| match section.take(length)?.rest() {
        [string @ .., 0] => Ok(str::from_utf8(string).map_err(|_| string)),
        _ => Err(section.damaged("a string does not end in a zero")),
    });
    strings.collect()
}
