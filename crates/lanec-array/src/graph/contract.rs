//! Matrix products and their generalisation. Each is a sum over products of two broadcast operands.

use super::{Binary, Graph, Node, Outcome, Reduction};
use crate::{Extent, Poly};
use std::collections::BTreeMap;

/// An operand, with a label for each of its axes. Letters are their own numbers, and those of `...` count down.
#[derive(Clone)]
struct Labelled {
    node: Node,
    labels: Vec<i32>,
}

type Sizes = BTreeMap<i32, Extent>;

impl Graph {
    /// NumPy's `matmul`: the last two axes are matrices, the others broadcast, and one axis alone is a vector.
    pub fn matmul(&mut self, left: Node, right: Node) -> Outcome {
        let refusal = |graph: &Self| format!("can't multiply {} by {}", graph.describe(left), graph.describe(right));
        let (left_depth, right_depth) = match (self.shape(left), self.shape(right)) {
            ([.., left], [right] | [.., right, _]) => (left, right),
            _ => return Err(refusal(self)),
        };
        if left_depth != right_depth {
            let [columns, rows] = [left_depth, right_depth].map(|size| self.interface.spell(size));
            return Err(format!("{}: {columns} columns meet {rows} rows", refusal(self)));
        }
        let subscripts = match (self.rank(left), self.rank(right)) {
            (1, 1) => "k,k->",
            (1, _) => "k,...kj->...j",
            (_, 1) => "...ik,k->...i",
            _ => "...ik,...kj->...ij",
        };
        self.einsum(subscripts, &[left, right]).map_err(|why| format!("{}: {why}", refusal(self)))
    }

    /// NumPy's `einsum`, with `...` and the implicit result. Operands are contracted in pairs, the cheapest first.
    pub fn einsum(&mut self, subscripts: &str, operands: &[Node]) -> Outcome {
        let subscripts: String = subscripts.split_whitespace().collect();
        let (inputs, result) = subscripts.split_once("->").map_or((&*subscripts, None), |(a, b)| (a, Some(b)));
        if inputs.split(',').count() != operands.len() {
            return Err(format!("`{subscripts}` doesn't describe {} operands", operands.len()));
        }
        self.common_dtype(operands)?;
        let mut terms = Vec::new();
        for (text, &node) in inputs.split(',').zip(operands) {
            let spare = self.rank(node).saturating_sub(text.replace("...", "").len());
            let labels = parse_labels(text, spare)?;
            if labels.len() != self.rank(node) {
                return Err(format!("`{text}` doesn't name the axes of {}", self.describe(node)));
            }
            terms.push(Labelled { node, labels });
        }
        let sizes = self.label_sizes(&terms)?;
        let result = result_labels(result, &terms, &sizes)?;

        while terms.len() > 1 {
            let pairs = (0..terms.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
            let cost = |&(first, second): &(usize, usize)| {
                let is_used = |label: &i32| terms[first].labels.contains(label) || terms[second].labels.contains(label);
                let used = sizes.iter().filter(|(label, _)| is_used(label));
                used.map(|(_, size)| size.fixed().unwrap_or(1000)).fold(1, i64::saturating_mul)
            };
            let (first, second) = pairs.min_by_key(cost).expect("there are two");
            let second = terms.remove(second);
            let pair = [terms.remove(first), second];
            let is_needed = |label: &i32| result.contains(label) || terms.iter().any(|x| x.labels.contains(label));
            let is_used = |label: &i32| pair.iter().any(|term| term.labels.contains(label));
            let kept = match terms.is_empty() {
                true => result.clone(),
                false => sizes.keys().copied().filter(|label| is_used(label) && is_needed(label)).collect(),
            };
            terms.insert(first, self.contract(&pair, kept, &sizes)?);
        }
        Ok(self.contract(&terms, result, &sizes)?.node)
    }

    fn label_sizes(&self, terms: &[Labelled]) -> Outcome<Sizes> {
        let mut sizes = Sizes::new();
        for (&label, size) in terms.iter().flat_map(|term| term.labels.iter().zip(self.shape(term.node))) {
            let known = sizes.entry(label).or_insert(Poly::ONE);
            if known.is(1) {
                known.clone_from(size);
            } else if known != size && !size.is(1) {
                let name = u8::try_from(label).map_or("a batch axis".into(), |letter| format!("`{}`", letter as char));
                return Err(format!(
                    "{name} is both {} and {}",
                    self.interface.spell(known),
                    self.interface.spell(size)
                ));
            }
        }
        Ok(sizes)
    }

    /// Multiplies one or two terms, and sums over the labels that aren't kept.
    fn contract(&mut self, terms: &[Labelled], kept: Vec<i32>, sizes: &Sizes) -> Outcome<Labelled> {
        let is_summed = |label: &i32| !kept.contains(label) && terms.iter().any(|term| term.labels.contains(label));
        let all: Vec<_> = kept.iter().copied().chain(sizes.keys().copied().filter(is_summed)).collect();
        let shape: Vec<_> = all.iter().map(|label| sizes[label].clone()).collect();
        self.check_shape(&shape[..kept.len()])?;
        let mut product = None;
        for term in terms {
            let position = |(label, size): (&i32, &Extent)| match all.iter().position(|other| other == label) {
                Some(axis) if !size.is(1) => Poly::axis(axis),
                _ => Poly::ZERO,
            };
            let index = term.labels.iter().zip(self.shape(term.node)).map(position).collect();
            let factor = self.view(term.node, &shape, index);
            product = Some(product.map_or(factor, |product| self.plain(Binary::Multiply, product, factor)));
        }
        let node = self.reduce_last(Reduction::Sum, product.expect("there is a term"), kept.len());
        Ok(Labelled { node, labels: kept })
    }
}

/// `...` stands for `spare` axes.
fn parse_labels(text: &str, spare: usize) -> Outcome<Vec<i32>> {
    let (before, after) = text.split_once("...").map_or((text, None), |(before, after)| (before, Some(after)));
    let letters = |part: &str| match part.chars().find(|letter| !letter.is_ascii_alphabetic()) {
        Some(other) => Err(format!("`{other}` in `{text}` is no letter")),
        None => Ok(part.bytes().map(i32::from).collect::<Vec<_>>()),
    };
    let mut labels = letters(before)?;
    if let Some(after) = after {
        labels.extend(-(spare as i32)..0);
        labels.extend(letters(after)?);
    }
    Ok(labels)
}

fn result_labels(text: Option<&str>, terms: &[Labelled], sizes: &Sizes) -> Outcome<Vec<i32>> {
    let Some(text) = text else {
        let uses = |label: i32| terms.iter().flat_map(|term| &term.labels).filter(|&&other| other == label).count();
        return Ok(sizes.keys().copied().filter(|&label| label < 0 || uses(label) == 1).collect());
    };
    let spare = sizes.range(..0).count();
    if spare > 0 && !text.contains("...") {
        return Err(format!("the result `{text}` lacks the operands' `...`"));
    }
    let labels = parse_labels(text, spare)?;
    match (0..labels.len()).find(|&at| !sizes.contains_key(&labels[at]) || labels[..at].contains(&labels[at])) {
        Some(at) => Err(format!("`{}` is in the result twice, or in no operand", labels[at] as u8 as char)),
        None => Ok(labels),
    }
}
