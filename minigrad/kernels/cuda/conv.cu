// Convolution's two copies. Images are (height, width, N, C), and columns (windows down, windows across, N,
// taps down, taps across, C). C is last in both, so neighbouring threads touch neighbouring numbers.
// A launch covers the rows of windows from `first` on.

#define SLIDES                                                                                              \
    int64 height, int64 taps_down, int64 stride_down, int64 padding_down, int64 dilation_down, int64 width, \
    int64 taps_across, int64 stride_across, int64 padding_across, int64 dilation_across

// One thread for each channel of a patch. Dividing in 64 bits costs more than the copy, so it is done once for all taps.
extern "C" __global__ void im2col(int64 threads, const real* images, SLIDES, int64 batch, int64 channels,
                                  int64 across, int64 first, real* columns) {
    const int64 i = thread_number();
    if (i >= threads) return;
    const int64 channel = i % channels, patch = i / channels, image = patch % batch, window = patch / batch;
    const int64 top = (first + window / across) * stride_down - padding_down;
    const int64 left = window % across * stride_across - padding_across;
    real* out = columns + patch * taps_down * taps_across * channels + channel;
    for (int64 a = 0; a < taps_down; a++) {
        for (int64 b = 0; b < taps_across; b++, out += channels) {
            const int64 row = top + a * dilation_down, column = left + b * dilation_across;
            const bool inside = 0 <= row && row < height && 0 <= column && column < width;
            *out = inside ? images[((row * width + column) * batch + image) * channels + channel] : 0;
        }
    }
}

// Which of `count` windows from `first` on starts at this place of the padded image, or -1.
__device__ inline int64 window_at(int64 place, int64 stride, int64 first, int64 count) {
    const int64 steps = stride == 1 ? place : place / stride, window = steps - first;
    return place == steps * stride && 0 <= window && window < count ? window : -1;
}

// One thread for each element of the images. It collects from the taps that read it, so nothing needs an
// atomic add. A launch for later rows adds to what the earlier ones left.
extern "C" __global__ void col2im(int64 threads, const real* columns, SLIDES, int64 batch, int64 channels,
                                  int64 across, int64 first, int64 down, real* images) {
    const int64 i = thread_number();
    if (i >= threads) return;
    const int64 channel = i % channels, image = i / channels % batch, pixel = i / (channels * batch);
    real total = first ? images[i] : 0;
    for (int64 a = 0; a < taps_down; a++) {
        const int64 row = window_at(pixel / width + padding_down - a * dilation_down, stride_down, first, down);
        for (int64 b = 0; row >= 0 && b < taps_across; b++) {
            const int64 place = pixel % width + padding_across - b * dilation_across;
            const int64 column = window_at(place, stride_across, 0, across);
            const int64 patch = (row * across + column) * batch + image;
            if (column >= 0) total += columns[((patch * taps_down + a) * taps_across + b) * channels + channel];
        }
    }
    images[i] = total;
}
