#!/bin/bash
# Tunes LAMMPS and GROMACS on this host, against Open MPI's mpirun at its defaults.
# Needs Debian's lammps and gromacs. The arguments are flags for `rankplan tune`.
set -euo pipefail
rankplan=$(realpath "${RANKPLAN:-target/release/rankplan}")
mkdir -p target/tune-applications
cd target/tune-applications
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
unset OMP_NUM_THREADS

cat >melt.in <<'END'
lattice fcc 0.8442
region cube block 0 20 0 20 0 20
create_box 1 cube
create_atoms 1 box
mass 1 1
velocity all create 1.44 1
pair_style lj/cut 2.5
pair_coeff 1 1 1 1
fix move all nve
run 300
END

cat >topol.top <<'END'
#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spce.itp"
[ system ]
water
[ molecules ]
END
cat >water.mdp <<'END'
nsteps = 800
dt = 0.002
coulombtype = PME
gen-vel = yes
gen-seed = 1
END
export GMX_MAXBACKUP=-1
# A box of whole copies of GROMACS's own sample has no molecules that touch.
gmx solvate -cs spc216 -box 3.72412 3.72412 3.72412 -o water.gro -p topol.top &>solvate.log
gmx grompp -f water.mdp -c water.gro -o water.tpr &>grompp.log

tune() {
    timeout --kill-after=30 3600 "$rankplan" tune "$@"
}
mdrun=(gmx_mpi mdrun -s water.tpr -ntomp '{threads}' -resethway -noconfout)
tune "$@" --metric 'Loop time of (\S+)' -- mpirun lmp -in melt.in -log none
tune "$@" --metric 'Performance: +(\S+)' --maximize -- mpirun "${mdrun[@]}"
tune "$@" --metric 'Performance: +(\S+)' --maximize -- mpirun -np 1 "${mdrun[@]}"
