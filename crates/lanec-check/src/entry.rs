//! The functions of a case that are run, and the code that passes them their arguments.
//!
//! Every parameter has a buffer, and so has the result. A pointer points to its buffer; any other value lies in it.

use crate::data::Data;
use crate::directives::Directives;
use lanec_ir::{Attribute, Attributes, Compound, Flags, Function, Intrinsic, Module, Op, Scalar, Type, Value};
use std::fmt::Write;

pub(crate) struct Parameter {
    pub name: String,
    pub ty: Type,
    pub data: Data,
    /// The size of a pointer's buffer, if the case states it.
    pub bytes: Option<usize>,
    /// What the attributes promise of a pointer, whether or not the function relies on it.
    pub align: usize,
    pub dereferenceable: usize,
}

pub(crate) struct Entry {
    pub name: String,
    /// The result, if there is one, comes last.
    pub parameters: Vec<Parameter>,
    pub has_result: bool,
    /// A module whose function `caller_name` calls this one, unless the runner can.
    pub caller: Option<String>,
}

/// The type of the floats that a module loads, or failing that, computes with.
fn inferred_data(module: &Module, function: &Function) -> Data {
    let bodies = || function.body.iter().chain(module.functions.iter().filter_map(|other| other.body.as_ref()));
    let loaded = bodies().flat_map(|body| &body.values).filter(|inst| {
        use Intrinsic::*;
        matches!(inst.op, Op::Load(_) | Op::Intrinsic(MatrixLoad | MaskedLoad | Gather)) && inst.ty != Type::PTR
    });
    let is_loose = function.body.iter().flat_map(|body| &body.values).any(|inst| {
        inst.flags.intersects(Flags::CONTRACT | Flags::REASSOC) || inst.op == Op::Intrinsic(Intrinsic::FMulAdd)
    });
    match loaded.filter_map(|inst| inst.ty.element()).find(|&element| is_runnable_float(element)) {
        Some(element) if is_loose => Data::Small(element),
        Some(element) => Data::Float(element),
        None if is_loose => Data::Small(Scalar::Float),
        None => Data::Int,
    }
}

fn is_runnable_float(element: Scalar) -> bool {
    matches!(element, Scalar::Half | Scalar::BFloat | Scalar::Float | Scalar::Double)
}

fn first_element(module: &Module, ty: Type) -> Option<Scalar> {
    ty.element().or_else(|| first_element(module, module.types.member(ty, 0)?.0))
}

impl Entry {
    pub fn all(module: &Module, directives: &Directives) -> Vec<Self> {
        let is_visible = |function: &&Function| function.body.is_some() && !module[function.symbol].linkage.is_local();
        module.functions.iter().filter(is_visible).map(|function| Self::new(module, function, directives)).collect()
    }

    fn new(module: &Module, function: &Function, directives: &Directives) -> Self {
        let name = module[function.symbol].name.to_string();
        let signature = &function.signature;
        let general = directives.data(&name, None).unwrap_or_else(|| inferred_data(module, function));
        let parameter = |(index, (ty, attributes)): (usize, &(Type, Attributes))| {
            let own_name = function.body.as_ref().and_then(|body| body[Value::new(index)].name());
            let own_name = own_name.map_or_else(|| index.to_string(), str::to_owned);
            let data = directives.data(&name, Some(&own_name)).unwrap_or_else(|| {
                match (first_element(module, *ty).filter(|&element| is_runnable_float(element)), &general) {
                    (Some(element), Data::Small(_)) => Data::Small(element),
                    (Some(element), _) => Data::Float(element),
                    (None, Data::Float(_) | Data::Small(_)) if *ty != Type::PTR => Data::Int,
                    (None, _) => general.clone(),
                }
            });
            let data = match (data, ty.element()) {
                (Data::Range(_, range), Some(Scalar::Int(bits))) => {
                    Data::Range(usize::from(bits).div_ceil(8).min(8), range)
                }
                (data, _) => data,
            };
            let pointee = attributes.ty("byval").or_else(|| attributes.ty("sret"));
            let dereferenceable = attributes.number("dereferenceable").or(pointee.map(|ty| module.types.size(ty)));
            let align = attributes.number("align").or(pointee.map(|ty| module.types.align(ty)));
            let [align, dereferenceable] = [align.unwrap_or(1), dereferenceable.unwrap_or(0)].map(|n| n as usize);
            let bytes = directives.bytes(&name, Some(&own_name)).or_else(|| directives.bytes(&name, None));
            Parameter { name: format!("%{own_name}"), ty: *ty, data, bytes, align, dereferenceable }
        };
        let mut parameters: Vec<_> = signature.params.iter().enumerate().map(parameter).collect();
        let has_result = signature.result != Type::Void;
        if has_result {
            let name = "the result".into();
            let ty = signature.result;
            parameters.push(Parameter { name, ty, data: Data::Int, bytes: None, align: 1, dereferenceable: 0 });
        }
        let is_plain =
            |(ty, attributes): &(Type, Attributes)| *ty == Type::PTR && passing(module, attributes).is_empty();
        let is_direct = !has_result && parameters.len() <= 6 && signature.params.iter().all(is_plain);
        let caller = (!is_direct).then(|| caller(module, function, &name));
        Self { name, parameters, has_result, caller }
    }
}

