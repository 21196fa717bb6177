/* Uses the C library from all cores. Its output must equal a native build's. */
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

double mean(const float *values, int count);

static int by_size(const void *a, const void *b) {
  return *(const int *)a - *(const int *)b;
}

static void goodbye(void) { puts("goodbye"); }
__attribute__((constructor)) static void hello(void) { puts("hello"); }

int main(int argc, char **argv) {
  enum { N = 24 };
  float *y = calloc(N, sizeof *y);
  char *texts[N];
  atexit(goodbye);
#pragma omp parallel for
  for (int i = 0; i < N; i++) {
    float x = (i - 11) * 0.37f;
    y[i] = expf(x) / 9 + sinf(x) * tanhf(x) + logf(fabsf(x) + 1) + sqrtf(i) +
           powf(1.5f, x) + floorf(x) + atan2f(x, -2);
    texts[i] = malloc(10 + i);
    snprintf(texts[i], 10 + i, "%d:%.2f", i, y[i]);
    printf("the same from %s core\n", "each");
  }
  for (int i = 0; i < N; i++) {
    printf("%s ", texts[i]);
    free(texts[i]);
  }
  int order[] = {5, -3, 9, 0};
  qsort(order, 4, sizeof *order, by_size);
  volatile int64_t big = INT64_C(1) << 40;
  volatile float none = NAN;
  printf("\n%.3f %.12f %d %d\n", mean(y, N), exp(1.0 + argc), order[0], order[3]);
  printf("%" PRId64 " %g %c %g\n", big / 7, (float)big, toupper('q'), fmaxf(none, 2));
  strtol("99999999999999999999", 0, 10);
  printf("%d %s\n", errno == ERANGE, strstr("cluster", "us"));
}
