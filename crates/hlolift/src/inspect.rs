//! The values inside a call, as the interpreter finds them.

use std::fmt;

use hlolift_interpreter::Sighting;
use itertools::Itertools;

use crate::executable::Engine;
use crate::interpreted::Interpreted;
use crate::source::Source;
use crate::{Backend, Error, ErrorKind, Options, Program, Provenance, Result, Tensor, TensorView, ir};

/// One run of one instruction. It prints as where and when that was.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Observation {
    /// The instruction.
    pub origin: Provenance,
    /// Its op, such as `log`.
    pub opcode: &'static str,
    /// Each loop around it, from the outermost, with the number of its trip, from 0.
    pub trips: Vec<(Provenance, u64)>,
    /// Its flattened operands.
    pub operands: Vec<Tensor>,
    /// Its flattened results.
    pub results: Vec<Tensor>,
}

/// Where a NaN or an infinity is made. It prints as a report of a few lines.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fault {
    /// The instruction that makes it.
    pub observation: Observation,
    /// Which of its results has it.
    pub result: usize,
    /// The index there.
    pub index: Vec<usize>,
    /// The place there in row-major order, and whether that is also the place of what it is made from.
    place: (usize, bool),
}

impl Program {
    /// Finds the first instruction that makes a NaN or an infinity which reaches a result. One that a `select` throws away
    /// does not count. There is none if the results are finite, or only hand on what an argument or a constant holds.
    ///
    /// The interpreter runs the program as it is written, some dozens of times at the most, with its custom calls.
    ///
    /// ```
    /// use hlolift::{Options, Program, TensorView};
    ///
    /// let program = Program::parse("ENTRY main { x = f32[2] parameter(0)  y = log(x)  z = negate(y) }")?;
    /// let fault = program.find_nan(&Options::new(), &[TensorView::vector(&[1.0_f32, -1.0])])?.unwrap();
    /// assert_eq!((&*fault.observation.origin.name, &fault.index[..]), ("y", &[1][..]));
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn find_nan(self, options: &Options, arguments: &[TensorView]) -> Result<Option<Fault>> {
        let source = self.source.clone();
        let found = self.interpret(options, arguments, |it| it.search(arguments, hlolift_interpreter::first_fault))?;
        let fault = |(sighting, result, place): (Sighting, usize, usize)| {
            let sizes = sighting.results[result].sizes();
            let index = (1..=sizes.len())
                .map(|after| place / sizes[after..].iter().product::<usize>() % sizes[after - 1])
                .collect();
            let place = (place, sighting.instruction.op.is_elementwise());
            Ok(Fault { index, result, place, observation: Observation::new(sighting, &source)? })
        };
        found.map(fault).transpose()
    }

    /// Runs the program in the interpreter, and gives each run of the instructions that have one of some names: their own,
    /// or the end of the one that JAX gives them, such as `dropout/mul`.
    ///
    /// ```
    /// use hlolift::{Options, Program, TensorView};
    ///
    /// let program = Program::parse("ENTRY main { x = f32[] parameter(0)  y = add(x, x)  z = negate(y) }")?;
    /// let seen = program.watch(&Options::new(), &[TensorView::scalar(&2.0_f32)], &["y"])?;
    /// assert_eq!(seen[0].results[0].values::<f32>()?, [4.0]);
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn watch(
        self,
        options: &Options,
        arguments: &[TensorView],
        names: &[impl AsRef<str>],
    ) -> Result<Vec<Observation>> {
        let source = self.source.clone();
        let has = |instruction: &ir::Instruction, name: &str| {
            let is_end = |op_name: &str| {
                op_name.strip_suffix(name).is_some_and(|start| start.is_empty() || start.ends_with('/'))
            };
            let runs = !matches!(instruction.op, ir::Op::Parameter(_) | ir::Op::Tuple | ir::Op::GetTupleElement(_));
            runs && (*instruction.origin.name == *name
                || source.metadata(&instruction.origin).and_then(|it| it.op_name.as_deref()).is_some_and(is_end))
        };
        let instructions = || self.module.iter().flat_map(|(_, computation)| computation.iter());
        if let Some(name) = names.iter().map(AsRef::as_ref).find(|name| !instructions().any(|(_, it)| has(it, name))) {
            return Err(Error::new(
                ErrorKind::Invalid,
                format_args!("no instruction that computes something is named {name:?}"),
            ));
        }
        let wanted = |instruction: &ir::Instruction| names.iter().any(|name| has(instruction, name.as_ref()));
        let watch = |module: &_, arguments: &_, options: &hlolift_interpreter::Options| {
            hlolift_interpreter::watch(module, arguments, options, &wanted)
        };
        let seen = self.interpret(options, arguments, |it| it.search(arguments, watch))?;
        seen.into_iter().map(|sighting| Observation::new(sighting, &source)).collect()
    }

    pub(crate) fn interpret<T>(
        self,
        options: &Options,
        arguments: &[TensorView],
        run: impl FnOnce(&Interpreted) -> Result<T>,
    ) -> Result<T> {
        let executable = self.compile(&options.clone().backend(Backend::Interpreter))?;
        executable.signature.check_arguments(arguments)?;
        let Engine::Interpreted(interpreted) = &executable.engine else { unreachable!("that is the backend") };
        hlolift_runtime::FloatMode::flushing_if(options.flushes_subnormals, || run(interpreted))
    }
}

impl Observation {
    fn new(Sighting { instruction, trips, operands, results }: Sighting, source: &Source) -> Result<Self> {
        let tensors = |arrays: Vec<ir::Literal>| {
            arrays.iter().map(|it| Tensor::from_bytes(it.element(), it.sizes(), it.bytes())).try_collect()
        };
        let trips = trips.iter().map(|(origin, trip)| (source.provenance(origin), *trip)).collect();
        let (origin, opcode) = (source.provenance(&instruction.origin), instruction.op.opcode());
        Ok(Self { origin, opcode, trips, operands: tensors(operands)?, results: tensors(results)? })
    }
}

impl fmt::Display for Observation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.origin.fmt(f)?;
        self.trips.iter().rev().try_for_each(|(looped, trip)| write!(f, "\n  in trip {trip} of {looped}"))
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { observation, result, index, place: (place, is_elementwise) } = self;
        let element = |array: &Tensor| {
            let bytes =
                array.bytes().chunks(array.element().bytes()).nth(if array.sizes().is_empty() { 0 } else { *place });
            ir::Literal::from_bytes(array.element(), &[], bytes.unwrap_or_default()).map_err(|_| fmt::Error)
        };
        let result = &observation.results[*result];
        write!(
            f,
            "`{}` makes {} at {index:?} of {}\n  in {observation}",
            observation.opcode,
            element(result)?,
            result.shape()
        )?;
        observation.operands.iter().enumerate().try_for_each(|(number, operand)| {
            match *is_elementwise && (operand.sizes().is_empty() || operand.sizes() == result.sizes()) {
                true => write!(f, "\n  operand {number} there: {}", element(operand)?),
                false => write!(f, "\n  operand {number}: {}", operand.view().to_literal().shortened()),
            }
        })
    }
}
