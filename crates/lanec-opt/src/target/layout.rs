//! The alignments that apply where the IR states none. They depend on the module's data layout.

use lanec_ir::{Module, Op, Scalar, Type};
use lanec_target::Arch;

pub struct DataLayout {
    /// A letter for the kind of type, its width in bits, and its least and its preferred alignment in bytes.
    /// A later rule overrides an earlier one.
    rules: Vec<(char, u64, [u32; 2])>,
    pub pointer_bits: u16,
    /// Whether the module has a triple whose layout we don't know, and states none.
    is_guess: bool,
}

/// Writes out the alignment of each access to a number, a pointer or a vector that has none, as opt does.
pub fn state_alignments(module: &mut Module) {
    let layout = DataLayout::of(module);
    let is_known = |ty: &Type| ty.element().is_some_and(|element| layout.knows(element));
    for body in module.functions.iter_mut().filter_map(|function| function.body.as_mut()) {
        for index in 0..body.values.len() {
            let inst = &body.values[index];
            let accessed = if let Op::Store(_) = inst.op { body[inst.args[0]].ty } else { inst.ty };
            match &mut body.values[index].op {
                Op::Load(access) | Op::Store(access) if access.align.is_none() => {
                    access.align = Some(accessed).filter(is_known).map(|ty| layout.align(ty));
                }
                Op::Alloca { allocated, align: align @ None } => {
                    *align = Some(*allocated).filter(is_known).map(|ty| layout.preferred_align(ty));
                }
                _ => {}
            }
        }
    }
}

impl DataLayout {
    pub fn of(module: &Module) -> Self {
        let is_apple = module.triple.as_deref().is_some_and(|triple| triple.contains("-apple"));
        let stated = module.data_layout.as_deref().filter(|text| !text.is_empty());
        let text = stated.unwrap_or(match super::architecture(module) {
            Some(Arch::AArch64) if !is_apple => "i8:8:32-i16:16:32-i64:64-i128:128",
            Some(_) => "i64:64-i128:128",
            None => "",
        });
        let is_guess = stated.is_none() && module.triple.is_some() && text.is_empty();
        let mut layout = Self { rules: Vec::new(), pointer_bits: 64, is_guess };
        for rule in ["i8:8", "i16:16", "i32:32", "i64:32:64"].into_iter().chain(text.split('-')) {
            let mut fields = rule.split(':');
            let Some((kind, width)) = fields.next().and_then(|name| name.split_at_checked(1)) else { continue };
            let mut numbers = fields.map_while(|field| field.parse::<u16>().ok());
            match (kind, width.parse(), numbers.next()) {
                ("p", _, Some(bits @ 16..=64)) if matches!(width, "" | "0") => layout.pointer_bits = bits,
                ("i" | "f" | "v", Ok(width), Some(least)) => {
                    let bytes =
                        [least, numbers.next().unwrap_or(least)].map(|bits| u32::from(bits / 8).next_power_of_two());
                    layout.rules.push((kind.as_bytes()[0].into(), width, bytes));
                }
                _ => {}
            }
        }
        layout
    }

    fn knows(&self, element: Scalar) -> bool {
        !self.is_guess && if let Scalar::Ptr(space) = element { space == 0 && self.pointer_bits == 64 } else { true }
    }

    fn alignments(&self, ty: Type) -> [u32; 2] {
        let rules = |kind| self.rules.iter().rev().filter(move |rule| rule.0 == kind);
        let rule = match ty {
            Type::Scalar(Scalar::Int(_)) => {
                rules('i').min_by_key(|rule| (rule.1 < ty.bits(), rule.1.abs_diff(ty.bits())))
            }
            _ => rules(if ty.is_vector() {
                'v'
            } else if ty.is_float() {
                'f'
            } else {
                'p'
            })
            .find(|rule| rule.1 == ty.bits()),
        };
        rule.map_or([ty.bits().div_ceil(8).next_power_of_two().min(1 << 31) as u32; 2], |rule| rule.2)
    }

    /// Of a number, or a vector of numbers.
    pub fn align(&self, ty: Type) -> u32 {
        self.alignments(ty)[0]
    }

    pub fn preferred_align(&self, ty: Type) -> u32 {
        self.alignments(ty)[1]
    }
}
