mod faults;
mod limits;
mod tools;

use std::process::Command;

use itertools::Itertools;
use rankplan_model::source::{Edit, Source, Span, Word, rewrite};
use rankplan_model::topology::Vendor;

use super::*;

fn parse(script: &str) -> Result<Parsed, GaveUp> {
    super::parse(Source::new(Some("job".into()), script).whole().into())
}

/// The arguments of each `go`, with `?` for what is unknown and `~` before a conditional call.
fn calls(script: &str) -> String {
    let state = State { gpus: Some((Vendor::Nvidia, 4)), ..State::default() };
    let trace = follow(&parse(script).unwrap(), state, &|_| None, &|words| words[0] == "go");
    let word = |word: &Word| format!("<{}>", word.known().unwrap_or("?"));
    let call = |call: &Invocation| {
        format!(
            "{}{}",
            if call.is_conditional { "~" } else { "" },
            call.words[1..].iter().map(word).join("")
        )
    };
    trace.invocations.iter().map(call).join(" ")
}

/// Scripts in which nothing is unknown, with what bash makes of them.
const EXACT: [(&str, &str); 38] = [
    (
        "declare -A m=([a]=4 ['b c']=5); k=a; m[z]=6; go ${m[$k]} ${m[b c]} $((m[z] + 1))",
        "<4><5><7>",
    ),
    ("declare -A m; m[1]=x; m[01]=y; m+=([c]=z); go ${m[1]} ${m[01]} ${m[c]}", "<x><y><z>"),
    ("exec {log}>f; exec >&1 2>&1; go a; exec {log}>&-; go b", "<a> <b>"),
    (
        "echo 1 >n; mkdir s; cd s; echo 2 >n; go $(cat n ../n); cd ..; go $(cat n s/n)",
        "<2><1> <1><2>",
    ),
    (
        "echo 1 >n; mkdir s; (cd s; echo 2 >n); go $(cat n); d=$PWD; cd s; go $(cat $d/n $PWD/n)",
        "<1> <1><2>",
    ),
    (
        "mkdir s; pushd s >o; echo 2 >p.a; go p.*; d=$(pwd); popd >o; go s/p.* $(cat $d/p.a)",
        "<p.a> <s/p.a><2>",
    ),
    ("echo 1 >n; mkdir s; cd s; cd - >o; echo x >/dev/null; go $(cat n /dev/null)", "<1>"),
    (
        "N=4; T=\"3\"; go -np $((N * T + 1)) \\\n  'a b' \"$N x\" a\\ b '' # comment",
        "<-np><13><a b><4 x><a b><>",
    ),
    ("O='-x  1'; E=; go $O \"$O\" $E \"$E\"", "<-x><1><-x  1><>"),
    (
        "a=(x 'y z'); a+=(w); go \"${a[@]}\" ${#a[@]} \"${a[1]}\" \"${a[@]:1:1}\"",
        "<x><y z><w><3><y z><y z>",
    ),
    ("a=(w x y z); n=1; go \"${a[*]:n:2}\"", "<x y>"),
    ("unset U; go ${U:-8} ${U:+set} ${U:=2}$U", "<8><22>"),
    ("P='16(x2)'; go ${P%%(*} ${P#*x} ${P/x/y} ${#P}", "<16><2)><16(y2)><6>"),
    ("for n in 1 {2..3} $(seq 4 5); do [ $n -eq 2 ] && continue; go $n; done", "<1> <3> <4> <5>"),
    ("for ((i = 0; i < 9; i += 4)); do go $i; done", "<0> <4> <8>"),
    ("i=0; while true; do ((++i > 2)) && break; go $i; done", "<1> <2>"),
    ("f() { shift; go \"$@\" $#; }; f a 'b c' d", "<b c><d><2>"),
    ("M=mpi; case $M in a|b) go 1;; m*) go 2;; *) go 3;; esac", "<2>"),
    (
        "X=2; if [[ $X == 1 ]]; then go a; elif [[ $X -gt 1 && -n $X ]]; then go b; else go c; fi",
        "<b>",
    ),
    ("X=1; (X=2); X=3 true; go $X", "<1>"),
    ("go $(printf '%s:2\\n' a a b | uniq | wc -l) `expr 6 \\* 7`", "<2><42>"),
    ("n=v; v=7; go ${!n}", "<7>"),
    ("C='go \"a b\"'; eval $C", "<a b>"),
    ("X=1; go \"$(cat <<E\n$X \\$X \"q\"\nE\n)\"", "<1 $X \"q\">"),
    ("mapfile -t h < <(printf '%s\\n' a b); go ${h[1]}", "<b>"),
    ("let 'n = 2 ** 3'; export m=$((n % 5)) k; go $n $m $((0x10))", "<8><3><16>"),
    ("go a; exit; go b", "<a>"),
    ("go $(seq 3 | head -n1) $(seq 4 9 | head -2)", "<1><4><5>"),
    ("go n{08..10} {c..a} {5..1..2} $(seq 2 1)", "<n08><n09><n10><c><b><a><5><3><1>"),
    ("s=a; s+=b; l=(x y); l+=z; o=010; go $s ${l[@]} $((o + 1))", "<ab><xz><y><9>"),
    ("r=0; for s in a b; do go $((r++))$s; done", "<0a> <1b>"),
    ("n=1; f() { local n=2; go $n; }; f; go $n", "<2> <1>"),
    (
        "for i in 0 1; do a[$i]=x$i; done; a[0]=y; go ${a[@]} $(IFS=,; echo \"${a[*]}\")",
        "<y><x1><y,x1>",
    ),
    ("printf 'a b c\\nd\\n' | while read -r x y; do go $x \"$y\"; done", "<a><b c> <d><>"),
    ("IFS=, read -ra l <<< 'a,b c'; go \"${l[@]}\"; set p q; go $2", "<a><b c> <q>"),
    ("go $(printf '%02d %x%3s' 7 255 | tr ' ' 0)", "<070ff000>"),
    ("for ((;;)); do go a; break; done", "<a>"),
    ("X=1; if [ $X = 1 ]; then exit 1; fi; go a", ""),
];

