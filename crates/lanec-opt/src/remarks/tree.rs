//! An expression as text. Tests match it letter for letter, so it keeps LLVM's oddities: the brackets after
//! "shared with" are never closed, and no comma follows an operand that equals the last one.

use super::locations::DebugNodes;
use super::{Room, Scope};
use crate::shapes::Kind;
use lanec_ir::{CastOp, Constant, Op, Result, Scalar, Type, Value};
use rustc_hash::FxHashSet;

/// A line that has grown this long is broken at the next operand.
const LINE_LENGTH: usize = 100;

/// What is still to be written. The tree is as deep as the input makes it, so this takes the place of recursion.
enum TreeStep {
    Operand { value: Value, depth: usize, is_on_own_line: bool, in_reused: bool, in_shared: bool },
    Text(&'static str),
}

pub(super) fn write(scope: &Scope, root: Value, metadata: &DebugNodes, room: &mut Room) -> Result<String> {
    let editor = &scope.lowering.editor;
    let mut text = String::new();
    let mut line_start = 0;
    let mut seen = FxHashSet::default();
    let mut steps =
        vec![TreeStep::Operand { value: root, depth: 0, is_on_own_line: false, in_reused: false, in_shared: false }];
    let mut paid = 0;
    while let Some(step) = steps.pop() {
        room.spend(text.len() - std::mem::replace(&mut paid, text.len()), editor[root].at)?;
        let TreeStep::Operand { value, depth, is_on_own_line, in_reused, in_shared } = step else {
            if let TreeStep::Text(piece) = step {
                text += piece;
            }
            continue;
        };
        if is_on_own_line || text.len() - line_start >= LINE_LENGTH {
            text.push('\n');
            line_start = text.len();
            text.extend(std::iter::repeat_n(' ', depth));
        }
        let Some(roots) = scope.roots.get(&value) else {
            text += &leaf(scope, value);
            continue;
        };
        for &other in roots.iter().filter(|&&other| other != root && !in_shared) {
            let location = metadata.frames(&editor[other]).into_iter().next().and_then(|frame| frame.1);
            let (line, column) = location.map_or((0, 0), |location| (location.line, location.column));
            text += &format!("shared with remark at line {line} column {column} (");
        }
        let is_reused = !seen.insert(value);
        if is_reused && !in_reused {
            text += "(reused) ";
        }
        let (name, count, fit_on_a_line) = head(scope, value);
        text += &name;
        text.push('(');
        steps.push(TreeStep::Text(")"));
        let last = editor.arg(value, count - 1);
        for operand in (0..count).rev().map(|index| editor.arg(value, index)) {
            let is_same_constant = editor.body.constant(operand).is_some() && editor[operand].op == editor[last].op;
            if operand != last && !(is_same_constant && editor.ty(operand) == editor.ty(last)) {
                steps.push(TreeStep::Text(", "));
            }
            let is_on_own_line = count > fit_on_a_line;
            let in_shared = !in_shared && roots.len() > 1;
            steps.push(TreeStep::Operand {
                value: operand,
                depth: depth + 1,
                is_on_own_line,
                in_reused: is_reused,
                in_shared,
            });
        }
    }
    Ok(text)
}

/// An operation's name, how many of its operands are shown, and how many may share its line.
fn head(scope: &Scope, value: Value) -> (String, usize, usize) {
    let editor = &scope.lowering.editor;
    let shape =
        |matrix| scope.lowering.lowered.get(&matrix).map_or("unknown".into(), |lowered| lowered.shape.to_string());
    let typed = |matrix| format!("{}.{}", shape(matrix), editor.element(matrix));
    let first = editor.arg(value, 0);
    match Kind::of(&editor.body, value) {
        Some(Kind::Multiply(..)) => (format!("multiply.{}.{}", shape(first), typed(editor.arg(value, 1))), 2, 1),
        Some(Kind::Transpose(_)) => (format!("transpose.{}", typed(first)), 1, 1),
        Some(Kind::StridedLoad(_)) => (format!("column.major.load.{}", typed(value)), 2, 2),
        Some(Kind::StridedStore(_)) => (format!("column.major.store.{}", typed(first)), 3, 1),
        _ => (editor[value].op.name().into(), editor[value].args.len(), 1),
    }
}

/// An operand from outside the expression. Whatever was loaded is described by the object that it came from.
fn leaf(scope: &Scope, mut value: Value) -> String {
    let editor = &scope.lowering.editor;
    let module = &*scope.lowering.context.module;
    for _ in 0..LINE_LENGTH {
        match editor[value].op {
            Op::Load(_) | Op::Gep(_) => {}
            Op::Cast(CastOp::Bitcast | CastOp::AddrSpaceCast) if matches!(editor.element(value), Scalar::Ptr(_)) => {}
            _ => break,
        }
        value = editor.arg(value, 0);
    }
    let inst = &editor[value];
    let mut constant = editor.body.constant(value);
    match (inst.ty, constant) {
        (Type::Scalar(Scalar::Ptr(_)), _) => {
            while let Some(Constant::Expr(expression)) = constant {
                constant = Some(&expression.args[0].1);
            }
            let name =
                if let Some(Constant::Symbol(symbol)) = constant { Some(&*module[*symbol].name) } else { inst.name() };
            let kind = if let Op::Alloca { .. } = inst.op { "stack addr" } else { "addr" };
            name.map_or(kind.into(), |name| format!("{kind} %{name}"))
        }
        (Type::Scalar(Scalar::Int(bits @ ..=64)), Some(&Constant::Bits(number))) => {
            ((number as i64) << (64 - bits) >> (64 - bits)).to_string()
        }
        (_, Some(_)) => "constant".into(),
        _ => "scalar".into(),
    }
}
