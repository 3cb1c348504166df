//! A function's parameters, calls and result, and its place in a module.

use super::node::{Node, Shape};
use super::{Builder, Draft, Pointer, Scalar, Values};
use crate::code::{Passing, passing};
use crate::{Element, Error, Result};
use lanec_array::DType;
use lanec_ir::{
    Attribute, Attributes, Body, CallSite, Callee, Definition, Flags, Inst, Module, Notes, Op, Signature, Type, Value,
};
use std::cell::RefCell;
use std::ops::Deref;

/// Builds one function for [`Module::define`](crate::Module::define). Its parameters come in the order in which they
/// are asked for.
///
/// ```
/// let mut module = lanec::Module::new();
/// module.define("sum_of_squares", |f| {
///     let (data, blocks) = (f.pointer_param::<f32>(), f.scalar_param::<i64>());
///     let sums = f.repeat(blocks, f.scalar(0.0).fill(4, 1), |i, sums| {
///         let x = data.offset(i * 4).load(4, 1);
///         sums + x.mul_elements(x)
///     });
///     f.set_result(sums.sum());
/// })?;
///
/// let code = lanec::Compiler::new().jit(module)?;
/// let sum_of_squares = code.function::<fn(*const f32, usize) -> f32>("sum_of_squares")?;
/// assert_eq!(unsafe { sum_of_squares.call([3.0; 8].as_ptr(), 2) }, 72.0);
/// # Ok::<(), lanec::Error>(())
/// ```
#[derive(Debug)]
pub struct FunctionBuilder {
    builder: Builder,
    interface: RefCell<Interface>,
}

#[derive(Debug, Default)]
struct Interface {
    params: Vec<(Value, Attributes)>,
    result: Option<(Value, Attributes)>,
    /// Each call, with the name that it calls.
    calls: Vec<(Value, Box<str>)>,
    latches: Vec<Value>,
}

impl Deref for FunctionBuilder {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.builder
    }
}

fn words(word: Option<&str>) -> Attributes {
    Attributes(word.map(|word| Attribute::Word(word.into())).into_iter().collect())
}

impl FunctionBuilder {
    pub(crate) fn new() -> Self {
        Self { builder: Builder::for_function(), interface: RefCell::default() }
    }

