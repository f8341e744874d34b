"""Write a site as a Nextflow config. Users keep these files, so conf/ must go on reading what any release wrote."""

from typing import Any

from pygpu.sites.settings import Limits, Site

_PARAMETERS = "container", "cpu_queue", "gpu_queue", "gpu_type", "account", "qos"
_PRIVATE = "description", "source", "gpu_request", "account_required", "options", "gpu_options", "before_script"
_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r"})


def _literal(value: Any) -> str:
    if isinstance(value, str):
        return f"'{value.translate(_ESCAPES)}'"
    if isinstance(value, tuple):
        return f"[{', '.join(map(_literal, value))}]"
    return str(value).lower()


def _quantity(amount: int, **units: int) -> str:
    unit = next(unit for unit, size in units.items() if amount % size == 0)
    return f"{amount // units[unit]}.{unit}"


def _limits(limits: Limits) -> str:
    values = {
        "cpus": limits.cpus,
        "memory": limits.memory and _quantity(limits.memory, TB=1024**2, GB=1024, MB=1),
        "time": limits.time and _quantity(limits.time, d=86400, h=3600, min=60, s=1),
    }
    return f"[{', '.join(f'{name}: {value}' for name, value in values.items() if value) or ':'}]"


def format_config(site: Site) -> str:
    def given(names: tuple[str, ...]) -> dict[str, str]:
        return {name: _literal(getattr(site, name)) for name in names if getattr(site, name)}

    private = given(_PRIVATE) | {"cpu_limits": _limits(site.cpu_limits), "gpu_limits": _limits(site.gpu_limits)}
    settings = {
        f"{site.engine}.enabled": site.engine != "none",
        "executor.queueSize": site.queue_size,
        "executor.submitRateLimit": site.submit_rate,
        "executor.pollInterval": site.poll_interval and f"{site.poll_interval} sec",
    }
    lines = [
        "// A profile of the pygpu pipeline for one SLURM cluster, written by `pygpu site`.",
        'includeConfig "${projectDir}/conf/slurm.config"',
        "",
        *(f"params.{name} = {value}" for name, value in given(_PARAMETERS).items()),
        "params.site = [",
        *(f"    {name}: {value}," for name, value in private.items()),
        "]",
        "",
        *(f"{name} = {_literal(value)}" for name, value in settings.items() if value),
    ]
    return "\n".join(lines).rstrip() + "\n"
