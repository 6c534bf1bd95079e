"""A stand-in for CuPy, which runs the CUDA device's own code on host memory.

Work is queued, and runs as late and in as odd an order as streams and events allow. Fresh memory holds
NaN. Calls are refused where CuPy, cuBLAS or the driver would refuse them, or would corrupt memory.
"""

from types import ModuleType, SimpleNamespace

from . import arrays, kernels, libraries, streams
from .streams import STATE


def cupy_double():
    cupy = ModuleType("cupy")
    for name in ("empty", "zeros", "asarray", "tril", "asfortranarray"):
        setattr(cupy, name, getattr(arrays, name))
    cupy.__version__ = "test double"
    cupy.RawKernel = kernels.RawKernel
    cupy.get_default_memory_pool = lambda: SimpleNamespace(free_all_blocks=lambda: None)
    runtime = SimpleNamespace(
        getDeviceCount=lambda: STATE.gpus,
        getDeviceProperties=lambda index: {"name": b"test double"},
        memGetInfo=lambda: (STATE.free, STATE.free),
        getDevice=streams.current_device,
        setDevice=streams.set_device,
        eventQuery=streams.event_query,
        deviceCanAccessPeer=lambda device, peer: 1,
        deviceEnablePeerAccess=streams.enable_peer_access,
        CUDARuntimeError=streams.CUDARuntimeError,
        memcpy2DAsync=libraries.memcpy_2d_async,
    )
    cupy.cuda = SimpleNamespace(
        Device=streams.Device,
        Stream=streams.Stream,
        Event=streams.Event,
        alloc_pinned_memory=arrays.alloc_pinned_memory,
        runtime=runtime,
        cublas=libraries.CUBLAS,
        cusolver=libraries.CUSOLVER,
        nvrtc=SimpleNamespace(getVersion=lambda: (STATE.nvrtc, 0)),
        compiler=SimpleNamespace(CompileException=kernels.CompileError),
    )
    return cupy
