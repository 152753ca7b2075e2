//! Random shapes and layouts against the definitions, on every level and with several thread counts.

use std::fmt::Debug;

use hlolift_math::simd::Float;
use proptest::prelude::*;

use super::*;

/// Claims so many threads, and runs the tasks backwards on poisoned scratch.
pub(crate) struct Pretend(pub usize);

impl Machine for Pretend {
    fn threads(&self) -> usize {
        self.0
    }

    fn parallel(&self, tasks: usize, scratch_bytes: usize, body: &(dyn Fn(usize, *mut u8) + Sync)) -> Outcome {
        self.lend(scratch_bytes, &mut |scratch| {
            (0..tasks).rev().for_each(|task| body(task, scratch));
            Ok(())
        })
    }

    fn lend(&self, bytes: usize, borrower: &mut dyn FnMut(*mut u8) -> Outcome) -> Outcome {
        let mut memory = vec![0xff_u8; bytes + 512];
        let start = memory.as_ptr().align_offset(64);
        let outcome = borrower(memory[start..].as_mut_ptr());
        assert!(memory[start + bytes..].iter().all(|&byte| byte == 0xff), "the scratch overflowed");
        outcome
    }
}

/// How an array lies in memory: its axes from the innermost, a gap after one of them, and a reversed one.
#[derive(Clone, Debug)]
struct Layout {
    order: Vec<usize>,
    gap: usize,
    reversed: usize,
}

fn layout(rank: usize) -> impl Strategy<Value = Layout> {
    let order = Just((0..rank).collect::<Vec<_>>()).prop_shuffle();
    (order, 0..2 * rank, 0..4 * rank).prop_map(|(order, gap, reversed)| Layout { order, gap, reversed })
}

fn dense(order: &[usize]) -> Layout {
    Layout { order: order.to_vec(), gap: usize::MAX, reversed: usize::MAX }
}

/// An array with NaN between and around its elements, so that a stray read or write shows.
struct Array<T, const N: usize> {
    memory: Vec<T>,
    origin: isize,
    sizes: [usize; N],
    strides: [isize; N],
}

fn points<const N: usize>(sizes: [usize; N]) -> impl Iterator<Item = [usize; N]> {
    (0..sizes.iter().product()).map(move |mut number: usize| {
        sizes.map(|size| {
            let index = number % size;
            number /= size;
            index
        })
    })
}

impl<T: Float, const N: usize> Array<T, N> {
    fn blank(sizes: [usize; N], layout: &Layout) -> Self {
        let (mut strides, mut length, mut origin) = ([0; N], 1, 64);
        for &axis in &layout.order {
            strides[axis] = length;
            if axis == layout.reversed {
                origin += (sizes[axis].max(1) as isize - 1) * length;
                strides[axis] = -length;
            }
            length *= (sizes[axis].max(1) + usize::from(axis == layout.gap)) as isize;
        }
        Self { memory: vec![T::narrow(f64::NAN); length as usize + 128], origin, sizes, strides }
    }

    fn filled(sizes: [usize; N], layout: &Layout) -> Self {
        let mut array = Self::blank(sizes, layout);
        for (number, point) in points(sizes).enumerate() {
            let place = array.place(point);
            array.memory[place] = T::narrow((number * number % 1009) as f64 / 503.0 - 1.0);
        }
        array
    }

    fn place(&self, point: [usize; N]) -> usize {
        (0..N).fold(self.origin, |place, axis| place + point[axis] as isize * self.strides[axis]) as usize
    }

    fn at(&self, point: [usize; N]) -> f64 {
        self.memory[self.place(point)].widen()
    }

    fn data(&mut self) -> *mut T {
        self.memory.as_mut_ptr().wrapping_offset(self.origin)
    }
}

