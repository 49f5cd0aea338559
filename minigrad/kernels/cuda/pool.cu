// Max-pooling on images (height, width, depth), where the depth is N * C. A winner is kept as the
// number of its pixel.

// One thread for each window. The first of a tie wins, a NaN beats all, and padding is never looked at.
extern "C" __global__ void find_winners(int64 threads, const real* images, int64 height, int64 width,
                                        int64 depth, int64 windows_across, int64 kernel_down,
                                        int64 kernel_across, int64 stride_down, int64 stride_across,
                                        int64 padding_down, int64 padding_across, real* maxima,
                                        int* winners) {
    const int64 i = thread_number(), deep = i % depth, window = i / depth;
    if (i >= threads) return;
    const int64 top = window / windows_across * stride_down - padding_down;
    const int64 left = window % windows_across * stride_across - padding_across;
    real best = 0;
    int winner = -1;
    for (int64 row = top < 0 ? 0 : top; row < top + kernel_down && row < height; row++) {
        for (int64 column = left < 0 ? 0 : left; column < left + kernel_across && column < width; column++) {
            const real seen = images[(row * width + column) * depth + deep];
            if (winner < 0 || seen > best || seen != seen) {
                best = seen;
                winner = (int)(row * width + column);
            }
        }
    }
    maxima[i] = best;
    winners[i] = winner;
}

// The first window that reaches as far as this pixel of the padded image.
__device__ inline int64 first_window(int64 pixel, int64 kernel, int64 stride) {
    return pixel < kernel ? 0 : (pixel - kernel) / stride + 1;
}

// One thread for each pixel. It collects from the windows that it won, so nothing needs an atomic add.
extern "C" __global__ void scatter_winners(int64 threads, const real* values, const int* winners, int64 width,
                                           int64 depth, int64 windows_down, int64 windows_across,
                                           int64 kernel_down, int64 kernel_across, int64 stride_down,
                                           int64 stride_across, int64 padding_down, int64 padding_across,
                                           real* out) {
    const int64 i = thread_number(), deep = i % depth, pixel = i / depth;
    if (i >= threads) return;
    const int64 row = pixel / width + padding_down, column = pixel % width + padding_across;
    real total = 0;
    for (int64 down = first_window(row, kernel_down, stride_down);
         down < windows_down && down * stride_down <= row; down++) {
        for (int64 across = first_window(column, kernel_across, stride_across);
             across < windows_across && across * stride_across <= column; across++) {
            const int64 window = (down * windows_across + across) * depth + deep;
            if (winners[window] == pixel) total += values[window];
        }
    }
    out[i] = total;
}
