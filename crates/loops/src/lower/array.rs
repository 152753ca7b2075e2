//! Arrays as rules for their elements, and tuples of them.

use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::rc::Rc;

use hlolift_ir::{ElementType, Shape, limits};
use smallvec::SmallVec;

use super::dense::Dense;
use super::ops::Reduction;
use super::scalar::Element;
use crate::BlockId;
use crate::build::{Builder, Extents, Index, Indices};
use crate::schedule::Span;

pub(super) type Arrays = SmallVec<[Array; 2]>;

/// A function of an index.
type Rule<T> = Rc<dyn Fn(&mut Builder, &[Index]) -> T>;

/// Fills a region of the memory of each result of an op.
type Writer = Rc<dyn Fn(&mut Builder, &[Span], &[Dense])>;

/// How many of its latest elements an array with several users remembers.
const REMEMBERED: usize = 4;

/// The result of an instruction.
#[derive(Clone)]
pub(super) enum Datum {
    Array(Array),
    Tuple(Rc<[Datum]>),
    Token,
}

#[derive(Clone)]
pub(super) struct Array(Rc<ArrayState>);

pub(super) struct ArrayState {
    pub ty: ElementType,
    pub extents: Extents,
    source: RefCell<Source>,
    is_shared: Cell<bool>,
    /// The length of the longest chain of formulas that an element takes.
    pub height: Cell<u32>,
    /// The memory that it should be stored in, if it is.
    pub destination: Cell<Option<Dense>>,
    /// Without these, a formula with shared parts would take exponential time to evaluate.
    recent: RefCell<Vec<(Indices, Element, BlockId)>>,
}

/// Where the elements of an array come from. Storing the array changes it.
#[derive(Clone)]
pub(super) enum Source {
    /// The same element everywhere.
    Scalar(Element),
    Dense(Dense),
    /// The elements of another array, at other indices.
    View(Array, Rule<Indices>),
    /// The elements of another array, in the same order.
    Reshaped(Array),
    Formula(Rule<Element>),
    /// They cannot be read until they are stored.
    Written(Writer),
    /// Like `Written`, but it can be done in parts that are combined afterwards.
    Reduction(Rc<Reduction>),
}

impl Source {
    pub fn view(operand: &Array, rule: impl Fn(&mut Builder, &[Index]) -> Indices + 'static) -> Self {
        Self::View(operand.clone(), Rc::new(rule))
    }

    pub fn formula(rule: impl Fn(&mut Builder, &[Index]) -> Element + 'static) -> Self {
        Self::Formula(Rc::new(rule))
    }

    pub fn written(writer: impl Fn(&mut Builder, &[Span], &[Dense]) + 'static) -> Self {
        Self::Written(Rc::new(writer))
    }
}

impl Deref for Array {
    type Target = ArrayState;

    fn deref(&self) -> &ArrayState {
        &self.0
    }
}

impl From<Element> for Array {
    fn from(element: Element) -> Self {
        Self::new(element.ty, Extents::new(), Source::Scalar(element))
    }
}

impl Array {
    pub fn new(ty: ElementType, extents: Extents, source: Source) -> Self {
        let (is_shared, height, destination, recent) = Default::default();
        Self(Rc::new(ArrayState { ty, extents, source: RefCell::new(source), is_shared, height, destination, recent }))
    }

    pub fn rank(&self) -> usize {
        self.extents.len()
    }

    /// The number of elements, if that is static.
    pub fn count(&self) -> Option<i64> {
        self.extents.iter().try_fold(1_i64, |count, extent| Some(count.saturating_mul(extent.as_constant()?)))
    }

    pub fn source(&self) -> Source {
        self.source.borrow().clone()
    }

    pub fn set_source(&self, source: Source) {
        self.source.replace(source);
        self.height.set(0);
    }

    /// Its memory, if it has any.
    pub fn as_dense(&self) -> Option<Dense> {
        match &*self.source.borrow() {
            Source::Dense(dense) => Some(dense.clone()),
            Source::Reshaped(operand) => operand.as_dense().map(|dense| dense.reshaped(&self.extents)),
            _ => None,
        }
    }

    /// Notes that the same element is likely to be asked for more than once.
    pub fn share(&self) {
        self.is_shared.set(true);
    }

    /// The element at an index, which must be inside the array in every lane.
    pub fn at(&self, code: &mut Builder, index: &[Index]) -> Element {
        match &*self.source.borrow() {
            Source::Scalar(element) => return *element,
            Source::Dense(dense) => return dense.load(code, index),
            _ => {}
        }
        let is_same = |(at, _, block): &&(Indices, _, _)| at[..] == *index && code.is_open(*block);
        if let Some(&(_, element, _)) = self.recent.borrow().iter().find(is_same) {
            return element;
        }
        let element = match self.source() {
            Source::Formula(rule) => rule(code, index),
            Source::View(operand, rule) => {
                let index = rule(code, index);
                operand.at(code, &index)
            }
            Source::Reshaped(operand) => match self.as_dense() {
                Some(dense) => dense.load(code, index),
                None => {
                    let index = code.reshape(index, &self.extents, &operand.extents);
                    operand.at(code, &index)
                }
            },
            _ => unreachable!("the plan stores a written array before anything reads it"),
        };
        if self.is_shared.get() {
            let mut recent = self.recent.borrow_mut();
            recent.truncate(REMEMBERED - 1);
            recent.insert(0, (index.into(), element, code.block()));
        }
        element
    }

    /// The elements of an operand that holds sizes, each checked to be at least `least` and not huge.
    pub fn as_sizes(&self, code: &mut Builder, what: &str, least: Option<i64>) -> Extents {
        let (count, most) =
            (self.count().expect("the verifier has checked that size operands are static"), limits::EXTENT as i64);
        let size = |position: i64| {
            let index = code.unflatten(&Index::from(position), &self.extents);
            let value = self.at(code, &index).re;
            let size = code.affine(value);
            code.within(what, &size, least.unwrap_or(-most), most)
        };
        (0..count).map(size).collect()
    }
}

impl Datum {
    /// A value of the given shape, from its arrays in order.
    pub fn assemble(shape: &Shape, arrays: &mut impl Iterator<Item = Array>) -> Self {
        match shape {
            Shape::Array(_) => Self::Array(arrays.next().expect("there is an array for each leaf")),
            Shape::Tuple(shapes) => Self::Tuple(shapes.iter().map(|shape| Self::assemble(shape, arrays)).collect()),
            Shape::Token => Self::Token,
        }
    }

    pub fn array(&self) -> &Array {
        let Self::Array(array) = self else { unreachable!("the verifier has checked that this is an array") };
        array
    }

    /// The arrays in it, depth first.
    pub fn arrays(&self) -> Arrays {
        match self {
            Self::Array(array) => smallvec::smallvec![array.clone()],
            Self::Tuple(elements) => elements.iter().flat_map(Self::arrays).collect(),
            Self::Token => Arrays::new(),
        }
    }
}

/// The sizes of arrays that must have the same. Scalars among them do not count.
pub(super) fn common_extents(code: &mut Builder, arrays: &[Array]) -> Extents {
    let mut arrays = arrays.iter().filter(|array| array.rank() > 0);
    let first = arrays.next().map_or_else(Extents::new, |array| array.extents.clone());
    arrays.fold(first, |common, array| {
        common.iter().zip(&array.extents).map(|(a, b)| code.agree("the operands' sizes", a, b)).collect()
    })
}
