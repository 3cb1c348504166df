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

/// Whether some memory may be read, and whether it may be written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reach {
    pub reads: bool,
    pub writes: bool,
}

/// The memory that a function may touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryEffects {
    /// Through its pointer arguments.
    pub arguments: Reach,
    /// Globals, `errno` and anything else that the module can name.
    pub other: Reach,
    /// What only the callee can see, such as the state of `malloc`.
    pub inaccessible: Reach,
}

impl Reach {
    pub const NONE: Self = Self { reads: false, writes: false };
    pub const ALL: Self = Self { reads: true, writes: true };

    fn spelled(word: &str) -> Self {
        Self { reads: !matches!(word, "none" | "write"), writes: !matches!(word, "none" | "read") }
    }

    fn both(self, other: Self) -> Self {
        Self { reads: self.reads && other.reads, writes: self.writes && other.writes }
    }

    fn either(self, other: Self) -> Self {
        Self { reads: self.reads || other.reads, writes: self.writes || other.writes }
    }
}

impl MemoryEffects {
    pub fn anywhere(self) -> Reach {
        self.arguments.either(self.other).either(self.inaccessible)
    }

    /// What two true statements about one call leave.
    pub fn intersection(self, other: Self) -> Self {
        Self {
            arguments: self.arguments.both(other.arguments),
            other: self.other.both(other.other),
            inaccessible: self.inaccessible.both(other.inaccessible),
        }
    }

    /// From the inside of `memory(..)`.
    fn spelled(text: &str) -> Self {
        let default = text.split(',').find(|entry| !entry.contains(':'));
        let default = default.map_or(Reach::NONE, |word| Reach::spelled(word.trim()));
        let mut effects = Self { arguments: default, other: default, inaccessible: default };
        for (place, word) in text.split(',').filter_map(|entry| entry.split_once(':')) {
            let reach = Reach::spelled(word.trim());
            match place.trim() {
                "argmem" => effects.arguments = reach,
                "inaccessiblemem" => effects.inaccessible = reach,
                _ => effects.other = effects.other.either(reach),
            }
        }
        effects
    }
}

impl Attributes {
    /// The attribute or the feature, if any, that keeps a function out of the vector and float registers.
    pub fn ban_on_vector_registers(&self) -> Option<&str> {
        let is_ban = |feature: &&str| matches!(*feature, "-sse" | "-sse2" | "-neon" | "-fp-armv8" | "+soft-float");
        match self.text("target-features").and_then(|features| features.split(',').find(is_ban)) {
            None if self.has("noimplicitfloat") => Some("noimplicitfloat"),
            None if self.text("use-soft-float") == Some("true") => Some("use-soft-float"),
            feature => feature,
        }
    }

    /// How many bytes can be read through a pointer with these attributes, wherever it is in scope.
    pub fn dereferenceable_bytes(&self) -> u64 {
        self.number("dereferenceable").unwrap_or(0)
    }

    /// What `readnone`, `readonly` and `writeonly` leave, on a parameter or, before LLVM 16, on a function.
    pub fn reach(&self) -> Reach {
        let touches = !self.has("readnone");
        Reach { reads: touches && !self.has("writeonly"), writes: touches && !self.has("readonly") }
    }

    /// For the attributes of a function or a call, in any LLVM's spelling.
    pub fn memory_effects(&self) -> MemoryEffects {
        if let Some(Attribute::Detailed(_, text)) = self.get("memory") {
            return MemoryEffects::spelled(text);
        }
        let reach_if = |is_reached: bool| if is_reached { self.reach() } else { Reach::NONE };
        let only_arguments = self.has("argmemonly");
        let only_inaccessible = self.has("inaccessiblememonly");
        MemoryEffects {
            arguments: reach_if(!only_inaccessible),
            other: reach_if(!only_arguments && !only_inaccessible && !self.has("inaccessiblemem_or_argmemonly")),
            inaccessible: reach_if(!only_arguments),
        }
    }
}
