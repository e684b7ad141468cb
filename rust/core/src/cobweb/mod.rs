//! COBWEB (Fisher, 1987) with deletion, and with the longest member as each cluster's representative.
//!
//! Nodes live in one vector and every walk is a loop, so no depth overflows the stack.

mod counts;
mod operators;
mod outline;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};
use std::fmt::Display;
use std::hash::Hash;
use std::sync::Arc;

pub use counts::{Counts, Feature};
use operators::{Operator, Survey};
pub use outline::Outline;

use crate::Error;

/// Names a node until the tree next changes.
pub type NodeId = usize;

/// An instance's identity. Members sort by descending length, then by key.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Member<K> {
    // The bits of non-negative floats sort as the floats do.
    length: Reverse<u64>,
    pub key: K,
}

impl<K: Display> Member<K> {
    /// # Errors
    /// [`Error::Invalid`] unless `length` is finite and not negative.
    pub fn new(key: K, length: f64) -> Result<Self, Error> {
        if !(length.is_finite() && length >= 0.0) {
            return Err(Error::Invalid(format!(
                "The length of {key} is {length}. Give a finite number that is not negative."
            )));
        }
        let length = Reverse(length.abs().to_bits());
        Ok(Self { length, key })
    }

    pub fn length(&self) -> f64 {
        f64::from_bits(self.length.0)
    }
}

/// All instances with one identical list of features.
#[derive(Debug)]
struct Leaf<K> {
    features: Arc<[Feature]>,
    members: BTreeSet<Member<K>>,
}

#[derive(Debug)]
struct Node<K> {
    counts: Counts,
    children: Vec<NodeId>,
    parent: Option<NodeId>,
    representative: Member<K>,
    leaf: Option<Leaf<K>>,
}

#[derive(Debug)]
struct Place {
    leaf: NodeId,
    length: Reverse<u64>,
    /// Rises with each instance added.
    arrival: u64,
}

/// A concept hierarchy over instances named by keys of type `K`.
#[derive(Debug)]
pub struct Tree<K> {
    nodes: Vec<Node<K>>,
    vacant: Vec<NodeId>,
    root: Option<NodeId>,
    leaves: HashMap<Arc<[Feature]>, NodeId>,
    places: HashMap<K, Place>,
    arrivals: u64,
}

impl<K> Default for Tree<K> {
    fn default() -> Self {
        Self {
            nodes: Vec::new(),
            vacant: Vec::new(),
            root: None,
            leaves: HashMap::new(),
            places: HashMap::new(),
            arrivals: 0,
        }
    }
}

impl<K: Clone + Display + Hash + Ord> Tree<K> {
    /// Adds an instance with the given features, in any order.
    ///
    /// # Errors
    /// [`Error::Invalid`] when the key is taken.
    pub fn add(&mut self, member: Member<K>, mut features: Vec<Feature>) -> Result<(), Error> {
        self.check_vacant(&member.key)?;
        features.sort_unstable();
        features.dedup();
        let leaf = if let Some(&leaf) = self.leaves.get(&features[..]) {
            let mut next = Some(leaf);
            while let Some(node) = next {
                self.count(node, &member, &features);
                next = self.nodes[node].parent;
            }
            leaf
        } else {
            let parent = self.descend(&member, &features);
            let leaf = self.new_leaf(&member, &features);
            self.count(leaf, &member, &features);
            self.attach(leaf, parent);
            leaf
        };
        self.enrol(leaf, member, self.arrivals);
        Ok(())
    }

