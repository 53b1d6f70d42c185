#!/usr/bin/env python3
"""notices.py TARGET: prints the licence of sharpdeck and of all that is linked into it, the C libraries and Rust's own included."""

import json
import subprocess
import sys
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
# Crates that carry a C library's source, and where its notice is.
VENDORED = {"libssh2-sys": "libssh2/COPYING", "openssl-src": "openssl/LICENSE.txt", "libz-sys": "src/zlib/LICENSE", "zstd-sys": "zstd/LICENSE", "liblzma-sys": "xz/COPYING"}


def cargo(*words: str) -> str:
    return subprocess.check_output(["cargo", *words, "--locked"], cwd=PROJECT, text=True)


target = sys.argv[1]
linked = {tuple(line.split()[:2]) for line in cargo("tree", "--edges", "normal", "--prefix", "none", "--target", target).splitlines()}
texts = {"Copyright The Rust Project Contributors. Licensed under MIT OR Apache-2.0.": ["The Rust standard library"]}
for package in json.loads(cargo("metadata", "--format-version", "1", "--filter-platform", target))["packages"]:
    name, folder = package["name"], Path(package["manifest_path"]).parent
    if (name, f"v{package['version']}") not in linked and name not in VENDORED:
        continue
    files = sorted(file for pattern in ("LICEN[SC]E*", "COPYING*", "NOTICE*") for file in folder.glob(pattern) if file.is_file())
    files += [folder / VENDORED[name]] if name in VENDORED else []
    for file in files:
        texts.setdefault(file.read_text(errors="replace").strip(), []).append(f"{name} {package['version']}: {file.relative_to(folder)}")
    if not files:
        texts.setdefault(f"Licensed under {package['license']}.", []).append(f"{name} {package['version']}")

for text, owners in sorted(texts.items(), key=lambda item: not any(owner.startswith("sharpdeck ") for owner in item[1])):
    print("=" * 80, *owners, "", text, "", sep="\n")
