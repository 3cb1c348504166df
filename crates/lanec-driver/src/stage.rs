//! The stages, by the names that users see.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Parse,
    Verify,
    Simplify,
    Matrix,
    Legalize,
    Optimize,
    Codegen,
    Emit,
}

impl Stage {
    /// Each stage in order, with its name.
    pub const ALL: [(Self, &str); 8] = [
        (Self::Parse, "parse"),
        (Self::Verify, "verify"),
        (Self::Simplify, "simplify"),
        (Self::Matrix, "matrix"),
        (Self::Legalize, "legalize"),
        (Self::Optimize, "optimize"),
        (Self::Codegen, "codegen"),
        (Self::Emit, "emit"),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }

    /// Whether the stage changes the program into something that can be shown as text.
    pub fn is_printable(self) -> bool {
        !matches!(self, Self::Verify | Self::Emit)
    }
}

/// The program between two stages. A function comes with its name.
#[derive(Clone, Copy)]
pub enum Form<'a> {
    Ir(&'a lanec_ir::Module),
    Low(&'a str, &'a lanec_lir::Function),
    Assembly(&'a str, &'a str),
}

impl Form<'_> {
    pub(crate) fn fault(self) -> Option<String> {
        match self {
            Self::Ir(module) => module.functions.iter().find_map(|function| {
                let body = function.body.as_ref()?;
                lanec_ir::verify_function(module, &function.signature, body).err().map(|error| error.message)
            }),
            Self::Low(_, function) => function.verify().err(),
            Self::Assembly(..) => None,
        }
    }

    pub fn text(self) -> String {
        match self {
            Self::Ir(module) => lanec_ir::print(module),
            Self::Low(name, function) => format!("@{name}:\n{function}"),
            Self::Assembly(name, text) => format!("@{name}:\n{text}"),
        }
    }
}