    /// Removes an instance. A node left with one child gives way to it, and nothing else moves.
    ///
    /// # Errors
    /// [`Error::Invalid`] when no instance has this key.
    pub fn remove(&mut self, key: &K) -> Result<(), Error> {
        let Some((key, Place { leaf, length, .. })) = self.places.remove_entry(key) else {
            return Err(Error::Invalid(format!(
                "{key} is not in the tree. Check the key, or add it first."
            )));
        };
        let member = Member { length, key };
        let Leaf { features, members } = self.leaf_mut(leaf);
        members.remove(&member);
        let (features, successor) = (features.clone(), members.first().cloned());
        let mut next = if let Some(successor) = successor {
            let node = &mut self.nodes[leaf];
            node.counts.subtract(&features);
            node.representative = successor;
            node.parent
        } else {
            self.leaves.remove(&features);
            self.prune(leaf)
        };
        while let Some(node) = next {
            self.nodes[node].counts.subtract(&features);
            if self.nodes[node].representative == member {
                let children = self.nodes[node].children.iter();
                if let Some(first) = children.map(|&child| self.representative(child)).min() {
                    self.nodes[node].representative = first.clone();
                }
            }
            next = self.nodes[node].parent;
        }
        Ok(())
    }

    /// The tree that adding today's instances, in the order they arrived, would grow.
    pub fn rebuilt(&self) -> Self {
        let mut tree = Self::default();
        for (member, leaf) in self.arrivals() {
            let features = self.counts(leaf).iter().map(|(feature, _)| feature);
            tree.add(member, features.collect())
                .expect("keys are unique");
        }
        tree
    }

    /// Every instance with its leaf, in the order added.
    pub fn arrivals(&self) -> impl Iterator<Item = (Member<K>, NodeId)> {
        let mut places: Vec<_> = self.places.iter().collect();
        places.sort_unstable_by_key(|(_, place)| place.arrival);
        places.into_iter().map(|(key, place)| {
            let (key, length) = (key.clone(), place.length);
            (Member { length, key }, place.leaf)
        })
    }

    pub fn root(&self) -> Option<NodeId> {
        self.root
    }

    pub fn leaf_of(&self, key: &K) -> Option<NodeId> {
        self.places.get(key).map(|place| place.leaf)
    }

    pub fn parent(&self, node: NodeId) -> Option<NodeId> {
        self.nodes[node].parent
    }

    pub fn children(&self, node: NodeId) -> &[NodeId] {
        &self.nodes[node].children
    }

    pub fn counts(&self, node: NodeId) -> &Counts {
        &self.nodes[node].counts
    }

    /// The first of [`Self::members`].
    pub fn representative(&self, node: NodeId) -> &Member<K> {
        &self.nodes[node].representative
    }

    /// The instances below `node`, longest first.
    pub fn members(&self, node: NodeId) -> Vec<&Member<K>> {
        let leaves = self.walk(node).filter_map(|n| self.nodes[n].leaf.as_ref());
        let mut members: Vec<_> = leaves.flat_map(|leaf| &leaf.members).collect();
        members.sort();
        members
    }

    /// The category utility of the children of `node`: 0 for a leaf.
    pub fn category_utility(&self, node: NodeId) -> f64 {
        let (whole, children) = (self.counts(node), self.children(node));
        if children.is_empty() {
            return 0.0;
        }
        let weights = children.iter().map(|&c| operators::weight(self.counts(c)));
        let size = f64::from(whole.size());
        operators::utility(weights.sum(), children.len(), size, whole.squares())
    }

    /// `top` and all below it, each node before its children.
    fn walk(&self, top: NodeId) -> impl Iterator<Item = NodeId> {
        let mut pending = vec![top];
        std::iter::from_fn(move || {
            let node = pending.pop()?;
            pending.extend(self.children(node).iter().rev());
            Some(node)
        })
    }

    /// Counts a new kind of instance down the tree, and returns the parent for its leaf.
    fn descend(&mut self, member: &Member<K>, features: &[Feature]) -> Option<NodeId> {
        let mut node = self.root?;
        let mut survey = Survey::of(&self.nodes, node, features);
        while self.nodes[node].leaf.is_none() {
            self.count(node, member, features);
            (node, survey) = loop {
                match survey.choose(&self.nodes, node, features) {
                    (Operator::Host(child), below) => break (child, below),
                    (Operator::New, _) => return Some(node),
                    (Operator::Merge(a, b), _) => {
                        self.nodes[node].children.retain(|&c| c != a && c != b);
                        let merged = self.new_parent(&[a, b]);
                        self.attach(merged, Some(node));
                        break (merged, Survey::of(&self.nodes, merged, features));
                    }
                    (Operator::Split(child), _) => {
                        self.nodes[node].children.retain(|&c| c != child);
                        for grandchild in self.release(child) {
                            self.attach(grandchild, Some(node));
                        }
                        survey = Survey::of(&self.nodes, node, features);
                    }
                }
            };
        }
        let above = self.nodes[node].parent;
        let fork = self.new_parent(&[node]);
        self.replace(node, fork, above);
        self.count(fork, member, features);
        Some(fork)
    }

