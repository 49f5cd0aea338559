// One thread for each element of x (rows, inputs). An infinity or a NaN becomes 0 if its row of
// grad (rows, outputs) is all 0. This is `spared` of core/tensor.py, in one launch.
extern "C" __global__ void spare_rows(int64 threads, const real* x, const real* grad, int64 inputs,
                                      int64 outputs, real* out) {
    const int64 i = thread_number();
    if (i >= threads) return;
    bool kept = x[i] - x[i] == 0;  // it is finite
    for (int64 j = 0; !kept && j < outputs; j++) kept = grad[i / inputs * outputs + j] != 0;
    out[i] = kept ? x[i] : 0;
}
