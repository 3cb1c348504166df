//! Puts the arrays in buffers, some on top of each other, and writes the module with the promises that then hold.

use super::arrays::{Array, MAX_ARRAYS};
use super::code::{I64, Ty, Value};
use super::{Interval, Writer};
use crate::data::Data;
use lanec_ir::Scalar;
use std::fmt::Write;

/// The numbers of the metadata nodes.
pub const GROUP_NODE: usize = 0;
const DOMAIN_NODE: usize = 1;
const ROOT_TYPE_NODE: usize = 2;
const CHAR_NODE: usize = 3;
pub const FIRST_ARRAY_NODE: usize = 4;
/// A type's tag, the lists of its scopes and of the others, then the type and the scope of the buffer of this number.
pub const NODES_PER_ARRAY: usize = 5;
pub const FIRST_LOOP_NODE: usize = FIRST_ARRAY_NODE + NODES_PER_ARRAY * MAX_ARRAYS;

/// Where an array starts.
struct Seat {
    /// The number of the first array in its buffer.
    buffer: usize,
    /// From that array, in units of so many bytes.
    distance: Option<(Value, i64)>,
    /// The bytes that it may reach, from that array.
    reach: Interval,
}

fn bytes_of(array: &Array) -> i64 {
    i64::from(array.element.bits() / 8)
}

impl Writer {
    pub(super) fn module(mut self) -> String {
        let is_parallel = self.arrays.iter().all(Array::is_parallel) && self.chance(25);
        let sharing = if is_parallel { 0 } else { self.pick(&[0, 0, 60, 100]) };
        let mut seats = Vec::new();
        for index in 0..self.arrays.len() {
            seats.push(self.seat(index, &seats, sharing));
        }
        let restricting = self.pick(&[0, 0, 50, 100]);

        let mut data = String::new();
        let mut bytes = format!(" out={}", 8 * self.results);
        let mut prologue = String::new();
        // The parameters of the kernel, and those that a function of its own takes in their place.
        let mut outer = vec!["ptr %out".to_string()];
        let mut inner = outer.clone();
        for (index, seat) in seats.iter().enumerate() {
            let neighbours = || seats.iter().filter(|other| other.buffer == seat.buffer);
            let reach = neighbours().fold(seat.reach, |all, other| all.union(other.reach));
            let noalias = if neighbours().count() == 1 && self.chance(restricting) { " noalias" } else { "" };
            inner.push(format!("ptr{noalias} nonnull %a{index}"));
            if let Some((distance, unit)) = &seat.distance {
                let first = seat.buffer;
                prologue += &format!("  %a{index} = getelementptr i{}, ptr %a{first}, {distance}\n", 8 * unit);
            } else {
                outer.push(format!("ptr{noalias} %m{index}"));
                prologue += &format!("  %a{index} = getelementptr i8, ptr %m{index}, i64 {}\n", -reach.low);
                bytes += &format!(" m{index}={}", reach.high - reach.low);
                data += &format!(" m{index}={}", self.data(self.arrays[index].element));
            }
        }
        for (value, range) in self.parameters.clone() {
            let own = range.map_or_else(|| self.data(value.ty), |range| Data::Range(8, range.low..=range.high));
            data += &format!(" {}={own}", &value.name[1..]);
            outer.push(value.to_string());
            inner.push(value.to_string());
        }

        let [outer, inner] = [outer, inner].map(|list| list.join(", "));
        let mut text = format!("; data:{data}\n; bytes:{bytes}\ndefine void @kernel({outer}) {{\n");
        if self.chance(if sharing > 0 { 75 } else { 10 }) {
            text += &format!("{prologue}  call void @loops({})\n  ret void\n}}\n", inner.replace(" noalias", ""));
            text += &format!("define internal void @loops({inner}) noinline {{\n");
            prologue.clear();
        }
        text += &self.code.body(&prologue);
        text += "}\n";
        text.extend(self.code.declarations.iter().map(String::as_str));
        self.write_metadata(&mut text, &seats, is_parallel).expect("a string takes any text");
        text
    }

