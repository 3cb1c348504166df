//! Calls whose signature is known only at run time.

#![allow(unsafe_code, clippy::undocumented_unsafe_blocks)]

use lanec::dynamic::{Entry, Kind, Lane};
use lanec::{Compiler, ErrorKind, Module};

const TEXT: &str = "
define { double, <2 x i1> } @mix(ptr noalias %out, ptr %in, <2 x i5> %small, float %factor) {
  %m = load <6 x float>, ptr %in, align 4
  %t = call <6 x float> @llvm.matrix.transpose.v6f32(<6 x float> %m, i32 2, i32 3)
  %twice = fadd <6 x float> %t, %t
  store <6 x float> %twice, ptr %out, align 8
  %wide = fpext float %factor to double
  %negative = icmp slt <2 x i5> %small, zeroinitializer
  %first = insertvalue { double, <2 x i1> } poison, double %wide, 0
  %both = insertvalue { double, <2 x i1> } %first, <2 x i1> %negative, 1
  ret { double, <2 x i1> } %both
}
define void @aggregate({ i8 } %x) { ret void }
declare <6 x float> @llvm.matrix.transpose.v6f32(<6 x float>, i32, i32)";

fn entry(name: &str) -> lanec::Result<Entry> {
    Entry::new(Module::parse(TEXT)?, Some(name))
}

fn address<T>(buffer: &mut T) -> *mut u8 {
    std::ptr::from_mut(buffer).cast()
}

#[test]
fn parameters_are_described_by_their_use() -> lanec::Result<()> {
    let entry = entry("mix")?;
    assert_eq!(entry.to_string(), "@mix takes (ptr %out, ptr %in, <2 x i5> %small, float %factor)");
    let [out, input, ..] = entry.params() else { panic!("too few parameters") };
    assert_eq!((out.lane(), out.matrix(), out.extent(), out.align()), (Some(Lane::Float), Some((3, 2)), 24, 8));
    assert!(out.is_written() && out.is_noalias() && input.is_read_only() && !input.is_open_ended());
    assert!(
        entry.results().iter().map(|part| part.kind).eq([Kind::Number(Lane::Double), Kind::Vector(Lane::Int(1), 2)])
    );
    assert!(input.check_matrix((2, 3), false).is_ok() && input.check_matrix((2, 3), true).is_err());
    assert!(entry.check_len(1, 6, 4).is_ok());
    assert_eq!(entry.check_len(1, 5, 4).unwrap_err().span().unwrap().line, 3);
    Ok(())
}

#[test]
fn any_signature_is_called_through_one_table() -> lanec::Result<()> {
    let entry = entry("mix")?;
    let mut out = [0u64; 3];
    let mut input = [1.0f32, 2.0, 3.0, 4.0, 5.0, 6.0];
    let (mut small, mut factor, mut wide, mut negative) = ([15u8, 16], 1.5f32, 0.0f64, [9u8; 2]);
    let table = [
        address(&mut out),
        address(&mut input),
        address(&mut small),
        address(&mut factor),
        address(&mut wide),
        address(&mut negative),
    ];
    unsafe { entry.compile(&Compiler::new())?.call(&table) };
    assert_eq!(unsafe { table[0].cast::<[f32; 6]>().read() }, [2.0, 6.0, 10.0, 4.0, 8.0, 12.0]);
    let mut counter = entry.flop_counter(&Compiler::new())?;
    assert_eq!(unsafe { [counter.count(&table).count, counter.count(&table).count] }, [6, 6]);
    assert_eq!((wide, negative), (1.5, [0, 1]));
    Ok(())
}

#[test]
fn what_cant_be_called_is_named() {
    assert!(entry("aggregate").unwrap_err().message().contains("{ i8 }"));
    let missing = entry("absent").unwrap_err();
    assert!(missing.kind() == ErrorKind::Call && missing.message().ends_with("the module has mix, aggregate"));
}

#[test]
fn a_null_host_function_is_an_error() -> lanec::Result<()> {
    let module = Module::parse("declare void @host()  define void @f() { call void @host()  ret void }")?;
    let error = Compiler::new().symbol("host", std::ptr::null()).jit(module.clone()).unwrap_err();
    assert_eq!(error.message(), "the address that was given for @host is null");
    assert!(Compiler::new().find_symbols(|_| Some(std::ptr::null())).jit(module).is_err());
    Ok(())
}
