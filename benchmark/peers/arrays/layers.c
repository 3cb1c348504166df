// The layers of layers.cpp, as plain loops for a vectoriser.
#include <math.h>

enum { ROWS = 256, WIDTH = 192, HEADS = 8, TOKENS = 64, DEPTH = 32 };

static inline void softmax_row(const float *restrict x, float *restrict y, int n) {
  float most = x[0], total = 0;
  for (int i = 0; i < n; i++) most = fmaxf(most, x[i]);
  for (int i = 0; i < n; i++) total += y[i] = expf(x[i] - most);
  for (int i = 0; i < n; i++) y[i] /= total;
}

// Adds x times a matrix to y.
static inline void add_product(const float *restrict x, const float *restrict w, float *restrict y, int depth, int n) {
  for (int k = 0; k < depth; k++)
    for (int j = 0; j < n; j++) y[j] += x[k] * w[k * n + j];
}

void softmax(float **args) {
  for (int row = 0; row < ROWS; row++) softmax_row(args[0] + row * WIDTH, args[1] + row * WIDTH, WIDTH);
}

void layer_norm(float **args) {
  for (int row = 0; row < ROWS; row++) {
    const float *restrict x = args[0] + row * WIDTH, *restrict gain = args[1], *restrict bias = args[2];
    float *restrict y = args[3] + row * WIDTH, mean = 0, variance = 0;
    for (int i = 0; i < WIDTH; i++) mean += x[i];
    mean /= WIDTH;
    for (int i = 0; i < WIDTH; i++) variance += (x[i] - mean) * (x[i] - mean);
    float scale = 1 / sqrtf(variance / WIDTH + 1e-5f);
    for (int i = 0; i < WIDTH; i++) y[i] = (x[i] - mean) * scale * gain[i] + bias[i];
  }
}

void attention(float **args) {
  for (int head = 0; head < HEADS; head++) {
    int first = head * TOKENS * DEPTH;
    float keys[DEPTH * TOKENS];
    for (int i = 0; i < TOKENS * DEPTH; i++) keys[i % DEPTH * TOKENS + i / DEPTH] = args[1][first + i] / sqrtf(DEPTH);
    for (int row = 0; row < TOKENS; row++) {
      float scores[TOKENS] = {0}, weights[TOKENS], mixed[DEPTH] = {0};
      add_product(args[0] + first + row * DEPTH, keys, scores, DEPTH, TOKENS);
      softmax_row(scores, weights, TOKENS);
      add_product(weights, args[2] + first, mixed, TOKENS, DEPTH);
      for (int j = 0; j < DEPTH; j++) args[3][first + row * DEPTH + j] = mixed[j];
    }
  }
}

void gelu_layer(float **args) {
  for (int row = 0; row < ROWS; row++) {
    float h[WIDTH], *restrict y = args[3] + row * WIDTH;
    for (int j = 0; j < WIDTH; j++) h[j] = args[2][j];
    add_product(args[0] + row * TOKENS, args[1], h, TOKENS, WIDTH);
    for (int j = 0; j < WIDTH; j++) y[j] = h[j] / (1 + expf(-1.5957691f * (h[j] + 0.044715f * h[j] * h[j] * h[j])));
  }
}
