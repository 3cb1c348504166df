//! The `llvm.aarch64.*` intrinsics.

use super::{TargetOp, operations};
use crate::Traits;

/// A load or a store of several registers, such as `ld3`, `st1x4` or `ld2lane`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NeonTransfer {
    pub is_store: bool,
    pub registers: u8,
    pub form: TransferForm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TransferForm {
    Interleaved,
    Consecutive,
    /// One lane of each register.
    Lane,
    /// One element for all the lanes of each register.
    Replicated,
}

/// `name` follows `llvm.aarch64.`.
pub(super) fn named(name: &str) -> Option<TargetOp> {
    let key = name.strip_prefix("neon.").unwrap_or(name).split('.').next()?;
    let is_in_place = name.starts_with("neon.") != (key.starts_with("crc32") || matches!(key, "hint" | "isb" | "dmb"));
    if !is_in_place {
        return None;
    }
    NeonOp::from_key(key).map(TargetOp::Neon).or_else(|| transfer(key).map(TargetOp::NeonTransfer))
}

fn transfer(key: &str) -> Option<NeonTransfer> {
    let is_store = key.starts_with("st");
    let (count, form) = match key.strip_prefix(if is_store { "st" } else { "ld" })?.as_bytes() {
        [b'1', b'x', count] => (count, TransferForm::Consecutive),
        [count] => (count, TransferForm::Interleaved),
        [count, b'r'] if !is_store => (count, TransferForm::Replicated),
        [count, rest @ ..] if rest == b"lane" => (count, TransferForm::Lane),
        _ => return None,
    };
    (b'2'..=b'4').contains(count).then(|| NeonTransfer { is_store, registers: count - b'0', form })
}

operations!(
    /// A key is the name without `neon.` and its types.
    NeonOp {
    Traits::empty() => {
        Abs = "abs", Addp = "addp", Sqadd = "sqadd", Uqadd = "uqadd", Sqsub = "sqsub", Uqsub = "uqsub",
        Suqadd = "suqadd", Usqadd = "usqadd", Sqabs = "sqabs", Sqneg = "sqneg", Sshl = "sshl", Ushl = "ushl",
        Sqshl = "sqshl", Uqshl = "uqshl", Srshl = "srshl", Urshl = "urshl", Sqrshl = "sqrshl", Uqrshl = "uqrshl",
        Shadd = "shadd", Uhadd = "uhadd", Srhadd = "srhadd", Shsub = "shsub", Uhsub = "uhsub", Smaxp = "smaxp",
        Umaxp = "umaxp", Sminp = "sminp", Uminp = "uminp", Pmul = "pmul", Pmull = "pmull", Sqdmulh = "sqdmulh",
        Sqrdmulh = "sqrdmulh", Sqdmull = "sqdmull", Cls = "cls", Urecpe = "urecpe", Ursqrte = "ursqrte",
        Sdot = "sdot", Udot = "udot", Saddlp = "saddlp", Uaddlp = "uaddlp", Sqxtn = "sqxtn", Uqxtn = "uqxtn",
        Sqxtun = "sqxtun", Addhn = "addhn", Subhn = "subhn", Raddhn = "raddhn", Rsubhn = "rsubhn", Rshrn = "rshrn",
        Sqshrn = "sqshrn", Sqrshrn = "sqrshrn", Uqshrn = "uqshrn", Uqrshrn = "uqrshrn", Sqshrun = "sqshrun",
        Sqrshrun = "sqrshrun", Sqshlu = "sqshlu", Fmulx = "fmulx", Fabd = "fabd", Faddp = "faddp", Fmaxp = "fmaxp",
        Fminp = "fminp", Fmaxnmp = "fmaxnmp", Fminnmp = "fminnmp", Facge = "facge", Facgt = "facgt",
        Frecps = "frecps", Frsqrts = "frsqrts", Frecpe = "frecpe", Frsqrte = "frsqrte", Frintn = "frintn",
        Fcvtzs = "fcvtzs", Fcvtzu = "fcvtzu", Fcvtns = "fcvtns", Fcvtnu = "fcvtnu", Fcvtms = "fcvtms",
        Fcvtmu = "fcvtmu", Fcvtps = "fcvtps", Fcvtpu = "fcvtpu", Fcvtas = "fcvtas", Fcvtau = "fcvtau",
        Fcvtxn = "fcvtxn", Smin = "smin", Smax = "smax", Umin = "umin", Umax = "umax", Sabd = "sabd", Uabd = "uabd",
        Urhadd = "urhadd", Fmin = "fmin", Fmax = "fmax", Fminnm = "fminnm", Fmaxnm = "fmaxnm", Saddv = "saddv",
        Uaddv = "uaddv", Faddv = "faddv", Sminv = "sminv", Smaxv = "smaxv", Uminv = "uminv", Umaxv = "umaxv",
        Fminv = "fminv", Fmaxv = "fmaxv", Fminnmv = "fminnmv", Fmaxnmv = "fmaxnmv", Vsli = "vsli", Vsri = "vsri",
        Vcvtfp2hf = "vcvtfp2hf", Vcvthf2fp = "vcvthf2fp", Tbl1 = "tbl1", Tbl2 = "tbl2", Tbl3 = "tbl3", Tbl4 = "tbl4",
        Tbx1 = "tbx1", Tbx2 = "tbx2", Tbx3 = "tbx3", Tbx4 = "tbx4", Smull = "smull", Umull = "umull",
        Saddlv = "saddlv", Uaddlv = "uaddlv", Usdot = "usdot", Bfdot = "bfdot", Pmull64 = "pmull64",
        Crc32b = "crc32b", Crc32h = "crc32h", Crc32w = "crc32w", Crc32x = "crc32x", Crc32cb = "crc32cb",
        Crc32ch = "crc32ch", Crc32cw = "crc32cw", Crc32cx = "crc32cx",
    }
    Traits::UNKNOWN => { Hint = "hint", Isb = "isb", Dmb = "dmb", }
});
