//! The inputs on which merge tools lose data, through both `merge` and `resolve`. Those that need
//! a repository go through `file` here too.

use serde_json::json;

use super::{MERGE, RESOLVE, ROADS, Road, Story, each};
use crate::support::{Sandbox, take_all};

#[track_caller]
fn gives(sides: [&[u8]; 3], take: &str, expected: &[u8]) {
    let start = Sandbox::diverged("f", sides[0], sides[1], sides[2]);
    for road in ROADS {
        let repo = start.fork();
        road.take(&repo, take);
        assert_eq!(
            repo.blob("main:f").escape_ascii().to_string(),
            expected.escape_ascii().to_string(),
            "{road:?}"
        );
        assert_eq!(repo.read("f"), expected, "{road:?}");
    }
}

/// Hands the conflicted `f` to `tiebreak file` as `git mergetool` does, and stages the result.
#[track_caller]
fn through_file(start: &Sandbox, take: &str) -> Sandbox {
    let repo = start.fork();
    Road::Resolve.start(&repo);
    let listed = repo.git(&["checkout-index", "--temp", "--stage=all", "f"]);
    let stages: Vec<_> = listed.split_whitespace().take(3).collect();
    repo.take(&[&["file", "-o", "f"], &stages[..]].concat(), take).exits(0);
    repo.git(&["add", "f"]);
    repo
}

#[test]
fn every_line_keeps_its_ending() {
    gives([b"a\r\nb\r\nc\r\n", b"a\r\nB\r\nc\r\n", b"a\r\nX\r\nc\r\n"], "theirs", b"a\r\nX\r\nc\r\n");
    gives([b"a\nb\r\nc\n", b"a\nB\r\nc\n", b"a\nX\nY\r\nc\n"], "theirs", b"a\nX\nY\r\nc\n");
}

#[test]
fn typed_lines_follow_their_neighbours() {
    for road in ROADS {
        let repo = Sandbox::diverged("f", "a\r\nb\r\nc\r\n", "a\r\nB\r\nc\r\n", "a\r\nX\r\nc\r\n");
        road.land(&repo, |preview| {
            let decision = json!({"id": preview["conflicts"][0]["id"], "take": "text", "text": "one\ntwo"});
            json!({"preview_hash": preview["preview_hash"], "decisions": [decision]})
        });
        assert_eq!(repo.blob("main:f"), b"a\r\none\r\ntwo\r\nc\r\n");
    }
}

#[test]
fn a_bom_and_invalid_utf8_survive() {
    let [base, ours, theirs] =
        [b"1", b"2", b"3"].map(|line| [b"\xef\xbb\xbfcaf\xe9\n", &line[..], b"\n"].concat());
    gives([&base, &ours, &theirs], "theirs", &theirs);
}

#[test]
fn no_final_newline_is_added() {
    gives([b"aa", b"bb", b"cc"], "theirs", b"cc");
    gives([b"aa", b"bb", b"cc"], "both", b"bb\ncc");
}

#[test]
fn lines_that_look_like_markers_are_content() {
    let sides: [&[u8]; 3] = [b"a\nb\nz\n", b"a\ntitle\n=======\nz\n", b"a\n<<<<<<< x\n>>>>>>> y\nz\n"];
    gives(sides, "ours", sides[1]);
    gives(sides, "theirs", sides[2]);
}

#[test]
fn blocks_with_the_same_closing_line_stay_whole() {
    let sides: [&[u8]; 3] = [b"top\n", b"top\nfn a() {\n  1\n}\n", b"top\nfn b() {\n  2\n}\n"];
    gives(sides, "both", b"top\nfn a() {\n  1\n}\nfn b() {\n  2\n}\n");
}

#[test]
fn marker_size_and_conflict_style_change_nothing() {
    let start = Sandbox::of(
        "echo 'f conflict-marker-size=12' > .gitattributes; printf 'a\\nb\\nz\\n' > f",
        "printf 'a\\nsame\\nours\\nz\\n' > f",
        "printf 'a\\nsame\\ntheirs\\nz\\n' > f",
    );
    let plain = start.preview(MERGE);
    for style in ["merge", "diff3", "zdiff3"] {
        let repo = start.fork();
        repo.git(&["config", "merge.conflictStyle", style]);
        assert_eq!(repo.preview(MERGE)["preview_hash"], plain["preview_hash"]);
        assert_eq!(Road::Resolve.take(&repo, "theirs")["conflicts"], plain["conflicts"], "{style}");
        assert_eq!(repo.text("f"), "a\nsame\ntheirs\nz\n");
    }
}

