//! `tile` and its gradient.

use hlolift_ir::{Module, Op, Result};
use itertools::{Itertools, izip};

use super::emit::{Emitter, Size, Value, lower};

/// Writes `tile` as `broadcast` and `reshape`, and `tile-grad` as a sum of slices or, for more than
/// four tiles, as `reshape` and `reduce`.
///
/// ```text
/// x = f32[3] parameter(0)                copies = f32[5,3] broadcast(x), dimensions={1}
/// y = tile(x), reps={5}            =>    y = f32[15] reshape(copies)
/// dx = tile-grad(y, x), reps={5}         tiles = f32[5,3] reshape(y)
///                                        dx = reduce(tiles, zero), dimensions={0}, to_apply=sum
/// ```
#[derive(Clone, Copy, Debug)]
pub struct LowerTile;

pass!(LowerTile, "lower-tile", "writes tile and tile-grad as broadcasts, slices and sums", run);

/// The most tiles that are summed one by one.
const MOST_SLICES: usize = 4;

fn run(module: &mut Module) -> Result<bool> {
    lower(
        module,
        |_, it| matches!(it.op, Op::Tile { .. } | Op::TileGrad { .. }),
        |_, it, operands| match (&it.op, operands) {
            (Op::Tile { reps }, &[x]) => tile(x, reps).map(Some),
            (Op::TileGrad { reps }, &[dy, x]) => sum_tiles(dy, &x.sizes(), reps).map(Some),
            _ => Ok(None),
        },
    )
}

fn tile<'e>(x: Value<'e>, reps: &[usize]) -> Result<Value<'e>> {
    let tiles = Tiles::of(x.emitter, &x.sizes(), reps);
    x.broadcast(&tiles.split, &tiles.within)?.reshape(&tiles.whole)
}

fn sum_tiles<'e>(dy: Value<'e>, sizes: &[Size<'e>], reps: &[usize]) -> Result<Value<'e>> {
    let tiles = Tiles::of(dy.emitter, sizes, reps);
    let dy = dy.expect("dy, like the result of tile,", &tiles.whole)?;
    match reps.iter().copied().fold(1, usize::saturating_mul) {
        1 => Ok(dy),
        2..=MOST_SLICES => {
            let places = reps.iter().map(|&count| 0..count).multi_cartesian_product();
            let slice = |place: Vec<_>| dy.slice(&izip!(sizes, place).map(|(&n, at)| n * at).collect_vec(), sizes);
            places.map(slice).reduce(|sum, next| Ok(sum? + next?)).expect("there are at least two tiles")
        }
        _ => dy.reshape(&tiles.split)?.sum(tiles.across),
    }
}

/// A tiled array, seen with each repeated axis split in two: which tile, and where in it.
#[derive(Default)]
struct Tiles<'e> {
    whole: Vec<Size<'e>>,
    split: Vec<Size<'e>>,
    /// The axes of `split` that count tiles.
    across: Vec<usize>,
    /// The axes of `split` that are those of one tile.
    within: Vec<usize>,
}

impl<'e> Tiles<'e> {
    fn of(emitter: &'e Emitter<'e>, sizes: &[Size<'e>], reps: &[usize]) -> Self {
        let mut tiles = Self::default();
        for (&size, &count) in izip!(sizes, reps) {
            if count != 1 {
                tiles.across.push(tiles.split.len());
                tiles.split.push(emitter.size(count));
            }
            tiles.within.push(tiles.split.len());
            tiles.split.push(size);
            tiles.whole.push(size * count);
        }
        tiles
    }
}
