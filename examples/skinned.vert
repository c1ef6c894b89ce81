#version 450

// Moves a vertex with the two bones that it is bound to.

layout(binding = 0) uniform Scene {
    mat4 view_projection;
    vec4 clip_plane;
    mat4 bones[16];
};

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in uvec2 bone_indices;
layout(location = 3) in float bone_weight;
// Nothing reads this, so it is removed.
layout(location = 4) in vec2 texture_coordinates;

layout(location = 0) out Surface {
    vec3 normal;
    vec3 to_lights[2];
    flat int instance;
} surface;

const vec3 lights[2] = vec3[](vec3(4.0, 8.0, 2.0), vec3(-6.0, 1.0, 3.0));

void main() {
    mat4 skin = bones[bone_indices.x] * bone_weight + bones[bone_indices.y] * (1.0 - bone_weight);
    vec4 world = skin * vec4(position, 1.0);
    gl_Position = view_projection * world;
    gl_ClipDistance[0] = dot(world, clip_plane);
    surface.normal = mat3(skin) * normal;
    surface.instance = gl_InstanceIndex;
    for (int light = 0; light < 2; light++) {
        surface.to_lights[light] = lights[light] - world.xyz;
    }
}
