/* How far each stream is known to have got. */
#include "streams.h"

/* What was shown goes at once, since the process may end before the next beat. That of streams
 * that may have been waiting for this one goes too. */
static void reach(struct gt_stream *stream, uint64_t position)
{
    if (gt_unlikely(stream->watch.shown) && position > gt_load(&stream->queue->finished)) {
        for (struct gt_stream *each = gt_working_streams; each; each = each->next)
            if (each == stream || !each->watch.is_own)
                gt_watch_withdraw(each);
    }
    gt_queue_reached(stream->queue, position);
}

void gt_mark_reached(struct gt_stream_mark mark)
{
    pthread_mutex_lock(&gt_streams_lock);
    if (mark.stream->generation == mark.generation)
        reach(mark.stream, mark.position);
    pthread_mutex_unlock(&gt_streams_lock);
}

void gt_mark_waiting_since(struct gt_stream_mark mark, uint64_t dispatch_ns)
{
    pthread_mutex_lock(&gt_streams_lock);
    if (mark.stream->generation == mark.generation)
        gt_queue_waiting_since(mark.stream->queue, dispatch_ns);
    pthread_mutex_unlock(&gt_streams_lock);
}

void gt_mark_timer(struct gt_stream_mark mark, enum gt_timer_state state, const struct gt_op *op)
{
    struct gt_watch *watch = &mark.stream->watch;
    pthread_mutex_lock(&gt_streams_lock);
    if (mark.stream->generation == mark.generation) {
        gt_store(&watch->timer, state);
        gt_store(&watch->timer_position, mark.position);
        watch->timer_op = gt_op_number(op);
    }
    pthread_mutex_unlock(&gt_streams_lock);
}

uint64_t gt_mark_context(struct gt_context *context)
{
    static uint64_t tickets;
    pthread_mutex_lock(&gt_streams_lock);
    uint64_t ticket = ++tickets;
    for (struct gt_stream *stream = gt_working_streams; stream; stream = stream->next) {
        if (stream->context == context) {
            stream->wait_ticket = ticket;
            stream->wait_position = gt_queue_position(stream->queue);
        }
    }
    pthread_mutex_unlock(&gt_streams_lock);
    return ticket;
}

void gt_context_wait_ended(uint64_t ticket, bool reached)
{
    pthread_mutex_lock(&gt_streams_lock);
    for (struct gt_stream *stream = gt_working_streams; stream; stream = stream->next) {
        if (stream->wait_ticket != ticket)
            continue;
        stream->wait_ticket = 0;
        if (reached)
            reach(stream, stream->wait_position);
    }
    pthread_mutex_unlock(&gt_streams_lock);
}
