//! Drops each instruction whose result nothing reads, as when its users have taken it into their own operands.

use super::machine::{Function, Op, Role, Step};

pub(super) fn unused(function: &mut Function) {
    sweep(&mut function.steps, &mut vec![false; function.variables.len()], false);
}

fn sweep(steps: &mut Vec<Step>, is_read: &mut [bool], mut needs_flags: bool) {
    steps.reverse();
    steps.retain_mut(|step| {
        let is_used = step.result().is_some_and(|result| is_read[result.position()]);
        match step {
            Step::Op(Op { role: Role::Test, .. }) if !std::mem::take(&mut needs_flags) => return false,
            Step::Op(Op { role: Role::Retest, .. }) if !needs_flags => return false,
            Step::Op(Op { role: Role::Pure | Role::Commutative | Role::Conditional, .. }) | Step::Fused { .. }
                if !is_used =>
            {
                return false;
            }
            Step::Op(Op { role: Role::Conditional, .. }) | Step::Leave(_) | Step::Exit(_) => needs_flags = true,
            Step::Loop(looped) => {
                looped.state.iter().flat_map(|it| [it.initial, it.next]).for_each(|it| is_read[it.position()] = true);
                sweep(&mut looped.body, is_read, looped.again.is_some());
                needs_flags = looped.skip.is_some();
            }
            Step::Branch(branch) => {
                for (arm, yielded) in &mut branch.arms {
                    yielded.iter().for_each(|it| is_read[it.position()] = true);
                    sweep(arm, is_read, false);
                }
                needs_flags = true;
            }
            _ => {}
        }
        step.reads(|variable| is_read[variable.position()] = true);
        true
    });
    steps.reverse();
}
