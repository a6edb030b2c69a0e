//! Lists the folders that have a `launcher.rs` or a `scheduler.rs`, so that no table can forget one.

#![allow(clippy::disallowed_methods, clippy::disallowed_macros)]

use std::path::PathBuf;
use std::{env, fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    let mut folders =
        fs::read_dir("src")?.map(|it| Ok(it?.path())).collect::<io::Result<Vec<_>>>()?;
    folders.sort();
    for role in ["launcher", "scheduler"] {
        let homes = folders.iter().filter(|folder| folder.join(role).with_extension("rs").exists());
        let names = homes.filter_map(|folder| folder.file_name()?.to_str());
        let entries: String =
            names.map(|name| format!("crate::{name}::{role}::{},", role.to_uppercase())).collect();
        fs::write(out.join(format!("{role}s.rs")), format!("&[{entries}]"))?;
    }
    Ok(())
}
