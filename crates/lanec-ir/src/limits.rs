//! The bounds on input. They keep recursion shallow and every size computation far from overflow.

/// The size of a text, in bytes.
pub const TEXT_BYTES: usize = 256 << 20;
/// How deep types, and constants, may lie inside each other.
pub const NESTING: u32 = 128;
/// The lanes of a vector: a 2048 x 2048 matrix.
pub const VECTOR_LANES: u32 = 1 << 22;
/// The size of a type, in bytes.
pub const TYPE_BYTES: u64 = 1 << 40;
/// The memory that short forms (`splat`, a `zeroinitializer` mask, `#0`, a name for an array type, `i9999 -1`)
/// may expand to in one module, in bytes.
pub const EXPANSION_BYTES: u64 = 256 << 20;
