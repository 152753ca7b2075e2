//! `rng-bit-generator`, with the bits that XLA gives.
//!
//! Both generators are from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011): each
//! block of output is a keyed hash of a counter, so all blocks are computed side by side.

use hlolift_ir::{Direction, ElementType, Op, RngAlgorithm, Shape};
use itertools::Itertools;

use crate::rewriter::{Graph, Run, Size, Value, fixed, replace_each, volume};

pass! {
    /// Writes `rng-bit-generator` as elementwise integer ops on an `iota` of counters.
    ///
    /// The state is the key and then the counter. `rng_default` is Philox, as on XLA:CPU. A type narrower
    /// than 32 bits takes the low bits of a 32-bit word.
    pub ExpandRng, "expand-rng", "writes rng-bit-generator as elementwise integer ops",
    |module| replace_each(module, |_, it| matches!(it.op, Op::RngBitGenerator(_)), expand)
}

fn expand(node: Value) -> Option<Value> {
    let (Op::RngBitGenerator(algorithm), [_, Shape::Array(result)]) = (node.op, node.shape.as_tuple()?) else {
        return None;
    };
    let (graph, packed, is_wide) = (node.graph, node.operands[0], result.element.bytes() == 8);
    let sizes = node.operands.get(1).map_or_else(|| graph.declared_sizes(result), |like| Some(like.sizes()))?;
    let state = (0..packed.count()?).map(|at| packed.slice(&[Run::contiguous(at, 1)]).reshape(&[])).collect_vec();
    let (state, words) = match algorithm {
        RngAlgorithm::ThreeFry => threefry_bits(&state, &sizes, is_wide),
        RngAlgorithm::Philox | RngAlgorithm::Default => philox_bits(&state, product(graph, &sizes), is_wide),
    };
    let unsigned = match result.element.bytes() {
        1 => ElementType::U8,
        2 => ElementType::U16,
        _ => words.element(),
    };
    let bits = words.reshape(&sizes).convert(unsigned).reinterpret(result.element);
    Some(graph.tuple(&[interleave(&state, [Size::ONE; 2]), bits]))
}

/// The next state and the words, in row-major order, from Threefry.
fn threefry_bits<'r>(state: &[Value<'r>], sizes: &[Size<'r>], is_wide: bool) -> (Vec<Value<'r>>, Value<'r>) {
    let (key, counter, graph) = (state[0], state[1], state[0].graph);
    let generate = |blocks: Size<'r>| {
        (vec![key, counter + blocks], threefry(split(counter + graph.iota(ElementType::U64, &[blocks], 0)), split(key)))
    };
    if is_wide {
        let (state, words) = generate(product(graph, sizes));
        return (state, join(words));
    }
    let [outer, size, inner] = around_paired_axis(graph, sizes);
    let pairs = (size + 1) / 2;
    let (state, words) = generate(product(graph, &[outer, pairs, inner]));
    let words = interleave(&words, [product(graph, &[outer, pairs]), inner]).reshape(&[outer, pairs * 2, inner]);
    (state, words.block(&[Size::ZERO; 3], &[outer, size, inner]))
}

/// The two words of a block are neighbours along the first even axis, or else the first longest one. This gives the
/// number of elements before that axis, its size, and the number after it.
fn around_paired_axis<'r>(graph: &'r Graph<'r>, sizes: &[Size<'r>]) -> [Size<'r>; 3] {
    let around = |axis: usize| [product(graph, &sizes[..axis]), sizes[axis], product(graph, &sizes[axis + 1..])];
    let parity = |size: Size<'r>| size - size / 2 * 2;
    let better = |later: [Size<'r>; 3], own: [Size<'r>; 3]| {
        let is_no_shorter = (later[1] - own[1]).max(0) + 1;
        let wins = graph.if_one(parity(own[1]), graph.if_one(parity(later[1]), is_no_shorter, 0), 1);
        [0, 1, 2].map(|part| graph.if_one(wins, own[part], later[part]))
    };
    (0..sizes.len()).rev().map(around).reduce(better).unwrap_or([Size::ONE; 3])
}

