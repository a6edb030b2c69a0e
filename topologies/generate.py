#!/usr/bin/env python3
"""Draws the built-in machines as hwloc 2 XML, from their published shapes.

docs/topologies.md gives the sources, and says what is assumed.
"""

import argparse
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

NOTE = '<info name="Note" value="A model drawn by generate.py, not a capture"/>'


@dataclass(frozen=True)
class Device:
    """A PCI function, local to one run of cores."""

    cores: range
    address: str
    pci_type: str
    os_devices: str


@dataclass(frozen=True)
class Node:
    """A symmetric node. Cores count from 0 across the packages."""

    model_of: str
    summary: str
    packages: int
    cores_per_package: int
    cores_per_l3: int
    threads: int
    numa_per_package: int = 1
    cores_per_l2: int = 1
    # POWER numbers the threads of a core in a row, and its packages 0 and 8.
    adjacent_threads: bool = False
    index_step: int = 1
    gib_per_numa: int = 0
    hbm_gib_per_numa: int = 0
    reserved_cores: tuple[int, ...] = ()
    devices: tuple[Device, ...] = ()

    @property
    def cores(self) -> range:
        return range(self.packages * self.cores_per_package)

    @property
    def cores_per_numa(self) -> int:
        return self.cores_per_package // self.numa_per_package

    def cpus(self, cores: Iterable[int]) -> list[int]:
        threads = range(self.threads)
        if self.adjacent_threads:
            return [core * self.threads + t for core in cores for t in threads]
        return [core + len(self.cores) * t for core in cores for t in threads]

    def memory_near(self, core: int) -> list[int]:
        """OS indexes of the local NUMA nodes: DRAM, then HBM if there is any."""
        dram = core // self.cores_per_numa * self.index_step
        hbm = dram + self.packages * self.numa_per_package
        return [dram, hbm] if self.hbm_gib_per_numa else [dram]


def os_device(name: str, osdev_type: int, inside: str = "") -> str:
    return element("OSDev", f'name="{name}" osdev_type="{osdev_type}"', inside)


def nvidia(index: int, cores: range, address: str, device_id: str) -> Device:
    names = os_device(f"cuda{index}", 5) + os_device(f"nvml{index}", 1)
    return Device(cores, address, f"0302 [10de:{device_id}]", names)


def amd(index: int, cores: range, address: str, device_id: str) -> Device:
    names = os_device(f"rsmi{index}", 1)
    return Device(cores, address, f"0380 [1002:{device_id}]", names)


def intel_max(index: int, cores: range, address: str) -> Device:
    tiles = "".join(os_device(f"ze{index}.{tile}", 5) for tile in range(2))
    return Device(cores, address, "0380 [8086:0bd6]", os_device(f"ze{index}", 5, tiles))


def slingshot(index: int, cores: range, address: str) -> Device:
    return Device(cores, address, "0200 [17db:0501]", os_device(f"hsn{index}", 2))


def infiniband(index: int, cores: range, address: str) -> Device:
    names = os_device(f"hsi{index}", 2) + os_device(f"mlx5_{index}", 3)
    return Device(cores, address, "0207 [15b3:1019]", names)


def nth(position: int, size: int) -> range:
    """The cores of one of several equal domains."""
    return range(position * size, (position + 1) * size)


def pci(domain: int, bus: int, function: int = 0) -> str:
    return f"{domain:04x}:{bus:02x}:00.{function}"


