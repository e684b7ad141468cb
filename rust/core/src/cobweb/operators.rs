//! Scores the four ways in which an inner node can take an instance.
//!
//! With `S` the sum of a node's squared counts and `n` its size, a partition into `q` children has
//! the category utility `(W / n - S / n²) / q`, where `W` sums `S / n` over the children.

use super::{Counts, Feature, Node, NodeId};

/// Operators whose utilities are this close count as tied, and the simpler one wins.
const TIE: f64 = 1e-12;

pub(super) enum Operator {
    Host(NodeId),
    New,
    Merge(NodeId, NodeId),
    Split(NodeId),
}

/// A node's term of `W`.
pub(super) fn weight(counts: &Counts) -> f64 {
    counts.squares() as f64 / f64::from(counts.size())
}

pub(super) fn utility(weights: f64, children: usize, size: f64, squares: i64) -> f64 {
    (weights - squares as f64 / size) / (size * children as f64)
}

/// How much `W` rises when a node hosts the instance: one division, so equal gains compare equal.
fn gain(size: u32, squares: i64, overlap: i64, known: usize) -> f64 {
    let size = i64::from(size);
    (size * (2 * overlap + known as i64) - squares) as f64 / (size * (size + 1)) as f64
}

#[derive(Clone, Copy)]
struct Host {
    node: NodeId,
    overlap: i64,
    gain: f64,
}

/// The children of one node, weighed against the instance.
#[derive(Clone, Copy)]
pub(super) struct Survey {
    weights: f64,
    best: Host,
    second: Host,
}

impl Survey {
    pub(super) fn of<K>(nodes: &[Node<K>], parent: NodeId, features: &[Feature]) -> Self {
        let nobody = Host {
            node: parent,
            overlap: 0,
            gain: f64::NEG_INFINITY,
        };
        let (mut weights, mut best, mut second) = (0.0, nobody, nobody);
        for &node in &nodes[parent].children {
            let counts = &nodes[node].counts;
            let overlap = counts.overlap(features);
            let gain = gain(counts.size(), counts.squares(), overlap, features.len());
            let host = Host {
                node,
                overlap,
                gain,
            };
            weights += weight(counts);
            if gain > best.gain {
                (best, second) = (host, best);
            } else if gain > second.gain {
                second = host;
            }
        }
        Self {
            weights,
            best,
            second,
        }
    }

    /// Picks the operator for `parent`, whose counts already include the instance.
    ///
    /// Also returns the survey of the best child, which is where hosting leads next.
    pub(super) fn choose<K>(
        &self,
        nodes: &[Node<K>],
        parent: NodeId,
        features: &[Feature],
    ) -> (Operator, Self) {
        let (whole, children) = (&nodes[parent].counts, nodes[parent].children.len());
        let score = |weights, children| {
            utility(weights, children, f64::from(whole.size()), whole.squares())
        };
        let (best, second) = (self.best, self.second);
        let (a, b) = (&nodes[best.node], &nodes[second.node]);
        let below = Self::of(nodes, best.node, features);
        let others = self.weights - weight(&a.counts);

        let host = score(self.weights + best.gain, children);
        let new = score(self.weights + features.len() as f64, children + 1);
        let (mut merge, mut split) = (f64::NEG_INFINITY, f64::NEG_INFINITY);
        if children > 2 {
            let size = a.counts.size() + b.counts.size();
            let squares = a.counts.union_squares(&b.counts);
            let gain = gain(size, squares, best.overlap + second.overlap, features.len());
            let merged = squares as f64 / f64::from(size) + gain;
            merge = score(others - weight(&b.counts) + merged, children - 1);
        }
        if !a.children.is_empty() {
            let gain = below.best.gain.max(second.gain);
            let children = children - 1 + a.children.len();
            split = score(others + below.weights + gain, children);
        }

        let enough = host.max(new).max(merge).max(split) - TIE;
        let operator = if host >= enough {
            Operator::Host(best.node)
        } else if new >= enough {
            Operator::New
        } else if merge >= enough {
            Operator::Merge(best.node, second.node)
        } else {
            Operator::Split(best.node)
        };
        (operator, below)
    }
}
