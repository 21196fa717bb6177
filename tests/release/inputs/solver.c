void saxpy(int n, float a, float *x, float *y) {
#pragma omp target teams distribute parallel for map(to : x[0 : n]) map(tofrom : y[0 : n])
  for (int i = 0; i < n; i++)
    y[i] += a * x[i];
}

void not_copied_back(int n, float *x) {
#pragma omp target teams distribute parallel for map(to : x[0 : n])
  for (int i = 0; i < n; i++)
    x[i] = 0;
}
