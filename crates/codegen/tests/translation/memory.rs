//! Loads, stores, copies, and the homes of buffers.

use hlolift_ir::Literal;
use hlolift_loops::{Address, Home, Kind, Node, Statement, Storage};
use hlolift_runtime::Stop;
use itertools::{Itertools, iproduct};

use crate::harness::{LANES, SIZES, WORDS, Writer, decode, encode};

const INTEGERS: Storage = Storage::Plain(Kind::I32);

#[test]
fn narrow_loads_extend_what_narrow_stores_pack() {
    for (bytes, signed, lanes) in iproduct!([1, 2], [false, true], LANES) {
        let narrow = Storage::Narrow { bytes, signed };
        let data = (1..=i64::from(lanes)).map(|lane| (lane * 0x9e37_89b9) as i32 as i64).collect_vec();
        let mask = if signed { -1 } else { (1 << (8 * bytes)) - 1 };
        let data = decode(&encode(&data, narrow), narrow).iter().map(|lane| lane & mask).collect_vec();
        let convert = |from: Storage, storage: Storage| {
            let mut code = Writer::new();
            let (input, address) = (code.buffer(Home::Argument(0)), code.buffer(Home::Result(0)));
            let value = code.load(input, from, lanes);
            code.push(Statement::Store { address, storage, value });
            code.run(&[&encode(&data, from)], data.len() * storage.bytes() as usize)
        };
        assert_eq!(convert(INTEGERS, narrow), encode(&data, narrow), "{lanes} lanes to {narrow}");
        assert_eq!(decode(&convert(narrow, INTEGERS), INTEGERS), data, "{lanes} lanes from {narrow}");
    }
}

#[test]
fn copies_of_any_length() {
    for length in [0, 1, 7, 16, 31, 255, 256, 257, 5000] {
        let mut code = Writer::new();
        let [from, middle, to] = [Home::Argument(0), Home::Arena, Home::Result(0)].map(|it| code.buffer(it).buffer);
        (code.program[middle].offset, code.program.arena_bytes) = (64, 64 + length);
        let bytes = code.word(length as i64);
        code.push(Statement::Copy { to: middle, from, bytes, defines: true });
        code.push(Statement::Copy { to, from: middle, bytes, defines: false });
        let data = (0..length).map(|it| (it % 251) as u8).collect_vec();
        assert_eq!(code.run(&[&data], length), data);
    }
}

#[test]
fn a_displacement_may_pass_32_bits() {
    let mut code = Writer::new();
    code.program.constants.push(Literal::new(&[2], &[5_i64, 6]).unwrap());
    let (start, output, far) = (code.buffer(Home::Constant(0)), code.buffer(Home::Result(0)), code.word(1 << 40));
    let before = code.offset(start, far, -1);
    let value = code.load(Address { displacement: (1 << 40) + 8, ..before }, WORDS, 1);
    code.store(output, value);
    assert_eq!(decode(&code.run(&[], 8), WORDS), [6]);
}

/// Copies as many words as the second size of the argument, through a slot and to a dynamic result.
fn dynamic_copy() -> Writer {
    let mut code = Writer::new();
    let from = code.buffer(Home::Argument(0)).buffer;
    let [slot, to] = [Home::Slot(0), Home::Result(0)].map(|home| code.program.add_buffer(home, None));
    (code.program[to].offset, code.program.arena_bytes) = (8, 16);
    let (size, width) = (code.value(Node::ArgumentSize { argument: 0, axis: 1 }, Kind::I64), code.word(8));
    let bytes = code.binary(hlolift_loops::Binary::Multiply, size, width);
    code.push(Statement::Copy { to: slot, from, bytes, defines: true });
    let start = code.start(slot);
    code.store(Address { displacement: 8, ..start }, size);
    code.push(Statement::Define { buffer: to, bytes });
    code.push(Statement::Copy { to, from: slot, bytes, defines: true });
    code.push(Statement::ResultSize { result: 0, axis: 0, size });
    code
}

#[test]
fn buffers_of_dynamic_size() {
    let found = dynamic_copy().run(&[&encode(&[10, 11, 12, 13, 14], WORDS)], 40);
    assert_eq!(decode(&found, WORDS), [10, SIZES[1], 12, 13, 14, SIZES[1]]);
}

#[test]
fn a_result_that_does_not_fit_stops_the_program() {
    for (_, outcome) in dynamic_copy().outcomes(&[&[0; 40]], 32, false) {
        assert!(
            matches!(outcome, Err(Stop::OutOfMemory(hlolift_runtime::Shortage::System { bytes: 40 }))),
            "{outcome:?}"
        );
    }
}
