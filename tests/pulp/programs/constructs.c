/* Each OpenMP construct that the runtime claims. The results do not depend on
   the team, so the checksum must equal that of a serial, native build. */
#include <omp.h>
#include <string.h>

#define N 61
unsigned out[16][N];
unsigned far_away[N] __attribute__((section(".l2")));
volatile int rows = 7, columns = 5, never = 0;
int initial = 17, seed, scratch;
#pragma omp threadprivate(initial, seed, scratch)

void setup(void) { memset(out, 0, sizeof out); }

static void schedules(void) {
#pragma omp for schedule(static, 3) nowait
  for (int i = 0; i < N; i++)
    out[0][i] += i + 1;
#pragma omp for schedule(dynamic) nowait
  for (int i = 0; i < N; i++)
    out[1][i] += i + 1;
#pragma omp for schedule(dynamic, 7) nowait
  for (unsigned i = N; i > 0; i--)
    out[2][i - 1] += i;
#pragma omp for schedule(guided)
  for (long long i = 0; i < N; i += 2)
    out[3][i] += i + 1;
  int height = rows, width = columns;
#pragma omp for collapse(2)
  for (int i = 0; i < height; i++)
    for (int j = 0; j < width; j++)
      out[4][i * width + j] += i * 100 + j;
#pragma omp for ordered schedule(dynamic, 2)
  for (int i = 0; i < N; i++) {
    if (i % 3) {
#pragma omp ordered
      out[5][0] = out[5][0] * 31 + i;
    }
  }
#pragma omp sections
  {
#pragma omp section
    out[5][1] += 1;
#pragma omp section
    out[5][2] += 2;
  }
}

static void last_values(void) {
  int a, b, c, d;
#pragma omp parallel
  {
#pragma omp for lastprivate(a)
    for (int i = 0; i < 9; i++)
      a = i * i;
#pragma omp for lastprivate(b) schedule(static, 4)
    for (int i = 0; i < N; i++)
      b = i * 3;
#pragma omp for lastprivate(c) schedule(dynamic, 4)
    for (int i = 0; i < N; i++)
      c = i * 5;
#pragma omp for lastprivate(d)
    for (int i = 0; i < 2; i++)
      d = i + 40;
  }
  out[6][0] += a, out[6][1] += b, out[6][2] += c, out[6][3] += d;
}

static void many_captures(int a) {
  volatile int b = 2, c = 3, d = 5, e = 7, f = 11, g = 13, h = 17, j = 19,
               k = 23;
#pragma omp parallel for
  for (int i = 0; i < N; i++)
    out[7][i] += (((a * i + b) * c + d) * e + f) * g + h * i + j * k;
}

static void exclusion(void) {
  omp_lock_t lock;
  omp_init_lock(&lock);
  int sum = 0, most = 0, inner = 0;
  float halves = 0;
  long long wide = 0;
  unsigned char narrow = 0;
#pragma omp parallel
  {
#pragma omp for reduction(+ : sum) reduction(max : most)
    for (int i = 0; i < N; i++) {
      sum += i;
      most = i * 7 % 50 > most ? i * 7 % 50 : most;
#pragma omp critical(outer)
      {
        out[8][0] += i;
#pragma omp critical(inner)
        inner += 2;
#pragma omp atomic
        wide += (1LL << 33) / (i + 1) - (-5LL << 32) % (i + 3);
      }
#pragma omp atomic
      halves += 0.5f;
#pragma omp atomic
      narrow ^= i;
      omp_set_lock(&lock);
      out[8][1] += i;
      omp_unset_lock(&lock);
    }
#pragma omp single
    out[8][2] += sum;
#pragma omp master
    out[8][3] += most;
  }
  out[8][4] += inner, out[8][5] += halves * 2, out[8][6] += wide >> 8;
  out[8][7] += narrow;
}

static void nesting(void) {
#pragma omp parallel for schedule(dynamic)
  for (int i = 0; i < 6; i++) {
    int sum = 0;
#pragma omp parallel for schedule(dynamic) reduction(+ : sum) num_threads(4)
    for (int j = 0; j < 10; j++)
      sum += i * j + omp_get_thread_num() + omp_get_num_threads();
#pragma omp parallel for if (never)
    for (int j = 0; j < 10; j++)
      out[9][i * 10 + j] += sum + j;
  }
#pragma omp parallel if (never)
  schedules();
}

static void private_data(void) {
#pragma omp parallel
  {
    int offset;
    scratch = omp_get_thread_num();
#pragma omp single copyprivate(offset)
    offset = 1000;
#pragma omp for
    for (int i = 0; i < N; i++)
      out[10][i] += initial + offset + scratch - omp_get_thread_num();
  }
  seed = 99;
#pragma omp parallel for copyin(seed)
  for (int i = 0; i < N; i++)
    far_away[i] = seed + i;
  memcpy(out[11], far_away, sizeof far_away);
  memmove((char *)out[11] + 3, out[11], 50);
}

void kernel(void) {
  schedules();
#pragma omp parallel
  schedules();
#pragma omp parallel num_threads(3)
  schedules();
#pragma omp parallel
  schedules();
  last_values();
  many_captures(rows);
  exclusion();
  nesting();
  private_data();
}

unsigned checksum(void) {
  unsigned hash = 0;
  for (int i = 0; i < 16 * N; i++)
    hash = hash * 31 + out[i / N][i % N];
  return hash;
}