    fn param(&self, dtype: DType, (ty, attribute): Passing) -> Node<'_> {
        self.make(&[], dtype, |draft| {
            let params = &mut self.interface.borrow_mut().params;
            let value = draft.function().body.add(Inst::new(Op::Param(params.len() as u32), ty, &[]));
            params.push((value, words(attribute)));
            Ok((value.0, Shape::Scalar))
        })
    }

    /// The next parameter, the memory that large temporaries move to.
    pub(crate) fn workspace_param(&self) {
        self.param(DType::U8, (Type::PTR, Some("noalias")));
        if let Some((_, attributes)) = self.interface.borrow_mut().params.last_mut() {
            attributes.0.push(Attribute::Text(lanec_driver::WORKSPACE.into(), None));
        }
    }

    /// Lets `write` add to the function, and go on in another block. It gives the latches of its loops,
    /// which are final.
    pub(crate) fn write_ir(&self, write: impl FnOnce(&mut lanec_ir::Builder) -> Vec<Value>) {
        self.attempt(&[], |draft| {
            let form = draft.function();
            let mut ir = form.ir();
            self.interface.borrow_mut().latches.extend(write(&mut ir));
            form.block = ir.block;
            Ok(())
        });
    }

    /// The next parameter, a number.
    ///
    /// ```
    /// let mut module = lanec::Module::new();
    /// module.define("next", |f| f.set_result(f.scalar_param::<i32>() + 1))?;
    /// assert!(module.to_string().contains("define i32 @next(i32 "));
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn scalar_param<T: Element>(&self) -> Scalar<'_, T> {
        Scalar::new(self.param(T::DTYPE, passing::<T>()))
    }

    /// The next parameter, a pointer whose memory may overlap any other's.
    ///
    /// ```
    /// let mut module = lanec::Module::new();
    /// module.define("first", |f| f.set_result(f.pointer_param::<f32>().load(1, 1).get(0, 0)))?;
    /// assert!(module.to_string().contains("define float @first(ptr "));
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn pointer_param<T: Element>(&self) -> Pointer<'_, T> {
        Pointer::new(self.param(T::DTYPE, (Type::PTR, None)))
    }

    /// The next parameter, a pointer as C's `restrict`: during a call, memory that is used through it and is written
    /// at all is used through it alone. That promise saves checks and copies.
    ///
    /// ```
    /// let mut module = lanec::Module::new();
    /// module.define("copy", |f| f.noalias_param::<f32>().store(f.noalias_param().load(4, 4)))?;
    /// assert!(module.to_string().contains("@copy(ptr noalias "));
    /// # Ok::<(), lanec::Error>(())
    /// ```
    pub fn noalias_param<T: Element>(&self) -> Pointer<'_, T> {
        Pointer::new(self.param(T::DTYPE, (Type::PTR, Some("noalias"))))
    }

    /// Makes the function return this number when it ends.
    ///
    /// ```
    /// let mut module = lanec::Module::new();
    /// module.define("half", |f| f.set_result(f.scalar(0.5f64)))?;
    /// let code = lanec::Compiler::new().jit(module)?;
    /// assert_eq!(unsafe { code.function::<fn() -> f64>("half")?.call() }, 0.5);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn set_result<T: Element>(&self, result: Scalar<'_, T>) {
        self.attempt(&[result.node], |draft| {
            if draft.function().is_in_loop() {
                return Err("`set_result` can't stand in the body of `repeat`".into());
            }
            self.interface.borrow_mut().result = Some((result.node.built.value(), words(passing::<T>().1)));
            Ok(())
        });
    }

    /// Calls a function that returns a number: one of the module's, of C's math library, or of
    /// [the host's](crate::Compiler::symbol). A matrix is passed as clang passes a `matrix_type`.
    ///
    /// ```
    /// let mut module = lanec::Module::new();
    /// module.define("f", |f| f.set_result(f.call::<f64>("hypot", (f.scalar_param::<f64>(), f.scalar(4.0)))))?;
    /// let code = lanec::Compiler::new().jit(module)?;
    /// assert_eq!(unsafe { code.function::<fn(f64) -> f64>("f")?.call(3.0) }, 5.0);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn call<'b, T: Element>(&'b self, name: &str, arguments: impl Values<'b>) -> Scalar<'b, T> {
        Scalar::new(self.add_call(name, T::DTYPE, passing::<T>(), arguments))
    }

    /// As [`FunctionBuilder::call`], for a function that returns nothing.
    ///
    /// ```
    /// let mut module = lanec::Gemm::<f32>::options(2, 2, 2).module("gemm")?;
    /// module.define("square", |f| {
    ///     let (a, out) = (f.pointer_param::<f32>(), f.pointer_param::<f32>());
    ///     f.call_void("gemm", (a, a, out));
    /// })?;
    /// let code = lanec::Compiler::new().jit(module)?;
    /// let mut out = [0.0; 4];
    /// unsafe { code.function::<fn(*const f32, *mut f32)>("square")?.call([3.0; 4].as_ptr(), out.as_mut_ptr()) };
    /// assert_eq!(out, [18.0; 4]);
    /// # Ok::<(), lanec::Error>(())
    /// ```
    #[track_caller]
    pub fn call_void<'b>(&'b self, name: &str, arguments: impl Values<'b>) {
        self.add_call(name, DType::U8, (Type::Void, None), arguments);
    }

    #[track_caller]
    fn add_call<'b>(
        &'b self,
        name: &str,
        dtype: DType,
        (result, extension): Passing,
        arguments: impl Values<'b>,
    ) -> Node<'b> {
        self.make(&arguments.nodes(), dtype, |draft| {
            let draft = draft.function();
            let (mut signature, mut args) = (Signature::new(result, []), Vec::new());
            signature.result_attributes = words(extension);
            arguments.for_each(&mut |node, (_, extension)| {
                signature.params.push((draft.body[node.built.value()].ty, words(extension)));
                args.push(node.built.value());
            });
            // The callee is looked up when the function joins its module.
            let value = draft.ir().emit(Op::Call(Callee::Indirect), result, Flags::empty(), &args);
            let call = Some(Box::new(CallSite { signature, tail: None }));
            draft.body[value].notes = Some(Notes { call, ..Notes::default() }.into());
            self.interface.borrow_mut().calls.push((value, name.into()));
            Ok((value.0, Shape::Scalar))
        })
    }

    /// Adds the function to a module, or leaves the module as it was.
    #[track_caller]
    pub(crate) fn finish(self, module: &mut Module, name: &str) -> Result<()> {
        let Interface { params, result, calls, latches } = self.interface.into_inner();
        let mut draft = match self.builder.draft.into_inner() {
            Draft::Function(form) => form,
            Draft::Failed(error) => return Err(error),
            Draft::Kernel(_) => unreachable!("it is a function's builder"),
        };
        let (result, result_attributes) = result.unzip();
        draft.ir().ret(result);
        let mut body = draft.body;
        lanec_array::mark_as_scheduled(module, &mut body, &latches);
        let mut signature = Signature::new(result.map_or(Type::Void, |value| body[value].ty), []);
        signature.result_attributes = result_attributes.unwrap_or_default();
        let values: Vec<_>;
        (values, signature.params) = params.into_iter().map(|(value, words)| (value, (body[value].ty, words))).unzip();

        let sizes = (module.symbols.len(), module.functions.len());
        let linked = link(module, name, &signature, &mut body, &calls).and_then(|index| {
            move_to_front(&mut body, &values);
            lanec_ir::verify_function(module, &signature, &body).map(|()| index).map_err(|error| error.message)
        });
        match linked {
            Ok(index) => (module.functions[index].signature, module.functions[index].body) = (signature, Some(body)),
            Err(message) => {
                module.symbols.truncate(sizes.0);
                module.functions.truncate(sizes.1);
                return Err(Error::at_caller(message));
            }
        }
        Ok(())
    }
}

