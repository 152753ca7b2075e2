//! Calls into generated code. This is the one place where the crate deals in raw memory.
#![expect(unsafe_code, reason = "a call of generated code is sound only after this crate's checks")]

use std::ptr::{self, NonNull};
use std::slice;
use std::sync::PoisonError;

use hlolift_loops::HostCall;
use hlolift_runtime::abi::Slot;
use hlolift_runtime::demand::threads_within;
use hlolift_runtime::{Host, HostError, Invocation, Settings, Shortage, Stop, Workspace};
use smallvec::SmallVec;

use super::Native;
use crate::output::Memory;
use crate::view::byte_count;
use crate::{
    ArrayShape, Call, Control, Element, ElementType, Error, ErrorKind, Output, Result, Signature, TensorView, ir,
};

// Generated code reads and writes the sizes of tensors as 64-bit words.
const _: () = assert!(size_of::<usize>() == size_of::<i64>());

/// The memory of one call, which is kept for the next.
#[derive(Debug)]
pub(super) struct Frame {
    workspace: Workspace,
    /// The arguments, and then the results.
    slots: Vec<Slot>,
    /// The sizes of each result. Generated code writes those of the dynamic ones.
    sizes: Vec<ir::Axes>,
}

// SAFETY: the pointers in the slots are read only during the call that sets them.
unsafe impl Send for Frame {}

impl Frame {
    pub fn new(settings: Settings) -> Self {
        Self { workspace: Workspace::new(settings), slots: Vec::new(), sizes: Vec::new() }
    }

    /// Makes its tables, of a few words for each array, thread and plan.
    #[cold]
    pub fn prepare(&mut self, signature: &Signature, plans: usize) -> Result<()> {
        self.workspace.prepare(plans).map_err(|shortage| Error::new(ErrorKind::OutOfMemory, shortage))?;
        let sizes = |shape: &ArrayShape| shape.dims.iter().map(|dim| dim.bound().unwrap_or(0)).collect();
        self.sizes = table(signature.results().iter().map(sizes))?;
        let unset = Slot { data: ptr::null_mut(), sizes: ptr::null_mut() };
        self.slots = table(std::iter::repeat_n(unset, signature.parameters().len() + self.sizes.len()))?;
        Ok(())
    }
}

fn table<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut table = Vec::new();
    table.try_reserve_exact(items.len()).map_err(|_| Error::out_of_memory(items.len() * size_of::<T>()))?;
    table.extend(items);
    Ok(table)
}

impl Native {
    /// Runs the program, whose signature the arguments and the outputs have been checked against.
    #[inline]
    pub fn call(
        &self,
        signature: &Signature,
        arguments: &[TensorView],
        outputs: &mut [Output],
        control: Control,
    ) -> Result<()> {
        if let Ok(mut frame) = self.frame.try_lock() {
            return self.call_in(&mut frame, signature, arguments, outputs, control);
        }
        let spare_frames = || self.spare_frames.lock().unwrap_or_else(PoisonError::into_inner);
        let mut frame = spare_frames().pop().unwrap_or_else(|| Frame::new(self.settings));
        let outcome = self.call_in(&mut frame, signature, arguments, outputs, control);
        // A frame that finds no place is made again by the next call that overlaps another.
        let mut spare_frames = spare_frames();
        if spare_frames.try_reserve(1).is_ok() {
            spare_frames.push(frame);
        }
        outcome
    }

    fn call_in(
        &self,
        frame: &mut Frame,
        signature: &Signature,
        arguments: &[TensorView],
        outputs: &mut [Output],
        control: Control,
    ) -> Result<()> {
        if frame.slots.is_empty() {
            frame.prepare(signature, self.demand.plans)?;
        }
        let Frame { workspace, slots, sizes } = frame;
        let (argument_slots, result_slots) = slots.split_at_mut(arguments.len());
        for (slot, argument) in argument_slots.iter_mut().zip(arguments) {
            slot.data = argument.bytes().as_ptr().cast_mut();
            slot.sizes = argument.sizes().as_ptr().cast_mut().cast();
        }
        let mut allowance = self.settings.memory_limit;
        for (number, ((slot, output), sizes)) in result_slots.iter_mut().zip(&mut *outputs).zip(&mut *sizes).enumerate()
        {
            match signature.static_bytes(number) {
                None => slot.sizes = sizes.as_mut_ptr().cast(),
                Some(bytes) => match output.room(bytes, &mut allowance) {
                    Some(room) => slot.data = room.as_mut_ptr(),
                    None => return Err(signature.no_room(number, output, bytes)),
                },
            }
        }

        let result_bytes = self.settings.memory_limit - allowance;
        let mut caller = Caller { native: self, control, outputs, result_bytes, refused: None };
        let invocation = Invocation {
            entry: self.code.entry(),
            most_threads: threads_within(&self.demand.by_threads, allowance),
            arena_bytes: self.arena_bytes,
            arguments: argument_slots,
            results: result_slots,
            cancelled: control.cancelled,
            host: &mut caller,
        };
        // SAFETY: the code is alive, and was compiled for this arena and for the signature that the arguments fit.
        // Each static result has its bytes, which the borrow of its output keeps apart from all other arrays.
        let run = || unsafe { workspace.run(invocation) };
        if let Err(stop) = if let Some(probe) = &self.probe { probe.watch(run) } else { run() } {
            return Err(caller.give_up(stop, signature));
        }
        outputs.iter_mut().zip(sizes).for_each(|(output, sizes)| output.set_sizes(sizes));
        Ok(())
    }
}

