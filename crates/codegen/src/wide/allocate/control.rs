//! The registers where control flow parts and meets, and at calls.

use std::cmp::Reverse;

use iced_x86::ConditionCode;
use itertools::Itertools;

use super::lives::Time;
use super::moves::{Location, Move};
use super::{ARGUMENTS, Allocator, FIRST_VECTOR, Holders, KEPT, Place};
use crate::compile::Symbol;
use crate::wide::encode::{Item, Label};
use crate::wide::machine::{Branch, Carried, Class, Loop, Variable, opposite};

/// A variable on one path, and the one that it becomes where paths meet.
type Pairs = [(Variable, Variable)];

pub(super) struct OpenLoop {
    /// What the registers hold at the start of each iteration, and a bit for each that the body has read since.
    header: Holders,
    relied: u64,
    /// What they hold after the loop, once an exit has said.
    after: Option<Holders>,
    results: Vec<(Variable, Variable)>,
    exit: Label,
    end: Time,
}

impl Allocator {
    /// Notes that an instruction depends on what a register holds.
    pub(super) fn read(&mut self, place: Place) -> Place {
        for open in self.loops.iter_mut().filter(|open| open.header[place] == self.holders[place]) {
            open.relied |= 1 << place;
        }
        place
    }

    pub(super) fn call(&mut self, callee: Symbol, arguments: &[Variable], result: Option<Variable>) {
        let (mut general, mut vector) = (ARGUMENTS.into_iter(), FIRST_VECTOR..);
        let pass = |&argument: &Variable| {
            let class = self.class(argument);
            let place = if class == Class::General { general.next() } else { vector.next() };
            Move {
                class,
                from: self.location(argument),
                to: Location::Register(place.expect("the arguments fit in registers")),
            }
        };
        let moves = arguments.iter().map(pass).collect();
        self.resume(self.holders, &[]);
        (0..self.holders.len()).filter(|place| KEPT >> place & 1 == 0).for_each(|place| self.evict(place));
        self.shuffle(moves);
        self.listing.push(Item::Call(callee));
        result.into_iter().for_each(|result| self.define(result, FIRST_VECTOR));
    }

    pub(super) fn repeat(&mut self, looped: &Loop) {
        let pairs = |pair: fn(&Carried) -> (Variable, Variable)| looped.state.iter().map(pair).collect_vec();
        let (entry, back, results) = (
            pairs(|it| (it.initial, it.current)),
            pairs(|it| (it.next, it.current)),
            pairs(|it| (it.current, it.result)),
        );
        let (number, top, exit) = (self.loops_seen, self.listing.label(), self.listing.label());
        self.loops_seen += 1;
        let end = self.lives.loops[number].end;
        looped
            .state
            .iter()
            .flat_map(|it| [it.current, it.result])
            .for_each(|it| self.homes[it.position()].lease = end + 1);

        let header = self.meeting(&entry, self.now, end);
        self.conform(&header, &entry);
        self.holders = header;
        let loads = self.load_invariants(number);
        let header = self.holders;
        looped.skip.into_iter().for_each(|skip| self.listing.push(Item::Jump(Some(skip), exit)));
        self.listing.push(Item::Label(top, self.lives.loops[number].locals.is_some()));
        for &(next, current) in &back {
            self.homes[next.position()].hint = self.find(current);
        }
        self.loops.push(OpenLoop { header, relied: 0, after: None, results, exit, end });
        self.resume(header, &entry);
        self.block(&looped.body);
        self.now += 1;

        // A variable that has lost its register before any read need not have it at the start.
        let OpenLoop { mut header, relied, after, results, .. } = self.loops.pop().expect("it was opened above");
        for place in (0..header.len()).filter(|place| relied >> place & 1 == 0) {
            if header[place] != self.holders[place] && !back.iter().any(|it| Some(it.1) == header[place]) {
                header[place] = None;
                loads
                    .iter()
                    .filter(|load| load.0 == place)
                    .for_each(|load| self.listing.items[load.1].0 = Item::Nothing);
            }
        }
        self.conform(&header, &back);
        self.listing.push(Item::Jump(looped.again, top));
        self.listing.push(Item::Label(exit, false));
        self.holders = header;
        let after = after.unwrap_or_else(|| {
            // The state is that for the next iteration, so none of it has been stored.
            let after = self.meeting(&results, end, Time::MAX);
            self.conform(&after, &results);
            after
        });
        self.resume(after, &results);
    }

    /// Fills the registers that an innermost loop leaves over with what it reads most. Gives the position of each load.
    fn load_invariants(&mut self, number: usize) -> Vec<(Place, usize)> {
        let (region, mut loads) = (&self.lives.loops[number], Vec::new());
        let (Some(locals), end) = (&region.locals, region.end) else { return loads };
        let wanted = [Class::General, Class::Vector].map(|class| {
            let room = self.places(class).len().saturating_sub(self.lives.pressure(&self.function, locals, class));
            let own = region.invariants.iter().copied().filter(|&it| self.class(it) == class);
            own.sorted_by_key(|&it| Reverse(self.lives.reads_between(it, self.now, end))).take(room).collect_vec()
        });
        for invariant in wanted.concat() {
            let is_idle = |&place: &Place| self.holders[place].is_some_and(|it| self.is_idle(it, end));
            if self.find(invariant).is_none()
                && let Some(place) = self.free(invariant).or_else(|| self.candidates(invariant).find(is_idle))
            {
                self.evict(place);
                self.listing.used |= 1 << place;
                loads.push((place, self.listing.items.len()));
                let from = self.location(invariant);
                self.transfer(self.class(invariant), from, Location::Register(place));
                self.holders[place] = Some(invariant);
            }
        }
        loads
    }