/// The function of this name, which is declared if the module lacks it.
fn declare(module: &mut Module, name: &str, signature: &Signature) -> std::result::Result<usize, String> {
    if name.is_empty() || name.starts_with("llvm.") || name.contains(char::is_control) {
        return Err(format!("{name:?} can't name a function"));
    }
    match module.symbols.iter().find(|symbol| &*symbol.name == name).map(|symbol| &symbol.definition) {
        None => Ok(module.add_function(name, signature.clone(), None)),
        Some(&Definition::Function(index)) if module.functions[index].signature.accepts(signature) => Ok(index),
        Some(_) => Err(format!("the module already has `{name}`, with another type")),
    }
}

/// Declares the function and its callees, and gives its index.
fn link(
    module: &mut Module,
    name: &str,
    signature: &Signature,
    body: &mut Body,
    calls: &[(Value, Box<str>)],
) -> std::result::Result<usize, String> {
    let index = declare(module, name, signature)?;
    let function = &module.functions[index];
    if function.body.is_some() || module[function.symbol].linkage != lanec_ir::Linkage::External {
        return Err(format!("the module already defines `{name}`, or declares it weak"));
    }
    for (call, callee) in calls {
        let site = body[*call].call_site_mut().expect("a call's signature");
        let callee = declare(module, callee, &site.signature)?;
        let callee = &module.functions[callee];
        // A call must agree with its callee on the convention and on how each argument is passed.
        site.signature = Signature { attributes: Attributes::default(), ..callee.signature.clone() };
        body[*call].op = Op::Call(Callee::Symbol(callee.symbol));
    }
    Ok(index)
}

/// Makes the parameters, which are in rising order, the body's first values.
fn move_to_front(body: &mut Body, params: &[Value]) {
    let mut original: Vec<_> = (0..body.values.len()).collect();
    for (index, param) in params.iter().enumerate() {
        body.values.swap(index, param.index());
        original.swap(index, param.index());
    }
    let mut moved = vec![Value(0); original.len()];
    for (now, &before) in original.iter().enumerate() {
        moved[before] = Value::new(now);
    }
    let listed = body.blocks.iter_mut().flat_map(|block| &mut block.insts);
    for value in listed.chain(body.values.iter_mut().flat_map(|inst| &mut inst.args)) {
        *value = moved[value.index()];
    }
}
