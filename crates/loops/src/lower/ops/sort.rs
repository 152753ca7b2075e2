//! `sort` and `topk`. Both find the positions of the elements in order, and then gather them.

use hlolift_ir::{ComputationId, Direction, ElementType, Op};
use hlolift_runtime::abi::Routine;

use super::Site;
use crate::build::{Affine, Hoist, Index, Indices};
use crate::lower::Lowerer;
use crate::lower::array::{Array, Datum, Source};
use crate::lower::dense::Dense;
use crate::lower::nest::{Span, State, Walk};
use crate::lower::scalar::{Element, Elements, kind, working_type};
use crate::plan::is_lanewise;
use crate::{Argument, Binary, Cast, Kind, Statement, Unary, Value};

/// Gives, for an index, an unsigned integer that is smaller for an element that comes earlier.
type Key<'a> = &'a dyn Fn(&mut Lowerer, &[Index]) -> Value;

impl Lowerer {
    pub(super) fn sort(&mut self, site: &Site, axis: usize, comparator: ComputationId) -> Datum {
        let operands = site.arrays();
        let extents = self.common_extents(&operands);
        let lines = to_end(&extents, axis);
        self.within("the size of the sorted axis", &extents[axis], 0, i32::MAX.into());
        let elements = |this: &mut Self, line: &[Index]| -> Elements {
            operands.iter().map(|operand| this.at(operand, &from_end(line, axis))).collect()
        };
        let positions = match self.key_type(comparator) {
            Some(ty) => self.order(&lines, &extents[axis], ty, &|this, line| {
                let elements = elements(this, line);
                this.key(comparator, &elements)
            }),
            None => self.merge_sort(&lines, &|this, [a, b]| {
                let pairs: Elements = itertools::interleave(elements(this, a), elements(this, b)).collect();
                this.apply(comparator, &pairs)[0].re
            }),
        };
        site.assemble(operands.iter().map(|it| Array::new(it.ty, extents.clone(), gathered(it, axis, &positions))))
    }

    pub(super) fn top_k(&mut self, site: &Site, k: usize, largest: bool) -> Datum {
        let (operand, k) = (site.array(0), Affine::from(k as i64));
        let (axis, ty) = (operand.rank() - 1, key_type(operand.ty));
        self.within("the size of the last axis", &operand.extents[axis], 0, i32::MAX.into());
        self.fit(std::slice::from_ref(&k), &operand.extents[axis..]);
        let positions = self.order(&operand.extents, &k, ty, &|this, index| {
            let element = this.at(operand, index);
            let rank = this.code.rank(element);
            if largest { this.code.unary(Unary::Not, rank) } else { rank }
        });
        let values = Array::new(operand.ty, positions.extents.to_vec(), gathered(operand, axis, &positions));
        site.assemble([values, positions.array(&mut self.code)])
    }

    /// The type of the keys of a comparator that is `f(a) < f(b)` or `f(a) > f(b)`, for some `f`.
    fn key_type(&mut self, comparator: ComputationId) -> Option<ElementType> {
        let callee = self.module.shared(comparator);
        let root = &callee[callee.root()];
        let is_real = callee.iter().all(|(_, it)| it.shape.as_array().is_some_and(|it| !it.element.is_complex()));
        if !is_real
            || !is_lanewise(&callee)
            || !matches!(root.op, Op::Compare { direction: Direction::Lt | Direction::Gt, .. })
        {
            return None;
        }
        // Equal computations give the same value, so the two sides are compared by building them.
        self.code.open_probe();
        let types = callee.parameter_shapes().step_by(2).flat_map(|shape| shape.arrays()).map(|it| it.element);
        let [a, b, c] = [(); 3].map(|()| -> Elements {
            types.clone().map(|ty| Element::real(ty, self.code.unknown(kind(ty).into()))).collect()
        });
        let [left, right] = [(&a, &b, 0), (&c, &a, 1)].map(|(first, second, side)| {
            let pairs: Elements = itertools::interleave(first, second).copied().collect();
            self.evaluate(&callee, &pairs)[root.operands[side]]
        });
        self.code.close_probe(|_, _| (left == right).then(|| key_type(left.ty)))
    }

    fn key(&mut self, comparator: ComputationId, elements: &[Element]) -> Value {
        let callee = self.module.shared(comparator);
        let root = &callee[callee.root()];
        let Op::Compare { direction, total_order } = root.op else { unreachable!("the comparator has keys") };
        let pairs: Elements = elements.iter().flat_map(|&element| [element; 2]).collect();
        let mut compared = self.evaluate(&callee, &pairs)[root.operands[0]];
        if compared.ty.is_float() && !total_order {
            // The two zeros are equal, and so must keep their order.
            let (wide, zero) =
                (self.code.convert(compared, working_type(compared.ty)), self.code.zero(working_type(compared.ty)));
            let is_zero = self.code.equal(wide.re, zero.re);
            compared = self.code.choose(is_zero, zero, wide);
        }
        let rank = self.code.rank(compared);
        if direction == Direction::Gt { self.code.unary(Unary::Not, rank) } else { rank }
    }

