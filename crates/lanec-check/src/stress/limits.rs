//! Input past each stated limit, and short input that asks for a great deal.

use super::growth::{kernel, repeated};
use super::{Cost, interpret, measure};
use crate::compile::{catch_panic, read};
use crate::{Compiler, Failure, FailureKind, Platform};

/// What is done with a text. It gives a description of the result.
type Action = fn(&str, Platform) -> Result<String, Failure>;

const COMPILE: Action =
    |text, platform| Ok(format!("compiles to {} bytes", Compiler::Lanec.object(platform, text)?.len()));
const LOWER: Action =
    |text, _| with_module(text, |module| lanec_opt::lower(module, &Default::default()).map(|_| "is lowered".into()));
const INTERPRET: Action =
    |text, _| with_module(text, |module| Ok(interpret(module, Default::default()).map(|()| "runs".into())?));

fn with_module(text: &str, work: fn(&mut lanec_ir::Module) -> lanec_ir::Result<String>) -> Result<String, Failure> {
    catch_panic(|| work(&mut read(text)?))?.map_err(|error| FailureKind::Refused.at(text, error))
}

pub struct Probe {
    action: Action,
    pub name: &'static str,
    /// Words of the refusal. Without them, the text may either compile or be refused for a limit.
    pub refusal: Option<&'static str>,
    pub text: fn() -> String,
}

impl Probe {
    /// Gives the refusal's first line or the object's size, and what that cost. An error is any other outcome.
    pub fn run(&self, platform: Platform) -> Result<(String, Cost), String> {
        let text = (self.text)();
        let (outcome, cost) = measure(|| (self.action)(&text, platform));
        let said = match outcome {
            Ok(said) if self.refusal.is_none() => said,
            Ok(said) => return Err(said),
            Err(failure) => {
                let line = failure.message.lines().next().unwrap_or_default();
                let is_named = line.contains("limit") && line.contains(self.refusal.unwrap_or_default());
                (failure.kind == FailureKind::Refused && is_named).then(|| line.into()).ok_or(failure.to_string())?
            }
        };
        Ok((said, cost))
    }
}

const DEEP: usize = 200_000;

fn nested(open: &str, core: &str, close: &str) -> String {
    format!("{}{core}{}", open.repeat(DEEP), close.repeat(DEEP))
}

/// `lines` make `%r` from `%x` and `%y`, of the type that `T` stands for.
fn on_values(ty: &str, lines: &str) -> String {
    kernel(
        format!(
            "%x = load T, ptr %in, align 4\n%y = load T, ptr %out, align 4\n{lines}\nstore T %r, ptr %out, align 4"
        )
        .replace('T', ty),
    )
}

/// The longest vector.
const HUGE: &str = "<4194304 x float>";
const LARGE: &str = "<1048576 x float>";

const fn refused(name: &'static str, words: &'static str, text: fn() -> String) -> Probe {
    Probe { action: COMPILE, name, refusal: Some(words), text }
}

const fn bounded(name: &'static str, text: fn() -> String) -> Probe {
    Probe { action: COMPILE, name, refusal: None, text }
}

