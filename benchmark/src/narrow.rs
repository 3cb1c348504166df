//! `C += A B` on narrow operands, beside the peers that are exact on this CPU.

use crate::race::{Buffers, Runner, lead};
use crate::tools::{Tools, symbol};
use crate::{figure, print_heading, print_row, print_summary};
use anyhow::Result;
use std::path::Path;

const SIDES: [usize; 6] = [16, 24, 32, 64, 128, 256];

#[derive(Clone, Copy, PartialEq)]
enum Operand {
    I8,
    U8,
    I16,
    F16,
    Bf16,
}

/// A's element and B's, in the order of the kinds in `narrow.c`.
const KINDS: [(&str, [Operand; 2]); 5] = [
    ("i8 x i8", [Operand::I8; 2]),
    ("i8 x u8", [Operand::I8, Operand::U8]),
    ("i16", [Operand::I16; 2]),
    ("f16", [Operand::F16; 2]),
    ("bf16", [Operand::Bf16; 2]),
];

/// The bits of 2, as a `half` and as a `bfloat`. Float operands are this or zero, so that every order of sums agrees.
const TWO: i32 = 0x4000;

impl Operand {
    fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::Bf16)
    }

    /// The type, and the cast that extends it.
    fn ir(self) -> [&'static str; 2] {
        match self {
            Self::I8 => ["i8", "sext"],
            Self::U8 => ["i8", "zext"],
            Self::I16 => ["i16", "sext"],
            Self::F16 => ["half", "fpext"],
            Self::Bf16 => ["bfloat", "fpext"],
        }
    }

    fn read(self, words: &[i32], index: usize) -> i32 {
        let byte = words[index / 4] >> (8 * (index % 4));
        let pair = words[index / 2] >> (16 * (index % 2));
        match self {
            Self::I8 => (byte as i8).into(),
            Self::U8 => (byte as u8).into(),
            Self::I16 => (pair as i16).into(),
            Self::F16 | Self::Bf16 => 2 * i32::from(pair & TWO != 0),
        }
    }
}

pub fn measure(tools: &Tools) -> Result<()> {
    let peers = tools.xsmm_library(include_str!("../peers/narrow.c"), &["-ldnnl"])?;
    let title = "`C += A B` on narrow operands, in billions of operations a second. A peer that saturates sits out.";
    print_heading(title, &["Types, side", "lanec", "libxsmm", "libxsmm, A prepared", "oneDNN", "lanec / best"]);
    let mut ratios = Vec::new();
    for (kind, (name, operands)) in (0..).zip(KINDS) {
        let is_float = operands[0].is_float();
        let mut buffers = Buffers::new(|rng| rng.i32(..) & if is_float { TWO << 16 | TWO } else { -1 });
        buffers.contents[2].fill(0);
        for side in SIDES {
            let wanted = product(&buffers, operands, side);
            let mut runners = vec![Some(tools.lanec(lanec::Module::parse(&ir(operands, side))?)?)];
            for peer in peer_runners(&peers, kind, side as i32)? {
                runners.push(peer.filter(|peer| buffers.outcome(peer).starts_with(&wanted)));
            }
            let name = format!("{name}, {side}");
            let times = buffers.race(&name, &wanted, &runners)?;
            let ratio = times[1..].iter().any(Option::is_some).then(|| lead(&times));
            let rates = times.iter().map(|time| figure(time.map(|time| (2 * side.pow(3)) as f64 / time)));
            print_row(&name, rates.chain([ratio.map_or("–".into(), |ratio| format!("{ratio:.2}"))]));
            ratios.extend(ratio);
        }
    }
    print_summary(&ratios);
    Ok(())
}

/// The bits of each element, as a number.
fn product(buffers: &Buffers<i32>, [left, right]: [Operand; 2], side: usize) -> Vec<f64> {
    let [a, b, _] = &buffers.contents;
    let element = |at: usize| {
        let terms =
            (0..side).map(|term| left.read(a, term * side + at % side) * right.read(b, at / side * side + term));
        let sum = terms.fold(0, i32::wrapping_add);
        f64::from(if left.is_float() { (sum as f32).to_bits() as i32 } else { sum })
    };
    (0..side * side).map(element).collect()
}

fn ir(operands: [Operand; 2], side: usize) -> String {
    let count = side * side;
    let (sum, add, flags) = match operands[0] {
        // The peers' instruction takes subnormals for zeros, so lanec may too.
        Operand::Bf16 => ("float", "fadd", "reassoc contract afn"),
        Operand::F16 => ("float", "fadd", "reassoc contract"),
        _ => ("i32", "add", ""),
    };
    let wide = format!("<{count} x {sum}>");
    let [a, b] = [("a", operands[0]), ("b", operands[1])].map(|(name, operand)| {
        let [element, cast] = operand.ir();
        format!(
            "%{name}.narrow = load <{count} x {element}>, ptr %{name}, align 1
             %{name}.wide = {cast} <{count} x {element}> %{name}.narrow to {wide}"
        )
    });
    format!(
        "define void @kernel(ptr noalias %a, ptr noalias %b, ptr noalias %c) {{
           {a}
           {b}
           %product = call {flags} {wide} @llvm.matrix.multiply({wide} %a.wide, {wide} %b.wide, i32 {side}, i32 {side}, i32 {side})
           %old = load {wide}, ptr %c, align 4
           %sum = {add} {flags} {wide} %product, %old
           store {wide} %sum, ptr %c, align 4
           ret void
         }}"
    )
}

fn peer_runners(library: &Path, kind: i32, side: i32) -> Result<[Option<Runner<'static>>; 3]> {
    type Generate = unsafe extern "C" fn(i32, i32) -> *const ();
    type Xsmm = unsafe extern "C" fn(*const (), i32, *mut u8, *mut u8, *mut u8, u64);
    type Dnnl = unsafe extern "C" fn(i32, i32, *mut u8, *mut u8, *mut u8, u64);
    // SAFETY: these are the types in narrow.c, and the buffers hold matrices of these sizes.
    unsafe {
        let kernel = symbol::<Generate>(library, "xsmm_generate")?(kind, side);
        let xsmm: Xsmm = symbol(library, "xsmm_repeat")?;
        let dnnl: Dnnl = symbol(library, "dnnl_repeat")?;
        let [each_time, once] = [0, 1].map(|prepares_once| -> Option<Runner> {
            (!kernel.is_null()).then(|| {
                Box::new(move |[a, b, c]: [*mut u8; 3], calls| xsmm(kernel, prepares_once, a, b, c, calls)) as _
            })
        });
        let dnnl: Runner = Box::new(move |[a, b, c], calls| dnnl(kind, side, a, b, c, calls));
        Ok([each_time, once, (KINDS[kind as usize].1[0] == Operand::I8).then_some(dnnl)])
    }
}
