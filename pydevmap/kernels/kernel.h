/* What the bundled kernels share. Each defines setup(), kernel() and
   checksum(), works on about BYTES bytes, and has one parallel region.

   A checksum depends neither on the thread count nor on fused multiply-adds:
   sums of products stay whole and small, or the product goes through scale(),
   which rounds it first. */
#ifndef PYDEVMAP_KERNEL_H
#define PYDEVMAP_KERNEL_H

#ifndef BYTES
#define BYTES 8192
#endif
#define WORDS (BYTES / 4)

/* Element 0 lies in TCDM bank 0. */
#define ARRAY __attribute__((aligned(64)))

/* scale(x, FRACTION(n)) is x * n / 256: in Q8 fixed point for integers. */
#ifdef FLOAT_DATA
typedef float data;
#define FRACTION(n) ((n) / 256.0f)
static inline data scale(data x, data fraction) { return x * fraction; }
static inline data magnitude(data x) { return __builtin_fabsf(x); }
#else
typedef int data;
#define FRACTION(n) (n)
static inline data scale(data x, data fraction) { return x * fraction >> 8; }
static inline data magnitude(data x) { return x < 0 ? -x : x; }
#endif

/* Declares the constant `name` = floor(sqrt(x)), by Newton's method. */
#define SQUARE_ROOT(name, x)                                                   \
  enum {                                                                       \
    name##_0 = 1 << (33 - __builtin_clz(x)) / 2,                               \
    name##_1 = (name##_0 + (x) / name##_0) / 2,                                \
    name##_2 = (name##_1 + (x) / name##_1) / 2,                                \
    name##_3 = (name##_2 + (x) / name##_2) / 2,                                \
    name##_4 = (name##_3 + (x) / name##_3) / 2,                                \
    name = name##_4 - (name##_4 * name##_4 > (x))                              \
  }

#define FLOOR_LOG2(x) (31 - __builtin_clz(x))

static inline unsigned scramble(unsigned x) {
  x *= 0x9e3779b1u;
  return (x ^ x >> 15) * 0x85ebca6bu >> 12;
}

/* Fills an array with whole numbers from `low` to `low + span - 1`. */
#define FILL(array, low, span)                                                 \
  fill((data *)(array), sizeof(array) / 4, low, span, __LINE__)
static inline void fill(data *array, int count, int low, unsigned span,
                        unsigned seed) {
  for (int i = 0; i < count; i++)
    array[i] = low + (int)(scramble(i + (seed << 16)) % span);
}

#define HASH(object) hash_words(&(object), sizeof(object) / 4)
static inline unsigned hash_words(const void *start, int count) {
  typedef unsigned __attribute__((may_alias)) word;
  unsigned hash = 0;
  for (int i = 0; i < count; i++) {
    /* The shift keeps floats, whose low bits are zero, from cancelling. */
    hash = (hash ^ ((const word *)start)[i]) * 0x01000193u;
    hash ^= hash >> 13;
  }
  return hash;
}

#endif
