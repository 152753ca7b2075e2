//! Loops, branches, and calls out of the program.

use hlolift_ir::{Axes, Collective, ComputationId, CustomCall, ElementType, Error, Result, Shape, Target};
use smallvec::smallvec;

use super::{arrays, linear};
use crate::array::Array;
use crate::index::{each_index, other_axes, pick};
use crate::machine::Machine;
use crate::sizes::agree;
use crate::value::{Value, Values};

pub fn repeat(
    machine: &Machine,
    condition: ComputationId,
    body: ComputationId,
    shape: &Shape,
    mut state: Value,
) -> Result<Value> {
    let is_static = shape.arrays().iter().all(|array| array.is_static());
    let sizes: Vec<_> = if is_static { Vec::new() } else { state.arrays().iter().map(|x| x.sizes.clone()).collect() };
    machine.trips.inspect(|trips| trips.borrow_mut().push((body, 0)));
    while machine.call(condition, smallvec![state.clone()])?.array()?.get(0).is_true() {
        state = machine.call(body, smallvec![state])?;
        machine.trips.inspect(|trips| trips.borrow_mut().last_mut().into_iter().for_each(|own| own.1 += 1));
        if !is_static {
            for (before, after) in sizes.iter().zip(state.arrays()) {
                agree("the sizes of the state before and after the loop's body", before, &after.sizes)?;
            }
        }
    }
    machine.trips.inspect(|trips| _ = trips.borrow_mut().pop());
    Ok(state)
}

/// An index that is out of range picks the last branch.
pub fn branch(machine: &Machine, branches: &[ComputationId], mut operands: Values) -> Result<Value> {
    let selector = operands[0].array()?.get(0);
    let taken = match selector.element {
        ElementType::Pred => usize::from(!selector.is_true()),
        _ => usize::try_from(selector.integer()).unwrap_or(usize::MAX).min(branches.len() - 1),
    };
    let argument = operands.swap_remove(1 + taken);
    drop(operands);
    machine.call(branches[taken], smallvec![argument])
}

/// Steps along an axis of the inputs, and returns the stacked outputs and then the last carries.
pub fn scan(
    machine: &Machine,
    body: ComputationId,
    axis: usize,
    is_reverse: bool,
    inputs: &[&Array],
    carries: &[Value],
) -> Result<Vec<Array>> {
    let meter = &machine.meter;
    let length = inputs.first().map_or(0, |input| input.sizes[axis]);
    inputs.iter().try_for_each(|input| agree("the scanned sizes", &[length], &[input.sizes[axis]]))?;
    let stack = |element, sizes: &[usize]| Array::zeros(meter, element, &inserted(sizes, axis, length));
    let carried = |carries: &[Value]| carries.iter().flat_map(Value::arrays).cloned().collect::<Vec<_>>();
    let initial = carried(carries);
    let mut carries = carries.to_vec();
    let mut stacks = Vec::new();
    if length == 0 {
        let body = &machine.module[body];
        let results = body[body.root()].shape.arrays();
        for output in &results[..results.len() - initial.len()] {
            stacks.push(stack(output.element, &machine.names.sizes(output)?)?);
        }
    }
    for step in 0..length {
        let at = if is_reverse { length - 1 - step } else { step };
        let slices = inputs.iter().map(|input| {
            let sizes = pick(&input.sizes, &other_axes(input.rank(), &[&[axis]]));
            Array::from_indices(meter, input.element, &sizes, |index| Ok(input.at(&inserted(index, axis, at))))
        });
        let arguments = slices.map(|slice| slice.map(Value::Array)).chain(carries.iter().cloned().map(Ok));
        let result = machine.call(body, arguments.collect::<Result<_>>()?)?;
        let results = if let Value::Tuple(results) = &result { results } else { std::slice::from_ref(&result) };
        let (outputs, next) = results.split_at(results.len() - carries.len());
        let outputs = arrays(outputs)?;
        for (before, after) in initial.iter().zip(carried(next)) {
            agree("the sizes of a carry before and after a step", &before.sizes, &after.sizes)?;
        }
        carries.clone_from_slice(next);
        if step == 0 {
            stacks = outputs.iter().map(|output| stack(output.element, &output.sizes)).collect::<Result<_>>()?;
        }
        for (stack, output) in stacks.iter_mut().zip(outputs) {
            agree("the sizes of the steps' outputs", &stack.sizes, &inserted(&output.sizes, axis, length))?;
            each_index(&output.sizes, |index| {
                stack.set_at(&inserted(index, axis, at), output.at(index));
                Ok(())
            })?;
        }
    }
    stacks.extend(carried(&carries));
    Ok(stacks)
}

fn inserted(list: &[usize], axis: usize, entry: usize) -> Axes {
    let mut list = Axes::from_slice(list);
    list.insert(axis, entry);
    list
}

/// With one replica, each operand comes back as it is, unless it is sent nowhere.
pub fn collective(machine: &Machine, collective: &Collective, shape: &Shape, operands: &[Value]) -> Result<Value> {
    let results = operands.iter().flat_map(Value::arrays).map(|array| match collective {
        Collective::Permute { to_self: false } => Array::zeros(&machine.meter, array.element, &array.sizes),
        _ => Ok(array.clone()),
    });
    Value::unflatten(shape, &mut results.collect::<Result<Vec<_>>>()?.into_iter())
}

#[inline(never)]
pub fn custom_call(machine: &Machine, call: &CustomCall, shape: &Shape, operands: Values) -> Result<Value> {
    let flattened = || operands.iter().flat_map(Value::arrays);
    let results = match (call.target, machine.host) {
        (Target::Identity | Target::Scratch, _) => flattened().cloned().collect(),
        (Target::Lapack(routine), _) => linear::lapack(&machine.meter, routine, &arrays(&operands)?)?,
        (Target::Assertion, _) => match arrays(&operands)?.split_first() {
            Some((condition, values)) if !condition.get(0).is_true() => {
                let shown = |number| Some(values.get(number).map(|it: &&Array| it.get(0))?.integer().to_string());
                return Err(Error::invalid(call.assertion_message(shown)));
            }
            _ => Vec::new(),
        },
        (Target::PythonCallback, _) => {
            return Err(Error::unsupported("the program reached a Python callback, which only its exporter can run")
                .with_help("diffrax and Equinox report errors this way; export with EQX_ON_ERROR=nan to get NaN"));
        }
        (Target::Host, Some(host)) => {
            let shapes = shape.arrays();
            // The host gets copies, and holds its results twice on their way back.
            let returned =
                shapes.iter().map(|shape| machine.meter.claim(shape.count().unwrap_or(0), 2 * shape.element.bytes()));
            let passed = flattened().map(|array| array.claim_copy(&machine.meter));
            let claims = passed.chain(returned).collect::<Result<Vec<_>>>()?;
            let results = host(call, &flattened().map(Array::to_literal).collect::<Result<Vec<_>>>()?, &shapes)?;
            agree("the numbers of results declared and returned", &[shapes.len()], &[results.len()])?;
            drop(claims);
            let counted = |result: &hlolift_ir::Literal| {
                let mut array = Array::from(result);
                let _returned = array.claim_copy(&machine.meter)?;
                array.own(&machine.meter).map(|()| array)
            };
            results.iter().map(counted).collect::<Result<_>>()?
        }
        _ => return Err(Error::unsupported(format!("no function is registered for custom call `{}`", call.name))),
    };
    Value::unflatten(shape, &mut Vec::into_iter(results))
}
