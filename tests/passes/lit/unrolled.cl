// Work and traffic stay the same when the optimiser unrolls and hoists.
// RUN: %emit --target=spir64 -O2 %s | %print | FileCheck %s
// RUN: %emit --target=spir64 -O2 %s \
// RUN:   | %opt -S '-passes=sroa,instcombine,loop-rotate,loop-unroll<runtime>,gvn' -unroll-count=4 \
// RUN:   | %print | FileCheck %s

// CHECK: bytes_uniform = {{51[26]}}
// CHECK: work_float_mul = {{12[89]}}
// CHECK: work_growth = 1
kernel void row(global const float *a, global const float *x, global float *y, int n) {
  int i = get_global_id(0);
  float sum = 0;
  for (int j = 0; j < n; j++)
    sum += a[j * n + i] * x[j];
  y[i] = sum;
}
