//! All the memory that a lowered program takes at a call: its arena, its tasks' scratch and what its routines borrow.

use hlolift_runtime::InstructionSet;
use hlolift_runtime::demand::{Demand, Place, Tally};

use crate::{Argument, FunctionId, Program, Statement, Value};

impl Program {
    /// What is enough whichever of some instruction sets the routines use.
    pub fn demand(&self, sets: &[InstructionSet]) -> Demand {
        let size = |value: Value| self.bits(value).map(|size| size.max(0) as usize);
        let (mut tally, mut blocks) = (Tally::default(), vec![(self[FunctionId::ENTRY].body, Place::default())]);
        while let Some((block, place)) = blocks.pop() {
            for statement in &self[block] {
                let mut inside = place;
                match statement {
                    Statement::Call { routine, arguments } => {
                        let word = |it: &Argument| if let Argument::Word(it) = it { self.bits(*it) } else { Some(0) };
                        let words: Vec<_> = arguments.iter().map(word).collect();
                        sets.iter().for_each(|&set| tally.routine(place, *routine, &words, set));
                    }
                    Statement::Parallel(parallel) => {
                        let dynamic = size(parallel.dynamic_scratch).unwrap_or_else(|| {
                            tally.unknown();
                            0
                        });
                        let scratch_bytes = self[parallel.function].scratch_bytes + dynamic;
                        inside = tally.parallel(place, size(parallel.tasks).unwrap_or(usize::MAX), scratch_bytes);
                    }
                    Statement::Define { buffer, .. } | Statement::Copy { to: buffer, .. }
                        if self[*buffer].bytes.is_none() =>
                    {
                        tally.unknown();
                    }
                    _ => {}
                }
                blocks.extend(self.children(statement).map(|block| (block, inside)));
            }
        }
        tally.finish(self.arena_bytes)
    }
}
