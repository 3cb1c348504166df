//! Loads and stores, one for each line.

use super::{Counts, Lowering};
use crate::shapes::Shape;
use lanec_ir::{Access, BinaryOp, CastOp, Constant, Flags, Op, Result, Scalar, Type, Value};

/// Where a matrix lies in memory.
#[derive(Clone, Copy)]
pub struct Region {
    pub base: Value,
    pub element: Scalar,
    /// The elements from one line to the next.
    pub stride: Value,
    pub align: u32,
    pub volatile: bool,
}

/// What is known of an aligned address after adding a multiple of `offset`.
pub fn aligned_after(align: u32, offset: u64) -> u32 {
    1 << (u64::from(align) | offset).trailing_zeros()
}

impl Lowering<'_> {
    /// What a load or a store of a matrix with this shape reaches.
    pub(super) fn region(&mut self, value: Value, shape: Shape) -> Result<Region> {
        let editor = &self.editor;
        let layout = self.context.layout;
        let is_store = editor.ty(value) == Type::Void;
        let (matrix, address) = if is_store { (editor.arg(value, 0), 1) } else { (value, 0) };
        let base = editor.arg(value, address);
        let element = editor.element(matrix);
        if let Op::Load(access) | Op::Store(access) = editor[value].op {
            let align = access.align.unwrap_or_else(|| layout.align(editor.ty(matrix)));
            let stride = self.editor.number(Type::I64, self.extent(shape).0.into())?;
            return Ok(Region { base, element, stride, align, volatile: access.volatile });
        }
        let stated = editor[value].argument_align(address).map(|align| align as u32);
        let align = stated.unwrap_or_else(|| layout.align(Type::Scalar(element)));
        let volatile = editor.body.splat(editor.arg(value, address + 2)) == Some(1);
        let stride = self.widened(editor.arg(value, address + 1), self.extent(shape).1)?;
        Ok(Region { base, element, stride, align, volatile })
    }

    /// The stride in a type where no line's offset overflows or turns negative.
    fn widened(&mut self, stride: Value, lines: u32) -> Result<Value> {
        let bits = self.editor.ty(stride).bits();
        if lines == 1 || bits >= u64::from(self.context.layout.pointer_bits) {
            return Ok(stride);
        }
        match self.editor.body.constant(stride) {
            Some(&Constant::Bits(known)) if known.max(1).saturating_mul(u64::from(lines) - 1) >> (bits - 1) == 0 => {
                Ok(stride)
            }
            Some(&Constant::Bits(known)) => self.editor.number(Type::I64, known),
            _ => self.editor.plain(Op::Cast(CastOp::ZExt), Type::I64, &[stride], ""),
        }
    }

    fn line_address(&mut self, region: Region, line: u32) -> Result<(Value, Access)> {
        let editor = &mut self.editor;
        let index = editor.number(editor.ty(region.stride), line.into())?;
        let start = editor.binary(BinaryOp::Mul, Flags::empty(), [index, region.stride], "vec.start")?;
        let bytes = self.context.module.types.size(Type::Scalar(region.element));
        let (address, offset) = match editor.body.splat(start) {
            Some(0) => (region.base, 0),
            known => {
                let address = editor.element_address(region.element, region.base, start, "vec.gep")?;
                (address, known.unwrap_or(line.min(1).into()).wrapping_mul(bytes))
            }
        };
        Ok((address, Access { align: Some(aligned_after(region.align, offset)), volatile: region.volatile }))
    }

    pub(super) fn load_lines(&mut self, region: Region, (length, count): (u32, u32)) -> Result<Vec<Value>> {
        let load = |line| {
            let (address, access) = self.line_address(region, line)?;
            self.editor.plain(Op::Load(access), Type::Vector(region.element, length), &[address], "col.load")
        };
        (0..count).map(load).collect()
    }

    pub(super) fn store_lines(&mut self, region: Region, lines: &[Value]) -> Result<()> {
        for (index, &line) in (0..).zip(lines) {
            let (address, access) = self.line_address(region, index)?;
            self.editor.plain(Op::Store(access), Type::Void, &[line, address], "")?;
        }
        Ok(())
    }

    pub(super) fn lower_load(&mut self, value: Value, shape: Shape) -> Result<()> {
        let region = self.region(value, shape)?;
        let lines = self.load_lines(region, self.extent(shape))?;
        let counts = Counts { loads: self.registers(&lines), ..Counts::default() };
        self.record(value, shape, lines, counts);
        Ok(())
    }

    pub(super) fn lower_store(&mut self, value: Value, shape: Shape) -> Result<()> {
        let lines = self.lines(self.editor.arg(value, 0), shape)?;
        let region = self.region(value, shape)?;
        self.store_lines(region, &lines)?;
        self.record(value, shape, Vec::new(), Counts { stores: self.registers(&lines), ..Counts::default() });
        Ok(())
    }
}
