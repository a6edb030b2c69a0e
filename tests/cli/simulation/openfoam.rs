//! OpenFOAM's dictionaries and folders.

use super::*;

#[test]
fn openfoams_dictionary_is_read_with_its_includes_and_macros() {
    let files = [
        ("system/decomposeParDict", FOUR_PARTS),
        ("system/eight", "#include \"../sizes\"\nnumberOfSubdomains $size.parts;\n"),
        ("system/variable", "#includeIfPresent \"none\"\nnumberOfSubdomains ${PARTS};\n"),
        ("system/worked-out", "numberOfSubdomains #calc \"2*3\";\n"),
        ("system/overruled", "numberOfSubdomains 4;\n#include \"elsewhere\"\n"),
        ("sizes", "size { parts 8; }\n"),
        ("b/system/decomposeParDict", "numberOfSubdomains 6; method simple; coeffs { n (2 2 1); }"),
    ];
    let with =
        |name| format!("PARTS=3 mpirun -n 2 pimpleFoam -parallel -decomposeParDict system/{name}");
    expect(
        &files,
        &[
            ("mpirun -n 4 foamRun -parallel", &[]),
            (
                "mpirun -n 2 ./mySolver -parallel",
                &["error: OpenFOAM's decomposeParDict has 4 parts"],
            ),
            (
                "mpirun -n 4 snappyHexMesh -case b -parallel",
                &["error: OpenFOAM's decomposeParDict has 6 parts"],
            ),
            (&with("eight"), &["error: OpenFOAM's decomposeParDict has 8 parts"]),
            (&with("variable"), &["error: OpenFOAM's decomposeParDict has 3 parts"]),
            (&with("worked-out"), &["note: the numbers in decomposeParDict"]),
            (&with("overruled"), &[]),
            ("decomposePar -case b", &["error: decomposePar stops, since n makes 4 parts"]),
            (
                "cd elsewhere; simpleFoam -parallel",
                &["error: OpenFOAM refuses -parallel on 1 rank"],
            ),
            ("sed -i s/4/8/ system/decomposeParDict\nmpirun -n 8 simpleFoam -parallel", &[]),
        ],
    );
}

#[test]
fn openfoams_folders_count_unless_the_script_makes_them_again() {
    let folders = (0..6).map(|rank| format!("processor{rank}/0/U")).collect_vec();
    let others = [
        ("system/decomposeParDict", FOUR_PARTS),
        ("system/eight", "numberOfSubdomains 8;"),
        ("c/system/decomposeParDict", FOUR_PARTS),
        ("c/processors6/0/U", ""),
        ("d/system/decomposeParDict", "numberOfSubdomains 2;"),
        ("d/processor0/constant/polyMesh/boundary", "FoamFile {} neighbProcNo 1;"),
        ("d/processor1/constant/polyMesh/boundary", "FoamFile {} neighbProcNo 0;"),
        ("d/processor2/constant/polyMesh/boundary", "FoamFile {} neighbProcNo 1;"),
    ];
    let files = folders.iter().map(|name| (name.as_str(), "")).chain(others).collect_vec();
    expect(
        &files,
        &[
            ("mpirun -n 6 simpleFoam -parallel", &[]),
            ("mpirun -n 2 simpleFoam -parallel -case d", &[]),
            (
                "mpirun -n 4 simpleFoam -parallel",
                &["error: OpenFOAM's processor folders hold 6", "fix: use 6 ranks"],
            ),
            ("decomposePar -force\nmpirun -n 4 simpleFoam -parallel", &[]),
            (
                "decomposePar -force\nmpirun -n 6 simpleFoam -parallel",
                &["error: OpenFOAM's decomposeParDict has 4"],
            ),
            (
                "decomposePar\nmpirun -n 4 simpleFoam -parallel",
                &["error: decomposePar will not cut a case of 6"],
            ),
            ("rm -r processor*; decomposePar\nmpirun -n 4 simpleFoam -parallel", &[]),
            (
                "decomposePar -force -decomposeParDict system/eight\nmpirun -n 8 simpleFoam -parallel",
                &[],
            ),
            ("mpirun -n 6 redistributePar -parallel\nmpirun -n 4 simpleFoam -parallel", &[]),
            (
                "cp -r ../mesh/processor* .\nmpirun -n 8 simpleFoam -parallel",
                &["warning: OpenFOAM's", "note: it is not known"],
            ),
            (
                "mpirun -n 4 simpleFoam -case c -parallel",
                &["error: OpenFOAM's processor folders hold 6"],
            ),
            ("mpirun -n 6 simpleFoam -case c -parallel", &["warning: OpenFOAM v1912 stops"]),
        ],
    );
}
