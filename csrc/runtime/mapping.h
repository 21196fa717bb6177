//===- mapping.h - Memory maps on 64-bit Linux ----------------------------===//

#ifndef PYDEVMAP_RUNTIME_MAPPING_H
#define PYDEVMAP_RUNTIME_MAPPING_H

#include <stdint.h>

enum { NoAccess = 0, Readable = 1, Writable = 2 };
enum { Shared = 1, Private = 2 };
/// These hold on x86-64 and AArch64.
enum { Anonymous = 0x20, Unreserved = 0x4000, ForStack = 0x20000 };

void *mmap(void *At, uint64_t Size, int32_t Protection, int32_t Flags,
           int32_t File, int64_t Offset);
int32_t mprotect(void *At, uint64_t Size, int32_t Protection);
int32_t munmap(void *At, uint64_t Size);

#endif
