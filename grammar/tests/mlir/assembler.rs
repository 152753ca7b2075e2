//! Bytecode that MLIR would not write, in version 0 of the format.

/// The dialects and then the ops of `vhlo`, by their numbers among the strings.
const STRINGS: [&str; 4] = ["builtin", "vhlo", "module", "if_v1"];

/// The numbers of the ops, and the bits for their parts.
pub const MODULE: u64 = 0;
pub const IF: u64 = 1;
pub const DICTIONARY: u8 = 0x01;
pub const RESULTS: u8 = 0x02;
pub const OPERANDS: u8 = 0x04;
pub const REGIONS: u8 = 0x10;

/// Each in the longest encoding.
pub fn numbers(numbers: &[u64]) -> Vec<u8> {
    numbers.iter().flat_map(|number| [0].into_iter().chain(number.to_le_bytes())).collect()
}

/// An op whose location is attribute 0.
pub fn operation(name: u64, parts: u8, rest: &[u64]) -> Vec<u8> {
    [numbers(&[name]), vec![parts], numbers(&[0]), numbers(rest)].concat()
}

/// The beginning of an op with a region, which holds one op and that many values.
pub fn around(name: u64, values: u64) -> Vec<u8> {
    operation(name, REGIONS, &[1 << 1, 1, values, 1 << 1])
}

/// A file with these builtin attributes and types, and one op at its top.
pub fn bytecode(attributes: &[Vec<u64>], types: &[Vec<u64>], operation: &[u8]) -> Vec<u8> {
    let entries = || attributes.iter().chain(types);
    let counts = [attributes.len() as u64, types.len() as u64, 0, entries().count() as u64];
    let sizes = entries().map(|entry| (numbers(entry).len() as u64) << 1 | 1);
    let lengths = STRINGS.iter().rev().map(|string| string.len() as u64 + 1);
    let sections = [
        [numbers(&[STRINGS.len() as u64]), numbers(&Vec::from_iter(lengths)), (STRINGS.join("\0") + "\0").into()]
            .concat(),
        numbers(&[2, 0, 1, 0, 1, 2, 1, 1, 3]),
        entries().flat_map(|entry| numbers(entry)).collect(),
        numbers(&Vec::from_iter(counts.into_iter().chain(sizes))),
        [&numbers(&[1 << 1]), operation].concat(),
    ];
    let mut file = [&b"ML\xefR"[..], &numbers(&[0]), b"test\0"].concat();
    for (section, id) in sections.into_iter().zip(0..) {
        file.extend([vec![id], numbers(&[section.len() as u64]), section].concat());
    }
    file
}
