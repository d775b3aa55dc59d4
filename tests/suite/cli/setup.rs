//! What `tiebreak setup` prints is fit for the program that reads it.

use crate::support::Sandbox;

#[test]
fn bash_completes_a_command() {
    let sandbox = Sandbox::empty();
    let script = sandbox.tiebreak(&["setup", "completions", "bash"]).exits(0).stdout;
    let ask =
        "COMP_WORDS=(tiebreak reco); COMP_CWORD=1; _tiebreak tiebreak reco tiebreak; echo ${COMPREPLY[*]}";
    assert_eq!(sandbox.run("bash", &[], (script + ask).as_bytes()).stdout, "reconcile recover\n");
}

#[test]
fn every_page_that_the_manual_names_is_written() {
    let sandbox = Sandbox::empty();
    sandbox.tiebreak(&["setup", "man", "man1"]).exits(0);
    let main = sandbox.text("man1/tiebreak.1").replace("\\-", "-");
    let named: Vec<_> = main.lines().filter_map(|line| line.strip_suffix("(1)")).collect();
    assert!(named.contains(&"tiebreak-merge"), "{main}");
    for page in named {
        assert!(sandbox.dir.join(format!("man1/{page}.1")).exists(), "{page}");
    }
}

#[test]
fn the_docs_show_the_settings_that_are_installed() {
    let docs = include_str!("../../../docs/tools.md");
    for tool in ["git", "jj"] {
        let printed = Sandbox::empty().tiebreak(&["setup", tool]).exits(0).stdout;
        assert!(printed.starts_with(tool) && docs.contains(&printed), "{printed}");
    }
}
