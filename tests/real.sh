#!/bin/bash
# Installs the Debian packages that are missing, and runs every test, with real launchers.
set -euo pipefail

readonly usage="usage: tests/real.sh [--conda] [--intel] [--cgroup] [--browser] [--large] [--slurmdbd]
                     [--applications] [--skip=FILTER]... [FILTER]...

  --conda    also Open MPI 5, MPICH 5 and Environment Modules, from RANKPLAN_TEST_OPENMPI5,
             RANKPLAN_TEST_MPICH5 and RANKPLAN_TEST_MODULES, or else from conda-forge through micromamba
  --intel    also Intel MPI, from RANKPLAN_TEST_INTEL, or else from PyPI
  --cgroup   also in a cpuset that the tests make and remove
  --browser  also the HTML page, in headless Chromium
  --large    also messages of several GiB, which need 10 GB of memory
  --slurmdbd also QOS and accounts, with slurmdbd and MariaDB; the user nobody must reach this checkout
  --applications
             also real applications, which take some GB of packages

The tests start a private Slurm, which needs root. Those that read captured machines run if
RANKPLAN_TEST_DATA names the folder that holds real-machines."

cd "$(dirname "$0")/.."
tools=$(realpath -m "${CARGO_TARGET_DIR:-target}/test-tools")
readonly tools

packages=(
    build-essential pkg-config libclang-dev libhwloc-dev libudev-dev hwloc numactl iproute2 util-linux
    openmpi-bin libopenmpi-dev mpich libmpich-dev libpmix-dev
    slurmctld slurmd slurm-client munge shellcheck python3 zsh fish gfortran python3-mpi4py hpcc
    libomp5-19 lmod
)

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_packages() {
    local package missing=()
    for package in "${packages[@]}"; do
        [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>&1) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    as_root apt-get update
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install --yes --no-install-recommends "${missing[@]}"
}

# provide VARIABLE INSTALLER PACKAGE [PROGRAM]: points VARIABLE at an installation, unless it is set.
provide() {
    [[ -z ${!1:-} ]] || return 0
    local prefix=$tools/${3//=/-}
    [[ -x $prefix/bin/${4:-mpirun} ]] || "$2" "$prefix" "$3"
    export "$1=$prefix"
}

from_conda() {
    micromamba create --yes --prefix "$1" --override-channels --channel conda-forge "$2"
}

from_pypi() {
    python3 -m venv "$1"
    "$1/bin/pip" install "$2"
}

# DeepSpeed builds its kernels only when a program needs them.
with_launchers() {
    from_conda "$1" "$2"
    micromamba install --yes --prefix "$1" --override-channels --channel conda-forge accelerate=1.13.0 pip
    DS_ACCELERATOR=cpu "$1/bin/python" -m pip install --no-build-isolation deepspeed==0.20.4
}

# What the names of the tests have that need an option.
filter_of() {
    case $1 in
        large | applications) echo "$1::" ;;
        *) echo "$1" ;;
    esac
}

declare -A wanted=([shared_data]=${RANKPLAN_TEST_DATA:-} [conda]='' [intel]='' [cgroup]='' [browser]='' [large]='' [slurmdbd]='' [applications]='')
arguments=(--include-ignored)
for argument; do
    case $argument in
        --conda | --intel | --cgroup | --browser | --large | --slurmdbd | --applications) wanted[${argument#--}]=yes ;;
        --skip=?*) arguments+=("$argument") ;;
        -h | --help) echo "$usage" && exit ;;
        -*) echo "$usage" >&2 && exit 2 ;;
        *) arguments+=("$argument") ;;
    esac
done
for name in "${!wanted[@]}"; do
    [[ -n ${wanted[$name]} ]] || arguments+=(--skip "$(filter_of "$name")")
done

# One test at a time has the memory.
[[ -z ${wanted[large]} ]] || export RUST_TEST_THREADS=1
[[ -z ${wanted[intel]} || -n ${RANKPLAN_TEST_INTEL:-} ]] || packages+=(python3-venv)
[[ -z ${wanted[browser]} ]] || packages+=(chromium)
[[ -z ${wanted[slurmdbd]} ]] || packages+=(slurmdbd mariadb-server)
[[ -z ${wanted[applications]} ]] ||
    packages+=(gromacs lammps openfoam quantum-espresso quantum-espresso-data)
install_packages
if [[ -n ${wanted[conda]} ]]; then
    provide RANKPLAN_TEST_OPENMPI5 from_conda openmpi=5.0.11
    provide RANKPLAN_TEST_MPICH5 from_conda mpich=5.0.2
    provide RANKPLAN_TEST_MODULES from_conda environment-modules=5.1.1 modulecmd
fi
[[ -z ${wanted[intel]} ]] || provide RANKPLAN_TEST_INTEL from_pypi impi-rt
[[ -z ${wanted[applications]} ]] || provide RANKPLAN_TEST_APPTAINER from_conda apptainer=1.4.5 apptainer
[[ -z ${wanted[applications]} ]] || provide RANKPLAN_TEST_PYTORCH with_launchers pytorch-cpu=2.14.1 deepspeed

# Cargo builds as the user, and only the test programs run as root.
runner=()
if ((EUID != 0)); then
    runner=(--config "target.'cfg(all())'.runner=['sudo', '--preserve-env', 'env', 'PATH=$PATH']")
fi
# The tests start rankplan-mpi with Open MPI's mpirun, whichever MPI is the system's default.
MPICC=mpicc.openmpi cargo "${runner[@]}" test --workspace --all-features -- "${arguments[@]}"
