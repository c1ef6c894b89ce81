#!/usr/bin/env python3
"""Launches the softmax example on an NVIDIA GPU. It needs only the driver.

    tepui compile examples/softmax.comp.spv --target ptx -o softmax.ptx
    python3 examples/launch_ptx.py softmax.ptx
"""

import ctypes
import math
import struct
import sys
from ctypes import byref, c_size_t, c_uint64, c_void_p

ROWS, COLUMNS, SCALE = 4, 100, 0.5
MAX_DYNAMIC_SHARED_SIZE_BYTES = 8

if len(sys.argv) != 2:
    sys.exit(__doc__)
try:
    driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
except OSError as error:
    sys.exit(f"no NVIDIA driver: {error}")


def call(name, *arguments):
    if status := getattr(driver, name)(*arguments):
        sys.exit(f"{name} failed with {status}")


def stated(text, kind):
    """The fields of each comment of this kind at the top of the module."""
    lines = (line.split()[2:] for line in text.splitlines() if line.startswith(f"// {kind} "))
    return [{key: int(value) for key, value in (field.split("=") for field in line)} for line in lines]


with open(sys.argv[1]) as file:
    ptx = file.read()
[launch], [pushed] = stated(ptx, "launch"), stated(ptx, "push_constants")

device, context, module, kernel = ctypes.c_int(), c_void_p(), c_void_p(), c_void_p()
call("cuInit", 0)
call("cuDeviceGet", byref(device), 0)
call("cuDevicePrimaryCtxRetain", byref(context), device)
call("cuCtxSetCurrent", context)
call("cuModuleLoadData", byref(module), ptx.encode())
call("cuModuleGetFunction", byref(kernel), module, b"main")
if launch["dynamic_shared"]:
    call("cuFuncSetAttribute", kernel, MAX_DYNAMIC_SHARED_SIZE_BYTES, launch["dynamic_shared"])

values = [math.sin(index) for index in range(ROWS * COLUMNS)]
floats = struct.Struct(f"{len(values)}f")
arguments, addresses = ctypes.create_string_buffer(launch["arguments"]), {}
for buffer in stated(ptx, "buffers"):
    address = addresses[buffer["binding"]] = c_uint64()
    call("cuMemAlloc_v2", byref(address), c_size_t(floats.size))
    struct.pack_into("<QI", arguments, buffer["offset"], address.value, floats.size)
struct.pack_into("<If", arguments, pushed["offset"], COLUMNS, SCALE)

call("cuMemcpyHtoD_v2", addresses[0], floats.pack(*values), c_size_t(floats.size))
grid, block = (ROWS, 1, 1), (launch["x"], launch["y"], launch["z"])
parameters = (c_void_p * 1)(ctypes.addressof(arguments))
call("cuLaunchKernel", kernel, *grid, *block, launch["dynamic_shared"], None, parameters, None)
output = ctypes.create_string_buffer(floats.size)
call("cuMemcpyDtoH_v2", output, addresses[1], c_size_t(floats.size))

powers = [math.exp(SCALE * value) for value in values]
sums = [sum(powers[row * COLUMNS :][:COLUMNS]) for row in range(ROWS)]
error = max(abs(got - powers[at] / sums[at // COLUMNS]) for at, got in enumerate(floats.unpack(output.raw)))
print(f"largest error: {error:.1e}")
sys.exit(not error < 1e-6)
