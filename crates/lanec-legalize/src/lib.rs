//! From LLVM IR to the low-level IR. Internal to lanec.
