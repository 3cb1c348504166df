//! The [`Tuning`] of each kind of core, as its differences from an older one.
//!
//! The figures are rounded from published ones. Code has been timed only on Zen 3 and Zen 5.

use crate::{Cycles, Divider, IrregularAccess, TileTuning, Tuning};

const fn divider(bytes: u8, divide: [f32; 2], square_root: [f32; 2]) -> Divider {
    Divider {
        bytes,
        divide: [Cycles::new(divide[0]), Cycles::new(divide[1])],
        square_root: [Cycles::new(square_root[0]), Cycles::new(square_root[1])],
    }
}

const fn irregular([gather_lane, scatter_lane]: [f32; 2], [masked_load, masked_store]: [f32; 2]) -> IrregularAccess {
    IrregularAccess {
        gather_lane: Cycles::new(gather_lane),
        scatter_lane: Cycles::new(scatter_lane),
        masked_load: Cycles::new(masked_load),
        masked_store: Cycles::new(masked_store),
    }
}

const AVX512_TILES: TileTuning = TileTuning {
    loop_multiplies: 24,
    short_loop_multiplies: 24,
    short_depth: 40,
    costly_starts: Some(2),
    brief_depth: 0,
    prefers_addend: false,
    stride_multiples: Some(6),
    port_wait_percent: 0,
    tile: Cycles::new(2.0),
    surplus_sum: Cycles::new(0.0),
    hidden_stores: Cycles::new(32.0),
    held_load: Cycles::new(0.4),
    ragged_store: Cycles::new(0.5),
    mixed_widths_percent: 8,
    split_load_permille: [0, 0, 0, 1500],
    l2_bytes_per_cycle: Some(24),
    copies_crowded_panels: false,
    in_lane_shuffle_percent: 40,
    crossing_shuffle: None,
    packed_column: Cycles::new(0.0),
    least_edge_pack: 2,
    widening: Cycles::new(2.5),
    short_kernel: Cycles::new(40.0),
    store_drain: Cycles::new(300.0),
};

/// A core that is four wide, or takes two passes over a register, runs out of slots before it outruns its second cache.
const SLOWER_AVX512_TILES: TileTuning = TileTuning { l2_bytes_per_cycle: None, ..AVX512_TILES };

const AVX2_TILES: TileTuning = TileTuning {
    loop_multiplies: 8,
    short_loop_multiplies: 8,
    brief_depth: 12,
    costly_starts: Some(1),
    port_wait_percent: 12,
    surplus_sum: Cycles::new(2.0),
    split_load_permille: [125, 250, 500, 1000],
    copies_crowded_panels: true,
    crossing_shuffle: Some(Cycles::new(1.0)),
    packed_column: Cycles::new(1.0),
    least_edge_pack: 3,
    ..SLOWER_AVX512_TILES
};

/// On a core that is four wide, a loop's upkeep takes slots from its multiplies.
const UNROLLED_AVX2_TILES: TileTuning = TileTuning { loop_multiplies: 16, short_loop_multiplies: 12, ..AVX2_TILES };

const NEON_TILES: TileTuning =
    TileTuning { costly_starts: None, stride_multiples: None, in_lane_shuffle_percent: 100, ..SLOWER_AVX512_TILES };

/// For a core that is not known, so it avoids what any common one does badly, such as AMD's masked stores.
pub const X86_64_V3: Tuning = Tuning {
    issue_width: 6,
    datapath_bytes: 32,
    prefers_256_bits: false,
    vector_ports: 3,
    fma_ports: 2,
    shuffle_ports: 2,
    load_ports: 2,
    store_ports: 1,
    add_latency: 4,
    multiply_latency: 4,
    fma_latency: 4,
    forwarding_latency: 10,
    mispredict_latency: 17,
    window: 96,
    tiles: &AVX2_TILES,
    avx512_tiles: &AVX512_TILES,
    l1_way_bytes: 4096,
    divider: divider(32, [5.0, 8.0], [6.0, 9.0]),
    irregular: irregular([1.2, 1.5], [1.0, 12.0]),
    l1_data_kib: 32,
    l2_kib: 512,
    l3_kib: 4096,
};

pub const X86_64_V4: Tuning = Tuning { datapath_bytes: 64, prefers_256_bits: true, ..X86_64_V3 };

