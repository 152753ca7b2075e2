//! `rng-bit-generator`, with the bits that XLA gives.
//!
//! Both generators are from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011): each
//! block of output is a keyed hash of a counter, so all blocks are computed side by side.

use hlolift_ir::{ArrayShape, Dim, Direction, ElementType, Literal, Module, Op, Result, RngAlgorithm, Shape};

use super::emit::{Emitter, Size, Value, lower};

/// Writes `rng-bit-generator` as elementwise integer ops on an `iota` of counters.
///
/// The state is the key and then the counter. `rng_default` is Philox, as on XLA:CPU. A type narrower
/// than 32 bits takes the low bits of a 32-bit word.
#[derive(Clone, Copy, Debug)]
pub struct ExpandRng;

pass!(ExpandRng, "expand-rng", "writes rng-bit-generator as elementwise integer ops", run);

fn run(module: &mut Module) -> Result<bool> {
    lower(
        module,
        |_, it| matches!(it.op, Op::RngBitGenerator(_)),
        |emitter, it, operands| {
            let (Op::RngBitGenerator(algorithm), Some([_, Shape::Array(result)])) = (&it.op, it.shape.as_tuple())
            else {
                return Ok(None);
            };
            let sizes = operands.get(1).map_or_else(|| emitter.declared_sizes(result), |like| Ok(like.sizes()))?;
            let state = unpack(operands[0])?;
            let is_wide = result.element.bytes() == 8;
            let (state, words) = match algorithm {
                RngAlgorithm::ThreeFry => threefry_bits(&state, &sizes, is_wide)?,
                RngAlgorithm::Philox | RngAlgorithm::Default => {
                    philox_bits(&state, product(emitter, &sizes)?, is_wide)?
                }
            };
            let unsigned = match result.element.bytes() {
                1 => ElementType::U8,
                2 => ElementType::U16,
                _ => words.element(),
            };
            let bits = words.reshape(&sizes)?.convert(unsigned)?.reinterpret(result.element)?;
            emitter.add(Op::Tuple, &[interleave(&state, [emitter.size(1); 2])?, bits]).map(Some)
        },
    )
}

/// The next state and the words, in row-major order, from Threefry.
fn threefry_bits<'e>(state: &[Value<'e>], sizes: &[Size<'e>], is_wide: bool) -> Result<(Vec<Value<'e>>, Value<'e>)> {
    let (key, counter, emitter) = (state[0], state[1], state[0].emitter);
    let generate = |sizes: &[Size<'e>]| -> Result<_> {
        let blocks = product(emitter, sizes)?;
        let words = threefry(split(counter + iota(emitter, blocks)?)?, split(key)?);
        Ok((vec![key, counter + blocks.value()?.convert(ElementType::U64)?], words))
    };
    if is_wide {
        let (state, words) = generate(sizes)?;
        return Ok((state, join(words)?));
    }
    let [outer, size, inner] = around_paired_axis(emitter, sizes)?;
    let pairs = (size + 1) / 2;
    let (state, words) = generate(&[outer, pairs, inner])?;
    let words = interleave(&words, [product(emitter, &[outer, pairs])?, inner])?.reshape(&[outer, pairs * 2, inner])?;
    Ok((state, words.slice(&fixed(emitter, [0; 3]), &[outer, size, inner])?))
}

/// The two words of a block are neighbours along the first even axis, or else the first longest one. This gives the
/// number of elements before that axis, its size, and the number after it.
fn around_paired_axis<'e>(emitter: &'e Emitter<'e>, sizes: &[Size<'e>]) -> Result<[Size<'e>; 3]> {
    let around =
        |axis: usize| Ok([product(emitter, &sizes[..axis])?, sizes[axis], product(emitter, &sizes[axis + 1..])?]);
    let parity = |size: Size<'e>| size - size / 2 * 2;
    let Some(last) = sizes.len().checked_sub(1) else { return Ok(fixed(emitter, [1; 3])) };
    (0..last).try_rfold(around(last)?, |later: [Size<'e>; 3], axis| {
        let (own, size) = (around(axis)?, sizes[axis]);
        let is_no_shorter = (later[1] - size).max(0) + 1;
        let wins = parity(size).if_one(parity(later[1]).if_one(is_no_shorter, 0), 1);
        Ok([0, 1, 2].map(|part| wins.if_one(own[part], later[part])))
    })
}

/// Threefry-2x32 with 20 rounds.
fn threefry<'e>(block: [Value<'e>; 2], key: [Value<'e>; 2]) -> [Value<'e>; 2] {
    const ROTATIONS: [[u32; 4]; 2] = [[13, 15, 26, 6], [17, 29, 16, 24]];
    const PARITY: u32 = 0x1BD1_1BDA;
    let word = |number| word(key[0].emitter, number);
    let keys = [key[0], key[1], key[0] ^ key[1] ^ word(PARITY)];
    let [mut a, mut b] = [block[0] + keys[0], block[1] + keys[1]];
    for group in 1..=5 {
        for rotation in ROTATIONS[(group - 1) % 2] {
            a = a + b;
            b = a ^ (b << word(rotation) | b >> word(32 - rotation));
        }
        a = a + keys[group % 3];
        b = b + (keys[(group + 1) % 3] + word(group as u32));
    }
    [a, b]
}

