"""Collectives are told apart from compute, from a name to the metrics, spans and summary."""

import json
import re
import subprocess
import sys

import pytest
from msgspec.structs import replace

from telemetry.events import OTHER, Work
from telemetry.exporters.metrics.points import KERNEL_SLOTS, ProcessPoints
from telemetry.exporters.otlp.encode_spans import encode_trace
from telemetry.exporters.traces import EveryEvent
from telemetry.exporters.traces.summaries import Summaries
from telemetry.names.collectives import PATTERNS, Collectives
from tests.export import decode
from tests.export.batches import SECOND, batch, device, launch, timed
from tests.support.tracing import GPUTAP

COLLECTIVES = [
    "ncclKernel_AllReduce_RING_LL_Sum_float(ncclDevComm*, unsigned long, ncclWork*)",
    "ncclDevKernel_SendRecv(ncclDevKernelArgsStorage<4096ul>)",
    "_Z23ncclDevKernel_Generic_124ncclDevKernelArgsStorageILm4096EE",
    "ncclSymkDevKernel_AllGather_STMC(ncclSymkDevWorkArgs4K)",
    "void rcclGenericKernel<2, false>(ncclDevKernelArgsStorage<4096ul>)",
    "mscclKernel_Sum_half_LL_false(ncclDevComm*, mscclAlgo*, mscclWork*)",
    "void mscclpp::executionKernel<__half, false>(int, __half*)",
    *(f"void {name}<float>(float*)" for name in ("allreduceAllToAll", "allreduce7", "allreduce8")),
    "void allgather6<true>(void*)",
    "void vllm::cross_device_reduce_1stage<__nv_bfloat16, 8>(vllm::RankData*, int)",
    "void quickreduce::allreduce_prototype_twoshot<quickreduce::AllReduceTwoshot<half>, half>(int)",
    "void sglang::all_reduce_kernel<sglang::AllReducePushImpl<__nv_bfloat16, 8u>>(int)",
    "void aiter::allReduceQuantFp8<half, 8>(aiter::RankData*)",
    "void aiter::allgather_vec<half, 8>(aiter::RankData*)",
    "void aiter::reduce_scatter_cross_device_store<half, 8>(aiter::RankData*)",
    "void tensorrt_llm::kernels::twoShotAllReduceKernel<half, 8, true>(AllReduceParams)",
    "void flashinfer::trtllm_allreduce_fusion::allreduce_fusion_kernel_oneshot_lamport<half>(int)",
    "void userbuffers_fp16_sum_inplace_gpu_mc<half, 8>(int, int)",
    "flashinfer::trtllm_alltoall::moeAllToAllKernel(MoeEpWorldInfo)",
    "void tensorrt_llm::kernels::moe_comm::moeA2ADispatchKernel<8>(int const*)",
    "void tensorrt_llm::kernels::moe_comm::moeA2ACombineKernel<half, 8>(int)",
    "void (anonymous namespace)::one_shot_all_reduce_kernel<c10::BFloat16, 16, 8>(float**)",
    "void (anonymous namespace)::multimem_all_gather_kernel<16>(char*, char*)",
    "c10d::symmetric_memory::barrier_kernel(unsigned int**, int, int, int, unsigned long)",
    "c10d::nvshmem_extension::allToAllV(void*, void*, long*, unsigned long, int)",
    "void deep_ep::internode_ll::dispatch<true, true, 7168>(void*, void*, int*)",
    "void deep_ep::elastic::hybrid_dispatch_impl<16, 8>(void*)",
    "void deep_ep::intranode::notify_dispatch<8>(int const*, int*)",
    "void deep_ep::elastic::hybrid_combine_impl<16, 8>(void*)",
    "void deep_ep::internode::cached_notify<false>(int, int)",
    "void deep_ep::intranode::barrier<8>(int**, int)",
    "nvshmemi_proxy_rma_entrypoint(void*, void*)",
    "void barrier_on_stream_kernel_threadgroup<(threadgroup_t)1>(int, int)",
]
COMPUTE = [
    "void at::native::reduce_kernel<512, 1, at::native::ReduceOp<float>>(at::native::ReduceOp)",
    "void cub::DeviceReduceSingleTileKernel<cub::DeviceReducePolicy<float>::Policy600>(float*)",
    "void cublasLt::splitKreduce_kernel<32, 16, int, float>(cublasLt::cublasSplitKParams<float>)",
    "void at::native::_scatter_gather_elementwise_kernel<128, 8>(int)",
    "void mlx::core::cu::all_reduce<float, float, mlx::core::cu::Sum, 4>(float*, float*)",
    "void flash::flash_fwd_splitkv_combine_kernel<128>(flash::Flash_fwd_params)",
    "void flashinfer::trtllm_allreduce::rms_norm_kernel<half>(AllReduceParams<half>)",
    "void aiter::local_device_load_rmsnorm<half, 512, 2>(aiter::RankSignals)",
    "void prepare<vllm::cross_device_reduce_params>(ncclDevKernelArgs*)",
    "void deep_ep::layout::get_dispatch_layout<256, 4, 8>(long const*, int*)",
    "triton_poi_fused_all_reduce_0",
    "triton_red_fused_add_one_shot_all_reduce_rsqrt_2",
    "input_reduce_scatter_fusion",
    "small_reduce",
    OTHER,
]


