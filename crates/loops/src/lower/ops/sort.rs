//! `sort` and `topk`. Both find the positions of the elements in order, and then gather them.

use hlolift_ir::analysis::is_lanewise;
use hlolift_ir::{Direction, ElementType, Op};
use hlolift_runtime::abi::Routine;

use super::Site;
use crate::build::{Affine, Builder, Hoist, Index, Indices, State};
use crate::lower::array::{Array, Datum, Source, common_extents};
use crate::lower::callee::Callee;
use crate::lower::dense::Dense;
use crate::lower::scalar::{Element, Elements, kind, working_type};
use crate::lower::{nest, stage};
use crate::schedule::{Span, Walk};
use crate::{Argument, Binary, Cast, Kind, Statement, Unary, Value, cost};

/// Gives, for an index, an unsigned integer that is smaller for an element that comes earlier.
type Key<'a> = &'a dyn Fn(&mut Builder, &[Index]) -> Value;

pub(super) fn sort(code: &mut Builder, site: &Site, axis: usize, comparator: Callee) -> Datum {
    let operands = site.arrays();
    let extents = common_extents(code, &operands);
    let lines = to_end(&extents, axis);
    code.within("the size of the sorted axis", &extents[axis], 0, i32::MAX.into());
    let elements = |code: &mut Builder, line: &[Index]| -> Elements {
        operands.iter().map(|operand| operand.at(code, &from_end(line, axis))).collect()
    };
    let positions = match type_of_keys(code, &comparator) {
        Some(ty) => order(code, &lines, &extents[axis], ty, &|code, line| {
            let elements = elements(code, line);
            key(code, &comparator, &elements)
        }),
        None => merge_sort(code, &lines, &|code, [a, b]| {
            let pairs: Elements = itertools::interleave(elements(code, a), elements(code, b)).collect();
            comparator.apply(code, &pairs)[0].re
        }),
    };
    site.assemble(operands.iter().map(|it| Array::new(it.ty, extents.clone(), gathered(it, axis, &positions))))
}

pub(super) fn top_k(code: &mut Builder, site: &Site, k: usize, largest: bool) -> Datum {
    let (operand, k) = (site.array(0), Affine::from(k as i64));
    let (axis, ty) = (operand.rank() - 1, key_type(operand.ty));
    code.within("the size of the last axis", &operand.extents[axis], 0, i32::MAX.into());
    code.fit(std::slice::from_ref(&k), &operand.extents[axis..]);
    let positions = order(code, &operand.extents, &k, ty, &|code, index| {
        let element = operand.at(code, index);
        let rank = code.rank(element);
        if largest { code.unary(Unary::Not, rank) } else { rank }
    });
    let values = Array::new(operand.ty, positions.extents.to_vec(), gathered(operand, axis, &positions));
    site.assemble([values, positions.array(code)])
}

/// The type of the keys of a comparator that is `f(a) < f(b)` or `f(a) > f(b)`, for some `f`.
fn type_of_keys(code: &mut Builder, callee: &Callee) -> Option<ElementType> {
    let root = &callee[callee.root()];
    let is_real = callee.iter().all(|(_, it)| it.shape.as_array().is_some_and(|it| !it.element.is_complex()));
    if !is_real
        || !is_lanewise(callee)
        || !matches!(root.op, Op::Compare { direction: Direction::Lt | Direction::Gt, .. })
    {
        return None;
    }
    // Equal computations give the same value, so the two sides are compared by building them.
    code.open_sketch();
    let types = callee.parameter_shapes().step_by(2).flat_map(|shape| shape.arrays()).map(|it| it.element);
    let [a, b, c] = [(); 3]
        .map(|()| -> Elements { types.clone().map(|ty| Element::real(ty, code.unknown(kind(ty).into()))).collect() });
    let [left, right] = [(&a, &b, 0), (&c, &a, 1)].map(|(first, second, side)| {
        let pairs: Elements = itertools::interleave(first, second).copied().collect();
        callee.evaluate(code, &pairs)[root.operands[side]]
    });
    code.close_sketch(|_, _| (left == right).then(|| key_type(left.ty)))
}

fn key(code: &mut Builder, callee: &Callee, elements: &[Element]) -> Value {
    let root = &callee[callee.root()];
    let Op::Compare { direction, total_order } = root.op else { unreachable!("the comparator has keys") };
    let pairs: Elements = elements.iter().flat_map(|&element| [element; 2]).collect();
    let mut compared = callee.evaluate(code, &pairs)[root.operands[0]];
    if compared.ty.is_float() && !total_order {
        // The two zeros are equal, and so must keep their order.
        let (wide, zero) = (code.convert(compared, working_type(compared.ty)), code.zero(working_type(compared.ty)));
        let is_zero = code.equal(wide.re, zero.re);
        compared = code.choose(is_zero, zero, wide);
    }
    let rank = code.rank(compared);
    if direction == Direction::Gt { code.unary(Unary::Not, rank) } else { rank }
}

