//! Which computations call which.

use itertools::Itertools;
use petgraph::algo::{kosaraju_scc, toposort};
use petgraph::graphmap::DiGraphMap;
use rustc_hash::FxBuildHasher;
use slotmap::SecondaryMap;

use crate::{ComputationId, Error, Instruction, Module, Op, Result};

type Graph = DiGraphMap<ComputationId, (), FxBuildHasher>;

impl Module {
    /// The entry and every computation that it reaches, callees before their callers.
    ///
    /// It is an error if a computation calls itself, directly or not.
    pub fn callees_first(&self) -> Result<Vec<ComputationId>> {
        let graph = self.call_graph()?;
        let mut order = toposort(&graph, None).map_err(|_| self.recursion(&graph))?;
        order.reverse();
        Ok(order)
    }

    /// Drops the computations that the entry does not reach, and says whether there were any.
    pub fn remove_unreachable(&mut self) -> Result<bool> {
        let graph = self.call_graph()?;
        let before = self.computations.len();
        self.computations.retain(|id, _| graph.contains_node(id));
        Ok(self.computations.len() < before)
    }

    /// Which instructions do more than give a result.
    pub fn side_effects(&self) -> Result<SideEffects> {
        let mut effects = SideEffects(SecondaryMap::new());
        for id in self.callees_first()? {
            effects.record(self, id);
        }
        Ok(effects)
    }

    /// The computations that the entry reaches, with an edge from each caller to its callees.
    fn call_graph(&self) -> Result<Graph> {
        let mut graph = Graph::default();
        let mut pending = vec![graph.add_node(self.entry)];
        while let Some(caller) = pending.pop() {
            let computation = self.get(caller).ok_or_else(|| match caller == self.entry {
                true => Error::invalid("the module has no entry computation"),
                false => Error::invalid("a called computation is not in the module"),
            })?;
            for callee in computation.iter().flat_map(|(_, instruction)| instruction.op.computations()) {
                if !graph.contains_node(callee) {
                    pending.push(callee);
                }
                graph.add_edge(caller, callee, ());
            }
        }
        Ok(graph)
    }

    /// The error for a graph that has a cycle, placed at a call on that cycle.
    fn recursion(&self, graph: &Graph) -> Error {
        let is_cycle = |group: &Vec<ComputationId>| group.len() > 1 || graph.contains_edge(group[0], group[0]);
        let cycle = kosaraju_scc(graph).into_iter().find(is_cycle).expect("the graph has no topological order");
        let names = cycle.iter().format_with(", ", |&id, f| f(&format_args!("`{}`", self[id].name)));
        let stays = |call: &&Instruction| call.op.computations().iter().any(|callee| cycle.contains(callee));
        let call = self[cycle[0]].iter().map(|(_, instruction)| instruction).find(stays);
        Error::invalid(format!("recursive calls are not allowed, and there is a cycle through {names}"))
            .at(call.and_then(|call| call.origin.span))
    }
}

/// The computations of a module that have side effects, found by [`Module::side_effects`].
#[derive(Clone, Debug)]
pub struct SideEffects(SecondaryMap<ComputationId, ()>);

impl SideEffects {
    /// Whether the instruction must run even if nothing uses its result, and once for each time it is written.
    pub fn of(&self, instruction: &Instruction) -> bool {
        self.of_op(&instruction.op)
    }

    /// Like [`SideEffects::of`], for an op that is not yet an instruction.
    pub fn of_op(&self, op: &Op) -> bool {
        op.has_side_effect() || op.computations().iter().any(|&callee| self.within(callee))
    }

    /// Takes in a computation that has been added since, after those that it calls.
    pub fn record(&mut self, module: &Module, id: ComputationId) {
        if module[id].iter().any(|(_, instruction)| self.of(instruction)) {
            self.0.insert(id, ());
        }
    }

    /// Whether running the computation may have a side effect.
    pub fn within(&self, computation: ComputationId) -> bool {
        self.0.contains_key(computation)
    }
}
