//! The layouts that the table's rows share.

use super::{Inst, Mode};

#[derive(Debug)]
pub struct Form {
    pub sizing: Sizing,
    /// How many of the first operands are written.
    pub writes: u8,
    pub suffix: Suffix,
    pub fields: &'static [Field],
}

impl Form {
    /// Whether `q` chooses a half and not a width.
    pub fn has_upper_form(&self) -> bool {
        matches!(self.suffix, Suffix::Upper)
    }

    pub fn narrows(&self) -> bool {
        self.fields.contains(&TiedIfUpper)
    }
}

/// Where an instruction's `size` and `q` go.
#[derive(Clone, Copy, Debug)]
pub enum Sizing {
    Fixed,
    Gpr,
    Bitfield,
    Float,
    /// A float of `size` beside an integer that is 64 bits wide if `q`.
    FloatAndGpr,
    Lanes,
    /// Only `q`: the operation is on bits, or a field holds the size.
    Width,
    FloatLanes,
    /// `size` is that of the narrower floats.
    NarrowFloatLanes,
    Access,
    GprPair,
    VectorPair,
    Structure,
}

/// What follows the mnemonic.
#[derive(Clone, Copy, Debug)]
pub enum Suffix {
    None,
    /// `2` for the upper half.
    Upper,
    /// `b` or `h` for a short access.
    Access,
    /// `b`, `h` or `w`.
    SignedAccess,
    Condition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    BySize,
    /// As `BySize`, and register 31 is the stack pointer.
    OrSp,
    ByQ,
    W,
    X,
}

/// How a vector register is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum View {
    Same,
    /// As `Same`, in a list whose registers are each filled from one element.
    Replicated,
    Bytes,
    AllBytes,
    /// All 16 bytes, in lanes of twice the size.
    Wide,
    /// The same bytes, in lanes of twice the size.
    Paired,
    Scalar,
    WideScalar,
}

impl View {
    /// The bytes in a lane, and in all that is read or written.
    pub fn shape(self, inst: Inst) -> (u32, u32) {
        let (lane, whole) = (1 << inst.size, 8 << u8::from(inst.q));
        match self {
            Self::Same | Self::Replicated => (lane, whole),
            Self::Bytes => (1, whole),
            Self::AllBytes => (1, 16),
            Self::Wide => (2 * lane, 16),
            Self::Paired => (2 * lane, whole),
            Self::Scalar => (lane, lane),
            Self::WideScalar => (2 * lane, 2 * lane),
        }
    }
}

/// A number that a variant starts with is the lowest bit that the field takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Gpr(u8, Width),
    /// The register, extended as `aux` says and shifted by `imm`.
    ExtendedGpr,
    Vector(u8, View),
    /// The bytes of one register, as both inputs.
    Twice,
    /// Lane `aux`.
    Element(u8),
    /// Lane `imm`, which `ins` reads.
    SourceElement,
    /// Lane `aux`, which a multiplication reads. With 16-bit lanes the register is below 16.
    Multiplier,
    /// This many consecutive registers.
    List(u8, u8, View),
    /// Lane `aux` of this many consecutive registers.
    LaneList(u8),
    /// The old values of this many written registers.
    Tied(u8),
    /// The old lower half, which the upper form of a narrowing instruction keeps.
    TiedIfUpper,
    Address,
    PairAddress,
    StructureAddress,
    /// A register alone, with no offset or step.
    BareAddress,
    /// Twelve bits of `imm`, perhaps shifted by twelve.
    Arithmetic,
    /// Of kind `aux`, by `imm`.
    Shift,
    /// `imm` holds N, immr and imms.
    Bitmask,
    /// `imm` in the 16 bits that `aux` counts.
    Halfword,
    ShiftLeft,
    ShiftRight,
    /// `imm` bits from bit `aux`.
    BitsFrom,
    /// `imm` bits to bit `aux`.
    BitsTo,
    /// `imm`, in this many bits.
    Number(u8, u8),
    /// The low four bits of `aux`, like the next.
    Condition,
    InvertedCondition,
    /// A branch's condition, which is printed in the mnemonic.
    BranchCondition,
    /// The high four bits of `aux`.
    Flags,
    TestedBit,
    PrefetchKind,
    Text(&'static str),
    Float,
    LaneFloat,
    /// The byte `imm`, shifted by `aux` bytes.
    ShiftedByte,
    /// The same, with ones shifted in.
    OnesByte,
    Byte,
    ByteMask,
    LaneShiftLeft,
    LaneShiftRight,
    LaneBits,
    /// The size alone, where other instructions have a lane.
    LaneSize,
    /// A label or symbol. `imm` counts instructions, in this many bits.
    Target(u8, u8),
}

