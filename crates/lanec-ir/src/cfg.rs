//! Predecessors, dominators and loops of a control-flow graph, for every level of IR. Nothing here recurses.

use crate::Block;

const NONE: u32 = u32::MAX;

/// The facts about one block. Only `rank` means anything for an unreachable one.
#[derive(Clone, Copy)]
struct Node {
    /// Its place in reverse postorder.
    rank: u32,
    dominator: u32,
    /// Its span in a preorder walk of the dominator tree.
    enter: u32,
    leave: u32,
    first_predecessor: u32,
    predecessor_count: u32,
}

pub struct Cfg {
    /// The reachable blocks in reverse postorder, which prefers a branch's first successor.
    pub order: Vec<Block>,
    nodes: Vec<Node>,
    predecessors: Vec<Block>,
}

impl Cfg {
    pub fn new<'a>(block_count: usize, successors: impl Fn(Block) -> &'a [Block]) -> Self {
        let blank =
            Node { rank: NONE, dominator: NONE, enter: 0, leave: 1, first_predecessor: 0, predecessor_count: 0 };
        let mut nodes = vec![blank; block_count];
        let mut order = Vec::with_capacity(block_count);
        let mut stack = Vec::with_capacity(block_count);
        stack.push((Block(0), successors(Block(0))));
        nodes[0].rank = 0;
        while let Some((block, rest)) = stack.pop() {
            let Some((&next, rest)) = rest.split_last() else {
                order.push(block);
                continue;
            };
            stack.push((block, rest));
            nodes[next.index()].predecessor_count += 1;
            if std::mem::replace(&mut nodes[next.index()].rank, 0) == NONE {
                stack.push((next, successors(next)));
            }
        }
        order.reverse();

        let mut edges = 0;
        for (rank, block) in (0..).zip(&order) {
            let node = &mut nodes[block.index()];
            (node.rank, node.first_predecessor) = (rank, edges);
            edges += std::mem::take(&mut node.predecessor_count);
        }
        let mut predecessors = vec![Block(0); edges as usize];
        for &block in &order {
            for next in successors(block) {
                let node = &mut nodes[next.index()];
                predecessors[(node.first_predecessor + node.predecessor_count) as usize] = block;
                node.predecessor_count += 1;
            }
        }
        let mut cfg = Self { order, nodes, predecessors };
        cfg.nodes[0].dominator = 0;
        cfg.refine_dominators();
        cfg.number_dominator_tree();
        // One pass sees no edge that leads back, and is right if each such edge leads to a dominator.
        let is_settled = |&block: &Block| {
            cfg.predecessors(block).iter().all(|&from| cfg.rank(from) < cfg.rank(block) || cfg.dominates(block, from))
        };
        if !cfg.order.iter().all(is_settled) {
            while cfg.refine_dominators() {}
            cfg.nodes.iter_mut().for_each(|node| (node.enter, node.leave) = (0, 1));
            cfg.number_dominator_tree();
        }
        cfg
    }

    /// One pass of Cooper, Harvey and Kennedy's iteration, and whether it changed anything. Latest predecessors go
    /// first, so a chain is climbed only once.
    fn refine_dominators(&mut self) -> bool {
        let mut changed = false;
        for &block in &self.order[1..] {
            let known = self.predecessors(block).iter().rev().filter(|from| self.nodes[from.index()].dominator != NONE);
            let common = known.map(|from| from.0).reduce(|mut a, mut b| {
                while a != b {
                    let later = if self.nodes[a as usize].rank > self.nodes[b as usize].rank { &mut a } else { &mut b };
                    *later = self.nodes[*later as usize].dominator;
                }
                a
            });
            let common = common.expect("a reachable block has an earlier predecessor");
            changed |= std::mem::replace(&mut self.nodes[block.index()].dominator, common) != common;
        }
        changed
    }

    fn number_dominator_tree(&mut self) {
        // `leave` first holds the size of the subtree, and `enter` the offset within the parent's.
        for block in self.order[1..].iter().rev() {
            let Node { dominator, leave: size, .. } = self.nodes[block.index()];
            self.nodes[block.index()].enter = self.nodes[dominator as usize].leave;
            self.nodes[dominator as usize].leave += size;
        }
        for block in &self.order[1..] {
            let base = self.nodes[self.nodes[block.index()].dominator as usize].enter;
            let node = &mut self.nodes[block.index()];
            node.enter += base;
            node.leave += node.enter;
        }
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.nodes[block.index()].rank != NONE
    }

    /// The block's place in [`Cfg::order`].
    pub fn rank(&self, block: Block) -> u32 {
        self.nodes[block.index()].rank
    }

    /// One entry for each edge from a reachable block, in reverse postorder.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        let node = &self.nodes[block.index()];
        &self.predecessors[node.first_predecessor as usize..][..node.predecessor_count as usize]
    }

    /// The nearest other block that dominates this reachable one. The entry gives itself.
    pub fn dominator(&self, block: Block) -> Block {
        Block(self.nodes[block.index()].dominator)
    }

    /// Whether every path to `below` passes `above`. Both are reachable; a block dominates itself.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let above = &self.nodes[above.index()];
        (above.enter..above.leave).contains(&self.nodes[below.index()].enter)
    }

    pub fn loops(&self) -> Loops {
        let count = self.nodes.len();
        let mut loops = Loops { innermost: vec![None; count], parent: vec![None; count], depth: vec![0; count] };
        // The outermost header found so far around each block, with path halving.
        let mut outermost: Vec<Block> = (0..count).map(Block::new).collect();
        let mut work = Vec::new();
        for &header in self.order.iter().rev() {
            work.extend(self.predecessors(header).iter().filter(|&&from| self.dominates(header, from)));
            if !work.is_empty() {
                loops.innermost[header.index()] = Some(header);
            }
            while let Some(mut block) = work.pop() {
                while outermost[Block::index(block)] != block {
                    outermost[block.index()] = outermost[outermost[block.index()].index()];
                    block = outermost[block.index()];
                }
                if block != header {
                    outermost[block.index()] = header;
                    let link = if loops.is_header(block) { &mut loops.parent } else { &mut loops.innermost };
                    link[block.index()] = Some(header);
                    work.extend(self.predecessors(block));
                }
            }
        }
        for &block in &self.order {
            let around = if loops.is_header(block) { loops.parent(block) } else { loops.innermost(block) };
            loops.depth[block.index()] =
                around.map_or(0, |header| loops.depth(header)) + u32::from(loops.is_header(block));
        }
        loops
    }
}

/// The natural loops, each named by its header. A cycle with two entries is not one.
pub struct Loops {
    innermost: Vec<Option<Block>>,
    parent: Vec<Option<Block>>,
    depth: Vec<u32>,
}

impl Loops {
    /// The header of the innermost loop that holds the block.
    pub fn innermost(&self, block: Block) -> Option<Block> {
        self.innermost[block.index()]
    }

    pub fn is_header(&self, block: Block) -> bool {
        self.innermost(block) == Some(block)
    }

    /// The header of the loop around this header's loop.
    pub fn parent(&self, header: Block) -> Option<Block> {
        self.parent[header.index()]
    }

    pub fn depth(&self, block: Block) -> u32 {
        self.depth[block.index()]
    }

    pub fn contains(&self, header: Block, block: Block) -> bool {
        std::iter::successors(self.innermost(block), |&inner| self.parent(inner))
            .find(|&around| self.depth(around) <= self.depth(header))
            == Some(header)
    }
}
