//! How much of a result is decided by rounding.

use crate::{Options, Program, Result, Tensor, TensorView};

impl Program {
    /// The interpreter's results in up to `runs` runs, in each of which arithmetic rounds a little otherwise. How far
    /// they lie apart is about how far any two right ways to compute the program do.
    ///
    /// A run is left out if its roundings make it fail, or keep a loop going several times as long.
    ///
    /// ```
    /// use hlolift::{Options, Program, TensorView};
    ///
    /// let text = "ENTRY main { x = f32[] parameter(0)  y = sqrt(x)  z = multiply(y, y)  ROOT error = subtract(z, x) }";
    /// let runs = Program::parse(text)?.run_with_other_roundings(&Options::new(), &[TensorView::scalar(&0.3_f32)], 8)?;
    /// assert!(runs.iter().all(|results| results[0].values::<f32>().unwrap()[0].abs() < 1e-6));
    /// assert!(runs.iter().any(|results| *results != runs[0]));
    /// # Ok::<(), hlolift::Error>(())
    /// ```
    pub fn run_with_other_roundings(
        self,
        options: &Options,
        arguments: &[TensorView],
        runs: usize,
    ) -> Result<Vec<Vec<Tensor>>> {
        self.interpret(options, arguments, |interpreted| interpreted.run_with_other_roundings(arguments, runs))
    }
}
