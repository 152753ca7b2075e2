//! Memory that each thread keeps, so that a repeated call allocates nothing.

use std::cell::RefCell;

use faer::dyn_stack::{MemBuffer, MemStack, StackReq};

use crate::Scalar;

thread_local!(static SPARE: RefCell<Vec<MemBuffer>> = const { RefCell::new(Vec::new()) });

/// Runs `run` on a stack that holds what is `needed`. Calls may nest.
#[inline]
pub fn with_stack<R>(needed: StackReq, run: impl FnOnce(&mut MemStack) -> R) -> R {
    let spare =
        SPARE.with_borrow_mut(Vec::pop).and_then(|mut it| MemStack::new(&mut it).can_hold(needed).then_some(it));
    let mut buffer = spare.unwrap_or_else(|| MemBuffer::new(needed));
    let result = run(MemStack::new(&mut buffer));
    SPARE.with_borrow_mut(|spare| spare.push(buffer));
    result
}

/// Runs `run` on zeroed buffers, the first of which starts a cache line.
#[inline]
pub fn with_buffers<T: Scalar, R, const N: usize>(lengths: [usize; N], run: impl FnOnce([&mut [T]; N]) -> R) -> R {
    let total = lengths.iter().sum();
    with_stack(StackReq::new_aligned::<T>(total, 64), |stack| {
        let (mut all, _) = stack.make_aligned_with(total, 64, |_| T::zero());
        let mut rest = &mut *all;
        run(lengths.map(|length| rest.split_off_mut(..length).expect("the lengths sum to the total")))
    })
}
