#!/bin/bash
# Builds rankplan for the MPI at hand, and installs it.
set -euo pipefail

readonly usage="usage: ./install.sh --prefix DIR [--debug]

Installs rankplan and rankplan-mpi in DIR/bin, the preload library in DIR/lib, and the man pages
and shell completions in DIR/share. The MPI is the one that MPICC names, or else that of mpicc.
It needs Rust, a C compiler and libclang.

  --prefix DIR  where to install; use one for each MPI
  --debug       build without optimising, which is quicker

DESTDIR is put before every installed path, and CARGO_TARGET_DIR says where to build."

# fail STATUS MESSAGE
fail() {
    echo "error: $2" >&2
    exit "$1"
}

prefix='' profile=release output=release
while (($# > 0)); do
    case $1 in
        --prefix) prefix=${2:-} && shift $(($# > 1 ? 1 : 0)) ;;
        --prefix=*) prefix=${1#*=} ;;
        --debug) profile=dev output=debug ;;
        -h | --help) echo "$usage" && exit ;;
        *) fail 2 "unknown argument $1"$'\n'"$usage" ;;
    esac
    shift
done
[[ -n $prefix ]] || fail 2 "--prefix needs a directory"$'\n'"$usage"

# The shell leaves the tilde of --prefix=~/.local as it is.
[[ $prefix != \~ && $prefix != \~/* ]] || prefix=$HOME${prefix#\~}
prefix=$(realpath -ms -- "$prefix")
root=${DESTDIR:-}$prefix
source=$(dirname -- "$(realpath -- "$0")")
target=$(realpath -m -- "${CARGO_TARGET_DIR:-$source/target}")

command -v cargo > /dev/null || fail 1 "found no cargo; install Rust 1.89 or later"

# Cargo's search for an MPI tries these in the same order.
if [[ -n ${MPI_PKG_CONFIG:-}${CRAY_MPICH_DIR:-} ]]; then
    mpi=${MPI_PKG_CONFIG:-$CRAY_MPICH_DIR}
else
    MPICC=$(command -v -- "${MPICC:-mpicc}") ||
        fail 1 "found no MPI compiler; load the MPI's module or set MPICC, or install the planner alone with \`cargo install --locked --path .\`"
    MPICC=$(realpath -s -- "$MPICC")
    export MPICC
    mpi=$("$MPICC" -show) || fail 1 "$MPICC -show failed; is it an MPI's C compiler?"
    # A relocated MPI, such as conda's, may name a compiler that is not installed.
    if ! command -v -- "${mpi%% *}" > /dev/null; then
        export OMPI_CC=cc MPICH_CC=cc I_MPI_CC=cc
    fi
    header=$("$MPICC" -E -x c - <<< '#include <mpi.h>') || fail 1 "$MPICC cannot find mpi.h"
fi

mkdir -p -- "$root"/{bin,lib} || fail 1 "cannot write to $root; choose another --prefix"
[[ -w $root/bin && -w $root/lib ]] || fail 1 "cannot write to $root; choose another --prefix"
root=$(realpath -- "$root")
cd -- "$source"

# Cargo does not notice another MPI. A setting that differs for each one keeps their bindings apart,
# and lets the builds share all else. The runtime's calls across crates are worth the wait for LTO.
read -r checksum _ < <(cksum <<< "$mpi${header:-}")
echo "Building for: $mpi" >&2
cargo build --locked --target-dir "$target" --profile "$profile" --workspace \
    --config 'profile.release.lto="thin"' \
    --config "profile.$profile.package.mpi-sys.codegen-units=$((checksum % 1000000 + 1000))" \
    --features rankplan/mpi,rankplan-preload-engine/mpi

# put MODE DIRECTORY FILE...: a job that is running keeps the files that it has open.
put() {
    install -D --mode="$1" --target-directory="$root/$2" -- "${@:3}"
}

built=$target/$output
put 755 bin "$built"/{rankplan,rankplan-mpi}
put 755 lib "$built"/librankplan_preload{,_engine}.so
for page in man/*.[1-9]; do
    put 644 "share/man/man${page##*.}" "$page"
done
put 644 share/bash-completion/completions completions/rankplan.bash
put 644 share/zsh/site-functions completions/_rankplan
put 644 share/fish/vendor_completions.d completions/rankplan.fish

echo "Installed in $root." >&2
[[ :$PATH: == *:"$prefix/bin":* ]] || echo "Add $prefix/bin to PATH." >&2
