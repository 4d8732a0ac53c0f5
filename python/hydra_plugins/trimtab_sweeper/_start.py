"""A trial's command, as the __main__ of an archive that also holds this plugin and the sweep's plan.

The user's command line is in the plan and not in the trial's command, since parts of it may change between runs.
"""

import json
import os
import sys
import zipfile

from hydra_plugins.trimtab_sweeper._names import JOB_VARIABLE, PLAN_FILE

archive = os.path.abspath(sys.argv[0])
with zipfile.ZipFile(archive) as content:
    plan = json.loads(content.read(PLAN_FILE))
os.environ[JOB_VARIABLE] = archive
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), archive]))
os.chdir(plan["start_folder"])
os.execv(sys.executable, [sys.executable, *plan["words"]])
