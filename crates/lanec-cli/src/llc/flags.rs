//! llc's flags: each is honoured, harmless to ignore, or refused. One that isn't here is refused as unknown.

use crate::arguments::{Arguments, Flag, name_of};
use crate::failure::Result;
use lanec::{Compiler, Contraction};

#[derive(Clone, Copy)]
enum Treatment {
    /// By `llc::main`.
    Output,
    /// It is given the flag's value.
    Setting(fn(Compiler, &str) -> Compiler),
    Harmless,
    Refused,
}
use Treatment::{Harmless, Output, Refused, Setting};

/// Spellings with spaces between them, what is done about them, and the help or the reason. A value in capitals stands
/// for any, and values in lower case for themselves. The first row that matches counts.
type Row = (&'static str, Treatment, &'static str);

const TABLE: &[Row] = &[
    ("-o=FILE", Output, "The output, or - for standard output [default: the input's name with .s, .o or .obj]"),
    ("-filetype=asm|obj|null", Output, "[default: obj if the output ends in .o or .obj, and asm otherwise]"),
    ("--header=FILE", Output, "Also write a C header that declares the compiled functions"),
    ("-mtriple=TRIPLE", Output, "The target, such as aarch64-unknown-linux-gnu [default: the module's, or the host's]"),
    ("-march=ARCH", Output, "The architecture alone: x86-64 or aarch64"),
    (
        "-function-sections[=BOOL]",
        Setting(|compiler, _| compiler.function_sections(true)),
        "Put each function in a section of its own",
    ),
    (
        "-data-sections[=BOOL]",
        Setting(|compiler, _| compiler.data_sections(true)),
        "Put each global in a section of its own",
    ),
    (
        "-frame-pointer=all|non-leaf|none",
        Setting(|compiler, value| compiler.function_attribute("frame-pointer", value)),
        "Which functions keep a frame pointer, unless they say so themselves",
    ),
    (
        "-fp-contract=fast|on|off",
        Setting(contract),
        "Fuse products and sums everywhere, where the IR allows it, or only in llvm.fma",
    ),
    (
        "-stackrealign[=BOOL]",
        Setting(|compiler, _| compiler.function_attribute("stackrealign", "")),
        "Give each function the attribute of that name",
    ),
    (
        "-disable-tail-calls[=BOOL]",
        Setting(|compiler, _| compiler.function_attribute("disable-tail-calls", "true")),
        "Give each function the attribute of that name",
    ),
    (
        "-disable-simplify-libcalls[=BOOL]",
        Setting(|compiler, _| compiler.function_attribute("no-builtins", "")),
        "Give each function the attribute no-builtins",
    ),
    ("-O0 -O1 -O2 -O3 -O=0|1|2|3", Harmless, "lanec always optimises"),
    ("-relocation-model=pic|static|dynamic-no-pic", Harmless, "position-independent code serves each of these"),
    ("-code-model=small|tiny", Harmless, "lanec's code has the small model, which serves both"),
    (
        "-x=ir -float-abi=default|hard -exception-model=default -x86-asm-syntax=att -output-asm-variant=0 \
         -aarch64-neon-syntax=generic -basic-block-sections=none -meabi=default -thread-model=posix|single",
        Harmless,
        "lanec's code is right for these",
    ),
    (
        "-enable-unsafe-fp-math[=BOOL] -enable-no-infs-fp-math[=BOOL] -enable-no-nans-fp-math[=BOOL] \
         -enable-no-signed-zeros-fp-math[=BOOL] -enable-no-trapping-fp-math[=BOOL] -enable-approx-func-fp-math[=BOOL] \
         -denormal-fp-math=MODE -denormal-fp-math-f32=MODE",
        Harmless,
        "they only permit what lanec does under each instruction's own flags",
    ),
    (
        "-dwarf-version=N -dwarf64[=BOOL] -strict-dwarf[=BOOL] -debugger-tune=NAME -emit-call-site-info[=BOOL] \
         -debug-entry-values[=BOOL] -no-discriminators[=BOOL] -experimental-debug-variable-locations[=BOOL]",
        Harmless,
        "they shape debug information, and lanec writes none",
    ),
    (
        "-verify-machineinstrs[=BOOL] -verify-each[=BOOL] -disable-verify[=BOOL] -global-isel[=BOOL] \
         -global-isel-abort=N -fast-isel[=BOOL] -fast-isel-abort=N -enable-new-pm[=BOOL] -align-loops=N \
         -stack-symbol-ordering[=BOOL] -split-machine-functions[=BOOL] -x86-branches-within-32B-boundaries[=BOOL] \
         -mc-relax-all[=BOOL] -x86-relax-relocations[=BOOL] -enable-tlsdesc[=BOOL]",
        Harmless,
        "they steer LLVM's own passes, and change no result",
    ),
    (
        "-asm-verbose[=BOOL] -asm-show-inst[=BOOL] -show-mc-encoding[=BOOL] -no-integrated-as[=BOOL] -color[=BOOL] \
         -no-warn[=BOOL] -no-deprecated-warn[=BOOL] -fatal-warnings[=BOOL]",
        Harmless,
        "they concern the comments and messages of LLVM's assembler",
    ),
    (
        "-addrsig[=BOOL] -unique-section-names[=BOOL] -crel[=BOOL]",
        Harmless,
        "they only make an object or a program smaller",
    ),
    ("-code-model=MODEL -large-data-threshold=N", Refused, "lanec has only the small code model"),
    ("-relocation-model=MODEL", Refused, "lanec's code is position-independent; use pic, static or dynamic-no-pic"),
    (
        "-float-abi=ABI -target-abi=ABI -meabi=ABI -exception-model=MODEL -emulated-tls[=BOOL] -tailcallopt[=BOOL] \
         -use-ctors[=BOOL]",
        Refused,
        "lanec follows the standard ABI of each target",
    ),
    (
        "-x86-asm-syntax=NAME -output-asm-variant=N -aarch64-neon-syntax=NAME",
        Refused,
        "lanec writes assembly only in the GNU assembler's default syntax",
    ),
    (
        "-split-dwarf-file=FILE -split-dwarf-output=FILE -force-dwarf-frame-section[=BOOL] -gsframe[=BOOL] \
         -stack-size-section[=BOOL] -call-graph-section[=BOOL] -basic-block-address-map[=BOOL] \
         -basic-block-sections=LIST -nozero-initialized-in-bss[=BOOL]",
        Refused,
        "lanec doesn't write the sections that it asks for",
    ),
    (
        "-pass-remarks=REGEX -pass-remarks-missed=REGEX -pass-remarks-analysis=REGEX -pass-remarks-output=FILE",
        Refused,
        "`lanec explain` says what was decided",
    ),
    (
        "-x=LANGUAGE -run-pass=NAME -passes=LIST -start-before=NAME -start-after=NAME -stop-before=NAME \
         -stop-after=NAME -load=FILE -load-pass-plugin=FILE",
        Refused,
        "lanec has none of LLVM's passes or machine IR; --print-after shows its own stages",
    ),
];

