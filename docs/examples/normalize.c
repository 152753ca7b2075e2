// Compiles normalize.hlo, whose path is the first argument, and calls it on three rows.
#include <stdio.h>
#include <stdlib.h>

#include "hlolift.h"

static void check(hlolift_error *error) {
    if (error) {
        fprintf(stderr, "error: %s\n", hlolift_error_message(error));
        hlolift_error_free(error);
        exit(1);
    }
}

int main(int argc, char **argv) {
    static char text[1 << 16];
    FILE *file = argc == 2 ? fopen(argv[1], "rb") : NULL;
    if (!file) return fprintf(stderr, "usage: normalize normalize.hlo\n"), 2;
    size_t length = fread(text, 1, sizeof text, file);
    fclose(file);

    hlolift_executable *executable;
    check(hlolift_compile(text, length, NULL, &executable));

    float x[3][2] = {{1, 3}, {5, 5}, {0, 2}}, y[3][2];
    size_t x_sizes[2] = {3, 2}, y_sizes[2];
    hlolift_argument argument = {HLOLIFT_F32, x, 2, x_sizes};
    hlolift_output output = {HLOLIFT_F32, y, 6, y_sizes};
    check(hlolift_run(executable, &argument, 1, &output, 1, NULL));

    for (size_t row = 0; row < y_sizes[0]; row++) printf("%g %g\n", y[row][0], y[row][1]);
    hlolift_executable_free(executable);
    return 0;
}
