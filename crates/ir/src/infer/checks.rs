//! The checks that many rules share.

use itertools::Itertools;
use smallvec::SmallVec;

use super::Inference;
use super::declared::can_match;
use crate::{ArrayShape, Computation, ComputationId, Dim, Dims, ElementType, Error, Result, Shape, limits};

pub(super) type Arrays<'a> = SmallVec<[&'a ArrayShape; 4]>;

impl<'a> Inference<'a> {
    /// Exactly `N` operands.
    pub(super) fn shapes<const N: usize>(&self) -> Result<[&'a Shape; N]> {
        let plural = if N == 1 { "" } else { "s" };
        self.operands.try_into().map_err(|_| invalid!("takes {N} operand{plural}, not {}", self.operands.len()))
    }

    /// Exactly `N` operands, all arrays.
    pub(super) fn arrays<const N: usize>(&self) -> Result<[&'a ArrayShape; N]> {
        let shapes = self.shapes::<N>()?;
        shapes.iter().try_for_each(|shape| array(shape).map(drop))?;
        Ok(shapes.map(|shape| shape.as_array().expect("each is an array")))
    }

    /// At least `least` operands, all arrays.
    pub(super) fn many_arrays(&self, least: usize) -> Result<Arrays<'a>> {
        ensure!(self.operands.len() >= least, "takes {least} or more operands, not {}", self.operands.len());
        self.operands.iter().map(|shape| array(shape)).collect()
    }

    /// The declared shape, of an op that cannot do without.
    pub(super) fn declared(&self) -> Result<&'a Shape> {
        self.declared.ok_or_else(|| {
            invalid!("needs a result shape, since its operands do not decide one")
                .with_help(format!("write the shape before the opcode, as in `f32[2,3] {}(...)`", self.op.opcode()))
        })
    }

    /// Like [`Self::declared`], of an op that gives an array.
    pub(super) fn declared_array(&self) -> Result<&'a ArrayShape> {
        let shape = self.declared()?;
        let array = shape.as_array().ok_or_else(|| invalid!("gives an array, not {shape}"))?;
        array_within_limits(array)?;
        Ok(array)
    }

    /// The element type of the declared shape, if that is an array.
    pub(super) fn declared_element(&self) -> Option<ElementType> {
        Some(self.declared?.as_array()?.element)
    }

    /// A called computation, which must take arguments of the given shapes. `role` is its attribute.
    pub(super) fn callee(&self, role: &str, id: ComputationId, arguments: &[&Shape]) -> Result<&'a Computation> {
        let callee =
            self.module.get(id).ok_or_else(|| invalid!("has a {role} computation that is not in the module"))?;
        let parameters = callee.parameter_shapes();
        ensure!(
            parameters.len() == arguments.len() && parameters.clone().zip(arguments).all(|(a, b)| can_match(a, b)),
            "needs its {role} computation to take ({}), but `{}` takes ({})",
            arguments.iter().format(", "),
            callee.name,
            parameters.format(", ")
        );
        Ok(callee)
    }

    /// Like [`Self::callee`], for arguments that are scalars of the given types.
    pub(super) fn scalar_callee(
        &self,
        role: &str,
        id: ComputationId,
        elements: impl IntoIterator<Item = ElementType>,
    ) -> Result<&'a Computation> {
        let scalars: SmallVec<[Shape; 4]> = elements.into_iter().map(scalar).collect();
        self.callee(role, id, &scalars.iter().collect::<SmallVec<[_; 4]>>())
    }

    /// Checks a computation that combines two sets of scalars, one from each array, into one.
    pub(super) fn reducer(&self, role: &str, id: ComputationId, arrays: &[&ArrayShape]) -> Result<()> {
        let elements = arrays.iter().map(|array| array.element);
        let reducer = self.scalar_callee(role, id, elements.clone().chain(elements.clone()))?;
        returns(role, reducer, &one_or_tuple(elements.map(ArrayShape::scalar)))
    }
}

pub(super) fn returns(role: &str, callee: &Computation, expected: &Shape) -> Result<()> {
    let (name, result) = (&callee.name, callee.result_shape());
    ensure!(
        can_match(result, expected),
        "needs its {role} computation to return {expected}, but `{name}` returns {result}"
    );
    Ok(())
}

pub(super) fn array(shape: &Shape) -> Result<&ArrayShape> {
    shape.as_array().ok_or_else(|| invalid!("takes arrays, not {shape}"))
}

pub(super) fn scalar(element: ElementType) -> Shape {
    ArrayShape::scalar(element).into()
}

/// The result of a variadic op: a tuple, unless there is one array.
pub(super) fn one_or_tuple(arrays: impl Iterator<Item = ArrayShape>) -> Shape {
    arrays.map(Shape::Array).exactly_one().unwrap_or_else(Shape::tuple)
}

/// The result of a variadic op that gives the same sizes for each of its inputs.
pub(super) fn each_with_dims(inputs: &[&ArrayShape], dims: &Dims) -> Shape {
    one_or_tuple(inputs.iter().map(|input| ArrayShape { element: input.element, dims: dims.clone() }))
}

pub(super) fn same_element(a: &ArrayShape, b: &ArrayShape) -> Result<()> {
    if a.element != b.element {
        return Err(invalid!("takes operands of one element type, not {a} and {b}")
            .with_help("types never convert implicitly: use `convert`"));
    }
    Ok(())
}

