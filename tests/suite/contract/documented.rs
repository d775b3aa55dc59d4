//! The page that maps the contracts to tests names only tests that exist.

use std::fs;
use std::path::Path;

#[test]
fn every_rule_names_a_test_that_exists() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = fs::read_to_string(root.join("docs/contracts.md")).unwrap();
    let rules: Vec<_> =
        page.lines().filter(|line| line.starts_with("| ") && !line.starts_with("| Rule ")).collect();
    assert!(rules.len() > 20);
    for rule in rules {
        let cell = rule.trim_end_matches('|').rsplit('|').next().unwrap();
        let tests: Vec<_> = cell.split('`').skip(1).step_by(2).collect();
        assert!(!tests.is_empty(), "no test in {rule}");
        for test in tests {
            let (module, name) = test.rsplit_once("::").unwrap();
            let file = root.join("tests/suite").join(module.replace("::", "/") + ".rs");
            assert!(
                fs::read_to_string(file).is_ok_and(|source| source.contains(&format!("fn {name}("))),
                "no test {test}"
            );
        }
    }
}
