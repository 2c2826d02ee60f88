"""Carries the hooks into the container that an Apptainer command starts.

Variables would not do: an image's own outrank the host's, --cleanenv drops them, and --env replaces
the image's. So a script is mounted among those that set the container's environment, as the last.
"""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path, PurePath

from telemetry.config import Settings
from telemetry.errors import GputapError
from telemetry.inject.environment import LIST_SEPARATORS, hook_variables
from telemetry.inject.tool_list import with_tool
from telemetry.native_hook import library_path

LOAD_HOOKS = Path(__file__).with_name("load-hooks.sh")

_PROGRAMS = ("apptainer", "singularity")
_ACTIONS = ("exec", "run", "shell")
_WRITABLE = re.compile(r"--writable(=true)?|-[Ccefipu]*w[Ccefipu]*")
_IMAGE = re.compile(r"[^-].*\.(sif|simg|img)|\w+://.*")

# Not under /opt or /run, which sites and users mount over.
_LIBRARIES, _SEGMENTS = Path("/.gputap/lib"), "/.gputap/segments"
_SCRIPT = "/.singularity.d/env/99-zz-gputap.sh"

# Once there is a script in that folder, Apptainer leaves this to 99-base.sh, which a plain root
# filesystem lacks.
_FOR_BARE_IMAGE = """\
if [ ! -f /.singularity.d/env/99-base.sh ] && [ -n "${APPTAINER_NAME-}" ]; then
  if [ -f /environment ]; then . /environment; fi
  . /.inject-apptainer-env.sh
fi"""


class ContainerError(GputapError):
    """The container can run, but not under the hooks."""


def starts_container(command: Sequence[str]) -> bool:
    return _action_at(command) is not None


def into_container(
    command: Sequence[str],
    environment: Mapping[str, str],
    settings: Settings,
    directory: Path,
    libraries: Path,
) -> tuple[list[str], dict[str, str]]:
    """The command and environment to use instead. Raises ContainerError."""
    after = (_action_at(command) or 0) + 1
    _check_mountable(command[after:], environment)
    if unfit := next((each for each in (directory, libraries) if set(",:") & set(str(each))), None):
        raise ContainerError(f"Apptainer cannot mount {unfit}, which has a comma or a colon in it")
    script = directory / "container.sh"
    try:
        script.write_text(_script(hook_variables(settings, {}, _LIBRARIES)))
    except OSError as error:
        raise ContainerError(f"cannot write {script} ({error.strerror})") from None
    mounts = f"{libraries}:{_LIBRARIES}:ro,{directory}:{_SEGMENTS},{script}:{_SCRIPT}:ro"
    return [*command[:after], "--bind", mounts, *command[after:]], _without_hooks(environment)


def _action_at(command: Sequence[str]) -> int | None:
    """Only if Apptainer is the program itself: a launcher before it may start it elsewhere."""
    if PurePath(command[0]).name not in _PROGRAMS:
        return None
    at = next((at for at, word in enumerate(command) if at and not word.startswith("-")), 0)
    return at if command[at] in _ACTIONS else None


def _check_mountable(words: Sequence[str], environment: Mapping[str, str]) -> None:
    own = list(_up_to_image(words))
    asked = (environment.get(f"{name.upper()}_WRITABLE", "") for name in _PROGRAMS)
    if any(map(_WRITABLE.fullmatch, own)) or any(each.lower() in ("1", "true") for each in asked):
        raise ContainerError("a --writable container takes no new mounts; try --writable-tmpfs")
    if any(word.startswith("instance://") for word in own):
        raise ContainerError("a running instance takes no new mounts; name its image instead")


def _up_to_image(words: Sequence[str]) -> Iterator[str]:
    """And at most a little further, since we do not know which options take a value."""
    may_be_value = False
    for word in words:
        yield word
        is_option = word.startswith("-")
        if not is_option and (not may_be_value or _IMAGE.fullmatch(word)):
            return
        may_be_value = is_option and "=" not in word


def _script(variables: Mapping[str, str]) -> str:
    ours = {name: value for name, value in variables.items() if name.startswith("GPUTAP_")}
    # Apptainer hides the host's variables from these scripts, and afterwards restores only those
    # that are still unset.
    from_host = [
        f'  : "${{{name}=$(restore_env; printf %s "${{{name}-}}")}}"'
        for name in variables
        if name not in ours
    ]
    ours["GPUTAP_DIR"] = _SEGMENTS
    lines = [
        _FOR_BARE_IMAGE,
        *("if command -v restore_env >/dev/null; then", *from_host, "fi"),
        *(f"export {name}={shlex.quote(value)}" for name, value in ours.items()),
        f"gputap_lib={_LIBRARIES}",
    ]
    return "\n".join([*lines, LOAD_HOOKS.read_text()])


def _without_hooks(environment: Mapping[str, str]) -> dict[str, str]:
    """Those that the node injects lie at paths which the container does not have."""
    cuda, hsa = library_path("cuda").name, library_path("hsa").name
    kept = dict(environment)
    if cuda in kept.get("LD_PRELOAD", ""):
        entries = LIST_SEPARATORS.split(kept["LD_PRELOAD"])
        kept["LD_PRELOAD"] = ":".join(each for each in entries if PurePath(each).name != cuda)
    if hsa in kept.get("HSA_TOOLS_LIB", ""):
        kept["HSA_TOOLS_LIB"] = (
            with_tool(kept["HSA_TOOLS_LIB"], Path(hsa)).removesuffix(hsa).strip()
        )
    return kept
