//! A compiled program, and the ways to call it.

use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use hlolift_runtime::FloatMode;

use crate::assertions::Assertions;
use crate::interpreted::Interpreted;
use crate::native::Native;
use crate::output::Memory;
use crate::{Control, Output, Result, Signature, Tensor, TensorView, Warning};

/// A compiled program. Any number of threads may call it at once, and dropping it frees its code.
///
/// It keeps the scratch memory of each call for the next, so a repeated call allocates nothing.
///
/// ```
/// use hlolift::{Tensor, TensorView};
///
/// let square = hlolift::compile("ENTRY main { x = s32[] parameter(0)  y = multiply(x, x) }")?;
/// assert_eq!(square.signature().to_string(), "(x: s32[]) -> (s32[])");
/// assert!(square.warnings().is_empty() && square.scratch_bytes() < 1024);
/// std::thread::scope(|scope| {
///     for x in 0..4 {
///         let square = &square;
///         scope.spawn(move || assert_eq!(square.run(&[TensorView::scalar(&x)]).unwrap(), [Tensor::scalar(x * x)]));
///     }
/// });
/// # Ok::<(), hlolift::Error>(())
/// ```
#[derive(Debug)]
pub struct Executable {
    pub(crate) engine: Engine,
    pub(crate) signature: Signature,
    pub(crate) assertions: Option<Box<Assertions>>,
    pub(crate) warnings: Vec<Warning>,
    pub(crate) timings: Timings,
    pub(crate) memory_limit: usize,
    pub(crate) flushes_subnormals: bool,
}

#[derive(Debug)]
pub(crate) enum Engine {
    Native(Box<Native>),
    Interpreted(Box<Interpreted>),
}

/// One step of a compilation, or one kernel of a [profile](crate::Program::profile).
///
/// ```
/// let executable = hlolift::compile("ENTRY main { x = f32[] parameter(0) }")?;
/// let slowest = executable.phases().iter().max_by_key(|phase| phase.duration).unwrap();
/// println!("{} took {:?}", slowest.name, slowest.duration);
/// assert_eq!(executable.phases()[0].name, "parse");
/// # Ok::<(), hlolift::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Phase {
    /// `parse`, the name of a pass, `loops` or `codegen`; or the name of the kernel.
    pub name: String,
    /// How long it took, over all of its runs.
    pub duration: Duration,
}

impl Executable {
    /// What it takes and gives.
    pub fn signature(&self) -> &Signature {
        &self.signature
    }

    /// The program's [warnings](crate::Program::warnings).
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Where the time of its compilation went.
    pub fn phases(&self) -> &[Phase] {
        &self.timings.0
    }

    /// The most memory that a call takes besides its arguments and results: its values, the scratch of each of its
    /// threads, and the plans and workspace of products, sorts, FFTs and linear algebra.
    ///
    /// Dynamic sizes take more at the call, and the interpreter plans none.
    pub fn scratch_bytes(&self) -> usize {
        match &self.engine {
            Engine::Native(native) => native.scratch_bytes(),
            Engine::Interpreted(_) => 0,
        }
    }

    /// A [memory limit](crate::Options::memory_limit) under which any call succeeds: the scratch memory and the
    /// results. There is none if dynamic sizes decide it, or for the interpreter.
    ///
    /// ```
    /// use hlolift::{Options, Program, TensorView};
    ///
    /// let program = Program::parse("ENTRY main { x = f32[100] parameter(0)  y = fft(x), fft_type=RFFT, fft_length={100} }")?;
    /// let enough = program.clone().compile(&Options::new())?.memory_bytes().unwrap();
    /// program.compile(&Options::new().memory_limit(enough))?.run(&[TensorView::vector(&[1.0_f32; 100])])?;
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn memory_bytes(&self) -> Option<usize> {
        let Engine::Native(native) = &self.engine else { return None };
        let mut results = (0..self.signature.results().len()).map(|number| self.signature.static_bytes(number));
        let scratch = native.is_planned().then(|| native.scratch_bytes())?;
        results.try_fold(scratch, |sum, bytes| Some(sum.saturating_add(bytes?)))
    }

    /// Calls the program, and returns its results as new tensors.
    pub fn run(&self, arguments: &[TensorView]) -> Result<Vec<Tensor>> {
        let mut results = vec![Tensor::default(); self.signature.results().len()];
        self.run_into(arguments, &mut results.iter_mut().map(Output::tensor).collect::<Vec<_>>())?;
        Ok(results)
    }

    /// Calls the program, with one output for each of its results. After an error, the outputs hold
    /// nothing of use.
    #[inline]
    pub fn run_into(&self, arguments: &[TensorView], outputs: &mut [Output]) -> Result<()> {
        self.run_with(arguments, outputs, Control::new())
    }

