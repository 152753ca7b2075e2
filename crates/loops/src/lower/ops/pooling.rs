//! `select-and-scatter`, the gradient of pooling.

use hlolift_ir::{ComputationId, ElementType};

use super::Site;
use super::window::{Sliding, Taps};
use crate::build::{Affine, Index, Indices, lanes_of};
use crate::lower::Lowerer;
use crate::lower::array::{Array, Datum, Source};
use crate::lower::dense::Dense;
use crate::lower::nest::{Span, Walk};
use crate::lower::scalar::{Element, Elements, kind};
use crate::{Relation, Value};

/// A window of up to this many taps that no other overlaps is written whole, by vectors.
const FEW_TAPS: i64 = 16;

struct Selection {
    operand: Array,
    source: Array,
    initial: Element,
    axes: Vec<Sliding>,
    select: ComputationId,
    scatter: ComputationId,
    /// The sizes of a window, if each can be written whole.
    disjoint: Option<Vec<Affine>>,
}

impl Lowerer {
    pub(super) fn select_and_scatter(&mut self, site: &Site, select: ComputationId, scatter: ComputationId) -> Datum {
        let arrays = site.arrays();
        let (operand, source, initial) = (arrays[0].clone(), arrays[1].clone(), self.at(&arrays[2], &[]));
        let axes = self.window(site, &operand.extents, &arrays[3..]);
        for (axis, extent) in axes.iter().zip(&source.extents) {
            self.agree("the number of windows and the size of the source", &axis.output, extent);
        }
        let sizes: Vec<_> = axes.iter().map(|axis| axis.size.clone()).collect();
        let is_small = sizes
            .iter()
            .try_fold(1_i64, |taps, size| taps.checked_mul(size.as_constant()?))
            .is_some_and(|taps| taps <= FEW_TAPS);
        let is_disjoint = is_small && axes.iter().all(|axis| axis.base_dilation == 1 && !axis.may_overlap(&self.code));
        let extents = operand.extents.clone();
        let selection =
            Selection { operand, source, initial, axes, select, scatter, disjoint: is_disjoint.then_some(sizes) };
        let source = Source::written(move |this, region, targets| selection.write(this, region, &targets[0]));
        self.result(site, &extents, source)
    }
}

impl Selection {
    /// A region is cut only along axes on which the window is a single element.
    fn write(&self, lower: &mut Lowerer, region: &[Span], target: &Dense) {
        let has_gaps = self.has_gaps(lower);
        lower.when(has_gaps, |this| this.transfer(&self.initial.into(), region, target));

        let is_cut = |axis: usize| region[axis].extent != target.extents[axis];
        let span = |axis: usize| {
            if is_cut(axis) { region[axis].clone() } else { Span::new(0.into(), self.source.extents[axis].clone()) }
        };
        let windows: Vec<_> = (0..region.len()).map(span).collect();
        // Windows that overlap scatter in row-major order, which vectors keep only along the last axis.
        let ordered = (0..region.len())
            .filter(|&axis| self.axes[axis].may_overlap(&lower.code))
            .fold(0, |mask, axis| mask | 1 << axis);
        let last = windows.iter().rposition(|span| !span.extent.is(1)).unwrap_or(0);
        lower.each(&windows, Walk { scalar: ordered & !(1 << last), ordered, ..Walk::ONCE }, &mut |this, index| {
            this.over_windows(&self.axes, index, &mut |this, index, taps| {
                match &self.disjoint {
                    Some(sizes) if taps.are_whole() => self.write_window(this, sizes, index, taps, target),
                    Some(_) => {
                        self.clear_window(this, taps, target);
                        self.scatter_window(this, index, taps, target);
                    }
                    None => self.scatter_window(this, index, taps, target),
                }
                Elements::new()
            });
        });
    }

    /// Whether some element is in no window that is written whole.
    fn has_gaps(&self, Lowerer { code, .. }: &mut Lowerer) -> Value {
        let mut has_gaps = code.boolean(self.disjoint.is_none());
        for axis in &self.axes {
            let covered = code.product(&axis.output, &axis.size);
            for (a, b) in [(&covered, &axis.spread), (&axis.stride, &axis.size), (&axis.low, &0.into())] {
                let is_equal = code.are_equal(a, b);
                let differs = code.unary(crate::Unary::Not, is_equal);
                has_gaps = code.or(has_gaps, differs);
            }
        }
        has_gaps
    }

