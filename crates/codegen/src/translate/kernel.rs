//! The stores by which code tells a [`Profile`](crate::Profile) which kernel is running.

use cranelift_codegen::ir::{InstBuilder, types};
use hlolift_loops::Statement;
use hlolift_runtime::abi::Routine;

use super::Translator;

impl Translator<'_> {
    /// The number of the kernel that a statement is, if there is a profile.
    pub fn kernel_of(&self, statement: &Statement) -> Option<u32> {
        let profile = self.isa.profile.as_ref()?;
        Some(match statement {
            Statement::Loop(looped) => profile.number(&looped.name),
            Statement::Parallel(parallel) => profile.number(&self.program[parallel.function].name),
            Statement::Invoke(function) => profile.number(&self.program[*function].name),
            Statement::Copy { .. } => profile.number("copy"),
            // Math is part of the loop around it.
            Statement::Call {
                routine: Routine::Wide(..) | Routine::Convert(_) | Routine::Fold(..) | Routine::Complex(_),
                ..
            } => {
                return None;
            }
            Statement::Call { routine, .. } => profile.number(routine.symbol().trim_start_matches("hlolift_")),
            _ => return None,
        })
    }

    /// Notes the kernel that runs from here on, and returns the one that ran before. Tasks note nothing.
    pub fn switch_kernel(&mut self, kernel: u32) -> u32 {
        if let (Some(profile), None) = (&self.isa.profile, self.function.task)
            && kernel != self.kernel
        {
            let (address, number) =
                (self.word(profile.address() as i64), self.code.ins().iconst(types::I32, i64::from(kernel)));
            self.write(self.place(address, 0), &[number]);
        }
        std::mem::replace(&mut self.kernel, kernel)
    }
}
