void scale(int rows, int columns, float *x) {
#pragma omp parallel for
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++)
      x[i * columns + j] *= 2;
}

void own_team(int n, float *x) {
#pragma omp parallel for num_threads(3)
  for (int i = 0; i < n; i++)
    x[i] += 1;
}
