//! JIT code as a guest in its host's process: unwinding, constructors, the C library, `fork` and mappings.

#![allow(unsafe_code)]

use lanec::{Code, Compiler, Module};
use std::cell::RefCell;
use std::process::{Command, Output};

thread_local!(static SAID: RefCell<Vec<i32>> = const { RefCell::new(Vec::new()) });

extern "C" fn say(number: i32) {
    SAID.with_borrow_mut(|said| said.push(number));
}

extern "C-unwind" fn fail() {
    std::panic::resume_unwind(Box::new(42));
}

fn try_jit(text: &str) -> lanec::Result<Code> {
    let compiler = Compiler::new().symbol("say", say as *const ()).symbol("fail", fail as *const ());
    compiler.jit(Module::parse(text)?)
}

fn jit(text: &str) -> Code {
    try_jit(text).unwrap()
}

/// Calls `@f`, which takes nothing and is safe to call.
fn run(code: &Code) -> i32 {
    // SAFETY: each test's `@f` uses only its module's memory.
    unsafe { code.function::<fn() -> i32>("f").unwrap().call() }
}

fn assert_panics(code: &Code) {
    let payload = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| run(code))).unwrap_err();
    assert_eq!(payload.downcast_ref(), Some(&42));
}

#[test]
fn a_panic_passes_through_frames_of_any_size() {
    // Freed tables must be forgotten, or the next module at the same address would be unwound by them.
    for bytes in [8, 200, 5_000, 70_000, 8] {
        assert_panics(&jit(&format!(
            "declare void @fail(ptr)
            define internal void @inner() noinline {{
              %array = alloca [{bytes} x i8], align 64
              call void @fail(ptr %array)
              ret void
            }}
            define i32 @f() {{
              call void @inner()
              ret i32 0
            }}"
        )));
    }
}

fn with_landing_pad(clause: &str) -> String {
    format!(
        "declare void @fail()
        declare void @say(i32)
        declare i32 @rust_eh_personality(...)
        define i32 @f() personality ptr @rust_eh_personality {{
          invoke void @say(i32 1) to label %next unwind label %pad
        next:
          invoke void @fail() to label %done unwind label %pad
        done:
          ret i32 0
        pad:
          %stage = phi i32 [2, %0], [3, %next]
          %exception = landingpad {{ ptr, i32 }} {clause}
          call void @say(i32 %stage)
          resume {{ ptr, i32 }} %exception
        }}"
    )
}

#[test]
#[cfg_attr(target_env = "msvc", ignore = "Microsoft's exceptions have no landing pads")]
fn a_panic_runs_the_cleanups_on_its_way() {
    assert_panics(&jit(&with_landing_pad("cleanup")));
    assert_eq!(SAID.take(), [1, 3]);
    let catches = try_jit(&with_landing_pad("catch ptr null")).err().unwrap();
    assert!(catches.message().contains("@rust_eh_personality is used but not defined"), "{catches}");
}

#[test]
fn a_backtrace_reaches_the_host_beyond_the_code() {
    #[inline(never)]
    extern "C" fn depth() -> i32 {
        let frames = format!("{:#}", std::backtrace::Backtrace::force_capture());
        frames.lines().filter(|line| line.trim_start().starts_with(|first: char| first.is_ascii_digit())).count() as i32
    }
    let code = jit("define i32 @f(ptr %callee, i32 %levels) noinline {
          %is_last = icmp eq i32 %levels, 0
          br i1 %is_last, label %last, label %deeper
        last:
          %found = call i32 %callee()
          ret i32 %found
        deeper:
          %fewer = sub i32 %levels, 1
          %inner = call i32 @f(ptr %callee, i32 %fewer)
          fence seq_cst
          ret i32 %inner
        }");
    let function = code.function::<fn(*const u8, i32) -> i32>("f").unwrap();
    // SAFETY: `depth` has the type that the code calls.
    let [shallow, deep] = [0, 5].map(|levels| unsafe { function.call(depth as *const u8, levels) });
    assert!(deep == shallow + 5 && shallow > depth(), "{shallow} and {deep}");
}

