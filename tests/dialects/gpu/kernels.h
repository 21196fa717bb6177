// One text for the kernels in all three languages.
KERNEL void saxpy(int n, float a, GLOBAL const float *x, GLOBAL float *y) {
  int i = ID(0, x);
  if (i < n)
    y[i] += a * x[i];
}

KERNEL void product(int n, GLOBAL const float *a, GLOBAL const float *b, GLOBAL float *c) {
  int column = ID(0, x), row = ID(1, y);
  float sum = 0;
  for (int k = 0; k < n; k++)
    sum += a[row * n + k] * b[k * n + column];
  c[row * n + column] = sum;
}

KERNEL void total(int n, GLOBAL const int *in, GLOBAL int *out) {
  SHARED int part[256];
  int local_id = LOCAL_ID, sum = 0;
  for (int i = ID(0, x); i < n; i += (int)ITEMS)
    sum += in[i];
  part[local_id] = sum;
  for (int half_size = 128; half_size > 0; half_size >>= 1) {
    BARRIER;
    if (local_id < half_size)
      part[local_id] += part[local_id + half_size];
  }
  if (local_id == 0)
    ATOMIC_ADD(out, part[0]);
}

CONSTANT float weights[4] = {1, 2, 3, 4};

KERNEL void waves(int n, GLOBAL float *x, GLOBAL double *y) {
  int i = ID(0, x);
  x[i] = exp(x[i]) * sqrt(weights[i & 3]) + fmax(x[i], 1.f);
  y[i % n] = sin(y[i]) / cos(y[i]);
}
