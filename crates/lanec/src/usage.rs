//! What a function does with its parameters, which an opaque pointer or a flat vector doesn't say.

use lanec_ir::{Block, Body, Function, Intrinsic, Module, Op, Position, Scalar, Type, Value};
use lanec_loops::alias::{Aliases, Footprint, Location, Object};
use std::collections::HashMap;

/// Rows and columns.
pub type Shape = (usize, usize);

/// A matrix that a parameter is used as.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MatrixUse {
    /// With a stride, that stands for the rows.
    pub shape: Shape,
    /// Whether it is a block of a taller matrix, whose width the function doesn't show.
    pub is_block: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Usage {
    /// What is loaded and stored through a pointer, if that is clear.
    pub element: Option<Scalar>,
    /// In the order of their first uses.
    pub matrices: Vec<MatrixUse>,
    pub is_noalias: bool,
    pub is_written: bool,
    /// Whether it is certain that nothing is written through it.
    pub is_read_only: bool,
    /// The end of the last access at a constant offset, in bytes.
    pub extent: u64,
    /// Whether other accesses may reach past `extent`.
    pub is_open_ended: bool,
    /// The furthest end that every call reaches, and the access that does.
    pub certain_extent: Option<(u64, Position)>,
    /// The largest that an access or an attribute claims.
    pub align: u64,
    elements: Vec<Scalar>,
}

/// A buffer that is used in more shapes than this is scratch memory, and may have any.
const MAX_MATRICES: usize = 16;

pub struct Usages {
    pub params: Vec<Usage>,
    pub result_shape: Option<Shape>,
}

/// Spreads the shapes that matrix intrinsics state through element-wise operations.
fn shapes(body: &Body) -> HashMap<Value, Shape> {
    let (mut work, mut links) = (Vec::new(), HashMap::<Value, Vec<Value>>::new());
    for value in body.insts() {
        let inst = &body[value];
        let size = |index: usize| body.splat(inst.args[index]).unwrap_or(0) as usize;
        let is_lanewise = match inst.op {
            Op::Intrinsic(intrinsic) => {
                let args = &inst.args;
                match intrinsic {
                    Intrinsic::MatrixMultiply => work.extend([
                        (args[0], (size(2), size(3))),
                        (args[1], (size(3), size(4))),
                        (value, (size(2), size(4))),
                    ]),
                    Intrinsic::MatrixTranspose => {
                        work.extend([(args[0], (size(1), size(2))), (value, (size(2), size(1)))]);
                    }
                    Intrinsic::MatrixLoad => work.push((value, (size(3), size(4)))),
                    Intrinsic::MatrixStore => work.push((args[0], (size(4), size(5)))),
                    _ => {}
                }
                intrinsic.is_lanewise()
            }
            Op::Binary(_) | Op::FNeg | Op::Cast(_) | Op::ICmp(_) | Op::FCmp(_) | Op::Select | Op::Phi(_) => true,
            _ => false,
        };
        for &arg in inst.args.iter().filter(|&&arg| is_lanewise && body[arg].ty.lanes() == inst.ty.lanes()) {
            links.entry(arg).or_default().push(value);
            links.entry(value).or_default().push(arg);
        }
    }
    // Breadth first, so that the nearest intrinsic decides.
    let (mut shapes, mut next) = (HashMap::new(), 0);
    while let Some(&(value, shape)) = work.get(next) {
        next += 1;
        shapes.entry(value).or_insert(shape);
        work.extend(links.remove(&value).into_iter().flatten().map(|linked| (linked, shape)));
    }
    shapes
}

impl Usage {
    /// Whether the function sees the elements of this column-major matrix where they belong.
    pub fn takes_matrix(&self, (rows, columns): Shape) -> bool {
        let size = self.element.map_or(1, |element| u64::from(element.bits().div_ceil(8)));
        let fits = |&MatrixUse { shape: (own_rows, own_columns), is_block }: &MatrixUse| {
            let len = own_rows.saturating_mul(own_columns);
            let has_more = self.is_open_ended || self.extent > (len as u64).saturating_mul(size);
            let is_same = (rows, columns) == (own_rows, own_columns);
            let is_same_vector = rows.min(columns) == 1 && own_rows.min(own_columns) == 1 && rows * columns == len;
            let is_wider = rows == own_rows && columns > own_columns && (has_more || is_block);
            // Each column holds whole vectors, or one whole matrix.
            let is_batch = has_more && (rows == len || own_rows.min(own_columns) == 1 && rows.is_multiple_of(len));
            is_same || is_same_vector || is_wider || is_batch
        };
        self.matrices.len() > MAX_MATRICES || self.matrices.iter().any(fits)
    }

