use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

type Instances = BTreeMap<u8, (f64, Vec<Feature>)>;

/// A slow twin of the tree, which scores every operator from the probabilities themselves.
#[derive(Debug, Clone, PartialEq)]
enum Twin {
    Leaf(BTreeSet<u8>),
    Inner(Vec<Twin>),
}

fn tally(keys: &[u8], live: &Instances) -> BTreeMap<Feature, u32> {
    let mut counts = BTreeMap::new();
    for &feature in keys.iter().flat_map(|key| &live[key].1) {
        *counts.entry(feature).or_default() += 1;
    }
    counts
}

fn brute_utility(parts: &[Vec<u8>], live: &Instances) -> f64 {
    let guesses = |keys: &[u8]| -> f64 {
        let square = |&n: &u32| (f64::from(n) / keys.len() as f64).powi(2);
        tally(keys, live).values().map(square).sum()
    };
    let all = parts.concat();
    let term = |p: &Vec<u8>| p.len() as f64 / all.len() as f64 * (guesses(p) - guesses(&all));
    parts.iter().map(term).sum::<f64>() / parts.len() as f64
}

fn first_best(scores: &[f64]) -> usize {
    let best = scores.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    scores.iter().position(|&s| s >= best - 1e-12).unwrap()
}

impl Twin {
    fn of(tree: &Tree<u8>, node: NodeId) -> Self {
        match tree.children(node) {
            [] => Self::Leaf(tree.members(node).iter().map(|m| m.key).collect()),
            children => Self::Inner(children.iter().map(|&c| Self::of(tree, c)).collect()),
        }
    }

    fn keys(&self) -> Vec<u8> {
        match self {
            Self::Leaf(keys) => keys.iter().copied().collect(),
            Self::Inner(children) => children.iter().flat_map(Self::keys).collect(),
        }
    }

    /// The utility of `children` with the instance in each of them in turn.
    fn hosting(children: &[Self], key: u8, live: &Instances) -> Vec<f64> {
        let score = |host: usize| {
            let mut parts: Vec<_> = children.iter().map(Self::keys).collect();
            parts[host].push(key);
            brute_utility(&parts, live)
        };
        (0..children.len()).map(score).collect()
    }

    /// Adds an instance unlike any other.
    fn add(&mut self, key: u8, live: &Instances) {
        let single = Self::Leaf([key].into());
        let Self::Inner(children) = self else {
            *self = Self::Inner(vec![self.clone(), single]);
            return;
        };
        let mut hosts = Self::hosting(children, key, live);
        let a = first_best(&hosts);
        let host = std::mem::replace(&mut hosts[a], f64::NEG_INFINITY);
        let b = first_best(&hosts);
        let without = |gone: &[usize]| -> Vec<Self> {
            let kept = (0..children.len()).filter(|i| !gone.contains(i));
            kept.map(|i| children[i].clone()).collect()
        };
        let widened = [without(&[]), vec![single]].concat();
        let new = brute_utility(&widened.iter().map(Self::keys).collect::<Vec<_>>(), live);
        let mut merged = without(&[a, b]);
        merged.push(Self::Inner(vec![children[a].clone(), children[b].clone()]));
        let mut scores = [host, new, f64::NEG_INFINITY, f64::NEG_INFINITY];
        if children.len() > 2 {
            scores[2] = *Self::hosting(&merged, key, live).last().unwrap();
        }
        let mut split = without(&[a]);
        if let Self::Inner(below) = &children[a] {
            split.extend(below.clone());
            let hosts = Self::hosting(&split, key, live);
            scores[3] = hosts[first_best(&hosts)];
        }
        match first_best(&scores) {
            0 => children[a].add(key, live),
            1 => *children = widened,
            2 => {
                merged.last_mut().unwrap().add(key, live);
                *children = merged;
            }
            _ => {
                *children = split;
                self.add(key, live);
            }
        }
    }
}

