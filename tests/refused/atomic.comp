#version 450
// RDNA has no such atomic. lines.spv is this with `glslang -V -g`, and debug_info.spv with `glslang -V -gVS`.
#extension GL_EXT_shader_atomic_float : require
layout(binding = 0) buffer Data { double total, scale; };

void main() {
    double part = scale * 3.0;
    atomicAdd(total, part);
}