def machines() -> dict[str, Node]:
    gpu_l3 = (6, 7, 2, 3, 0, 1, 4, 5)
    gpu_bus = (0xC1, 0xC6, 0xC9, 0xCE, 0xD1, 0xD6, 0xD9, 0xDE)
    frontier = Node(
        "an OLCF Frontier node",
        "OLCF Frontier: 64-core AMD EPYC (56 usable), 8 MI250X dies",
        packages=1,
        cores_per_package=64,
        cores_per_l3=8,
        threads=2,
        numa_per_package=4,
        gib_per_numa=128,
        reserved_cores=tuple(range(0, 64, 8)),
        devices=(
            *(amd(g, nth(gpu_l3[g], 8), pci(0, gpu_bus[g]), "7408") for g in range(8)),
            *(
                slingshot(g // 2, nth(gpu_l3[g], 8), pci(0, gpu_bus[g] - 1))
                for g in (1, 3, 5, 7)
            ),
        ),
    )
    genoa = Node(
        "a node with two 24-core AMD EPYC Genoa processors",
        "2 x 24-core AMD EPYC Genoa, 8 cores per L3, no SMT",
        packages=2,
        cores_per_package=24,
        cores_per_l3=8,
        threads=1,
    )
    perlmutter = Node(
        "a NERSC Perlmutter CPU node",
        "NERSC Perlmutter: 2 x 64-core AMD EPYC 7763",
        packages=2,
        cores_per_package=64,
        cores_per_l3=8,
        threads=2,
        numa_per_package=4,
        gib_per_numa=64,
    )
    a100_bus = (0x03, 0x41, 0x82, 0xC1)
    lassen = Node(
        "an LLNL Lassen node",
        "LLNL Lassen: 2 x 22-core IBM POWER9 (40 usable), 4 NVIDIA V100",
        packages=2,
        cores_per_package=22,
        cores_per_l3=2,
        cores_per_l2=2,
        threads=4,
        adjacent_threads=True,
        index_step=8,
        gib_per_numa=128,
        reserved_cores=(0, 1, 22, 23),
        devices=(
            nvidia(0, nth(0, 22), pci(0x04, 4), "1db1"),
            nvidia(1, nth(0, 22), pci(0x04, 5), "1db1"),
            nvidia(2, nth(1, 22), pci(0x35, 3), "1db1"),
            nvidia(3, nth(1, 22), pci(0x35, 4), "1db1"),
            *(infiniband(n, nth(0, 22), pci(0x03, 1, n)) for n in (0, 1)),
            *(infiniband(n, nth(1, 22), pci(0x33, 1, n - 2)) for n in (2, 3)),
        ),
    )
    return {
        "genoa-2x24": genoa,
        "genoa-2x96": replace(
            genoa,
            model_of="a node with two 96-core AMD EPYC Genoa processors",
            summary="2 x 96-core AMD EPYC Genoa, 8 cores per L3, no SMT",
            cores_per_package=96,
        ),
        "archer2": replace(
            perlmutter,
            model_of="a standard ARCHER2 node",
            summary="ARCHER2: 2 x 64-core AMD EPYC 7742, 4 cores per L3",
            cores_per_l3=4,
            gib_per_numa=32,
        ),
        "perlmutter-cpu": perlmutter,
        "perlmutter-gpu": replace(
            perlmutter,
            model_of="a NERSC Perlmutter GPU node",
            summary="NERSC Perlmutter: 64-core AMD EPYC 7763, 4 NVIDIA A100",
            packages=1,
            devices=tuple(
                device
                for g, bus in enumerate(a100_bus)
                for device in (
                    nvidia(g, nth(3 - g, 16), pci(0, bus), "20b0"),
                    slingshot(g, nth(3 - g, 16), pci(0, bus + 1)),
                )
            ),
        ),
        "frontier": frontier,
        "frontier-64": replace(
            frontier,
            summary="An OLCF Frontier node under --core-spec=0, with all 64 cores",
            reserved_cores=(),
        ),
        "lumi-g": replace(
            frontier,
            model_of="a LUMI-G node",
            summary="LUMI-G: 64-core AMD EPYC (56 usable), 8 MI250X dies",
        ),
        "lumi-c": replace(
            perlmutter,
            model_of="a LUMI-C node",
            summary="LUMI-C: 2 x 64-core AMD EPYC 7763",
            gib_per_numa=32,
        ),
        "archer2-gpu": Node(
            "an ARCHER2 GPU node",
            "ARCHER2: 32-core AMD EPYC 7543P, 4 AMD MI210",
            packages=1,
            cores_per_package=32,
            cores_per_l3=4,
            threads=2,
            numa_per_package=4,
            gib_per_numa=128,
            devices=tuple(
                amd(g, nth(g, 8), pci(0, bus), "740f") for g, bus in enumerate(a100_bus)
            ),
        ),
        "aurora": Node(
            "an ALCF Aurora node",
            "ALCF Aurora: 2 x 52-core Intel Xeon Max (102 usable), 6 GPUs of 2 tiles",
            packages=2,
            cores_per_package=52,
            cores_per_l3=52,
            threads=2,
            gib_per_numa=512,
            hbm_gib_per_numa=64,
            reserved_cores=(0, 52),
            devices=(
                *(
                    intel_max(3 * package + g, nth(package, 52), pci(package, bus))
                    for package in range(2)
                    for g, bus in enumerate((0x18, 0x42, 0x6C))
                ),
                *(
                    slingshot(n, nth(n // 4, 52), pci(n // 4, 0x90 + n % 4))
                    for n in range(8)
                ),
            ),
        ),
        "polaris": Node(
            "an ALCF Polaris node",
            "ALCF Polaris: 32-core AMD EPYC 7543P, 4 NVIDIA A100",
            packages=1,
            cores_per_package=32,
            cores_per_l3=4,
            threads=2,
            numa_per_package=4,
            gib_per_numa=128,
            devices=(
                *(
                    nvidia(g, nth(3 - g, 8), pci(0, bus), "20b0")
                    for g, bus in enumerate(a100_bus)
                ),
                slingshot(0, nth(0, 8), pci(0, 0xC2)),
                slingshot(1, nth(2, 8), pci(0, 0x42)),
            ),
        ),
        "alps": Node(
            "a CSCS Alps GH200 node",
            "CSCS Alps: 4 NVIDIA GH200, each with 72 cores and a GPU",
            packages=4,
            cores_per_package=72,
            cores_per_l3=72,
            threads=1,
            devices=(
                *(nvidia(g, nth(g, 72), pci(16 * g + 9, 1), "2342") for g in range(4)),
                *(slingshot(n, nth(n, 72), pci(16 * n, 1)) for n in range(4)),
            ),
        ),
        "lassen": lassen,
        "lassen-44": replace(
            lassen,
            summary="An LLNL Lassen node under -core_isolation 0, with all 44 cores",
            reserved_cores=(),
        ),
    }


def element(object_type: str, attributes: str, inside: str = "") -> str:
    start = f'<object type="{object_type}" {attributes}'
    return f"{start}>{inside}</object>" if inside else f"{start}/>"


def lines(children: Iterable[str]) -> str:
    return "".join(f"\n{child}" for child in children) + "\n"


def bitmap(indexes: Iterable[int]) -> str:
    """32-bit words, most significant first. Zero words in the middle stay empty."""
    bits = sum(1 << index for index in set(indexes))
    shifts = reversed(range(0, bits.bit_length(), 32))
    words = [(bits >> shift) & 0xFFFFFFFF for shift in shifts]
    return ",".join([*(hex(w) if w else "" for w in words[:-1]), hex(words[-1])])


def sets(cpus: Iterable[int], numa: Iterable[int]) -> str:
    cpuset, nodeset = bitmap(cpus), bitmap(numa)
    return (
        f'cpuset="{cpuset}" complete_cpuset="{cpuset}" '
        f'nodeset="{nodeset}" complete_nodeset="{nodeset}"'
    )


def split(cores: range, size: int) -> Iterator[range]:
    return (cores[first : first + size] for first in range(0, len(cores), size))


class Drawing:
    """The XML of one node, with a line for each L2."""

    def __init__(self, node: Node) -> None:
        self.node = node

    def document(self) -> str:
        node = self.node
        usable = node.cpus(c for c in node.cores if c not in node.reserved_cores)
        allowed = (
            f'allowed_cpuset="{bitmap(usable)}" '
            f'allowed_nodeset="{bitmap(self.numa_of(node.cores))}"'
        )
        label = f'<info name="RankplanModelOf" value="{node.model_of}"/>'
        summary = f'<info name="RankplanSummary" value="{node.summary}"/>'
        packages = map(self.package, split(node.cores, node.cores_per_package))
        attributes = f'os_index="0" {self.sets(node.cores)} {allowed}'
        # The labels are not comments, because hwloc's own parser rejects those.
        inside = lines([label, summary, NOTE, *packages])
        return (
            '<?xml version="1.0" encoding="UTF-8"?>\n'
            '<!DOCTYPE topology SYSTEM "hwloc2.dtd">\n'
            '<topology version="2.0">\n'
            f"{element('Machine', attributes, inside)}\n"
            "</topology>\n"
        )

    def package(self, cores: range) -> str:
        node = self.node
        if node.numa_per_package == 1:
            inside = self.numa_domain(cores)
        else:
            inside = lines(
                element("Group", self.sets(group), self.numa_domain(group))
                for group in split(cores, node.cores_per_numa)
            )
        index = cores.start // node.cores_per_package * node.index_step
        return element("Package", f'os_index="{index}" {self.sets(cores)}', inside)

    def numa_domain(self, cores: range) -> str:
        l3s = map(self.l3, split(cores, self.node.cores_per_l3))
        return lines([*self.memory(cores), *l3s, *self.devices(cores)])

    def memory(self, cores: range) -> Iterator[str]:
        node = self.node
        kinds = ((node.gib_per_numa, ""), (node.hbm_gib_per_numa, ' subtype="HBM"'))
        for index, (gib, subtype) in zip(node.memory_near(cores.start), kinds):
            size = f' local_memory="{gib << 30}"' if gib else ""
            place = sets(node.cpus(cores), [index])
            yield element("NUMANode", f'os_index="{index}" {place}{size}{subtype}')

    def l3(self, cores: range) -> str:
        l2s = map(self.l2, split(cores, self.node.cores_per_l2))
        # Where an L3 spans its NUMA domain, the devices hang from the domain.
        devices = self.devices(cores) if len(cores) < self.node.cores_per_numa else ()
        return self.cache(3, cores, lines([*l2s, *devices]))

    def l2(self, cores: range) -> str:
        l1s = (self.cache(1, core, self.core(core)) for core in split(cores, 1))
        return self.cache(2, cores, "".join(l1s))

    def core(self, core: range) -> str:
        numa = self.numa_of(core)
        pus = "".join(
            element("PU", f'os_index="{cpu}" {sets([cpu], numa)}')
            for cpu in self.node.cpus(core)
        )
        return element("Core", f'os_index="{core.start}" {self.sets(core)}', pus)

    def cache(self, depth: int, cores: range, inside: str) -> str:
        holds_data = ' cache_type="1"' if depth == 1 else ""
        attributes = f'{self.sets(cores)} depth="{depth}"{holds_data}'
        return element(f"L{depth}Cache", attributes, inside)

    def devices(self, cores: range) -> Iterator[str]:
        """A host bridge for each bus that is local to exactly these cores."""
        local = [device for device in self.node.devices if device.cores == cores]
        local.sort(key=lambda device: device.address)
        for (domain, bus), group in groupby(local, lambda d: d.address.split(":")[:2]):
            bridge = f'bridge_type="0-1" depth="0" bridge_pci="{domain}:[{bus}-{bus}]"'
            functions = (
                element(
                    "PCIDev",
                    f'pci_busid="{d.address}" pci_type="{d.pci_type} [0000:0000] 00"',
                    d.os_devices,
                )
                for d in group
            )
            yield element("Bridge", bridge, "".join(functions))

    def numa_of(self, cores: range) -> set[int]:
        return {index for core in cores for index in self.node.memory_near(core)}

    def sets(self, cores: range) -> str:
        return sets(self.node.cpus(cores), self.numa_of(cores))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--check", action="store_true", help="write nothing; fail if a file is stale"
    )
    check_only = parser.parse_args().check
    status = 0
    for name, node in machines().items():
        path = Path(__file__).with_name(f"{name}.xml")
        xml = Drawing(node).document().encode()
        if not check_only:
            path.write_bytes(xml)
        elif not path.exists() or path.read_bytes() != xml:
            print(f"{path} is stale; run {sys.argv[0]}", file=sys.stderr)
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