fn contract(compiler: Compiler, value: &str) -> Compiler {
    compiler.contraction(match value {
        "fast" => Contraction::Everywhere,
        "off" => Contraction::Never,
        _ => Contraction::WhereAllowed,
    })
}

/// Each spelling, with its row.
fn spellings() -> impl Iterator<Item = (&'static str, &'static Row)> {
    TABLE.iter().flat_map(|row| row.0.split(' ').map(move |spelling| (spelling, row)))
}

/// For the parser. Only those that are honoured have help.
pub fn all() -> Vec<Flag> {
    let help = |&(_, treatment, text): &Row| if matches!(treatment, Output | Setting(_)) { text } else { "" };
    spellings().map(|(spelling, row)| (spelling, help(row))).collect()
}

/// The flags that `--help` leaves out, with the reasons.
pub fn unlisted() -> String {
    let paragraph = |&(spellings, treatment, reason): &Row| match treatment {
        Output | Setting(_) => String::new(),
        Harmless => format!("Ignored, since {reason}:\n  {}\n\n", spellings.replace(' ', "\n  ")),
        Refused => format!("Refused, since {reason}:\n  {}\n\n", spellings.replace(' ', "\n  ")),
    };
    TABLE.iter().map(paragraph).collect::<String>() + "Any other flag is refused as unknown.\n"
}

fn takes(spelling: &str, value: &str) -> bool {
    let Some((_, values)) = spelling.split_once('=') else { return true };
    values.starts_with(char::is_uppercase) || values.split('|').any(|own| own == value)
}

/// Applies the settings, and refuses what can't be honoured.
pub fn apply(arguments: &Arguments, mut compiler: Compiler) -> Result<Compiler> {
    for name in arguments.names() {
        let rows: Vec<_> = spellings().filter(|(spelling, _)| name_of(spelling) == name).collect();
        let Some(&(first, _)) = rows.first() else { continue };
        let is_switch = first.ends_with(']');
        if is_switch && !arguments.switch(name, false)? {
            continue;
        }
        let value = arguments.value(name).unwrap_or_default().to_string_lossy();
        let written = if is_switch { format!("-{name}") } else { format!("-{name}={value}") };
        match rows.iter().find(|(spelling, _)| takes(spelling, &value)) {
            Some((_, (_, Setting(set), _))) => compiler = set(compiler, &value),
            Some((_, (_, Output | Harmless, _))) => {}
            Some((_, (_, Refused, reason))) => return Err(format!("`{written}` can't be honoured: {reason}").into()),
            None => return Err(format!("`{written}` has an unknown value; write {first}").into()),
        }
    }
    Ok(compiler)
}
