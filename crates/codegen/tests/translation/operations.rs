//! Every operation, at every kind and number of lanes, against its meaning.

use hlolift_loops::{Binary, Cast, Home, Kind, Node, Relation, Storage, Type, Unary, Value};
use hlolift_runtime::Cpu;
use hlolift_runtime::abi::Math;
use itertools::{Itertools, iproduct};

use crate::harness::{LANES, Writer, decode, encode};
use crate::meaning::{self, Lane, is_nan, samples};

pub const NUMBERS: [Kind; 4] = [Kind::I32, Kind::I64, Kind::F32, Kind::F64];
pub const KINDS: [Kind; 5] = [Kind::Bool, Kind::I32, Kind::I64, Kind::F32, Kind::F64];

/// How an operand reaches an operation.
#[derive(Clone, Copy, Debug)]
pub enum Operand {
    /// From memory, with any samples in its lanes.
    Any(Kind),
    /// As a scalar from memory, whatever the lanes of the others.
    Scalar(Kind),
    /// As a constant in every lane.
    Fixed(Kind, i64),
}

use Operand::{Any, Fixed, Scalar};

impl Operand {
    fn kind(self) -> Kind {
        let (Any(kind) | Scalar(kind) | Fixed(kind, _)) = self;
        kind
    }

    fn samples(self, most: usize) -> Vec<i64> {
        let all = if let Fixed(_, bits) = self { vec![bits] } else { samples(self.kind()) };
        // An odd step keeps both signs. It starts from the end, where NaN is.
        all.iter().rev().copied().step_by(all.len().div_ceil(most) | 1).collect()
    }
}

/// Compares `build` with `meaning` on each combination of samples that has a meaning.
pub fn check<const N: usize>(
    operands: [Operand; N],
    lanes: u8,
    build: impl Fn(&mut Writer, [Value; N]) -> Value,
    meaning: impl Fn([i64; N], Cpu) -> Option<i64>,
) {
    check_from(Cpu::Portable, operands, lanes, build, meaning);
}

/// Checks a shift or a rotation by a constant, on the wide emitter's levels.
pub fn check_shift(op: Binary, kind: Kind, lanes: u8, count: i64) {
    let build = |code: &mut Writer, [x]: [Value; 1]| {
        let count = code.constant(count, kind.into());
        code.binary(op, x, count)
    };
    check_from(Cpu::Avx2, [Operand::Any(kind)], lanes, build, |[x], _| meaning::binary(op, kind, x, count));
}

/// Like [`check`], on the levels from `least` on.
pub fn check_from<const N: usize>(
    least: Cpu,
    operands: [Operand; N],
    lanes: u8,
    build: impl Fn(&mut Writer, [Value; N]) -> Value,
    meaning: impl Fn([i64; N], Cpu) -> Option<i64>,
) {
    let most = [64, 64, 10, 4][N.min(4) - 1];
    let rows = operands.iter().map(|it| it.samples(most)).multi_cartesian_product();
    let rows = rows.map(|row| <[i64; N]>::try_from(row).unwrap()).filter(|&row| meaning(row, Cpu::Portable).is_some());
    let mut rows = rows.collect_vec();
    if rows.is_empty() {
        return;
    }
    // A stride that is prime to the number of rows sets unlike lanes side by side.
    let width = usize::from(lanes);
    rows = (0..rows.len().next_multiple_of(width)).map(|it| rows[it * 101 % rows.len()]).collect();
    for (position, _) in operands.iter().enumerate().filter(|(_, operand)| matches!(operand, Scalar(_))) {
        (0..rows.len()).for_each(|row| rows[row][position] = rows[row - row % width][position]);
    }

    let mut code = Writer { least, ..Writer::new() };
    let (count, mut storage) = (code.word((rows.len() / width) as i64), Storage::Plain(Kind::Bool));
    code.repeat(Some(count), &[], |code, group, _| {
        let place = |code: &mut Writer, home, kind| {
            let start = code.buffer(home);
            code.offset(start, group, Storage::Plain(kind).bytes() * i64::from(lanes))
        };
        let values = std::array::from_fn(|position| match operands[position] {
            Fixed(kind, bits) => code.constant(bits, Type { kind, lanes }),
            operand @ (Any(kind) | Scalar(kind)) => {
                let address = place(code, Home::Argument(position), kind);
                code.load(address, Storage::Plain(kind), if matches!(operand, Any(_)) { lanes } else { 1 })
            }
        });
        let result = build(code, values);
        storage = Storage::Plain(code.ty(result).kind);
        let address = place(code, Home::Result(0), storage.kind());
        code.store(address, result);
        Vec::new()
    });

    let column = |it: usize| encode(&rows.iter().map(|row| row[it]).collect_vec(), Storage::Plain(operands[it].kind()));
    let arguments: [_; N] = std::array::from_fn(column);
    let bytes = rows.len() * storage.bytes() as usize;
    for (cpu, outcome) in code.outcomes(&arguments.each_ref().map(Vec::as_slice), bytes, false) {
        for (&row, found) in rows.iter().zip(decode(&outcome.unwrap(), storage)) {
            let expected = meaning(row, cpu).unwrap();
            let agrees = found == expected || is_nan(storage.kind(), found) && is_nan(storage.kind(), expected);
            assert!(agrees, "{row:x?} gives {found:x}, not {expected:x}, on {cpu} in\n{}", code.program);
        }
    }
}

