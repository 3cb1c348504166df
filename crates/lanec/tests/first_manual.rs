//! The programs that the manual of version 0.1 shows, word for word. They must keep building and giving these results,
//! whatever today's manual shows.

#![allow(unsafe_code, clippy::undocumented_unsafe_blocks)]

#[test]
fn a_formula_with_a_transpose() -> lanec::Result<()> {
    let n = 2;
    let predict = lanec::Kernel::<f64>::new(|k| {
        let (f, p, q) = (k.input(n, n), k.input(n, n), k.input(n, n));
        k.output(f * p * f.t() + q);
    })?;

    let (f, p, q) = ([1.0, 0.0, 1.0, 1.0], [2.0, 0.0, 0.0, 3.0], [0.5; 4]); // column-major
    let mut out = [0.0; 4];
    predict.run(&[&f, &p, &q], &mut [&mut out])?;
    assert_eq!(out, [5.5, 3.5, 3.5, 3.5]);
    Ok(())
}

#[test]
fn a_layer_with_a_bias() -> lanec::Result<()> {
    let (outputs, inputs, batch) = (2, 3, 2);
    let layer = lanec::Kernel::<f32>::new(|k| {
        let (weights, bias) = (k.input(outputs, inputs), k.input(outputs, 1));
        let x = k.input(inputs, batch);
        k.output((weights * x + bias.broadcast(outputs, batch)).max(0.0));
    })?;

    let mut y = vec![0.0; outputs * batch];
    layer.run(&[&[1.0; 6], &[0.5, -4.0], &[1.0, 1.0, 1.0, 2.0, 2.0, 2.0]], &mut [&mut y])?;
    assert_eq!(y, [3.5, 0.0, 6.5, 2.0]);
    Ok(())
}

#[test]
fn a_gemm_with_leading_dimensions_per_call() -> lanec::Result<()> {
    // C = 2 Aᵀ B + C, where the leading dimensions come with each call.
    let gemm = lanec::Gemm::<f64>::options(2, 1, 2)
        .alpha(2.0)
        .beta(1.0)
        .transpose_a(true)
        .leading_dimensions_per_call(true)
        .compile()?;

    let mut c = [100.0, 200.0];
    gemm.run_strided(&[1.0, 2.0, 0.0, 3.0, 4.0], &[1.0, 10.0], &mut c, [3, 2, 2])?;
    assert_eq!(c, [142.0, 286.0]);
    Ok(())
}

#[test]
fn ir_text_with_a_host_function() -> lanec::Result<()> {
    extern "C" fn gain() -> f32 {
        10.0
    }

    let module = lanec::Module::parse(
        "declare float @gain()
         define float @amplify(ptr %p) {
           %x = load float, ptr %p
           %g = call float @gain()
           %y = fmul float %x, %g
           ret float %y
         }",
    )?;
    let code = lanec::Compiler::new().symbol("gain", gain as *const ()).jit(module)?;
    let amplify = code.function::<fn(*const f32) -> f32>("amplify")?;
    assert_eq!(unsafe { amplify.call(&1.5) }, 15.0);
    Ok(())
}

#[test]
fn a_built_function_with_a_loop() -> lanec::Result<()> {
    let mut module = lanec::Module::new();
    module.define("transform", |f| {
        let (matrix, points) = (f.noalias_param::<f32>(), f.noalias_param::<f32>());
        let count = f.scalar_param::<i64>();
        let matrix = matrix.load(2, 2);
        f.repeat(count, (), |i, ()| {
            let point = points.offset(i * 2);
            point.store(matrix * point.load(2, 1));
        });
    })?;
    println!("{module}"); // LLVM IR text

    let code = lanec::Compiler::new().jit(module)?;
    let transform = code.function::<fn(*const f32, *mut f32, usize)>("transform")?;
    let mut points = [1.0, 2.0, 3.0, 4.0];
    unsafe { transform.call([0.0, 1.0, 1.0, 0.0].as_ptr(), points.as_mut_ptr(), 2) };
    assert_eq!(points, [2.0, 1.0, 4.0, 3.0]);
    Ok(())
}

#[test]
fn a_gemm_for_a_build_script() -> Result<(), Box<dyn std::error::Error>> {
    let module = lanec::Gemm::<f32>::options(16, 16, 16).module("sgemm16")?;
    let object = lanec::Compiler::new().triple("x86_64-unknown-linux-gnu").object(module)?;
    assert!(object.starts_with(b"\x7fELF") && object.windows(8).any(|bytes| bytes == b"sgemm16\0"));
    Ok(())
}

#[test]
fn the_phrases_in_the_table_of_formulas() -> lanec::Result<()> {
    let kernel = lanec::Kernel::<f32>::new(|k| {
        k.set_float_mode(lanec::FloatMode::Strict);
        let (a, b) = (k.input(2, 2), k.input(2, 2).t());
        let factor = k.input(1, 1).get(0, 0);
        k.output(a.less(b).select(a.mul_elements(b), (a - b).abs().sqrt()).beside(a.min(b) / b * factor));
        k.update(2, 2, |old| k.repeat(3, old, |_, state| state * 2.0));
    })?;
    let (mut chosen, mut doubled) = ([0.0; 8], [1.0, 2.0, 3.0, 4.0]);
    kernel.run(&[&[1.0, 8.0, 3.0, 4.0], &[2.0, 4.0, 4.0, 4.0], &[10.0]], &mut [&mut chosen, &mut doubled])?;
    assert_eq!((chosen, doubled), ([2.0, 2.0, 12.0, 0.0, 5.0, 10.0, 7.5, 10.0], [8.0, 16.0, 24.0, 32.0]));

    let widen = lanec::Kernel::<i8, i32>::new(|k| k.output(k.input(1, 2).cast::<i32>() * 1000))?;
    let mut wide = [0; 2];
    widen.run(&[&[-128, 127]], &mut [&mut wide])?;
    assert_eq!(wide, [-128_000, 127_000]);
    Ok(())
}
