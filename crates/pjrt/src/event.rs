//! Events. All work is done before the function that asks for it returns, so nearly every event is born ready.

use std::ffi::c_void;
use std::sync::{Arc, Condvar, Mutex};

use crate::abi::Handle;
use crate::error::{Error, Result};
use crate::lock;

/// `PJRT_Event`.
pub enum Event {
    Ended(Result),
    /// It ends when its [`Trigger`] is dropped.
    Waiting(Arc<Signal>),
}

/// Those who wait for an event, or `None` once it has ended.
pub struct Signal {
    listeners: Mutex<Option<Vec<Listener>>>,
    ended: Condvar,
}

/// Ends an event when it is dropped.
pub struct Trigger(Arc<Signal>);

#[repr(C)]
pub struct Listener {
    function: unsafe extern "C" fn(Option<Box<Error>>, *mut c_void),
    argument: *mut c_void,
}

// SAFETY: the API lets any thread call a listener.
unsafe impl Send for Listener {}

impl Listener {
    fn notify(self, outcome: Result) {
        // SAFETY: it is called once, with the argument that came with it.
        unsafe { (self.function)(outcome.err().map(Box::new), self.argument) }
    }
}

impl Event {
    pub fn ready() -> Box<Self> {
        Box::new(Self::Ended(Ok(())))
    }

    pub fn pending() -> (Box<Self>, Trigger) {
        let signal = Arc::new(Signal { listeners: Mutex::new(Some(Vec::new())), ended: Condvar::new() });
        (Box::new(Self::Waiting(signal.clone())), Trigger(signal))
    }

    pub fn is_ready(&self) -> bool {
        !matches!(self, Self::Waiting(signal) if lock(&signal.listeners).is_some())
    }

    pub fn wait(&self) -> Result {
        match self {
            Self::Ended(outcome) => outcome.clone(),
            Self::Waiting(signal) => {
                drop(signal.ended.wait_while(lock(&signal.listeners), |listeners| listeners.is_some()));
                Ok(())
            }
        }
    }
}

#[repr(C)]
pub struct Subscription {
    event: Handle<Event>,
    listener: Listener,
}

pub fn subscribe(Subscription { event, listener }: Subscription) {
    if let Event::Waiting(signal) = &*event
        && let Some(listeners) = &mut *lock(&signal.listeners)
    {
        return listeners.push(listener);
    }
    listener.notify(event.wait());
}

impl Drop for Trigger {
    fn drop(&mut self) {
        let listeners = lock(&self.0.listeners).take();
        self.0.ended.notify_all();
        listeners.into_iter().flatten().for_each(|listener| listener.notify(Ok(())));
    }
}