    /// Whether a variable is from before now, and is not read up to a time.
    fn is_idle(&self, variable: Variable, until: Time) -> bool {
        self.lives.births[variable.position()] < self.now
            && self.lives.next_read(variable, self.now).is_some_and(|next| next > until)
    }

    pub(super) fn exit(&mut self, condition: ConditionCode) {
        let open = self.loops.last().expect("an exit is in a loop");
        let (results, exit, after, end) = (open.results.clone(), open.exit, open.after, open.end);
        let after = after.unwrap_or_else(|| self.meeting(&results, end, Time::MAX));
        (0..after.len()).filter(|&place| after[place].is_some()).for_each(|place| _ = self.read(place));
        self.loops.last_mut().expect("an exit is in a loop").after = Some(after);
        let (stay, jump) = (self.listing.label(), self.listing.items.len());
        self.listing.push(Item::Jump(Some(opposite(condition)), stay));
        self.conform(&after, &results);
        if self.listing.items.len() == jump + 1 {
            self.listing.items[jump].0 = Item::Jump(Some(condition), exit);
        } else {
            self.listing.push(Item::Jump(None, exit));
            self.listing.push(Item::Label(stay, false));
        }
        self.resume(self.holders, &[]);
    }

    pub(super) fn branch(&mut self, branch: &Branch) {
        let (before, second, merge) = (self.holders, self.listing.label(), self.listing.label());
        let pairs = branch
            .arms
            .each_ref()
            .map(|(_, yielded)| yielded.iter().copied().zip(branch.results.iter().copied()).collect_vec());
        let end = self.now + super::lives::ticks(branch) - 1;
        branch.results.iter().for_each(|it| self.homes[it.position()].lease = end);
        self.listing.push(Item::Jump(Some(opposite(branch.condition)), second));
        self.block(&branch.arms[0].0);
        self.now += 1;
        let after = self.meeting(&pairs[0], end, Time::MAX);
        self.conform(&after, &pairs[0]);

        let (was_rare, jump) = (self.listing.is_rare, self.listing.items.len());
        let is_apart = branch.is_likely && !was_rare;
        self.listing.push(if is_apart { Item::Nothing } else { Item::Jump(None, merge) });
        self.listing.is_rare |= is_apart;
        self.listing.push(Item::Label(second, false));
        self.resume(before, &[]);
        // What only a rare arm evicts is stored in that arm.
        let held = (0..before.len()).filter_map(|place| Some((self.holders[place]?, place)));
        let unstored = held
            .filter_map(|(it, place)| Some((it, place, self.homes[it.position()].store.filter(|_| branch.is_likely)?)))
            .collect_vec();
        for &(variable, place, _) in &unstored {
            self.read(place);
            self.offer_store(variable, place);
        }
        self.block(&branch.arms[1].0);
        self.now += 1;
        self.conform(&after, &pairs[1]);
        unstored.into_iter().for_each(|(variable, _, store)| self.homes[variable.position()].store = Some(store));
        if is_apart {
            self.listing.push(Item::Jump(None, merge));
        } else if self.listing.items.len() == jump + 2 {
            self.listing.items[jump].0 = Item::Nothing;
        }
        self.listing.is_rare = was_rare;
        self.listing.push(Item::Label(merge, false));
        self.resume(after, &pairs[1]);
    }

    /// What the registers should hold where paths meet, as this path suggests: the variables that are read after `time`,
    /// and the new ones if there is room. These displace any that is idle until `busy`.
    fn meeting(&mut self, pairs: &Pairs, time: Time, busy: Time) -> Holders {
        let mut holders = self.holders.map(|holder| holder.filter(|&it| self.lives.death(it) > time));
        let mut homeless = Vec::new();
        for &(from, to) in pairs {
            match self.find(from).filter(|&place| holders[place].is_none()) {
                Some(place) => holders[place] = Some(to),
                None => homeless.push(to),
            }
        }
        for variable in homeless {
            let free = self.candidates(variable).find(|&place| holders[place].is_none());
            let is_idle = |&place: &Place| holders[place].is_some_and(|it| self.is_idle(it, busy));
            if let Some(place) = free.or_else(|| self.candidates(variable).find(is_idle)) {
                holders[place].replace(variable).into_iter().for_each(|displaced| self.spill(displaced));
                self.listing.used |= 1 << place;
            }
        }
        holders
    }

    /// Moves variables to where another path has them. A new one without a register there goes on the stack.
    fn conform(&mut self, target: &Holders, pairs: &Pairs) {
        let is_old = |variable: &Variable| pairs.iter().all(|pair| pair.1 != *variable);
        let old = target.iter().flatten().copied().filter(is_old).map(|variable| (variable, variable));
        let mut moves = Vec::new();
        for (from, to) in old.chain(pairs.iter().copied()) {
            let place = target.iter().position(|&holder| holder == Some(to));
            if from != to || place != self.find(from) {
                let to = place.map_or_else(|| Location::Frame(self.slot(to)), Location::Register);
                moves.push(Move { class: self.class(from), from: self.location(from), to });
            }
        }
        self.shuffle(moves);
    }

    /// Goes on with the given registers, of which some have just got new variables.
    fn resume(&mut self, holders: Holders, pairs: &Pairs) {
        self.holders = holders;
        for &(_, new) in pairs {
            self.find(new).into_iter().for_each(|place| self.offer_store(new, place));
        }
        (0..holders.len()).for_each(|place| holders[place].into_iter().for_each(|variable| self.hold(variable, place)));
    }
}