#[test]
fn known_scripts_are_followed_exactly() {
    for (script, expected) in EXACT {
        assert_eq!(calls(script), expected, "{script}");
    }
}

#[test]
#[ignore = "needs bash"]
fn real_tools_bash_agrees_on_those_scripts() {
    for (script, expected) in EXACT.into_iter().chain(tools::EXACT) {
        let script = format!("go() {{ printf '<%s>' \"$@\"; printf ' '; }}\n{script}");
        let folder = tempfile::tempdir().unwrap();
        let output =
            Command::new("bash").args(["-c", &script]).current_dir(&folder).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout).trim_end(), expected, "{script}");
    }
}

#[test]
fn what_cannot_be_known_is_marked_and_spreads_no_further() {
    let cases = [
        ("go -np $NP x$(date +%s) $((NP * 2)) 4", "<-np><?><?><?><4>"),
        ("echo 1 >n; [ -d s ] && cd s; go $(cat n); echo 2 >n; go $(cat n)", "<?> <2>"),
        ("declare -A m=([a]=4); go ${m[b]} ${m[@]}; m[$K]=5; go ${m[a]}", "<?><?> <?>"),
        ("O=\"-np 4 $MORE\"; go $O", "<-np><4><?>"),
        ("if [ -f x ]; then A=1 B=2; go in; else A=1 B=3; fi; go $A $B", "~<in> <1><?>"),
        ("A=1; if grep -q x y; then A=2; exit; fi; go $A", "<1>"),
        ("cd \"$DIR\" && go a; make || exit; go b", "<a> <b>"),
        ("n=0; while read -r line; do go $line; n=1; done < list; go $n", "~<?> <?>"),
        ("time env A=1 timeout -k 5 1h go a | tee log", "<a>"),
        ("f() { go \"$1\"; }; bash -c \"$(declare -f f); f 'x y'\"", "<x y>"),
        ("bash -c \"go $HOME/a 2\"; l=(*.dat); go ${#l[@]} *.dat", "<?><2> <?><*.dat>"),
        ("n=0; while true; do go $n; n=1; [ -f done ] && break; done; go $n", "<0> <?>"),
        ("while true; do date; sleep 9; done & go a", "<a>"),
        ("#!/bin/csh\nset n = 4\n@ m = $n * 2\nsetenv T 3\ngo $n $m $T", "<4><8><3>"),
    ];
    for (script, expected) in cases {
        assert_eq!(calls(script), expected, "{script}");
    }
}

