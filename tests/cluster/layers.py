"""Makes one image from another inside the cluster's containerd, in a moment and with no builder."""

import hashlib
import io
import json
import subprocess
import tarfile

_OCI = "application/vnd.oci.image"


def import_archive(path):
    _ctr("images", "import", path)


def derive(parent, name, *, folders=None, env=None):
    """`folders` maps a path in the image, with no leading slash, to what takes its place."""
    row = _ctr("images", "list", f"name=={parent}").splitlines()[1]
    manifest = json.loads(_ctr("content", "get", row.split()[2].decode()))
    config = json.loads(_ctr("content", "get", manifest["config"]["digest"]))
    files = {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}'}

    def blob(kind, content):
        digest = hashlib.sha256(content).hexdigest()
        files[f"blobs/sha256/{digest}"] = content
        return {"mediaType": f"{_OCI}.{kind}", "digest": f"sha256:{digest}", "size": len(content)}

    # The parent's layers are only referred to, since containerd has them.
    layers = manifest["layers"]
    if folders:
        layers.append(blob("layer.v1.tar", _layer(folders)))
        config["rootfs"]["diff_ids"].append(layers[-1]["digest"])
    config.pop("history", None)
    config["config"]["Env"] += [f"{key}={value}" for key, value in (env or {}).items()]
    derived = {
        "schemaVersion": 2,
        "mediaType": f"{_OCI}.manifest.v1+json",
        "config": blob("config.v1+json", json.dumps(config).encode()),
        "layers": layers,
    }
    entry = blob("manifest.v1+json", json.dumps(derived).encode())
    entry["annotations"] = {"io.containerd.image.name": name}
    files["index.json"] = json.dumps({"schemaVersion": 2, "manifests": [entry]}).encode()

    with tarfile.open(fileobj=(archive := io.BytesIO()), mode="w") as tar:
        for path, content in files.items():
            _add(tar, path, content)
    _ctr("images", "import", "-", stdin=archive.getvalue())


def _layer(folders):
    def readable(member):
        member.uid = member.gid = 0
        member.mode |= 0o555 if member.isdir() else 0o444
        return member

    with tarfile.open(fileobj=(layer := io.BytesIO()), mode="w") as tar:
        for inside, outside in folders.items():
            tar.add(outside, inside, filter=readable)
            _add(tar, f"{inside}/.wh..wh..opq", b"")  # Hides what the parent had there.
    return layer.getvalue()


def _add(tar, path, content):
    member = tarfile.TarInfo(path)
    member.size = len(content)
    tar.addfile(member, io.BytesIO(content))


def _ctr(*arguments, stdin=None):
    return subprocess.check_output(["ctr", "--namespace", "k8s.io", *arguments], input=stdin)
