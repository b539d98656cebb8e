#pragma once

#include "common/base/resources.h"

/* A part of the cluster. Unlike a size, it may hold a fraction of a vcore or a GPU. */
struct portion {
    double amounts[RESOURCE_KINDS];
};