    /// Like [`Executable::run_into`], but a `while` loop stops with an error once `cancelled` is set.
    ///
    /// ```
    /// use std::sync::atomic::{AtomicBool, Ordering};
    /// use hlolift::{ErrorKind, Output, TensorView};
    ///
    /// let endless = hlolift::compile(
    ///     "finite { x = f32[] parameter(0)  ROOT go = is-finite(x) }
    ///      step { x = f32[] parameter(0)  ROOT y = sine(x) }
    ///      ENTRY main { x = f32[] parameter(0)  ROOT y = while(x), condition=finite, body=step }",
    /// )?;
    /// let cancelled = AtomicBool::new(false);
    /// let outcome = std::thread::scope(|scope| {
    ///     scope.spawn(|| cancelled.store(true, Ordering::Relaxed));
    ///     endless.run_cancellable(&[TensorView::scalar(&1.0_f32)], &mut [Output::scalar(&mut 0.0_f32)], &cancelled)
    /// });
    /// assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled);
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn run_cancellable(
        &self,
        arguments: &[TensorView],
        outputs: &mut [Output],
        cancelled: &AtomicBool,
    ) -> Result<()> {
        self.run_with(arguments, outputs, Control::new().cancelled(cancelled))
    }

    /// Like [`Executable::run_into`], with a cancel flag or a context for the host's functions.
    pub fn run_with(&self, arguments: &[TensorView], outputs: &mut [Output], control: Control) -> Result<()> {
        let signature = &self.signature;
        signature.check_arguments(arguments).map_err(|error| match &self.assertions {
            Some(assertions) => assertions.explain(error, arguments),
            None => error,
        })?;
        signature.check_outputs(outputs)?;
        if arguments.iter().any(|argument| argument.has_odd_truths) {
            return self.call_on_copies(arguments, outputs, control);
        }
        let mut call = |control| {
            if self.memory_limit != usize::MAX {
                self.afford_results(outputs)?;
            }
            signature.place_donations(arguments, outputs, self.memory_limit)?;
            match &self.engine {
                Engine::Native(native) => native.call(signature, arguments, outputs, control),
                Engine::Interpreted(interpreted) => interpreted.call(signature, arguments, outputs, control),
            }
        };
        let host_mode = self.flushes_subnormals.then(FloatMode::current);
        let control = Control { host_mode, ..control };
        let outcome = match host_mode {
            Some(mode) => mode.flushing_subnormals().during(|| call(control)),
            None => call(control),
        };
        for (output, shape) in outputs.iter_mut().zip(signature.results()) {
            output.settle(outcome.is_ok().then_some(shape.element));
        }
        outcome.and_then(|()| signature.check_results(outputs))
    }

    /// Refuses a call at once if the static results that it would allocate leave no room under the limit.
    fn afford_results(&self, outputs: &[Output]) -> Result<()> {
        let tensors = outputs.iter().enumerate().filter(|(_, output)| matches!(output.memory, Memory::Tensor(_)));
        let bytes =
            tensors.filter_map(|(number, _)| self.signature.static_bytes(number)).fold(0, usize::saturating_add);
        match &self.engine {
            Engine::Native(native) => match bytes.saturating_add(native.arena_bytes) {
                needed if needed > self.memory_limit => Err(native.over_limit(needed, bytes)),
                _ => Ok(()),
            },
            Engine::Interpreted(interpreted) => interpreted.afford(bytes),
        }
    }

    /// Calls the program with each true `pred` as 1.
    #[cold]
    fn call_on_copies(&self, arguments: &[TensorView], outputs: &mut [Output], control: Control) -> Result<()> {
        let copy = |it: &TensorView| {
            it.has_odd_truths.then(|| Tensor::from_bytes(it.element(), it.sizes(), it.bytes())).transpose()
        };
        let copies: Vec<_> = arguments.iter().map(copy).collect::<Result<_>>()?;
        let views = arguments
            .iter()
            .zip(&copies)
            .map(|(given, copy)| copy.as_ref().map_or_else(|| given.clone(), Tensor::view));
        self.run_with(&views.collect::<Vec<_>>(), outputs, control)
    }
}

/// The phases of a compilation so far.
#[derive(Clone, Debug, Default)]
pub(crate) struct Timings(Vec<Phase>);

impl Timings {
    /// Adds the time since `start` to a phase, and returns the present time.
    pub fn record(&mut self, name: &str, start: Instant) -> Instant {
        let now = Instant::now();
        match self.0.iter_mut().find(|phase| phase.name == name) {
            Some(phase) => phase.duration += now - start,
            None => self.0.push(Phase { name: name.into(), duration: now - start }),
        }
        now
    }
}
