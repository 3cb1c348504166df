//! The functions of `../small.cpp`.

use nalgebra::SMatrix;

const BATCH: usize = 10000;

/// # Safety
/// That argument holds so many matrices of this type and size.
unsafe fn matrices<'a, T, const R: usize, const C: usize>(
    args: *const *mut T,
    number: usize,
    count: usize,
) -> &'a mut [SMatrix<T, R, C>] {
    unsafe { std::slice::from_raw_parts_mut(args.add(number).read().cast(), count) }
}

macro_rules! batches {
    ($T:ident: $($N:literal)*) => {$(
        batches!(@one "product" $T $N, 2, $N, |a, b| a * b);
        batches!(@one "inverse" $T $N, 1, $N, |a, _b| a.try_inverse().unwrap());
        batches!(@one "cholesky" $T $N, 1, $N, |a, _b| a.cholesky().unwrap().unpack());
        batches!(@one "solve" $T $N, 2, 1, |a, b| a.lu().solve(b).unwrap());
    )*};
    (@one $name:literal $T:ident $N:literal, $inputs:literal, $C:literal, |$a:ident, $b:ident| $result:expr) => {
        const _: () = {
            #[unsafe(export_name = concat!($name, "_", $N, "_", stringify!($T)))]
            unsafe extern "C" fn batch(args: *const *mut $T) {
                let a: &[_] = unsafe { matrices::<$T, $N, $N>(args, 0, BATCH) };
                let b: &[_] = unsafe { matrices::<$T, $N, $C>(args, $inputs - 1, BATCH) };
                for (($a, $b), out) in a.iter().zip(b).zip(unsafe { matrices::<$T, $N, $C>(args, $inputs, BATCH) }) {
                    *out = $result;
                }
            }
        };
    };
}

batches!(f32: 3 4 6 8);
batches!(f64: 3 4 6 8);

unsafe fn kalman<const N: usize, const M: usize>(args: *const *mut f64) {
    unsafe {
        let [p, f, q] = [1, 2, 3].map(|number| &matrices::<f64, N, N>(args, number, 1)[0]);
        let h = &matrices::<f64, M, N>(args, 4, 1)[0];
        let x = f * matrices::<f64, N, 1>(args, 0, 1)[0];
        let p = f * p * f.transpose() + q;
        let hp = h * p;
        let s = hp * h.transpose() + matrices::<f64, M, M>(args, 5, 1)[0];
        let gain = hp.transpose() * s.try_inverse().unwrap();
        matrices::<f64, N, 1>(args, 7, 1)[0] = x + gain * (matrices::<f64, M, 1>(args, 6, 1)[0] - h * x);
        matrices::<f64, N, N>(args, 8, 1)[0] = p - gain * hp;
    }
}

macro_rules! kalman {
    ($($name:ident: $N:literal $M:literal;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(args: *const *mut f64) {
            unsafe { kalman::<$N, $M>(args) }
        }
    )*};
}

kalman! {
    kalman_4: 4 2;
    kalman_6: 6 3;
    kalman_9: 9 3;
    kalman_15: 15 6;
}
