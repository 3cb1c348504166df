//! Buffers, addresses, and every kind of access to them.

use super::values::{Value, element, integers_like, list, scalar, spell, width, with_lanes};
use super::{Generator, Maker, Theme, shuffles};
use crate::data::Data;
use lanec_ir::{Scalar, Type};

pub(super) const MAKERS: &[(u32, Maker)] =
    &[(4, |g, ty| Some(g.leaf(ty))), (2, masked_load), (1, gather), (1, aggregate)];

/// Where results go, each to bytes of its own. Nothing is read from it, so it may take loose values.
const OUT: usize = 0;

/// Memory that holds one kind of data: a parameter, an alloca or a global.
#[derive(Clone)]
pub(super) struct Buffer {
    pub pointer: String,
    pub data: Data,
    /// A parameter's grows with each access.
    pub size: u32,
    pub is_parameter: bool,
    pub is_constant: bool,
}

impl Buffer {
    pub fn parameter(&self) -> Option<&str> {
        self.is_parameter.then(|| &self.pointer[1..])
    }
}

/// The alignment of allocas and globals.
const LOCAL_ALIGN: u32 = 16;

pub(super) struct Address {
    pub pointer: Value,
    pub align: u32,
}

impl std::fmt::Display for Address {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}, align {}", self.pointer, self.align)
    }
}

pub(super) fn bytes(ty: Type) -> u32 {
    ty.bits().div_ceil(8) as u32
}

/// Whether each lane is a C type.
pub(super) fn is_plain(ty: Type) -> bool {
    matches!(width(ty), 8 | 16 | 32 | 64)
}

impl Generator {
    pub(super) fn choose_buffers(&mut self) {
        use Scalar::*;
        let first = self.elements[0];
        let others = match self.theme {
            Theme::Matrices => [("a", first), ("b", first), ("c", first)],
            _ => [("singles", Float), ("doubles", Double), ("halves", Half)],
        };
        for (name, element) in [("out", Int(8)), ("ints", Int(8))].into_iter().chain(others) {
            let pointer = format!("%{name}");
            let data = self.data_for(element);
            self.buffers.push(Buffer { pointer, data, size: 0, is_parameter: true, is_constant: false });
        }
    }

    /// An alloca or a global, filled with firm data.
    pub(super) fn add_local_buffer(&mut self) {
        let ty = self.some_type();
        if !is_plain(ty) {
            return;
        }
        let count = ty.lanes() * self.rng.u32(1..=3);
        let data = self.data_for(element(ty));
        let array = format!("[{count} x {}]", spell(scalar(ty)));
        let size = count * bytes(scalar(ty));
        let is_global = count < 100 && self.chance(25);
        let is_constant = self.chance(70);
        let pointer = if is_global {
            let members = list((0..count).map(|_| Value::splat(scalar(ty), self.some_bits(ty))).collect::<Vec<_>>());
            let name = self.name("@g");
            let linkage = self.pick(&["internal ", "private ", "hidden ", ""]);
            let kind = if is_constant { "constant" } else { "global" };
            self.globals += &format!("{name} = {linkage}{kind} {array} [{members}], align {LOCAL_ALIGN}\n");
            name
        } else {
            let align = self.pick(&[LOCAL_ALIGN, LOCAL_ALIGN, 32, 64, 128]);
            let slot = Value::new(Type::PTR, self.named(format_args!("alloca {array}, align {align}")));
            let length = Value::new(Type::I64, size);
            let plain = Value::new(Type::I1, false);
            match self.rng.u8(0..3) {
                0 => self.effect("memset", &[slot.clone(), Value::new(Type::I8, 0), length, plain]),
                1 => {
                    let from = self.input_address(ty, size, false).pointer;
                    self.effect("memcpy", &[slot.clone(), from, length, plain]);
                }
                _ => {
                    let value = self.firmly(|g| g.leaf(with_lanes(ty, count)));
                    self.line(format_args!("store {value}, {slot}, align {LOCAL_ALIGN}"));
                }
            }
            slot.name
        };
        self.buffers.push(Buffer { pointer, data, size, is_parameter: false, is_constant: is_global && is_constant });
    }

    fn element_pointer(&mut self, stride: &str, base: &Value, index: &Value) -> Value {
        let flags = self.pick(&["", " inbounds", " inbounds nuw"]);
        Value::new(Type::PTR, self.named(format_args!("getelementptr{flags} {stride}, {base}, {index}")))
    }

