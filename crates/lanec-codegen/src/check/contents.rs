//! The values that each register and slot is sure to hold, at one point of the code.
//!
//! Every block keeps its own, and a large function has thousands of slots. So it is a tree whose copies share all that
//! they have in common: copying, changing and comparing cost only as much as the difference.

use crate::VReg;
use smallvec::SmallVec;
use std::rc::Rc;

/// After a phi, one cell may hold several values.
pub(super) type Names = SmallVec<[VReg; 2]>;

const BITS: u32 = 4;

#[derive(Clone)]
enum Node {
    Leaf(Names),
    Branch([Tree; 1 << BITS]),
}

type Tree = Option<Rc<Node>>;

#[derive(Clone)]
pub(super) struct Contents {
    root: Tree,
    height: u32,
}

fn digit(cell: usize, level: u32) -> usize {
    cell >> (BITS * level) & ((1 << BITS) - 1)
}

fn is_same(first: &Tree, second: &Tree) -> bool {
    first.as_ref().map(Rc::as_ptr) == second.as_ref().map(Rc::as_ptr)
}

impl Contents {
    /// With nothing in any of this many cells.
    pub fn new(cells: usize) -> Self {
        Self { root: None, height: cells.ilog2() / BITS + 1 }
    }

    pub fn get(&self, cell: usize) -> &[VReg] {
        let mut tree = &self.root;
        for level in (0..self.height).rev() {
            let Some(Node::Branch(children)) = tree.as_deref() else { return &[] };
            tree = &children[digit(cell, level)];
        }
        if let Some(Node::Leaf(names)) = tree.as_deref() { names } else { &[] }
    }

    pub fn set(&mut self, cell: usize, names: Names) {
        let mut tree = &mut self.root;
        for level in (0..self.height).rev() {
            let node = Rc::make_mut(tree.get_or_insert_with(|| Rc::new(Node::Branch(Default::default()))));
            let Node::Branch(children) = node else { unreachable!("leaves are at the bottom") };
            tree = &mut children[digit(cell, level)];
        }
        *tree = (!names.is_empty()).then(|| Rc::new(Node::Leaf(names)));
    }

    pub fn retain(&mut self, cell: usize, keeps: impl Fn(VReg) -> bool) {
        let names = self.get(cell);
        if !names.iter().all(|&name| keeps(name)) {
            self.set(cell, names.iter().copied().filter(|&name| keeps(name)).collect());
        }
    }

    /// Keeps only what `other` holds too, and says whether anything went.
    pub fn intersect(&mut self, other: &Self) -> bool {
        let mut has_lost = false;
        self.root = intersection(&self.root, &other.root, &mut has_lost);
        has_lost
    }
}

/// Where it can, the result shares the nodes of `new`, which the next blocks will share too.
fn intersection(known: &Tree, new: &Tree, has_lost: &mut bool) -> Tree {
    if is_same(known, new) {
        return new.clone();
    }
    let node = match (known.as_deref()?, new.as_deref()) {
        (Node::Leaf(names), others) => {
            let others = if let Some(Node::Leaf(others)) = others { &others[..] } else { &[] };
            let both: Names = names.iter().copied().filter(|name| others.contains(name)).collect();
            *has_lost |= both.len() < names.len();
            if both[..] == *others {
                return new.clone();
            }
            Node::Leaf(both)
        }
        (Node::Branch(children), others) => {
            let none = Default::default();
            let others = if let Some(Node::Branch(others)) = others { others } else { &none };
            let both: [Tree; 1 << BITS] = std::array::from_fn(|at| intersection(&children[at], &others[at], has_lost));
            if both.iter().zip(others).all(|(own, other)| is_same(own, other)) {
                return new.clone();
            }
            Node::Branch(both)
        }
    };
    Some(Rc::new(node))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn copies_change_apart_and_meet_in_what_both_hold() {
        let names = |numbers: &[u32]| numbers.iter().map(|&number| VReg(number)).collect::<Names>();
        let mut first = Contents::new(5000);
        first.set(3, names(&[1, 2]));
        first.set(4999, names(&[7]));
        let mut second = first.clone();
        second.set(100, names(&[9]));
        assert!(!first.intersect(&second) && first.get(100).is_empty());
        second.retain(3, |name| name == VReg(2));
        assert_eq!(first.get(3), &names(&[1, 2])[..]);
        assert!(first.intersect(&second) && !first.intersect(&second));
        assert_eq!([first.get(3), first.get(4999)], [[VReg(2)], [VReg(7)]]);
        assert!(first.intersect(&Contents::new(5000)) && first.get(4999).is_empty());
    }
}
