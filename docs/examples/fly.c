/* Flies the quadrotor of quadrotor.py for three seconds. All memory is static. */
#include <stdalign.h>
#include <stdio.h>
#include <string.h>

#include "control.h"

enum { HORIZON = control_in_plan_DIM0, ROTORS = control_in_plan_DIM1, STATES = control_in_state_DIM0 };

static alignas(HLOLIFT_RT_ALIGNMENT) unsigned char memory[control_STATIC_BYTES];
static float state[STATES], next_state[STATES], plan[HORIZON * ROTORS], next_plan[HORIZON * ROTORS], thrusts[ROTORS];

int main(void) {
    const float goal[STATES] = {1.0f, 0.5f}, mass = 0.8f;
    hlolift_rt *rt = hlolift_rt_init(memory, sizeof memory);
    for (int i = 0; i < HORIZON * ROTORS; i++) plan[i] = mass * 9.81f / ROTORS;

    for (int period = 1; period <= 60; period++) {
        /* A watchdog's cancel may have come after the last period's call had ended. */
        hlolift_rt_clear_cancel(rt);
        if (control_run(rt, state, goal, plan, &mass, next_plan, next_state, thrusts) != HLOLIFT_RT_OK) {
            fprintf(stderr, "%s\n", hlolift_rt_error(rt));
            return 1;
        }
        /* A real loop sends the thrusts to the motors here, and measures the state. */
        memcpy(state, next_state, sizeof state);
        memcpy(plan, next_plan, sizeof plan);
        if (period % 20 == 0) printf("%.3f %.3f with thrusts %.3f %.3f\n", state[0], state[1], thrusts[0], thrusts[1]);
    }
    return 0;
}