    /// For each line along the last axis, the positions of the `keep` elements with the smallest keys.
    fn order(&mut self, lines: &[Affine], keep: &Affine, ty: ElementType, key: Key) -> Dense {
        let (count, rows) = lines.split_last().expect("a sorted array has an axis");
        let keys = self.allocate(ty, lines);
        self.write_each(&Span::whole(lines), std::slice::from_ref(&keys), &|this, index| {
            smallvec::smallvec![Element::real(ty, key(this, index))]
        });
        let positions = self.allocate(ElementType::S32, &[rows, std::slice::from_ref(keep)].concat());
        let code = &mut self.code;
        let mut arguments: Vec<_> =
            [&code.product_of(rows), count, keep].map(|size| Argument::Word(code.value(size))).into();
        arguments.extend([&keys, &positions].map(|dense| Argument::Output(dense.address(code, &[]))));
        code.call(if ty == ElementType::U32 { Routine::Order32 } else { Routine::Order64 }, arguments);
        positions
    }

    /// Like [`Self::order`], for any comparator: a stable merge sort with the comparator in its inner loop.
    fn merge_sort(&mut self, lines: &[Affine], less: Less) -> Dense {
        let (count, rows) = lines.split_last().expect("a sorted array has an axis");
        let (positions, halves) =
            (self.allocate(ElementType::S32, lines), self.allocate(ElementType::S32, &[count * 2]));
        let line = [Span::new(0.into(), count.clone())];
        self.each(&Span::whole(rows), Walk::SERIAL, &mut |this, row| {
            if this.code.is_probing() {
                return this.code.note(|probe| (probe.work, probe.is_warped) = (1e3, true));
            }
            this.write_each(&line, std::slice::from_ref(&halves), &|this, at| {
                smallvec::smallvec![Element::real(ElementType::S32, this.code.index_value(&at[0], Kind::I32))]
            });
            let initial = [this.code.word(1), this.code.word(0)];
            let passes = this.code.open_loop(None, &initial, Hoist::Arithmetic);
            let [width, from] = [0, 1].map(|it| Affine::atom(passes.state[it]));
            let is_unfinished = this.code.is_non_negative(&(count - &width - 1));
            this.code.push(Statement::ExitUnless(is_unfinished));
            this.code.push(Statement::Poll);
            this.heated(1e3, |this| this.merge_runs(&halves, count, &width, &from, row, less));
            let next = [width * 2, count - from].map(|it| this.code.value(&it));
            let sorted = Affine::atom(this.code.close_loop(passes, &next)[1]);
            this.each(&line, Walk::FREE, &mut |this, at| {
                let position = halves.reload(&mut this.code, &at[0].plus(&sorted));
                positions.store(&mut this.code, &[row, at].concat(), position);
            });
        });
        positions
    }

    /// Merges pairs of runs of `width` positions, from the half of the memory at `from` to the other.
    fn merge_runs(&mut self, halves: &Dense, count: &Affine, width: &Affine, from: &Affine, row: &[Index], less: Less) {
        let pairs = self.code.quotient_up(count, &(width * 2));
        self.repeat(&pairs, Hoist::Arithmetic, &mut State::new(), |this, pair, _| {
            let start = this.code.product(&pair, width) * 2;
            let [middle, end] = [1, 2].map(|runs| this.code.min(&(&start + width * runs), count));
            let mut heads = vec![this.code.value(&start), this.code.value(&middle)];
            this.repeat(&(&end - &start), Hoist::Arithmetic, &mut heads, |this, step, heads| {
                let [left, right] = [0, 1].map(|side| {
                    let head = this.code.min(&Affine::atom(heads[side]), &(count - 1));
                    halves.reload(&mut this.code, &(head + from).into())
                });
                let [a, b] = [right, left].map(|position| [row, &[this.code.index(position.re)]].concat());
                let (is_less, [middle, end]) = (less(this, [&a, &b]), [&middle, &end].map(|it| this.code.value(it)));
                let (left_is_done, right_has_more) =
                    (this.code.at_most(middle, heads[0]), this.code.less(heads[1], end));
                let right_is_next = this.code.and(right_has_more, is_less);
                let takes_right = this.code.or(left_is_done, right_is_next);
                let taken = this.code.choose(takes_right, right, left);
                halves.store_at(&mut this.code, &(count - from + &start + step).into(), taken);
                let advance = this.code.convert(Element::real(ElementType::Pred, takes_right), ElementType::S64).re;
                let stay = this.code.with(Binary::Xor, advance, 1);
                *heads = vec![this.code.add(heads[0], stay), this.code.add(heads[1], advance)];
            });
        });
    }
}

/// Whether the element at the first index comes before the one at the second.
type Less<'a> = &'a dyn Fn(&mut Lowerer, [&[Index]; 2]) -> Value;

fn key_type(ty: ElementType) -> ElementType {
    if ty.bytes() == 8 { ElementType::U64 } else { ElementType::U32 }
}

/// An operand with its elements at the given positions along an axis.
fn gathered(operand: &Array, axis: usize, positions: &Dense) -> Source {
    let (operand, positions) = (operand.clone(), positions.clone());
    Source::formula(move |this, index| {
        let position = positions.load(&mut this.code, &to_end(index, axis)).re;
        let position = this.code.cast(Cast::Unsigned, position, Kind::I64);
        let mut from: Indices = index.into();
        from[axis] = this.code.index(position);
        this.at(&operand, &from)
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
