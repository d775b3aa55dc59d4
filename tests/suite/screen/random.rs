//! Seeded random input. `TIEBREAK_TEST_ROUNDS` runs more of it.

use fastrand::Rng;
use rustix::process::Signal;
use serde_json::json;
use tiebreak::ui::Settings;
use tiebreak::ui::commands::TABLE;
use tiebreak::ui::keymap::Keymap;

use super::notes;
use super::pty::Pty;
use crate::support::Sandbox;

/// Every key but those that leave the screen.
const LETTERS: &str =
    "yotbBxOT123a e.RDnpN][jkhlgG/fFdCM=|zwcvsAr?:é漢\t\r\x7f\x13\x12\x04\x15\x17\x0b\x01\x05";
const SEQUENCES: [&str; 10] = [
    "\x1b[27u",
    "\x1b[A",
    "\x1b[B",
    "\x1b[C",
    "\x1b[D",
    "\x1b[H",
    "\x1b[F",
    "\x1b[3~",
    "\x1b[Z",
    "\x1b[200~pasted\r\n\ttext\x1b[201~",
];

fn rounds(default: u64) -> u64 {
    std::env::var("TIEBREAK_TEST_ROUNDS").map_or(default, |count| count.parse().unwrap())
}

/// Lines, fields, an empty side, a binary file and a deleted one, over two commits of `topic`.
fn every_kind_of_conflict() -> Sandbox {
    let sandbox = Sandbox::repo();
    let commit_with = |word: &str| {
        sandbox.write("image.bin", format!("\0{word}"));
        sandbox.write("a.json", format!("{:#}", json!({"n": word, "text": format!("a\n{word}\nb")})));
        sandbox.git(&["add", "-A"]);
        sandbox.git(&["commit", "-qm", word]);
        sandbox.commit("notes.md", notes(&word.repeat(30)), "Write the notes");
    };
    let write_both = |word: &str| {
        for path in ["emptied", "gone.yaml"] {
            sandbox.write(path, format!("{word}\r\n"));
        }
    };
    write_both("base");
    commit_with("base");
    sandbox.git(&["switch", "-qc", "topic"]);
    sandbox.write("emptied", "");
    sandbox.git(&["rm", "-q", "gone.yaml"]);
    commit_with("漢字\ttopic");
    sandbox.git(&["switch", "-q", "main"]);
    write_both("main");
    commit_with("e\u{301} main");
    sandbox
}

fn random_input(rng: &mut Rng) -> String {
    match rng.u8(..10) {
        0 => format!("\x1b[<{};{};{}M", [0, 64, 65][rng.usize(..3)], rng.u8(1..140), rng.u8(2..14)),
        1..=3 => SEQUENCES[rng.usize(..SEQUENCES.len()).saturating_sub(rng.usize(..3))].into(),
        _ => rng.choice(LETTERS.chars().collect::<Vec<_>>()).unwrap().into(),
    }
}

#[test]
fn no_keys_clicks_or_resizes_break_a_review() {
    for seed in 0..rounds(2) {
        let (sandbox, mut rng) = (every_kind_of_conflict(), Rng::with_seed(seed));
        // The palette could quit by name.
        let config = "[screen.keys]\npalette = []\n";
        sandbox.write("../home/.config/tiebreak/config.toml", config);
        // A landing would end the screen too.
        for hook in ["pre-rebase", "pre-merge-commit"] {
            sandbox.script(&format!(".git/hooks/{hook}"), "exit 1");
        }
        let before = sandbox.git(&["for-each-ref", "refs/heads"]);
        let operation = [["merge", "topic", "--no-ff"], ["rebase", "main", "--branch=topic"]];
        let mut screen = Pty::tiebreak(&sandbox, &operation[seed as usize % 2]);
        screen.sees("Result ·");
        for _ in 0..300 {
            if rng.u8(..25) == 0 {
                screen.resize(rng.u16(45..200), rng.u16(18..50));
            }
            screen.press(&random_input(&mut rng)).redraws();
        }
        assert!(!screen.is_restored(), "seed {seed}:\n{}", screen.text());
        screen.signal(Signal::TERM).exits(1);
        assert_eq!(sandbox.git(&["for-each-ref", "refs/heads"]), before, "seed {seed}");
    }
}

#[test]
fn any_keymap_is_refused_or_gives_each_key_one_command() {
    const PIECES: [&str; 12] = ["ctrl-", "alt-", "f", "1", "13", "-", " ", "é", "İ", "enter", "T", "\\u0000"];
    let mut accepted = 0;
    for seed in 0..rounds(2_000) {
        let mut rng = Rng::with_seed(seed);
        let entry = &TABLE[rng.usize(..TABLE.len())];
        let key: String = (0..rng.u8(..4)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect();
        let settings: Settings = toml::from_str(&format!("keys.{} = \"{key}\"", entry.name)).unwrap();
        let Ok(keymap) = Keymap::new(&settings) else { continue };
        let [key] = keymap.keys(entry.command) else { panic!("seed {seed}: not one key") };
        let owners = TABLE.iter().filter(|other| keymap.keys(other.command).contains(key));
        assert_eq!(owners.count(), 1, "seed {seed}: {}", keymap.labels(entry.command));
        accepted += 1;
    }
    assert!(accepted > 0);
}
