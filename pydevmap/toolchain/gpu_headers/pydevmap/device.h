// What kernels call. A function with no body has a name that the CUDA dialect knows.
#pragma clang system_header

#define PYDEVMAP_PLACE(name, query)                                                                \
  struct __pydevmap_##name {                                                                       \
    __declspec(property(get = __x)) unsigned x;                                                    \
    __declspec(property(get = __y)) unsigned y;                                                    \
    __declspec(property(get = __z)) unsigned z;                                                    \
    __device__ static unsigned __x() { return query(0); }                                          \
    __device__ static unsigned __y() { return query(1); }                                          \
    __device__ static unsigned __z() { return query(2); }                                          \
    __device__ operator dim3() const { return {x, y, z}; }                                         \
    __device__ operator uint3() const { return {x, y, z}; }                                        \
  };                                                                                               \
  extern const __device__ __attribute__((weak)) __pydevmap_##name name;

extern "C" {
__device__ size_t __ockl_get_local_id(unsigned), __ockl_get_group_id(unsigned);
__device__ size_t __ockl_get_local_size(unsigned), __ockl_get_num_groups(unsigned);
__device__ int printf(const char *, ...);
__device__ __attribute__((noreturn)) void __assert_fail(const char *, const char *, unsigned,
                                                        const char *);
}
PYDEVMAP_PLACE(threadIdx, __ockl_get_local_id)
PYDEVMAP_PLACE(blockIdx, __ockl_get_group_id)
PYDEVMAP_PLACE(blockDim, __ockl_get_local_size)
PYDEVMAP_PLACE(gridDim, __ockl_get_num_groups)

#ifdef __HIP__
static constexpr int warpSize = 64;
#define hipThreadIdx_x threadIdx.x
#define hipThreadIdx_y threadIdx.y
#define hipThreadIdx_z threadIdx.z
#define hipBlockIdx_x blockIdx.x
#define hipBlockIdx_y blockIdx.y
#define hipBlockIdx_z blockIdx.z
#define hipBlockDim_x blockDim.x
#define hipBlockDim_y blockDim.y
#define hipBlockDim_z blockDim.z
#define hipGridDim_x gridDim.x
#define hipGridDim_y gridDim.y
#define hipGridDim_z gridDim.z
#define HIP_DYNAMIC_SHARED(T, name) extern __shared__ T name[];

