//! Chooses the values to store.
//!
//! Walking from the result backwards, each value collects its *contexts*: the stages that would
//! evaluate it, and at which indices. With one context it is fused, however many users it has. With
//! more it is stored, unless it is cheaper to compute again than to load.

use hlolift_ir::{Computation, Dim, Instruction, InstructionId, Module, Op};
use slotmap::SecondaryMap;
use smallvec::{SmallVec, smallvec};

use super::order;
use super::reads::{ALL, Read, is_splittable, read, rows_in_step};
use super::role::{Role, dims, estimate};
use crate::cost::{CHEAP, SHORT_FOLD};

/// The longest chain of fused instructions, which bounds the recursion of the lowering.
const DEEPEST_FUSION: u32 = 96;

/// The instructions of a computation, each named by its position in the order.
pub(super) struct Graph<'a> {
    pub module: &'a Module,
    pub computation: &'a Computation,
    pub positions: SecondaryMap<InstructionId, usize>,
    pub nodes: Vec<Node<'a>>,
}

pub(super) struct Node<'a> {
    pub id: InstructionId,
    pub instruction: &'a Instruction,
    pub role: Role,
    /// The stage that stores it, if one does.
    pub stage: Option<usize>,
    /// Whether something needs all of it in memory.
    pub is_needed_whole: bool,
    pub contexts: SmallVec<[Context; 1]>,
    /// For a stage, its operations and those of all that is fused into it.
    pub work: f64,
    /// For a stage, whether it reads an array across its rows.
    pub transposes: bool,
    /// The operations and loads of an element, if all that can be fused into it is.
    tree_cost: f64,
    /// The position of an instruction that would like to update it in place.
    updated_at: Option<usize>,
}

/// One way in which a value is evaluated.
#[derive(Clone, Copy)]
pub(super) struct Context {
    /// The stage or eager instruction that evaluates it.
    pub reader: usize,
    /// On how many axes it is aligned with the reader.
    pub aligned: usize,
    /// Names the chain of index maps from the reader; 0 if it is read at the reader's own index.
    path: u64,
    /// How often each element is evaluated.
    reuse: f64,
    depth: u32,
    in_fold: bool,
}

impl Node<'_> {
    pub fn dims(&self) -> &[Dim] {
        dims(&self.instruction.shape)
    }

    /// Whether a stage reads it at no index but the stage's own.
    pub fn is_in_step_with(&self, stage: usize) -> bool {
        self.contexts.iter().all(|context| context.reader != stage || context.path == 0)
    }

    fn add(&mut self, context: Context) {
        match self.contexts.iter_mut().rev().take(8).find(|it| (it.reader, it.path) == (context.reader, context.path)) {
            Some(same) => same.depth = same.depth.max(context.depth),
            None => self.contexts.push(context),
        }
    }
}

impl<'a> Graph<'a> {
    pub fn new(module: &'a Module, computation: &'a Computation, order: Vec<InstructionId>) -> Self {
        let positions = order.iter().copied().zip(0..).collect();
        let mut graph = Self { module, computation, positions, nodes: Vec::with_capacity(order.len()) };
        order.into_iter().for_each(|id| graph.push(id));
        graph.nodes[graph.positions[computation.root()]].is_needed_whole = true;
        (0..graph.nodes.len()).rev().for_each(|position| graph.decide(position));
        graph
    }

    fn push(&mut self, id: InstructionId) {
        let instruction = &self.computation[id];
        let role = Role::of(self.module, self.computation, instruction);
        let operands = || instruction.operands.iter().map(|&it| self.nodes[self.positions[it]].tree_cost).sum::<f64>();
        let tree_cost = match role {
            _ if dims(&instruction.shape).is_empty() => 0.0,
            Role::View => operands(),
            Role::Formula { cost } => cost + operands(),
            Role::Fold { terms } if terms <= SHORT_FOLD => CHEAP + 1.0,
            _ => 1.0,
        };
        if let Some(target) = order::updated(instruction) {
            self.nodes[self.positions[target]].updated_at = Some(self.nodes.len());
        }
        let (stage, is_needed_whole, contexts, work, transposes, updated_at) = Default::default();
        self.nodes.push(Node {
            id,
            instruction,
            role,
            stage,
            is_needed_whole,
            contexts,
            work,
            transposes,
            tree_cost,
            updated_at,
        });
    }

