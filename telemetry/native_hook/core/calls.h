/* Calls: how a command talks with a running hook, with no collector between them.
 *
 * The command listens on a socket beside the segment and changes gt_control's `call_request`. A
 * thread of ours, started at the first call, connects and has the conversation. The socket keeps
 * messages whole. The command sends one, its request; closing the socket withdraws it.
 */
#ifndef GT_CALLS_H
#define GT_CALLS_H

#include "base.h"

/* Each of our messages is this, and then GT_CALL_MAX_BYTES at most. */
struct gt_call_heading {
    uint32_t kind;
    uint32_t number;
};

enum {
    GT_CALL_MAX_BYTES = 32768,
};

/* Both run on the calls' thread. `converse` runs once a call. `tidy` runs after it, and then every
 * few milliseconds between calls for as long as it returns true. */
void gt_answer_calls(void (*converse)(void), bool (*tidy)(void));

/* The rest is for `converse`. Nothing waits for more than a few seconds. */

/* False unless a request of just this size arrives. */
bool gt_call_receive(void *request, size_t size);

/* Sends as many messages as `size` takes, and one at least. Memory that cannot be read makes it
 * return false and does no other harm. Any other failure also ends the call. */
bool gt_call_send(uint32_t kind, uint32_t number, const void *bytes, size_t size);

/* Lets a millisecond or two pass. Returns false if the call has ended. */
bool gt_call_hold(void);

/* Maps a regular file for reading. NULL if it cannot be. */
void *gt_call_map_file(const char *path, size_t *size);

#endif
