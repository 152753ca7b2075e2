//! What compiling and calling ask of the process. These tests have it to themselves.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

use hlolift::{Executable, Options, Output, Program, Tensor, TensorView};

thread_local! {
    static ALLOCATIONS: Cell<usize> = const { Cell::new(0) };
    /// The bytes that the thread has allocated, less those that it has freed.
    static HELD: Cell<isize> = const { Cell::new(0) };
}

struct Counting;

// SAFETY: the system's allocator does all the work.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.set(ALLOCATIONS.get() + 1);
        HELD.set(HELD.get() + layout.size().cast_signed());
        // SAFETY: the caller's promise is passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        HELD.set(HELD.get() - layout.size().cast_signed());
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// Applies a matrix to a state ten times, with a product, a solve and wide math in each step.
const ITERATION: &str = "
unfinished {
  state = (s32[], f32[24,24], f32[24,n]) parameter(0)
  count = get-tuple-element(state), index=0
  steps = s32[] constant(10)
  go = compare(count, steps), direction=LT
}
step {
  state = (s32[], f32[24,24], f32[24,n]) parameter(0)
  count = get-tuple-element(state), index=0
  a = get-tuple-element(state), index=1
  x = get-tuple-element(state), index=2
  solved = triangular-solve(a, x), left_side=true, lower=true, unit_diagonal=true, transpose_a=NO_TRANSPOSE
  product = dot(a, solved), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  next_x = tanh(product)
  one = s32[] constant(1)
  next_count = add(count, one)
  next = tuple(next_count, a, next_x)
}
main {
  a = f32[24,24] parameter(0)
  x = f32[24,n] parameter(1)
  zero = s32[] constant(0)
  first = tuple(zero, a, x)
  last = while(first), condition=unfinished, body=step
  y = get-tuple-element(last), index=2
}";

fn compile(text: &str, options: Options) -> Executable {
    Program::parse(text).unwrap().compile(&options.threads(1)).unwrap()
}

#[test]
fn a_repeated_call_of_a_loop_allocates_nothing() {
    let (a, x) = ([0.01_f32; 24 * 24], [0.5_f32; 24 * 40]);
    for options in [Options::new(), Options::new().size("n", 40)] {
        let (executable, mut y) = (compile(ITERATION, options), Tensor::default());
        let mut allocations_of_a_call = || {
            let before = ALLOCATIONS.get();
            let arguments = [TensorView::new(&[24, 24], &a).unwrap(), TensorView::new(&[24, 40], &x).unwrap()];
            executable.run_into(&arguments, &mut [Output::tensor(&mut y)]).unwrap();
            ALLOCATIONS.get() - before
        };
        assert!(allocations_of_a_call() > 0);
        assert_eq!([(); 3].map(|()| allocations_of_a_call()), [0; 3]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn ten_thousand_executables_leave_no_memory_behind() {
    // Resident memory would also count what an emulator makes of each program.
    let bytes = || -> isize {
        let length = |line: &str| {
            let [start, end] = [0, 1].map(|field| isize::from_str_radix(line.split(['-', ' ']).nth(field)?, 16).ok());
            Some(end? - start?)
        };
        let mapped: isize = std::fs::read_to_string("/proc/self/maps").unwrap().lines().filter_map(length).sum();
        mapped + HELD.get()
    };
    let cycle = |number: i32| {
        let text =
            format!("main {{ x = s32[] parameter(0)  c{number} = s32[] constant({number})  y = add(x, c{number}) }}");
        let results = compile(&text, Options::new()).run(&[TensorView::scalar(&1)]).unwrap();
        assert_eq!(results, [Tensor::scalar(number + 1)]);
    };
    // A leak adds to every thousand, and the other test of this file to a few of them at most.
    let mut growth: Vec<isize> = (0..10)
        .map(|thousand| {
            let before = bytes();
            (thousand * 1000..(thousand + 1) * 1000).for_each(cycle);
            (bytes() - before) / 1024
        })
        .collect();
    println!("kilobytes added by each thousand: {growth:?}");
    growth.sort();
    assert!(growth[5] <= 16, "{growth:?}");
}
