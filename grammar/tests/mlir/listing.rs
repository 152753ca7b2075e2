//! A module as text, one op a line, in which two readings of a program can be compared.

use std::collections::HashMap;
use std::fmt::Write;

use hlolift_grammar::mlir::{Attribute, Block, Dictionary, Module, Operation, Scalar, Value, Values};
use itertools::Itertools;

pub fn listing(module: &Module) -> String {
    let mut printer = Printer { module, numbers: HashMap::new(), text: String::new() };
    printer.operation(&module.root, 0);
    printer.text
}

struct Printer<'m, 't> {
    module: &'m Module<'t>,
    numbers: HashMap<Value, usize>,
    text: String,
}

impl Printer<'_, '_> {
    fn operation(&mut self, operation: &Operation, depth: usize) {
        let operands = operation.operands.iter().map(|operand| format!("%{}", self.numbers[operand])).join(", ");
        let (results, attributes) = (self.define(&operation.results), fields(&operation.attributes));
        let equals = if results.is_empty() { "" } else { " = " };
        let line = format!("{:depth$}{results}{equals}{}({operands}) {attributes}", "", operation.name);
        writeln!(self.text, "{}", line.trim_end()).unwrap();
        operation.regions.iter().for_each(|block| self.block(block, depth + 2));
    }

    fn block(&mut self, block: &Block, depth: usize) {
        let arguments = self.define(&block.arguments);
        writeln!(self.text, "{:depth$}^({arguments})", "").unwrap();
        block.operations.iter().for_each(|operation| self.operation(operation, depth));
    }

    fn define(&mut self, values: &Values) -> String {
        let mut define = |value| {
            self.numbers.insert(value, self.numbers.len());
            format!("%{}: {}", self.numbers[&value], self.module[value])
        };
        values.iter().map(&mut define).join(", ")
    }
}

fn fields(dictionary: &Dictionary) -> String {
    dictionary.entries().iter().map(|(name, value)| format!("{name}={}", show(value))).join(" ")
}

pub fn show(attribute: &Attribute) -> String {
    match attribute {
        Attribute::Unit => "unit".into(),
        Attribute::Boolean(value) => value.to_string(),
        Attribute::Integer(value) => value.to_string(),
        Attribute::Float(value) => format!("{value:?}"),
        Attribute::String(bytes) => format!("\"{}\"", bytes.escape_ascii()),
        Attribute::Case(case) => case.to_string(),
        Attribute::Type(of) => of.to_string(),
        Attribute::Array(items) => format!("[{}]", items.iter().map(show).join(", ")),
        Attribute::Dictionary(dictionary) => format!("{{{}}}", fields(dictionary)),
        Attribute::Record(name, dictionary) => format!("{name}<{}>", fields(dictionary)),
        Attribute::Opaque(dialect) => format!("{dialect}<...>"),
        Attribute::Dense(dense) => match (dense.tensor(), attribute.integers()) {
            (tensor, Some(list)) if tensor.element == Scalar::I64 && tensor.sizes.len() == 1 => format!("{list:?}"),
            (tensor, Some(list)) if list.len() <= 32 => format!("{list:?}:{tensor}"),
            (tensor, _) => {
                // MLIR makes a splat of any array whose elements are all the same.
                let elements = dense.bytes().chunks(tensor.element.bytes());
                let count = if elements.clone().all_equal() { 1 } else { dense.count() };
                let hex = |bytes: &[u8]| format!("{:02x}", bytes.iter().rev().format(""));
                format!("<{}>:{tensor}", elements.take(count).map(hex).join(" "))
            }
        },
    }
}
