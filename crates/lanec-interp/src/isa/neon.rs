//! The NEON intrinsics for tables, structured memory access and across-lane work, and the common arithmetic ones.

use super::{Integers, zip};
use crate::Machine;
use crate::fault::Result;
use crate::float::{self, Format};
use crate::intrinsic::{deinterleave, interleave, reduce_extremum};
use crate::lane::Lane;
use crate::operation::{Operand, width};
use lanec_ir::{BinaryOp, Flags, Inst, Intrinsic, Type};

const STRICT: Flags = Flags::empty();

/// `ld3lane` as `ld`, 3 and `lane`; `st1x4` as `st`, 4 and `1x`.
fn split_count(stem: &str) -> Option<(&str, usize, &str)> {
    let at = stem.rfind(['1', '2', '3', '4'])?;
    let head = &stem[..at];
    let count = stem[at..=at].parse().ok()?;
    let tail = &stem[at + 1..];
    Some(head.strip_suffix("1x").map_or((head, count, tail), |head| (head, count, "1x")))
}

fn are_like_vectors(args: &[Operand]) -> bool {
    args.iter().all(|arg| arg.ty.is_vector() && arg.ty == args[0].ty)
}

impl Machine<'_> {
    /// `None` for an unknown name or for arguments that don't fit it.
    pub(super) fn neon(&mut self, name: &str, inst: &Inst, args: &[Operand]) -> Result<Option<Vec<Lane>>> {
        let stem = name.split('.').next().unwrap_or_default();
        match split_count(stem) {
            _ if args.is_empty() => Ok(None),
            Some(("tbl", count, "")) => Ok(look_up(None, args, count)),
            Some(("tbx", count, "")) => Ok(look_up(Some(&args[0]), &args[1..], count)),
            Some((kind @ ("ld" | "st"), count, form)) => self.structured(kind == "st", count, form, inst.ty, args),
            _ if args[0].ty.is_float() => Ok(on_floats(stem, args[0].format()?, args)),
            _ => Ok(on_integers(stem, args[0].width()?, width(inst.ty)?, args)),
        }
    }

    fn structured(
        &mut self,
        is_store: bool,
        count: usize,
        form: &str,
        result: Type,
        args: &[Operand],
    ) -> Result<Option<Vec<Lane>>> {
        let has_vectors = is_store || form == "lane";
        let Some((vectors, rest)) = args.split_at_checked(if has_vectors { count } else { 0 }) else { return Ok(None) };
        let first =
            if has_vectors { Some(args[0].ty) } else { self.module.types.member(result, 0).map(|member| member.0) };
        let (Some(Type::Vector(element, lanes @ ..=16)), Some(address), true) =
            (first, rest.last(), are_like_vectors(vectors))
        else {
            return Ok(None);
        };
        let address = address[0];
        let lane = rest[0][0].bits as usize;
        let [one_each, all] = [1, lanes].map(|lanes| Type::Vector(element, lanes * count as u32));
        let joined = || vectors.iter().flat_map(|vector| vector.iter().copied()).collect::<Vec<_>>();
        let stored = match (is_store, form) {
            (_, "lane") if lane >= lanes as usize => return Ok(None),
            (false, "") => return Ok(Some(deinterleave(&self.load(address, all, 1)?, count))),
            (false, "1x") => return self.load(address, all, 1).map(Some),
            (false, "r") => {
                let loaded = self.load(address, one_each, 1)?;
                return Ok(Some(loaded.into_iter().flat_map(|lane| vec![lane; lanes as usize]).collect()));
            }
            (false, "lane") => {
                let mut result = joined();
                let loaded = self.load(address, one_each, 1)?;
                result.chunks_mut(lanes as usize).zip(loaded).for_each(|(vector, loaded)| vector[lane] = loaded);
                return Ok(Some(result));
            }
            (true, "") => interleave(vectors),
            (true, "1x") => joined(),
            (true, "lane") => vectors.iter().map(|vector| vector[lane]).collect(),
            _ => return Ok(None),
        };
        self.store(&stored, address, Type::Vector(element, stored.len() as u32), 1)?;
        Ok(Some(Vec::new()))
    }
}

/// An index past the tables gives the fallback's lane, or zero.
fn look_up(fallback: Option<&Operand>, args: &[Operand], count: usize) -> Option<Vec<Lane>> {
    let (tables, [indices]) = args.split_at_checked(count)? else { return None };
    let table: Vec<_> = tables.iter().flat_map(|table| table.iter().copied()).collect();
    let each = |(at, &index): (usize, &Lane)| {
        let otherwise = fallback.map_or(Some(&const { Lane::exact(0) }), |fallback| fallback.get(at));
        Some(table.get(index.bits as usize).or(otherwise)?.chosen_by(index))
    };
    are_like_vectors(tables).then(|| indices.iter().enumerate().map(each).collect())?
}

fn pairs(args: &[Operand], combine: impl Fn(Lane, Lane) -> Lane) -> Vec<Lane> {
    let joined: Vec<_> = args.iter().flat_map(|arg| arg.iter().copied()).collect();
    joined.chunks_exact(2).map(|pair| combine(pair[0], pair[1])).collect()
}

