//! Conversions to and from the views of `ndarray`, without copies.

use ndarray::{ArrayView, ArrayViewD, ArrayViewMut, Dimension};

use crate::{Element, Error, ErrorKind, Mismatch, Output, Result, Tensor, TensorView};

/// The view must be contiguous and row-major.
///
/// ```
/// let executable = hlolift::compile("ENTRY main { x = s32[?,?] parameter(0)  y = transpose(x), dimensions={1,0} }")?;
/// let x = ndarray::array![[1, 2, 3], [4, 5, 6]];
/// assert_eq!(executable.run(&[x.view().try_into()?])?[0].as_ndarray::<i32>()?, x.t().into_dyn());
///
/// let mut y = ndarray::Array2::<i32>::zeros((3, 2));
/// executable.run_into(&[x.view().try_into()?], &mut [y.view_mut().try_into()?])?;
/// assert_eq!(y, x.t());
/// assert!(hlolift::TensorView::try_from(x.t()).is_err());
/// # Ok::<(), hlolift::Error>(())
/// ```
impl<'a, T: Element, D: Dimension> TryFrom<ArrayView<'a, T, D>> for TensorView<'a> {
    type Error = Error;

    fn try_from(view: ArrayView<'a, T, D>) -> Result<Self> {
        Self::new(view.shape(), view.to_slice().ok_or_else(not_row_major)?)
    }
}

/// The view must be contiguous and row-major, and have the sizes of the result.
impl<'a, T: Element, D: Dimension> TryFrom<ArrayViewMut<'a, T, D>> for Output<'a> {
    type Error = Error;

    fn try_from(view: ArrayViewMut<'a, T, D>) -> Result<Self> {
        let sizes = view.raw_dim();
        Self::shaped(sizes.slice(), view.into_slice().ok_or_else(not_row_major)?)
    }
}

impl Tensor {
    /// Borrows it as an `ndarray` view, whose elements must have type `T`.
    pub fn as_ndarray<T: Element>(&self) -> Result<ArrayViewD<'_, T>> {
        ArrayView::from_shape(self.sizes(), self.values()?).map_err(|error| Error::new(ErrorKind::Limit, error))
    }
}

fn not_row_major() -> Error {
    Error::new(
        ErrorKind::Tensor(Mismatch::Layout),
        "the view is not contiguous and row-major; `as_standard_layout` makes it so",
    )
}
