// The fixed activations. KIND is 0 for ReLU, 1 for SiLU and 2 for GELU. Each is x times a gate.

__device__ inline real gate(real x) {
    return KIND == 1 ? 1 / (1 + exp(-x)) : erfc(-x * (real)0.7071067811865476) / 2;
}

// One thread for each element. ReLU keeps a NaN, and turns minus infinity into 0.
extern "C" __global__ void gated(int64 threads, const real* x, real* y) {
    const int64 i = thread_number();
    if (i < threads) y[i] = KIND == 0 ? (x[i] <= 0 ? 0 : x[i]) : x[i] * gate(x[i]);
}

extern "C" __global__ void gated_backward(int64 threads, const real* x, const real* grad, real* dx) {
    const int64 i = thread_number();
    if (i >= threads) return;
    const real g = gate(x[i]);
    const real slope = KIND == 1 ? g * (1 - g) : exp(-x[i] * x[i] / 2) * (real)0.3989422804014327;
    dx[i] = KIND == 0 ? (x[i] <= 0 ? 0 : grad[i]) : chain(grad[i], g + x[i] * slope);
}
