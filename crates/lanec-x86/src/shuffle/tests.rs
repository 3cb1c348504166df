//! How long plans are. That they are right is tested by running them, in `lanec-check`.

use super::{Plan, Setting};
use lanec_lir::{Pick, Shuffle};
use lanec_target::Features;

fn steps(features: Features, lane_bytes: u8, indices: &[usize]) -> usize {
    let pick =
        |&index: &usize| Pick::Lane { source: (index / indices.len()) as u8, lane: (index % indices.len()) as u8 };
    let shuffle = Shuffle { lane_bytes, picks: indices.iter().map(pick).collect() };
    Plan::new(&shuffle, Setting { features, is_float: false, is_in_loop: false, loaded: [0; 4] }).steps.len()
}

fn four_lane_masks() -> impl Iterator<Item = [usize; 4]> {
    (0..4096).map(|bits| [0, 3, 6, 9].map(|shift| bits >> shift & 7))
}

#[test]
fn four_words_take_two_instructions() {
    assert_eq!(four_lane_masks().map(|mask| steps(Features::empty(), 4, &mask)).max(), Some(2));
}

#[test]
fn four_doubles_take_three_instructions() {
    assert_eq!(four_lane_masks().map(|mask| steps(Features::empty(), 8, &mask)).max(), Some(3));
}

#[test]
fn scattered_bytes_of_four_sources_have_a_plan() {
    for (features, lanes, most) in [(Features::empty(), 16, 7), (Features::empty(), 32, 19), (Features::AVX512, 64, 48)]
    {
        let indices: Vec<_> =
            (0..lanes).map(|place| (place * place * 7 + place * 38 + place / 3) % (4 * lanes)).collect();
        let length = steps(features, 1, &indices);
        assert!(length <= most, "{lanes} bytes take {length} instructions");
    }
}
