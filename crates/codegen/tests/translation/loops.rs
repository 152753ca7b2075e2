//! Loops of vectors, which give the same on every level.

use hlolift_loops::{Address, Binary, Cast, Home, Kind, Node, Relation, Statement, Storage, Type, Value};
use itertools::{Itertools, iproduct};

use crate::harness::{WORDS, Writer, decode, encode};
use crate::operations::compared;

const INTEGERS: Storage = Storage::Plain(Kind::I32);

fn each(code: &mut Writer, count: Value, step: impl FnOnce(&mut Writer, Value)) {
    code.repeat(Some(count), &[], |code, iteration, _| {
        step(code, iteration);
        Vec::new()
    });
}

fn noise(length: usize, storage: Storage) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(1);
    encode(&(0..length).map(|_| random.i64(..)).collect_vec(), storage)
}

/// Stores `7 * position + lane + a vector that does not change`, at the position that `locate` gives.
fn ramps(code: &mut Writer, ty: Type, count: Value, locate: impl FnOnce(&mut Writer, Value) -> Value) {
    let (input, output) = (code.buffer(Home::Argument(0)), code.buffer(Home::Result(0)));
    let (storage, seven) = (Storage::Plain(ty.kind), code.word(7));
    let fixed = code.load(input, storage, ty.lanes);
    let lanes = (0..ty.lanes).map(|lane| code.constant(lane.into(), ty.kind.into())).collect();
    let lanes = code.value(Node::Pack(lanes), ty);
    each(code, count, |code, iteration| {
        let shift = code.word(ty.lanes.ilog2().into());
        let position = code.binary(Binary::ShiftLeft, iteration, shift);
        let position = locate(code, position);
        let mut scalar = code.binary(Binary::Multiply, position, seven);
        if ty.kind == Kind::I32 {
            scalar = code.value(Node::Cast(Cast::Signed, scalar), Kind::I32);
        }
        let splat = code.value(Node::Splat(scalar), ty);
        let sum = [lanes, fixed].into_iter().fold(splat, |sum, term| code.binary(Binary::Add, sum, term));
        let address = code.offset(output, position, storage.bytes());
        code.store(address, sum);
    });
}

fn integer_types() -> impl Iterator<Item = Type> {
    let types = iproduct!([Kind::I32, Kind::I64], [2, 4, 8, 16]).map(|(kind, lanes)| Type { kind, lanes });
    types.filter(|ty| *ty != Type { kind: Kind::I32, lanes: 2 })
}

#[test]
fn counts_that_are_odd_or_known_only_when_they_run() {
    for (ty, count, is_static) in iproduct!(integer_types(), [-1_i64, 0, 1, 3, 64, 65], [false, true]) {
        let (mut code, storage, lanes) = (Writer::new(), Storage::Plain(ty.kind), i64::from(ty.lanes));
        let place = code.buffer(Home::Argument(1));
        let iterations = if is_static { code.word(count) } else { code.load(place, WORDS, 1) };
        ramps(&mut code, ty, iterations, |_, position| position);
        let fixed = encode(&(0..lanes).map(|lane| 1000 * lane).collect_vec(), storage);
        let expected = (0..count * lanes).map(|it| 7 * (it - it % lanes) + 1001 * (it % lanes)).collect_vec();
        let found = code.run(&[&fixed, &count.to_ne_bytes()], expected.len() * storage.bytes() as usize);
        assert_eq!(decode(&found, storage), expected, "{count} of {ty}");
    }
}

#[test]
fn a_last_vector_that_is_moved_back() {
    for (ty, count) in iproduct!(integer_types(), [70, 71]) {
        let (mut code, storage) = (Writer::new(), Storage::Plain(ty.kind));
        let length = count * i64::from(ty.lanes) - 1;
        let (count, last) = (code.word(count), code.word(length - i64::from(ty.lanes)));
        ramps(&mut code, ty, count, |code, position| code.binary(Binary::Min, position, last));
        code.run(&[&noise(ty.lanes.into(), storage)], (length * storage.bytes()) as usize);
    }
}

