//! Times matrix products and convolutions: `cargo run --release -p hlolift-runtime --example products [WORD]`.

#[path = "../tests/runtime/harness.rs"]
#[expect(dead_code, reason = "the tests use the rest")]
mod harness;

use std::time::{Duration, Instant};

use hlolift_runtime::abi::{Convolution, ConvolutionAxis, Number, Product, Routine, Strided, status};
use hlolift_runtime::{Block, Cpu, Settings, Workspace};

/// The type, the batch, rows, columns and depth, and which operands are stored transposed.
const PRODUCTS: &[(Number, [i64; 4], &str)] = &[
    (Number::F32, [1, 1024, 1024, 1024], "NN"),
    (Number::F32, [1, 1024, 1024, 1024], "NT"),
    (Number::F32, [1, 1024, 1024, 1024], "TN"),
    (Number::F64, [1, 700, 700, 700], "NN"),
    (Number::F32, [1, 128, 1536, 384], "NN"),
    (Number::F32, [1, 128, 384, 1536], "NN"),
    (Number::F32, [1, 128, 256, 784], "NN"),
    (Number::F32, [1, 128, 256, 256], "NT"),
    (Number::F32, [1, 784, 256, 128], "TN"),
    (Number::F32, [1, 128, 10, 256], "NN"),
    (Number::F32, [1, 32, 10, 1568], "NN"),
    (Number::F32, [1, 32, 1568, 10], "NT"),
    (Number::F32, [12, 256, 256, 64], "NT"),
    (Number::F32, [12, 256, 64, 256], "NN"),
    (Number::F32, [1, 1, 3072, 768], "NN"),
    (Number::F32, [1, 1, 768, 3072], "NN"),
    (Number::F32, [1, 8, 3072, 768], "NN"),
    (Number::F32, [1, 3072, 1, 768], "NT"),
    (Number::F32, [1, 64, 64, 64], "NN"),
    (Number::F32, [1, 64, 64, 64], "NT"),
    (Number::F32, [1, 128, 32, 32], "NN"),
    (Number::F32, [16, 32, 32, 8], "NT"),
    (Number::F32, [1, 16, 16, 16], "NN"),
    (Number::F32, [1, 1, 64, 24], "NN"),
    (Number::F64, [1, 200, 1, 8], "NT"),
    (Number::F64, [1, 1, 8, 200], "NN"),
    (Number::F64, [1, 300, 1, 4], "NT"),
    (Number::F64, [1, 1, 1, 400], "NT"),
    (Number::F64, [4096, 6, 6, 6], "NN"),
    (Number::F64, [4096, 6, 6, 6], "NT"),
];

/// A square layer with a 3x3 kernel and `same` padding.
#[derive(Clone, Copy, Debug)]
struct Layer {
    batch: i64,
    side: i64,
    features: [i64; 2],
    stride: i64,
    groups: i64,
    /// NCHW rather than NHWC.
    planar: bool,
}

const fn layer(batch: i64, side: i64, features: [i64; 2], stride: i64, groups: i64, planar: bool) -> Layer {
    Layer { batch, side, features, stride, groups, planar }
}

const LAYERS: &[Layer] = &[
    layer(4, 56, [64, 64], 1, 1, false),
    layer(4, 56, [64, 64], 1, 1, true),
    layer(4, 56, [64, 64], 1, 64, false),
    layer(2, 56, [128, 128], 1, 128, true),
    layer(32, 28, [1, 16], 1, 1, false),
    layer(32, 14, [16, 32], 2, 1, false),
    layer(16, 24, [3, 8], 1, 1, false),
    layer(16, 12, [8, 8], 1, 8, false),
    layer(16, 12, [8, 16], 2, 1, false),
];

/// The strides of the batch (or output feature), the feature, the height and the width.
type Strides = [i64; 4];

impl Layer {
    /// The convolution, the gradient of its input and that of its kernel, as JAX writes them.
    fn passes(self, [x, kernel, y]: [*mut u8; 3]) -> [Convolution; 3] {
        let Self { batch, side, features: [inputs, outputs], stride, groups, planar } = self;
        let (places, channels) = (side / stride, inputs / groups);
        let image = |side: i64, depth: i64| match planar {
            true => [depth * side * side, side * side, side, 1],
            false => [depth * side * side, 1, depth * side, depth],
        };
        let (x_strides, y_strides) = (image(side, inputs), image(places, outputs));
        let taps = if planar { image(3, channels) } else { [1, outputs, 3 * channels * outputs, channels * outputs] };
        let swap = |[a, b, height, width]: Strides| [b, a, height, width];
        let reversed = if groups == 1 { swap(taps) } else { taps };
        let (reversed, last_tap) = ([reversed[0], reversed[1], -taps[2], -taps[3]], 8 * (taps[2] + taps[3]) as usize);
        let padding = 2 - stride;
        [
            convolution(
                [(x, x_strides, side), (kernel, taps, 3), (y, y_strides, places)],
                [batch, inputs, outputs, groups, 1],
                [stride, padding, 1, 1],
            ),
            convolution(
                [(y, y_strides, places), (kernel.wrapping_add(last_tap), reversed, 3), (x, x_strides, side)],
                [batch, outputs, inputs, groups, 1],
                [1, 2 - padding, stride, 1],
            ),
            convolution(
                [(x, swap(x_strides), side), (y, swap(y_strides), places), (kernel, swap(taps), 3)],
                [inputs, batch, outputs, 1, groups],
                [1, padding, 1, stride],
            ),
        ]
    }
}