/// Checks that every level gives sums of `terms` terms, the same bits on any threads, and writes nothing else.
fn check<T: Float, const N: usize>(
    (sizes, layout): ([usize; N], &Layout),
    terms: usize,
    expected: impl Fn([usize; N]) -> f64,
    compute: impl Fn(&mut Array<T, N>, Cpu, &Pretend) -> Outcome,
) {
    let tolerance = 4.0 * terms as f64 / (1u64 << T::FRACTION_BITS) as f64 * (1.0 + (terms as f64).sqrt());
    // A large result is sampled, and the count of written elements below vouches for the rest.
    let count: usize = sizes.iter().product();
    let samples: Vec<_> = points(sizes).step_by((count * terms / 200_000) | 1).map(|p| (p, expected(p))).collect();
    for cpu in Cpu::available() {
        let [alone, shared] = [1, 5].map(|threads| {
            let mut out = Array::blank(sizes, layout);
            compute(&mut out, cpu, &Pretend(threads)).unwrap();
            out
        });
        for &(point, expected) in &samples {
            let actual = alone.at(point);
            assert!(
                (actual - expected).abs() <= tolerance,
                "{actual} is not {expected} at {point:?} of {:?} on {cpu}",
                alone.sizes
            );
        }
        assert_eq!(alone.memory.iter().filter(|x| !x.widen().is_nan()).count(), count, "on {cpu}");
        assert!(alone.memory.iter().zip(&shared.memory).all(|(a, b)| a.bits() == b.bits()), "threads matter on {cpu}");
    }
}

fn check_product<T: Float + Element>(
    [batch, rows, columns, depth]: [usize; 4],
    [left, right]: &[Layout; 2],
    shared: bool,
) {
    let mut lhs = Array::<T, 3>::filled([batch, rows, depth], left);
    let mut rhs = Array::<T, 3>::filled([batch, depth, columns], right);
    if shared {
        rhs.strides[0] = 0;
    }
    let matrix = |array: &mut Array<T, 3>| {
        let [batch_stride, row_stride, column_stride] = array.strides;
        Matrix { data: array.data(), batch_stride, row_stride, column_stride }
    };
    let operands = (matrix(&mut lhs), matrix(&mut rhs));
    let expected = |[b, i, j]: [usize; 3]| (0..depth).map(|k| lhs.at([b, i, k]) * rhs.at([b, k, j])).sum();
    let layout = Layout { gap: left.gap, ..dense(&[2, 1, 0]) };
    check(([batch, rows, columns], &layout), depth, expected, |out, cpu, machine| {
        let product = Product { batch, rows, columns, depth, out: matrix(out), lhs: operands.0, rhs: operands.1 };
        // SAFETY: the level is available, and the arrays have these sizes and strides.
        unsafe { T::multiply(&product, cpu, machine) }
    });
}

/// A spatial axis: its input and kernel sizes, stride, padding before and after, and base and window dilation.
#[derive(Clone, Copy, Debug)]
struct Spatial(usize, usize, usize, [isize; 2], usize, usize);

const POINT: Spatial = Spatial(1, 1, 1, [0, 0], 1, 1);

fn same(size: usize, window: usize) -> Spatial {
    Spatial(size, window, 1, [1, 1], 1, 1)
}

/// The batch, the input and output features of one group, and the feature and batch groups.
type Counts = [usize; 5];