/// What a running program sees of its caller.
struct Caller<'a, 'memory> {
    native: &'a Native,
    control: Control<'a>,
    outputs: &'a mut [Output<'memory>],
    /// What the tensors of the results take of the memory limit.
    result_bytes: usize,
    /// The dynamic result whose slice is too short, and its bytes.
    refused: Option<(usize, usize)>,
}

impl Caller<'_, '_> {
    /// Ends a call that has stopped, and says why it has.
    #[cold]
    fn give_up(self, stop: Stop, signature: &Signature) -> Error {
        // The memory of an unfinished result may hold anything, and not every byte is a `bool`.
        for output in &mut *self.outputs {
            if let Memory::Slice(ElementType::Pred, bytes) = &mut output.memory {
                bytes.fill(0);
            }
        }
        match (stop, self.refused) {
            (stop @ Stop::Cancelled, _) => Error::new(ErrorKind::Cancelled, stop),
            (Stop::OutOfMemory(_), Some((number, bytes))) => signature.no_room(number, &self.outputs[number], bytes),
            (Stop::OutOfMemory(Shortage::Limit { needed, .. }), _) => self.native.over_limit(needed, self.result_bytes),
            (stop @ Stop::OutOfMemory(_), _) => Error::new(ErrorKind::OutOfMemory, stop),
            (Stop::Host(cause), _) => {
                cause.downcast().map_or_else(|cause| Error::new(ErrorKind::Host, cause), |it| *it)
            }
            (Stop::Failed { index, values }, _) => {
                self.native.source.error(self.native.failures[index].error(&*values))
            }
        }
    }
}

impl Host for Caller<'_, '_> {
    fn reserve_result(&mut self, index: usize, bytes: usize, allowance: usize) -> Option<NonNull<u8>> {
        let (is_slice, mut left) = (matches!(self.outputs[index].memory, Memory::Slice(..)), allowance);
        let room = self.outputs[index].room(bytes, &mut left).map(|room| NonNull::from(room).cast());
        self.refused = (room.is_none() && is_slice).then_some((index, bytes));
        self.result_bytes += room.map_or(0, |_| allowance - left);
        room
    }

    fn result_bytes(&self) -> usize {
        self.result_bytes
    }

    unsafe fn call(&mut self, index: usize, arrays: *const *mut u8) -> Result<(), HostError> {
        let HostCall { call, operands, results } = &self.native.host_calls[index];
        let shapes = || operands.iter().chain(results);
        let sizes: SmallVec<[_; 8]> = shapes().map(|shape| shape.sizes().expect("its shapes are static")).collect();
        // SAFETY: there is a pointer for each shape.
        let arrays = unsafe { slice::from_raw_parts(arrays, sizes.len()) };
        let arrays = shapes().zip(&sizes).zip(arrays).map(|((shape, sizes), &data)| {
            let bytes = byte_count(shape.element, sizes);
            // An empty array need not be anywhere.
            (shape.element, &sizes[..], if bytes == 0 { ptr::dangling_mut::<u128>().cast() } else { data }, bytes)
        });
        let arrays: SmallVec<[_; 8]> = arrays.collect();
        let (operands, results) = arrays.split_at(operands.len());
        let operands = operands.iter().map(|&(element, sizes, data, bytes)| {
            // SAFETY: the program has computed the operand, and leaves it alone until this returns.
            TensorView::trusted(element, sizes, unsafe { slice::from_raw_parts(data, bytes) })
        });
        // SAFETY: a result has a buffer of its own, and the zeros initialise it.
        let results = results.iter().map(|&(element, sizes, data, bytes)| unsafe {
            data.write_bytes(0, bytes);
            (element, sizes, slice::from_raw_parts_mut(data, bytes))
        });
        Ok(self.native.functions.run(call, Call::new(call, self.control, operands, results))?)
    }
}

/// The memory of some elements. Whoever writes it leaves valid ones: each `pred` is 0 or 1.
#[inline]
pub(crate) fn bytes_mut<T: Element>(values: &mut [T]) -> &mut [u8] {
    // SAFETY: elements have no padding, and only whole results of type `T` are written through the bytes.
    unsafe { slice::from_raw_parts_mut(values.as_mut_ptr().cast(), size_of_val(values)) }
}
