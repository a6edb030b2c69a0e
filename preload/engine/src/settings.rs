//! What `rankplan` has told this rank.

use std::env;
use std::sync::LazyLock;

use rankplan_settings::PreloadSettings;

use crate::fault::abort;

pub static SETTINGS: LazyLock<PreloadSettings> = LazyLock::new(|| {
    PreloadSettings::from_variables(|name| Some(env::var_os(name)?.to_string_lossy().into_owned()))
        .unwrap_or_else(|error| abort(&error.to_string()))
});

/// `rankplan` looks for this text before it launches a job.
#[unsafe(no_mangle)]
static RANKPLAN_SETTINGS_VERSION: &str = PreloadSettings::LIBRARY_MARK;
