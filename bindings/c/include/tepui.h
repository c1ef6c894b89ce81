/* Tepui, a GPU shader compiler. Generated from bindings/c/src by cbindgen: do not edit.
 *
 * - A pointer may be NULL only where that is said. A list may be NULL if its count is 0.
 * - A function that returns a TepuiStatus sets its outputs to NULL unless that is TEPUI_STATUS_OK. If `error` is not
 *   NULL, it then gets a message of one line, to be freed by tepui_error_destroy.
 * - Each object may be used by any number of threads at once, until it is destroyed. Destroying NULL does nothing.
 *   Objects may be destroyed in any order.
 * - The library starts no thread, prints nothing, and reads no file or environment variable.
 */

#ifndef TEPUI_H
#define TEPUI_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// As the offset of a binding: it follows the one before it.
#define TEPUI_NEXT_OFFSET 4294967295

// How a call ended. The compiler can be used again after any of these.
typedef enum TepuiStatus {
    TEPUI_STATUS_OK,
    // The input or an argument breaks the rules.
    TEPUI_STATUS_INVALID,
    // The input is valid, but uses a feature that the target lacks.
    TEPUI_STATUS_UNSUPPORTED,
    // The input is past a stated limit.
    TEPUI_STATUS_LIMIT,
    TEPUI_STATUS_CANCELLED,
    // A fault of the compiler.
    TEPUI_STATUS_INTERNAL,
} TepuiStatus;

// What a user SGPR or a kernel argument holds. An address in one register is its low half.
typedef enum TepuiContent {
    TEPUI_CONTENT_UNUSED,
    // The address of the kernel arguments. For this and the next two, the index is 0 or 1, for the low or high half.
    TEPUI_CONTENT_ARGUMENTS,
    TEPUI_CONTENT_SCRATCH,
    TEPUI_CONTENT_RINGS,
    // The set with this index: in a register its address, and among the arguments its descriptors.
    TEPUI_CONTENT_DESCRIPTOR_SET,
    // The address of a table that has the address of each set.
    TEPUI_CONTENT_DESCRIPTOR_SET_TABLE,
    // In a register their address, and among the arguments their bytes.
    TEPUI_CONTENT_PUSH_CONSTANTS,
    // The push constant dword with this index.
    TEPUI_CONTENT_PUSH_CONSTANT_DWORD,
    // In a register the number of workgroups along the axis with this index, and among the arguments all three.
    TEPUI_CONTENT_WORKGROUP_COUNT,
    TEPUI_CONTENT_VERTEX_BUFFERS,
    TEPUI_CONTENT_BASE_VERTEX,
    TEPUI_CONTENT_BASE_INSTANCE,
    TEPUI_CONTENT_DRAW_INDEX,
    TEPUI_CONTENT_VIEW_INDEX,
    TEPUI_CONTENT_VERTEX_STATE,
    TEPUI_CONTENT_FRAGMENT_STATE,
} TepuiContent;

typedef enum TepuiStage {
    // In a request: whichever the entry point has.
    TEPUI_STAGE_ANY,
    TEPUI_STAGE_VERTEX,
    TEPUI_STAGE_TESS_CONTROL,
    TEPUI_STAGE_TESS_EVAL,
    TEPUI_STAGE_GEOMETRY,
    TEPUI_STAGE_FRAGMENT,
    TEPUI_STAGE_COMPUTE,
    TEPUI_STAGE_TASK,
    TEPUI_STAGE_MESH,
    TEPUI_STAGE_RAY_GENERATION,
    TEPUI_STAGE_INTERSECTION,
    TEPUI_STAGE_ANY_HIT,
    TEPUI_STAGE_CLOSEST_HIT,
    TEPUI_STAGE_MISS,
    TEPUI_STAGE_CALLABLE,
} TepuiStage;

// The hardware's descriptors, as RADV writes them.
typedef enum TepuiDescriptorKind {
    TEPUI_DESCRIPTOR_KIND_BUFFER,
    // It lies behind the push constants.
    TEPUI_DESCRIPTOR_KIND_DYNAMIC_BUFFER,
    TEPUI_DESCRIPTOR_KIND_TEXEL_BUFFER,
    TEPUI_DESCRIPTOR_KIND_SAMPLER,
    // A storage image.
    TEPUI_DESCRIPTOR_KIND_IMAGE,
    // A sampled image or an input attachment.
    TEPUI_DESCRIPTOR_KIND_TEXTURE,
    // A texture with its sampler.
    TEPUI_DESCRIPTOR_KIND_COMBINED,
} TepuiDescriptorKind;

// A flag that stops compiles.
typedef struct TepuiCancel TepuiCancel;

// A target and a schedule. It keeps warm tables for as many threads as have called it at once.
typedef struct TepuiCompiler TepuiCompiler;

// An entry point that has been read, to be specialised many times by the compiler that read it, or by an equal one.
typedef struct TepuiModule TepuiModule;

// A compiled shader.
typedef struct TepuiResult TepuiResult;

// A shader in the binary form of the IR.
typedef struct TepuiStored TepuiStored;

