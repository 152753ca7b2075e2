//! An export's own words for arguments whose sizes disagree.
//!
//! The signature refuses two sizes of one name before the program runs, so the program's assertion of the same thing
//! is never reached. It is kept apart, to be asked for its message.

use std::collections::HashMap;

use crate::ir::{self, ArrayShape, Builder, ElementType, Instruction, Literal, Op, Operands, Target};
use crate::{Error, ErrorKind, Mismatch, TensorView};

/// The assertions of an entry that depend only on the sizes of its arguments.
#[derive(Debug)]
pub(crate) struct Assertions {
    /// It takes those sizes.
    module: ir::Module,
    /// The argument and the axis of each.
    places: Vec<(usize, usize)>,
}

impl Assertions {
    pub fn of(program: &ir::Module) -> Option<Self> {
        let entry = &program[program.entry()];
        let is_assertion =
            |it: &Instruction| matches!(&it.op, Op::CustomCall(call) if call.target == Target::Assertion);
        let count = entry.iter().rposition(|(_, it)| is_assertion(it))? + 1;
        let first_arrays = entry
            .parameters()
            .iter()
            .scan(0, |next, &id| Some((id, std::mem::replace(next, *next + entry[id].shape.arrays().len()))));
        let arguments: HashMap<_, _> = first_arrays.collect();

        let mut module = program.clone();
        let mut builder = Builder::new(&mut module, "assertions");
        let (mut values, mut places) = (HashMap::new(), Vec::new());
        for (id, instruction) in entry.iter().take(count) {
            let operands: Option<Operands> = instruction.operands.iter().map(|id| values.get(id).copied()).collect();
            let is_scalar = instruction.shape.arrays().iter().all(|array| array.rank() == 0);
            let value = match (&instruction.op, operands) {
                (&Op::GetDimensionSize { dimension }, _)
                    if let Some(&argument) = arguments.get(&instruction.operands[0]) =>
                {
                    let size = builder.parameter(places.len(), ArrayShape::scalar(ElementType::S64)).ok()?;
                    places.push((argument, dimension));
                    builder.add_shaped(Op::Convert, &[size], instruction.shape.clone()).ok()?
                }
                (Op::Parameter(_), _) => continue,
                (_, Some(operands)) if is_scalar => builder.copy(instruction, operands),
                _ => continue,
            };
            values.insert(id, value);
        }
        let root = builder.add(Op::Tuple, &[]).ok()?;
        let mut assertions = builder.finish(root).ok()?;
        assertions.remove_dead(is_assertion);
        let assertions = module.add(assertions);
        module.set_entry(assertions);
        module.remove_unreachable().ok()?;
        Some(Self { module, places })
    }

    /// Adds the message of the first assertion that fails to the signature's refusal of the arguments.
    #[cold]
    pub fn explain(&self, error: Error, arguments: &[TensorView]) -> Error {
        // The signature compares names last, so each argument has the right rank.
        if error.kind() != ErrorKind::Argument(Mismatch::Name) {
            return error;
        }
        let size = |&(argument, axis): &(usize, usize)| Literal::scalar(arguments[argument].sizes()[axis] as i64);
        match hlolift_interpreter::run(&self.module, &Vec::from_iter(self.places.iter().map(size))) {
            Ok(_) => error,
            Err(failure) => Error::new(error.kind(), format_args!("{}; {}", error.message(), failure.message)),
        }
    }
}
