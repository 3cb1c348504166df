//! Runs plans on maps of bytes. That the maps describe the instructions is tested by running code.

use super::{ANY, Input, Map, Plan, Request, ZERO};

fn request(lane_bytes: u8, lanes: &[u8]) -> Request {
    let byte = |place: usize| match lanes[place / usize::from(lane_bytes)] {
        special @ (ANY | ZERO) => special,
        lane => lane * lane_bytes + place as u8 % lane_bytes,
    };
    Request { map: std::array::from_fn(byte), lane_bytes, spare: 15, home: Some(0), misplaced: 14, in_loop: false }
}

/// Checks the plan, and gives its cost.
fn checked_cost(request: &Request) -> u32 {
    let source = |source: u8| -> Map { std::array::from_fn(|place| 16 * source + place as u8) };
    let (plan, cost) = request.plan();
    let made = match &plan {
        Plan::Table => return cost,
        Plan::Masked(mask) => {
            let other = if request.sources() == 2 { source(1) } else { [ZERO; 16] };
            std::array::from_fn(|place| if mask[place] == 0 { other[place] } else { place as u8 })
        }
        Plan::Steps(steps) => {
            let mut results: Vec<Map> = Vec::new();
            for step in steps {
                let inputs = step.inputs.map(|input| match input {
                    Input::Source(number) => source(number),
                    Input::Zeros => [ZERO; 16],
                    Input::Step(number) => results[usize::from(number)],
                });
                results
                    .push(step.kind().map.map(|from| *inputs.as_flattened().get(usize::from(from)).unwrap_or(&ZERO)));
            }
            results[steps.len() - 1]
        }
    };
    assert!(
        request.map.iter().zip(made).all(|(&wanted, made)| wanted == ANY || wanted == made),
        "{request:?} {plan:?}"
    );
    cost
}

fn is_identity(request: &Request) -> bool {
    let moved: Vec<_> = (0..).zip(request.map).filter(|&(_, byte)| byte != ANY).collect();
    moved.iter().all(|&(_, byte)| byte == ZERO) || moved.iter().all(|&(place, byte)| byte == moved[0].1 & 0x70 | place)
}

#[test]
fn four_lane_masks_are_right_and_short() {
    let masks = (0..4096u32).map(|mask| request(4, &[0, 3, 6, 9].map(|shift| (mask >> shift & 7) as u8)));
    let total: u32 = masks.filter(|request| !is_identity(request)).map(|request| checked_cost(&request)).sum();
    assert!(total <= 10_403, "{total}");
}

#[test]
fn masks_with_free_and_zero_lanes_are_right() {
    let mut state = 0x2545_f491_4f6c_dd1d_u64;
    let mut below = |limit: u8| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (state >> 33) as u8 % limit
    };
    for _ in 0..1500 {
        let (lane_bytes, sources, density) = (1 << below(4), 1 + below(4), 2 + below(7));
        let count = 16 / lane_bytes;
        let lane = |_| match below(density) {
            0 => below(count * sources),
            1 if below(4) == 0 => ZERO,
            _ => ANY,
        };
        let lanes: Vec<u8> = (0..count).map(lane).collect();
        let request = Request { spare: below(16), in_loop: below(2) == 0, ..request(lane_bytes, &lanes) };
        if !is_identity(&request) {
            checked_cost(&request);
        }
    }
}

#[test]
fn a_loop_takes_one_lookup_over_two_steps() {
    let reversal = request(1, &std::array::from_fn::<u8, 16, _>(|lane| 15 - lane as u8));
    assert!(matches!(reversal.plan(), (Plan::Steps(_), 2)));
    assert!(matches!(Request { in_loop: true, ..reversal }.plan(), (Plan::Table, 1)));
}
