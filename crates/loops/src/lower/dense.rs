//! Arrays in memory, which is always in row-major order.

use std::rc::Rc;

use hlolift_ir::ElementType;
use smallvec::SmallVec;

use super::array::{Array, Source};
use super::scalar::{Element, storage};
use crate::build::{Affine, Builder, Index, Pointer};
use crate::cost::STATIC_SCRATCH;
use crate::schedule::Span;
use crate::{Address, Storage, Value};

#[derive(Clone)]
pub(super) struct Dense {
    pub ty: ElementType,
    pub pointer: Pointer,
    /// The place of the first element. It is 0 unless the buffer holds just a tile, or more than this array.
    pub offset: Affine,
    pub extents: Rc<[Affine]>,
}

impl Dense {
    pub fn new(ty: ElementType, pointer: Pointer, extents: &[Affine]) -> Self {
        Self { ty, pointer, offset: 0.into(), extents: extents.into() }
    }

    pub fn reshaped(&self, extents: &[Affine]) -> Self {
        Self { extents: extents.into(), ..self.clone() }
    }

    /// The part at one index of the first axis.
    pub fn row(&self, code: &mut Builder, index: &Affine) -> Self {
        let (rest, stride) = (self.reshaped(&self.extents[1..]), code.product_of(&self.extents[1..]));
        Self { offset: code.product(index, &stride) + &self.offset, ..rest }
    }

    /// The array that the memory now holds.
    pub fn array(&self, code: &mut Builder) -> Array {
        Array::new(self.ty, self.extents.to_vec(), self.source(code))
    }

    pub fn source(&self, code: &mut Builder) -> Source {
        if self.extents.is_empty() { Source::Scalar(self.load(code, &[])) } else { Source::Dense(self.clone()) }
    }

    pub fn bytes(&self, code: &mut Builder) -> Affine {
        code.product_of(self.extents.iter()) * self.ty.bytes() as i64
    }

    /// How many elements into the buffer an index is.
    pub fn place(&self, code: &mut Builder, index: &[Index]) -> Index {
        code.flatten(index, &self.extents).plus(&self.offset)
    }

    /// The address of the first element of a region, or of the whole array if the region has no axes.
    pub fn address(&self, code: &mut Builder, region: &[Span]) -> Address {
        let place = self.place(code, &Span::origin(region)).lane(0);
        code.address(self.pointer, &(place * self.ty.bytes() as i64))
    }

    pub fn load(&self, code: &mut Builder, index: &[Index]) -> Element {
        let place = self.place(code, index);
        self.read(code, &place, Builder::load)
    }

    /// Loads from a place that the open loops may write.
    pub fn reload(&self, code: &mut Builder, place: &Index) -> Element {
        self.read(code, place, Builder::reload)
    }

    pub fn store(&self, code: &mut Builder, index: &[Index], element: Element) {
        let place = self.place(code, index);
        self.store_at(code, &place, element);
    }

    pub fn store_at(&self, code: &mut Builder, place: &Index, element: Element) {
        self.store_row(code, place, &[element]);
    }

    /// Stores elements side by side, from a place on.
    pub fn store_row(&self, code: &mut Builder, first: &Index, elements: &[Element]) {
        let parts: SmallVec<[Value; 4]> = elements.iter().flat_map(|&it| code.packed(it).parts()).collect();
        match parts[..] {
            [value] => code.store(self.pointer, storage(self.ty), first, value),
            _ => code.store_row(self.pointer, storage(self.ty), &self.part(first, 0), &parts),
        }
    }

    fn read(&self, code: &mut Builder, place: &Index, load: Load) -> Element {
        let mut load = |part| load(code, self.pointer, storage(self.ty), &self.part(place, part));
        let stored = Element { ty: self.ty, re: load(0), im: self.ty.is_complex().then(|| load(1)) };
        code.unpacked(stored)
    }

    fn part(&self, place: &Index, part: i64) -> Index {
        if self.ty.is_complex() { place.times(2).plus(part) } else { place.clone() }
    }

    pub fn allocate(code: &mut Builder, ty: ElementType, extents: &[Affine]) -> Self {
        let bytes = code.product_of(extents) * ty.bytes() as i64;
        Self::new(ty, code.allocate(&bytes), extents)
    }

    /// Memory for just one region of an array. The region must be a contiguous part of it.
    pub fn allocate_region(code: &mut Builder, ty: ElementType, extents: &[Affine], region: &[Span]) -> Self {
        let size = ty.bytes() as i64;
        let bytes = code.product_of(region.iter().map(|span| &span.most)) * size;
        let (pointer, start) = match code.bounds(&bytes).high {
            most @ ..=STATIC_SCRATCH => (code.allocate(&most.max(0).into()), 0.into()),
            _ if bytes.as_constant().is_some() || !code.in_task() => (code.allocate(&bytes), 0.into()),
            _ => {
                let (pointer, start) = code.allocate_scratch(&bytes);
                (pointer, code.quotient(&start, &size.into()))
            }
        };
        let first = code.flatten(&Span::origin(region), extents).lane(0);
        Self { offset: start - first, ..Self::new(ty, pointer, extents) }
    }

    pub fn duplicate(&self, code: &mut Builder) -> Self {
        let bytes = self.bytes(code);
        let buffer = code.temporary(&bytes);
        code.copy(buffer, self.pointer.buffer, &bytes, true);
        Self { pointer: code.pointer(buffer), ..self.clone() }
    }
}

type Load = fn(&mut Builder, Pointer, Storage, &Index) -> Value;
