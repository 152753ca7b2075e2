//! Putting arrays in memory.

use hlolift_ir::{ElementType, InstructionId};
use smallvec::SmallVec;

use super::array::{Array, Arrays, Source};
use super::dense::Dense;
use super::nest::{Span, Walk};
use super::scalar::Elements;
use super::{Lowerer, Values};
use crate::build::Index;

/// An array of up to this many elements is moved through registers.
pub(super) const SMALL: i64 = 16;

/// The arrays that the instructions of a stage give, those of the first instruction first.
pub(super) fn arrays(stage: &[InstructionId], values: &Values) -> Arrays {
    stage.iter().flat_map(|&id| values[id].arrays()).collect()
}

impl Lowerer {
    /// Stores arrays of the same sizes in one pass. From then on they are read from memory.
    pub(super) fn store(&mut self, arrays: &[Array]) {
        let targets: SmallVec<[Dense; 2]> = match arrays {
            [array] if array.rank() == 0 && !matches!(array.source(), Source::Written(_) | Source::Reduction(_)) => {
                return array.set_source(Source::Scalar(self.at(array, &[])));
            }
            [array] => smallvec::smallvec![self.dense(array)],
            _ => {
                let targets: SmallVec<_> = arrays.iter().map(|array| self.target(array)).collect();
                self.write(arrays, &Span::whole(&arrays[0].extents), &targets);
                targets
            }
        };
        for (array, target) in arrays.iter().zip(targets) {
            array.set_source(target.source(&mut self.code));
        }
    }

    /// The memory to store an array in: that which is meant for it, or else new memory.
    pub(super) fn target(&mut self, array: &Array) -> Dense {
        let meant = array.destination.take().filter(|dense| *dense.extents == *array.extents);
        meant.unwrap_or_else(|| self.allocate(array.ty, &array.extents))
    }

    /// Computes a region of each array into its target.
    pub(super) fn write(&mut self, arrays: &[Array], region: &[Span], targets: &[Dense]) {
        match arrays[0].source() {
            Source::Written(writer) => writer(self, region, targets),
            Source::Reduction(reduction) => reduction.write(self, region, targets),
            _ => self
                .write_each(region, targets, &|this, index| arrays.iter().map(|array| this.at(array, index)).collect()),
        }
    }

    /// Copies a region of an array that can be read.
    pub(super) fn transfer(&mut self, array: &Array, region: &[Span], target: &Dense) {
        self.write_each(region, std::slice::from_ref(target), &|this, index| {
            smallvec::smallvec![this.at(array, index)]
        });
    }

    /// Stores, at each index of a region, the elements that `rule` gives, converted to the targets' types.
    pub(super) fn write_each(
        &mut self,
        region: &[Span],
        targets: &[Dense],
        rule: &dyn Fn(&mut Self, &[Index]) -> Elements,
    ) {
        self.each(region, Walk::FREE, &mut |this, index| {
            for (target, element) in targets.iter().zip(rule(this, index)) {
                let element = this.code.convert(element, target.ty);
                target.store(&mut this.code, index, element);
            }
        });
    }

    /// Memory that holds an array, and must not be written: its own, or else new memory.
    pub(super) fn dense(&mut self, array: &Array) -> Dense {
        self.dense_as(array, array.ty)
    }

    /// Like [`Self::dense`], in a buffer that holds nothing else, and so can be copied.
    pub(super) fn dense_alone(&mut self, array: &Array) -> Dense {
        array.as_dense().filter(|dense| dense.offset.is(0)).unwrap_or_else(|| self.written(array, array.ty))
    }

    /// Like [`Self::dense`], with the elements converted.
    pub(super) fn dense_as(&mut self, array: &Array, ty: ElementType) -> Dense {
        array.as_dense().filter(|_| array.ty == ty).unwrap_or_else(|| self.written(array, ty))
    }

    /// Memory that holds an array, and may be written. If the array is not needed again, it is its own.
    pub(super) fn private_copy(&mut self, array: &Array) -> Dense {
        let limit = |dense: &Dense| if self.code.is_known(dense.pointer.buffer) { 4 * SMALL } else { SMALL };
        match array.as_dense().filter(|dense| dense.offset.is(0)) {
            Some(dense) if array.count().is_none_or(|count| count > limit(&dense)) => self.duplicate(&dense),
            _ => self.written(array, array.ty),
        }
    }

    pub(super) fn duplicate(&mut self, dense: &Dense) -> Dense {
        let bytes = dense.bytes(&mut self.code);
        let buffer = self.code.temporary(&bytes);
        self.code.copy(buffer, dense.pointer.buffer, &bytes, true);
        Dense { pointer: self.code.pointer(buffer), ..dense.clone() }
    }

    fn written(&mut self, array: &Array, ty: ElementType) -> Dense {
        if let Source::Reshaped(operand) = array.source() {
            return self.written(&operand, ty).reshaped(&array.extents);
        }
        let target = if ty == array.ty { self.target(array) } else { self.allocate(ty, &array.extents) };
        self.write(std::slice::from_ref(array), &Span::whole(&array.extents), std::slice::from_ref(&target));
        target
    }
}
