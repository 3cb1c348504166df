//! Checks every row of the table, in every form that it has, against two assemblers.

use super::encode::{Address, Anchor, Asm, MEMORY};
use super::print::Printed;
use crate::table::{Code, Field, Immediate, Traits};
use lanec_lir::Class;
use lanec_testing::needs;
use std::io::Write;
use std::process::{Command, Stdio};

fn run(program: &str, args: &[&str], input: &str) -> String {
    let mut command = Command::new(program);
    let mut child = command.args(args).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input.as_bytes()).unwrap());
        child.wait_with_output().unwrap()
    });
    assert!(output.status.success(), "{program} refused its input");
    String::from_utf8(output.stdout).unwrap()
}

fn addresses(is_indexed: bool) -> Vec<Address> {
    let indexed = |base, index, scale, displacement| Address { index, scale, ..Address::at(base, displacement) };
    let mut all = vec![indexed(13, 9, 8, 0), indexed(3, 6, 2, -256), indexed(12, 14, 1, 8192)];
    all.push(Address { anchor: Anchor::None, ..indexed(0, 7, 4, 24) });
    if !is_indexed {
        all.extend([(4, 0), (5, 0), (1, 64), (10, 127), (6, 508), (7, 8128)].map(|(base, by)| Address::at(base, by)));
    }
    all
}

fn forms(code: Code, width: u8) -> Vec<Asm> {
    let row = code.row();
    let (has_evex, is_indexed) = (row.is(Traits::EVEX), row.is(Traits::VECTOR_INDEX));
    let immediates: &[i64] = match row.immediate {
        Immediate::None => &[0],
        Immediate::Byte | Immediate::Condition => &[3],
        Immediate::Full | Immediate::Shrinking if width == 1 => &[100],
        Immediate::Full | Immediate::Shrinking => &[5, 1000],
        Immediate::Quad => &[0x1234_5678_9ABC],
    };
    let mut forms = Vec::new();
    for numbers in [[1, 2, 3, 5], [10, 5, 2, 12], [5, 11, 12, 1], [18, 29, 3, 0], [2, 27, 28, 0]] {
        let registers = row.args.iter().zip(numbers).map(|(arg, number)| match arg.class {
            Class::Vector if has_evex => number,
            Class::Mask => number % 8,
            _ => number % 16,
        });
        let mut plain = Asm::new(code, width, &registers.collect::<Vec<_>>());
        plain.mask = if is_indexed && has_evex { 3 } else { 0 };
        let mut placed = Vec::from_iter((!row.is(Traits::ONLY_MEMORY)).then_some(plain));
        if !row.is(Traits::NO_MEMORY) && row.args.iter().any(|arg| arg.field == Field::Rm) {
            plain.registers[usize::from(row.rm)] = MEMORY;
            placed.extend(addresses(is_indexed).into_iter().map(|address| plain.at(address)));
            if is_indexed && has_evex {
                placed.push(plain.at(Address { index: 25, scale: 4, ..Address::at(1, 64) }));
            }
        }
        for asm in placed.into_iter().flat_map(|asm| immediates.iter().map(move |&number| asm.immediate(number))) {
            forms.push(asm);
            if row.lane != 0 && numbers[0] == 1 {
                let may_zero = asm.registers[0] != MEMORY && row.args[0].class == Class::Vector;
                forms.extend([false, may_zero].map(|zeroing| Asm { mask: 5, zeroing, ..asm }));
            }
            if row.is(Traits::BROADCASTS) && asm.has_memory() && numbers[0] == 10 {
                forms.push(Asm { broadcast: true, ..asm });
            }
            if row.is(Traits::FMA) && numbers[0] == 5 {
                forms.extend([1, 2].map(|order| Asm { order, ..asm }));
                if !asm.has_memory() && (width == 64 || row.widths == 16) {
                    forms.extend((0..4).map(|rounding| Asm { rounding: Some(rounding), ..asm }));
                }
            }
        }
    }
    forms
}

/// Each form's line and its bytes.
fn everything() -> Vec<(String, Vec<u8>)> {
    let mut all = Vec::new();
    // A prefix is no instruction by itself.
    for &code in Code::ALL.iter().filter(|&&code| code != Code::Lock) {
        for width in (0..7).map(|shift| 1 << shift).filter(|width| code.row().widths & width != 0) {
            all.extend(forms(code, width).iter().map(|asm| {
                let mut bytes = Vec::new();
                let encoded = asm.encode(true, &mut bytes);
                (format!("{}\n", Printed { asm, encoded, prefix: "", symbols: &[] }), bytes)
            }));
        }
    }
    all
}

#[needs("llvm-mc-22")]
#[test]
fn bytes_mean_what_is_printed() {
    let all = everything();
    let llvm = |mode, input: &str| run("llvm-mc-22", &["-triple=x86_64", mode], input);
    let assembled = llvm("--show-encoding", &all.iter().map(|form| &*form.0).collect::<String>());
    let theirs: Vec<_> = assembled.lines().filter_map(|line| Some(line.split_once("encoding: ")?.1)).collect();
    let ours: Vec<_> = all.iter().map(|form| format!("{:#04x?}", form.1).replace(['\n', ' '], "")).collect();
    let [theirs, ours] = [theirs.join("\n"), ours.join("\n")].map(|bytes| llvm("--disassemble", &bytes));
    assert_eq!([theirs.lines().count(), ours.lines().count()], [all.len(); 2]);
    // Some instructions have two encodings, so it is their meanings that must agree.
    let [theirs, ours] =
        [&theirs, &ours].map(|text| text.lines().flat_map(|line| line.split('#').next()).map(str::trim));
    let pairs = theirs.zip(ours).zip(&all);
    let wrong: Vec<_> =
        pairs.filter(|((theirs, ours), _)| theirs != ours).map(|(both, form)| (&form.0, both)).collect();
    assert!(wrong.is_empty(), "{} forms differ: {:#?}", wrong.len(), &wrong[..wrong.len().min(10)]);
}

#[needs("x86_64-linux-gnu-as")]
#[test]
fn gnu_as_takes_every_form() {
    let text: String = everything().into_iter().map(|form| form.0).collect();
    run("x86_64-linux-gnu-as", &["--fatal-warnings", "-o", "/dev/null"], &text);
}