    fn record(&mut self, body: &Body, value: Value, location: Location, shapes: &HashMap<Value, Shape>) {
        let inst = &body[value];
        let moved = match inst.op {
            Op::Intrinsic(Intrinsic::MatrixStore | Intrinsic::MaskedStore | Intrinsic::Scatter) | Op::Store(_) => {
                inst.args[0]
            }
            _ => value,
        };
        self.elements.extend(body[moved].ty.element().filter(|element| !self.elements.contains(element)));
        let matrix = match (&inst.op, &inst.args[..]) {
            (Op::Intrinsic(Intrinsic::MatrixLoad | Intrinsic::MatrixStore), &[.., stride, _, rows, columns]) => {
                let is_block = body.splat(stride) != body.splat(rows);
                let shape = body.splat(stride).zip(body.splat(columns));
                shape.map(|(rows, columns)| MatrixUse { shape: (rows as usize, columns as usize), is_block })
            }
            _ => shapes.get(&moved).map(|&shape| MatrixUse { shape, is_block: false }),
        };
        if self.matrices.len() <= MAX_MATRICES {
            self.matrices.extend(matrix.filter(|matrix| !self.matrices.contains(matrix)));
        }
        let claims = (0..inst.args.len()).filter_map(|index| inst.argument_align(index));
        let claim = match inst.op {
            Op::Load(access) | Op::Store(access) => access.align.map_or(body[moved].ty.bits() / 8, u64::from),
            _ => claims.max().unwrap_or(1),
        };
        self.align = self.align.max(claim.next_power_of_two());
        match end(body, location) {
            Some(end) => self.extent = self.extent.max(end),
            None => self.is_open_ended = true,
        }
    }
}

/// How far past its parameter an access ends, if that is constant.
fn end(body: &Body, location: Location) -> Option<u64> {
    matches!(body[location.base].op, Op::Param(_)).then_some(location.size?.checked_add_signed(location.offset)?)
}

/// A copy whose parameters no longer pass through stack slots and small callees.
pub fn simplified(module: &Module) -> lanec_ir::Result<Module> {
    let mut module = module.clone();
    lanec_simplify::simplify(&mut module)?;
    Ok(module)
}

/// `function` is defined in a [`simplified`] module.
pub fn find(module: &Module, function: &Function) -> Usages {
    let body = function.body.as_ref().expect("a definition");
    let (aliases, shapes) = (Aliases::new(module, &function.signature, body), shapes(body));
    let mut params = vec![Usage::default(); function.signature.params.len()];
    let (mut is_anything_reached, mut is_anything_written) = (false, false);
    for block in body.block_ids() {
        for &value in &body[block].insts {
            for (footprint, is_write) in [(aliases.reads(body, value), false), (aliases.writes(body, value), true)] {
                match footprint {
                    Footprint::At(at @ Location { object: Object::Param(param) | Object::NoAliasParam(param), .. }) => {
                        let usage = &mut params[param.index()];
                        usage.is_written |= is_write;
                        usage.record(body, value, at, &shapes);
                        let is_masked =
                            matches!(body[value].op, Op::Intrinsic(Intrinsic::MaskedLoad | Intrinsic::MaskedStore));
                        let certain = end(body, at).filter(|_| block == Block(0) && !is_masked);
                        usage.certain_extent = usage.certain_extent.max(certain.map(|end| (end, body[value].at)));
                    }
                    Footprint::Escaped | Footprint::At(Location { object: Object::Unknown, .. }) => {
                        is_anything_reached = true;
                        is_anything_written |= is_write;
                    }
                    _ => {}
                }
            }
        }
    }
    for (index, (usage, (ty, attributes))) in params.iter_mut().zip(&function.signature.params).enumerate() {
        usage.is_open_ended |= is_anything_reached;
        usage.is_read_only = attributes.has("readonly") || !usage.is_written && !is_anything_written;
        usage.is_noalias = attributes.has("noalias");
        usage.align = usage.align.max(attributes.number("align").unwrap_or(1));
        // Floats are often copied as integers, and narrow integers as wide ones.
        let floats: Vec<_> = usage.elements.iter().filter(|element| element.is_float()).collect();
        usage.element = match floats[..] {
            [] => usage.elements.iter().copied().min_by_key(|element| element.bits()),
            [&float] => Some(float),
            _ => None,
        };
        if *ty != Type::PTR {
            usage.matrices.extend(shapes.get(&Value::new(index)).map(|&shape| MatrixUse { shape, is_block: false }));
        }
    }
    let mut returned = body.insts().filter(|&value| body[value].op == Op::Return).flat_map(|value| &body[value].args);
    Usages { params, result_shape: returned.find_map(|value| shapes.get(value).copied()) }
}
