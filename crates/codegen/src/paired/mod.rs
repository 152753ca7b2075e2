//! Loops that run two iterations at once in the 256-bit registers of AVX2, which Cranelift does not have.
//!
//! A loop qualifies if it counts, carries no state, and only moves along its arrays doing arithmetic lane by lane.
//! Its body becomes a small function of straight-line code. Cranelift's code around it works out the addresses and
//! invariants, puts them in a frame on the stack, calls the function, and runs any iterations that are left over.
//!
//! | module | its step |
//! | --- | --- |
//! | [`survey`] | proves that two iterations may run as one |
//! | [`select`] | picks [`machine`] instructions, on any number of vectors |
//! | [`allocate`] | gives the vectors registers |
//! | [`encode`] | closes the loop and makes its bytes |

mod allocate;
mod encode;
mod machine;
mod select;
mod survey;

pub(crate) use encode::Function;
use hlolift_loops::{Loop, Program, cost};
pub(crate) use machine::{Frame, Input, VECTOR_BYTES};

/// The largest frame, which is on the stack of whichever thread calls the program.
const MOST_FRAME_BYTES: usize = 8 << 10;

/// A loop's body as a function of its [`Frame`], the number of lanes to do, and 0.
pub(crate) struct Paired {
    pub function: Function,
    pub frame: Frame,
    /// The lanes of one iteration.
    pub lanes: u8,
    /// The fewest iterations for which to call the function.
    pub least: i64,
    /// How many iterations, from the first, it can run at most.
    pub most: Option<i64>,
}

/// Pairs the iterations of a loop, if that is possible and may pay.
pub(crate) fn pair(program: &Program, looped: &Loop) -> Option<Paired> {
    let counter = looped.counter.filter(|_| looped.carried.is_empty())?;
    let body = &program[looped.body];
    let survey = survey::survey(program, body, counter.variable)?;
    let least = 2 * cost::LEAST_PAIRED_WORK.div_ceil(survey.work) as i64;
    if program.bits(counter.count).into_iter().chain(survey.most).any(|iterations| iterations < least) {
        return None;
    }
    let mut code = select::select(program, body, &survey)?;
    let instructions = allocate::allocate(&mut code);
    (code.frame.bytes <= MOST_FRAME_BYTES).then(|| Paired {
        function: Function::new(&code.constants, instructions, 2 * survey.lanes),
        frame: code.frame,
        lanes: survey.lanes,
        least,
        most: survey.most,
    })
}
