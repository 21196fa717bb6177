// A region's demand is a formula of every bound that is known at its fork.
// RUN: %emit -fopenmp -O0 -g %s | %print | FileCheck %s
// RUN: %emit -fopenmp -O2 -g %s | %print | FileCheck %s

#include <vector>

struct Image {
  float *pixels;
  int rows, columns;
  void scale();
};
double x[4096];

// CHECK-LABEL: :plain#0
// CHECK: demand: {"bounds":["n"],"exact":true,"follows_iterations":true
void plain(int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    x[i] *= 2;
}

// CHECK-LABEL: :fields#0
// CHECK: demand: {"bounds":[{{.*}}image->rows{{.*}}image->columns{{.*}}],"exact":true,"follows_iterations":false
void fields(Image *image) {
#pragma omp parallel for
  for (int row = 0; row < image->rows; row++)
    for (int column = 0; column < image->columns; column++)
      image->pixels[row * image->columns + column] = 0;
}

// CHECK-LABEL: :Image::scale#0
// CHECK: demand: {"bounds":["this->{{.*}}this->{{.*}}],"exact":true
void Image::scale() {
#pragma omp parallel for collapse(2)
  for (int row = 0; row < rows; row++)
    for (int column = 0; column < columns; column++)
      pixels[row * columns + column] *= 2;
}

// CHECK-LABEL: :triangle#0
// CHECK: demand: {"bounds":["n"],"exact":true
void triangle(int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (int j = i + 1; j < n; j++)
      x[i] += x[j];
}

// CHECK-LABEL: :containers#0
// CHECK: demand: {"bounds":[{{.*}}to.size(){{.*}}taps.size(){{.*}}],"exact":true
void containers(std::vector<double> &to, const std::vector<float> &taps) {
#pragma omp parallel for
  for (std::size_t i = 0; i < to.size(); i++)
    for (float tap : taps)
      to[i] += tap;
}

// CHECK-LABEL: :time_loop#0
// CHECK: demand: {"bounds":[{{.*}}steps{{.*}}],"exact":true
void time_loop(int *cells, int n, int steps) {
#pragma omp parallel
  for (int step = 0; step < steps; step++)
#pragma omp for
    for (int i = step; i < n; i++)
      cells[i]++;
}

// CHECK-LABEL: :sparse#0
// CHECK: demand: {{.*}}"exact":false
void sparse(const int *starts, int n) {
#pragma omp parallel for
  for (int i = 0; i < n; i++)
    for (int k = starts[i]; k < starts[i + 1]; k++)
      x[i] += x[k];
}

// CHECK-LABEL: :changed_inside#0
// CHECK: demand: {{.*}}"exact":false
void changed_inside(int *size, int *alias) {
#pragma omp parallel
  {
#pragma omp single
    *alias = 4096;
#pragma omp for
    for (int i = 0; i < *size; i++)
      x[i] = 0;
  }
}