pub const PROBES: &[Probe] = &[
    Probe {
        action: LOWER,
        ..refused("lowered-product", "instructions", || {
            on_values("<262144 x float>", "%r = call T @llvm.matrix.multiply(T %x, T %y, i32 512, i32 512, i32 512)")
        })
    },
    Probe {
        action: LOWER,
        ..refused("lowered-transpose", "instructions", || {
            on_values(HUGE, "%r = call T @llvm.matrix.transpose(T %x, i32 2048, i32 2048)")
        })
    },
    Probe {
        action: INTERPRET,
        ..refused("endless-loop", "steps", || kernel("br label %loop\nloop:\nbr label %loop\nend:".into()))
    },
    Probe {
        action: INTERPRET,
        ..refused("endless-calls", "nested calls", || kernel("call void @kernel(ptr %out, ptr %in, i64 %n)".into()))
    },
    Probe {
        action: INTERPRET,
        ..refused("endless-allocas", "memory", || {
            kernel("br label %loop\nloop:\nalloca [100000 x i8]\nbr label %loop\nend:".into())
        })
    },
    Probe {
        action: INTERPRET,
        ..refused("endless-vectors", "steps", || {
            kernel(
                "br label %loop\nloop:\nfdiv <4096 x half> splat (half 1.0), splat (half 3.0)\nbr label %loop\nend:"
                    .into(),
            )
        })
    },
    Probe {
        action: INTERPRET,
        ..refused("slow-product", "steps", || {
            kernel(format!(
                "call {LARGE} @llvm.matrix.multiply({LARGE} undef, {LARGE} undef, i32 1024, i32 1024, i32 1024)"
            ))
        })
    },
    refused("file-size", "256 M", || " ".repeat((256 << 20) + 1)),
    refused("nested-arrays", "nested", || format!("@g = external global {}", nested("[1 x ", "i8", "]"))),
    refused("nested-structs", "nested", || format!("@g = external global {}", nested("{", "i8", "}"))),
    refused("nested-names", "nested", || {
        repeated(DEEP / 10, "%t# = type { %t^ }")
            + &format!("%t{} = type {{}}\n@g = global %t0 zeroinitializer", DEEP / 10)
    }),
    refused("nested-expressions", "nested", || {
        format!("@g = global ptr {}", nested("getelementptr (i8, ptr ", "@g", ", i64 1)"))
    }),
    refused("alias-chain", "alias", || {
        repeated(DEEP / 10, "@a# = alias i8, ptr @a^") + &format!("@a{} = global i8 0", DEEP / 10)
    }),
    bounded("nested-metadata", || format!("!0 = {}", nested("!{", "i32 0", "}"))),
    bounded("nested-pointers", || format!("@g = external global i8{}", "*".repeat(DEEP))),
    bounded("nested-function-types", || format!("@g = external global {}", nested("void (", "i8", ")*"))),
    bounded("deepest-types", || {
        let ty = format!("{}i32{}", "{".repeat(127), "}".repeat(127));
        on_values(&ty, "%c = icmp eq i64 %n, 0\n%r = select i1 %c, T %x, T %y")
    }),
    refused("vector-length", "lanes", || on_values("<4194305 x i8>", "%r = add T %x, %y")),
    refused("type-size", "type", || "@g = external global [1099511627777 x i8]".into()),
    refused("doubling-type", "type", || {
        repeated(60, "%t^ = type { %t#, %t# }") + "%t0 = type { i8 }\n@g = external global %t60"
    }),
    bounded("doubling-empty-type", || {
        repeated(60, "%t^ = type { %t#, %t# }") + "%t0 = type {}\n" + &on_values("%t60", "%r = freeze T %x")
    }),
    refused("global-size", "data", || "@g = global [100000000000 x i8] zeroinitializer".into()),
    refused("initialised-global", "data", || {
        "@g = global { i8, [1000000000 x i8] } { i8 1, [1000000000 x i8] zeroinitializer }".into()
    }),
    refused("stack-frame", "stack frame", || kernel("%a = alloca [4000000000 x i8]\nstore ptr %a, ptr %out".into())),
    refused("stack-frame-sum", "stack frame", || {
        kernel(repeated(5000, "%a# = alloca [1000000 x i8]\nstore volatile ptr %a#, ptr %out"))
    }),
    bounded("stack-alignment", || kernel("%a = alloca i8, align 1073741824\nstore ptr %a, ptr %out".into())),
    bounded("global-alignment", || repeated(100, "@g# = global i8 1, align 1073741824")),
    bounded("function-alignment", || repeated(100, "define void @f#() align 1073741824 { ret void }")),
    bounded("inlining", || {
        let lines = "define internal void @f#(ptr %p) alwaysinline {\ncall void @f^(ptr %p)\ncall void @f^(ptr %p)\nret void\n}";
        let last = "define internal void @f60(ptr %p) alwaysinline {\nstore volatile i8 0, ptr %p\nret void\n}\n";
        repeated(60, lines) + last + &kernel("call void @f0(ptr %out)".into())
    }),
    bounded("recursive-inlining", || {
        "define void @f() alwaysinline {\ncall void @f()\ncall void @f()\nret void\n}".into()
    }),
    bounded("masks", || {
        kernel(repeated(1000, "%s# = shufflevector <2 x i8> poison, <2 x i8> poison, <4194304 x i32> zeroinitializer"))
    }),
    bounded("huge-sum", || on_values(HUGE, "%r = fadd T %x, %y")),
    bounded("huge-division", || on_values("<4194304 x i7>", "%r = udiv T %x, %y")),
    bounded("huge-library-call", || on_values(HUGE, "%r = call T @llvm.pow(T %x, T %y)")),
    bounded("huge-reverse", || on_values(HUGE, "%r = call T @llvm.vector.reverse(T %x)")),
    bounded("huge-mask", || on_values("<4194304 x i1>", "%r = xor T %x, %y")),
    bounded("huge-steps", || on_values("<4194304 x i32>", "%r = call T @llvm.stepvector()")),
    bounded("huge-reduction", || {
        on_values(
            HUGE,
            "%s = call float @llvm.vector.reduce.fadd(float 0.0, T %x)\n%r = insertelement T %y, float %s, i64 %n",
        )
    }),
    bounded("huge-argument", || {
        on_values(HUGE, "%r = call T @other(T %x, T %y)") + &format!("declare {HUGE} @other({HUGE}, {HUGE})")
    }),
    bounded("huge-parameter", || format!("define {HUGE} @f({HUGE} %x) {{ ret {HUGE} %x }}")),
    bounded("huge-product", || {
        on_values(HUGE, "%r = call T @llvm.matrix.multiply(T %x, T %y, i32 2048, i32 2048, i32 2048)")
    }),
    bounded("huge-transpose", || on_values(HUGE, "%r = call T @llvm.matrix.transpose(T %x, i32 2048, i32 2048)")),
    bounded("huge-volatile-matrix", || {
        on_values(HUGE, "%r = call T @llvm.matrix.column.major.load(ptr %in, i64 %n, i1 true, i32 1, i32 4194304)")
    }),
    bounded("huge-constant-product", || {
        on_values(
            HUGE,
            "%r = call T @llvm.matrix.multiply(T splat (float 1.0), T splat (float 2.0), i32 2048, i32 2048, i32 2048)",
        )
    }),
    bounded("huge-aggregate", || on_values("[100000000 x i64]", "%r = insertvalue T %x, i64 %n, 5")),
    bounded("huge-zero-aggregate", || kernel("store [100000000000 x i8] zeroinitializer, ptr %out".into())),
    bounded("huge-copy", || {
        kernel("call void @llvm.memcpy.inline(ptr %out, ptr %in, i64 100000000000, i1 false)".into())
    }),
    bounded("huge-by-value", || {
        kernel("call void @other(ptr byval([100000000000 x i8]) %in)".into()) + "declare void @other(ptr)"
    }),
    bounded("huge-slot", || {
        let lines = "%a = alloca [4194304 x float]\nstore T %x, ptr %a, align 4\nstore float 1.0, ptr %a\n%r = load T, ptr %a, align 4";
        on_values(HUGE, lines)
    }),
    refused("many-long-vectors", "operations", || {
        let steps = repeated(2000, "%v^ = call T @llvm.vector.splice(T %v#, T %x, i32 1)");
        on_values("<30000 x i16>", &format!("%v0 = add T %x, %y\n{steps}%r = add T %v2000, %x"))
    }),
];
