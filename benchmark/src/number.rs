//! The two element types, under each library's name for them.

pub trait Number: lanec::Float + faer::traits::RealField + From<i8> + Into<f64> {
    const NAME: &str;
    const C_NAME: &str;

    fn plan(m: usize, n: usize, k: usize) -> nano_gemm::Plan<Self>;
}

impl Number for f32 {
    const NAME: &str = "f32";
    const C_NAME: &str = "float";

    fn plan(m: usize, n: usize, k: usize) -> nano_gemm::Plan<Self> {
        nano_gemm::Plan::new_colmajor_lhs_and_dst_f32(m, n, k)
    }
}

impl Number for f64 {
    const NAME: &str = "f64";
    const C_NAME: &str = "double";

    fn plan(m: usize, n: usize, k: usize) -> nano_gemm::Plan<Self> {
        nano_gemm::Plan::new_colmajor_lhs_and_dst_f64(m, n, k)
    }
}
