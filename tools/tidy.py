"""tidy.py BUILD JOBS: runs clang-tidy over every source that the build compiles."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def is_tidy(build: Path, source: Path) -> bool:
    command = ["clang-tidy", "--quiet", "-p", str(build), str(source)]
    command.append("--extra-arg=-Wno-everything")  # the compiler's warnings are the build's affair
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        print(done.stdout or done.stderr, flush=True)
    return done.returncode == 0


def main(build: Path, jobs: int) -> int:
    commands = json.loads((build / "compile_commands.json").read_text())
    sources = {Path(command["file"]) for command in commands}
    ours = sorted(source for source in sources if not source.is_relative_to(build))
    with ThreadPoolExecutor(jobs) as pool:
        verdicts = list(pool.map(lambda source: is_tidy(build, source), ours))
    print(f"clang-tidy: {sum(verdicts)} of {len(verdicts)} files are clean")
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve(), int(sys.argv[2])))