#[test]
fn a_guard_on_what_the_user_must_give_is_passed() {
    for (script, expected) in [
        ("if [ -z \"${N:-}\" ]; then echo usage; exit 1; fi; go $N 2", "<?><2>"),
        ("N=${1:-}; die() { exit 1; }; [[ -n $N ]] || die; go $N", "<?>"),
        ("case ${MODE:-} in a) go a;; *) exit 2;; esac; go ${N:?} b", "<?><b>"),
        // These are no guards.
        ("if [ ${N:-1} = 1 ]; then go a; exit; fi; go b", "<a>"),
        ("N=${N:-4}; [ $N -gt 8 ] && exit; [ -n \"${V:-}\" ] && go v; go $N", "<4>"),
    ] {
        assert_eq!(calls(script), expected, "{script}");
    }
}

#[test]
fn a_default_that_a_test_gives_is_taken() {
    for (script, expected) in [
        ("[ -z $N ] && N=4; if [ \"x$M\" = x ]; then M=2; fi; go $N $M", "<4><2>"),
        ("if [[ -n $N ]]; then go $N; else N=4 M=2; fi; go $N $M", "~<?> <4><?>"),
        ("[ -f x ] && N=4; [ $M = 1 ] && M=2; go $N $M", "<?><?>"),
    ] {
        assert_eq!(calls(script), expected, "{script}");
    }
}

#[test]
fn an_unknown_value_is_named_after_what_makes_it_so() {
    for (script, name) in [
        ("n=$((2 * NODES)); go $((n + 1))", "$NODES"),
        ("go $(( $A + 1 ))", "$A"),
        ("go ${LIST%%,*}", "$LIST"),
        ("go $(sort -u $FILE | wc -l)", "$FILE"),
        ("go $(ls $HOME | wc -l)", "$(ls $HOME | wc -l)"),
    ] {
        let trace =
            follow(&parse(script).unwrap(), State::default(), &|_| None, &|words| words[0] == "go");
        assert_eq!(&*trace.invocations[0].words[1].known().unwrap_err().name, name, "{script}");
    }
}

#[test]
fn what_the_parser_panics_on_is_unknown_or_a_fault_of_ours() {
    assert_eq!(calls("go ~99999999999999999999 a"), "<?><a>");
    assert!(parse("go 99999999999>f").unwrap().fault.is_some_and(|fault| !fault.is_certain));
}

#[test]
fn an_unknown_command_inside_another_is_recorded_once() {
    let is_unknown = |words: &[Word]| !words[0].is_known();
    let trace = follow(&parse("$($($(a)))").unwrap(), State::default(), &|_| None, &is_unknown);
    assert_eq!(trace.invocations.iter().map(|call| &call.words[0]).join(" "), "$(a)");
}

/// For the last word of the last `go`: its place on the command, and where its value is written.
fn places(script: &str) -> [Option<String>; 2] {
    let other = "é=1\nB=sourced\nlaunch() { go inner; }\n";
    let disk = |path: &str| Some(Source::new(Some(path.into()), other).whole().into());
    let mut trace =
        follow(&parse(script).unwrap(), State::default(), &disk, &|words| words[0] == "go");
    let place = trace.invocations.pop().unwrap().words.pop().unwrap().place();
    let describe = |span: Span| {
        let name = span.source().name.as_deref().unwrap();
        format!("{name}:{}:{} {}", span.line(), span.column(), span.text())
    };
    [place.span, place.origin].map(|span| span.map(describe))
}