pub const HASWELL: Tuning = Tuning {
    tiles: &UNROLLED_AVX2_TILES,
    avx512_tiles: &SLOWER_AVX512_TILES,
    issue_width: 4,
    shuffle_ports: 1,
    add_latency: 3,
    multiply_latency: 5,
    fma_latency: 5,
    divider: divider(16, [7.0, 10.0], [7.0, 12.0]),
    irregular: irregular([1.3, 1.5], [2.0, 2.0]),
    l2_kib: 256,
    l3_kib: 2048,
    ..X86_64_V3
};

pub const SKYLAKE: Tuning = Tuning {
    add_latency: 4,
    multiply_latency: 4,
    fma_latency: 4,
    divider: divider(16, [2.7, 4.0], [3.0, 4.5]),
    // Microcode has since made the gather slower than it was built to be.
    irregular: irregular([1.2, 1.2], [0.5, 1.0]),
    ..HASWELL
};

pub const CANNON_LAKE: Tuning = Tuning { prefers_256_bits: true, ..SKYLAKE };

/// With 512-bit registers in use, one of the three vector ports closes.
pub const SKYLAKE_SERVER: Tuning =
    Tuning { datapath_bytes: 64, vector_ports: 2, l2_kib: 1024, l3_kib: 1408, ..CANNON_LAKE };

pub const ICE_LAKE: Tuning =
    Tuning { issue_width: 5, shuffle_ports: 2, store_ports: 2, l1_data_kib: 48, l2_kib: 512, ..CANNON_LAKE };

pub const ICE_LAKE_SERVER: Tuning =
    Tuning { avx512_tiles: &AVX512_TILES, issue_width: 5, l1_data_kib: 48, l2_kib: 1280, ..SKYLAKE_SERVER };

pub const SAPPHIRE_RAPIDS: Tuning = Tuning {
    issue_width: 6,
    add_latency: 3,
    irregular: irregular([0.6, 0.7], [0.5, 1.0]),
    l2_kib: 2048,
    l3_kib: 1920,
    ..ICE_LAKE_SERVER
};

pub const ALDER_LAKE: Tuning = Tuning {
    tiles: &AVX2_TILES,
    issue_width: 6,
    prefers_256_bits: false,
    load_ports: 3,
    add_latency: 3,
    irregular: irregular([0.5, 1.2], [0.5, 1.0]),
    l2_kib: 1280,
    l3_kib: 3072,
    ..ICE_LAKE
};

pub const NOVA_LAKE: Tuning = Tuning { prefers_256_bits: true, ..ALDER_LAKE };

pub const GRACEMONT: Tuning = Tuning {
    issue_width: 5,
    datapath_bytes: 16,
    store_ports: 2,
    add_latency: 3,
    fma_latency: 6,
    divider: divider(8, [5.0, 8.0], [6.0, 12.0]),
    irregular: irregular([3.0, 1.5], [2.0, 12.0]),
    l2_kib: 2048,
    l3_kib: 2048,
    ..X86_64_V3
};

pub const KNIGHTS_LANDING: Tuning = Tuning { issue_width: 2, vector_ports: 2, datapath_bytes: 32, ..GRACEMONT };

pub const ZEN_1: Tuning = Tuning {
    avx512_tiles: &SLOWER_AVX512_TILES,
    issue_width: 5,
    datapath_bytes: 16,
    vector_ports: 4,
    add_latency: 3,
    multiply_latency: 3,
    fma_latency: 5,
    mispredict_latency: 18,
    divider: divider(16, [3.0, 4.5], [5.0, 8.0]),
    irregular: irregular([2.5, 1.5], [10.0, 24.0]),
    l3_kib: 2048,
    ..X86_64_V3
};

pub const ZEN_2: Tuning = Tuning {
    datapath_bytes: 32,
    divider: divider(32, [3.5, 4.5], [5.5, 8.5]),
    irregular: irregular([2.0, 1.5], [0.5, 18.0]),
    l3_kib: 4096,
    ..ZEN_1
};

pub const ZEN_3: Tuning = Tuning {
    issue_width: 6,
    fma_latency: 4,
    // As many sums as ports times latency keep every port busy, with none to spare.
    tiles: &TileTuning { port_wait_percent: 0, prefers_addend: true, ..AVX2_TILES },
    irregular: irregular([1.1, 1.5], [0.5, 12.0]),
    ..ZEN_2
};

