//! Calls through the reference interpreter.

use std::cell::Cell;

use hlolift_runtime::Shortage;
use itertools::Itertools;

use crate::custom_call::Registry;
use crate::source::Source;
use crate::stack::Stack;
use crate::{ArrayShape, Call, Control, Error, ErrorKind, Options, Output, Result, Signature, Tensor, TensorView, ir};

#[derive(Debug)]
pub(crate) struct Interpreted {
    module: ir::Module,
    source: Source,
    functions: Registry,
    memory_limit: usize,
    stack: Stack,
}

impl Interpreted {
    pub fn new(module: ir::Module, source: Source, options: &Options) -> Self {
        Self {
            stack: Stack::of(&module),
            module,
            source,
            functions: options.functions.clone(),
            memory_limit: options.settings.memory_limit,
        }
    }

    pub fn call(
        &self,
        signature: &Signature,
        arguments: &[TensorView],
        outputs: &mut [Output],
        control: Control,
    ) -> Result<()> {
        // The interpreter carries only the compiler's errors, so the host's own waits here.
        let host_error: Cell<Option<Error>> = Cell::new(None);
        let host = |call: &ir::CustomCall, operands: &[ir::Literal], shapes: &[&ArrayShape]| {
            self.custom_call(call, control, operands, shapes).map_err(|error| {
                host_error.set(Some(error));
                ir::Error::invalid("a custom call failed")
            })
        };
        let mut options = self.options();
        options.cancelled = control.cancelled;
        options.host = Some(&host);

        let mut arguments = self.copies(arguments)?;
        for &ir::Alias { parameter, result } in signature.aliases() {
            let shape = &signature.results()[result];
            let (sizes, bytes) = shape.sizes().zip(signature.static_bytes(result)).expect("an alias is static");
            let donated = outputs[result].room(bytes, &mut { usize::MAX }).expect("the argument is there");
            arguments[parameter] = ir::Literal::from_bytes(shape.element, &sizes, donated)?;
        }
        let results = self.stack.run(|| {
            let results = hlolift_interpreter::run_with(&self.module, &arguments, &options);
            results.map_err(|error| host_error.take().unwrap_or_else(|| self.source.error(error)))
        })?;
        // The interpreter has had room for the results twice.
        drop(arguments);
        for (number, (result, output)) in results.iter().zip(outputs).enumerate() {
            let bytes = result.bytes();
            let Some(room) = output.room(bytes.len(), &mut { usize::MAX }) else {
                return Err(signature.no_room(number, output, bytes.len()));
            };
            room.copy_from_slice(bytes);
            output.set_sizes(result.sizes());
        }
        Ok(())
    }

    pub fn run_with_other_roundings(&self, arguments: &[TensorView], runs: usize) -> Result<Vec<Vec<Tensor>>> {
        let runs = self.search(arguments, |module, arguments, options| {
            hlolift_interpreter::run_with_other_roundings(module, arguments, options, runs)
        })?;
        let tensor = |result: ir::Literal| Tensor::from_bytes(result.element(), result.sizes(), result.bytes());
        runs.into_iter().map(|results| results.into_iter().map(tensor).collect()).collect()
    }

    /// Runs one of the interpreter's functions that may call the program many times.
    pub fn search<T>(
        &self,
        arguments: &[TensorView],
        search: impl FnOnce(&ir::Module, &[ir::Literal], &hlolift_interpreter::Options) -> ir::Result<T>,
    ) -> Result<T> {
        let host = |call: &ir::CustomCall, operands: &[ir::Literal], shapes: &[&ArrayShape]| {
            self.custom_call(call, Control::new(), operands, shapes)
                .map_err(|error| ir::Error::invalid(error.message()))
        };
        let (arguments, mut options) = (self.copies(arguments)?, self.options());
        options.host = Some(&host);
        self.stack.run(|| search(&self.module, &arguments, &options).map_err(|error| self.source.error(error)))
    }

    fn options<'a>(&self) -> hlolift_interpreter::Options<'a> {
        let mut options = hlolift_interpreter::Options::default();
        options.memory_limit = Some(self.memory_limit).filter(|&limit| limit != usize::MAX);
        options
    }

    fn copies(&self, arguments: &[TensorView]) -> Result<Vec<ir::Literal>> {
        self.afford(arguments.iter().map(|argument| argument.bytes().len()).sum())?;
        Ok(arguments.iter().map(|it| ir::Literal::from_bytes(it.element(), it.sizes(), it.bytes())).try_collect()?)
    }

    /// Refuses a call that needs more than the limit.
    pub fn afford(&self, needed: usize) -> Result<()> {
        let shortage = Shortage::Limit { needed, limit: self.memory_limit };
        if needed > self.memory_limit { Err(Error::new(ErrorKind::OutOfMemory, shortage)) } else { Ok(()) }
    }

    fn custom_call(
        &self,
        call: &ir::CustomCall,
        control: Control,
        operands: &[ir::Literal],
        shapes: &[&ArrayShape],
    ) -> Result<Vec<ir::Literal>> {
        let sizes = shapes.iter().map(|shape| shape.sizes().expect("a custom call has static results")).collect_vec();
        let zeros = shapes.iter().zip(&sizes).map(|(shape, sizes)| Tensor::zeros(shape.element, sizes));
        let mut results: Vec<Tensor> = zeros.try_collect()?;
        let memory =
            results.iter_mut().zip(&sizes).map(|(result, sizes)| (result.element(), &sizes[..], result.bytes_mut()));
        self.functions.run(call, Call::new(call, control, operands.iter().map(TensorView::from), memory))?;
        Ok(results.iter().map(|result| result.view().to_literal()).collect())
    }
}
