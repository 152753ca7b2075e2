//! Matrix products and convolutions of `f32` and `f64`, for operands with any strides; and products of bytes.
//!
//! Both come down to one kernel, which keeps a tile of the result in registers. The left operand is
//! always read in place, by strides for a product and through tables of offsets for a convolution. The
//! right operand is packed a panel at a time, where that pays, by the task that uses it.
//!
//! The order in which each result is summed depends on the shapes, the strides and the [`Cpu`] level,
//! and never on how the work is shared between threads.

mod bytes;
mod convolution;
mod kernels;
mod machine;
mod product;
mod space;

pub use bytes::ByteProduct;
pub use convolution::{Convolution, Window};
pub use hlolift_math::{Cpu, InstructionSet};
pub use machine::{Machine, Need, Outcome};
pub use product::{Matrix, Product};

/// `f32` or `f64`. The methods are not generic, so that the kernels compile once, in this crate.
pub trait Element: Sized {
    /// Computes a product.
    ///
    /// # Safety
    /// The CPU has the level `cpu`. Every element of the operands is readable, and every element of
    /// the result is writable and overlaps nothing else.
    unsafe fn multiply(product: &Product<Self>, cpu: Cpu, machine: &dyn Machine) -> Outcome;

    /// Computes a convolution.
    ///
    /// # Safety
    /// As for [`Element::multiply`].
    unsafe fn convolve(convolution: &Convolution<Self>, cpu: Cpu, machine: &dyn Machine) -> Outcome;

    /// What a product borrows. Its pointers are not used.
    fn product_need(product: &Product<Self>, set: InstructionSet) -> Need;

    /// What any product borrows at most whose rows, columns and depth are no more than these. It may do without the
    /// outer loan.
    fn need_within(sizes: [usize; 3]) -> Need;

    /// Tells what each part of a convolution borrows. Its pointers are not used.
    fn convolution_needs(convolution: &Convolution<Self>, set: InstructionSet, tell: &mut dyn FnMut(Need));
}

macro_rules! element {
    ($type:ty, $kernels:path) => {
        impl Element for $type {
            unsafe fn multiply(product: &Product<Self>, cpu: Cpu, machine: &dyn Machine) -> Outcome {
                // SAFETY: the contract is the caller's.
                unsafe { product.run($kernels(cpu, product.width()), machine) }
            }

            unsafe fn convolve(convolution: &Convolution<Self>, cpu: Cpu, machine: &dyn Machine) -> Outcome {
                // SAFETY: the contract is the caller's.
                unsafe { convolution.run($kernels(cpu, convolution.width()), machine) }
            }

            fn product_need(product: &Product<Self>, set: InstructionSet) -> Need {
                product.need(&kernels::Geometry::for_rows::<Self>(set, product.width()))
            }

            fn need_within(sizes: [usize; 3]) -> Need {
                Product::<Self>::need_within(sizes)
            }

            fn convolution_needs(convolution: &Convolution<Self>, set: InstructionSet, tell: &mut dyn FnMut(Need)) {
                convolution.needs(&kernels::Geometry::for_rows::<Self>(set, convolution.width()), tell);
            }
        }
    };
}

element!(f32, kernels::single);
element!(f64, kernels::double);

#[cfg(test)]
mod tests;
