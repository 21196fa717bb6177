#include <assert.h>
#include <cooperative_groups.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>
#include <hip/hip_runtime.h>
#include <stdio.h>

template <class T, int Block> __global__ void __launch_bounds__(Block) reduce(const T *in, T *out) {
  extern __shared__ unsigned char memory[];
  T *part = reinterpret_cast<T *>(memory);
  part[threadIdx.x] = __ldg(&in[Block * blockIdx.x + threadIdx.x]);
  cooperative_groups::this_thread_block().sync();
  T sum = part[threadIdx.x ^ 32];
  for (int step = warpSize / 2; step; step /= 2)
    sum += __shfl_down_sync(~0u, sum, step);
  atomicAdd(out, sum);
}

__global__ void scale(float4 *v, cudaTextureObject_t image) {
  assert(v);
  float shade = tex2D<float>(image, threadIdx.x, blockIdx.x);
  v[threadIdx.x] = make_float4(__expf(shade), rsqrtf(shade), normcdff(shade), __popc(blockIdx.y));
}

__global__ void scale(half *v, unsigned *most) {
  v[threadIdx.x] = __float2half(2 * __half2float(v[threadIdx.x]));
  if (atomicCAS(most, 0, max(__float_as_uint(v[0]), blockIdx.x)))
    printf("%d\n", threadIdx.x);
  __threadfence();
}

int main() {
  float *x;
  double *y;
  cudaStream_t stream;
  cudaDeviceProp device;
  cudaGetDeviceProperties(&device, 0);
  cudaStreamCreate(&stream);
  if (cudaError_t error = cudaMalloc(&x, 4096))
    puts(cudaGetErrorString(error));
  hipMalloc((void **)&y, 4096);
  reduce<float, 256><<<dim3(min(4, device.multiProcessorCount)), 256, 1024, stream>>>(x, x);
  hipLaunchKernelGGL(HIP_KERNEL_NAME(reduce<double, 64>), 4, 64, 512, 0, y, y);
  cudaMemcpy(x, y, 4, cudaMemcpyDeviceToDevice);
  return cudaDeviceSynchronize() != cudaSuccess;
}
