//! Argsort and top-k, against the library's stable sort.

use fastrand::Rng;
use hlolift_runtime::abi::{Order, Routine};
use hlolift_runtime::{Cpu, Settings, Workspace};

use crate::harness::run;

fn check<K: Copy + Ord>(routine: Routine, keys: &[K], count: usize, keeps: &[usize]) {
    let argsort = |row: &[K]| {
        let mut positions: Vec<i32> = (0..count as i32).collect();
        positions.sort_by_key(|&position| row[position as usize]);
        positions
    };
    let sorted: Vec<_> = keys.chunks(count).map(argsort).collect();
    for cpu in Cpu::available() {
        let mut workspace = Workspace::new(Settings { cpu, threads: 2, guard_pages: true, ..Settings::default() });
        for &keep in keeps.iter().filter(|&&keep| keep <= count) {
            let (mut keys, mut positions) = (keys.to_vec(), vec![-1; sorted.len() * keep]);
            let mut order = Order {
                rows: sorted.len() as i64,
                count: count as i64,
                keep: keep as i64,
                keys: keys.as_mut_ptr().cast(),
                positions: positions.as_mut_ptr(),
            };
            run(&mut workspace, |running| running.call(routine, &mut order)).unwrap();
            let expected: Vec<_> = sorted.iter().flat_map(|row| &row[..keep]).copied().collect();
            assert!(positions == expected, "{routine:?} on {cpu}, keeping {keep} of {count}");
        }
    }
}

#[test]
fn every_length_and_pattern_matches_a_stable_sort() {
    let patterns: [fn(&mut Rng, u64) -> u64; _] = [
        |random, _| random.u64(..),
        |random, _| random.u64(..5),
        |_, _| u64::MAX,
        |_, index| index,
        |_, index| !index,
        // Keys that span the whole range, and yet differ mostly in the bits that a word has no room for.
        |random, _| random.u64(..3) << 62 | random.u64(..40),
    ];
    let mut random = Rng::with_seed(1);
    for count in (1..=36).chain([63, 64, 65, 100, 127, 128, 129, 135, 257, 512, 1001, 4099]) {
        let mut keys = Vec::new();
        for pattern in patterns {
            keys.extend((0..count as u64).map(|index| pattern(&mut random, index)));
        }
        let keeps = [0, 1, 8, 40, count / 2, count];
        check(Routine::Order64, &keys, count, &keeps);
        check(Routine::Order32, &keys.iter().map(|&key| key as u32).collect::<Vec<_>>(), count, &keeps);
    }
}
