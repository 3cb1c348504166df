/* Calls the kernels of transform.c from ordinary C, and checks them against plain loops. */
#include "transform.h"
#include <stdio.h>
#include <string.h>

enum { BLOCKS = 5, POINTS = 16 * BLOCKS };

static void fill(float *data, int count, int seed) {
  for (int i = 0; i < count; i++) data[i] = (float)((i + seed) * 7 % 5 - 2);
}

/* Multiplies each of the points, in place, by a column-major 4x4 matrix. */
static void apply(const float *matrix, float *points) {
  for (float *point = points; point < points + 4 * POINTS; point += 4) {
    float moved[4] = {0};
    for (int i = 0; i < 16; i++) moved[i % 4] += matrix[i] * point[i / 4];
    memcpy(point, moved, sizeof moved);
  }
}

int main(void) {
  float camera[16], view[16], model[16], points[4 * POINTS], out[4 * POINTS], moments[16] = {0};
  fill(camera, 16, 1), fill(view, 16, 2), fill(model, 16, 3), fill(points, 4 * POINTS, 4);
  transform(out, points, BLOCKS, camera, view, model);
  float trace = accumulate_moments(moments, points, BLOCKS);

  int wrong = 0;
  for (int i = 0; i < 16; i++) {
    float sum = 0;
    for (int point = 0; point < POINTS; point++) sum += points[4 * point + i % 4] * points[4 * point + i / 4];
    wrong += moments[i] != sum;
  }
  wrong += trace != moments[0] + moments[5] + moments[10] + moments[15];
  apply(model, points), apply(view, points), apply(camera, points);
  for (int i = 0; i < 4 * POINTS; i++) wrong += out[i] != points[i];
  printf("%d points, %d results differ from plain loops\n", POINTS, wrong);
  return wrong != 0;
}
