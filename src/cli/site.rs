use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use rankplan_launchers::installed;
use rankplan_launchers::slurm::{Audience, Capture, SiteDraft, Specimen};
use rankplan_model::files;
use rankplan_model::system::System;
use rankplan_model::topology::{self, TopologyError, excerpt};

use super::error::{Error, complain};
use super::output;
use crate::system::{RealSystem, WriteError, write_file};

/// How long a capture waits for its node, and how long it may then take.
const QUEUE_TIME: Duration = Duration::from_secs(300);
const RUN_TIME: Duration = Duration::from_secs(120);
/// `--whole-system` is the older name of `--disallowed`, which hwloc 1 knows too.
const LSTOPO: &str =
    r#"exec "$(command -v lstopo-no-graphics || echo lstopo)" --whole-system --of xml"#;
/// Slurm knows nothing of these, so the profile only shows where they go.
const SEVERITIES: &str = "
# A finding can be made an error, a warning or a note here, or be ignored:
# [severities]
# idle-gpus = \"error\"
";

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Read this saved output of `sinfo -Nh -o '%N|%P|%c|%X|%Y|%Z|%m|%G|%l'`, or - [default: ask Slurm]
    #[arg(long, value_name = "FILE")]
    sinfo: Option<PathBuf>,

    /// Write your own accounts, and only the QOS that you may use, as `check` has them
    #[arg(long, conflicts_with = "sinfo")]
    mine: bool,

    /// Start a short job on one node of each kind, and keep what lstopo sees there in this folder
    #[arg(long, value_name = "DIR")]
    capture: Option<PathBuf>,

    /// More options for the srun of each capture, such as -A ACCOUNT
    #[arg(last = true, value_name = "SRUN_OPTION", requires = "capture")]
    srun_options: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
enum CaptureError {
    #[error("cannot run srun: {0}")]
    Start(#[from] io::Error),
    #[error("srun failed: {0}")]
    Failed(String),
    #[error(transparent)]
    Topology(#[from] TopologyError),
    #[error("lstopo shows other sockets, cores or threads than Slurm grants")]
    Unlike,
    #[error(transparent)]
    Write(#[from] WriteError),
}

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    let mut draft = match &args.sinfo {
        Some(path) if path.as_os_str() == "-" => {
            SiteDraft::from_sinfo(&files::read(io::stdin(), "standard input".into())?)?
        }
        Some(path) => SiteDraft::from_sinfo(&files::read_file(&RealSystem, path)?)?,
        None => {
            let audience = if args.mine { Audience::ThisUser } else { Audience::Everybody };
            let mut draft = SiteDraft::ask(&RealSystem, audience)?;
            draft.set_mpi(installed::on_path(&RealSystem, None).map(|found| found.mpi));
            draft
        }
    };
    let mut status = ExitCode::SUCCESS;
    if let Some(folder) = &args.capture {
        std::fs::create_dir_all(folder)
            .map_err(|cause| WriteError::Io { path: folder.clone(), cause })?;
        for specimen in draft.specimens() {
            output::aside(&format!("capturing a node like {}", specimen.name))?;
            match capture(&specimen, &args.srun_options, folder) {
                Ok(capture) => draft.add_capture(specimen, capture),
                Err(cause) => {
                    complain(format!(
                        "nodes like {} keep Slurm's description: {cause}",
                        specimen.name
                    ));
                    status = ExitCode::FAILURE;
                }
            }
        }
    }
    output::data(|out| write!(out, "{draft}{SEVERITIES}"))?;
    Ok(status)
}

fn capture(
    specimen: &Specimen,
    options: &[String],
    folder: &Path,
) -> Result<Capture, CaptureError> {
    let times = [
        format!("--immediate={}", QUEUE_TIME.as_secs()),
        format!("--time={}", RUN_TIME.as_secs() / 60),
    ];
    let options = specimen.srun_options.iter().chain(&times).chain(options).map(String::as_str);
    let arguments: Vec<_> =
        options.chain(["--job-name=rankplan-site", "sh", "-c", LSTOPO]).collect();
    let output = RealSystem.run_within(Path::new("srun"), &arguments, QUEUE_TIME + RUN_TIME)?;
    if !output.succeeded {
        let reason =
            output.stderr.lines().find(|line| !line.contains("job ") || line.contains("error"));
        return Err(CaptureError::Failed(excerpt(reason.unwrap_or("it gave no reason"))));
    }
    let real = topology::read_text(&output.stdout, "the output of lstopo")?;
    let granted = topology::load(&RealSystem, &specimen.description)?.filled_in_from(&real);
    let allowed = granted.ok_or(CaptureError::Unlike)?.cpus();
    let file = RealSystem.absolute(folder).join(format!("{}.xml", specimen.name));
    write_file(&file, |out| out.write_all(output.stdout.as_bytes()))?;
    let allowed_cpus = Some(allowed).filter(|allowed| *allowed != real.cpus());
    Ok(Capture { file: file.to_string_lossy().into_owned(), allowed_cpus })
}
