//! One form for the state of every loop.

use hlolift_ir::{Computation, Instruction, InstructionId as Id, Module, Op, Result, Shape};

use super::{element_shapes, parameter_shape, parts, rewrite_loops};
use crate::Pass;
use crate::simplifier::Simplifier;

/// Makes the state of each loop one flat tuple, which the caller and the body spell out element by
/// element. The other passes over loops, and the back end, then follow each array on its own.
///
/// ```text
/// (i, (x, y)) = (0, p)                 (i, x, y) = (0, p.0, p.1)
/// while i < n:                  =>     while i < n:
///   (i + 1, (y, x))                      (i + 1, y, x)
/// ```
#[derive(Clone, Copy, Debug)]
pub struct FlattenState;

impl Pass for FlattenState {
    fn name(&self) -> &str {
        "flatten-state"
    }

    fn summary(&self) -> &str {
        "makes the state of each loop one flat tuple"
    }

    fn run(&self, module: &mut Module) -> Result<bool> {
        rewrite_loops(
            module,
            |site| {
                let is_nested = element_shapes(&site.caller[site.id].shape).iter().any(|it| it.as_tuple().is_some());
                (is_nested || site.as_loop().is_none()).then_some(())
            },
            |s, (), old, operands| flatten_loop(s, old, operands[0]),
        )
    }
}

fn flatten_loop(s: &mut Simplifier<'_>, old: &Instruction, initial: Id) -> Result<Id> {
    let [condition, body] = parts(old);
    let call = |s: &mut Simplifier<'_>, callee: &Computation, state: Id| {
        let state = nest(s, state, parameter_shape(callee), &mut 0);
        s.splice(callee, &[state])
    };
    let condition = s.derive(condition, &flat_shape(parameter_shape(&s.module()[condition])), call)?;
    let body = s.derive(body, &flat_shape(parameter_shape(&s.module()[body])), |s, body, state| {
        let next = call(s, body, state)?;
        Ok(flatten(s, next))
    })?;
    let initial = flatten(s, initial);
    let last = s.emit(&Op::While { condition, body }, &[initial], &flat_shape(&old.shape));
    Ok(nest(s, last, &old.shape, &mut 0))
}

fn flat_shape(shape: &Shape) -> Shape {
    fn leaves(shape: &Shape) -> Vec<Shape> {
        shape.as_tuple().map_or_else(|| vec![shape.clone()], |elements| elements.iter().flat_map(leaves).collect())
    }
    Shape::tuple(leaves(shape))
}

fn flatten(s: &mut Simplifier<'_>, value: Id) -> Id {
    fn leaves(s: &mut Simplifier<'_>, value: Id) -> Vec<Id> {
        match s[value].shape {
            Shape::Tuple(_) => s.tuple_elements(value).into_iter().flat_map(|element| leaves(s, element)).collect(),
            _ => vec![value],
        }
    }
    let leaves = leaves(s, value);
    s.tuple(&leaves)
}

/// A value of the given shape, from the elements of `flat` that start at `next`.
fn nest(s: &mut Simplifier<'_>, flat: Id, shape: &Shape, next: &mut usize) -> Id {
    let Shape::Tuple(shapes) = shape else {
        *next += 1;
        return s.tuple_element(flat, *next - 1);
    };
    let elements: Vec<Id> = shapes.iter().map(|shape| nest(s, flat, shape, next)).collect();
    s.tuple(&elements)
}
