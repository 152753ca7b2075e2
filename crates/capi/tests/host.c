// A program that calls its host, on a state that it updates in place.
#include <stdio.h>
#include <string.h>

#include "hlolift.h"

static const char PROGRAM[] =
    "main {\n"
    "  x = f32[3] parameter(0)\n"
    "  seen = f32[3] custom-call(x), custom_call_target=\"xla_ffi_python_cpu_callback\",\n"
    "    backend_config={index = 4 : ui64}\n"
    "  y = f32[3] custom-call(seen), custom_call_target=\"double\"\n"
    "}";

static const char *watch(void *calls, const hlolift_call *call) {
    ++*(int *)calls;
    printf("callback %zu with %.*s\n", call->index, (int)call->config_length, call->config);
    memcpy(call->results[0].data, call->operands[0].data, call->results[0].capacity * sizeof(float));
    return NULL;
}

static const char *twice(void *calls, const hlolift_call *call) {
    if (++*(int *)calls > 4) return "enough";
    const float *x = call->operands[0].data;
    float *y = call->results[0].data;
    for (size_t n = 0; n < call->operands[0].sizes[0]; n++) y[n] = 2 * x[n];
    return NULL;
}

static float tiny_square(bool flush) {
    static const char SQUARE[] = "main { x = f32[] parameter(0)  y = multiply(x, x) }";
    hlolift_options *options = hlolift_options_new();
    hlolift_executable *square;
    if (hlolift_options_flush_subnormals(options, flush)) return -1;
    if (hlolift_compile(SQUARE, strlen(SQUARE), options, &square)) return -1;
    float x = 1e-19f, y = -1;
    hlolift_argument in = {HLOLIFT_F32, &x, 0, NULL};
    hlolift_output out = {HLOLIFT_F32, &y, 1, NULL};
    hlolift_error_free(hlolift_run(square, &in, 1, &out, 1, NULL));
    hlolift_executable_free(square);
    hlolift_options_free(options);
    return y;
}

int main(void) {
    int calls = 0;
    hlolift_options *options = hlolift_options_new();
    if (hlolift_options_callback(options, watch, &calls) || hlolift_options_donate(options, 0, 0)) return 1;
    if (hlolift_options_custom_call(options, "double", twice, &calls)) return 1;
    hlolift_executable *step;
    if (hlolift_compile(PROGRAM, strlen(PROGRAM), options, &step)) return 1;
    hlolift_options_free(options);

    float state[3] = {1, 2, 3};
    size_t size = 3;
    hlolift_argument in = {HLOLIFT_F32, state, 1, &size};
    hlolift_output out = {HLOLIFT_F32, state, 3, NULL};
    hlolift_error *error;
    while (!(error = hlolift_run(step, &in, 1, &out, 1, NULL))) {
        printf("state %g %g %g after %d calls\n", state[0], state[1], state[2], calls);
    }
    printf("%d %s\n", (int)hlolift_error_code(error), hlolift_error_message(error));
    hlolift_error_free(error);
    hlolift_executable_free(step);
    printf("squares %g and %g\n", tiny_square(false), tiny_square(true));
    return 0;
}
