//! The tutorial and each recipe, as they are printed, against a server that misbehaves.

use flaky::{Server, Step, client};
use retry_runtime::testing::skip_waits;
use retry_runtime::{Report, report};

macro_rules! printed {
    ($title:literal) => {
        include!(concat!(env!("OUT_DIR"), "/", $title, ".rs"));
    };
}

mod recipes;
mod tutorial;

async fn quickly<F: Future>(call: F) -> (F::Output, Report) {
    report(skip_waits(call)).await
}

/// A server, and a URL that it answers with `steps`.
async fn serve(steps: impl IntoIterator<Item = Step>) -> (Server, String) {
    let server = Server::start().await;
    let url = server.script("/", steps);
    (server, url)
}

fn throttled() -> Step {
    Step::status(429).header("Retry-After", "20")
}

fn seconds(report: &Report) -> Vec<u64> {
    report.waits().iter().map(std::time::Duration::as_secs).collect()
}

#[test]
fn every_recipe_is_tested_and_every_link_leads_somewhere() {
    let read = |path: &std::path::Path| std::fs::read_to_string(path).unwrap().replace('\r', "");
    let tests = read("tests/manual/recipes.rs".as_ref()) + &read("tests/switch.rs".as_ref());
    for recipe in read("retry-runtime/manual/recipes.md".as_ref()).split("\n## ").skip(1) {
        let title = recipe.lines().next().unwrap();
        assert!(!recipe.contains("```rust") || tests.contains(&format!("{title:?}")), "{title}");
    }
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase().replace(' ', "-");
        words.replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "")
    };
    let folders =
        [".", "docs", "retry-runtime/manual"].map(|name| std::fs::read_dir(name).unwrap());
    let files = folders.into_iter().flatten().map(|entry| entry.unwrap().path());
    for page in files.filter(|path| path.extension().is_some_and(|kind| kind == "md")) {
        let text = read(&page).replace("]: ", "](");
        for link in text.split("](").skip(1).filter_map(|rest| rest.split([')', '\n']).next()) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let is_wanted = |line: &str| line.starts_with('#') && anchor(line) == wanted;
            let is_there =
                target.exists() && (wanted.is_empty() || read(&target).lines().any(is_wanted));
            assert!(is_there, "{link} in {}", page.display());
        }
    }
}
