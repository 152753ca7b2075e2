//! QR factors with column pivoting.

use num_traits::{Float, One, Zero};

use super::eliminate;
use crate::columns::matrix_bytes;
use crate::vector::norm;
use crate::workspace::bytes;
use crate::{Bytes, Scalar, Size, Workspace};

/// The workspace of [`geqp3`].
pub fn geqp3_workspace<T: Scalar>(size: Size) -> Bytes {
    matrix_bytes::<T>([size, (size.0, 1)]) + bytes::<T::Part>([size.1; 2])
}

/// [`geqrf`](crate::geqrf), of the columns of `a` in the order that makes the diagonal of `R` descend.
///
/// Columns for which `order` is not zero come first, as they are. Then `order` is set to the columns, counted from 1.
pub fn geqp3<T: Scalar>(a: &mut [T], size: Size, order: &mut [i32], tau: &mut [T], mut workspace: Workspace) {
    let ((rows, columns), mut leading) = (size, 0);
    for j in 0..columns {
        if std::mem::replace(&mut order[j], j as i32 + 1) != 0 {
            order.swap(leading, j);
            leading += 1;
        }
    }
    let [mut matrix, v] = workspace.matrices([size, (rows, 1)]);
    matrix.load(|i, j| a[i * columns + order[j] as usize - 1]);
    // The norm of the rest of each column, and what it was when it was last summed.
    let [norms, summed] = workspace.take::<T::Part, 2>([columns; 2]);
    (0..columns).for_each(|j| norms[j] = norm(&matrix.column(j)[..rows]));
    summed.copy_from_slice(norms);
    for (j, tau) in tau.iter_mut().enumerate() {
        if j >= leading {
            let best = (j..columns).fold(j, |best, k| if norms[k] > norms[best] { k } else { best });
            matrix.swap_columns(j, best);
            order.swap(j, best);
            (norms[best], summed[best]) = (norms[j], summed[j]);
        }
        *tau = eliminate(&mut matrix, j, v.data);
        for k in j + 1..columns {
            if norms[k].is_zero() {
                continue;
            }
            let share = matrix[(j, k)].modulus() / norms[k];
            let left = (T::Part::one() - share * share).max(Zero::zero());
            // Subtraction loses digits, so the norm is summed again before it has lost half.
            if left * (norms[k] / summed[k]).powi(2) > T::Part::epsilon().sqrt() {
                norms[k] *= left.sqrt();
            } else {
                norms[k] = norm(&matrix.column(k)[j + 1..rows]);
                summed[k] = norms[k];
            }
        }
    }
    matrix.store(a);
}
