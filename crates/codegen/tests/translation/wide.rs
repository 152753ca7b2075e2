//! The operations that only the wide emitter's targets have.

use hlolift_codegen::{Options, assembly};
use hlolift_ir::ElementType;
use hlolift_loops::{Address, Binary, Cast, Home, Kind, Node, Relation, Storage, Type, Unary, Value};
use hlolift_runtime::Cpu::{Avx2, Avx512};
use itertools::{Itertools, iproduct};

use crate::harness::{LANES, Writer, decode, encode};
use crate::meaning::{self, Lane};
use crate::operations::Operand::{Any, Fixed};
use crate::operations::{NUMBERS, check_from, check_shift, compared};

#[test]
fn a_function_takes_the_narrowest_registers_that_hold_its_vectors() {
    for (cpu, lanes, register) in [(Avx2, 16, "%ymm"), (Avx512, 8, "%ymm"), (Avx512, 16, "%zmm")] {
        let (mut code, mut options) = (Writer::new(), Options::default());
        let [input, output] = [Home::Argument(0), Home::Result(0)].map(|home| code.buffer(home));
        let value = code.load(input, Storage::Plain(Kind::F32), lanes);
        code.store(output, value);
        (options.platform, options.cpu) = ("x86_64-unknown-linux-gnu".parse().unwrap(), cpu);
        code.program.target = options.target();
        assert!(assembly(&code.program, &options).unwrap().contains(register));
    }
}

#[test]
fn shifts_by_a_count_for_each_lane_and_rotations() {
    use Binary::*;
    for (kind, &lanes) in iproduct!([Kind::I32, Kind::I64], &LANES[1..]) {
        for op in [ShiftLeft, ShiftRight, ShiftRightUnsigned] {
            check_from(
                Avx2,
                [Any(kind); 2],
                lanes,
                |code, [a, b]| code.binary(op, a, b),
                |[a, b], _| meaning::binary(op, kind, a, b),
            );
        }
        for count in [0, 1, 13, 31, 47, -1] {
            check_shift(RotateLeft, kind, lanes, count);
        }
    }
}

#[test]
fn the_high_half_of_a_long_product() {
    for (&lanes, second) in iproduct!(&LANES[1..], [Any(Kind::I64), Fixed(Kind::I64, -0x1234_5678_9abc)]) {
        let build = |code: &mut Writer, [a, b]: [Value; 2]| code.binary(Binary::MultiplyHigh, a, b);
        check_from(Avx2, [Any(Kind::I64), second], lanes, build, |[a, b], _| {
            meaning::binary(Binary::MultiplyHigh, Kind::I64, a, b)
        });
    }
}

#[test]
fn a_choice_by_logic_on_comparisons() {
    for (kind, lanes) in iproduct!([Kind::F32, Kind::I32, Kind::F64], [1, 16]) {
        for (inner, outer, negated) in
            iproduct!([Binary::And, Binary::Or], [Binary::And, Binary::Or, Binary::Xor], 0..8)
        {
            let relations = [(Relation::Less, 0, 1), (Relation::AtMost, 2, 1), (Relation::NotEqual, 0, 2)];
            let build = |code: &mut Writer, x: [Value; 3]| {
                let negate = |code: &mut Writer, bit: u8, mask: Value| {
                    if negated >> bit & 1 == 1 {
                        code.value(Node::Unary(Unary::Not, mask), code.ty(mask))
                    } else {
                        mask
                    }
                };
                let [p, q, r] = relations.map(|(relation, a, b)| compared(code, relation, x[a], x[b]));
                let p = negate(code, 0, p);
                let pair = code.binary(inner, p, q);
                let pair = negate(code, 1, pair);
                let all = code.binary(outer, r, pair);
                let all = negate(code, 2, all);
                code.value(Node::Select(all, x[0], x[1]), code.ty(x[0]))
            };
            let meaning = |x: [i64; 3], _| {
                let [p, q, r] = relations.map(|(relation, a, b)| meaning::compare(relation, kind, x[a], x[b]));
                let pair = meaning::binary(inner, Kind::Bool, p ^ negated & 1, q)? ^ negated >> 1 & 1;
                Some(if meaning::binary(outer, Kind::Bool, r, pair)? == negated >> 2 { x[1] } else { x[0] })
            };
            check_from(Avx2, [Any(kind); 3], lanes, build, meaning);
        }
    }
}

