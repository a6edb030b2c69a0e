//! What mpirun says for each kind of refusal.

use crate::testing::Reasons;

#[rustfmt::skip]
pub const REASONS: Reasons = Reasons {
    rows: &[
        (&["unrecognized modifier", "mapping policy is not recognized"], &["--map-by does not take"]),
        (&["mapby directive is not", "map-by directive is not"], &["--map-by does not take"]),
        (&["invalid value was given for the number of processes"], &["after a default ppr"]),
        (&["ranking policy is not", "rankby directive is not", "rank-by directive is not"], &["--rank-by does not take"]),
        (&["bindto directive is not", "bind-to directive is not"], &["--bind-to does not take"]),
        (&["was listed more than once"], &["is given more than once"]),
        (&["too many directives", "Conflicting directives"], &["contradict each other"]),
        (&["conflicting binding policy", "cannot be combined with a binding", "in combination with the \"PE=N\""], &["with pe, ranks can only"]),
        (&["also given to map to an object level"], &["asks for more CPUs than"]),
        (&["binding can only be done to the mapped object"], &["cannot be bound to the wider"]),
        (&["When ranking by FILL or by SPAN"], &["need a mapping by an object"]),

        (&["not enough slots available in the system to satisfy"], &["free slot", "puts more ranks there"]),
        (&["are already filled"], &["have 0 free slots"]),
        (&["more processes than the ppr"], &["places only", "do not fit in one"]),
        (&["PMIX_ERR_UNPACK_INADEQUATE_SPACE"], &["ends part of the way through"]),
        (&["#procs to be mapped: 0"], &["cannot count the ranks"]),
        (&["binding more processes than cpus on a resource"], &["bound to more ranks than"]),
        (&["to more cpus than are available", "than cpus available in your allocation", "found no available cpus"], &["ranks find", "so none is free"]),
        (&["Mapper result: Out of resource"], &["ranks find", "gives up after two rounds"]),
        (&["resulting process placement would cause"], &["in one package", "in more than one package"]),
        (&["specified PE-LIST", "provided list of logical id", "Out of resource in file base/rmaps_base_binding.c"], &["the CPU list places only"]),

        (&["invalid syntax in the rankfile"], &["expected a line", "ends in CRLF", "is not allowed", "on the first line"]),
        (&["buffer overflow detected"], &["overflow a buffer"]),
        (&["missing its location specification"], &["has no line", "has no slot="]),
        (&["no-slot-list"], &["has no slot="]),
        (&["A relative host was specified"], &["counts the nodes of an allocation"]),
        (&["by index that is bigger"], &["is beyond the job's"]),
        (&["either not allocated or oversubscribed"], &["not among the job's hosts", "puts more ranks there", "have used up the CPUs"]),
        (&["resources already allocated"], &["which earlier ranks have"]),
        (&["non-existent CPU", "ORTE_ERROR_LOG: Not found in file"], &["they count from 0", "there is no slot", "there is no CPU"]),
    ],
    crashes: &["Segmentation fault", "lost communication with a remote daemon"],
};

/// mpirun's message, without the warnings that also come when it succeeds.
pub fn without_warnings(errors: &str) -> String {
    let paragraphs = errors
        .split("----------")
        .filter(|text| !text.contains("deprecated") || text.contains("too many"));
    let lines = paragraphs.flat_map(str::lines).map(|line| line.trim_start_matches('-'));
    lines.filter(|line| !line.contains("setpgid")).flat_map(|line| [line, "\n"]).collect()
}
