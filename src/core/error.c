#include "core/error.h"
#include "core/objects.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local char last_message[RDP_MESSAGE_SIZE];

/* The last message is a user's account of an op's failure, not yet passed on. */
static _Thread_local bool message_from_op;

static pthread_mutex_t handler_lock = PTHREAD_MUTEX_INITIALIZER;
static struct handler {
    redop_error_fn *fn;
    void *data;
    void *object;
} handler;

const char *redop_strerror(int code)
{
    static const char *const texts[] = {
        [REDOP_SUCCESS] = "success",
        [REDOP_ERR_ARG] = "invalid argument",
        [REDOP_ERR_STATE] = "MPI is not running, or a request is active",
        [REDOP_ERR_NO_MEMORY] = "out of memory",
        [REDOP_ERR_SETTING] = "invalid REDOP_* environment variable",
        [REDOP_ERR_LIMIT] = "limit exceeded",
        [REDOP_ERR_TYPE] = "the op does not take this datatype",
        [REDOP_ERR_OP] = "the op failed",
        [REDOP_ERR_MPI] = "an MPI call failed",
        [REDOP_ERR_MISMATCH] = "the ranks disagree",
        [REDOP_ERR_ABI] = "built for another MPI or a newer redop",
        [REDOP_ERR_NO_DEVICE] = "no such device",
        [REDOP_ERR_DEVICE] = "a device call failed",
        [REDOP_ERR_COMPILE] = "the kernel did not compile",
        [REDOP_ERR_UNSOUND] = "the op is unsound",
    };
    bool known = code >= 0 && (size_t)code < sizeof texts / sizeof *texts;
    return known ? texts[code] : "unknown error code";
}

const char *redop_last_error(void)
{
    return last_message;
}

int redop_fail(int code, const char *format, ...)
{
    /* The arguments may point into last_message. */
    char message[RDP_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    if (!format || vsnprintf(message, sizeof message, format, arguments) < 0)
        snprintf(message, sizeof message, "%s", redop_strerror(code));
    va_end(arguments);
    memcpy(last_message, message, strlen(message) + 1);
    message_from_op = code == REDOP_ERR_OP;
    return code;
}

void rdp_claim_message(void)
{
    message_from_op = false;
}

int rdp_mpi_failure(int mpi_code, const char *function)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;
    if (MPI_Error_string(mpi_code, text, &length) != MPI_SUCCESS)
        snprintf(text, sizeof text, "code %d", mpi_code);
    return redop_fail(REDOP_ERR_MPI, "%s failed: %s", function, text);
}

int rdp_function_failure(int result)
{
    if (result == REDOP_ERR_OP && message_from_op)
        redop_fail(REDOP_ERR_OP, "the op's function failed: %s", last_message);
    else
        redop_fail(REDOP_ERR_OP, "the op's function failed: it returned %d", result);
    rdp_claim_message();
    return REDOP_ERR_OP;
}

int redop_set_error_handler(redop_error_fn *fn, void *data)
{
    struct handler next = {fn, data, rdp_object_hold((uintptr_t)fn)};
    pthread_mutex_lock(&handler_lock);
    void *previous_object = handler.object;
    handler = next;
    pthread_mutex_unlock(&handler_lock);
    rdp_object_release(previous_object);
    return REDOP_SUCCESS;
}

void rdp_raise(int code)
{
    pthread_mutex_lock(&handler_lock);
    struct handler current = handler;
    pthread_mutex_unlock(&handler_lock);
    /* The handler's own calls may replace last_message. */
    char message[RDP_MESSAGE_SIZE];
    memcpy(message, last_message, strlen(last_message) + 1);
    if (current.fn && current.fn(code, message, current.data) == REDOP_CONTINUE)
        return;
    fprintf(stderr, "redop: %s\n", message);
    fflush(stderr);
    /* With sessions alone there is no world to abort. A launcher ends the job when a rank fails. */
    int initialized = 1, finalized = 0;
    MPI_Initialized(&initialized);
    MPI_Finalized(&finalized);
    if (!initialized || finalized)
        _Exit(code);
    MPI_Abort(MPI_COMM_WORLD, code);
    abort();
}
