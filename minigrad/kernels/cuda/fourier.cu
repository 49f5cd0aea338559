// The Fourier basis, for the kernels of activation.cuh.

// 1, cos t ... cos kt, sin t ... sin kt at t = rate * x. Each pair is the one before, turned by t.
__device__ inline void waves(real x, real rate, real* value, real* slope) {
    const int order = SIZE / 2;
    const real turn_cos = cos(rate * x), turn_sin = sin(rate * x);
    real c = 1, s = 0;
    value[0] = 1;
    slope[0] = 0;
#pragma unroll
    for (int i = 1; i <= order; i++) {
        const real next = c * turn_cos - s * turn_sin;
        s = s * turn_cos + c * turn_sin;
        c = next;
        value[i] = c;
        value[order + i] = s;
        slope[i] = -i * rate * s;
        slope[order + i] = i * rate * c;
    }
}

// The settings are pi / L, the edge, and the smoothing.
__device__ inline void basis(real x, const real* settings, real* value, real* slope) {
    const real rate = settings[0], edge = settings[1], smoothing = settings[2], reach = edge + smoothing;
    const bool in_tail = fabs(x) > reach;
    waves(in_tail ? (x < 0 ? -edge : edge) : x, rate, value, slope);
    if (in_tail) {
#pragma unroll
        for (int j = 0; j < SIZE; j++) slope[j] = 0;
    } else if (smoothing > 0 && fabs(x) >= edge - smoothing) {
        // share * series(x) + (1 - share) * series(edge), where the share falls in a line
        const real sign = x < 0 ? -1 : 1, share = (reach - fabs(x)) / (2 * smoothing);
        real tail[SIZE], unused[SIZE];
        waves(sign * edge, rate, tail, unused);
#pragma unroll
        for (int j = 0; j < SIZE; j++) {
            slope[j] = share * slope[j] - sign * (value[j] - tail[j]) / (2 * smoothing);
            value[j] = share * value[j] + (1 - share) * tail[j];
        }
    }
}

#include "activation.cuh"
