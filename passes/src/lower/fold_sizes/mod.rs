//! Putting in the shapes whatever is known of sizes at compile time.

mod equations;
mod sized_shape;
mod static_op;

use hlolift_ir::{ComputationId, Dim, Module, Op, Result, Shape, SizeName, Target};
use itertools::{Itertools, izip};
use rustc_hash::FxHashMap;

use self::equations::{Equations, simplified};
use self::sized_shape::sized_dims;
use self::static_op::static_op;
use crate::query::{calls, instructions, is_dynamic_array, is_sized, map_dims};
use crate::rewriter::{Known, Rewriter, Value, rewrite_module};
use crate::simplify::Rules;

pass! {
    /// Replaces each sized op whose size operands are known by the plain op, and infers shapes anew from there on.
    ///
    /// ```text
    /// x = f32[?] parameter(0)                                   x = f32[?0] parameter(0)
    /// n = s32[] get-dimension-size(x), dimensions={0}
    /// sizes = s32[1] reshape(add(n, n))
    /// i = f32[?] dynamic-iota(sizes), iota_dimension=0    =>    i = f32[2*?0] iota(), iota_dimension=0
    /// y = add(i, concatenate(x, x))                             y = f32[2*?0] add(i, concatenate(x, x))
    /// ```
    ///
    /// Each `?` of an argument gets a name, and arithmetic on sizes is evaluated on the way, to numbers or to formulas
    /// in the names. So one sweep sees through any chain of sized ops, and sizes that are equal look equal to every later
    /// step. A loop or a branch gets a copy of its computations for the shapes and the sizes that it is given.
    pub FoldSizes, "fold-sizes", "turns arithmetic on sizes into shapes, and sized ops into plain ones",
    |module| {
        let has_sizes = |op: &Op| is_sized(op) || matches!(op, Op::GetDimensionSize { .. });
        let has_work = instructions(module).any(|(_, it)| has_sizes(&it.op) || is_dynamic_array(&it.shape));
        Ok(has_work && fold_sizes(module, &FxHashMap::default())?)
    }
}

/// Folds the sizes of a module in which some names have values, and says whether it changed.
pub(super) fn fold_sizes(module: &mut Module, names: &FxHashMap<SizeName, usize>) -> Result<bool> {
    let keeps_bounds = instructions(module).any(|(computation, it)| match it.op {
        Op::SetDimensionSize { dimension } => {
            computation[it.operands[0]].shape.as_array().is_some_and(|array| array.dims[dimension].fixed().is_none())
        }
        _ => false,
    });
    let entry = module.entry();
    rewrite_module(module, Rules::NONE, |rewriter| {
        let mut name = |dim| if dim == Dim::Any && names.is_empty() { Dim::Named(rewriter.unused_name()) } else { dim };
        let arguments =
            rewriter.computation(entry).parameter_shapes().map(|shape| (map_dims(shape, &mut name), None)).collect();
        let mut folder =
            Folder { rewriter, names, keeps_bounds, copies: FxHashMap::default(), equations: Equations::default() };
        Ok(folder.fold(entry, &arguments).is_some_and(|root| rewriter.replace(entry, root)))
    })
}

struct Folder<'r, 'a> {
    rewriter: &'r Rewriter<'r>,
    names: &'a FxHashMap<SizeName, usize>,
    /// Whether some axis may be set to a size up to its bound, which a static size would then be taken for.
    keeps_bounds: bool,
    copies: FxHashMap<(ComputationId, Arguments), ComputationId>,
    equations: Equations<'r>,
}

/// The shape of each argument of a computation, and what is known of its value.
type Arguments = Vec<(Shape, Option<Known>)>;

