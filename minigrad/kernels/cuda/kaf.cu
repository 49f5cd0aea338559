// The Gaussian basis, for the kernels of activation.cuh.

// The settings are gamma, a distance at which every Gaussian is 0, and the dictionary.
__device__ inline void basis(real x, const real* settings, real* value, real* slope) {
    const real gamma = settings[0], far = settings[1];
#pragma unroll
    for (int j = 0; j < SIZE; j++) {
        const real distance = clip(x - settings[2 + j], -far, far);  // or the slope would be infinity * 0
        value[j] = exp(-gamma * distance * distance);
        slope[j] = -2 * gamma * distance * value[j];
    }
}

#include "activation.cuh"
