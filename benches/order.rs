//! The order of ranks: its traffic between nodes beside Scotch's and METIS's, and its time and memory.
//!
//! Needs `scotch_gmap`, `gpmetis` and GNU `time`. `RANKPLAN_BENCH_GRAPHS` names a copy of the folder
//! `ProxyApps` of CNCA-CeNAT/comm-patterns-clustering; without it only grids are compared. Every cut is
//! counted here, from the node that each tool gives each rank.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use itertools::Itertools;

const RANKPLAN: &str = env!("CARGO_BIN_EXE_rankplan");

/// With the ranks on each node.
const GRIDS: [(&str, usize); 12] = [
    ("16x16x16", 128),
    ("12x12x12", 48),
    ("14x12x10", 48),
    ("16x16x16:periodic", 128),
    ("20x18x16", 96),
    ("15x15x14:periodic", 126),
    ("13x11x7", 77),
    ("24x24x24", 192),
    ("96x84", 112),
    ("50x45:periodic", 90),
    ("8x8x8x12:periodic", 64),
    ("17x13x9", 56),
];

/// Those of about 1,000 ranks, but for CoMD, EP and FT, in which only rank 0 talks.
const GRAPHS: [&str; 11] = [
    "AMG2013/1000_ranks",
    "CloverLeaf/1152_ranks",
    "NPB/bt_results/1024_ranks",
    "NPB/cg_results/1024_ranks",
    "NPB/is_results/1024_ranks",
    "NPB/lu_results/C_1024_ranks",
    "NPB/mg_results/1024_ranks",
    "lulesh/1000_ranks",
    "miniAMR/1000_ranks",
    "miniFE/1024_ranks",
    "miniMD/1024_ranks",
];

struct Graph {
    ranks: usize,
    links: Vec<(usize, usize, f64)>,
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let graphs = env::var_os("RANKPLAN_BENCH_GRAPHS").map(|path| fs::canonicalize(path).unwrap());
    env::set_current_dir(&folder).unwrap();

    println!("A star marks parts that differ from the nodes' sizes, and cannot be launched.");
    println!(
        "{:32} {:>10} {:>10} {:>11} {:>11} {:>11}",
        "", "in order", "rankplan", "Scotch ", "Scotch -b0 ", "METIS "
    );
    let grids =
        GRIDS.map(|(name, each)| compare(name, &grid(name), each, &format!("--grid {name}")));
    print_means("grids", &grids);
    if let Some(folder) = graphs {
        let cases = GRAPHS.iter().flat_map(|name| {
            let graph = public_graph(&folder.join(name).join("graphStats.txt"));
            write_csv(&graph);
            let sizes = [20, 32, 100, 128].into_iter().filter(|&it| graph.ranks.is_multiple_of(it));
            sizes.map(|each| compare(name, &graph, each, "--traffic traffic.csv")).collect_vec()
        });
        print_means("public graphs", &cases.collect_vec());
    }

    for grid in ["100x100x100", "128x128x64:periodic", "1009x991", "32x32x32x32"] {
        measure(&format!("--grid {grid}"));
    }
    write_csv(&shuffled(grid("50x50x40:periodic")));
    measure("--traffic traffic.csv");
}

fn grid(name: &str) -> Graph {
    let (lengths, option) = name.split_once(':').unwrap_or((name, ""));
    let lengths = lengths.split('x').map(|it| it.parse::<usize>().unwrap()).collect_vec();
    let (ranks, mut links, mut stride) = (lengths.iter().product(), Vec::new(), 1);
    for &length in lengths.iter().rev() {
        for rank in 0..ranks {
            match rank / stride % length == length - 1 {
                false => links.push((rank, rank + stride, 1.0)),
                true if option == "periodic" => {
                    links.push((rank, rank - (length - 1) * stride, 1.0))
                }
                true => {}
            }
        }
        stride *= length;
    }
    Graph { ranks, links }
}

/// With weights of every size, in both directions, and no trace of the grid in the numbers.
fn shuffled(Graph { ranks, links }: Graph) -> Graph {
    let (mut chance, mut numbers) = (fastrand::Rng::with_seed(1), (0..ranks).collect_vec());
    chance.shuffle(&mut numbers);
    let both_ways = links.into_iter().flat_map(|(a, b, _)| [(a, b), (b, a)]);
    let links = both_ways.map(|(a, b)| (numbers[a], numbers[b], chance.u32(1..1_000_000).into()));
    Graph { ranks, links: links.collect() }
}

/// Lines of `a , b = weight`, among others.
fn public_graph(path: &Path) -> Graph {
    let link = |line: &str| {
        let [a, b, weight] = line.split([',', '=']).map(str::trim).collect_array()?;
        Some((a.parse().ok()?, b.parse().ok()?, weight.parse().ok()?))
    };
    let links: Vec<(usize, usize, f64)> =
        fs::read_to_string(path).unwrap().lines().filter_map(link).collect();
    Graph { ranks: links.iter().map(|link| link.0.max(link.1)).max().unwrap() + 1, links }
}

fn write_csv(graph: &Graph) {
    let lines = graph.links.iter().map(|(a, b, weight)| format!("{a},{b},{weight}\n"));
    fs::write("traffic.csv", lines.collect::<String>()).unwrap();
}

fn output(program: &str, words: &str) -> String {
    let output = Command::new(program).args(shlex::split(words).unwrap()).output().unwrap();
    assert!(output.status.success(), "{program} {words}: {output:?}");
    String::from_utf8(output.stdout).unwrap() + &String::from_utf8(output.stderr).unwrap()
}

