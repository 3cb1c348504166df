//! A function's values, written straight as IR. A matrix is the vector of its elements, column after column.

use super::node::{Built, Elementwise, Form, Outcome, Shape};
use lanec_array::{Binary, DType, Mode, Unary};
use lanec_ir::{
    Access, BinaryOp, Block, Body, Constant, Flags, IntPredicate, Intrinsic, Op, Scalar, Type, Value, limits,
};

/// The function so far.
pub struct IrForm {
    pub body: Body,
    pub block: Block,
    mode: Mode,
    loops: Vec<OpenLoop>,
    /// By value: whether it was made in a loop that has ended.
    is_out_of_scope: Vec<bool>,
}

/// A loop whose body is being built.
struct OpenLoop {
    header: Block,
    exit: Block,
    /// The trip's number, and then the state.
    phis: Vec<Value>,
    first_of_body: usize,
}

impl Shape {
    pub fn lanes(self) -> Outcome<u32> {
        let lanes = u32::try_from(self.len()).ok().filter(|&lanes| lanes <= limits::VECTOR_LANES);
        lanes.ok_or_else(|| format!("{self} is past the limit of {} elements", limits::VECTOR_LANES))
    }

    fn of(self, element: Scalar) -> Outcome<Type> {
        Ok(if self == Self::Scalar { Type::Scalar(element) } else { Type::Vector(element, self.lanes()?) })
    }
}

impl Built {
    pub fn value(self) -> Value {
        Value(self.id)
    }
}

impl IrForm {
    pub fn new() -> Self {
        let mut body = Body::new([]);
        body.values.reserve(32);
        Self { body, block: Block(0), mode: Mode::default(), loops: Vec::new(), is_out_of_scope: Vec::new() }
    }

    pub fn ir(&mut self) -> lanec_ir::Builder<'_> {
        lanec_ir::Builder::new(&mut self.body, self.block)
    }

    pub fn is_in_loop(&self) -> bool {
        !self.loops.is_empty()
    }

    fn dimensions<const N: usize>(&mut self, sizes: [usize; N]) -> [Value; N] {
        sizes.map(|size| self.ir().bits(Type::I32, size as u64))
    }

    /// The value in this shape: itself, or a scalar in every element.
    fn spread(&mut self, built: Built, shape: Shape) -> Outcome<Value> {
        let ty = shape.of(built.dtype.scalar())?;
        Ok(match self.body.splat(built.value()) {
            _ if built.shape == shape => built.value(),
            Some(bits) => self.ir().bits(ty, bits),
            None => self.ir().splat(built.value(), ty.lanes()),
        })
    }

    /// The arguments that a strided load or store ends in. `None` if the matrix has no gaps.
    fn stride_arguments(&mut self, stride: Value, shape: Shape) -> Outcome<Option<[Value; 4]>> {
        let (rows, columns) = shape.size();
        match self.body.splat(stride).map(u64::cast_signed) {
            Some(known) if known < rows as i64 => Err(format!("the stride of {shape} can't be as small as {known}")),
            Some(known) if known == rows as i64 => Ok(None),
            _ => {
                let [rows, columns] = self.dimensions([rows, columns]);
                Ok(Some([stride, self.ir().bits(Type::I1, 0), rows, columns]))
            }
        }
    }

    pub fn load(&mut self, address: Value, dtype: DType, shape: Shape, stride: Value) -> Outcome<Value> {
        let ty = shape.of(dtype.scalar())?;
        Ok(match self.stride_arguments(stride, shape)? {
            Some([stride, volatile, rows, columns]) => self.ir().intrinsic(
                Intrinsic::MatrixLoad,
                ty,
                Flags::empty(),
                &[address, stride, volatile, rows, columns],
            ),
            None => self.ir().load(ty, address, Access::aligned(dtype.bytes() as u32)),
        })
    }

    pub fn store(&mut self, address: Value, matrix: Built, stride: Value) -> Outcome<Value> {
        Ok(match self.stride_arguments(stride, matrix.shape)? {
            Some([stride, volatile, rows, columns]) => {
                let args = [matrix.value(), address, stride, volatile, rows, columns];
                self.ir().intrinsic(Intrinsic::MatrixStore, Type::Void, Flags::empty(), &args)
            }
            None => self.ir().store(matrix.value(), address, Access::aligned(matrix.dtype.bytes() as u32)),
        })
    }
}

