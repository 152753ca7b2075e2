//! Padding, as guards on the index. Nests split their loops where the guards change.

use hlolift_ir::{Dim, Op};

use super::Site;
use crate::Value;
use crate::build::{Affine, Builder, Extents, Hoist, Index, Indices, lanes_of};
use crate::lower::array::{Array, Datum, Source};
use crate::lower::scalar::Element;

struct PaddedAxis {
    low: Affine,
    /// How far apart the operand's elements lie.
    step: Affine,
    /// The distance from the first of them to just past the last.
    spread: Affine,
    /// Whether there is padding before the elements, and after them.
    has_edges: [bool; 2],
}

pub(super) fn pad(code: &mut Builder, site: &Site) -> Datum {
    let operand = site.array(0);
    let [lows, highs, interiors]: [Extents; 3] = match &site.instruction.op {
        Op::Pad(axes) => {
            [0, 1, 2].map(|field| axes.iter().map(|it| [it.low, it.high, it.interior as i64][field].into()).collect())
        }
        _ => [(2, "the padding", None), (3, "the padding", None), (4, "the interior padding", Some(0))]
            .map(|(number, what, least)| site.array(number).as_sizes(code, what, least)),
    };
    let axis = |(size, low, high, interior): (&Affine, Affine, Affine, Affine)| {
        let step = interior + 1;
        let spread = code.dilated("the padded size", size, &step);
        let has_edges = [&low, &high].map(|edge| !code.proves(&-edge));
        (&low + &spread + high, PaddedAxis { low, step, spread, has_edges })
    };
    let (extents, axes): (Extents, _) = itertools::izip!(&operand.extents, lows, highs, interiors).map(axis).unzip();
    let value = site.array(1).at(code, &[]);
    let source = padded(code, operand, value, axes);
    site.result(code, &extents, source)
}

/// `set-dimension-size`. An axis may grow up to its bound, with zeros.
pub(super) fn resize(code: &mut Builder, site: &Site, resized: usize) -> Datum {
    let (operand, size) = (site.array(0), site.array(1).as_sizes(code, "the size", Some(0)).remove(0));
    let most = match site.operand_dims(0)[resized] {
        Dim::Bounded(bound) => (bound as i64).into(),
        _ => operand.extents[resized].clone(),
    };
    code.require(&most - &size, "the size {} is more than the {} that the axis can hold", &[&size, &most]);
    let may_grow = !code.proves(&(&operand.extents[resized] - &size));
    let axis = |(axis, spread): (usize, &Affine)| PaddedAxis {
        low: 0.into(),
        step: 1.into(),
        spread: spread.clone(),
        has_edges: [false, may_grow && axis == resized],
    };
    let (axes, zero) = (operand.extents.iter().enumerate().map(axis).collect(), code.zero(operand.ty));
    let (mut extents, source) = (operand.extents.clone(), padded(code, operand, zero, axes));
    extents[resized] = size;
    site.result(code, &extents, source)
}

fn padded(code: &mut Builder, operand: &Array, value: Element, axes: Vec<PaddedAxis>) -> Source {
    let with_edges = axes.iter().filter(|axis| axis.has_edges.contains(&true));
    let has_elements = code.are_non_negative(with_edges.map(|axis| &axis.spread - 1));
    let operand = operand.clone();
    Source::formula(move |code, index| {
        let mut is_inside = code.boolean(true);
        let inner: Indices = axes.iter().zip(index).map(|(axis, it)| axis.locate(code, it, &mut is_inside)).collect();
        let element = match (code.bits(is_inside), code.bits(has_elements)) {
            (Some(0), _) | (_, Some(0)) => return value,
            (Some(_), _) | (_, Some(_)) => operand.at(code, &inner),
            // An empty operand has no element that is safe to load.
            (None, None) => {
                let parts = code.either(has_elements, Hoist::Arithmetic, |code, has_elements| {
                    let element = if has_elements { operand.at(code, &inner) } else { value };
                    element.parts().map(|part| code.splat(part, lanes_of(index))).collect()
                });
                Element::like(&[value], &parts)[0]
            }
        };
        code.choose(is_inside, element, value)
    })
}

impl PaddedAxis {
    /// The nearest index of the operand. Narrows `is_inside` to the lanes that are at it.
    fn locate(&self, code: &mut Builder, index: &Index, is_inside: &mut Value) -> Index {
        let mut place = index.plus(-&self.low);
        let last = &self.spread - 1;
        let [after_first, before_last] =
            [(self.has_edges[0], place.clone()), (self.has_edges[1], place.times(-1).plus(&last))]
                .map(|(has_edge, slack)| if has_edge { code.guard(&slack) } else { code.boolean(true) });
        if code.bits(before_last) != Some(1) {
            place = place.map(|lane| code.min(lane, &last));
        }
        if code.bits(after_first) != Some(1) {
            place = place.map(|lane| code.max(lane, &0.into()));
        }
        let is_between = code.and(after_first, before_last);
        *is_inside = code.and(*is_inside, is_between);
        let (inner, is_element) = code.undilate(&place, &self.step);
        *is_inside = code.and(*is_inside, is_element);
        inner
    }
}
