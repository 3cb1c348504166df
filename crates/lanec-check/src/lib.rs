//! Runs lanec's code beside the reference interpreter. Internal to lanec; `docs/testing.md` is its manual.

mod campaign;
mod case;
mod compile;
mod data;
mod directives;
mod entry;
mod failure;
mod generate;
pub mod plans;
mod platform;
mod reference;
mod runner;
mod shrink;
pub mod stress;
pub mod tools;

pub use campaign::{Campaign, Finding, Tally};
pub use case::Case;
pub use compile::{Compiler, Compilers};
pub use failure::{Failure, FailureKind};
pub use generate::{Theme, program};
pub use platform::Platform;
pub use shrink::shrink;

/// Panics unless each externally visible function of `text` does on this platform what the interpreter says.
#[track_caller]
pub fn assert_correct(platform: Platform, text: &str) {
    if let Err(failure) = Case::new(text).and_then(|case| case.check(platform)) {
        let shown: Vec<_> = text.lines().take(100).collect();
        panic!("{platform}: {failure}\n{}", shown.join("\n"));
    }
}

/// lanec's assembly for `text`. Panics if there is none.
#[track_caller]
pub fn assembly(platform: Platform, text: &str) -> String {
    compile::assembly(platform, text).unwrap_or_else(|failure| panic!("{platform}: {failure}"))
}

/// Declares a test for each of the listed platforms, which is ignored where the platform can't run.
///
/// ```text
/// lanec_check::on_platforms! {
///     fn sums(platform in avx2 avx512 neon) { lanec_check::assert_correct(platform, TEXT) }
/// }
/// ```
#[macro_export]
macro_rules! on_platforms {
    ($($(#[$note:meta])* fn $name:ident($platform:ident in $($on:ident)+) $body:block)*) => {$(
        $(#[$note])*
        fn $name($platform: $crate::Platform) $body

        mod $name {
            $($crate::on_platforms!(@$on #[test] fn $on() { super::$name(stringify!($on).parse().unwrap()) });)+
        }
    )*};
    (@avx2 $($test:tt)*) => { #[lanec_testing::needs("cc")] $($test)* };
    (@avx512 $($test:tt)*) => { #[lanec_testing::needs("cc", "cpu:avx512")] $($test)* };
    (@native $($test:tt)*) => { #[lanec_testing::needs("cc")] $($test)* };
    (@neon $($test:tt)*) => { #[lanec_testing::needs("aarch64-linux-gnu-gcc", "qemu-aarch64")] $($test)* };
    (@neoverse $($test:tt)*) => { $crate::on_platforms!(@neon $($test)*); };
}
