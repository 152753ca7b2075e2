//! NumPy's `.npy` and `.npz` files.

use std::io::{self, Read, Seek, Write};

use anyhow::{Context, Result, bail, ensure};
use hlolift::ir::limits;
use hlolift::{ArrayShape, ElementType, Tensor};
use itertools::Itertools;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipArchive, ZipWriter};

/// NumPy's name for each type, without its byte order. It has no bf16, and saves one as two opaque bytes.
const TYPES: [(ElementType, &str); 15] = [
    (ElementType::Pred, "b1"),
    (ElementType::S8, "i1"),
    (ElementType::S16, "i2"),
    (ElementType::S32, "i4"),
    (ElementType::S64, "i8"),
    (ElementType::U8, "u1"),
    (ElementType::U16, "u2"),
    (ElementType::U32, "u4"),
    (ElementType::U64, "u8"),
    (ElementType::F16, "f2"),
    (ElementType::Bf16, "V2"),
    (ElementType::F32, "f4"),
    (ElementType::F64, "f8"),
    (ElementType::C64, "c8"),
    (ElementType::C128, "c16"),
];

/// What NumPy writes for the types of `ml_dtypes` that take one byte. It does not say which of them is meant.
const OPAQUE_BYTES: [&str; 2] = ["V1", "f1"];

const MAGIC: &[u8; 6] = b"\x93NUMPY";

/// How NumPy marks this machine's byte order, and the other one.
const BYTE_ORDERS: [char; 2] = if cfg!(target_endian = "little") { ['<', '>'] } else { ['>', '<'] };

/// NumPy's own limit on the header of a file that it does not trust.
const HEADER_BYTES: usize = 10_000;

/// An `.npz` file, whose entries are read only when they are asked for.
pub struct Archive<R>(ZipArchive<R>);

impl<R: Read + Seek> Archive<R> {
    pub fn new(input: R) -> Result<Self> {
        Ok(Self(ZipArchive::new(input).context("it is not an .npz file")?))
    }

    /// The names of its arrays.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.0.file_names().flatten().filter_map(|name| name.strip_suffix(".npy").map(String::from))
    }

    pub fn read(&mut self, name: &str, expected: ElementType) -> Result<Option<Tensor>> {
        let Some(index) = self.0.index_for_name(&format!("{name}.npy")) else { return Ok(None) };
        let array = self.0.by_index(index).map_err(anyhow::Error::from).and_then(|entry| read_array(entry, expected));
        array.map(Some).with_context(|| format!("in the entry `{name}`"))
    }
}

/// Reads one `.npy` array, of either byte order and either order of axes. Opaque bytes take the `expected` type.
pub fn read_array(mut input: impl Read, expected: ElementType) -> Result<Tensor> {
    let Header { element, sizes, is_swapped, is_column_major } = Header::read(&mut input, expected)?;

    // The buffer grows with the data that is really there, whatever the header promises.
    let (mut bytes, promised) = (Vec::new(), sizes.iter().product::<usize>() * element.bytes());
    input.take(promised as u64 + 1).read_to_end(&mut bytes)?;
    let shape = ArrayShape::fixed(element, &sizes);
    ensure!(bytes.len() <= promised, "there is more data than the {promised} bytes of a {shape}");
    ensure!(bytes.len() == promised, "a {shape} takes {promised} bytes, but there are only {}", bytes.len());

    if is_swapped {
        bytes.chunks_exact_mut(element.real().bytes()).for_each(<[u8]>::reverse);
    }
    if is_column_major {
        bytes = to_row_major(&bytes, &sizes, element.bytes());
    }
    Ok(Tensor::from_bytes(element, &sizes, &bytes)?)
}

/// What stands before the data of an `.npy` array. The crates that read one trust its length, its nesting and
/// its sizes.
struct Header {
    element: ElementType,
    sizes: Vec<usize>,
    is_swapped: bool,
    is_column_major: bool,
}

impl Header {
    fn read(input: &mut impl Read, expected: ElementType) -> Result<Self> {
        let (mut start, mut length) = ([0; 8], [0; 4]);
        ensure!(input.read_exact(&mut start).is_ok() && start.starts_with(MAGIC), "it is not an .npy array");
        input.read_exact(&mut length[..if start[6] == 1 { 2 } else { 4 }]).context("its header is cut short")?;
        let length = u32::from_le_bytes(length) as usize;
        ensure!(length <= HEADER_BYTES, "its header has {length} bytes");
        let mut text = vec![0; length];
        input.read_exact(&mut text).context("its header is cut short")?;
        Self::parse(&String::from_utf8_lossy(&text).replace('"', "'").split_whitespace().collect::<String>(), expected)
    }

    /// Parses `{'descr':'<f4','fortran_order':False,'shape':(2,3)}`, whose keys may come in any order.
    fn parse(text: &str, expected: ElementType) -> Result<Self> {
        let between = |start, end: &[char]| Some(text.split_once(start)?.1.split_once(end)?.0);
        let dtype = between("'descr':'", &['\'']).context("it is not a plain array of numbers")?;
        let order = between("'fortran_order':", &[',', '}']).filter(|order| ["True", "False"].contains(order));
        let (order, shape) = order.zip(between("'shape':(", &[')'])).context("its header is malformed")?;

        let name = dtype.trim_start_matches(['<', '>', '|', '=']);
        let element = match TYPES.iter().find(|(_, known)| *known == name) {
            Some(&(element, _)) => element,
            None if !OPAQUE_BYTES.contains(&name) => bail!("NumPy's type '{dtype}' has no equal in HLO"),
            None if name_of(expected) == OPAQUE_BYTES[0] => expected,
            None => bail!("it holds a one-byte type of ml_dtypes, not {expected}"),
        };
        let sizes: Result<Vec<usize>, _> = shape.split_terminator(',').map(str::parse).collect();
        let sizes = sizes.with_context(|| format!("its shape ({shape}) is malformed"))?;
        ensure!(sizes.len() <= limits::RANK, "rank {} is over the limit of {}", sizes.len(), limits::RANK);
        let fits = limits::array_fits(element, sizes.iter().copied());
        ensure!(fits, "its shape ({shape}) is over the limit of {} bytes", limits::ARRAY_BYTES);
        Ok(Self { element, sizes, is_swapped: dtype.starts_with(BYTE_ORDERS[1]), is_column_major: order == "True" })
    }
}

