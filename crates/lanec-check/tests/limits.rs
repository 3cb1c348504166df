//! Limits and growth, by what is the same on every run: the outcome and the memory. The commands `lanec-check limits`
//! and `lanec-check growth` add the times.

use lanec_check::Platform;
use lanec_check::stress::{GROWTH_BOUND, Meter, PROBES, SHAPES};
use libtest_mimic::{Arguments, Trial};

#[global_allocator]
static ALLOCATOR: Meter = Meter;

const PLATFORMS: [Platform; 2] = [Platform::Avx2, Platform::Neon];

fn main() {
    let probes = PROBES.iter().map(|probe| {
        Trial::test(format!("limit::{}", probe.name), || {
            Ok(PLATFORMS.iter().try_for_each(|&on| probe.run(on).map(drop))?)
        })
    });
    let shapes = SHAPES.iter().zip(PLATFORMS.into_iter().cycle()).map(|(shape, platform)| {
        Trial::test(format!("growth::{}", shape.name), move || {
            let (small, large) = (shape.cost(500, platform)?, shape.cost(5000, platform)?);
            // A vector's capacity doubles, so its bytes can be up to twice what its length needs.
            let is_bounded = |small, large| large as f64 <= small as f64 * GROWTH_BOUND * 1.1;
            let holds =
                is_bounded(small.peak_bytes, large.peak_bytes) && is_bounded(small.total_bytes, large.total_bytes);
            if holds { Ok(()) } else { Err(format!("{small:?} grows to {large:?}").into()) }
        })
    });
    libtest_mimic::run(&Arguments::from_args(), probes.chain(shapes).collect()).exit()
}