/// Constants that instructions may take in a special form, and one that they cannot.
fn constants(kind: Kind) -> Vec<i64> {
    match kind {
        Kind::Bool => vec![0, 1],
        Kind::I8 | Kind::I16 => vec![0, -1, 7],
        Kind::I32 => vec![0, -1, 7, i32::MIN.into()],
        Kind::I64 => vec![0, -1, 39, 0x8000_0000],
        Kind::F32 => vec![0, (-2.5_f32).bits(), f32::NAN.bits()],
        Kind::F64 => vec![0, (-2.5_f64).bits(), f64::NAN.bits()],
    }
}

/// The pairs of operands to try. Constants need only a scalar, the shortest vector and a long one.
fn pairs(kind: Kind, lanes: u8) -> impl Iterator<Item = [Operand; 2]> {
    let fixed =
        constants(kind).into_iter().filter(move |_| matches!(lanes, 1 | 4 | 16)).map(move |bits| Fixed(kind, bits));
    fixed.flat_map(move |fixed| [[Any(kind), fixed], [fixed, Any(kind)]]).chain([[Any(kind); 2]])
}

#[test]
fn unary() {
    use Unary::*;
    let ops = [Negate, Abs, Not, Sqrt, Floor, Ceil, Trunc, Nearest, LeadingZeros, Popcount];
    for (op, kind, lanes) in iproduct!(ops, KINDS, LANES) {
        if lanes == 1 || !matches!(op, LeadingZeros | Popcount) {
            let build = |code: &mut Writer, [x]: [Value; 1]| code.value(Node::Unary(op, x), code.ty(x));
            check([Any(kind)], lanes, build, |[x], _| meaning::unary(op, kind, x));
        }
    }
}

#[test]
fn binary() {
    use Binary::*;
    let ops = [Add, Subtract, Multiply, Divide, DivideUnsigned, MultiplyHigh, Min, Max, MinUnsigned, MaxUnsigned];
    for (op, kind, lanes) in iproduct!(ops.into_iter().chain([And, Or, Xor]), KINDS, LANES) {
        let is_scalar_only = matches!(op, Divide | DivideUnsigned) || (op, kind) == (MultiplyHigh, Kind::I64);
        if lanes == 1 || kind.is_float() || !is_scalar_only {
            for operands in pairs(kind, lanes) {
                check(
                    operands,
                    lanes,
                    |code, [a, b]| code.binary(op, a, b),
                    |[a, b], _| meaning::binary(op, kind, a, b),
                );
            }
        }
    }
}

#[test]
fn shifts() {
    use Binary::*;
    let ops = [ShiftLeft, ShiftRight, ShiftRightUnsigned, RotateLeft];
    for (op, kind, lanes) in iproduct!(ops, [Kind::I32, Kind::I64], LANES).filter(|it| it.0 != RotateLeft || it.2 == 1)
    {
        let meaning = |a, b| meaning::binary(op, kind, a, b);
        check([Any(kind), Scalar(kind)], lanes, |code, [a, b]| code.binary(op, a, b), |[a, b], _| meaning(a, b));
        for count in [0, 1, 31, 32, 47, -1].into_iter().filter(|_| matches!(lanes, 1 | 4 | 16)) {
            let build = |code: &mut Writer, [a]: [Value; 1]| {
                let count = code.constant(count, kind.into());
                code.binary(op, a, count)
            };
            check([Any(kind)], lanes, build, |[a], _| meaning(a, count));
        }
    }
}

pub fn compared(code: &mut Writer, relation: Relation, a: Value, b: Value) -> Value {
    code.value(Node::Compare(relation, a, b), Type { kind: Kind::Bool, ..code.ty(a) })
}

const RELATIONS: [Relation; 6] = {
    use Relation::*;
    [Equal, NotEqual, Less, AtMost, LessUnsigned, AtMostUnsigned]
};

#[test]
fn comparisons() {
    for (relation, kind, lanes) in iproduct!(RELATIONS, NUMBERS, LANES) {
        for operands in pairs(kind, lanes) {
            let meaning = |[a, b]: [i64; 2], _| Some(meaning::compare(relation, kind, a, b));
            check(operands, lanes, |code, [a, b]| compared(code, relation, a, b), meaning);
        }
    }
}

fn selected(code: &mut Writer, condition: Value, a: Value, b: Value) -> Value {
    code.value(Node::Select(condition, a, b), code.ty(a))
}

#[test]
fn selection_by_a_stored_condition() {
    for (kind, lanes) in iproduct!(KINDS, LANES) {
        let one_or_zero = [Fixed(kind, 1), Fixed(kind, 0)];
        for [a, b] in pairs(kind, lanes).chain([one_or_zero]) {
            let meaning = |[condition, a, b]: [i64; 3], _| Some(if condition == 1 { a } else { b });
            check([Any(Kind::Bool), a, b], lanes, |code, [condition, a, b]| selected(code, condition, a, b), meaning);
        }
    }
}

