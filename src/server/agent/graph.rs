//! Walks over the graph of versions: merge bases, and how far two tips are apart.
//!
//! A version's number is above those of its ancestors. So a walk that always takes the highest
//! number next knows all that reaches a version by the time it gets there, and can stop where the
//! two histories join, however long the shared part is.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::Scope;
use crate::server::error::{Error, Result};
use crate::server::store::args;

const OURS: usize = 1;
const THEIRS: usize = 2;
const BOTH: usize = OURS | THEIRS;
/// Behind a merge base, and so not one itself.
const SHARED: usize = BOTH | 4;

#[derive(Clone, Copy)]
pub struct Node {
    /// 0 is none. The source of a squash counts as a parent here.
    pub parents: [i64; 2],
    /// Itself included.
    pub ancestors: i64,
}

/// The part of the graph that this request has read.
#[derive(Default)]
pub struct Graph {
    nodes: HashMap<i64, Node>,
    reads: u32,
}

/// A walk down from two sides.
#[derive(Default)]
struct Walk {
    /// Who reaches each version that is still to be visited.
    waiting: BTreeMap<i64, usize>,
    /// How many of those there are, and how many were visited, by who reaches them.
    waiting_count: [i64; SHARED + 1],
    visited_count: [i64; SHARED + 1],
    bases: Vec<i64>,
}

/// The ancestors of one tip, found only as far back as they are asked about.
pub struct Ancestry {
    tip: i64,
    walk: Walk,
    visited: HashSet<i64>,
}

impl Ancestry {
    pub fn of(tip: i64) -> Self {
        Self { tip, walk: Walk::from_ours(&[tip]), visited: HashSet::default() }
    }
}

pub struct Comparison {
    /// The best common ancestors, newest first. There are several after a criss-cross.
    pub bases: Vec<i64>,
    /// Versions that only theirs has.
    pub ahead: i64,
    /// Versions that only ours has.
    pub behind: i64,
}

impl Walk {
    fn from_ours(tips: &[i64]) -> Self {
        let mut walk = Self::default();
        tips.iter().for_each(|&tip| walk.reach(tip, OURS));
        walk
    }

    fn reach(&mut self, number: i64, sides: usize) {
        let known = self.waiting.entry(number).or_default();
        self.waiting_count[*known] -= i64::from(*known != 0);
        *known |= sides;
        self.waiting_count[*known] += 1;
    }

    /// A new base needs a path from each side that passes through no other.
    fn may_find_a_base(&self) -> bool {
        self.waiting_count[BOTH] > 0 || self.waiting_count[OURS] > 0 && self.waiting_count[THEIRS] > 0
    }
}

impl Scope<'_> {
    /// Reads its neighbours along with it, and more of them each time, so a long walk takes few queries.
    pub(super) async fn node(&mut self, number: i64) -> Result<Node> {
        if !self.graph.nodes.contains_key(&number) {
            let block: i64 = 16 << self.graph.reads.min(8);
            // Aligned, so that no block is read twice in whatever order the versions are asked for.
            let start = number - number % block;
            self.graph.reads += 1;
            let select = "SELECT number, first_parent, second_parent, ancestors FROM versions \
                          WHERE agent = $1 AND number >= $2 AND number < $3";
            let rows: Vec<(i64, i64, i64, i64)> =
                self.tx.rows(select, args![&self.agent.id, start, start + block]).await?;
            for (number, first, second, ancestors) in rows {
                self.graph.nodes.insert(number, Node { parents: [first, second], ancestors });
            }
        }
        let node = self.graph.nodes.get(&number).copied();
        node.ok_or_else(|| Error::internal(format_args!("version {number} of {} is missing", self.agent.id)))
    }

    /// Visits the newest waiting version, and returns it.
    async fn step(&mut self, walk: &mut Walk) -> Result<Option<i64>> {
        let Some((number, sides)) = walk.waiting.pop_last() else { return Ok(None) };
        walk.waiting_count[sides] -= 1;
        walk.visited_count[sides] += 1;
        if sides == BOTH {
            walk.bases.push(number);
        }
        for parent in self.node(number).await?.parents.into_iter().filter(|&parent| parent != 0) {
            walk.reach(parent, if sides == BOTH { SHARED } else { sides });
        }
        Ok(Some(number))
    }

    async fn meet(&mut self, ours: &[i64], theirs: i64) -> Result<Walk> {
        let mut walk = Walk::from_ours(ours);
        walk.reach(theirs, THEIRS);
        while walk.may_find_a_base() {
            self.step(&mut walk).await?;
        }
        Ok(walk)
    }

    pub(super) async fn merge_bases(&mut self, ours: &[i64], theirs: i64) -> Result<Vec<i64>> {
        Ok(self.meet(ours, theirs).await?.bases)
    }

    pub(super) async fn compare(&mut self, ours: i64, theirs: i64) -> Result<Comparison> {
        let walk = self.meet(&[ours], theirs).await?;
        // The walk has seen all of one side's own versions, and the other side's follow from the totals.
        let lead = self.node(theirs).await?.ancestors - self.node(ours).await?.ancestors;
        let behind = match walk.waiting_count[OURS] {
            0 => walk.visited_count[OURS],
            _ => walk.visited_count[THEIRS] - lead,
        };
        Ok(Comparison { bases: walk.bases, ahead: behind + lead, behind })
    }

    /// Whether `version` is the tip or one of its ancestors.
    pub(super) async fn contains(&mut self, ours: &mut Ancestry, version: i64) -> Result<bool> {
        while ours.walk.waiting.last_key_value().is_some_and(|(&number, _)| number >= version) {
            ours.visited.extend(self.step(&mut ours.walk).await?);
        }
        Ok(ours.visited.contains(&version))
    }

    /// The versions that merging `theirs` would bring in, and the newest one that both sides have.
    pub(super) async fn incoming(&mut self, ours: &mut Ancestry, theirs: i64) -> Result<(Vec<i64>, i64)> {
        let (mut waiting, mut incoming, mut newest_common) = (BTreeSet::from([theirs]), Vec::new(), 0);
        while let Some(number) = waiting.pop_last() {
            if self.contains(ours, number).await? {
                newest_common = newest_common.max(number);
            } else {
                incoming.push(number);
                waiting.extend(self.node(number).await?.parents.into_iter().filter(|&parent| parent != 0));
            }
        }
        Ok((incoming, newest_common))
    }

    /// Like `compare`, for many tips against one: our side is walked once for them all.
    pub(super) async fn compare_with(&mut self, ours: &mut Ancestry, theirs: i64) -> Result<Comparison> {
        let (incoming, base) = self.incoming(ours, theirs).await?;
        let ahead = incoming.len() as i64;
        let common = self.node(theirs).await?.ancestors - ahead;
        if self.node(base).await?.ancestors < common {
            // Not all that they share is behind one base, so this is a criss-cross.
            return self.compare(ours.tip, theirs).await;
        }
        Ok(Comparison { bases: vec![base], ahead, behind: self.node(ours.tip).await?.ancestors - common })
    }
}
