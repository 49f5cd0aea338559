// f(x) = sum of weight[j] * basis[j](scale * x), for a basis of SIZE functions: Fourier's if FOURIER
// is 1, and otherwise Gaussians. The basis lives in a thread's registers, and never in memory.
// x is (rows, functions), weights are (SIZE, functions), and scales (functions).

#if FOURIER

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

#else

// The settings are gamma, a distance at which every Gaussian is 0, and the dictionary.
__device__ inline void basis(real x, const real* settings, real* value, real* slope) {
    const real gamma = settings[0], far = settings[1];
#pragma unroll
    for (int j = 0; j < SIZE; j++) {
        const real distance = clip(x - settings[2 + j], -far, far);  // or the slope would be infinity * 0
        value[j] = exp(-gamma * distance * distance);
        slope[j] = -2 * gamma * distance * value[j];
    }
}

#endif

__device__ inline real weighted(const real* terms, const real* weights, int64 function, int64 functions) {
    real total = 0;
#pragma unroll
    for (int j = 0; j < SIZE; j++) total += terms[j] * weights[j * functions + function];
    return total;
}

// One thread for each element.
extern "C" __global__ void activate(int64 threads, const real* x, const real* weights, const real* scales,
                                    const real* settings, int64 functions, real* y) {
    const int64 i = thread_number(), function = i % functions;
    if (i >= threads) return;
    real value[SIZE], slope[SIZE];
    basis(x[i] * scales[function], settings, value, slope);
    y[i] = weighted(value, weights, function, functions);
}

// The threads are a multiple of the functions, so one that steps by their number stays with its
// function. It leaves its part of that function's gradient in sums (SIZE, threads).
extern "C" __global__ void activate_backward(int64 threads, const real* x, const real* weights,
                                             const real* scales, const real* settings, int64 functions,
                                             const real* grad, int64 count, int64 wants_dx, real* dx,
                                             real* sums) {
    const int64 thread = thread_number(), function = thread % functions;
    if (thread >= threads) return;
    const real scale = scales[function];
    real value[SIZE], slope[SIZE], total[SIZE] = {0};
    for (int64 i = thread; i < count; i += threads) {
        const real g = grad[i];
        basis(x[i] * scale, settings, value, slope);
        if (wants_dx) dx[i] = g * scale * weighted(slope, weights, function, functions);
#pragma unroll
        for (int j = 0; j < SIZE; j++) total[j] += g * value[j];
    }
#pragma unroll
    for (int j = 0; j < SIZE; j++) sums[j * threads + thread] = total[j];
}