/// For each line along the last axis, the positions of the `keep` elements with the smallest keys.
fn order(code: &mut Builder, lines: &[Affine], keep: &Affine, ty: ElementType, key: Key) -> Dense {
    let (count, rows) = lines.split_last().expect("a sorted array has an axis");
    let keys = Dense::allocate(code, ty, lines);
    stage::write_each(code, &Span::whole(lines), std::slice::from_ref(&keys), &|code, index| {
        smallvec::smallvec![Element::real(ty, key(code, index))]
    });
    let positions = Dense::allocate(code, ElementType::S32, &[rows, std::slice::from_ref(keep)].concat());
    let rows = code.product_of(rows);
    let mut arguments = code.words([&rows, count, keep]);
    arguments.extend([&keys, &positions].map(|dense| Argument::Output(dense.address(code, &[]))));
    code.call(if ty == ElementType::U32 { Routine::Order32 } else { Routine::Order64 }, arguments);
    positions
}

/// Like [`order`], for any comparator: a stable merge sort with the comparator in its inner loop.
fn merge_sort(code: &mut Builder, lines: &[Affine], less: Less) -> Dense {
    let (count, rows) = lines.split_last().expect("a sorted array has an axis");
    let (positions, halves) =
        (Dense::allocate(code, ElementType::S32, lines), Dense::allocate(code, ElementType::S32, &[count * 2]));
    let line = [Span::new(0.into(), count.clone())];
    nest::each(code, &Span::whole(rows), Walk::SERIAL, &mut |code, row| {
        code.opaque(
            |sketch| (sketch.work, sketch.is_warped) = (cost::OPAQUE, true),
            (),
            |code| {
                stage::write_each(code, &line, std::slice::from_ref(&halves), &|code, at| {
                    smallvec::smallvec![Element::real(ElementType::S32, code.index_value(&at[0], Kind::I32))]
                });
                let initial = [code.word(1), code.word(0)];
                let passes = code.open_loop(None, &initial, Hoist::Arithmetic);
                let [width, from] = [0, 1].map(|it| Affine::atom(passes.state[it]));
                let is_unfinished = code.is_non_negative(&(count - &width - 1));
                code.push(Statement::ExitUnless(is_unfinished));
                code.push(Statement::Poll);
                code.repeatedly(1e3, |code| merge_runs(code, &halves, count, &width, &from, row, less));
                let next = [width * 2, count - from].map(|it| code.value(&it));
                let sorted = Affine::atom(code.close_loop(passes, &next)[1]);
                nest::each(code, &line, Walk::FREE, &mut |code, at| {
                    let position = halves.reload(code, &at[0].plus(&sorted));
                    positions.store(code, &[row, at].concat(), position);
                });
            },
        );
    });
    positions
}

/// Merges pairs of runs of `width` positions, from the half of the memory at `from` to the other.
fn merge_runs(
    code: &mut Builder,
    halves: &Dense,
    count: &Affine,
    width: &Affine,
    from: &Affine,
    row: &[Index],
    less: Less,
) {
    let pairs = code.quotient_up(count, &(width * 2));
    code.repeat(&pairs, Hoist::Arithmetic, &mut State::new(), |code, pair, _| {
        let start = code.product(&pair, width) * 2;
        let [middle, end] = [1, 2].map(|runs| code.min(&(&start + width * runs), count));
        let mut heads = vec![code.value(&start), code.value(&middle)];
        code.repeat(&(&end - &start), Hoist::Arithmetic, &mut heads, |code, step, heads| {
            let [left, right] = [0, 1].map(|side| {
                let head = code.min(&Affine::atom(heads[side]), &(count - 1));
                halves.reload(code, &(head + from).into())
            });
            let [a, b] = [right, left].map(|position| [row, &[code.index(position.re)]].concat());
            let (is_less, [middle, end]) = (less(code, [&a, &b]), [&middle, &end].map(|it| code.value(it)));
            let (left_is_done, right_has_more) = (code.at_most(middle, heads[0]), code.less(heads[1], end));
            let right_is_next = code.and(right_has_more, is_less);
            let takes_right = code.or(left_is_done, right_is_next);
            let taken = code.choose(takes_right, right, left);
            halves.store_at(code, &(count - from + &start + step).into(), taken);
            let advance = code.convert(Element::real(ElementType::Pred, takes_right), ElementType::S64).re;
            let stay = code.with(Binary::Xor, advance, 1);
            *heads = vec![code.add(heads[0], stay), code.add(heads[1], advance)];
        });
    });
}

/// Whether the element at the first index comes before the one at the second.
type Less<'a> = &'a dyn Fn(&mut Builder, [&[Index]; 2]) -> Value;

fn key_type(ty: ElementType) -> ElementType {
    if ty.bytes() == 8 { ElementType::U64 } else { ElementType::U32 }
}

/// An operand with its elements at the given positions along an axis.
fn gathered(operand: &Array, axis: usize, positions: &Dense) -> Source {
    let (operand, positions) = (operand.clone(), positions.clone());
    Source::formula(move |code, index| {
        let position = positions.load(code, &to_end(index, axis)).re;
        let position = code.cast(Cast::Unsigned, position, Kind::I64);
        let mut from: Indices = index.into();
        from[axis] = code.index(position);
        operand.at(code, &from)
    })
}

/// A list with the entry for one axis moved to the end.
fn to_end<T: Clone>(list: &[T], axis: usize) -> Vec<T> {
    let mut list = list.to_vec();
    list[axis..].rotate_left(1);
    list
}

fn from_end(list: &[Index], axis: usize) -> Indices {
    let mut list: Indices = list.into();
    list[axis..].rotate_right(1);
    list
}
