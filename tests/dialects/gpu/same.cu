#ifdef __HIP__
#include <hip/hip_runtime.h>
#else
#include <cuda_runtime.h>
#endif

#define KERNEL __global__
#define GLOBAL
#define SHARED __shared__
#define CONSTANT __constant__
#define ID(number, letter) blockIdx.letter * blockDim.letter + threadIdx.letter
#define LOCAL_ID threadIdx.x
#define ITEMS (blockDim.x * gridDim.x)
#define BARRIER __syncthreads()
#define ATOMIC_ADD atomicAdd
#include "kernels.h"