/// Threefry-2x32 with 20 rounds.
fn threefry<'r>(block: [Value<'r>; 2], key: [Value<'r>; 2]) -> [Value<'r>; 2] {
    const ROTATIONS: [[i64; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
    const PARITY: i64 = 0x1BD1_1BDA;
    let keys = [key[0], key[1], key[0] ^ key[1] ^ PARITY];
    let [mut a, mut b] = [block[0] + keys[0], block[1] + keys[1]];
    for group in 1..=5 {
        for rotation in ROTATIONS[(group - 1) % 2] {
            a = a + b;
            b = a ^ (b << rotation | b >> (32 - rotation));
        }
        a = a + keys[group % 3];
        b = b + (keys[(group + 1) % 3] + group as i64);
    }
    [a, b]
}

/// The next state and a vector of `count` words, from Philox.
fn philox_bits<'r>(state: &[Value<'r>], count: Size<'r>, is_wide: bool) -> (Vec<Value<'r>>, Value<'r>) {
    // The counter has 128 bits. In a state of two words, the key stands in for its upper half.
    let (key, low, high) = (state[0], state[1], *state.get(2).unwrap_or(&state[0]));
    let carried = |sum: Value<'r>| [sum, high + sum.compare(Direction::Lt, low).convert(ElementType::U64)];
    let blocks = if is_wide { (count + 1) / 2 } else { (count + 3) / 4 };
    let [[a, b], [c, d]] = carried(low + key.graph.iota(ElementType::U64, &[blocks], 0)).map(split);
    let ([a, b, c, d], rows) = (philox([a, b, c, d], split(key)), [blocks, Size::ONE]);
    let words = if is_wide { interleave(&[join([a, b]), join([c, d])], rows) } else { interleave(&[a, b, c, d], rows) };
    let [low, high] = carried(low + blocks);
    ([key, low, high][..state.len()].to_vec(), words.block(&[Size::ZERO], &[count]))
}

/// Philox-4x32 with 10 rounds.
fn philox<'r>(mut block: [Value<'r>; 4], mut key: [Value<'r>; 2]) -> [Value<'r>; 4] {
    const MULTIPLIERS: [i64; 2] = [0xD251_1F53, 0xCD9E_8D57];
    const KEY_STEPS: [i64; 2] = [0x9E37_79B9, 0xBB67_AE85];
    for _ in 0..10 {
        let [low_0, high_0] = split(block[0].convert(ElementType::U64) * MULTIPLIERS[0]);
        let [low_2, high_2] = split(block[2].convert(ElementType::U64) * MULTIPLIERS[1]);
        block = [high_2 ^ block[1] ^ key[0], low_2, high_0 ^ block[3] ^ key[1], low_0];
        key = [0, 1].map(|half| key[half] + KEY_STEPS[half]);
    }
    block
}

/// The low and the high 32 bits.
fn split(wide: Value) -> [Value; 2] {
    [wide, wide >> 32].map(|half| half.convert(ElementType::U32))
}

fn join([low, high]: [Value; 2]) -> Value {
    low.convert(ElementType::U64) | high.convert(ElementType::U64) << 32
}

/// The vector that takes a row from each array in turn, once each is seen as a matrix of the given sizes.
fn interleave<'r>(arrays: &[Value<'r>], rows: [Size<'r>; 2]) -> Value<'r> {
    arrays[0].graph.concatenate(&arrays.iter().map(|array| array.reshape(&rows)).collect_vec(), 1).flatten()
}

/// A dynamic product is the length of an array, so that the call checks it against the limit.
fn product<'r>(graph: &'r Graph<'r>, sizes: &[Size<'r>]) -> Size<'r> {
    fixed(sizes).and_then(|_| volume(sizes)).unwrap_or_else(|| {
        let length = graph.splat(ElementType::Pred, 0, sizes).flatten().measure(0);
        graph.size_of_scalar(length, hlolift_ir::limits::DYNAMIC_SIZE as i128)
    })
}
