//! Checks that the call makes, in the words in which inference would have refused static sizes.

use std::sync::Arc;

use hlolift_ir::{ArrayShape, CustomCall, ElementType, Error, Op, Target};
use itertools::{Itertools, izip};

use crate::rewriter::{Graph, Size, Sizes, Value};

impl<'r> Graph<'r> {
    /// Refuses the call unless the two sizes of each pair are equal. The message follows the opcode of the user's
    /// instruction, and each `{}` in it stands for the shape of one of `arrays`.
    pub(super) fn require(&'r self, pairs: &[[Size<'r>; 2]], message: &str, arrays: &[(ElementType, Sizes<'r>)]) {
        let tests = pairs.iter().filter(|[a, b]| a != b).map(|&[a, b]| self.scalar(a).equals(b));
        let Some(holds) = tests.reduce(|a, b| a & b) else { return };
        let (mut operands, mut text) = (vec![holds], format!("\"{} {message}\"", self.source().op.opcode()));
        for (element, sizes) in arrays {
            let mut spelt = sizes.iter().map(|&size| match size.constant() {
                Some(number) => number.to_string(),
                None => {
                    operands.push(self.scalar(size));
                    format!("{{{}}}", operands.len() - 2)
                }
            });
            text = text.replacen("{}", &format!("{element}[{}]", spelt.join(",")), 1);
        }
        let assertion = CustomCall::new("shape_assertion".into(), Target::Assertion, text.into(), true);
        self.add(Op::CustomCall(Arc::new(assertion)), &operands);
    }

    /// The sizes of a shape that has no operand to take them from. The pass fails unless they are exact.
    pub(super) fn declared_sizes(&'r self, shape: &ArrayShape) -> Option<Sizes<'r>> {
        let sizes: Option<_> = shape.dims.iter().map(|&dim| self.rewriter.size_of(dim)).collect();
        if sizes.is_none() {
            let error = Error::unsupported(format!("nothing decides the sizes of {shape} in advance"));
            self.refuse(error.with_help("give each dynamic size a name that an entry parameter binds"));
        }
        sizes
    }
}

impl<'r> Value<'r> {
    /// The same array, which the call refuses unless it has exactly these sizes. `role` says what it is to the op.
    pub(super) fn expect(self, role: &str, expected: &[Size<'r>]) -> Self {
        let (actual, element) = (self.sizes(), self.element());
        if *actual == *expected {
            return self;
        }
        let pairs = izip!(expected, &actual).map(|(&a, &b)| [a, b]).collect_vec();
        let message = format!("needs {role} to be {{}}, not {{}}");
        self.graph.require(&pairs, &message, &[(element, expected.into()), (element, actual)]);
        self.graph.add_sized(Op::Convert, &[self], element, expected)
    }
}
