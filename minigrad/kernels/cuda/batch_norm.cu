// Batch norm on x (rows, channels). kernels/batch_norm.py derives the gradient.

// The threads are a multiple of the channels, so one that steps by their number stays with its channel.
// It leaves its parts of two means in sums (2, threads): that of a, and that of a * (x - centre).
// With a = x - centre, those give the mean and the variance. With a = grad, they give backward's two terms.
extern "C" __global__ void channel_means(int64 threads, const real* x, const real* centre, const real* grad,
                                         int64 of_grad, int64 channels, int64 count, real* sums) {
    const int64 thread = thread_number();
    if (thread >= threads) return;
    real first = 0, second = 0;
    for (int64 i = thread; i < count; i += threads) {
        const real centred = x[i] - centre[thread % channels], a = of_grad ? grad[i] : centred;
        first += a;
        second += chain(a, centred);
    }
    sums[thread] = first / (count / channels);
    sums[threads + thread] = second / (count / channels);
}

// One thread for each element.
extern "C" __global__ void normalize(int64 threads, const real* x, const real* mean, const real* variance,
                                     const real* weight, real eps, int64 channels, const real* bias, real* y) {
    const int64 i = thread_number(), c = i % channels;
    if (i < threads) y[i] = (x[i] - mean[c]) * weight[c] / sqrt(variance[c] + eps) + bias[c];
}

// One thread for each element. The first of each channel also writes the gradients of its weight and bias.
extern "C" __global__ void normalize_backward(int64 threads, const real* x, const real* mean,
                                              const real* variance, const real* weight, real eps,
                                              int64 channels, const real* grad, const real* means,
                                              int64 training, real* dx, real* dweight, real* dbias) {
    const int64 i = thread_number(), c = i % channels;
    if (i >= threads) return;
    const real inverse = 1 / sqrt(variance[c] + eps), shift = means[c], tilt = means[channels + c] * inverse;
    const real through_moments = training ? shift + (x[i] - mean[c]) * inverse * tilt : 0;
    dx[i] = weight[c] * inverse * (grad[i] - through_moments);
    if (i < channels) {
        dweight[c] = tilt * (threads / channels);
        dbias[c] = shift * (threads / channels);
    }
}
