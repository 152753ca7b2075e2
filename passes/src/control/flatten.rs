//! One form for the state of every loop.

use hlolift_ir::Shape;
use itertools::Itertools;

use super::{Site, element_shapes, rewrite_loops, with_state};
use crate::rewriter::Value;

pass! {
    /// Makes the state of each loop one flat tuple, which the caller and the body spell out element by
    /// element. The other passes over loops, and the back end, then follow each array on its own.
    ///
    /// ```text
    /// (i, (x, y)) = (0, p)                 (i, x, y) = (0, p.0, p.1)
    /// while i < n:                  =>     while i < n:
    ///   (i + 1, (y, x))                      (i + 1, y, x)
    /// ```
    pub FlattenState, "flatten-state", "makes the state of each loop one flat tuple",
    |module| rewrite_loops(module, |site| is_nested(site).then_some(()), |(), node| flatten_loop(node))
}

fn is_nested(site: &Site) -> bool {
    element_shapes(&site.caller[site.id].shape).iter().any(|it| it.as_tuple().is_some()) || site.as_loop().is_none()
}

fn flatten_loop(node: Value) -> Value {
    let unpack = |flat, shape: &_| nest(flat, shape, &mut 0);
    with_state(node, flatten(node.operands[0]), flat_shape, unpack, |body, old, _| {
        flatten(old.graph.splice(body, &[old]))
    })
}

fn flat_shape(shape: &Shape) -> Shape {
    fn leaves(shape: &Shape) -> Vec<Shape> {
        shape.as_tuple().map_or_else(|| vec![shape.clone()], |elements| elements.iter().flat_map(leaves).collect())
    }
    Shape::tuple(leaves(shape))
}

fn flatten(value: Value) -> Value {
    fn leaves(value: Value) -> Vec<Value> {
        if let Shape::Tuple(_) = value.shape {
            value.elements().into_iter().flat_map(leaves).collect()
        } else {
            vec![value]
        }
    }
    value.graph.tuple(&leaves(value))
}

/// A value of the given shape, from the elements of `flat` that start at `next`.
fn nest<'r>(flat: Value<'r>, shape: &Shape, next: &mut usize) -> Value<'r> {
    match shape {
        Shape::Tuple(shapes) => flat.graph.tuple(&shapes.iter().map(|shape| nest(flat, shape, next)).collect_vec()),
        _ => flat.get(std::mem::replace(next, *next + 1)),
    }
}
