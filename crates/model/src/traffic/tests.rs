use std::path::Path;

use itertools::Itertools;
use proptest::prelude::*;

use super::*;
use crate::system::MemorySystem;

fn read_from(system: &MemorySystem, path: &str) -> Result<Matrix, String> {
    match Traffic::read(system, Path::new(path)).map_err(|error| error.to_string())? {
        Traffic::Matrix(matrix) => Ok(matrix),
        Traffic::Grid(_) => unreachable!(),
    }
}

fn read(content: impl AsRef<[u8]>) -> Result<Matrix, String> {
    read_from(&MemorySystem::new().with_file("t.csv", content), "t.csv")
}

fn flows(matrix: Result<Matrix, String>) -> Vec<(u32, u32, f64)> {
    matrix.unwrap().flows.iter().map(|flow| (flow.from, flow.to, flow.bytes)).collect()
}

#[test]
fn a_matrix_reads_alike_however_a_spreadsheet_saves_it() {
    let in_utf16 = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect_vec();
    let saved: [&[u8]; _] = [
        b"0,1,1500000\n1024,2,2.5",
        b"from,to,bytes\n0,1,1500000\n1024,2,2.5\n",
        b"\xef\xbb\xbfFrom,To,Bytes\r\n0,1,1.5E+06\r\n1024,2,2.5\r\n,,\r\n",
        b"Run 7,,\r,,\rfrom,to,bytes\r0,1,1500000\r1024,2,2.5\r",
        b"\"from\",\"to\",\"bytes\"\n\"0\",\"1\",\"1,500,000.00\"\n\"1,024\",\"2\",\"2.5\"\n",
        b"from;to;bytes\n0;1;1.500.000\n1.024;2;2,5\n",
        b"sep=;\nvon;nach;Gr\xf6\xdfe\n0;1;1,5E+06\n1024;2;2,5\n",
        "de;à;octets\n0;1;1\u{202f}500\u{202f}000\n1\u{a0}024;2;2,5\n".as_bytes(),
        b"0,1,1500000\n1024,2,\"2,5\"\n",
        b"from, to, bytes,,\n\n 0 , 1 , 1500000 ,,\n# a comment\n1024.0,2.0,2.5,,\n3,3,9\n4,5,0\n",
        b"# from,to,bytes\n########\nsize,src,dst\n1.500.000,0,1\n2.5,1024,2\n",
        b",bytes,to,from,messages\n0,1500000,1,0,7\n1,2.5,2,1024,\n",
        &in_utf16("\u{feff}from\tto\tbytes\r\n0\t1\t1500000\r\n1024\t2\t2.5\r\n"),
    ];
    for content in saved {
        let text = String::from_utf8_lossy(content);
        assert_eq!(flows(read(content)), [(0, 1, 1.5e6), (1024, 2, 2.5)], "{text}");
    }
}

#[test]
fn a_wrong_line_is_named_with_its_fault() {
    for (line, fault) in [
        ("0,1,-5", "the number of bytes, -5, is negative"),
        ("0,1,lots", "`lots` is not a number of bytes"),
        ("0,1,", "a field is empty"),
        ("#N/A,3,5", "`#N/A` is not a rank"),
        ("####,3,5", "`####` is not a rank"),
        ("0,1,nan", "`nan` is not"),
        ("0,1,1e999", "`1e999` is not"),
        ("0,1,\"1,2,3\"", "`1,2,3` is not"),
        ("-1,1,5", "`-1` is not a rank"),
        ("0,1.5,5", "`1.5` is not a rank"),
        ("0,\u{1b}[1m,5", "`\\u{1b}[1m` is not a rank"),
        ("0,99999999999,5", "rank 99999999999 is past the limit"),
        ("0,1", "the line has 2 fields"),
        ("0,1,1,024", "the line has 4 fields"),
    ] {
        let error =
            read(format!("from,to,bytes\r\n\r\n# note\r\n0,1,2\r\n{line}\r\n3,4,5")).unwrap_err();
        assert!(error.starts_with(&format!("t.csv:5: {fault}")), "{error}");
    }
    assert!(read("0,x,5\n").unwrap_err().starts_with("t.csv:1: `x` is not a rank"));
    assert!(read("bytes,a,b\n5,0,1\n").unwrap_err().starts_with("t.csv:1: the heading"));
    assert!(read("0 2 100\n").unwrap_err().starts_with("t.csv:1: the line has 1 field,"));
    for empty in ["", "from,to,bytes\n"] {
        assert!(read(empty).unwrap_err().starts_with("t.csv names no ranks"));
    }
}

