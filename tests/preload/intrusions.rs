//! Programs that a library in the middle could disturb. Each runs without it first.

use crate::mpi::Mpi;
use crate::site::Site;

test_under!(all: a_group_lasts_as_long_as_the_callbacks_of_its_communicator);
test_under!([conda_mpich5, intel]: callbacks_may_come_after_the_free_or_at_different_times);
test_under!([openmpi4, mpich4]:
    a_pending_duplicate_does_not_block_a_collective,
    a_duplicate_in_another_thread_does_not_block_a_collective,
    callbacks_communicate_inside_finalize,
    shared_memory_has_one_budget,
    a_collective_makes_room_for_buffered_sends,
    a_file_size_limit_ends_no_rank,
    nans_and_signed_zeros_compare_as_in_mpi,
    every_rank_learns_of_an_uncommitted_type,
);
test_under!([openmpi4]:
    a_refused_free_leaves_the_communicator_working,
    a_small_shm_is_left_to_the_program,
    a_long_message_with_gaps_is_not_copied,
    a_long_message_of_large_elements_is_not_copied,
    a_rank_outlives_its_first_thread,
    a_reduce_scatter_in_place_writes_only_its_result,
    receivers_may_have_room_to_spare,
    the_root_of_a_short_broadcast_goes_on,
    only_the_functions_that_mpi_has_are_found,
);

const WAYS: [&str; 3] = ["", "--preload", "--preload-take all --preload-report"];

fn assert_holds(site: &Site, ranks: u32, ways: &[&str], program: &str) {
    for way in ways {
        site.run(&format!("-n {ranks} -c 1 {way}"), program).exits(0).prints("all holds");
    }
}

fn assert_undisturbed(mpi: Mpi, ranks: u32, checks: &str) {
    let site = Site::one_host(mpi).with_program("intrusions");
    assert_holds(&site, ranks, &WAYS, &format!("./intrusions {checks}"));
}

fn a_group_lasts_as_long_as_the_callbacks_of_its_communicator(mpi: Mpi) {
    assert_undisturbed(mpi, 4, "callbacks");
}

fn callbacks_may_come_after_the_free_or_at_different_times(mpi: Mpi) {
    assert_undisturbed(mpi, 2, "postponed straggler");
}

fn a_refused_free_leaves_the_communicator_working(mpi: Mpi) {
    assert_undisturbed(mpi, 2, "refusal");
}

fn a_pending_duplicate_does_not_block_a_collective(mpi: Mpi) {
    assert_undisturbed(mpi, 2, "idup");
    assert_undisturbed(mpi, 2, "idup_of_the_same");
}

fn a_duplicate_in_another_thread_does_not_block_a_collective(mpi: Mpi) {
    assert_undisturbed(mpi, 2, "threads");
}

fn callbacks_communicate_inside_finalize(mpi: Mpi) {
    let site = Site::one_host(mpi).with_program("endings");
    assert_holds(&site, 2, &WAYS, "./endings message");
    assert_holds(&site, 2, &WAYS, "./endings collective");
}

fn a_rank_outlives_its_first_thread(mpi: Mpi) {
    assert_holds(&Site::one_host(mpi).with_program("endings"), 2, &WAYS[..2], "./endings thread");
}

fn shared_memory_has_one_budget(mpi: Mpi) {
    assert_undisturbed(mpi, 2, "budget");
}

fn a_collective_makes_room_for_buffered_sends(mpi: Mpi) {
    let site = Site::one_host(mpi).with_program("intrusions");
    assert_holds(&site, 2, &WAYS, "./intrusions buffered persistent");
    site.run("-n 2 --preload-report", "./intrusions idle_buffer")
        .exits(0)
        .reports("allreduce taken 1");
}

fn a_file_size_limit_ends_no_rank(mpi: Mpi) {
    assert_undisturbed(mpi, 2, "limit");
}

fn a_small_shm_is_left_to_the_program(mpi: Mpi) {
    let site = Site::one_host(mpi).with_program("intrusions");
    let named = "RANKPLAN_SHM_DIR=/dev/shm";
    for (variable, way) in [("", ""), ("", "--preload"), (named, "--preload")] {
        let job = site.job(&format!("-n 4 -c 1 {way}"));
        site.shell(&format!(
            "{variable} unshare --map-root-user --mount sh -c \
             'mount -t tmpfs -o size=64m small /dev/shm && rankplan run {job} -- ./intrusions room'"
        ))
        .exits(0)
        .prints("all holds");
    }
}

fn a_long_message_with_gaps_is_not_copied(mpi: Mpi) {
    assert_undisturbed(mpi, 3, "gaps");
}

fn a_long_message_of_large_elements_is_not_copied(mpi: Mpi) {
    assert_undisturbed(mpi, 2, "large_elements");
}

fn nans_and_signed_zeros_compare_as_in_mpi(mpi: Mpi) {
    assert_undisturbed(mpi, 3, "unordered");
}

fn every_rank_learns_of_an_uncommitted_type(mpi: Mpi) {
    assert_undisturbed(mpi, 2, "uncommitted");
}

fn a_reduce_scatter_in_place_writes_only_its_result(mpi: Mpi) {
    assert_undisturbed(mpi, 3, "tail");
}

fn receivers_may_have_room_to_spare(mpi: Mpi) {
    assert_undisturbed(mpi, 2, "roomy");
}

/// With `--preload-take all` it waits, as the standard allows.
fn the_root_of_a_short_broadcast_goes_on(mpi: Mpi) {
    let site = Site::one_host(mpi).with_program("intrusions");
    assert_holds(&site, 2, &WAYS[..2], "./intrusions eager");
}

fn only_the_functions_that_mpi_has_are_found(mpi: Mpi) {
    assert_undisturbed(mpi, 2, "symbols");
}
