/* hlolift: a compiler from XLA's HLO and StableHLO to native CPU code.
 *
 * A function that can fail returns NULL on success, and otherwise an error for the caller to free.
 * A null handle is an error; any other pointer must be valid for what it is declared to be. */

#ifndef HLOLIFT_H
#define HLOLIFT_H

/* cbindgen writes this file: run `HLOLIFT_BLESS=1 cargo test -p hlolift-capi`. */

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// What went wrong. Later releases may add codes.
typedef enum hlolift_code {
  // There is no error.
  HLOLIFT_CODE_OK,
  // The program is wrong, or its instructions refuse the sizes that they got.
  HLOLIFT_CODE_INVALID,
  // The program is valid HLO that hlolift does not run.
  HLOLIFT_CODE_UNSUPPORTED,
  // The program or an array is over a limit.
  HLOLIFT_CODE_LIMIT,
  // The arguments do not fit the signature.
  HLOLIFT_CODE_ARGUMENT,
  // The outputs do not fit the results.
  HLOLIFT_CODE_OUTPUT,
  // The system, or the memory limit, refused memory.
  HLOLIFT_CODE_OUT_OF_MEMORY,
  // The cancel flag was set.
  HLOLIFT_CODE_CANCELLED,
  // A pointer is null, an index is out of range, or text is not UTF-8.
  HLOLIFT_CODE_USAGE,
  // hlolift has a bug.
  HLOLIFT_CODE_INTERNAL,
  // A function of the host failed.
  HLOLIFT_CODE_HOST,
} hlolift_code;

// Why a function failed.
typedef struct hlolift_error hlolift_error;

// A compiled program. Any number of threads may call it at once.
typedef struct hlolift_executable hlolift_executable;

// Something that any thread, or a signal handler, can set to stop calls.
typedef struct hlolift_flag hlolift_flag;

// How a program is compiled and run. The default is native code, on all cores, with no memory limit.
typedef struct hlolift_options hlolift_options;

// The type of an array's elements: one of `HLOLIFT_PRED` to `HLOLIFT_F8E8M0FNU`.
typedef uint32_t hlolift_type;

// A row-major array, aligned for its elements, that a call reads.
typedef struct hlolift_argument {
  // The type of the elements.
  hlolift_type element;
  // The elements.
  const void *data;
  // The number of axes.
  size_t rank;
  // The size of each axis. A scalar needs none.
  const size_t *sizes;
} hlolift_argument;

// Memory, aligned for its elements, that a call writes a row-major result to.
typedef struct hlolift_output {
  // The type of the elements.
  hlolift_type element;
  // The memory. It overlaps no argument and no other output, but may be that of an argument that is donated to it.
  void *data;
  // How many elements it has room for.
  size_t capacity;
  // Unless NULL, this gets the size of each axis of the result.
  size_t *sizes;
} hlolift_output;

// An array that a program takes or gives. Its pointers live as long as the executable.
typedef struct hlolift_shape {
  // The name of the parameter, or `out0`, `out1`, ... for the results.
  const char *name;
  // The type of the elements.
  hlolift_type element;
  // The number of axes.
  size_t rank;
  // The size of each axis, or -1 where it is dynamic.
  const int64_t *sizes;
} hlolift_shape;

// What a function of the host gets. Tuples are flattened, and tokens are left out.
typedef struct hlolift_call {
  // The number that JAX gave a callback, or 0 for a custom call.
  size_t index;
  // The instruction's `backend_config` as written. It does not end in a zero byte.
  const char *config;
  // Its length.
  size_t config_length;
  // The operands.
  const struct hlolift_argument *operands;
  // Their number.
  size_t operand_count;
  // The memory to fill, which starts as zeros. The sizes are set, and are only to be read.
  const struct hlolift_output *results;
  // Their number.
  size_t result_count;
} hlolift_call;

// A function of the host. It returns NULL, or a message that ends the call; that is copied, and not freed.
// It runs on each thread that calls the executable, and inside a `shard_map` on that of each device.
typedef const char *(*hlolift_function)(void *data, const struct hlolift_call *call);

// `bool`
#define HLOLIFT_PRED 1

// `int8_t`
#define HLOLIFT_S8 2

// `int16_t`
#define HLOLIFT_S16 3

// `int32_t`
#define HLOLIFT_S32 4

// `int64_t`
#define HLOLIFT_S64 5

// `uint8_t`
#define HLOLIFT_U8 6

// `uint16_t`
#define HLOLIFT_U16 7

// `uint32_t`
#define HLOLIFT_U32 8

// `uint64_t`
#define HLOLIFT_U64 9

// IEEE half precision, in 16 bits
#define HLOLIFT_F16 10

// The upper 16 bits of a `float`
#define HLOLIFT_BF16 11

// `float`
#define HLOLIFT_F32 12

// `double`
#define HLOLIFT_F64 13

// Two of `float`
#define HLOLIFT_C64 14

// Two of `double`
#define HLOLIFT_C128 15

// `int2` of ml_dtypes, in the low bits of a byte
#define HLOLIFT_S2 16

// `int4` of ml_dtypes, in the low bits of a byte
#define HLOLIFT_S4 17

// `uint2` of ml_dtypes, in the low bits of a byte
#define HLOLIFT_U2 18

// `uint4` of ml_dtypes, in the low bits of a byte
#define HLOLIFT_U4 19

// `float4_e2m1fn` of ml_dtypes, in the low bits of a byte
#define HLOLIFT_F4E2M1FN 20

// `float6_e2m3fn` of ml_dtypes, in the low bits of a byte
#define HLOLIFT_F6E2M3FN 21

