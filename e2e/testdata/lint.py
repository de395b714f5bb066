"""Prints, as JSON, what cfn-lint finds in each template that is named.

cfn-lint's own launcher does not start from conda-forge's package.
"""
import json
import sys

from cfnlint.api import lint
from cfnlint.config import ManualArgs

# Every rule, in one region. All regions would take ten times as long.
CONFIG = ManualArgs(include_checks=["I"], include_experimental=True, regions=["us-east-1"])


def findings(path):
    with open(path, encoding="utf-8") as template:
        return [f"{m.rule.id} at {'/'.join(map(str, getattr(m, 'path', [])))}" for m in lint(template.read(), config=CONFIG)]


json.dump({path: findings(path) for path in sys.argv[1:]}, sys.stdout)
