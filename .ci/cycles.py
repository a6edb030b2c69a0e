#!/usr/bin/env python3
"""Lists groups of Rust files that import each other in a circle, and fails on any.

A file imports another when it names an item that the other defines, in a `use` or in
its code. Re-exports and globs are followed to the definition. `mod x;`, a `pub use`
whose name the file does not itself use, and test code import nothing.
"""

import argparse
import re
import subprocess
import sys
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

Tokens = deque[str]
RustPath = tuple[str, ...]
# For each file, the files that it imports, and the items that it takes from each.
Graph = dict[Path, dict[Path, set[str]]]

TOKEN = re.compile(
    r"""
      //[^\n]* | /\*.*?\*/
    | [bc]?r(?P<hashes>\#*)".*?"(?P=hashes) | [bc]?"(?:\\.|[^"\\])*"
    | b?'(?:\\.[^']*|[^'\\])' | '\w+
    | (?P<code> \#\[cfg\(test\)\] | \w+ | :: | \.\. | \S )
    """,
    re.VERBOSE | re.DOTALL,
)
DEFINING = {"const", "enum", "fn", "static", "struct", "trait", "type", "union"}
OPENING, CLOSING = set("([{"), set(")]}")


@dataclass(eq=False)
class Module:
    file: Path
    folder: Path
    parent: "Module | None" = None
    children: dict[str, "Module"] = field(default_factory=dict)
    defined: set[str] = field(default_factory=set)
    aliases: dict[str, list[RustPath]] = field(
        default_factory=lambda: defaultdict(list)
    )
    globs: list[RustPath] = field(default_factory=list)
    mentions: set[RustPath] = field(default_factory=set)

    def root(self) -> "Module":
        return self.parent.root() if self.parent else self

    def tree(self) -> Iterator["Module"]:
        yield self
        for child in self.children.values():
            yield from child.tree()


@dataclass(frozen=True)
class Item:
    file: Path
    name: str


def load(file: Path, folder: Path, parent: Module | None = None) -> Module:
    """The module in `file`, whose children are in `folder`."""
    module = Module(file, folder, parent)
    text = file.read_text(encoding="utf-8")
    read_items(module, deque(m["code"] for m in TOKEN.finditer(text) if m["code"]))
    return module


def peek(tokens: Tokens, ahead: int = 0) -> str:
    return tokens[ahead] if ahead < len(tokens) else ""


def read_items(module: Module, tokens: Tokens) -> None:
    """Reads to the end of the module: its closing brace, or the end of the file."""
    # For each open bracket, whether it holds the variants of an enum.
    brackets: list[bool] = []
    previous, in_enum_header = "", False
    while tokens:
        token = tokens.popleft()
        if token == "#[cfg(test)]":
            skip_item(tokens)
            continue
        if token in OPENING:
            brackets.append(in_enum_header and token == "{")
            in_enum_header &= token != "{"
        elif token in CLOSING:
            if not brackets:
                return
            brackets.pop()
        elif token == "pub" and peek(tokens) == "(":
            while tokens and tokens.popleft() != ")":
                pass
        elif token == "use" and peek(tokens) != "<":
            read_use(module, tokens, (), imports=previous != "pub")
        elif token == "mod" and peek(tokens, 1) in (";", "{"):
            read_child(module, tokens)
        elif token in DEFINING and peek(tokens).isidentifier() and previous != "*":
            if peek(tokens) not in ("fn", "unsafe", "extern"):
                name = tokens.popleft()
                if not brackets:
                    module.defined.add(name)
            in_enum_header = token == "enum"
        elif (
            token.isidentifier()
            and previous not in (".", "::")
            and brackets[-1:] != [True]
        ):
            read_mention(module, token, tokens)
        previous = token


def skip_item(tokens: Tokens) -> None:
    depth = 0
    while tokens and not (depth == 0 and tokens[0] in CLOSING):
        token = tokens.popleft()
        depth += (token in OPENING) - (token in CLOSING)
        if depth == 0 and token in (";", "}"):
            return


def read_use(module: Module, tokens: Tokens, path: RustPath, imports: bool) -> None:
    while peek(tokens) == "::" or (
        peek(tokens).isidentifier() and peek(tokens) != "as"
    ):
        if (token := tokens.popleft()) != "::" and not (token == "self" and path):
            path += (token,)
    if peek(tokens) == "{":
        while tokens and tokens.popleft() != "}":
            if peek(tokens) != "}":
                read_use(module, tokens, path, imports)
    elif peek(tokens) == "*":
        tokens.popleft()
        module.globs.append(path)
    elif path:
        name = path[-1]
        if peek(tokens) == "as":
            tokens.popleft()
            name = tokens.popleft()
        module.aliases[name].append(path)
        if imports:
            module.mentions.add(path)


