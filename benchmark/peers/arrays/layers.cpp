// Layers of a network, on row-major arrays. Each function takes its inputs and then its output.
#define EIGEN_STACK_ALLOCATION_LIMIT 0
#include <Eigen/Core>

constexpr int ROWS = 256, WIDTH = 192, HEADS = 8, TOKENS = 64, DEPTH = 32;
template <int R, int C> using Matrix = Eigen::Matrix<float, R, C, Eigen::RowMajor>;
template <int C> using Row = Eigen::Array<float, 1, C>;

template <int C> void softmax_row(const float *in, float *out) {
  Eigen::Map<const Row<C>> x(in);
  Eigen::Map<Row<C>> y(out);
  y = (x - x.maxCoeff()).exp();
  y *= 1 / y.sum();
}

extern "C" void softmax(float **args) {
  for (int row = 0; row < ROWS; row++) softmax_row<WIDTH>(args[0] + row * WIDTH, args[1] + row * WIDTH);
}

extern "C" void layer_norm(float **args) {
  Eigen::Map<Row<WIDTH>> gain(args[1]), bias(args[2]);
  for (int row = 0; row < ROWS; row++) {
    Eigen::Map<Row<WIDTH>> x(args[0] + row * WIDTH), y(args[3] + row * WIDTH);
    float mean = x.mean();
    y = (x - mean) * (1 / std::sqrt((x - mean).square().mean() + 1e-5f)) * gain + bias;
  }
}

extern "C" void attention(float **args) {
  Matrix<TOKENS, TOKENS> scores;
  for (int head = 0; head < HEADS; head++) {
    auto part = [&](int number) { return Eigen::Map<Matrix<TOKENS, DEPTH>>(args[number] + head * TOKENS * DEPTH); };
    scores.noalias() = part(0) * part(1).transpose() * (1 / std::sqrt(float(DEPTH)));
    for (int row = 0; row < TOKENS; row++) softmax_row<TOKENS>(&scores(row, 0), &scores(row, 0));
    part(3).noalias() = scores * part(2);
  }
}

extern "C" void gelu_layer(float **args) {
  Eigen::Map<Matrix<ROWS, WIDTH>> y(args[3]);
  y.noalias() = Eigen::Map<Matrix<ROWS, TOKENS>>(args[0]) * Eigen::Map<Matrix<TOKENS, WIDTH>>(args[1]);
  for (int row = 0; row < ROWS; row++) {
    Row<WIDTH> h = y.row(row).array() + Eigen::Map<Row<WIDTH>>(args[2]);
    y.row(row) = h / (1 + (-1.5957691f * (h + 0.044715f * h.cube())).exp());
  }
}
