//! The values of small integer arrays, as numbers or as formulas in the named sizes.

use std::rc::Rc;

use hlolift_interpreter::{Constant, evaluate};
use hlolift_ir::{
    ArrayShape, Builder, Dim, Dims, ElementType, Facts, Formula, Instruction, InstructionId, Literal, Op, limits,
};
use slotmap::SecondaryMap;

/// The padding of an array of the highest rank.
const MOST_ELEMENTS: usize = 2 * limits::RANK;

/// What is known of a value at compile time.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Known {
    Literal(Literal),
    /// The elements of an `s32`, `s64` or `pred` array, in row-major order.
    Entries(Rc<[Entry]>),
    Tuple(Rc<[Option<Known>]>),
}

/// One element.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Entry {
    pub formula: Formula,
    /// Whether nothing on the way to it can wrap around. If something can, as `n + 1` can in `s32`, the formula is
    /// what was meant. That is good for a size, which the call holds to its limits, but is not taken for data.
    pub is_certain: bool,
}

/// What is known of the instructions of one computation so far.
#[derive(Default)]
pub(super) struct Knowledge(pub SecondaryMap<InstructionId, Known>);

impl Knowledge {
    pub fn entries(&self, id: InstructionId) -> Option<Rc<[Entry]>> {
        match self.0.get(id)? {
            Known::Literal(literal) => {
                let entry = |at| Some(Entry { formula: literal.integer(at)?.into(), is_certain: true });
                (0..literal.count()).map(entry).collect()
            }
            Known::Entries(entries) => Some(entries.clone()),
            Known::Tuple(_) => None,
        }
    }

    /// The only element.
    pub fn scalar(&self, id: InstructionId) -> Option<Entry> {
        self.entries(id).filter(|entries| entries.len() == 1).map(|entries| entries[0].clone())
    }

    pub fn formulas(&self, id: InstructionId) -> Option<Vec<Formula>> {
        Some(self.entries(id)?.iter().map(|entry| entry.formula.clone()).collect())
    }

    pub fn numbers(&self, id: InstructionId) -> Option<Vec<i64>> {
        self.entries(id)?.iter().map(|entry| entry.formula.constant()?.try_into().ok()).collect()
    }

    /// The elements as the sizes of a shape, if a shape can say each exactly.
    pub fn dims(&self, id: InstructionId) -> Option<Dims> {
        self.formulas(id)?.into_iter().map(|size| Some(Dim::from(size)).filter(|dim| dim.is_exact())).collect()
    }

    /// The value of an instruction that could be a step towards a size operand.
    pub fn evaluate(&self, builder: &Builder<'_>, facts: &Facts, id: InstructionId) -> Option<Known> {
        let instruction @ Instruction { op, operands, shape, .. } = &builder[id];
        match (op, operands.first().and_then(|&first| self.0.get(first))) {
            (Op::Tuple, _) => {
                let elements: Rc<[_]> = operands.iter().map(|&operand| self.0.get(operand).cloned()).collect();
                return elements.iter().any(Option::is_some).then_some(Known::Tuple(elements));
            }
            (&Op::GetTupleElement(index), Some(Known::Tuple(elements))) => return elements[index].clone(),
            (&Op::While { body, .. }, Some(state)) => return state.invariant_in(&builder.module()[body]),
            _ => {}
        }
        let array = shape.as_array()?;
        if array.count()? > MOST_ELEMENTS || !(array.element.is_integer() || array.element == ElementType::Pred) {
            return None;
        }
        let literal = |&operand| match self.0.get(operand) {
            Some(Known::Literal(literal)) => Some(Constant::Array(literal.clone())),
            _ => None,
        };
        match (op, operands.iter().map(literal).collect::<Option<Vec<_>>>()) {
            (Op::Constant(literal), _) => Some(Known::Literal(literal.clone())),
            (Op::Parameter(_) | Op::CustomCall(_), _) => None,
            (_, Some(literals)) => interpret(builder, op, array, &literals).map(Known::Literal),
            _ if !matches!(array.element, ElementType::S32 | ElementType::S64 | ElementType::Pred) => None,
            _ => self.symbolic(builder, facts, instruction, array).map(Known::Entries),
        }
    }

    fn symbolic(
        &self,
        builder: &Builder<'_>,
        facts: &Facts,
        instruction @ Instruction { op, operands, .. }: &Instruction,
        array: &ArrayShape,
    ) -> Option<Rc<[Entry]>> {
        match op {
            &Op::GetDimensionSize { dimension } => {
                let formula = builder[operands[0]].shape.as_array()?.dims[dimension].formula()?;
                Some([Entry { formula, is_certain: true }].into())
            }
            Op::Reshape => self.entries(operands[0]),
            Op::Broadcast { .. }
            | Op::Concatenate { .. }
            | Op::Slice(_)
            | Op::Transpose { .. }
            | Op::Reverse { .. } => self.moved(builder, instruction, array),
            _ if op.is_elementwise() => self.elementwise(builder, facts, instruction, array),
            _ => None,
        }
    }

    /// The interpreter moves the entries' positions, and the entries follow.
    fn moved(&self, builder: &Builder<'_>, instruction: &Instruction, array: &ArrayShape) -> Option<Rc<[Entry]>> {
        let mut entries = Vec::new();
        let positions = |&operand: &InstructionId| {
            let first = entries.len() as i64;
            entries.extend_from_slice(&self.entries(operand)?);
            let (sizes, positions) = (builder[operand].shape.as_array()?.sizes()?, first..entries.len() as i64);
            Literal::new(&sizes, &Vec::from_iter(positions)).ok().map(Constant::Array)
        };
        let positions = instruction.operands.iter().map(positions).collect::<Option<Vec<_>>>()?;
        let moved = interpret(builder, &instruction.op, &array.with_element(ElementType::S64), &positions)?;
        (0..moved.count()).map(|at| Some(entries[moved.integer(at)? as usize].clone())).collect()
    }
}

impl Known {
    /// What stays known of a loop's state on every trip.
    pub fn invariant_in(&self, body: &hlolift_ir::Computation) -> Option<Self> {
        let Self::Tuple(elements) = self else { return None };
        let kept = |(index, it): (usize, &Option<Self>)| {
            it.clone().filter(|_| hlolift_ir::analysis::is_invariant(body, index))
        };
        Some(Self::Tuple(elements.iter().enumerate().map(kept).collect()))
    }

    /// The scalar that formulas have turned out to be at every call.
    pub fn as_new_constant(&self, shape: &ArrayShape) -> Option<Literal> {
        let Self::Entries(entries) = self else { return None };
        let entry = entries.first().filter(|entry| entry.is_certain && shape.rank() == 0)?;
        let number = entry.formula.constant()?;
        Some(match shape.element {
            ElementType::Pred => Literal::scalar(number != 0),
            ElementType::S32 => Literal::scalar(number as i32),
            _ => Literal::scalar(number as i64),
        })
    }
}

fn interpret(builder: &Builder<'_>, op: &Op, shape: &ArrayShape, operands: &[Constant]) -> Option<Literal> {
    match evaluate(builder.module(), op, &shape.clone().into(), operands, &mut (16 * MOST_ELEMENTS as u64)) {
        Ok(Constant::Array(literal)) => Some(literal),
        _ => None,
    }
}
