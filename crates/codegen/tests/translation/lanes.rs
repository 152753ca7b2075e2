//! Splats, packs and extractions.

use hlolift_loops::{Address, Home, Kind, Node, Relation, Storage, Type, Value};
use itertools::{Itertools, iproduct};

use crate::harness::{LANES, Writer, decode, encode};
use crate::operations::{KINDS, Operand, check, compared};

/// Where a lane of a pack comes from. Each holds a position in the data.
#[derive(Clone, Copy, Debug)]
enum Source {
    Extracted(usize),
    Loaded(usize),
    Constant(usize),
}

/// Loads 32 lanes as vectors of `width`, and checks a pack of each list of sources.
fn check_packs(kind: Kind, width: u8, packs: &[Vec<Source>]) {
    let storage = Storage::Plain(kind);
    let lane = |position: i64| match kind {
        Kind::Bool => 0x6b2d_94e5 >> position & 1,
        Kind::I8 | Kind::I16 => unreachable!("their scalars have another kind"),
        Kind::I32 | Kind::F32 => 0x3f80_0000 + position,
        Kind::I64 | Kind::F64 => (0x3ff0_0000 + position) << 32 | (99 + position),
    };
    let data = (0..32).map(lane).collect_vec();
    let at = |start: Address, position: usize| Address { displacement: position as i64 * storage.bytes(), ..start };

    let mut code = Writer::new();
    let (input, output) = (code.buffer(Home::Argument(0)), code.buffer(Home::Result(0)));
    let vectors = (0..32).step_by(width.into()).map(|start| code.load(at(input, start), storage, width)).collect_vec();
    let mut expected = Vec::new();
    for sources in packs {
        let (address, width) = (at(output, expected.len()), usize::from(width));
        let scalars = sources.iter().map(|&source| match source {
            Source::Extracted(it) => (it, code.value(Node::Extract(vectors[it / width], (it % width) as u8), kind)),
            Source::Loaded(it) => (it, code.load(at(input, it), storage, 1)),
            Source::Constant(it) => (it, code.constant(data[it], kind.into())),
        });
        let (positions, scalars): (Vec<usize>, Vec<Value>) = scalars.unzip();
        expected.extend(positions.iter().map(|&it| data[it]));
        let ty = Type { kind, lanes: scalars.len() as u8 };
        let node = if positions.iter().all_equal() { Node::Splat(scalars[0]) } else { Node::Pack(scalars.into()) };
        let packed = code.value(node, ty);
        code.store(address, packed);
    }
    let found = code.run(&[&encode(&data, storage)], expected.len() * storage.bytes() as usize);
    assert_eq!(decode(&found, storage), expected, "{kind} from vectors of {width}");
}

#[test]
fn every_shuffle_of_two_registers() {
    for (kind, width) in [(Kind::F32, 4), (Kind::I64, 2)] {
        let sources = (0..2 * usize::from(width)).map(Source::Extracted);
        let packs = std::iter::repeat_n(sources, width.into()).multi_cartesian_product().collect_vec();
        packs.chunks(256).for_each(|packs| check_packs(kind, width, packs));
    }
}

#[test]
fn packs_of_any_sources() {
    let mut random = fastrand::Rng::with_seed(1);
    let makers = [Source::Extracted, Source::Loaded, Source::Constant];
    for (kind, &width) in iproduct!(KINDS, &LANES[1..]) {
        let mut packs = Vec::new();
        for (&lanes, makers) in iproduct!(&LANES[1..], makers.iter().powerset().skip(1).collect_vec()) {
            let mut source = || makers[random.usize(..makers.len())](random.usize(..32));
            packs.push(vec![source(); lanes.into()]);
            packs.push((0..lanes).map(|_| source()).collect());
        }
        check_packs(kind, width, &packs);
    }
}

#[test]
fn lanes_of_masks_of_either_width() {
    for (kind, &lanes) in iproduct!([Kind::I32, Kind::I64], &LANES[1..]) {
        let build = |code: &mut Writer, [a, b]: [Value; 2]| {
            let mask = compared(code, Relation::Less, a, b);
            let scalars = (0..lanes).map(|lane| {
                let scalar = code.value(Node::Extract(mask, lane), Kind::Bool);
                // A refined lane is not seen to come from a vector.
                if lane % 3 == 0 { scalar } else { code.value(Node::Refined(scalar), Kind::Bool) }
            });
            let node = Node::Pack(scalars.collect());
            code.value(node, code.ty(mask))
        };
        check([Operand::Any(kind); 2], lanes, build, |[a, b], _| Some((a < b).into()));
    }
}
