#ifndef COMMON_VERSION_H
#define COMMON_VERSION_H

/* The Makefile reads this line. */
#define VMC_VERSION "0.2.0"

#endif