fn on_floats(stem: &str, format: Format, args: &[Operand]) -> Option<Vec<Lane>> {
    let add = |a, b| float::binary(BinaryOp::FAdd, format, STRICT, a, b);
    let steps = [
        ("fmaxnm", Intrinsic::MaxNum),
        ("fminnm", Intrinsic::MinNum),
        ("fmax", Intrinsic::Maximum),
        ("fmin", Intrinsic::Minimum),
    ];
    let extremum = steps.into_iter().find_map(|(name, step)| Some((step, stem.strip_prefix(name)?)));
    Some(match (stem, extremum, args) {
        _ if args.iter().any(|arg| arg.ty != args[0].ty) => return None,
        ("faddv", _, [vector]) => {
            let mut lanes = vector.to_vec();
            while lanes.len() > 1 {
                lanes = lanes.chunks_exact(2).map(|pair| add(pair[0], pair[1])).collect();
            }
            lanes
        }
        ("faddp", _, [_, _]) => pairs(args, add),
        ("fabd", _, [a, b]) => zip(a, b, |a, b| float::arithmetic(format, STRICT, [a, b], |[a, b]| (a - b).abs())),
        (_, Some((step, "v")), [vector]) => vec![reduce_extremum(step, format, STRICT, vector)],
        (_, Some((step, "p")), [_, _]) => pairs(args, |a, b| float::extremum(step, format, STRICT, a, b)),
        (_, Some((step, "")), [a, b]) => zip(a, b, |a, b| float::extremum(step, format, STRICT, a, b)),
        _ => return None,
    })
}

fn on_integers(stem: &str, from: u32, to: u32, args: &[Operand]) -> Option<Vec<Lane>> {
    let is_signed = !stem.starts_with('u');
    let input = Integers { width: from, is_signed };
    let output = Integers { width: to, is_signed };
    let operation = if matches!(stem, "abs" | "addp") { stem } else { stem.strip_prefix(['s', 'u'])? };
    let wrapping = |operation: fn(i128, i128) -> i128| {
        move |a, b| output.wrapped(operation(input.read(a), input.read(b)), &[a, b])
    };
    let saturating = |operation: fn(i128, i128) -> i128| {
        move |a, b| output.saturated(operation(input.read(a), input.read(b)), &[a, b])
    };
    let numbers = args[0].iter().map(|&lane| input.read(lane));
    Some(match (operation, args) {
        ("addv", [vector]) => vec![output.wrapped(input.read(input.wrapped(numbers.sum(), &[])), vector)],
        ("addlv", [vector]) => vec![output.wrapped(numbers.sum(), vector)],
        ("maxv", [vector]) => vec![output.wrapped(numbers.max()?, vector)],
        ("minv", [vector]) => vec![output.wrapped(numbers.min()?, vector)],
        ("addlp", [_]) | ("addp", [_, _]) => pairs(args, wrapping(|a, b| a + b)),
        ("maxp", [_, _]) => pairs(args, wrapping(i128::max)),
        ("minp", [_, _]) => pairs(args, wrapping(i128::min)),
        ("abs", [a]) => zip(a, a, wrapping(|a, _| a.abs())),
        ("qabs", [a]) => zip(a, a, saturating(|a, _| a.abs())),
        ("qneg", [a]) => zip(a, a, saturating(|a, _| -a)),
        ("qxtn", [a]) => zip(a, a, saturating(|a, _| a)),
        ("qxtun", [a]) => zip(a, a, |a, _| Integers::unsigned(to).saturated(input.read(a), &[a])),
        ("qadd", [a, b]) => zip(a, b, saturating(|a, b| a + b)),
        ("qsub", [a, b]) => zip(a, b, saturating(|a, b| a - b)),
        ("max", [a, b]) => zip(a, b, wrapping(i128::max)),
        ("min", [a, b]) => zip(a, b, wrapping(i128::min)),
        ("abd", [a, b]) => zip(a, b, wrapping(|a, b| (a - b).abs())),
        ("hadd", [a, b]) => zip(a, b, wrapping(|a, b| (a + b) >> 1)),
        ("rhadd", [a, b]) => zip(a, b, wrapping(|a, b| (a + b + 1) >> 1)),
        ("hsub", [a, b]) => zip(a, b, wrapping(|a, b| (a - b) >> 1)),
        ("mull", [a, b]) => zip(a, b, wrapping(i128::wrapping_mul)),
        ("dot", [sums, a, b]) => {
            let bytes = Integers { width: 8, is_signed };
            let each = |(&sum, (a, b)): (&Lane, (&[Lane], &[Lane]))| {
                let products = a.iter().zip(b).map(|(&a, &b)| bytes.read(a).wrapping_mul(bytes.read(b)));
                output.wrapped(products.fold(input.read(sum), i128::wrapping_add), &[a, b, &[sum]].concat())
            };
            sums.iter().zip(a.chunks(4).zip(b.chunks(4))).map(each).collect()
        }
        _ => return None,
    })
}
