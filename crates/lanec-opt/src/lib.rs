//! Matrix intrinsics lowered to vector IR, as opt does. Internal to lanec.
