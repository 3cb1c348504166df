// Batches of small column-major matrices, and one Kalman step. Each function takes its inputs and then its outputs.
#include <Eigen/Cholesky>
#include <Eigen/LU>

constexpr long BATCH = 10000;

template <class T, int R, int C> auto at(T *data, long index = 0) {
  return Eigen::Map<Eigen::Matrix<T, R, C>>(data + index * R * C);
}

#define EACH(name, T, N, statement)             \
  extern "C" void name##_##N##_##T(T **args) {  \
    using Matrix = Eigen::Matrix<T, N, N>;      \
    for (long i = 0; i < BATCH; i++) {          \
      auto a = at<T, N, N>(args[0], i);         \
      statement;                                \
    }                                           \
  }
#define SQUARE(number, T, N) at<T, N, N>(args[number], i)
#define COLUMN(number, T, N) at<T, N, 1>(args[number], i)
#define BATCHES(T, N)                                                         \
  EACH(product, T, N, (SQUARE(2, T, N).noalias() = a.lazyProduct(SQUARE(1, T, N)))) \
  EACH(inverse, T, N, (SQUARE(1, T, N) = Matrix(a).inverse()))                \
  EACH(cholesky, T, N, (SQUARE(1, T, N) = Eigen::LLT<Matrix>(a).matrixL()))   \
  EACH(solve, T, N, (COLUMN(2, T, N) = Eigen::PartialPivLU<Matrix>(a).solve(COLUMN(1, T, N))))

using f32 = float;
using f64 = double;
BATCHES(f32, 3) BATCHES(f32, 4) BATCHES(f32, 6) BATCHES(f32, 8)
BATCHES(f64, 3) BATCHES(f64, 4) BATCHES(f64, 6) BATCHES(f64, 8)

template <int N, int M> void kalman(double **args) {
  auto f = at<double, N, N>(args[2]);
  auto h = at<double, M, N>(args[4]);
  Eigen::Matrix<double, N, 1> x = f * at<double, N, 1>(args[0]);
  Eigen::Matrix<double, N, N> p = f * at<double, N, N>(args[1]) * f.transpose() + at<double, N, N>(args[3]);
  Eigen::Matrix<double, M, N> hp = h * p;
  Eigen::Matrix<double, M, M> s = hp * h.transpose() + at<double, M, M>(args[5]);
  Eigen::Matrix<double, N, M> gain = hp.transpose() * s.inverse();
  at<double, N, 1>(args[7]).noalias() = x + gain * (at<double, M, 1>(args[6]) - h * x);
  at<double, N, N>(args[8]).noalias() = p - gain * hp;
}

#define KALMAN(N, M) \
  extern "C" void kalman_##N(double **args) { kalman<N, M>(args); }
KALMAN(4, 2) KALMAN(6, 3) KALMAN(9, 3) KALMAN(15, 6)
