#include <stdlib.h>
double TUNE(const char *name, double fallback) {
    const char *text = getenv(name);
    return text ? atof(text) : fallback;
}