// The CUDA side gets these from clang's headers.
#define PYDEVMAP_KNOWN_AS(symbol, ...) __device__ __VA_ARGS__ __asm__("__nv_" #symbol);
PYDEVMAP_KNOWN_AS(barrier, void __syncthreads())
PYDEVMAP_KNOWN_AS(barrier0.and, int __syncthreads_and(int))
PYDEVMAP_KNOWN_AS(barrier0.or, int __syncthreads_or(int))
PYDEVMAP_KNOWN_AS(barrier0.popc, int __syncthreads_count(int))
PYDEVMAP_KNOWN_AS(bar.warp.sync, void __syncwarp())
PYDEVMAP_KNOWN_AS(membar.gl, void __threadfence())
PYDEVMAP_KNOWN_AS(membar.cta, void __threadfence_block())
PYDEVMAP_KNOWN_AS(membar.sys, void __threadfence_system())
PYDEVMAP_KNOWN_AS(vote.all, int __all(int))
PYDEVMAP_KNOWN_AS(vote.any, int __any(int))
PYDEVMAP_KNOWN_AS(vote.ballot, unsigned long long __ballot(int))
PYDEVMAP_KNOWN_AS(lane_u32, unsigned __lane_id())
PYDEVMAP_KNOWN_AS(popc, unsigned __popc(unsigned))
PYDEVMAP_KNOWN_AS(popcll, unsigned __popcll(unsigned long long))
PYDEVMAP_KNOWN_AS(clz, int __clz(int))
PYDEVMAP_KNOWN_AS(clzll, int __clzll(long long))
PYDEVMAP_KNOWN_AS(ffs, int __ffs(int))
PYDEVMAP_KNOWN_AS(ffsll, int __ffsll(long long))
PYDEVMAP_KNOWN_AS(brev, unsigned __brev(unsigned))
PYDEVMAP_KNOWN_AS(mul24, int __mul24(int, int))
PYDEVMAP_KNOWN_AS(umul24, unsigned __umul24(unsigned, unsigned))
PYDEVMAP_KNOWN_AS(mulhi, int __mulhi(int, int))
PYDEVMAP_KNOWN_AS(umulhi, unsigned __umulhi(unsigned, unsigned))
PYDEVMAP_KNOWN_AS(float_as_int, int __float_as_int(float))
PYDEVMAP_KNOWN_AS(float_as_uint, unsigned __float_as_uint(float))
PYDEVMAP_KNOWN_AS(int_as_float, float __int_as_float(int))
PYDEVMAP_KNOWN_AS(uint_as_float, float __uint_as_float(unsigned))
PYDEVMAP_KNOWN_AS(double_as_longlong, long long __double_as_longlong(double))
PYDEVMAP_KNOWN_AS(longlong_as_double, double __longlong_as_double(long long))
PYDEVMAP_KNOWN_AS(brevll, unsigned long long __brevll(unsigned long long))
PYDEVMAP_KNOWN_AS(byte_perm, unsigned __byte_perm(unsigned, unsigned, unsigned))
PYDEVMAP_KNOWN_AS(umul64hi, unsigned long long __umul64hi(unsigned long long, unsigned long long))
PYDEVMAP_KNOWN_AS(float2int_rn, int __float2int_rn(float))
PYDEVMAP_KNOWN_AS(float2int_rd, int __float2int_rd(float))
PYDEVMAP_KNOWN_AS(float2int_rz, int __float2int_rz(float))
PYDEVMAP_KNOWN_AS(int2float_rn, float __int2float_rn(int))
PYDEVMAP_KNOWN_AS(double2hiint, int __double2hiint(double))
PYDEVMAP_KNOWN_AS(double2loint, int __double2loint(double))
PYDEVMAP_KNOWN_AS(hiloint2double, double __hiloint2double(int, int))
PYDEVMAP_KNOWN_AS(read.ptx.sreg.clock, clock_t clock())
PYDEVMAP_KNOWN_AS(read.ptx.sreg.clock64, long long clock64())
PYDEVMAP_KNOWN_AS(shfl.i32, int __pydevmap_shuffle(int, int))
PYDEVMAP_KNOWN_AS(shfl.u32, unsigned __pydevmap_shuffle(unsigned, int))
PYDEVMAP_KNOWN_AS(shfl.l64, long __pydevmap_shuffle(long, int))
PYDEVMAP_KNOWN_AS(shfl.ul64, unsigned long __pydevmap_shuffle(unsigned long, int))
PYDEVMAP_KNOWN_AS(shfl.i64, long long __pydevmap_shuffle(long long, int))
PYDEVMAP_KNOWN_AS(shfl.u64, unsigned long long __pydevmap_shuffle(unsigned long long, int))
PYDEVMAP_KNOWN_AS(shfl.f32, float __pydevmap_shuffle(float, int))
PYDEVMAP_KNOWN_AS(shfl.f64, double __pydevmap_shuffle(double, int))
#define PYDEVMAP_SHUFFLE(name)                                                                     \
  template <class T> __device__ T name(T value, int lane, int = 0) {                               \
    return __pydevmap_shuffle(value, lane);                                                        \
  }                                                                                                \
  template <class T> __device__ T name##_sync(uint64_t, T value, int lane, int = 0) {              \
    return __pydevmap_shuffle(value, lane);                                                        \
  }
PYDEVMAP_SHUFFLE(__shfl)
PYDEVMAP_SHUFFLE(__shfl_up)
PYDEVMAP_SHUFFLE(__shfl_down)
PYDEVMAP_SHUFFLE(__shfl_xor)
template <class T> __device__ T __ldg(const T *at) { return *at; }
__device__ inline void *memcpy(void *to, const void *from, size_t bytes) {
  return __builtin_memcpy(to, from, bytes);
}
__device__ inline void *memset(void *to, int byte, size_t bytes) {
  return __builtin_memset(to, byte, bytes);
}

#else
static constexpr int warpSize = 32;
extern "C" __device__ void *malloc(size_t);
extern "C" __device__ void free(void *);
#include <__clang_cuda_libdevice_declares.h>

#include <__clang_cuda_device_functions.h>
#include <__clang_cuda_math.h>

