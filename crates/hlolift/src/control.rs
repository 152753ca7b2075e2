//! What a call gets besides its arrays.

use std::any::Any;
use std::sync::atomic::AtomicBool;

use hlolift_runtime::FloatMode;

use crate::devices::Device;

/// What one call gets besides its arrays: see [`Executable::run_with`](crate::Executable::run_with).
///
/// ```
/// use hlolift::{Control, Options, Output, Program};
///
/// let options = Options::new().custom_call("sensor", |call| {
///     call.result::<f32>(0)?[0] = *call.context::<f32>().ok_or("no reading")?;
///     Ok(())
/// });
/// let text = r#"ENTRY main { ROOT x = f32[] custom-call(), custom_call_target="sensor" }"#;
/// let (executable, mut x) = (Program::parse(text)?.compile(&options)?, 0.0_f32);
/// executable.run_with(&[], &mut [Output::scalar(&mut x)], Control::new().context(&21.5_f32))?;
/// assert_eq!(x, 21.5);
/// # Ok::<(), hlolift::Error>(())
/// ```
#[derive(Clone, Copy, Default)]
#[must_use]
pub struct Control<'a> {
    pub(crate) cancelled: Option<&'a AtomicBool>,
    pub(crate) context: Option<&'a (dyn Any + Sync)>,
    /// The mode for the host's functions, if the program runs in another.
    pub(crate) host_mode: Option<FloatMode>,
    /// Which device this is, inside a computation that several run.
    pub(crate) device: Option<Device<'a>>,
}

impl<'a> Control<'a> {
    /// No flag, and no context.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes a `while` loop stop with an error once the flag is set.
    pub fn cancelled(self, flag: &'a AtomicBool) -> Self {
        Self { cancelled: Some(flag), ..self }
    }

    /// Gives the host's functions a value, which they get from [`Call::context`](crate::Call::context).
    pub fn context(self, context: &'a (impl Any + Sync)) -> Self {
        Self { context: Some(context), ..self }
    }
}

impl std::fmt::Debug for Control<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Control").field("cancelled", &self.cancelled).finish_non_exhaustive()
    }
}
