//! Seeded random drafts, against what git itself makes of them.

use fastrand::Rng;

use super::{RECONCILE, Story, UNDO, behind, state};
use crate::support::take_all;

const PATHS: [&str; 6] = ["a", "b", "c", "d/e", "d/f", "g"];

/// Shell commands that change files. Those that do not apply fail, and are passed over.
fn changes(random: &mut Rng, who: &str, count: usize) -> String {
    let change = |step| {
        let [path, other] = [(); 2].map(|()| PATHS[random.usize(..PATHS.len())]);
        let line = random.usize(1..=30);
        let change = match random.usize(..16) {
            0 => format!("rm {path}"),
            1 => format!("[ -f {path} ] && git mv {path} {other}-{who}"),
            2 => format!("[ -f {path} ] && chmod +x {path}"),
            3 => format!("echo {who} {step} > {other}-new; git add {other}-new"),
            4 => format!("[ -f g ] && git rm -qf g && mkdir g && echo {who} > g/h && git add g"),
            5..=7 => format!("git add -A {path}"),
            _ => format!(
                "[ -f {path} ] && sed '{line}s/$/ {who}{step}/' {path} > ../edited && cat ../edited > {path}"
            ),
        };
        format!("({change}) 2> /dev/null || true\n")
    };
    (0..count).map(change).collect()
}

#[test]
fn reconcile_equals_stash_and_pop_and_undo_restores_everything() {
    let seeds = std::env::var("TIEBREAK_TEST_SEEDS").map_or(20, |seeds| seeds.parse().unwrap());
    let base = format!("mkdir d; for path in {}; do seq -f \"$path %g\" 30 > $path; done", PATHS.join(" "));
    let (mut compared, mut conflicted) = (0, 0);
    for seed in 0..seeds {
        let mut random = Rng::with_seed(seed);
        let (upstream, draft) = (changes(&mut random, "up", 4), changes(&mut random, "mine", 8));
        let repo = behind(&base, &upstream, &format!("{draft}echo mine > loose"));
        let story = format!("seed {seed}\n{upstream}\n{draft}");
        let (before, by_git) = (state(&repo), repo.fork());
        let popped =
            by_git.run("sh", &["-c", "git stash -q && git merge -q up && git stash pop -q --index"], b"");

        let preview = repo.preview(RECONCILE);
        let run = repo.submit(RECONCILE, &take_all(&preview, if random.bool() { "ours" } else { "theirs" }));
        assert_eq!(run.code, 0, "{story}{run:#?}");
        conflicted += u64::from(!preview["conflicts"][0].is_null());
        if popped.code == 0 {
            assert_eq!(state(&repo), state(&by_git), "{story}");
            compared += 1;
        }
        let run = repo.yes(UNDO);
        assert_eq!((run.code, state(&repo)), (0, before), "{story}{run:#?}");
    }
    println!("{compared} of {seeds} compared with git, {conflicted} conflicted");
    assert!(compared > seeds / 4 && conflicted > 0);
}
