//! Nests whose last axes are short, as those of pixels, points and small matrices are.
//!
//! Vectors along such an axis would be mostly empty. So a whole row is one iteration, and the lanes go across the rows.

use itertools::Itertools;

use super::{emit, schedule};
use crate::build::{Builder, Index, Indices, State};
use crate::cost::{LARGEST_ROW, MARGIN, SHORT_ROWS};
use crate::schedule::{Span, Walk};

/// A static region with few indices.
pub(in crate::lower) struct Rows<'a> {
    region: &'a [Span],
    pub count: i64,
}

impl<'a> Rows<'a> {
    pub fn of(region: &'a [Span]) -> Option<Self> {
        let count = region.iter().try_fold(1_i64, |count, span| count.checked_mul(span.extent.as_constant()?))?;
        (count <= SHORT_ROWS.0).then_some(Self { region, count })
    }

    /// Its indices, in row-major order.
    pub fn indices(&self) -> impl Iterator<Item = Indices> {
        let along = |span: &Span| {
            (0..span.extent.as_constant().unwrap_or(0)).map(|step| Index::from(&span.start + step)).collect_vec()
        };
        self.region.iter().map(along).multi_cartesian_product().map(Indices::from)
    }
}

/// Emits code for the indices of one row.
type RowBody<'a> = &'a mut dyn FnMut(&mut Builder, &[Indices]);

/// Emits `body` for each row of a region, in any order and perhaps twice.
///
/// A row takes in the axes from `least` on. It takes in more if that is quicker, but none before `most`.
pub(in crate::lower) fn in_rows(code: &mut Builder, region: &[Span], (most, least): (usize, usize), body: RowBody) {
    let mut sketch = |code: &mut Builder, axis: usize| {
        schedule(code, &region[..axis], Walk::FREE, 1, &mut State::new(), &mut by_row(&region[axis..], body))
    };
    let (Some(plain), count) = (sketch(code, least), |axis| Rows::of(&region[axis..]).map(|rows| rows.count as f64))
    else {
        return;
    };
    let longer = (most..least).find_map(|axis| Some((axis, count(axis)? / count(least)?)));
    let (axis, best) = if let Some((axis, length)) = longer
        && plain.levels.last().is_some_and(|last| last.trips <= length)
        && plain.trips() >= length * SHORT_ROWS.1
        && plain.size * length <= LARGEST_ROW
        && let Some(across) = sketch(code, axis).filter(|it| it.cost < MARGIN * plain.cost * length)
    {
        (axis, across)
    } else {
        (least, plain)
    };
    emit(code, best, &mut by_row(&region[axis..], body));
}

fn by_row<'a>(row: &[Span], body: RowBody<'a>) -> impl FnMut(&mut Builder, &[Index], &mut State) + use<'a> {
    let columns = Rows::of(row).expect("only short axes make rows").indices().collect_vec();
    move |code, index, _| {
        body(code, &columns.iter().map(|column| index.iter().chain(column).cloned().collect()).collect_vec())
    }
}
