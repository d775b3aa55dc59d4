//! Choosing a service by flags, environment and profiles, and keeping its token secret.

use std::fs;

use super::proxy::Reply;
use super::team::{ADMIN, AUTHOR, Team, ok, run, words};
use crate::support::Sandbox;

fn configure(sandbox: &Sandbox, text: &str) {
    sandbox.write(sandbox.root().join("home/.config/tiebreak/config.toml"), text);
}

#[test]
fn flags_may_follow_the_subcommand_and_win_over_the_environment() {
    let team = Team::new();
    let (tip, other) = (team.tip("main"), Team::on(&team.server, "sales").tip("main"));
    let mut client = team.user(AUTHOR);
    assert_eq!(ok(&client, "show")["version"], tip);
    assert_eq!(ok(&client, "show --agent sales")["version"], other);
    client.set_env("TIEBREAK_SERVER", "not a URL");
    run(&client, "show").fails(2, "bad_url");
    assert_eq!(ok(&client, &format!("show --server {}/", team.server.url()))["version"], tip);
}

#[test]
fn what_is_missing_is_named() {
    let team = Team::new();
    let cases = [
        ("TIEBREAK_TOKEN", "", "no_token"),
        ("TIEBREAK_TOKEN", "wrong", "unauthorized"),
        ("TIEBREAK_TOKEN", "two words", "bad_token"),
        ("TIEBREAK_AGENT", "", "no_agent"),
        ("TIEBREAK_AGENT", "missing", "agent_not_found"),
        ("TIEBREAK_DEADLINE", "never", "usage"),
    ];
    for (name, value, code) in cases {
        let mut client = team.user(AUTHOR);
        client.set_env(name, value);
        run(&client, "log").fails(2, code);
    }
    let client = team.user(AUTHOR);
    run(&client, "log --profile missing").fails(2, "unknown_profile");
    run(&client, "rebase main --onto main --preview").fails(2, "unsupported");
    run(&Sandbox::empty(), "log --agent support").fails(2, "usage");
}

#[test]
fn a_profile_takes_its_token_from_any_one_source() {
    let team = Team::new();
    let (mut client, token) = (Sandbox::empty(), team.server.token(AUTHOR));
    client.set_env("WORK_TOKEN", token);
    client.write(client.root().join("home/token"), format!("{token}\r\n"));
    let profile = |source: &str| {
        configure(
            &client,
            &format!(
                "[profiles.work]\nserver = '{}'\nagent = 'support'\ndeadline = 60\n{source}",
                team.server.url()
            ),
        );
        run(&client, "show --profile work")
    };
    let inline = format!("token = '{token}'");
    for source in [
        &inline,
        "token_env = 'WORK_TOKEN'",
        "token_file = '~/token'",
        "token_command = ['printenv', 'WORK_TOKEN']",
    ] {
        assert_eq!(profile(source).exits(0).json()["version"], team.tip("main"), "{source}");
    }
    run(&client, &format!("show --profile work --server {}", team.server.url())).fails(2, "usage");
    profile("token_command = ['false']").fails(2, "no_token");
    for broken in [
        format!("{inline}\ntoken_env = 'WORK_TOKEN'"),
        format!("token = {token}"),
        format!("token_env = '{token}'"),
    ] {
        assert!(!profile(&broken).exits(2).stdout.contains(token), "{broken}");
    }
}

#[test]
fn loopback_goes_through_no_proxy() {
    let team = Team::new();
    let (proxy, mut client) = (team.proxy(), team.user(AUTHOR));
    client.set_env("http_proxy", &proxy.url);
    ok(&client, "log");
    assert_eq!(proxy.requests(), []);
}

#[test]
fn recover_sends_a_token_only_to_the_server_that_it_is_for() {
    let (first, second) = (Team::new(), Team::new());
    let proxy = first.proxy();
    let mut client = first.user_behind(ADMIN, &proxy);
    proxy.kill_at_write(&client, &words("branch create topic")).forward();
    proxy.reset(first.server.address());
    client.set_env("TIEBREAK_TOKEN", second.server.token(ADMIN));
    for server in [second.server.url(), String::new()] {
        client.set_env("TIEBREAK_SERVER", server);
        run(&client, "recover").exits(4).says("no token is known");
    }
    assert_eq!(proxy.requests(), []);
    client.set_env("TIEBREAK_TOKEN", first.server.token(ADMIN));
    assert_eq!(ok(&client, "recover")["writes"][0]["verdict"], "landed");
}

#[test]
fn diagnostics_and_the_journal_hold_no_token_query_or_body() {
    let team = Team::new().diverged();
    let proxy = team.proxy();
    let mut client = team.user_behind(ADMIN, &proxy);
    client.set_env("TIEBREAK_LOG", "trace");
    let on_stderr = run(&client, "merge topic --preview").exits(1).stderr;
    client.set_env("TIEBREAK_LOG_FILE", "log");
    proxy.otherwise(|request| if request.method == "GET" { request.forward() } else { Reply::outage() });
    client.write("config.json", r#"{"prompt": "private words"}"#);
    proxy.kill_at_write(&client, &words("draft save config.json"));
    let unknown = run(&client, "recover").exits(4);

    let log = on_stderr + &client.text("log");
    let last = proxy.writes().pop().unwrap();
    assert!(
        log.contains("/v1/agents/support/merge") && log.contains(last.header("traceparent").unwrap()),
        "{log}"
    );
    for private in [team.server.token(ADMIN), "source=", "private words"] {
        assert!(
            ![&log, &unknown.stdout, &unknown.stderr].iter().any(|text| text.contains(private)),
            "{private}"
        );
    }
    for folder in ["writes", "seen"] {
        for file in fs::read_dir(client.root().join("home/.local/state/tiebreak").join(folder)).unwrap() {
            assert!(!client.text(file.unwrap().path()).contains(team.server.token(ADMIN)));
        }
    }
}

#[test]
fn recover_gives_a_profile_that_was_not_chosen_no_token_from_the_environment() {
    let (staging, live) = (Team::new(), Team::new());
    let proxy = staging.proxy();
    let mut client = staging.user_behind(ADMIN, &proxy);
    proxy.kill_at_write(&client, &words("branch create topic"));
    proxy.reset(staging.server.address());
    let profiles = format!(
        "[profiles.staging]\nserver = '{}'\n[profiles.live]\nserver = '{}'",
        proxy.url,
        live.server.url()
    );
    configure(&client, &profiles);
    client.set_env("TIEBREAK_TOKEN", live.server.token(ADMIN));
    run(&client, "recover --profile live").exits(4).says("no token is known");
    assert_eq!(proxy.requests(), []);
}

#[test]
fn a_token_under_the_wrong_key_is_not_printed() {
    let client = Sandbox::empty();
    for source in [
        "token_file = 'tb_hush'",
        "token_command = 'echo tb_hush'",
        "token_command = ['tb_hush']",
        "token_env = 'tb_hush'",
    ] {
        configure(&client, &format!("[profiles.work]\nserver = 'http://127.0.0.1:1'\n{source}"));
        let refusal = run(&client, "show --profile work").exits(2);
        assert!(!format!("{refusal:?}").contains("hush"), "{refusal:?}");
    }
}
