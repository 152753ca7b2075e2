//! `tile` and its gradient.

use hlolift_ir::Op;
use itertools::{Itertools, izip};

use crate::rewriter::{Size, Value, replace_each};

pass! {
    /// Writes `tile` as `broadcast` and `reshape`, and `tile-grad` as a sum of slices or, for more than
    /// four tiles, as `reshape` and `reduce`.
    ///
    /// ```text
    /// x = f32[3] parameter(0)                copies = f32[5,3] broadcast(x), dimensions={1}
    /// y = tile(x), reps={5}            =>    y = f32[15] reshape(copies)
    /// dx = tile-grad(y, x), reps={5}         tiles = f32[5,3] reshape(y)
    ///                                        dx = reduce(tiles, zero), dimensions={0}, to_apply=sum
    /// ```
    pub LowerTile, "lower-tile", "writes tile and tile-grad as broadcasts, slices and sums",
    |module| replace_each(module, |_, it| matches!(it.op, Op::Tile { .. } | Op::TileGrad { .. }), lower)
}

/// The most tiles that are summed one by one.
const MOST_SLICES: usize = 4;

fn lower(node: Value) -> Option<Value> {
    let (Op::Tile { reps } | Op::TileGrad { reps }) = node.op else { return None };
    let (sizes, first) = (node.operands.last()?.sizes(), node.operands[0]);
    let tiles = Tiles::of(&sizes, reps);
    if let Op::Tile { .. } = node.op {
        return Some(first.broadcast(&tiles.split, &tiles.within).reshape(&tiles.whole));
    }
    let dy = first.expect("dy, like the result of tile,", &tiles.whole);
    match reps.iter().copied().fold(1, usize::saturating_mul) {
        1 => Some(dy),
        2..=MOST_SLICES => {
            let places = reps.iter().map(|&count| 0..count).multi_cartesian_product();
            let tile =
                |place: Vec<_>| dy.block(&izip!(&sizes, place).map(|(&size, at)| size * at).collect_vec(), &sizes);
            places.map(tile).reduce(|sum, next| sum + next)
        }
        _ => Some(dy.reshape(&tiles.split).sum(tiles.across)),
    }
}

/// A tiled array, seen with each repeated axis split in two: which tile, and where in it.
#[derive(Default)]
struct Tiles<'r> {
    whole: Vec<Size<'r>>,
    split: Vec<Size<'r>>,
    /// The axes of `split` that count tiles.
    across: Vec<usize>,
    /// The axes of `split` that are those of one tile.
    within: Vec<usize>,
}

impl<'r> Tiles<'r> {
    fn of(sizes: &[Size<'r>], reps: &[usize]) -> Self {
        let mut tiles = Self::default();
        for (&size, &count) in izip!(sizes, reps) {
            if count != 1 {
                tiles.across.push(tiles.split.len());
                tiles.split.push(count.into());
            }
            tiles.within.push(tiles.split.len());
            tiles.split.push(size);
            tiles.whole.push(size * count);
        }
        tiles
    }
}
