//! The one model of a core, which costs both matrix plans and vectorised loops.
//!
//! Nothing here changes what code computes, only which of the right answers is chosen. Counts of vector operations are
//! of those up to [`Tuning::datapath_bytes`] wide, and costs are reciprocal throughputs unless they are called latencies.

/// A count of cycles, to a tenth. It is no float, so that targets can be compared and hashed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Cycles(u16);

impl Cycles {
    pub const fn new(cycles: f32) -> Self {
        Self((cycles * 10.0 + 0.5) as u16)
    }

    pub fn get(self) -> f32 {
        f32::from(self.0) / 10.0
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tuning {
    /// Instructions begun in a cycle.
    pub issue_width: u8,
    /// A wider vector takes a port for two cycles.
    pub datapath_bytes: u8,
    /// LLVM avoids 512-bit registers here unless a function asks for them, which shows in how it passes arguments.
    pub prefers_256_bits: bool,

    /// Vector operations of all kinds in a cycle, loads and stores aside.
    pub vector_ports: u8,
    /// Float multiplies or multiply-adds in a cycle.
    pub fma_ports: u8,
    pub shuffle_ports: u8,
    /// Vector loads in a cycle.
    pub load_ports: u8,
    /// Vector stores in a cycle.
    pub store_ports: u8,

    pub add_latency: u8,
    pub multiply_latency: u8,
    pub fma_latency: u8,
    /// From a vector's store to its load.
    pub forwarding_latency: u8,
    pub mispredict_latency: u8,
    /// As many sums as ports times latency are known to keep every port busy, with none to spare.
    pub fills_ports_evenly: bool,

    pub divider: Divider,
    pub irregular: IrregularAccess,

    pub l1_data_kib: u16,
    pub l2_kib: u16,
    /// What one core can count on of the last cache, which it shares.
    pub l3_kib: u16,
}

/// The unit for float division and square roots, which is often narrower than the data path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Divider {
    pub bytes: u8,
    /// For `float` and for `double`.
    pub divide: [Cycles; 2],
    pub square_root: [Cycles; 2],
}

/// Loads and stores that are not of a whole run of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct IrregularAccess {
    /// By the target's own instruction, or lane by lane where it has none.
    pub gather_lane: Cycles,
    pub scatter_lane: Cycles,
    /// A register under a mask that is itself a vector: AVX2's `vmaskmov`, or a test and a branch for each lane on NEON.
    /// Under an AVX-512 mask, an access costs what a plain one does.
    pub masked_load: Cycles,
    pub masked_store: Cycles,
}

impl Tuning {
    /// The cycles for which a register of this many bytes takes a port.
    pub fn passes(&self, register_bytes: u32) -> u32 {
        register_bytes.div_ceil(self.datapath_bytes.into())
    }

    /// The cost of dividing `lanes` floats of this many bits; a scalar is one lane.
    pub fn divide_cycles(&self, element_bits: u32, lanes: u32) -> f32 {
        self.divider.cycles(self.divider.divide, element_bits, lanes)
    }

    pub fn square_root_cycles(&self, element_bits: u32, lanes: u32) -> f32 {
        self.divider.cycles(self.divider.square_root, element_bits, lanes)
    }
}

impl Divider {
    fn cycles(self, [float, double]: [Cycles; 2], element_bits: u32, lanes: u32) -> f32 {
        // Narrower floats are divided as `float`.
        let (each, element_bytes) = if element_bits > 32 { (double, 8) } else { (float, 4) };
        each.get() * (lanes * element_bytes).div_ceil(self.bytes.into()) as f32
    }
}
