//! The runtime's layers stay in order, so that no modules form a cycle and the engine stays plain.

use std::fs;
use std::path::Path;

const LAYERS: [&str; 8] =
    ["values", "guards", "engine", "ambient", "telemetry", "drivers", "integrations", "private"];

/// Each line of code under `path`, with its file. Tests are left out.
fn code(path: &Path) -> Vec<(String, String)> {
    if path.file_stem().is_some_and(|name| name == "tests") {
        return Vec::new();
    }
    if path.is_dir() {
        return fs::read_dir(path)
            .unwrap()
            .flat_map(|entry| code(&entry.unwrap().path()))
            .collect();
    }
    let text = fs::read_to_string(path).unwrap();
    let lines = text.lines().take_while(|line| *line != "mod tests {");
    let lines = lines.filter(|line| !line.trim_start().starts_with("//"));
    lines.map(|line| (path.display().to_string(), line.to_owned())).collect()
}

fn layer(name: &str) -> Vec<(String, String)> {
    code(&Path::new(env!("CARGO_MANIFEST_DIR")).join("retry-runtime/src").join(name))
}

#[test]
fn each_layer_uses_only_those_before_it() {
    for (index, name) in LAYERS[..LAYERS.len() - 1].iter().enumerate() {
        for (file, line) in layer(name) {
            for path in line.split("crate::").skip(1) {
                assert!(
                    LAYERS[..=index].iter().any(|earlier| path.starts_with(earlier)),
                    "{file}: {line}"
                );
            }
        }
    }
}

#[test]
fn what_decides_has_no_runtime_clock_chance_or_log() {
    for (file, line) in LAYERS[..3].iter().flat_map(|name| layer(name)) {
        for word in ["tokio", "tracing", "thread_local", "::now(", ".elapsed()", "rand::random"] {
            assert!(!line.contains(word), "{file}: {line}");
        }
    }
}

#[test]
fn there_is_one_thread_local() {
    let is_one = |(_, line): &(String, String)| {
        line.contains("thread_local!") || line.contains("task_local!")
    };
    assert_eq!(layer("").into_iter().filter(is_one).count(), 1);
}
