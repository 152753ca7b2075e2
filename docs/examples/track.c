#include <stdio.h>

#include "kalman.h"

int main(void) {
    const double readings[6] = {1.1, 1.9, 3.2, 3.9, 5.1, 5.8};
    double state[2], track[6];
    int64_t track_sizes[1];

    hlolift_rt *rt = hlolift_rt_new(1, 0);
    if (kalman_run(rt, 6, readings, state, track, 6, track_sizes) != HLOLIFT_RT_OK) {
        fprintf(stderr, "%s\n", hlolift_rt_error(rt));
        return 1;
    }
    printf("position %.3f and velocity %.3f after %d readings\n", state[0], state[1], (int)track_sizes[0]);
    hlolift_rt_free(rt);
    return 0;
}