impl Field {
    /// How many registers it takes.
    pub fn operands(self, inst: Inst) -> usize {
        match self {
            Self::List(_, count, _) | Self::LaneList(count) | Self::Tied(count) => count.into(),
            Self::TiedIfUpper => inst.q.into(),
            Self::Address if matches!(inst.mode, Mode::Index(_)) => 2,
            Self::Vector(..) | Self::Twice | Self::Element(_) | Self::SourceElement | Self::Multiplier => 1,
            _ => self.takes_gprs().into(),
        }
    }

    pub fn takes_gprs(self) -> bool {
        matches!(self, Self::Gpr(..) | Self::ExtendedGpr) || self.is_address()
    }

    pub fn is_address(self) -> bool {
        matches!(self, Self::Address | Self::PairAddress | Self::StructureAddress | Self::BareAddress)
    }
}

macro_rules! forms {
    ($($name:ident $sizing:ident $writes:literal $($suffix:ident)? [$($field:expr),*])*) => {
        $(pub const $name: Form = Form {
            sizing: Sizing::$sizing,
            writes: $writes,
            suffix: [$(Suffix::$suffix,)? Suffix::None][0],
            fields: &[$($field),*],
        };)*
    };
}

use Field::*;
use View::*;
use Width::*;

const RD: Field = Gpr(0, BySize);
const RN: Field = Gpr(5, BySize);
const RM: Field = Gpr(16, BySize);
const FD: Field = Vector(0, Scalar);
const FN: Field = Vector(5, Scalar);
const FM: Field = Vector(16, Scalar);
const VD: Field = Vector(0, Same);
const VN: Field = Vector(5, Same);
const VM: Field = Vector(16, Same);
const BD: Field = Vector(0, Bytes);
const BN: Field = Vector(5, Bytes);
const BM: Field = Vector(16, Bytes);
const WD: Field = Vector(0, Wide);
const WN: Field = Vector(5, Wide);
const OLD: Field = Tied(1);

