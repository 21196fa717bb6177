/* The string functions that the PULP runtime has without a C library. */
#if __has_include_next(<string.h>)
#include_next <string.h>
#elif !defined(PYDEVMAP_STRING_H)
#define PYDEVMAP_STRING_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

void *memcpy(void *to, const void *from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int value, size_t size);
int memcmp(const void *left, const void *right, size_t size);
size_t strlen(const char *text);
int strcmp(const char *left, const char *right);

#ifdef __cplusplus
}
#endif

#endif
