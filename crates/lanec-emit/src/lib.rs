//! ELF objects, assembly files and executable memory. Internal to lanec.
