//! Random machines and command lines. Most work; some are wrong on purpose.

use proptest::prelude::{Just, Rng, Strategy};
use proptest::test_runner::TestRng;
use rankplan_model::cpuset::CpuSet;
use rankplan_testing::machine;

use super::*;

#[derive(Clone, Debug, Default)]
pub struct Case {
    pub machine: String,
    /// With `app` for each program.
    pub arguments: String,
    /// As `NAME=VALUE`.
    pub variables: Vec<String>,
    pub files: Vec<(String, String)>,
    /// The CPUs that a cgroup leaves on every node.
    pub allowed: Option<CpuSet>,
    /// The tasks that a Slurm allocation has on each of its nodes. mpirun runs on the first.
    pub granted_slots: Vec<u32>,
    /// It needs this many of `node1`, `node2` and so on.
    pub cluster_nodes: usize,
}

impl Case {
    pub fn modelled(&self, release: &str) -> Launched {
        let whole = machine(&self.machine);
        let cpus = self.allowed.clone().unwrap_or(whole.cpus());
        let mut scene =
            Scene::of(whole.restricted(&cpus)).granting(&self.granted_slots, &cpus.to_string());
        scene.named_files = self.files.clone();
        launch(
            &scene,
            release,
            format!("{} {}", self.variables.join(" "), self.arguments).trim_start(),
        )
    }

    pub fn on_cluster(&self) -> bool {
        self.cluster_nodes > 0
    }
}

pub fn case(release: &'static str) -> impl Strategy<Value = Case> {
    Just(()).prop_perturb(move |(), rng| Author::new(rng, release == SERIES_5).write())
}

struct Author {
    rng: TestRng,
    is_series_5: bool,
    cores: u32,
    words: Vec<String>,
    case: Case,
}

impl Author {
    fn new(rng: TestRng, is_series_5: bool) -> Self {
        Self { rng, is_series_5, cores: 0, words: Vec::new(), case: Case::default() }
    }

    fn write(mut self) -> Case {
        self.machine();
        self.hosts();
        let most = if self.chance(25) { self.cores.min(32) + 2 } else { 8 };
        let ranks = self.between(1, most);
        let has_two_programs = self.chance(12);
        if has_two_programs || self.chance(88) {
            self.say(format!("-np {ranks}"));
        }
        match self.between(0, 99) {
            0..12 => {}
            12..62 => self.map_by(),
            62..74 => self.old_spelling(),
            74..80 => self.cpu_list(),
            _ => self.rankfile(ranks + u32::from(has_two_programs) * 2),
        }
        self.modifiers();
        self.say("app");
        if has_two_programs {
            let ranks = self.between(1, 2);
            let own = self.pick(&["", "", "", "", "--bind-to core", "--map-by socket"]);
            let host = if self.case.on_cluster() { self.pick(&["", "-H node2:3"]) } else { "" };
            self.say(format!(": -np {ranks} {own} {host} app"));
        }
        Case { arguments: self.words.join(" "), ..self.case }
    }

    fn machine(&mut self) {
        let [packages, numa, l3, threads] = [2; 4].map(|most| self.between(1, most));
        let packages = packages.max(self.between(1, 2));
        let per_l3 = self.between(2, 4);
        let (l3, per_l3) =
            if numa == 1 && self.chance(20) { (3, per_l3 * 2) } else { (l3, per_l3) };
        self.cores = packages * numa * l3 * per_l3;
        let (cores, all) = (self.cores, self.cores * threads);
        let per_package = all / packages;
        let indexes = match self.between(0, 2) {
            0 => (0..all).join(","),
            1 => (0..all).map(|pu| pu / threads + pu % threads * cores).join(","),
            _ => (0..all).map(|pu| pu / per_package + pu % per_package * packages).join(","),
        };
        let memory = if numa == 1 { "[numa]" } else { "group:2 [numa]" };
        self.case.machine = format!(
            "pack:{packages} {memory} l3:{l3} l2:{per_l3} l1d:1 core:1 pu:{threads}(indexes={indexes})"
        );
        if self.chance(15) {
            let by_core = machine(&self.case.machine).threads_by_core();
            let (first, gap) = (self.between(0, cores / 2), self.between(1, cores));
            let kept = (0..).zip(by_core).filter(|&(core, _)| core >= first && core != first + gap);
            self.case.allowed = Some(kept.flat_map(|(_, threads)| threads).collect());
        }
    }

