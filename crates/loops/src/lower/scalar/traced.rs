//! Values of the loop IR as the [`Lanes`] of a math kernel. Running a kernel on them adds its operations to the program.

use std::cell::{OnceCell, RefCell};
use std::marker::PhantomData;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Sub};

use hlolift_ir::{ElementType, Literal};
use hlolift_math::{Lanes, Precision};

use crate::build::{Builder, Hoist, Index, Pointer};
use crate::{Binary, Cast, Kind, Relation, Statement, Storage, Unary, Value, cost};

/// Floats of type `T`, or a mask if that is `bool`.
#[derive(Clone, Copy)]
pub(in crate::lower) struct Traced<'a, 'b, T> {
    code: &'a RefCell<&'b mut Builder>,
    pub value: Value,
    element: PhantomData<T>,
}

impl<'a, 'b, T> Traced<'a, 'b, T> {
    pub fn new(code: &'a RefCell<&'b mut Builder>, value: Value) -> Self {
        Self { code, value, element: PhantomData }
    }

    pub fn then<U>(&self, add: impl FnOnce(&mut Builder, Value) -> Value) -> Traced<'a, 'b, U> {
        Traced::new(self.code, add(&mut self.code.borrow_mut(), self.value))
    }

    /// Repeats a step on a state of so many lanes, up to so many times, until it says that every lane is done.
    pub fn iterate(
        state: &[Self],
        (most, lanes): (i64, u8),
        step: impl FnOnce(&[Self]) -> (Vec<Self>, Mask<'a, 'b>),
    ) -> Vec<Self>
    where
        Self: Copy,
    {
        let code = state[0].code;
        let traced = |values: &[Value]| values.iter().map(|&value| Self::new(code, value)).collect::<Vec<_>>();
        if code.borrow().is_sketching() {
            code.borrow_mut().note_work(cost::ITERATION * state.len() as f64);
            return state.to_vec();
        }
        let mut initial: Vec<_> = state.iter().map(|it| code.borrow_mut().splat(it.value, lanes)).collect();
        initial.push(code.borrow_mut().word(most));
        let open = code.borrow_mut().open_loop(None, &initial, Hoist::Arithmetic);
        let left = Traced::<i64>::new(code, open.state[state.len()]);
        let goes_on = left.then::<bool>(|code, left| code.compare_with(Relation::NotEqual, left, 0));
        code.borrow_mut().push(Statement::ExitUnless(goes_on.value));
        let (next, Mask(is_done)) = step(&traced(&open.state[..state.len()]));
        let left = left.then::<i64>(|code, left| {
            let (all, none, fewer) = (code.all(is_done.value), code.word(0), code.with(Binary::Add, left, -1));
            code.select(all, none, fewer)
        });
        let next: Vec<_> = next.iter().map(|it| it.value).chain([left.value]).collect();
        let last = code.borrow_mut().close_loop(open, &next);
        traced(&last[..state.len()])
    }
}

impl<T: Precision> Traced<'_, '_, T> {
    const KIND: Kind = if size_of::<T>() == 4 { Kind::F32 } else { Kind::F64 };

    /// A table in memory, and where each lane's column starts. It is transposed, so that one load serves several rows.
    fn columns(code: &mut Builder, rows: &[[T; 16]], positions: Value) -> (Pointer, Index) {
        let width = rows.len().next_multiple_of(16 / size_of::<T>());
        let entries = (0..16 * width).map(|place| rows.get(place % width).map_or(0, |row| row[place / width].bits()));
        let ty = if Self::KIND == Kind::F32 { ElementType::F32 } else { ElementType::F64 };
        let table =
            code.table(Literal::from_bits(ty, &[16, width], entries).expect("there is an entry for each place"));
        let bits = code.cast(Cast::Bits, positions, Self::KIND.integer());
        let column = code.with(Binary::And, bits, 15);
        (table, code.index(column).times(width as i64))
    }