fn convolution(
    [input, kernel, output]: [(*mut u8, Strides, i64); 3],
    [input_batch, input_features, output_features, feature_groups, batch_groups]: [i64; 5],
    [window_stride, padding, base_dilation, window_dilation]: [i64; 4],
) -> Convolution {
    let axis = |index: usize| ConvolutionAxis {
        input_size: input.2,
        kernel_size: kernel.2,
        output_size: output.2,
        input_stride: input.1[index],
        kernel_stride: kernel.1[index],
        output_stride: output.1[index],
        window_stride,
        padding,
        base_dilation,
        window_dilation,
    };
    let unused = ConvolutionAxis { input_size: 1, kernel_size: 1, output_size: 1, padding: 0, ..axis(2) };
    Convolution {
        input: input.0,
        kernel: kernel.0,
        output: output.0,
        input_batch,
        input_features,
        output_features,
        feature_groups,
        batch_groups,
        input_batch_stride: input.1[0],
        input_feature_stride: input.1[1],
        kernel_input_stride: kernel.1[1],
        kernel_output_stride: kernel.1[0],
        output_batch_stride: output.1[0],
        output_feature_stride: output.1[1],
        axes: [unused, axis(2), axis(3)],
    }
}

/// Prints the best time on one thread, on all, and on one with AVX2 at most.
fn report<A>(name: &str, operations: i64, routine: Routine, arguments: &mut A) {
    if std::env::args().nth(1).is_some_and(|word| !name.contains(&word)) {
        return;
    }
    let (all, repeats) = (Settings::default(), (100_000 / operations).max(1));
    print!("{name:58}");
    for settings in [Settings { threads: 1, ..all }, all, Settings { threads: 1, cpu: Cpu::Avx2, ..all }] {
        let (begin, mut best) = (Instant::now(), f64::INFINITY);
        let timing = harness::run(&mut Workspace::new(settings), |running| {
            while begin.elapsed() < Duration::from_millis(120) {
                let start = Instant::now();
                (0..repeats).for_each(|_| assert_eq!(running.call(routine, arguments), status::OK));
                best = best.min(start.elapsed().as_secs_f64() / repeats as f64);
            }
            status::OK
        });
        timing.unwrap();
        print!(" {:10.2} {:4.0}", best * 1e6, operations as f64 / best / 1e9);
    }
    println!();
}

fn main() {
    let blocks = [(); 3].map(|()| Block::new(16 << 20).unwrap());
    let data = blocks.each_ref().map(Block::data);
    // SAFETY: the blocks are that long.
    data.iter().for_each(|data| unsafe { data.write_bytes(0, 16 << 20) });
    println!("{:58} {:>15} {:>15} {:>15}", "microseconds and GFLOP/s", "one thread", "all threads", "one, AVX2");
    for &(number, sizes @ [batch, rows, columns, depth], forms) in PRODUCTS {
        let matrix = |data, height: i64, width: i64, transposed: bool| {
            let (row_stride, column_stride) = if transposed { (1, height) } else { (width, 1) };
            Strided { data, batch_stride: height * width, row_stride, column_stride }
        };
        let lhs = matrix(data[0], rows, depth, forms.starts_with('T'));
        let rhs = matrix(data[1], depth, columns, forms.ends_with('T'));
        let mut product = Product { batch, rows, columns, depth, out: matrix(data[2], rows, columns, false), lhs, rhs };
        let name = format!("product {number} {sizes:?} {forms}");
        report(&name, 2 * sizes.iter().product::<i64>(), Routine::Product(number), &mut product);
    }
    for layer @ &Layer { batch, side, features, stride, groups, planar } in LAYERS {
        let operations = 18 * batch * (side / stride).pow(2) * features[0] * features[1] / groups;
        for (pass, mut convolution) in ["forward", "input", "kernel"].into_iter().zip(layer.passes(data)) {
            let order = if planar { "NCHW" } else { "NHWC" };
            let name = format!("layer {order} {batch}x{side}x{side} {features:?} /{stride} in {groups}: {pass}");
            report(&name, operations, Routine::Convolution(Number::F32), &mut convolution);
        }
    }
}