/// Our cut over that of each other way.
fn compare(name: &str, graph: &Graph, each: usize, flags: &str) -> [f64; 4] {
    let nodes = graph.ranks.div_ceil(each);
    let in_order = (0..graph.ranks).map(|rank| rank / each).collect_vec();
    let is_exact = |parts: &[usize]| {
        let sizes = |parts: &[usize]| parts.iter().counts().into_values().sorted().collect_vec();
        sizes(parts) == sizes(&in_order)
    };
    let cut = |parts: &[usize]| -> f64 {
        graph.links.iter().filter(|link| parts[link.0] != parts[link.1]).map(|link| link.2).sum()
    };
    let ours = rankplan(each, flags);
    assert!(is_exact(&ours));
    write_for_others(graph);
    let others = [scotch(nodes, each, "-Cd"), scotch(nodes, each, "-Cd -b0"), metis(nodes)];

    let figure = |cut: f64| if cut < 1e6 { cut.to_string() } else { format!("{cut:.3e}") };
    let shown = others.iter().map(|parts| {
        format!("{:>10}{}", figure(cut(parts)), if is_exact(parts) { " " } else { "*" })
    });
    let title = format!("{} / {each}", name.replace("_results", "").replace("_ranks", ""));
    let [plain, own] = [&in_order, &ours].map(|parts| figure(cut(parts)));
    println!("{title:32} {plain:>10} {own:>10} {}", shown.format(" "));
    let [default, balanced, metis] = &others;
    [&in_order, default, balanced, metis].map(|parts| cut(&ours) / cut(parts))
}

fn print_means(of: &str, ratios: &[[f64; 4]]) {
    for (index, other) in ["plain order", "Scotch", "Scotch -b0", "METIS"].iter().enumerate() {
        let own = ratios.iter().map(|all| all[index]);
        let mean = (own.clone().map(f64::ln).sum::<f64>() / ratios.len() as f64).exp();
        let (least, most) = own.minmax().into_option().unwrap();
        println!(
            "{} {of}: {mean:.3} of the traffic of {other}, from {least:.2} to {most:.2}",
            ratios.len()
        );
    }
}

fn rankplan(each: usize, flags: &str) -> Vec<usize> {
    let table = output(
        RANKPLAN,
        &format!("plan --topology 'core:{each} pu:1' --ranks-per-node {each} --format csv {flags}"),
    );
    let mut rows = table.lines().map(|line| line.split(',').collect_vec());
    let column = rows.next().unwrap().iter().position(|&name| name == "node").unwrap();
    rows.map_while(|row| row.get(column)?.parse().ok()).collect()
}

/// Both take whole weights whose sum fits 32 bits.
fn write_for_others(graph: &Graph) {
    let scale = (2e8 / graph.links.iter().map(|link| link.2).sum::<f64>()).min(1.0);
    let mut neighbours = vec![BTreeMap::<usize, f64>::new(); graph.ranks];
    for &(a, b, weight) in graph.links.iter().filter(|link| link.0 != link.1) {
        *neighbours[a].entry(b).or_default() += weight * scale;
        *neighbours[b].entry(a).or_default() += weight * scale;
    }
    let ends: usize = neighbours.iter().map(BTreeMap::len).sum();
    let mut scotch = format!("0\n{} {ends}\n0 010\n", graph.ranks);
    let mut metis = format!("{} {} 001\n", graph.ranks, ends / 2);
    for links in &neighbours {
        let each = || links.iter().map(|(other, weight)| (other, weight.ceil()));
        let list = each().map(|(other, weight)| format!("{weight} {other}")).join(" ");
        writeln!(scotch, "{} {list}", links.len()).unwrap();
        let list = each().map(|(other, weight)| format!("{} {weight}", other + 1)).join(" ");
        writeln!(metis, "{list}").unwrap();
    }
    fs::write("scotch.grf", scotch).unwrap();
    fs::write("metis.graph", metis).unwrap();
}

fn scotch(nodes: usize, each: usize, flags: &str) -> Vec<usize> {
    fs::write("nodes.tgt", format!("tleaf 2 {nodes} 10 {each} 1\n")).unwrap();
    output("scotch_gmap", &format!("{flags} scotch.grf nodes.tgt scotch.map"));
    let numbers = numbers_in("scotch.map").into_iter().skip(1);
    numbers.tuples::<(_, _)>().sorted().map(|(_, core)| core / each).collect()
}

fn metis(nodes: usize) -> Vec<usize> {
    output("gpmetis", &format!("-ptype=rb -ufactor=1 -ncuts=20 metis.graph {nodes}"));
    numbers_in(&format!("metis.graph.part.{nodes}"))
}

fn numbers_in(path: &str) -> Vec<usize> {
    fs::read_to_string(path).unwrap().split_whitespace().map(|it| it.parse().unwrap()).collect()
}

/// The whole process, which also orders the inside of each node and writes the rankfile.
fn measure(flags: &str) {
    let start = Instant::now();
    let call = format!("{RANKPLAN} rankfile --topology genoa-2x96 -c 1 -o rankfile {flags}");
    output("time", &format!("-f %M -o memory {call}"));
    let (time, mib) = (start.elapsed(), numbers_in("memory")[0] / 1024);
    let ranks = fs::read_to_string("rankfile")
        .unwrap()
        .lines()
        .filter(|it| it.starts_with("rank "))
        .count();
    println!("{flags}: {ranks} ranks in {time:.2?} and {mib} MiB");
}
