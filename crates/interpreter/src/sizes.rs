//! Sizes that are known only at the call, and the checks on them.

use hlolift_ir::{ArrayShape, Axes, Dim, Error, Literal, Module, Result, Shape, SizeName, limits};

use crate::array::Array;
use crate::value::Value;

/// The sizes that the arguments give to the module's names.
#[derive(Default)]
pub struct Names(Vec<(SizeName, usize)>);

impl Names {
    /// Checks the arguments against the entry's parameters.
    pub fn bind(module: &Module, arguments: &[Literal]) -> Result<Self> {
        let entry = &module[module.entry()];
        let parameters = entry.parameters().iter().map(|&id| &entry[id]);
        let arrays: Vec<_> =
            parameters.flat_map(|it| it.shape.arrays().into_iter().map(|shape| (&it.origin, shape))).collect();
        if arrays.len() != arguments.len() {
            let (wanted, given) = (arrays.len(), arguments.len());
            return Err(Error::invalid(format!("the program takes {wanted} arguments, but got {given}")));
        }
        let names = module.size_names().into_iter();
        let names = names.filter_map(|(name, (array, axis))| Some((name, *arguments[array].sizes().get(axis)?)));
        let names = Self(names.collect());
        for ((origin, shape), argument) in arrays.into_iter().zip(arguments) {
            names.check_array(shape, &argument.into()).map_err(|error| origin.blame(error))?;
        }
        Ok(names)
    }

    /// The size that a written dimension stands for, unless it leaves that to the operands.
    pub fn resolve(&self, dim: Dim) -> Result<Option<usize>> {
        match dim {
            Dim::Named(name) if let Some(size) = self.size(name) => Ok(Some(size)),
            Dim::Named(name) => {
                let unbound = || Error::invalid(format!("no argument gives the size `{name}`"));
                let size = dim.formula().ok_or_else(unbound)?.substitute(&|name| self.size(name).map(Into::into));
                let size = size.ok_or_else(|| Error::limit(format!("the size `{name}` is too large")))?;
                at_least(&format!("the size `{name}`"), size.constant().ok_or_else(unbound)?, 0).map(Some)
            }
            _ => Ok(dim.fixed()),
        }
    }

    fn size(&self, name: SizeName) -> Option<usize> {
        self.0.iter().find(|(bound, _)| *bound == name).map(|&(_, size)| size)
    }

    /// The sizes of a shape that alone has to decide them.
    pub fn sizes(&self, shape: &ArrayShape) -> Result<Axes> {
        shape.dims.iter().map(|&dim| self.resolve(dim)?.ok_or_else(|| undecided(shape))).collect()
    }

    /// Checks that a value has the shape that its instruction declares.
    pub fn check(&self, shape: &Shape, value: &Value) -> Result<()> {
        match (shape, value) {
            (Shape::Array(shape), Value::Array(array)) => self.check_array(shape, array),
            (Shape::Tuple(shapes), Value::Tuple(values)) if shapes.len() == values.len() => {
                shapes.iter().zip(values.iter()).try_for_each(|(shape, value)| self.check(shape, value))
            }
            (Shape::Token, Value::Token) => Ok(()),
            _ => Err(Error::internal(format!("a value does not have the structure of {shape}"))),
        }
    }

    fn check_array(&self, shape: &ArrayShape, array: &Array) -> Result<()> {
        let misfit = |why: &str| format!("expected {shape}, but got {}{why}", array.shape());
        if shape.element != array.element || shape.rank() != array.rank() {
            return Err(Error::invalid(misfit("")));
        }
        for (&dim, &size) in shape.dims.iter().zip(&array.sizes) {
            match (dim, self.resolve(dim)?) {
                (Dim::Fixed(fixed), _) if size == fixed => {}
                (Dim::Fixed(_), _) => return Err(Error::invalid(misfit(""))),
                (Dim::Bounded(bound), _) if size > bound => return Err(Error::invalid(misfit(", over the bound"))),
                (_, Some(named)) if size != named => {
                    return Err(Error::invalid(misfit(&format!(", while {dim} is {named}"))));
                }
                _ if size > limits::DYNAMIC_SIZE => {
                    return Err(Error::limit(misfit(", which is too large for a dynamic size")));
                }
                _ => {}
            }
        }
        Ok(())
    }
}

pub fn undecided(shape: &ArrayShape) -> Error {
    Error::invalid(format!("nothing decides the sizes of {shape}"))
}

/// Checks that two lists of sizes agree; `what` names them in the plural.
pub fn agree(what: &str, first: &[usize], second: &[usize]) -> Result<()> {
    if first == second {
        return Ok(());
    }
    Err(Error::invalid(format!("{what} must agree, but they are {first:?} and {second:?}")))
}

/// Checks that arrays have the same sizes, and returns those.
pub fn common<'a>(arrays: &[&'a Array]) -> Result<&'a [usize]> {
    arrays.iter().try_for_each(|array| agree("the operands' sizes", &arrays[0].sizes, &array.sizes))?;
    Ok(&arrays[0].sizes)
}

/// Checks a run-time size, stride or count.
pub fn at_least(what: &str, value: i128, least: usize) -> Result<usize> {
    if value < least as i128 {
        return Err(Error::invalid(format!("{what} is {value}, but must be at least {least}")));
    }
    Ok(extent(what, value)? as usize)
}

/// Checks that a run-time number is small enough to compute sizes with.
pub fn extent(what: &str, value: i128) -> Result<i64> {
    if value.unsigned_abs() > limits::EXTENT as u128 {
        return Err(Error::limit(format!("{what} is {value}, which is too large")));
    }
    Ok(value as i64)
}

/// The elements of integer arrays, as sizes.
pub fn from_operands(operands: &[&Array]) -> Result<Axes> {
    operands.iter().flat_map(|array| array.iter()).map(|size| at_least("a size", size.integer(), 0)).collect()
}
