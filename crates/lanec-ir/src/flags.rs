//! The flags of instructions: fast-math, and promises such as `nsw`.

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        const REASSOC = 1;
        const NNAN = 1 << 1;
        const NINF = 1 << 2;
        const NSZ = 1 << 3;
        const ARCP = 1 << 4;
        const CONTRACT = 1 << 5;
        const AFN = 1 << 6;
        const FAST = (1 << 7) - 1;
        const NUW = 1 << 7;
        const NSW = 1 << 8;
        const EXACT = 1 << 9;
        const DISJOINT = 1 << 10;
        const NNEG = 1 << 11;
        const SAMESIGN = 1 << 12;
        const INBOUNDS = 1 << 13;
        const NUSW = 1 << 14;
    }
}

macro_rules! flag_spellings {
    ($($text:literal = $flag:ident,)*) => {
        impl Flags {
            /// In the order that LLVM writes them.
            pub(crate) const SPELLINGS: &[(&str, Self)] = &[$(($text, Self::$flag),)*];

            #[inline]
            pub(crate) fn spelled(word: &str) -> Option<Self> {
                match word { $($text => Some(Self::$flag),)* _ => None }
            }
        }
    };
}

flag_spellings! {
    "fast" = FAST, "reassoc" = REASSOC, "nnan" = NNAN, "ninf" = NINF, "nsz" = NSZ, "arcp" = ARCP,
    "contract" = CONTRACT, "afn" = AFN, "inbounds" = INBOUNDS, "nusw" = NUSW, "nuw" = NUW, "nsw" = NSW,
    "exact" = EXACT, "disjoint" = DISJOINT, "nneg" = NNEG, "samesign" = SAMESIGN,
}