forms! {
    ADD_IMMEDIATE Gpr 1 [Gpr(0, OrSp), Gpr(5, OrSp), Arithmetic]
    ADD_EXTENDED Gpr 1 [Gpr(0, OrSp), Gpr(5, OrSp), ExtendedGpr]
    ADD_SYMBOL Gpr 1 [RD, RN, Target(0, 0)]
    COMPARE_IMMEDIATE Gpr 0 [Gpr(5, OrSp), Arithmetic]
    COMPARE_EXTENDED Gpr 0 [Gpr(5, OrSp), ExtendedGpr]
    SHIFTED Gpr 1 [RD, RN, RM, Shift]
    COMPARE Gpr 0 [RN, RM, Shift]
    NEGATE Gpr 1 [RD, RM, Shift]
    MOVE Gpr 1 [RD, RM]
    LOGICAL Gpr 1 [Gpr(0, OrSp), RN, Bitmask]
    TEST Gpr 0 [RN, Bitmask]
    MOVE_HALFWORD Gpr 1 [RD, Halfword]
    SHIFT_LEFT Bitfield 1 [RD, RN, ShiftLeft]
    SHIFT_RIGHT Bitfield 1 [RD, RN, ShiftRight]
    BITS_FROM Bitfield 1 [RD, RN, BitsFrom]
    BITS_TO Bitfield 1 [RD, RN, BitsTo]
    FUNNEL Bitfield 1 [RD, RN, RM, Number(10, 5)]
    LONG_FUNNEL Bitfield 1 [RD, RN, RM, Number(10, 6)]
    GPR2 Gpr 1 [RD, RN]
    GPR3 Gpr 1 [RD, RN, RM]
    GPR4 Gpr 1 [RD, RN, RM, Gpr(10, BySize)]
    GPR_LONG Gpr 1 [RD, Gpr(5, W), Gpr(16, W), Gpr(10, X)]
    CHECKSUM Fixed 1 [Gpr(0, W), Gpr(5, W), RM]
    CHOOSE Gpr 1 [RD, RN, RM, Condition]
    SET Gpr 1 [RD, InvertedCondition]
    CHAIN Gpr 0 [RN, RM, Flags, Condition]
    CHAIN_IMMEDIATE Gpr 0 [RN, Number(16, 5), Flags, Condition]

    BARE Fixed 0 []
    BREAK Fixed 0 [Number(5, 16)]
    BARRIER Fixed 0 [Number(8, 4)]
    NUMBERED_HINT Fixed 0 [Number(5, 7)]
    JUMP Fixed 0 [Target(0, 26)]
    JUMP_REGISTER Fixed 0 [Gpr(5, X)]
    JUMP_IF Fixed 0 Condition [BranchCondition, Target(5, 19)]
    JUMP_IF_ZERO Gpr 0 [RD, Target(5, 19)]
    JUMP_IF_BIT Fixed 0 [RD, TestedBit, Target(5, 14)]
    PAGE Fixed 1 [RD, Target(0, 0)]

    LOAD Access 1 Access [RD, Address]
    LOAD_SIGNED Access 1 SignedAccess [Gpr(0, X), Address]
    STORE Access 0 Access [RD, Address]
    LOAD_ORDERED Access 1 Access [RD, BareAddress]
    STORE_ORDERED Access 0 Access [RD, BareAddress]
    STORE_EXCLUSIVE Access 1 Access [Gpr(16, W), RD, BareAddress]
    LOAD_VECTOR Access 1 [FD, Address]
    STORE_VECTOR Access 0 [FD, Address]
    PREFETCH Access 0 [PrefetchKind, Address]
    LOAD_PAIR GprPair 2 [RD, Gpr(10, BySize), PairAddress]
    STORE_PAIR GprPair 0 [RD, Gpr(10, BySize), PairAddress]
    LOAD_VECTOR_PAIR VectorPair 2 [FD, Vector(10, Scalar), PairAddress]
    STORE_VECTOR_PAIR VectorPair 0 [FD, Vector(10, Scalar), PairAddress]
    LOAD2 Structure 2 [List(0, 2, Same), StructureAddress]
    LOAD3 Structure 3 [List(0, 3, Same), StructureAddress]
    LOAD4 Structure 4 [List(0, 4, Same), StructureAddress]
    STORE2 Structure 0 [List(0, 2, Same), StructureAddress]
    STORE3 Structure 0 [List(0, 3, Same), StructureAddress]
    STORE4 Structure 0 [List(0, 4, Same), StructureAddress]
    REPLICATE1 Structure 1 [List(0, 1, Replicated), StructureAddress]
    REPLICATE2 Structure 2 [List(0, 2, Replicated), StructureAddress]
    REPLICATE3 Structure 3 [List(0, 3, Replicated), StructureAddress]
    REPLICATE4 Structure 4 [List(0, 4, Replicated), StructureAddress]
    LOAD_LANE1 Fixed 1 [LaneList(1), Tied(1), StructureAddress]
    LOAD_LANE2 Fixed 2 [LaneList(2), Tied(2), StructureAddress]
    LOAD_LANE3 Fixed 3 [LaneList(3), Tied(3), StructureAddress]
    LOAD_LANE4 Fixed 4 [LaneList(4), Tied(4), StructureAddress]
    STORE_LANE1 Fixed 0 [LaneList(1), StructureAddress]
    STORE_LANE2 Fixed 0 [LaneList(2), StructureAddress]
    STORE_LANE3 Fixed 0 [LaneList(3), StructureAddress]
    STORE_LANE4 Fixed 0 [LaneList(4), StructureAddress]

    FLOAT2 Float 1 [FD, FN]
    FLOAT3 Float 1 [FD, FN, FM]
    FLOAT4 Float 1 [FD, FN, FM, Vector(10, Scalar)]
    FLOAT_WIDEN Fixed 1 [Vector(0, WideScalar), FN]
    FLOAT_NARROW Fixed 1 [FD, Vector(5, WideScalar)]
    FLOAT_COMPARE Float 0 [FN, FM]
    FLOAT_COMPARE_ZERO Float 0 [FN, Text("#0.0")]
    FLOAT_CHAIN Float 0 [FN, FM, Flags, Condition]
    FLOAT_CHOOSE Float 1 [FD, FN, FM, Condition]
    FLOAT_IMMEDIATE Float 1 [FD, Float]
    FLOAT_FROM_GPR FloatAndGpr 1 [FD, Gpr(5, ByQ)]
    FLOAT_TO_GPR FloatAndGpr 1 [Gpr(0, ByQ), FN]
    FLOAT_BY_ELEMENT FloatLanes 1 [FD, FN, Multiplier]
    FLOAT_ACCUMULATE_BY_ELEMENT FloatLanes 1 [FD, OLD, FN, Multiplier]

    LANES2 Lanes 1 [VD, VN]
    LANES3 Lanes 1 [VD, VN, VM]
    ACCUMULATE2 Lanes 1 [VD, OLD, VN]
    ACCUMULATE3 Lanes 1 [VD, OLD, VN, VM]
    WITH_ZERO Lanes 1 [VD, VN, Text("#0")]
    BY_ELEMENT Lanes 1 [VD, VN, Multiplier]
    ACCUMULATE_BY_ELEMENT Lanes 1 [VD, OLD, VN, Multiplier]
    DOT Lanes 1 [VD, OLD, BN, BM]
    DOT_PAIRS Lanes 1 [Vector(0, Paired), OLD, VN, VM]
    BITS2 Width 1 [BD, BN]
    COPY Width 1 [BD, Twice]
    BITS3 Width 1 [BD, BN, BM]
    BIT_SELECT Width 1 [BD, OLD, BN, BM]
    FLOATS2 FloatLanes 1 [VD, VN]
    FLOATS3 FloatLanes 1 [VD, VN, VM]
    FLOATS_ACCUMULATE FloatLanes 1 [VD, OLD, VN, VM]
    FLOATS_WITH_ZERO FloatLanes 1 [VD, VN, Text("#0.0")]
    FLOATS_BY_ELEMENT FloatLanes 1 [VD, VN, Multiplier]
    FLOATS_ACCUMULATE_BY_ELEMENT FloatLanes 1 [VD, OLD, VN, Multiplier]
    FLOATS_WIDEN NarrowFloatLanes 1 Upper [WD, VN]
    FLOATS_NARROW NarrowFloatLanes 1 Upper [VD, TiedIfUpper, WN]
    ACROSS Lanes 1 [FD, VN]
    ACROSS_LONG Lanes 1 [Vector(0, WideScalar), VN]
    FLOATS_ACROSS FloatLanes 1 [FD, VN]
    PAIRS_LONG Lanes 1 [Vector(0, Paired), VN]
    ACCUMULATE_PAIRS Lanes 1 [Vector(0, Paired), OLD, VN]
    LONG Lanes 1 Upper [WD, VN, VM]
    LONG_ACCUMULATE Lanes 1 Upper [WD, OLD, VN, VM]
    LONG_BY_ELEMENT Lanes 1 Upper [WD, VN, Multiplier]
    LONG_ACCUMULATE_BY_ELEMENT Lanes 1 Upper [WD, OLD, VN, Multiplier]
    LONG_TO_TOP Lanes 1 Upper [WD, VN, LaneBits]
    WIDE Lanes 1 Upper [WD, WN, VM]
    NARROW2 Lanes 1 Upper [VD, TiedIfUpper, WN]
    NARROW3 Lanes 1 Upper [VD, TiedIfUpper, WN, Vector(16, Wide)]
    LEFT Width 1 [VD, VN, LaneShiftLeft]
    LEFT_INTO Width 1 [VD, OLD, VN, LaneShiftLeft]
    LEFT_LONG Width 1 Upper [WD, VN, LaneShiftLeft]
    RIGHT Width 1 [VD, VN, LaneShiftRight]
    RIGHT_INTO Width 1 [VD, OLD, VN, LaneShiftRight]
    RIGHT_NARROW Width 1 Upper [VD, TiedIfUpper, WN, LaneShiftRight]

    EXTRACT Width 1 [BD, BN, BM, Number(11, 3)]
    LONG_EXTRACT Width 1 [BD, BN, BM, Number(11, 4)]
    TABLE1 Width 1 [BD, List(5, 1, AllBytes), BM]
    TABLE2 Width 1 [BD, List(5, 2, AllBytes), BM]
    TABLE3 Width 1 [BD, List(5, 3, AllBytes), BM]
    TABLE4 Width 1 [BD, List(5, 4, AllBytes), BM]
    TABLE_INTO1 Width 1 [BD, OLD, List(5, 1, AllBytes), BM]
    TABLE_INTO2 Width 1 [BD, OLD, List(5, 2, AllBytes), BM]
    TABLE_INTO3 Width 1 [BD, OLD, List(5, 3, AllBytes), BM]
    TABLE_INTO4 Width 1 [BD, OLD, List(5, 4, AllBytes), BM]
    SPLAT_LANE Width 1 [VD, Element(5)]
    SPLAT_GPR Width 1 [VD, RN, LaneSize]
    LANE_TO_SCALAR Fixed 1 [FD, Element(5)]
    LANE_TO_GPR Width 1 [Gpr(0, ByQ), Element(5)]
    INSERT_LANE Fixed 1 [Element(0), OLD, SourceElement]
    INSERT_GPR Fixed 1 [Element(0), OLD, RN]
    FILL_SHIFTED Width 1 [VD, ShiftedByte]
    COMBINE_SHIFTED Width 1 [VD, OLD, ShiftedByte]
    FILL_ONES Width 1 [VD, OnesByte]
    FILL_BYTE Width 1 [VD, Byte]
    FILL_MASK Width 1 [VD, ByteMask]
    FILL_LOW_MASK Width 1 [FD, ByteMask]
    FILL_FLOAT Width 1 [VD, LaneFloat]
}
