//! Small changes to IR text, most of which leave it nearly valid and so reach far into the compiler.

use fastrand::Rng;

const NUMBERS: &str = "0 1 -1 2 3 7 8 16 17 31 32 33 63 64 65 128 255 256 4096 65535 65536 2147483647 2147483648 \
                       -2147483648 4294967295 4294967296 9223372036854775807 -9223372036854775808 18446744073709551616";
const VALUES: &str = "poison undef zeroinitializer null true 0 1 -1 0.0";
const TYPES: &str = "i1 i2 i8 i16 i24 i32 i64 i65 i128 half bfloat float double fp128 x86_fp80 ptr void {} [0xi8]";
const MARKS: &str = "< > [ ] { } ( ) , = * ! # \" ; : % @ ... x \n \u{feff} é \0";

/// Words and single marks, with the spaces between them as pieces of their own.
fn pieces(text: &str) -> Vec<&str> {
    let is_in_word = |c: char| c.is_alphanumeric() || "%@._-".contains(c);
    let mut all = Vec::new();
    let mut rest = text;
    while let Some(first) = rest.chars().next() {
        let length = rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()).max(first.len_utf8());
        all.push(&rest[..length]);
        rest = &rest[length..];
    }
    all
}

pub fn garble(text: &str, seed: u64) -> String {
    let mut rng = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let mut pieces = pieces(text);
    for _ in 0..rng.u8(1..=2) {
        let Some(at) = (0..20).filter_map(|_| rng.choice(0..pieces.len())).find(|&at| pieces[at] != " ") else { break };
        let old = pieces[at];
        let other = rng.usize(0..pieces.len());
        let is_alike = |piece: &&str| piece.bytes().next() == old.bytes().next() && *piece != old;
        let alike = pieces[other..].iter().copied().find(is_alike).unwrap_or_default();
        let kind = rng.u8(0..12);
        let mut one_of = |list: &'static str| rng.choice(list.split(' ').collect::<Vec<_>>()).unwrap_or_default();
        let new = match kind {
            0 => "",
            1 => one_of(MARKS),
            2 => pieces[other],
            3 => {
                // Moves or repeats what lies up to the end of a line.
                let line_end = |from| (from..pieces.len()).find(|&end| pieces[end] == "\n").unwrap_or(pieces.len());
                let (start, to) = (line_end(at), line_end(other));
                let line = pieces[start..line_end((start + 1).min(pieces.len()))].to_vec();
                pieces.splice(to..to, line);
                continue;
            }
            _ if old.parse::<i128>().is_ok() => one_of(NUMBERS),
            _ if TYPES.split(' ').any(|ty| ty == old) => one_of(TYPES),
            4..8 if old.starts_with('%') => one_of(VALUES),
            _ => alike,
        };
        // A type or a length changes in every place, or the text would hardly ever verify.
        if kind >= 8 && !old.starts_with('%') {
            pieces.iter_mut().filter(|piece| **piece == old).for_each(|piece| *piece = new);
        }
        pieces[at] = new;
    }
    pieces.concat()
}
