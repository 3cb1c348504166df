//! The AArch64 back end. Internal to lanec.