    /// An operation on the encodings.
    fn on_bits(self, op: Binary, other: Self) -> Self {
        self.then(|code, x| {
            let [a, b] = [x, other.value].map(|it| code.cast(Cast::Bits, it, Self::KIND.integer()));
            let bits = code.binary(op, a, b);
            code.cast(Cast::Bits, bits, Self::KIND)
        })
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $op:ident),*; $($bitwise:ident $on_bits:ident $bit_op:ident),*) => {
        $(impl<T: Precision> $operator for Traced<'_, '_, T> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.then(|code, x| code.binary(Binary::$op, x, other.value))
            }
        }
        impl<T: Precision> $operator<f64> for Traced<'_, '_, T> {
            type Output = Self;
            fn $method(self, other: f64) -> Self {
                self.$method(self.constant(other))
            }
        })*
        $(impl<T: Precision> $bitwise for Traced<'_, '_, T> {
            type Output = Self;
            fn $on_bits(self, other: Self) -> Self {
                self.on_bits(Binary::$bit_op, other)
            }
        }
        impl $bitwise for Mask<'_, '_> {
            type Output = Self;
            fn $on_bits(self, other: Self) -> Self {
                Self(self.0.then(|code, x| code.binary(Binary::$bit_op, x, other.0.value)))
            }
        })*
    };
}

operators!(Add add Add, Sub sub Subtract, Mul mul Multiply, Div div Divide; BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl<T: Precision> Neg for Traced<'_, '_, T> {
    type Output = Self;
    fn neg(self) -> Self {
        self.then(|code, x| code.unary(Unary::Negate, x))
    }
}

#[derive(Clone, Copy)]
pub(in crate::lower) struct Mask<'a, 'b>(pub Traced<'a, 'b, bool>);

impl<'a, 'b, T: Precision> Lanes for Traced<'a, 'b, T> {
    type Element = T;
    type Mask = Mask<'a, 'b>;
    const IS_ALONE: bool = false;

    fn is_fused(self) -> bool {
        self.code.borrow().target().has_fma
    }

    fn pattern(self, bits: u64) -> Self {
        self.then(|code, _| code.constant(Self::KIND, bits as i64))
    }

    fn mul_add(self, factor: Self, addend: Self) -> Self {
        match self.is_fused() {
            true => self.then(|code, x| code.fused_multiply_add([x, factor.value, addend.value])),
            false => self * factor + addend,
        }
    }

    fn sqrt(self) -> Self {
        self.then(|code, x| code.unary(Unary::Sqrt, x))
    }

    fn abs(self) -> Self {
        self.then(|code, x| code.unary(Unary::Abs, x))
    }

    fn min(self, other: Self) -> Self {
        self.then(|code, x| code.binary(Binary::Min, x, other.value))
    }

    fn max(self, other: Self) -> Self {
        self.then(|code, x| code.binary(Binary::Max, x, other.value))
    }

    fn less(self, other: Self) -> Self::Mask {
        Mask(self.then(|code, x| code.compare(Relation::Less, x, other.value)))
    }

    fn equal(self, other: Self) -> Self::Mask {
        Mask(self.then(|code, x| code.compare(Relation::Equal, x, other.value)))
    }

    fn select(Mask(mask): Self::Mask, yes: Self, no: Self) -> Self {
        mask.then(|code, mask| code.select(mask, yes.value, no.value))
    }

    fn add_bits(self, other: Self) -> Self {
        self.on_bits(Binary::Add, other)
    }

    fn shift_left(self, count: u32) -> Self {
        self.on_bits(Binary::ShiftLeft, self.pattern(count.into()))
    }

    fn shift_right(self, count: u32) -> Self {
        self.on_bits(Binary::ShiftRightUnsigned, self.pattern(count.into()))
    }

    fn scale_at_once(self, exponent: Self) -> Option<Self> {
        self.code.borrow_mut().scale_by_power(self.value, exponent.value).map(|value| Self::new(self.code, value))
    }

    fn lookup(self, rows: &[[T; 16]]) -> impl Fn(usize) -> Self {
        let places = OnceCell::new();
        move |row| {
            self.then(|code, positions| {
                code.look_up(rows[row].map(T::bits), positions).unwrap_or_else(|| {
                    let (table, first) = places.get_or_init(|| Self::columns(code, rows, positions));
                    code.load(*table, Storage::Plain(Self::KIND), &first.plus(row as i64))
                })
            })
        }
    }

    fn usually<const N: usize>(mask: Self::Mask, quick: [Self; N], general: impl FnOnce() -> [Self; N]) -> [Self; N] {
        let Traced { code, value: holds, .. } = mask.0;
        // What is the same in every lane is likely to leave the loop, which a branch would not.
        if code.borrow().ty(holds).lanes == 1 {
            let general = general();
            return std::array::from_fn(|at| Self::select(mask, quick[at], general[at]));
        }
        let open = code.borrow_mut().open_rare(holds, &quick.map(|it| it.value));
        let general = general().map(|it| it.value);
        let results = code.borrow_mut().close_rare(open, &general);
        std::array::from_fn(|at| Self::new(code, results[at]))
    }
}
