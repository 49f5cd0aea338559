// Just enough of CUDA for g++ to run our kernels, one thread after another.
#include <cmath>
#include <string>
#include <type_traits>
#include <utility>

#define __device__
#define __global__
using std::atan, std::cos, std::erfc, std::exp, std::expm1, std::fabs, std::log, std::log1p, std::pow, std::sin;
using std::sqrt, std::tanh;

static struct { unsigned x; } blockIdx, blockDim, threadIdx;

// Like cuLaunchKernel, this takes the address of each argument.
template <class... Types, size_t... I>
void call(void (*kernel)(Types...), void** arguments, std::index_sequence<I...>) {
    kernel(*static_cast<Types*>(arguments[I])...);
}

template <class... Types>
void run_grid(void (*kernel)(Types...), unsigned blocks, unsigned threads, bool backwards, void** arguments) {
    blockDim.x = threads;
    for (unsigned i = 0; i < blocks * threads; i++) {
        const unsigned thread = backwards ? blocks * threads - 1 - i : i;
        blockIdx.x = thread / threads;
        threadIdx.x = thread % threads;
        call(kernel, arguments, std::index_sequence_for<Types...>());
    }
}

// "f4*" for a pointer to floats, "i8" for a long long: NumPy's codes, to hold the caller to.
template <class Type>
std::string code() {
    using Item = std::remove_pointer_t<Type>;
    return (std::is_floating_point_v<Item> ? "f" : "i") + std::to_string(sizeof(Item)) +
           (std::is_pointer_v<Type> ? "* " : " ");
}

template <class... Types>
const char* codes(void (*)(Types...)) {
    static const std::string text = (code<Types>() + ...);
    return text.c_str();
}

#define EXPORT(kernel)                                                                                   \
    extern "C" const char* signature_of_##kernel() { return codes(kernel); }                             \
    extern "C" void launch_##kernel(unsigned blocks, unsigned threads, bool backwards, void** arguments) { \
        run_grid(kernel, blocks, threads, backwards, arguments);                                         \
    }