#[test]
fn an_iteration_that_reads_what_the_one_before_wrote() {
    for distance in [-32, -16, -4, 0, 4, 16, 28, 32] {
        let mut code = Writer::new();
        let (input, output, count) = (code.buffer(Home::Argument(0)), code.buffer(Home::Result(0)), code.word(100));
        let bytes = code.word(1664);
        code.push(Statement::Copy { to: output.buffer, from: input.buffer, bytes, defines: true });
        each(&mut code, count, |code, iteration| {
            let address = code.offset(Address { displacement: 32, ..output }, iteration, 16);
            let (value, three) =
                (code.load(address, INTEGERS, 4), code.constant(3, Type { kind: Kind::I32, lanes: 4 }));
            let product = code.binary(Binary::Multiply, value, three);
            code.store(Address { displacement: 32 + distance, ..address }, product);
        });
        code.run(&[&noise(416, INTEGERS)], 1664);
    }
}

#[test]
fn narrow_lanes_and_masks_in_memory() {
    let narrow = iproduct!([1, 2], [false, true]).map(|(bytes, signed)| Storage::Narrow { bytes, signed });
    for (storage, lanes) in iproduct!(narrow, [4, 8, 16, 32]) {
        let (mut code, length) = (Writer::new(), 100 * usize::from(lanes));
        let [input, copy, signs] = [Home::Argument(0), Home::Result(0), Home::Arena].map(|home| code.buffer(home));
        code.program.arena_bytes = length;
        let (count, ty) = (code.word(100), Type { kind: Kind::I32, lanes });
        let (limit, stride) = (code.constant(100, ty), storage.bytes() * i64::from(lanes));
        each(&mut code, count, |code, iteration| {
            let [from, to] = [input, copy].map(|start| code.offset(start, iteration, stride));
            let (value, mask) = (code.load(from, storage, lanes), code.offset(signs, iteration, lanes.into()));
            let is_large = compared(code, Relation::LessUnsigned, limit, value);
            code.store(mask, is_large);
            let is_large = code.load(mask, Storage::Plain(Kind::Bool), lanes);
            let value = code.value(Node::Select(is_large, value, limit), ty);
            code.push(Statement::Store { address: to, storage, value });
        });
        code.run(&[&noise(length, storage)], length * storage.bytes() as usize);
    }
}

/// Each value is made of earlier ones, picked at random, so most live long.
#[test]
fn more_live_values_than_registers() {
    for (seed, lanes) in iproduct!(0..4, [4, 8, 32]) {
        let (mut code, mut random) = (Writer::new(), fastrand::Rng::with_seed(seed));
        let (input, output, count) = (code.buffer(Home::Argument(0)), code.buffer(Home::Result(0)), code.word(5));
        let ty = Type { kind: Kind::I32, lanes };
        each(&mut code, count, |code, iteration| {
            let [from, to] = [input, output].map(|start| code.offset(start, iteration, 4 * i64::from(lanes)));
            let mut values = vec![code.load(from, INTEGERS, lanes), code.constant(0x5bd1_e995, ty)];
            for _ in 0..60 {
                let [a, b] = [(); 2].map(|()| values[random.usize(..values.len())]);
                let op = random.choice([Binary::Add, Binary::Xor, Binary::Multiply, Binary::MultiplyHigh]).unwrap();
                values.push(code.binary(op, a, b));
            }
            // Products of bytes are exact, fused or not.
            let (byte, float) = (code.constant(255, ty), Type { kind: Kind::F32, lanes });
            let mut floats = vec![code.constant(3_f32.to_bits().into(), float)];
            for &value in &values[2..22] {
                let low = code.binary(Binary::And, value, byte);
                floats.push(code.value(Node::Cast(Cast::Signed, low), float));
            }
            for _ in 0..30 {
                let [a, b, c] = [(); 3].map(|()| floats[random.usize(..floats.len())]);
                let fused = code.value(Node::MultiplyAdd(a, b, c), float);
                values.push(code.value(Node::Cast(Cast::Signed, fused), ty));
            }
            random.shuffle(&mut values);
            let sum = values.into_iter().reduce(|sum, term| code.binary(Binary::Add, sum, term)).unwrap();
            code.store(to, sum);
        });
        code.run(&[&noise(5 * usize::from(lanes), INTEGERS)], 20 * usize::from(lanes));
    }
}