    /// `size` bytes at `offset`, moved on by a multiple of `step` if there is room and a reason.
    fn address_in(&mut self, buffer: usize, offset: u32, size: u32, step: u32) -> Address {
        let Buffer { pointer, size: room, is_parameter, .. } = self.buffers[buffer].clone();
        let mut pointer = Value::new(Type::PTR, pointer);
        let mut end = offset + size;
        let mut alignment = offset;
        alignment |= if is_parameter { 64 } else { LOCAL_ALIGN };
        let mut index = self.body.counters.clone().into_iter().rev().find(|_| self.chance(70));
        if index.is_none() && buffer != OUT && self.depth > 0 && self.budget > 0 && self.chance(12) {
            let ty = self.pick(&[Type::I64, Type::I64, Type::I32, Type::I8]);
            self.depth -= 1;
            index = Some((self.below(ty, 4), 4));
            self.depth += 1;
        }
        let mut steps = vec![("i8".to_owned(), Value::new(Type::I64, offset)); usize::from(offset > 0)];
        if let Some((index, bound)) = index.filter(|(_, bound)| is_parameter || end + step * (bound - 1) <= room) {
            (end, alignment) = (end + step * (bound - 1), alignment | step);
            steps.push((format!("[{step} x i8]"), index));
        }
        self.rng.shuffle(&mut steps);
        for (stride, index) in steps {
            pointer = self.element_pointer(&stride, &pointer, &index);
        }
        self.buffers[buffer].size = self.buffers[buffer].size.max(end);
        let known = alignment.trailing_zeros();
        Address { pointer, align: 1 << self.pick(&[known, known, known.min(2), 0]) }
    }

    /// `size` bytes for elements of `ty`, where other accesses may go as well.
    pub(super) fn input_address(&mut self, ty: Type, size: u32, is_write: bool) -> Address {
        let data = self.data_for(element(ty));
        let unit = bytes(scalar(ty)).next_power_of_two();
        let fits = |buffer: &Buffer| {
            buffer.data == data && (buffer.is_parameter || buffer.size >= size) && !(is_write && buffer.is_constant)
        };
        let fitting: Vec<_> = (OUT + 1..self.buffers.len()).filter(|&index| fits(&self.buffers[index])).collect();
        let buffer = if fitting.is_empty() { OUT + 1 } else { self.pick(&fitting) };
        let room = if self.buffers[buffer].is_parameter { size.max(128) } else { self.buffers[buffer].size - size };
        let grain = self.pick(&[unit, unit, 16, size.next_multiple_of(unit), u32::MAX]);
        let offset = self.rng.u32(0..=room / grain) * grain;
        let step = self.pick(&[unit, size.next_multiple_of(unit)]);
        let address = self.address_in(buffer, offset, size, step);
        if self.depth == 0 || self.budget <= 0 || !self.chance(5) {
            return address;
        }
        self.depth -= 1;
        let other = self.input_address(ty, size, is_write);
        let condition = self.firm(Type::I1);
        self.depth += 1;
        let name = self.named(format_args!("select {condition}, {}, {}", address.pointer, other.pointer));
        Address { pointer: Value::new(Type::PTR, name), align: address.align.min(other.align) }
    }

    pub(super) fn output_address(&mut self, ty: Type, size: u32) -> Address {
        let unit = bytes(scalar(ty)).next_power_of_two();
        let offset = self.buffers[OUT].size.next_multiple_of(self.pick(&[unit, unit, 16, 64]));
        self.address_in(OUT, offset, size, size.next_multiple_of(unit))
    }

    /// Bytes of their own, which are aligned to their number.
    pub(super) fn aligned_output(&mut self, size: u32) -> Value {
        let offset = self.buffers[OUT].size.next_multiple_of(size);
        self.address_in(OUT, offset, size, size).pointer
    }

    /// A place for a store: among the inputs only if what is stored there is `firm`.
    pub(super) fn store_address(&mut self, ty: Type, size: u32, is_firm: bool) -> Address {
        let overlaps = is_firm && is_plain(ty) && self.chance(if self.theme == Theme::Matrices { 50 } else { 25 });
        if overlaps { self.input_address(ty, size, true) } else { self.output_address(ty, size) }
    }

