//! A running call, as one of its threads sees it: the source of all the threads and memory that a routine uses.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use hlolift_math::Cpu;

use crate::abi::{Context, Status, status};
use crate::budget::{Budget, Shortage};
use crate::loans::{DEPTH, Loans};
use crate::memory::Block;
use crate::store::{PlanKey, Store};
use crate::workspace::{Host, HostError};
use crate::{pool, record};

/// What a routine finds behind its [`Context`]. Each task is given one of its own.
#[repr(C)]
pub(crate) struct Call<'a> {
    context: Context,
    /// A level that the machine has.
    pub cpu: Cpu,
    budget: &'a Budget,
    /// The first request of any thread that was refused. A task has no status by which to say so.
    shortage: &'a OnceLock<Shortage>,
    loans: &'a Loans,
    role: Role<'a>,
}

#[derive(Clone, Copy)]
enum Role<'a> {
    Lead(&'a Lead<'a>),
    /// With the longest loan that any thread of the loop has taken at each depth, and this thread's depth at its start.
    Task(&'a [AtomicUsize; DEPTH], usize),
}

/// The part of a call that tasks never touch.
pub(crate) struct Lead<'a> {
    workers: &'a [Loans],
    store: RefCell<&'a mut Store>,
    host: RefCell<&'a mut dyn Host>,
    pub host_error: Cell<Option<HostError>>,
}

impl<'a> Lead<'a> {
    #[inline]
    pub fn new(workers: &'a [Loans], store: &'a mut Store, host: &'a mut dyn Host) -> Self {
        Self { workers, store: store.into(), host: host.into(), host_error: Cell::new(None) }
    }
}

/// What the tasks of a loop take from the call that starts it.
struct Shared<'a, 'call>(&'a Call<'call>);

// SAFETY: a task copies the context, whose pointers it only reads through, and otherwise uses what is `Sync`.
unsafe impl Sync for Shared<'_, '_> {}

impl Shared<'_, '_> {
    #[inline]
    fn on<'a>(&'a self, loans: &'a Loans, role: Role<'a>) -> Call<'a> {
        let Call { context, cpu, budget, shortage, .. } = *self.0;
        Call { context, cpu, budget, shortage, loans, role }
    }
}

impl<'a> Call<'a> {
    #[inline]
    pub fn leading(
        context: Context,
        cpu: Cpu,
        budget: &'a Budget,
        shortage: &'a OnceLock<Shortage>,
        loans: &'a Loans,
        lead: &'a Lead<'a>,
    ) -> Self {
        Self { context, cpu, budget, shortage, loans, role: Role::Lead(lead) }
    }

