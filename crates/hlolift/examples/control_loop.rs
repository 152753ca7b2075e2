//! A controller that is compiled once and called at every tick, with no copy and no allocation.
//!
//! It steers a unit mass to the position 1.

use hlolift::{Options, Output, Program, Result, TensorView};

/// `force = clip(-gains @ (state - target), -2, 2)`, where a state is a position and a velocity.
const CONTROLLER: &str = "
ENTRY control {
  state = f32[2] parameter(0)
  target = f32[2] parameter(1)
  gains = f32[2] constant({9, 6})
  error = subtract(target, state)
  force = dot(gains, error), lhs_contracting_dims={0}, rhs_contracting_dims={0}
  most = f32[] constant(2)
  least = negate(most)
  ROOT clipped = clamp(least, force, most)
}";

const TICK: f32 = 0.001;

fn steer(ticks: usize) -> Result<[f32; 2]> {
    // A real-time thread wants no other threads, and no surprise in memory.
    let controller = Program::parse(CONTROLLER)?.compile(&Options::new().threads(1).memory_limit(1 << 16))?;
    let (mut state, target, mut force) = ([0.0_f32, 0.0], [1.0_f32, 0.0], 0.0_f32);
    for _ in 0..ticks {
        let arguments = [TensorView::vector(&state), TensorView::vector(&target)];
        controller.run_into(&arguments, &mut [Output::scalar(&mut force)])?;
        drop(arguments);
        state[1] += force * TICK;
        state[0] += state[1] * TICK;
    }
    Ok(state)
}

fn main() -> Result<()> {
    let [position, velocity] = steer(5000)?;
    println!("position {position:.3} and velocity {velocity:.3} after five seconds");
    Ok(())
}

#[test]
fn the_mass_comes_to_rest_at_its_target() -> Result<()> {
    assert!((steer(1)?[1] - 2.0 * TICK).abs() < 1e-9, "the force is clipped");
    let [position, velocity] = steer(5000)?;
    assert!((position - 1.0).abs() < 1e-3 && velocity.abs() < 1e-3);
    main()
}
