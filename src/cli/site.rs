use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use rankplan_launchers::installed;
use rankplan_launchers::slurm::SiteDraft;
use rankplan_model::files;

use super::error::Error;
use super::output;
use crate::system::RealSystem;

#[derive(clap::Args, Debug)]
pub struct Args {
    /// Read this saved output of `sinfo -Nh -o '%N|%P|%c|%X|%Y|%Z|%m|%G|%l'`, or - [default: run sinfo]
    #[arg(long, value_name = "FILE")]
    sinfo: Option<PathBuf>,
}

pub fn run(args: &Args) -> Result<ExitCode, Error> {
    let draft = match &args.sinfo {
        Some(path) if path.as_os_str() == "-" => {
            SiteDraft::parse(&files::read(io::stdin(), "standard input".into())?)?
        }
        Some(path) => SiteDraft::parse(&files::read_file(&RealSystem, path)?)?,
        None => SiteDraft::from_sinfo(
            &RealSystem,
            installed::on_path(&RealSystem, None).map(|found| found.mpi),
        )?,
    };
    output::data(|out| draft.write(out))?;
    Ok(ExitCode::SUCCESS)
}
