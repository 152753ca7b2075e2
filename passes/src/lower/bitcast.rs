//! `bitcast`, the one op whose result depends on layouts.

use hlolift_ir::{Axes, BinaryOp, ElementType, Op, UnaryOp};

use crate::query::pick;
use crate::rewriter::{Size, Value, replace_each, volume};

pass! {
    /// Writes `bitcast` as a `transpose` to the order in memory, a `reshape`, and a `transpose` to the
    /// result's logical order. After it no instruction has a layout.
    ///
    /// ```text
    /// x = f32[2,3]{0,1} parameter(0)    =>    memory = f32[3,2] transpose(x), dimensions={1,0}
    /// y = f32[6]{0} bitcast(x)                y = f32[6] reshape(memory)
    /// ```
    pub ExpandBitcast, "expand-bitcast", "writes bitcast as transposes and reshapes, by its layouts",
    |module| replace_each(module, |_, it| matches!(it.op, Op::Bitcast { .. }), expand)
}

fn expand(node: Value) -> Option<Value> {
    let Op::Bitcast { operand_layout, result_layout } = node.op else { return None };
    let memory = node.operands[0].transpose(operand_layout.iter().rev().copied());
    let order: Axes = result_layout.iter().rev().copied().collect();
    Some(retype(memory, node.element())?.reshape(&pick(&node.sizes(), &order)).place_axes(&order))
}

/// The same bytes, in row-major order, as an array of any sizes and the given type.
fn retype(array: Value, element: ElementType) -> Option<Value> {
    let (graph, own, mut sizes) = (array.graph, array.element(), array.sizes());
    let (given, count) = volume(&sizes).map(|given| (given, given * own.bytes() / element.bytes()))?;
    Some(match own {
        _ if own == element => array,
        // `bitcast-convert` takes neither `pred` nor a complex number to another kind of type.
        ElementType::Pred => retype(array.convert(ElementType::U8), element)?,
        _ if own.is_complex() => {
            let column = array.reshape(&[given, Size::ONE]);
            retype(graph.concatenate(&[UnaryOp::Real, UnaryOp::Imag].map(|part| column.unary(part)), 1), element)?
        }
        _ if element.is_complex() => {
            let pairs = retype(array, element.real())?.reshape(&[count, 2.into()]);
            let parts = [Size::ZERO, Size::ONE].map(|column| pairs.block(&[Size::ZERO, column], &[count, Size::ONE]));
            graph.add(Op::Binary(BinaryOp::Complex), &parts)
        }
        _ if own.bytes() == element.bytes() => array.reinterpret(element),
        _ if own.bytes() < element.bytes() => {
            let parts = array.reshape(&[count, (element.bytes() / own.bytes()).into()]);
            graph.add_sized(Op::BitcastConvert, &[parts], element, &[count])
        }
        _ => {
            sizes.push((own.bytes() / element.bytes()).into());
            graph.add_sized(Op::BitcastConvert, &[array], element, &sizes)
        }
    })
}
