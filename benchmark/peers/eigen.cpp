// One formula on matrices of fixed sizes. The command line defines T, FORMULA, and the three shapes.
#define EIGEN_STACK_ALLOCATION_LIMIT 0
#include <Eigen/Core>

extern "C" void kernel(T *__restrict first, T *__restrict second, T *__restrict third) {
  Eigen::Map<const Eigen::Matrix<T, A_SHAPE>, Eigen::Aligned64> a(first);
  Eigen::Map<const Eigen::Matrix<T, B_SHAPE>, Eigen::Aligned64> b(second);
  Eigen::Map<Eigen::Matrix<T, C_SHAPE>, Eigen::Aligned64> c(third);
  FORMULA;
}
