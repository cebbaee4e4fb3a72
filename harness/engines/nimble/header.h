// What every file that NIMBLE generates includes, compiled once instead of for each of them.
#ifndef R_NO_REMAP
#define R_NO_REMAP
#endif
#include <math.h>
#include <Rmath.h>
#include <nimble/EigenTypedefs.h>
#include <iostream>
#include <nimble/Utils.h>
#include <nimble/accessorClasses.h>
#include <nimble/nimbleCppAD.h>
#include <nimble/nimDerivs_dists.h>
