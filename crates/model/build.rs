//! Lists the built-in machines and centres, so that adding one takes only its file.

#![allow(clippy::disallowed_methods, clippy::disallowed_macros)]

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    fs::write(out.join("machines.rs"), files("../../topologies", "xml")?)?;
    fs::write(out.join("centres.rs"), files("../../topologies/centres", "toml")?)
}

/// Rust for a slice with the stem and the text of each file.
fn files(folder: &str, extension: &str) -> io::Result<String> {
    println!("cargo::rerun-if-changed={folder}");
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|own| own == extension));
    paths.sort();
    let entry = |path: &PathBuf| {
        let (stem, path) = (path.file_stem().unwrap_or_default(), format!("/{}", path.display()));
        format!("({stem:?}, include_str!(concat!(env!(\"CARGO_MANIFEST_DIR\"), {path:?}))),")
    };
    Ok(format!("&[{}]", paths.iter().map(entry).collect::<String>()))
}