/// What is known of two lists of sizes that must be equal, or `None` if they never are.
pub(super) fn unify(a: &[Dim], b: &[Dim]) -> Option<Dims> {
    (a.len() == b.len()).then(|| a.iter().zip(b).map(|(a, b)| a.unify(*b)).collect())?
}

/// The sizes that one or more arrays must share.
pub(super) fn common_dims(arrays: &[&ArrayShape]) -> Result<Dims> {
    let first = arrays[0];
    arrays[1..].iter().try_fold(first.dims.clone(), |dims, next| {
        unify(&dims, &next.dims).ok_or_else(|| invalid!("takes operands of equal sizes, not {first} and {next}"))
    })
}

/// Checks that an operand can have the shape that the others call for.
pub(super) fn operand_is(role: &str, operand: &ArrayShape, expected: &ArrayShape) -> Result<()> {
    let fits = operand.element == expected.element && unify(&operand.dims, &expected.dims).is_some();
    ensure!(fits, "needs {role} to be {expected}, not {operand}");
    Ok(())
}

/// Checks that an attribute has one entry for each axis of an array.
pub(super) fn one_per_axis(attribute: &str, entries: usize, array: &ArrayShape) -> Result<()> {
    let rank = array.rank();
    ensure!(
        entries == rank,
        "needs one entry of {attribute} for each axis, but has {entries} for {array} of rank {rank}"
    );
    Ok(())
}

/// The size of an axis that an attribute names.
pub(super) fn axis(attribute: &str, axis: usize, array: &ArrayShape) -> Result<Dim> {
    let out_of_range = || invalid!("has axis {axis} in {attribute}, which is out of range for {array}");
    array.dims.get(axis).copied().ok_or_else(out_of_range)
}

/// Checks that an attribute lists axes below `rank`, none twice.
pub(super) fn distinct_axes<'a>(attribute: &str, axes: impl IntoIterator<Item = &'a usize>, rank: usize) -> Result<()> {
    let mut seen: SmallVec<[bool; 16]> = smallvec::smallvec![false; rank];
    for &axis in axes {
        ensure!(axis < rank, "has axis {axis} in {attribute}, which is out of range for rank {rank}");
        ensure!(!std::mem::replace(&mut seen[axis], true), "has axis {axis} twice in {attribute}");
    }
    Ok(())
}

/// Checks that an attribute lists each axis of an array once.
pub(super) fn permutation(attribute: &str, axes: &[usize], array: &ArrayShape) -> Result<()> {
    one_per_axis(attribute, axes.len(), array)?;
    distinct_axes(attribute, axes, array.rank())
}

/// The sizes of the axes that are in none of the lists.
pub(super) fn dims_without<'a>(array: &'a ArrayShape, lists: &'a [&[usize]]) -> impl Iterator<Item = Dim> {
    array.dims.iter().enumerate().filter(|(axis, _)| !lists.iter().any(|list| list.contains(axis))).map(|(_, &dim)| dim)
}

pub(super) fn is_static(array: &ArrayShape) -> Result<()> {
    if array.is_static() { Ok(()) } else { Err(no_dynamic_size(array)) }
}

pub(super) fn no_dynamic_size(array: &ArrayShape) -> Error {
    Error::unsupported(format!("cannot take the dynamic size in {array}"))
}

/// Checks a stride, a dilation, a window size or the like.
pub(super) fn positive_extent(attribute: &str, value: usize) -> Result<()> {
    ensure!(value >= 1, "has a {attribute} of 0, which must be at least 1");
    extent(attribute, value as i128)
}

/// Checks that arithmetic on a padding or the like cannot overflow.
pub(super) fn extent(attribute: &str, value: i128) -> Result<()> {
    if value.unsigned_abs() > limits::EXTENT as u128 {
        return Err(Error::limit(format!(
            "has a {attribute} of {value}, which is too large: the limit is {}",
            limits::EXTENT
        )));
    }
    Ok(())
}

pub(super) fn within_limits(shape: &Shape) -> Result<()> {
    fn walk(shape: &Shape, depth: usize, leaves: &mut usize) -> Result<()> {
        let Shape::Tuple(elements) = shape else { return shape.as_array().map_or(Ok(()), array_within_limits) };
        *leaves += elements.len();
        if depth == limits::TUPLE_DEPTH {
            return Err(Error::limit(format!("nests tuples too deeply: the limit is {}", limits::TUPLE_DEPTH)));
        }
        if *leaves > limits::TUPLE_LEAVES {
            let limit = limits::TUPLE_LEAVES;
            return Err(Error::limit(format!("gives a tuple that is too large: the limit is {limit} values")));
        }
        elements.iter().try_for_each(|element| walk(element, depth + 1, leaves))
    }
    walk(shape, 0, &mut 0)
}

pub(super) fn rank_within_limit(rank: usize) -> Result<()> {
    if rank > limits::RANK {
        return Err(Error::limit(format!("gives a rank of {rank}, which is too large: the limit is {}", limits::RANK)));
    }
    Ok(())
}

fn array_within_limits(array: &ArrayShape) -> Result<()> {
    rank_within_limit(array.rank())?;
    if !limits::array_fits(array.element, array.dims.iter().filter_map(|dim| dim.fixed())) {
        return Err(Error::limit(format!(
            "gives {array}, which is too large: the limit is {} bytes",
            limits::ARRAY_BYTES
        )));
    }
    Ok(())
}
