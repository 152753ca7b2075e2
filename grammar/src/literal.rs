//! The values of constants: `{{1, 2}, {3, 4}}`.

use half::{bf16, f16};
use hlolift_ir::{ArrayShape, Element, ElementType, Error, FloatFormat, Literal, Result, Specials};

use crate::cursor::{Cursor, group_length, skip_blank};
use crate::shape::dims;
use crate::suggest::excerpt;

/// Reads the shape that a literal may start with, as in `f32[2] {1, 2}`.
pub fn shape(cursor: &mut Cursor) -> Result<Option<ArrayShape>> {
    let mut ahead = cursor.clone();
    let name = ahead.word();
    if name.is_empty() || !ahead.rest().starts_with('[') {
        return Ok(None);
    }
    let unknown = || Error::unsupported(format!("the type `{}` is not supported", excerpt(name)));
    let element = name.parse().map_err(|_| unknown().at(ahead.source.span(name)))?;
    let dims = dims(&mut ahead)?;
    // A layout looks like a list of values; it is a layout if values follow it.
    let rest = ahead.rest();
    if let Some(length) = rest.starts_with('{').then(|| group_length(rest)).flatten()
        && skip_blank(&rest[length..]).starts_with(|c| c != ',' && c != ')')
    {
        ahead.take(length);
    }
    *cursor = ahead;
    Ok(Some(ArrayShape { element, dims }))
}

/// Reads the values of an array of the given shape.
pub fn values(cursor: &mut Cursor, shape: &ArrayShape) -> Result<Literal> {
    let Some(sizes) = shape.sizes() else {
        return Err(Error::invalid(format!("a constant needs static sizes, not {shape}")));
    };
    let reader = Reader { cursor, shape, sizes: &sizes };
    match shape.element {
        ElementType::Pred => reader.read(pred),
        ElementType::S8 => reader.read(integer::<i8>),
        ElementType::S16 => reader.read(integer::<i16>),
        ElementType::S32 => reader.read(integer::<i32>),
        ElementType::S64 => reader.read(integer::<i64>),
        ElementType::U8 => reader.read(integer::<u8>),
        ElementType::U16 => reader.read(integer::<u16>),
        ElementType::U32 => reader.read(integer::<u32>),
        ElementType::U64 => reader.read(integer::<u64>),
        ElementType::F16 => reader.read(float::<f16>),
        ElementType::Bf16 => reader.read(float::<bf16>),
        ElementType::F32 => reader.read(float::<f32>),
        ElementType::F64 => reader.read(float::<f64>),
        ElementType::C64 => reader.read(complex::<f32>),
        ElementType::C128 => reader.read(complex::<f64>),
        element => match element.format() {
            Some(format) => reader.read(|cursor| minifloat(cursor, element, format)),
            None => reader.read(|cursor| small_integer(cursor, element)),
        },
    }
}

struct Reader<'a, 't> {
    cursor: &'a mut Cursor<'t>,
    shape: &'a ArrayShape,
    sizes: &'a [usize],
}

impl Reader<'_, '_> {
    fn read<T: bytemuck::NoUninit>(mut self, element: impl Fn(&mut Cursor) -> Result<T>) -> Result<Literal> {
        if self.sizes.is_empty() {
            return Literal::from_bytes(self.shape.element, &[], bytemuck::bytes_of(&element(self.cursor)?));
        }
        // The shape may promise far more than the text holds, which is at most a value every two bytes.
        let room = self.shape.count().unwrap_or(0).min(self.cursor.rest().len() / 2);
        let mut values = Vec::new();
        values.try_reserve_exact(room).map_err(|_| Error::limit(format!("there is no memory for a {}", self.shape)))?;
        self.axis(0, &mut values, &element)?;
        Literal::from_bytes(self.shape.element, self.sizes, bytemuck::cast_slice(&values))
    }

    /// Reads one pair of braces. The limit on rank bounds the recursion.
    fn axis<T>(&mut self, axis: usize, values: &mut Vec<T>, element: &impl Fn(&mut Cursor) -> Result<T>) -> Result<()> {
        let start = self.cursor.rest();
        self.cursor.expect("{")?;
        if self.cursor.rest().starts_with("...") {
            return Err(elided().at(self.cursor.source.span(self.cursor.take(3))));
        }
        let mut count = 0;
        while !self.cursor.eat("}") {
            match axis + 1 == self.sizes.len() {
                true => values.push(element(self.cursor)?),
                false => self.axis(axis + 1, values, element)?,
            }
            count += 1;
            self.cursor.eat(",");
        }
        let is_empty_array = count == 0 && self.sizes.contains(&0);
        if count != self.sizes[axis] && !is_empty_array {
            let (shape, size) = (self.shape, self.sizes[axis]);
            let message = format!("axis {axis} of {shape} has size {size}, but {count} values are written");
            return Err(self.cursor.source.invalid(&start[..1], message));
        }
        Ok(())
    }
}

