//! The MPI functions that the preload library only counts, and always leaves to MPI.

#![no_std]

/// Gives the list to the macro `$each`.
///
/// An entry has the name after `MPI_`, then `[_c]` if there is a large-count form, and the arguments.
/// After `=>` comes the method of the engine's `Recorder` that finds what the call has sent.
#[macro_export]
macro_rules! counted_calls {
    ($each:ident) => {
        $each! {
            Send [_c] (data, count, datatype, to, tag, comm) => send(count, datatype, to, comm);
            Bsend [_c] (data, count, datatype, to, tag, comm) => send(count, datatype, to, comm);
            Ssend [_c] (data, count, datatype, to, tag, comm) => send(count, datatype, to, comm);
            Rsend [_c] (data, count, datatype, to, tag, comm) => send(count, datatype, to, comm);
            Isend [_c] (data, count, datatype, to, tag, comm, request)
                => send(count, datatype, to, comm);
            Ibsend [_c] (data, count, datatype, to, tag, comm, request)
                => send(count, datatype, to, comm);
            Issend [_c] (data, count, datatype, to, tag, comm, request)
                => send(count, datatype, to, comm);
            Irsend [_c] (data, count, datatype, to, tag, comm, request)
                => send(count, datatype, to, comm);
            Sendrecv [_c] (data, count, datatype, to, tag,
                room, received, received_type, from, received_tag, comm, status)
                => send(count, datatype, to, comm);
            Isendrecv [_c] (data, count, datatype, to, tag,
                room, received, received_type, from, received_tag, comm, request)
                => send(count, datatype, to, comm);
            Sendrecv_replace [_c] (data, count, datatype, to, tag, from, received_tag, comm, status)
                => send(count, datatype, to, comm);
            Isendrecv_replace [_c]
                (data, count, datatype, to, tag, from, received_tag, comm, request)
                => send(count, datatype, to, comm);

            Send_init [_c] (data, count, datatype, to, tag, comm, request)
                => prepare(count, datatype, to, comm, request);
            Bsend_init [_c] (data, count, datatype, to, tag, comm, request)
                => prepare(count, datatype, to, comm, request);
            Ssend_init [_c] (data, count, datatype, to, tag, comm, request)
                => prepare(count, datatype, to, comm, request);
            Rsend_init [_c] (data, count, datatype, to, tag, comm, request)
                => prepare(count, datatype, to, comm, request);
            Start [] (request) => start(request);
            Startall [] (count, requests) => start_all(count, requests);

            Recv [_c] (room, count, datatype, from, tag, comm, status);
            Irecv [_c] (room, count, datatype, from, tag, comm, request);
            Mrecv [_c] (room, count, datatype, message, status);
            Imrecv [_c] (room, count, datatype, message, request);
            Probe [] (from, tag, comm, status);
            Iprobe [] (from, tag, comm, flag, status);
            Mprobe [] (from, tag, comm, message, status);
            Improbe [] (from, tag, comm, flag, message, status);
            Wait [] (request, status);
            Waitall [] (count, requests, statuses);
            Waitany [] (count, requests, index, status);
            Waitsome [] (count, requests, done, indexes, statuses);
            Test [] (request, flag, status);
            Testall [] (count, requests, flag, statuses);
            Testany [] (count, requests, index, flag, status);
            Testsome [] (count, requests, done, indexes, statuses);

            Gatherv [_c] (data, count, datatype, room, counts, places, received_type, root, comm);
            Scatterv [_c] (data, counts, places, datatype, room, count, received_type, root, comm);
            Allgatherv [_c] (data, count, datatype, room, counts, places, received_type, comm);
            Reduce_scatter [_c] (data, room, counts, datatype, op, comm);
            Scan [_c] (data, room, count, datatype, op, comm);
            Exscan [_c] (data, room, count, datatype, op, comm);
            Alltoallv [_c] (data, counts, places, datatype,
                room, received, received_places, received_type, comm)
                => alltoallv(data, counts, datatype, received, received_type, comm);
            Alltoallw [_c] (data, counts, places, datatypes,
                room, received, received_places, received_types, comm)
                => alltoallw(data, counts, datatypes, received, received_types, comm);

            Ibarrier [] (comm, request);
            Ibcast [_c] (data, count, datatype, root, comm, request);
            Ireduce [_c] (data, room, count, datatype, op, root, comm, request);
            Iallreduce [_c] (data, room, count, datatype, op, comm, request);
            Ireduce_scatter [_c] (data, room, counts, datatype, op, comm, request);
            Ireduce_scatter_block [_c] (data, room, count, datatype, op, comm, request);
            Iscan [_c] (data, room, count, datatype, op, comm, request);
            Iexscan [_c] (data, room, count, datatype, op, comm, request);
            Igather [_c]
                (data, count, datatype, room, received, received_type, root, comm, request);
            Igatherv [_c]
                (data, count, datatype, room, counts, places, received_type, root, comm, request);
            Iscatter [_c]
                (data, count, datatype, room, received, received_type, root, comm, request);
            Iscatterv [_c]
                (data, counts, places, datatype, room, count, received_type, root, comm, request);
            Iallgather [_c] (data, count, datatype, room, received, received_type, comm, request);
            Iallgatherv [_c]
                (data, count, datatype, room, counts, places, received_type, comm, request);
            Ialltoall [_c] (data, count, datatype, room, received, received_type, comm, request)
                => alltoall(data, count, datatype, received, received_type, comm);
            Ialltoallv [_c] (data, counts, places, datatype,
                room, received, received_places, received_type, comm, request)
                => alltoallv(data, counts, datatype, received, received_type, comm);
            Ialltoallw [_c] (data, counts, places, datatypes,
                room, received, received_places, received_types, comm, request)
                => alltoallw(data, counts, datatypes, received, received_types, comm);

            Neighbor_allgather [_c] (data, count, datatype, room, received, received_type, comm)
                => neighbours(count, datatype, comm);
            Neighbor_allgatherv [_c]
                (data, count, datatype, room, received, places, received_type, comm)
                => neighbours(count, datatype, comm);
            Neighbor_alltoall [_c] (data, count, datatype, room, received, received_type, comm)
                => neighbours(count, datatype, comm);
            Neighbor_alltoallv [_c] (data, counts, places, datatype,
                room, received, received_places, received_type, comm)
                => neighbours_v(counts, datatype, comm);
            Neighbor_alltoallw [_c] (data, counts, places, datatypes,
                room, received, received_places, received_types, comm)
                => neighbours_w(counts, datatypes, comm);
            Ineighbor_allgather [_c]
                (data, count, datatype, room, received, received_type, comm, request)
                => neighbours(count, datatype, comm);
            Ineighbor_allgatherv [_c]
                (data, count, datatype, room, received, places, received_type, comm, request)
                => neighbours(count, datatype, comm);
            Ineighbor_alltoall [_c]
                (data, count, datatype, room, received, received_type, comm, request)
                => neighbours(count, datatype, comm);
            Ineighbor_alltoallv [_c] (data, counts, places, datatype,
                room, received, received_places, received_type, comm, request)
                => neighbours_v(counts, datatype, comm);
            Ineighbor_alltoallw [_c] (data, counts, places, datatypes,
                room, received, received_places, received_types, comm, request)
                => neighbours_w(counts, datatypes, comm);

            Put [_c] (data, own, own_type, target, place, count, datatype, window)
                => put(count, datatype, target, window);
            Rput [_c] (data, own, own_type, target, place, count, datatype, window, request)
                => put(count, datatype, target, window);
            Accumulate [_c] (data, own, own_type, target, place, count, datatype, op, window)
                => put(count, datatype, target, window);
            Raccumulate [_c]
                (data, own, own_type, target, place, count, datatype, op, window, request)
                => put(count, datatype, target, window);
            Get [_c] (room, own, own_type, target, place, count, datatype, window)
                => get(count, datatype, target, window);
            Rget [_c] (room, own, own_type, target, place, count, datatype, window, request)
                => get(count, datatype, target, window);
            Get_accumulate [_c] (data, own, own_type, room, received, received_type,
                target, place, count, datatype, op, window)
                => update(count, datatype, op, target, window);
            Rget_accumulate [_c] (data, own, own_type, room, received, received_type,
                target, place, count, datatype, op, window, request)
                => update(count, datatype, op, target, window);
            Fetch_and_op [] (data, room, datatype, target, place, op, window);
            Compare_and_swap [] (data, expected, room, datatype, target, place, window);
            Win_create [_c] (base, size, unit, info, comm, window);
            Win_allocate [_c] (size, unit, info, comm, base, window);
            Win_allocate_shared [_c] (size, unit, info, comm, base, window);
            Win_create_dynamic [] (info, comm, window);
            Win_free [] (window) => forget_peers();
            Win_fence [] (promises, window);
            Win_start [] (group, promises, window);
            Win_complete [] (window);
            Win_post [] (group, promises, window);
            Win_wait [] (window);
            Win_lock [] (kind, target, promises, window);
            Win_lock_all [] (promises, window);
            Win_unlock [] (target, window);
            Win_unlock_all [] (window);
            Win_flush [] (target, window);
            Win_flush_all [] (window);
            Win_flush_local [] (target, window);
            Win_flush_local_all [] (window);

            Comm_dup [] (comm, result);
            Comm_idup [] (comm, result, request);
            Comm_idup_with_info [] (comm, info, result, request);
            Comm_split [] (comm, colour, key, result);
            Comm_create [] (comm, group, result);
            Comm_create_group [] (comm, group, tag, result);
            Cart_create [] (comm, dimensions, sizes, periods, reorder, result);
            Cart_sub [] (comm, kept, result);
            Graph_create [] (comm, nodes, index, edges, reorder, result);
            Dist_graph_create [] (comm, count, sources, degrees, targets, weights, info, reorder, result);
            Dist_graph_create_adjacent [] (comm, source_count, sources, source_weights,
                target_count, targets, target_weights, info, reorder, result);
            Intercomm_create [] (comm, leader, bridge, remote_leader, tag, result);

            File_open [] (comm, name, mode, info, file);
            File_close [] (file);
            File_sync [] (file);
            File_set_view [] (file, place, element, layout, representation, info);
            File_read [_c] (file, room, count, datatype, status);
            File_read_all [_c] (file, room, count, datatype, status);
            File_read_at [_c] (file, place, room, count, datatype, status);
            File_read_at_all [_c] (file, place, room, count, datatype, status);
            File_read_ordered [_c] (file, room, count, datatype, status);
            File_read_shared [_c] (file, room, count, datatype, status);
            File_write [_c] (file, data, count, datatype, status);
            File_write_all [_c] (file, data, count, datatype, status);
            File_write_at [_c] (file, place, data, count, datatype, status);
            File_write_at_all [_c] (file, place, data, count, datatype, status);
            File_write_ordered [_c] (file, data, count, datatype, status);
            File_write_shared [_c] (file, data, count, datatype, status);
        }
    };
}