def read_child(module: Module, tokens: Tokens) -> None:
    name = tokens.popleft()
    folder = module.folder / name
    if tokens.popleft() == "{":
        module.children[name] = Module(module.file, folder, module)
        read_items(module.children[name], tokens)
        return
    for file in (folder.with_suffix(".rs"), folder / "mod.rs"):
        if file.is_file():
            module.children[name] = load(file, folder, module)


def read_mention(module: Module, first: str, tokens: Tokens) -> None:
    path = [first]
    while peek(tokens) == "::" and peek(tokens, 1).isidentifier():
        tokens.popleft()
        path.append(tokens.popleft())
    # A lone lower-case name that is not called is taken for a variable.
    if len(path) > 1 or first[0].isupper() or peek(tokens) in ("(", "!", "::"):
        module.mentions.add(tuple(path))


# The look-ups under way, since globs may lead back to where they began.
Trail = frozenset[tuple[Module, str]]


def look_up(module: Module, name: str, trail: Trail) -> list[Module | Item]:
    """What `name` means in `module`. A child and a function may share a name."""
    if name in ("self", "super", "crate"):
        parent = module.parent or module
        return [{"self": module, "super": parent, "crate": module.root()}[name]]
    found: list[Module | Item] = []
    if name in module.children:
        found.append(module.children[name])
    if name in module.defined:
        found.append(Item(module.file, name))
    if (module, name) in trail:
        return found
    trail |= {(module, name)}
    for path in module.aliases.get(name, []):
        found += resolve(module, path, trail)
    if found or name in module.aliases:
        return found
    for path in module.globs:
        for source in resolve(module, path, trail):
            if isinstance(source, Module):
                found += look_up(source, name, trail)
    return found


def resolve(
    module: Module, path: RustPath, trail: Trail = frozenset()
) -> list[Module | Item]:
    """What `path` means in `module`: nothing if it leads out of the crate."""
    found = look_up(module, path[0], trail)
    for name in path[1:]:
        inner = next((each for each in found if isinstance(each, Module)), None)
        if inner is None:
            # The rest of the path names a method or a variant. After a function's
            # name, it leads into another crate that is called the same.
            return [
                each
                for each in found
                if isinstance(each, Item) and each.name[0].isupper()
            ]
        found = look_up(inner, name, trail)
        if not (found or name in inner.aliases or inner.globs):
            # Only a macro can have defined it.
            found = [Item(inner.file, name)]
    return found


def crate_roots(folder: Path) -> Iterator[Path]:
    if (folder / "Cargo.toml").is_file():
        for pattern in ("lib.rs", "main.rs", "bin/*.rs", "bin/*/main.rs"):
            yield from (folder / "src").glob(pattern)
    for inner in folder.iterdir():
        if (
            inner.is_dir()
            and inner.name not in ("target", "tests")
            and inner.name[0] != "."
        ):
            yield from crate_roots(inner)


def import_graph(roots: list[Path]) -> Graph:
    graph: Graph = defaultdict(lambda: defaultdict(set))
    for root in roots:
        for module in load(root, root.parent).tree():
            for path in module.mentions:
                for item in resolve(module, path):
                    if isinstance(item, Item) and item.file != module.file:
                        graph[module.file][item.file].add(item.name)
    return graph


def reachable(graph: Graph, start: Path) -> set[Path]:
    seen: set[Path] = set()
    pending = [start]
    while pending:
        new = graph.get(pending.pop(), {}).keys() - seen
        seen |= new
        pending += new
    return seen


def circles(graph: Graph) -> list[tuple[Path, ...]]:
    reach = {file: reachable(graph, file) for file in graph}
    groups = {
        tuple(sorted(other for other in reach[file] if file in reach.get(other, ())))
        for file in graph
    }
    return sorted(group for group in groups if group)


def checkout() -> Path:
    command = ["git", "rev-parse", "--show-toplevel"]
    return Path(
        subprocess.run(command, capture_output=True, text=True).stdout.strip() or "."
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", nargs="?", type=Path, help="default: the current checkout"
    )
    folder: Path = (parser.parse_args().folder or checkout()).resolve()
    roots = list(crate_roots(folder)) if folder.is_dir() else []
    if not roots:
        parser.error(f"{folder} holds no Rust crate")
    graph = import_graph(roots)
    groups = circles(graph)
    for group in groups:
        print(f"{len(group)} files import each other in a circle:")
        for file in group:
            for other in sorted(graph[file].keys() & group):
                items = ", ".join(sorted(graph[file][other]))
                print(
                    f"  {file.relative_to(folder)} -> {other.relative_to(folder)}: {items}"
                )
    print(f"circles of imports: {len(groups)}")
    return 1 if groups else 0


if __name__ == "__main__":
    sys.exit(main())
