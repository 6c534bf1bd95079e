// Kernels use no header, shared memory or intrinsic, so the same source compiles for the host too.

typedef long long Index;

// CUDA's codes for data types.
enum { FP32 = 0, FP64 = 1, FP16 = 2, BF16 = 14 };

template <class To, class From> __device__ To same_bits(From value) {
    union { From from; To to; } both;
    both.from = value;
    return both.to;
}

// This thread's item in a rectangle, with i running fastest. False for a thread that has none.
__device__ bool take_item(Index rows, Index columns, Index& i, Index& j) {
    Index item = (Index)blockIdx.x * blockDim.x + threadIdx.x;
    j = item / rows;
    i = item - j * rows;
    return j < columns;
}

__device__ void store(void* array, Index type, Index at, double value) {
    if (type == FP64) ((double*)array)[at] = value;
    else ((float*)array)[at] = (float)value;
}

