"""One kind of device for all of a job's workers, since each kind rounds in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass

from ringfold.cluster._share import Site


@dataclass(frozen=True)
class DeviceChoice:
    device: str
    simd: str
    # Where `auto` chose, every worker must have this kind of GPU, or else this instruction set.
    gpu: str = ""
    instruction_set: str = ""
    warning: str | None = None

    def simd_on(self, site: Site) -> str:
        """Returns the job's own request, unless that would take another instruction set there."""
        differs = self.instruction_set and self.instruction_set != site.instruction_sets[0]
        return self.instruction_set if differs else self.simd

    def why_unfit(self, site: Site) -> str | None:
        if self.gpu and site.gpu != self.gpu:
            cause = f" ({site.gpu_warning})" if site.gpu_warning else ""
            return f"the job runs on {self.gpu}, which it lacks{cause}; --device cpu suits all"
        if self.instruction_set and self.instruction_set not in site.instruction_sets:
            return (
                f"the job runs with {self.instruction_set}, which it lacks; "
                f"--simd {site.instruction_sets[0]} would suit it"
            )
        return None


def choose_cpu(sites: Sequence[Site], warning: str | None = None) -> DeviceChoice:
    """Takes the best of the instruction sets that the most workers have."""
    best = max(
        sites[0].instruction_sets,
        key=lambda name: sum(name in site.instruction_sets for site in sites),
    )
    return DeviceChoice("cpu", "auto", instruction_set=best, warning=warning)


def choose_device(device: str, simd: str, sites: Sequence[Site]) -> DeviceChoice:
    """Chooses by the job's request, and by the workers that are there when it begins."""
    if device not in ("auto", "cpu") or simd != "auto":
        return DeviceChoice(device, simd)
    kinds = {site.gpu for site in sites}
    if len(kinds) == 1 and (kind := sites[0].gpu):
        return DeviceChoice(sites[0].gpu_kind, simd, kind, warning=sites[0].gpu_warning)
    warnings = [f"on {site.host}, {site.gpu_warning}" for site in sites if site.gpu_warning][:1]
    if len(kinds) > 1:
        found = " and ".join(sorted(kind or "no GPU" for kind in kinds))
        warnings.append(f"the workers have {found}, which round differently, so all use the CPU")
    return choose_cpu(sites, "; ".join(warnings) or None)
