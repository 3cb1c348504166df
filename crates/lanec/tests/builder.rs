//! What the builder refuses, and the shapes of code that its examples don't reach.

use lanec::{Compiler, ErrorKind, FunctionBuilder, Kernel, KernelBuilder, Module};

fn refusal(build: impl FnOnce(&KernelBuilder<f32>)) -> String {
    let error = Kernel::new(build).unwrap_err();
    assert_eq!((error.kind(), error.span().unwrap().file), (ErrorKind::Build, Some(file!())), "{error}");
    error.message().to_owned()
}

#[test]
fn the_first_mismatch_is_reported_with_both_shapes_and_its_line() {
    let line = line!() + 2;
    let error = Kernel::<f32>::new(|k| {
        let wrong = k.input(2, 3) * k.input(2, 3);
        k.output(wrong + k.input(7, 7));
    });
    let expected = format!("{}:{line}:21: can't multiply a 2x3 matrix by a 2x3 matrix: 3 columns meet 2 rows", file!());
    assert_eq!(error.unwrap_err().to_string(), expected);
}

#[test]
fn each_mistake_is_named() {
    let cases = [
        (refusal(|k| k.output(k.input(0, 3))), "can't be empty"),
        (refusal(|k| k.output(k.input(1 << 40, 1 << 40))), "past the limit"),
        (refusal(|k| k.output(k.input(2, 2).max(k.input(4, 1)))), "a 2x2 matrix and a 4x1 matrix"),
        (refusal(|k| k.output(k.input(2, 2).less(0.0).select(k.input(1, 4), 0.0))), "a 2x2 matrix and a 1x4 matrix"),
        (refusal(|k| k.output(k.input(2, 2).get(2, 0).fill(1, 1))), "no row 2, column 0"),
        (refusal(|k| k.output(k.input(2, 2).shuffle(1, 1, |_, _| (0, 2)))), "no row 0, column 2"),
        (refusal(|k| k.output(k.input(2, 2).broadcast(4, 2))), "can't broadcast a 2x2 matrix to 4x2"),
        (refusal(|k| k.output(k.input(2, 2).beside(k.input(3, 1)))), "a 3x1 matrix beside a 2x2 matrix"),
        (refusal(|k| k.output(k.matrix(2, 2, &[1.0]))), "4 elements, not 1"),
        (refusal(|k| k.update(2, 3, |x| x.t())), "a 2x3 matrix with a 3x2 matrix"),
        (refusal(|k| k.output(k.repeat(2, k.input(2, 3), |_, x| x.t()))), "can't become a 3x2 matrix"),
        (refusal(|k| k.repeat(k.scalar(1).fill(1, 1), (), |_, ()| ())), "a loop's count can't be a 1x1 matrix"),
        (refusal(|k| k.repeat(0, (), |_, ()| k.output(k.input(1, 1)))), "`output` can't stand in the body"),
        (refusal(|k| k.repeat(0, (), |_, ()| k.update(1, 1, |x| x))), "`update` can't stand in the body"),
    ];
    for (message, words) in cases {
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn a_value_stays_in_its_loop_and_its_builder() {
    let leaked = refusal(|k| {
        let mut inside = None;
        k.repeat(2, (), |trip, ()| inside = Some(k.input(1, 1) + trip.cast::<f32>()));
        k.output(inside.unwrap());
    });
    assert!(leaked.contains("used after it"), "{leaked}");
    Kernel::<f32>::new(|outer| {
        let foreign = outer.input(1, 1);
        assert!(refusal(|inner| inner.output(foreign)).contains("another builder"));
    })
    .unwrap();
}

#[test]
fn a_failed_definition_leaves_the_module_as_it_was() {
    let mut module = Module::parse("@global = global i8 0  define void @taken() { ret void }").unwrap();
    let before = module.to_string();
    type Build = fn(&FunctionBuilder);
    let mistakes: [(&str, Build); 6] = [
        ("taken", |_| {}),
        ("global", |_| {}),
        ("llvm.trap", |_| {}),
        ("new", |f| f.call_void("taken", f.scalar(1))),
        ("new", |f| f.repeat(1, (), |i, ()| f.set_result(i))),
        ("new", |f| f.pointer_param().store_strided(f.scalar(1).fill(4, 2), 3)),
    ];
    for (name, build) in mistakes {
        assert_eq!(module.define(name, build).unwrap_err().kind(), ErrorKind::Build);
        assert_eq!(module.to_string(), before);
    }
}

#[test]
fn nested_loops_late_parameters_and_forward_calls_survive_printing() {
    let mut module = Module::new();
    let triangle = |f: &FunctionBuilder| {
        let total = f.repeat(f.scalar_param::<i64>(), f.scalar(0i64), |i, total| {
            f.repeat(i, total, |j, total| total + f.call::<i64>("weigh", (j, f.scalar_param::<u8>())))
        });
        f.set_result(total);
    };
    module.define("triangle", triangle).unwrap();
    module.define("weigh", |f| f.set_result(f.scalar_param::<i64>() * f.scalar_param::<u8>().cast::<i64>())).unwrap();
    for module in [Module::parse(&module.to_string()).unwrap(), module] {
        let code = Compiler::new().jit(module).unwrap();
        let triangle = code.function::<fn(i64, u8) -> i64>("triangle").unwrap();
        // SAFETY: the function uses no memory.
        #[allow(unsafe_code)]
        let results = [5, 0, -3].map(|count| unsafe { triangle.call(count, 200) });
        assert_eq!(results, [2000, 0, 0]);
    }
}

#[test]
fn many_buffers_keep_their_order() {
    let kernel = Kernel::<i32>::new(|k| (0..100).for_each(|i| k.output(k.input(1, 1) * i))).unwrap();
    let (inputs, mut outputs): ([[i32; 1]; 100], _) = (std::array::from_fn(|i| [i as i32]), [[0]; 100]);
    kernel.run(&inputs.each_ref().map(|x| &x[..]), &mut outputs.each_mut().map(|x| &mut x[..])).unwrap();
    assert_eq!(outputs, inputs.map(|[i]| [i * i]));
    assert_eq!(kernel.run(&[], &mut []).unwrap_err().message(), "the kernel's inputs number 100, not 0");
}