pub const ZEN_4: Tuning =
    Tuning { tiles: &AVX2_TILES, irregular: irregular([1.1, 4.0], [0.5, 12.0]), l2_kib: 1024, ..ZEN_3 };

pub const ZEN_5: Tuning = Tuning {
    avx512_tiles: &AVX512_TILES,
    issue_width: 8,
    datapath_bytes: 64,
    add_latency: 2,
    divider: divider(64, [3.0, 5.0], [4.5, 8.5]),
    l1_data_kib: 48,
    ..ZEN_4
};

/// For a core that is not known: one of the larger ones, as servers and laptops have.
pub const AARCH64: Tuning = Tuning {
    issue_width: 6,
    datapath_bytes: 16,
    prefers_256_bits: false,
    vector_ports: 4,
    fma_ports: 4,
    shuffle_ports: 4,
    load_ports: 3,
    store_ports: 2,
    add_latency: 2,
    multiply_latency: 3,
    fma_latency: 4,
    forwarding_latency: 10,
    mispredict_latency: 12,
    window: 96,
    tiles: &NEON_TILES,
    avx512_tiles: &NEON_TILES,
    l1_way_bytes: 4096,
    divider: divider(8, [2.0, 3.5], [2.0, 4.0]),
    irregular: irregular([1.0, 1.0], [8.0, 8.0]),
    l1_data_kib: 64,
    l2_kib: 1024,
    l3_kib: 2048,
};

pub const NEOVERSE_V: Tuning = Tuning { issue_width: 8, ..AARCH64 };

pub const CORTEX_A78: Tuning = Tuning {
    issue_width: 5,
    vector_ports: 2,
    fma_ports: 2,
    shuffle_ports: 2,
    divider: divider(8, [3.5, 7.0], [3.5, 7.5]),
    l2_kib: 512,
    ..AARCH64
};

pub const CORTEX_A76: Tuning = Tuning { issue_width: 4, load_ports: 2, store_ports: 1, ..CORTEX_A78 };

pub const CORTEX_A72: Tuning = Tuning {
    issue_width: 3,
    datapath_bytes: 8,
    load_ports: 1,
    add_latency: 4,
    multiply_latency: 4,
    fma_latency: 7,
    mispredict_latency: 15,
    divider: divider(8, [7.0, 14.0], [10.0, 24.0]),
    l1_data_kib: 32,
    l2_kib: 1024,
    ..CORTEX_A76
};

pub const CORTEX_A53: Tuning =
    Tuning { issue_width: 2, shuffle_ports: 1, fma_latency: 8, mispredict_latency: 8, l2_kib: 512, ..CORTEX_A72 };

pub const CORTEX_A55: Tuning = Tuning { fma_latency: 4, l2_kib: 256, ..CORTEX_A53 };

/// The performance cores from the A14 and M1 on. The second cache is a cluster's, and this is a core's share.
pub const APPLE: Tuning = Tuning {
    issue_width: 8,
    add_latency: 3,
    multiply_latency: 4,
    mispredict_latency: 14,
    divider: divider(16, [1.0, 1.0], [2.0, 2.0]),
    l1_data_kib: 128,
    l2_kib: 4096,
    l3_kib: 8192,
    ..AARCH64
};

pub const APPLE_M4: Tuning = Tuning { issue_width: 10, add_latency: 2, multiply_latency: 3, fma_latency: 3, ..APPLE };

pub const APPLE_A7: Tuning = Tuning {
    issue_width: 6,
    vector_ports: 3,
    fma_ports: 3,
    shuffle_ports: 3,
    load_ports: 2,
    l1_data_kib: 64,
    l2_kib: 1024,
    ..APPLE
};

pub const ORYON: Tuning = Tuning { load_ports: 4, l1_data_kib: 96, ..APPLE };

pub const AMPERE_1: Tuning = Tuning { add_latency: 4, multiply_latency: 4, fma_latency: 5, l2_kib: 2048, ..CORTEX_A76 };

pub const CARMEL: Tuning = Tuning { fma_latency: 6, ..AMPERE_1 };

pub const THUNDER_X2: Tuning = Tuning { add_latency: 6, multiply_latency: 6, l1_data_kib: 32, l2_kib: 256, ..CARMEL };

pub const A64FX: Tuning =
    Tuning { shuffle_ports: 1, add_latency: 9, multiply_latency: 9, fma_latency: 9, l2_kib: 8192, ..CORTEX_A76 };
