/* Solves -u'' = f on [0, 1] with multigrid W-cycles.

   Each level is half as large as the one above and is visited twice as often,
   so the same three loops run a few times on a million points and a great many
   times on a handful. No single thread count suits both.

   Usage: multigrid [LEVELS [CYCLES]] */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_LEVELS 26
/* Below this depth a level is visited once for each visit of the one above. */
#define BRANCHING_LEVELS 13

typedef struct {
  int n;
  double *u, *next, *f;
} Level;

/* One damped Jacobi sweep. f is already scaled by the squared spacing. */
static void smooth(int n, const double *u, const double *f, double *next) {
#pragma omp parallel for
  for (int i = 1; i < n; i++)
    next[i] = (u[i - 1] + u[i] + u[i + 1] + f[i]) / 3;
}

static double residual(const double *u, const double *f, int i) {
  return f[i] + u[i - 1] - 2 * u[i] + u[i + 1];
}

static void coarsen(int n, const double *u, const double *f, double *coarse_u,
                    double *coarse_f) {
#pragma omp parallel for
  for (int i = 1; i < n; i++) {
    coarse_u[i] = 0;
    coarse_f[i] = residual(u, f, 2 * i - 1) + 2 * residual(u, f, 2 * i) +
                  residual(u, f, 2 * i + 1);
  }
}

static void correct(int n, const double *coarse_u, double *u) {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    u[2 * i] += coarse_u[i];
    u[2 * i + 1] += (coarse_u[i] + coarse_u[i + 1]) / 2;
  }
}

static void smooth_twice(Level *level) {
  smooth(level->n, level->u, level->f, level->next);
  smooth(level->n, level->next, level->f, level->u);
}

static void cycle(Level *level, int depth) {
  if (level->n == 2) {
    level->u[1] = level->f[1] / 2;
    return;
  }
  Level *coarse = level + 1;
  smooth_twice(level);
  coarsen(coarse->n, level->u, level->f, coarse->u, coarse->f);
  cycle(coarse, depth + 1);
  if (depth < BRANCHING_LEVELS)
    cycle(coarse, depth + 1);
  correct(coarse->n, coarse->u, level->u);
  smooth_twice(level);
}

int main(int argc, char **argv) {
  int count = argc > 1 ? atoi(argv[1]) : 20;
  int cycles = argc > 2 ? atoi(argv[2]) : 1;
  if (count < 2 || count > MAX_LEVELS) {
    fprintf(stderr, "LEVELS must be from 2 to %d\n", MAX_LEVELS);
    return 2;
  }
  Level levels[MAX_LEVELS];
  for (int depth = 0; depth < count; depth++) {
    int n = 1 << (count - depth);
    double *block = calloc(3 * ((size_t)n + 1), sizeof(double));
    if (!block) {
      perror("multigrid");
      return 1;
    }
    levels[depth] = (Level){n, block, block + n + 1, block + 2 * (n + 1)};
  }

  /* With f = 8, the solution is 4 x (1 - x). */
  int n = levels[0].n;
  for (int i = 1; i < n; i++)
    levels[0].f[i] = 8.0 / n / n;
  for (int done = 0; done < cycles; done++)
    cycle(levels, 0);

  double error = 0;
  for (int i = 1; i < n; i++)
    error = fmax(error, fabs(levels[0].u[i] - 4.0 * i / n * (n - i) / n));
  printf("%d points, largest error %.3e\n", n, error);
  for (int depth = 0; depth < count; depth++)
    free(levels[depth].u);
  return 0;
}