    /// `sharing` is the chance that it lies in an earlier array's buffer.
    fn seat(&mut self, index: usize, earlier: &[Seat], sharing: u8) -> Seat {
        let own = &self.arrays[index];
        let size = bytes_of(own);
        let reach = Interval::new(own.reach.low * size, (own.reach.high + 1) * size);
        // The interpreter leaves the bits of a NaN open, so floats are only ever read as they were written.
        let are_integers = |other: &Array| !own.element.is_float() && !other.element.is_float();
        let host = (0..index).filter(|&other| earlier[other].buffer == other).find(|&other| {
            self.arrays[other].element == own.element || are_integers(&self.arrays[other]) && !self.style.has_types
        });
        let may_straddle = are_integers(own) && !self.style.has_types;
        let Some(buffer) = host.filter(|_| self.chance(sharing)) else {
            return Seat { buffer: index, distance: None, reach };
        };
        let unit = if may_straddle && self.chance(15) { 1 } else { size };
        let length = (reach.high - reach.low) / unit;
        let most = self.pick(&[1, 4, 9, 17, 40, length / 2, length + 2]);
        let range = Interval::new(-most, most);
        let distance = self.parameter(I64, Some(range));
        Seat { buffer, distance: Some((distance, unit)), reach: reach.plus(range.times(unit.into())) }
    }

    /// Small integers make ties, and equal neighbours.
    fn data(&mut self, element: Ty) -> Data {
        let float = if element == Ty::Double { Scalar::Double } else { Scalar::Float };
        match element {
            Ty::Int(bits) if self.chance(15) => Data::Range(bits as usize / 8, -3..=3),
            Ty::Int(_) => Data::Int,
            _ if self.style.is_whole => Data::Small(float),
            _ => Data::Float(float),
        }
    }

    fn write_metadata(&self, text: &mut String, seats: &[Seat], is_parallel: bool) -> std::fmt::Result {
        writeln!(text, "!{GROUP_NODE} = distinct !{{}}")?;
        let node = |index: usize, part: usize| FIRST_ARRAY_NODE + NODES_PER_ARRAY * index + part;
        if self.style.has_types {
            writeln!(text, "!{ROOT_TYPE_NODE} = !{{!\"types\"}}")?;
            writeln!(text, "!{CHAR_NODE} = !{{!\"char\", !{ROOT_TYPE_NODE}, i64 0}}")?;
            for (index, array) in self.arrays.iter().enumerate() {
                let first = self.arrays.iter().position(|other| other.element == array.element).unwrap_or(index);
                let ty = if array.element.bits() == 8 { CHAR_NODE } else { node(first, 3) };
                writeln!(text, "!{} = !{{!{ty}, !{ty}, i64 0}}", node(index, 0))?;
                if ty == node(index, 3) {
                    writeln!(text, "!{ty} = !{{!\"{}\", !{CHAR_NODE}, i64 0}}", array.element)?;
                }
            }
        }
        if self.style.has_scopes {
            writeln!(text, "!{DOMAIN_NODE} = distinct !{{!{DOMAIN_NODE}}}")?;
            for (index, seat) in seats.iter().enumerate() {
                let others = (0..seats.len()).filter(|&other| seats[other].buffer == other && other != seat.buffer);
                let others: Vec<String> = others.map(|other| format!("!{}", node(other, 4))).collect();
                writeln!(text, "!{} = !{{!{}}}", node(index, 1), node(seat.buffer, 4))?;
                writeln!(text, "!{} = !{{{}}}", node(index, 2), others.join(", "))?;
                writeln!(text, "!{0} = distinct !{{!{0}, !{DOMAIN_NODE}}}", node(index, 4))?;
            }
        }
        let mut next = FIRST_LOOP_NODE + self.hints.len();
        for (own, hints) in (FIRST_LOOP_NODE..).zip(&self.hints) {
            let promise = (is_parallel && hints.is_outermost).then(|| format!("parallel_accesses\", !{GROUP_NODE}"));
            let mut list = format!("!{own}");
            for entry in hints.entries.iter().chain(&promise) {
                writeln!(text, "!{next} = !{{!\"llvm.loop.{entry}}}")?;
                write!(list, ", !{next}")?;
                next += 1;
            }
            writeln!(text, "!{own} = distinct !{{{list}}}")?;
        }
        Ok(())
    }
}