#[test]
fn markers_in_a_criss_cross_base_never_reach_the_result() {
    let start = Sandbox::diverged("f", "0\n", "1\n", "2\n");
    start.sh("git branch first; git merge -q topic || true; echo 3 > f; git commit -qam Ours
        git switch -q topic; git merge -q first || true; echo 4 > f; git commit -qam Theirs; git switch -q main");
    for (road, take) in
        [(Road::Merge, "base"), (Road::Resolve, "base"), (Road::Merge, "both"), (Road::Resolve, "both")]
    {
        let repo = start.fork();
        let preview = road.take(&repo, take);
        assert_eq!((each(&preview, "ours"), each(&preview, "theirs")), (vec!["3\n"], vec!["4\n"]));
        assert!(!repo.text("f").contains(['<', '=', '>', '|']), "{}", repo.text("f"));
    }
    assert_eq!(through_file(&start, "both").text("f"), "3\n4\n");
    assert!(!through_file(&start, "base").text("f").contains(['<', '=', '>', '|']));
}

#[test]
fn blob_and_file_are_each_as_git_writes_them() {
    let utf16: Vec<u8> = "a\nX\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let cases: [(&str, &str, &[u8]); 4] = [
        ("echo 'f text eol=crlf' > .gitattributes", "sed 's/$/\\r/'", b"a\r\nX\r\n"),
        ("git config core.autocrlf true", "sed 's/$/\\r/'", b"a\r\nX\r\n"),
        ("echo 'f working-tree-encoding=UTF-16LE' > .gitattributes", "iconv -t UTF-16LE", &utf16),
        (
            "echo 'f filter=x' > .gitattributes; git config filter.x.clean 'tr @ a'; git config filter.x.smudge 'tr a @'",
            "tr a @",
            b"@\nX\n",
        ),
    ];
    for (set_up, convert, file) in cases {
        let write = |line: &str| format!("printf 'a\\n{line}\\n' | {convert} > f");
        let start = Sandbox::of(&format!("{set_up}; {}", write("b")), &write("B"), &write("X"));
        for road in ROADS {
            let repo = start.fork();
            assert_eq!(each(&road.take(&repo, "theirs"), "theirs"), ["X\n"], "{set_up}");
            assert_eq!((repo.blob("main:f"), repo.read("f")), (b"a\nX\n".into(), file.into()), "{set_up}");
        }
        let repo = through_file(&start, "theirs");
        assert_eq!((repo.blob(":f"), repo.read("f")), (b"a\nX\n".into(), file.into()), "{set_up}");
    }
}

#[test]
fn a_blob_with_crlf_keeps_it_under_autocrlf() {
    for road in ROADS {
        let repo = Sandbox::diverged("f", "a\r\nb\r\n", "a\r\nB\r\n", "a\r\nX\r\n");
        repo.git(&["config", "core.autocrlf", "true"]);
        road.take(&repo, "theirs");
        assert_eq!(repo.blob("main:f"), b"a\r\nX\r\n", "{road:?}");
    }
}

#[test]
fn a_filter_that_swallows_markers_does_not_hide_the_conflict() {
    let repo = Sandbox::diverged("f", "pointer 1\n", "pointer 2\n", "pointer 3\n");
    Road::Resolve.start(&repo);
    repo.sh("echo 'f filter=x' > .gitattributes; git config filter.x.clean 'grep -m1 pointer'");
    repo.take(RESOLVE, "theirs").exits(0);
    assert_eq!(repo.blob(":f"), b"pointer 3\n");
}

#[test]
fn a_very_long_line_and_odd_names_come_through() {
    let long = |letter: &str| format!("{}\n", letter.repeat(1 << 20));
    gives([long("a").as_bytes(), long("b").as_bytes(), long("c").as_bytes()], "theirs", long("c").as_bytes());

    let write = |text: &str| {
        format!(
            r#"for name in -rf 'a b*' ':(x)' "$(printf 'x\n\ty')" 'back~up' é; do echo {text} > "./$name"; done"#
        )
    };
    for road in ROADS {
        let repo = Sandbox::of(&write("1"), &write("2"), &write("3"));
        assert_eq!(each(&road.take(&repo, "theirs"), "theirs"), ["3\n"; 6]);
        assert_eq!(repo.rev("main^{tree}"), repo.rev("topic^{tree}"));
    }
}

#[test]
fn an_edit_during_the_review_survives() {
    for road in ROADS {
        let repo = Sandbox::diverged("f", "1\n", "2\n", "3\n");
        let args = road.start(&repo);
        let decisions = take_all(&repo.preview(args), "theirs");
        repo.write("f", "edited meanwhile\n");
        match road {
            Road::Merge => repo.submit(args, &decisions).fails(2, "files_in_the_way"),
            Road::Resolve => repo.submit(args, &decisions).fails(3, "draft_reconcile_stale"),
        };
        assert_eq!(repo.text("f"), "edited meanwhile\n");
    }
}
