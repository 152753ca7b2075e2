//! The attributes of a call, from the dictionary in its configuration: `{eps = 1e-5 : f32, name = "a"}`.

use std::ffi::{c_int, c_void};
use std::ptr;

use hlolift::{ElementType, ir};

use super::data_type;
use crate::abi::{Header, Lent, lend};

/// One value. Numbers are in a literal, which keeps them aligned.
pub enum Attribute {
    Array(ir::Literal),
    Dictionary(Entries),
    Scalar(ir::Literal),
    String(Vec<u8>),
}

/// In the order of their names, as handlers expect.
pub type Entries = Vec<(Vec<u8>, Attribute)>;

/// Reads a configuration, which may be empty.
pub fn read(config: &str) -> Result<Entries, String> {
    let mut reader = Reader(config);
    let entries = if config.is_empty() { Some(Entries::new()) } else { reader.dictionary() };
    let rest = reader.0.chars().take(40).collect::<String>();
    entries.ok_or_else(|| {
        format!("a handler takes numbers, strings, arrays and dictionaries, but not what is before `{rest}`")
    })
}

struct Reader<'t>(&'t str);

impl<'t> Reader<'t> {
    fn dictionary(&mut self) -> Option<Entries> {
        let mut entries = Entries::new();
        self.take("{")?;
        while self.take("}").is_none() {
            let name = if self.0.starts_with('"') { self.string()? } else { self.until(&[' '])?.into() };
            self.take(" = ")?;
            entries.push((name, self.value()?));
            self.take(", ");
        }
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        Some(entries)
    }

    fn value(&mut self) -> Option<Attribute> {
        match self.0.chars().next()? {
            '{' => self.dictionary().map(Attribute::Dictionary),
            '"' => self.string().map(Attribute::String),
            'd' => self.array().map(Attribute::Array),
            _ => self.scalar().map(Attribute::Scalar),
        }
    }

    fn scalar(&mut self) -> Option<ir::Literal> {
        let word = self.until(&[' ', ',', '}'])?;
        if let Ok(truth) = word.parse::<bool>() {
            return Some(ir::Literal::scalar(truth));
        }
        self.take(" : ")?;
        match element(self.until(&[',', '}'])?)? {
            element if element.is_float() => ir::Literal::from_floats(element, &[], [word.parse().ok()?]).ok(),
            element => ir::Literal::from_bits(element, &[], [word.parse::<i128>().ok()? as u64]).ok(),
        }
    }

    /// `dense<"0x0100"> : tensor<2xi8>`. The digits of one element may stand for all.
    fn array(&mut self) -> Option<ir::Literal> {
        self.take("dense<\"0x")?;
        let digits = self.until(&['"'])?.as_bytes().chunks(2);
        let bytes: Vec<u8> =
            digits.map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok()).collect::<Option<_>>()?;
        self.take("\"> : tensor<")?;
        let mut words = self.until(&['>'])?.rsplit('x');
        let element = element(words.next()?)?;
        let count = words.try_fold(1_usize, |count, size| count.checked_mul(size.parse().ok()?))?;
        self.take(">")?;
        let bytes = if bytes.len() == element.bytes() { bytes.repeat(count) } else { bytes };
        ir::Literal::from_bytes(element, &[count], &bytes).ok()
    }

    /// With backslashes before a quote, a backslash, or three octal digits.
    fn string(&mut self) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        self.take("\"")?;
        loop {
            bytes.extend(self.until(&['"', '\\'])?.bytes());
            if self.take("\"").is_some() {
                return Some(bytes);
            }
            let octal = self.0.get(1..4).and_then(|digits| u8::from_str_radix(digits, 8).ok());
            bytes.push(octal.or(self.0.as_bytes().get(1).copied())?);
            self.0 = self.0.get(if octal.is_some() { 4 } else { 2 }..)?;
        }
    }

    fn take(&mut self, text: &str) -> Option<()> {
        self.0.strip_prefix(text).map(|rest| self.0 = rest)
    }

    fn until(&mut self, ends: &[char]) -> Option<&'t str> {
        let word;
        (word, self.0) = self.0.split_at(self.0.find(ends)?);
        Some(word)
    }
}

/// The type that MLIR spells so.
fn element(name: &str) -> Option<ElementType> {
    match name {
        "i1" => Some(ElementType::Pred),
        _ => name.replacen("ui", "u", 1).replacen("si", "s", 1).replacen('i', "s", 1).to_lowercase().parse().ok(),
    }
}

/// `XLA_FFI_Attrs`.
#[repr(C)]
pub struct Table {
    header: Header,
    count: usize,
    kinds: *const c_int,
    names: *const *const c_void,
    values: *const *const c_void,
}

/// Owns the C structs that a [`Table`] leads to.
#[derive(Default)]
pub struct Structs(Vec<Box<dyn std::any::Any>>);

impl Structs {
    /// The table is valid as long as this and the entries are.
    pub fn table(&mut self, entries: &Entries) -> Table {
        #[repr(C)]
        struct Scalar(c_int, *const u8);
        #[repr(C)]
        struct Array(c_int, usize, *const u8);
        let (mut kinds, mut names, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for (name, attribute) in entries {
            let (kind, value) = match attribute {
                Attribute::Array(it) => (1, self.keep(Array(data_type(it.element()), it.count(), it.bytes().as_ptr()))),
                Attribute::Dictionary(inner) => {
                    let table = self.table(inner);
                    (2, self.keep(table))
                }
                Attribute::Scalar(it) => (3, self.keep(Scalar(data_type(it.element()), it.bytes().as_ptr()))),
                Attribute::String(bytes) => (4, self.keep::<Lent<u8>>(lend(bytes))),
            };
            kinds.push(kind);
            names.push(self.keep::<Lent<u8>>(lend(name)));
            values.push(value);
        }
        let (header, count) = (Header::of::<Table>(), entries.len());
        let table = Table { header, count, kinds: kinds.as_ptr(), names: names.as_ptr(), values: values.as_ptr() };
        self.keep((kinds, names, values));
        table
    }

    fn keep<T: 'static>(&mut self, value: T) -> *const c_void {
        self.0.push(Box::new(value));
        ptr::from_ref(&*self.0[self.0.len() - 1]).cast()
    }
}
