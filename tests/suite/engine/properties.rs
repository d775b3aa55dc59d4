//! Seeded properties of the engine, on arbitrary bytes and on generated data.

use bytes::Bytes;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use tiebreak::merge;
use tiebreak::model::Decision::{Base, Both, Ours, Theirs};
use tiebreak::model::{Decisions, Sides};

use super::{Merged, config, file, inputs};

const PATHS: [&str; 7] = ["a.txt", "a.py", "a.rs", "CHANGELOG.md", "a.json", "a.yaml", "a.toml"];

fn seeded() -> Config {
    Config { cases: 300, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}

/// Mostly pieces that mean something to a rule or a parser, so that texts share some.
fn piece() -> impl Strategy<Value = Vec<u8>> {
    let known = "\n|\n|\n|\n|\r\n|\r| |  |a|b|é|a: |b: 1\n|- |# |[|]|{|}|,|\"|\"a\":|a = |[t]\n|1.2.3|1.3.0|? |&x |*x|>\n|---\n|\u{feff}|\
        <<<<<<< x\n|=======\n|>>>>>>> y\n|import a\n|## 1.0\n";
    prop_oneof![
        12 => select(Vec::from_iter(known.split('|'))).prop_map(|piece| piece.as_bytes().to_vec()),
        1 => vec(any::<u8>(), 1..3),
    ]
}

/// A base, and two sides that each replace a few of its pieces.
fn texts() -> impl Strategy<Value = [Vec<u8>; 3]> {
    let edits = || vec((0..24usize, 0..3usize, vec(piece(), 0..3)), 1..4);
    (vec(piece(), 0..24), edits(), edits()).prop_map(|(base, ours, theirs)| {
        [Vec::new(), ours, theirs].map(|edits| {
            let mut pieces = base.clone();
            for (at, removed, new) in edits {
                let at = at % (pieces.len() + 1);
                pieces.splice(at..pieces.len().min(at + removed), new);
            }
            pieces.concat()
        })
    })
}

fn value() -> impl Strategy<Value = Value> {
    let scalar = prop_oneof![
        (0..4).prop_map(|n| json!(n)),
        select(vec!["x", "y z", "l1\nl2\nl3", "l1\nl2\nL3", "L1\nl2\nl3"]).prop_map(|s| json!(s))
    ];
    scalar.prop_recursive(3, 12, 3, |inner| {
        let named = btree_map("[p-s]", inner.clone(), 0..4);
        prop_oneof![
            3 => btree_map("[a-e]", inner.clone(), 0..4).prop_map(|members| json!(members)),
            1 => vec(inner, 0..4).prop_map(Value::from),
            1 => named.prop_map(|items| items.into_iter().map(|(name, v)| json!({"name": name, "v": v})).collect()),
        ]
    })
}

/// Walks down `steps`, then sets, inserts or removes one member or item.
fn edit(value: &mut Value, steps: &[usize], new: Option<Value>) {
    let [step, rest @ ..] = steps else { return };
    let key = ["a", "b", "c", "d", "e", "f"][step % 6];
    let child = match value {
        Value::Array(items) => items.get_mut(step % 3),
        _ => value.get_mut(key),
    };
    if let Some(child) = child.filter(|child| !rest.is_empty() && (child.is_object() || child.is_array())) {
        return edit(child, rest, new);
    }
    match (value, new) {
        (Value::Object(members), Some(new)) => drop(members.insert(key.into(), new)),
        (Value::Object(members), None) => drop(members.shift_remove(key)),
        (Value::Array(items), Some(new)) => items.insert(step % (items.len() + 1), new),
        (Value::Array(items), None) if !items.is_empty() => drop(items.remove(step % items.len())),
        _ => {}
    }
}

fn values() -> impl Strategy<Value = [Value; 3]> {
    let edits = || vec((vec(0..6usize, 1..4), proptest::option::weighted(0.7, value())), 1..4);
    (btree_map("[a-e]", value(), 1..5), edits(), edits()).prop_map(|(base, ours, theirs)| {
        [Vec::new(), ours, theirs].map(|edits| {
            let mut value = json!(base);
            edits.into_iter().for_each(|(steps, new)| edit(&mut value, &steps, new));
            value
        })
    })
}

fn yaml(value: &Value, indent: usize) -> String {
    let line = format!("\n{}", " ".repeat(indent));
    match value {
        Value::Object(members) if !members.is_empty() => {
            members.iter().map(|(key, value)| format!("{line}{key}:{}", yaml(value, indent + 2))).collect()
        }
        Value::Array(items) if !items.is_empty() => {
            items.iter().map(|item| format!("{line}- {}", yaml(item, indent + 2).trim_start())).collect()
        }
        Value::String(text) if text.contains('\n') => format!(" |-{line}{}", text.replace('\n', &line)),
        _ => format!(" {value}"),
    }
}

/// Reads back what [`yaml`] writes. `None` for invalid YAML or a duplicate key.
fn read_yaml(text: &str) -> Option<Value> {
    use granit_parser::Event;
    let mut open = vec![Vec::new()];
    for event in granit_parser::Parser::new_from_str(text) {
        let value = match event.ok()?.0 {
            Event::Scalar { value, .. } => serde_json::from_str(&value).unwrap_or(json!(value)),
            Event::MappingStart { .. } | Event::SequenceStart { .. } => {
                open.push(Vec::new());
                continue;
            }
            Event::SequenceEnd { .. } => Value::Array(open.pop()?),
            Event::MappingEnd { .. } => {
                let parts = open.pop()?;
                let pairs =
                    parts.chunks(2).map(|pair| (pair[0].as_str().unwrap_or("?").to_owned(), pair[1].clone()));
                Value::Object(
                    Some(serde_json::Map::from_iter(pairs)).filter(|map| map.len() * 2 == parts.len())?,
                )
            }
            _ => continue,
        };
        open.last_mut()?.push(value);
    }
    open.pop()?.pop()
}

fn read_json(text: &str) -> Option<Value> {
    merge::check_config(text.as_bytes()).ok().and(serde_json::from_str(text).ok())
}

fn write(path: &str, value: &Value) -> String {
    match path {
        "a.yaml" => format!("{}\n", yaml(value, 0).trim_start()),
        "a.toml" => toml::to_string(value).unwrap(),
        "pretty.json" => format!("{value:#}\n"),
        _ => value.to_string(),
    }
}

fn read(path: &str, text: &str) -> Option<Value> {
    match path {
        "a.yaml" => read_yaml(text),
        "a.toml" => toml::from_str(text).ok(),
        _ => read_json(text),
    }
}

/// Whether every member that only one side changed is as that side has it.
fn keeps_changes([base, ours, theirs, result]: [Option<&Value>; 4]) -> bool {
    match (ours, theirs) {
        _ if base == theirs || ours == theirs => result == ours,
        _ if base == ours => result == theirs,
        (Some(Value::Object(a)), Some(Value::Object(b))) => (a.keys().chain(b.keys()))
            .all(|key| keeps_changes([base, ours, theirs, result].map(|value| value?.get(key)))),
        _ => true,
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_side_that_alone_changed_comes_out_exactly([base, side, _] in texts(), path in select(&PATHS)) {
        for (ours, theirs) in [(&side, &base), (&base, &side), (&side, &side)] {
            prop_assert_eq!(file(path, &base, ours, theirs).bytes(&[]), &side);
        }
    }

    #[test]
    fn edits_far_apart_are_both_kept(top in texts(), bottom in texts()) {
        let join = |top: &[u8], bottom: &[u8]| [top, b"\n", &b"fence 1\nfence 2\n".repeat(20), bottom].concat();
        let merged = file("a", join(&top[0], &bottom[0]), join(&top[1], &bottom[0]), join(&top[0], &bottom[1]));
        prop_assert_eq!(merged.bytes(&[]), join(&top[1], &bottom[1]));
    }

    #[test]
    fn every_suggestion_can_be_taken([base, ours, theirs] in texts(), path in select(&PATHS)) {
        let merged = file(path, base, ours, theirs);
        for (index, conflict) in merged.document.conflicts.iter().enumerate() {
            let suggestions = merge::suggest(&merged.path, &merged.document, index);
            prop_assert!(suggestions.is_sorted_by_key(|it| !it.sure));
            prop_assert!(suggestions.iter().all(|it| conflict.allows(it.decision.take())));
            prop_assert!([Ours, Theirs].iter().all(|side| suggestions.iter().any(|it| it.decision == *side)));
        }
        let decisions = merge::auto_decide(&merged.path, &merged.document, false);
        prop_assert!(merge::resolve(&merged.document, &decisions).is_some());
    }

    #[test]
    fn a_sure_result_has_no_word_that_both_sides_lack([base, ours, theirs] in texts(), path in select(&PATHS)) {
        let merged = file(path, base, &ours, &theirs);
        let words = |text: &[u8]| Vec::from_iter(text.split(|byte| !byte.is_ascii_alphanumeric()).map(<[u8]>::to_vec));
        let known = [words(&ours), words(&theirs)].concat();
        let result = merge::resolve(&merged.document, &merge::auto_decide(&merged.path, &merged.document, true));
        prop_assert!(result.iter().flat_map(|result| words(result)).all(|word| word.is_empty() || known.contains(&word)));
    }

    #[test]
    fn markers_read_back_as_they_were_written([base, ours, theirs] in texts(), size in select(&[7, 9])) {
        let inputs = inputs(base, ours, theirs);
        let merged = Merged::by("a", |place| merge::merge_file(place, &inputs));
        let sides = Sides { base: "base".into(), ours: "main".into(), theirs: "topic".into() };
        let marked = merge::with_markers(&merged.document, &Decisions::new(), &sides, size);
        let again = Merged::by("a", |place| merge::merge_marked(place, &inputs, marked, size));
        for side in [Ours, Theirs] {
            prop_assert_eq!(again.bytes(std::slice::from_ref(&side)), merged.bytes(&[side]));
        }
    }

    #[test]
    fn no_line_of_a_marked_file_is_lost([base, ours, theirs] in texts(), [_, marked, _] in texts()) {
        let inputs = inputs(base, ours, theirs);
        let marked = Bytes::from([b"<<<<<<< main\n", &marked[..], b"\n=======\n", &marked, b"\n>>>>>>> topic\n"].concat());
        let result = Merged::by("a", |place| merge::merge_marked(place, &inputs, marked.clone(), 7)).bytes(&[Both]);
        let lines = |text: &[u8]| Vec::from_iter(text.split(|byte| b"\r\n".contains(byte)).map(<[u8]>::to_vec));
        let kept = lines(&result);
        let is_content = |line: &Vec<u8>| line.first().is_some_and(|first| !b"<=>\xef".contains(first));
        prop_assert!(lines(&marked).iter().filter(|line| is_content(line)).all(|line| kept.contains(line)));
    }

    #[test]
    fn a_sure_result_on_data_parses_and_keeps_every_change(
        sides in values(),
        path in select(&["a.json", "pretty.json", "a.yaml", "a.toml"]),
    ) {
        let [base, ours, theirs] = sides.each_ref().map(|value| write(path, value));
        let merged = file(path, base, ours, theirs);
        // Lines that merged cleanly can break the file whatever is decided. That is reported as a problem.
        let mendable = [Ours, Theirs].into_iter().any(|side| read(path, &merged.take(side)).is_some());
        if let Some(text) = merged.auto(true).filter(|_| mendable && !merged.document.conflicts.is_empty()) {
            let result = read(path, &text);
            let [base, ours, theirs] = sides.each_ref().map(Some);
            prop_assert!(result.is_some() && keeps_changes([base, ours, theirs, result.as_ref()]), "{text}");
        }
    }

    #[test]
    fn any_decisions_on_a_configuration_keep_it_valid(
        sides in values(),
        layouts in vec(select(&["a.json", "pretty.json"]), 3),
        takes in vec(select(&[Ours, Theirs, Base]), 8),
    ) {
        let [base, ours, theirs] = [0, 1, 2].map(|side| write(layouts[side], &sides[side]));
        let merged = config(&base, &ours, &theirs);
        let takes = merged.document.conflicts.iter().zip(takes.iter().cycle());
        let takes = Vec::from_iter(takes.map(|(conflict, take)| if conflict.allows(take.take()) { take.clone() } else { Ours }));
        let text = String::from_utf8(merged.bytes(&takes).into()).unwrap();
        let result = read_json(&text);
        let [base, ours, theirs] = sides.each_ref().map(Some);
        prop_assert!(result.is_some() && keeps_changes([base, ours, theirs, result.as_ref()]), "{text}");
    }
}
