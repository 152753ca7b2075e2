//! Computations that several devices run at once, as [`ir::devices`] describes them. A device is a thread.
//!
//! Each such computation is compiled as a program of its own. The call of it, and the exchanges inside it, are then
//! custom calls like the host's.

mod post;

use std::collections::HashMap;
use std::sync::Arc;
use std::thread;

use hlolift_ir::devices::{EXCHANGE, ID, SPREAD};
use hlolift_passes::rewrite;
use itertools::Itertools;

use self::post::Post;
use crate::custom_call::Verdict;
use crate::{Call, Control, Error, Executable, HostError, Options, Output, Program, Result, ir};

/// That of a main thread, since a device may run the host's functions.
const STACK_BYTES: usize = 8 << 20;

/// One of the devices that run a computation.
#[derive(Clone, Copy)]
pub(crate) struct Device<'a> {
    id: usize,
    post: &'a Post,
}

impl Program {
    /// Compiles each computation that several devices run, and adds the functions that do so to the options.
    pub(crate) fn link_devices(&mut self, options: &mut Options) -> Result<()> {
        let spreads = self.module.iter().filter_map(|(id, it)| Some((id, target(&it[it.root()], SPREAD)?.clone())));
        let spreads: HashMap<_, _> = spreads.collect();
        if spreads.is_empty() {
            return Ok(());
        }
        self.register_exchanges(options).map_err(|error| self.source.error(error))?;
        options.functions.insert(ID.into(), Arc::new(tell_id));
        // An inner one is a custom call by the time that the one around it is compiled.
        let order = self.module.callees_first()?;
        for (number, (id, spread)) in order.iter().filter_map(|id| spreads.get_key_value(id)).enumerate() {
            let offsets = numbers(&spread.config).map_err(|error| self.source.error(error))?;
            let body = self.part(*id)?.compile(options)?;
            let name = format!("{SPREAD}_{number}");
            let call = Arc::new(ir::CustomCall::new(name.as_str().into(), ir::Target::Host, "".into(), true));
            options.functions.insert(name, Arc::new(move |call: &mut Call| run_on_each(&body, &offsets, call)));
            rewrite(
                &mut self.module,
                |instruction| instruction.op == ir::Op::Call(*id),
                |builder, old, operands| {
                    builder.add_shaped(ir::Op::CustomCall(call.clone()), operands, old.shape.clone()).map(Some)
                },
            )?;
        }
        self.module.remove_unreachable()?;
        Ok(())
    }

    fn register_exchanges(&self, options: &mut Options) -> ir::Result<()> {
        let instructions = self.module.iter().flat_map(|(_, computation)| computation.iter());
        let mut sources: HashMap<Arc<str>, Vec<Vec<usize>>> = HashMap::new();
        for call in instructions.filter_map(|(_, instruction)| target(instruction, EXCHANGE)) {
            sources.insert(call.config.clone(), call.config.split(';').map(numbers).try_collect()?);
        }
        let function = move |call: &mut Call| exchange(&sources[call.config()], call);
        options.functions.insert(EXCHANGE.into(), Arc::new(function));
        Ok(())
    }

    /// The program that one device runs: a computation without its root.
    fn part(&self, id: ir::ComputationId) -> Result<Self> {
        let mut part = self.clone();
        let module = &mut part.module;
        module.set_entry(id);
        module.aliases.clear();
        module.remove_unreachable()?;
        let is_spread = |instruction: &ir::Instruction| target(instruction, SPREAD).is_some();
        rewrite(module, is_spread, |builder, _, operands| builder.add(ir::Op::Tuple, operands).map(Some))?;
        Ok(part)
    }
}

fn target<'a>(instruction: &'a ir::Instruction, name: &str) -> Option<&'a Arc<ir::CustomCall>> {
    if let ir::Op::CustomCall(call) = &instruction.op { Some(call).filter(|it| *it.name == *name) } else { None }
}

/// A list with commas, in a configuration.
fn numbers(text: &str) -> ir::Result<Vec<usize>> {
    let parse = |word: &str| word.parse::<u32>().map(|id| id as usize);
    let numbers = text.trim_matches('"').split_terminator(',').map(parse).try_collect();
    numbers.map_err(|_| ir::Error::invalid(format!("`{text}` is not a list of devices")))
}

fn tell_id(call: &mut Call) -> Result<(), HostError> {
    let id = call.control.device.ok_or("it is outside any computation of several devices")?.id;
    *call.result::<u32>(0)?.first_mut().ok_or("its result is empty")? = id as u32;
    Ok(())
}

fn exchange(sources: &[Vec<usize>], call: &mut Call) -> Result<(), HostError> {
    let control = call.control;
    let Device { id, post } = control.device.ok_or("a collective is outside any computation of several devices")?;
    let own = sources.get(id).ok_or_else(|| format!("the collective leaves out device {id}"))?;
    let operand = call.operands().first().ok_or("it has no operand")?.clone();
    let stack = call.results().first_mut().filter(|it| it.element() == operand.element()).ok_or("it has no stack")?;
    let receivers = sources.iter().positions(|list| list.contains(&id));
    post.send(id, receivers, Arc::new(crate::Tensor::from_bytes(operand.element(), operand.sizes(), operand.bytes())?));
    let mut stack = stack.bytes_mut();
    for &source in own {
        let parcel = post.receive(source, id, control.cancelled).map_err(Verdict)?;
        let room = stack.split_off_mut(..operand.bytes().len()).filter(|_| parcel.shape() == operand.shape());
        room.ok_or("the devices are at different collectives")?.copy_from_slice(parcel.bytes());
    }
    Ok(())
}

/// Runs a program on each device, the first of them on this thread. Each fills one layer of each result.
fn run_on_each(body: &Executable, offsets: &[usize], call: &mut Call) -> Result<(), HostError> {
    let (control, arguments, fresh) = (call.control, call.operands().to_vec(), Post::default());
    let Device { id, post } = control.device.unwrap_or(Device { id: 0, post: &fresh });
    let mut layers = offsets.iter().map(|_| Vec::new()).collect_vec();
    for result in call.results() {
        let (element, mut stack) = (result.element(), result.bytes_mut());
        let bytes = stack.len() / offsets.len().max(1);
        for outputs in &mut layers {
            outputs.push(Output::from_bytes(element, stack.split_off_mut(..bytes).expect("the layers fit"))?);
        }
    }
    let run = |(offset, mut outputs): (&usize, Vec<Output>)| {
        let device = Device { id: id + offset, post };
        let outcome = body.run_with(&arguments, &mut outputs, Control { device: Some(device), ..control });
        match outcome {
            Err(error) => post.fail(error),
            Ok(()) if control.device.is_none() => post.leave(device.id),
            Ok(()) => {}
        }
    };
    thread::scope(|scope| {
        let mut devices = offsets.iter().zip(layers);
        let first = devices.next();
        for device in devices {
            let thread =
                thread::Builder::new().name(format!("hlolift-device-{}", id + device.0)).stack_size(STACK_BYTES);
            if let Err(cause) = thread.spawn_scoped(scope, || run(device)) {
                let message = format_args!("cannot start a thread for a device: {cause}");
                return post.fail(Error::new(crate::ErrorKind::OutOfMemory, message));
            }
        }
        first.into_iter().for_each(run);
    });
    Ok(post.outcome(control.device.is_none()).map_err(Verdict)?)
}
