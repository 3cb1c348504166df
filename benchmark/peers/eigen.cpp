// A formula on column-major matrices of fixed sizes. The benchmark appends a KERNEL for each workload.
#define EIGEN_STACK_ALLOCATION_LIMIT 0
#include <Eigen/Core>

#define KERNEL(name, T, a_rows, a_columns, b_rows, b_columns, c_rows, c_columns, formula) \
  extern "C" void name(T *__restrict first, T *__restrict second, T *__restrict third) {  \
    Eigen::Map<const Eigen::Matrix<T, a_rows, a_columns>, Eigen::Aligned64> a(first);     \
    Eigen::Map<const Eigen::Matrix<T, b_rows, b_columns>, Eigen::Aligned64> b(second);    \
    Eigen::Map<Eigen::Matrix<T, c_rows, c_columns>, Eigen::Aligned64> c(third);           \
    formula;                                                                              \
  }
