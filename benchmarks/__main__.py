"""Run the named benchmarks, or all of them, each in a process of its own, and then update the README."""

import subprocess
import sys
from pathlib import Path

folder = Path(__file__).parent
known = sorted(path.stem for path in folder.glob("*.py") if "\ndef main(" in path.read_text(encoding="utf-8"))
if unknown := [name for name in sys.argv[1:] if name not in known]:
    sys.exit(f"No benchmark is called {', '.join(unknown)}. Choose from: {', '.join(known)}.")
failed = []
for name in [*(name for name in sys.argv[1:] or known if name != "headlines"), "headlines"]:
    print(f"\n## {name}", flush=True)
    if subprocess.run([sys.executable, "-c", f"from benchmarks.{name} import main; main()"]).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
