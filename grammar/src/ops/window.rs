//! Reductions, sorts and sliding windows.

use std::sync::Arc;

use hlolift_ir::{Op, Padding, Result, Window, WindowAxis};

use super::{Table, Written};
use crate::attributes::{Attributes, flag, number, numbers, one_axis};
use crate::cursor::Cursor;
use crate::suggest::suggest;

pub const OPS: Table = &[
    ("reduce", |op| {
        Ok(Op::Reduce { dimensions: op.required("dimensions", numbers)?, to_apply: op.computation("to_apply")? })
    }),
    ("reduce-window", |op| Ok(Op::ReduceWindow { window: window(op)?, to_apply: op.computation("to_apply")? })),
    ("select-and-scatter", |op| {
        let window = window(op)?;
        Ok(Op::SelectAndScatter { window, select: op.computation("select")?, scatter: op.computation("scatter")? })
    }),
    ("dynamic-reduce-window", |op| {
        Ok(Op::DynamicReduceWindow {
            base_dilations: dilations(op, "base_dilations")?,
            window_dilations: dilations(op, "window_dilations")?,
            to_apply: op.computation("to_apply")?,
        })
    }),
    ("dynamic-select-and-scatter", |op| {
        Ok(Op::DynamicSelectAndScatter { select: op.computation("select")?, scatter: op.computation("scatter")? })
    }),
    ("sort", |op| {
        Ok(Op::Sort {
            dimension: op.required("dimensions", one_axis)?,
            is_stable: op.or_default("is_stable", flag)?,
            to_apply: op.computation("to_apply")?,
        })
    }),
    ("topk", |op| {
        op.skip(&["is_stable"]);
        Ok(Op::TopK { k: op.required("k", number)?, largest: op.optional("largest", flag)?.unwrap_or(true) })
    }),
    ("scan", |op| {
        op.skip(&["is_associative"]);
        Ok(Op::Scan {
            dimension: op.required("dimensions", one_axis)?,
            num_carries: op.required("num_carries", number)?,
            is_reverse: op.or_default("is_reverse", flag)?,
            to_apply: op.computation("to_apply")?,
        })
    }),
];

fn dilations(op: &mut Written, key: &'static str) -> Result<Arc<[usize]>> {
    let rank = op.operand(0).map_or(0, |operand| operand.rank());
    Ok(op.optional(key, numbers)?.map_or_else(|| vec![1; rank].into(), |dilations| dilations[..].into()))
}

/// The `window` attribute, which XLA leaves out when it has no axes.
pub fn window(op: &mut Attributes) -> Result<Window> {
    Ok(op.optional("window", fields)?.unwrap_or_else(|| Window { axes: Arc::new([]), padding: Padding::Explicit }))
}

/// The name of a field of a window, what it holds for each axis, and how that is read.
type Field = (&'static str, &'static str, fn(&mut WindowAxis, &str) -> Option<()>);

const FIELDS: [Field; 6] = [
    ("size", "a size", |axis, text| text.parse().ok().map(|size| axis.size = size)),
    ("stride", "a stride", |axis, text| text.parse().ok().map(|stride| axis.stride = stride)),
    ("pad", "`same`, `valid`, or `low_high`", |axis, text| {
        let (low, high) = text.split_once('_')?;
        (axis.low, axis.high) = (low.parse().ok()?, high.parse().ok()?);
        Some(())
    }),
    ("lhs_dilate", "a dilation", |axis, text| text.parse().ok().map(|dilation| axis.base_dilation = dilation)),
    ("rhs_dilate", "a dilation", |axis, text| text.parse().ok().map(|dilation| axis.window_dilation = dilation)),
    ("rhs_reversal", "0 or 1", |axis, text| matches!(text, "0" | "1").then(|| axis.reversed = text == "1")),
];

const PLAIN_AXIS: WindowAxis =
    WindowAxis { size: 1, stride: 1, low: 0, high: 0, base_dilation: 1, window_dilation: 1, reversed: false };

/// `{size=3x3 stride=2x2 pad=0_1x0_1}`
fn fields(cursor: &mut Cursor) -> Result<Window> {
    let (mut axes, mut padding, mut seen) = (Vec::new(), Padding::Explicit, Vec::new());
    let text = cursor.rest();
    cursor.expect("{")?;
    while !cursor.eat("}") {
        let key = cursor.word();
        let Some(&(_, what, read)) = FIELDS.iter().find(|field| field.0 == key) else {
            return Err(suggest(cursor.misread(key, "a field of a window"), key, FIELDS.map(|field| field.0)));
        };
        if seen.contains(&key) {
            return Err(cursor.source.invalid(key, format!("`{key}` is written twice")));
        }
        seen.push(key);
        cursor.expect("=")?;
        match (key, cursor.word()) {
            ("pad", "same") => padding = Padding::Same,
            ("pad", "valid") => padding = Padding::Valid,
            (_, value) => {
                let rank = value.split('x').count();
                if axes.is_empty() {
                    axes.resize(rank, PLAIN_AXIS);
                }
                let read = axes.iter_mut().zip(value.split('x')).try_for_each(|(axis, text)| read(axis, text));
                read.ok_or_else(|| cursor.misread(value, &format!("{what} for each axis, joined by `x`")))?;
                if rank != axes.len() {
                    let message = format!("`{key}` has rank {rank}, but the window has rank {}", axes.len());
                    return Err(cursor.source.invalid(value, message));
                }
            }
        }
    }
    if !axes.is_empty() && !seen.contains(&"size") {
        return Err(cursor.source.invalid(text, "the window needs a `size`"));
    }
    Ok(Window { axes: axes.into(), padding })
}
