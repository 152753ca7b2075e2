"""A model-predictive controller for a quadrotor in a plane. As a script, it exports one period to the file that it is given."""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp
from jax import Array

Pair = tuple[Array, Array]

PERIOD, HORIZON, GRAVITY, ARM, INERTIA = 0.05, 20, 9.81, 0.2, 0.02
STATE_WEIGHTS, THRUST_WEIGHT = jnp.diag(jnp.array([10.0, 10.0, 2.0, 1.0, 1.0, 0.1])), 0.2


def move(state: Array, thrusts: Array, mass: Array) -> Array:
    """The state one period later. It is the position, the tilt, and the rates of those."""
    tilt, lift = state[2], thrusts.sum() / mass
    turn = ARM * (thrusts[1] - thrusts[0]) / INERTIA
    rates = state[3:] + PERIOD * jnp.array([-lift * jnp.sin(tilt), lift * jnp.cos(tilt) - GRAVITY, turn])
    return jnp.concatenate([state[:3] + PERIOD * rates, rates])


def improve(state: Array, goal: Array, plan: Array, mass: Array) -> Array:
    """One step of iterative LQR on the thrusts of the horizon."""
    end, path = jax.lax.scan(lambda at, thrusts: (move(at, thrusts, mass), at), state, plan)

    def backward(value: Pair, step: Pair) -> tuple[Pair, Pair]:
        (curvature, slope), (at, thrusts) = value, step
        a, b = jax.jacfwd(move, argnums=(0, 1))(at, thrusts, mass)
        hessian = THRUST_WEIGHT * jnp.eye(2) + b.T @ curvature @ b
        cross = b.T @ curvature @ a
        gradient = THRUST_WEIGHT * (thrusts - mass * GRAVITY / 2) + b.T @ slope
        gain, shift = -jnp.linalg.solve(hessian, cross), -jnp.linalg.solve(hessian, gradient)
        curvature = STATE_WEIGHTS + a.T @ curvature @ a + cross.T @ gain
        return (curvature, STATE_WEIGHTS @ (at - goal) + a.T @ slope + cross.T @ shift), (gain, shift)

    def forward(at: Array, step: tuple[Array, ...]) -> Pair:
        planned, thrusts, gain, shift = step
        thrusts = jnp.clip(thrusts + shift + gain @ (at - planned), 0, mass * GRAVITY)
        return move(at, thrusts, mass), thrusts

    _, feedback = jax.lax.scan(backward, (STATE_WEIGHTS, STATE_WEIGHTS @ (end - goal)), (path, plan), reverse=True)
    return jax.lax.scan(forward, state, (path, plan, *feedback))[1]


@jax.jit
def control(state: Array, goal: Array, plan: Array, mass: Array) -> dict[str, Array]:
    """The thrusts for this period, the plan to start the next from, and the state that is expected then."""
    plan = jax.lax.fori_loop(0, 3, lambda _, plan: improve(state, goal, plan, mass), plan)
    return {"thrusts": plan[0], "plan": jnp.concatenate([plan[1:], plan[-1:]]), "state": move(state, plan[0], mass)}


if __name__ == "__main__":
    shapes = [jax.ShapeDtypeStruct(shape, jnp.float32) for shape in [(6,), (6,), (HORIZON, 2), ()]]
    Path(sys.argv[1]).write_bytes(jax.export.export(control)(*shapes).serialize())
