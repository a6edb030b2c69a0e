/* Prints the size of each rank's L3 communicator, without ever calling MPI_Init. */
#include "check.h"

static MPI_Comm everyone_in(MPI_Session session) {
    MPI_Group members;
    MPI_Comm comm;
    MPI_Group_from_session_pset(session, "mpi://WORLD", &members);
    MPI_Comm_create_from_group(members, __FILE__, MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Group_free(&members);
    return comm;
}

int main(void) {
    MPI_Session session;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Comm everyone = everyone_in(session), sharers;
    MPI_Comm_split_type(everyone, OMPI_COMM_TYPE_L3CACHE, 0, MPI_INFO_NULL, &sharers);

    const int ranks = size_of(everyone), own = sharers == MPI_COMM_NULL ? 0 : size_of(sharers);
    int sizes[ranks];
    MPI_Gather(&own, 1, MPI_INT, sizes, 1, MPI_INT, 0, everyone);
    for (int i = 0; rank_in(everyone) == 0 && i < ranks; i++)
        printf("%d%c", sizes[i], i + 1 < ranks ? ' ' : '\n');
    return MPI_Session_finalize(&session);
}
