// Ids name the source function, whatever clang outlines in between.
// RUN: %emit -fopenmp %s | %print | FileCheck %s

namespace image {
template <typename T> void fill(T *p) {
#pragma omp parallel for
  for (int i = 0; i < 8; i++)
    p[i] = 0;
}
} // namespace image

// CHECK-DAG: threads names.cpp:nested#0
// CHECK-DAG: doubt: it contains a nested parallel region
// CHECK-DAG: threads names.cpp:nested#1
// CHECK-DAG: threads names.cpp:nested#2
// CHECK-DAG: threads names.cpp:image::fill<float>#0
void nested(float *p) {
#pragma omp parallel
  {
#pragma omp parallel for
    for (int i = 0; i < 8; i++)
      p[i] = 0;
  }
#pragma omp task
#pragma omp parallel for
  for (int i = 0; i < 8; i++)
    p[i] = 1;
  image::fill(p);
}

// CHECK-DAG: threads names.cpp:tagged#0
[[gnu::abi_tag("cxx11")]] void tagged(int *out) {
#pragma omp parallel for
  for (int i = 0; i < 8; i++)
    out[i] = i;
}
