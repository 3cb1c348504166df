//! That a constant fits its type.

use super::instructions::{Operation, check_type};
use super::{Check, require};
use crate::{Compound, Constant, Definition, Error, Module, Op, Result, Scalar, SymbolId, Type, limits};

pub fn check(module: &Module, ty: Type, constant: &Constant, depth: u32) -> Check {
    require!(depth <= limits::NESTING, "constants are nested deeper than the limit of {}", limits::NESTING);
    check_type(ty)?;
    let bits = ty.element().map(Scalar::bits);
    let fits = match (constant, ty) {
        (_, Type::Void | Type::Label) => false,
        (Constant::Undef | Constant::Poison | Constant::Opaque(_), _) | (Constant::Zero, Type::Compound(_)) => true,
        (Constant::Bits(value), _) => bits.is_some_and(|bits| bits >= 64 || value >> bits == 0),
        (Constant::Wide(words), _) => bits.is_some_and(|bits| bits > 64 && words.len() == bits.div_ceil(64) as usize),
        (Constant::Symbol(symbol), _) => {
            matches!(ty.element(), Some(Scalar::Ptr(_))) && symbol.index() < module.symbols.len()
        }
        (Constant::Bytes(bytes), Type::Compound(id)) => {
            *module.types.get(id) == Compound::Array { element: Type::I8, len: bytes.len() as u64 }
        }
        (Constant::Members(lanes), Type::Vector(element, count)) => {
            lanes.iter().try_for_each(|lane| check(module, Type::Scalar(element), lane, depth + 1))?;
            lanes.len() == count as usize
        }
        (Constant::Members(members), Type::Compound(id)) => {
            let types = (0..).map_while(|index| module.types.member(ty, index));
            types.zip(members).try_for_each(|((ty, _), member)| check(module, ty, member, depth + 1))?;
            members.len() as u64 == module.types.member_count(id)
        }
        (Constant::Expr(expression), _) => {
            expression.args.iter().try_for_each(|(ty, arg)| check(module, *ty, arg, depth + 1))?;
            let args: Vec<_> = expression.args.iter().map(|(ty, arg)| (*ty, Some(arg))).collect();
            Operation { types: &module.types, ty, args: &args }.check(&expression.op)?;
            !matches!(expression.op, Op::Load(_) | Op::Alloca { .. } | Op::Phi(_)) && !expression.op.is_terminator()
        }
        _ => false,
    };
    require!(fits, "a constant doesn't fit its type, '{}'", module.types.display(ty));
    Ok(())
}

/// Refuses aliases that lead back to themselves, and chains so long that following them would recurse too deep.
pub fn check_aliases(module: &Module) -> Result<()> {
    let mut heights = Vec::new();
    for (index, symbol) in module.symbols.iter().enumerate() {
        if let Definition::Alias(_) = symbol.definition {
            heights.resize(module.symbols.len(), None);
            if height(module, &Constant::Symbol(SymbolId::new(index)), limits::NESTING, &mut heights).is_none() {
                let message = format!("this alias is circular, or nested deeper than the limit of {}", limits::NESTING);
                return Err(Error::new(symbol.at, message));
            }
        }
    }
    Ok(())
}

/// The longest path of aliases and expressions from here, unless it exceeds `room`.
fn height(module: &Module, constant: &Constant, room: u32, known: &mut [Option<u32>]) -> Option<u32> {
    let below = match constant {
        Constant::Symbol(symbol) => match (&module[*symbol].definition, known[symbol.index()]) {
            (Definition::Alias(_), Some(below)) => below,
            (Definition::Alias(target), None) => {
                let below = height(module, target, room.checked_sub(1)?, known)?;
                *known[symbol.index()].insert(below)
            }
            _ => return Some(0),
        },
        Constant::Expr(expression) => expression
            .args
            .iter()
            .try_fold(0, |most, (_, arg)| Some(height(module, arg, room.checked_sub(1)?, known)?.max(most)))?,
        _ => return Some(0),
    };
    (below < room).then_some(below + 1)
}
