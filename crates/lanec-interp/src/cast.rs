//! Conversions between types.

use crate::fault::Result;
use crate::float::{self, Format};
use crate::integer::{number, saturate};
use crate::lane::{Lane, mask, signed};
use crate::layout::widths;
use crate::operation::{Operand, format, width};
use lanec_ir::{CastOp, Flags, Type};

pub(crate) fn cast(op: CastOp, flags: Flags, value: &Operand, to: Type) -> Result<Vec<Lane>> {
    use CastOp::*;
    let lanes = value.iter().copied();
    let breaks_nneg = |lane: Lane, width| flags.contains(Flags::NNEG) && signed(lane.bits, width) < 0;
    Ok(match op {
        Bitcast => reinterpret(value, widths(value.ty), widths(to)),
        Trunc | ZExt | SExt | PtrToInt | PtrToAddr | IntToPtr | AddrSpaceCast => {
            let from = value.width()?;
            let to = width(to)?;
            let convert = |lane: Lane| {
                let result = Lane::derived(number(lane, from, op == SExt) as u64 & mask(to), &[lane]);
                let loses = |flag, is_signed| {
                    flags.contains(flag) && number(result, to, is_signed) != number(lane, from, is_signed)
                };
                result.poison_if(loses(Flags::NUW, false) || loses(Flags::NSW, true) || breaks_nneg(lane, from))
            };
            lanes.map(convert).collect()
        }
        FpTrunc | FpExt => {
            let from = value.format()?;
            let to = format(to)?;
            lanes.map(|lane| float::converting(from, to, flags, [lane], |[number]| number)).collect()
        }
        FpToUi | FpToSi => {
            let from = value.format()?;
            let to = width(to)?;
            lanes.map(|lane| to_integer(from, to, op == FpToSi, lane, f64::trunc, |_| Lane::POISON)).collect()
        }
        UiToFp | SiToFp => {
            let from = value.width()?;
            let to = format(to)?;
            let convert = |lane: Lane| {
                let whole = number(lane, from, op == SiToFp);
                // Going through `f64` would round twice.
                let nearest = crate::wide::rounded_to(to.precision(), &whole.into());
                Lane::derived(to.encode(nearest), &[lane]).poison_if(breaks_nneg(lane, from))
            };
            lanes.map(convert).collect()
        }
    })
}

/// Rounds a float to an integer. One that doesn't fit gives `misfit` of the nearest that does, or of zero for a NaN.
pub(crate) fn to_integer(
    format: Format,
    width: u32,
    is_signed: bool,
    lane: Lane,
    round: impl Fn(f64) -> f64,
    misfit: impl Fn(u64) -> Lane,
) -> Lane {
    float::for_all_signs(format, Flags::empty(), [lane], None, |[bits]| {
        let rounded = round(format.decode(bits));
        let nearest = saturate(rounded as i128, width, is_signed);
        let bits = nearest as u64 & mask(width);
        if rounded.is_nan() || nearest != rounded as i128 { misfit(bits) } else { Lane::exact(bits) }
    })
}

/// The same bits, cut into lanes of other widths.
fn reinterpret(lanes: &[Lane], from: impl Iterator<Item = u32>, to: impl Iterator<Item = u32>) -> Vec<Lane> {
    let mut sources = lanes.iter().copied().zip(from);
    let mut source = Lane::POISON;
    let mut source_width = 0;
    let mut taken = 0;
    let mut next = |width: u32| {
        let mut lane = Lane::exact(0);
        let mut filled = 0;
        while filled < width {
            if taken == source_width {
                ((source, source_width), taken) = (sources.next().unwrap_or((Lane::POISON, 64)), 0);
            }
            let count = (width - filled).min(source_width - taken);
            lane = if count == width && count == source_width {
                source
            } else {
                Lane::derived(lane.bits | (source.bits >> taken & mask(count)) << filled, &[lane, source])
            };
            (filled, taken) = (filled + count, taken + count);
        }
        lane
    };
    to.map(&mut next).collect()
}
