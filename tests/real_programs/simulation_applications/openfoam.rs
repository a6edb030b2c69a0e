use fastrand::Rng;

use super::{Trial, compare, mpirun, pick, rarely};

const CAUSES: [&str; 9] = [
    "processors but job was started with",
    "umber of processor directories",
    "attempt to run parallel on 1 processor",
    "out of range neighbour processor",
    "Cannot find file \"points\"",
    "Wrong number of domain divisions",
    "Case is already decomposed with",
    "cannot open case directory",
    // Under -case, the -force of v1912 leaves old folders, whose meshes then do not fit.
    "polyBoundaryMesh::updateMesh",
];
const INSTALLATION: &str = "export WM_PROJECT_DIR=/usr/share/openfoam";
/// Heat in a bar of 48 cells, for one step.
const CASE: [(&str, &str); 6] = [
    (
        "system/controlDict",
        "startFrom startTime; startTime 0; stopAt endTime; endTime 1; deltaT 1;
         writeControl timeStep; writeInterval 9;",
    ),
    (
        "system/blockMeshDict",
        "vertices ((0 0 0) (1 0 0) (1 1 0) (0 1 0) (0 0 1) (1 0 1) (1 1 1) (0 1 1));
         blocks (hex (0 1 2 3 4 5 6 7) (12 2 2) simpleGrading (1 1 1));
         edges (); boundary (); defaultPatch { name walls; type wall; }",
    ),
    (
        "system/fvSchemes",
        "ddtSchemes { default Euler; } gradSchemes { default Gauss linear; } divSchemes {}
         laplacianSchemes { default Gauss linear corrected; }",
    ),
    ("system/fvSolution", "solvers { T { solver PCG; preconditioner DIC; } } SIMPLE {}"),
    ("constant/transportProperties", "DT 1;"),
    (
        "0/T",
        "dimensions [0 0 0 1 0 0 0]; internalField uniform 1;
         boundaryField { walls { type zeroGradient; } }",
    ),
];

fn write(trial: &Trial, name: &str, entries: &str) {
    let (folder, object) = name.split_once('/').unwrap();
    let class = if folder == "0" { "volScalarField" } else { "dictionary" };
    let header =
        format!("FoamFile {{ version 2.0; format ascii; class {class}; object {object}; }}");
    trial.write(&format!("bar/{name}"), format!("{header}\n{entries}\n"));
}

fn dictionary(count: &str, slices: u32) -> String {
    format!("{count}\nmethod simple;\nsimpleCoeffs {{ n ({slices} 1 1); }}")
}

fn job(random: &mut Rng, trial: &Trial) -> String {
    CASE.iter().for_each(|(name, entries)| write(trial, name, entries));
    let ranks = pick(random, &[1, 2, 2, 3, 3, 4, 4, 4]);
    let mut near = |odds| if random.u32(..odds) == 0 { random.u32(2..=5) } else { ranks.max(2) };
    let (made, wanted) = (near(3), near(3));
    let handler = rarely(random, 5, |_| " -fileHandler collated".to_owned());
    write(trial, "system/old", &dictionary(&format!("numberOfSubdomains {made};"), made));
    let cut = format!("decomposePar -decomposeParDict system/old{handler}");
    trial.prepare(&format!("{INSTALLATION}; cd bar; blockMesh; {cut}"));

    trial.write("bar/sizes", format!("sizes {{ parts {wanted}; }}\n"));
    let counts = [
        format!("/* numberOfSubdomains 9; */ numberOfSubdomains {wanted};"),
        format!("numberOfSubdomains 9;\nparts {wanted};\nnumberOfSubdomains $parts;"),
        "#include \"../sizes\"\nnumberOfSubdomains $sizes.parts;".to_owned(),
        "#includeIfPresent \"none\"\nnumberOfSubdomains ${PARTS};".to_owned(),
    ];
    // With collated files, v1912 hangs at an #include in this dictionary.
    let counts = &counts[..if handler.is_empty() { 4 } else { 2 }];
    let slices = wanted + u32::from(random.u32(..8) == 0);
    write(trial, "system/decomposeParDict", &dictionary(&pick(random, counts), slices));

    let (enter, case) = pick(random, &[("cd bar\n", ""), ("", " -case bar")]);
    let again = rarely(random, 3, |random| {
        let force = if made == wanted || random.u32(..4) > 0 { " -force" } else { "" };
        format!("decomposePar{case}{force}{handler}\n")
    });
    let other = rarely(random, 8, |_| " -decomposeParDict system/old".to_owned());
    let program = pick(random, &["laplacianFoam", "laplacianFoam", "checkMesh"]);
    let launch = format!("{} {program} -parallel{case}{other}{handler}", mpirun(ranks));
    format!("{INSTALLATION} PARTS={wanted}\n{enter}{again}{launch}")
}

#[test]
#[ignore = "needs Debian's openfoam"]
fn openfoam_stops_where_check_has_an_error() {
    compare("OpenFOAM", &CAUSES, job, |_| true);
}
