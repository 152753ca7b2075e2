//! Random nests of loops, branches and updates.

use super::writer::{Array, Writer};
use crate::Program;

pub struct Random(pub u64);

impl Random {
    pub fn below(&mut self, end: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % end
    }

    /// One of the arrays, and most often a late one, so that the others die.
    fn pick(&mut self, arrays: &[Array]) -> Array {
        let reach = 1 + self.below(arrays.len());
        arrays[arrays.len() - 1 - self.below(reach)]
    }

    /// Writes a few statements, and returns `count` of the arrays that are then in scope.
    fn block(&mut self, writer: &mut Writer, mut arrays: Vec<Array>, depth: usize, count: usize) -> Vec<Array> {
        for _ in 0..self.below(5) {
            writer.is_resizable = self.below(2) == 0;
            let (a, b) = (self.pick(&arrays), self.pick(&arrays));
            match self.below(if depth < 3 { 8 } else { 5 }) {
                0 => writer.change_size(),
                1 => arrays.push(writer.mix(a, b)),
                2..5 => arrays.push(writer.update(a, b)),
                5 => arrays.push(writer.branch(a, |writer, _| self.block(writer, arrays.clone(), depth + 1, 1)[0])),
                _ => {
                    let (trips, is_counted) = ([0, 1, 2, 3, 9][self.below(5)], self.below(2) == 0);
                    let results = writer.repeat(trips, is_counted, &[a, b][self.below(2)..], |writer, state| {
                        self.block(writer, [&arrays, state].concat(), depth + 1, state.len())
                    });
                    arrays.extend(results);
                }
            }
        }
        (0..count).map(|_| self.pick(&arrays)).collect()
    }
}

pub fn program(seed: u64) -> Program {
    let mut writer = Writer::new(seed.is_multiple_of(2));
    let arrays = vec![writer.argument(), writer.input()];
    let results = Random(seed).block(&mut writer, arrays, 0, 2);
    writer.finish(&results)
}