@pytest.mark.parametrize("name", COLLECTIVES + COMPUTE)
def test_a_name_tells_a_collective_from_compute(name):
    assert (name in Collectives()) == (name in COLLECTIVES)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_every_pattern_has_a_name_above(pattern):
    assert re.search(pattern.replace("*", ".*"), "\n".join(COLLECTIVES), re.IGNORECASE)


@pytest.mark.parametrize(
    ("pattern", "name", "fits"),
    [
        ("RING_swap", "void acme::ring_swap_v2<8>(int)", True),
        ("acme::*swap", "void acme::v1::ring_swap<8>(int)", True),
        ("swap*acme", "void acme::v1::ring_swap<8>(int)", False),
        ("ab*ba", "aba", False),
        ("Gather", "void cutlass::device_kernel<GatherGemm>(int)", False),
        ("<*Gather", "void cutlass::device_kernel<AllGatherGemm>(int)", True),
        ("r.n[g]?", "ring", False),
        ("fused_all_reduce", "triton_poi_fused_all_reduce_0", True),
        ("a*" * 99 + "b", "a" * 2048, False),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_users_pattern_is_plain_text_and_stars(pattern, name, fits):
    assert (name in Collectives([pattern])) == fits


def points_of(totals):
    points = ProcessPoints().update(totals)
    return {(p.instrument.name, p.attributes.get("gputap.kernel.name")): p.value for p in points}


def test_the_totals_take_in_collectives_that_have_no_series_and_those_in_graphs():
    kernels = {f"gemm{i}": timed(1, 9 * SECOND) for i in range(KERNEL_SLOTS)}
    kernels |= {"ring": timed(3, 2 * SECOND), "tree": Work(1, in_graphs=1)}
    plain = batch(device(kernels=kernels))

    points = points_of(replace(plain, collectives=frozenset(["ring", "tree", "elsewhere"])))

    assert ("gputap.kernel.time", "ring") not in points
    assert points.pop(("gputap.collective.launches", None)) == 4
    assert points.pop(("gputap.collective.time", None)) == 2
    assert points.pop(("gputap.launch.age", None)) == 0
    assert points == points_of(plain)


def test_collectives_that_were_never_timed_have_no_time_rather_than_zero():
    gpu = device(kernels={"tree": Work(5, in_graphs=5)})

    points = points_of(batch(gpu, collectives=frozenset(["tree"])))

    assert points["gputap.collective.launches", None] == 5
    assert ("gputap.collective.time", None) not in points


@pytest.mark.parametrize("maker", [EveryEvent(), Summaries(5)])
def test_only_a_collectives_span_has_the_attribute(maker):
    events = [launch(name="gemm"), launch(name="ring")]
    (trace,) = maker.add(batch(events=events, ended=True, collectives=frozenset(["ring"])))

    spans = {span.name: decode.attributes(span) for span in decode.spans(encode_trace(trace).body)}

    assert spans["ring"]["gputap.kernel.collective"] is True
    assert "gputap.kernel.collective" not in spans["gemm"]


JOB = """
from telemetry.collector.clock import boot_ns
from telemetry.native_hook.synth import SyntheticGpu

gpu = SyntheticGpu.start()
queue, now = gpu.open_queue(), boot_ns()
for name, micros in (b"gemm", 60), (b"_Z21ncclDevKernel_Genericv", 30), (b"own_swap", 10):
    gpu.launch(gpu.op(name), queue, now, now, now + 1000 * micros, 1)
"""


def test_the_summary_sets_collectives_beside_compute(tmp_path, monkeypatch):
    monkeypatch.setenv("GPUTAP_DIR", str(tmp_path))
    monkeypatch.setenv("GPUTAP_COLLECTIVES", "own_*p")
    file = tmp_path / "summary.json"

    command = [*GPUTAP, "run", "--summary", file, "--", sys.executable, "-c", JOB]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stderr

    summary = json.loads(file.read_text())
    assert re.search(r"compute +1 +60.0 µs +60% .*\n  collectives +2 +40.0 µs +40% ", text), text
    assert summary["collective_kernels"] == ["ncclDevKernel_Generic()", "own_swap"]
    assert summary["collectives"]["time_s"] == pytest.approx(40e-6)