    /// Settles whether a value is stored, and tells its operands how they are read.
    fn decide(&mut self, position: usize) {
        let &Node { instruction, role, .. } = &self.nodes[position];
        if role == Role::Alias {
            let (contexts, is_needed_whole) =
                (self.nodes[position].contexts.clone(), self.nodes[position].is_needed_whole);
            let tuple = &mut self.nodes[self.positions[instruction.operands[0]]];
            if tuple.role != Role::Eager {
                tuple.contexts.extend(contexts);
                tuple.is_needed_whole |= is_needed_whole;
            }
            return;
        }
        let own = Context { reader: position, aligned: ALL, path: 0, reuse: 1.0, depth: 0, in_fold: false };
        let contexts = if self.is_fused(position) {
            std::mem::take(&mut self.nodes[position].contexts)
        } else {
            let host = self.host(position);
            self.nodes[position].stage = (role != Role::Eager).then_some(host.map_or(position, |host| host.reader));
            smallvec![host.unwrap_or(own)]
        };
        let cost = match role {
            Role::Formula { cost } | Role::Written { cost } => cost + 1.0,
            Role::Fold { terms } => 2.0 * terms,
            _ => 0.0,
        };
        let work = cost * estimate(dims(&instruction.shape));
        let transposes =
            matches!(&instruction.op, Op::Transpose { permutation } if permutation.last() < permutation.iter().max());
        for context in &contexts {
            self.nodes[context.reader].work += work * context.reuse;
            self.nodes[context.reader].transposes |= transposes;
        }

        // A splittable reduction walks its input, not its result.
        let walks_input =
            matches!(role, Role::Written { .. }) && is_splittable(self.module, self.computation, instruction);
        for (number, &operand) in instruction.operands.iter().enumerate() {
            let read = read(self.computation, instruction, role, number);
            let operand = &mut self.nodes[self.positions[operand]];
            // A value that is kept only for its checks still reads its scalars where it stands.
            let unused = (contexts.is_empty() && matches!(read, Read::Whole)).then_some(&own);
            for &(mut context) in contexts.iter().chain(unused) {
                context.depth += 1;
                match read {
                    Read::Nothing => continue,
                    Read::Whole => {
                        operand.is_needed_whole = true;
                        context = Context { reader: position, aligned: 0, path: 1, ..context };
                    }
                    Read::Same => {}
                    Read::Moved { reuse, aligned } => {
                        let step = (position as u64) << 20 | number as u64;
                        context.path = (context.path ^ step).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29) | 1;
                        context.reuse *= reuse;
                        context.aligned = if walks_input { ALL } else { context.aligned.min(aligned) };
                        context.in_fold |=
                            matches!(instruction.op, Op::Reduce { .. } | Op::ReduceWindow { .. } | Op::Dot(_));
                    }
                }
                // A scalar that is computed where it stands has nothing to decide.
                if operand.role != Role::Eager || !operand.dims().is_empty() {
                    operand.add(context);
                }
            }
        }
    }

    fn is_fused(&self, position: usize) -> bool {
        let node = &self.nodes[position];
        if matches!(node.role, Role::Eager | Role::Written { .. }) || node.is_needed_whole {
            return false;
        }
        let (contexts, count) = (&node.contexts, estimate(node.dims()));
        if contexts.iter().any(|context| context.depth >= DEEPEST_FUSION) || self.blocks_update(position) {
            return false;
        }
        let reuse: f64 = contexts.iter().map(|context| context.reuse).sum();
        match node.role {
            Role::View => contexts.len() <= 256 || node.tree_cost == 0.0,
            Role::Fold { terms } => {
                terms <= SHORT_FOLD && reuse <= 1.0 && contexts.len() <= 1 && contexts.iter().all(|it| !it.in_fold)
            }
            _ if node.instruction.operands.is_empty() => true,
            _ => contexts.len() <= 4 && (reuse <= 1.0 || count >= 64.0 && reuse <= 4.0 && node.tree_cost <= CHEAP),
        }
    }

    /// Whether fusing a part of an array would have it read after the array is updated, which costs a copy.
    fn blocks_update(&self, position: usize) -> bool {
        let node = &self.nodes[position];
        node.instruction.operands.iter().map(|&operand| &self.nodes[self.positions[operand]]).any(|whole| {
            let is_late = |update: usize| {
                let is_in_step = || rows_in_step(self.computation, self.nodes[update].instruction).is_some();
                position < update
                    && node.contexts.iter().any(|it| it.reader > update || it.reader == update && !is_in_step())
            };
            whole.updated_at.is_some_and(is_late) && 2.0 * estimate(node.dims()) <= estimate(whole.dims())
        })
    }

    /// The context of an elementwise stage that can store a value on the way to its own result. That
    /// keeps the shared parts of several results in registers.
    fn host(&self, position: usize) -> Option<Context> {
        let node = &self.nodes[position];
        let first = *node.contexts.iter().min_by_key(|context| context.reader)?;
        let host = &self.nodes[first.reader];
        let is_formula = |node: &Node| matches!(node.role, Role::Formula { .. });
        let is_in_step = node.is_in_step_with(first.reader);
        let is_own_stage = host.stage == Some(first.reader);
        (is_formula(node) && is_formula(host) && is_own_stage && is_in_step && first.depth < DEEPEST_FUSION)
            .then_some(first)
    }
}
