//! What the attribute costs at compile time, measured on generated crates.

use crate::measure::median;
use anyhow::ensure;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

const OURS: &str =
    concat!("retry-runtime = { path = '", env!("CARGO_MANIFEST_DIR"), "/../retry-runtime' }");
const REQWEST: &str =
    "reqwest = { version = '0.13', default-features = false, features = ['http2', 'json'] }";
const BODY: &str = "Ok(work(id).await? + N)";
const REQUEST: &str = "let response = reqwest::Client::new().get(id.to_string()).send().await;
    let text = response.map_err(Error::other)?.error_for_status().map_err(Error::other)?.text().await;
    Ok(text.map_err(Error::other)?.len() as u64 + N)";

/// Each style's dependency and function, in which `N` is its number.
const STYLES: [(&str, &str, &str); 5] = [
    ("plain", "", "pub async fn call_N(id: u64) -> Result<u64> { BODY }"),
    (
        "floor",
        "",
        "pub async fn call_N(id: u64) -> Result<u64> { loop { let result: Result<u64> = async { BODY }.await; if !result.as_ref().is_err_and(is_reset) { break result; } } }",
    ),
    (
        "#[retry]",
        OURS,
        "#[retry_runtime::retry(idempotent)] pub async fn call_N(id: u64) -> Result<u64> { BODY }",
    ),
    (
        "retry-if",
        "retry-if = '0.3'\ntracing = '0.1'",
        "#[retry_if::retry(BACKOFF, is_err)] pub async fn call_N(id: u64) -> Result<u64> { BODY }",
    ),
    (
        "backon",
        "backon = '1'",
        "pub async fn call_N(id: u64) -> Result<u64> { backon::Retryable::retry(|| async { BODY }, backon::ExponentialBuilder::new()).when(is_reset).await }",
    ),
];

const PRELUDE: &str = "#![allow(dead_code, unused_braces)]
use std::io::{Error, ErrorKind, Result};
fn is_reset(error: &Error) -> bool { error.kind() == ErrorKind::ConnectionReset }
fn is_err(result: &Result<u64>) -> bool { result.is_err() }
#[inline(never)] async fn work(id: u64) -> Result<u64> { tokio::task::yield_now().await; std::hint::black_box(Ok(id)) }
";
const BACKOFF: &str = "const BACKOFF: retry_if::ExponentialBackoffConfig = retry_if::ExponentialBackoffConfig {
max_retries: 4, t_wait: std::time::Duration::from_secs(1), backoff: 2.0, t_wait_max: None, backoff_max: None };
";

struct Project(PathBuf);

impl Project {
    fn new(name: &str, dependencies: &str) -> anyhow::Result<Self> {
        let name: String = name.chars().filter(char::is_ascii_alphabetic).collect();
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("target/generated").join(&name);
        std::fs::create_dir_all(root.join("src"))?;
        let manifest = format!(
            "[workspace]\n[package]\nname = 'app'\nedition = '2024'\n[profile.release]\nstrip = true\n\
             [dependencies]\ntokio = {{ version = '1', features = ['full'] }}\n{dependencies}\n"
        );
        std::fs::write(root.join("Cargo.toml"), manifest)?;
        Ok(Self(root))
    }

    fn write(&self, source: &str) -> anyhow::Result<()> {
        Ok(std::fs::write(self.0.join("src/main.rs"), source)?)
    }

    /// The seconds that cargo takes, and what it prints.
    fn cargo(&self, arguments: &str) -> anyhow::Result<(f64, String)> {
        let started = Instant::now();
        let mut cargo = Command::new("cargo");
        let output = cargo
            .args(arguments.split(' '))
            .current_dir(&self.0)
            .env_remove("CARGO_TARGET_DIR")
            .output()?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok((started.elapsed().as_secs_f64(), String::from_utf8(output.stdout)?))
    }
}

