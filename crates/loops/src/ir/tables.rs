//! Adding to the tables of a program, with nothing simplified or checked.

use crate::{BlockId, Buffer, BufferId, Definition, Function, FunctionId, Home, Node, Program, Type, Value};

impl Program {
    /// A new value, which a statement has yet to bind unless it is immediate.
    pub fn add_value(&mut self, node: Node, ty: Type) -> Value {
        self.values.push(Definition { node, ty });
        Value::new(self.values.len() - 1)
    }

    /// A new block, with no statements.
    pub fn add_block(&mut self) -> BlockId {
        self.blocks.push(Vec::new());
        BlockId::new(self.blocks.len() - 1)
    }

    /// A new buffer, at the start of its home.
    pub fn add_buffer(&mut self, home: Home, bytes: Option<usize>) -> BufferId {
        self.buffers.push(Buffer { bytes, home, offset: 0 });
        BufferId::new(self.buffers.len() - 1)
    }

    /// A new cold function. The first is the entry.
    pub fn add_function(&mut self, name: &str, body: BlockId) -> FunctionId {
        self.functions.push(Function::new(name.into(), body));
        FunctionId::new(self.functions.len() - 1)
    }
}
