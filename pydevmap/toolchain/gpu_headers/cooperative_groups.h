#pragma once
#pragma clang system_header
#include <pydevmap/gpu.h>

namespace cooperative_groups {
struct thread_block {
  __device__ void sync() const { __syncthreads(); }
  __device__ dim3 group_index() const { return blockIdx; }
  __device__ dim3 thread_index() const { return threadIdx; }
  __device__ unsigned size() const { return blockDim.x * blockDim.y * blockDim.z; }
  __device__ unsigned thread_rank() const {
    return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  }
};
template <unsigned N> struct thread_block_tile {
  __device__ void sync() const { __syncwarp(); }
  __device__ static constexpr unsigned size() { return N; }
  __device__ unsigned thread_rank() const { return thread_block().thread_rank() % N; }
  template <class T> __device__ T shfl(T v, int lane) const { return __shfl_sync(~0u, v, lane); }
  template <class T> __device__ T shfl_up(T v, int by) const { return __shfl_up_sync(~0u, v, by); }
  template <class T> __device__ T shfl_down(T v, int by) const {
    return __shfl_down_sync(~0u, v, by);
  }
  template <class T> __device__ T shfl_xor(T v, int by) const { return __shfl_xor_sync(~0u, v, by); }
  __device__ unsigned meta_group_rank() const { return thread_block().thread_rank() / N; }
  __device__ unsigned meta_group_size() const { return thread_block().size() / N; }
};
__device__ inline thread_block this_thread_block() { return {}; }
template <unsigned N> __device__ thread_block_tile<N> tiled_partition(thread_block) { return {}; }
template <class Group> __device__ void sync(const Group &group) { group.sync(); }

template <class T> struct plus {
  __device__ T operator()(T a, T b) const { return a + b; }
};
template <class T> struct less {
  __device__ T operator()(T a, T b) const { return b < a ? b : a; }
};
template <class T> struct greater {
  __device__ T operator()(T a, T b) const { return a < b ? b : a; }
};
template <unsigned N, class T, class F> __device__ T reduce(thread_block_tile<N> tile, T v, F f) {
  for (int by = N / 2; by; by /= 2)
    v = f(v, tile.shfl_xor(v, by));
  return v;
}
} // namespace cooperative_groups
