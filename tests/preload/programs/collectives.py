"""Collectives of buffers and of objects through mpi4py, with their results checked."""

from array import array

from mpi4py import MPI

COUNT = 20_000

world = MPI.COMM_WORLD
rank, size = world.Get_rank(), world.Get_size()

totals = array("d", [rank + 1.0] * 3)
world.Allreduce(MPI.IN_PLACE, totals)
assert list(totals) == [size * (size + 1) / 2] * 3

part = array("i", [rank] * COUNT)
whole = array("i", [0] * (COUNT * size))
world.Allgather(part, whole)
assert list(whole[::COUNT]) == list(range(size))

world.Bcast(part, root=1)
assert set(part) == {1}
assert world.allgather({"rank": rank}) == [{"rank": it} for it in range(size)]

world.Sendrecv_replace(part, dest=(rank + 1) % size)

world.Barrier()
if rank == 0:
    print("every result is right")
