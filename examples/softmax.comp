#version 450
#extension GL_KHR_shader_subgroup_arithmetic : require

// Replaces each row of a matrix by its softmax. One workgroup takes one row.

layout(local_size_x = 64, local_size_x_id = 0) in;

layout(push_constant) uniform Parameters {
    uint columns;
    float scale;
};

layout(binding = 0) readonly buffer Source { float source[]; };
layout(binding = 1) writeonly buffer Result { float result[]; };

// One value from each subgroup.
shared float partial[gl_WorkGroupSize.x];

// The sum or the maximum over the whole workgroup.
float reduce(float value, bool sum) {
    value = sum ? subgroupAdd(value) : subgroupMax(value);
    barrier();
    if (subgroupElect()) {
        partial[gl_SubgroupID] = value;
    }
    barrier();
    value = partial[0];
    for (uint subgroup = 1; subgroup < gl_NumSubgroups; subgroup++) {
        value = sum ? value + partial[subgroup] : max(value, partial[subgroup]);
    }
    return value;
}

void main() {
    uint first = gl_WorkGroupID.x * columns + gl_LocalInvocationID.x;
    uint end = (gl_WorkGroupID.x + 1) * columns;

    float largest = -3.4e38;
    for (uint at = first; at < end; at += gl_WorkGroupSize.x) {
        largest = max(largest, source[at] * scale);
    }
    largest = reduce(largest, false);

    float total = 0.0;
    for (uint at = first; at < end; at += gl_WorkGroupSize.x) {
        total += exp(source[at] * scale - largest);
    }
    total = reduce(total, true);

    for (uint at = first; at < end; at += gl_WorkGroupSize.x) {
        result[at] = exp(source[at] * scale - largest) / total;
    }
}