#[test]
fn a_float_goes_through_the_nearest_half() {
    let format = ElementType::F16.format().unwrap();
    for &lanes in &LANES[1..] {
        let build = |code: &mut Writer, [x]: [Value; 1]| {
            let bits = code.value(Node::Cast(Cast::Half, x), Type { kind: Kind::I32, lanes });
            code.value(Node::Cast(Cast::Half, bits), code.ty(x))
        };
        let rounded = |x: i64| format.decode(format.encode(f32::from_bits(x as u32).into())) as f32;
        check_from(Avx2, [Any(Kind::F32)], lanes, build, |[x], _| Some(rounded(x).bits()));
    }
}

#[test]
fn scaling_by_a_power_of_two() {
    for &lanes in &LANES[1..] {
        let meaning = |row: [i64; 2], _| {
            let [x, exponent] = row.map(|bits| f64::from(f32::from_bits(bits as u32)));
            (exponent.abs() < 300.0).then(|| ((x * exponent.floor().exp2()) as f32).bits())
        };
        check_from(Avx512, [Any(Kind::F32); 2], lanes, |code, [a, b]| code.binary(Binary::Scale, a, b), meaning);
    }
}

#[test]
fn a_table_in_registers() {
    for (kind, &lanes) in iproduct!(NUMBERS, &LANES[1..]) {
        let build = |code: &mut Writer, [positions]: [Value; 1]| {
            let entries = (0..16).map(|entry| code.constant(100 + entry, kind.into())).collect();
            let table = code.value(Node::Pack(entries), Type { kind, lanes: 16 });
            code.value(Node::Lookup(table, positions), code.ty(positions))
        };
        check_from(Avx512, [Any(kind)], lanes, build, |[position], _| Some(100 + (position & 15)));
    }
}

#[test]
fn a_gather_reads_only_its_lanes() {
    for (kind, &lanes) in iproduct!(NUMBERS, &LANES[1..]) {
        let (mut code, storage, integers) = (Writer::new(), Storage::Plain(kind), Storage::Plain(Kind::I32));
        let [table, places, output] =
            [Home::Argument(0), Home::Argument(1), Home::Result(0)].map(|home| code.buffer(home));
        let (offsets, address) =
            (code.load(places, integers, lanes), Address { displacement: 20 * storage.bytes(), ..table });
        let gathered = code.value(Node::Gather { address, offsets, version: (0, code.block) }, Type { kind, lanes });
        code.store(output, gathered);
        code.least = Avx2;
        let places = (0..i64::from(lanes)).map(|lane| 20 - lane * 7 % 41).collect_vec();
        let arguments = [encode(&(100..141).collect_vec(), storage), encode(&places, integers)];
        for (_, outcome) in
            code.outcomes(&[&arguments[0], &arguments[1]], usize::from(lanes) * storage.bytes() as usize, false)
        {
            assert_eq!(decode(&outcome.unwrap(), storage), places.iter().map(|place| 120 + place).collect_vec());
        }
    }
}

/// This one every target has. Each lane of the data is the first that fails in some vector.
#[test]
fn whether_a_mask_holds_in_all_its_lanes() {
    for (kind, &lanes) in iproduct!([Kind::I32, Kind::I64], &LANES[1..]) {
        let (mut code, storage, count) = (Writer::new(), Storage::Plain(kind), i64::from(lanes));
        let ([input, output], trips) =
            ([Home::Argument(0), Home::Result(0)].map(|home| code.buffer(home)), code.word(count + 1));
        code.repeat(Some(trips), &[], |code, trip, _| {
            let (from, to) = (code.offset(input, trip, count * storage.bytes()), code.offset(output, trip, 1));
            let (vector, zero) = (code.load(from, storage, lanes), code.constant(0, Type { kind, lanes }));
            let mask = compared(code, Relation::Equal, vector, zero);
            let all = code.value(Node::All(mask), Kind::Bool);
            code.store(to, all);
            Vec::new()
        });
        let data = iproduct!(0..=count, 0..count).map(|(row, lane)| (row == lane).into()).collect_vec();
        assert_eq!(
            code.run(&[&encode(&data, storage)], usize::from(lanes) + 1),
            [vec![0; lanes.into()], vec![1]].concat()
        );
    }
}
