/* What picolibc asks of a system. Linked only into programs that need it. */
#include "cluster.h"
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/lock.h>

#define WEAK __attribute__((weak))

typedef void hook(void);
extern hook *__init_array_start[], *__init_array_end[];
extern hook *__fini_array_start[], *__fini_array_end[];
/* Present where the program calls atexit. */
WEAK void __call_exitprocs(int status, void *library);

int __real_main(int count, char **arguments);

int __wrap_main(void) {
  static char *arguments[] = {"main", 0};
  for (hook **next = __init_array_start; next < __init_array_end; next++)
    (*next)();
  return __real_main(1, arguments);
}

WEAK void _exit(int status) {
  for (;;)
    REGISTER(EXIT_STATUS) = 0x80000000u | status;
}

void exit(int status) {
  if (__call_exitprocs)
    __call_exitprocs(status, 0);
  for (hook **next = __fini_array_end; next > __fini_array_start;)
    (*--next)();
  _exit(status);
}

/* Unlike a trap, this keeps the message of a failed assert in the output. */
void abort(void) { _exit(134); }

static int put(char letter, FILE *stream) {
  return REGISTER(CONSOLE) = (unsigned char)letter;
}

static int get(FILE *stream) { return _FDEV_EOF; }

static FILE console = FDEV_SETUP_STREAM(put, get, 0, _FDEV_SETUP_RW);
WEAK FILE *const stdin = &console;
WEAK FILE *const stdout = &console;
WEAK FILE *const stderr = &console;

/* Every lock of the library is the mutex of critical sections. */
struct __lock {
  char unused;
} __lock___libc_recursive_mutex;

#define DEFINE_LOCK(kind)                                                      \
  void __retarget_lock_init##kind(_LOCK_T *lock) {}                            \
  void __retarget_lock_close##kind(_LOCK_T lock) {}                            \
  void __retarget_lock_acquire##kind(_LOCK_T lock) { enter_critical(); }       \
  void __retarget_lock_release##kind(_LOCK_T lock) { leave_critical(); }

DEFINE_LOCK()
DEFINE_LOCK(_recursive)

/* picolibc locks no stream, so the letters of several cores would mix. */
static int print_whole(FILE *stream, const char *format, va_list values) {
  enter_critical();
  int length = vfprintf(stream, format, values);
  leave_critical();
  return length;
}

WEAK int vprintf(const char *format, va_list values) {
  return print_whole(stdout, format, values);
}

WEAK int fprintf(FILE *stream, const char *format, ...) {
  va_list values;
  va_start(values, format);
  int length = print_whole(stream, format, values);
  va_end(values);
  return length;
}

WEAK int printf(const char *format, ...) {
  va_list values;
  va_start(values, format);
  int length = print_whole(stdout, format, values);
  va_end(values);
  return length;
}
