// IR that was already patched is not patched again.
// RUN: echo '{"decisions": [{"id": "apply-once.c:clear#0", "decision": 2}]}' > %t.json
// RUN: %emit -fopenmp %s | %decide -pydevmap-mode=apply -pydevmap-decisions=%t.json \
// RUN:   | %decide -pydevmap-mode=apply -pydevmap-decisions=%t.json | FileCheck %s

// CHECK-LABEL: define {{.*}}@clear(
// CHECK: call void @{{.*}}.fork(
// CHECK: call void @pydevmap.limit_threads(
// CHECK-NEXT: @__kmpc_fork_call
// CHECK-NOT: call void @pydevmap.limit_threads
void clear(int *a) {
#pragma omp parallel for
  for (int i = 0; i < 64; i++)
    a[i] = 0;
}
