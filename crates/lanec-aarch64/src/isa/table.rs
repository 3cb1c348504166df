//! The instruction table: a name, the mnemonic, the fixed bits, the form and the sizes that exist.

use super::form::*;

pub struct Row {
    pub code: Code,
    pub mnemonic: &'static str,
    pub bits: u32,
    pub form: &'static Form,
    /// Bit `2 * size + q` is set for each that exists.
    pub shapes: u16,
}

const EIGHT_BYTES: u16 = 1;
const SIXTEEN_BYTES: u16 = 1 << 1;
const W: u16 = 1 << 4;
const FOUR_WORDS: u16 = 1 << 5;
const X: u16 = 1 << 6;
const D: u16 = 1 << 7;
const Q: u16 = 1 << 8;
const B: u16 = EIGHT_BYTES | SIXTEEN_BYTES;
const H: u16 = B << 2;
const S: u16 = W | FOUR_WORDS;
const BH: u16 = B | H;
const HS: u16 = H | S;
const SD: u16 = S | D;
const BHS: u16 = BH | S;
const BHSD: u16 = BHS | D;
const WX: u16 = W | X;
const TWO_LANES: u16 = W | D;
const LOW_BHS: u16 = EIGHT_BYTES | EIGHT_BYTES << 2 | W;
const SCALARS: u16 = LOW_BHS | X;

macro_rules! table {
    ($($code:ident $mnemonic:literal $bits:literal $form:ident $shapes:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Code { $($code,)* }

        static ROWS: &[Row] = &[
            $(Row { code: Code::$code, mnemonic: $mnemonic, bits: $bits, form: &$form, shapes: $shapes },)*
        ];
    };
}

impl Code {
    pub fn row(self) -> &'static Row {
        &ROWS[self as usize]
    }

    /// In the order of the codes' numbers.
    pub fn rows() -> &'static [Row] {
        ROWS
    }
}

