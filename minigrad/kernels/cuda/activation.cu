// An activation from its trace. `value` and `gradients` are its steps at one element, in registers.
// x is (rows, functions), and weights are (SIZE, functions). The trace's numbers are arguments too.

#include "steps"

// One thread for each element.
extern "C" __global__ void activate(int64 threads, const real* x, const real* weights, const real* numbers,
                                    int64 functions, real* y) {
    const int64 i = thread_number();
    if (i < threads) y[i] = value(x[i], weights + i % functions, functions, numbers);
}

// The threads are a multiple of the functions, so one that steps by their number stays with its
// function. It leaves its part of that function's gradient in sums (SIZE, threads).
extern "C" __global__ void activate_backward(int64 threads, const real* x, const real* weights,
                                             const real* numbers, int64 functions, const real* grad,
                                             int64 count, real* dx, real* sums) {
    const int64 thread = thread_number();
    if (thread >= threads) return;
    real total[SIZE + 1] = {0};
    for (int64 i = thread; i < count; i += threads)
        dx[i] = gradients(x[i], weights + thread % functions, functions, numbers, grad[i], total);
#pragma unroll
    for (int j = 0; j != SIZE; j++) sums[j * threads + thread] = total[j];
}
