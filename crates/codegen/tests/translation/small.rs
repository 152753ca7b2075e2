//! Vectors whose lanes have 8 or 16 bits.

use hlolift_loops::{Address, Binary, Home, Kind, Node, Relation, Statement, Storage, Type, Unary, Value};
use hlolift_runtime::Cpu::Avx2;
use itertools::{Itertools, iproduct};

use crate::harness::{Writer, decode, encode};
use crate::meaning;
use crate::operations::Operand::{Any, Fixed, Scalar};
use crate::operations::{check_from, check_shift};

fn types() -> impl Iterator<Item = Type> {
    iproduct!([Kind::I8, Kind::I16], [2, 4, 16, 32, 64, 128]).map(|(kind, lanes)| Type { kind, lanes })
}

/// The low bits of a number, as [`decode`] gives them.
fn cut(number: i64, storage: Storage) -> i64 {
    decode(&encode(&[number], storage), storage)[0]
}

/// Checks what a program stores, on each level that has small lanes.
#[track_caller]
fn check_stored(mut code: Writer, argument: &[u8], storage: Storage, expected: &[i64]) {
    code.least = Avx2;
    for (cpu, outcome) in code.outcomes(&[argument], expected.len() * storage.bytes() as usize, false) {
        assert_eq!(outcome.unwrap(), encode(expected, storage), "on {cpu} in\n{}", code.program);
    }
}

#[test]
fn arithmetic() {
    use Binary::*;
    for Type { kind, lanes } in types() {
        for op in [Unary::Negate, Unary::Abs, Unary::Not] {
            let build = |code: &mut Writer, [x]: [Value; 1]| code.value(Node::Unary(op, x), code.ty(x));
            check_from(Avx2, [Any(kind)], lanes, build, |[x], _| meaning::unary(op, kind, x));
        }
        let products = [Multiply, MultiplyHigh].into_iter().filter(|_| kind == Kind::I16);
        let ops = products.chain([Add, Subtract, Min, Max, MinUnsigned, MaxUnsigned, And, Or, Xor]);
        for (op, second) in iproduct!(ops, [Any(kind), Fixed(kind, -3)]) {
            let build = |code: &mut Writer, [a, b]: [Value; 2]| code.binary(op, a, b);
            check_from(Avx2, [Any(kind), second], lanes, build, |[a, b], _| meaning::binary(op, kind, a, b));
        }
        let shifts = [ShiftLeft, ShiftRightUnsigned].into_iter().chain((kind == Kind::I16).then_some(ShiftRight));
        for (op, count) in iproduct!(shifts, [1, 4, i64::from(kind.bits()) - 1]) {
            check_shift(op, kind, lanes, count);
        }
    }
}

#[test]
fn comparisons_give_masks_that_choose() {
    use Relation::*;
    for (ty, relation) in iproduct!(types(), [Equal, NotEqual, Less, AtMost, LessUnsigned, AtMostUnsigned]) {
        let holds = |a, b| meaning::compare(relation, ty.kind, a, b) != 0;
        let compare = |code: &mut Writer, [a, b]: [Value; 2]| code.value(Node::Compare(relation, a, b), ty);
        check_from(Avx2, [Any(ty.kind); 2], ty.lanes, compare, |[a, b], _| Some(-i64::from(holds(a, b))));
        for is_inverted in [false, true] {
            let choose = |code: &mut Writer, [a, b]: [Value; 2]| {
                let mask = compare(code, [a, b]);
                let mask = if is_inverted { code.value(Node::Unary(Unary::Not, mask), ty) } else { mask };
                code.value(Node::Select(mask, a, b), ty)
            };
            let chosen = |[a, b]: [i64; 2], _| Some(if holds(a, b) != is_inverted { a } else { b });
            check_from(Avx2, [Any(ty.kind); 2], ty.lanes, choose, chosen);
        }
    }
}

#[test]
fn scalars_are_cut_and_truth_values_become_masks() {
    for (ty, kind) in iproduct!(types(), [Kind::I32, Kind::Bool]) {
        let lane = |[x]: [i64; 1], _| Some(if kind == Kind::Bool { -x } else { cut(x, Storage::Plain(ty.kind)) });
        check_from(Avx2, [Scalar(kind)], ty.lanes, |code, [x]| code.value(Node::Splat(x), ty), lane);
        let pack = |code: &mut Writer, [x]: [Value; 1]| {
            let lanes = (0..ty.lanes).map(|lane| code.value(Node::Extract(x, lane), kind)).collect();
            code.value(Node::Pack(lanes), ty)
        };
        check_from(Avx2, [Any(kind)], ty.lanes, pack, lane);
    }
}

