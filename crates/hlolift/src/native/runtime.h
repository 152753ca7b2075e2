#ifndef HLOLIFT_RT_H
#define HLOLIFT_RT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The memory of one call at a time, of any object. Threads that call at once need one each. */
typedef struct hlolift_rt hlolift_rt;

typedef enum hlolift_rt_status {
    HLOLIFT_RT_OK,            /* The results are written. */
    HLOLIFT_RT_REFUSED,       /* The sizes do not fit the program, or it reached something that it cannot run. */
    HLOLIFT_RT_OUT_OF_MEMORY, /* Memory was refused, or a dynamic result is larger than its capacity. */
    HLOLIFT_RT_CANCELLED,     /* hlolift_rt_cancel stopped the call. */
    HLOLIFT_RT_INCOMPATIBLE   /* The object is for another release or a newer processor. */
} hlolift_rt_status;

/* 0 threads is one for each core, and 1 starts none. A limit of 0 bytes is none. It gives null if there is
   no memory for it, and a call with that is refused. */
hlolift_rt *hlolift_rt_new(size_t threads, size_t memory_limit);

/* A runtime of one thread that lives in the host's memory, and whose calls use no other. They do not allocate,
   lock or call the system. It gives null if the memory is not aligned, or too short for any call. */
#define HLOLIFT_RT_ALIGNMENT 64
hlolift_rt *hlolift_rt_init(void *memory, size_t bytes);

/* The bytes of that memory which the last call took. */
size_t hlolift_rt_memory_used(const hlolift_rt *rt);

/* Frees a runtime that no call is using, unless it is null or in the host's memory. */
void hlolift_rt_free(hlolift_rt *rt);

/* From any thread, makes the running call, or else the next one, leave its `while` loops. Null is ignored. */
void hlolift_rt_cancel(hlolift_rt *rt);

/* Takes back a cancellation that came after its call had ended. Null is ignored. */
void hlolift_rt_clear_cancel(hlolift_rt *rt);

/* The message of the last call that failed. It is valid until the next call. */
const char *hlolift_rt_error(const hlolift_rt *rt);

/* The rest is for the function that each object's header defines. */
typedef struct hlolift_rt_result {
    void *data;
    size_t capacity_bytes;
    int64_t *sizes;
} hlolift_rt_result;

hlolift_rt_status hlolift_rt_call(
    hlolift_rt *rt, uint32_t (*entry)(const void *, uint8_t *), const uint64_t *description,
    const void *const *arguments, const int64_t *sizes, const hlolift_rt_result *results);

#ifdef __cplusplus
}
#endif

#endif
