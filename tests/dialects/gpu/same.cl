#define KERNEL kernel
#define GLOBAL global
#define SHARED local
#define CONSTANT constant
#define ID(number, letter) get_global_id(number)
#define LOCAL_ID get_local_id(0)
#define ITEMS get_global_size(0)
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define ATOMIC_ADD atomic_add
#include "kernels.h"
