//! A build script that puts the code of the tutorial and of each recipe in a file, for `main.rs`.

use std::path::Path;
use std::{env, fs, io};

fn page(name: &str) -> io::Result<String> {
    let path = format!("retry-runtime/manual/{name}.md");
    println!("cargo::rerun-if-changed={path}");
    Ok(fs::read_to_string(path)?.replace('\r', ""))
}

fn save(title: &str, text: &str) -> io::Result<()> {
    let blocks = text.split("```rust\n").skip(1).filter_map(|rest| rest.split("```").next());
    let folder = env::var("OUT_DIR").map_err(io::Error::other)?;
    fs::write(Path::new(&folder).join(format!("{title}.rs")), blocks.collect::<String>())
}

fn main() -> io::Result<()> {
    save("Tutorial", &page("tutorial")?)?;
    let recipes = page("recipes")?;
    let mut sections = recipes.split("\n## ").skip(1).filter_map(|text| text.split_once('\n'));
    sections.try_for_each(|(title, text)| save(title, text))
}