fn check_convolution<T: Float + Element>(counts: Counts, spatial: [Spatial; 3], layouts: &[Layout; 3]) {
    let [batch, channels, features, feature_groups, batch_groups] = counts;
    let output_features = features * feature_groups * batch_groups;
    let places = spatial.map(|Spatial(size, window, stride, [low, high], base, dilation)| {
        let dilated = |size: usize, by: usize| (size * by).saturating_sub(by - 1) as isize;
        usize::try_from(dilated(size, base) + low + high - dilated(window, dilation))
            .map_or(0, |room| room / stride + 1)
    });
    let ([d, h, w], taps) = (spatial.map(|axis| axis.0), spatial.map(|axis| axis.1));
    let mut input = Array::<T, 5>::filled([batch * batch_groups, channels * feature_groups, d, h, w], &layouts[0]);
    let mut kernel = Array::<T, 5>::filled([output_features, channels, taps[0], taps[1], taps[2]], &layouts[1]);
    let operands = (input.data(), kernel.data());
    let expected = |[b, feature, z, y, x]: [usize; 5]| {
        let group = feature / features;
        let term = |[channel, r, s, t]: [usize; 4]| {
            let source = |axis: usize, place: usize, tap: usize| {
                let Spatial(size, _, stride, [low, _], base, dilation) = spatial[axis];
                let position = usize::try_from((place * stride + tap * dilation) as isize - low).ok()?;
                (position % base == 0 && position / base < size).then_some(position / base)
            };
            let (b, c) = (group % batch_groups * batch + b, group % feature_groups * channels + channel);
            Some(
                input.at([b, c, source(0, z, r)?, source(1, y, s)?, source(2, x, t)?])
                    * kernel.at([feature, channel, r, s, t]),
            )
        };
        points([channels, taps[0], taps[1], taps[2]]).filter_map(term).sum()
    };
    let (sizes, terms) =
        ([batch, output_features, places[0], places[1], places[2]], channels * taps.iter().product::<usize>());
    check((sizes, &layouts[2]), terms, expected, |output, cpu, machine| {
        let convolution = Convolution {
            input: operands.0,
            kernel: operands.1,
            output: output.data(),
            input_batch: input.sizes[0],
            input_features: input.sizes[1],
            output_features,
            feature_groups,
            batch_groups,
            input_batch_stride: input.strides[0],
            input_feature_stride: input.strides[1],
            kernel_input_stride: kernel.strides[1],
            kernel_output_stride: kernel.strides[0],
            output_batch_stride: output.strides[0],
            output_feature_stride: output.strides[1],
            axes: [0, 1, 2].map(|axis| {
                let Spatial(input_size, kernel_size, window_stride, [padding, _], base_dilation, window_dilation) =
                    spatial[axis];
                Window {
                    input_size,
                    kernel_size,
                    output_size: places[axis],
                    input_stride: input.strides[2 + axis],
                    kernel_stride: kernel.strides[2 + axis],
                    output_stride: output.strides[2 + axis],
                    window_stride,
                    padding,
                    base_dilation,
                    window_dilation,
                }
            }),
        };
        // SAFETY: the level is available, and the arrays have these sizes and strides.
        unsafe { T::convolve(&convolution, cpu, machine) }
    });
}

fn size(limit: usize) -> impl Strategy<Value = usize> {
    prop_oneof![1 => Just(0), 10 => Just(1), 14 => 2..5_usize, 14 => 2..limit]
}

fn spatial(limit: usize) -> impl Strategy<Value = Spatial> {
    let step = || prop_oneof![3 => Just(1), 1 => 2..5_usize];
    (0..limit, 1..4_usize, step(), [-1..4_isize, -1..4], step(), step()).prop_map(
        |(size, window, stride, padding, base, dilation)| Spatial(size, window, stride, padding, base, dilation),
    )
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn products_follow_the_definition(
        sizes in (size(20), size(30), size(80), size(40)),
        layouts in [layout(3), layout(3)],
        shared: bool,
        double: bool,
    ) {
        (if double { check_product::<f64> } else { check_product::<f32> })(sizes.into(), &layouts, shared);
    }

    #[test]
    fn convolutions_follow_the_definition(
        (batch, channels, features) in (size(3), size(6), size(20)),
        (groups, by_batch) in (prop_oneof![Just(1), 2..10_usize], any::<bool>()),
        axes in (prop_oneof![5 => Just(POINT), 1 => spatial(3)], prop_oneof![Just(POINT), spatial(5)], spatial(24)),
        layouts in [layout(5), layout(5), layout(5)],
        double: bool,
    ) {
        let (feature_groups, batch_groups) = if by_batch { (1, groups) } else { (groups, 1) };
        let counts = [batch, channels, features, feature_groups, batch_groups];
        (if double { check_convolution::<f64> } else { check_convolution::<f32> })(counts, axes.into(), &layouts);
    }
}

