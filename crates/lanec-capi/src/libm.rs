//! Keeps the host's math functions its own.
//!
//! Every Rust static library carries weak copies of these functions, which set no `errno`, and a linker takes them
//! before it reaches `-lm`. Cargo can't leave them out. So the library starts with weak symbols that jump to glibc's,
//! through the second name that it gives each function: `sqrtf64` is `sqrt`, and `sqrtf32` is `sqrtf`.

#[cfg(target_arch = "x86_64")]
macro_rules! jump {
    () => {
        "jmp "
    };
}

// The hint is a landing pad where branch targets are checked, and otherwise does nothing.
#[cfg(target_arch = "aarch64")]
macro_rules! jump {
    () => {
        "hint 34\nb "
    };
}

macro_rules! forward {
    ($($name:literal)*) => {$(
        forward!($name, "", "f64");
        forward!($name, "f", "f32");
    )*};
    ($name:literal, $suffix:literal, $other_suffix:literal) => {
        std::arch::global_asm!(
            concat!(".pushsection .text.lanec.", $name, $suffix, ", \"ax\", %progbits"),
            ".balign 4",
            concat!(".weak ", $name, $suffix),
            concat!(".hidden ", $name, $suffix),
            concat!(".type ", $name, $suffix, ", %function"),
            concat!($name, $suffix, ":"),
            concat!(jump!(), $name, $other_suffix),
            ".popsection",
        );
    };
}

forward!("cbrt" "ceil" "copysign" "fabs" "fdim" "floor" "fma" "fmax" "fmin" "fmod" "rint" "round" "roundeven" "sqrt" "trunc");