    fn write_window(&self, lower: &mut Lowerer, sizes: &[Affine], index: &[Index], taps: &Taps, target: &Dense) {
        let count = lower.code.product_of(sizes).as_constant().expect("the window is static");
        let place = |tap: i64| {
            let tap = lower.code.unflatten(&tap.into(), sizes);
            taps.input(&mut lower.code, &tap).0
        };
        let places: Vec<Indices> = (0..count).map(place).collect();
        let kind = kind(self.initial.ty).integer();
        let (mut best, mut chosen) = (lower.at(&self.operand, &places[0]), lower.code.constant(kind, 0));
        for (tap, place) in (0..).zip(&places).skip(1) {
            let (candidate, tap) = (lower.at(&self.operand, place), lower.code.constant(kind, tap));
            let keeps = lower.apply(self.select, &[best, candidate])[0].re;
            (best, chosen) = (lower.code.choose(keeps, best, candidate), lower.code.select(keeps, chosen, tap));
        }
        let source = lower.at(&self.source, index);
        let scattered = lower.apply(self.scatter, &[self.initial, source])[0];
        for (tap, place) in (0..).zip(&places) {
            let is_chosen = lower.code.compare_with(Relation::Equal, chosen, tap);
            let element = lower.code.choose(is_chosen, scattered, self.initial);
            lower.code.note_work(4.0);
            target.store(&mut lower.code, place, element);
        }
    }

    /// A window that may be cut by an edge may also turn out to be whole, and then nothing has filled it.
    fn clear_window(&self, lower: &mut Lowerer, taps: &Taps, target: &Dense) {
        lower.each(&taps.region, Walk::SERIAL, &mut |this, tap| {
            let place = taps.input(&mut this.code, tap).0;
            target.store(&mut this.code, &place, self.initial);
        });
    }

    /// Finds the chosen element of each window by vectors, and scatters to them one at a time.
    fn scatter_window(&self, lower: &mut Lowerer, index: &[Index], taps: &Taps, target: &Dense) {
        let mut has_taps = lower.code.boolean(true);
        for span in &taps.region {
            let is_filled = lower.code.is_non_negative(&(&span.extent - 1));
            has_taps = lower.code.and(has_taps, is_filled);
        }
        lower.when(has_taps, |this| {
            let (first, is_element) = taps.input(&mut this.code, &Span::origin(&taps.region));
            let base = target.place(&mut this.code, &first);
            let chosen = self.choose(this, lanes_of(index), taps, (&first, is_element), target);
            let (source, places) = (this.at(&self.source, index), this.code.index(chosen[1].re).plus(base));
            for lane in 0..lanes_of(index) {
                let (place, is_found) = (places.lane(lane).into(), this.code.extract(chosen[2].re, lane));
                this.when(is_found, |this| {
                    let arguments =
                        [target.reload(&mut this.code, &place), source.map(|it| this.code.extract(it, lane))];
                    let element = this.apply(self.scatter, &arguments)[0];
                    target.store_at(&mut this.code, &place, element);
                });
            }
        });
    }

    /// The chosen element, how far it lies from the first tap, and whether there is one.
    fn choose(
        &self,
        lower: &mut Lowerer,
        lanes: u8,
        taps: &Taps,
        (first, is_element): (&[Index], Value),
        target: &Dense,
    ) -> Elements {
        // Offsets as narrow as the elements fill half the registers. With dynamic sizes, the nest tests that they fit.
        let room = -lower.code.product_of(target.extents.iter()) + i64::from(i32::MAX);
        let is_narrow = self.initial.ty.bytes() < 8 && lower.code.holds(&room.into());
        let offset_type = if is_narrow { ElementType::S32 } else { ElementType::S64 };
        let has_holes = self.axes.iter().any(|axis| axis.base_dilation > 1);
        let initial = [
            lower.at(&self.operand, first),
            lower.code.zero(offset_type),
            Element::real(ElementType::Pred, is_element),
        ];
        let back = target.place(&mut lower.code, first).times(-1);
        let mut chosen =
            lower.fold(&taps.region, &initial[..2 + usize::from(has_holes)], lanes, None, &mut |this, tap, best| {
                let (at, is_element) = taps.input(&mut this.code, tap);
                let offset = target.place(&mut this.code, &at).plus(back.clone());
                let offset = Element::real(offset_type, this.code.index_value(&offset, kind(offset_type)));
                let candidate = [this.at(&self.operand, &at), offset, Element::real(ElementType::Pred, is_element)];
                let mut keeps = this.apply(self.select, &[best[0], candidate[0]])[0].re;
                if has_holes {
                    let (is_hole, is_better) =
                        (this.code.unary(crate::Unary::Not, is_element), this.code.and(keeps, best[2].re));
                    keeps = this.code.or(is_hole, is_better);
                }
                this.code.note_work(2.0);
                best.iter().zip(candidate).map(|(&best, candidate)| this.code.choose(keeps, best, candidate)).collect()
            });
        chosen.extend((!has_holes).then_some(initial[2]));
        chosen
    }
}
