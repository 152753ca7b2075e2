//! What a workspace keeps by name: the slots of buffers of dynamic size, and the plans of routines.

use crate::budget::{Budget, Shortage, make_room};
use crate::memory::Block;

/// Tells one plan from another: what kind it is, and the sizes that it is for.
pub(crate) type PlanKey = [usize; 4];

/// How many plans are kept besides those of the running call. Sizes that vary would otherwise add one for ever.
const IDLE_PLANS: usize = 8;

#[derive(Debug, Default)]
pub(crate) struct Store {
    /// The number of the running call.
    call: u64,
    slots: Vec<Kept>,
    plans: Vec<(PlanKey, Kept)>,
}

#[derive(Debug, Default)]
struct Kept {
    block: Block,
    /// The last call that used it. That call may hold pointers into it until it returns.
    call: u64,
}

impl Store {
    pub fn prepare(&mut self, plans: usize) -> Result<(), Shortage> {
        make_room(&mut self.plans, plans)
    }

    #[inline]
    pub fn start_call(&mut self) {
        self.call += 1;
    }

    /// Frees all that the running call has not used.
    pub fn release_idle(&mut self, budget: &Budget) {
        let call = self.call;
        self.slots.iter_mut().filter(|it| it.call != call).for_each(|it| budget.release(&mut it.block));
        self.plans.extract_if(.., |(_, it)| it.call != call).for_each(|(_, mut it)| budget.release(&mut it.block));
    }

    #[inline]
    pub fn slot(&mut self, budget: &Budget, number: usize, bytes: usize) -> Result<*mut u8, Shortage> {
        if self.slots.len() <= number {
            make_room(&mut self.slots, number + 1)?;
            self.slots.resize_with(number + 1, Kept::default);
        }
        let slot = &mut self.slots[number];
        slot.call = self.call;
        budget.fit(&mut slot.block, bytes).map(|()| slot.block.data())
    }

    #[inline]
    pub fn find_plan(&mut self, key: PlanKey) -> Option<*const u8> {
        let (_, plan) = self.plans.iter_mut().find(|(it, _)| *it == key)?;
        plan.call = self.call;
        Some(plan.block.data())
    }

    /// Finds memory for a plan, which is not kept until [`Store::keep_plan`] has it.
    pub fn start_plan(&mut self, budget: &Budget, bytes: usize) -> Result<Block, Shortage> {
        while self.plans.iter().filter(|(_, it)| it.call != self.call).count() >= IDLE_PLANS {
            let oldest = (0..self.plans.len()).min_by_key(|&index| self.plans[index].1.call).expect("some are idle");
            budget.release(&mut self.plans.swap_remove(oldest).1.block);
        }
        let (mut block, plans) = (Block::default(), self.plans.len() + 1);
        make_room(&mut self.plans, plans)?;
        budget.fit(&mut block, bytes).map(|()| block)
    }

    pub fn keep_plan(&mut self, key: PlanKey, block: Block) {
        self.plans.push((key, Kept { block, call: self.call }));
    }
}
