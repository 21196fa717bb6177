// Decisions are stored in the module, and replaced when made again.
// RUN: echo '{"decisions": [{"id": "annotate.cl:copy#0", "rule": [{"max_transfer": 100, "decision": "cpu"}, {"decision": "gpu"}]}]}' > %t.json
// RUN: %emit --target=x86_64-linux-gnu %s | %decide -pydevmap-decisions=%t.json > %t.ll
// RUN: FileCheck %s --check-prefix=RULE < %t.ll
// RUN: %decide -pydevmap-decisions=%t.json -pydevmap-transfer=101 %t.ll \
// RUN:   | FileCheck %s --check-prefix=SIZED --implicit-check-not=max_transfer

// RULE: module asm {{.*}}.pushsection .debug.pydevmap
// RULE: !"pydevmap-record:1:{'id':'annotate.cl:copy#0',{{.*}}'decision':null,{{.*}}'max_transfer':100

// SIZED: define {{.*}}@copy({{.*}} !pydevmap.decision ![[CHOICE:[0-9]+]]
// SIZED: !pydevmap.records = !{!{{[0-9]+}}}
// SIZED: ![[CHOICE]] = !{!"gpu"}
kernel void copy(global int *a) { a[get_global_id(0)] = a[0]; }
