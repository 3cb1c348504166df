//! Tile plans and loops for matrix expressions. Internal to lanec.