table! {
    // Integers
    AddImm "add" 0x1100_0000 ADD_IMMEDIATE WX;
    SubImm "sub" 0x5100_0000 ADD_IMMEDIATE WX;
    AddExtended "add" 0x0b20_0000 ADD_EXTENDED WX;
    SubExtended "sub" 0x4b20_0000 ADD_EXTENDED WX;
    AddSymbol "add" 0x1100_0000 ADD_SYMBOL X;
    CmpImm "cmp" 0x7100_001f COMPARE_IMMEDIATE WX;
    CmnImm "cmn" 0x3100_001f COMPARE_IMMEDIATE WX;
    AddGpr "add" 0x0b00_0000 SHIFTED WX;
    SubGpr "sub" 0x4b00_0000 SHIFTED WX;
    Adds "adds" 0x2b00_0000 GPR3 WX;
    Subs "subs" 0x6b00_0000 GPR3 WX;
    Adcs "adcs" 0x3a00_0000 GPR3 WX;
    Sbcs "sbcs" 0x7a00_0000 GPR3 WX;
    AndGpr "and" 0x0a00_0000 SHIFTED WX;
    BicGpr "bic" 0x0a20_0000 SHIFTED WX;
    OrrGpr "orr" 0x2a00_0000 SHIFTED WX;
    OrnGpr "orn" 0x2a20_0000 SHIFTED WX;
    EorGpr "eor" 0x4a00_0000 SHIFTED WX;
    Cmp "cmp" 0x6b00_001f COMPARE WX;
    CmpExtended "cmp" 0x6b20_001f COMPARE_EXTENDED WX;
    Tst "tst" 0x6a00_001f COMPARE WX;
    NegGpr "neg" 0x4b00_03e0 NEGATE WX;
    MvnGpr "mvn" 0x2a20_03e0 NEGATE WX;
    MovGpr "mov" 0x2a00_03e0 MOVE WX;
    AndImm "and" 0x1200_0000 LOGICAL WX;
    OrrImm "orr" 0x3200_0000 LOGICAL WX;
    EorImm "eor" 0x5200_0000 LOGICAL WX;
    TstImm "tst" 0x7200_001f TEST WX;
    Movn "movn" 0x1280_0000 MOVE_HALFWORD WX;
    Movz "movz" 0x5280_0000 MOVE_HALFWORD WX;
    Movk "movk" 0x7280_0000 MOVE_HALFWORD WX;
    LslImm "lsl" 0x5300_0000 SHIFT_LEFT WX;
    LsrImm "lsr" 0x5300_0000 SHIFT_RIGHT WX;
    AsrImm "asr" 0x1300_0000 SHIFT_RIGHT WX;
    Ubfx "ubfx" 0x5300_0000 BITS_FROM WX;
    Sbfx "sbfx" 0x1300_0000 BITS_FROM WX;
    Ubfiz "ubfiz" 0x5300_0000 BITS_TO WX;
    Sbfiz "sbfiz" 0x1300_0000 BITS_TO WX;
    ExtrW "extr" 0x1380_0000 FUNNEL W;
    ExtrX "extr" 0x1380_0000 LONG_FUNNEL X;
    RbitGpr "rbit" 0x5ac0_0000 GPR2 WX;
    ClzGpr "clz" 0x5ac0_1000 GPR2 WX;
    RevW "rev" 0x5ac0_0800 GPR2 W;
    RevX "rev" 0x5ac0_0c00 GPR2 X;
    Udiv "udiv" 0x1ac0_0800 GPR3 WX;
    Sdiv "sdiv" 0x1ac0_0c00 GPR3 WX;
    Lsl "lsl" 0x1ac0_2000 GPR3 WX;
    Lsr "lsr" 0x1ac0_2400 GPR3 WX;
    Asr "asr" 0x1ac0_2800 GPR3 WX;
    Ror "ror" 0x1ac0_2c00 GPR3 WX;
    MulGpr "mul" 0x1b00_7c00 GPR3 WX;
    Smulh "smulh" 0x1b40_7c00 GPR3 X;
    Umulh "umulh" 0x1bc0_7c00 GPR3 X;
    Madd "madd" 0x1b00_0000 GPR4 WX;
    Msub "msub" 0x1b00_8000 GPR4 WX;
    Smaddl "smaddl" 0x1b20_0000 GPR_LONG X;
    Umaddl "umaddl" 0x1ba0_0000 GPR_LONG X;
    Crc32b "crc32b" 0x1ac0_4000 CHECKSUM W;
    Crc32h "crc32h" 0x1ac0_4400 CHECKSUM W;
    Crc32w "crc32w" 0x1ac0_4800 CHECKSUM W;
    Crc32x "crc32x" 0x9ac0_4c00 CHECKSUM X;
    Crc32cb "crc32cb" 0x1ac0_5000 CHECKSUM W;
    Crc32ch "crc32ch" 0x1ac0_5400 CHECKSUM W;
    Crc32cw "crc32cw" 0x1ac0_5800 CHECKSUM W;
    Crc32cx "crc32cx" 0x9ac0_5c00 CHECKSUM X;
    Csel "csel" 0x1a80_0000 CHOOSE WX;
    Csinc "csinc" 0x1a80_0400 CHOOSE WX;
    Csinv "csinv" 0x5a80_0000 CHOOSE WX;
    Csneg "csneg" 0x5a80_0400 CHOOSE WX;
    Cset "cset" 0x1a9f_07e0 SET WX;
    Csetm "csetm" 0x5a9f_03e0 SET WX;
    Ccmp "ccmp" 0x7a40_0000 CHAIN WX;
    CcmpImm "ccmp" 0x7a40_0800 CHAIN_IMMEDIATE WX;

    // Control
    Nop "nop" 0xd503_201f BARE X;
    Ret "ret" 0xd65f_03c0 BARE X;
    Brk "brk" 0xd420_0000 BREAK X;
    B "b" 0x1400_0000 JUMP X;
    Bl "bl" 0x9400_0000 JUMP X;
    Blr "blr" 0xd63f_0000 JUMP_REGISTER X;
    BCond "b." 0x5400_0000 JUMP_IF X;
    Cbz "cbz" 0x3400_0000 JUMP_IF_ZERO WX;
    Cbnz "cbnz" 0x3500_0000 JUMP_IF_ZERO WX;
    Tbz "tbz" 0x3600_0000 JUMP_IF_BIT WX;
    Tbnz "tbnz" 0x3700_0000 JUMP_IF_BIT WX;
    Adrp "adrp" 0x9000_0000 PAGE X;

    // Memory
    Ldr "ldr" 0x3840_0000 LOAD SCALARS;
    Ldrs "ldrs" 0x3880_0000 LOAD_SIGNED LOW_BHS;
    Str "str" 0x3800_0000 STORE SCALARS;
    LdrVector "ldr" 0x3c40_0000 LOAD_VECTOR SCALARS | Q;
    StrVector "str" 0x3c00_0000 STORE_VECTOR SCALARS | Q;
    Ldar "ldar" 0x08df_fc00 LOAD_ORDERED SCALARS;
    Stlr "stlr" 0x089f_fc00 STORE_ORDERED SCALARS;
    Ldaxr "ldaxr" 0x085f_fc00 LOAD_ORDERED SCALARS;
    Stlxr "stlxr" 0x0800_fc00 STORE_EXCLUSIVE SCALARS;
    Dmb "dmb" 0xd503_30bf BARRIER X;
    Isb "isb" 0xd503_30df BARRIER X;
    NumberedHint "hint" 0xd503_201f NUMBERED_HINT X;
    Prfm "prfm" 0x3880_0000 PREFETCH X;
    Ldp "ldp" 0x2840_0000 LOAD_PAIR WX;
    Stp "stp" 0x2800_0000 STORE_PAIR WX;
    LdpVector "ldp" 0x2c40_0000 LOAD_VECTOR_PAIR WX | Q;
    StpVector "stp" 0x2c00_0000 STORE_VECTOR_PAIR WX | Q;
    Ld2 "ld2" 0x0c40_8000 LOAD2 BHSD;
    St2 "st2" 0x0c00_8000 STORE2 BHSD;
    Ld3 "ld3" 0x0c40_4000 LOAD3 BHSD;
    St3 "st3" 0x0c00_4000 STORE3 BHSD;
    Ld4 "ld4" 0x0c40_0000 LOAD4 BHSD;
    St4 "st4" 0x0c00_0000 STORE4 BHSD;
    Ld1r "ld1r" 0x0d40_c000 REPLICATE1 BHSD | X;
    Ld1Lane "ld1" 0x0d40_0000 LOAD_LANE1 SCALARS;
    St1Lane "st1" 0x0d00_0000 STORE_LANE1 SCALARS;
    Ld2r "ld2r" 0x0d60_c000 REPLICATE2 BHSD | X;
    Ld2Lane "ld2" 0x0d60_0000 LOAD_LANE2 SCALARS;
    St2Lane "st2" 0x0d20_0000 STORE_LANE2 SCALARS;
    Ld3r "ld3r" 0x0d40_e000 REPLICATE3 BHSD | X;
    Ld3Lane "ld3" 0x0d40_2000 LOAD_LANE3 SCALARS;
    St3Lane "st3" 0x0d00_2000 STORE_LANE3 SCALARS;
    Ld4r "ld4r" 0x0d60_e000 REPLICATE4 BHSD | X;
    Ld4Lane "ld4" 0x0d60_2000 LOAD_LANE4 SCALARS;
    St4Lane "st4" 0x0d20_2000 STORE_LANE4 SCALARS;

    // Scalar floats
    FabsScalar "fabs" 0x1e20_c000 FLOAT2 WX;
    FnegScalar "fneg" 0x1e21_4000 FLOAT2 WX;
    FsqrtScalar "fsqrt" 0x1e21_c000 FLOAT2 WX;
    FrintnScalar "frintn" 0x1e24_4000 FLOAT2 WX;
    FrintpScalar "frintp" 0x1e24_c000 FLOAT2 WX;
    FrintmScalar "frintm" 0x1e25_4000 FLOAT2 WX;
    FrintzScalar "frintz" 0x1e25_c000 FLOAT2 WX;
    FrintaScalar "frinta" 0x1e26_4000 FLOAT2 WX;
    FrintiScalar "frinti" 0x1e27_c000 FLOAT2 WX;
    FmulScalar "fmul" 0x1e20_0800 FLOAT3 WX;
    FdivScalar "fdiv" 0x1e20_1800 FLOAT3 WX;
    FaddScalar "fadd" 0x1e20_2800 FLOAT3 WX;
    FsubScalar "fsub" 0x1e20_3800 FLOAT3 WX;
    FmaxScalar "fmax" 0x1e20_4800 FLOAT3 WX;
    FminScalar "fmin" 0x1e20_5800 FLOAT3 WX;
    FmaxnmScalar "fmaxnm" 0x1e20_6800 FLOAT3 WX;
    FminnmScalar "fminnm" 0x1e20_7800 FLOAT3 WX;
    FnmulScalar "fnmul" 0x1e20_8800 FLOAT3 WX;
    FabdScalar "fabd" 0x7ea0_d400 FLOAT3 WX;
    Fmadd "fmadd" 0x1f00_0000 FLOAT4 WX;
    Fmsub "fmsub" 0x1f00_8000 FLOAT4 WX;
    Fnmadd "fnmadd" 0x1f20_0000 FLOAT4 WX;
    Fnmsub "fnmsub" 0x1f20_8000 FLOAT4 WX;
    FcvtToDouble "fcvt" 0x1e22_c000 FLOAT_WIDEN W;
    FcvtToSingle "fcvt" 0x1e62_4000 FLOAT_NARROW W;
    Fcmp "fcmp" 0x1e20_2000 FLOAT_COMPARE WX;
    FcmpZero "fcmp" 0x1e20_2008 FLOAT_COMPARE_ZERO WX;
    Fccmp "fccmp" 0x1e20_0400 FLOAT_CHAIN WX;
    Fcsel "fcsel" 0x1e20_0c00 FLOAT_CHOOSE WX;
    FmovImm "fmov" 0x1e20_1000 FLOAT_IMMEDIATE WX;
    ScvtfGpr "scvtf" 0x1e22_0000 FLOAT_FROM_GPR SD | X;
    UcvtfGpr "ucvtf" 0x1e23_0000 FLOAT_FROM_GPR SD | X;
    FcvtzsGpr "fcvtzs" 0x1e38_0000 FLOAT_TO_GPR SD | X;
    FcvtzuGpr "fcvtzu" 0x1e39_0000 FLOAT_TO_GPR SD | X;
    FcvtnsGpr "fcvtns" 0x1e20_0000 FLOAT_TO_GPR SD | X;
    FcvtnuGpr "fcvtnu" 0x1e21_0000 FLOAT_TO_GPR SD | X;
    FcvtpsGpr "fcvtps" 0x1e28_0000 FLOAT_TO_GPR SD | X;
    FcvtpuGpr "fcvtpu" 0x1e29_0000 FLOAT_TO_GPR SD | X;
    FcvtmsGpr "fcvtms" 0x1e30_0000 FLOAT_TO_GPR SD | X;
    FcvtmuGpr "fcvtmu" 0x1e31_0000 FLOAT_TO_GPR SD | X;
    FcvtasGpr "fcvtas" 0x1e24_0000 FLOAT_TO_GPR SD | X;
    FcvtauGpr "fcvtau" 0x1e25_0000 FLOAT_TO_GPR SD | X;
    FmovFromGpr "fmov" 0x1e27_0000 FLOAT_FROM_GPR TWO_LANES;
    FmovToGpr "fmov" 0x1e26_0000 FLOAT_TO_GPR TWO_LANES;
    FmulScalarElement "fmul" 0x5f80_9000 FLOAT_BY_ELEMENT WX;
    FmlaScalarElement "fmla" 0x5f80_1000 FLOAT_ACCUMULATE_BY_ELEMENT WX;
    FmlsScalarElement "fmls" 0x5f80_5000 FLOAT_ACCUMULATE_BY_ELEMENT WX;

    // Integer lanes
    Add "add" 0x0e20_8400 LANES3 BHSD;
    Sub "sub" 0x2e20_8400 LANES3 BHSD;
    Addp "addp" 0x0e20_bc00 LANES3 BHSD;
    Cmeq "cmeq" 0x2e20_8c00 LANES3 BHSD;
    Cmtst "cmtst" 0x0e20_8c00 LANES3 BHSD;
    Cmgt "cmgt" 0x0e20_3400 LANES3 BHSD;
    Cmge "cmge" 0x0e20_3c00 LANES3 BHSD;
    Cmhi "cmhi" 0x2e20_3400 LANES3 BHSD;
    Cmhs "cmhs" 0x2e20_3c00 LANES3 BHSD;
    Sqadd "sqadd" 0x0e20_0c00 LANES3 BHSD;
    Uqadd "uqadd" 0x2e20_0c00 LANES3 BHSD;
    Sqsub "sqsub" 0x0e20_2c00 LANES3 BHSD;
    Uqsub "uqsub" 0x2e20_2c00 LANES3 BHSD;
    Sshl "sshl" 0x0e20_4400 LANES3 BHSD;
    Ushl "ushl" 0x2e20_4400 LANES3 BHSD;
    Sqshl "sqshl" 0x0e20_4c00 LANES3 BHSD;
    Uqshl "uqshl" 0x2e20_4c00 LANES3 BHSD;
    Srshl "srshl" 0x0e20_5400 LANES3 BHSD;
    Urshl "urshl" 0x2e20_5400 LANES3 BHSD;
    Sqrshl "sqrshl" 0x0e20_5c00 LANES3 BHSD;
    Uqrshl "uqrshl" 0x2e20_5c00 LANES3 BHSD;
    Shadd "shadd" 0x0e20_0400 LANES3 BHS;
    Uhadd "uhadd" 0x2e20_0400 LANES3 BHS;
    Srhadd "srhadd" 0x0e20_1400 LANES3 BHS;
    Urhadd "urhadd" 0x2e20_1400 LANES3 BHS;
    Shsub "shsub" 0x0e20_2400 LANES3 BHS;
    Uhsub "uhsub" 0x2e20_2400 LANES3 BHS;
    Smax "smax" 0x0e20_6400 LANES3 BHS;
    Umax "umax" 0x2e20_6400 LANES3 BHS;
    Smin "smin" 0x0e20_6c00 LANES3 BHS;
    Umin "umin" 0x2e20_6c00 LANES3 BHS;
    Sabd "sabd" 0x0e20_7400 LANES3 BHS;
    Uabd "uabd" 0x2e20_7400 LANES3 BHS;
    Smaxp "smaxp" 0x0e20_a400 LANES3 BHS;
    Umaxp "umaxp" 0x2e20_a400 LANES3 BHS;
    Sminp "sminp" 0x0e20_ac00 LANES3 BHS;
    Uminp "uminp" 0x2e20_ac00 LANES3 BHS;
    Mul "mul" 0x0e20_9c00 LANES3 BHS;
    Pmul "pmul" 0x2e20_9c00 LANES3 B;
    Sqdmulh "sqdmulh" 0x0e20_b400 LANES3 HS;
    Sqrdmulh "sqrdmulh" 0x2e20_b400 LANES3 HS;
    Mla "mla" 0x0e20_9400 ACCUMULATE3 BHS;
    Mls "mls" 0x2e20_9400 ACCUMULATE3 BHS;
    Saba "saba" 0x0e20_7c00 ACCUMULATE3 BHS;
    Uaba "uaba" 0x2e20_7c00 ACCUMULATE3 BHS;
    Suqadd "suqadd" 0x0e20_3800 ACCUMULATE2 BHSD;
    Usqadd "usqadd" 0x2e20_3800 ACCUMULATE2 BHSD;
    Abs "abs" 0x0e20_b800 LANES2 BHSD;
    Neg "neg" 0x2e20_b800 LANES2 BHSD;
    Sqabs "sqabs" 0x0e20_7800 LANES2 BHSD;
    Sqneg "sqneg" 0x2e20_7800 LANES2 BHSD;
    Cls "cls" 0x0e20_4800 LANES2 BHS;
    Clz "clz" 0x2e20_4800 LANES2 BHS;
    Urecpe "urecpe" 0x0e21_c800 LANES2 S;
    Ursqrte "ursqrte" 0x2e21_c800 LANES2 S;
    CmgtZero "cmgt" 0x0e20_8800 WITH_ZERO BHSD;
    CmeqZero "cmeq" 0x0e20_9800 WITH_ZERO BHSD;
    CmltZero "cmlt" 0x0e20_a800 WITH_ZERO BHSD;
    CmgeZero "cmge" 0x2e20_8800 WITH_ZERO BHSD;
    CmleZero "cmle" 0x2e20_9800 WITH_ZERO BHSD;
    MulElement "mul" 0x0f00_8000 BY_ELEMENT HS;
    MlaElement "mla" 0x2f00_0000 ACCUMULATE_BY_ELEMENT HS;
    MlsElement "mls" 0x2f00_4000 ACCUMULATE_BY_ELEMENT HS;
    Sdot "sdot" 0x0e00_9400 DOT S;
    Udot "udot" 0x2e00_9400 DOT S;
    Usdot "usdot" 0x0e00_9c00 DOT S;
    Bfdot "bfdot" 0x2e00_fc00 DOT_PAIRS H;
    Mvn "mvn" 0x2e20_5800 BITS2 B;
    Cnt "cnt" 0x0e20_5800 BITS2 B;
    Rbit "rbit" 0x2e60_5800 BITS2 B;
    And "and" 0x0e20_1c00 BITS3 B;
    Bic "bic" 0x0e60_1c00 BITS3 B;
    Orr "orr" 0x0ea0_1c00 BITS3 B;
    Mov "mov" 0x0ea0_1c00 COPY B;
    Orn "orn" 0x0ee0_1c00 BITS3 B;
    Eor "eor" 0x2e20_1c00 BITS3 B;
    Bsl "bsl" 0x2e60_1c00 BIT_SELECT B;
    Bit "bit" 0x2ea0_1c00 BIT_SELECT B;
    Bif "bif" 0x2ee0_1c00 BIT_SELECT B;
    Shl "shl" 0x0f00_5400 LEFT BHSD;
    Sqshlu "sqshlu" 0x2f00_6400 LEFT BHSD;
    Sli "sli" 0x2f00_5400 LEFT_INTO BHSD;
    Sshr "sshr" 0x0f00_0400 RIGHT BHSD;
    Ushr "ushr" 0x2f00_0400 RIGHT BHSD;
    Ssra "ssra" 0x0f00_1400 RIGHT_INTO BHSD;
    Usra "usra" 0x2f00_1400 RIGHT_INTO BHSD;
    Sri "sri" 0x2f00_4400 RIGHT_INTO BHSD;

    // Float lanes
    Fadd "fadd" 0x0e20_d400 FLOATS3 SD;
    Fsub "fsub" 0x0ea0_d400 FLOATS3 SD;
    Fmul "fmul" 0x2e20_dc00 FLOATS3 SD;
    Fdiv "fdiv" 0x2e20_fc00 FLOATS3 SD;
    Fmulx "fmulx" 0x0e20_dc00 FLOATS3 SD;
    Fabd "fabd" 0x2ea0_d400 FLOATS3 SD;
    Fmax "fmax" 0x0e20_f400 FLOATS3 SD;
    Fmin "fmin" 0x0ea0_f400 FLOATS3 SD;
    Fmaxnm "fmaxnm" 0x0e20_c400 FLOATS3 SD;
    Fminnm "fminnm" 0x0ea0_c400 FLOATS3 SD;
    Faddp "faddp" 0x2e20_d400 FLOATS3 SD;
    Fmaxp "fmaxp" 0x2e20_f400 FLOATS3 SD;
    Fminp "fminp" 0x2ea0_f400 FLOATS3 SD;
    Fmaxnmp "fmaxnmp" 0x2e20_c400 FLOATS3 SD;
    Fminnmp "fminnmp" 0x2ea0_c400 FLOATS3 SD;
    Fcmeq "fcmeq" 0x0e20_e400 FLOATS3 SD;
    Fcmge "fcmge" 0x2e20_e400 FLOATS3 SD;
    Fcmgt "fcmgt" 0x2ea0_e400 FLOATS3 SD;
    Facge "facge" 0x2e20_ec00 FLOATS3 SD;
    Facgt "facgt" 0x2ea0_ec00 FLOATS3 SD;
    Frecps "frecps" 0x0e20_fc00 FLOATS3 SD;
    Frsqrts "frsqrts" 0x0ea0_fc00 FLOATS3 SD;
    Fmla "fmla" 0x0e20_cc00 FLOATS_ACCUMULATE SD;
    Fmls "fmls" 0x0ea0_cc00 FLOATS_ACCUMULATE SD;
    FmulElement "fmul" 0x0f80_9000 FLOATS_BY_ELEMENT SD;
    FmlaElement "fmla" 0x0f80_1000 FLOATS_ACCUMULATE_BY_ELEMENT SD;
    FmlsElement "fmls" 0x0f80_5000 FLOATS_ACCUMULATE_BY_ELEMENT SD;
    Fabs "fabs" 0x0ea0_f800 FLOATS2 SD;
    Fneg "fneg" 0x2ea0_f800 FLOATS2 SD;
    Fsqrt "fsqrt" 0x2ea1_f800 FLOATS2 SD;
    Frecpe "frecpe" 0x0ea1_d800 FLOATS2 SD;
    Frsqrte "frsqrte" 0x2ea1_d800 FLOATS2 SD;
    Frintn "frintn" 0x0e21_8800 FLOATS2 SD;
    Frintm "frintm" 0x0e21_9800 FLOATS2 SD;
    Frintp "frintp" 0x0ea1_8800 FLOATS2 SD;
    Frintz "frintz" 0x0ea1_9800 FLOATS2 SD;
    Frinta "frinta" 0x2e21_8800 FLOATS2 SD;
    Frinti "frinti" 0x2ea1_9800 FLOATS2 SD;
    Scvtf "scvtf" 0x0e21_d800 FLOATS2 SD;
    Ucvtf "ucvtf" 0x2e21_d800 FLOATS2 SD;
    Fcvtzs "fcvtzs" 0x0ea1_b800 FLOATS2 SD;
    Fcvtzu "fcvtzu" 0x2ea1_b800 FLOATS2 SD;
    Fcvtns "fcvtns" 0x0e21_a800 FLOATS2 SD;
    Fcvtnu "fcvtnu" 0x2e21_a800 FLOATS2 SD;
    Fcvtms "fcvtms" 0x0e21_b800 FLOATS2 SD;
    Fcvtmu "fcvtmu" 0x2e21_b800 FLOATS2 SD;
    Fcvtps "fcvtps" 0x0ea1_a800 FLOATS2 SD;
    Fcvtpu "fcvtpu" 0x2ea1_a800 FLOATS2 SD;
    Fcvtas "fcvtas" 0x0e21_c800 FLOATS2 SD;
    Fcvtau "fcvtau" 0x2e21_c800 FLOATS2 SD;
    FcmgtZero "fcmgt" 0x0ea0_c800 FLOATS_WITH_ZERO SD;
    FcmeqZero "fcmeq" 0x0ea0_d800 FLOATS_WITH_ZERO SD;
    FcmltZero "fcmlt" 0x0ea0_e800 FLOATS_WITH_ZERO SD;
    FcmgeZero "fcmge" 0x2ea0_c800 FLOATS_WITH_ZERO SD;
    FcmleZero "fcmle" 0x2ea0_d800 FLOATS_WITH_ZERO SD;
    Fcvtl "fcvtl" 0x0e21_7800 FLOATS_WIDEN HS;
    Fcvtn "fcvtn" 0x0e21_6800 FLOATS_NARROW HS;
    Fcvtxn "fcvtxn" 0x2e21_6800 FLOATS_NARROW S;

    // Widening and narrowing
    Saddl "saddl" 0x0e20_0000 LONG BHS;
    Uaddl "uaddl" 0x2e20_0000 LONG BHS;
    Ssubl "ssubl" 0x0e20_2000 LONG BHS;
    Usubl "usubl" 0x2e20_2000 LONG BHS;
    Sabdl "sabdl" 0x0e20_7000 LONG BHS;
    Uabdl "uabdl" 0x2e20_7000 LONG BHS;
    Smull "smull" 0x0e20_c000 LONG BHS;
    Umull "umull" 0x2e20_c000 LONG BHS;
    Sqdmull "sqdmull" 0x0e20_d000 LONG HS;
    Pmull "pmull" 0x0e20_e000 LONG B;
    Pmull64 "pmull" 0x0e20_e000 LONG X;
    Saddw "saddw" 0x0e20_1000 WIDE BHS;
    Uaddw "uaddw" 0x2e20_1000 WIDE BHS;
    Ssubw "ssubw" 0x0e20_3000 WIDE BHS;
    Usubw "usubw" 0x2e20_3000 WIDE BHS;
    Sabal "sabal" 0x0e20_5000 LONG_ACCUMULATE BHS;
    Uabal "uabal" 0x2e20_5000 LONG_ACCUMULATE BHS;
    Smlal "smlal" 0x0e20_8000 LONG_ACCUMULATE BHS;
    Umlal "umlal" 0x2e20_8000 LONG_ACCUMULATE BHS;
    Smlsl "smlsl" 0x0e20_a000 LONG_ACCUMULATE BHS;
    Umlsl "umlsl" 0x2e20_a000 LONG_ACCUMULATE BHS;
    SmullElement "smull" 0x0f00_a000 LONG_BY_ELEMENT HS;
    UmullElement "umull" 0x2f00_a000 LONG_BY_ELEMENT HS;
    SmlalElement "smlal" 0x0f00_2000 LONG_ACCUMULATE_BY_ELEMENT HS;
    UmlalElement "umlal" 0x2f00_2000 LONG_ACCUMULATE_BY_ELEMENT HS;
    SmlslElement "smlsl" 0x0f00_6000 LONG_ACCUMULATE_BY_ELEMENT HS;
    UmlslElement "umlsl" 0x2f00_6000 LONG_ACCUMULATE_BY_ELEMENT HS;
    Sshll "sshll" 0x0f00_a400 LEFT_LONG BHS;
    Ushll "ushll" 0x2f00_a400 LEFT_LONG BHS;
    Shll "shll" 0x2e21_3800 LONG_TO_TOP BHS;
    Saddlp "saddlp" 0x0e20_2800 PAIRS_LONG BHS;
    Uaddlp "uaddlp" 0x2e20_2800 PAIRS_LONG BHS;
    Sadalp "sadalp" 0x0e20_6800 ACCUMULATE_PAIRS BHS;
    Uadalp "uadalp" 0x2e20_6800 ACCUMULATE_PAIRS BHS;
    Xtn "xtn" 0x0e21_2800 NARROW2 BHS;
    Sqxtn "sqxtn" 0x0e21_4800 NARROW2 BHS;
    Uqxtn "uqxtn" 0x2e21_4800 NARROW2 BHS;
    Sqxtun "sqxtun" 0x2e21_2800 NARROW2 BHS;
    Addhn "addhn" 0x0e20_4000 NARROW3 BHS;
    Subhn "subhn" 0x0e20_6000 NARROW3 BHS;
    Raddhn "raddhn" 0x2e20_4000 NARROW3 BHS;
    Rsubhn "rsubhn" 0x2e20_6000 NARROW3 BHS;
    Shrn "shrn" 0x0f00_8400 RIGHT_NARROW BHS;
    Rshrn "rshrn" 0x0f00_8c00 RIGHT_NARROW BHS;
    Sqshrn "sqshrn" 0x0f00_9400 RIGHT_NARROW BHS;
    Sqrshrn "sqrshrn" 0x0f00_9c00 RIGHT_NARROW BHS;
    Uqshrn "uqshrn" 0x2f00_9400 RIGHT_NARROW BHS;
    Uqrshrn "uqrshrn" 0x2f00_9c00 RIGHT_NARROW BHS;
    Sqshrun "sqshrun" 0x2f00_8400 RIGHT_NARROW BHS;
    Sqrshrun "sqrshrun" 0x2f00_8c00 RIGHT_NARROW BHS;

    // Across lanes
    Addv "addv" 0x0e31_b800 ACROSS BH | FOUR_WORDS;
    Smaxv "smaxv" 0x0e30_a800 ACROSS BH | FOUR_WORDS;
    Umaxv "umaxv" 0x2e30_a800 ACROSS BH | FOUR_WORDS;
    Sminv "sminv" 0x0e31_a800 ACROSS BH | FOUR_WORDS;
    Uminv "uminv" 0x2e31_a800 ACROSS BH | FOUR_WORDS;
    Saddlv "saddlv" 0x0e30_3800 ACROSS_LONG BH | FOUR_WORDS;
    Uaddlv "uaddlv" 0x2e30_3800 ACROSS_LONG BH | FOUR_WORDS;
    AddpScalar "addp" 0x5e31_b800 ACROSS D;
    Fmaxnmv "fmaxnmv" 0x2e30_c800 FLOATS_ACROSS FOUR_WORDS;
    Fmaxv "fmaxv" 0x2e30_f800 FLOATS_ACROSS FOUR_WORDS;
    Fminnmv "fminnmv" 0x2eb0_c800 FLOATS_ACROSS FOUR_WORDS;
    Fminv "fminv" 0x2eb0_f800 FLOATS_ACROSS FOUR_WORDS;
    FaddpScalar "faddp" 0x7e30_d800 FLOATS_ACROSS TWO_LANES;
    FmaxnmpScalar "fmaxnmp" 0x7e30_c800 FLOATS_ACROSS TWO_LANES;
    FmaxpScalar "fmaxp" 0x7e30_f800 FLOATS_ACROSS TWO_LANES;
    FminnmpScalar "fminnmp" 0x7eb0_c800 FLOATS_ACROSS TWO_LANES;
    FminpScalar "fminp" 0x7eb0_f800 FLOATS_ACROSS TWO_LANES;

    // Moving lanes
    Uzp1 "uzp1" 0x0e00_1800 LANES3 BHSD;
    Trn1 "trn1" 0x0e00_2800 LANES3 BHSD;
    Zip1 "zip1" 0x0e00_3800 LANES3 BHSD;
    Uzp2 "uzp2" 0x0e00_5800 LANES3 BHSD;
    Trn2 "trn2" 0x0e00_6800 LANES3 BHSD;
    Zip2 "zip2" 0x0e00_7800 LANES3 BHSD;
    Rev16 "rev16" 0x0e20_1800 LANES2 B;
    Rev32 "rev32" 0x2e20_0800 LANES2 BH;
    Rev64 "rev64" 0x0e20_0800 LANES2 BHS;
    ExtLow "ext" 0x2e00_0000 EXTRACT EIGHT_BYTES;
    Ext "ext" 0x2e00_0000 LONG_EXTRACT SIXTEEN_BYTES;
    Tbl1 "tbl" 0x0e00_0000 TABLE1 B;
    Tbl2 "tbl" 0x0e00_2000 TABLE2 B;
    Tbl3 "tbl" 0x0e00_4000 TABLE3 B;
    Tbl4 "tbl" 0x0e00_6000 TABLE4 B;
    Tbx1 "tbx" 0x0e00_1000 TABLE_INTO1 B;
    Tbx2 "tbx" 0x0e00_3000 TABLE_INTO2 B;
    Tbx3 "tbx" 0x0e00_5000 TABLE_INTO3 B;
    Tbx4 "tbx" 0x0e00_7000 TABLE_INTO4 B;
    Dup "dup" 0x0e00_0400 SPLAT_LANE BHSD;
    DupGpr "dup" 0x0e00_0c00 SPLAT_GPR BHSD;
    DupScalar "mov" 0x5e00_0400 LANE_TO_SCALAR SCALARS;
    Umov "umov" 0x0e00_3c00 LANE_TO_GPR LOW_BHS | D;
    Smov "smov" 0x0e00_2c00 LANE_TO_GPR BH | FOUR_WORDS;
    Ins "mov" 0x6e00_0400 INSERT_LANE SCALARS;
    InsGpr "mov" 0x4e00_1c00 INSERT_GPR SCALARS;

    // Constants
    Movi "movi" 0x0f00_0400 FILL_SHIFTED HS;
    Mvni "mvni" 0x2f00_0400 FILL_SHIFTED HS;
    OrrByte "orr" 0x0f00_1400 COMBINE_SHIFTED HS;
    BicByte "bic" 0x2f00_1400 COMBINE_SHIFTED HS;
    MoviOnes "movi" 0x0f00_c400 FILL_ONES S;
    MvniOnes "mvni" 0x2f00_c400 FILL_ONES S;
    MoviByte "movi" 0x0f00_e400 FILL_BYTE B;
    MoviMask "movi" 0x2f00_e400 FILL_MASK D;
    MoviLowMask "movi" 0x2f00_e400 FILL_LOW_MASK X;
    FmovLanes "fmov" 0x0f00_f400 FILL_FLOAT SD;
}
