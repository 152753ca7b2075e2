/* With the linker's --wrap for each of these, any allocation by the runtime ends the process. */
#include <stdlib.h>

void __wrap_malloc(void) { abort(); }
void __wrap_calloc(void) { abort(); }
void __wrap_realloc(void) { abort(); }
void __wrap_posix_memalign(void) { abort(); }
