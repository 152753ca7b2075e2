//! A `scan` that hands its carries on as they are. Its layers are independent, so threads share them.

use super::Site;
use crate::build::{Affine, Builder, Hoist, State};
use crate::lower::array::{Array, Datum};
use crate::lower::callee::Callee;
use crate::lower::dense::Dense;
use crate::lower::nest;
use crate::schedule::{Cut, Span};

/// The passes leave only such a scan, of one vector, and only where each layer is long and has static sizes.
pub(super) fn scan(code: &mut Builder, site: &Site, step: &Callee) -> Datum {
    let operands = site.arrays();
    let (input, carries) = (&operands[0], &operands[1..]);
    let layers = step.result_shape().arrays();
    let stack = |layer: &&hlolift_ir::ArrayShape| {
        let sizes = layer.dims.iter().map(|dim| Affine::from(dim.fixed().expect("the sizes are static") as i64));
        Dense::allocate(code, layer.element, &input.extents.iter().cloned().chain(sizes).collect::<Vec<_>>())
    };
    let stacks: Vec<_> = layers[..layers.len() - carries.len()].iter().map(stack).collect();
    let run = |code: &mut Builder, share: Span| {
        code.repeat(&share.extent, Hoist::Arithmetic, &mut State::new(), |code, done, _| {
            let number = &share.start + done;
            let own = Array::from(input.at(code, &[(&number).into()]));
            let arguments: Vec<_> = [&own].into_iter().chain(carries).cloned().map(Datum::Array).collect();
            for (layer, stack) in step.call(code, &arguments).arrays().iter().zip(&stacks) {
                let target = stack.row(code, &number);
                layer.transfer(code, &Span::whole(&target.extents), &target);
            }
        });
    };
    let all = Span::new(0.into(), input.extents[0].clone());
    if code.in_task() {
        run(code, all);
    } else {
        let shares = Cut::at_most(code, &all, &code.target().most_tasks().into(), 1);
        nest::on_threads(code, &shares, |code, _, share| run(code, share));
    }
    let stacks: Vec<_> = stacks.iter().map(|stack| stack.array(code)).collect();
    site.assemble(stacks.into_iter().chain(carries.iter().cloned()))
}
