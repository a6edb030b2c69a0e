//! The flags for the top of a batch script.

use rankplan_emit::HeaderOptions;
use rankplan_launchers::NamedHeader;
use rankplan_launchers::write::DirectiveText;
use rankplan_model::units::TimeLimit;

use crate::flags::registered;

#[derive(clap::Args, Clone, Debug)]
pub struct HeaderArgs {
    /// The scheduler's directives at the top [default: the launcher's scheduler's if srun, a site, -p or another of these flags calls for one]
    #[arg(long, ignore_case = true, help_heading = "Header")]
    #[arg(value_parser = registered::<NamedHeader>(NamedHeader::choices()))]
    pub header: Option<NamedHeader>,

    /// The time limit, as Slurm writes it
    #[arg(short, long, help_heading = "Header")]
    pub time: Option<TimeLimit>,

    /// The account to charge
    #[arg(short = 'A', long, value_name = "NAME", help_heading = "Header")]
    pub account: Option<DirectiveText>,

    /// The job's name in the queue
    #[arg(short = 'J', long, value_name = "NAME", help_heading = "Header")]
    pub job_name: Option<DirectiveText>,

    /// The quality of service, for Slurm [default: the site's]
    #[arg(long, value_name = "NAME", help_heading = "Header")]
    pub qos: Option<DirectiveText>,

    /// Another line for the header, such as '-l filesystems=home'; it displaces one for the same option
    #[arg(long, value_name = "OPTION", allow_hyphen_values = true, help_heading = "Header")]
    pub directive: Vec<DirectiveText>,

    /// A line of shell for before the launch, such as 'module load gromacs'; repeat for each
    #[arg(long, value_name = "LINE", allow_hyphen_values = true, help_heading = "Header")]
    pub setup: Vec<String>,
}

impl HeaderArgs {
    pub fn options(&self, scheduler: Option<NamedHeader>) -> HeaderOptions {
        let Self { time, account, job_name, qos, directive, .. } = self.clone();
        HeaderOptions { scheduler, account, job_name, time, qos, directives: directive }
    }
}
