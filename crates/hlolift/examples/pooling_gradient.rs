//! The gradient of 2x2 max pooling, compiled once for images of every size.

use hlolift::{Executable, Result, Tensor, TensorView};

const GRADIENT: &str = "
keep { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT c = compare(a, b), direction=GE }
sum { a = f32[] parameter(0)  b = f32[] parameter(1)  ROOT c = add(a, b) }

ENTRY gradient {
  image = f32[height,width] parameter(0)
  upstream = f32[?,?] parameter(1)
  zero = f32[] constant(0)
  ROOT gradient = select-and-scatter(image, upstream, zero), window={size=2x2 stride=2x2 pad=same},
    select=keep, scatter=sum
}";

/// The gradient of the sum of the pooled image: 1 at the largest pixel of each window.
fn winners(executable: &Executable, height: usize, width: usize) -> Result<Tensor> {
    let image: Vec<f32> = (0..height * width).map(|pixel| (pixel * 7 % 11) as f32).collect();
    let pooled = [height.div_ceil(2), width.div_ceil(2)];
    let ones = vec![1.0_f32; pooled[0] * pooled[1]];
    let arguments = [TensorView::new(&[height, width], &image)?, TensorView::new(&pooled, &ones)?];
    Ok(executable.run(&arguments)?.remove(0))
}

fn main() -> Result<()> {
    let executable = hlolift::compile(GRADIENT)?;
    for (height, width) in [(2, 4), (31, 17), (480, 640)] {
        let gradient = winners(&executable, height, width)?;
        let count: f32 = gradient.values::<f32>()?.iter().sum();
        println!("{}: {count} pixels win their windows", gradient.shape());
    }
    Ok(())
}

#[test]
fn one_pixel_wins_each_window_at_every_size() -> Result<()> {
    let executable = hlolift::compile(GRADIENT)?;
    // The image is {{0, 7, 3, 10}, {6, 2, 9, 5}}.
    assert_eq!(winners(&executable, 2, 4)?.values::<f32>()?, [0.0, 1.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0]);
    for (height, width, windows) in [(1, 1, 1.0), (31, 17, 144.0), (0, 5, 0.0)] {
        assert_eq!(winners(&executable, height, width)?.values::<f32>()?.iter().sum::<f32>(), windows);
    }
    main()
}
