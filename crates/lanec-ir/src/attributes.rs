//! Attributes of functions, parameters and calls.

use crate::Type;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attribute {
    /// `noalias`, `signext`, `noinline` and other single words.
    Word(Box<str>),
    /// `align 16`, `dereferenceable(8)`.
    Number(Box<str>, u64),
    /// `byval(T)`, `sret(T)`.
    Typed(Box<str>, Type),
    /// `memory(argmem: read)`, `range(i32 0, 4)`: the name, and the text between the parentheses.
    Detailed(Box<str>, Box<str>),
    /// `"target-cpu"="znver4"`.
    Text(Box<str>, Option<Box<str>>),
}

impl Attribute {
    pub fn name(&self) -> &str {
        let (Self::Word(name)
        | Self::Number(name, _)
        | Self::Typed(name, _)
        | Self::Detailed(name, _)
        | Self::Text(name, _)) = self;
        name
    }
}

/// Attribute groups (`#0`) are expanded where they are used.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attributes(pub Vec<Attribute>);

impl Attributes {
    pub fn get(&self, name: &str) -> Option<&Attribute> {
        self.0.iter().find(|attribute| attribute.name() == name)
    }

    pub fn has(&self, name: &str) -> bool {
        self.get(name).is_some()
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        if let Attribute::Number(_, number) = self.get(name)? { Some(*number) } else { None }
    }

    pub fn ty(&self, name: &str) -> Option<Type> {
        if let Attribute::Typed(_, ty) = self.get(name)? { Some(*ty) } else { None }
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        match self.get(name)? {
            Attribute::Text(_, Some(text)) | Attribute::Detailed(_, text) => Some(text),
            _ => None,
        }
    }
}

/// The type of a function or of a call, with the attributes written on it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Signature {
    pub result: Type,
    pub result_attributes: Attributes,
    /// At a call, one entry for each argument, the variadic ones too.
    pub params: Vec<(Type, Attributes)>,
    /// For a variadic function, the number of fixed parameters.
    pub variadic_after: Option<u32>,
    /// `fastcc` and the like; `None` is the C convention.
    pub convention: Option<Box<str>>,
    pub attributes: Attributes,
}

impl Signature {
    pub fn new(result: Type, params: impl IntoIterator<Item = Type>) -> Self {
        Self {
            result,
            result_attributes: Attributes::default(),
            params: params.into_iter().map(|ty| (ty, Attributes::default())).collect(),
            variadic_after: None,
            convention: None,
            attributes: Attributes::default(),
        }
    }

    /// Whether a call with that signature has this function's type.
    pub fn accepts(&self, call: &Signature) -> bool {
        let fixed = if self.variadic_after.is_some() { self.params.len() } else { usize::MAX };
        (self.result, self.variadic_after) == (call.result, call.variadic_after)
            && self.params.iter().map(|param| param.0).eq(call.params.iter().take(fixed).map(|param| param.0))
    }
}
