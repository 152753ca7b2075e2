//! Arguments that a call updates in place.
//!
//! Generated code finds a donated argument in the memory of the result that takes its place. Either the caller has it
//! there already, or it is copied there first.

use crate::output::Memory;
use crate::{Error, ErrorKind, Mismatch, Output, Result, Signature, TensorView, ir};

impl Signature {
    /// Puts each donated argument into its output. The arguments and the outputs have been checked.
    pub(crate) fn place_donations(&self, arguments: &[TensorView], outputs: &mut [Output], limit: usize) -> Result<()> {
        let mut allowance = limit;
        for &ir::Alias { parameter, result } in self.aliases() {
            let (argument, output, shape) = (&arguments[parameter], &mut outputs[result], &self.results()[result]);
            if !argument.is_in_output {
                match output.room(argument.bytes().len(), &mut allowance) {
                    Some(room) => room.copy_from_slice(argument.bytes()),
                    None => return Err(self.no_room(result, output, argument.bytes().len())),
                }
            } else if let Memory::Tensor(tensor) = &output.memory
                && tensor.shape() != *shape
            {
                let message =
                    format!("argument {parameter} must be {shape}, but output {result} holds {}", tensor.shape());
                return Err(Error::new(ErrorKind::Argument(Mismatch::Size), message));
            }
        }
        Ok(())
    }
}