    fn volatility(&mut self) -> &'static str {
        if self.chance(3) { " volatile" } else { "" }
    }

    /// A value that rests on memory alone.
    pub(super) fn leaf(&mut self, ty: Type) -> Value {
        if self.theme == Theme::Matrices
            && self.chance(40)
            && let Some(matrix) = super::matrices::strided_load(self, ty)
        {
            return matrix;
        }
        let is_loadable = is_plain(ty) || ty.bits().is_multiple_of(8) && self.chance(30);
        if !is_loadable {
            let bits = width(ty).next_power_of_two().max(self.pick(&[8, 8, 16, 32, 64]));
            let wide = self.leaf(integers_like(ty, bits));
            return match width(ty) {
                1 if self.chance(70) => self.with_splat("icmp slt", &wide, 0),
                _ => self.cast("trunc", &wide, ty),
            };
        }
        let address = self.input_address(ty, bytes(ty), false);
        let volatility = self.volatility();
        self.emit(ty, format_args!("load{volatility} {}, {address}", spell(ty)))
    }

    pub(super) fn store(&mut self, value: &Value) {
        if self.theme == Theme::Matrices && self.chance(40) && super::matrices::strided_store(self, value).is_some() {
            return;
        }
        let address = self.store_address(value.ty, bytes(value.ty), !value.is_loose);
        let volatility = self.volatility();
        self.line(format_args!("store{volatility} {value}, {address}"));
    }

    /// A vector of pointers to elements of `ty`, at most `span` elements past `base`.
    fn pointers(&mut self, ty: Type, base: &Value, span: u32) -> Value {
        let index = integers_like(ty, self.pick(&[32, 64, 32, 64, 16]));
        let indices = if self.chance(30) {
            self.constant_from(index, |g| g.rng.u64(0..span.into()))
        } else {
            self.below(index, span.into())
        };
        let name = self.named(format_args!("getelementptr {}, {base}, {indices}", spell(scalar(ty))));
        Value::new(ty.with_element(Scalar::Ptr(0)), name)
    }

    pub(super) fn lane_mask(&mut self, ty: Type) -> Value {
        let mask = integers_like(ty, 1);
        let first = self.rng.u32(0..=ty.lanes());
        match self.rng.u8(0..6) {
            0 => self.firmly(|g| g.constant(mask)),
            1 => Value::of_lanes(mask, (0..ty.lanes()).map(|lane| Some((lane < first).into()))),
            _ => self.firm(mask),
        }
    }

    /// A masked store, a scatter, an interleaved store or a bulk operation.
    pub(super) fn unusual_store(&mut self) {
        let ty = self.some_type();
        let ty = if is_plain(ty) { self.some_vector_of(ty) } else { with_lanes(Type::I8, 16) };
        let unit = bytes(scalar(ty));
        let plain = Value::new(Type::I1, false);
        match self.rng.u8(0..7) {
            0 | 1 => {
                let (value, mask) = (self.variable(ty), self.lane_mask(ty));
                let address = self.store_address(ty, bytes(ty), !value.is_loose);
                self.effect("masked.store", &[value, address.pointer, mask]);
            }
            2 => {
                let (value, mask) = (self.variable(ty), self.lane_mask(ty));
                let base = self.store_address(ty, unit * 16, !value.is_loose).pointer;
                let pointers = self.pointers(ty, &base, 16);
                self.effect("masked.scatter", &[value, pointers, mask]);
            }
            3 | 4 => {
                let wide = with_lanes(ty, ty.lanes() * self.rng.u32(2..=4));
                if let Some(value) = (0..8).find_map(|_| shuffles::interleave(self, wide)) {
                    self.store(&Value { is_loose: self.is_loose, ..value });
                }
            }
            kind => {
                let count = self.pick(&[4, 20, 80]);
                let size = count * unit;
                let fixed = self.rng.u32(0..=count) * unit;
                let length = if self.chance(20) {
                    let elements = self.below(Type::I64, count.into());
                    self.with_splat("mul", &elements, unit.into())
                } else {
                    Value::new(self.pick(&[Type::I64, Type::I32]), fixed)
                };
                let (name, to, source) = match (kind, self.chance(50)) {
                    (5, true) => ("memset", self.output_address(ty, size), self.operand(Type::I8)),
                    (5, false) => {
                        ("memcpy", self.output_address(ty, size), self.input_address(ty, size, false).pointer)
                    }
                    _ => ("memmove", self.input_address(ty, size, true), self.input_address(ty, size, false).pointer),
                };
                self.effect(name, &[to.pointer, source, length, plain]);
            }
        }
    }

    fn passed_through(&mut self, ty: Type) -> Value {
        if self.loosens(25) { Value::poison(ty) } else { self.operand(ty) }
    }
}

fn masked_load(g: &mut Generator, ty: Type) -> Option<Value> {
    let address = (ty.is_vector() && is_plain(ty)).then(|| g.input_address(ty, bytes(ty), false))?;
    let args = [address.pointer, g.lane_mask(ty), g.passed_through(ty)];
    Some(g.intrinsic("masked.load", ty, &args))
}

fn gather(g: &mut Generator, ty: Type) -> Option<Value> {
    let base = (ty.is_vector() && is_plain(ty)).then(|| g.input_address(ty, bytes(scalar(ty)) * 16, false))?;
    let args = [g.pointers(ty, &base.pointer, 16), g.lane_mask(ty), g.passed_through(ty)];
    Some(g.intrinsic("masked.gather", ty, &args))
}

/// Passes a value through a struct that is built, selected and taken apart.
fn aggregate(g: &mut Generator, ty: Type) -> Option<Value> {
    let other = g.some_type();
    let whole = format!("{{ {}, [2 x {}] }}", spell(other), spell(ty));
    let [first, second] = [(); 2].map(|()| {
        [(other, "0"), (ty, "1, 0"), (ty, "1, 1")].into_iter().fold("poison".to_owned(), |name, (ty, path)| {
            let member = g.operand(ty);
            g.named(format_args!("insertvalue {whole} {name}, {member}, {path}"))
        })
    });
    let condition = g.variable(Type::I1);
    let index = g.rng.u8(0..2);
    let chosen = g.named(format_args!("select {condition}, {whole} {first}, {whole} {second}"));
    Some(g.emit(ty, format_args!("extractvalue {whole} {chosen}, 1, {index}")))
}