fn name_of(element: ElementType) -> &'static str {
    TYPES.iter().find(|(known, _)| *known == element).map_or(OPAQUE_BYTES[0], |(_, name)| name)
}

fn to_row_major(column_major: &[u8], sizes: &[usize], width: usize) -> Vec<u8> {
    // Each axis's index is the next digit of the position, last axis first; the first axis varies fastest.
    let offset = |position: usize| {
        sizes.iter().rev().fold((position, 0), |(rest, offset), &size| (rest / size, offset * size + rest % size)).1
    };
    let positions = 0..column_major.len() / width;
    positions.flat_map(|position| &column_major[offset(position) * width..][..width]).copied().collect()
}

/// Writes an uncompressed `.npz` of the named arrays.
pub fn write_archive<'a>(output: impl Write, arrays: impl Iterator<Item = (String, &'a Tensor)>) -> io::Result<()> {
    let mut archive = ZipWriter::new_stream(output);
    for (name, array) in arrays {
        let is_large = array.bytes().len() + HEADER_BYTES > u32::MAX as usize;
        let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).large_file(is_large);
        archive.start_file(format!("{name}.npy"), options)?;
        write_array(&mut archive, array)?;
    }
    archive.finish()?;
    Ok(())
}

fn write_array(mut output: impl Write, array: &Tensor) -> io::Result<()> {
    let element = array.element();
    let name = name_of(element);
    let order = if element.bytes() > 1 && element != ElementType::Bf16 { BYTE_ORDERS[0] } else { '|' };
    let shape = array.sizes().iter().format_with("", |size, f| f(&format_args!("{size},")));
    let text = format!("{{'descr': '{order}{name}', 'fortran_order': False, 'shape': ({shape})}}");
    // Ten bytes come before the text, and spaces after it bring the data to a multiple of 64.
    let length = (10 + text.len() + 1).next_multiple_of(64) - 10;
    output.write_all(&[&MAGIC[..], &[1, 0], &(length as u16).to_le_bytes()].concat())?;
    writeln!(output, "{text:0$}", length - 1)?;
    output.write_all(array.bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn npy(dtype: &str, fortran_order: &str, shape: &str, data: &[u8]) -> Result<Tensor> {
        let header = format!("{{'descr': {dtype}, 'fortran_order': {fortran_order}, 'shape': ({shape}), }}\n");
        let length = (header.len() as u16).to_le_bytes();
        read_array(&[b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), data].concat()[..], ElementType::F32)
    }

    #[test]
    fn every_type_is_written_and_read_back() {
        for element in TYPES.map(|(element, _)| element).into_iter().chain([ElementType::S4, ElementType::F8e5m2]) {
            for sizes in [&[][..], &[3], &[2, 0], &[2, 1, 3]] {
                let bytes: Vec<u8> = (0..).take(sizes.iter().product::<usize>() * element.bytes()).collect();
                let (array, mut file) = (Tensor::from_bytes(element, sizes, &bytes).unwrap(), Vec::new());
                write_array(&mut file, &array).unwrap();
                assert_eq!(read_array(&file[..], element).unwrap(), array);
            }
        }
    }

    #[test]
    fn other_orders_become_logical_values() {
        let column_major = [0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11];
        let counting: Vec<u8> = (0..12).collect();
        assert_eq!(
            npy("'|u1'", "True", "2, 3, 2", &column_major).unwrap(),
            Tensor::new(&[2, 3, 2], &counting).unwrap()
        );
        let big_endian = [1.0_f32.to_be_bytes(), 2.0_f32.to_be_bytes()].concat();
        assert_eq!(npy("'>c8'", "False", "", &big_endian).unwrap(), Tensor::scalar(hlolift::Complex32::new(1.0, 2.0)));
    }

    #[test]
    fn a_header_is_not_trusted() {
        let refusals = [
            npy("'<f4'", "False", "1000000000000,", &[0; 4]),
            npy("'<f4'", "False", "4294967296, 4294967296", &[]),
            npy("'|u1'", "False", "1,", &[0; 2]),
            npy("'<V1'", "False", "", &[0]),
            npy("'<U3'", "False", "", &[0; 12]),
            npy(&"[".repeat(1000), "False", "", &[]),
            read_array(&b"\x93NUMPY\x02\x00\xff\xff\xff\xff"[..], ElementType::F32),
            read_array(&b"1, 2, 3"[..], ElementType::F32),
        ];
        insta::assert_snapshot!(refusals.map(|outcome| outcome.unwrap_err().to_string()).join("\n"), @"
        a f32[1000000000000] takes 4000000000000 bytes, but there are only 4
        its shape (4294967296,4294967296) is over the limit of 70368744177664 bytes
        there is more data than the 1 bytes of a u8[1]
        it holds a one-byte type of ml_dtypes, not f32
        NumPy's type '<U3' has no equal in HLO
        it is not a plain array of numbers
        its header has 4294967295 bytes
        it is not an .npy array
        ");
    }
}