impl Form for IrForm {
    fn set_mode(&mut self, mode: Mode) {
        self.mode = mode;
    }

    fn literal(&mut self, dtype: DType, bits: u64) -> u32 {
        self.ir().bits(Type::Scalar(dtype.scalar()), bits).0
    }

    fn constant(&mut self, dtype: DType, shape: Shape, bits: &[u64]) -> Outcome<u32> {
        let lanes = bits.iter().copied().map(Constant::Bits).collect();
        Ok(self.body.add_constant(shape.of(dtype.scalar())?, Constant::Members(lanes)).0)
    }

    fn elementwise(&mut self, operation: Elementwise, args: &[Built], shape: Shape, dtype: DType) -> Outcome<u32> {
        let from = args[0].dtype;
        let ty = shape.of(dtype.scalar())?;
        let mut values = args.iter().map(|&arg| self.spread(arg, shape)).collect::<Outcome<Vec<_>>>()?;
        let op = match operation {
            Elementwise::Fill => None,
            Elementwise::Cast => from.conversion(dtype),
            Elementwise::Select => Some(Op::Select),
            Elementwise::Unary(Unary::Negate) if from.is_float() => Some(Op::FNeg),
            Elementwise::Unary(unary) if from.is_float() => unary.intrinsic().map(Op::Intrinsic),
            Elementwise::Unary(Unary::Negate) => {
                values.insert(0, self.ir().bits(ty, 0));
                Some(Op::Binary(BinaryOp::Sub))
            }
            Elementwise::Unary(Unary::Not) => {
                values.push(self.ir().bits(ty, u64::MAX));
                Some(Op::Binary(BinaryOp::Xor))
            }
            Elementwise::Unary(Unary::Abs) if from.is_signed() => {
                values.push(self.ir().bits(Type::I1, 0));
                Some(Op::Intrinsic(Intrinsic::Abs))
            }
            Elementwise::Unary(_) => None,
            Elementwise::Binary(binary) => Some(binary.instruction(from).ok_or_else(|| {
                let what = if matches!(binary, Binary::Divide | Binary::Remainder) { "division" } else { "shifts" };
                format!("only a `Kernel` has {what} of integers")
            })?),
        };
        let Some(op) = op else { return Ok(values[0].0) };
        let flags = self.mode.flags_for(&op, dtype);
        Ok(self.ir().emit(op, ty, flags, &values).0)
    }

    fn multiply(&mut self, left: Built, right: Built, shape: Shape) -> Outcome<u32> {
        let ty = shape.of(left.dtype.scalar())?;
        let [rows, depth, columns] = self.dimensions([shape.size().0, left.shape.size().1, shape.size().1]);
        let flags = if ty.is_float() { self.mode.flags() } else { Flags::empty() };
        Ok(self
            .ir()
            .intrinsic(Intrinsic::MatrixMultiply, ty, flags, &[left.value(), right.value(), rows, depth, columns])
            .0)
    }

    fn transpose(&mut self, matrix: Built) -> Outcome<u32> {
        let [rows, columns] = self.dimensions(matrix.shape.size().into());
        let ty = self.body[matrix.value()].ty;
        Ok(self.ir().intrinsic(Intrinsic::MatrixTranspose, ty, Flags::empty(), &[matrix.value(), rows, columns]).0)
    }

    fn shuffle(&mut self, matrix: Built, _: Shape, sources: &[(usize, usize)]) -> Outcome<u32> {
        let lanes = sources.iter().map(|(row, column)| (column * matrix.shape.size().0 + row) as i32);
        Ok(self.ir().permute(matrix.value(), lanes).0)
    }

