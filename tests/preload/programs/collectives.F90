! Each collective that the library takes, and a message,
! through mpif.h, mpi (-DMODULE) or mpi_f08 (-DF08).
program collectives
#if defined(F08)
    use mpi_f08
#elif defined(MODULE)
    use mpi
#endif
    implicit none
#if defined(F08)
    type(MPI_Comm) :: node
#else
#if !defined(MODULE)
    include 'mpif.h'
#endif
    integer :: node
#endif
    integer, parameter :: n = 20000
    integer :: rank, ranks, error, i, members
    integer, allocatable :: part(:), whole(:), other(:)
    double precision :: total(3)
    complex :: z(1)

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    call MPI_Comm_size(MPI_COMM_WORLD, ranks, error)
    allocate (part(n), whole(n*ranks), other(n*ranks))

    total = rank + 1
    error = -1
    call MPI_Allreduce(MPI_IN_PLACE, total, 3, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
    call check(error == MPI_SUCCESS .and. all(total == ranks*(ranks + 1)/2), 'allreduce in place')
    call MPI_Allreduce([cmplx(1, 2)], z, 1, MPI_COMPLEX, MPI_SUM, MPI_COMM_WORLD, error)
    call check(z(1) == ranks*cmplx(1, 2), 'allreduce')

    part = rank
    call MPI_Reduce(part, other, n, MPI_INTEGER, MPI_MAX, 0, MPI_COMM_WORLD, error)
    call check(rank /= 0 .or. all(other(:n) == ranks - 1), 'reduce')
    call MPI_Allgather(part, n, MPI_INTEGER, whole, n, MPI_INTEGER, MPI_COMM_WORLD, error)
    call check(all(whole(::n) == [(i, i=0, ranks - 1)]), 'allgather')
    call MPI_Alltoall(whole, n, MPI_INTEGER, other, n, MPI_INTEGER, MPI_COMM_WORLD, error)
    call check(all(other == rank), 'alltoall')
    call MPI_Gather(part, n, MPI_INTEGER, other, n, MPI_INTEGER, 1, MPI_COMM_WORLD, error)
    call check(rank /= 1 .or. all(other == whole), 'gather')
    call MPI_Reduce_scatter_block(whole, part, n, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
    call check(all(part == ranks*rank), 'reduce-scatter')
    call MPI_Scatter(whole, n, MPI_INTEGER, part, n, MPI_INTEGER, 0, MPI_COMM_WORLD, error)
    call check(all(part == rank), 'scatter')
    call MPI_Bcast(part, n, MPI_INTEGER, 1, MPI_COMM_WORLD, error)
    call check(all(part == 1), 'bcast')
    call MPI_Sendrecv(part, 3 + rank, MPI_INTEGER, mod(rank + 1, ranks), 0, other, n, MPI_INTEGER, &
                      MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE, error)
    call check(all(other(:3) == 1), 'sendrecv')

    call MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, node, error)
    call MPI_Comm_size(node, members, error)
    call check(members == ranks, 'split')
#if defined(F08)
    call MPI_Barrier(node)
#else
    call MPI_Barrier(node, error)
#endif
    call MPI_Comm_free(node, error)
    if (rank == 0) print '(a)', 'every result is right'
    call MPI_Finalize(error)

contains

    subroutine check(holds, what)
        logical, intent(in) :: holds
        character(*), intent(in) :: what
        if (holds) return
        print '(2a)', 'wrong: ', what
        call MPI_Abort(MPI_COMM_WORLD, 1, error)
    end subroutine
end program