#[test]
fn constructors_run_on_loading_and_destructors_on_drop() {
    let functions: String =
        (1..=7).map(|n| format!("define internal void @f{n}() {{ call void @say(i32 {n})\nret void }}\n")).collect();
    let list = |name: &str, entries: &[(u32, u32)]| {
        let entry =
            |(priority, n): &(u32, u32)| format!("{{ i32, ptr, ptr }} {{ i32 {priority}, ptr @f{n}, ptr null }}");
        let spelled = entries.iter().map(entry).collect::<Vec<_>>().join(", ");
        format!("@llvm.global_{name} = appending global [{} x {{ i32, ptr, ptr }}] [{spelled}]\n", entries.len())
    };
    let lists = list("ctors", &[(65535, 3), (101, 2), (65535, 4)]) + &list("dtors", &[(65535, 6)]);
    let code = jit(&format!(
        r#"declare void @say(i32)
        @early = global ptr @f1, section ".preinit_array"
        @late = global ptr @f7, section ".fini_array.00100"
        {functions}{lists}"#
    ));
    say(5);
    drop(code);
    assert_eq!(SAID.take(), [1, 2, 3, 4, 5, 6, 7]);
}

#[test]
fn variables_start_afresh_and_aligned() {
    let text = "@count = internal global i32 40, align 4096
        @zeros = global [100000 x i32] zeroinitializer
        @last = alias i32, getelementptr (i32, ptr @zeros, i64 99999)
        define i32 @f() {
          %count = load volatile i32, ptr @count
          %last = load volatile i32, ptr @last
          store volatile i32 2, ptr @last
          %address = ptrtoint ptr @count to i32
          %low = and i32 %address, 4095
          %sum = add i32 %count, %last
          %all = add i32 %sum, %low
          ret i32 %all
        }";
    for code in [jit(text), jit(text)] {
        assert_eq!([run(&code), run(&code)], [40, 42]);
    }
}

