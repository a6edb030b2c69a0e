//! The last stage: what comments, `--ignore` and the site's severities make of the findings.

mod comments;
mod scopes;
mod stage;

pub use comments::faults as faults_in_comments;
pub use stage::apply;
