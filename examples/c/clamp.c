#include <stddef.h>

/* The library under test. Its loop takes four elements at a time, and its tail has a bug. */
static float clamp_one(float x, float low, float high) { return x < low ? low : x > high ? high : x; }

void clamp(const float *x, float *y, size_t n, float low, float high) {
    size_t i = 0;
    for (; i + 4 <= n; i += 4)
        for (size_t lane = 0; lane < 4; lane++) y[i + lane] = clamp_one(x[i + lane], low, high);
    for (; i < n; i++) y[i] = n > 4 ? x[i] : clamp_one(x[i], low, high);
}
