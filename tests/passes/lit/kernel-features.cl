// Every target gives the same reading, and a kernel is listed once.
// RUN: %emit --target=spir64 %s | %print | FileCheck %s
// RUN: %emit --target=nvptx64-nvidia-nvcl -nogpulib -O2 %s | %print | FileCheck %s
// RUN: %emit --target=amdgcn-amd-amdhsa -nogpulib -O2 %s | %print | FileCheck %s
// RUN: %emit --target=x86_64-linux-gnu -O2 -g %s | %print | FileCheck %s

static float scaled(float x, constant float *by) { return sqrt(x) * *by; }

// CHECK-LABEL: device kernel-features.cl:tile#0
// CHECK-NOT: doubt
// CHECK: bytes_coalesced = 8
// CHECK: bytes_strided = 400
// CHECK: coalesced = 2
// CHECK: loads_constant = 1
// CHECK: localmem = 2
// CHECK: mem = 3
// CHECK: trip_count_max = 100
// CHECK: work_barrier = 1
// CHECK: work_math = 100
// CHECK-NOT: device
kernel void tile(global const float *in, global float *out, constant float *by) {
  local float shared[64];
  int i = get_global_id(0);
  shared[get_local_id(0)] = in[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = shared[0];
  for (int j = 0; j < 100; j++)
    sum += scaled(in[i * 1024 + j + 7], by);
  out[i] = sum;
}
