//! The page that lists every finding.

use itertools::Itertools;
use rankplan_model::finding::Code;
use rankplan_testing::assert_generated;

#[test]
fn the_list_of_findings_is_current() {
    let sections = Code::ALL.iter().map(|code| {
        format!("## {}\n\n{}.\n\n{}\n", code.name(), code.summary(), code.explanation())
    });
    let page = format!(
        "# Findings\n\nAn error means that the job would be refused, fail, hang or compute wrong data. A warning means that it\n\
         would run, but probably not as meant. `rankplan explain CODE` prints these pages.\n\n{}",
        sections.format("\n")
    );
    assert_generated("docs/findings.md", &page);
}
