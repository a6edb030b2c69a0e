//! The listings from which scripts count their GPUs.

use itertools::Itertools;
use rankplan_model::topology::Vendor;

use super::output::{BANNER, GAP};

pub fn listing(
    tool: &str,
    words: &[&str],
    (vendor, count): (Vendor, usize),
) -> Option<Vec<String>> {
    let each = |line: &dyn Fn(usize) -> String| (0..count).map(line).collect_vec();
    let in_banners = |lines: Vec<String>| [vec![BANNER.to_owned()], lines].concat();
    match (tool, vendor, words) {
        ("nvidia-smi", Vendor::Nvidia, ["-L" | "--list-gpus"]) => {
            Some(each(&|gpu| format!("GPU {gpu}: {GAP} (UUID: GPU-{GAP})")))
        }
        ("nvidia-smi", Vendor::Nvidia, [_, _]) => {
            let value = |option| words.iter().find_map(|word| word.strip_prefix(option));
            let (fields, format) = (value("--query-gpu=")?, value("--format=")?);
            let field = |name, gpu: usize| match name {
                "index" => gpu.to_string(),
                "count" => count.to_string(),
                _ => GAP.to_string(),
            };
            let rows = each(&|gpu| fields.split(',').map(|name| field(name, gpu)).join(", "));
            let header = (!format.contains("noheader")).then(|| GAP.to_string());
            Some(header.into_iter().chain(rows).collect())
        }
        // Other questions get several lines for each GPU, or do in some releases.
        ("rocm-smi", Vendor::Amd, ["--showuniqueid" | "--showbus"]) => {
            Some(in_banners(each(&|gpu| format!("GPU[{gpu}]\t\t: {GAP}"))))
        }
        ("rocm-smi", Vendor::Amd, [_, "--csv"] | ["--csv", _]) => {
            Some(in_banners(each(&|gpu| format!("card{gpu},{GAP}"))))
        }
        _ => None,
    }
}
