//! What a program takes and gives, and the checks of a call against that.

use std::fmt;

use itertools::Itertools;

use crate::output::Memory;
use crate::{ArrayShape, Dim, Error, ErrorKind, Mismatch, Output, Result, TensorView, ir};

/// The arrays that a program takes and gives, with tuples flattened depth first and tokens left out.
///
/// ```
/// let program = hlolift::Program::parse("ENTRY main { x = f32[batch,8] parameter(0)  y = is-finite(x) }")?;
/// let signature = program.signature();
/// assert_eq!(signature.parameters()[0].name, "x");
/// assert_eq!(signature.to_string(), "(x: f32[batch,8]) -> (pred[batch,8])");
/// # Ok::<(), hlolift::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signature {
    parameters: Vec<Parameter>,
    results: Vec<ArrayShape>,
    aliases: Vec<ir::Alias>,
    /// The bytes of each result that is static.
    static_bytes: Vec<Option<usize>>,
    /// Each use of a named size but the first, as the place of the use and that of the first.
    repeats: Vec<[(usize, usize); 2]>,
}

/// One array that a program takes.
///
/// ```
/// let program = hlolift::Program::parse("ENTRY main { state = (f32[2], s32[]) parameter(0) }")?;
/// let second = program.signature().parameters()[1].clone();
/// assert_eq!(format!("{}: {}", second.name, second.shape), "state[1]: s32[]");
/// # Ok::<(), hlolift::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// The name of the `parameter` instruction. The arrays of a tuple `state` are `state[0]`, `state[1]`, ...
    pub name: String,
    /// Its type and sizes.
    pub shape: ArrayShape,
}

impl Parameter {
    /// The name without the number that JAX gives it: `mass` for `mass.1`.
    pub fn stem(&self) -> &str {
        stem(&self.name)
    }
}

pub(crate) fn stem(name: &str) -> &str {
    name.rsplit_once('.').filter(|(_, number)| number.parse::<u64>().is_ok()).map_or(name, |(stem, _)| stem)
}

impl Signature {
    pub(crate) fn of(module: &ir::Module) -> Self {
        let entry = &module[module.entry()];
        let mut parameters = Vec::new();
        for instruction in entry.parameters().iter().map(|&id| &entry[id]) {
            let (name, is_tuple) = (&instruction.origin.name, instruction.shape.as_tuple().is_some());
            parameters.extend(instruction.shape.arrays().into_iter().enumerate().map(|(number, shape)| Parameter {
                name: if is_tuple { format!("{name}[{number}]") } else { name.to_string() },
                shape: shape.clone(),
            }));
        }
        let names = module.size_names();
        let mut repeats = Vec::new();
        for (number, parameter) in parameters.iter().enumerate() {
            for (axis, dim) in parameter.shape.dims.iter().enumerate() {
                if let Some(name) = dim.plain_name()
                    && names[&name] != (number, axis)
                {
                    repeats.push([(number, axis), names[&name]]);
                }
            }
        }
        // The program itself checks a formula, and a name such as `?0` is one that a pass gave to a `?`.
        let is_shown = |name: ir::SizeName| !name.starts_with('?') || repeats.iter().any(|it| it[1] == names[&name]);
        let mut results = entry.result_shape().arrays().into_iter().cloned().collect_vec();
        for dim in parameters.iter_mut().map(|it| &mut it.shape).chain(&mut results).flat_map(|it| &mut it.dims) {
            if matches!(dim, Dim::Named(_)) && !dim.plain_name().is_some_and(is_shown) {
                *dim = Dim::Any;
            }
        }
        let static_bytes = results.iter().map(|shape| Some(shape.count()? * shape.element.bytes())).collect();
        let aliases = module.aliases.iter().copied().sorted_by_key(|alias| alias.parameter).collect();
        Self { parameters, aliases, static_bytes, results, repeats }
    }

    /// The arrays that it takes.
    pub fn parameters(&self) -> &[Parameter] {
        &self.parameters
    }

    /// The arrays that it gives.
    pub fn results(&self) -> &[ArrayShape] {
        &self.results
    }

    /// The results that take the place of [donated](crate::Options::donate) arguments.
    pub fn aliases(&self) -> &[ir::Alias] {
        &self.aliases
    }

    /// The bytes of a result, if it is static.
    #[inline]
    pub(crate) fn static_bytes(&self, result: usize) -> Option<usize> {
        self.static_bytes[result]
    }

    /// Generated code trusts arguments that pass.
    #[inline]
    pub(crate) fn check_arguments(&self, arguments: &[TensorView]) -> Result<()> {
        if arguments.len() != self.parameters.len() {
            return Err(miscount(ErrorKind::Argument, "takes", "argument", self.parameters.len(), arguments.len()));
        }
        for (number, (Parameter { shape, .. }, argument)) in self.parameters.iter().zip(arguments).enumerate() {
            if argument.is_in_output {
                self.check_donated(number)?;
                continue;
            }
            let mismatch = (shape.element != argument.element()).then_some(Mismatch::Element);
            if let Some(mismatch) = mismatch.or_else(|| misfit(&shape.dims, argument.sizes())) {
                return Err(self.refuse(number, argument, mismatch));
            }
            // No memory vouches for the other sizes of an empty array, and strides multiply them.
            if argument.bytes().is_empty() && !ir::limits::array_fits(shape.element, argument.sizes().iter().copied()) {
                return Err(Error::new(
                    ErrorKind::Limit,
                    format_args!("{} is {}, which is too large", self.describe(number), argument.shape()),
                ));
            }
        }
        let size = |(number, axis): (usize, usize)| arguments[number].sizes()[axis];
        match self.repeats.iter().find(|&&[repeat, first]| size(repeat) != size(first)) {
            None => Ok(()),
            Some(&[repeat, first]) => {
                let name = self.parameters[first.0].shape.dims[first.1];
                let [repeat, first] =
                    [repeat, first].map(|place| format!("{} in {}", size(place), self.describe(place.0)));
                Err(Error::new(
                    ErrorKind::Argument(Mismatch::Name),
                    format_args!("the size `{name}` is {first}, but {repeat}"),
                ))
            }
        }
    }

