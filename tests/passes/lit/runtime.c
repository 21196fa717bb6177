// The run-time code is copied once for each processor, and needs no environment on bare metal.
// RUN: echo '{"decisions": [{"id": "runtime.c:wide#0", "decision": 2}, {"id": "runtime.c:first#0", "decision": 2}, {"id": "runtime.c:second#0", "decision": 2}]}' > %t.json
// RUN: %emit -fopenmp --target=x86_64-linux-gnu %s | %decide -pydevmap-mode=apply -pydevmap-decisions=%t.json > %t.ll
// RUN: FileCheck --check-prefix=HOSTED --implicit-check-not=measure_ --implicit-check-not=+zmmul %s < %t.ll
// RUN: %emit -fopenmp --target=riscv32 %s | %decide -pydevmap-mode=apply -pydevmap-decisions=%t.json \
// RUN:   | FileCheck --check-prefix=BARE --implicit-check-not=getenv --implicit-check-not=+64bit %s

// HOSTED-COUNT-1: @pydevmap.Switch = internal
// HOSTED-NOT: @pydevmap.Switch{{.*}} = internal
// HOSTED-COUNT-2: define internal void @pydevmap.limit_threads
// HOSTED-NOT: define internal void @pydevmap.limit_threads
// BARE: define internal void @pydevmap.limit_threads

#define CLEAR(name)                                                            \
  void name(int *a) {                                                          \
    _Pragma("omp parallel for") for (int i = 0; i < 64; i++) a[i] = 0;         \
  }

#ifdef __x86_64__
__attribute__((target("avx512f"))) CLEAR(wide)
#endif
CLEAR(first)
CLEAR(second)