fn elided() -> Error {
    Error::invalid("the values of this constant were elided when the program was printed").with_help(
        "save the program with `jax.jit(f).lower(*args).as_text(\"hlo\")`, which prints constants in full; \
         `as_hlo_text()` and `compiled.as_text()` do not",
    )
}

fn pred(cursor: &mut Cursor) -> Result<bool> {
    match cursor.word() {
        "true" | "1" => Ok(true),
        "false" | "0" => Ok(false),
        other => Err(cursor.misread(other, "`true` or `false`")),
    }
}

fn integer<T: Element + std::str::FromStr>(cursor: &mut Cursor) -> Result<T> {
    let word = cursor.word();
    word.parse().map_err(|_| cursor.misread(word, &format!("an integer in the range of {}", T::TYPE)))
}

/// An integer of less than a byte.
fn small_integer(cursor: &mut Cursor, element: ElementType) -> Result<i8> {
    let (word, count) = (cursor.word(), 1 << element.bits());
    let low = if element.is_signed() { -count / 2 } else { 0 };
    let value = word.parse().ok().filter(|value| (low..low + count).contains(value));
    value.ok_or_else(|| cursor.misread(word, &format!("an integer in the range of {element}")))
}

fn minifloat(cursor: &mut Cursor, element: ElementType, format: FloatFormat) -> Result<u8> {
    let word = cursor.word();
    if matches!(word, "nan" | "-nan") && format.specials == Specials::Ieee {
        return nan(cursor, format, word.starts_with('-')).map(|bits| bits as u8);
    }
    let fits = |&value: &f64| match format.decode(format.encode(value)) {
        rounded if value.is_nan() => rounded.is_nan(),
        rounded if value.is_infinite() => rounded == value && word.ends_with("inf"),
        rounded => {
            rounded.is_finite()
                && (format.specials != Specials::Absent || value.abs() <= format.decode(format.largest()))
        }
    };
    let bits = word.parse().ok().filter(fits).map(|value| format.encode(value) as u8);
    bits.ok_or_else(|| cursor.misread(word, &format!("a number in the range of {element}")))
}

fn complex<T: Float + bytemuck::Pod>(cursor: &mut Cursor) -> Result<[T; 2]> {
    cursor.expect("(")?;
    let real = float(cursor)?;
    cursor.expect(",")?;
    let imaginary = float(cursor)?;
    cursor.expect(")")?;
    Ok([real, imaginary])
}

fn float<T: Float>(cursor: &mut Cursor) -> Result<T> {
    let word = cursor.word();
    if matches!(word, "nan" | "-nan") {
        let format = T::TYPE.format().expect("the type is a float");
        return nan(cursor, format, word.starts_with('-')).map(T::with_bits);
    }
    match T::parse(word) {
        Some(value) if value.is_finite() || word.ends_with("inf") => Ok(value),
        _ => Err(cursor.misread(word, &format!("a number in the range of {}", T::TYPE))),
    }
}

/// Reads what follows `nan`: the mantissa as in `nan(0x7fff)`, or nothing for the usual quiet NaN.
fn nan(cursor: &mut Cursor, format: FloatFormat, is_negative: bool) -> Result<u64> {
    let (mut magnitude, width) = (format.nan(), format.mantissa_bits);
    if cursor.eat("(") {
        let word = cursor.word();
        let payload = word.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
        let payload = payload.filter(|payload| (1..1 << width).contains(payload));
        let expected = || cursor.misread(word, &format!("a non-zero hexadecimal payload of {width} bits"));
        magnitude = format.overflow() | payload.ok_or_else(expected)?;
        cursor.expect(")")?;
    }
    Ok(if is_negative { format.sign_bit() } else { 0 } | magnitude)
}

trait Float: Element {
    fn parse(word: &str) -> Option<Self>;
    fn with_bits(bits: u64) -> Self;
    fn is_finite(self) -> bool;
}

macro_rules! floats {
    ($($type:ident: $parse:expr),*) => {$(
        impl Float for $type {
            fn parse(word: &str) -> Option<Self> {
                word.parse().ok().map($parse)
            }

            fn with_bits(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }

            fn is_finite(self) -> bool {
                $type::is_finite(self)
            }
        }
    )*};
}

floats!(
    f16: nearest,
    bf16: nearest,
    f32: std::convert::identity,
    f64: std::convert::identity
);

/// Rounds once. By way of `f32`, a number could land on a tie.
fn nearest<T: Float>(value: f64) -> T {
    T::with_bits(T::TYPE.format().expect("the type is a float").encode(value))
}
