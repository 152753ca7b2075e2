//! `select-and-scatter`, the gradient of pooling.

use hlolift_ir::ElementType;

use super::Site;
use super::window::{Sliding, Taps, over_windows, window};
use crate::build::{Affine, Builder, Index, Indices, lanes_of};
use crate::cost::FEW_TAPS;
use crate::lower::array::{Array, Datum, Source};
use crate::lower::callee::Callee;
use crate::lower::dense::Dense;
use crate::lower::nest;
use crate::lower::scalar::{Element, Elements, kind};
use crate::schedule::{Span, Walk};
use crate::{Relation, Value};

struct Selection {
    operand: Array,
    source: Array,
    initial: Element,
    axes: Vec<Sliding>,
    select: Callee,
    scatter: Callee,
    /// The sizes of a window, if each can be written whole.
    disjoint: Option<Vec<Affine>>,
}

pub(super) fn select_and_scatter(code: &mut Builder, site: &Site, select: Callee, scatter: Callee) -> Datum {
    let arrays = site.arrays();
    let (operand, source, initial) = (arrays[0].clone(), arrays[1].clone(), arrays[2].at(code, &[]));
    let axes = window(code, site, &operand.extents, &arrays[3..]);
    for (axis, extent) in axes.iter().zip(&source.extents) {
        code.agree("the number of windows and the size of the source", &axis.output, extent);
    }
    let sizes: Vec<_> = axes.iter().map(|axis| axis.size.clone()).collect();
    let is_small = sizes
        .iter()
        .try_fold(1_i64, |taps, size| taps.checked_mul(size.as_constant()?))
        .is_some_and(|taps| taps <= FEW_TAPS);
    let is_disjoint = is_small && axes.iter().all(|axis| axis.base_dilation == 1 && !axis.may_overlap(code));
    let extents = operand.extents.clone();
    let selection =
        Selection { operand, source, initial, axes, select, scatter, disjoint: is_disjoint.then_some(sizes) };
    let source = Source::written(move |code, region, targets| selection.write(code, region, &targets[0]));
    site.result(code, &extents, source)
}

impl Selection {
    /// A region is cut only along axes on which the window is a single element.
    fn write(&self, code: &mut Builder, region: &[Span], target: &Dense) {
        let has_gaps = self.has_gaps(code);
        code.when(has_gaps, |code| Array::from(self.initial).transfer(code, region, target));

        let is_cut = |axis: usize| region[axis].extent != target.extents[axis];
        let span = |axis: usize| {
            if is_cut(axis) { region[axis].clone() } else { Span::new(0.into(), self.source.extents[axis].clone()) }
        };
        let windows: Vec<_> = (0..region.len()).map(span).collect();
        // Windows that overlap scatter in row-major order, which vectors keep only along the last axis.
        let ordered =
            (0..region.len()).filter(|&axis| self.axes[axis].may_overlap(code)).fold(0, |mask, axis| mask | 1 << axis);
        let last = windows.iter().rposition(|span| !span.extent.is(1)).unwrap_or(0);
        nest::each(
            code,
            &windows,
            Walk { scalar: ordered & !(1 << last), ordered, ..Walk::ONCE },
            &mut |code, index| {
                over_windows(code, &self.axes, index, &mut |code, index, taps| {
                    match &self.disjoint {
                        Some(sizes) if taps.are_whole() => self.write_window(code, sizes, index, taps, target),
                        Some(_) => {
                            self.clear_window(code, taps, target);
                            self.scatter_window(code, index, taps, target);
                        }
                        None => self.scatter_window(code, index, taps, target),
                    }
                    Elements::new()
                });
            },
        );
    }

