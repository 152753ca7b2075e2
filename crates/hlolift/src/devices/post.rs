//! How devices send each other arrays. Sending never waits, and each pair's arrays arrive in order.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::{Error, ErrorKind, Result, Tensor};

/// How long a device that waits takes to see the cancel flag.
const PATIENCE: Duration = Duration::from_millis(20);

#[derive(Default)]
pub struct Post {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// By sender and receiver.
    parcels: HashMap<(usize, usize), VecDeque<Arc<Tensor>>>,
    /// The devices that will send no more.
    gone: HashSet<usize>,
    /// The first error of any device. Those that follow only come of it.
    failure: Option<Error>,
}

impl Post {
    pub fn send(&self, sender: usize, receivers: impl Iterator<Item = usize>, parcel: Arc<Tensor>) {
        let mut state = self.state();
        receivers.for_each(|receiver| state.parcels.entry((sender, receiver)).or_default().push_back(parcel.clone()));
        self.changed.notify_all();
    }

    pub fn receive(&self, sender: usize, receiver: usize, cancelled: Option<&AtomicBool>) -> Result<Arc<Tensor>> {
        let mut state = self.state();
        loop {
            if state.failure.is_some() || cancelled.is_some_and(|flag| flag.load(Ordering::Relaxed)) {
                return Err(stopped());
            }
            if let Some(parcel) = state.parcels.get_mut(&(sender, receiver)).and_then(VecDeque::pop_front) {
                return Ok(parcel);
            }
            if state.gone.contains(&sender) {
                let message = format_args!("device {receiver} is at a collective that device {sender} never reached");
                return Err(Error::new(ErrorKind::Invalid, message));
            }
            state = self.changed.wait_timeout(state, PATIENCE).unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    pub fn leave(&self, device: usize) {
        self.state().gone.insert(device);
        self.changed.notify_all();
    }

    pub fn fail(&self, error: Error) {
        self.state().failure.get_or_insert(error);
        self.changed.notify_all();
    }

    /// Whether all devices have succeeded. Only the outermost computation gets the cause, since others still wait.
    pub fn outcome(&self, is_outermost: bool) -> Result<()> {
        let failure = &mut self.state().failure;
        if is_outermost { failure.take() } else { failure.as_ref().map(|_| stopped()) }.map_or(Ok(()), Err)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn stopped() -> Error {
    Error::new(ErrorKind::Cancelled, hlolift_runtime::Stop::Cancelled)
}