#[test]
#[cfg_attr(all(target_os = "macos", target_arch = "aarch64"), ignore = "Apple silicon has no variables among code")]
fn a_constant_may_hold_its_distance_to_a_variable() {
    let code = jit("@variable = internal global i32 0
        @distance = internal constant i32
          trunc (i64 sub (i64 ptrtoint (ptr @variable to i64), i64 ptrtoint (ptr @distance to i64)) to i32)
        define i32 @f() {
          store volatile i32 7, ptr @variable
          %distance = load volatile i32, ptr @distance
          %at = getelementptr i8, ptr @distance, i32 %distance
          %found = load volatile i32, ptr %at
          ret i32 %found
        }");
    assert_eq!(run(&code), 7);
}

#[test]
fn every_function_of_libm_is_found_and_nothing_else() {
    let address_of = |name: &str| try_jit(&format!("declare void @{name}()\n@at = constant ptr @{name}"));
    let standard = "acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 expm1 \
        fabs fdim floor fma fmax fmin fmod frexp hypot ilogb ldexp lgamma llrint llround log log10 log1p log2 logb \
        lrint lround modf nan nearbyint nextafter pow remainder remquo rint round roundeven scalbln scalbn sin sincos \
        sinh sqrt tan tanh tgamma trunc";
    let of_glibc =
        if cfg!(all(target_os = "linux", target_env = "gnu")) { "j0 yn nextup lgamma_r cexp fegetround" } else { "" };
    let names = standard.split(' ').flat_map(|name| [name.to_owned(), format!("{name}f")]);
    for name in names.chain(of_glibc.split_whitespace().map(String::from)) {
        address_of(&name).unwrap();
    }
    assert!(address_of("system").is_err() && address_of("malloc").is_err());

    let code = jit("declare float @ldexpf(float, i32) nobuiltin
        declare double @exp10(double) nobuiltin
        define double @f(float %x, double %y) {
          %scaled = call float @ldexpf(float %x, i32 3)
          %wide = fpext float %scaled to double
          %power = call double @exp10(double %y)
          %sum = fadd double %wide, %power
          ret double %sum
        }");
    // SAFETY: the function uses no memory.
    assert_eq!(unsafe { code.function::<fn(f32, f64) -> f64>("f").unwrap().call(1.5, 2.0) }, 112.0);
}

/// Runs a test again in a process of its own, with this variable set. In that process, it gives `None`.
fn again_with(test: &str, variable: &str) -> Option<Output> {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", test, "--nocapture"]).env(variable, "1");
    std::env::var_os(variable).is_none().then(|| command.output().unwrap())
}

/// Set by `.ci/aarch64`, where a program can't start itself.
fn is_emulated() -> bool {
    std::env::var_os("LANEC_TEST_EMULATED").is_some()
}

#[test]
fn an_overrun_of_a_protected_frame_ends_the_process() {
    let code = jit("define void @f(i64 %bytes) sspstrong {
          %array = alloca [32 x i8]
          call void @llvm.memset.p0.i64(ptr %array, i8 65, i64 %bytes, i1 true)
          ret void
        }");
    let function = code.function::<fn(i64)>("f").unwrap();
    // SAFETY: the bytes are the array's.
    unsafe { function.call(32) };
    if is_emulated() {
        return;
    }
    match again_with("an_overrun_of_a_protected_frame_ends_the_process", "LANEC_TEST_OVERRUN") {
        Some(output) => assert!(String::from_utf8_lossy(&output.stderr).contains("overrun a buffer"), "{output:?}"),
        // SAFETY: the bytes reach the canary and no further, so the process ends before anything reads them.
        None => unsafe { function.call(48) },
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use super::*;
    use std::sync::atomic::{AtomicBool, Ordering};

    #[test]
    fn perf_gets_names_on_request() {
        let path = format!("/tmp/perf-{}.map", std::process::id());
        let code = jit("define i32 @f() { ret i32 1 }\ndefine void @\"two\\0Alines\"() { ret void }");
        if is_emulated() {
            return;
        }
        if let Some(output) = again_with("linux::perf_gets_names_on_request", "LANEC_PERF_MAP") {
            return assert!(output.status.success() && !std::fs::exists(path).unwrap(), "{output:?}");
        }
        let map = std::fs::read_to_string(&path).unwrap();
        std::fs::remove_file(path).unwrap();
        let lines: Vec<Vec<_>> = map.lines().map(|line| line.splitn(3, ' ').collect()).collect();
        assert_eq!([lines[0][0], lines[0][2]], [&format!("{:x}", code.address("f").unwrap().addr()), "f"]);
        assert_eq!(lines[1][2], "two lines");
    }

    fn counter(start: usize) -> Code {
        jit(&format!("@n = global i32 {start}\ndefine i32 @f() {{ %n = load volatile i32, ptr @n\nret i32 %n }}"))
    }

    /// A process may have about 65,000. `LANEC_TEST_MODULES=100000` passes that for real.
    #[test]
    fn modules_share_mappings() {
        let mappings = || std::fs::read_to_string("/proc/self/maps").unwrap().lines().count();
        let count = std::env::var("LANEC_TEST_MODULES").map_or(4_000, |count| count.parse().unwrap());
        let limit = mappings() + count / 8 + 400;
        let mut alive: Vec<_> = (0..count).map(|start| (start as i32, counter(start))).collect();
        assert!(mappings() < limit, "{}", mappings());
        alive.retain(|(start, _)| start % 2 == 0);
        assert!(mappings() < limit, "{} after freeing every other", mappings());
        alive.extend((0..500).map(|start| (start as i32, counter(start))));
        assert!(alive.iter().all(|(start, code)| run(code) == *start));
    }

    #[test]
    fn a_child_can_compile_whatever_its_parent_was_doing() {
        unsafe extern "C" {
            fn fork() -> i32;
            fn waitpid(child: i32, status: &mut i32, options: i32) -> i32;
            safe fn alarm(seconds: u32) -> u32;
            safe fn _exit(status: i32) -> !;
        }
        let is_done = AtomicBool::new(false);
        let statuses: Vec<i32> = std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_done.load(Ordering::Relaxed) {
                    drop((0..200).map(counter).collect::<Vec<_>>());
                }
            });
            let one_child = |_| {
                let mut status = -1;
                // SAFETY: the child only compiles and exits, and glibc's allocator is ready for that.
                unsafe {
                    let child = fork();
                    if child == 0 {
                        alarm(20);
                        _exit(run(&counter(7)) - 7);
                    }
                    waitpid(child, &mut status, 0);
                }
                status
            };
            let statuses = (0..60).map(one_child).collect();
            is_done.store(true, Ordering::Relaxed);
            statuses
        });
        assert_eq!(statuses, [0; 60]);
    }
}