    fn hosts(&mut self) {
        let [a, b] = [8; 2].map(|most| self.between(1, most));
        let slots = self.between(2, self.cores + 4);
        let kind = self.between(0, 99);
        self.case.cluster_nodes = if kind < 20 { 2 } else { 0 };
        match kind {
            0..10 => self.say(format!("-H node1:{a},node2:{b}")),
            10..13 => self.say(format!("--host node2:{slots},node1:{slots}")),
            13..15 => self.say("-H node1,node2,node1,node2,node2"),
            15..17 => self.file("--hostfile", format!("node1 slots={a}\nnode2 slots={b} # two\n")),
            17..20 => self.file("-machinefile", "node1\nnode2\n".to_owned()),
            20..30 => self.say(format!("-H localhost:{slots}")),
            30..34 => self.file("--hostfile", format!("localhost slots={slots}\n")),
            34..42 => self.case.granted_slots = vec![slots],
            42..48 => self.allocation(vec![slots; 2]),
            48..54 => self.allocation(vec![a.max(b), a.max(b), a.min(b)]),
            _ => {}
        }
    }

    fn allocation(&mut self, slots: Vec<u32>) {
        (self.case.cluster_nodes, self.case.granted_slots) = (slots.len(), slots);
    }

    fn object(&mut self) -> &'static str {
        let package = if self.is_series_5 { "package" } else { "socket" };
        self.pick(&[
            package, "socket", "numa", "numa", "l3cache", "l3cache", "l2cache", "core", "hwthread",
        ])
    }

    fn map_by(&mut self) {
        let (object, each) = (self.object(), self.between(1, 4));
        let head = match self.between(0, 9) {
            0 => "slot".to_owned(),
            1 => "node".to_owned(),
            2 => format!("ppr:{}:node", each + 2),
            3..6 => format!("ppr:{each}:{object}"),
            _ => object.to_owned(),
        };
        let pe = format!(
            "{}={}",
            self.pick(&["pe", "PE"]),
            self.pick(&["1", "2", "2", "2", "3", "3", "4"])
        );
        let qualifiers = [(pe.as_str(), 40), ("span", 15), ("oversubscribe", 6), ("hwtcpus", 6)];
        let separator = if self.is_series_5 || self.chance(10) { ":" } else { "," };
        let chosen =
            qualifiers.iter().filter(|(_, odds)| self.chance(*odds)).map(|q| q.0).join(separator);
        let value = format!("{head}:{chosen}");
        self.directive("--map-by", "mapping", value.trim_end_matches(':'));
    }

    fn old_spelling(&mut self) {
        let n = self.between(1, 4);
        let options = [
            format!("-N {}", n + 2),
            format!("-npernode {} --cpus-per-proc 2", n + 1),
            format!("-npersocket {n}"),
            format!("--cpus-per-rank {n}"),
            format!("--ppr {n}:socket"),
            format!("-N {n} --map-by {}", self.object()),
            self.pick(&["-pernode", "-bynode", "--byslot", "--bycore", "--bind-to-core"])
                .to_owned(),
        ];
        let chosen = self.between(0, options.len() as u32 - 1);
        self.say(&options[chosen as usize]);
    }

    fn cpu_list(&mut self) {
        let first = self.between(0, 2);
        let list = match self.chance(70) {
            true => (first..first + self.between(2, 8)).join(","),
            false => format!("{first}-{}", first + 3),
        };
        match (self.chance(50), self.is_series_5) {
            (true, true) => self.say(format!("--map-by pe-list={list}:ordered")),
            (true, false) => self.say(format!("--cpu-list {list} --bind-to cpu-list:ordered")),
            (false, _) => self.say(format!("--cpu-set {list}")),
        }
    }

    fn rankfile(&mut self, ranks: u32) {
        let (is_odd, on_cluster) = (self.chance(40), self.case.on_cluster());
        let lines = (0..ranks).map(|rank| {
            let host = match on_cluster {
                true => self.pick(&["node1", "node2"]),
                false if !self.case.granted_slots.is_empty() => "+n0",
                false if is_odd && self.chance(5) => "+n0",
                false => "localhost",
            };
            let [package, core] = [1, 3].map(|most| self.between(0, most));
            let slots = match self.between(0, 15) {
                _ if !is_odd => (rank % self.cores).to_string(),
                0 => format!("{package}:{core}"),
                1 => format!("{package}:*"),
                2 => format!("{package}:0-1,{core}"),
                3 => format!("0:{core};1:{core}"),
                4 => format!("{rank}-{}", rank + 1),
                5 => format!("{rank},{}", rank + 4),
                6 => format!("S{package}"),
                7 => format!("{package}:{core},1"),
                _ => rank.to_string(),
            };
            format!("rank {rank}={host} slot={slots}\n")
        });
        let text = lines.collect();
        if self.is_series_5 && self.chance(70) {
            self.case.files.push(("ranks".to_owned(), text));
            let qualifier = self.pick(&["", "", "", ":hwtcpus"]);
            self.say(format!("--map-by rankfile:file=ranks{qualifier}"));
        } else {
            self.file("--rankfile", text);
        }
    }

    fn modifiers(&mut self) {
        if self.chance(45) && !self.words.iter().any(|word| word.contains("--bind-to")) {
            let object = self.object();
            let target = self.pick(&["core", "core", "core", "none", object, object]);
            let qualifier = self.pick(&["", "", "", "", ":overload-allowed"]);
            self.directive("--bind-to", "binding", &format!("{target}{qualifier}"));
        }
        if self.chance(25) {
            let value = match self.is_series_5 {
                true => self.pick(&["slot", "node", "fill", "span"]).to_owned(),
                false => {
                    let object = self.object();
                    let head = self.pick(&["slot", "node", object, object]);
                    format!("{head}{}", self.pick(&["", "", ":span", ":fill"]))
                }
            };
            self.directive("--rank-by", "ranking", &value);
        }
        let flags = [
            ("--use-hwthread-cpus", 15),
            ("--oversubscribe", 15),
            ("-x HOME", 10),
            ("--mca pml ob1", 10),
        ];
        for (flag, odds) in flags {
            if self.chance(odds) {
                self.say(flag);
            }
        }
    }

    /// An option, or now and then the MCA parameter for it.
    fn directive(&mut self, option: &str, policy: &str, value: &str) {
        let framework = if policy == "binding" { "hwloc" } else { "rmaps" };
        let (prefix, part) = if self.is_series_5 { ("PRTE", "default") } else { ("OMPI", "base") };
        let parameter = format!("{framework}_{part}_{policy}_policy");
        // Only the options know `socket` in series 5.
        let default =
            if self.is_series_5 { value.replace("socket", "package") } else { value.to_owned() };
        match self.between(0, 19) {
            0 => self.say(format!("--mca {parameter} {default}")),
            1 => self.case.variables.push(format!("{prefix}_MCA_{parameter}={default}")),
            _ => self.say(format!("{option} {value}")),
        }
    }

    fn file(&mut self, option: &str, text: String) {
        let name = option.trim_start_matches('-');
        self.case.files.push((name.to_owned(), text));
        self.say(format!("{option} {name}"));
    }

    fn say(&mut self, words: impl Into<String>) {
        self.words.push(words.into());
    }

    fn between(&mut self, least: u32, most: u32) -> u32 {
        least + self.rng.next_u32() % (most - least + 1)
    }

    fn chance(&mut self, percent: u32) -> bool {
        self.between(1, 100) <= percent
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.between(0, choices.len() as u32 - 1) as usize]
    }
}