/// The mask of a comparison need not be as wide as the lanes that it chooses.
#[test]
fn selection_by_a_comparison() {
    for (tested, kind, lanes) in iproduct!(NUMBERS, KINDS, LANES) {
        let relations = if lanes == 1 { &RELATIONS[..4] } else { &[Relation::Less] };
        let choices = pairs(kind, if tested == kind { lanes } else { 0 }).collect_vec();
        for (&relation, [a, b]) in iproduct!(relations, choices) {
            let build = |code: &mut Writer, [x, y, a, b]: [Value; 4]| {
                let condition = compared(code, relation, x, y);
                selected(code, condition, a, b)
            };
            let meaning = |[x, y, a, b]: [i64; 4], _| Some([b, a][meaning::compare(relation, tested, x, y) as usize]);
            check([Any(tested), Any(tested), a, b], lanes, build, meaning);
        }
    }
}

#[test]
fn logic_on_masks_of_different_widths() {
    let ops = [Binary::And, Binary::Or, Binary::Xor];
    for (op, first, second, lanes) in iproduct!(ops, [Kind::F32, Kind::F64], [Kind::F32, Kind::F64], LANES) {
        let build = |code: &mut Writer, [a, b, c, d]: [Value; 4]| {
            let (left, right) = (compared(code, Relation::Less, a, b), compared(code, Relation::NotEqual, c, d));
            let both = code.binary(op, left, right);
            let mixed = selected(code, right, both, left);
            let inner = selected(code, mixed, d, c);
            selected(code, both, inner, c)
        };
        let meaning = |[a, b, c, d]: [i64; 4], _| {
            let left = meaning::compare(Relation::Less, first, a, b);
            let right = meaning::compare(Relation::NotEqual, second, c, d);
            let both = meaning::binary(op, Kind::Bool, left, right)?;
            Some(if both == 1 && [left, both][right as usize] == 1 { d } else { c })
        };
        check([Any(first), Any(first), Any(second), Any(second)], lanes, build, meaning);
    }
}

#[test]
fn multiply_add_with_any_signs() {
    for (kind, lanes, signs) in iproduct!([Kind::F32, Kind::F64], LANES, 0..8) {
        let is_negated = |position: usize| signs >> position & 1 == 1;
        let (any, fixed) = (Any(kind), Fixed(kind, constants(kind)[1]));
        let forms = [[any; 3], [fixed, any, any], [any, fixed, any], [any, any, fixed]];
        for &operands in &forms[..if signs == 0 { 4 } else { 1 }] {
            let build = |code: &mut Writer, values: [Value; 3]| {
                let ty = code.ty(values[0]);
                let [a, b, c] = std::array::from_fn(|it| match is_negated(it) {
                    true => code.value(Node::Unary(Unary::Negate, values[it]), ty),
                    false => values[it],
                });
                code.value(Node::MultiplyAdd(a, b, c), ty)
            };
            let meaning = |row: [i64; 3], cpu| {
                let negative = |x| meaning::unary(Unary::Negate, kind, x).unwrap();
                let [a, b, c] = std::array::from_fn(|it| if is_negated(it) { negative(row[it]) } else { row[it] });
                Some(meaning::multiply_add(kind, cpu > Cpu::Portable || !cfg!(target_arch = "x86_64"), a, b, c))
            };
            check(operands, lanes, build, meaning);
        }
    }
}

#[test]
fn casts() {
    for (cast, from, to, lanes) in iproduct!([Cast::Signed, Cast::Unsigned, Cast::Bits], NUMBERS, NUMBERS, LANES) {
        let exists = match (cast, from, to) {
            _ if from == to => false,
            (Cast::Bits, ..) => from.bits() == to.bits(),
            (Cast::Signed, Kind::I32, _) | (Cast::Signed, _, Kind::I32) => true,
            _ => lanes == 1 || from.is_float() == to.is_float(),
        };
        if exists {
            let build = |code: &mut Writer, [x]: [Value; 1]| code.value(Node::Cast(cast, x), Type { kind: to, lanes });
            check([Any(from)], lanes, build, |[x], _| Some(meaning::cast(cast, from, to, x)));
        }
    }
}

#[test]
fn scalar_math_keeps_live_values() {
    let build = |code: &mut Writer, [x, y]: [Value; 2]| {
        let remainder = code.value(Node::Math(Math::Rem, x, Some(y)), code.ty(x));
        code.binary(Binary::Add, remainder, y)
    };
    check([Any(Kind::F32); 2], 1, build, |row, _| {
        let [x, y] = row.map(|bits| f32::from_bits(bits as u32));
        Some((x % y + y).bits())
    });
    check([Any(Kind::F64); 2], 1, build, |row, _| {
        let [x, y] = row.map(|bits| f64::from_bits(bits as u64));
        Some((x % y + y).bits())
    });
}