#[test]
fn large_products_are_blocked_sliced_and_shared() {
    let (by_rows, by_columns) = (dense(&[2, 1, 0]), dense(&[1, 2, 0]));
    for (sizes, left, right) in [
        ([1, 26, 70, 530], &by_rows, &by_rows),
        ([1, 550, 33, 40], &by_columns, &by_columns),
        ([1, 1, 530, 410], &by_rows, &by_rows),
        ([1, 7, 200, 300], &by_rows, &by_rows),
        ([1, 530, 1, 410], &by_rows, &by_rows),
        ([1, 530, 1, 410], &by_columns, &by_rows),
        ([1, 2, 400, 410], &by_rows, &by_columns),
        ([1, 3, 2, 50_000], &by_rows, &by_columns),
        ([1, 9, 10, 5000], &by_columns, &by_rows),
        ([1100, 6, 6, 6], &by_rows, &by_columns),
    ] {
        check_product::<f64>(sizes, &[left.clone(), right.clone()], false);
    }
}

#[test]
fn every_kernel_writes_the_same_nan() {
    let (rows, depth) = (15, 64);
    let nans = |count: usize| (0..count as u32).map(|at| f32::from_bits(0xffc0_0001 + at)).collect::<Vec<_>>();
    for (cpu, columns) in Cpu::available().flat_map(|cpu| [1, 3, 20, 70].map(|columns| (cpu, columns))) {
        let (mut lhs, mut rhs, mut out) = (nans(rows * depth), nans(depth * columns), vec![0.0; rows * columns]);
        let [out_matrix, lhs, rhs] =
            [(&mut out, columns), (&mut lhs, depth), (&mut rhs, columns)].map(|(data, width)| Matrix {
                data: data.as_mut_ptr(),
                batch_stride: 0,
                row_stride: width as isize,
                column_stride: 1,
            });
        let product = Product { batch: 1, rows, columns, depth, out: out_matrix, lhs, rhs };
        // SAFETY: the level is available, and the arrays have these sizes and strides.
        unsafe { f32::multiply(&product, cpu, &Pretend(1)) }.unwrap();
        assert!(out.iter().all(|x| x.to_bits() == f32::NAN.to_bits()), "{columns} columns on {cpu}");
    }
}

#[test]
fn large_convolutions_are_blocked_sliced_and_shared() {
    let features_last = [dense(&[1, 4, 3, 2, 0]), dense(&[0, 1, 4, 3, 2]), dense(&[1, 4, 3, 2, 0])];
    let planes = [(); 3].map(|()| dense(&[4, 3, 2, 1, 0]));
    let kernel_gradient = [dense(&[0, 4, 3, 2, 1]), dense(&[0, 4, 3, 2, 1]), dense(&[1, 0, 4, 3, 2])];
    let far = 1 << 40;
    for (counts, height, width, layouts) in [
        ([1, 130, 35, 1, 1], same(4, 3), same(5, 3), &features_last),
        ([1, 130, 9, 1, 1], same(5, 3), Spatial(9, 3, 2, [1, 1], 1, 1), &planes),
        ([2, 1, 9, 1, 1], same(30, 3), same(30, 3), &features_last),
        ([1, 1, 1, 70, 1], same(20, 3), same(20, 3), &features_last),
        ([1, 1, 1, 9, 1], same(40, 3), same(75, 3), &planes),
        ([2, 9, 9, 1, 1], same(20, 20), same(20, 20), &kernel_gradient),
        ([1, 2, 1, 1, 9], same(40, 40), same(40, 40), &kernel_gradient),
        (
            [1, 2, 3, 1, 1],
            Spatial(3, 2, 1, [far, 0], 1, far as usize),
            Spatial(3, 2, far as usize, [0, far], 1, 1),
            &planes,
        ),
    ] {
        check_convolution::<f64>(counts, [POINT, height, width], layouts);
    }
}
