//! The reference interpreter for LLVM IR. Internal to lanec.
