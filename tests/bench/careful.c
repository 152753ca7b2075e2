/* The programs of everyday.py, as one would write them for a compiler's vectoriser. Arguments come first, and then the result. */

#include <math.h>
#include <stdint.h>
#include <string.h>

#define IN const float *restrict
#define OUT float *restrict

void chebyshev_series(IN weights, IN x, OUT out) {
    for (int i = 0; i < 100000; i++) {
        float later = 0, last = 0;
        for (int k = 9; k > 0; k--) {
            float next = weights[k] + x[i] * last - later;
            later = last, last = next;
        }
        out[i] = weights[0] + x[i] / 2 * last - later;
    }
}

/* For an argument of at most 0: 2^n times Taylor's series of the rest. */
static inline float decay(float x) {
    x = x < -87 ? -87 : x;
    float shifted = x * 1.44269504f + 12582912, n = shifted - 12582912, power;
    float r = x - n * 0.693359375f + n * 2.12194440e-4f;
    uint32_t bits;
    memcpy(&bits, &shifted, 4);
    bits = (bits + 127) << 23;
    memcpy(&power, &bits, 4);
    return power * (1 + r * (1 + r * (1 / 2.f + r * (1 / 6.f + r * (1 / 24.f + r * (1 / 120.f + r * (1 / 720.f)))))));
}

void log_sum_exp_of_rows(IN x, OUT out) {
    for (int i = 0; i < 200; i++, x += 500) {
        float most = -INFINITY, sum = 0;
#pragma omp simd reduction(max : most)
        for (int j = 0; j < 500; j++) most = x[j] > most ? x[j] : most;
#pragma omp simd reduction(+ : sum)
        for (int j = 0; j < 500; j++) sum += decay(x[j] - most);
        out[i] = most + logf(sum);
    }
}

void edge_strength(IN x, OUT out) {
    for (int i = 1; i < 399; i++)
        for (int j = 1; j < 399; j++) {
            const float *at = x + 400 * i + j;
            float across = at[1] - at[-1], down = at[400] - at[-400];
            out[398 * (i - 1) + j - 1] = sqrtf(across * across + down * down);
        }
}

void periodic_laplacian(const double *restrict x, double *restrict out) {
    for (int i = 0; i < 200; i++, out += 200) {
        const double *row = x + 200 * i, *above = x + 200 * ((i + 199) % 200), *below = x + 200 * ((i + 1) % 200);
        out[0] = above[0] + below[0] + row[199] + row[1] - 4 * row[0];
        for (int j = 1; j < 199; j++) out[j] = above[j] + below[j] + row[j - 1] + row[j + 1] - 4 * row[j];
        out[199] = above[199] + below[199] + row[198] + row[0] - 4 * row[199];
    }
}

void luminance(const uint8_t *restrict pixels, uint8_t *restrict out) {
    for (int i = 0; i < 100000; i++) out[i] = (77 * pixels[3 * i] + 150 * pixels[3 * i + 1] + 29 * pixels[3 * i + 2]) >> 8;
}

void move_points(IN turn, IN shift, IN points, OUT out) {
    for (int i = 0; i < 30000; i++) {
        const float *p = points + 3 * i;
        for (int j = 0; j < 3; j++) out[3 * i + j] = p[0] * turn[j] + p[1] * turn[3 + j] + p[2] * turn[6 + j] + shift[j];
    }
}

void cross_spectrum(IN a, IN b, OUT out) {
    for (int i = 0; i < 60000; i += 2) {
        out[i] = a[i] * b[i] + a[i + 1] * b[i + 1];
        out[i + 1] = a[i + 1] * b[i] - a[i] * b[i + 1];
    }
}

void distances_to_a_query(IN rows, IN query, OUT out) {
    for (int i = 0; i < 1000; i++, rows += 128) {
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int j = 0; j < 128; j++) sum += (rows[j] - query[j]) * (rows[j] - query[j]);
        out[i] = sum;
    }
}

void range_of_columns(IN x, OUT out) {
    float most[256], least[256];
    for (int j = 0; j < 256; j++) most[j] = least[j] = x[j];
    for (int i = 1; i < 500; i++)
        for (int j = 0; j < 256; j++) {
            float own = x[256 * i + j];
            most[j] = own > most[j] ? own : most[j];
            least[j] = own < least[j] ? own : least[j];
        }
    for (int j = 0; j < 256; j++) out[j] = most[j] - least[j];
}

void look_up(IN table, const int32_t *restrict keys, OUT out) {
    for (int i = 0; i < 100000; i++) out[i] = 2 * table[keys[i] & 1023] + 1;
}

void weighted_histogram(const int32_t *restrict keys, IN weights, OUT out) {
    memset(out, 0, 1024 * sizeof *out);
    for (int i = 0; i < 200000; i++) out[keys[i] & 1023] += fabsf(weights[i]);
}

void hash_to_buckets(const uint32_t *restrict keys, uint32_t *restrict out) {
    for (int i = 0; i < 100000; i++) {
        uint32_t x = (keys[i] ^ keys[i] >> 15) * 0x2C1B3C6Du;
        out[i] = ((x ^ x >> 13) >> 1) % 1009;
    }
}

/* Several vectors of members at once hide the latency of a step. */
void oscillators(IN position, IN stiffness, OUT out) {
    enum { TILE = 128 };
    for (int first = 0; first < 4096; first += TILE) {
        float x[TILE], v[TILE], k[TILE];
        for (int i = 0; i < TILE; i++) x[i] = position[first + i], v[i] = 0, k[i] = 1 + stiffness[first + i] * stiffness[first + i];
        for (int step = 0; step < 200; step++)
            for (int i = 0; i < TILE; i++) {
                v[i] -= 0.01f * (k[i] * x[i] + x[i] * x[i] * x[i] + 0.1f * v[i]);
                x[i] += 0.01f * v[i];
            }
        for (int i = 0; i < TILE; i++) out[first + i] = x[i] + 2;
    }
}

void small_solves(IN matrices, IN sides, OUT out) {
#pragma omp simd
    for (int i = 0; i < 10000; i++) {
        const float *a = matrices + 9 * i, *b = sides + 3 * i;
        float r0 = 1 / sqrtf(a[0] + 8), l10 = a[3] * r0, l20 = a[6] * r0;
        float r1 = 1 / sqrtf(a[4] + 8 - l10 * l10), l21 = (a[7] - l20 * l10) * r1;
        float r2 = 1 / sqrtf(a[8] + 8 - l20 * l20 - l21 * l21);
        float y0 = b[0] * r0, y1 = (b[1] - l10 * y0) * r1, y2 = (b[2] - l20 * y0 - l21 * y1) * r2;
        float x2 = y2 * r2, x1 = (y1 - l21 * x2) * r1, x0 = (y0 - l10 * x1 - l20 * x2) * r0;
        out[3 * i] = x0, out[3 * i + 1] = x1, out[3 * i + 2] = x2;
    }
}
