//! What a function's attributes and its module's flags ask of its frame.

use lanec_codegen::{Canary, CanarySource, FrameOptions, When};
use lanec_ir::{Attributes, Body, Error, Field, Function, Module, Op, Result};
use lanec_lir::{Symbol, SymbolId};
use lanec_target::{Arch, System, Target};

/// Where glibc and musl keep the canary on x86-64.
const THREAD_CANARY_OFFSET: i32 = 40;

/// A module's flags, which are read once for all of its functions.
pub(crate) struct ModuleFlags(Vec<(String, Field)>);

impl ModuleFlags {
    pub fn of(module: &Module) -> Self {
        Self(module.metadata.module_flags().into_iter().map(|(name, value)| (name.to_owned(), value.clone())).collect())
    }

    fn get(&self, name: &str) -> Option<&Field> {
        self.0.iter().find(|(own, _)| own == name).map(|(_, value)| value)
    }

    fn text(&self, name: &str) -> Option<&str> {
        self.get(name)?.text()
    }

    fn is_set(&self, name: &str) -> bool {
        self.get(name).and_then(Field::number).is_some_and(|value| value != 0)
    }
}

/// `body` is the function's, and `low` what it has become. A stack protector adds its symbols to `low`.
pub(crate) fn options(
    module: &Module,
    flags: &ModuleFlags,
    function: &Function,
    body: &Body,
    target: &Target,
    low: &mut lanec_lir::Function,
) -> Result<FrameOptions<'static>> {
    let attributes = &function.signature.attributes;
    let refuse = |what: String| Error::new(module[function.symbol].at, format!("lanec can't compile {what}"));
    let is_set = |flag| flags.is_set(flag);
    let when = |text| match text {
        "all" => When::Always,
        "none" | "reserved" => When::Never,
        _ => When::NonLeaf,
    };
    let mut options = FrameOptions {
        frame_pointer: attributes.text("frame-pointer").map_or(When::Never, when),
        keeps_pointer_register: attributes
            .text("frame-pointer")
            .is_some_and(|kind| !matches!(kind, "none" | "non-leaf-no-reserve")),
        avoids_red_zone: attributes.has("noredzone"),
        // Windows knows an epilogue by its instructions, and may mistake a jump for one within the function.
        avoids_tail_calls: attributes.text("disable-tail-calls") == Some("true") || target.system.is_windows(),
        realigns_stack: stack_alignment(attributes),
        ..FrameOptions::default()
    };
    if target.arch == Arch::X86 {
        options.marks_targets = is_set("cf-protection-branch") && !attributes.has("nocf_check");
    } else {
        // Before LLVM 19, a function without these attributes followed its module's flags. The flags also promise
        // the linker that all of the code is marked.
        let marks = attributes.has("branch-target-enforcement");
        options.marks_targets = if marks {
            attributes.text("branch-target-enforcement") != Some("false")
        } else {
            is_set("branch-target-enforcement")
        };
        options.signs_return = match attributes.text("sign-return-address") {
            Some(scope) => when(scope),
            None if is_set("sign-return-address-all") => When::Always,
            None if is_set("sign-return-address") => When::NonLeaf,
            None => When::Never,
        };
        let uses_b_key = attributes
            .text("sign-return-address-key")
            .map_or(is_set("sign-return-address-with-bkey"), |key| key == "b_key");
        if uses_b_key && options.signs_return != When::Never {
            return Err(refuse("\"sign-return-address-key\"=\"b_key\": it signs with the A key".into()));
        }
    }
    if needs_canary(module, attributes, body) {
        options.canary = Some(canary(flags, target, low).map_err(refuse)?);
    }
    Ok(options)
}

fn stack_alignment(attributes: &Attributes) -> Option<u32> {
    let asked = attributes.number("alignstack").map(|bytes| bytes as u32);
    asked.or(attributes.has("stackrealign").then_some(16))
}

/// The variables that are still on the stack are arrays, or have their addresses taken. `ssp` spares the small ones.
fn needs_canary(module: &Module, attributes: &Attributes, body: &Body) -> bool {
    let least_bytes = match () {
        () if attributes.has("sspreq") => return true,
        () if attributes.has("sspstrong") => 0,
        () if attributes.has("ssp") => {
            attributes.text("stack-protector-buffer-size").and_then(|bytes| bytes.parse().ok()).unwrap_or(8)
        }
        () => return false,
    };
    body.insts().any(|value| match body[value].op {
        Op::Alloca { allocated: ty, .. } => {
            let count = body[value].args.first().map_or(Some(1), |&count| body.constant(count)?.splat());
            count.is_none_or(|count| module.types.size(ty).saturating_mul(count) >= least_bytes)
        }
        _ => false,
    })
}

fn canary(flags: &ModuleFlags, target: &Target, low: &mut lanec_lir::Function) -> std::result::Result<Canary, String> {
    let mut symbol = |name: &str| {
        low.symbols.push(Symbol { name: name.into(), is_near: false });
        SymbolId::new(low.symbols.len() - 1)
    };
    let (secret, on_damage) = match target.system {
        System::WindowsMsvc => ("__security_cookie", "__security_check_cookie"),
        _ => ("__stack_chk_guard", "__stack_chk_fail"),
    };
    let has_segment = (target.arch, target.system) == (Arch::X86, System::Linux);
    let named = flags.text("stack-protector-guard-symbol");
    let source = match flags.text("stack-protector-guard").unwrap_or(if has_segment { "tls" } else { "global" }) {
        "global" => CanarySource::Global(symbol(named.unwrap_or(secret))),
        "tls"
            if has_segment
                && named.is_none()
                && matches!(flags.text("stack-protector-guard-reg"), None | Some("fs")) =>
        {
            let offset = flags.get("stack-protector-guard-offset").and_then(Field::number).map(|offset| offset as i32);
            CanarySource::Thread(offset.unwrap_or(THREAD_CANARY_OFFSET))
        }
        other => return Err(format!("a stack protector with this \"stack-protector-guard\" of the kind `{other}`")),
    };
    Ok(Canary { source, on_damage: symbol(on_damage) })
}
