/* Uses Tepui as a driver would.
 *
 *     cc example.c $(pkg-config --cflags --libs tepui) -pthread -o example
 *     ./example COMPUTE.spv VERTEX.spv FRAGMENT.spv
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tepui.h>

#define EXPECT(condition) ((condition) ? (void)0 : fail(#condition))
/* Runs a call whose last argument is &error. */
#define TRY(call) ((call) == TEPUI_STATUS_OK ? (void)0 : fail(error))

static void fail(const char *message) {
    fprintf(stderr, "example: %s\n", message);
    exit(1);
}

static TepuiRequest request_for(const char *path) {
    FILE *file = fopen(path, "rb");
    EXPECT(file && fseek(file, 0, SEEK_END) == 0);
    size_t size = (size_t)ftell(file);
    void *bytes = malloc(size);
    rewind(file);
    EXPECT(bytes && fread(bytes, 1, size, file) == size && fclose(file) == 0);
    return (TepuiRequest){.bytes = bytes, .size = size};
}

static bool same_code(const TepuiResult *first, const TepuiResult *second) {
    TepuiInfo a = tepui_result_info(first), b = tepui_result_info(second);
    return a.code_size == b.code_size && memcmp(a.code, b.code, a.code_size) == 0;
}

static void describe(const char *name, const TepuiResult *result) {
    TepuiInfo info = tepui_result_info(result);
    printf("%s: %zu bytes, %u VGPRs, %zu user SGPRs, bindings", name, info.code_size, info.vector_registers,
           tepui_rdna_user_sgprs(result, NULL, 0));
    TepuiBinding bindings[16];
    size_t count = tepui_result_bindings(result, bindings, 16);
    for (size_t i = 0; i < count && i < 16; i++)
        printf(" %u.%u", bindings[i].set, bindings[i].binding);
    TepuiRegister first;
    tepui_rdna_registers(result, &first, 1);
    printf(", %s = 0x%08x\n", first.name, first.value);
}

/* A failure costs nothing but its message. */
static void survive_failures(const TepuiCompiler *compiler, TepuiRequest request) {
    TepuiResult *result;
    char *error;
    TepuiCancel *cancel = tepui_cancel_create();
    tepui_cancel_set(cancel, true); /* Any thread may do this, at any time. */
    EXPECT(tepui_compile(compiler, &request, cancel, &result, NULL) == TEPUI_STATUS_CANCELLED);
    tepui_cancel_destroy(cancel);

    request.size = request.size / 8 * 4;
    EXPECT(tepui_compile(compiler, &request, NULL, &result, &error) == TEPUI_STATUS_INVALID && !result);
    printf("half a module: %s\n", error);
    tepui_error_destroy(error);
}

static void compile_and_resume(const TepuiCompiler *compiler, TepuiRequest request) {
    TepuiResult *result, *resumed;
    char *error;
    TepuiKey key; /* A driver would look it up in its cache before it compiles. */
    TRY(tepui_key(compiler, &request, &key, &error));
    TRY(tepui_compile(compiler, &request, NULL, &result, &error));
    TepuiInfo info = tepui_result_info(result);
    EXPECT(memcmp(&key, &info.key, sizeof key) == 0);
    describe("compute", result);

    TepuiStored *stored;
    TRY(tepui_store(compiler, &request, "memory", NULL, &stored, &error));
    request.bytes = tepui_stored_bytes(stored, &request.size);
    TRY(tepui_compile(compiler, &request, NULL, &resumed, &error));
    EXPECT(same_code(result, resumed));
    tepui_stored_destroy(stored);
    tepui_result_destroy(resumed);
    tepui_result_destroy(result);
}

struct Job {
    const TepuiCompiler *compiler;
    const TepuiModule *module;
    TepuiSpecValue value;
    TepuiResult *result;
};

static void *specialise(void *argument) {
    struct Job *job = argument;
    TepuiRequest request = {.module = job->module, .spec_values = &job->value, .spec_value_count = 1};
    char *error;
    TRY(tepui_compile(job->compiler, &request, NULL, &job->result, &error));
    return NULL;
}

/* The threads share one compiler and one module. */
static void specialise_on_threads(const TepuiCompiler *compiler, TepuiRequest request) {
    TepuiModule *module;
    char *error;
    TRY(tepui_module_read(compiler, &request, NULL, &module, &error));
    struct Job jobs[2] = {{compiler, module, {0, 128}, NULL}, {compiler, module, {0, 256}, NULL}};
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        EXPECT(pthread_create(&threads[i], NULL, specialise, &jobs[i]) == 0);
    for (int i = 0; i < 2; i++) {
        EXPECT(pthread_join(threads[i], NULL) == 0);
        printf("specialised: workgroups of %u\n", tepui_result_info(jobs[i].result).workgroup_size[0]);
        tepui_result_destroy(jobs[i].result);
    }
    tepui_module_destroy(module);
}

static void link_pipeline(const TepuiCompiler *compiler, TepuiRequest vertex, TepuiRequest fragment) {
    TepuiColorTarget target = {.location = 0, .format = 37 /* VK_FORMAT_R8G8B8A8_UNORM */};
    TepuiPipelineState state = {.targets = &target, .target_count = 1};
    vertex.state = fragment.state = &state;
    TepuiResult *results[2];
    char *error;
    TRY(tepui_rdna_link(compiler, &vertex, &fragment, NULL, results, &error));
    describe("vertex", results[0]);
    describe("fragment", results[1]);
    printf("varyings: %zu\n", tepui_rdna_input_controls(results[0], results[1], NULL, 0));
    tepui_result_destroy(results[0]);
    tepui_result_destroy(results[1]);
}

int main(int count, char **arguments) {
    if (count != 4)
        fail("give it a compute, a vertex and a fragment shader");
    TepuiRequest shaders[3] = {request_for(arguments[1]), request_for(arguments[2]), request_for(arguments[3])};
    TepuiCompiler *compiler;
    char *error;
    TRY(tepui_compiler_create("gfx1100", NULL, &compiler, &error));
    printf("Tepui %s\n", tepui_version());
    survive_failures(compiler, shaders[0]);
    compile_and_resume(compiler, shaders[0]);
    specialise_on_threads(compiler, shaders[0]);
    link_pipeline(compiler, shaders[1], shaders[2]);
    tepui_compiler_destroy(compiler);
    for (int i = 0; i < 3; i++)
        free((void *)shaders[i].bytes);
    return 0;
}
