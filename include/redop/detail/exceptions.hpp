/* Not for direct use. Carries an exception from an op's function round the C frames. */
#ifndef REDOP_DETAIL_EXCEPTIONS_HPP
#define REDOP_DETAIL_EXCEPTIONS_HPP

#include "../error.hpp"

#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <exception>
#include <mutex>
#include <utility>

namespace redop::detail
{

/* An op's latest exceptions. Its function may throw on a worker thread, or for a request inside any
 * call of MPI's, so a failed call knows its own exception by the words in redop's message. */
class exception_log
{
public:
    /* How many there have been. */
    unsigned long count() const noexcept
    {
        return count_.load(std::memory_order_relaxed);
    }

    void add(const std::exception_ptr &exception, const char *words) noexcept
    {
        entry added{exception, {}};
        std::snprintf(added.words, sizeof added.words, "%s", words);
        std::lock_guard<std::mutex> guard(lock_);
        std::swap(latest_[count_++ % latest_.size()], added);
    }

    /* Of those that came after count() was `since`, the last that message quotes. Otherwise just
     * the last, since a worker thread's words do not reach the message. */
    std::exception_ptr find(unsigned long since, const char *message) noexcept
    {
        std::lock_guard<std::mutex> guard(lock_);
        for (unsigned long n = count(); n > since && count() - n < latest_.size(); n--) {
            const entry &kept = latest_[(n - 1) % latest_.size()];
            if (std::strstr(message, kept.words))
                return kept.exception;
        }
        return count() > since ? latest_[(count() - 1) % latest_.size()].exception : nullptr;
    }

private:
    struct entry {
        std::exception_ptr exception;
        char words[120];
    };

    std::mutex lock_;
    std::atomic<unsigned long> count_{0};
    std::array<entry, 16> latest_{};
};

struct running_call {
    const exception_log *op;
    std::exception_ptr thrown;
};

inline thread_local running_call *this_thread_call = nullptr;

/* Runs inside a catch block. Keeps the exception, and gives the function's result. */
__attribute__((cold, noinline)) inline int note_exception(exception_log &log) noexcept
{
    running_call *call = this_thread_call;
    if (call && call->op == &log && !call->thrown)
        call->thrown = std::current_exception();
    try {
        throw;
    } catch (const std::exception &exception) {
        redop_fail(REDOP_ERR_OP, "%s", exception.what());
    } catch (...) {
        redop_fail(REDOP_ERR_OP, "it threw an exception that is not a std::exception");
    }
    log.add(std::current_exception(), redop_last_error());
    return REDOP_ERR_OP;
}

/* check, which prefers the exception behind the failure. log is null for an op that is not C++. */
inline void check_logged(int status, exception_log *log, unsigned long since)
{
    if (status == REDOP_ERR_OP && log)
        if (std::exception_ptr thrown = log->find(since, redop_last_error()))
            std::rethrow_exception(thrown);
    check(status);
}

/* Runs collective(), which returns a redop code, and throws what went wrong in it. */
template <class Collective> void run_logged(exception_log *log, Collective collective)
{
    if (!log)
        return check(collective());
    running_call call{log, nullptr};
    unsigned long since = log->count();
    running_call *outer = std::exchange(this_thread_call, &call);
    int status = collective();
    this_thread_call = outer;
    /* After a success, the exception is that of a request which advanced meanwhile. */
    if (status != REDOP_SUCCESS && call.thrown)
        std::rethrow_exception(call.thrown);
    check_logged(status, log, since);
}

} // namespace redop::detail

#endif
