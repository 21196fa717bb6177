#include <pydevmap/libraries.h>
