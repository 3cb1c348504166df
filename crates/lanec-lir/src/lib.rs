//! The low-level IR, whose every value fits a register. Internal to lanec.
