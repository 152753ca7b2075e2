//! `scatter`, and the ways in which threads share it. Each depends on sizes alone, so results do not depend on the threads.

use hlolift_ir::analysis::{is_lanewise, monoid};
use hlolift_ir::{BinaryOp, Indexing};

use super::Site;
use super::indexing::{Pairing, pairing, with_limit};
use super::reduce::pick;
use crate::build::{Affine, Builder, Extents, Hoist, Index, State};
use crate::cost::{FEWEST_TASKS, SCATTER, SCATTERED_FORMULA};
use crate::lower::array::{Array, Arrays, Datum, common_extents};
use crate::lower::callee::Callee;
use crate::lower::dense::Dense;
use crate::lower::nest;
use crate::lower::scalar::{Elements, is_narrow_float, kind};
use crate::plan::scatters_a_list;
use crate::schedule::{Cut, Span, Walk, tasks};
use crate::{Relation, Value};

#[derive(Clone)]
struct Scatter {
    pairing: Pairing,
    updates: Arrays,
    combine: Callee,
    /// The last place on each axis at which a window may start, and whether there is one.
    room: Extents,
    has_room: Value,
    /// Whether the indices, and whether the updates, are computed a block at a time.
    is_staged: [bool; 2],
}

/// A window that is not wholly inside the operand is skipped.
pub(super) fn scatter(code: &mut Builder, site: &Site, dimensions: &Indexing, combine: Callee) -> Datum {
    let arrays = site.arrays();
    let (operands, (indices, updates)) = (&arrays[..arrays.len() / 2], arrays[arrays.len() / 2..].split_at(1));
    let (extents, outer) = (common_extents(code, operands), common_extents(code, updates));
    let pairing = pairing(code, dimensions, &operands[0], &indices[0]);
    for (extent, &axis) in pairing.batch_extents().iter().zip(&pairing.batch_axes) {
        code.agree("the sizes of the updates and of their indices", &outer[axis], extent);
    }
    let mut window: Extents = vec![0.into(); extents.len()];
    dimensions.window_dims.iter().zip(&pairing.window_axes).for_each(|(&from, &to)| window[to] = outer[from].clone());
    let mut room = code.fit(&window, &extents);
    dimensions.collapsed_dims.iter().for_each(|&axis| room[axis] = &room[axis] - 1);
    let has_room = code.are_non_negative(pick(&room, &dimensions.collapsed_dims));

    let results: Vec<_> = operands.iter().map(|operand| operand.private_copy(code)).collect();
    let is_staged = [&indices[0], &updates[0]].map(|array| {
        scatters_a_list(site.computation, site.instruction) && nest::work(code, array) > SCATTERED_FORMULA
    });
    let (scatter, whole) =
        (Scatter { pairing, updates: updates.into(), combine, room, has_room, is_staged }, Span::whole(&outer));
    let tasks = tasks(code, SCATTER, &outer, code.target().most_tasks()).filter(|_| is_lanewise(&scatter.combine));
    match tasks {
        Some(tasks) if let Some((axis, granule)) = scatter.apart(code, &outer) => {
            // Each piece of the windows reads all the indices.
            let tasks =
                if dimensions.window_dims.contains(&axis) { code.min(&tasks, &FEWEST_TASKS.into()) } else { tasks };
            let cut = Cut::at_most(code, &whole[axis], &tasks, granule);
            nest::on_threads(code, &cut, |code, _, piece| scatter.apply(code, &with(&whole, axis, piece), &results));
        }
        Some(_) if let Some(op) = scatter.gathers_in_copies(&results, &outer) => {
            scatter.in_copies(code, op, &whole, &results[0])
        }
        _ => scatter.apply(code, &whole, &results),
    }
    site.stored_result(code, &results)
}

fn with(region: &[Span], axis: usize, span: Span) -> Vec<Span> {
    let mut region = region.to_vec();
    region[axis] = span;
    region
}

impl Scatter {
    /// Applies the windows of a region of the updates, in order. That is scalar code, so vector code first puts each block
    /// of costly indices, and of costly single updates, in the cache.
    fn apply(&self, code: &mut Builder, region: &[Span], results: &[Dense]) {
        let Some(&axis) = self.pairing.batch_axes.first().filter(|_| self.is_staged.contains(&true)) else {
            return self.apply_in_turn(code, region, results);
        };
        let cut = Cut::evenly(code, &region[axis], (code.target().tile_bytes() / size_of::<f64>()) as i64);
        code.repeat(&cut.count, Hoist::Arithmetic, &mut State::new(), |code, number, _| {
            let (piece, mut block) = (cut.piece(code, &number), self.clone());
            let region = with(region, axis, piece);
            let mut of_indices = pick(&region, &self.pairing.batch_axes);
            let vector = self.pairing.indices.extents.get(self.pairing.dimensions.index_vector_dim);
            of_indices.extend(vector.map(|length| Span::new(0.into(), length.clone())));
            let arrays = [(&mut block.pairing.indices, &of_indices), (&mut block.updates[0], &region)];
            for ((array, region), _) in arrays.into_iter().zip(self.is_staged).filter(|it| it.1) {
                let memory = Dense::allocate_region(code, array.ty, &array.extents, region);
                array.transfer(code, region, &memory);
                *array = memory.array(code);
            }
            block.apply_in_turn(code, &region, results);
        });
    }

