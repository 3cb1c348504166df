//! The `llvm.x86.*` intrinsics, apart from the fused multiply-adds.

use super::{TargetOp, operations};
use crate::Traits;

const FAMILIES: &[&str] =
    &["bmi", "sse", "sse2", "sse3", "ssse3", "sse41", "sse42", "avx", "avx2", "avx512", "avx512bf16"];
const SUFFIXES: &[&str] = &[".128", ".256", ".512", ".i8", ".i16", ".i32", ".i64"];

/// `name` follows `llvm.x86.`.
pub(super) fn named(name: &str) -> Option<TargetOp> {
    let (family, name) = name.split_once('.').filter(|(family, _)| FAMILIES.contains(family)).unwrap_or(("", name));
    let name = SUFFIXES.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
    let key = name.strip_prefix('v').unwrap_or(name).replace('.', "");
    Some(TargetOp::X86 { op: X86Op::from_key(&key)?, is_avx512: family.starts_with("avx512") })
}

operations!(
    /// A key is the name without its family, its width, its dots and a leading `v`.
    X86Op {
    Traits::empty() => {
        Addsubps = "addsubps", Addsubpd = "addsubpd", Haddps = "haddps", Haddpd = "haddpd", Hsubps = "hsubps",
        Hsubpd = "hsubpd", Dpps = "dpps", Dppd = "dppd", Rcpps = "rcpps", Rsqrtps = "rsqrtps", Roundps = "roundps",
        Roundpd = "roundpd", Roundss = "roundss", Roundsd = "roundsd", Cmpps = "cmpps", Cmppd = "cmppd",
        Cmpss = "cmpss", Cmpsd = "cmpsd", Minss = "minss", Minsd = "minsd", Maxss = "maxss", Maxsd = "maxsd",
        Addss = "addss", Addsd = "addsd", Subss = "subss", Subsd = "subsd", Mulss = "mulss", Mulsd = "mulsd",
        Divss = "divss", Divsd = "divsd", Blendvps = "blendvps", Blendvpd = "blendvpd", Pblendvb = "pblendvb",
        Insertps = "insertps", Movmskps = "movmskps", Movmskpd = "movmskpd", Pmovmskb = "pmovmskb",
        Cvtps2dq = "cvtps2dq", Cvttps2dq = "cvttps2dq", Cvtpd2dq = "cvtpd2dq", Cvttpd2dq = "cvttpd2dq",
        Cvtpd2ps = "cvtpd2ps", Cvtps2pd = "cvtps2pd", Cvtdq2ps = "cvtdq2ps", Cvtdq2pd = "cvtdq2pd",
        Cvtsd2ss = "cvtsd2ss", Cvtss2sd = "cvtss2sd", Cvtss2si = "cvtss2si" | "cvtss2si64", Cvtsd2si = "cvtsd2si" |
        "cvtsd2si64", Cvttss2si = "cvttss2si" | "cvttss2si64", Cvttsd2si = "cvttsd2si" | "cvttsd2si64",
        Cvtph2ps = "cvtph2ps", Cvtps2ph = "cvtps2ph", Pshufb = "pshufb", Packsswb = "packsswb", Packuswb = "packuswb",
        Packssdw = "packssdw", Packusdw = "packusdw", Pmaddwd = "pmaddwd", Pmaddubsw = "pmaddubsw", Psadbw = "psadbw",
        Mpsadbw = "mpsadbw", Phminposuw = "phminposuw", Pmulhw = "pmulhw", Pmulhuw = "pmulhuw", Pmulhrsw = "pmulhrsw",
        Pmuldq = "pmuldq", Pmuludq = "pmuludq", Pavgb = "pavgb", Pavgw = "pavgw", Phaddw = "phaddw",
        Phaddd = "phaddd", Phaddsw = "phaddsw", Phsubw = "phsubw", Phsubd = "phsubd", Phsubsw = "phsubsw",
        Psignb = "psignb", Psignw = "psignw", Psignd = "psignd", Psllw = "psllw", Pslld = "pslld", Psllq = "psllq",
        Psrlw = "psrlw", Psrld = "psrld", Psrlq = "psrlq", Psraw = "psraw", Psrad = "psrad", Psraq = "psraq",
        Psllvw = "psllvw", Psllvd = "psllvd", Psllvq = "psllvq", Psrlvw = "psrlvw", Psrlvd = "psrlvd",
        Psrlvq = "psrlvq", Psravw = "psravw", Psravd = "psravd", Psravq = "psravq", Paddsb = "paddsb",
        Paddsw = "paddsw", Paddusb = "paddusb", Paddusw = "paddusw", Psubsb = "psubsb", Psubsw = "psubsw",
        Psubusb = "psubusb", Psubusw = "psubusw", Pminsb = "pminsb", Pminsw = "pminsw", Pminsd = "pminsd",
        Pminub = "pminub", Pminuw = "pminuw", Pminud = "pminud", Pmaxsb = "pmaxsb", Pmaxsw = "pmaxsw",
        Pmaxsd = "pmaxsd", Pmaxub = "pmaxub", Pmaxuw = "pmaxuw", Pmaxud = "pmaxud", Pabsb = "pabsb", Pabsw = "pabsw",
        Pabsd = "pabsd", Pternlogd = "pternlogd", Pternlogq = "pternlogq", Pdpbusd = "pdpbusd", Pdpwssd = "pdpwssd",
        Addps = "addps", Addpd = "addpd", Subps = "subps", Subpd = "subpd", Mulps = "mulps", Mulpd = "mulpd",
        Divps = "divps", Divpd = "divpd", Sqrtps = "sqrtps", Sqrtpd = "sqrtpd", Minps = "minps", Minpd = "minpd",
        Maxps = "maxps", Maxpd = "maxpd", Rcp14ps = "rcp14ps", Rcp14pd = "rcp14pd", Rsqrt14ps = "rsqrt14ps",
        Rsqrt14pd = "rsqrt14pd", Permilvarps = "permilvarps", Permilvarpd = "permilvarpd", Sqrtss = "sqrtss",
        Sqrtsd = "sqrtsd", Rcpss = "rcpss", Rsqrtss = "rsqrtss", Pdpbusds = "pdpbusds", Pdpwssds = "pdpwssds",
        Dpbf16ps = "dpbf16ps", Pclmulqdq = "pclmulqdq", MaskRndscale = "maskrndscaleps" | "maskrndscalepd",
        MaskCmp = "maskcmpps" | "maskcmppd", MaskCvtps2dq = "maskcvtps2dq", MaskCvttps2dq = "maskcvttps2dq",
        Permvar = "permd" | "permps" | "permvarqi" | "permvarhi" | "permvarsi" | "permvardi" | "permvarsf" |
        "permvardf", Permi2var = "permi2varqi" | "permi2varhi" | "permi2vard" | "permi2varq" | "permi2varps" |
        "permi2varpd", ComiEq = "comieqss" | "comieqsd" | "ucomieqss" | "ucomieqsd", ComiLt = "comiltss" | "comiltsd"
        | "ucomiltss" | "ucomiltsd", ComiLe = "comiless" | "comilesd" | "ucomiless" | "ucomilesd", ComiGt = "comigtss"
        | "comigtsd" | "ucomigtss" | "ucomigtsd", ComiGe = "comigess" | "comigesd" | "ucomigess" | "ucomigesd",
        ComiNeq = "comineqss" | "comineqsd" | "ucomineqss" | "ucomineqsd", Ptestz = "ptestz", Ptestc = "ptestc",
        Ptestnzc = "ptestnzc", Testz = "testzps" | "testzpd", Testc = "testcps" | "testcpd", Testnzc = "testnzcps" |
        "testnzcpd", Pslli = "pslliw" | "psllid" | "pslliq", Psrli = "psrliw" | "psrlid" | "psrliq", Psrai = "psraiw"
        | "psraid" | "psraiq", Pdep = "pdep32" | "pdep64", Pext = "pext32" | "pext64", Bextr = "bextr32" | "bextr64",
        Bzhi = "bzhi32" | "bzhi64", Addcarry = "addcarry32" | "addcarry64", Subborrow = "subborrow32" | "subborrow64",
        Crc32 = "crc32328" | "crc323216" | "crc323232" | "crc32648" | "crc326464",
    }
    Traits::LOADS => {
        Lddqu = "ldudq", MaskLoad = "maskloadps" | "maskloadpd" | "maskloadd" | "maskloadq", GatherD = "gatherdps" |
        "gatherdpd" | "gatherdd" | "gatherdq", GatherQ = "gatherqps" | "gatherqpd" | "gatherqd" | "gatherqq",
    }
    Traits::STORES => {
        MaskStore = "maskstoreps" | "maskstorepd" | "maskstored" | "maskstoreq",
    }
    Traits::UNKNOWN => {
        Zeroupper = "zeroupper", Pause = "pause", Lfence = "lfence", Sfence = "sfence", Mfence = "mfence",
        AtomicAddFlag = "atomicaddcc", AtomicSubFlag = "atomicsubcc", AtomicOrFlag = "atomicorcc",
        AtomicAndFlag = "atomicandcc", AtomicXorFlag = "atomicxorcc", AtomicBts = "atomicbts",
        AtomicBtc = "atomicbtc", AtomicBtr = "atomicbtr", AtomicBtsVariable = "atomicbtsrm",
        AtomicBtcVariable = "atomicbtcrm", AtomicBtrVariable = "atomicbtrrm",
    }
});
