//! Writes random programs whose meaning the IR defines.
//!
//! Values are made on demand, from the type that their user needs, so nearly every instruction reaches a store. Each
//! program draws on a few types and a part of the operations, which makes rare combinations common within it.
//!
//! A value is *loose* if it may hold poison or anything else that the IR leaves open. Loose values are stored, but
//! never steer a branch, an address or a division.

mod calls;
mod control;
mod floats;
mod integers;
mod isa;
mod loops;
mod matrices;
mod memory;
mod rare;
mod shuffles;
mod values;

pub use floats::calls_inexact_function;

use crate::data::Data;
use fastrand::Rng;
use lanec_ir::{Scalar, Type};
use memory::Buffer;
use std::collections::BTreeSet;
use values::Value;

/// What a program is mostly made of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, clap::ValueEnum)]
pub enum Theme {
    Vectors,
    Shuffles,
    Matrices,
    /// Branches, nested loops and calls, much of it on scalars.
    Control,
    /// More live values than registers.
    Pressure,
    /// One function with many mixed parameters.
    Convention,
    X86,
    Neon,
    /// Wide integers, `bfloat`, atomics and uncommon intrinsics.
    Rare,
    /// The operations that only lanec has, such as its dot products.
    Own,
    /// Nests of scalar loops, for the vectoriser. No seed chooses it by itself.
    Loops,
}

impl Theme {
    /// The theme of a campaign's program.
    pub fn of_seed(seed: u64) -> Self {
        use Theme::*;
        const CYCLE: [Theme; 19] = [
            Vectors, Matrices, Control, Shuffles, Vectors, Matrices, Pressure, X86, Vectors, Matrices, Control,
            Shuffles, Vectors, Matrices, Convention, Neon, Rare, Own, Rare,
        ];
        CYCLE[seed as usize % CYCLE.len()]
    }
}

/// The same seed and theme give the same text.
pub fn program(seed: u64, theme: Theme) -> String {
    if theme == Theme::Loops {
        return loops::program(seed);
    }
    let mut generator = Generator::new(seed, theme);
    generator.choose_types();
    generator.choose_buffers();
    let entry = generator.entry();
    let Generator { buffers, globals, functions, declarations, targets, .. } = generator;
    let buffers = buffers.iter().filter_map(|buffer| Some((buffer.parameter()?, buffer)));
    let (data, bytes): (String, String) =
        buffers.map(|(name, buffer)| (format!(" {name}={}", buffer.data), format!(" {name}={}", buffer.size))).unzip();
    let declarations: String = declarations.into_iter().collect();
    let weights = if functions.contains("!prof") || entry.contains("!prof") { control::WEIGHTS } else { "" };
    format!("; targets: {targets}\n; data:{data}\n; bytes:{bytes}\n{globals}{functions}{entry}{declarations}{weights}")
}

/// One way to make a value of a type. It gives `None` if it has none.
type Maker = fn(&mut Generator, Type) -> Option<Value>;

/// The function that is being written.
#[derive(Default)]
struct Draft {
    lines: Vec<String>,
    block: String,
    /// The values that dominate this place.
    scope: Vec<Value>,
    /// The counter of each enclosing loop, and a bound that it stays below.
    counters: Vec<(Value, u32)>,
    nesting: u32,
}

struct Generator {
    rng: Rng,
    theme: Theme,
    /// Decides which makers this program leaves out.
    salt: u64,
    elements: Vec<Scalar>,
    /// Zero stands for a scalar. With matrices these are the numbers of rows and columns.
    lengths: Vec<u32>,
    /// Floats are small whole numbers, so that they stay comparable under `contract` and `reassoc`.
    is_whole: bool,
    targets: &'static str,
    buffers: Vec<Buffer>,
    globals: String,
    functions: String,
    declarations: BTreeSet<String>,
    body: Draft,
    names: u32,
    /// How many more levels the expression in progress may have.
    depth: u32,
    /// Instructions that may still be written before expressions shrink to single loads.
    budget: i32,
    must_be_firm: bool,
    /// Whether the expression in progress is loose.
    is_loose: bool,
}