pub(crate) fn caller_name(callee: &str) -> String {
    format!("{callee}.caller")
}

/// A type with its named structs spelled out, so that another module can use it.
fn spelled(module: &Module, ty: Type) -> String {
    match if let Type::Compound(id) = ty { Some(module.types.get(id)) } else { None } {
        Some(Compound::Array { element, len }) => format!("[{len} x {}]", spelled(module, *element)),
        Some(Compound::Struct { fields, packed, .. }) => {
            let fields = fields.iter().map(|&field| spelled(module, field)).collect::<Vec<_>>().join(", ");
            if *packed { format!("<{{ {fields} }}>") } else { format!("{{ {fields} }}") }
        }
        _ => module.types.display(ty).to_string(),
    }
}

/// The attributes that change how a value is passed.
fn passing(module: &Module, attributes: &Attributes) -> String {
    let one = |attribute: &Attribute| match attribute {
        Attribute::Word(word) if matches!(&**word, "signext" | "zeroext" | "inreg") => format!(" {word}"),
        Attribute::Typed(name, ty) if matches!(&**name, "byval" | "sret") => {
            format!(" {name}({})", spelled(module, *ty))
        }
        Attribute::Number(name, align) if &**name == "align" && attributes.has("byval") => format!(" align {align}"),
        _ => String::new(),
    };
    attributes.0.iter().map(one).collect()
}

fn caller(module: &Module, function: &Function, name: &str) -> String {
    let signature = &function.signature;
    let mut body = String::new();
    let mut types = Vec::new();
    let mut arguments = Vec::new();
    let mut line = |text: String| writeln!(body, "  {text}").expect("a string takes any text");
    for index in 0..signature.params.len() + usize::from(signature.result != Type::Void) {
        line(format!("%entry{index} = getelementptr ptr, ptr %table, i64 {index}"));
        line(format!("%buffer{index} = load ptr, ptr %entry{index}"));
    }
    for (index, (ty, attributes)) in signature.params.iter().enumerate() {
        let spelling = spelled(module, *ty);
        if *ty != Type::PTR {
            line(format!("%value{index} = load {spelling}, ptr %buffer{index}, align 1"));
        }
        types.push(format!("{spelling}{}", passing(module, attributes)));
        arguments.push(format!("{} %{}{index}", types[index], if *ty == Type::PTR { "buffer" } else { "value" }));
    }
    let result = spelled(module, signature.result);
    let convention = signature.convention.as_deref().unwrap_or_default();
    let head = format!("{convention}{} {result} @\"{name}\"", passing(module, &signature.result_attributes));
    if signature.result == Type::Void {
        line(format!("call {head}({})", arguments.join(", ")));
    } else {
        line(format!("%result = call {head}({})", arguments.join(", ")));
        line(format!("store {result} %result, ptr %buffer{}, align 1", arguments.len()));
    }
    // These decide which registers carry wide vectors.
    let attributes: String = ["target-cpu", "target-features", "min-legal-vector-width", "prefer-vector-width"]
        .iter()
        .filter_map(|key| Some(format!(" \"{key}\"=\"{}\"", signature.attributes.text(key)?)))
        .collect();
    let own_name = caller_name(name);
    let types = types.join(", ");
    format!(
        "define void @\"{own_name}\"(ptr %table){attributes} {{\n{body}  ret void\n}}\ndeclare {head}({types}){attributes}\n"
    )
}
