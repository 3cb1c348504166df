//! Typed calls, host symbols and globals in compiled code.

#![allow(unsafe_code)]

use lanec::{Code, Compiler, ErrorKind, Module};

fn jit(text: &str) -> Code {
    Compiler::new().jit(Module::parse(text).unwrap()).unwrap()
}

#[test]
fn everything_can_be_shared_between_threads() {
    fn shared<T: Send + Sync>() {}
    shared::<(Code, Compiler, Module, lanec::Error, lanec::Kernel<f32>, lanec::Gemm<f32>)>();
    shared::<lanec::Function<fn(*mut f32)>>();
}

#[test]
fn a_signature_must_match_in_how_it_is_passed() {
    let code = jit("define zeroext i1 @odd(i8 signext %x) { %b = trunc i8 %x to i1  ret i1 %b }
        define i1 @loose(i1 %x) { ret i1 %x }
        define void @copied(ptr byval(i64) %p) { ret void }
        define fastcc void @fast() { ret void }
        define <4 x float> @vector(<4 x float> %x) { ret <4 x float> %x }
        define internal void @hidden() { ret void }
        @data = global i32 0");
    // SAFETY: the function uses no memory.
    assert!(unsafe { code.function::<fn(i8) -> bool>("odd").unwrap().call(-3) });
    let errors = [
        code.function::<fn(u8) -> bool>("odd").err(),
        code.function::<fn(i8)>("odd").err(),
        code.function::<fn(i8, i8) -> bool>("odd").err(),
        code.function::<fn(bool) -> bool>("loose").err(),
        code.function::<fn(*const i64)>("copied").err(),
        code.function::<fn()>("fast").err(),
        code.function::<fn()>("hidden").err(),
        code.function::<fn()>("data").err(),
    ];
    assert_eq!(errors.map(|error| error.map(|error| error.kind())), [Some(ErrorKind::Call); 8]);
    assert_eq!(
        code.function::<fn(f32) -> f32>("vector").unwrap_err().message(),
        "`<4 x float> @vector(<4 x float>)` can't be called as `fn(f32) -> f32`: \
         parameter 1 differs in its type or in how it is passed"
    );
}

#[test]
fn globals_tables_and_other_modules_are_linked() {
    let library = jit("define i32 @double(i32 %x) { %y = add i32 %x, %x  ret i32 %y }");
    let step = 5i32;
    let text = "@count = global i32 0
        @step = external global i32
        @table = constant [2 x ptr] [ptr @advance, ptr @double]
        declare i32 @double(i32)
        declare extern_weak void @absent()
        define internal i32 @advance(i32 %x) {
          %old = load i32, ptr @count
          %step = load i32, ptr @step
          %new = add i32 %old, %step
          store i32 %new, ptr @count
          ret i32 %new
        }
        define i32 @pick(i64 %i, i32 %x) {
          %at = getelementptr ptr, ptr @table, i64 %i
          %f = load ptr, ptr %at
          %r = call i32 %f(i32 %x)
          ret i32 %r
        }
        define ptr @weak() { ret ptr @absent }";
    let compiler = Compiler::new().symbol("step", (&raw const step).cast());
    let missing = compiler.jit(Module::parse(text).unwrap()).unwrap_err();
    assert_eq!((missing.kind(), missing.span().unwrap().line), (ErrorKind::Compile, 4));

    let code = compiler.symbol("double", library.address("double").unwrap()).jit(Module::parse(text).unwrap()).unwrap();
    let pick = code.function::<fn(usize, i32) -> i32>("pick").unwrap();
    // SAFETY: the indices are within the table, and `library` and `step` are alive.
    unsafe {
        assert_eq!([pick.call(0, 0), pick.call(1, 21), pick.call(0, 0)], [5, 42, 10]);
        assert!(code.function::<fn() -> *const u8>("weak").unwrap().call().is_null());
    }
}

#[test]
fn code_for_another_machine_is_not_loaded() {
    let other = if cfg!(target_arch = "aarch64") { "x86_64-unknown-linux-gnu" } else { "aarch64-unknown-linux-gnu" };
    let module = Module::parse(&format!("target triple = \"{other}\"")).unwrap();
    assert_eq!(Compiler::new().jit(module).unwrap_err().kind(), ErrorKind::Target);
}
