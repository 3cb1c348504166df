//! The one model of a core, which costs both matrix plans and vectorised loops.
//!
//! Nothing here changes what code computes, only which of the right answers is chosen. Counts of vector operations are
//! of those up to [`Tuning::datapath_bytes`] wide, and costs are reciprocal throughputs unless they are called
//! latencies.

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
    /// The instructions that the core is sure to look ahead, within which one chain of sums overlaps the next.
    pub window: u16,

    pub divider: Divider,
    pub irregular: IrregularAccess,

    /// How the core runs a product's tiles, without AVX-512 and with it. See [`crate::Target::tile_tuning`].
    pub tiles: &'static TileTuning,
    pub avx512_tiles: &'static TileTuning,

    pub l1_data_kib: u16,
    /// The bytes after which the sets of the first cache repeat.
    pub l1_way_bytes: u16,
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
    /// A register under a mask that is itself a vector: AVX2's `vmaskmov`, or a test and a branch for each lane on
    /// NEON. Under an AVX-512 mask, an access costs what a plain one does.
    pub masked_load: Cycles,
    pub masked_store: Cycles,
}

/// What timing tiles of products has shown, beyond what ports and latencies explain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TileTuning {
    /// An inner loop hides its own upkeep once it has this many multiplying instructions.
    pub loop_multiplies: u8,
    /// The same for a short loop, where code may be better spent on terms before it.
    pub short_loop_multiplies: u8,
    /// The most terms of a short loop. With many more trips, its exit is mispredicted.
    pub short_depth: u8,
    /// Before a short loop, starting sums from nothing shows in the time once there are more than this many times as
    /// many as are in flight.
    pub costly_starts: Option<u8>,
    /// The most terms of a loop whose first one is better written out, however few the sums.
    pub brief_depth: u8,
    /// Sums that can start from a matrix that is added do so, even where starting them from nothing would be costly.
    pub prefers_addend: bool,
    /// The most multiples of a run-time stride that stay in general registers, if there are too few of those.
    pub stride_multiples: Option<u8>,
    /// How much longer a chain of sums takes because a term may wait for its port.
    pub port_wait_percent: u8,

    /// To enter and leave a tile's loops.
    pub tile: Cycles,
    /// What each sum beyond those in flight adds to the change from one tile to the next.
    pub surplus_sum: Cycles,
    /// The stores that drain while the next tile begins.
    pub hidden_stores: Cycles,
    /// What shows of each load of a panel that stays in registers. Most of it overlaps the first tiles.
    pub held_load: Cycles,
    /// What a register with a number of rows that is no power of two adds to its store, in masks or pieces.
    pub ragged_store: Cycles,
    /// What a tile loses when some of its instructions take two passes and others one, since ports then stand idle.
    pub mixed_widths_percent: u8,

    /// What a misaligned load of 8, 16, 32 or 64 bytes costs on top of itself, in thousandths of a load.
    pub split_load_permille: [u16; 4],
    /// The bytes that the second cache delivers in a cycle to loads that stride, if the core can outrun it.
    pub l2_bytes_per_cycle: Option<u8>,
    /// Whether it pays to copy a panel whose columns crowd a few sets of the first cache.
    pub copies_crowded_panels: bool,

    /// A shuffle within 128-bit lanes, as a share of any other, since more ports may do it.
    pub in_lane_shuffle_percent: u8,
    /// A shuffle of single lanes between the halves of a register, if it costs more than others.
    pub crossing_shuffle: Option<Cycles>,
    /// To move a few rows of one column to and from their lanes in a register of several columns.
    pub packed_column: Cycles,
    /// The fewest columns in a register for which the last rows of a product are worth a band of their own.
    pub least_edge_pack: u8,
    /// What packing columns past 128 bits adds, in constants and `vzeroupper`, however small the tile.
    pub widening: Cycles,
    /// A kernel that is longer than this hides the wait for a store that can't hand its data to a load.
    pub short_kernel: Cycles,
    /// After this long, stores have reached the cache.
    pub store_drain: Cycles,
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
