//! What lanec does with each attribute, module-level entity and module flag. `docs/support.md` prints this table.
//!
//! A quoted attribute or a module flag that isn't here means nothing to LLVM's code generators for these CPUs either.

use Kind::*;
use Treatment::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    FunctionAttribute,
    /// Of a parameter or a result.
    ValueAttribute,
    /// In a function's `target-features`.
    Feature,
    /// A part of a module, or a property of a symbol.
    Entity,
    ModuleFlag,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Treatment {
    Honoured,
    /// Ignored, for this reason.
    Harmless(&'static str),
    /// Refused here, for this reason, unless its value is `false`, `0`, `none` or `skip`.
    Refused(&'static str),
    /// The stage that would have to honour it refuses it, in these cases.
    RefusedWhere(&'static str),
}

pub struct Entry {
    pub kind: Kind,
    /// With spaces between them, and `_` for a space within a module flag's. A final `*` stands for any ending.
    pub names: &'static str,
    pub treatment: Treatment,
}

const fn entry(kind: Kind, treatment: Treatment, names: &'static str) -> Entry {
    Entry { kind, names, treatment }
}

const PROMISE: Treatment = Harmless("A promise to the optimiser, which lanec may use or not");
const PREFERENCE: Treatment = Harmless("A preference about speed or size, which changes no result");
const EARLIER: Treatment = Harmless("It steers a pass that runs before code generation, so `llc` ignores it too");
const HARDENING: Treatment = Refused("lanec doesn't have this hardening");
const INSTRUMENTATION: Treatment = Refused("lanec adds no hooks or padding for tracing and patching");

#[rustfmt::skip]
pub const ENTRIES: &[Entry] = &[
    entry(FunctionAttribute, Honoured,
        "alignstack stackrealign frame-pointer noredzone disable-tail-calls ssp sspstrong sspreq \
         stack-protector-buffer-size nocf_check branch-target-enforcement sign-return-address guarded-control-stack \
         target-cpu \
         target-features min-legal-vector-width prefer-vector-width noinline nobuiltin no-builtin* builtin"),
    entry(FunctionAttribute, Harmless("lanec always does this: it writes unwind tables, probes large frames in line, \
         and assumes nothing of address 0"),
        "uwtable probe-stack stack-probe-size no-stack-arg-probe null_pointer_is_valid"),
    entry(FunctionAttribute, PROMISE,
        "memory argmemonly inaccessiblememonly inaccessiblemem_or_argmemonly readnone readonly writeonly nounwind \
         noreturn norecurse willreturn mustprogress nosync nofree nocallback speculatable nocreateundeforpoison \
         allockind allocsize alloc-family alloc-variant-zeroed vector-function-abi-variant modular-format \
         no-trapping-math unsafe-fp-math no-infs-fp-math no-nans-fp-math no-signed-zeros-fp-math \
         approx-func-fp-math less-precise-fpmad reciprocal-estimates"),
    entry(FunctionAttribute, PREFERENCE,
        "alwaysinline inlinehint flatten noipa cold hot minsize optsize optnone optdebug optforfuzzing nomerge \
         nooutline nonlazybind no-jump-tables jumptable tune-cpu no-inline-line-tables indirect-tls-seg-refs"),
    entry(FunctionAttribute, EARLIER,
        "sanitize_address sanitize_memory sanitize_thread sanitize_hwaddress sanitize_type sanitize_realtime \
         sanitize_realtime_blocking sanitize_alloc_token sanitize_numerical_stability nosanitize_bounds \
         nosanitize_coverage disable_sanitizer_instrumentation noprofile skipprofile instrument-function-entry \
         instrument-function-exit presplitcoroutine coro_elide_safe coro_only_destroy_when_complete"),
    entry(FunctionAttribute, Harmless("It concerns GPUs, scalable vectors or Arm64EC, or calls that are refused anyway"),
        "convergent noduplicate nodivergencesource vscale_range hybrid_patchable thunk strictfp"),
    entry(FunctionAttribute, Harmless("It describes the mode that the program sets, which the CPU then follows"),
        "denormal-fp-math denormal-fp-math-f32 denormal_fpenv"),
    entry(FunctionAttribute, Harmless("It asks for a warning, and lanec gives none"), "warn-stack-size dontcall-warn"),
    entry(FunctionAttribute, Harmless("Older LLVMs' spelling of a wish for a frame pointer, which debuggers don't need"),
        "no-frame-pointer-elim no-frame-pointer-elim-non-leaf"),
    entry(FunctionAttribute, RefusedWhere("A call remains after inlining and folding"), "dontcall-error returns_twice"),
    entry(FunctionAttribute, RefusedWhere("The code needs a vector register"), "noimplicitfloat use-soft-float"),
    entry(FunctionAttribute, RefusedWhere("It names the B key"), "sign-return-address-key"),
    entry(FunctionAttribute, HARDENING,
        "safestack shadowcallstack sanitize_memtag speculative_load_hardening fn_ret_thunk_extern \
         zero-call-used-regs branch-protection-pauth-lr ptrauth-*"),
    entry(FunctionAttribute, INSTRUMENTATION,
        "patchable-function patchable-function-entry patchable-function-prefix fentry-call function-instrument \
         xray-instruction-threshold instrument-function-entry-inlined instrument-function-exit-inlined"),
    entry(FunctionAttribute, Refused("lanec has no such prologue"),
        "naked split-stack interrupt no_caller_saved_registers no_callee_saved_registers aarch64_pstate_sm_* \
         aarch64_new_* aarch64_in_* aarch64_out_* aarch64_inout_*"),
    entry(FunctionAttribute, Refused("lanec's traps are instructions"), "trap-func-name"),

    entry(ValueAttribute, Honoured, "zeroext signext noext byval sret align alignstack"),
    entry(ValueAttribute, PROMISE,
        "noalias captures nocapture nofree nonnull dereferenceable dereferenceable_or_null noundef nofpclass range \
         returned readnone readonly writeonly writable initializes dead_on_unwind dead_on_return allocalign allocptr"),
    entry(ValueAttribute, Harmless("It only describes the argument"), "byref elementtype immarg"),
    entry(ValueAttribute, Harmless("These conventions use registers already"), "inreg"),
    entry(ValueAttribute, RefusedWhere("A function or a call that is compiled has it"),
        "nest swiftself swiftasync swifterror inalloca preallocated"),

    entry(Feature, RefusedWhere("The code needs a vector register"), "-sse -sse2 -neon -fp-armv8 +soft-float"),
    entry(Feature, HARDENING, "+retpoline* +lvi-* +seses +harden-sls-* +tagged-globals +execute-only"),
    entry(Feature, Refused("lanec can't restrict its registers or its accesses in this way"),
        "+reserve-x* +reserve-lr-for-ra +call-saved-x* +strict-align +fix-cortex-a53-835769"),
    entry(Feature, Honoured, "+reserve-x18"),

    entry(Entity, Honoured,
        "section align comdat alias prefix personality dso_local dllimport dllexport llvm.used llvm.compiler.used \
         llvm.global_ctors llvm.global_dtors"),
    entry(Entity, PROMISE, "unnamed_addr local_unnamed_addr externally_initialized !absolute_symbol !type"),
    entry(Entity, PREFERENCE, "prefalign uselistorder"),
    entry(Entity, EARLIER, "no_sanitize_address no_sanitize_hwaddress sanitize_address_dyninit"),
    entry(Entity, Harmless("A linker that misses it reports an error, or keeps more than it had to"),
        "code_model !associated !exclude !llvm.linker.options !llvm.dependent-libraries"),
    entry(Entity, Harmless("It acts only through intrinsics, which are refused"), "gc"),
    entry(Entity, Harmless("lanec writes no debug information"), "!dbg !llvm.dbg.cu !llvm.ident source_filename"),
    entry(Entity, RefusedWhere("An object or the JIT would have to assemble it. An assembly file holds it"), "module_asm"),
    entry(Entity, RefusedWhere("It is for another CPU or system, or lays types out otherwise"), "triple datalayout"),
    entry(Entity, RefusedWhere("It is on a definition, or on something that is used"), "thread_local prologue addrspace"),
    entry(Entity, Refused("lanec's objects have no such symbols or sections"), "ifunc partition"),
    entry(Entity, HARDENING, "sanitize_memtag !func_sanitize"),

    entry(ModuleFlag, Honoured,
        "cf-protection-branch cf-protection-return branch-target-enforcement sign-return-address \
         sign-return-address-all guarded-control-stack \
         stack-protector-guard stack-protector-guard-offset stack-protector-guard-symbol"),
    entry(ModuleFlag, Harmless("lanec's code is position-independent, and follows each symbol's `dso_local`"),
        "PIC_Level PIE_Level direct-access-external-data SemanticInterposition RtLibUseGOT"),
    entry(ModuleFlag, Harmless("It is for functions that LLVM itself adds; the others have their own attributes"),
        "frame-pointer uwtable"),
    entry(ModuleFlag, Harmless("lanec writes no debug information"), "Dwarf_Version Debug_Info_Version CodeView*"),
    entry(ModuleFlag, Harmless("It is for link-time optimisation, or records a choice that the IR already reflects"),
        "wchar_size short_wchar short_enum EnableSplitLTOUnit ThinLTO UnifiedLTO ProfileSummary CG_Profile SDK_Version"),
    entry(ModuleFlag, Harmless("A linker that misses it reports an error"), "Code_Model Large_Data_Threshold"),
    entry(ModuleFlag, RefusedWhere("It names the B key, or a register other than `fs`"),
        "sign-return-address-with-bkey stack-protector-guard-reg"),
    entry(ModuleFlag, HARDENING,
        "kcfi cfguard ehcontguard function_return_thunk_extern branch-protection-pauth-lr ptrauth-* \
         aarch64-elf-pauthabi-*"),
    entry(ModuleFlag, Refused("lanec takes the stack to be aligned to 16 bytes"), "override-stack-alignment"),
    entry(ModuleFlag, Refused("lanec writes no image information for Objective-C"), "Objective-C_Image_Info_Section"),
];
