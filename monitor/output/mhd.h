/* libmicrohttpd, loaded on demand: with its TLS libraries, it would add 3 MB to every command. */
#ifndef OUTPUT_MHD_H
#define OUTPUT_MHD_H

#include <microhttpd.h>

#define MHD_FUNCTIONS(FUNCTION)                                                                    \
    FUNCTION(add_response_header)                                                                  \
    FUNCTION(create_response_from_buffer_with_free_callback)                                       \
    FUNCTION(destroy_response)                                                                     \
    FUNCTION(get_connection_info)                                                                  \
    FUNCTION(get_daemon_info)                                                                      \
    FUNCTION(get_timeout)                                                                          \
    FUNCTION(queue_response)                                                                       \
    FUNCTION(run)                                                                                  \
    FUNCTION(start_daemon)                                                                         \
    FUNCTION(stop_daemon)

struct mhd {
#define MHD_MEMBER(name) __typeof__(MHD_##name) *(name);
    MHD_FUNCTIONS(MHD_MEMBER)
#undef MHD_MEMBER
};

extern struct mhd mhd;

/* Fills `mhd`. Returns NULL, or why it cannot. */
const char *mhd_load(void);

#endif
