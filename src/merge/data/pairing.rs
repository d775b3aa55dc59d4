//! Pairs up the entries of three versions of a map or list, and puts them in their merged order.

use std::hash::Hash;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::tree::{Entry, Node};
use crate::merge::regions::{Touching, regions};
use crate::merge::three::Three;
use crate::merge::words;

/// One entry's index in each version that has it.
pub type Row = Three<Option<usize>>;

pub struct Pairing {
    /// Includes the entries that only one side deleted.
    pub rows: Vec<Row>,
    /// The rows are a fair guess, but not the only way to keep what both sides did.
    pub guessed: bool,
}

impl Pairing {
    fn in_step(length: usize) -> Self {
        Self { rows: (0..length).map(|at| Three::same(Some(at))).collect(), guessed: false }
    }
}

/// The members that may identify an object in a list, in order of trust. Names ending in `_id` come last.
const IDENTITIES: [&str; 7] = ["id", "uuid", "key", "name", "slug", "path", "url"];

pub fn by_name(entries: Three<&[Entry]>) -> Pairing {
    let rows = by_key(entries.map(|entries| entries.iter().map(|entry| &*entry.name).collect())).rows;
    Pairing { rows, guessed: false }
}

/// Whether one side gave an entry a new name, while the other deleted it or chose another.
pub fn disputed_rename(entries: Three<&[Entry]>, rows: &[Row]) -> bool {
    let kept: HashSet<_> = rows.iter().filter_map(|row| row.base).collect();
    if kept.len() == entries.base.len() {
        return false;
    }
    let gone = entries.base.iter().enumerate().filter(|(at, _)| !kept.contains(at));
    let added = |side: &[Entry], only: fn(&Row) -> Option<usize>| -> HashSet<_> {
        rows.iter()
            .filter(|row| row.base.is_none())
            .filter_map(only)
            .map(|at| side[at].value.meaning())
            .collect()
    };
    let ours = added(entries.ours, |row| row.ours.filter(|_| row.theirs.is_none()));
    let theirs = added(entries.theirs, |row| row.theirs.filter(|_| row.ours.is_none()));
    gone.map(|(_, entry)| entry.value.meaning()).any(|value| ours.contains(&value) || theirs.contains(&value))
}

/// Objects are paired by identity if they all have one, and other items by their place. With
/// `ordered`, as for the steps of a job, it is only a guess which of two additions in one place is first.
pub fn in_list(entries: Three<&[Entry]>, ordered: bool) -> Pairing {
    let Some(identities) = identities(entries) else { return by_place(entries) };
    let sorted = is_sorted(identities.as_ref().map(Vec::as_slice));
    let mut pairing = by_key(identities);
    pairing.guessed |= ordered && !sorted && pairing.rows.windows(2).any(|pair| additions(pair) == [true; 2]);
    // An item that both sides replaced may be one item under two new names.
    let kept = pairing.rows.iter().filter(|row| row.base.is_some()).count();
    let [ours_added, theirs_added] = additions(&pairing.rows);
    if kept < entries.base.len() && ours_added && theirs_added { by_place(entries) } else { pairing }
}

/// Whether both sides keep in order what was already more than one entry.
fn is_sorted<K: Ord>(keys: Three<&[K]>) -> bool {
    keys.base.len() > 1 && keys.ours.is_sorted() && keys.theirs.is_sorted()
}

/// Whether each side added an entry that the other did not.
fn additions(rows: &[Row]) -> [bool; 2] {
    let mut new = rows.iter().filter(|row| row.base.is_none());
    [new.clone().any(|row| row.theirs.is_none()), new.any(|row| row.ours.is_none())]
}

fn identities(entries: Three<&[Entry]>) -> Option<Three<Vec<Vec<u8>>>> {
    let by = |identity: &dyn Fn(&Node) -> Option<Vec<u8>>| {
        entries.try_map(|entries| {
            let keys: Vec<_> = entries.iter().map(|entry| identity(&entry.value)).collect::<Option<_>>()?;
            (keys.iter().collect::<HashSet<_>>().len() == keys.len()).then_some(keys)
        })
    };
    let scalar =
        |node: &Node, name: &str| node.member(name).filter(|it| it.container().is_none()).map(Node::meaning);
    let sample = entries.ours.first().or(entries.theirs.first())?.value.map()?;
    let others = sample
        .entries
        .iter()
        .map(|entry| &*entry.name)
        .filter(|it| it.ends_with("_id") || it.ends_with("Id"));
    let mut names = IDENTITIES.into_iter().chain(others.take(IDENTITIES.len()));
    // Kubernetes resources have no single identifying member.
    let resource =
        |node: &Node| Some([scalar(node, "kind")?, scalar(node.member("metadata")?, "name")?].concat());
    names.find_map(|name| by(&|node| scalar(node, name))).or_else(|| by(&resource))
}

