//! QR factors, and products with their `Q`.

use std::ops::Range;

use super::eliminate;
use super::sequence::{self, NARROW, PANEL, Reflectors, panels};
use crate::columns::{Columns, matrix_bytes};
use crate::{Bytes, Scalar, Size, Workspace};

/// The bytes of a panel that stay in the second-level cache while it is factored.
const CACHED_BYTES: usize = 1 << 20;

/// The workspace of [`geqrf`].
pub fn geqrf_workspace<T: Scalar>(size: Size) -> Bytes {
    matrix_bytes::<T>([size]) + sequence::workspace::<T>(size.0.min(size.1), size)
}

/// Overwrites `a` with `R` on and above the diagonal, and the reflectors of `Q` below it.
pub fn geqrf<T: Scalar>(a: &mut [T], size: Size, tau: &mut [T], mut workspace: Workspace) {
    let [mut matrix] = workspace.matrices([size]);
    matrix.load(|i, j| a[i * size.1 + j]);
    factor(&mut matrix, tau, workspace);
    matrix.store(a);
}

/// [`geqrf`] in place, with the workspace of a [`sequence`].
pub(crate) fn factor<T: Scalar>(matrix: &mut Columns<T>, tau: &mut [T], mut workspace: Workspace) {
    let [v] = workspace.take([matrix.height]);
    factor_panels(matrix, 0..tau.len(), PANEL, tau, v, workspace);
}

fn factor_panels<T: Scalar>(
    matrix: &mut Columns<T>,
    steps: Range<usize>,
    width: usize,
    tau: &mut [T],
    v: &mut [T],
    mut workspace: Workspace,
) {
    for panel in panels(steps, width, true) {
        let (mut left, mut right) = matrix.split(panel.end);
        if width > NARROW && (left.rows - panel.start) * panel.len() * size_of::<T>() > CACHED_BYTES {
            factor_panels(&mut left, panel.clone(), NARROW, tau, v, workspace.nested());
        } else {
            panel.clone().for_each(|j| tau[j] = eliminate(&mut left, j, v));
        }
        Reflectors { vectors: &left, tau, offset: 0 }.apply_panel(panel, true, v, &mut right, workspace.nested());
    }
}

/// The workspace of [`orgqr`], for `count` reflectors.
pub fn orgqr_workspace<T: Scalar>(size: Size, count: usize) -> Bytes {
    matrix_bytes::<T>([(size.0, count), size]) + sequence::workspace::<T>(count, size)
}

/// Writes the first columns of the product of the reflectors in `a`, which has the same size as `q`.
pub fn orgqr<T: Scalar>(a: &[T], tau: &[T], q: &mut [T], size: Size, mut workspace: Workspace) {
    let [mut vectors, mut product] = workspace.matrices([(size.0, tau.len()), size]);
    vectors.load(|i, j| a[i * size.1 + j]);
    Reflectors { vectors: &vectors, tau, offset: 0 }.form(&mut product, workspace);
    product.store(q);
}

/// The workspace of [`ormqr`], for `count` reflectors.
pub fn ormqr_workspace<T: Scalar>(left: bool, count: usize, (rows, columns): Size) -> Bytes {
    orgqr_workspace::<T>(if left { (rows, columns) } else { (columns, rows) }, count)
}

/// Multiplies `c`, on the left or right, by the product of the reflectors in `a` or by its adjoint.
pub fn ormqr<T: Scalar>(
    [left, adjoint]: [bool; 2],
    (a, a_size): (&[T], Size),
    tau: &[T],
    (c, c_size): (&mut [T], Size),
    mut workspace: Workspace,
) {
    let (rows, columns) = if left { c_size } else { (c_size.1, c_size.0) };
    let [mut vectors, mut matrix] = workspace.matrices([(rows, tau.len()), (rows, columns)]);
    vectors.load(|i, j| a[i * a_size.1 + j]);
    // `c * Q` is the adjoint of `Q^H * c^H`.
    matrix.load(|i, j| if left { c[i * columns + j] } else { c[j * rows + i].conjugate() });
    Reflectors { vectors: &vectors, tau, offset: 0 }.apply(adjoint == left, &mut matrix, workspace);
    if left { matrix.store(c) } else { matrix.store_adjoint(c) }
}