/// A program with `count` functions, of which the first adds `edit`.
fn source(function: &str, count: u32, edit: u32, calls_them: bool) -> anyhow::Result<String> {
    let mut source =
        format!("{PRELUDE}{}", if function.contains("BACKOFF") { BACKOFF } else { "" });
    let mut calls = String::new();
    for number in 0..count {
        let added = format!("+ {}", if number == 0 { edit } else { number });
        writeln!(
            source,
            "{}",
            function.replace("_N", &format!("_{number}")).replace("+ N", &added)
        )?;
        if calls_them {
            writeln!(calls, "run(Box::pin(call_{number}(1)));")?;
        }
    }
    writeln!(
        source,
        "#[inline(never)] fn run(call: std::pin::Pin<Box<dyn Future<Output = Result<u64>>>>) {{ drop(std::hint::black_box(call)); }}"
    )?;
    Ok(format!("{source}fn main() {{ {calls} }}"))
}

/// The seconds of a full check of 500 functions, and of one after an edit.
fn check(project: &Project, function: &str) -> anyhow::Result<[f64; 2]> {
    project.cargo("clean --package app")?;
    project.write(&source(function, 500, 0, false)?)?;
    let full = project.cargo("check")?.0;
    project.write(&source(function, 500, 1, false)?)?;
    Ok([full, project.cargo("check")?.0])
}

pub fn functions() -> anyhow::Result<()> {
    let mut rows = Vec::new();
    for (name, dependency, function) in STYLES {
        let (project, simple) = (Project::new(name, dependency)?, function.replace("BODY", BODY));
        let size = |count| {
            project.write(&source(&simple, count, 0, true)?)?;
            project.cargo("build --release")?;
            anyhow::Ok(std::fs::metadata(project.0.join("target/release/app"))?.len())
        };
        let bytes = (size(110)? - size(10)?) / 100;
        let project = Project::new(name, &format!("{REQWEST}\n{dependency}"))?;
        project.cargo("check")?;
        rows.push((name, function, project, bytes, Vec::new()));
    }
    for _ in 0..5 {
        for (_, function, project, _, samples) in &mut rows {
            let [full, edited] = check(project, &function.replace("BODY", BODY))?;
            let [sending, _] = check(project, &function.replace("BODY", REQUEST))?;
            samples.push([full, edited, sending]);
        }
    }
    println!(
        "| 500 functions | `cargo check`, s | After one edit, s | If each sends a request, s | Bytes of binary for each |\n|---|---|---|---|---|"
    );
    for (name, _, _, bytes, samples) in rows {
        let [full, edited, sending] =
            [0, 1, 2].map(|column| median(samples.iter().map(|sample| sample[column]).collect()));
        println!("| {name} | {full:.2} | {edited:.2} | {sending:.2} | {bytes} |");
    }
    Ok(())
}

pub fn dependencies() -> anyhow::Result<()> {
    const SMALLEST: &str = "reqwest = { version = '0.13', default-features = false }";
    println!(
        "| Crates, and a clean debug build | Alone | With retry-runtime | With backon |\n|---|---|---|---|"
    );
    for (name, base, ours) in [
        ("tokio, and reqwest with its defaults", "reqwest = '0.13'", OURS.to_owned()),
        ("tokio, and reqwest without TLS and HTTP/2", SMALLEST, OURS.to_owned()),
        (
            "tokio alone, with only our feature `tokio`",
            "",
            OURS.replace(" }", ", default-features = false, features = ['tokio'] }"),
        ),
    ] {
        let cell = |dependency: &str| {
            let project = Project::new("dependencies", &format!("{base}\n{dependency}"))?;
            project.write("fn main() {}")?;
            let tree = project.cargo("tree --edges normal,build --prefix none --no-dedupe")?.1;
            let crates: std::collections::BTreeSet<_> = tree.lines().skip(1).collect();
            project.cargo("clean")?;
            anyhow::Ok(format!("{}, {:.1} s", crates.len(), project.cargo("build")?.0))
        };
        println!("| {name} | {} | {} | {} |", cell("")?, cell(&ours)?, cell("backon = '1'")?);
    }
    Ok(())
}
