//! The one table of instructions. Encoding, printing and operand constraints all read it, and a test checks each row
//! against an assembler.

mod row;

pub use row::{Arg, Field, Immediate, Row, Traits};

use lanec_lir::Class;
use row::Field::{Opcode, Reg, Rm, Trailer, Vvvv};
use row::Immediate::{Condition, Full, Quad, Shrinking};
use row::Size::{Duplicated, Element, Fixed, Scaled};
use row::{Size, Space, bare, both, evex, legacy, vex};

const ONE: Space = Space { prefix: 0, map: 0 };
const NP_0F: Space = Space { prefix: 0, map: 1 };
const F3: Space = Space { prefix: 2, map: 0 };
const P66_0F: Space = Space { prefix: 1, map: 1 };
const F3_0F: Space = Space { prefix: 2, map: 1 };
const F2_0F: Space = Space { prefix: 3, map: 1 };
const NP_38: Space = Space { prefix: 0, map: 2 };
const P66_38: Space = Space { prefix: 1, map: 2 };
const F3_38: Space = Space { prefix: 2, map: 2 };
const F2_38: Space = Space { prefix: 3, map: 2 };
const P66_3A: Space = Space { prefix: 1, map: 3 };
const F2_3A: Space = Space { prefix: 3, map: 3 };

const fn int(field: Field, size: Size) -> Arg {
    Arg { field, class: Class::Int, size }
}

const fn vector(field: Field, size: Size) -> Arg {
    Arg { field, class: Class::Vector, size }
}

const fn mask(field: Field, bytes: u8) -> Arg {
    Arg { field, class: Class::Mask, size: Element(bytes) }
}

const fn element(bytes: u8) -> Arg {
    vector(Rm, Element(bytes))
}

const fn block(bytes: u8) -> Arg {
    vector(Rm, Fixed(bytes))
}

const fn part(shift: u8) -> Arg {
    vector(Rm, Scaled(shift))
}

// The letters are those of Intel's opcode maps: G, B and E are general registers in the reg, vvvv and rm fields, and
// V, H, W and L are vectors in those fields and in a trailing byte. X is an xmm register and K a mask register.
const G: Arg = int(Reg, Scaled(0));
const V: Arg = vector(Reg, Scaled(0));
const H: Arg = vector(Vvvv, Scaled(0));
const W: Arg = part(0);
const X: Arg = vector(Reg, Fixed(16));
const XH: Arg = vector(Vvvv, Fixed(16));
const HALF_V: Arg = vector(Reg, Scaled(1));
const K: Arg = mask(Reg, 8);
const O: &[Arg] = &[int(Opcode, Scaled(0))];
const E: &[Arg] = &[int(Rm, Scaled(0))];
const G_E: &[Arg] = &[G, E[0]];
const E_G: &[Arg] = &[E[0], G];
const B_E: &[Arg] = &[int(Vvvv, Scaled(0)), E[0]];
const G_B_E: &[Arg] = &[G, int(Vvvv, Scaled(0)), E[0]];
const G_E_B: &[Arg] = &[G, E[0], int(Vvvv, Scaled(0))];
const G_W: &[Arg] = &[int(Reg, Fixed(4)), W];
const G_K: &[Arg] = &[int(Reg, Fixed(4)), mask(Rm, 8)];
const X_H_E: &[Arg] = &[X, XH, E[0]];
const V_W: &[Arg] = &[V, W];
const W_V: &[Arg] = &[W, V];
const H_W: &[Arg] = &[H, W];
const V_H_W: &[Arg] = &[V, H, W];
const V_H_W_L: &[Arg] = &[V, H, W, vector(Trailer, Scaled(0))];
const SS: &[Arg] = &[X, XH, element(4)];
const SD: &[Arg] = &[X, XH, element(8)];
const K_H_W: &[Arg] = &[K, H, W];
const K_K: &[Arg] = &[K, mask(Rm, 8)];
const K_K_K: &[Arg] = &[K, mask(Vvvv, 8), mask(Rm, 8)];

const WIDE: u8 = 32 | 64;
const INDEXED: Traits = Traits::VECTOR_INDEX.union(Traits::ONLY_MEMORY);
const HALF_INDEXED: Traits = INDEXED.union(Traits::HALF_INDEX);

const fn fused(name: &'static str, opcode: u8, is_scalar: bool, is_double: bool) -> Row {
    let row = match (is_scalar, is_double) {
        (false, false) => both(name, P66_38, opcode, V_H_W).d(),
        (false, true) => both(name, P66_38, opcode, V_H_W).q().w(),
        (true, false) => both(name, P66_38, opcode, SS).ss(),
        (true, true) => both(name, P66_38, opcode, SD).sd().w(),
    };
    row.tied().with(Traits::FMA)
}

macro_rules! table {
    ($($code:ident = $row:expr,)*) => {
        /// Names a row.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u16)]
        pub enum Code { $($code,)* }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$code,)*];
        }

        static ROWS: [Row; Code::ALL.len()] = [$($row,)*];
    };
}

impl Code {
    #[inline]
    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// The fused multiply-add with the other sign on its addend. The rows are in an order that makes this a flipped
    /// bit.
    pub fn negating_addend(self) -> Option<Self> {
        let index = (self as usize).checked_sub(Self::Fmaddps as usize)?;
        Self::ALL.get(Self::Fmaddps as usize + (index ^ if index < 16 { 4 } else { 2 })).copied()
    }

    /// The one with the other sign on its product, which the alternating forms lack.
    pub fn negating_product(self) -> Option<Self> {
        let index = (self as usize).checked_sub(Self::Fmaddps as usize).filter(|&index| index < 16)?;
        Some(Self::ALL[Self::Fmaddps as usize + (index ^ 8)])
    }
}

