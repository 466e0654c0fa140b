//! The runtime's layers stay in order, so that no modules form a cycle and the engine stays plain.

use std::fs;
use std::path::Path;

const LAYERS: [&str; 9] = [
    "values",
    "platform",
    "guards",
    "engine",
    "context",
    "telemetry",
    "drivers",
    "integrations",
    "private",
];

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

/// The name that follows one of `keywords` at the start of a line, after any visibility and generics.
fn name_after<'a>(line: &'a str, keywords: &[&str]) -> Option<&'a str> {
    let line = line.trim_start();
    let line = if line.starts_with("pub") { line.split_once(' ')?.1 } else { line };
    let rest = keywords.iter().find_map(|keyword| line.strip_prefix(keyword))?;
    let rest =
        if rest.starts_with('<') { rest.split_once("> ")?.1 } else { rest.strip_prefix(' ')? };
    rest.split(|letter: char| !letter.is_alphanumeric()).next()
}

/// Otherwise an earlier layer could call into a later one without naming it.
#[test]
fn no_layer_adds_methods_to_an_earlier_ones_types() {
    let mut earlier = Vec::new();
    // What `private` adds is for generated code alone.
    for name in &LAYERS[..LAYERS.len() - 1] {
        let code = layer(name);
        let own: Vec<_> = code
            .iter()
            .filter_map(|(_, line)| name_after(line, &["struct", "enum"]))
            .map(str::to_owned)
            .collect();
        for (file, line) in code.iter().filter(|(_, line)| !line.contains(" for ")) {
            let Some(ty) = name_after(line, &["impl"]).map(str::to_owned) else { continue };
            assert!(own.contains(&ty) || !earlier.contains(&ty), "{file}: {line}");
        }
        earlier.extend(own);
    }
    assert!(earlier.len() > 50);
}

#[test]
fn what_decides_has_no_clock_chance_or_log() {
    for (file, line) in ["values", "guards/budget", "engine"].into_iter().flat_map(layer) {
        for word in ["platform", "tracing", "thread_local", "::now(", ".elapsed()", "SysRng"] {
            assert!(!line.contains(word), "{file}: {line}");
        }
    }
}

#[test]
fn only_the_platform_names_the_executors_clock_and_tasks() {
    for (file, line) in layer("").into_iter().filter(|(file, _)| !file.contains("platform")) {
        let rest = line.replace("tokio::io::", "").replace("tokio::time::error::Elapsed", "");
        assert!(!rest.contains("tokio::"), "{file}: {line}");
    }
}

#[test]
fn there_is_one_thread_local() {
    let is_one = |(_, line): &(String, String)| {
        line.contains("thread_local!") || line.contains("task_local!")
    };
    assert_eq!(layer("").into_iter().filter(is_one).count(), 1);
}
