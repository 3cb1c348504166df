//! The codes of the records in a function's body.

pub const BLOCK_COUNT: u32 = 1;
pub const BINARY: u32 = 2;
pub const CAST: u32 = 3;
pub const EXTRACT_ELEMENT: u32 = 6;
pub const INSERT_ELEMENT: u32 = 7;
pub const SHUFFLE: u32 = 8;
pub const RETURN: u32 = 10;
pub const BRANCH: u32 = 11;
pub const SWITCH: u32 = 12;
pub const INVOKE: u32 = 13;
pub const UNREACHABLE: u32 = 15;
pub const PHI: u32 = 16;
pub const ALLOCA: u32 = 19;
pub const LOAD: u32 = 20;
pub const VA_ARG: u32 = 23;
pub const EXTRACT_VALUE: u32 = 26;
pub const INSERT_VALUE: u32 = 27;
pub const COMPARE: u32 = 28;
pub const SELECT: u32 = 29;
pub const INDIRECT_BRANCH: u32 = 31;
pub const SAME_LOCATION: u32 = 33;
pub const CALL: u32 = 34;
pub const LOCATION: u32 = 35;
pub const FENCE: u32 = 36;
pub const RESUME: u32 = 39;
pub const ATOMIC_LOAD: u32 = 41;
pub const GEP: u32 = 43;
pub const STORE: u32 = 44;
pub const ATOMIC_STORE: u32 = 45;
pub const COMPARE_EXCHANGE: u32 = 46;
pub const LANDING_PAD: u32 = 47;
pub const CLEANUP_RETURN: u32 = 48;
pub const CATCH_RETURN: u32 = 49;
pub const CATCH_PAD: u32 = 50;
pub const CLEANUP_PAD: u32 = 51;
pub const CATCH_SWITCH: u32 = 52;
pub const BUNDLE: u32 = 55;
pub const NEGATE: u32 = 56;
pub const CALL_BRANCH: u32 = 57;
pub const FREEZE: u32 = 58;
pub const ATOMIC_UPDATE: u32 = 59;
pub const BLOCK_ADDRESS_USERS: u32 = 60;
pub const DEBUG_VALUE: u32 = 61;
pub const DEBUG_DECLARE: u32 = 62;
pub const DEBUG_ASSIGN: u32 = 63;
pub const DEBUG_SIMPLE_VALUE: u32 = 64;
pub const DEBUG_LABEL: u32 = 65;
pub const DEBUG_DECLARE_VALUE: u32 = 66;

pub fn is_debug_record(code: u32) -> bool {
    matches!(code, DEBUG_VALUE..=DEBUG_DECLARE_VALUE)
}

pub fn is_instruction(code: u32) -> bool {
    !matches!(code, BLOCK_COUNT | SAME_LOCATION | LOCATION | BUNDLE | BLOCK_ADDRESS_USERS) && !is_debug_record(code)
}

pub fn is_terminator(code: u32) -> bool {
    matches!(code, INVOKE | CALL_BRANCH | CATCH_SWITCH) || is_plain_terminator(code)
}

/// Calls have a result or none, by their type.
pub fn never_has_result(code: u32) -> bool {
    matches!(code, STORE | ATOMIC_STORE | FENCE) || is_plain_terminator(code)
}

fn is_plain_terminator(code: u32) -> bool {
    matches!(code, RETURN | BRANCH | SWITCH | UNREACHABLE | INDIRECT_BRANCH | RESUME | CLEANUP_RETURN | CATCH_RETURN)
}
