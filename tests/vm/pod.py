"""What a kubelet and a runtime would make of packaging/daemonset.yaml: a bundle for crun."""

import json
import re
import subprocess

import yaml

from harness.programs import BUILD, ROOT

IMAGE = BUILD / "profile-image.tar"
NODE_NAME = "node-1"
POD = next(document for document in yaml.safe_load_all((ROOT / "packaging/daemonset.yaml").open())
           if document["kind"] == "DaemonSet")["spec"]["template"]["spec"]
[CONTAINER] = POD["containers"]
CAPABILITIES = CONTAINER["securityContext"]["capabilities"]["add"]
CPU_PERIOD = 100_000
# containerd's defaults.
MASKED = ["/proc/acpi", "/proc/kcore", "/proc/keys", "/proc/latency_stats", "/proc/timer_list",
          "/proc/sched_debug", "/proc/scsi", "/sys/firmware"]
READ_ONLY = ["/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"]


def unpack_image(folder):
    """Through Docker's manifest, as podman loads it. Gives the root and the config."""
    subprocess.run(["skopeo", "--insecure-policy", "copy", "--quiet", f"docker-archive:{IMAGE}",
                    f"oci:{folder}/layout:image"], check=True)
    subprocess.run(["umoci", "unpack", "--image", f"{folder}/layout:image", folder / "bundle"],
                   check=True)
    return folder / "bundle/rootfs", json.loads((folder / "bundle/config.json").read_text())


def mount(destination, kind, *options, source=None):
    return {"destination": destination, "type": kind, "source": source or kind,
            "options": list(options)}


def bundle(root, arguments, cgroup, *, env=(), uid=0, capabilities=(), shared=(), mounts=(),
           read_only=True, resources=None):
    """The text of a config.json, with a new namespace of each kind that is not `shared`."""
    granted = [f"CAP_{name}" for name in capabilities]
    return json.dumps({
        "ociVersion": "1.0.2",
        "root": {"path": root, "readonly": read_only},
        "process": {
            "args": arguments, "env": list(env), "cwd": "/", "user": {"uid": uid, "gid": uid},
            "noNewPrivileges": True,
            "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), granted),
            "rlimits": [{"type": "RLIMIT_MEMLOCK", "soft": 8 << 20, "hard": 8 << 20}],
        },
        "mounts": [mount("/proc", "proc"), mount("/dev", "tmpfs"), mount("/sys", "sysfs", "ro"),
                   mount("/sys/fs/cgroup", "cgroup", "ro"), *mounts],
        "linux": {
            "cgroupsPath": cgroup, "resources": resources or {},
            "namespaces": [{"type": kind} for kind in ("mount", "pid", "ipc", "uts", "cgroup")
                           if kind not in shared],
            "maskedPaths": MASKED, "readonlyPaths": READ_ONLY,
        },
    })


def mebibytes(quantity):
    return int(quantity.removesuffix("Mi")) << 20


def volume_mounts():
    """An emptyDir is a folder of /volumes."""
    volumes = {volume["name"]: volume for volume in POD["volumes"]}
    return [mount(each["mountPath"], "bind", "rbind", "ro" if each.get("readOnly") else "rw",
                  source=volumes[each["name"]].get("hostPath", {}).get("path")
                  or f"/volumes/{each['name']}") for each in CONTAINER["volumeMounts"]]


def profiler_bundle(image_config, cgroup, arguments=None, without=None, env=()):
    """With the manifest's `arguments` unless others are given, and `without` one capability."""
    def expand(word):
        return re.sub(r"\$\((\w+)\)", lambda name: variables[name[1]], word)

    security, limits = CONTAINER["securityContext"], CONTAINER["resources"]["limits"]
    variables = {each["name"]: each.get("value", NODE_NAME) for each in CONTAINER["env"]}
    assert security["capabilities"]["drop"] == ["ALL"] and not security["allowPrivilegeEscalation"]
    assert not security.get("privileged") and not POD.get("hostNetwork")
    return bundle(
        "/image",
        [*image_config["process"]["args"], *map(expand, arguments or CONTAINER["args"])],
        cgroup,
        env=[*image_config["process"]["env"], *map("=".join, variables.items()),
             "KUBERNETES_SERVICE_HOST=10.96.0.1", *env],
        uid=security["runAsUser"],
        capabilities=[name for name in CAPABILITIES if name != without],
        shared=["pid"] if POD.get("hostPID") else [],
        mounts=[*volume_mounts(), mount("/etc/hosts", "bind", "bind", source="/volumes/hosts")],
        read_only=security["readOnlyRootFilesystem"],
        resources={
            "memory": {"limit": mebibytes(limits["memory"])},
            "cpu": {"period": CPU_PERIOD,
                    "quota": int(limits["cpu"].removesuffix("m")) * CPU_PERIOD // 1000},
        })
