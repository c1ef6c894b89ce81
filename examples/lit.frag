#version 450

// Lights the surface that skinned.vert makes.

layout(constant_id = 0) const bool two_sided = true;

layout(location = 0) in Surface {
    vec3 normal;
    vec3 to_lights[2];
    flat int instance;
} surface;

layout(push_constant) uniform Material {
    vec4 colors[4];
};

layout(location = 0) out vec4 color;

void main() {
    vec4 base = colors[surface.instance & 3];
    if (base.a == 0.0) {
        discard;
    }
    vec3 normal = normalize(two_sided && !gl_FrontFacing ? -surface.normal : surface.normal);
    float brightness = 0.1;
    for (int light = 0; light < 2; light++) {
        brightness += max(dot(normal, normalize(surface.to_lights[light])), 0.0);
    }
    color = vec4(base.rgb * brightness, base.a);
}
