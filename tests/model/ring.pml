/* The ring's protocol, for Spin. The names are those of core/ring.c, reader/drain.c and
 * reader/resume.c, and each step is one access to shared memory.
 *
 * A writer may stall, or die, before any step. So may the collector, whose successor begins from
 * the checkpoint and the segment. Spin tries every order of steps, and checks that:
 *   - no record is read torn, or twice, and a writer's records in one lane are read in order;
 *   - each record is read, or counted as lost, or was in a dead writer's hand;
 *   - every live writer finishes, and a ring that has been drained takes records again.
 *
 * It leaves out:
 *   - Memory order. All see each step at once, so a missing acquire or release goes unnoticed.
 *     tests/native runs the C under ThreadSanitizer for that.
 *   - Counters that overflow, a hostile segment, and a checkpoint that is missing or damaged.
 *   - The merge on `end_ns`. Lanes are read one after another.
 *   - Any size but the small ones that test_ring_model.py gives.
 */
#define WHOLE(head) (head >> 1)
#define SLOT(lane, position) (lane * SLOTS + position % SLOTS)

/* The segment. A record has two halves, which both hold its number. */
byte head[LANES], read_position[LANES], drains, dropped;
byte front[LANES * SLOTS], back[LANES * SLOTS];
/* The traced process's own memory. */
byte full_at;

/* What a collector has worked out. `seen` has a bit for each record. */
typedef books { byte taken, read, lost; short seen };
books saved;

/* The model's own. */
byte produced, finished;
bit in_hand[WRITERS], dead[WRITERS], killed;
short lane_of_record; /* A bit for each record: there are two lanes at most. */

mtype = { WRITTEN, FULL, TAKEN };

#define IS_FULL(lane) (WHOLE(head[lane]) - position >= SLOTS)
#define IS_TAKEN(lane) (head[lane] & 1)

inline write_to_lane(lane) {
    position = read_position[lane];
    if
    :: atomic { IS_FULL(lane) -> result = FULL; position = 0 }
    :: atomic { !IS_FULL(lane) && IS_TAKEN(lane) -> result = TAKEN; position = 0 }
    :: atomic { !IS_FULL(lane) && !IS_TAKEN(lane) -> seen_head = head[lane]; position = 0 }
        if
        :: atomic { head[lane] == seen_head -> head[lane] = seen_head | 1 }
            front[SLOT(lane, WHOLE(seen_head))] = record;
            back[SLOT(lane, WHOLE(seen_head))] = record;
            atomic {
                head[lane] = seen_head + 2;
                lane_of_record = lane_of_record | lane << record;
                in_hand[me] = 0; result = WRITTEN; home = lane; seen_head = 0
            }
        :: atomic { head[lane] != seen_head -> result = TAKEN; seen_head = 0 }
        fi
    fi
}

inline write_to_any_lane() {
    atomic { seen_drains = drains; result = FULL }
    if
    :: atomic { full_at != seen_drains + 1 -> all_full = true }
        do
        :: atomic {
            all_full = all_full && result == FULL;
            if
            :: step < LANES && result != WRITTEN -> index = (home + step) % LANES; step++
            :: else ->
                full_at = (all_full -> seen_drains + 1 : full_at);
                step = 0; index = 0; all_full = false; seen_drains = 0; break
            fi
           }
            write_to_lane(index)
        od
    :: atomic { full_at == seen_drains + 1 -> seen_drains = 0 }
    fi
}

/* Locals are cleared once they are done with, which keeps the number of states down. */
#define WRITERS_LOCALS byte position, seen_head, seen_drains, step, index; bit all_full; mtype result

active [WRITERS] proctype writer() {
    byte me = _pid, home = _pid % LANES, record = _pid * RECORDS + 1;
    WRITERS_LOCALS;
    {
        do
        :: atomic { record <= (me + 1) * RECORDS -> produced++; in_hand[me] = 1 }
            write_to_lane(home);
            if
            :: result != WRITTEN -> write_to_any_lane()
            :: else
            fi;
            atomic {
                dropped = dropped + (result != WRITTEN);
                in_hand[me] = 0; record++; result = 0
            }
        :: else -> break
        od
    } unless { dead[me] };
    atomic {
        finished++;
        home = 0; record = 0; position = 0; seen_head = 0; seen_drains = 0; step = 0; index = 0;
        all_full = 0; result = 0
    }
}

inline copy_books(to, from) {
    to.taken = from.taken; to.read = from.read; to.lost = from.lost; to.seen = from.seen
}

/* The bits of this record, and of those that its writer made later. */
#define FROM(record) ((2 << ((record - 1) / RECORDS + 1) * RECORDS) - (1 << record))

inline fold(record, other_half) {
    assert(record != 0 && record == other_half); /* Whole. */
    assert(!(own.seen >> record & 1)); /* Not repeated. */
    assert(!(own.seen & FROM(record) & (lane -> lane_of_record : ~lane_of_record))); /* In order. */
    own.seen = own.seen | 1 << record; own.read++; own.taken++
}

#define NEXT_SLOT SLOT(lane, mine[lane])

inline take_turn() {
    do
    :: copy = front[NEXT_SLOT];
        atomic {
            fold(copy, back[NEXT_SLOT]); mine[lane]++; copy = 0;
            if
            :: mine[lane] != seen_head
            :: seen_head = 0; break /* It has caught up, or its time is over. */
            fi
        }
    od;
    atomic { read_position[lane] = mine[lane]; lane = 0 }
    drains++
}

#define UNREAD(lane) (WHOLE(head[lane]) != mine[lane])

active proctype collector() {
    books own;
    byte mine[LANES], lane, seen_head, copy;
end:
    do
    :: {
end_idle:
        do
        :: atomic { UNREAD(0) -> lane = 0; seen_head = WHOLE(head[lane]) }
            take_turn()
        :: atomic { UNREAD(LANES - 1) -> lane = LANES - 1; seen_head = WHOLE(head[lane]) }
            take_turn()
        /* A harvest holds the reader's lock, so a checkpoint is of a moment between turns. */
        :: atomic { own.taken != saved.taken && (KILLS || timeout) -> copy_books(saved, own) }
        od
       } unless { killed };
        /* No one else writes what is read here, so it is one step. */
        atomic {
            killed = false; copy = 0; seen_head = 0;
            copy_books(own, saved); own.taken = 0;
            for (lane : 0 .. LANES - 1) {
                mine[lane] = read_position[lane]; own.taken = own.taken + mine[lane]
            }
            own.lost = own.lost + own.taken - saved.taken; lane = 0
        }
        drains++ /* In case the last one was killed before it could say so. */
    od
}

active proctype fate() {
    byte deaths, kills;
    do
    :: atomic { deaths < DEATHS -> dead[deaths] = true; deaths++ }
    :: atomic { kills < KILLS && !killed -> killed = true; kills++ }
    :: deaths == DEATHS && kills == KILLS -> break
    od
}

/* `timeout` holds once no one else can move. */
active proctype judge() {
    byte me, home, record, held;
    WRITERS_LOCALS;
    atomic {
        timeout && saved.taken == WHOLE(head[0]) + (LANES - 1) * WHOLE(head[LANES - 1]);
        assert(finished == WRITERS);
        for (index : 0 .. WRITERS - 1) { held = held + in_hand[index] }
        assert(held <= DEATHS && produced == saved.read + saved.lost + dropped + held);
        record = WRITERS * RECORDS + 1;
        write_to_any_lane(); /* As a new thread does. */
        assert(result == WRITTEN || DEATHS >= LANES)
    }
}
