#include <inttypes.h>
#include <stdio.h>

#include "endless.h"
#include "layer.h"
#include "lookup.h"

#define BATCH 5000

static hlolift_rt *rt;
static float x[BATCH * 64], sums[BATCH];

static void report(hlolift_rt_status status) {
    printf("%d: %s\n", status, status == HLOLIFT_RT_OK ? "ok" : hlolift_rt_error(rt));
}

int main(void) {
    const int32_t places[5] = {0, 2, 1, 9, 0};
    int16_t found[4];
    int64_t sizes[1];
    rt = hlolift_rt_new(2, 0);

    for (int i = 0; i < BATCH * 64; i++) x[i] = 1 + i / 64;
    report(layer_run(rt, BATCH, x, sums, BATCH, sizes));
    printf("%" PRId64 " sums from %.1f to %.1f\n", sizes[0], sums[0], sums[BATCH - 1]);
    report(layer_run(rt, 0, NULL, NULL, 0, sizes));
    printf("%" PRId64 " sums\n", sizes[0]);
    report(layer_run(rt, 3, x, sums, 2, sizes));
    report(layer_run(rt, -1, x, sums, BATCH, sizes));

    report(lookup_run(rt, 4, 4, places, places, found, 4, sizes));
    printf("%d %d %d %d\n", found[0], found[1], found[2], found[3]);
    report(lookup_run(rt, 5, 5, places, places, found, 4, sizes));
    report(lookup_run(rt, 3, 2, places, places, found, 4, sizes));

    hlolift_rt_cancel(rt);
    report(endless_run(rt, x, sums));
    report(layer_run(rt, 1, x, sums, 1, sizes));
    hlolift_rt_free(rt);
    return 0;
}
