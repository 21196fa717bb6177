// Accesses with cache hints, and surfaces. Where clang has its own, they win over these templates.
#pragma clang system_header

#define PYDEVMAP_LOAD(name) template <class T> __device__ T name(const T *at) { return *at; }
#define PYDEVMAP_STORE(name)                                                                       \
  template <class T, class V> __device__ void name(T *at, V value) { *at = value; }
PYDEVMAP_LOAD(__ldca) PYDEVMAP_LOAD(__ldcg) PYDEVMAP_LOAD(__ldcs) PYDEVMAP_LOAD(__ldlu)
PYDEVMAP_LOAD(__ldcv)
PYDEVMAP_STORE(__stwb) PYDEVMAP_STORE(__stcg) PYDEVMAP_STORE(__stcs) PYDEVMAP_STORE(__stwt)

#ifndef __SURFACE_INDIRECT_FUNCTIONS_H__
typedef unsigned long long cudaSurfaceObject_t, hipSurfaceObject_t;
typedef float __pydevmap_texel __attribute__((ext_vector_type(4)));
extern "C" __device__ void __ockl_image_store(unsigned long long, int, int, __pydevmap_texel);
template <class T>
__device__ void surf2Dwrite(T value, cudaSurfaceObject_t surface, int x, int y, int = 0) {
  __pydevmap_texel texel = {};
  __builtin_memcpy(&texel, &value, sizeof value);
  __ockl_image_store(surface, x, y, texel);
}
#endif
