//! From a function and the words of a command line to a call that can be made, compiled or interpreted.

mod array;
mod given;
mod guarded;
pub mod interpreted;
mod native;
pub mod npy;
pub mod usage;
mod wrapper;

pub use array::{Array, shape_name};
pub use given::Fill;
pub use native::{Native, on_large_stack};

use crate::arguments::{Arguments, Flag};
use crate::failure::{Failure, Result, warn};
use crate::files::Source;
use array::{Element, Order};
use given::{Contents, Given};
use lanec_driver::Pipeline;
use lanec_ir::{Definition, Error, Function, Linkage, Module, Scalar, SymbolId, Type, Value};
use std::ffi::OsString;
use usage::{Shape, Usage};

pub const FLAGS: &[Flag] = &[
    ("--entry=NAME", "The function to call [default: the only one that is exported, or `kernel`]"),
    ("--row-major", "Lay out the matrices in buffers row after row, as C does, and not column after column"),
];

/// An argument or a part of the result.
pub struct Slot {
    /// `%a`, or `result`.
    pub name: String,
    pub array: Array,
    pub is_result: bool,
    /// Whether the function is known to write it.
    pub is_output: bool,
    align: usize,
}

pub struct Call {
    pub source: Source,
    /// With the wrapper.
    pub module: Module,
    pub entry: SymbolId,
    pub wrapper: SymbolId,
    pub slots: Vec<Slot>,
}

pub fn unused_name(module: &Module, stem: &str) -> String {
    let longest = module.symbols.iter().filter_map(|symbol| symbol.name.strip_prefix(stem)).map(str::len).max();
    format!("{stem}{}", "_".repeat(longest.map_or(0, |len| len + 1)))
}

fn choose_entry(module: &Module, name: Option<&str>) -> Result<SymbolId> {
    let defined = || module.functions.iter().filter(|function| function.body.is_some()).map(|function| function.symbol);
    let named = |name: &str| defined().find(|&symbol| &*module[symbol].name == name);
    let exported: Vec<_> = defined().filter(|&symbol| !module[symbol].linkage.is_local()).collect();
    let (found, complaint) = match (name, &exported[..]) {
        (Some(name), _) => (named(name.trim_start_matches('@')), format!("no function `{name}` is defined")),
        (None, &[only]) => return Ok(only),
        (None, _) => (named("kernel"), "name a function with --entry".to_owned()),
    };
    found.ok_or_else(|| {
        let names: Vec<_> = defined().map(|symbol| &*module[symbol].name).collect();
        Failure::new(match names.len() {
            0 => "the file defines no function".to_owned(),
            1..=10 => format!("{complaint}; the file has {}", names.join(", ")),
            count => format!("{complaint}; the file has {} and {} more", names[..10].join(", "), count - 10),
        })
    })
}

/// Makes the entry visible, and hides the other functions, so that only what it uses is compiled.
fn keep_only(module: &mut Module, entry: SymbolId) {
    for (index, symbol) in module.symbols.iter_mut().enumerate() {
        if matches!(symbol.definition, Definition::Function(index) if module.functions[index].body.is_some()) {
            symbol.linkage = if index == entry.index() { Linkage::External } else { Linkage::Internal };
        }
    }
}

/// The shape in which `len` elements are shown: as one matrix, as several, or as a list.
fn arrange(len: usize, matrix: Option<Shape>) -> Vec<usize> {
    match matrix {
        Some((rows, columns)) if len == rows * columns => vec![rows, columns],
        Some((rows, columns)) if len > 0 && len.is_multiple_of(rows * columns) => {
            vec![len / (rows * columns), rows, columns]
        }
        _ => vec![len],
    }
}

/// A parameter, while its argument is made.
struct Param<'a> {
    name: String,
    ty: Type,
    usage: Usage,
    given: Given<'a>,
    order: Order,
    seed: u64,
}

