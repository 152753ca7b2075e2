//! Checks that the call makes, in the words in which inference would have refused static sizes.

use std::sync::Arc;

use hlolift_ir::{BinaryOp, CustomCall, Direction, ElementType, Op, Result, Target};
use itertools::{Itertools, izip};

use super::{Emitter, Size, Value};

/// An array as a message shows it.
pub(in crate::lower) type Shown<'a, 'e> = (ElementType, &'a [Size<'e>]);

impl<'e> Emitter<'e> {
    /// Refuses the call unless the two sizes of each pair are equal. The message follows the opcode of the user's
    /// instruction, and each `{}` in it stands for the shape of one of `arrays`.
    pub fn require(&'e self, pairs: &[[Size<'e>; 2]], message: &str, arrays: &[Shown<'_, 'e>]) -> Result<()> {
        let open = pairs.iter().filter(|[a, b]| a != b);
        let tests = open.map(|[a, b]| a.value()?.compare(Direction::Eq, b.value()?));
        let both = |a: Result<_>, b: Result<_>| self.add(Op::Binary(BinaryOp::And), &[a?, b?]);
        let Some(holds) = tests.reduce(both).transpose()? else { return Ok(()) };

        let (mut operands, mut text) = (vec![holds], format!("\"{} {message}\"", self.opcode.get()));
        for (element, sizes) in arrays {
            let spelt = sizes.iter().map(|size| match size.constant() {
                Some(number) => Ok(number.to_string()),
                None => size.value().map(|value| {
                    operands.push(value);
                    format!("{{{}}}", operands.len() - 2)
                }),
            });
            text = text.replacen("{}", &format!("{element}[{}]", spelt.collect::<Result<Vec<_>>>()?.join(",")), 1);
        }
        let assertion = CustomCall::new("shape_assertion".into(), Target::Assertion, text.into(), true);
        self.add(Op::CustomCall(Arc::new(assertion)), &operands).map(drop)
    }
}

impl<'e> Value<'e> {
    /// The same array, which the call refuses unless it has exactly these sizes. `role` says what it is to the op.
    pub fn expect(self, role: &str, expected: &[Size<'e>]) -> Result<Self> {
        let (actual, element) = (self.sizes(), self.element());
        if actual == expected {
            return Ok(self);
        }
        let pairs = izip!(expected, &actual).map(|(&a, &b)| [a, b]).collect_vec();
        let message = format!("needs {role} to be {{}}, not {{}}");
        self.emitter.require(&pairs, &message, &[(element, expected), (element, &actual)])?;
        self.emitter.add_sized(Op::Convert, &[self], element, expected)
    }
}
