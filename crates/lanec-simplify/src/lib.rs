//! Inlining and other target-neutral rewrites of IR. Internal to lanec.