    fn broadcast(&mut self, matrix: Built, shape: Shape) -> Outcome<u32> {
        let ((own_rows, own_columns), rows) = (matrix.shape.size(), shape.size().0);
        let source = |index: usize| (index % rows % own_rows, index / rows % own_columns);
        self.shuffle(matrix, shape, &(0..shape.lanes()? as usize).map(source).collect::<Vec<_>>())
    }

    fn beside(&mut self, left: Built, right: Built, shape: Shape) -> Outcome<u32> {
        shape.lanes()?;
        let [first, second] = [left, right].map(|matrix| matrix.shape.len() as i32);
        let longer = first.max(second);
        let [left, right] = [(left, first), (right, second)].map(|(matrix, len)| match len < longer {
            true => self.ir().permute(matrix.value(), (0..longer).map(|lane| if lane < len { lane } else { -1 })),
            false => matrix.value(),
        });
        Ok(self.ir().shuffle(left, right, (0..first).chain(longer..longer + second)).0)
    }

    fn get(&mut self, matrix: Built, row: usize, column: usize) -> Outcome<u32> {
        Ok(self.ir().extract(matrix.value(), (column * matrix.shape.size().0 + row) as u32).0)
    }

    fn sum(&mut self, matrix: Built) -> Outcome<u32> {
        let ty = Type::Scalar(matrix.dtype.scalar());
        if !ty.is_float() {
            return Ok(self.ir().intrinsic(Intrinsic::ReduceAdd, ty, Flags::empty(), &[matrix.value()]).0);
        }
        let flags = if self.mode == Mode::Strict { Flags::empty() } else { Mode::Reordered.flags() };
        let negative_zero = self.ir().bits(ty, matrix.dtype.bits_of(-0.0));
        Ok(self.ir().intrinsic(Intrinsic::ReduceFAdd, ty, flags, &[negative_zero, matrix.value()]).0)
    }

    fn begin_repeat(&mut self, count: Built, first: &[Built]) -> Outcome<Vec<u32>> {
        let before = self.block;
        let [header, body, exit] = [(); 3].map(|()| self.body.add_block());
        let mut ir = self.ir();
        ir.jump(header);
        ir.block = header;
        let mut phis = Vec::new();
        for value in [ir.bits(Type::I64, 0)].into_iter().chain(first.iter().map(|part| part.value())) {
            phis.push(ir.phi(ir.ty(value)));
            ir.add_incoming(phis[phis.len() - 1], before, value);
        }
        let goes_on = ir.icmp(IntPredicate::Slt, phis[0], count.value());
        ir.branch(goes_on, body, exit);
        self.block = body;
        let ids = phis.iter().map(|phi| phi.0).collect();
        self.loops.push(OpenLoop { header, exit, phis, first_of_body: self.body.values.len() });
        Ok(ids)
    }

    fn end_repeat(&mut self, next: &[Built]) -> Outcome<Vec<u32>> {
        let open = self.loops.pop().expect("it was begun");
        let mut ir = self.ir();
        let one = ir.bits(Type::I64, 1);
        let trip = ir.binary(BinaryOp::Add, Flags::NUW | Flags::NSW, open.phis[0], one);
        for (&phi, value) in open.phis.iter().zip([trip].into_iter().chain(next.iter().map(|part| part.value()))) {
            ir.add_incoming(phi, ir.block, value);
        }
        ir.jump(open.header);
        self.block = open.exit;
        self.is_out_of_scope.resize(self.body.values.len(), false);
        for (is_out, inst) in self.is_out_of_scope.iter_mut().zip(&self.body.values).skip(open.first_of_body) {
            *is_out = !matches!(inst.op, Op::Param(_) | Op::Constant(_));
        }
        Ok(open.phis[1..].iter().map(|phi| phi.0).collect())
    }

    fn is_in_scope(&self, id: u32) -> bool {
        self.is_out_of_scope.get(id as usize) != Some(&true)
    }
}
