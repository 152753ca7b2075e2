//! The routines for Fourier transforms.

use std::cell::Cell;
use std::mem::offset_of;

use hlolift_fft::{Cpu, Crew, Element, Job, Need, Plan, Shape, Task};

use crate::abi::{Context, Fft, Number, Status, status};
use crate::call::Call;
use crate::demand::{Place, Tally, Words};
use crate::signature::{Code, code};
use crate::store::PlanKey;

fn shape(lengths: &[usize], real: bool) -> Shape {
    let mut shape = Shape { lengths: [1; 3], real };
    shape.lengths[3 - lengths.len()..].copy_from_slice(lengths);
    shape
}

pub(crate) fn tally<T: Element>(tally: &mut Tally, place: Place, words: Words, cpu: Cpu) -> Option<()> {
    let lengths = (0..words.size(offset_of!(Fft, rank))?).map(|axis| words.size(offset_of!(Fft, lengths) + 8 * axis));
    let shape = shape(&lengths.collect::<Option<Vec<_>>>()?, words.size(offset_of!(Fft, real))? != 0);
    let batch = words.size(offset_of!(Fft, batch)).unwrap_or(usize::MAX);
    if batch > 0 && !shape.lengths.contains(&0) {
        let sketch = T::sketch(shape, cpu);
        let Need { shared, scratch, tasks } = sketch.need(batch, words.size(offset_of!(Fft, inverse))? != 0);
        tally.plan(key::<T>(shape), sketch.bytes());
        let inside = tally.lend(place, shared);
        tally.share(inside, tasks, scratch);
    }
    Some(())
}

unsafe fn transform<T: Element>(context: *const Context, arguments: *const Fft) -> Status {
    // SAFETY: generated code passes its context and a filled struct.
    let (call, fft) = unsafe { (Call::of(context), &*arguments) };
    let shape = shape(&fft.lengths.map(|length| length as usize)[..fft.rank as usize], fft.real != 0);
    let job = Job {
        input: fft.input.cast(),
        output: fft.output.cast(),
        batch: fft.batch as usize,
        inverse: fft.inverse != 0,
    };
    // HLO gives a real row of no points no frequency, so the result is empty too.
    if job.batch == 0 || shape.lengths.contains(&0) {
        return status::OK;
    }
    let Some(plan) = plan::<T>(call, shape, &job) else { return status::OUT_OF_MEMORY };
    let Need { shared, scratch, tasks } = plan.need(job.batch, job.inverse);
    let stopped = Cell::new(status::OK);
    let run = |count, task: Task| {
        stopped.set(call.parallel(count, scratch, &|_, number, scratch| task(number, scratch)));
        (stopped.get() == status::OK).then_some(())
    };
    // SAFETY: the loans are what the plan needs, and generated code passes distinct arrays of its shape.
    call.lend(shared, |shared| unsafe {
        match tasks {
            1 => call.lend(scratch, |scratch| T::run(plan, job, shared, Crew::Alone(scratch))).flatten(),
            _ => T::run(plan, job, shared, Crew::Team { tasks, run: &run }),
        }
    });
    if stopped.get() == status::OK { call.status() } else { stopped.get() }
}

/// The workspace's plan for a shape. If it has none, it makes one in the memory that the job borrows anyway.
fn plan<'a, T: Element>(call: &'a Call, shape: Shape, job: &Job<T>) -> Option<&'a Plan<T>> {
    let key = key::<T>(shape);
    let plan = call.find_plan(key).or_else(|| {
        let sketch = T::sketch(shape, call.cpu);
        let Need { shared, scratch, .. } = sketch.need(job.batch, job.inverse);
        // SAFETY: the memory is what the sketch asks for, and a call's level is the machine's.
        call.make_plan(key, sketch.bytes(), |memory| unsafe {
            call.lend(shared, |shared| call.lend(scratch, |scratch| T::make(&sketch, memory, shared, scratch)))?
        })
    });
    // SAFETY: only this function makes a plan of that key, and the plan stays until the call returns.
    plan.map(|plan| unsafe { &*plan.cast() })
}

fn key<T>(Shape { lengths: [first, second, last], real }: Shape) -> PlanKey {
    [size_of::<T>() + usize::from(real), first, second, last]
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hlolift_fft_c64(context: *const Context, arguments: *const Fft) -> Status {
    // SAFETY: the contract is the caller's.
    unsafe { transform::<f32>(context, arguments) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hlolift_fft_c128(context: *const Context, arguments: *const Fft) -> Status {
    // SAFETY: the contract is the caller's.
    unsafe { transform::<f64>(context, arguments) }
}

pub(crate) fn code(number: Number) -> Option<Code> {
    match number {
        Number::C64 => code!(hlolift_fft_c64, _, _),
        Number::C128 => code!(hlolift_fft_c128, _, _),
        Number::F32 | Number::F64 => None,
    }
}
