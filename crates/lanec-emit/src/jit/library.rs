//! What compiled code may call without the host's help: C's math and memory functions, and the few that lanec's own
//! code for exceptions and stack protectors needs.
//!
//! Those of standard C are linked, not looked up by name, so that they are also there in a static program.

#![allow(unsafe_code, clashing_extern_declarations)]

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::{AtomicU64, Ordering};

/// Makes a function that gives the address of each of these C functions by its name.
macro_rules! linked {
    ($lookup:ident: $($name:ident)*) => {
        fn $lookup(name: &str) -> Option<usize> {
            // Only their addresses are taken, so their signatures don't matter.
            #[cfg_attr(unix, link(name = "m"))]
            unsafe extern "C" {
                $(fn $name();)*
            }
            match name {
                $(stringify!($name) => Some($name as *const () as usize),)*
                _ => None,
            }
        }
    };
}

linked! {
    standard:
    memcpy memmove memset memcmp
    sin sinf cos cosf tan tanf asin asinf acos acosf atan atanf atan2 atan2f
    sinh sinhf cosh coshf tanh tanhf asinh asinhf acosh acoshf atanh atanhf
    exp expf exp2 exp2f expm1 expm1f log logf log2 log2f log10 log10f log1p log1pf logb logbf ilogb ilogbf
    pow powf sqrt sqrtf cbrt cbrtf hypot erf erff erfc erfcf tgamma tgammaf lgamma lgammaf
    fmod fmodf remainder remainderf remquo remquof ldexp frexp modf modff scalbn scalbnf scalbln scalblnf
    fma fmaf fmin fminf fmax fmaxf fdim fdimf fabs copysign copysignf nan nanf nextafter nextafterf
    floor floorf ceil ceilf trunc truncf round roundf rint rintf nearbyint nearbyintf
    lround lroundf llround llroundf lrint lrintf llrint llrintf
}

// Microsoft's library has the first four only in its headers.
#[cfg(unix)]
linked!(system: fabsf frexpf hypotf ldexpf _Unwind_Resume);
#[cfg(all(windows, target_env = "gnu"))]
linked!(system: fabsf frexpf hypotf ldexpf _Unwind_Resume __gcc_personality_seh0);
#[cfg(all(windows, not(target_env = "gnu")))]
fn system(_name: &str) -> Option<usize> {
    None
}

pub(super) fn address(name: &str) -> Option<usize> {
    let name = if name == "bcmp" { "memcmp" } else { name };
    standard(name)
        .or_else(|| system(name))
        .or_else(|| protector(name))
        .or_else(|| loaded(name))
        .or_else(|| stand_in(name))
}

/// The personality that runs every cleanup, and catches nothing.
pub(super) fn c_personality() -> Option<usize> {
    address(if cfg!(windows) { "__gcc_personality_seh0" } else { "__gcc_personality_v0" })
}

/// Finds the rest of the system's libm, and the personalities of C and C++, in the libraries that are loaded.
#[cfg(unix)]
fn loaded(name: &str) -> Option<usize> {
    let libm = if cfg!(target_vendor = "apple") { c"/usr/lib/system/libsystem_m.dylib" } else { c"libm.so.6" };
    let is_personality = matches!(name, "__gcc_personality_v0" | "__gxx_personality_v0");
    let name = std::ffi::CString::new(name).ok()?;
    // SAFETY: the strings end in zeros, `dladdr` fills a plain struct, and libm is never unloaded.
    unsafe {
        if is_personality {
            return Some(libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) as usize).filter(|&address| address != 0);
        }
        let library = libc::dlopen(libm.as_ptr(), libc::RTLD_NOW);
        if library.is_null() {
            return None;
        }
        let file_of = |address| {
            let mut details: libc::Dl_info = std::mem::zeroed();
            (libc::dladdr(address, &mut details) != 0).then_some(details.dli_fbase)
        };
        // The search goes on into the libraries that libm itself needs.
        let found = libc::dlsym(library, name.as_ptr());
        (file_of(found)? == file_of(libc::dlsym(library, c"tgamma".as_ptr()))?).then_some(found as usize)
    }
}

#[cfg(not(unix))]
fn loaded(_name: &str) -> Option<usize> {
    None
}

fn protector(name: &str) -> Option<usize> {
    static CANARY: AtomicU64 = AtomicU64::new(0);
    extern "C" fn on_damage() -> ! {
        eprintln!("lanec: compiled code has overrun a buffer on its stack");
        std::process::abort()
    }
    match name {
        "__stack_chk_guard" | "__security_cookie" => {
            // Its first byte is zero, so that no string can copy it.
            let secret = (RandomState::new().hash_one(0) | 1) << 8;
            let _ = CANARY.compare_exchange(0, secret, Ordering::Relaxed, Ordering::Relaxed);
            Some(CANARY.as_ptr().expose_provenance())
        }
        "__stack_chk_fail" | "__security_check_cookie" => Some(on_damage as *const () as usize),
        _ => None,
    }
}

/// For the functions that LLVM's intrinsics stand for, where a system's library lacks them.
fn stand_in(name: &str) -> Option<usize> {
    unsafe extern "C" {
        safe fn ldexp(x: f64, exponent: i32) -> f64;
        safe fn frexp(x: f64, exponent: &mut i32) -> f64;
    }
    macro_rules! functions {
        ($($name:ident($($argument:ident: $ty:ty),*) $(-> $result:ty)? $body:block)*) => {{
            $(extern "C" fn $name($($argument: $ty),*) $(-> $result)? $body)*
            match name {
                $(stringify!($name) => Some($name as *const () as usize),)*
                _ => None,
            }
        }};
    }
    functions! {
        exp10(x: f64) -> f64 { 10f64.powf(x) }
        exp10f(x: f32) -> f32 { 10f64.powf(x.into()) as f32 }
        roundeven(x: f64) -> f64 { x.round_ties_even() }
        roundevenf(x: f32) -> f32 { x.round_ties_even() }
        sincos(x: f64, sine: &mut f64, cosine: &mut f64) { (*sine, *cosine) = x.sin_cos() }
        sincosf(x: f32, sine: &mut f32, cosine: &mut f32) { (*sine, *cosine) = x.sin_cos() }
        fabsf(x: f32) -> f32 { x.abs() }
        hypotf(x: f32, y: f32) -> f32 { x.hypot(y) }
        ldexpf(x: f32, exponent: i32) -> f32 { ldexp(x.into(), exponent) as f32 }
        frexpf(x: f32, exponent: &mut i32) -> f32 { frexp(x.into(), exponent) as f32 }
    }
}
