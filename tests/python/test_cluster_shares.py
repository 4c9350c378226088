"""How the cores and the GPUs are divided."""

from dataclasses import replace

import pytest
from ringfold.cluster._device_choice import choose_device
from ringfold.cluster._member import Member
from ringfold.cluster._share import Share, Site, share_of

NODE = Site("node", "", 1, "", frozenset(range(16)), threads=16, gpus=2, visible_gpus=None)


def shares(sites, device="cuda", threads=None):
    members = [Member(str(number), "") for number in range(len(sites))]
    for member, site in zip(members, sites, strict=True):
        member.settle(site, members)
    job = {"device": device, "simd": "auto", "threads": threads}
    return [share_of(job, member.site, *member.ranks_among(members)) for member in members]


def test_workers_on_one_host_divide_it():
    assert shares([NODE] * 3, "cuda") == [
        Share(6, "cuda:0"),
        Share(5, "cuda:1"),
        Share(5, "cuda:0"),
    ]
    assert shares([NODE] * 2) == [Share(8, "cuda:0"), Share(8, "cuda:1")]
    assert shares([NODE] * 2, "cuda:3,2,1", 4) == [Share(4, "cuda:3,1"), Share(4, "cuda:2")]
    assert shares([NODE] * 2, "opencl") == [Share(8, "opencl")] * 2


@pytest.mark.parametrize(
    "other", [replace(NODE, host="other"), replace(NODE, cpus=frozenset({20}), visible_gpus="2,3")]
)
def test_a_worker_fills_what_it_has_to_itself(other):
    assert shares([NODE, other]) == [Share(16, "cuda")] * 2


def test_auto_gives_all_workers_one_kind_of_device():
    old = replace(NODE, gpus=0, instruction_sets=("AVX2", "SSE4"))
    new = replace(old, instruction_sets=("AVX3", "AVX2", "SSE4"))
    gpu = replace(new, gpus=1, gpu_kind="cuda")
    on_gpus = choose_device("auto", "auto", [gpu, gpu])
    assert (on_gpus.device, on_gpus.why_unfit(gpu)) == ("cuda", None)
    assert "--device cpu" in on_gpus.why_unfit(new)
    mixed = choose_device("auto", "auto", [gpu, old])
    assert (mixed.device, mixed.simd_on(gpu), mixed.why_unfit(gpu)) == ("cpu", "AVX2", None)
    assert mixed.simd_on(old) == "auto"
    assert "round differently" in mixed.warning
    assert "--simd AVX2" in choose_device("cpu", "auto", [new]).why_unfit(old)
    assert choose_device("cuda", "auto", [gpu, old]).device == "cuda"
