#ifndef READER_FUZZER_H
#define READER_FUZZER_H

#include "reader/op_times.h"
#include "reader/state.h"

/* reader_stand_ins.c. What the reader's clock says. */
extern uint64_t now_ns;

/* reader_promises.c. Aborts if one is broken. Enters the harvest's new ops in `times`. */
void check_harvest(struct gt_reader *reader, const struct gt_harvest *harvest,
                   struct gt_op_time *times);

#endif
