//! Every kind of conflict can be decided either way, through both `merge` and `resolve`.

use super::{ROADS, Road, Story, each, taking};
use crate::support::Sandbox;

/// Each file of `main`, as `path=content` with a mark for its mode. Long files show their ends.
fn files(repo: &Sandbox) -> String {
    let listed = repo.git(&["ls-tree", "-r", "--format=%(objectmode) %(objectname) %(path)", "main"]);
    let show = |line: &str| {
        let [mode, id, path] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        if mode == "160000" {
            return format!("{path}=commit:{}", &id[..1]);
        }
        let text = String::from_utf8(repo.blob(id)).unwrap().replace('\0', "");
        let lines: Vec<_> = text.lines().collect();
        assert!(!text.contains("<<<<"), "{path} has markers: {text}");
        let text = if lines.len() > 2 {
            format!("{}..{}", lines[0], lines[lines.len() - 1])
        } else {
            lines.join(",")
        };
        format!(
            "{path}{}={text}",
            match mode {
                "100755" => "*",
                "120000" => "@",
                _ => "",
            }
        )
    };
    listed.lines().map(show).collect::<Vec<_>>().join(" ")
}

/// The conflicts have these `kinds`, and taking one side throughout gives these files. The same
/// holds with the branches swapped.
#[track_caller]
fn decides([base, ours, theirs]: [&str; 3], kinds: &[&str], outcomes: [&str; 2]) {
    let story = Sandbox::of(base, ours, theirs);
    for (road, swapped) in
        [(Road::Merge, false), (Road::Resolve, false), (Road::Merge, true), (Road::Resolve, true)]
    {
        for (index, take) in ["ours", "theirs"].into_iter().enumerate() {
            let repo = story.fork();
            if swapped {
                repo.sh("main=$(git rev-parse main); git reset -q --hard topic; git branch -f topic $main");
            }
            let preview = road.take(&repo, take);
            let mut found = each(&preview, "kind");
            found.sort_unstable();
            assert_eq!(found, kinds, "{road:?} {preview:#}");
            for (kind, why) in each(&preview, "kind").into_iter().zip(each(&preview, "explanation")) {
                assert!(kind == "content" || why.contains("main") && why.contains("topic"), "{why}");
            }
            assert_eq!(
                files(&repo),
                outcomes[index ^ usize::from(swapped)],
                "{road:?} {take} swapped={swapped}"
            );
        }
    }
}

#[test]
fn modify_delete() {
    decides(["echo 1 > f", "echo 2 > f", "rm f"], &["modify_delete"], ["f=2", ""]);
}

#[test]
fn add_add_with_different_modes() {
    decides(["", "echo 1 > f", "echo 2 > f; chmod +x f"], &["content", "mode"], ["f=1", "f*=2"]);
    decides(["", "echo 1 > f", "echo 1 > f; chmod +x f"], &["mode"], ["f=1", "f*=1"]);
}

#[test]
fn binary_keeps_a_mode_that_merged() {
    let story = ["printf '\\0001' > f", "printf '\\0002' > f", "printf '\\0003' > f; chmod +x f"];
    decides(story, &["binary"], ["f*=2", "f*=3"]);
}

#[test]
fn text_that_an_attribute_keeps_from_merging() {
    let story =
        ["mkdir .git/info; echo 'f -merge' > .git/info/attributes; seq 9 > f", "seq 0 9 > f", "seq 10 > f"];
    decides(story, &["binary"], ["f=0..9", "f=1..10"]);
}

#[test]
fn symlink() {
    decides(["ln -s a f", "ln -sf b f", "ln -sf c f"], &["symlink"], ["f@=b", "f@=c"]);
}

#[test]
fn submodule() {
    let [base, ours, theirs] = ["1", "2", "3"].map(|digit| {
        format!("mkdir -p sub; git update-index --add --cacheinfo 160000,{},sub", digit.repeat(40))
    });
    decides([&base, &ours, &theirs], &["submodule"], ["sub=commit:2", "sub=commit:3"]);
}

#[test]
fn file_against_symlink() {
    decides(["echo 1 > f", "echo 2 > f", "ln -sf elsewhere f"], &["type"], ["f=2", "f@=elsewhere"]);
}

#[test]
fn file_against_directory() {
    decides(["", "echo 1 > f", "mkdir f; echo 2 > f/x"], &["file_directory"], ["f=1", "f/x=2"]);
}

#[test]
fn file_replaces_a_directory_that_the_other_side_changed() {
    let story =
        ["mkdir d; echo 1 > d/x; echo y > d/y", "rm -r d; echo file > d", "echo 2 > d/x; echo new > d/z"];
    decides(story, &["file_directory"], ["d=file", "d/x=2 d/z=new"]);
}

#[test]
fn directory_replaces_a_file_that_the_other_side_changed() {
    decides(
        ["echo 1 > f", "echo 2 > f", "rm f; mkdir f; echo x > f/x"],
        &["file_directory"],
        ["f=2", "f/x=x"],
    );
}

#[test]
fn rename_delete() {
    decides(["seq 20 > old", "mv old new", "rm old"], &["rename_delete"], ["new=1..20", ""]);
}

#[test]
fn rename_rename_keeps_both_sides_edits() {
    let story = ["seq 20 > old", "rm old; seq 0 20 > a", "rm old; seq 21 > b"];
    decides(story, &["rename_rename"], ["a=0..21", "b=0..21"]);
}

#[test]
fn rename_rename_with_a_conflict_inside() {
    let story = ["seq 20 > old", "mv old a; echo A >> a", "mv old b; echo B >> b"];
    decides(story, &["content", "rename_rename"], ["a=1..A", "b=1..B"]);
    for road in ROADS {
        let repo = Sandbox::of(story[0], story[1], story[2]);
        road.land(&repo, |preview| taking(preview, &["both", "theirs"]));
        assert_eq!(files(&repo), "a=1..B b=1..B");
    }
}

#[test]
fn rename_onto_an_added_file_with_a_conflict_inside() {
    let story = ["seq 20 > old", "mv old new; echo A >> new", "echo B >> old; echo other > new"];
    decides(story, &["content"], ["new=1..A", "new=other"]);
}

#[test]
fn added_in_a_renamed_directory() {
    let story = ["mkdir a; seq 20 > a/x", "mv a b", "echo new > a/y"];
    decides(story, &["location"], ["b/x=1..20 b/y=new", "a/y=new b/x=1..20"]);
}

#[test]
fn added_in_a_directory_that_was_split() {
    let story = Sandbox::of(
        "mkdir a; seq 20 > a/x; seq 30 50 > a/y",
        "mkdir b c; mv a/x b; mv a/y c",
        "echo new > a/z",
    );
    for (take, added) in [("ours", ""), ("theirs", "a/z=new ")] {
        let repo = story.fork();
        assert_eq!(each(&Road::Merge.take(&repo, take), "kind"), ["location"]);
        assert_eq!(files(&repo), format!("{added}b/x=1..20 c/y=30..50"));
    }
}

#[test]
fn a_file_above_the_limit_is_one_choice() {
    let large = format!("yes 'a line of text' | head -c {} > f", tiebreak::model::MAX_TEXT_BYTES + 1);
    let story = Sandbox::of("git config core.compression 1; echo 1 > f", "echo 2 > f", &large);
    for (road, take, branch) in [(Road::Merge, "theirs", "topic"), (Road::Resolve, "ours", "main~")] {
        let repo = story.fork();
        assert_eq!(each(&road.take(&repo, take), "kind"), ["too_large"]);
        assert_eq!(repo.rev("main:f"), repo.rev(&format!("{branch}:f")));
    }
}
