import triton
import triton.language as tl


@triton.jit
def add_one(address):
    tl.store(address, tl.load(address) + 1)