#[test]
fn a_word_knows_where_it_is_used_and_where_its_value_is_written() {
    for (script, span, origin) in [
        ("# é\ngo a \\\n  'b c'", "job:3:4 b c", None),
        ("go a\\\nb", "job:1:4 a\\\nb", None),
        ("B=cores\ngo $B", "job:2:4 $B", Some("job:1:3 cores")),
        ("A=\"-n 4\"; B=$A\ngo $B", "job:2:4 $B", Some("job:1:7 4")),
        ("a=(x # x y\n  y)\ngo ${a[1]}", "job:3:4 ${a[1]}", Some("job:2:3 y")),
        ("go ${B:-B}", "job:1:4 ${B:-B}", Some("job:1:9 B")),
        ("f() { go \"$@\"; }\nf x y", "job:1:11 $@", Some("job:2:5 y")),
        ("for n in 1 22; do go $n; done", "job:1:22 $n", Some("job:1:12 22")),
        ("x=$(go deep)", "job:1:8 deep", None),
        ("eval 'go a'", "job:1:10 a", None),
        ("cat > f <<-E\n\tone\n\ttwo\nE\ngo $(cat f)", "job:5:4 $(cat f)", Some("job:3:2 two")),
        ("source env\ngo $B", "job:2:4 $B", Some("env:2:3 sourced")),
        ("source env\nlaunch", "env:3:15 inner", None),
        ("go $((1 + 1))", "job:1:4 $((1 + 1))", None),
    ] {
        assert_eq!(places(script), [Some(span.to_owned()), origin.map(str::to_owned)], "{script}");
    }
}

/// The script after the words of its first `go` have become `new`, where `=` keeps the word at that position.
fn rewritten(script: &str, new: &str) -> Option<String> {
    let trace =
        follow(&parse(script).unwrap(), State::default(), &|_| None, &|words| words[0] == "go");
    let old = &trace.invocations[0].words;
    let word = |text: &str| match text.strip_prefix('=') {
        Some(position) => old[position.parse::<usize>().unwrap()].clone(),
        None => text.replace('_', " ").into(),
    };
    let edits = rewrite(old, &new.split(' ').map(word).collect_vec());
    Some(Edit::apply(&edits, &edits.first()?.span.source().whole()))
}

#[test]
fn a_change_of_words_edits_only_what_changes() {
    for (script, new, expected) in [
        ("go -n $N a >log &", "go --x -n =2 a", Some("go --x -n $N a >log &")),
        ("go -a \\\n  -b c", "go -a c", Some("go -a \\\n  c")),
        ("go -a -b c", "go c", Some("go c")),
        ("x=1; go a go b", "go b", Some("x=1; go b")),
        ("K=1; go \"--bnd=$K\" a", "go --bind=1 a", Some("K=1; go \"--bind=$K\" a")),
        ("N=4; go -n $N; echo $N", "go -n 8", Some("N=4; go -n 8; echo $N")),
        ("go a", "go a b_c", Some("go a 'b c'")),
        ("go -n $N a", "go a -n =2", Some("go a -n $N")),
        ("O='-n 4 -v'; go $O a", "go -n 8 a", Some("O='-n 8'; go $O a")),
        ("O=(-n 4); go \"${O[@]}\" a", "go -c 2 -n 4 a", Some("O=(-n 4); go -c 2 \"${O[@]}\" a")),
        ("eval \"go -n 4 a\"", "go -n 4 -v a", Some("eval \"go -n 4 -v a\"")),
        // These would break the assignment, or the quotes around the text.
        ("A=-a; B=-b; O=\"$A $B\"; go $O", "go -a -x -b", None),
        ("O='-n 4'; go $O", "go -n a_b", None),
        ("go $(seq 2)", "go 1 3", None),
    ] {
        assert_eq!(rewritten(script, new).as_deref(), expected, "{script}");
    }
}