    /// Checks what can be checked before the call: the types, and the room for each static result.
    #[inline]
    pub(crate) fn check_outputs(&self, outputs: &[Output]) -> Result<()> {
        if outputs.len() != self.results.len() {
            return Err(miscount(ErrorKind::Output, "gives", "result", self.results.len(), outputs.len()));
        }
        for (number, (shape, output)) in self.results.iter().zip(outputs).enumerate() {
            let Memory::Slice(element, bytes) = &output.memory else { continue };
            let mismatch = (*element != shape.element).then_some(Mismatch::Element);
            let mismatch = mismatch.or_else(|| misfit(&shape.dims, output.expected.as_ref()?));
            let is_wrong_length = self.static_bytes(number).is_some_and(|needed| needed != bytes.len());
            if let Some(mismatch) = mismatch.or(is_wrong_length.then_some(Mismatch::Length)) {
                return Err(unfit_output(number, shape, output, mismatch));
            }
        }
        Ok(())
    }

    /// Checks the sizes that dynamic results turned out to have against those that the caller gave.
    #[inline]
    pub(crate) fn check_results(&self, outputs: &[Output]) -> Result<()> {
        for (number, output) in outputs.iter().enumerate() {
            if output.expected.as_ref().is_some_and(|expected| *expected != output.sizes) {
                return Err(unfit_output(
                    number,
                    ArrayShape::fixed(output.element(), &output.sizes),
                    output,
                    Mismatch::Size,
                ));
            }
        }
        Ok(())
    }

    /// Why an output has no room for the bytes of its result.
    #[cold]
    pub(crate) fn no_room(&self, number: usize, output: &Output, bytes: usize) -> Error {
        let shape = &self.results[number];
        match output.memory {
            Memory::Tensor(_) => Error::out_of_memory(bytes),
            Memory::Slice(..) => {
                let result = format!("{shape} with {} elements", bytes / shape.element.bytes());
                unfit_output(number, result, output, Mismatch::Length)
            }
        }
    }

    fn check_donated(&self, number: usize) -> Result<()> {
        // The aliases are in the order of their parameters.
        if self.aliases.binary_search_by_key(&number, |alias| alias.parameter).is_ok() {
            return Ok(());
        }
        let message = format!("{} is not donated, so it cannot be in an output", self.describe(number));
        Err(Error::new(ErrorKind::Argument(Mismatch::Layout), message))
    }

    fn describe(&self, number: usize) -> String {
        format!("argument {number} (`{}`)", self.parameters[number].name)
    }

    #[cold]
    fn refuse(&self, number: usize, argument: &TensorView, mismatch: Mismatch) -> Error {
        let (expected, given) = (&self.parameters[number].shape, argument.shape());
        let mut message = format!("{} must be {expected}, but it is {given}", self.describe(number));
        if given.dims.iter().any(|dim| dim.bound() > Some(ir::limits::DYNAMIC_SIZE)) && mismatch == Mismatch::Bound {
            message += &format!(", which is too large: a dynamic size is at most {}", ir::limits::DYNAMIC_SIZE);
        }
        Error::new(ErrorKind::Argument(mismatch), message)
    }
}

#[inline]
fn misfit(dims: &[Dim], sizes: &[usize]) -> Option<Mismatch> {
    if dims.len() != sizes.len() {
        return Some(Mismatch::Rank);
    }
    dims.iter().zip(sizes).find_map(|(&dim, &size)| match dim {
        Dim::Fixed(fixed) => (size != fixed).then_some(Mismatch::Size),
        _ => (size > ir::limits::DYNAMIC_SIZE || !dim.admits(size)).then_some(Mismatch::Bound),
    })
}

#[cold]
fn miscount(kind: fn(Mismatch) -> ErrorKind, verb: &str, noun: &str, expected: usize, given: usize) -> Error {
    let plural = if expected == 1 { "" } else { "s" };
    Error::new(
        kind(Mismatch::Count),
        format_args!("the program {verb} {expected} {noun}{plural}, but the call has {given}"),
    )
}

#[cold]
fn unfit_output(number: usize, result: impl fmt::Display, output: &Output, mismatch: Mismatch) -> Error {
    let given = match (&output.expected, &output.memory) {
        (Some(sizes), _) => ArrayShape::fixed(output.element(), sizes),
        (None, Memory::Slice(element, bytes)) => ArrayShape::fixed(*element, &[bytes.len() / element.bytes()]),
        (None, Memory::Tensor(tensor)) => tensor.shape(),
    };
    Error::new(ErrorKind::Output(mismatch), format_args!("result {number} is {result}, but its output is {given}"))
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parameters =
            self.parameters.iter().format_with(", ", |it, f| f(&format_args!("{}: {}", it.name, it.shape)));
        write!(f, "({parameters}) -> ({})", self.results.iter().format(", "))
    }
}
