/* What mpi.h gives only as macros. abi.rs declares the same. */
#include <mpi.h>
#include <stddef.h>

/* build.rs looks for these names. */
#if defined(OPEN_MPI)
enum { family_is_openmpi };
#elif defined(MPICH_NUMVERSION)
enum { family_is_mpich };
#endif

enum kind { SIGNED, UNSIGNED, REAL, COMPLEX, OTHER };

struct predefined {
    MPI_Datatype handle;
    enum kind kind;
};

/* The commonest come first. An MPI that was built without Fortran still names these. */
static const struct predefined predefined[] = {
    {MPI_DOUBLE, REAL},
    {MPI_INT, SIGNED},
    {MPI_FLOAT, REAL},
    {MPI_BYTE, OTHER},
    {MPI_CHAR, OTHER},
    {MPI_DOUBLE_PRECISION, REAL},
    {MPI_INTEGER, SIGNED},
    {MPI_LONG, SIGNED},
    {MPI_LONG_LONG, SIGNED},
    {MPI_REAL, REAL},
    {MPI_UNSIGNED, UNSIGNED},
    {MPI_UNSIGNED_LONG, UNSIGNED},
    {MPI_UNSIGNED_LONG_LONG, UNSIGNED},
    {MPI_INT64_T, SIGNED},
    {MPI_UINT64_T, UNSIGNED},
    {MPI_INT32_T, SIGNED},
    {MPI_UINT32_T, UNSIGNED},
    {MPI_C_DOUBLE_COMPLEX, COMPLEX},
    {MPI_C_FLOAT_COMPLEX, COMPLEX},
    {MPI_DOUBLE_COMPLEX, COMPLEX},
    {MPI_COMPLEX, COMPLEX},
    {MPI_CXX_DOUBLE_COMPLEX, COMPLEX},
    {MPI_CXX_FLOAT_COMPLEX, COMPLEX},
    {MPI_SHORT, SIGNED},
    {MPI_UNSIGNED_SHORT, UNSIGNED},
    {MPI_INT16_T, SIGNED},
    {MPI_UINT16_T, UNSIGNED},
    {MPI_SIGNED_CHAR, SIGNED},
    {MPI_UNSIGNED_CHAR, UNSIGNED},
    {MPI_INT8_T, SIGNED},
    {MPI_UINT8_T, UNSIGNED},
    {MPI_AINT, SIGNED},
    {MPI_OFFSET, SIGNED},
    {MPI_COUNT, SIGNED},
    {MPI_CHARACTER, OTHER},
    {MPI_LOGICAL, OTHER},
/* The standard makes these optional. */
#if defined(MPI_REAL4) && defined(MPI_REAL8)
    {MPI_REAL8, REAL},
    {MPI_REAL4, REAL},
#endif
#if defined(MPI_COMPLEX8) && defined(MPI_COMPLEX16)
    {MPI_COMPLEX16, COMPLEX},
    {MPI_COMPLEX8, COMPLEX},
#endif
#if defined(MPI_INTEGER1) && defined(MPI_INTEGER2) && defined(MPI_INTEGER4) && defined(MPI_INTEGER8)
    {MPI_INTEGER8, SIGNED},
    {MPI_INTEGER4, SIGNED},
    {MPI_INTEGER2, SIGNED},
    {MPI_INTEGER1, SIGNED},
#endif
};

const struct {
    const struct predefined *predefined;
    size_t predefined_count;
    void *in_place;
    MPI_Datatype byte;
    MPI_Op no_op;
    int no_memory;
} rankplan_handles = {
    .predefined = predefined,
    .predefined_count = sizeof predefined / sizeof *predefined,
    .in_place = MPI_IN_PLACE,
    .byte = MPI_BYTE,
    .no_op = MPI_NO_OP,
    .no_memory = MPI_ERR_NO_MEM,
};
