//! Searches for the shortest way to make each shuffle of four lanes from two vectors.

use crate::moves::{Move, ZERO};

/// Lanes 0 to 7 of the sources, or this for a lane that does not matter.
const ANY: u8 = 8;
type Mask = [u8; 4];

/// Past this, a table lookup is as short.
const MOST_STEPS: usize = 3;
const NO_RECIPE: [u16; 3] = [u16::MAX; 3];
const SOURCES: [Mask; 2] = [[0, 1, 2, 3], [4, 5, 6, 7]];

fn index(mask: Mask) -> usize {
    mask.iter().fold(0, |index, &lane| index * 9 + usize::from(lane))
}

fn applied(step: &Move, operands: [Mask; 2]) -> Mask {
    std::array::from_fn(|lane| match step.map[4 * lane] {
        ZERO => ANY,
        byte => operands[usize::from(byte / 16)][usize::from(byte % 16 / 4)],
    })
}

/// For each mask, by its lanes as a number in base 9: the last move, and the masks of that move's two operands.
pub fn recipes(moves: &[Move]) -> Vec<[u16; 3]> {
    let moves = &moves[..moves.partition_point(|step| step.grain() >= 4)];
    let mut recipes = vec![NO_RECIPE; 9usize.pow(4)];
    // Steps count eight, and one more where they overwrite an operand, which may take a copy.
    let mut costs = vec![u32::MAX; recipes.len()];
    let mut levels = vec![SOURCES.to_vec()];
    SOURCES.iter().for_each(|&source| costs[index(source)] = 0);

    for steps in 1..=MOST_STEPS {
        let mut pairs: Vec<_> = levels[steps - 1].iter().map(|&mask| [mask, mask]).collect();
        for left_steps in 0..steps {
            for &left in &levels[left_steps] {
                pairs.extend(levels[steps - 1 - left_steps].iter().map(|&right| [left, right]));
            }
        }
        let mut found = Vec::new();
        for operands in pairs {
            let [left, right] = operands.map(index);
            let before = costs[left] + if left == right { 0 } else { costs[right] };
            for (number, step) in moves.iter().enumerate() {
                let (mask, cost) = (applied(step, operands), before + 8 + u32::from(step.is_destructive));
                let known = &mut costs[index(mask)];
                if *known == u32::MAX {
                    found.push(mask);
                }
                if cost < *known {
                    *known = cost;
                    recipes[index(mask)] = [number, left, right].map(|number| number as u16);
                }
            }
        }
        levels.push(found);
    }

    // A recipe also serves each mask that asks for only some of its lanes.
    for &mask in levels.iter().flatten() {
        for dropped in 1..16 {
            let looser = index(std::array::from_fn(|lane| if dropped >> lane & 1 == 1 { ANY } else { mask[lane] }));
            if costs[index(mask)] < costs[looser] {
                (costs[looser], recipes[looser]) = (costs[index(mask)], recipes[index(mask)]);
            }
        }
    }
    recipes
}
