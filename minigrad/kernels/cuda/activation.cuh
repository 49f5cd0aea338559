// f(x) = sum of weight[j] * basis[j](scale * x). The file that includes this one defines `basis`, with
// SIZE functions. The basis lives in a thread's registers, and never in memory.
// x is (rows, functions), weights are (SIZE, functions), and scales (functions).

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
        if (wants_dx) {  // in the flat tails and at a NaN, the plain form's clip lets no gradient through
            const real steepness = scale * weighted(slope, weights, function, functions);
            dx[i] = steepness == 0 || x[i] != x[i] ? 0 : chain(g, steepness);
        }
#pragma unroll
        for (int j = 0; j < SIZE; j++) total[j] += chain(g, value[j]);
    }
#pragma unroll
    for (int j = 0; j < SIZE; j++) sums[j * threads + thread] = total[j];
}
