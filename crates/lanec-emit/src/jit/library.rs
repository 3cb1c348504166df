//! The C library functions that compiled code may call without the host's help.
//!
//! They are linked, not looked up by name, so that they are also there in a static program.

#![allow(unsafe_code, clashing_extern_declarations)]

macro_rules! library {
    ($($name:ident)*) => {
        // Only their addresses are taken, so their signatures don't matter.
        #[link(name = "m")]
        unsafe extern "C" {
            $(fn $name();)*
        }

        pub(super) fn address(name: &str) -> Option<usize> {
            match name {
                $(stringify!($name) => Some($name as *const () as usize),)*
                "memcpy" => Some(libc::memcpy as *const () as usize),
                "memmove" => Some(libc::memmove as *const () as usize),
                "memset" => Some(libc::memset as *const () as usize),
                "memcmp" | "bcmp" => Some(libc::memcmp as *const () as usize),
                _ => None,
            }
        }
    };
}

library! {
    sin sinf cos cosf tan tanf asin asinf acos acosf atan atanf atan2 atan2f
    sinh sinhf cosh coshf tanh tanhf asinh asinhf acosh acoshf atanh atanhf
    exp expf exp2 exp2f exp10 exp10f expm1 expm1f log logf log2 log2f log10 log10f log1p log1pf
    pow powf sqrt sqrtf cbrt cbrtf hypot hypotf erf erff erfc erfcf tgamma tgammaf lgamma lgammaf
    fmod fmodf remainder remainderf ldexp ldexpf frexp frexpf modf modff fma fmaf fmin fminf fmax fmaxf fabs fabsf
    floor floorf ceil ceilf trunc truncf round roundf rint rintf nearbyint nearbyintf copysign copysignf
    lround lroundf llround llroundf lrint lrintf llrint llrintf
}
