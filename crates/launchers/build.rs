//! Lists the folders that play each role, so that no table can forget one.
//!
//! A folder plays a role by having the file of that name. The lists keep the order of lib.rs.

#![allow(clippy::disallowed_methods, clippy::disallowed_macros)]

use std::path::{Path, PathBuf};
use std::{env, fs, io};

const ROLES: [&str; 5] = ["launcher", "writer", "scheduler", "header", "allocator"];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=src");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    let root = fs::read_to_string("src/lib.rs")?;
    let modules = root.lines().filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';'));
    for role in ROLES {
        let homes = modules.clone().filter(|it| Path::new(&format!("src/{it}/{role}.rs")).exists());
        let entries: String =
            homes.map(|home| format!("crate::{home}::{role}::{},", role.to_uppercase())).collect();
        fs::write(out.join(format!("{role}s.rs")), format!("&[{entries}]"))?;
    }
    Ok(())
}
