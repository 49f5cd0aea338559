// The optimisers' updates and max-norm. The plain forms are in minigrad/optim.

// One thread for each element. `decay` joins the gradient, and `shrink` is AdamW's factor on the parameter.
extern "C" __global__ void adam(int64 threads, real* parameter, const real* grad, real* mean, real* mean_square,
                                real decay, real shrink, real beta1, real rest1, real beta2, real rest2,
                                real rate, real correction, real eps) {
    const int64 i = thread_number();
    if (i >= threads) return;
    const real g = decay ? grad[i] + decay * parameter[i] : grad[i];
    mean[i] = beta1 * mean[i] + rest1 * g;
    mean_square[i] = beta2 * mean_square[i] + rest2 * g * g;
    parameter[i] = shrink * parameter[i] - rate * mean[i] / (sqrt(mean_square[i] / correction) + eps);
}

// One thread for each element. Without momentum, there is no velocity to read.
extern "C" __global__ void sgd(int64 threads, real* parameter, const real* grad, real* velocity, real decay,
                               real momentum, int64 nesterov, real rate) {
    const int64 i = thread_number();
    if (i >= threads) return;
    real g = decay ? grad[i] + decay * parameter[i] : grad[i];
    if (momentum) {
        velocity[i] = momentum * velocity[i] + g;
        g = nesterov ? g + momentum * velocity[i] : velocity[i];
    }
    parameter[i] -= rate * g;
}

// One thread for each element: out = a * x + b * y, plus c on the diagonal of a matrix with this many columns.
// Muon is made of this and of matrix products.
extern "C" __global__ void mix(int64 threads, real* out, real a, const real* x, real b, const real* y, real c,
                               int64 columns) {
    const int64 i = thread_number();
    if (i < threads) out[i] = a * x[i] + b * y[i] + (i / columns == i % columns ? c : 0);
}

// A few threads, the lanes, share each row, so that neighbouring threads read neighbouring numbers.
__device__ inline real lane_squares(const real* row, int64 length, int64 lane, int64 lanes) {
    real total = 0;
    for (int64 j = lane; j < length; j += lanes) total += row[j] * row[j];
    return total;
}

extern "C" __global__ void row_squares(int64 threads, const real* rows, int64 length, int64 lanes, real* sums) {
    const int64 i = thread_number();
    if (i < threads) sums[i] = lane_squares(rows + i / lanes * length, length, i % lanes, lanes);
}

// With one lane, a thread has its row to itself, and needs no sums from row_squares.
extern "C" __global__ void limit_rows(int64 threads, real* rows, int64 length, int64 lanes, const real* sums,
                                      real radius) {
    const int64 i = thread_number();
    if (i >= threads) return;
    real* row = rows + i / lanes * length;
    real total = 0;
    if (lanes == 1) total = lane_squares(row, length, 0, 1);
    else for (int64 lane = 0; lane < lanes; lane++) total += sums[i - i % lanes + lane];
    if (sqrt(total) <= radius) return;
    const real factor = radius / sqrt(total);
    for (int64 j = i % lanes; j < length; j += lanes) row[j] *= factor;
}