    fn apply_in_turn(&self, code: &mut Builder, region: &[Span], results: &[Dense]) {
        let Self { pairing, updates, combine, room, has_room, .. } = self;
        nest::each(code, &pick(region, &pairing.batch_axes), Walk::SERIAL, &mut |code, batch| {
            let mut fits = *has_room;
            let start = pairing.start(code, batch, |code, start, axis| {
                let (start, last) = with_limit(code, start, &room[axis]);
                let is_inside = code.compare(Relation::AtMostUnsigned, start, last);
                fits = code.and(fits, is_inside);
                code.index(start)
            });
            let mut region = region.to_vec();
            pairing.batch_axes.iter().zip(batch).for_each(|(&axis, at)| region[axis] = Span::new(at.lane(0), 1.into()));
            // The address of a single element stays with its load and store, which then need no instruction for it.
            let hoist = if region.iter().all(|span| span.extent.is(1)) { Hoist::Nothing } else { Hoist::Arithmetic };
            let mut update = |code: &mut Builder, index: &[Index]| {
                let place = results[0].place(code, &pairing.inner(start.clone(), index));
                let mut arguments: Elements = results.iter().map(|it| it.reload(code, &place)).collect();
                arguments.extend(updates.iter().map(|update| update.at(code, index)));
                for (result, element) in results.iter().zip(combine.apply(code, &arguments)) {
                    result.store_at(code, &place, element);
                }
            };
            code.either(fits, hoist, |code, fits| {
                if fits {
                    nest::each(code, &region, Walk { ordered: u64::MAX, ..Walk::ONCE }, &mut update);
                }
                State::new()
            });
        });
    }

    /// An axis of the updates along which no two touch one place, and the indices on it that belong together.
    fn apart(&self, code: &Builder, outer: &[Affine]) -> Option<(usize, i64)> {
        let Pairing { dimensions, batch_axes, window_axes, .. } = &self.pairing;
        let paired = dimensions
            .indices_batching_dims
            .iter()
            .map(|&it| batch_axes[it - usize::from(it > dimensions.index_vector_dim)]);
        let fixed =
            dimensions.window_dims.iter().zip(window_axes).filter(|(_, axis)| !dimensions.index_map.contains(axis));
        let granule = |axis: usize| {
            if axis + 1 == outer.len() && dimensions.window_dims.contains(&axis) {
                code.target().long_row() as i64
            } else {
                1
            }
        };
        let axes = paired.chain(fixed.map(|(&axis, _)| axis)).map(|axis| (axis, granule(axis)));
        axes.into_iter().find(|&(axis, granule)| code.estimate(&outer[axis]) >= 2.0 * granule as f64)
    }

    /// The op by which updates may be combined in any order, if they far outnumber the elements of the result.
    fn gathers_in_copies(&self, results: &[Dense], outer: &[Affine]) -> Option<BinaryOp> {
        let [result] = results else { return None };
        let count = |extents: &[Affine]| {
            extents.iter().try_fold(1.0, |count, extent| Some(count * extent.as_constant()? as f64))
        };
        let is_crowded = count(&result.extents)? * FEWEST_TASKS as f64 <= count(outer)?;
        let is_long = outer[*self.pairing.batch_axes.first()?].as_constant()? >= FEWEST_TASKS;
        monoid(&self.combine)
            .filter(|_| is_crowded && is_long && !is_narrow_float(result.ty) && !result.ty.is_complex())
    }

    /// Each task scatters into an array of its own, and those are combined at the end.
    fn in_copies(&self, code: &mut Builder, op: BinaryOp, whole: &[Span], result: &Dense) {
        let axis = self.pairing.batch_axes[0];
        let (cut, region) = (Cut::at_most(code, &whole[axis], &FEWEST_TASKS.into(), 1), Span::whole(&result.extents));
        let copies = Dense::allocate(code, result.ty, &[std::slice::from_ref(&cut.count), &result.extents].concat());
        // Only a negative zero leaves every float as it is.
        let identity = code.identity(op, result.ty);
        let is_sum = op == BinaryOp::Add && result.ty.is_float();
        let identity = identity.map(|it| if is_sum { code.float(kind(result.ty), -0.0) } else { it });
        nest::on_threads(code, &cut, |code, task, piece| {
            let own = copies.row(code, &task);
            Array::from(identity).transfer(code, &region, &own);
            self.apply(code, &with(whole, axis, piece), &[own]);
        });
        nest::each(code, &region, Walk::ONCE, &mut |code, index| {
            let place = result.place(code, index);
            let total = (0..cut.count.as_constant().expect("the sizes are static")).fold(
                result.reload(code, &place),
                |total, task| {
                    let part = copies.load(code, &[&[Index::from(task)], index].concat());
                    code.binary_op(op, total, part)
                },
            );
            result.store_at(code, &place, total);
        });
    }
}
