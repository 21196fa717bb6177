#ifndef FILTER_H
#define FILTER_H

enum { BANDS = 16 };

void smooth(int *out, const int *in, int n);
void halve_gains(int gains[BANDS]);

#endif
