"""Renders ParallelCluster 2's fleet substack from standard input, for two queues."""
import hashlib
import sys

import jinja2


def queue(name):
    resource = {
        "instance_type": "c5.xlarge", "network_interfaces": 1, "vcpus": 4,
        "enable_efa": False, "disable_hyperthreading": False, "disable_hyperthreading_via_cpu_options": False,
    }
    return {"compute_type": name, "placement_group": None, "compute_resource_settings": {"default": resource}}


environment = jinja2.Environment()
environment.filters["sha1"] = lambda text: hashlib.sha1(text.encode()).hexdigest()
cluster = {
    "queue_settings": {name: queue(name) for name in ("ondemand", "spot")},
    "scaling": {"scaledown_idletime": 10},
    "disable_cluster_dns": False,
}
print(environment.from_string(sys.stdin.read()).render(config={"cluster": cluster}, config_version="1", tags=[]))
