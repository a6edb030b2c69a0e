#!/bin/bash
# Usage: benches/preload-applications.sh HOSTS FLAG...
#
# Times whole runs of LAMMPS and OpenFOAM with and without --preload, in turn, and compares their results.
# With 0 hosts they run on this one, and otherwise as in on-hosts.sh. The flags are for `rankplan run`,
# and must give -n. Needs Debian's lammps and openfoam, and RANKPLAN as on-hosts.sh does.
set -euo pipefail
benches=$(dirname "$(realpath "$0")")
RANKPLAN=$(realpath "${RANKPLAN:-$benches/../target/release/rankplan}")
export RANKPLAN OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
[[ $* =~ \ -n\ ([0-9]+) ]] || { sed -n '2,6s/^# \?//p' "$0" >&2 && exit 2; }
readonly hosts=$1 ranks=${BASH_REMATCH[1]} runs=${RUNS:-5}
shift
job=("$@" --launcher-path "$(command -v mpirun.openmpi)")
mkdir -p "$benches/../target/preload-applications"
cd "$benches/../target/preload-applications"

# A thermostat and a barostat need sums over all ranks in every step.
cat >liquid.in <<END
lattice fcc 0.8442
region cube block 0 10 0 10 0 10
create_box 1 cube
create_atoms 1 box
mass 1 1
velocity all create 1.44 1 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1 1
fix move all npt temp 1 1 0.5 iso 1 1 5
thermo_style custom step temp press
thermo 100
run $((hosts ? 300 : 2000))
END

# foam FILE CLASS ENTRIES
foam() {
    mkdir -p "${1%/*}"
    printf 'FoamFile { version 2.0; format ascii; class %s; object %s; }\n%s\n' "$2" "${1#*/}" "$3" >"$1"
}

# Water in a square box, under a sliding lid.
foam system/controlDict dictionary "startFrom startTime; startTime 0; stopAt endTime; deltaT 0.0005;
    endTime $((hosts ? 2 : 150))e-3; writeControl timeStep; writeInterval 9999;"
foam system/blockMeshDict dictionary 'scale 0.1;
    vertices ((0 0 0) (1 0 0) (1 1 0) (0 1 0) (0 0 1) (1 0 1) (1 1 1) (0 1 1));
    blocks (hex (0 1 2 3 4 5 6 7) (64 64 1) simpleGrading (1 1 1));
    boundary (lid { type wall; faces ((3 7 6 2)); } ends { type empty; faces ((0 3 2 1) (4 5 6 7)); });
    defaultPatch { name walls; type wall; }'
foam system/fvSchemes dictionary 'ddtSchemes { default Euler; } gradSchemes { default Gauss linear; }
    divSchemes { default Gauss linear; } laplacianSchemes { default Gauss linear orthogonal; }'
foam system/fvSolution dictionary 'solvers {
    "p.*" { solver PCG; preconditioner DIC; tolerance 1e-8; relTol 0; }
    U { solver smoothSolver; smoother symGaussSeidel; tolerance 1e-6; relTol 0; } }
    PISO { nCorrectors 2; pRefCell 0; pRefValue 0; }'
foam system/decomposeParDict dictionary \
    "numberOfSubdomains $ranks; method simple; simpleCoeffs { n ($ranks 1 1); }"
foam constant/transportProperties dictionary 'nu 0.01;'
foam 0/U volVectorField 'dimensions [0 1 -1 0 0 0 0]; internalField uniform (0 0 0); boundaryField {
    lid { type fixedValue; value uniform (1 0 0); } walls { type noSlip; } ends { type empty; } }'
foam 0/p volScalarField 'dimensions [0 2 -2 0 0 0 0]; internalField uniform 0; boundaryField {
    "lid|walls" { type zeroGradient; } ends { type empty; } }'
readonly foam=(env WM_PROJECT_DIR=/usr/share/openfoam)
"${foam[@]}" blockMesh >mesh.log
"${foam[@]}" decomposePar -force >decompose.log

# launch FLAG... -- PROGRAM... prints the seconds that it took, with the launcher and the test hosts.
launch() {
    local start=$EPOCHREALTIME launcher=(timeout --kill-after=30 1800 "$RANKPLAN" run)
    ((hosts == 0)) || launcher=("$benches/on-hosts.sh" "$hosts")
    "${launcher[@]}" "${job[@]}" "$@" >out 2>err || { cat out err >&2 && return 1; }
    awk -v start="$start" -v end="$EPOCHREALTIME" 'BEGIN { print end - start }'
}

median() {
    sort -n "$1" | awk '{ all[NR] = $1 } END { print all[int((NR + 1) / 2)] }'
}

# compare NAME PATTERN PROGRAM...: the first line that matches must be equal, and so must the last.
compare() {
    rm -f without with
    for _ in $(seq "$runs"); do
        launch -- "${@:3}" >>without
        grep -E "$2" out | sed -n '1p;$p' >expected
        launch --preload -- "${@:3}" >>with
        grep -E "$2" out | sed -n '1p;$p' | diff expected - >&2
    done
    launch --preload-report -- "${@:3}" >/dev/null
    awk -v name="$1" -v without="$(median without)" -v with="$(median with)" '
        $1 == "allreduce" { calls[$2] += $3 }
        END { printf "%s,%.2f,%.2f,%.2f,%d,%d\n", name, without, with, without / with, calls["taken"], calls["passed"] }' err
}

echo program,without_s,with_s,speedup,allreduces_taken,allreduces_passed
# Sums are rounded in another order, and after some hundred steps the atoms are elsewhere.
compare lammps '^ +(0|100) ' lmp -in liquid.in -log none
compare openfoam '^Courant' "${foam[@]}" icoFoam -parallel
