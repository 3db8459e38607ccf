"""For tests that use the packages of package.json."""

import os
import subprocess

from support import ROOT

NODE_MODULES = ROOT / "node_modules"


def need_node_modules(case):
    """Installs them if they are missing. A script below ROOT can then import them by name."""
    if os.environ.get("RINGTAIL_SANITIZE"):
        case.skip_because("readers in JavaScript are slow, and run without the sanitizers only")
    case.need_program("node", "nodejs")
    case.need_program("npm", "npm")
    result = subprocess.run([ROOT / "scripts" / "node-modules.sh"], text=True, capture_output=True)
    if result.returncode != 0 and os.environ.get("CI"):
        case.fail(result.stderr)
    if result.returncode != 0:
        case.skip_because("scripts/node-modules.sh could not install the packages of package.json")
