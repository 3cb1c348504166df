//! Checks the table against assemblers, and the immediates against their definitions.

use super::immediate::{bitmask, bitmask_value, byte_mask_value, fill, float_value, materialized, repeated};
use super::{Code, Extend, Field, Inst, Mode, Registers};
use std::process::Command;

/// The instruction with each end of the range of the field, and some values between.
fn variants(inst: Inst, field: Field) -> Vec<Inst> {
    let (bits, lanes, unit) = (inst.bits() as i32, 16 >> inst.size, 1 << inst.size);
    let imms = |values: &[i32]| values.iter().map(|&imm| inst.imm(imm)).collect::<Vec<_>>();
    let auxes = |range: std::ops::Range<u8>, from: Inst| range.map(|aux| from.aux(aux)).collect::<Vec<_>>();
    let stepped = |steps: [i32; 2]| [inst.mode(Mode::PreIndex).imm(steps[0]), inst.mode(Mode::PostIndex).imm(steps[1])];
    match field {
        Field::Element(_) | Field::Multiplier | Field::LaneList(_) => auxes(0..lanes, inst),
        Field::SourceElement => imms(&[0, 1, i32::from(lanes) - 1]),
        Field::ExtendedGpr => [auxes(0..7, inst), auxes(0..7, inst.imm(4))].concat(),
        Field::Address => {
            let indexed = [Extend::Uxtx, Extend::Uxtw, Extend::Sxtw].map(|extend| inst.mode(Mode::Index(extend)));
            let mut all = [&imms(&[0, unit, 4095 * unit])[..], &indexed, &indexed.map(|inst| inst.imm(1))].concat();
            if inst.code != Code::Prfm {
                all.extend(imms(&[-256, -1, 255]).into_iter().chain(stepped([-256, 255])));
            }
            all
        }
        Field::PairAddress => [&imms(&[0, -64 * unit, 63 * unit])[..], &stepped([-unit, 63 * unit])].concat(),
        Field::StructureAddress => vec![inst, inst.mode(Mode::PostIndex).imm(inst.structure_bytes())],
        Field::Arithmetic => imms(&[0, 4095, 4096, 0xfff000]),
        Field::Shift => [vec![inst], auxes(0..3, inst.imm(bits - 1))].concat(),
        Field::Bitmask => {
            let masks = [1, !1, 0x0ff0, 0x5555_5555_5555_5555, 0x8181_8181_8181_8181, 0x7ffe_7ffe_7ffe_7ffe];
            imms(&masks.map(|mask| bitmask(mask, inst.size).unwrap()))
        }
        Field::Halfword => auxes(0..1 << (inst.size - 1), inst.imm(0xa5c3)),
        Field::ShiftLeft | Field::ShiftRight | Field::LaneShiftLeft => imms(&[0, 1, bits - 1]),
        Field::LaneShiftRight => imms(&[1, bits]),
        Field::BitsFrom | Field::BitsTo => vec![inst.imm(8), inst.aux(5).imm(bits - 5), inst.aux(31).imm(1)],
        Field::Number(_, width) => imms(&[1, (1 << width) - 1]),
        Field::Condition | Field::InvertedCondition | Field::BranchCondition => auxes(inst.aux..inst.aux + 14, inst),
        Field::Flags => vec![inst.aux(0x10), inst.aux(0xe0)],
        Field::TestedBit => vec![inst.aux(bits as u8 - 32), inst.aux(bits as u8 - 1)],
        Field::PrefetchKind => auxes(16..22, inst),
        Field::Float | Field::LaneFloat | Field::Byte | Field::ByteMask => imms(&[0, 0x4b, 0xb4, 0xff]),
        Field::ShiftedByte => auxes(0..1 << inst.size, inst.imm(0xb5)),
        Field::OnesByte => auxes(1..3, inst.imm(0xb5)),
        Field::Target(_, width) if width > 0 => imms(&[-3, 5]),
        _ => vec![inst],
    }
}

fn samples() -> Vec<(String, u32)> {
    let mut samples = Vec::new();
    for row in Code::rows() {
        let shapes = (0..10).map(|shape| row.code.at(shape / 2, shape % 2 == 1)).filter(|inst| inst.exists());
        let insts = row.form.fields.iter().fold(shapes.collect::<Vec<_>>(), |insts, &field| {
            insts.into_iter().flat_map(|inst| variants(inst, field)).collect()
        });
        assert!(!insts.is_empty(), "{:?} has no size", row.code);
        let choices: [Registers; 2] = [[1, 2, 4, 8, 15, 3, 5, 6, 7], [30, 29, 27, 23, 16, 28, 26, 25, 24]];
        for (inst, mut registers) in insts.into_iter().flat_map(|inst| choices.map(|registers| (inst, registers))) {
            for (field, first) in inst.fields() {
                if field == Field::Multiplier && inst.size == 1 {
                    registers[first] %= 16;
                }
            }
            let target = match inst.code {
                Code::Adrp => "symbol".into(),
                Code::AddSymbol => ":lo12:symbol".into(),
                _ => format!(".{:+}", inst.imm * 4),
            };
            samples.push((inst.printed(&registers, &target).to_string(), inst.encode(&registers)));
        }
    }
    samples
}

