// One thread for each example: its share of the mean cross-entropy, and that share's slope for each logit.
// A label out of range makes both NaN.
extern "C" __global__ void cross_entropy(int64 threads, const real* logits, const int64* labels, int64 classes,
                                         real smoothing, real not_a_number, real* losses, real* slopes) {
    const int64 i = thread_number();
    if (i >= threads) return;
    const real* z = logits + i * classes;
    const real share = 0 <= labels[i] && labels[i] < classes ? (real)1 / threads : not_a_number;
    real largest = z[0], total = 0, loss = 0;
    for (int64 j = 1; j < classes; j++) largest = z[j] > largest ? z[j] : largest;
    if (largest - largest != 0) largest = 0;  // it is infinite, and would turn every score into NaN
    for (int64 j = 0; j < classes; j++) total += exp(z[j] - largest);
    for (int64 j = 0; j < classes; j++) {
        const real score = z[j] - largest - log(total);
        const real target = smoothing / classes + (j == labels[i] ? 1 - smoothing : 0);
        if (target > 0) loss -= target * score;  // a logit of minus infinity may have no part in it
        slopes[i * classes + j] = share * (exp(score) - target);
    }
    losses[i] = share * loss;
}