    /// Whether some element is in no window that is written whole.
    fn has_gaps(&self, code: &mut Builder) -> Value {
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

    fn write_window(&self, code: &mut Builder, sizes: &[Affine], index: &[Index], taps: &Taps, target: &Dense) {
        let count = code.product_of(sizes).as_constant().expect("the window is static");
        let place = |tap: i64| {
            let tap = code.unflatten(&tap.into(), sizes);
            taps.input(code, &tap).0
        };
        let places: Vec<Indices> = (0..count).map(place).collect();
        let kind = kind(self.initial.ty).integer();
        let (mut best, mut chosen) = (self.operand.at(code, &places[0]), code.constant(kind, 0));
        for (tap, place) in (0..).zip(&places).skip(1) {
            let (candidate, tap) = (self.operand.at(code, place), code.constant(kind, tap));
            let keeps = self.select.apply(code, &[best, candidate])[0].re;
            (best, chosen) = (code.choose(keeps, best, candidate), code.select(keeps, chosen, tap));
        }
        let source = self.source.at(code, index);
        let scattered = self.scatter.apply(code, &[self.initial, source])[0];
        for (tap, place) in (0..).zip(&places) {
            let is_chosen = code.compare_with(Relation::Equal, chosen, tap);
            let element = code.choose(is_chosen, scattered, self.initial);
            code.note_work(4.0);
            target.store(code, place, element);
        }
    }

    /// A window that may be cut by an edge may also turn out to be whole, and then nothing has filled it.
    fn clear_window(&self, code: &mut Builder, taps: &Taps, target: &Dense) {
        nest::each(code, &taps.region, Walk::SERIAL, &mut |code, tap| {
            let place = taps.input(code, tap).0;
            target.store(code, &place, self.initial);
        });
    }

    /// Finds the chosen element of each window by vectors, and scatters to them one at a time.
    fn scatter_window(&self, code: &mut Builder, index: &[Index], taps: &Taps, target: &Dense) {
        let has_taps = code.are_non_negative(taps.region.iter().map(|span| &span.extent - 1));
        code.when(has_taps, |code| {
            let (first, is_element) = taps.input(code, &Span::origin(&taps.region));
            let base = target.place(code, &first);
            let chosen = self.choose(code, lanes_of(index), taps, (&first, is_element), target);
            let (source, places) = (self.source.at(code, index), code.index(chosen[1].re).plus(base));
            for lane in 0..lanes_of(index) {
                let (place, is_found) = (places.lane(lane).into(), code.extract(chosen[2].re, lane));
                code.when(is_found, |code| {
                    let arguments = [target.reload(code, &place), source.map(|it| code.extract(it, lane))];
                    let element = self.scatter.apply(code, &arguments)[0];
                    target.store_at(code, &place, element);
                });
            }
        });
    }

    /// The chosen element, how far it lies from the first tap, and whether there is one.
    fn choose(
        &self,
        code: &mut Builder,
        lanes: u8,
        taps: &Taps,
        (first, is_element): (&[Index], Value),
        target: &Dense,
    ) -> Elements {
        // Offsets as narrow as the elements fill half the registers. With dynamic sizes, the nest tests that they fit.
        let room = -code.product_of(target.extents.iter()) + i64::from(i32::MAX);
        let is_narrow = self.initial.ty.bytes() < 8 && code.holds(&room.into());
        let offset_type = if is_narrow { ElementType::S32 } else { ElementType::S64 };
        let has_holes = self.axes.iter().any(|axis| axis.base_dilation > 1);
        let initial =
            [self.operand.at(code, first), code.zero(offset_type), Element::real(ElementType::Pred, is_element)];
        let back = target.place(code, first).times(-1);
        let mut chosen = nest::fold(
            code,
            &taps.region,
            &initial[..2 + usize::from(has_holes)],
            lanes,
            None,
            &mut |code, tap, best| {
                let (at, is_element) = taps.input(code, tap);
                let offset = target.place(code, &at).plus(back.clone());
                let offset = Element::real(offset_type, code.index_value(&offset, kind(offset_type)));
                let candidate = [self.operand.at(code, &at), offset, Element::real(ElementType::Pred, is_element)];
                let mut keeps = self.select.apply(code, &[best[0], candidate[0]])[0].re;
                if has_holes {
                    let (is_hole, is_better) = (code.unary(crate::Unary::Not, is_element), code.and(keeps, best[2].re));
                    keeps = code.or(is_hole, is_better);
                }
                code.note_work(2.0);
                best.iter().zip(candidate).map(|(&best, candidate)| code.choose(keeps, best, candidate)).collect()
            },
        );
        chosen.extend((!has_holes).then_some(initial[2]));
        chosen
    }
}