fn check_against(assembler: &str, flags: &[&str]) {
    let samples = samples();
    let folder = tempfile::tempdir().unwrap();
    let (source, object) = (folder.path().join("rows.s"), folder.path().join("rows.o"));
    std::fs::write(&source, samples.iter().flat_map(|(line, _)| [line, "\n"]).collect::<String>()).unwrap();
    let output = Command::new(assembler).args(flags).arg(&source).arg("-o").arg(&object).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));

    use object::{Object, ObjectSection};
    let bytes = std::fs::read(object).unwrap();
    let file = object::File::parse(&*bytes).unwrap();
    let code = file.section_by_name(".text").unwrap().data().unwrap();
    assert_eq!(code.len(), 4 * samples.len());
    let theirs = code.chunks(4).map(|word| u32::from_le_bytes(word.try_into().unwrap()));
    let wrong = samples.iter().zip(theirs).filter(|((_, ours), theirs)| ours != theirs);
    let wrong: Vec<_> = wrong.map(|((line, ours), theirs)| format!("{line}: {ours:08x}, not {theirs:08x}")).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[lanec_testing::needs("llvm-mc-22")]
#[test]
fn every_row_matches_llvm_mc() {
    check_against("llvm-mc-22", &["-triple=aarch64", "-mattr=+dotprod,+i8mm,+bf16,+crc,+aes", "-filetype=obj"]);
}

#[lanec_testing::needs("aarch64-linux-gnu-as")]
#[test]
fn every_row_matches_gnu_as() {
    check_against("aarch64-linux-gnu-as", &["-march=armv8.2-a+dotprod+i8mm+bf16+crc+aes"]);
}

/// Numbers whose bytes are mostly alike, as those that fit an immediate are.
fn patterns() -> impl Iterator<Item = u64> {
    let bytes = [0x00, 0xff, 0x3f, 0xe0, 0x80];
    let word = move |index: usize| (0..4).fold(0, |word, place| word << 8 | bytes[index / 5usize.pow(place) % 5]);
    (0..625)
        .flat_map(move |low| [0, 1, 62, 156, low].map(|high| [word(high) << 32 | word(low), word(low) << 32]))
        .flatten()
}

#[test]
fn all_bitmasks_and_no_others_are_found() {
    let mut all = std::collections::HashSet::new();
    for period in [2, 4, 8, 16, 32, 64] {
        for length in 1..period {
            all.extend((0..period).map(|turn| repeated((1 << length) - 1, period).rotate_right(turn)));
        }
    }
    for number in all.iter().copied().chain(patterns()) {
        assert_eq!(bitmask(number, 3).map(|fields| bitmask_value(fields, 3)), all.get(&number).copied());
    }
}

#[test]
fn materialized_numbers_have_their_value() {
    for (number, size) in patterns().flat_map(|number| [(number, 2), (number, 3)]) {
        let made = materialized(number, size).iter().fold(0, |old, inst| {
            let (halfword, place) = (inst.imm as u64, 16 * inst.aux);
            let new = match inst.code {
                Code::Movz => halfword << place,
                Code::Movn => !(halfword << place),
                Code::Movk => old & !(0xffff << place) | halfword << place,
                _ => bitmask_value(inst.imm, inst.size),
            };
            if inst.size == 2 { new & 0xffff_ffff } else { new }
        });
        assert_eq!(made, if size == 2 { number & 0xffff_ffff } else { number });
    }
}

#[test]
fn filled_vectors_have_their_value() {
    let filled: Vec<_> = patterns().filter_map(|pattern| Some((pattern, fill(pattern, true)?))).collect();
    for &(pattern, inst) in &filled {
        let shifted = (inst.imm as u64) << (8 * inst.aux);
        let with_ones = shifted | ((1 << (8 * inst.aux)) - 1);
        let lane = match inst.code {
            Code::Movi | Code::MoviByte => shifted,
            Code::Mvni => !shifted,
            Code::MoviOnes => with_ones,
            Code::MvniOnes => !with_ones,
            Code::MoviMask => byte_mask_value(inst.imm),
            _ if inst.size == 2 => (float_value(inst.imm) as f32).to_bits().into(),
            _ => float_value(inst.imm).to_bits(),
        };
        assert_eq!(repeated(lane, inst.bits()), pattern, "{inst:?}");
    }
    for code in [Code::Movi, Code::Mvni, Code::MoviByte, Code::MoviOnes, Code::MvniOnes, Code::FmovLanes] {
        assert!(filled.iter().any(|(_, inst)| inst.code == code), "{code:?}");
    }
}