    /// The call that a routine's first argument stands for.
    ///
    /// # Safety
    /// `context` was given to the running entry or task.
    #[inline]
    pub unsafe fn of(context: *const Context) -> &'a Self {
        // SAFETY: those get a pointer to a whole `Call`.
        unsafe { &*context.cast() }
    }

    /// How many threads [`Call::parallel`] can use: 1 inside a task.
    #[inline]
    pub fn threads(&self) -> usize {
        if let Role::Lead(lead) = self.role { 1 + lead.workers.len() } else { 1 }
    }

    /// Whether any thread has been refused memory.
    #[inline]
    pub fn status(&self) -> Status {
        if self.shortage.get().is_some() { status::OUT_OF_MEMORY } else { status::OK }
    }

    /// Lends `bytes` of the running thread's scratch memory, uninitialised and aligned to 64. Loans may nest.
    ///
    /// It gives `None` if there is not that much, and then the loop around it fails too.
    #[inline]
    pub fn lend<R>(&self, bytes: usize, borrower: impl FnOnce(*mut u8) -> R) -> Option<R> {
        if bytes == 0 {
            return Some(borrower(Block::default().data()));
        }
        let (depth, mut block) = self.loans.next();
        if let Role::Task(longest, start) = self.role
            && longest[depth - start].load(Relaxed) < bytes
        {
            longest[depth - start].fetch_max(bytes, Relaxed);
        }
        self.insist(|| self.budget.fit_anew(&mut block, bytes))?;
        Some(borrower(block.data()))
    }

    /// Runs `body(call, task, scratch)` for each task below `tasks`, in any order and on any threads, unless the call
    /// is cancelled. `call` is the running thread's, and `scratch` is a loan of `scratch_bytes` from it.
    pub fn parallel(
        &self,
        tasks: usize,
        scratch_bytes: usize,
        body: &(dyn Fn(&Call, usize, *mut u8) + Sync),
    ) -> Status {
        let step = |call: &Call, task| {
            if !call.is_cancelled() && call.shortage.get().is_none() {
                call.lend(scratch_bytes, |scratch| body(call, task, scratch));
            }
        };
        match self.role {
            Role::Task(..) => (0..tasks).for_each(|task| step(self, task)),
            Role::Lead(lead) if tasks > 0 && self.lend(scratch_bytes, drop).is_some() => {
                // The loop makes do with the workers that there is scratch for.
                let has_scratch =
                    |it: &&Loans| scratch_bytes == 0 || self.budget.fit_anew(&mut it.next().1, scratch_bytes).is_ok();
                let workers = &lead.workers[..lead.workers.iter().take(tasks - 1).take_while(has_scratch).count()];
                let (shared, own, depth) = (Shared(self), self.loans, self.loans.next().0);
                let mut longest: [AtomicUsize; DEPTH] = Default::default();
                longest[0] = scratch_bytes.into();
                let on_thread = |task, thread| {
                    let (loans, start) = if thread == 0 { (own, depth) } else { (&workers[thread - 1], 0) };
                    step(&shared.on(loans, Role::Task(&longest, start)), task);
                };
                let run = || pool::run(1 + workers.len(), tasks, &on_thread);
                if tasks > 1 {
                    record::sharing(1 + workers.len(), run)
                } else {
                    run()
                }
                let longest = longest.map(AtomicUsize::into_inner);
                if longest[..2] != [scratch_bytes, 0] {
                    self.level(workers, longest);
                }
            }
            Role::Lead(_) => {}
        }
        if self.status() == status::OK && self.is_cancelled() { status::CANCELLED } else { self.status() }
    }

    /// A plan that this workspace has made and kept. It stays as it is until this call returns. A task cannot ask.
    #[inline]
    pub fn find_plan(&self, key: PlanKey) -> Option<*const u8> {
        self.lead().store.borrow_mut().find_plan(key)
    }

    /// Keeps a new plan: `bytes`, aligned to 64, that `make` fills unless it is refused a loan.
    pub fn make_plan(&self, key: PlanKey, bytes: usize, make: impl FnOnce(*mut u8) -> Option<()>) -> Option<*const u8> {
        let store = &self.lead().store;
        let mut block = self.insist(|| store.borrow_mut().start_plan(self.budget, bytes))?;
        let data = block.data();
        if make(data).is_none() {
            self.budget.release(&mut block);
            return None;
        }
        store.borrow_mut().keep_plan(key, block);
        Some(data)
    }

    /// Memory for a buffer of dynamic size.
    #[inline]
    pub fn slot(&self, number: usize, bytes: usize) -> Option<*mut u8> {
        self.insist(|| self.lead().store.borrow_mut().slot(self.budget, number, bytes))
    }

    /// The host's memory for a result of dynamic size.
    pub fn result(&self, number: usize, bytes: usize) -> Option<*mut u8> {
        self.insist(|| {
            let data = self.with_host(|host| {
                let data = host.reserve_result(number, bytes, self.budget.left().unwrap_or(0));
                self.budget.set_results(host.result_bytes());
                Ok(data)
            });
            data.flatten().map(NonNull::as_ptr).ok_or_else(|| self.budget.shortage(bytes))
        })
    }

    /// Asks something of the host, and keeps the reason if that fails or panics.
    pub fn with_host<R>(&self, request: impl FnOnce(&mut dyn Host) -> Result<R, HostError>) -> Option<R> {
        let (lead, host) = (self.lead(), &mut **self.lead().host.borrow_mut());
        let outcome = catch_unwind(AssertUnwindSafe(|| request(host))).unwrap_or_else(|panic| Err(panicked(&*panic)));
        outcome.map_err(|error| lead.host_error.set(Some(error))).ok()
    }

    fn lead(&self) -> &'a Lead<'a> {
        let Role::Lead(lead) = self.role else { panic!("a task cannot keep memory or call the host") };
        lead
    }

    fn is_cancelled(&self) -> bool {
        // SAFETY: the flag outlives the call.
        unsafe { &*self.context.cancelled }.load(Relaxed)
    }

    /// Makes a request for memory. If the limit refuses it, it frees what is idle and asks once more.
    #[inline]
    fn insist<R>(&self, mut request: impl FnMut() -> Result<R, Shortage>) -> Option<R> {
        let outcome = request().or_else(|shortage| if self.relieve(shortage) { request() } else { Err(shortage) });
        outcome.map_err(|shortage| self.shortage.set(shortage)).ok()
    }

    #[cold]
    fn relieve(&self, shortage: Shortage) -> bool {
        let (Shortage::Limit { .. }, Role::Lead(lead)) = (shortage, self.role) else { return false };
        lead.workers.iter().chain([self.loans]).for_each(|loans| loans.release_idle(self.budget));
        lead.store.borrow_mut().release_idle(self.budget);
        true
    }

    /// Gives each thread of a loop what any of them has borrowed in it, as far as memory allows. The next call may deal
    /// the tasks otherwise, and is to allocate nothing.
    fn level(&self, workers: &[Loans], longest: [usize; DEPTH]) {
        for loans in [self.loans].into_iter().chain(workers).take_while(|_| self.shortage.get().is_none()) {
            let loans = longest.into_iter().take_while(|&bytes| bytes > 0).zip(loans.idle());
            loans.for_each(|(bytes, mut block)| _ = self.budget.fit(&mut block, bytes));
        }
    }
}

fn panicked(payload: &(dyn Any + Send)) -> HostError {
    let message = payload.downcast_ref::<&str>().copied().or(payload.downcast_ref::<String>().map(String::as_str));
    format!("a function of the host panicked: {}", message.unwrap_or("no message")).into()
}
