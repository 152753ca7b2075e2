//! Whether two iterations of a loop may run as one with twice the lanes.

use hlolift_loops::{Address, Binary, BufferId, Cast, Kind, Node, Program, Statement, Storage, Type, Value};
use itertools::Itertools;
use rustc_hash::FxHashMap;

/// A body in which every vector has the same lanes, and each access goes on where the last iteration's ended.
pub(super) struct Survey {
    pub lanes: u8,
    /// About how many instructions an iteration takes.
    pub work: usize,
    /// For how many iterations the rates hold, if not for all.
    pub most: Option<i64>,
    /// What each iteration adds to the scalars of the body.
    rates: FxHashMap<Value, i64>,
    variable: Value,
}

struct Access {
    address: Address,
    /// The size of all its lanes.
    bytes: i64,
    is_store: bool,
}

pub(super) fn survey(program: &Program, body: &[Statement], variable: Value) -> Option<Survey> {
    let lanes = body.iter().find_map(|statement| match *statement {
        Statement::Store { value, .. } => Some(program[value].ty.lanes).filter(|&lanes| lanes > 1),
        _ => None,
    })?;
    let mut survey = Survey { lanes, work: 0, most: None, rates: [(variable, 1)].into_iter().collect(), variable };
    let mut accesses = FxHashMap::<BufferId, Vec<Access>>::default();
    for statement in body {
        let (Statement::Let(value) | Statement::Store { value, .. }) = *statement else { return None };
        let (node, ty) = (&program[value].node, program[value].ty);
        if let (Statement::Let(_), 1) = (statement, ty.lanes) {
            let rate = survey.derive(program, node, ty)?;
            survey.rates.insert(value, rate);
            continue;
        }
        if ty.lanes != lanes {
            return None;
        }
        survey.work += program.target.registers_of(ty);
        let (address, storage, is_store): (_, Storage, _) = match (statement, node) {
            (&Statement::Store { address, storage, .. }, _) => (address, storage, true),
            (_, &Node::Load { address, storage, .. }) => (address, storage, false),
            _ => continue,
        };
        let bytes = storage.bytes() * i64::from(lanes);
        if survey.rate(address.pointer) != bytes {
            return None;
        }
        accesses.entry(address.buffer).or_default().push(Access { address, bytes, is_store });
    }
    let mut written = accesses.values().filter(|accesses| accesses.iter().any(|access| access.is_store));
    written.all(|accesses| accesses.iter().tuple_combinations().all(|(a, b)| may_overtake(a, b))).then_some(survey)
}

/// Whether an access may be done for the next iteration before a later one, of the same buffer, is done for this.
fn may_overtake(earlier: &Access, later: &Access) -> bool {
    let distance = later.address.displacement.wrapping_sub(earlier.address.displacement);
    let is_apart = earlier.address.pointer == later.address.pointer && !(1..2 * earlier.bytes).contains(&distance);
    is_apart || !(earlier.is_store || later.is_store)
}

impl Survey {
    /// What each iteration adds to a scalar.
    pub fn rate(&self, scalar: Value) -> i64 {
        self.rates.get(&scalar).copied().unwrap_or(0)
    }

    /// The rate of an integer that is linear in the loop's variable, in arithmetic that wraps.
    fn derive(&mut self, program: &Program, node: &Node, ty: Type) -> Option<i64> {
        if !matches!(ty.kind, Kind::I32 | Kind::I64) {
            return None;
        }
        Some(match *node {
            Node::Base(_) => 0,
            Node::Refined(x) => self.rate(x),
            Node::Cast(Cast::Signed | Cast::Unsigned, x) if program[x].ty.kind == Kind::I64 => self.rate(x),
            Node::Binary(Binary::Add, a, b) => self.rate(a).wrapping_add(self.rate(b)),
            Node::Binary(Binary::Subtract, a, b) => self.rate(a).wrapping_sub(self.rate(b)),
            Node::Binary(Binary::Multiply, a, b) => self.rate(a).wrapping_mul(program.bits(b)?),
            Node::Binary(Binary::ShiftLeft, a, b) => self.rate(a) << (program.bits(b)? & i64::from(ty.kind.bits() - 1)),
            // The last vector of a row is moved back so that it ends with the row.
            Node::Binary(Binary::Min, position, last) => {
                let (rate, last) = (self.rate(position), program.bits(last)?);
                let is_position =
                    matches!(program[position].node, Node::Binary(Binary::ShiftLeft, x, _) if x == self.variable);
                if !is_position || rate < 2 || last < 0 {
                    return None;
                }
                self.most = self.most.into_iter().chain([last / rate + 1]).min();
                rate
            }
            _ => return None,
        })
    }
}