// The value of a specialisation constant.
typedef struct TepuiSpecValue {
    uint32_t id;
    // Cut to the constant's size. A float is given by its bits, and a boolean is true unless they are all 0.
    uint64_t bits;
} TepuiSpecValue;

// An array of descriptors within a set.
typedef struct TepuiBindingLayout {
    uint32_t set;
    uint32_t binding;
    // A TepuiDescriptorKind.
    uint32_t kind;
    uint32_t count;
    // Bytes from the start of the set, a multiple of 16. In a result, a dynamic buffer's count from the push constants.
    uint32_t offset;
} TepuiBindingLayout;

typedef struct TepuiAttribute {
    uint32_t location;
    uint32_t binding;
    uint32_t offset;
    // A VkFormat.
    uint32_t format;
    uint32_t stride;
    bool per_instance;
    // How many instances each value serves, or 0 for all.
    uint32_t divisor;
} TepuiAttribute;

typedef struct TepuiColorTarget {
    uint32_t location;
    // A VkFormat.
    uint32_t format;
} TepuiColorTarget;

// Resource layouts and fixed-function state. A list that is NULL is derived from the shader.
typedef struct TepuiPipelineState {
    const struct TepuiBindingLayout *bindings;
    size_t binding_count;
    const struct TepuiAttribute *attributes;
    size_t attribute_count;
    const struct TepuiColorTarget *targets;
    size_t target_count;
    // The least size of the push constants, which dynamic buffers follow.
    uint32_t push_constant_bytes;
    // The fragment shader runs for each sample.
    bool sample_shading;
    // The vertex shader writes the view index as the layer.
    bool multiview;
} TepuiPipelineState;

// A shader to compile. Start from zeros: each field but the input has a default. Nothing is kept after the call.
typedef struct TepuiRequest {
    // SPIR-V in either byte order and at any alignment, or the IR in its text or its binary form.
    const void *bytes;
    size_t size;
    // In place of the bytes.
    const struct TepuiModule *module;
    // The entry point. With NULL it is the only one, or else "main".
    const char *entry;
    // A TepuiStage, which tells apart entry points that share a name.
    uint32_t stage;
    // The lanes that a subgroup must have. With 0 the target chooses.
    uint32_t subgroup_size;
    // The last value for an id counts, and unknown ids are ignored.
    const struct TepuiSpecValue *spec_values;
    size_t spec_value_count;
    // Buffer accesses out of range read zero and write nothing.
    bool robust;
    // For RDNA. With NULL, all of it is derived from the shader.
    const struct TepuiPipelineState *state;
} TepuiRequest;

// Names a result in a cache. It covers the request, the target, the schedule and the library's version.
typedef struct TepuiKey {
    uint8_t bytes[32];
} TepuiKey;

// The entry "main" has one parameter: a block of bytes that holds the buffers, and then the push constants.
typedef struct TepuiPtxLaunch {
    uint32_t argument_bytes;
    uint32_t push_constant_offset;
    // The shared memory to ask for at the launch.
    uint32_t dynamic_shared_bytes;
} TepuiPtxLaunch;

// Buffers that follow each other in that block. Each is a 64-bit address, a 32-bit size and four unused bytes.
typedef struct TepuiPtxBinding {
    uint32_t set;
    uint32_t binding;
    uint32_t count;
    uint32_t offset;
} TepuiPtxBinding;

typedef struct TepuiRegister {
    // Such as "RSRC1" or "SPI_PS_INPUT_ENA".
    char name[32];
    uint32_t value;
} TepuiRegister;

typedef struct TepuiUserSgpr {
    enum TepuiContent content;
    uint32_t index;
} TepuiUserSgpr;

// A range of the kernel arguments, in bytes.
typedef struct TepuiArgument {
    enum TepuiContent content;
    uint32_t index;
    uint32_t offset;
    uint32_t size;
} TepuiArgument;

// What a vertex shader needs beside its registers.
typedef struct TepuiVertexLaunch {
    // A bit for each vertex buffer that has a descriptor in the table of TEPUI_CONTENT_VERTEX_BUFFERS.
    uint32_t vertex_buffers;
    // The bits are the locations of attributes instead.
    bool descriptor_per_attribute;
    bool passthrough;
    bool reads_primitive_id;
} TepuiVertexLaunch;

// Code, and what it needs in order to run. A figure is 0 where the target leaves it to a later compiler.
typedef struct TepuiInfo {
    struct TepuiKey key;
    // Machine code with its constant data, SPIR-V in little-endian words, or PTX with no NUL after it. It lasts as long
    // as the result.
    const uint8_t *code;
    size_t code_size;
    enum TepuiStage stage;
    uint32_t workgroup_size[3];
    uint32_t subgroup_size;
    // For each lane.
    uint32_t vector_registers;
    // For each subgroup.
    uint32_t scalar_registers;
    // For each workgroup.
    uint32_t shared_bytes;
    // For each invocation.
    uint32_t scratch_bytes;
    uint32_t push_constant_bytes;
    // Whether the locations and the used bindings are known. SPIR-V keeps all that the module declares, and lists none.
    bool has_interface;
    // Location `n` is bit `n % 32` of word `n / 32`.
    uint32_t inputs_read[3];
    uint32_t outputs_written[3];
} TepuiInfo;