impl Param<'_> {
    /// The type whose range the numbers must be in, and the element that holds them.
    fn element(&self) -> Option<(Scalar, Element)> {
        let own = if self.ty == Type::PTR { self.usage.element } else { self.ty.element() };
        match self.given.element {
            Some(element) if self.ty == Type::PTR || own == Some(element.scalar) => Some((element.scalar, element)),
            _ => own.zip(own.and_then(Element::holding)),
        }
    }

    fn needs_trial(&self) -> bool {
        self.ty == Type::PTR && self.usage.is_open_ended && matches!(self.given.contents, Contents::Filled(_, None))
    }

    fn array(&self) -> std::result::Result<Array, String> {
        let known = self.element();
        let mut array = match &self.given.contents {
            Contents::Filled(fill, shape) => {
                let element = known.map_or(Element::BYTE, |(_, element)| element);
                let shape = shape.clone().unwrap_or_else(|| match (self.ty, self.usage.shape) {
                    (Type::PTR, matrix) => {
                        let len = (self.usage.extent as usize).div_ceil(element.size());
                        // With a stride, the last column's padding is never reached.
                        let whole = matrix.map(|(rows, columns)| rows.saturating_mul(columns));
                        vec![len.max(whole.filter(|&whole| whole / 2 <= len).unwrap_or(0))]
                    }
                    (Type::Vector(_, lanes), _) => vec![lanes as usize],
                    _ => Vec::new(),
                });
                let mut array = Array::zeros(element, shape, self.order)?;
                if *fill == Fill::Random {
                    array.fill_at_random(self.seed);
                }
                array
            }
            Contents::Literal(text) => {
                let (lane, element) = known.ok_or("its element type is unclear; give one, as in f32:[1,2]")?;
                given::literal(text, lane, element, self.order)?
            }
            Contents::File(path) => match (given::file(path, self.order)?, known) {
                (array, Some((lane, element))) if lane != array.element.scalar => {
                    if self.given.element.is_none() {
                        let (from, to) = (array.element.name(), element.name());
                        warn(&format!(
                            "`{}` holds {from}, which is converted to {to} for {}",
                            path.display(),
                            self.name
                        ));
                    }
                    given::convert(&array, lane, element)?
                }
                (array, _) => array,
            },
        };
        if self.ty != Type::PTR && array.len() != self.ty.lanes() as usize {
            return Err(format!("it takes {} numbers, not {}", self.ty.lanes(), array.len()));
        }
        if self.ty == Type::PTR && array.shape.is_empty() && matches!(self.given.contents, Contents::Literal(_)) {
            return Err(
                "a pointer takes a buffer, such as [1,2], zeros:4x4 or a .npy file, or _ for one that fits".into()
            );
        }
        // Column-major matrices read as their transposes in the other order.
        let matrix = self.usage.shape.map(|(rows, columns)| match self.order {
            Order::ColumnMajor => (rows, columns),
            Order::RowMajor => (columns, rows),
        });
        match (&array.shape[..], matrix) {
            (&[len], _) => array.shape = arrange(len, matrix),
            (&[rows, columns], Some(used)) if used == (columns, rows) && rows != columns => {
                warn(&format!("{} is {rows}x{columns}, but the function reads it as {columns}x{rows}", self.name));
            }
            _ => {}
        }
        Ok(array)
    }
}

impl Call {
    /// The first positional argument is the file. `fill` is for the buffers that the others leave out.
    pub fn from_arguments(arguments: &Arguments, pipeline: &mut Pipeline, fill: Fill) -> Result<Self> {
        let (path, words) =
            arguments.positional.split_first().ok_or("no input file was given (see --help)".to_owned())?;
        let order = if arguments.has("row-major") { Order::RowMajor } else { Order::ColumnMajor };
        Self::new(Source::read(path)?, arguments.text("entry")?, words, (order, fill), pipeline)
    }

    /// A call of the source's only function, with random buffers.
    pub fn of_only_function(source: Source) -> Result<Self> {
        Self::new(source, None, &[], (Order::ColumnMajor, Fill::Random), &mut Pipeline::default())
    }

    fn new(
        source: Source,
        entry: Option<&str>,
        words: &[OsString],
        defaults: (Order, Fill),
        pipeline: &mut Pipeline,
    ) -> Result<Self> {
        let mut module = pipeline.read(&source.text).map_err(|error| source.failure(error))?;
        let entry = choose_entry(&module, entry)?;
        keep_only(&mut module, entry);
        let function = module.function(entry).expect("a function");
        let parts = wrapper::result_parts(&module, function.signature.result);
        check_signature(&module, function, &parts).map_err(|error| source.failure(error))?;

        let mut simplified = module.clone();
        lanec_simplify::simplify(&mut simplified).map_err(|error| source.failure(error))?;
        let simple = simplified.function(entry).expect("a function");
        let usages = usage::find(&simplified, simple, simple.body.as_ref().expect("a definition"));
        let mut params = bind(&module, function, usages.params, words, defaults)?;

        let wrapper = wrapper::add(&mut module, entry);
        let mut call = Self { source, module, entry, wrapper, slots: Vec::new() };
        for param in &params {
            call.slots.push(call.slot(param)?);
        }
        for (index, &ty) in parts.iter().enumerate() {
            let element = ty.element().and_then(Element::holding).expect("a checked type");
            let shape = if ty.is_vector() { arrange(ty.lanes() as usize, usages.result_shape) } else { Vec::new() };
            let name = if parts.len() == 1 { "result".to_owned() } else { format!("result.{index}") };
            let array = Array::zeros(element, shape, Order::ColumnMajor)?;
            call.slots.push(Slot { name, array, is_result: true, is_output: true, align: 1 });
        }
        if params.iter().any(Param::needs_trial) {
            call.size_by_trial(&mut params)?;
        }
        Ok(call)
    }

