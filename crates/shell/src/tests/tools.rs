use super::calls;

/// With what the real tools make of them.
pub const EXACT: [(&str, &str); 10] = [
    (
        "seq 5 > f; go $(tail -n 2 f) $(tail -n +5 f) $(head -n -4 f) $(wc -l f)",
        "<4><5><5><1><5><f>",
    ),
    (
        "seq 5 > f; go $(sed -n 2,3p f) $(sed '4q;d' f) $(sed -e 1,4d -e 's/$/:8/' f)",
        "<2><3><4><5:8>",
    ),
    ("T='16(x2)'; go $(echo $T | sed 's/(.*//') $(echo $T | cut -d'(' -f1)", "<16><16>"),
    (
        "printf 'b\\na\\nb\\n' | sort | uniq -c | awk '{print $2 \":\" $1}' > f; go $(cat f)",
        "<a:1><b:2>",
    ),
    (
        "go $(seq 6 | awk 'NR%3==1') $(seq 3 | awk -v n=2 'NR>n') $(seq 7 | awk 'END{print NR}')",
        "<1><4><3><7>",
    ),
    (
        "go $(seq 12 | grep -c 1) $(seq 3 | grep -v 2 | paste -sd,) $(seq -s: 0 2 4)",
        "<4><1,3><0:2:4>",
    ),
    (
        "go $(seq 9 11 | sort -rn | xargs) $(echo '6 * 7 / 4' | bc) $(basename a/b)",
        "<11><10><9><10><b>",
    ),
    (
        "seq 3 > f; split -l 2 f p.; for p in p.*; do go $p $(cat $p); done",
        "<p.aa><1><2> <p.ab><3>",
    ),
    (
        "seq 2 > f; split --lines=1 --numeric-suffixes=1 --suffix-length=3 f p; go p* 'p*'",
        "<p001><p002><p*>",
    ),
    ("seq 2 | tee f > /dev/null; cp f g; sed -i 1d g; rm f; echo 7 >> f; go $(cat f g)", "<7><2>"),
];

#[test]
fn small_tools_print_what_the_real_ones_do() {
    for (script, expected) in EXACT {
        assert_eq!(calls(script), expected, "{script}");
    }
}

#[test]
fn gpus_are_counted_and_nothing_else_is_made_up_about_them() {
    for (command, expected) in [
        ("nvidia-smi -L | wc -l", "<4>"),
        ("nvidia-smi --list-gpus | grep -c UUID", "<4>"),
        ("nvidia-smi --query-gpu=name --format=csv | wc -l", "<5>"),
        ("nvidia-smi --query-gpu=index --format=csv,noheader | paste -sd,", "<0,1,2,3>"),
        ("nvidia-smi -L | grep -c A100", "<?>"),
        ("nvidia-smi -L | head -1", "<?>"),
        ("rocm-smi --showid --csv | grep -c card", "<?>"),
    ] {
        assert_eq!(calls(&format!("go $({command})")), expected, "{command}");
    }
}

#[test]
fn nothing_is_read_into_the_name_of_a_host_that_is_not_known() {
    let hosts = "printf 'some-node-%d\\n' 1 10 > f";
    for (command, expected) in [
        ("grep -v some-node-1 f", "<some-node-10>"),
        ("cut -d. -f1 f | sed -n 1p", "<some-node-1>"),
        ("grep -c gpu f", "<?>"),
        ("sed 's/$/-ib/' f", "<?>"),
    ] {
        assert_eq!(calls(&format!("{hosts}; go $({command})")), expected, "{command}");
    }
}