impl<'r> Folder<'r, '_> {
    /// The root of a computation for the given arguments, or for any if none is given, unless nothing in it changes.
    ///
    /// One that those sizes do not fit stays as it is too, since that is an error only for a call that reaches it.
    fn fold(&mut self, id: ComputationId, arguments: &Arguments) -> Option<Value<'r>> {
        let ((graph, old), is_entry, mut changed) =
            (self.rewriter.open(id), id == self.rewriter.module().entry(), false);
        let mut fits = true;
        let root = graph.splice_with(old, &[], |_, node| {
            let restate =
                |&operand| if is_entry && *node.op != Op::Convert { self.equations.restated(operand) } else { operand };
            let operands = node.operands.iter().map(restate).collect_vec();
            let (op, mut shape) = (self.specialised(node.op, &operands), node.shape.clone());
            if !self.names.is_empty() {
                shape = map_dims(&shape, &mut |dim| self.substitute(dim));
            }
            // A branch whose sizes turn out false is an error only for a call that takes it.
            let is_misfit = || self.names.is_empty() && graph.infer(&op, &operands, Some(&shape)).is_err();
            let op = if op != *node.op && is_misfit() { node.op.clone() } else { op };
            let value = match op {
                Op::Parameter(number) if let Some((argument, known)) = arguments.get(number) => {
                    graph.add_shaped(op, &[], sharpen(&shape, argument)).knowing(known.clone())
                }
                _ if let Some(value) = self.most_static(node, &op, operands.clone(), &shape) => value,
                _ if is_entry || !self.names.is_empty() => graph.add_shaped(op, &operands, shape),
                _ => {
                    fits = false;
                    graph.add_unchecked(op, &operands, shape)
                }
            };
            if is_entry && calls(value.op, Target::Assertion) {
                self.equations.learn(value.operands[0]);
            }
            changed |= value.op != node.op || value.shape != node.shape || operands != node.operands;
            Some(value)
        });
        (changed && fits).then_some(root)
    }

    /// An op with a copy of each of its computations for these operands, where that differs.
    fn specialised(&mut self, op: &Op, operands: &[Value<'r>]) -> Op {
        let (mut specialised, mut number) = (op.clone(), 0);
        specialised.remap_computations(|callee| {
            number += 1;
            let passed = match op {
                Op::While { .. } | Op::Call(_) => operands,
                Op::Conditional(_) => &operands[number..=number],
                _ => &[],
            };
            let known = |operand: &Value| match *op {
                Op::While { body, .. } => operand.known()?.invariant_in(&self.rewriter.module()[body]),
                _ => operand.known().cloned(),
            };
            let key = (callee, passed.iter().map(|operand| (operand.shape.clone(), known(operand))).collect());
            self.copies.get(&key).copied().unwrap_or_else(|| {
                let copy = self.fold(callee, &key.1).map_or(callee, |root| self.rewriter.add(root));
                *self.copies.entry(key).or_insert(copy)
            })
        });
        specialised
    }

    /// Adds an instruction, in place of `node`, in the most static form that it has, if its operands fit it.
    fn most_static(
        &self,
        node: Value<'r>,
        op: &Op,
        mut operands: Vec<Value<'r>>,
        declared: &Shape,
    ) -> Option<Value<'r>> {
        let graph = node.graph;
        if calls(op, Target::Assertion) && operands[0].known_literal().is_some_and(|it| it.integer(0) == Some(1)) {
            return Some(graph.tuple(&[]));
        }
        let may_be_plain = is_sized(op) && !(self.keeps_bounds && matches!(op, Op::SetDimensionSize { .. }));
        let value = may_be_plain.then(|| static_op(op, &operands, declared)).flatten().or_else(|| {
            let mut shape = graph.infer(op, &operands, Some(declared)).ok()?;
            if let Some(dims) = sized_dims(op, &operands) {
                let mut dims = dims.into_iter().cycle();
                shape = map_dims(&shape, &mut |dim| dims.next().filter(|_| dim == Dim::Any).unwrap_or(dim));
            }
            let shape = simplified(self.rewriter, op, shape);
            // A scalar may stand beside an array of open sizes, but XLA wants it broadcast beside a static one.
            if let Some(result) =
                shape.as_array().filter(|it| op.is_elementwise() && it.is_static() && shape != *node.shape)
            {
                let sizes = graph.declared_sizes(result).unwrap_or_default();
                operands.iter_mut().filter(|x| x.rank() == 0).for_each(|x| *x = x.fill(&sizes));
            }
            Some(graph.add_unchecked(op.clone(), &operands, shape))
        })?;
        // Each value is asked in its turn, so that no search has to go deep.
        let is_scalar = value.known().is_some() && value.shape.as_array().is_some_and(|it| it.rank() == 0);
        let may_fold = is_scalar && !matches!(value.op, Op::Constant(_));
        Some(may_fold.then(|| value.known_literal()).flatten().map_or(value, |literal| graph.constant(literal)))
    }

    fn substitute(&self, dim: Dim) -> Dim {
        let value = |name| self.names.get(&name).copied();
        match dim {
            Dim::Named(name) if let Some(size) = value(name) => Dim::Fixed(size),
            Dim::Named(_) if let Some(size) = dim.formula() => {
                size.substitute(&|name| value(name).map(Into::into)).map_or(Dim::Any, Dim::from)
            }
            _ => dim,
        }
    }
}

/// The shape of a parameter, with what its argument adds. What it claims itself stays, to be checked.
fn sharpen(parameter: &Shape, argument: &Shape) -> Shape {
    let sharper = |(&own, &given): (&Dim, &Dim)| match (own, given) {
        (Dim::Any, _) | (Dim::Bounded(_), Dim::Fixed(_) | Dim::Bounded(_)) => own.unify(given).unwrap_or(own),
        _ => own,
    };
    match (parameter, argument) {
        _ if parameter == argument => parameter.clone(),
        (Shape::Array(own), Shape::Array(given)) => {
            hlolift_ir::ArrayShape::new(own.element, izip!(&own.dims, &given.dims).map(sharper)).into()
        }
        (Shape::Tuple(own), Shape::Tuple(given)) => {
            Shape::tuple(izip!(own.iter(), given.iter()).map(|(own, given)| sharpen(own, given)))
        }
        _ => parameter.clone(),
    }
}
