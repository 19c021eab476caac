"""Fails unless a binary would start on RHEL 8: glibc 2.28, no other library, and no RPATH."""

import re
import subprocess
import sys

GLIBC_PARTS = re.compile(r"lib(c|m|dl|rt|pthread)\.so|ld(-linux|64)")


def main() -> int:
    text = subprocess.check_output(
        ["readelf", "--dynamic", "--version-info", sys.argv[1]], text=True
    )
    libraries = re.findall(r"\(NEEDED\).*\[(.*)\]", text)
    newest = max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", text))
    problems = [f"needs {name}" for name in libraries if not GLIBC_PARTS.match(name)]
    problems += ["has an RPATH"] if re.search(r"\((RPATH|RUNPATH)\)", text) else []
    problems += [f"needs glibc 2.{newest}"] if newest > 28 else []
    print(", ".join(problems) or f"needs only glibc 2.{newest}")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