    /// Drops an empty leaf, and returns the lowest node that still counts its last member.
    fn prune(&mut self, leaf: NodeId) -> Option<NodeId> {
        self.release(leaf);
        let Some(parent) = self.nodes[leaf].parent else {
            self.root = None;
            return None;
        };
        self.nodes[parent].children.retain(|&child| child != leaf);
        let [only] = self.nodes[parent].children[..] else {
            return Some(parent);
        };
        let above = self.nodes[parent].parent;
        self.replace(parent, only, above);
        self.release(parent);
        above
    }

    fn check_vacant(&self, key: &K) -> Result<(), Error> {
        if self.places.contains_key(key) {
            return Err(Error::Invalid(format!(
                "{key} is already in the tree. Remove it first, or use another key."
            )));
        }
        Ok(())
    }

    fn count(&mut self, node: NodeId, member: &Member<K>, features: &[Feature]) {
        let node = &mut self.nodes[node];
        node.counts.add(features);
        if *member < node.representative {
            node.representative = member.clone();
        }
    }

    fn enrol(&mut self, leaf: NodeId, member: Member<K>, arrival: u64) {
        let place = Place {
            leaf,
            length: member.length,
            arrival,
        };
        self.places.insert(member.key.clone(), place);
        self.leaf_mut(leaf).members.insert(member);
        self.arrivals += 1;
    }

    fn leaf_mut(&mut self, leaf: NodeId) -> &mut Leaf<K> {
        self.nodes[leaf].leaf.as_mut().expect("the node is a leaf")
    }

    fn new_leaf(&mut self, first: &Member<K>, features: &[Feature]) -> NodeId {
        let features: Arc<[Feature]> = features.into();
        let leaf = self.allocate(Node {
            counts: Counts::default(),
            children: Vec::new(),
            parent: None,
            representative: first.clone(),
            leaf: Some(Leaf {
                features: features.clone(),
                members: BTreeSet::new(),
            }),
        });
        self.leaves.insert(features, leaf);
        leaf
    }

    fn new_parent(&mut self, children: &[NodeId]) -> NodeId {
        let mut counts = self.counts(children[0]).clone();
        let mut representative = self.representative(children[0]);
        for &child in &children[1..] {
            counts.absorb(self.counts(child));
            representative = representative.min(self.representative(child));
        }
        let parent = self.allocate(Node {
            counts,
            children: Vec::new(),
            parent: None,
            representative: representative.clone(),
            leaf: None,
        });
        for &child in children {
            self.attach(child, Some(parent));
        }
        parent
    }

    fn attach(&mut self, child: NodeId, parent: Option<NodeId>) {
        self.nodes[child].parent = parent;
        match parent {
            Some(parent) => self.nodes[parent].children.push(child),
            None => self.root = Some(child),
        }
    }

    fn replace(&mut self, old: NodeId, new: NodeId, parent: Option<NodeId>) {
        self.nodes[new].parent = parent;
        let slot = match parent {
            Some(parent) => self.nodes[parent].children.iter_mut().find(|c| **c == old),
            None => self.root.as_mut(),
        };
        *slot.expect("parent and child agree") = new;
    }

    fn allocate(&mut self, node: Node<K>) -> NodeId {
        if let Some(id) = self.vacant.pop() {
            self.nodes[id] = node;
            return id;
        }
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// Frees a node's slot and hands over its children.
    fn release(&mut self, node: NodeId) -> Vec<NodeId> {
        self.vacant.push(node);
        std::mem::take(&mut self.nodes[node].children)
    }
}