#[test]
fn the_first_rank_outside_a_job_is_found_with_its_line() {
    let traffic = Traffic::Matrix(read("0,3,1\n9,1,1\n5,6,1\n12,12,0\n").unwrap());
    let fault = |ranks| traffic.fits(ranks).map_err(|misfit| misfit.to_string());
    assert_eq!(fault(13), Ok(()));
    assert_eq!(fault(12), Err("t.csv:4: rank 12 is outside the job, which has 12 ranks".into()));
    assert_eq!(fault(6), Err("t.csv:2: rank 9 is outside the job, which has 6 ranks".into()));
}

#[test]
fn open_mpis_files_are_found_by_prefix_folder_or_any_one_of_them() {
    let first = "# POINT TO POINT\nE\t0\t1\t1024 bytes\t1 msgs sent\t0,0,1\nI\t0\t1\t8 bytes\t1 msgs sent\n\
                 # OSC\nS\t0\t1\t16 bytes\t1 msgs sent\n# COLLECTIVES\nC\t0\t1\t8 bytes\t1 msgs sent\n\
                 D\tMPI_COMM_WORLD\tprocs: 0,1,2\nO2A\t0\t8 bytes\t1 msgs sent\n";
    let system = MemorySystem::new()
        .with_file("out/p.0.prof", first)
        .with_file("out/p.1.prof", "# POINT TO POINT\nE\t1\t0\t4 bytes\t1 msgs sent\n")
        .with_file("out/p.2.prof", "# POINT TO POINT\n# OSC\n");
    for path in ["out/p", "out", "out/p.1.prof", "out/p.*.prof"] {
        assert_eq!(read_from(&system, path).unwrap().rank_count(), 3, "{path}");
        let expected = [(0, 1, 1024.0), (0, 1, 8.0), (0, 1, 16.0), (1, 0, 4.0)];
        assert_eq!(flows(read_from(&system, path)), expected, "{path}");
    }

    let fault = |path, content, asked| {
        read_from(&system.clone().with_file(path, content), asked).unwrap_err()
    };
    assert!(fault("out/p.4.prof", "", "out/p").starts_with("out/p.3.prof is missing"));
    assert!(fault("out/q.0.prof", "", "out").contains("several runs"));
    assert!(fault("out/p.2.prof", "", "out").starts_with("out/p.2.prof is not what Open MPI's"));
    assert!(fault("out/p.3.prof", first, "out").ends_with("3 ranks, but there are files for 4"));
    assert!(
        fault("out/p.2.prof", "E\t2\t0\t10", "out/p").starts_with("out/p.2.prof:1: Open MPI's")
    );
    assert!(fault("other", "", "out/q").starts_with("cannot read out/q"));
}

#[test]
fn a_grid_is_written_as_it_was_read() {
    for text in ["7", "4x4:periodic", "2x3x4:periodic=1,0,1:fortran:weights=1,0.5,4"] {
        assert_eq!(text.parse::<RankGrid>().unwrap().to_string(), text);
    }
    let grid: RankGrid = "2X3×4:Fortran:periodic=1,0,0".parse().unwrap();
    let directions = grid.slowest_first().iter().map(|it| (it.length, it.periodic)).collect_vec();
    assert_eq!(directions, [(4, false), (3, false), (2, true)]);
}

#[test]
fn a_wrong_grid_is_refused_with_the_wrong_part() {
    for (text, fault) in [
        ("4x0", "`0` is not a length"),
        ("4xx4", "`` is not a length"),
        ("4,4", "`4,4` is not a length"),
        ("65536x65536x2", "more than the limit"),
        ("4x4:cyclic", "cyclic"),
        ("4x4:periodic=1", "each of the grid's 2 directions"),
        ("4x4:periodic=1,yes", "`yes` is neither"),
        ("4x4:weights", "each of the grid's 2 directions"),
        ("4x4:weights=1,-2", "`-2` is not a weight"),
        ("4x4:weights=1,nan", "`nan` is not a weight"),
    ] {
        let error = text.parse::<RankGrid>().unwrap_err().to_string();
        assert!(error.contains(fault), "{text}: {error}");
    }
}

proptest! {
    #[test]
    fn whatever_is_read_has_sound_flows(text in "([0-9]{1,3}|[-,;.\t\n\" #eE]|from|sep=|bytes){0,40}") {
        for matrix in read(text).iter() {
            let is_sound = |flow: &Flow| flow.from.max(flow.to) < matrix.rank_count() && flow.bytes > 0.0;
            prop_assert!(matrix.flows.iter().all(is_sound));
        }
    }
}
