// Goes before every kernel file. REAL is float or double.

typedef REAL real;
typedef long long int64;

// Threads start in whole blocks, so every kernel first sends home those that are too many.
__device__ inline int64 thread_number() { return (int64)blockIdx.x * blockDim.x + threadIdx.x; }

// Unlike fmin and fmax, this keeps a NaN.
__device__ inline real clip(real x, real low, real high) { return x > high || low > high ? high : x < low ? low : x; }

// The chain rule, as in core/tensor.py: a gradient of 0 stays 0, whatever the slope.
__device__ inline real chain(real grad, real slope) { return grad == 0 ? 0 : grad * slope; }

