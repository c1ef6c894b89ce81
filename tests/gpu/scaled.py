"""Makes large dispatches of llama.cpp's kernels by repeating the recorded ones, so that their results are still known.

A recipe edits the push constants, as 32-bit words, and the inputs. It returns the workgroups and the expected output.
At a size of 64 a case is meant to take an H100 a millisecond or more.
"""

import json
import struct
import sys
from array import array
from pathlib import Path


def repeat_rows(data, rows, times):
    length = len(data) // rows
    return b"".join(data[start : start + length] * times for start in range(0, length * rows, length))


def matrix_by_vector(case, pushed, inputs, expected, size):
    """Many rows, which do not fit in a cache, and batches that all read them."""
    copies, batches = min(4 * size * size, 1 << 14), size
    pushed[3] *= copies
    pushed[4:7] = [0, 0, pushed[3]]
    inputs[0] *= copies
    groups = -(-pushed[3] // case["spec_constants"]["1"])
    return [groups, batches, 1], expected * copies * batches


def matrix_by_matrix(case, pushed, inputs, expected, size):
    """Repeats the rows of each factor, and the terms of each sum."""
    (m, n, k), constants = pushed[:3], case["spec_constants"]
    down, across, deep = -(-64 * min(size, 64) // m), -(-64 * size // n), -(-64 * min(size, 64) // k)
    for factor, rows, times in [(0, m, down), (1, n, across)]:
        inputs[factor] = repeat_rows(inputs[factor], rows, deep) * times
    products = array("f", (value * deep for value in array("f", expected[: 4 * m * n]))).tobytes()
    expected, (m, n, k) = repeat_rows(products, n, down) * across, (m * down, n * across, k * deep)
    pushed[:9], pushed[11], pushed[16] = [m, n, k, k, k, m, m * k, n * k, m * n], k, n
    return [-(-m // constants["1"]), -(-n // constants["2"]), 1], expected


def attention(case, pushed, inputs, expected, size):
    """Batches that all read the same queries, keys and values."""
    batches = min(8 * size * size, 65535)
    for count in [4, 6, 8, 10]:
        pushed[count] = batches
    for stride in [16, 19, 22]:
        pushed[stride] = 0
    return [*case["workgroups"][:2], batches], expected * batches


RECIPES = {
    "mul_mat_vec_q4_0_f32_f32_subgroup_no_shmem": matrix_by_vector,
    "mul_mat_vec_q8_0_f32_f32_subgroup_no_shmem": matrix_by_vector,
    "mul_mat_vec_iq3_s_f32_f32_subgroup_no_shmem": matrix_by_vector,
    "mul_mat_vec_q5_1_f32_f32_subgroup_no_shmem": matrix_by_vector,
    "matmul_f32_f32": matrix_by_matrix,
    "matmul_f16_f32": matrix_by_matrix,
    "matmul_q8_0_q8_1": matrix_by_matrix,
    "matmul_q5_k_q8_1": matrix_by_matrix,
    "matmul_quant_f32_f16acc": matrix_by_matrix,
    "flash_attn_f32_f16-2": attention,
}


def write(recorded, name, size, folder):
    """Returns the path of the new case."""
    case, data = json.loads((recorded / f"{name}.json").read_text()), (recorded / f"{name}.bin").read_bytes()
    [output], pushed = case["outputs"], bytes.fromhex(case["push_constants"])
    pushed, target = list(struct.unpack(f"<{len(pushed) // 4}I", pushed)), output["binding"]
    buffers = [data[start : start + length] for start, length in case["bindings"]]
    expected = data[output["expected"] :][: len(buffers[target])]
    case["workgroups"], expected = RECIPES[name](case, pushed, buffers, expected, size)
    buffers[target], memory, case["bindings"] = bytes(len(expected)), bytearray(), []
    for buffer in buffers:
        case["bindings"].append([len(memory), len(buffer)])
        memory += buffer + bytes(-len(buffer) % 256)
    case["memory_size"] = output["expected"] = len(memory)
    case["push_constants"] = struct.pack(f"<{len(pushed)}I", *pushed).hex()
    (folder / f"{name}.bin").write_bytes(memory + expected)
    (folder / f"{name}.json").write_text(json.dumps(case))
    return folder / f"{name}.json"


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit("usage: scaled.py RECORDED SIZE FOLDER")
    for name in RECIPES:
        write(Path(sys.argv[1]), name, int(sys.argv[2]), Path(sys.argv[3]))
