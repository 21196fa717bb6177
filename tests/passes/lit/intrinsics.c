// An intrinsic of unknown cost is a doubt, and a plain one is not.
// RUN: %emit --target=x86_64-linux-gnu -fopenmp -msse4.2 -O2 %s | %print | FileCheck %s

unsigned a[64];

// CHECK-LABEL: :known#0
// CHECK-NOT: doubt
void known(void) {
#pragma omp parallel for
  for (int i = 0; i < 64; i++)
    a[i] = __builtin_popcount(a[i]) + __builtin_bswap32(a[i]);
}

// CHECK-LABEL: :unknown#0
// CHECK: doubt: it uses intrinsics of unknown cost: llvm.x86.sse42.crc32
void unknown(void) {
#pragma omp parallel for
  for (int i = 0; i < 64; i++)
    a[i] = __builtin_ia32_crc32si(a[i], i);
}
