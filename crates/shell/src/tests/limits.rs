use super::*;

/// The limit that stops `script`, on a stack like that of the main thread.
fn limit_met(script: String) -> Option<Limit> {
    let run = move || match parse(&script) {
        Ok(program) => {
            let trace = follow(&program, State::default(), &|_| None, &|words| words[0] == "go");
            trace.gave_up.map(|past| past.limit)
        }
        Err(past) => Some(past.limit),
    };
    let thread = std::thread::Builder::new().stack_size(8 << 20).spawn(run).unwrap();
    thread.join().unwrap()
}

#[test]
fn a_script_that_never_ends_or_grows_without_bound_is_given_up() {
    let long = "a=xxxxxxxx; for i in {1..14}; do a=$a$a; done;";
    for (script, limit) in [
        ("f() { f; }; f", Limit::Depth),
        ("e='eval $e'; eval $e", Limit::Depth),
        ("while :; do go; done", Limit::Invocations),
        ("a=xxxxxxxx; while :; do a=$a$a; done", Limit::Steps),
        ("for i in {1..100000000}; do go; done", Limit::Steps),
        ("for i in $(seq 100000000); do go; done", Limit::Steps),
        ("go {1..999}{1..999}{1..999}", Limit::Steps),
        (&format!("{long} b=${{a//x/$a}}"), Limit::Steps),
        (&format!("{long} printf $a%s {{1..9999}}"), Limit::Steps),
        (&format!("{long} while :; do echo $a >> f; go; done"), Limit::Steps),
        (&"a;".repeat(2 << 20), Limit::Size),
    ] {
        assert_eq!(limit_met(script.to_owned()), Some(limit), "{script:.80}");
    }
}

/// What goes before, around and after the innermost part, at each level.
const NESTINGS: [[&str; 5]; 24] = [
    ["", "( ", "a", " )", ""],
    ["", "(", "a;a", ")", ""],
    ["", "{ ", "a", "; }", ""],
    ["", "if a; then ", "a", "; fi", ""],
    ["", "while ", "a", "; do a; done", ""],
    ["", "for a do ", "a", "; done", ""],
    ["", "case $a in a) ", "a", "\nesac", ""],
    ["", "function f { ", "a", "; }", ""],
    ["", "a <(", "a", ")", ""],
    ["", "coproc ", "a", "", ""],
    ["", "command ", "a", "", ""],
    ["", "env ", "a", "", ""],
    ["", "$(", "a", ")", ""],
    ["", "\"$(a ')' ", "a", ")\"", ""],
    ["", "${a:-", "a", "}", ""],
    ["", "${a[", "0", "]}", ""],
    ["", "{a,", "a", "}", ""],
    ["a $((", "(", "1", ")", "))"],
    ["a $((", "a[", "1", "]", "))"],
    ["a $((", "1+", "1", "", "))"],
    ["let '", "a=1?", "1", ":1", "'"],
    ["[[ ", "! ", "a", "", " ]]"],
    ["[[ ", "a && ", "a", "", " ]]"],
    ["a <<E\n", "$(", "a", ")", "\nE"],
];

#[test]
fn deep_nesting_is_given_up_and_ordinary_nesting_is_followed() {
    for [before, open, core, close, after] in NESTINGS {
        let nested = |opens, closes| {
            limit_met(format!(
                "{before}{}{core}{}{after}",
                open.repeat(opens),
                close.repeat(closes)
            ))
        };
        assert_eq!(nested(2, 2), None, "{before}{open}");
        assert_eq!(nested(5000, 5000), Some(Limit::Depth), "{before}{open}");
        // Just inside the limits, and unclosed, it only has to end.
        for depth in [8, 14, 40, 99] {
            nested(depth, depth);
            nested(depth, 0);
        }
    }
}

#[test]
fn long_chains_are_followed_to_their_end() {
    let arms = |arm: &str| arm.repeat(3000);
    for script in [
        format!("if false; then :; {} else go; fi", arms("elif [ -f x ]; then :; ")),
        format!("case $X in {} *) go;; esac", arms("a) :;; ")),
        format!("[ -f x ] && {} go", arms("true && ")),
        format!("{} [ -f x ] && go", arms("echo if a case for do | ")),
    ] {
        assert_eq!(calls(&script), "~", "{script:.80}");
    }
}

#[test]
fn a_list_that_a_loop_builds_stays_within_the_limits() {
    let script =
        "l=; for i in {1..2000}; do l=\"$l,$i\"; echo \"rank $i=a slot=$i\" >> f; done; go $l";
    assert_eq!(limit_met(script.into()), None);
}
