//! Transforms blocks of an image with the kernel that `build.rs` compiled, and checks it against plain loops.

use std::f32::consts::PI;

/// 8x8 samples, column after column.
type Block = [f32; 64];

unsafe extern "C" {
    fn dct_blocks(blocks: *mut Block, count: usize);
}

fn transform(blocks: &mut [Block]) {
    // Code that was compiled ahead of time doesn't check the CPU itself.
    #[cfg(target_arch = "x86_64")]
    assert!(is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma"), "this program needs AVX2 and FMA");
    // SAFETY: the kernel reads and writes exactly `count` blocks.
    unsafe { dct_blocks(blocks.as_mut_ptr(), blocks.len()) }
}

fn plain_coefficient(block: &Block, index: usize) -> f32 {
    let wave = |frequency: usize, sample: usize| match frequency {
        0 => 0.125f32.sqrt(),
        _ => 0.5 * (PI / 8.0 * (sample as f32 + 0.5) * frequency as f32).cos(),
    };
    (0..64).map(|at| block[at] * wave(index % 8, at % 8) * wave(index / 8, at / 8)).sum()
}

fn main() {
    let image: Vec<Block> = (0..100).map(|block| std::array::from_fn(|at| ((block + at * at) % 256) as f32)).collect();
    let mut spectra = image.clone();
    transform(&mut spectra);
    for (block, spectrum) in image.iter().zip(&spectra) {
        assert!((0..64).all(|index| (spectrum[index] - plain_coefficient(block, index)).abs() < 0.01));
    }
    println!("{} blocks match plain loops", image.len());
}

#[test]
fn matches_plain_loops() {
    main();
}