#include <__clang_cuda_cmath.h>
#include <__clang_cuda_complex_builtins.h>
#pragma push_macro("CUDA_VERSION")
#pragma push_macro("__CUDA_ARCH__")
// Past these versions, the header needs files of the toolkit.
#undef CUDA_VERSION
#undef __CUDA_ARCH__
#define CUDA_VERSION 10000
#define __CUDA_ARCH__ 600
#include <__clang_cuda_intrinsics.h>
#pragma pop_macro("__CUDA_ARCH__")
#pragma pop_macro("CUDA_VERSION")
// Clang declares these overloads, and leaves their bodies to the toolkit.
#define PYDEVMAP_UNARY(name) \
  static __device__ inline decltype(name##f(0)) name(float x) { return name##f(x); }
#define PYDEVMAP_BINARY(name) \
  static __device__ inline float name(float x, float y) { return name##f(x, y); }
PYDEVMAP_UNARY(rsqrt) PYDEVMAP_UNARY(rcbrt) PYDEVMAP_UNARY(exp2) PYDEVMAP_UNARY(exp10)
PYDEVMAP_UNARY(expm1) PYDEVMAP_UNARY(log2) PYDEVMAP_UNARY(log1p) PYDEVMAP_UNARY(logb)
PYDEVMAP_UNARY(ilogb) PYDEVMAP_UNARY(acosh) PYDEVMAP_UNARY(asinh) PYDEVMAP_UNARY(atanh)
PYDEVMAP_UNARY(sinpi) PYDEVMAP_UNARY(cospi) PYDEVMAP_UNARY(cbrt) PYDEVMAP_UNARY(erf)
PYDEVMAP_UNARY(erfc) PYDEVMAP_UNARY(erfinv) PYDEVMAP_UNARY(normcdf) PYDEVMAP_UNARY(lgamma)
PYDEVMAP_UNARY(tgamma) PYDEVMAP_UNARY(round) PYDEVMAP_UNARY(lround) PYDEVMAP_UNARY(llround)
PYDEVMAP_UNARY(trunc) PYDEVMAP_UNARY(rint) PYDEVMAP_UNARY(lrint) PYDEVMAP_UNARY(llrint)
PYDEVMAP_UNARY(nearbyint)
PYDEVMAP_BINARY(hypot) PYDEVMAP_BINARY(copysign) PYDEVMAP_BINARY(nextafter)
PYDEVMAP_BINARY(remainder) PYDEVMAP_BINARY(fdim) PYDEVMAP_BINARY(fmax) PYDEVMAP_BINARY(fmin)
static __device__ inline float fma(float x, float y, float z) { return fmaf(x, y, z); }
static __device__ inline float scalbn(float x, int n) { return scalbnf(x, n); }
__device__ inline void sincos(float x, float *s, float *c) { sincosf(x, s, c); }
#endif

#include "extremes.h"

// Every atomic update costs the same to a model. A program's own overload wins over a template.
#define PYDEVMAP_ATOMIC_AS(name)                                                                   \
  template <class T> __device__ T name(T *at, typename std::remove_cv<T>::type value) {            \
    return __atomic_fetch_add(at, value, __ATOMIC_RELAXED);                                        \
  }
#define PYDEVMAP_ATOMIC(name)                                                                      \
  PYDEVMAP_ATOMIC_AS(name) PYDEVMAP_ATOMIC_AS(name##_block) PYDEVMAP_ATOMIC_AS(name##_system)
PYDEVMAP_ATOMIC(atomicAdd)
PYDEVMAP_ATOMIC(atomicSub)
PYDEVMAP_ATOMIC(atomicExch)
PYDEVMAP_ATOMIC(atomicMin)
PYDEVMAP_ATOMIC(atomicMax)
PYDEVMAP_ATOMIC(atomicInc)
PYDEVMAP_ATOMIC(atomicDec)
PYDEVMAP_ATOMIC(atomicAnd)
PYDEVMAP_ATOMIC(atomicOr)
PYDEVMAP_ATOMIC(atomicXor)
PYDEVMAP_ATOMIC_AS(unsafeAtomicAdd)
#define PYDEVMAP_SWAP(name)                                                                        \
  template <class T, class Old, class New> __device__ T name(T *at, Old old, New value) {          \
    return __sync_val_compare_and_swap(at, T(old), T(value));                                      \
  }
PYDEVMAP_SWAP(atomicCAS) PYDEVMAP_SWAP(atomicCAS_block) PYDEVMAP_SWAP(atomicCAS_system)

typedef unsigned long long cudaTextureObject_t, hipTextureObject_t;
typedef float __pydevmap_texel __attribute__((ext_vector_type(4)));
extern "C" __device__ __pydevmap_texel __ockl_image_sample(unsigned long long, float, float, float);
#define PYDEVMAP_TEXTURE(name)                                                                     \
  template <class T> __device__ T name(cudaTextureObject_t texture, float x, float y = 0,          \
                                       float z = 0) {                                              \
    auto texel = __ockl_image_sample(texture, x, y, z);                                            \
    T result;                                                                                      \
    __builtin_memcpy(&result, &texel, sizeof result);                                              \
    return result;                                                                                 \
  }
PYDEVMAP_TEXTURE(tex1D)
PYDEVMAP_TEXTURE(tex1Dfetch)
PYDEVMAP_TEXTURE(tex2D)
PYDEVMAP_TEXTURE(tex2DLayered)
PYDEVMAP_TEXTURE(tex3D)
PYDEVMAP_TEXTURE(texCubemap)