fn check_invariants(tree: &Tree<u8>, live: &Instances) {
    let distinct: BTreeSet<_> = live.values().map(|(_, features)| features).collect();
    assert_eq!(tree.leaves.len(), distinct.len());
    assert_eq!(tree.places.len(), live.len());
    let Some(root) = tree.root() else {
        return assert!(live.is_empty());
    };
    assert_eq!(tree.parent(root), None);
    assert_eq!(tree.members(root).len(), live.len());
    let used = tree.nodes.len() - tree.vacant.len();
    assert_eq!(tree.walk(root).count(), used);
    let keys_of = |node| -> Vec<u8> { tree.members(node).iter().map(|m| m.key).collect() };
    for node in tree.walk(root) {
        let (keys, counts, children) = (keys_of(node), tree.counts(node), tree.children(node));
        let recount = tally(&keys, live);
        assert_eq!(counts.size() as usize, keys.len());
        assert_eq!(counts.iter().collect::<BTreeMap<_, _>>(), recount);
        let squares: u32 = recount.values().map(|n| n * n).sum();
        assert_eq!(counts.squares(), i64::from(squares));
        assert!(keys.is_sorted_by_key(|key| (-live[key].0, *key)));
        assert_eq!(tree.representative(node).key, keys[0]);
        if children.is_empty() {
            for key in &keys {
                assert_eq!(tree.leaf_of(key), Some(node));
                assert_eq!(tree.leaves[&live[key].1[..]], node);
            }
        } else {
            assert!(children.len() > 1);
            assert!(children.iter().all(|&c| tree.parent(c) == Some(node)));
            let parts: Vec<_> = children.iter().map(|&c| keys_of(c)).collect();
            let utility = tree.category_utility(node);
            assert!((utility - brute_utility(&parts, live)).abs() < 1e-9 && utility > -1e-9);
        }
    }
}

/// Five attributes of three values, some missing; the last two are counted sparsely.
fn instance() -> impl Strategy<Value = Vec<Feature>> {
    prop::array::uniform5(0..7u32).prop_map(|values| {
        let known = (0..).zip(values).filter(|&(_, value)| value < 6);
        known.map(|(a, value)| 100 * a + value / 2).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn adds_and_deletes_agree_with_brute_force(
        kinds in prop::collection::vec(instance(), 1..40),
        steps in prop::collection::vec((0..40u8, 0..4u8, 0..1000usize), 1..120),
    ) {
        let (mut tree, mut live) = (Tree::default(), Instances::new());
        for (key, length, kind) in steps {
            let (length, features) = (f64::from(length), &kinds[kind % kinds.len()]);
            let member = Member::new(key, length).unwrap();
            let before = tree.outline();
            if live.remove(&key).is_some() {
                assert!(tree.add(member, features.clone()).is_err());
                assert_eq!(tree.outline(), before);
                tree.remove(&key).unwrap();
            } else {
                assert!(tree.remove(&key).is_err());
                let novel = live.values().all(|(_, known)| known != features);
                let twin = tree.root().filter(|_| novel).map(|root| Twin::of(&tree, root));
                let mut reloaded = Tree::from_outline(before).unwrap();
                live.insert(key, (length, features.clone()));
                tree.add(member.clone(), features.clone()).unwrap();
                reloaded.add(member, features.clone()).unwrap();
                assert_eq!(reloaded.outline(), tree.outline());
                check_invariants(&reloaded, &live);
                if let Some(mut twin) = twin {
                    twin.add(key, &live);
                    assert_eq!(Twin::of(&tree, tree.root().unwrap()), twin);
                }
            }
            check_invariants(&tree, &live);
        }
        check_invariants(&tree.rebuilt(), &live);
    }
}

#[test]
fn a_chain_of_any_depth_needs_no_stack() {
    let depth = 200_000;
    let mut shape = [2, 0].repeat(depth);
    shape.push(0);
    let bits = |i: usize| (0..20).map(|b| 2 * b + (i >> b & 1) as Feature).collect();
    let member = |i| (Member::new(i, 1.0).unwrap(), i);
    let outline = Outline {
        shape,
        leaves: (0..=depth).map(bits).collect(),
        members: (0..=depth).map(member).collect(),
    };
    let mut tree = Tree::from_outline(outline.clone()).unwrap();
    assert!(tree.outline() == outline);
    tree.remove(&depth).unwrap();
    tree.add(member(depth).0, bits(depth - 1)).unwrap();
    assert_eq!(tree.members(tree.root().unwrap()).len(), depth + 1);
}

#[test]
fn a_damaged_outline_is_refused() {
    let member = |key, leaf| (Member::new(key, 0.0).unwrap(), leaf);
    let whole = Outline {
        shape: vec![2, 0, 0],
        leaves: vec![vec![0], vec![1]],
        members: vec![member(1, 0), member(2, 1)],
    };
    assert!(Tree::from_outline(whole.clone()).is_ok());
    let mut damaged = vec![whole; 6];
    damaged[0].shape = vec![3, 0, 0];
    damaged[1].shape = vec![0, 0];
    damaged[2].leaves[1] = vec![0];
    damaged[3].members[1] = member(1, 1);
    damaged[4].members[1] = member(2, 0);
    damaged[5].members[1] = member(2, 2);
    for outline in damaged {
        assert!(Tree::from_outline(outline).is_err());
    }
}
