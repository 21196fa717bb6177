// The short vector types and dim3.
#pragma clang system_header

#ifdef __HIP__
// Only HIP has arithmetic on them. These are templates, so that a program's own operators win.
#define PYDEVMAP_OPERATOR(op)                                                                      \
  template <class V, class T = typename V::__element>                                              \
  __host__ __device__ V operator op(V a, V b) {                                                    \
    return V::__each(a, b, [](T x, T y) -> T { return x op y; });                                  \
  }                                                                                                \
  template <class V> __host__ __device__ V operator op(V a, typename V::__element b) {             \
    return a op V::__all(b);                                                                       \
  }                                                                                                \
  template <class V> __host__ __device__ V operator op(typename V::__element a, V b) {             \
    return V::__all(a) op b;                                                                       \
  }                                                                                                \
  template <class V, class B, class = typename V::__element>                                       \
  __host__ __device__ V &operator op##=(V &a, B b) { return a = a op b; }
PYDEVMAP_OPERATOR(+) PYDEVMAP_OPERATOR(-) PYDEVMAP_OPERATOR(*) PYDEVMAP_OPERATOR(/)
PYDEVMAP_OPERATOR(&) PYDEVMAP_OPERATOR(|) PYDEVMAP_OPERATOR(^)
template <class V, class T = typename V::__element> __host__ __device__ V operator-(V a) {
  return T() - a;
}
#define PYDEVMAP_EACH1 f(a.x, b.x)
#define PYDEVMAP_EACH2 PYDEVMAP_EACH1, f(a.y, b.y)
#define PYDEVMAP_EACH3 PYDEVMAP_EACH2, f(a.z, b.z)
#define PYDEVMAP_EACH4 PYDEVMAP_EACH3, f(a.w, b.w)
#define PYDEVMAP_ARITHMETIC(V, n, T, ...)                                                          \
  typedef T __element;                                                                             \
  __host__ __device__ static V __all(T s) { return {__VA_ARGS__}; }                                \
  template <class F> __host__ __device__ static V __each(V a, V b, F f) {                          \
    return {PYDEVMAP_EACH##n};                                                                     \
  }
#else
#define PYDEVMAP_ARITHMETIC(...)
#endif

#define PYDEVMAP_VECTORS(V, T)                                                                     \
  struct V##1 { T x; PYDEVMAP_ARITHMETIC(V##1, 1, T, s) };                                         \
  struct __align__(2 * sizeof(T)) V##2 { T x, y; PYDEVMAP_ARITHMETIC(V##2, 2, T, s, s) };          \
  struct V##3 { T x, y, z; PYDEVMAP_ARITHMETIC(V##3, 3, T, s, s, s) };                             \
  struct __align__(sizeof(T) > 4 ? 16 : 4 * sizeof(T)) V##4 {                                      \
    T x, y, z, w;                                                                                  \
    PYDEVMAP_ARITHMETIC(V##4, 4, T, s, s, s, s)                                                    \
  };                                                                                               \
  __host__ __device__ inline V##1 make_##V##1(T x) { return {x}; }                                 \
  __host__ __device__ inline V##2 make_##V##2(T x, T y) { return {x, y}; }                         \
  __host__ __device__ inline V##3 make_##V##3(T x, T y, T z) { return {x, y, z}; }                 \
  __host__ __device__ inline V##4 make_##V##4(T x, T y, T z, T w) { return {x, y, z, w}; }

PYDEVMAP_VECTORS(char, signed char)
PYDEVMAP_VECTORS(uchar, unsigned char)
PYDEVMAP_VECTORS(short, short)
PYDEVMAP_VECTORS(ushort, unsigned short)
PYDEVMAP_VECTORS(int, int)
PYDEVMAP_VECTORS(uint, unsigned)
PYDEVMAP_VECTORS(long, long)
PYDEVMAP_VECTORS(ulong, unsigned long)
PYDEVMAP_VECTORS(longlong, long long)
PYDEVMAP_VECTORS(ulonglong, unsigned long long)
PYDEVMAP_VECTORS(float, float)
PYDEVMAP_VECTORS(double, double)

struct dim3 {
  unsigned x, y, z;
  __host__ __device__ constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1)
      : x(x), y(y), z(z) {}
  __host__ __device__ constexpr dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
  __host__ __device__ constexpr operator uint3() const { return {x, y, z}; }
};
