//! A tree as flat lists, for saving. Counts are left out: they follow from the members.

use std::collections::HashMap;
use std::fmt::Display;
use std::hash::Hash;

use super::{Feature, Member, Tree};
use crate::Error;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Outline<K> {
    /// The number of children of each node, a node before its children.
    pub shape: Vec<usize>,
    /// The features of each leaf, in the order of `shape`.
    pub leaves: Vec<Vec<Feature>>,
    /// Each instance with its index in `leaves`, in the order added.
    pub members: Vec<(Member<K>, usize)>,
}

impl<K: Clone + Display + Hash + Ord> Tree<K> {
    pub fn outline(&self) -> Outline<K> {
        let (mut shape, mut leaves, mut indices) = (Vec::new(), Vec::new(), HashMap::new());
        for node in self.root.into_iter().flat_map(|root| self.walk(root)) {
            shape.push(self.children(node).len());
            if let Some(leaf) = &self.nodes[node].leaf {
                indices.insert(node, leaves.len());
                leaves.push(leaf.features.to_vec());
            }
        }
        let members = self.arrivals().map(|(m, leaf)| (m, indices[&leaf]));
        Outline {
            shape,
            leaves,
            members: members.collect(),
        }
    }

    /// # Errors
    /// [`Error::Invalid`] when the lists do not describe a tree that could have grown.
    pub fn from_outline(outline: Outline<K>) -> Result<Self, Error> {
        let damaged = || Error::Invalid("Its nodes and members do not agree.".into());
        let mut members = vec![Vec::new(); outline.leaves.len()];
        for (arrival, (member, leaf)) in (0..).zip(outline.members) {
            let leaf = members.get_mut(leaf).ok_or_else(damaged)?;
            leaf.push((member, arrival));
        }
        let mut leaves = outline.leaves.into_iter().zip(members).rev();
        let (mut tree, mut finished) = (Self::default(), Vec::new());
        // Read backwards, a node's children are the last nodes finished.
        for &children in outline.shape.iter().rev() {
            let node = if children == 0 {
                let (features, members) = leaves.next().ok_or_else(damaged)?;
                if !features.is_sorted_by(|a, b| a < b) || tree.leaves.contains_key(&features[..]) {
                    return Err(damaged());
                }
                let leaf = tree.new_leaf(&members.first().ok_or_else(damaged)?.0, &features);
                for (member, arrival) in members {
                    tree.check_vacant(&member.key)?;
                    tree.count(leaf, &member, &features);
                    tree.enrol(leaf, member, arrival);
                }
                leaf
            } else if (2..=finished.len()).contains(&children) {
                let children: Vec<_> = finished.drain(finished.len() - children..).rev().collect();
                tree.new_parent(&children)
            } else {
                return Err(damaged());
            };
            finished.push(node);
        }
        tree.root = finished.pop();
        if !finished.is_empty() || leaves.next().is_some() {
            return Err(damaged());
        }
        Ok(tree)
    }
}