// `float6_e3m2fn` of ml_dtypes, in the low bits of a byte
#define HLOLIFT_F6E3M2FN 22

// `float8_e3m4` of ml_dtypes, in a byte
#define HLOLIFT_F8E3M4 23

// `float8_e4m3` of ml_dtypes, in a byte
#define HLOLIFT_F8E4M3 24

// `float8_e4m3b11fnuz` of ml_dtypes, in a byte
#define HLOLIFT_F8E4M3B11FNUZ 25

// `float8_e4m3fn` of ml_dtypes, in a byte
#define HLOLIFT_F8E4M3FN 26

// `float8_e4m3fnuz` of ml_dtypes, in a byte
#define HLOLIFT_F8E4M3FNUZ 27

// `float8_e5m2` of ml_dtypes, in a byte
#define HLOLIFT_F8E5M2 28

// `float8_e5m2fnuz` of ml_dtypes, in a byte
#define HLOLIFT_F8E5M2FNUZ 29

// `float8_e5m3fnu` of ml_dtypes, in a byte
#define HLOLIFT_F8E5M3FNU 30

// `float8_e8m0fnu` of ml_dtypes, in a byte
#define HLOLIFT_F8E8M0FNU 31

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Makes a flag that is not set.
struct hlolift_flag *hlolift_flag_new(void);

// Sets or clears a flag, unless it is NULL.
void hlolift_flag_set(const struct hlolift_flag *flag, bool value);

// Frees a flag, unless it is NULL.
void hlolift_flag_free(struct hlolift_flag *flag);

// Calls a program. If `cancelled` is not NULL, a `while` loop stops once it is set.
// After a failure, the outputs hold nothing of use.
struct hlolift_error *hlolift_run(const struct hlolift_executable *executable,
                                  const struct hlolift_argument *arguments,
                                  size_t argument_count,
                                  const struct hlolift_output *outputs,
                                  size_t output_count,
                                  const struct hlolift_flag *cancelled);

// The code of an error, which is `HLOLIFT_CODE_OK` for NULL.
enum hlolift_code hlolift_error_code(const struct hlolift_error *error);

// The message of an error, in UTF-8. It lives as long as the error, and is empty for NULL.
const char *hlolift_error_message(const struct hlolift_error *error);

// Frees an error, unless it is NULL.
void hlolift_error_free(struct hlolift_error *error);

// Compiles a program of `length` bytes: HLO or StableHLO text in UTF-8, MLIR bytecode, or a serialised JAX export.
// `options` may be NULL. On failure, `*executable` is NULL.
struct hlolift_error *hlolift_compile(const char *text,
                                      size_t length,
                                      const struct hlolift_options *options,
                                      struct hlolift_executable **executable);

// Frees an executable and its code, unless it is NULL.
void hlolift_executable_free(struct hlolift_executable *executable);

// What the program may not be meant to do, one thing a line. The text lives as long as the executable.
const char *hlolift_warnings(const struct hlolift_executable *executable);

// How many arrays it takes, with tuples flattened depth first; 0 for NULL.
size_t hlolift_parameter_count(const struct hlolift_executable *executable);

// How many arrays it gives, with tuples flattened depth first; 0 for NULL.
size_t hlolift_result_count(const struct hlolift_executable *executable);

// Describes one of the arrays that it takes.
struct hlolift_error *hlolift_parameter(const struct hlolift_executable *executable,
                                        size_t number,
                                        struct hlolift_shape *shape);

// Describes one of the arrays that it gives.
struct hlolift_error *hlolift_result(const struct hlolift_executable *executable,
                                     size_t number,
                                     struct hlolift_shape *shape);

// Registers a function as a `custom_call_target`. It gets `data`, which must outlive the executables.
struct hlolift_error *hlolift_options_custom_call(struct hlolift_options *options,
                                                  const char *target,
                                                  hlolift_function function,
                                                  void *data);

// Registers the function that stands in for JAX's Python callbacks. It gets `data`, which must outlive the executables.
struct hlolift_error *hlolift_options_callback(struct hlolift_options *options, hlolift_function function, void *data);

// Makes the default options.
struct hlolift_options *hlolift_options_new(void);

// Frees options, unless they are NULL. An executable does not need its options.
void hlolift_options_free(struct hlolift_options *options);

// Sets how many threads share a large kernel, the calling one included. With 0 or 1 no thread is ever started.
struct hlolift_error *hlolift_options_threads(struct hlolift_options *options, size_t threads);

// Caps the bytes that one call may hold for its intermediate values.
struct hlolift_error *hlolift_options_memory_limit(struct hlolift_options *options, size_t bytes);

// Fixes a named size at compile time.
struct hlolift_error *hlolift_options_size(struct hlolift_options *options, const char *name, size_t size);

// Chooses the slow reference interpreter, which needs no executable memory, in place of native code.
struct hlolift_error *hlolift_options_interpret(struct hlolift_options *options, bool interpret);

// Has the program's arithmetic take subnormal numbers as zero, as XLA does. Your own functions keep your mode.
struct hlolift_error *hlolift_options_flush_subnormals(struct hlolift_options *options, bool flush);

// Lets a result take the place of an argument of the same static shape. A call then updates the argument in place, if
// the output of that result has the same `data`.
struct hlolift_error *hlolift_options_donate(struct hlolift_options *options, size_t parameter, size_t result);

// The bytes that one element takes, or 0 if there is no such type.
size_t hlolift_type_bytes(hlolift_type element);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* HLOLIFT_H */