typedef struct TepuiBinding {
    uint32_t set;
    uint32_t binding;
} TepuiBinding;

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The version of the library, such as "0.1.0".
const char *tepui_version(void);

// Frees the message of an error.
void tepui_error_destroy(char *error);

// `target` is named as on the command line, such as "gfx1100". `schedule` is TOML, or NULL for the default.
enum TepuiStatus tepui_compiler_create(const char *target,
                                       const char *schedule,
                                       struct TepuiCompiler **compiler,
                                       char **error);

void tepui_compiler_destroy(struct TepuiCompiler *compiler);

// Compiles one shader, on the calling thread. Here and below, `cancel` may be NULL.
enum TepuiStatus tepui_compile(const struct TepuiCompiler *compiler,
                               const struct TepuiRequest *request,
                               const struct TepuiCancel *cancel,
                               struct TepuiResult **result,
                               char **error);

// The key that tepui_compile would give its result.
enum TepuiStatus tepui_key(const struct TepuiCompiler *compiler,
                           const struct TepuiRequest *request,
                           struct TepuiKey *key,
                           char **error);

// Reads the request's entry point. Its other options are left to each compile.
enum TepuiStatus tepui_module_read(const struct TepuiCompiler *compiler,
                                   const struct TepuiRequest *request,
                                   const struct TepuiCancel *cancel,
                                   struct TepuiModule **module,
                                   char **error);

void tepui_module_destroy(struct TepuiModule *module);

// Runs the schedule to the end of the stage `after`, or with NULL up to the back end. A compile of the stored bytes
// goes on from there.
enum TepuiStatus tepui_store(const struct TepuiCompiler *compiler,
                             const struct TepuiRequest *request,
                             const char *after,
                             const struct TepuiCancel *cancel,
                             struct TepuiStored **stored,
                             char **error);

// The bytes last as long as `stored`.
const uint8_t *tepui_stored_bytes(const struct TepuiStored *stored, size_t *size);

void tepui_stored_destroy(struct TepuiStored *stored);

struct TepuiCancel *tepui_cancel_create(void);

// While the flag is raised, each call that was given it ends soon with TEPUI_STATUS_CANCELLED.
void tepui_cancel_set(const struct TepuiCancel *cancel, bool is_raised);

void tepui_cancel_destroy(struct TepuiCancel *cancel);

struct TepuiPtxLaunch tepui_ptx_launch(const struct TepuiResult *result);

size_t tepui_ptx_layout(const struct TepuiResult *result, struct TepuiPtxBinding *bindings, size_t capacity);

// Compiles a vertex and a fragment shader for each other. `results` has room for two, which come in that order.
enum TepuiStatus tepui_rdna_link(const struct TepuiCompiler *compiler,
                                 const struct TepuiRequest *vertex,
                                 const struct TepuiRequest *fragment,
                                 const struct TepuiCancel *cancel,
                                 struct TepuiResult **results,
                                 char **error);

// The two keys that tepui_rdna_link would give its results.
enum TepuiStatus tepui_rdna_link_keys(const struct TepuiCompiler *compiler,
                                      const struct TepuiRequest *vertex,
                                      const struct TepuiRequest *fragment,
                                      struct TepuiKey *keys,
                                      char **error);

// The registers that a driver programs for this shader alone.
size_t tepui_rdna_registers(const struct TepuiResult *result, struct TepuiRegister *registers, size_t capacity);

// What s0, s1, ... must hold; in a vertex shader, s8, s9, ...
size_t tepui_rdna_user_sgprs(const struct TepuiResult *result, struct TepuiUserSgpr *sgprs, size_t capacity);

// What lies behind TEPUI_CONTENT_ARGUMENTS.
size_t tepui_rdna_arguments(const struct TepuiResult *result, struct TepuiArgument *arguments, size_t capacity);

// Where the code expects each binding, used or not.
size_t tepui_rdna_layout(const struct TepuiResult *result, struct TepuiBindingLayout *bindings, size_t capacity);

struct TepuiVertexLaunch tepui_rdna_vertex_launch(const struct TepuiResult *result);

// SPI_PS_INPUT_CNTL_0 and those after it, which join a fragment shader's inputs to a vertex shader's outputs.
size_t tepui_rdna_input_controls(const struct TepuiResult *vertex,
                                 const struct TepuiResult *fragment,
                                 uint32_t *controls,
                                 size_t capacity);

struct TepuiInfo tepui_result_info(const struct TepuiResult *result);

// The bindings that the code uses, in order. Like each function that takes a `capacity`, it writes at most that many,
// and returns how many there are.
size_t tepui_result_bindings(const struct TepuiResult *result, struct TepuiBinding *bindings, size_t capacity);

void tepui_result_destroy(struct TepuiResult *result);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TEPUI_H */
