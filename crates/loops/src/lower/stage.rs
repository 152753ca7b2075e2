//! Putting arrays in memory.

use hlolift_ir::{ElementType, InstructionId};
use smallvec::SmallVec;

use super::array::{Array, Arrays, Source};
use super::dense::Dense;
use super::scalar::Elements;
use super::{Values, nest};
use crate::build::{Builder, Index};
use crate::cost::SMALL;
use crate::schedule::{Span, Walk};

/// The arrays that the instructions of a stage give, those of the first instruction first.
pub(super) fn arrays(stage: &[InstructionId], values: &Values) -> Arrays {
    stage.iter().flat_map(|&id| values[id].arrays()).collect()
}

/// Stores arrays of the same sizes in one pass. From then on they are read from memory.
pub(super) fn store(code: &mut Builder, arrays: &[Array]) {
    let targets: SmallVec<[Dense; 2]> = match arrays {
        [array] if array.rank() == 0 && !matches!(array.source(), Source::Written(_) | Source::Reduction(_)) => {
            return array.set_source(Source::Scalar(array.at(code, &[])));
        }
        [array] => smallvec::smallvec![array.dense(code)],
        _ => {
            let targets: SmallVec<_> = arrays.iter().map(|array| array.target(code)).collect();
            write(code, arrays, &Span::whole(&arrays[0].extents), &targets);
            targets
        }
    };
    for (array, target) in arrays.iter().zip(targets) {
        array.set_source(target.source(code));
    }
}

/// Like [`store`], for formulas, some of which go over a copy of an old array that they read in step. They read it from
/// that copy, which then goes away unless the array is needed later.
pub(super) fn store_over(code: &mut Builder, arrays: &[Array], old: &[Option<&Array>]) {
    let sources: Vec<_> = old.iter().flatten().map(|&old| (old, old.source())).collect();
    let target = |(array, old): (&Array, &Option<&Array>)| match old.filter(|old| old.extents == array.extents) {
        Some(old) => {
            let copy = old.dense_alone(code).duplicate(code);
            old.set_source(Source::Dense(copy.clone()));
            copy
        }
        None => array.target(code),
    };
    let targets: Vec<_> = arrays.iter().zip(old).map(target).collect();
    nest::each(code, &Span::whole(&arrays[0].extents), Walk::ONCE, &mut |code, index| {
        let elements: Elements = arrays.iter().map(|array| array.at(code, index)).collect();
        targets.iter().zip(elements).for_each(|(target, element)| target.store(code, index, element));
    });
    sources.into_iter().for_each(|(old, source)| old.set_source(source));
    arrays.iter().zip(targets).for_each(|(array, target)| array.set_source(target.source(code)));
}

/// Computes a region of each array into its target.
pub(super) fn write(code: &mut Builder, arrays: &[Array], region: &[Span], targets: &[Dense]) {
    match arrays[0].source() {
        Source::Written(writer) => writer(code, region, targets),
        Source::Reduction(reduction) => reduction.write(code, region, targets),
        _ => {
            write_each(code, region, targets, &|code, index| arrays.iter().map(|array| array.at(code, index)).collect())
        }
    }
}

/// Stores, at each index of a region, the elements that `rule` gives, converted to the targets' types.
pub(super) fn write_each(
    code: &mut Builder,
    region: &[Span],
    targets: &[Dense],
    rule: &dyn Fn(&mut Builder, &[Index]) -> Elements,
) {
    write_rows(code, region, targets, region.len(), rule);
}

/// Like [`write_each`]. From the axis `first` on, which must start a short row, the rule is given only constant indices.
pub(super) fn write_rows(
    code: &mut Builder,
    region: &[Span],
    targets: &[Dense],
    first: usize,
    rule: &dyn Fn(&mut Builder, &[Index]) -> Elements,
) {
    let is_cut = |&axis: &usize| targets.iter().any(|target| target.extents[axis] != region[axis].extent);
    let whole = (0..region.len()).rfind(is_cut).map_or(0, |axis| axis + 1);
    nest::in_rows(code, region, (whole, first), &mut |code, row| {
        let columns: SmallVec<[Elements; 1]> = row.iter().map(|index| rule(code, index)).collect();
        for (number, target) in targets.iter().enumerate() {
            let elements: Elements = columns.iter().map(|column| code.convert(column[number], target.ty)).collect();
            let place = target.place(code, &row[0]);
            target.store_row(code, &place, &elements);
        }
    });
}

impl Array {
    /// The memory to store an array in: that which is meant for it, or else new memory.
    pub fn target(&self, code: &mut Builder) -> Dense {
        let meant = self.destination.take().filter(|dense| *dense.extents == *self.extents);
        meant.unwrap_or_else(|| Dense::allocate(code, self.ty, &self.extents))
    }

    /// Copies a region of an array that can be read.
    pub fn transfer(&self, code: &mut Builder, region: &[Span], target: &Dense) {
        write_each(code, region, std::slice::from_ref(target), &|code, index| {
            smallvec::smallvec![self.at(code, index)]
        });
    }

    /// Memory that holds an array, and must not be written: its own, or else new memory.
    pub fn dense(&self, code: &mut Builder) -> Dense {
        self.dense_as(code, self.ty)
    }

    /// Like [`Self::dense`], in a buffer that holds nothing else, and so can be copied.
    pub fn dense_alone(&self, code: &mut Builder) -> Dense {
        self.as_dense().filter(|dense| dense.offset.is(0)).unwrap_or_else(|| self.written(code, self.ty))
    }

    /// Like [`Self::dense`], with the elements converted.
    pub fn dense_as(&self, code: &mut Builder, ty: ElementType) -> Dense {
        self.as_dense().filter(|_| self.ty == ty).unwrap_or_else(|| self.written(code, ty))
    }

    /// Memory that holds an array, and may be written. If the array is not needed again, it is its own.
    pub fn private_copy(&self, code: &mut Builder) -> Dense {
        let limit = |dense: &Dense| if code.is_known(dense.pointer.buffer) { 4 * SMALL } else { SMALL };
        match self.as_dense().filter(|dense| dense.offset.is(0)) {
            Some(dense) if self.count().is_none_or(|count| count > limit(&dense)) => dense.duplicate(code),
            _ => self.written(code, self.ty),
        }
    }

    fn written(&self, code: &mut Builder, ty: ElementType) -> Dense {
        if let Source::Reshaped(operand) = self.source() {
            return operand.written(code, ty).reshaped(&self.extents);
        }
        let target = if ty == self.ty { self.target(code) } else { Dense::allocate(code, ty, &self.extents) };
        write(code, std::slice::from_ref(self), &Span::whole(&self.extents), std::slice::from_ref(&target));
        target
    }
}