/// The next state and a vector of `count` words, from Philox.
fn philox_bits<'e>(state: &[Value<'e>], count: Size<'e>, is_wide: bool) -> Result<(Vec<Value<'e>>, Value<'e>)> {
    // The counter has 128 bits. In a state of two words, the key stands in for its upper half.
    let (key, low, high, emitter) = (state[0], state[1], *state.get(2).unwrap_or(&state[0]), state[0].emitter);
    let advance = |by: Value<'e>| -> Result<_> {
        let sum = low + by;
        Ok([sum, high + sum.compare(Direction::Lt, low)?.convert(ElementType::U64)?])
    };
    let blocks = if is_wide { (count + 1) / 2 } else { (count + 3) / 4 };
    let (counters, rows) = (advance(iota(emitter, blocks)?)?, [blocks, emitter.size(1)]);
    let ([a, b], [c, d]) = (split(counters[0])?, split(counters[1])?);
    let [a, b, c, d] = philox([a, b, c, d], split(key)?)?;
    let words =
        if is_wide { interleave(&[join([a, b])?, join([c, d])?], rows)? } else { interleave(&[a, b, c, d], rows)? };

    let [low, high] = advance(blocks.value()?.convert(ElementType::U64)?)?;
    Ok(([key, low, high][..state.len()].to_vec(), words.slice(&fixed(emitter, [0]), &[count])?))
}

/// Philox-4x32 with 10 rounds.
fn philox<'e>(mut block: [Value<'e>; 4], mut key: [Value<'e>; 2]) -> Result<[Value<'e>; 4]> {
    const MULTIPLIERS: [u64; 2] = [0xD251_1F53, 0xCD9E_8D57];
    const KEY_STEPS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];
    let emitter = key[0].emitter;
    let multiply = |word: Value<'e>, by| split(word.convert(ElementType::U64)? * long(emitter, by));
    for _ in 0..10 {
        let [low_0, high_0] = multiply(block[0], MULTIPLIERS[0])?;
        let [low_2, high_2] = multiply(block[2], MULTIPLIERS[1])?;
        block = [high_2 ^ block[1] ^ key[0], low_2, high_0 ^ block[3] ^ key[1], low_0];
        key = [0, 1].map(|half| key[half] + word(emitter, KEY_STEPS[half]));
    }
    Ok(block)
}

/// The low and the high 32 bits.
fn split(wide: Value<'_>) -> Result<[Value<'_>; 2]> {
    Ok([wide.convert(ElementType::U32)?, (wide >> long(wide.emitter, 32)).convert(ElementType::U32)?])
}

fn join([low, high]: [Value<'_>; 2]) -> Result<Value<'_>> {
    Ok(low.convert(ElementType::U64)? | high.convert(ElementType::U64)? << long(low.emitter, 32))
}

/// The elements of a vector, as scalars.
fn unpack(vector: Value<'_>) -> Result<Vec<Value<'_>>> {
    let element = |at| vector.slice(&fixed(vector.emitter, [at]), &fixed(vector.emitter, [1]))?.reshape(&[]);
    (0..vector.size(0).fixed().expect("the verifier found a static state")).map(element).collect()
}

/// The vector that takes a row from each array in turn, once each is seen as a matrix of the given sizes.
fn interleave<'e>(arrays: &[Value<'e>], rows: [Size<'e>; 2]) -> Result<Value<'e>> {
    let columns = arrays.iter().map(|array| array.reshape(&rows)).collect::<Result<Vec<_>>>()?;
    flatten(arrays[0].emitter.add(Op::Concatenate { dimension: 1 }, &columns)?)
}

fn flatten(array: Value<'_>) -> Result<Value<'_>> {
    array.emitter.add_shaped(Op::Reshape, &[array], ArrayShape::new(array.element(), [Dim::Any]))
}

/// A dynamic product is the length of an array, so that the call checks it against the limit.
fn product<'e>(emitter: &'e Emitter<'e>, sizes: &[Size<'e>]) -> Result<Size<'e>> {
    match sizes.iter().map(|size| size.fixed()).product::<Option<usize>>() {
        Some(count) => Ok(emitter.size(count)),
        None => Ok(flatten(emitter.zeros(ElementType::Pred, sizes)?)?.size(0)),
    }
}

fn fixed<'e, const N: usize>(emitter: &'e Emitter<'e>, sizes: [usize; N]) -> [Size<'e>; N] {
    sizes.map(|size| emitter.size(size))
}

fn iota<'e>(emitter: &'e Emitter<'e>, count: Size<'e>) -> Result<Value<'e>> {
    match count.fixed() {
        Some(_) => emitter.add_sized(Op::Iota { dimension: 0 }, &[], ElementType::U64, &[count]),
        None => emitter.add_sized(
            Op::DynamicIota { dimension: 0 },
            &[emitter.vector(&[count])?],
            ElementType::U64,
            &[count],
        ),
    }
}

fn word<'e>(emitter: &'e Emitter<'e>, number: u32) -> Value<'e> {
    emitter.constant(Literal::scalar(number))
}

fn long<'e>(emitter: &'e Emitter<'e>, number: u64) -> Value<'e> {
    emitter.constant(Literal::scalar(number))
}
