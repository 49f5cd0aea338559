// Element i's random bits are the i-th output of SplitMix64 (Steele, Lea and Flood), which needs no state
// but a seed. A CuPy generator would set up a state for each of its threads at every step.
extern "C" __global__ void keep_or_drop(int64 threads, real* mask, int64 seed, int64 threshold) {
    const int64 i = thread_number();
    if (i >= threads) return;
    unsigned long long bits = seed + (i + 1) * 0x9E3779B97F4A7C15ULL;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL;
    mask[i] = (int64)(bits >> 48) >= threshold;
}
