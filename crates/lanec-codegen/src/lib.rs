//! What the back ends share: selection order, register allocation, frames. Internal to lanec.
