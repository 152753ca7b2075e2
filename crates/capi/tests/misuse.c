// Prints a signature, and then what each wrong call says.
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "hlolift.h"

static const char SCALE[] =
    "main { x = f32[rows,2] parameter(0)  factor = f32[] parameter(1)"
    "       y = multiply(x, factor)  ok = is-finite(factor)  both = tuple(y, ok) }";
static const char ENDLESS[] =
    "finite { x = f32[] parameter(0)  go = is-finite(x) }"
    "step { x = f32[] parameter(0)  y = sine(x) }"
    "main { x = f32[] parameter(0)  y = while(x), condition=finite, body=step }";

static void report(hlolift_error *error) {
    printf("%d %s\n", hlolift_error_code(error), error ? hlolift_error_message(error) : "ok");
    hlolift_error_free(error);
}

static hlolift_executable *compile(const char *text, const hlolift_options *options) {
    hlolift_executable *executable;
    report(hlolift_compile(text, strlen(text), options, &executable));
    return executable;
}

static void show(hlolift_error *error, const hlolift_shape *shape) {
    if (error) {
        report(error);
        return;
    }
    printf("%s: %zu bytes each,", shape->name, hlolift_type_bytes(shape->element));
    for (size_t axis = 0; axis < shape->rank; axis++) printf(" %" PRId64, shape->sizes[axis]);
    printf(" (rank %zu)\n", shape->rank);
}

static void signature(const hlolift_executable *executable) {
    hlolift_shape shape;
    for (size_t n = 0; n < hlolift_parameter_count(executable); n++) show(hlolift_parameter(executable, n, &shape), &shape);
    for (size_t n = 0; n <= hlolift_result_count(executable); n++) show(hlolift_result(executable, n, &shape), &shape);
}

static void calls(const hlolift_executable *scale) {
    float x[5] = {1, 2, 3, 4, 5}, factor = 10, y[8];
    bool ok[3];
    size_t sizes[2] = {2, 2}, huge[2] = {SIZE_MAX / 2, 2}, y_sizes[2];
    hlolift_argument in[2] = {{HLOLIFT_F32, x, 2, sizes}, {HLOLIFT_F32, &factor, 0, NULL}};
    hlolift_output out[2] = {{HLOLIFT_F32, y, 8, y_sizes}, {HLOLIFT_PRED, ok, 3, NULL}};
    report(hlolift_run(scale, in, 2, out, 2, NULL));
    printf("%zu by %zu, from %g to %g, %d\n", y_sizes[0], y_sizes[1], y[0], y[3], ok[0]);

    report(hlolift_run(NULL, in, 2, out, 2, NULL));
    report(hlolift_run(scale, NULL, 2, out, 2, NULL));
    report(hlolift_run(scale, in, 1, out, 2, NULL));
    report(hlolift_run(scale, in, 2, out, 1, NULL));

    const hlolift_argument wrong_arguments[] = {
        {HLOLIFT_S32, x, 2, sizes}, {0, x, 2, sizes},          {HLOLIFT_F32, NULL, 2, sizes},
        {HLOLIFT_F32, x, 1, sizes}, {HLOLIFT_F32, x, 2, huge}, {HLOLIFT_F32, (char *)x + 1, 2, sizes},
    };
    for (size_t n = 0; n < sizeof wrong_arguments / sizeof *wrong_arguments; n++) {
        hlolift_argument wrong[2] = {wrong_arguments[n], in[1]};
        report(hlolift_run(scale, wrong, 2, out, 2, NULL));
    }
    const hlolift_output wrong_outputs[] = {{HLOLIFT_F32, y, 3, NULL}, {HLOLIFT_U32, y, 4, NULL}, {HLOLIFT_F32, x + 1, 4, NULL}};
    for (size_t n = 0; n < sizeof wrong_outputs / sizeof *wrong_outputs; n++) {
        hlolift_output wrong[2] = {wrong_outputs[n], out[1]};
        report(hlolift_run(scale, in, 2, wrong, 2, NULL));
    }
}

static void truths(void) {
    hlolift_executable *count = compile("main { x = pred[3] parameter(0)  y = s32[3] convert(x) }", NULL);
    unsigned char x[3] = {0, 2, 255};
    int32_t y[3];
    size_t size = 3;
    hlolift_argument in = {HLOLIFT_PRED, x, 1, &size};
    hlolift_output out = {HLOLIFT_S32, y, 3, NULL};
    report(hlolift_run(count, &in, 1, &out, 1, NULL));
    printf("truths %d %d %d\n", y[0], y[1], y[2]);
    hlolift_executable_free(count);
}

static void cancel(void) {
    hlolift_executable *endless = compile(ENDLESS, NULL);
    hlolift_flag *flag = hlolift_flag_new();
    hlolift_flag_set(flag, true);
    float x = 1, y;
    hlolift_argument in = {HLOLIFT_F32, &x, 0, NULL};
    hlolift_output out = {HLOLIFT_F32, &y, 1, NULL};
    report(hlolift_run(endless, &in, 1, &out, 1, flag));
    hlolift_flag_free(flag);
    hlolift_executable_free(endless);
}

int main(void) {
    if (compile("main { x = f32[] parameter(0)  y = sin(x) }", NULL) || compile("\xff", NULL)) return 1;
    report(hlolift_compile(SCALE, strlen(SCALE), NULL, NULL));

    hlolift_executable *scale = compile(SCALE, NULL);
    signature(scale);
    calls(scale);
    hlolift_executable_free(scale);

    hlolift_options *options = hlolift_options_new();
    if (hlolift_options_threads(options, 1) || hlolift_options_memory_limit(options, 1 << 20)) return 1;
    if (hlolift_options_interpret(options, true) || hlolift_options_size(options, "rows", 7)) return 1;
    report(hlolift_options_size(options, NULL, 7));
    scale = compile(SCALE, options);
    hlolift_options_free(options);
    signature(scale);
    hlolift_executable_free(scale);

    truths();
    cancel();
    scale = compile("main { y = f32[] custom-call(), custom_call_target=\"xla_ffi_python_cpu_callback\" }", NULL);
    printf("%s", hlolift_warnings(scale));
    hlolift_executable_free(scale);
    hlolift_executable_free(NULL);
    return 0;
}
