//! Programs with two libraries in generated places.

use std::fs;

use itertools::Itertools;
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use rankplan_testing::rigs::cases;

use super::{Folder, RANKPLAN, has};

/// The program needs libtop, which needs version V2 of liblow. `old` has a liblow with only V1, and
/// `alien` one for another processor.
const BUILD: &str = r"mkdir a b old alien bin
    echo 'int low() { return 0; }' | cc -fPIC -c -xc - -o low.o
    echo 'int low(); int top() { return low(); }' | cc -fPIC -c -xc - -o top.o
    echo 'int top(); int main() { return top(); }' | cc -fPIC -c -xc - -o main.o
    for each in V1:old V2:b; do
        echo ${each%:*}' { low; };' > map
        cc -shared low.o -Wl,-soname,liblow.so,--version-script=map -o ${each#*:}/liblow.so
    done
    cp b/liblow.so alien; printf '\26' | dd of=alien/liblow.so bs=1 seek=18 conv=notrunc
    ln -s bin/app link";

fn folders(names: &'static [&'static str]) -> impl Strategy<Value = String> {
    subsequence(names, 0..=3).prop_shuffle().prop_map(|folders| folders.join(":"))
}

/// The linker's options for an RPATH, a RUNPATH or neither.
fn own_path() -> impl Strategy<Value = String> {
    let names = &["$ORIGIN/../a", "${ORIGIN}/../b", "$ORIGIN", "a", "b", "old", "$ORIGIN/../alien"];
    (folders(names), select(&["enable", "disable"][..])).prop_map(|(list, tags)| match &*list {
        "" => String::new(),
        _ => format!("'-Wl,--{tags}-new-dtags,-rpath,{list}'"),
    })
}

#[test]
#[ignore = "needs cc and glibc"]
fn the_loader_fails_where_check_finds_a_library_missing_and_nowhere_else() {
    let folder = Folder::new();
    folder.prepare(BUILD);
    let variable = folders(&["$PWD/a", "b", "$HOME/old", "alien", "", "$PWD/b"]);
    let start = select(&["bin/app", "./link", "cd bin; ./app", "PATH=$PWD/bin:$PATH; app"][..]);
    let preload = select(&["", "", "", "b/liblow.so", "libgone.so"][..]);
    let each = cases((own_path(), own_path(), variable, preload, start), 30).into_iter();
    let runs = each.map(|(of_program, of_library, variable, preload, start)| {
        let link = format!(
            "cc -shared top.o -Lb -llow {of_library} -o a/libtop.so
            cc main.o -La -ltop -Wl,-rpath-link,b {of_program} -o bin/app"
        );
        folder.prepare(&link);
        let script = format!("export LD_LIBRARY_PATH={variable} LD_PRELOAD={preload}\n{start}\n");
        folder.write("job.sh", &script);
        let real = folder.bash("bash job.sh");
        let findings = folder.check("");
        let is_found = has(&findings, "missing-library");
        assert_eq!(is_found, !real.status.success(), "{link}\n{script}{real:?}\n{findings:?}");
        real.status.success()
    });
    let counts = runs.counts();
    println!("{} ran, and {} failed", counts[&true], counts[&false]);
}

#[test]
#[ignore = "needs cc and glibc"]
fn the_kernel_refuses_the_programs_that_check_says_would_not_start() {
    let folder = Folder::new();
    folder.prepare(
        r"echo 'int main() {}' > a.c; cc a.c -o sound; cc -static a.c -o static; cc -c a.c -o object
        cc a.c -Wl,--dynamic-linker=/lib/gone.so -o no-loader
        cp sound alien; printf '\26' | dd of=alien bs=1 seek=18 conv=notrunc
        printf '#! /bin/sh -e\n' > script; printf '#!/usr/bin/env -S sh -e\n' > split
        printf '#!/bin/sh\r\n' > crlf; printf '#!/usr/bin/env sh\r\n' > env-crlf
        printf '#!/usr/bin/env sh -e\n' > unsplit; printf '#!sh\n' > relative; printf 'true\n' > bare
        rm a.c; chmod +x *; cp sound unmarked; chmod -x unmarked; ln -s gone dangling",
    );
    let names = fs::read_dir(folder.path("")).unwrap().map(|it| it.unwrap().file_name());
    let mut ran = Vec::new();
    for name in names.map(|name| name.into_string().unwrap()).sorted() {
        folder.write("job.sh", &format!("./{name}\n"));
        let runs = folder.bash("bash job.sh").status.success();
        let findings = folder.check("");
        assert_eq!(
            findings.iter().all(|it| it["severity"] != "error"),
            runs,
            "{name}: {findings:?}"
        );
        ran.extend(runs.then_some(name));
    }
    assert_eq!(ran, ["bare", "script", "sound", "split", "static"]);
}

#[test]
#[ignore = "needs root, to become another user"]
fn a_user_is_denied_what_check_says_is_not_theirs() {
    let folder = Folder::new();
    folder.prepare(&format!(
        "chmod 755 .; cp {RANKPLAN} .; mkdir -m 777 open; mkdir -m 755 kept; mkdir -m 700 shut
        touch kept/ours kept/secret open/theirs; chmod 666 kept/ours; chmod 600 kept/secret
        install -m 700 /bin/true private"
    ));
    let as_nobody = "setpriv --reuid=65534 --regid=65534 --clear-groups";
    let check = "./rankplan check --preflight --topology genoa-2x24 job.sh";
    let lines = [
        "date > open/new",
        "date > kept/ours",
        "cat < open/theirs",
        "cd kept",
        "date > kept/new",
        "date >> open/theirs",
        "cat < kept/secret",
        "cd shut",
        "./private",
    ];
    let runs = lines.map(|line| {
        folder.write("job.sh", &format!("set -e\n{line}\n"));
        let [passes, runs] = [check, "bash job.sh"]
            .map(|it| folder.bash(&format!("{as_nobody} {it}")).status.code());
        assert_eq!(passes, runs.map(|status| status.min(1)), "{line}");
        runs == Some(0)
    });
    assert_eq!(runs, [true, true, true, true, false, false, false, false, false]);
}