#[test]
fn loads_extend_and_stores_cut() {
    let narrow = iproduct!([1, 2], [false, true]).map(|(bytes, signed)| Storage::Narrow { bytes, signed });
    for (ty, storage) in iproduct!(types(), narrow.chain([Storage::Plain(Kind::Bool)])) {
        if 8 * storage.bytes() > ty.kind.bits().into() {
            continue;
        }
        let (own, count) = (Storage::Plain(ty.kind), i64::from(ty.lanes));
        let (stored, loaded): (Vec<_>, Vec<_>) = (0..count)
            .map(|lane| match (storage, cut(lane * 0x3b5d - 1, storage)) {
                (Storage::Plain(_), x) => (x >> 2 & 1, -(x >> 2 & 1)),
                (Storage::Narrow { bytes: 1, signed: false }, x) => (x, x & 0xff),
                (_, x) => (x, x),
            })
            .unzip();
        for ((from, data), (to, expected)) in
            [((storage, &stored), (own, &loaded)), ((own, &loaded), (storage, &stored))]
        {
            let mut code = Writer::new();
            let [address, output] = [Home::Argument(0), Home::Result(0)].map(|home| code.buffer(home));
            let value = code.value(Node::Load { address, storage: from, version: (0, code.block) }, ty);
            code.push(Statement::Store { address: output, storage: to, value });
            check_stored(code, &encode(data, from), to, expected);
        }
    }
}

#[test]
fn lanes_come_out_with_zeros_above_them() {
    for (ty, is_loaded) in iproduct!(types(), [false, true]) {
        let (mut code, storage) = (Writer::new(), Storage::Plain(ty.kind));
        let [input, output] = [Home::Argument(0), Home::Result(0)].map(|home| code.buffer(home));
        let loaded = code.load(input, storage, ty.lanes);
        let vector = if is_loaded { loaded } else { code.binary(Binary::Or, loaded, loaded) };
        let lanes = (0..ty.lanes).map(|lane| code.value(Node::Extract(vector, lane), Kind::I32)).collect_vec();
        (0..).zip(lanes).for_each(|(at, lane)| code.store(Address { displacement: 4 * at, ..output }, lane));
        let data = (1..=i64::from(ty.lanes)).map(|lane| (lane * 0xb3d7) % (1 << ty.kind.bits())).collect_vec();
        check_stored(code, &encode(&data, storage), Storage::Plain(Kind::I32), &data);
    }
}

#[test]
fn shuffles_of_any_lanes_and_constants() {
    let mut random = fastrand::Rng::with_seed(1);
    for (from, to, is_loaded) in iproduct!(types(), [2, 8, 16, 32, 64, 128], [false, true]) {
        let (storage, count, lanes) = (Storage::Plain(from.kind), 3 * usize::from(from.lanes), usize::from(to));
        let data = (0..count).map(|_| random.i64(..)).collect_vec();
        let strided = [1, 3, count - 1].map(|step| (0..lanes).map(|lane| (lane * step + 2) % count).collect_vec());
        for (number, places) in
            strided.into_iter().chain([(0..lanes).map(|_| random.usize(..count)).collect()]).enumerate()
        {
            let mut code = Writer::new();
            let [input, output] = [Home::Argument(0), Home::Result(0)].map(|home| code.buffer(home));
            let vectors = [0, 1, 2].map(|at| {
                let address = Address { displacement: at * i64::from(from.lanes) * storage.bytes(), ..input };
                let loaded = code.load(address, storage, from.lanes);
                if is_loaded { loaded } else { code.binary(Binary::Or, loaded, loaded) }
            });
            let lane = |&place: &usize| match number == 3 && place % 5 == 0 {
                true => code.constant(cut(data[place], storage), Kind::I32.into()),
                false => {
                    code.value(Node::Extract(vectors[place / (count / 3)], (place % (count / 3)) as u8), Kind::I32)
                }
            };
            let scalars = places.iter().map(lane).collect();
            let packed = code.value(Node::Pack(scalars), Type { lanes: to, ..from });
            code.store(output, packed);
            check_stored(code, &encode(&data, storage), storage, &places.iter().map(|&it| data[it]).collect_vec());
        }
    }
}
