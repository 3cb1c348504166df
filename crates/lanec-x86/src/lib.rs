//! The x86-64 back end. Internal to lanec.
