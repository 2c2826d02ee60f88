"""Tells the kernels that move data between GPUs from those that compute, by name."""

from collections.abc import Iterable

from telemetry.names.outline import outline

# Narrow on purpose: "all_reduce" alone would take in a kernel that reduces all of one tensor.
PATTERNS = (
    # NCCL, RCCL, MSCCL and MSCCL++.
    "ncclKernel",
    "ncclDevKernel",
    "ncclSym*Kernel",
    "rcclGenericKernel",
    "mscclKernel",
    "mscclpp::",
    "allreduceAllToAll",
    "allreduce7",
    "allreduce8",
    "allgather6",
    # vLLM, SGLang and AITER.
    "cross_device_reduce",
    "allreduce_*twoshot",
    "sglang::all_reduce",
    "aiter::allreduce",
    "aiter::allgather",
    "aiter::reduce_scatter",
    # TensorRT-LLM and FlashInfer. The first two fit some of PyTorch's too.
    "ShotAllReduce",
    "shot_*all_reduce",
    "allreduce_fusion_kernel",
    "userbuffers_fp16_sum",
    "moeAllToAllKernel",
    "moeA2ADispatch",
    "moeA2ACombine",
    # PyTorch's symmetric memory.
    "multimem_*_kernel",
    "symmetric_memory::",
    "allToAllV",
    # DeepEP and NVSHMEM.
    "deep_ep::*::dispatch",
    "deep_ep::*dispatch_impl",
    "deep_ep::*combine",
    "deep_ep::*notify",
    "deep_ep::*barrier",
    "nvshmemi_",
    "_on_stream_kernel",
)

# torch.compile names a kernel after the operations around it, collectives included.
_COMPILED = "triton_*_fused_"


class _Pattern:
    """Text to be found anywhere, in any case, with * for any text. It never backtracks."""

    def __init__(self, text: str) -> None:
        self._pieces = [piece for piece in text.lower().split("*") if piece]
        self.looks_at_arguments = "<" in text or "(" in text

    def is_in(self, lowered: str) -> bool:
        position = 0
        for piece in self._pieces:
            if (position := lowered.find(piece, position)) < 0:
                return False
            position += len(piece)
        return True


class Collectives:
    """PATTERNS, and the user's `further` ones."""

    def __init__(self, further: Iterable[str] = ()) -> None:
        self._further = [_Pattern(text) for text in further]
        self._all = [*self._further, *map(_Pattern, PATTERNS)]
        self._compiled = _Pattern(_COMPILED)

    def __contains__(self, name: str) -> bool:
        lowered = name.lower()
        patterns = self._further if self._compiled.is_in(lowered) else self._all
        if not (found := [pattern for pattern in patterns if pattern.is_in(lowered)]):
            return False
        # A kernel is no collective for taking one's type as an argument.
        kernel = outline(name)
        own = "::".join([*kernel.scopes, kernel.word]).lower() if kernel else lowered
        return any(pattern.looks_at_arguments or pattern.is_in(own) for pattern in found)