impl Generator {
    fn new(seed: u64, theme: Theme) -> Self {
        let mut rng = Rng::with_seed(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        Self {
            salt: rng.u64(..),
            is_whole: rng.u8(0..10) < if theme == Theme::Matrices { 5 } else { 2 },
            depth: rng.u32(1..=if theme == Theme::Matrices { 3 } else { 4 }),
            budget: if theme == Theme::Matrices { 40 } else { 150 },
            rng,
            theme,
            elements: Vec::new(),
            lengths: Vec::new(),
            targets: "all",
            buffers: Vec::new(),
            globals: String::new(),
            functions: String::new(),
            declarations: BTreeSet::new(),
            body: Draft::default(),
            names: 0,
            must_be_firm: false,
            is_loose: false,
        }
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.rng.u8(0..100) < percent
    }

    fn pick<T: Clone>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(0..options.len())].clone()
    }

    /// One of the words of a list.
    fn word(&mut self, list: &'static str) -> &'static str {
        self.pick(&list.split(' ').collect::<Vec<_>>())
    }

    /// One of the options by weight, of which each program favours its own third.
    fn weighted<T: Copy>(&mut self, options: &[(u32, T)]) -> T {
        let salt = self.salt.rotate_left(options.len() as u32 * 7);
        let weight = |index: usize| options[index].0 * if (salt >> (index * 3 % 61)) % 8 < 3 { 8 } else { 1 };
        let mut left = self.rng.u32(0..(0..options.len()).map(weight).sum());
        let index = (0..options.len()).find(|&index| left.checked_sub(weight(index)).map(|rest| left = rest).is_none());
        options[index.expect("a number below the sum")].1
    }

    fn choose_types(&mut self) {
        use Scalar::{Double, Float, Half, Int};
        for _ in 0..if self.theme == Theme::Matrices { 1 } else { self.rng.u8(1..=4) } {
            let element = match self.rng.u8(0..if self.theme == Theme::Matrices { 20 } else { 25 }) {
                _ if self.theme == Theme::Matrices && self.chance(50) => self.pick(&[Float, Double]),
                0..4 => Float,
                4..7 => Double,
                7..20 => Int(self.pick(&[8, 16, 32, 32, 64])),
                20..22 => Int(1),
                22 => Half,
                _ => Int(self.pick(&[2, 3, 4, 7, 9, 12, 17, 24, 31, 33, 48, 63])),
            };
            self.elements.push(element);
        }
        if self.theme == Theme::Matrices {
            return self.choose_dimensions();
        }
        for _ in 0..self.rng.u8(1..=3) {
            let length = match self.rng.u8(0..20) {
                _ if matches!(self.theme, Theme::Control | Theme::Pressure | Theme::Convention) && self.chance(40) => 0,
                _ if self.theme == Theme::Rare && self.chance(50) => self.pick(&[0, 0, 1, 2, 3, 4]),
                0 | 1 if self.theme != Theme::Shuffles => 0,
                0..14 => self.pick(&[2, 4, 4, 8, 8, 16, 16, 32, 64]),
                14..18 => self.rng.u32(1..=17),
                18 => self.rng.u32(18..=70),
                _ if self.theme == Theme::Vectors && self.chance(30) => self.rng.u32(71..=600),
                _ => self.pick(&[1, 3, 6, 12, 24, 48]),
            };
            self.budget /= if length > 70 { 3 } else { 1 };
            self.lengths.push(length);
        }
    }

    fn some_element(&mut self) -> Scalar {
        self.elements[self.rng.usize(0..self.elements.len())]
    }

    fn some_length(&mut self) -> u32 {
        self.lengths[self.rng.usize(0..self.lengths.len())]
    }

    fn some_type(&mut self) -> Type {
        let element = self.some_element();
        match self.some_length() {
            rows if self.theme == Theme::Matrices => Type::Vector(element, rows * self.some_length()),
            0 => Type::Scalar(element),
            lanes => Type::Vector(element, lanes),
        }
    }

    /// What fills a buffer of these elements.
    fn data_for(&self, element: Scalar) -> Data {
        match element {
            Scalar::Int(_) => Data::Int,
            _ if self.is_whole => Data::Small(element),
            _ => Data::Float(element),
        }
    }
}