table! {
    // General registers
    Add = legacy("add", ONE, 0x03, G_E).arithmetic().commutes(),
    AddImm = legacy("add", ONE, 0x81, E).digit(0).immediate(Shrinking).arithmetic(),
    Or = legacy("or", ONE, 0x0B, G_E).arithmetic().commutes(),
    OrImm = legacy("or", ONE, 0x81, E).digit(1).immediate(Shrinking).arithmetic(),
    And = legacy("and", ONE, 0x23, G_E).arithmetic().commutes(),
    AndImm = legacy("and", ONE, 0x81, E).digit(4).immediate(Shrinking).arithmetic(),
    Sub = legacy("sub", ONE, 0x2B, G_E).arithmetic(),
    SubImm = legacy("sub", ONE, 0x81, E).digit(5).immediate(Shrinking).arithmetic(),
    Xor = legacy("xor", ONE, 0x33, G_E).arithmetic().commutes(),
    XorImm = legacy("xor", ONE, 0x81, E).digit(6).immediate(Shrinking).arithmetic(),
    Adc = legacy("adc", ONE, 0x13, G_E).arithmetic().commutes(),
    AdcImm = legacy("adc", ONE, 0x81, E).digit(2).immediate(Shrinking).arithmetic(),
    Sbb = legacy("sbb", ONE, 0x1B, G_E).arithmetic(),
    SbbImm = legacy("sbb", ONE, 0x81, E).digit(3).immediate(Shrinking).arithmetic(),
    Cmp = legacy("cmp", ONE, 0x3B, G_E).small(),
    CmpImm = legacy("cmp", ONE, 0x81, E).digit(7).immediate(Shrinking).small(),
    Test = legacy("test", ONE, 0x85, E_G).small(),
    TestImm = legacy("test", ONE, 0xF7, E).immediate(Full).small(),
    Not = legacy("not", ONE, 0xF7, E).digit(2).tied(),
    Neg = legacy("neg", ONE, 0xF7, E).digit(3).arithmetic(),
    MulWide = legacy("mul", ONE, 0xF7, E).digit(4),
    ImulWide = legacy("imul", ONE, 0xF7, E).digit(5),
    Div = legacy("div", ONE, 0xF7, E).digit(6),
    Idiv = legacy("idiv", ONE, 0xF7, E).digit(7),
    Cltd = bare("cltd", ONE, 0x99, &[]),
    Cqto = bare("cqto", ONE, 0x99, &[]).with(Traits::SIZED),
    Imul = legacy("imul", NP_0F, 0xAF, G_E).tied().commutes(),
    ImulImm = legacy("imul", ONE, 0x69, G_E).immediate(Shrinking),
    ShlImm = legacy("shl", ONE, 0xC1, E).digit(4).ib().tied(),
    ShrImm = legacy("shr", ONE, 0xC1, E).digit(5).ib().tied(),
    SarImm = legacy("sar", ONE, 0xC1, E).digit(7).ib().tied(),
    Shlx = vex("shlx", P66_38, 0xF7, G_E_B).sized(),
    Shrx = vex("shrx", F2_38, 0xF7, G_E_B).sized(),
    Sarx = vex("sarx", F3_38, 0xF7, G_E_B).sized(),
    Rorx = vex("rorx", F2_3A, 0xF0, G_E).sized().ib(),
    Andn = vex("andn", NP_38, 0xF2, G_B_E).sized(),
    Pdep = vex("pdep", F2_38, 0xF5, G_B_E).sized(),
    Pext = vex("pext", F3_38, 0xF5, G_B_E).sized(),
    Bextr = vex("bextr", NP_38, 0xF7, G_E_B).sized(),
    Bzhi = vex("bzhi", NP_38, 0xF5, G_E_B).sized(),
    Blsr = vex("blsr", NP_38, 0xF3, B_E).digit(1).sized(),
    Blsmsk = vex("blsmsk", NP_38, 0xF3, B_E).digit(2).sized(),
    Blsi = vex("blsi", NP_38, 0xF3, B_E).digit(3).sized(),
    Mulx = vex("mulx", F2_38, 0xF6, G_B_E).sized(),
    Crc32 = legacy("crc32", F2_38, 0xF1, &[int(Reg, Fixed(4)), int(Rm, Scaled(0))]).widths(1 | 2 | 4).tied(),
    Crc32Quad = legacy("crc32", F2_38, 0xF1, G_E).widths(8).tied(),
    Lzcnt = legacy("lzcnt", F3_0F, 0xBD, G_E),
    Tzcnt = legacy("tzcnt", F3_0F, 0xBC, G_E),
    Popcnt = legacy("popcnt", F3_0F, 0xB8, G_E),
    Bswap = legacy("bswap", NP_0F, 0xC8, O).tied().with(Traits::NO_MEMORY),
    Mov = legacy("mov", ONE, 0x8B, G_E),
    MovStore = legacy("mov", ONE, 0x89, E_G).small(),
    MovImm = legacy("mov", ONE, 0xC7, E).immediate(Full).small(),
    MovImm32 = legacy("mov", ONE, 0xB8, O).immediate(Full).widths(4),
    MovImm64 = legacy("movabs", ONE, 0xB8, O).immediate(Quad).widths(8),
    Movzb = legacy("movzb", NP_0F, 0xB6, &[G, int(Rm, Fixed(1))]),
    Movzw = legacy("movzw", NP_0F, 0xB7, &[G, int(Rm, Fixed(2))]),
    Movsb = legacy("movsb", NP_0F, 0xBE, &[G, int(Rm, Fixed(1))]),
    Movsw = legacy("movsw", NP_0F, 0xBF, &[G, int(Rm, Fixed(2))]),
    Movsl = legacy("movsl", ONE, 0x63, &[G, int(Rm, Fixed(4))]).widths(8),
    Lea = legacy("lea", ONE, 0x8D, G_E).only_memory(),
    Cmov = bare("cmov", NP_0F, 0x40, G_E).sized().immediate(Condition).tied(),
    Set = bare("set", NP_0F, 0x90, &[int(Rm, Fixed(1))]).immediate(Condition),
    Push = bare("pushq", ONE, 0x50, O),
    Pop = bare("popq", ONE, 0x58, O),
    CallIndirect = bare("callq *", ONE, 0xFF, E).digit(2),
    Ret = bare("retq", ONE, 0xC3, &[]),
    Ud2 = bare("ud2", NP_0F, 0x0B, &[]),
    Int3 = bare("int3", ONE, 0xCC, &[]),
    Pause = bare("pause", F3, 0x90, &[]),
    Lfence = bare("lfence", NP_0F, 0xAE, &[]).digit(5),
    Mfence = bare("mfence", NP_0F, 0xAE, &[]).digit(6),
    Sfence = bare("sfence", NP_0F, 0xAE, &[]).digit(7),
    Prefetchnta = bare("prefetchnta", NP_0F, 0x18, E).only_memory(),
    Prefetcht0 = bare("prefetcht0", NP_0F, 0x18, E).digit(1).only_memory(),
    Prefetcht1 = bare("prefetcht1", NP_0F, 0x18, E).digit(2).only_memory(),
    Prefetcht2 = bare("prefetcht2", NP_0F, 0x18, E).digit(3).only_memory(),

    // Arithmetic on memory
    AddTo = legacy("add", ONE, 0x01, E_G).small().only_memory(),
    AddImmTo = legacy("add", ONE, 0x81, E).digit(0).immediate(Shrinking).small().only_memory(),
    SubFrom = legacy("sub", ONE, 0x29, E_G).small().only_memory(),
    OrTo = legacy("or", ONE, 0x09, E_G).small().only_memory(),
    OrImmTo = legacy("or", ONE, 0x81, E).digit(1).immediate(Shrinking).small().only_memory(),
    AndTo = legacy("and", ONE, 0x21, E_G).small().only_memory(),
    AndImmTo = legacy("and", ONE, 0x81, E).digit(4).immediate(Shrinking).small().only_memory(),
    XorTo = legacy("xor", ONE, 0x31, E_G).small().only_memory(),
    XorImmTo = legacy("xor", ONE, 0x81, E).digit(6).immediate(Shrinking).small().only_memory(),
    Xchg = legacy("xchg", ONE, 0x87, E_G).small().only_memory(),
    Xadd = legacy("xadd", NP_0F, 0xC1, E_G).small().only_memory(),
    Cmpxchg = legacy("cmpxchg", NP_0F, 0xB1, E_G).small().only_memory(),
    // A prefix, which assemblers also take on a line of its own.
    Lock = bare("lock", ONE, 0xF0, &[]),

    // Moves
    Zeroupper = vex("vzeroupper", NP_0F, 0x77, &[]).widths(16),
    Movaps = both("vmovaps", NP_0F, 0x28, V_W).lane(4),
    Movups = both("vmovups", NP_0F, 0x10, V_W).lane(4),
    Movupd = both("vmovupd", P66_0F, 0x10, V_W).lane(8).evex_w(),
    Movdqu8 = evex("vmovdqu8", F2_0F, 0x6F, V_W).lane(1),
    Movdqu16 = evex("vmovdqu16", F2_0F, 0x6F, V_W).lane(2).w(),
    MovupsStore = both("vmovups", NP_0F, 0x11, W_V).lane(4).only_memory(),
    MovupdStore = both("vmovupd", P66_0F, 0x11, W_V).lane(8).evex_w().only_memory(),
    Movdqu8Store = evex("vmovdqu8", F2_0F, 0x7F, W_V).lane(1).only_memory(),
    Movdqu16Store = evex("vmovdqu16", F2_0F, 0x7F, W_V).lane(2).w().only_memory(),
    MovssLoad = both("vmovss", F3_0F, 0x10, &[X, element(4)]).ss().only_memory(),
    MovsdLoad = both("vmovsd", F2_0F, 0x10, &[X, element(8)]).sd().only_memory(),
    MovssStore = both("vmovss", F3_0F, 0x11, &[element(4), X]).widths(16).only_memory(),
    MovsdStore = both("vmovsd", F2_0F, 0x11, &[element(8), X]).widths(16).evex_w().only_memory(),
    Movss = both("vmovss", F3_0F, 0x10, SS).ss().no_memory(),
    Movsd = both("vmovsd", F2_0F, 0x10, SD).sd().no_memory(),
    Movlps = both("vmovlps", NP_0F, 0x12, SD).widths(16).only_memory(),
    Movhps = both("vmovhps", NP_0F, 0x16, SD).widths(16).only_memory(),
    MovhpsStore = both("vmovhps", NP_0F, 0x17, &[element(8), X]).widths(16).only_memory(),
    Movq = both("vmovq", F3_0F, 0x7E, &[X, element(8)]).widths(16).evex_w(),
    MovdFromInt = both("vmovd", P66_0F, 0x6E, &[X, int(Rm, Element(4))]).widths(16),
    MovqFromInt = both("vmovq", P66_0F, 0x6E, &[X, int(Rm, Element(8))]).widths(16).w(),
    MovdToInt = both("vmovd", P66_0F, 0x7E, &[int(Rm, Element(4)), X]).widths(16),
    MovqToInt = both("vmovq", P66_0F, 0x7E, &[int(Rm, Element(8)), X]).widths(16).w(),
    Pextrb = both("vpextrb", P66_3A, 0x14, &[int(Rm, Element(1)), X]).widths(16).ib(),
    Pextrw = both("vpextrw", P66_0F, 0xC5, G_W).widths(16).ib().no_memory(),
    PextrwStore = both("vpextrw", P66_3A, 0x15, &[int(Rm, Element(2)), X]).widths(16).ib().only_memory(),
    Pextrd = both("vpextrd", P66_3A, 0x16, &[int(Rm, Element(4)), X]).widths(16).ib(),
    Pextrq = both("vpextrq", P66_3A, 0x16, &[int(Rm, Element(8)), X]).widths(16).ib().w(),
    Pinsrb = both("vpinsrb", P66_3A, 0x20, &[X, XH, int(Rm, Element(1))]).widths(16).ib(),
    Pinsrw = both("vpinsrw", P66_0F, 0xC4, &[X, XH, int(Rm, Element(2))]).widths(16).ib(),
    Pinsrd = both("vpinsrd", P66_3A, 0x22, &[X, XH, int(Rm, Element(4))]).widths(16).ib(),
    Pinsrq = both("vpinsrq", P66_3A, 0x22, &[X, XH, int(Rm, Element(8))]).widths(16).ib().w(),
    Maskmovps = vex("vmaskmovps", P66_38, 0x2C, V_H_W).only_memory(),
    Maskmovpd = vex("vmaskmovpd", P66_38, 0x2D, V_H_W).only_memory(),
    MaskmovpsStore = vex("vmaskmovps", P66_38, 0x2E, &[W, H, V]).only_memory(),
    MaskmovpdStore = vex("vmaskmovpd", P66_38, 0x2F, &[W, H, V]).only_memory(),
    Movmskps = vex("vmovmskps", NP_0F, 0x50, G_W).no_memory(),
    Movmskpd = vex("vmovmskpd", P66_0F, 0x50, G_W).no_memory(),
    Pmovmskb = vex("vpmovmskb", P66_0F, 0xD7, G_W).no_memory(),

    // Gathers and scatters. The width is that of the wider of the data and the indices.
    Gatherdps = vex("vgatherdps", P66_38, 0x92, &[V, element(4), H]).with(INDEXED),
    Gatherdpd = vex("vgatherdpd", P66_38, 0x92, &[V, element(8), H]).with(HALF_INDEXED).w(),
    Gatherqps = vex("vgatherqps", P66_38, 0x93, &[HALF_V, element(4), vector(Vvvv, Scaled(1))]).with(INDEXED),
    Gatherqpd = vex("vgatherqpd", P66_38, 0x93, &[V, element(8), H]).with(INDEXED).w(),
    GatherdpsMasked = evex("vgatherdps", P66_38, 0x92, &[V, element(4)]).with(INDEXED),
    GatherdpdMasked = evex("vgatherdpd", P66_38, 0x92, &[V, element(8)]).with(HALF_INDEXED).w(),
    GatherqpsMasked = evex("vgatherqps", P66_38, 0x93, &[HALF_V, element(4)]).with(INDEXED),
    GatherqpdMasked = evex("vgatherqpd", P66_38, 0x93, &[V, element(8)]).with(INDEXED).w(),
    Scatterdps = evex("vscatterdps", P66_38, 0xA2, &[element(4), V]).with(INDEXED),
    Scatterdpd = evex("vscatterdpd", P66_38, 0xA2, &[element(8), V]).with(HALF_INDEXED).w(),
    Scatterqps = evex("vscatterqps", P66_38, 0xA3, &[element(4), HALF_V]).with(INDEXED),
    Scatterqpd = evex("vscatterqpd", P66_38, 0xA3, &[element(8), V]).with(INDEXED).w(),

    // Floats
    Addps = both("vaddps", NP_0F, 0x58, V_H_W).d().commutes(),
    Addpd = both("vaddpd", P66_0F, 0x58, V_H_W).q().commutes(),
    Addss = both("vaddss", F3_0F, 0x58, SS).ss().commutes(),
    Addsd = both("vaddsd", F2_0F, 0x58, SD).sd().commutes(),
    Subps = both("vsubps", NP_0F, 0x5C, V_H_W).d(),
    Subpd = both("vsubpd", P66_0F, 0x5C, V_H_W).q(),
    Subss = both("vsubss", F3_0F, 0x5C, SS).ss(),
    Subsd = both("vsubsd", F2_0F, 0x5C, SD).sd(),
    Mulps = both("vmulps", NP_0F, 0x59, V_H_W).d().commutes(),
    Mulpd = both("vmulpd", P66_0F, 0x59, V_H_W).q().commutes(),
    Mulss = both("vmulss", F3_0F, 0x59, SS).ss().commutes(),
    Mulsd = both("vmulsd", F2_0F, 0x59, SD).sd().commutes(),
    Divps = both("vdivps", NP_0F, 0x5E, V_H_W).d(),
    Divpd = both("vdivpd", P66_0F, 0x5E, V_H_W).q(),
    Divss = both("vdivss", F3_0F, 0x5E, SS).ss(),
    Divsd = both("vdivsd", F2_0F, 0x5E, SD).sd(),
    Minps = both("vminps", NP_0F, 0x5D, V_H_W).d(),
    Minpd = both("vminpd", P66_0F, 0x5D, V_H_W).q(),
    Minss = both("vminss", F3_0F, 0x5D, SS).ss(),
    Minsd = both("vminsd", F2_0F, 0x5D, SD).sd(),
    Maxps = both("vmaxps", NP_0F, 0x5F, V_H_W).d(),
    Maxpd = both("vmaxpd", P66_0F, 0x5F, V_H_W).q(),
    Maxss = both("vmaxss", F3_0F, 0x5F, SS).ss(),
    Maxsd = both("vmaxsd", F2_0F, 0x5F, SD).sd(),
    Sqrtps = both("vsqrtps", NP_0F, 0x51, V_W).d(),
    Sqrtpd = both("vsqrtpd", P66_0F, 0x51, V_W).q(),
    Sqrtss = both("vsqrtss", F3_0F, 0x51, SS).ss(),
    Sqrtsd = both("vsqrtsd", F2_0F, 0x51, SD).sd(),
    Roundps = both("vroundps", P66_3A, 0x08, V_W).d().ib().evex_name("vrndscaleps"),
    Roundpd = both("vroundpd", P66_3A, 0x09, V_W).q().ib().evex_name("vrndscalepd"),
    Roundss = both("vroundss", P66_3A, 0x0A, SS).ss().ib().evex_name("vrndscaless"),
    Roundsd = both("vroundsd", P66_3A, 0x0B, SD).sd().ib().evex_name("vrndscalesd"),
    Cmpps = vex("vcmpps", NP_0F, 0xC2, V_H_W).ib(),
    Cmppd = vex("vcmppd", P66_0F, 0xC2, V_H_W).ib(),
    Cmpss = vex("vcmpss", F3_0F, 0xC2, SS).ib().widths(16),
    Cmpsd = vex("vcmpsd", F2_0F, 0xC2, SD).ib().widths(16),
    CmppsMask = evex("vcmpps", NP_0F, 0xC2, K_H_W).d().ib(),
    CmppdMask = evex("vcmppd", P66_0F, 0xC2, K_H_W).q().ib(),
    CmpssMask = evex("vcmpss", F3_0F, 0xC2, &[K, XH, element(4)]).ss().ib(),
    CmpsdMask = evex("vcmpsd", F2_0F, 0xC2, &[K, XH, element(8)]).sd().ib(),
    Andps = both("vandps", NP_0F, 0x54, V_H_W).d().commutes(),
    Andpd = both("vandpd", P66_0F, 0x54, V_H_W).q().commutes(),
    Andnps = both("vandnps", NP_0F, 0x55, V_H_W).d(),
    Andnpd = both("vandnpd", P66_0F, 0x55, V_H_W).q(),
    Orps = both("vorps", NP_0F, 0x56, V_H_W).d().commutes(),
    Orpd = both("vorpd", P66_0F, 0x56, V_H_W).q().commutes(),
    Xorps = both("vxorps", NP_0F, 0x57, V_H_W).d().commutes(),
    Xorpd = both("vxorpd", P66_0F, 0x57, V_H_W).q().commutes(),
    Addsubps = vex("vaddsubps", F2_0F, 0xD0, V_H_W),
    Addsubpd = vex("vaddsubpd", P66_0F, 0xD0, V_H_W),
    Haddps = vex("vhaddps", F2_0F, 0x7C, V_H_W),
    Haddpd = vex("vhaddpd", P66_0F, 0x7C, V_H_W),
    Hsubps = vex("vhsubps", F2_0F, 0x7D, V_H_W),
    Hsubpd = vex("vhsubpd", P66_0F, 0x7D, V_H_W),
    Rcpps = vex("vrcpps", NP_0F, 0x53, V_W),
    Rcpss = vex("vrcpss", F3_0F, 0x53, SS).widths(16),
    Rsqrtps = vex("vrsqrtps", NP_0F, 0x52, V_W),
    Rsqrtss = vex("vrsqrtss", F3_0F, 0x52, SS).widths(16),
    Rcp14ps = evex("vrcp14ps", P66_38, 0x4C, V_W).d(),
    Rcp14pd = evex("vrcp14pd", P66_38, 0x4C, V_W).q(),
    Rsqrt14ps = evex("vrsqrt14ps", P66_38, 0x4E, V_W).d(),
    Rsqrt14pd = evex("vrsqrt14pd", P66_38, 0x4E, V_W).q(),
    Dpps = vex("vdpps", P66_3A, 0x40, V_H_W).ib(),
    Dppd = vex("vdppd", P66_3A, 0x41, V_H_W).ib().widths(16),
    Ucomiss = both("vucomiss", NP_0F, 0x2E, &[X, element(4)]).widths(16),
    Ucomisd = both("vucomisd", P66_0F, 0x2E, &[X, element(8)]).widths(16).evex_w(),
    Ptest = vex("vptest", P66_38, 0x17, V_W),
    Testps = vex("vtestps", P66_38, 0x0E, V_W),
    Testpd = vex("vtestpd", P66_38, 0x0F, V_W),

    // Conversions. The width is that of the wider side.
    Cvtsi2ss = both("vcvtsi2ss", F3_0F, 0x2A, X_H_E).sized().with(Traits::SUFFIXED),
    Cvtsi2sd = both("vcvtsi2sd", F2_0F, 0x2A, X_H_E).sized().with(Traits::SUFFIXED),
    Cvtusi2ss = evex("vcvtusi2ss", F3_0F, 0x7B, X_H_E).sized().with(Traits::SUFFIXED),
    Cvtusi2sd = evex("vcvtusi2sd", F2_0F, 0x7B, X_H_E).sized().with(Traits::SUFFIXED),
    Cvtss2si = both("vcvtss2si", F3_0F, 0x2D, &[G, element(4)]).sized(),
    Cvtsd2si = both("vcvtsd2si", F2_0F, 0x2D, &[G, element(8)]).sized(),
    Cvttss2si = both("vcvttss2si", F3_0F, 0x2C, &[G, element(4)]).sized(),
    Cvttsd2si = both("vcvttsd2si", F2_0F, 0x2C, &[G, element(8)]).sized(),
    Cvttss2usi = evex("vcvttss2usi", F3_0F, 0x78, &[G, element(4)]).sized(),
    Cvttsd2usi = evex("vcvttsd2usi", F2_0F, 0x78, &[G, element(8)]).sized(),
    Cvtss2sd = both("vcvtss2sd", F3_0F, 0x5A, SS).widths(16),
    Cvtsd2ss = both("vcvtsd2ss", F2_0F, 0x5A, SD).widths(16).evex_w(),
    Cvtps2pd = both("vcvtps2pd", NP_0F, 0x5A, &[V, part(1)]).lane(8),
    Cvtpd2ps = both("vcvtpd2ps", P66_0F, 0x5A, &[HALF_V, W]).evex_w().with(Traits::NARROWS),
    Cvtdq2ps = both("vcvtdq2ps", NP_0F, 0x5B, V_W).d(),
    Cvtdq2pd = both("vcvtdq2pd", F3_0F, 0xE6, &[V, part(1)]).lane(8),
    Cvtqq2ps = evex("vcvtqq2ps", NP_0F, 0x5B, &[HALF_V, W]).evex_w().with(Traits::NARROWS),
    Cvtqq2pd = evex("vcvtqq2pd", F3_0F, 0xE6, V_W).q(),
    Cvtudq2ps = evex("vcvtudq2ps", F2_0F, 0x7A, V_W).d(),
    Cvtudq2pd = evex("vcvtudq2pd", F3_0F, 0x7A, &[V, part(1)]).lane(8),
    Cvtuqq2ps = evex("vcvtuqq2ps", F2_0F, 0x7A, &[HALF_V, W]).evex_w().with(Traits::NARROWS),
    Cvtuqq2pd = evex("vcvtuqq2pd", F3_0F, 0x7A, V_W).q(),
    Cvtps2dq = both("vcvtps2dq", P66_0F, 0x5B, V_W).d(),
    Cvtpd2dq = both("vcvtpd2dq", F2_0F, 0xE6, &[HALF_V, W]).evex_w().with(Traits::NARROWS),
    Cvttps2dq = both("vcvttps2dq", F3_0F, 0x5B, V_W).d(),
    Cvttps2qq = evex("vcvttps2qq", P66_0F, 0x7A, &[V, part(1)]).lane(8),
    Cvttpd2dq = both("vcvttpd2dq", P66_0F, 0xE6, &[HALF_V, W]).evex_w().with(Traits::NARROWS),
    Cvttpd2qq = evex("vcvttpd2qq", P66_0F, 0x7A, V_W).q(),
    Cvttps2udq = evex("vcvttps2udq", NP_0F, 0x78, V_W).d(),
    Cvttps2uqq = evex("vcvttps2uqq", P66_0F, 0x78, &[V, part(1)]).lane(8),
    Cvttpd2udq = evex("vcvttpd2udq", NP_0F, 0x78, &[HALF_V, W]).evex_w().with(Traits::NARROWS),
    Cvttpd2uqq = evex("vcvttpd2uqq", P66_0F, 0x78, V_W).q(),
    Cvtph2ps = both("vcvtph2ps", P66_38, 0x13, &[V, part(1)]).lane(4),
    Cvtps2ph = both("vcvtps2ph", P66_3A, 0x1D, &[part(1), V]).ib(),
    Pmovsxbw = both("vpmovsxbw", P66_38, 0x20, &[V, part(1)]).lane(2),
    Pmovsxbd = both("vpmovsxbd", P66_38, 0x21, &[V, part(2)]).lane(4),
    Pmovsxbq = both("vpmovsxbq", P66_38, 0x22, &[V, part(3)]).lane(8),
    Pmovsxwd = both("vpmovsxwd", P66_38, 0x23, &[V, part(1)]).lane(4),
    Pmovsxwq = both("vpmovsxwq", P66_38, 0x24, &[V, part(2)]).lane(8),
    Pmovsxdq = both("vpmovsxdq", P66_38, 0x25, &[V, part(1)]).lane(8),
    Pmovzxbw = both("vpmovzxbw", P66_38, 0x30, &[V, part(1)]).lane(2),
    Pmovzxbd = both("vpmovzxbd", P66_38, 0x31, &[V, part(2)]).lane(4),
    Pmovzxbq = both("vpmovzxbq", P66_38, 0x32, &[V, part(3)]).lane(8),
    Pmovzxwd = both("vpmovzxwd", P66_38, 0x33, &[V, part(1)]).lane(4),
    Pmovzxwq = both("vpmovzxwq", P66_38, 0x34, &[V, part(2)]).lane(8),
    Pmovzxdq = both("vpmovzxdq", P66_38, 0x35, &[V, part(1)]).lane(8),
    Pmovwb = evex("vpmovwb", F3_38, 0x30, &[part(1), V]),
    Pmovdb = evex("vpmovdb", F3_38, 0x31, &[part(2), V]),
    Pmovqb = evex("vpmovqb", F3_38, 0x32, &[part(3), V]),
    Pmovdw = evex("vpmovdw", F3_38, 0x33, &[part(1), V]),
    Pmovqw = evex("vpmovqw", F3_38, 0x34, &[part(2), V]),
    Pmovqd = evex("vpmovqd", F3_38, 0x35, &[part(1), V]),

    // Integer vectors
    Paddb = both("vpaddb", P66_0F, 0xFC, V_H_W).lane(1).commutes(),
    Paddw = both("vpaddw", P66_0F, 0xFD, V_H_W).lane(2).commutes(),
    Paddd = both("vpaddd", P66_0F, 0xFE, V_H_W).d().commutes(),
    Paddq = both("vpaddq", P66_0F, 0xD4, V_H_W).q().commutes(),
    Psubb = both("vpsubb", P66_0F, 0xF8, V_H_W).lane(1),
    Psubw = both("vpsubw", P66_0F, 0xF9, V_H_W).lane(2),
    Psubd = both("vpsubd", P66_0F, 0xFA, V_H_W).d(),
    Psubq = both("vpsubq", P66_0F, 0xFB, V_H_W).q(),
    Paddsb = both("vpaddsb", P66_0F, 0xEC, V_H_W).lane(1).commutes(),
    Paddsw = both("vpaddsw", P66_0F, 0xED, V_H_W).lane(2).commutes(),
    Paddusb = both("vpaddusb", P66_0F, 0xDC, V_H_W).lane(1).commutes(),
    Paddusw = both("vpaddusw", P66_0F, 0xDD, V_H_W).lane(2).commutes(),
    Psubsb = both("vpsubsb", P66_0F, 0xE8, V_H_W).lane(1),
    Psubsw = both("vpsubsw", P66_0F, 0xE9, V_H_W).lane(2),
    Psubusb = both("vpsubusb", P66_0F, 0xD8, V_H_W).lane(1),
    Psubusw = both("vpsubusw", P66_0F, 0xD9, V_H_W).lane(2),
    Pminsb = both("vpminsb", P66_38, 0x38, V_H_W).lane(1).commutes(),
    Pminsw = both("vpminsw", P66_0F, 0xEA, V_H_W).lane(2).commutes(),
    Pminsd = both("vpminsd", P66_38, 0x39, V_H_W).d().commutes(),
    Pminsq = evex("vpminsq", P66_38, 0x39, V_H_W).q().commutes(),
    Pmaxsb = both("vpmaxsb", P66_38, 0x3C, V_H_W).lane(1).commutes(),
    Pmaxsw = both("vpmaxsw", P66_0F, 0xEE, V_H_W).lane(2).commutes(),
    Pmaxsd = both("vpmaxsd", P66_38, 0x3D, V_H_W).d().commutes(),
    Pmaxsq = evex("vpmaxsq", P66_38, 0x3D, V_H_W).q().commutes(),
    Pminub = both("vpminub", P66_0F, 0xDA, V_H_W).lane(1).commutes(),
    Pminuw = both("vpminuw", P66_38, 0x3A, V_H_W).lane(2).commutes(),
    Pminud = both("vpminud", P66_38, 0x3B, V_H_W).d().commutes(),
    Pminuq = evex("vpminuq", P66_38, 0x3B, V_H_W).q().commutes(),
    Pmaxub = both("vpmaxub", P66_0F, 0xDE, V_H_W).lane(1).commutes(),
    Pmaxuw = both("vpmaxuw", P66_38, 0x3E, V_H_W).lane(2).commutes(),
    Pmaxud = both("vpmaxud", P66_38, 0x3F, V_H_W).d().commutes(),
    Pmaxuq = evex("vpmaxuq", P66_38, 0x3F, V_H_W).q().commutes(),
    Pavgb = both("vpavgb", P66_0F, 0xE0, V_H_W).lane(1).commutes(),
    Pavgw = both("vpavgw", P66_0F, 0xE3, V_H_W).lane(2).commutes(),
    Pmullw = both("vpmullw", P66_0F, 0xD5, V_H_W).lane(2).commutes(),
    Pmulld = both("vpmulld", P66_38, 0x40, V_H_W).d().commutes(),
    Pmullq = evex("vpmullq", P66_38, 0x40, V_H_W).q().commutes(),
    Pmulhw = both("vpmulhw", P66_0F, 0xE5, V_H_W).lane(2).commutes(),
    Pmulhuw = both("vpmulhuw", P66_0F, 0xE4, V_H_W).lane(2).commutes(),
    Pmulhrsw = both("vpmulhrsw", P66_38, 0x0B, V_H_W).lane(2).commutes(),
    Pabsb = both("vpabsb", P66_38, 0x1C, V_W).lane(1),
    Pabsw = both("vpabsw", P66_38, 0x1D, V_W).lane(2),
    Pabsd = both("vpabsd", P66_38, 0x1E, V_W).d(),
    Pabsq = evex("vpabsq", P66_38, 0x1F, V_W).q(),
    Pmuldq = both("vpmuldq", P66_38, 0x28, V_H_W).q().commutes(),
    Pmuludq = both("vpmuludq", P66_0F, 0xF4, V_H_W).q().commutes(),
    Pmaddwd = both("vpmaddwd", P66_0F, 0xF5, V_H_W).lane(4).commutes(),
    Pmaddubsw = both("vpmaddubsw", P66_38, 0x04, V_H_W).lane(2),
    Pdpbusd = evex("vpdpbusd", P66_38, 0x50, V_H_W).d().tied(),
    Pdpwssd = evex("vpdpwssd", P66_38, 0x52, V_H_W).d().tied(),
    Pdpbusds = evex("vpdpbusds", P66_38, 0x51, V_H_W).d().tied(),
    Pdpwssds = evex("vpdpwssds", P66_38, 0x53, V_H_W).d().tied(),
    PdpbusdVex = vex("{vex} vpdpbusd", P66_38, 0x50, V_H_W).tied(),
    PdpbusdsVex = vex("{vex} vpdpbusds", P66_38, 0x51, V_H_W).tied(),
    PdpwssdVex = vex("{vex} vpdpwssd", P66_38, 0x52, V_H_W).tied(),
    PdpwssdsVex = vex("{vex} vpdpwssds", P66_38, 0x53, V_H_W).tied(),
    Dpbf16ps = evex("vdpbf16ps", F3_38, 0x52, V_H_W).d().tied(),
    Pclmulqdq = vex("vpclmulqdq", P66_3A, 0x44, V_H_W).ib(),
    PclmulqdqWide = evex("vpclmulqdq", P66_3A, 0x44, V_H_W).ib().widths(64),
    Psadbw = both("vpsadbw", P66_0F, 0xF6, V_H_W).commutes(),
    Mpsadbw = vex("vmpsadbw", P66_3A, 0x42, V_H_W).ib(),
    Phminposuw = vex("vphminposuw", P66_38, 0x41, V_W).widths(16),
    Phaddw = vex("vphaddw", P66_38, 0x01, V_H_W),
    Phaddd = vex("vphaddd", P66_38, 0x02, V_H_W),
    Phaddsw = vex("vphaddsw", P66_38, 0x03, V_H_W),
    Phsubw = vex("vphsubw", P66_38, 0x05, V_H_W),
    Phsubd = vex("vphsubd", P66_38, 0x06, V_H_W),
    Phsubsw = vex("vphsubsw", P66_38, 0x07, V_H_W),
    Psignb = vex("vpsignb", P66_38, 0x08, V_H_W),
    Psignw = vex("vpsignw", P66_38, 0x09, V_H_W),
    Psignd = vex("vpsignd", P66_38, 0x0A, V_H_W),
    Pandd = both("vpand", P66_0F, 0xDB, V_H_W).d().commutes().evex_name("vpandd"),
    Pandq = both("vpand", P66_0F, 0xDB, V_H_W).q().commutes().evex_name("vpandq"),
    Pandnd = both("vpandn", P66_0F, 0xDF, V_H_W).d().evex_name("vpandnd"),
    Pandnq = both("vpandn", P66_0F, 0xDF, V_H_W).q().evex_name("vpandnq"),
    Pord = both("vpor", P66_0F, 0xEB, V_H_W).d().commutes().evex_name("vpord"),
    Porq = both("vpor", P66_0F, 0xEB, V_H_W).q().commutes().evex_name("vporq"),
    Pxord = both("vpxor", P66_0F, 0xEF, V_H_W).d().commutes().evex_name("vpxord"),
    Pxorq = both("vpxor", P66_0F, 0xEF, V_H_W).q().commutes().evex_name("vpxorq"),
    Pternlogd = evex("vpternlogd", P66_3A, 0x25, V_H_W).d().ib().tied(),
    Pternlogq = evex("vpternlogq", P66_3A, 0x25, V_H_W).q().ib().tied(),
    Plzcntd = evex("vplzcntd", P66_38, 0x44, V_W).d(),
    Plzcntq = evex("vplzcntq", P66_38, 0x44, V_W).q(),
    Popcntb = evex("vpopcntb", P66_38, 0x54, V_W).lane(1),
    Popcntw = evex("vpopcntw", P66_38, 0x54, V_W).lane(2).w(),
    Popcntd = evex("vpopcntd", P66_38, 0x55, V_W).d(),
    Popcntq = evex("vpopcntq", P66_38, 0x55, V_W).q(),
    PsllwImm = both("vpsllw", P66_0F, 0x71, H_W).lane(2).digit(6).ib().no_memory(),
    Psllw = both("vpsllw", P66_0F, 0xF1, &[V, H, block(16)]).lane(2),
    Psllvw = evex("vpsllvw", P66_38, 0x12, V_H_W).lane(2).w(),
    PslldImm = both("vpslld", P66_0F, 0x72, H_W).lane(4).digit(6).ib().no_memory(),
    Pslld = both("vpslld", P66_0F, 0xF2, &[V, H, block(16)]).lane(4),
    Psllvd = both("vpsllvd", P66_38, 0x47, V_H_W).d(),
    PsllqImm = both("vpsllq", P66_0F, 0x73, H_W).lane(8).evex_w().digit(6).ib().no_memory(),
    Psllq = both("vpsllq", P66_0F, 0xF3, &[V, H, block(16)]).lane(8).evex_w(),
    Psllvq = both("vpsllvq", P66_38, 0x47, V_H_W).q().w(),
    PsrlwImm = both("vpsrlw", P66_0F, 0x71, H_W).lane(2).digit(2).ib().no_memory(),
    Psrlw = both("vpsrlw", P66_0F, 0xD1, &[V, H, block(16)]).lane(2),
    Psrlvw = evex("vpsrlvw", P66_38, 0x10, V_H_W).lane(2).w(),
    PsrldImm = both("vpsrld", P66_0F, 0x72, H_W).lane(4).digit(2).ib().no_memory(),
    Psrld = both("vpsrld", P66_0F, 0xD2, &[V, H, block(16)]).lane(4),
    Psrlvd = both("vpsrlvd", P66_38, 0x45, V_H_W).d(),
    PsrlqImm = both("vpsrlq", P66_0F, 0x73, H_W).lane(8).evex_w().digit(2).ib().no_memory(),
    Psrlq = both("vpsrlq", P66_0F, 0xD3, &[V, H, block(16)]).lane(8).evex_w(),
    Psrlvq = both("vpsrlvq", P66_38, 0x45, V_H_W).q().w(),
    PsrawImm = both("vpsraw", P66_0F, 0x71, H_W).lane(2).digit(4).ib().no_memory(),
    Psraw = both("vpsraw", P66_0F, 0xE1, &[V, H, block(16)]).lane(2),
    Psravw = evex("vpsravw", P66_38, 0x11, V_H_W).lane(2).w(),
    PsradImm = both("vpsrad", P66_0F, 0x72, H_W).lane(4).digit(4).ib().no_memory(),
    Psrad = both("vpsrad", P66_0F, 0xE2, &[V, H, block(16)]).lane(4),
    Psravd = both("vpsravd", P66_38, 0x46, V_H_W).d(),
    PsraqImm = evex("vpsraq", P66_0F, 0x72, H_W).lane(8).evex_w().digit(4).ib().no_memory(),
    Psraq = evex("vpsraq", P66_0F, 0xE2, &[V, H, block(16)]).lane(8).evex_w(),
    Psravq = evex("vpsravq", P66_38, 0x46, V_H_W).q().w(),
    ProldImm = evex("vprold", P66_0F, 0x72, H_W).d().digit(1).ib(),
    Prolvd = evex("vprolvd", P66_38, 0x15, V_H_W).d(),
    ProlqImm = evex("vprolq", P66_0F, 0x72, H_W).q().digit(1).ib(),
    Prolvq = evex("vprolvq", P66_38, 0x15, V_H_W).q(),
    Pcmpeqb = vex("vpcmpeqb", P66_0F, 0x74, V_H_W).commutes(),
    Pcmpeqw = vex("vpcmpeqw", P66_0F, 0x75, V_H_W).commutes(),
    Pcmpeqd = vex("vpcmpeqd", P66_0F, 0x76, V_H_W).commutes(),
    Pcmpeqq = vex("vpcmpeqq", P66_38, 0x29, V_H_W).commutes(),
    Pcmpgtb = vex("vpcmpgtb", P66_0F, 0x64, V_H_W),
    Pcmpgtw = vex("vpcmpgtw", P66_0F, 0x65, V_H_W),
    Pcmpgtd = vex("vpcmpgtd", P66_0F, 0x66, V_H_W),
    Pcmpgtq = vex("vpcmpgtq", P66_38, 0x37, V_H_W),

    // Mask registers
    Pcmpb = evex("vpcmpb", P66_3A, 0x3F, K_H_W).lane(1).ib(),
    Pcmpw = evex("vpcmpw", P66_3A, 0x3F, K_H_W).lane(2).w().ib(),
    Pcmpd = evex("vpcmpd", P66_3A, 0x1F, K_H_W).d().ib(),
    Pcmpq = evex("vpcmpq", P66_3A, 0x1F, K_H_W).q().ib(),
    Pcmpub = evex("vpcmpub", P66_3A, 0x3E, K_H_W).lane(1).ib(),
    Pcmpuw = evex("vpcmpuw", P66_3A, 0x3E, K_H_W).lane(2).w().ib(),
    Pcmpud = evex("vpcmpud", P66_3A, 0x1E, K_H_W).d().ib(),
    Pcmpuq = evex("vpcmpuq", P66_3A, 0x1E, K_H_W).q().ib(),
    Ptestmb = evex("vptestmb", P66_38, 0x26, K_H_W).lane(1).commutes(),
    Ptestmw = evex("vptestmw", P66_38, 0x26, K_H_W).lane(2).w().commutes(),
    Ptestmd = evex("vptestmd", P66_38, 0x27, K_H_W).d().commutes(),
    Ptestmq = evex("vptestmq", P66_38, 0x27, K_H_W).q().commutes(),
    Ptestnmb = evex("vptestnmb", F3_38, 0x26, K_H_W).lane(1).commutes(),
    Ptestnmw = evex("vptestnmw", F3_38, 0x26, K_H_W).lane(2).w().commutes(),
    Ptestnmd = evex("vptestnmd", F3_38, 0x27, K_H_W).d().commutes(),
    Ptestnmq = evex("vptestnmq", F3_38, 0x27, K_H_W).q().commutes(),
    Pmovm2b = evex("vpmovm2b", F3_38, 0x28, &[V, mask(Rm, 8)]).no_memory(),
    Pmovm2w = evex("vpmovm2w", F3_38, 0x28, &[V, mask(Rm, 8)]).w().no_memory(),
    Pmovm2d = evex("vpmovm2d", F3_38, 0x38, &[V, mask(Rm, 8)]).no_memory(),
    Pmovm2q = evex("vpmovm2q", F3_38, 0x38, &[V, mask(Rm, 8)]).w().no_memory(),
    Pmovb2m = evex("vpmovb2m", F3_38, 0x29, &[K, W]).no_memory(),
    Pmovw2m = evex("vpmovw2m", F3_38, 0x29, &[K, W]).w().no_memory(),
    Pmovd2m = evex("vpmovd2m", F3_38, 0x39, &[K, W]).no_memory(),
    Pmovq2m = evex("vpmovq2m", F3_38, 0x39, &[K, W]).w().no_memory(),
    Pblendmb = evex("vpblendmb", P66_38, 0x66, V_H_W).lane(1),
    Pblendmw = evex("vpblendmw", P66_38, 0x66, V_H_W).lane(2).w(),
    Pblendmd = evex("vpblendmd", P66_38, 0x64, V_H_W).d(),
    Pblendmq = evex("vpblendmq", P66_38, 0x64, V_H_W).q(),
    Kandq = vex("kandq", NP_0F, 0x41, K_K_K).w().widths(32).no_memory(),
    Kandnq = vex("kandnq", NP_0F, 0x42, K_K_K).w().widths(32).no_memory(),
    Korq = vex("korq", NP_0F, 0x45, K_K_K).w().widths(32).no_memory(),
    Kxnorq = vex("kxnorq", NP_0F, 0x46, K_K_K).w().widths(32).no_memory(),
    Kxorq = vex("kxorq", NP_0F, 0x47, K_K_K).w().widths(32).no_memory(),
    Knotq = vex("knotq", NP_0F, 0x44, K_K).w().widths(16).no_memory(),
    Kshiftlq = vex("kshiftlq", P66_3A, 0x33, K_K).w().widths(16).no_memory().ib(),
    Kshiftrq = vex("kshiftrq", P66_3A, 0x31, K_K).w().widths(16).no_memory().ib(),
    Kunpckbw = vex("kunpckbw", P66_0F, 0x4B, K_K_K).widths(32).no_memory(),
    Kunpckwd = vex("kunpckwd", NP_0F, 0x4B, K_K_K).widths(32).no_memory(),
    Kunpckdq = vex("kunpckdq", NP_0F, 0x4B, K_K_K).w().widths(32).no_memory(),
    Kortestb = vex("kortestb", P66_0F, 0x98, K_K).widths(16).no_memory(),
    Kortestw = vex("kortestw", NP_0F, 0x98, K_K).widths(16).no_memory(),
    Kortestd = vex("kortestd", P66_0F, 0x98, K_K).w().widths(16).no_memory(),
    Kortestq = vex("kortestq", NP_0F, 0x98, K_K).w().widths(16).no_memory(),
    Kmovq = vex("kmovq", NP_0F, 0x90, K_K).w().widths(16),
    KmovqStore = vex("kmovq", NP_0F, 0x91, &[mask(Rm, 8), K]).w().widths(16).only_memory(),
    KmovdFromInt = vex("kmovd", F2_0F, 0x92, &[K, int(Rm, Fixed(4))]).widths(16).no_memory(),
    KmovqFromInt = vex("kmovq", F2_0F, 0x92, &[K, int(Rm, Fixed(8))]).w().widths(16).no_memory(),
    KmovbToInt = vex("kmovb", P66_0F, 0x93, G_K).widths(16).no_memory(),
    KmovwToInt = vex("kmovw", NP_0F, 0x93, G_K).widths(16).no_memory(),
    KmovdToInt = vex("kmovd", F2_0F, 0x93, G_K).widths(16).no_memory(),
    KmovqToInt = vex("kmovq", F2_0F, 0x93, &[int(Reg, Fixed(8)), mask(Rm, 8)]).w().widths(16).no_memory(),

    // Shuffles within 16-byte blocks
    Punpcklbw = both("vpunpcklbw", P66_0F, 0x60, V_H_W).lane(1),
    Punpcklwd = both("vpunpcklwd", P66_0F, 0x61, V_H_W).lane(2),
    Punpckldq = both("vpunpckldq", P66_0F, 0x62, V_H_W).d(),
    Punpcklqdq = both("vpunpcklqdq", P66_0F, 0x6C, V_H_W).q(),
    Unpcklps = both("vunpcklps", NP_0F, 0x14, V_H_W).d(),
    Unpcklpd = both("vunpcklpd", P66_0F, 0x14, V_H_W).q(),
    Punpckhbw = both("vpunpckhbw", P66_0F, 0x68, V_H_W).lane(1),
    Punpckhwd = both("vpunpckhwd", P66_0F, 0x69, V_H_W).lane(2),
    Punpckhdq = both("vpunpckhdq", P66_0F, 0x6A, V_H_W).d(),
    Punpckhqdq = both("vpunpckhqdq", P66_0F, 0x6D, V_H_W).q(),
    Unpckhps = both("vunpckhps", NP_0F, 0x15, V_H_W).d(),
    Unpckhpd = both("vunpckhpd", P66_0F, 0x15, V_H_W).q(),
    Shufps = both("vshufps", NP_0F, 0xC6, V_H_W).d().ib(),
    Shufpd = both("vshufpd", P66_0F, 0xC6, V_H_W).q().ib(),
    Pshufb = both("vpshufb", P66_38, 0x00, V_H_W).lane(1),
    Pshufd = both("vpshufd", P66_0F, 0x70, V_W).d().ib(),
    Pshuflw = both("vpshuflw", F2_0F, 0x70, V_W).lane(2).ib(),
    Pshufhw = both("vpshufhw", F3_0F, 0x70, V_W).lane(2).ib(),
    PermilpsImm = both("vpermilps", P66_3A, 0x04, V_W).d().ib(),
    PermilpdImm = both("vpermilpd", P66_3A, 0x05, V_W).q().ib(),
    Permilps = both("vpermilps", P66_38, 0x0C, V_H_W).d(),
    Permilpd = both("vpermilpd", P66_38, 0x0D, V_H_W).q(),
    Movsldup = both("vmovsldup", F3_0F, 0x12, V_W).lane(4),
    Movshdup = both("vmovshdup", F3_0F, 0x16, V_W).lane(4),
    Movddup = both("vmovddup", F2_0F, 0x12, &[V, vector(Rm, Duplicated)]).lane(8).evex_w(),
    Palignr = both("vpalignr", P66_3A, 0x0F, V_H_W).lane(1).ib(),
    Pslldq = both("vpslldq", P66_0F, 0x73, H_W).digit(7).ib().no_memory(),
    Psrldq = both("vpsrldq", P66_0F, 0x73, H_W).digit(3).ib().no_memory(),
    Insertps = both("vinsertps", P66_3A, 0x21, SS).widths(16).ib(),
    Blendps = vex("vblendps", P66_3A, 0x0C, V_H_W).ib(),
    Pblendd = vex("vpblendd", P66_3A, 0x02, V_H_W).ib(),
    Pblendw = vex("vpblendw", P66_3A, 0x0E, V_H_W).ib(),
    Blendvps = vex("vblendvps", P66_3A, 0x4A, V_H_W_L),
    Blendvpd = vex("vblendvpd", P66_3A, 0x4B, V_H_W_L),
    Pblendvb = vex("vpblendvb", P66_3A, 0x4C, V_H_W_L),
    Packsswb = both("vpacksswb", P66_0F, 0x63, V_H_W).lane(1),
    Packuswb = both("vpackuswb", P66_0F, 0x67, V_H_W).lane(1),
    Packssdw = both("vpackssdw", P66_0F, 0x6B, V_H_W).lane(2),
    Packusdw = both("vpackusdw", P66_38, 0x2B, V_H_W).lane(2),

    // Shuffles across blocks
    Pbroadcastb = both("vpbroadcastb", P66_38, 0x78, &[V, element(1)]).lane(1),
    Pbroadcastw = both("vpbroadcastw", P66_38, 0x79, &[V, element(2)]).lane(2),
    Broadcastss = both("vbroadcastss", P66_38, 0x18, &[V, element(4)]).lane(4),
    Broadcastsd = both("vbroadcastsd", P66_38, 0x19, &[V, element(8)]).lane(8).evex_w().widths(WIDE),
    Broadcast128 = both("vbroadcastf128", P66_38, 0x1A, &[V, block(16)]).widths(WIDE).only_memory()
        .evex_name("vbroadcastf32x4"),
    Broadcast256 = evex("vbroadcastf64x4", P66_38, 0x1B, &[V, block(32)]).w().widths(64).only_memory(),
    PbroadcastbInt = evex("vpbroadcastb", P66_38, 0x7A, &[V, int(Rm, Fixed(4))]).lane(1).no_memory(),
    PbroadcastwInt = evex("vpbroadcastw", P66_38, 0x7B, &[V, int(Rm, Fixed(4))]).lane(2).no_memory(),
    PbroadcastdInt = evex("vpbroadcastd", P66_38, 0x7C, &[V, int(Rm, Fixed(4))]).lane(4).no_memory(),
    PbroadcastqInt = evex("vpbroadcastq", P66_38, 0x7C, &[V, int(Rm, Fixed(8))]).lane(8).w().no_memory(),
    Extract128 = both("vextractf128", P66_3A, 0x19, &[block(16), V]).ib().widths(WIDE).evex_name("vextractf32x4"),
    Extract256 = evex("vextractf64x4", P66_3A, 0x1B, &[block(32), V]).ib().w().widths(64),
    Insert128 = both("vinsertf128", P66_3A, 0x18, &[V, H, block(16)]).ib().widths(WIDE).evex_name("vinsertf32x4"),
    Insert256 = evex("vinsertf64x4", P66_3A, 0x1A, &[V, H, block(32)]).ib().w().widths(64),
    Perm2f128 = vex("vperm2f128", P66_3A, 0x06, V_H_W).ib().widths(32),
    Shuff64x2 = evex("vshuff64x2", P66_3A, 0x23, V_H_W).q().ib().widths(WIDE),
    Alignd = evex("valignd", P66_3A, 0x03, V_H_W).d().ib(),
    PermpdImm = both("vpermpd", P66_3A, 0x01, V_W).q().w().ib().widths(WIDE),
    Permb = evex("vpermb", P66_38, 0x8D, V_H_W).lane(1),
    Permw = evex("vpermw", P66_38, 0x8D, V_H_W).lane(2).w(),
    Permps = both("vpermps", P66_38, 0x16, V_H_W).d().widths(WIDE),
    Permpd = evex("vpermpd", P66_38, 0x16, V_H_W).q().widths(WIDE),
    Pcompressb = evex("vpcompressb", P66_38, 0x63, W_V).lane(1).no_memory(),
    Pcompressw = evex("vpcompressw", P66_38, 0x63, W_V).lane(2).w().no_memory(),
    Pcompressd = evex("vpcompressd", P66_38, 0x8B, W_V).lane(4).no_memory(),
    Pcompressq = evex("vpcompressq", P66_38, 0x8B, W_V).lane(8).w().no_memory(),
    Pexpandb = evex("vpexpandb", P66_38, 0x62, V_W).lane(1).no_memory(),
    Pexpandw = evex("vpexpandw", P66_38, 0x62, V_W).lane(2).w().no_memory(),
    Pexpandd = evex("vpexpandd", P66_38, 0x89, V_W).lane(4).no_memory(),
    Pexpandq = evex("vpexpandq", P66_38, 0x89, V_W).lane(8).w().no_memory(),
    Permt2b = evex("vpermt2b", P66_38, 0x7D, V_H_W).lane(1).tied(),
    Permt2w = evex("vpermt2w", P66_38, 0x7D, V_H_W).lane(2).w().tied(),
    Permt2ps = evex("vpermt2ps", P66_38, 0x7F, V_H_W).d().tied(),
    Permt2pd = evex("vpermt2pd", P66_38, 0x7F, V_H_W).q().tied(),
    // In the order of the four above, since the emitter swaps the two forms by their distance.
    Permi2b = evex("vpermi2b", P66_38, 0x75, V_H_W).lane(1).tied(),
    Permi2w = evex("vpermi2w", P66_38, 0x75, V_H_W).lane(2).w().tied(),
    Permi2ps = evex("vpermi2ps", P66_38, 0x77, V_H_W).d().tied(),
    Permi2pd = evex("vpermi2pd", P66_38, 0x77, V_H_W).q().tied(),

    // Fused multiply-adds, in their 132 forms
    Fmaddps = fused("vfmadd132ps", 0x98, false, false),
    Fmaddpd = fused("vfmadd132pd", 0x98, false, true),
    Fmaddss = fused("vfmadd132ss", 0x99, true, false),
    Fmaddsd = fused("vfmadd132sd", 0x99, true, true),
    Fmsubps = fused("vfmsub132ps", 0x9A, false, false),
    Fmsubpd = fused("vfmsub132pd", 0x9A, false, true),
    Fmsubss = fused("vfmsub132ss", 0x9B, true, false),
    Fmsubsd = fused("vfmsub132sd", 0x9B, true, true),
    Fnmaddps = fused("vfnmadd132ps", 0x9C, false, false),
    Fnmaddpd = fused("vfnmadd132pd", 0x9C, false, true),
    Fnmaddss = fused("vfnmadd132ss", 0x9D, true, false),
    Fnmaddsd = fused("vfnmadd132sd", 0x9D, true, true),
    Fnmsubps = fused("vfnmsub132ps", 0x9E, false, false),
    Fnmsubpd = fused("vfnmsub132pd", 0x9E, false, true),
    Fnmsubss = fused("vfnmsub132ss", 0x9F, true, false),
    Fnmsubsd = fused("vfnmsub132sd", 0x9F, true, true),
    Fmaddsubps = fused("vfmaddsub132ps", 0x96, false, false),
    Fmaddsubpd = fused("vfmaddsub132pd", 0x96, false, true),
    Fmsubaddps = fused("vfmsubadd132ps", 0x97, false, false),
    Fmsubaddpd = fused("vfmsubadd132pd", 0x97, false, true),
}