    fn slot(&self, param: &Param) -> Result<Slot> {
        let Param { name, usage, .. } = param;
        let array = param.array().map_err(|why| format!("in the argument for {name}: {why}"))?;
        if let Some((end, at)) = usage.certain_extent.filter(|&(end, _)| end > array.bytes.len() as u64) {
            let (given, needed) = (array.len(), end.div_ceil(array.element.size() as u64));
            let message = format!("the buffer for {name} has {given} elements, but this access needs {needed}");
            return Err(self.source.failure(Error::new(at, message)));
        }
        let align = array.element.size().max(usage.align as usize);
        Ok(Slot { name: name.clone(), array, is_result: false, is_output: usage.is_written, align })
    }

    /// Gives each buffer whose extent depends on the run the size that the interpreter finds for it.
    fn size_by_trial(&mut self, params: &mut [Param]) -> Result<()> {
        let is_open = |index: usize| params.get(index).is_some_and(Param::needs_trial);
        let buffers: Vec<_> = (self.slots.iter().enumerate())
            .map(|(index, slot)| (&*slot.name, (!is_open(index)).then_some(&slot.array.bytes[..])))
            .collect();
        let extents = interpreted::extents(&self.module, self.wrapper, &buffers).map_err(|fault| {
            let names: Vec<_> = params.iter().filter(|param| param.needs_trial()).map(|param| &*param.name).collect();
            let advice = format!("give a size for {}, as in zeros:1024 or random:32x32", names.join(", "));
            self.source.failure(Error::new(fault.at, format!("in a trial run to size the buffers, {fault}; {advice}")))
        })?;
        for (index, param) in params.iter_mut().enumerate().filter(|(_, param)| param.needs_trial()) {
            param.usage.extent = param.usage.extent.max(extents[index] as u64);
            self.slots[index] = self.slot(param)?;
        }
        Ok(())
    }
}

fn check_signature(module: &Module, function: &Function, result_parts: &[Type]) -> lanec_ir::Result<()> {
    let is_held = |ty: &Type| ty.element().and_then(Element::holding).is_some();
    let is_given = |ty: &Type| *ty == Type::PTR || is_held(ty) && !matches!(ty.element(), Some(Scalar::Ptr(_)));
    let mut params = function.signature.params.iter().map(|(ty, _)| ty);
    match params.find(|ty| !is_given(ty)).or(result_parts.iter().find(|ty| !is_held(ty))) {
        Some(&ty) => {
            let message = format!("the command line has no spelling for the type {}", module.types.display(ty));
            Err(Error::new(module[function.symbol].at, message))
        }
        None => Ok(()),
    }
}

/// Pairs each parameter with its word: `NAME=VALUE` by name, and the others in order.
fn bind<'a>(
    module: &Module,
    function: &Function,
    usages: Vec<Usage>,
    words: &'a [OsString],
    (order, fill): (Order, Fill),
) -> Result<Vec<Param<'a>>> {
    let body = function.body.as_ref().expect("a definition");
    let types: Vec<_> = function.signature.params.iter().map(|&(ty, _)| ty).collect();
    let name = |index| body[Value::new(index)].name().map_or_else(|| index.to_string(), str::to_owned);
    let names: Vec<_> = (0..types.len()).map(name).collect();
    let described: Vec<_> =
        types.iter().zip(&names).map(|(&ty, name)| format!("{} %{name}", module.types.display(ty))).collect();
    let takes = format!("@{} takes ({})", module[function.symbol].name, described.join(", "));

    let (mut bound, mut unnamed) = (vec![None; types.len()], Vec::new());
    for word in words {
        let pair = word.to_str().and_then(|text| text.split_once('=')).filter(|_| !std::path::Path::new(word).exists());
        let Some((key, value)) = pair else {
            unnamed.push(word.as_os_str());
            continue;
        };
        let index = names.iter().position(|name| name == key.trim_start_matches('%'));
        bound[index.ok_or_else(|| format!("there is no parameter `{key}`: {takes}"))?] = Some(value.as_ref());
    }
    let mut unnamed = unnamed.into_iter();
    let mut params = Vec::new();
    for (index, usage) in usages.into_iter().enumerate() {
        let (name, ty) = (format!("%{}", names[index]), types[index]);
        let given = bound[index].or_else(|| unnamed.next()).map(Given::parse).transpose();
        let given = match given.map_err(|why| format!("in the argument for {name}: {why}"))?.flatten() {
            Some(given) => given,
            None if ty == Type::PTR || fill == Fill::Random && (ty.is_vector() || ty.is_float()) => {
                Given { element: None, contents: Contents::Filled(fill, None) }
            }
            None => {
                return Err(
                    format!("{name} needs a value, given in order or as {}=VALUE: {takes}", names[index]).into()
                );
            }
        };
        let order = if ty == Type::PTR { order } else { Order::ColumnMajor };
        params.push(Param { name, ty, usage, given, order, seed: index as u64 + 1 });
    }
    match unnamed.next() {
        Some(extra) => Err(format!("`{}` is one argument too many: {takes}", extra.display()).into()),
        None => Ok(params),
    }
}
