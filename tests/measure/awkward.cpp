// Regions that are hard to measure, beside names that the timing code uses.
#include <cstdio>
#include <omp.h>
#include <vector>

static int close = 3;
static int open(int x) { return x + close; }

template <typename T> T total(const std::vector<T> &values) {
  T sum = 0;
#pragma omp parallel for reduction(+ : sum)
  for (size_t i = 0; i < values.size(); i++)
    sum += values[i];
  return sum;
}

void inner(int *row) {
#pragma omp parallel for
  for (int j = 0; j < 4; j++)
    row[j] += j;
}

void outer(int *rows) {
#pragma omp parallel for
  for (int i = 0; i < 6; i++)
    inner(rows + 4 * i);
}

void clause(int *rows) {
#pragma omp parallel for num_threads(2)
  for (int i = 0; i < 24; i++)
    rows[i]++;
}

void sizeless(int *rows) {
#pragma omp parallel
  {
#pragma omp for
    for (int i = 0; i < *(volatile int *)&close; i++)
      rows[i] += i == 0;
  }
}

void limited(int *rows) {
  omp_set_num_threads(1);
#pragma omp parallel for
  for (int i = 0; i < 24; i++)
    rows[i]++;
}

int main() {
  std::vector<int> rows(24);
  outer(rows.data());
  clause(rows.data());
  sizeless(rows.data());
  double sum = total(rows) + total(std::vector<double>(100, 0.5));
  limited(rows.data());
  std::printf("%g %d\n", sum, open(rows[7]));
}