/// The order is that of the side that reordered, or else ours. What the other side added follows
/// the entry that it followed there, and sorted keys stay sorted.
fn by_key<K: Hash + Ord + Clone>(keys: Three<Vec<K>>) -> Pairing {
    if keys.base == keys.ours && keys.base == keys.theirs {
        return Pairing::in_step(keys.base.len());
    }
    let sorted = is_sorted(keys.as_ref().map(Vec::as_slice));
    // A key that a file already repeats is paired occurrence by occurrence.
    let keys = keys.map(|keys| {
        let mut seen = HashMap::<K, usize>::default();
        let numbered =
            keys.into_iter().map(|key| (key.clone(), *seen.entry(key).and_modify(|n| *n += 1).or_default()));
        numbered.collect::<Vec<_>>()
    });
    let places = keys.as_ref().map(|keys| keys.iter().zip(0..).collect::<HashMap<_, usize>>());
    let rows_of = |keys: &[(K, usize)]| -> Vec<Row> {
        keys.iter().map(|key| places.as_ref().map(|places| places.get(key).copied())).collect()
    };
    let (ours, theirs) = (rows_of(&keys.ours), rows_of(&keys.theirs));
    let in_order = |rows: &[Row], other: fn(&Row) -> Option<usize>| rows.iter().filter_map(other).is_sorted();
    let (ours_kept_order, theirs_kept_order) =
        (in_order(&ours, |row| row.base), in_order(&theirs, |row| row.base));
    let guessed = !ours_kept_order && !theirs_kept_order && !in_order(&ours, |row| row.theirs);
    let (leading, following, place): (_, _, fn(&Row) -> Option<usize>) =
        match ours_kept_order && !theirs_kept_order {
            true => (theirs, ours, |row| row.theirs),
            false => (ours, theirs, |row| row.ours),
        };

    let mut inserted = vec![Vec::new(); leading.len() + 1];
    let mut after = 0;
    for row in following {
        match place(&row) {
            Some(at) => after = at + 1,
            None => inserted[after].push(row),
        }
    }
    let (mut rows, mut waiting) = (Vec::with_capacity(leading.len()), Vec::new());
    for (row, inserted) in leading.into_iter().zip(&mut inserted) {
        waiting.append(inserted);
        if row.base.is_some() || row.ours.is_some() && row.theirs.is_some() {
            rows.append(&mut waiting);
        }
        rows.push(row);
    }
    rows.extend(waiting.into_iter().chain(inserted.into_iter().flatten()));
    if sorted {
        rows.sort_by_key(|row| row.ours.map(|at| &keys.ours[at]).or(row.theirs.map(|at| &keys.theirs[at])));
    }
    Pairing { rows, guessed }
}

fn by_place(entries: Three<&[Entry]>) -> Pairing {
    // Usually one item changed. To compare meanings then would read an inner item once for each list around it.
    let length = entries.base.len();
    let changed = |&at: &usize| {
        [entries.ours, entries.theirs].iter().any(|side| side[at].text != entries.base[at].text)
    };
    if entries.ours.len() == length
        && entries.theirs.len() == length
        && (0..length).filter(changed).nth(1).is_none()
    {
        return Pairing::in_step(length);
    }
    let items = entries.map(|entries| entries.iter().map(|entry| entry.value.meaning()).collect::<Vec<_>>());
    let items = items.as_ref().map(Vec::as_slice);
    let scalars =
        [entries.ours, entries.theirs].iter().all(|it| it.iter().all(|it| it.value.container().is_none()));
    let sorted = scalars && is_sorted(items);
    let mut all = Pairing { rows: Vec::new(), guessed: false };
    for region in regions(items, Touching::Apart) {
        let here = items.zip(region.clone()).map(|(items, range)| &items[range]);
        let length = region.base.len();
        if length > 0 && region.ours.len() == length && region.theirs.len() == length {
            all.rows
                .extend((0..length).map(|offset| region.as_ref().map(|range| Some(range.start + offset))));
            continue;
        }
        let mut rows = by_key(here.map(|items| items.iter().collect())).rows;
        let item = |row: &Row| row.ours.map(|at| &here.ours[at]).or(row.theirs.map(|at| &here.theirs[at]));
        if here.pick().is_none() {
            // Unless one side only repeats the other, a new item may replace what the other side
            // deleted, or be another version of what it added.
            let additions = additions(&rows);
            let names: HashSet<_> =
                rows.iter().filter_map(item).map(|item| words::leading_name(item)).collect();
            let alphabetical = sorted && length == 0 && names.len() == rows.len();
            all.guessed |=
                !alphabetical && if length == 0 { additions == [true; 2] } else { additions != [false; 2] };
        }
        if sorted {
            rows.sort_by_key(item);
        }
        let shift = |(at, range): (Option<usize>, &Range<usize>)| at.map(|at| range.start + at);
        all.rows.extend(rows.into_iter().map(|row| row.zip(region.as_ref()).map(shift)));
    }
    all.guessed |= drop_repeats(items, &mut all.rows) || moved_and_changed(items, &all.rows);
    all
}

/// Drops the second copy of a new item that each side added in another place.
fn drop_repeats(items: Three<&[Vec<u8>]>, rows: &mut Vec<Row>) -> bool {
    let new_in_ours = rows.iter().filter(|row| row.base.is_none() && row.theirs.is_none());
    let ours: HashSet<_> = new_in_ours.filter_map(|row| Some(&items.ours[row.ours?])).collect();
    let before = rows.len();
    rows.retain(|row| match *row {
        Three { base: None, ours: None, theirs: Some(at) } => !ours.contains(&items.theirs[at]),
        _ => true,
    });
    rows.len() < before
}

/// Whether one side moved an item that the other deleted or edited in its old place.
fn moved_and_changed(items: Three<&[Vec<u8>]>, rows: &[Row]) -> bool {
    let base: HashSet<_> = items.base.iter().collect();
    let moved = |side: &[Vec<u8>], place: fn(&Row) -> Option<usize>, other: &[Vec<u8>]| {
        let other: HashSet<_> = other.iter().collect();
        let arrived =
            |row: &Row| place(row).filter(|&at| row.base.is_none_or(|old| items.base[old] != side[at]));
        rows.iter().filter_map(arrived).any(|at| base.contains(&side[at]) && !other.contains(&side[at]))
    };
    moved(items.ours, |row| row.ours, items.theirs) || moved(items.theirs, |row| row.theirs, items.ours)
}
