"""Fails if source files import one another in a circle, or if a panel, a page or a digest imports the console's App.

A path counts against the file that defines what it names: `mod` lines and `pub use` only pass names on.
"""

import re
import sys
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

Module = tuple[str, ...]
SOURCE = Path(__file__).resolve().parents[1] / "src"
NOT_CODE = re.compile(r'//[^\n]*|r#".*?"#|r"[^"]*"|\'(?:\\.|[^\'\\])\'|"(?:\\.|[^"\\])*"', re.DOTALL)
USE = re.compile(r"(pub(?:\(\w+\))? )?use ([^;]+);")


def module_of(path: Path) -> Module:
    return tuple(part for part in path.relative_to(SOURCE).with_suffix("").parts if part not in ("mod", "lib"))


def code_of(path: Path) -> str:
    """Without comments, strings and the tests at its end."""
    return re.split(r"#\[cfg\(test\)\]\s*(?:pub )?mod \w+ \{", NOT_CODE.sub("", path.read_text()))[0]


def paths_in(tree: str) -> list[Module]:
    """`a::{b, c::d}` gives `a::b` and `a::c::d`."""
    tree = re.sub(r"\s+as\s+\w+|\s+", "", tree)
    while group := re.search(r"([\w:]*)\{([^{}]*)\}", tree):
        expanded = ",".join(group[1] + member for member in group[2].split(",") if member)
        tree = tree[: group.start()] + expanded + tree[group.end() :]
    return [tuple(path.removesuffix("::self").split("::")) for path in tree.split(",")]


CODE = {module_of(path): code_of(path) for path in SOURCE.rglob("*.rs") if not re.search(r"tests|testing", str(path.relative_to(SOURCE)))}
IMPORTS = {module: [(bool(use[1]), path) for use in USE.finditer(code) for path in paths_in(use[2])] for module, code in CODE.items()}


def resolve(module: Module, path: Module) -> Module:
    """The module that defines what `path` names in `module`."""
    if not path:
        return module
    first, rest = path[0], path[1:]
    if first in ("crate", "super"):
        return resolve(module[:-1] if first == "super" else (), rest)
    if (*module, first) in CODE:
        return resolve((*module, first), rest)
    for _, imported in IMPORTS[module]:
        if imported[-1] == first and imported[0] != first:
            return resolve(module, imported + rest)
    return module


def needs(module: Module) -> set[Module]:
    body = USE.sub("", CODE[module])
    named = [tuple(path.split("::")) for path in re.findall(r"\b\w+(?:::\w+)+", body)]
    imported = [path for is_public, path in IMPORTS[module] if not is_public or re.search(rf"\b{re.escape(path[-1])}\b", body)]
    # A module that is imported whole counts by the paths that go through it.
    items = [path for path in imported if resolve(module, path)[-1:] != path[-1:]]
    return {resolve(module, path) for path in named + items} - {module}


def name(module: Module) -> str:
    return "::".join(module)


GRAPH = {module: needs(module) for module in CODE}
READERS = [("console", part) for part in ("panels", "pages", "digest", "panes")]
faults = [f"{name(module)} imports App" for module in GRAPH if module[:2] in READERS and ("console", "app") in GRAPH[module]]
while True:
    try:
        TopologicalSorter(GRAPH).prepare()
        break
    except CycleError as error:
        circle = error.args[1]
        faults.append("a circle: " + " <- ".join(map(name, circle)))
        GRAPH[circle[1]].discard(circle[0])
sys.exit("\n".join(faults) or 0)
